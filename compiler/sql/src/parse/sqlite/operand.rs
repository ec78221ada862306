//! What an expression starts with: a value, a name, a prefix operator or a bracketed form.

use super::expr::Precedence;
use super::literal::named_type;
use super::parser::Parser;
use crate::ast::{Case, Expr, ExprKind, Literal, Operator, Special};

impl Parser<'_> {
    pub fn operand(&mut self) -> Option<Expr> {
        if self.is_at_term() {
            return self.term();
        }
        if self.is_at("(") && !self.is_at_subquery() {
            return self.parenthesised();
        }
        let start = self.start();
        let kind = self.operand_kind()?;
        Some(self.expr_from(start, kind))
    }

    fn operand_kind(&mut self) -> Option<ExprKind> {
        if self.is_at_subquery() {
            self.subquery().map(ExprKind::Subquery)
        } else if self.eat("exists") {
            self.subquery().map(ExprKind::Exists)
        } else if self.eat("not") {
            Some(ExprKind::Not(Box::new(self.expr_above(Precedence::Not)?)))
        } else if self.is_at_any(&["-", "+", "~"]) {
            self.prefixed(|parser| parser.expr_above(Precedence::Prefix))
        } else if self.eat("case") {
            self.case()
        } else if self.eat("cast") {
            self.in_parentheses(Self::cast)
        } else if self.eat("raise") {
            self.in_parentheses(Self::raise)
        } else if !self.is_at_name() {
            self.parameter()
        } else if self.peek_is(1, "(") {
            self.call()
        } else {
            self.column()
        }
    }

    /// A row value, or one expression in parentheses.
    fn parenthesised(&mut self) -> Option<Expr> {
        let start = self.start();
        let mut values = self.in_parentheses(|parser| parser.list(Self::expr))?;
        if values.len() == 1 {
            return values.pop();
        }
        Some(self.expr_from(start, ExprKind::Row(values)))
    }

    /// A sign or `~`, and its operand.
    pub fn prefixed(&mut self, operand: fn(&mut Self) -> Option<Expr>) -> Option<ExprKind> {
        let start = self.start();
        let symbol = self.eat_any(&["-", "+", "~"])?;
        let operator = self.operator_from(start, symbol);
        Some(apply_prefix(operator, operand(self)?))
    }

    fn column(&mut self) -> Option<ExprKind> {
        let mut parts = vec![self.name()?];
        while self.eat(".") {
            parts.push(self.name()?);
        }
        Some(ExprKind::Name(parts))
    }

    /// What follows `CASE`.
    fn case(&mut self) -> Option<ExprKind> {
        let mut subject = None;
        if !self.is_at("when") {
            subject = Some(self.expr()?);
        }
        let mut arms = Vec::new();
        while self.eat("when") {
            let condition = self.expr()?;
            self.expect("then")?;
            arms.push((condition, self.expr()?));
        }
        let otherwise = self.expr_after("else")?;
        self.expect("end")?;
        Some(ExprKind::Case(Box::new(Case {
            subject,
            arms,
            otherwise,
        })))
    }

    /// The inside of `CAST (…)`.
    fn cast(&mut self) -> Option<ExprKind> {
        let value = self.expr()?;
        self.expect("as")?;
        Some(ExprKind::Cast(Box::new(value), self.type_name()?))
    }

    /// The inside of `RAISE (…)`.
    fn raise(&mut self) -> Option<ExprKind> {
        let start = self.start();
        self.eat_any(&["ignore", "rollback", "abort", "fail"])?;
        let message = self.expr_after(",")?;
        Some(ExprKind::Special(Box::new(Special {
            name: "raise",
            operands: message.into_iter().collect(),
            ty: named_type("", self.range_from(start)),
            is_aggregate: false,
            is_immutable: false,
        })))
    }
}

/// A `-` becomes part of the number after it.
fn apply_prefix(operator: Operator, mut operand: Expr) -> ExprKind {
    if operator.symbol == "-"
        && let ExprKind::Literal(Literal::Integer(digits) | Literal::Decimal(digits)) =
            &mut operand.kind
        && !digits.starts_with('-')
    {
        digits.insert(0, '-');
        return operand.kind;
    }
    ExprKind::Operation {
        operator,
        left: None,
        right: Box::new(operand),
    }
}
