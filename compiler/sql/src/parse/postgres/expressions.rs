//! Expressions, apart from operators and calls.

use squawk_syntax::ast::{self as squawk, AstNode};
use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::Lowerer;
use super::calls::value_keyword;
use super::names::keyword_type;
use super::operators::has_operator;
use super::syntax::{Parts, as_query, is_continuation, is_expression, is_query, is_type};
use crate::ast::{Case, Expr, ExprKind, Ident, Literal, Range};

impl Lowerer {
    /// The expression that starts with a node.
    pub(super) fn expr(&mut self, node: &SyntaxNode) -> Expr {
        if !has_operator(node) {
            return self.operand(node);
        }
        self.operation(node).unwrap_or_else(|| {
            let mut range = self.range(node);
            if let Some(rest) = node.next_sibling().filter(is_continuation) {
                range.end = self.range(&rest).end;
            }
            Expr {
                kind: ExprKind::Unread,
                range,
            }
        })
    }

    /// The first expression among a node's children.
    pub(super) fn expr_in(&mut self, parent: &SyntaxNode) -> Option<Expr> {
        Some(self.expr(&parent.child_where(is_expression)?))
    }

    pub(super) fn exprs_in(&mut self, parent: &SyntaxNode) -> Vec<Expr> {
        let nodes = parent.expressions();
        nodes.iter().map(|node| self.expr(node)).collect()
    }

    /// The expression of a clause such as `WHERE`, if the node has that clause.
    pub(super) fn clause(&mut self, parent: &SyntaxNode, kind: K) -> Option<Expr> {
        let clause = parent.child(kind)?;
        let expr = self.expr_in(&clause);
        Some(expr.unwrap_or_else(|| self.spanning(&clause, ExprKind::Unread)))
    }

    /// The outermost expressions anywhere below a node, in order.
    pub(super) fn exprs_below(&mut self, parent: &SyntaxNode) -> Vec<Expr> {
        let mut exprs = Vec::new();
        let mut pending: Vec<_> = parent.children().collect();
        pending.reverse();
        while let Some(node) = pending.pop() {
            if is_expression(node.kind()) {
                if !is_continuation(&node) {
                    exprs.push(self.expr(&node));
                }
            } else if is_query(node.kind()) {
                let rows = ExprKind::ArrayOf(Box::new(self.query(&node)));
                exprs.push(self.spanning(&node, rows));
            } else if !is_type(node.kind()) {
                let start = pending.len();
                pending.extend(node.children());
                pending[start..].reverse();
            }
        }
        exprs
    }

    pub(super) fn spanning(&self, node: &SyntaxNode, kind: ExprKind) -> Expr {
        Expr {
            kind,
            range: self.range(node),
        }
    }

    /// An expression that has no operator outside brackets.
    pub(super) fn operand(&mut self, node: &SyntaxNode) -> Expr {
        let kind = self.nested(|this| this.operand_kind(node));
        self.spanning(node, kind.unwrap_or(ExprKind::Unread))
    }

    fn operand_kind(&mut self, node: &SyntaxNode) -> Option<ExprKind> {
        match node.kind() {
            K::LITERAL => self.literal(node),
            K::NAME_REF => self.name(node),
            K::FIELD_EXPR => self.field(node),
            K::INDEX_EXPR | K::SLICE_EXPR => self.subscript(node),
            K::CALL_EXPR => self.call_expr(node),
            K::CASE_EXPR => self.case(node),
            K::CAST_EXPR => {
                let value = self.expr_in(node)?;
                Some(ExprKind::Cast(Box::new(value), self.type_in(node)?))
            }
            K::PAREN_EXPR => match as_query(node) {
                Some(query) => Some(ExprKind::Subquery(Box::new(self.query(&query)))),
                None => Some(self.expr_in(node)?.kind),
            },
            K::TUPLE_EXPR if node.child_where(is_query).is_some() => None,
            K::TUPLE_EXPR => Some(ExprKind::Row(self.exprs_in(node))),
            K::ARRAY_EXPR if node.has(K::L_PAREN) => {
                let query = as_query(&node.first_child()?)?;
                Some(ExprKind::ArrayOf(Box::new(self.query(&query))))
            }
            K::ARRAY_EXPR => Some(ExprKind::Array(self.exprs_in(node))),
            _ => None,
        }
    }

