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
mod gaps;
mod names;
mod objects;
mod operators;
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
use squawk_syntax::{SourceFile, SyntaxElement, SyntaxKind as K, SyntaxNode};

use crate::ast::{Feature, Range, Statement, StatementKind};

/// What is nested more deeply is `Unread`, so that a walk of the tree cannot overflow the stack.
const MAX_DEPTH: usize = 300;

/// The tree of one well-formed statement.
pub fn lower(tree: &SourceFile) -> Statement {
    let root = tree.syntax();
    let mut lowerer = Lowerer::default();
    let nodes: Vec<_> = syntax::statement_nodes(root).collect();
    let mut statement = match nodes.as_slice() {
        [node] => lowerer.statement(node),
        _ => Statement {
            kind: StatementKind::Unread,
            features: Vec::new(),
            range: lowerer.range(root),
        },
    };
    lowerer.find_features(root);
    statement.features = lowerer.features;
    statement.features.sort_by_key(|it| it.range.start);
    statement
}

#[derive(Default)]
struct Lowerer {
    features: Vec<Feature>,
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
