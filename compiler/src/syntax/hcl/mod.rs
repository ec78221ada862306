//! HCL's native syntax. Parsing never fails: it gives a tree and the errors in it.

mod ast;
mod errors;
mod lexer;
mod parser;
mod template;
mod token;

pub use ast::*;

use crate::diagnostic::Diagnostic;
use crate::source::{FileId, Span};

/// A file with more syntax errors than this is most likely not HCL at all.
const MAX_ERRORS: usize = 20;

/// What a CRLF inside a heredoc means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Newlines {
    /// Both characters, as in Terraform.
    Keep,
    /// A newline, so that a test means the same on every checkout.
    Normalize,
}

#[derive(Debug, Default)]
pub struct Parsed {
    /// The whole file; `None` if there was none to read.
    pub span: Option<Span>,
    pub body: Body,
    pub errors: Vec<Diagnostic>,
}

pub fn parse(text: &str, file: FileId, newlines: Newlines) -> Parsed {
    let lexed = lexer::lex(text, file, newlines, lexer::Start::Body);
    let mut errors = lexed.errors;
    let (body, parse_errors) = parser::parse_body(&lexed.tokens, Span::new(file, text.len()..text.len()));
    errors.extend(parse_errors);
    errors.sort_by_key(|error| error.span);
    errors.truncate(MAX_ERRORS);
    // With a brace missing, blocks are not where their author put them.
    let body = body.filter(|_| lexed.is_balanced).unwrap_or(Body { is_broken: true, ..Body::default() });
    Parsed { span: Some(Span::new(file, 0..text.len())), body, errors }
}

/// Parses what could follow `name =`.
pub fn parse_expression(text: &str, file: FileId) -> Result<Expr, Vec<Diagnostic>> {
    let lexed = lexer::lex(text, file, Newlines::Keep, lexer::Start::Value);
    let mut errors = lexed.errors;
    let (expr, parse_errors) = parser::parse_value(&lexed.tokens, Span::new(file, text.len()..text.len()));
    errors.extend(parse_errors);
    expr.filter(|_| errors.is_empty()).ok_or(errors)
}
