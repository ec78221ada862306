//! Arithmetic, comparison, logic and `? :`.

use planc_stdlib::{Type, Value, convert};

use super::{Eval, Scope, invalid, mismatch};
use crate::diagnostic::Errors;
use crate::source::Span;
use crate::syntax::hcl::{BinaryOperator, Expr, UnaryOperator};

impl Scope<'_> {
    pub(super) fn unary(&self, operator: UnaryOperator, operand: &Expr) -> Eval {
        let ty = if operator == UnaryOperator::Not { Type::Bool } else { Type::Number };
        Ok(match self.eval_as(operand, &ty)? {
            Value::Bool(value) => Value::Bool(!value),
            Value::Number(number) => number.negated().into(),
            unknown => unknown,
        })
    }

    /// Both sides are always evaluated: `&&` and `||` hide no error.
    pub(super) fn binary(&self, operator: BinaryOperator, [left, right]: &[Expr; 2], span: Span) -> Eval {
        use BinaryOperator::*;
        let operand = |expr| match operator {
            Equal | NotEqual => self.eval(expr),
            And | Or => self.eval_as(expr, &Type::Bool),
            _ => self.eval_as(expr, &Type::Number),
        };
        let (left, right) = Errors::both(operand(left), operand(right))?;
        if !left.is_wholly_known() || !right.is_wholly_known() {
            return Ok(Value::Unknown);
        }
        let number = match (operator, &left, &right) {
            (Multiply, Value::Number(a), Value::Number(b)) => a.times(b),
            (Divide, Value::Number(a), Value::Number(b)) => a.divided_by(b),
            (Remainder, Value::Number(a), Value::Number(b)) => a.remainder(b),
            (Add, Value::Number(a), Value::Number(b)) => a.plus(b),
            (Subtract, Value::Number(a), Value::Number(b)) => a.minus(b),
            (And, ..) => return Ok(left.min(right)),
            (Or, ..) => return Ok(left.max(right)),
            (Less, ..) => return Ok((left < right).into()),
            (LessOrEqual, ..) => return Ok((left <= right).into()),
            (Greater, ..) => return Ok((left > right).into()),
            (GreaterOrEqual, ..) => return Ok((left >= right).into()),
            _ => return Ok(((left == right) == (operator == Equal)).into()),
        };
        number.map(Value::from).map_err(|message| invalid(span, message))
    }

    /// The branch not taken lends its type, and its errors are dropped.
    pub(super) fn conditional(&self, [condition, then, otherwise]: &[Expr; 3]) -> Eval {
        let (taken, untaken) = match self.eval_as(condition, &Type::Bool)? {
            Value::Bool(true) => (then, otherwise),
            Value::Bool(false) => (otherwise, then),
            _ => return Errors::both(self.eval(then), self.eval(otherwise)).map(|_| Value::Unknown),
        };
        let value = self.eval(taken)?;
        let other = match self.eval(untaken) {
            Ok(other) => other,
            Err(errors) if self.is_exhausted() => return Err(errors),
            Err(_) => return Ok(value),
        };
        match convert::unify(&[value.clone(), other.clone()]) {
            Ok(mut unified) => Ok(unified.swap_remove(0)),
            Err(_) => {
                let message =
                    format!("one branch is {} and the other {}", value.describe(), other.describe());
                Err(mismatch(then.span.to(otherwise.span), message))
            }
        }
    }
}
