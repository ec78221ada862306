//! A cursor over the tokens of PL/pgSQL code.

use super::{Lowerer, Read, Refusal};
use crate::ast::{Ident, Range};
use crate::text::{Engine, Kind, Token, tokens};

/// Some consecutive tokens, by their indexes.
pub(super) type Span = std::ops::Range<usize>;

pub(super) struct Reader<'a> {
    pub lowerer: &'a mut Lowerer,
    pub code: &'a str,
    pub tokens: Vec<Token<'a>>,
    /// The index of the next token.
    pub at: usize,
    /// The cursors that have been declared with a query.
    pub cursors: Vec<String>,
}

impl<'a> Reader<'a> {
    pub fn new(lowerer: &'a mut Lowerer, code: &'a str) -> Self {
        Reader {
            lowerer,
            code,
            tokens: joined_tokens(code),
            at: 0,
            cursors: Vec::new(),
        }
    }

    pub fn peek(&self) -> Option<&Token<'a>> {
        self.tokens.get(self.at)
    }

    pub fn is_ahead(&self, distance: usize, texts: &[&str]) -> bool {
        let token = self.tokens.get(self.at + distance);
        token.is_some_and(|token| token.is_any(texts))
    }

    pub fn is_at(&self, text: &str) -> bool {
        self.is_ahead(0, &[text])
    }

    pub fn is_at_any(&self, texts: &[&str]) -> bool {
        self.is_ahead(0, texts)
    }

    pub fn is_at_name(&self) -> bool {
        self.peek().is_some_and(is_name)
    }

    /// Whether a name comes next, and then what only the target of an assignment is followed by.
    pub fn is_at_assignment(&self) -> bool {
        let mut distance = 0;
        while self.tokens.get(self.at + distance).is_some_and(is_name) {
            if !self.is_ahead(distance + 1, &["."]) {
                return self.is_ahead(distance + 1, &[":=", "=", "["]);
            }
            distance += 2;
        }
        false
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.eat_any(&[text])
    }

    pub fn eat_any(&mut self, texts: &[&str]) -> bool {
        let is_there = self.is_at_any(texts);
        if is_there {
            self.at += 1;
        }
        is_there
    }

    pub fn expect(&mut self, text: &str) -> Read<()> {
        self.expect_any(&[text])
    }

    pub fn expect_any(&mut self, texts: &[&str]) -> Read<()> {
        if self.eat_any(texts) {
            Ok(())
        } else {
            Err(self.error())
        }
    }

    /// A syntax error at the next token.
    pub fn error(&self) -> Refusal {
        self.lowerer.syntax_error(self.peek(), self.tokens.last())
    }

    pub fn name(&mut self) -> Read<Ident> {
        let token = self.peek().filter(|token| is_name(token));
        let name = token.and_then(|token| Ident::of(token, Engine::Postgres));
        let mut name = name.ok_or_else(|| self.error())?;
        name.range = self.lowerer.locate(name.range);
        self.at += 1;
        Ok(name)
    }

    pub fn dotted_name(&mut self) -> Read<Vec<Ident>> {
        let mut parts = vec![self.name()?];
        while self.eat(".") {
            parts.push(self.name()?);
        }
        Ok(parts)
    }

    /// The value of a string, which may go on in further quotes on later lines.
    pub fn string(&mut self) -> Option<String> {
        let mut text = self.peek()?.contents()?;
        self.at += 1;
        while let Some(more) = self.peek().and_then(Token::contents) {
            text.push_str(&more);
            self.at += 1;
        }
        Some(text)
    }

    /// Passes the tokens before the first of `ends` that is outside brackets. There must be some.
    pub fn span_until(&mut self, ends: &[&str]) -> Read<Span> {
        let start = self.at;
        let mut depth: usize = 0;
        while let Some(token) = self.peek() {
            if depth == 0 && token.is_any(ends) && !self.is_at_field() {
                if self.at == start {
                    break;
                }
                return Ok(start..self.at);
            }
            match token.text {
                "(" | "[" => depth += 1,
                ")" | "]" if depth > 0 => depth -= 1,
                ")" | "]" | ";" => break,
                _ => {}
            }
            self.at += 1;
        }
        Err(self.error())
    }

    /// Whether the next token is a word that a dot joins to a name, and so no keyword.
    pub fn is_at_field(&self) -> bool {
        match self.tokens.get(self.at.saturating_sub(2)..=self.at) {
            Some([base, dot, word]) => is_name(base) && dot.is(".") && word.kind == Kind::Word,
            _ => false,
        }
    }

    /// The bytes of the code that some tokens cover. There must be at least one.
    pub fn bytes_of(&self, span: Span) -> Range {
        self.tokens[span.start].offset..self.tokens[span.end - 1].range().end
    }

    /// The bytes of the statement that some tokens cover.
    pub fn range_of(&self, span: Span) -> Range {
        self.lowerer.locate(self.bytes_of(span))
    }
}

fn is_name(token: &Token) -> bool {
    match token.kind {
        Kind::Word => !token.text.starts_with(|first: char| first.is_ascii_digit()),
        Kind::QuotedName => true,
        _ => false,
    }
}

/// The tokens of some code, with one token for each `$1` and each symbol that shapes PL/pgSQL.
fn joined_tokens(code: &str) -> Vec<Token<'_>> {
    let mut joined: Vec<Token> = Vec::new();
    for token in tokens(code, Engine::Postgres) {
        if let Some(last) = joined.last_mut()
            && last.kind == Kind::Symbol
            && last.range().end == token.offset
        {
            let text = &code[last.offset..token.range().end];
            let is_parameter = last.is("$") && token.kind == Kind::Word;
            if is_parameter || matches!(text, "::" | ":=" | "=>" | ".." | "<<" | ">>") {
                last.text = text;
                last.kind = token.kind;
                continue;
            }
        }
        joined.push(token);
    }
    joined
}