    fn literal(&self, node: &SyntaxNode) -> Option<ExprKind> {
        let token = node.first_token()?;
        let literal = match token.kind() {
            K::DEFAULT_KW => return Some(ExprKind::Default),
            K::POSITIONAL_PARAM => {
                let number = token.text().strip_prefix('$')?.parse().ok()?;
                return Some(ExprKind::Parameter(Some(number)));
            }
            K::NATIONAL_STRING => {
                let text = string_literal(node.string()?, self.range(node));
                let ty = keyword_type("bpchar", self.range(node));
                return Some(ExprKind::Cast(Box::new(text), ty));
            }
            K::NULL_KW => Literal::Null,
            K::TRUE_KW => Literal::Boolean(true),
            K::FALSE_KW => Literal::Boolean(false),
            K::BIT_STRING | K::BYTE_STRING => Literal::Bits,
            K::INT_NUMBER | K::NUMERIC_NUMBER => number(node, token.text())?,
            _ => Literal::String(node.string()?),
        };
        Some(ExprKind::Literal(literal))
    }

    fn name(&self, node: &SyntaxNode) -> Option<ExprKind> {
        let name = self.word(node)?;
        value_keyword(&name).or_else(|| Some(ExprKind::Name(vec![name])))
    }

    /// The parts of `a.b.c`, unless the node is more than a dotted name.
    pub(super) fn dotted_name(&self, node: &SyntaxNode) -> Option<Vec<Ident>> {
        let mut parts = Vec::new();
        let mut node = node.clone();
        while node.kind() == K::FIELD_EXPR {
            let base = node.first_child()?;
            parts.push(self.word(&base.next_sibling()?)?);
            node = base;
        }
        if node.kind() != K::NAME_REF {
            return None;
        }
        parts.push(self.word(&node)?);
        parts.reverse();
        Some(parts)
    }

    fn field(&mut self, node: &SyntaxNode) -> Option<ExprKind> {
        let base = node.first_child()?;
        let field = match base.next_sibling() {
            Some(field) => Some(self.word(&field)?),
            None => None,
        };
        Some(match (self.dotted_name(&base), field) {
            (Some(mut parts), Some(field)) => {
                parts.push(field);
                ExprKind::Name(parts)
            }
            (Some(parts), None) => ExprKind::Star(parts),
            (None, Some(field)) => ExprKind::Field(Box::new(self.operand(&base)), field),
            (None, None) => ExprKind::Expand(Box::new(self.operand(&base))),
        })
    }

    fn subscript(&mut self, node: &SyntaxNode) -> Option<ExprKind> {
        let mut brackets = Vec::new();
        let mut base = node.clone();
        while matches!(base.kind(), K::INDEX_EXPR | K::SLICE_EXPR) {
            let inner = base.first_child()?;
            brackets.push(base);
            base = inner;
        }
        let mut indexes = Vec::new();
        for bracket in brackets.iter().rev() {
            for index in bracket.expressions().iter().skip(1) {
                indexes.push(self.expr(index));
            }
        }
        Some(ExprKind::Subscript {
            base: Box::new(self.operand(&base)),
            indexes,
            is_slice: brackets.iter().any(|it| it.kind() == K::SLICE_EXPR),
        })
    }

    fn case(&mut self, node: &SyntaxNode) -> Option<ExprKind> {
        let subject = self.expr_in(node);
        let mut arms = Vec::new();
        for arm in node.items(K::WHEN_CLAUSE_LIST) {
            let [condition, result] = self.exprs_in(&arm).try_into().ok()?;
            arms.push((condition, result));
        }
        Some(ExprKind::Case(Box::new(Case {
            subject,
            arms,
            otherwise: self.clause(node, K::ELSE_CLAUSE),
        })))
    }
}

fn number(node: &SyntaxNode, text: &str) -> Option<Literal> {
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Some(Literal::Integer(text.to_owned()));
    }
    Some(match squawk::Literal::cast(node.clone())?.integer_value() {
        Some(value) => Literal::Integer(value.to_string()),
        None => Literal::Decimal(text.replace('_', "")),
    })
}

pub(super) fn string_literal(text: String, range: Range) -> Expr {
    Expr {
        kind: ExprKind::Literal(Literal::String(text)),
        range,
    }
}

pub(super) fn column_reference(name: Ident) -> Expr {
    Expr {
        range: name.range.clone(),
        kind: ExprKind::Name(vec![name]),
    }
}
