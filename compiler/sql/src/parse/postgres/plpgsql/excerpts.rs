//! The expressions, types and SQL statements inside PL/pgSQL, each parsed as SQL on its own.

use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::super::Origin;
use super::super::syntax::{Parts, is_query, statement_nodes};
use super::reader::{Reader, Span};
use super::{Lowerer, Read, Refusal};
use crate::ast::{CommandKind, Expr, ExprKind, RowSource, Statement, StatementKind, TypeName};

const SELECT: &str = "SELECT ";

impl Reader<'_> {
    /// Parses `prefix` and then `text`, which stands for the code at `span`, as one statement, and
    /// lowers it with `lower`. The result is `None` if it is unread.
    fn excerpt<T>(
        &mut self,
        prefix: &str,
        text: &str,
        span: Span,
        lower: impl FnOnce(&mut Lowerer, &SyntaxNode) -> Option<T>,
    ) -> Read<Option<T>> {
        let origin = Origin::Excerpt {
            start: self.bytes_of(span).start,
            prefix: prefix.len(),
        };
        self.lowerer.within(origin, |lowerer| {
            let root = match lowerer.parse(&format!("{prefix}{text}")) {
                Ok(root) => root,
                Err(Refusal::Unread) => return Ok(None),
                Err(malformed) => return Err(malformed),
            };
            lowerer.find_features(&root);
            let nodes: Vec<_> = statement_nodes(&root).collect();
            match nodes.as_slice() {
                [node] => Ok(lower(lowerer, node)),
                _ => Ok(None),
            }
        })
    }

    pub fn type_name(&mut self, span: Span) -> Read<TypeName> {
        let text = &self.code[self.bytes_of(span.clone())];
        let ty = self.excerpt("SELECT NULL::", text, span, |lowerer, select| {
            let target = only_target(select)?;
            // The parser takes a word after the type for an alias.
            if target.has(K::AS_NAME) {
                return None;
            }
            lowerer.type_in(&target.child(K::CAST_EXPR)?)
        })?;
        ty.ok_or(Refusal::Unread)
    }

    pub fn expression_until(&mut self, ends: &[&str]) -> Read<Expr> {
        let span = self.span_until(ends)?;
        let text = &self.code[self.bytes_of(span.clone())];
        let expr = self.excerpt(SELECT, text, span.clone(), selected_value)?;
        Ok(expr.unwrap_or_else(|| self.unread_expression(span)))
    }

    /// Expressions with commas between them, up to one of `ends`.
    pub fn expressions_until(&mut self, ends: &[&str]) -> Read<Vec<Expr>> {
        let ends = [ends, &[","]].concat();
        let mut exprs = vec![self.expression_until(&ends)?];
        while self.eat(",") {
            exprs.push(self.expression_until(&ends)?);
        }
        Ok(exprs)
    }

    fn unread_expression(&self, span: Span) -> Expr {
        Expr {
            kind: ExprKind::Unread,
            range: self.range_of(span),
        }
    }

    /// The text after `EXECUTE`, up to one of `ends`, and its statements if it is one literal.
    pub fn dynamic_text(&mut self, ends: &[&str]) -> Read<(Expr, Option<Vec<Statement>>)> {
        let span = self.span_until(ends)?;
        let text = &self.code[self.bytes_of(span.clone())];
        let lowered = self.excerpt(SELECT, text, span.clone(), |lowerer, select| {
            let literal = only_target(select).and_then(|target| target.child(K::LITERAL));
            let statements = literal.and_then(|literal| lowerer.dynamic_statements(&literal));
            Some((selected_value(lowerer, select)?, statements))
        })?;
        Ok(lowered.unwrap_or_else(|| (self.unread_expression(span), None)))
    }

    pub fn statement_until(&mut self, ends: &[&str]) -> Read<Statement> {
        let span = self.span_until(ends)?;
        let text = &self.code[self.bytes_of(span.clone())];
        self.statement(text, span)
    }

    /// `PERFORM …`, read with `SELECT` in the keyword's place.
    pub fn perform(&mut self) -> Read<Statement> {
        let span = self.span_until(&[";"])?;
        let text = &self.code[self.bytes_of(span.clone())];
        let text = format!("{SELECT}{}", &text["PERFORM".len()..]);
        self.statement(&text, span)
    }

    fn statement(&mut self, text: &str, span: Span) -> Read<Statement> {
        let range = self.range_of(span.clone());
        let statement = self.excerpt("", text, span, |lowerer, node| {
            Some(lowerer.statement(node))
        })?;
        Ok(statement.unwrap_or(Statement {
            kind: StatementKind::Unread,
            features: Vec::new(),
            range,
        }))
    }

    /// An SQL statement up to its semicolon. As on the server, its `INTO` may stand anywhere, and
    /// is blanked out before the rest is parsed.
    pub fn sql_command(&mut self) -> Read<CommandKind> {
        let start = self.at;
        let is_routine = self.is_at_routine_definition();
        let takes_into = !self.is_at_any(&["import", "call", "do"]);
        let mut into = Vec::new();
        let mut into_span = None;
        let mut brackets: usize = 0;
        let mut blocks: usize = 0;
        while let Some(token) = self.peek() {
            if token.is(";") && brackets == 0 && blocks == 0 {
                break;
            } else if token.is("(") {
                brackets += 1;
            } else if token.is(")") {
                brackets = brackets.saturating_sub(1);
            } else if is_routine && brackets == 0 && token.is_any(&["begin", "case"]) {
                blocks += 1;
            } else if is_routine && brackets == 0 && token.is("end") {
                blocks = blocks.saturating_sub(1);
            } else if takes_into && into_span.is_none() && self.at > start && self.is_at_into() {
                let keyword = self.at;
                self.at += 1;
                into = self.targets_of_into()?;
                into_span = Some(keyword..self.at);
                continue;
            }
            self.at += 1;
        }
        if self.at == start {
            return Err(self.error());
        }

        let bytes = self.bytes_of(start..self.at);
        let mut text = self.code[bytes.clone()].to_owned();
        if let Some(span) = into_span {
            let clause = self.bytes_of(span);
            let blanks = " ".repeat(clause.len());
            text.replace_range(
                clause.start - bytes.start..clause.end - bytes.start,
                &blanks,
            );
        }
        let statement = self.statement(&text, start..self.at)?;
        Ok(CommandKind::Run {
            source: RowSource::Static(Box::new(statement)),
            into,
        })
    }

    fn is_at_into(&self) -> bool {
        self.is_at("into")
            && !self.tokens[self.at - 1].is_any(&["insert", "merge"])
            && !self.is_at_field()
    }

    /// Whether the next statement may have a `BEGIN ATOMIC`, with semicolons in it.
    fn is_at_routine_definition(&self) -> bool {
        let distance = if self.is_ahead(1, &["or"]) { 3 } else { 1 };
        self.is_at("create") && self.is_ahead(distance, &["function", "procedure"])
    }
}

/// The one item of a `SELECT` that has nothing else.
fn only_target(select: &SyntaxNode) -> Option<SyntaxNode> {
    let mut node = select.clone();
    for kind in [K::SELECT_CLAUSE, K::TARGET_LIST, K::TARGET] {
        node = node.first_child()?;
        if node.kind() != kind || node.next_sibling().is_some() {
            return None;
        }
    }
    Some(node)
}

/// The value of `SELECT expression`, which may have further clauses.
fn selected_value(lowerer: &mut Lowerer, select: &SyntaxNode) -> Option<Expr> {
    if let Some(target) = only_target(select) {
        return lowerer.expr_in(&target);
    }
    if !is_query(select.kind()) || select.kind() == K::SELECT_INTO {
        return None;
    }
    let query = lowerer.query(select);
    Some(lowerer.spanning(select, ExprKind::Subquery(Box::new(query))))
}
