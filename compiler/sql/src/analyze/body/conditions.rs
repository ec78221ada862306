//! Which branches of a body can run. A trigger's function often serves several tables and events,
//! and tells them apart by `TG_OP` and `TG_TABLE_NAME`, whose values the analyser knows.

use std::rc::Rc;

use crate::analyze::analyzer::{Analyzer, Reach};
use crate::analyze::clause::Clause;
use crate::analyze::value::Value;
use crate::ast::{Expr, ExprKind, Literal};

impl Analyzer<'_> {
    /// Infers an expression of PL/pgSQL, which is a query with one result.
    pub(super) fn evaluate(&mut self, expr: &Expr) -> Value {
        if self.frame().is_compiling {
            return Value::unknown(&expr.range);
        }
        self.in_own_scope(Clause::Targets, |this| match this.expand(expr) {
            Some(_) => Value::unknown(&expr.range),
            None => this.infer(expr),
        })
    }

    /// Follows something whose value a branch may come to depend on.
    pub(super) fn probing<T>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.frame().is_probing, true);
        let result = follow(self);
        self.frame().is_probing = outer;
        result
    }

    /// Infers a condition, and returns whether it holds, if that is known.
    pub(super) fn decide(&mut self, condition: &Expr) -> Option<bool> {
        if self.frame().is_compiling {
            return None;
        }
        match &condition.kind {
            ExprKind::Literal(Literal::Boolean(value)) => Some(*value),
            ExprKind::Not(operand) => Some(!self.decide(operand)?),
            ExprKind::And(operands) => self.decide_all(operands, false),
            ExprKind::Or(operands) => self.decide_all(operands, true),
            _ => {
                let known = self.known_comparison(condition);
                if known.is_none() {
                    self.probing(|this| this.evaluate(condition));
                }
                known
            }
        }
    }

    /// `decisive` is the value with which one operand decides the whole.
    fn decide_all(&mut self, operands: &[Expr], decisive: bool) -> Option<bool> {
        let values: Vec<Option<bool>> = self.perhaps(|this| {
            operands
                .iter()
                .map(|operand| this.decide(operand))
                .collect()
        });
        if values.contains(&Some(decisive)) {
            Some(decisive)
        } else if values.contains(&None) {
            None
        } else {
            Some(!decisive)
        }
    }

    fn known_comparison(&self, condition: &Expr) -> Option<bool> {
        match &condition.kind {
            ExprKind::InList(value, list) => self.is_among(value, list),
            ExprKind::Operation {
                operator,
                left: Some(left),
                right,
            } => {
                let are_equal = self.known_text(left)? == self.known_text(right)?;
                match operator.symbol.as_str() {
                    "=" => Some(are_equal),
                    "<>" => Some(!are_equal),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Whether a value is one of a list, if all of them are known.
    pub(super) fn is_among(&self, value: &Expr, list: &[Expr]) -> Option<bool> {
        let value = self.known_text(value)?;
        let list: Option<Vec<Rc<str>>> = list.iter().map(|item| self.known_text(item)).collect();
        Some(list?.contains(&value))
    }

    pub(super) fn known_text(&self, expr: &Expr) -> Option<Rc<str>> {
        match &expr.kind {
            ExprKind::Literal(Literal::String(text)) => Some(text.as_str().into()),
            ExprKind::Name(parts) => self.variable(&self.find_variable(parts)?).firing.clone()?,
            _ => None,
        }
    }

    /// How sure it is that a branch runs whose condition is not known.
    pub(super) fn reach_of_branch(&mut self) -> Reach {
        let frame = self.frame();
        if frame.is_compiling {
            Reach::Surely
        } else if frame.has_inspected {
            Reach::Guarded
        } else {
            Reach::Perhaps
        }
    }
}
