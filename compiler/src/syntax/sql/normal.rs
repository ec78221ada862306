//! SQL text without its layout, comments, keyword case and needless quotes.
//!
//! Fingerprints hash this form, so it must never change.

use super::lexer::{Kind, Token, tokens};
use super::{Cursor, quote_name, quote_text};
use crate::ir::Engine;

/// Without their quotes, these would be values or syntax rather than names.
const KEYWORDS: &str = "null true false default user current_user session_user current_role current_schema current_catalog \
    current_date current_time current_timestamp localtime localtimestamp char all distinct not";
/// How deep routine bodies within routine bodies are read as code.
const MAX_DEPTH: usize = 4;

impl Cursor<'_> {
    /// The tokens, with one blank between each two.
    pub fn normalized(self) -> String {
        join(self.tokens, MAX_DEPTH)
    }

    /// Whether this is a `DO` block or a routine whose body is SQL or PL/pgSQL.
    pub fn has_sql_body(self) -> bool {
        let language = self
            .tokens
            .windows(2)
            .find(|pair| pair[0].is("language"))
            .map(|pair| pair[1].text.trim_matches(['\'', '"']));
        match language {
            Some(language) => {
                self.is_at_any(&["do", "create"])
                    && ["sql", "plpgsql"].iter().any(|known| known.eq_ignore_ascii_case(language))
            }
            None => self.is_at("do"),
        }
    }

    /// The string that holds the code of a `DO` block or a routine.
    pub fn body(&self) -> Option<&Token<'_>> {
        let is_body = |pair: &&[Token<'_>]| {
            pair[1].kind == Kind::String && (pair[0].is("as") || self.is_at("do") && !pair[0].is("language"))
        };
        self.tokens.windows(2).find(is_body).map(|pair| &pair[1])
    }
}

fn join(all: &[Token<'_>], depth: usize) -> String {
    let statement = Cursor::new(all, Engine::Postgres);
    let body = statement.body().filter(|_| depth > 0 && statement.has_sql_body());
    let mut out = String::new();
    let mut operator = String::new();
    for (at, token) in all.iter().enumerate() {
        // The characters of one operator stay together. As in PostgreSQL, a final sign is no part of most.
        let is_operator = token.kind == Kind::Symbol && "+-*/<>=~!@#%^&|?:".contains(token.text);
        let is_sign = token.is_any(&["+", "-"]) && !operator.contains(|c| "~!@#%^&|?".contains(c));
        let goes_on =
            is_operator && !operator.is_empty() && all[at - 1].range().end == token.offset && !is_sign;
        if !goes_on {
            operator.clear();
            out += if at == 0 { "" } else { " " };
        }
        operator += if is_operator { token.text } else { "" };
        out += &match (token.kind, token.contents()) {
            (_, Some(code)) if body == Some(token) => {
                let code: Vec<_> = tokens(&code, Engine::Postgres).collect();
                quote_text(&join(Cursor::new(&code, Engine::Postgres).tokens, depth - 1))
            }
            (_, Some(text)) if token.text.starts_with(['e', 'E']) => format!("e{}", quote_text(&text)),
            (_, Some(text)) => quote_text(&text),
            (Kind::QuotedName, _) => normal_name(&token.name().unwrap_or_default()),
            _ => token.text.to_ascii_lowercase(),
        };
    }
    out
}

/// A name, in quotes only if it needs them.
pub fn normal_name(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'));
    if is_plain && KEYWORDS.split_whitespace().all(|keyword| keyword != name) {
        name.into()
    } else {
        quote_name(name)
    }
}

/// Whether normalized text holds a name.
pub fn mentions(text: &str, name: &str) -> bool {
    tokens(text, Engine::Postgres).any(|token| token.name().is_some_and(|own| own.eq_ignore_ascii_case(name)))
}

/// Gives a name in normalized text another spelling, except where it is called or cast to.
pub fn rename(text: &mut String, old: &str, new: &str) {
    let is_meant = |token: &Token<'_>| {
        token.name().is_some_and(|own| own == old)
            && !text[token.range().end..].starts_with(" (")
            && !text[..token.offset].ends_with(":: ")
    };
    let places: Vec<_> = tokens(text, Engine::Postgres).filter(is_meant).map(|token| token.range()).collect();
    places.into_iter().rev().for_each(|place| text.replace_range(place, &normal_name(new)));
}
