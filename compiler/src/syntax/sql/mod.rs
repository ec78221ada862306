//! SQL as tokens and statements. Statements are cut, never rewritten.

mod lexer;
mod split;

pub use lexer::{Kind, Token, tokens};
pub use split::{Split, split, split_at};

/// A name in double quotes, as both engines read it.
pub fn quote_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A string literal, as both engines read it.
pub fn quote_text(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
