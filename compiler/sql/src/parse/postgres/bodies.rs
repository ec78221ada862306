//! The code of routines and `DO` blocks, and SQL that is parsed out of it.

use std::sync::Arc;

use squawk_syntax::decoded_text::DecodedText;
use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::gaps::{Reading, has_doubtful_quoting, is_grammar_error, read};
use super::queries::{bare_query, select_values};
use super::syntax::Parts;
use super::{Lowerer, Origin};
use crate::ast::{
    Block, Body, Code, Command, CommandKind, Conflict, Program, QueryBody, Range, Statement,
    StatementKind,
};
use crate::parse::grammar::{token_at_or_after, tokens_within_limits};
use crate::text::{Engine, Token, tokens};

/// Code that lies in more string literals than this is `Unread`.
const MAX_QUOTING: usize = 4;
/// How much of a token a message quotes.
const MAX_QUOTED_BYTES: usize = 40;

/// Why some code has no tree.
pub(super) enum Refusal {
    /// The server refuses it too.
    Malformed { message: String, range: Range },
    /// The server may accept it.
    Unread,
}

impl Lowerer {
    pub(super) fn routine_body(&mut self, routine: &SyntaxNode) -> Option<Arc<Body>> {
        if let Some(body) = routine.child(K::ATOMIC_BODY) {
            let statements = self.statements_in(&body);
            return Some(self.atomic_body(&body, statements));
        }
        if let Some(body) = routine.child(K::RETURN_STMT) {
            let statement = self.statement(&body);
            return Some(self.atomic_body(&body, vec![statement]));
        }
        let options = routine.child(K::FUNC_OPTION_LIST)?;
        let language = options.child(K::LANGUAGE_FUNC_OPTION)?.first_child()?;
        let definition = options.child(K::AS_FUNC_OPTION)?.first_child()?;
        self.quoted_body(&definition.child(K::LITERAL)?, self.option_text(&language)?)
    }

    pub(super) fn do_block(&mut self, node: &SyntaxNode) -> Option<Arc<Body>> {
        let language = match node.child(K::DO_LANGUAGE) {
            Some(clause) => self.option_text(&clause.first_child()?)?,
            None => "plpgsql".to_owned(),
        };
        self.quoted_body(&node.child(K::LITERAL)?, language)
    }

    /// `RETURN value`, as a `SELECT`.
    pub(super) fn return_statement(&mut self, node: &SyntaxNode) -> Option<StatementKind> {
        let select = select_values(vec![self.expr_in(node)?]);
        let query = bare_query(QueryBody::Select(Box::new(select)), self.range(node));
        Some(StatementKind::Query(Box::new(query)))
    }

    fn atomic_body(&self, node: &SyntaxNode, statements: Vec<Statement>) -> Arc<Body> {
        let literals = node.descendants().filter(|it| it.kind() == K::LITERAL);
        Arc::new(Body {
            code: Code::Atomic(statements),
            strings: literals.filter_map(|literal| literal.string()).collect(),
            range: self.range(node),
        })
    }

    fn quoted_body(&mut self, literal: &SyntaxNode, language: String) -> Option<Arc<Body>> {
        let range = self.range(literal);
        let value = literal.decoded()?;
        let strings = tokens(value.text(), Engine::Postgres)
            .filter_map(|token| token.contents())
            .collect();
        let code = match language.as_str() {
            "sql" => self.unquoted(value, Self::sql_text).map(Code::Sql),
            "plpgsql" => self.unquoted(value, Self::program).map(Code::Procedural),
            _ => Ok(Code::Foreign(language)),
        };
        let code = match code {
            Ok(code) => code,
            Err(Refusal::Malformed { message, range }) => Code::Malformed { message, range },
            Err(Refusal::Unread) => Code::Procedural(unread_program(range.clone())),
        };
        Some(Arc::new(Body {
            code,
            strings,
            range,
        }))
    }

    /// Runs `lower` on the value of a string literal.
    fn unquoted<T>(
        &mut self,
        value: DecodedText,
        lower: impl FnOnce(&mut Self, &str) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let origins = self.origins.iter();
        if origins
            .filter(|it| matches!(it, Origin::Literal(_)))
            .count()
            >= MAX_QUOTING
        {
            return Err(Refusal::Unread);
        }
        let text = value.text().to_owned();
        match self.within(Origin::Literal(value), |this| lower(this, &text)) {
            Err(Refusal::Malformed { .. }) if has_doubtful_quoting(&text) => Err(Refusal::Unread),
            result => result,
        }
    }

    fn sql_text(&mut self, sql: &str) -> Result<Vec<Statement>, Refusal> {
        let root = self.parse(sql)?;
        self.find_features(&root);
        Ok(self.statements_in(&root))
    }

    /// The statements in the literal of an `EXECUTE`. The server parses them only if they run,
    /// which a test of its version may prevent, so their features are not listed.
    pub(super) fn dynamic_statements(&mut self, literal: &SyntaxNode) -> Option<Vec<Statement>> {
        let value = literal.decoded()?;
        let outer_features = self.features.len();
        let statements = self.unquoted(value, Self::sql_text);
        self.features.truncate(outer_features);
        statements.ok()
    }

    /// squawk's tree of some SQL from a body.
    pub(super) fn parse(&mut self, sql: &str) -> Result<SyntaxNode, Refusal> {
        let Ok(tokens) = tokens_within_limits(sql, Engine::Postgres) else {
            return Err(Refusal::Unread);
        };
        match read(sql, &tokens) {
            Reading::Tree { root, left_out } => {
                self.note_left_out(sql, left_out);
                Ok(root)
            }
            Reading::Refused { at, message } if is_grammar_error(&message) => {
                Err(self.syntax_error(token_at_or_after(&tokens, at), tokens.last()))
            }
            Reading::Refused { .. } | Reading::Unread => Err(Refusal::Unread),
        }
    }

    /// The error for a token that does not fit, or for running out of tokens after `last`.
    pub(super) fn syntax_error(&self, token: Option<&Token>, last: Option<&Token>) -> Refusal {
        let message = match token {
            Some(token) => {
                let end = token.text.floor_char_boundary(MAX_QUOTED_BYTES);
                format!("syntax error at `{}`", &token.text[..end])
            }
            None => "syntax error at the end of the statement".to_owned(),
        };
        Refusal::Malformed {
            message,
            range: self.locate(token.or(last).map_or(0..0, Token::range)),
        }
    }
}

fn unread_program(range: Range) -> Program {
    let command = Command {
        kind: CommandKind::Unread,
        range,
    };
    Program {
        conflict: Conflict::Error,
        block: Block {
            label: None,
            declarations: Vec::new(),
            commands: vec![command],
            handlers: Vec::new(),
        },
    }
}
