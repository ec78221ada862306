//! Lowers squawk's tree of a PostgreSQL statement to planc's own.
//!
//! Where squawk's tree differs from what PostgreSQL's `gram.y` builds, the result follows
//! PostgreSQL. A function here returns `None` for syntax that it cannot express, and the nearest
//! caller that has an `Unread` node uses it.

mod alter;
mod bodies;
mod calls;
mod definitions;
mod expressions;
mod features;
mod from;
#[cfg(test)]
mod gap_tests;
mod gaps;
mod names;
mod objects;
mod omissions;
mod operators;
mod outline;
mod plpgsql;
mod queries;
mod routines;
mod statements;
mod subjects;
mod syntax;
mod tables;
#[cfg(test)]
mod tests;
mod utility;
mod writes;

use squawk_syntax::ast::AstNode;
use squawk_syntax::decoded_text::DecodedText;
use squawk_syntax::{SyntaxElement, SyntaxKind as K, SyntaxNode};

use crate::ast::{Feature, Range, Statement, StatementKind};
use crate::parse::grammar::{SyntaxError, postgres_error};
use crate::text::{Cursor, Engine, Token};
use gaps::{Clause, Reading};

/// What is nested more deeply is `Unread`, so that a walk of the tree cannot overflow the stack.
const MAX_DEPTH: usize = 300;

/// The tree of one statement, or its first error. `tokens` are those of `sql`, without trivia.
pub fn lower(sql: &str, tokens: &[Token<'_>]) -> Result<Statement, SyntaxError> {
    let unread = Statement {
        kind: StatementKind::Unread,
        features: Vec::new(),
        range: Cursor::new(tokens, Engine::Postgres).range(),
    };
    let (root, left_out) = match gaps::read(sql, tokens) {
        Reading::Tree { root, left_out } => (root, left_out),
        Reading::Unread => return Ok(unread),
        Reading::Refused { at, message } => {
            return postgres_error(tokens, at, message).map_or(Ok(unread), Err);
        }
    };
    let mut lowerer = Lowerer::default();
    lowerer.note_left_out(sql, left_out);
    let nodes: Vec<_> = syntax::statement_nodes(&root).collect();
    let mut statement = match nodes.as_slice() {
        [node] => lowerer.statement(node),
        _ => unread,
    };
    lowerer.find_features(&root);
    statement.features = lowerer.features;
    statement.features.sort_by_key(|it| it.range.start);
    Ok(statement)
}

#[derive(Default)]
struct Lowerer {
    features: Vec<Feature>,
    /// The clauses that squawk was not shown, each with its place in the statement and its text.
    left_out: Vec<(Clause, Range, String)>,
    /// How the text being lowered lies in the statement, outermost first.
    origins: Vec<Origin>,
    /// How deep the node being lowered lies.
    depth: usize,
    /// How deep the deepest node of the current operand lies.
    deepest: usize,
}

/// Where some text that is parsed on its own lies in the text around it.
enum Origin {
    /// It is the value of a string literal.
    Literal(DecodedText),
    /// It is the bytes from `start` on, after `prefix` bytes that were put before them.
    Excerpt { start: usize, prefix: usize },
}

impl Lowerer {
    /// Keeps the clauses of `sql` that its tree lacks.
    fn note_left_out(&mut self, sql: &str, clauses: Vec<(Clause, Range)>) {
        for (clause, bytes) in clauses {
            let text = sql[bytes.clone()].trim_end();
            let range = self.locate(bytes.start..bytes.start + text.len());
            match clause {
                Clause::Feature(name, since) => self.features.push(Feature { name, since, range }),
                _ => self.left_out.push((clause, range, text.to_owned())),
            }
        }
    }

    /// The place and the text of a clause that was left out of a node.
    fn left_out_of(&self, node: &SyntaxNode, wanted: Clause) -> Option<(&Range, &str)> {
        let whole = self.range(node);
        let mut clauses = self.left_out.iter();
        let (_, range, text) =
            clauses.find(|(clause, range, _)| *clause == wanted && whole.contains(&range.start))?;
        Some((range, text))
    }

    /// Runs `lower` one level deeper, unless that is too deep.
    fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth >= MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        let result = lower(self);
        self.depth -= 1;
        result
    }

    /// Runs `lower` on text that comes from `origin`.
    fn within<T>(&mut self, origin: Origin, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.origins.push(origin);
        let result = lower(self);
        self.origins.pop();
        result
    }

    /// The bytes of the statement that a node covers, without a closing semicolon.
    fn range(&self, node: &SyntaxNode) -> Range {
        let mut range: Range = node.text_range().into();
        if squawk_syntax::ast::Stmt::can_cast(node.kind()) {
            let mut last = node.last_child_or_token();
            while let Some(element) = last {
                if element.kind() != K::SEMICOLON && !element.kind().is_trivia() {
                    range.end = element.text_range().end().into();
                    break;
                }
                last = element.prev_sibling_or_token();
            }
        }
        self.locate(range)
    }

    fn element_range(&self, element: &SyntaxElement) -> Range {
        self.locate(element.text_range().into())
    }

    /// The bytes of the statement that spell some bytes of the text being lowered.
    fn locate(&self, range: Range) -> Range {
        self.locate_offset(range.start)..self.locate_offset(range.end)
    }

    fn locate_offset(&self, mut offset: usize) -> usize {
        for origin in self.origins.iter().rev() {
            offset = match origin {
                Origin::Literal(text) => text.source_pos((offset as u32).into()).into(),
                Origin::Excerpt { start, prefix } => start + offset.saturating_sub(*prefix),
            };
        }
        offset
    }
}
