//! Finds syntax errors with a parser for each engine.

use std::ops::Range;

use sqlite3_parser::lexer::sql::{Error, Parser, ParserError};
use sqlite3_parser::{Bump, FallibleIterator};
use squawk_syntax::{Parse, SourceFile};

use super::sqlite::is_refusal;
use crate::text::{Engine, Kind, Token, tokens};

/// A statement with more tokens is left unchecked.
const MAX_TOKENS: usize = 50_000;
/// A statement that nests brackets and `CASE`s more deeply is left unchecked.
const MAX_NESTING: usize = 100;
/// How much of a token a message quotes.
const MAX_QUOTED_BYTES: usize = 40;

#[derive(Debug)]
pub struct SyntaxError {
    /// The bytes of the statement to point at.
    pub range: Range<usize>,
    pub message: String,
    /// The parser's own explanation, if a user can follow it.
    pub detail: Option<String>,
}

/// The tokens of a statement. If it is too long or too deeply nested to give to a parser, the error
/// holds its first tokens.
pub fn tokens_within_limits(sql: &str, engine: Engine) -> Result<Vec<Token<'_>>, Vec<Token<'_>>> {
    let tokens: Vec<_> = tokens(sql, engine).take(MAX_TOKENS + 1).collect();
    if tokens.len() > MAX_TOKENS || deepest_nesting(&tokens) > MAX_NESTING {
        Err(tokens)
    } else {
        Ok(tokens)
    }
}

fn deepest_nesting(tokens: &[Token<'_>]) -> usize {
    let mut depth: usize = 0;
    let mut deepest = 0;
    for token in tokens {
        if token.is_any(&["(", "[", "case"]) {
            depth += 1;
            deepest = deepest.max(depth);
        } else if token.is_any(&[")", "]", "end"]) {
            depth = depth.saturating_sub(1);
        }
    }
    deepest
}

/// Whether a statement is within the limits and its engine's parser, taken at its word, finds no
/// syntax error. Stored fingerprints depend on these verdicts, so they must not change: it is
/// [`parse`](super::parse) that makes up for the parsers' faults.
pub fn is_well_formed(sql: &str, engine: Engine) -> bool {
    tokens_within_limits(sql, engine).is_ok_and(|tokens| match engine {
        Engine::Postgres => {
            tokens.is_empty() || first_postgres_error(&SourceFile::parse(sql), &tokens).is_none()
        }
        Engine::Sqlite => tokens.is_empty() || parse_sqlite(sql, &tokens, |_| false).is_none(),
    })
}

/// Whether the `sqlparser` crate reads a statement of PostgreSQL's. It is no judge of syntax, but a
/// migration tool that uses it may run a file differently where it fails.
pub fn is_read_by_sqlparser(sql: &str) -> bool {
    let dialect = sqlparser::dialect::PostgreSqlDialect {};
    tokens_within_limits(sql, Engine::Postgres).is_ok()
        && sqlparser::parser::Parser::parse_sql(&dialect, sql).is_ok()
}

pub(super) fn judge_sqlite(sql: &str, tokens: &[Token<'_>]) -> Result<(), SyntaxError> {
    let rejection = parse_sqlite(sql, tokens, |message| is_refusal(message, tokens));
    match rejection.and_then(|rejection| describe(rejection, tokens, Engine::Sqlite)) {
        Some(error) => Err(error),
        None => Ok(()),
    }
}

fn describe(rejection: Rejection<'_>, tokens: &[Token<'_>], engine: Engine) -> Option<SyntaxError> {
    let Rejection { token, detail } = rejection;
    let place = match token {
        Some(token) => {
            let end = token.text.floor_char_boundary(MAX_QUOTED_BYTES);
            format!("`{}`", &token.text[..end])
        }
        None => "the end of the statement".to_owned(),
    };
    Some(SyntaxError {
        range: token.or(tokens.last())?.range(),
        message: format!("syntax error at {place}, on {}", engine.name()),
        detail,
    })
}

/// Where and why a parser stopped.
struct Rejection<'t> {
    /// The token that did not fit, or `None` at the end of the statement.
    token: Option<&'t Token<'t>>,
    detail: Option<String>,
}

/// The byte and the message of squawk's first error.
pub(super) fn first_postgres_error(
    parse: &Parse<SourceFile>,
    tokens: &[Token<'_>],
) -> Option<(usize, String)> {
    for error in parse.errors() {
        let at = usize::from(error.range().start());
        let token = token_at_or_after(tokens, at);
        // The parser also reads the bodies of routines, which are judged on their own.
        let is_in_body = token.is_some_and(|token| token.kind == Kind::String && token.offset < at);
        if !is_in_body {
            return Some((at, error.message().to_owned()));
        }
    }
    None
}

/// The error for a statement that PostgreSQL refuses at the byte `at`, unless it has no token.
pub(super) fn postgres_error(
    tokens: &[Token<'_>],
    at: usize,
    message: String,
) -> Option<SyntaxError> {
    let names_parser_tokens = message.contains('_') || message.contains(", got");
    let rejection = Rejection {
        token: token_at_or_after(tokens, at),
        detail: if names_parser_tokens {
            None
        } else {
            Some(message)
        },
    };
    describe(rejection, tokens, Engine::Postgres)
}

/// The parser makes some checks of meaning too, and SQLite makes those only when it must. `counts`
/// tells by its message whether such a check rejects the statement.
fn parse_sqlite<'t>(
    sql: &str,
    tokens: &'t [Token<'t>],
    counts: impl Fn(&str) -> bool,
) -> Option<Rejection<'t>> {
    let arena = Bump::new();
    let error = Parser::new(&arena, sql.as_bytes()).next().err()?;
    let (position, detail) = match error {
        Error::ParserError(ParserError::UnexpectedEof, _) => {
            return Some(Rejection {
                token: None,
                detail: None,
            });
        }
        Error::ParserError(ParserError::Custom(message), position) => {
            if !counts(&message) {
                return None;
            }
            // The check is made once the parser has seen the token after the mistake.
            let next = position.map_or(sql.len(), |it| byte_offset(sql, it.line, it.column));
            let token = tokens.iter().rfind(|it| it.offset < next && !it.is(";"));
            return Some(Rejection {
                token,
                detail: Some(message.to_string()),
            });
        }
        Error::ParserError(_, position) => (position?, None),
        Error::UnrecognizedToken(position)
        | Error::BadNumber(position)
        | Error::BadVariableName(position)
        | Error::ExpectedEqualsSign(position)
        | Error::MalformedBlobLiteral(position) => (position?, Some("unrecognized token".into())),
        _ => return None,
    };
    // The position is at the token that did not fit, or at the blanks before it.
    let at = byte_offset(sql, position.line, position.column);
    Some(Rejection {
        token: token_at_or_after(tokens, at),
        detail,
    })
}

/// `line` and `column` count from 1.
fn byte_offset(text: &str, line: usize, column: usize) -> usize {
    let earlier_lines = text.split_inclusive('\n').take(line - 1);
    let line_start: usize = earlier_lines.map(str::len).sum();
    line_start + column - 1
}

pub(super) fn token_at_or_after<'t>(
    tokens: &'t [Token<'t>],
    offset: usize,
) -> Option<&'t Token<'t>> {
    tokens.get(tokens.partition_point(|token| token.range().end <= offset))
}

pub fn is_sqlite_keyword(word: &str) -> bool {
    // The library asserts that a word is as long as the shortest keyword.
    word.len() >= 2 && sqlite3_parser::dialect::keyword_token(word.as_bytes()).is_some()
}
