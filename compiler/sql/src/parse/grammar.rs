//! Finds syntax errors with a parser for each engine.

use std::ops::Range;

use sqlite3_parser::lexer::sql::{Error, Parser, ParserError};
use sqlite3_parser::{Bump, FallibleIterator};
use squawk_syntax::{Parse, SourceFile};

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

/// Whether a statement is within the limits and has no syntax error.
pub fn is_well_formed(sql: &str, engine: Engine) -> bool {
    tokens_within_limits(sql, engine).is_ok_and(|tokens| match engine {
        Engine::Postgres => postgres_tree(sql, &tokens).is_ok(),
        Engine::Sqlite => judge_sqlite(sql, &tokens).is_ok(),
    })
}

/// Whether the `sqlparser` crate reads a statement of PostgreSQL's. It is no judge of syntax, but a
/// migration tool that uses it may run a file differently where it fails.
pub fn is_read_by_sqlparser(sql: &str) -> bool {
    let dialect = sqlparser::dialect::PostgreSqlDialect {};
    tokens_within_limits(sql, Engine::Postgres).is_ok()
        && sqlparser::parser::Parser::parse_sql(&dialect, sql).is_ok()
}

/// The tree of a statement of PostgreSQL's, or its first error.
pub(super) fn postgres_tree(sql: &str, tokens: &[Token<'_>]) -> Result<SourceFile, SyntaxError> {
    let parse = SourceFile::parse(sql);
    let rejection = postgres_rejection(&parse, tokens);
    match rejection.and_then(|rejection| describe(rejection, tokens, Engine::Postgres)) {
        Some(error) => Err(error),
        None => Ok(parse.tree()),
    }
}

pub(super) fn judge_sqlite(sql: &str, tokens: &[Token<'_>]) -> Result<(), SyntaxError> {
    let rejection = parse_sqlite(sql, tokens);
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

fn postgres_rejection<'t>(
    parse: &Parse<SourceFile>,
    tokens: &'t [Token<'t>],
) -> Option<Rejection<'t>> {
    for error in parse.errors() {
        let at = usize::from(error.range().start());
        let token = token_at_or_after(tokens, at);
        // The parser also reads the bodies of routines, which the server may leave for later.
        let is_in_body = token.is_some_and(|token| token.kind == Kind::String && token.offset < at);
        if is_in_body {
            continue;
        }
        let message = error.message();
        let names_parser_tokens = message.contains('_') || message.contains(", got");
        let detail = if names_parser_tokens {
            None
        } else {
            Some(message.to_owned())
        };
        return Some(Rejection { token, detail });
    }
    None
}

fn parse_sqlite<'t>(sql: &str, tokens: &'t [Token<'t>]) -> Option<Rejection<'t>> {
    let arena = Bump::new();
    let error = Parser::new(&arena, sql.as_bytes()).next().err()?;
    let (position, detail) = match error {
        Error::ParserError(ParserError::UnexpectedEof, _) => {
            return Some(Rejection {
                token: None,
                detail: None,
            });
        }
        // The parser makes some checks of meaning too, and SQLite makes those only when it must.
        Error::ParserError(ParserError::Custom(_), _) => return None,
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

fn token_at_or_after<'t>(tokens: &'t [Token<'t>], offset: usize) -> Option<&'t Token<'t>> {
    tokens.get(tokens.partition_point(|token| token.range().end <= offset))
}
