//! Syntax, as each engine's own grammar judges it.

use std::ops::Range;

use sqlite3_parser::lexer::sql::{Error, Parser, ParserError};
use sqlite3_parser::{Bump, FallibleIterator};

use crate::ir::Engine;
use crate::syntax::sql::{Kind, Token};

pub struct SyntaxError {
    pub range: Range<usize>,
    pub message: String,
    /// What the parser has to add.
    pub detail: Option<String>,
}

/// The first error in one statement, which has at least one token.
pub fn judge(sql: &str, tokens: &[Token<'_>], engine: Engine) -> Option<SyntaxError> {
    let (token, detail) = match engine {
        Engine::Postgres => postgres(sql, tokens)?,
        Engine::Sqlite => sqlite(sql, tokens)?,
    };
    let place = token.map_or("the end of the statement".into(), |token| {
        format!("`{}`", &token.text[..token.text.floor_char_boundary(40)])
    });
    let range = token.or(tokens.last())?.range();
    Some(SyntaxError { range, message: format!("syntax error at {place}, on {}", engine.name()), detail })
}

type Blame<'t> = (Option<&'t Token<'t>>, Option<String>);

fn postgres<'t>(sql: &str, tokens: &'t [Token<'t>]) -> Option<Blame<'t>> {
    squawk_syntax::SourceFile::parse(sql).errors().into_iter().find_map(|error| {
        let at = usize::from(error.range().start());
        let token = tokens.get(tokens.partition_point(|token| token.range().end <= at));
        // The parser also reads the bodies of routines, which the server may leave for later.
        let is_in_body = token.is_some_and(|token| token.kind == Kind::String && token.offset < at);
        let detail = Some(error.message())
            .filter(|message| !message.contains('_') && !message.contains(", got"))
            .map(str::to_owned);
        (!is_in_body).then_some((token, detail))
    })
}

fn sqlite<'t>(sql: &str, tokens: &'t [Token<'t>]) -> Option<Blame<'t>> {
    let arena = Bump::new();
    let (position, detail) = match Parser::new(&arena, sql.as_bytes()).next().err()? {
        Error::ParserError(ParserError::UnexpectedEof, _) => return Some((None, None)),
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
    let at =
        sql.split_inclusive('\n').take(position.line - 1).map(str::len).sum::<usize>() + position.column - 1;
    Some((tokens.get(tokens.partition_point(|token| token.range().end <= at)), detail))
}
