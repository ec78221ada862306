//! Finds the subqueries in expressions. Only the tables that they read matter.

use std::ops::ControlFlow;

use sqlparser::ast;
use sqlparser::ast::{
    AccessExpr, BinaryOperator, Expr, FunctionArg, FunctionArguments, InTarget, Visit, Visitor,
};

use super::Resolver;

impl Resolver<'_> {
    /// Reads the subqueries in any part of the tree.
    pub(super) fn subqueries(&mut self, node: &impl Visit) {
        let _ = node.visit(&mut Finder {
            resolver: self,
            depth: 0,
            passed_over: Vec::new(),
        });
    }
}

struct Finder<'r, 'a> {
    resolver: &'r mut Resolver<'a>,
    /// How many subqueries and passed-over expressions hold the node at hand.
    depth: usize,
    /// The expressions whose subqueries do not count.
    passed_over: Vec<*const Expr>,
}

impl Finder<'_, '_> {
    /// Notes whether an expression, or any of its parts, is to be passed over.
    fn choose_parts(&mut self, expr: &Expr) {
        match expr {
            Expr::CompoundFieldAccess { access_chain, .. } => {
                for access in access_chain {
                    if let AccessExpr::Dot(field) = access {
                        self.passed_over.push(field);
                    }
                }
            }
            Expr::Function(function) if takes_keywords(function) => self.passed_over.push(expr),
            Expr::Function(function) if let FunctionArguments::List(list) = &function.args => {
                for argument in &list.args {
                    if let FunctionArg::ExprNamed { name, .. } = argument {
                        self.passed_over.push(name);
                    }
                }
            }
            _ if !self.resolver.is_postgres() && is_dropped_by_sqlite(expr) => {
                self.passed_over.push(expr);
            }
            _ => {}
        }
    }

    fn is_passed_over(&self, expr: &Expr) -> bool {
        self.passed_over.contains(&std::ptr::from_ref(expr))
    }
}

impl Visitor for Finder<'_, '_> {
    type Break = ();

    fn pre_visit_query(&mut self, query: &ast::Query) -> ControlFlow<()> {
        if self.depth == 0 {
            self.resolver.query(query, &[]);
        }
        self.depth += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &ast::Query) -> ControlFlow<()> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
        if self.depth == 0 && !self.is_passed_over(expr) {
            self.choose_parts(expr);
        }
        if self.is_passed_over(expr) {
            self.depth += 1;
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
        if self.is_passed_over(expr) {
            self.depth -= 1;
        }
        ControlFlow::Continue(())
    }
}

/// Whether a function has keywords among its arguments.
fn takes_keywords(function: &ast::Function) -> bool {
    let name = function.name.to_string().to_lowercase();
    name.starts_with("xml") || matches!(name.as_str(), "normalize" | "raise" | "treat")
}

/// SQLite's parser drops `… AND 0` and `… IN ()` without a look at their names.
fn is_dropped_by_sqlite(expr: &Expr) -> bool {
    match expr {
        Expr::BinaryOp {
            left,
            op: BinaryOperator::And,
            right,
        } => is_false(left) || is_false(right),
        Expr::In {
            target: InTarget::List(list),
            ..
        } => list.is_empty(),
        _ => false,
    }
}

fn is_false(expr: &Expr) -> bool {
    match expr {
        Expr::Value(value) => matches!(value.to_string().as_str(), "0" | "false"),
        _ => false,
    }
}
