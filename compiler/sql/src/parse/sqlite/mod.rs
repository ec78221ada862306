//! Turns one of SQLite's statements into planc's tree, by recursive descent along SQLite's
//! `parse.y`.
//!
//! [`grammar`](super::grammar) has judged the statement already, so nothing here reports a mistake.
//! Each rule is a method of `Parser` that gives `None` where the tokens do not fit, and then the
//! whole statement is `Unread`. No rule goes back to try another reading, so the time is linear.

mod call;
mod definition;
mod expr;
mod from;
mod literal;
mod operand;
mod parser;
mod query;
mod refusals;
mod statement;
mod table;
#[cfg(test)]
mod tests;
mod write;

use crate::ast::{Statement, StatementKind};
use crate::text::{Cursor, Engine, Token};
use parser::Parser;
pub(super) use refusals::is_refusal;

/// The tree of one well-formed statement. `tokens` are those of `sql`, without trivia.
pub fn lower(sql: &str, tokens: &[Token<'_>]) -> Statement {
    let whole = Cursor::new(tokens, Engine::Sqlite);
    let mut parser = Parser::new(sql, whole);
    match parser.statement() {
        Some(statement) if parser.rest.is_empty() => statement,
        _ => Statement {
            kind: StatementKind::Unread,
            features: Vec::new(),
            range: whole.range(),
        },
    }
}
