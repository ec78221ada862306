//! The names and the type of an expression.

mod aggregates;
mod calls;
mod labels;
mod names;
mod operators;
mod signatures;

pub(super) use labels::label_of;
pub(super) use signatures::Callee;

use super::analyzer::{Analyzer, UNREAD};
use super::finding::Mistake;
use super::value::{Output, Shape, Value};
use crate::ast::{Case, CastContext, Expr, ExprKind, Literal, Query, Range, Special, TypeName};
use crate::builtins;
use crate::catalog::{Field, Type};

impl Analyzer<'_> {
    pub fn infer(&mut self, expr: &Expr) -> Value {
        let first_use = self.column_use_count();
        let was_immutable = self.mutable.is_none();
        let mut value = self.infer_kind(&expr.kind, &expr.range);
        if self.is_sqlite() {
            value.ty = Type::Unknown;
        } else if was_immutable && (value.is_null || may_fold(&expr.kind)) {
            self.mutable = None;
        }
        self.note_expression(value.shape, first_use);
        value
    }

    /// Infers an expression that stands where even SQLite takes no row.
    pub fn infer_scalar(&mut self, expr: &Expr) -> Value {
        match &expr.kind {
            ExprKind::Subquery(query) if self.is_sqlite() && self.is_outermost_query() => {
                self.scalar_subquery(query, &expr.range)
            }
            _ => self.infer(expr),
        }
    }

    pub fn infer_all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<Value> {
        exprs.into_iter().map(|expr| self.infer(expr)).collect()
    }

    /// Infers a condition. `what` is the construct that has it.
    pub fn condition(&mut self, expr: &Expr, what: &str) -> Value {
        let value = self.infer(expr);
        self.require(&value, &Type::BOOLEAN, CastContext::Assignment, what);
        value
    }

    fn infer_kind(&mut self, kind: &ExprKind, range: &Range) -> Value {
        match kind {
            ExprKind::Literal(literal) => literal_value(literal, range),
            ExprKind::Parameter(number) => self.parameter(*number, range),
            ExprKind::Default => {
                self.fail(Mistake::Syntax, range, "`DEFAULT` cannot stand here");
                Value::unknown(range)
            }
            ExprKind::Name(parts) => self.name(parts, range),
            ExprKind::Star(parts) => self.whole_row(parts, range),
            ExprKind::Field(row, name) => self.select_field(row, name, range),
            ExprKind::Expand(row) => self.infer(row),
            ExprKind::Subscript {
                base,
                indexes,
                is_slice,
            } => {
                let base = self.infer(base);
                self.subscript(&base, indexes, *is_slice, range)
            }
            ExprKind::Cast(operand, ty) => self.cast(operand, ty, range),
            ExprKind::Collate(operand, _) => {
                let value = self.infer(operand);
                self.check_collatable(&value.ty, range);
                value
            }
            ExprKind::Call(call) => self.call(call, range),
            ExprKind::Operation {
                operator,
                left,
                right,
            } => self.operation(operator, left.as_deref(), right, range),
            ExprKind::And(operands) => self.connective("`AND`", operands, range),
            ExprKind::Or(operands) => self.connective("`OR`", operands, range),
            ExprKind::Not(operand) => {
                let operand = self.condition(operand, "`NOT`");
                Value::of(Type::BOOLEAN, range, "not", [&operand])
            }
            ExprKind::IsNull(operand) => {
                let operand = self.infer(operand);
                Value::of(Type::BOOLEAN, range, "is null", [&operand])
            }
            ExprKind::IsTruth(operand) => {
                let operand = self.condition(operand, "`IS`");
                Value::of(Type::BOOLEAN, range, "is", [&operand])
            }
            ExprKind::IsDistinct(left, right) => self.distinct(left, right, range),
            ExprKind::Between { value, low, high } => self.between(value, low, high, range),
            ExprKind::InList(value, list) => self.in_list(value, list, range),
            ExprKind::Quantified {
                left,
                operator,
                right,
            } => self.quantified(left, operator, right, range),
            ExprKind::Exists(query) => {
                self.subquery(query);
                Value::new(Type::BOOLEAN, range)
            }
            // SQLite compares a row with a subquery of as many columns wherever it compares values.
            ExprKind::Subquery(query) if self.is_sqlite() => {
                self.subquery(query);
                Value::unknown(range)
            }
            ExprKind::Subquery(query) => self.scalar_subquery(query, range),
            ExprKind::ArrayOf(query) => {
                let element = self.scalar_subquery(query, range);
                Value::new(element.ty.array(), range)
            }
            ExprKind::Array(elements) => self.array(elements, range),
            ExprKind::Row(items) => self.row(items, range),
            ExprKind::Case(case) => self.perhaps(|this| this.case(case, range)),
            ExprKind::Choice(name, operands) => {
                let values = self.perhaps(|this| this.infer_all(operands));
                let what = format!("`{}`", name.to_uppercase());
                let ty = self.unify(&values.iter().collect::<Vec<_>>(), &what);
                Value::of(ty, range, name, &values)
            }
            ExprKind::NullIf(left, right) => self.null_if(left, right, range),
            ExprKind::Grouping(operands) => self.grouping_function(operands, range),
            ExprKind::Special(special) => self.special(special, range),
            ExprKind::Unread => {
                self.skip(UNREAD);
                self.note_unknown_expression();
                Value::unknown(range)
            }
        }
    }

    /// Notes something that an index or a generated column cannot hold.
    pub fn note_mutable(&mut self, range: &Range, describe: impl FnOnce() -> String) {
        if self.mutable.is_none() {
            self.mutable = Some((range.clone(), describe()));
        }
    }

    pub fn check_collatable(&mut self, ty: &Type, range: &Range) {
        if !self.db.is_collatable(ty) {
            let message = format!("`{}` takes no collation", self.catalog().spell(ty));
            self.fail(Mistake::TypeMismatch, range, message);
        }
    }

    fn connective(&mut self, what: &str, operands: &[Expr], range: &Range) -> Value {
        // SQLite's parser drops a conjunction with a false constant, without a look at its names.
        let is_false = |operand: &Expr| match &operand.kind {
            ExprKind::Literal(Literal::Integer(digits)) => digits == "0",
            ExprKind::Name(parts) => matches!(&parts[..], [only] if only.name == "false"),
            _ => false,
        };
        if self.is_sqlite() && what == "`AND`" && operands.iter().any(is_false) {
            return Value::unknown(range);
        }
        let values: Vec<Value> = self.perhaps(|this| {
            let operands = operands.iter();
            operands
                .map(|operand| this.condition(operand, what))
                .collect()
        });
        // `a AND b AND c` holds `a AND b`, which the tree does not show.
        Value::of(Type::BOOLEAN, range, what, &values)
    }

    fn cast(&mut self, operand: &Expr, written: &TypeName, range: &Range) -> Value {
        let ty = self.resolve_type(written);
        let base = self.db.base_type(&ty);
        let value = match &operand.kind {
            ExprKind::Array(elements)
                if base.is_unknown() || self.db.element_type(&base).is_some() =>
            {
                self.array_as(elements, &base, &operand.range)
            }
            _ => self.infer(operand),
        };
        self.cast_value(&value, ty, range)
    }

    fn cast_value(&mut self, value: &Value, ty: Type, range: &Range) -> Value {
        if !self.coerce(value, &ty, CastContext::Explicit) {
            let from = self.catalog().spell(&value.ty);
            let to = self.catalog().spell(&ty);
            let message = format!("there is no cast from `{from}` to `{to}`");
            self.fail(Mistake::ImpossibleCast, range, message);
        }
        let keeps_type =
            super::types::is_polymorphic(&ty) || (ty.is_record() && value.ty != Type::Untyped);
        Value {
            // PostgreSQL drops a cast that changes nothing, and adds those that a call needs.
            shape: value.shape,
            is_null: value.is_null,
            ..Value::new(if keeps_type { value.ty.clone() } else { ty }, range)
        }
    }

    /// `ARRAY[…]::type`, whose elements are cast one by one.
    fn array_as(&mut self, elements: &[Expr], ty: &Type, range: &Range) -> Value {
        let mut values = Vec::new();
        for element in elements {
            values.push(match &element.kind {
                ExprKind::Array(inner) => self.array_as(inner, ty, &element.range),
                _ => self.infer(element),
            });
        }
        let is_nested = values.iter().any(|value| {
            let base = self.db.base_type(&value.ty);
            base.is_unknown() || self.db.element_type(&base).is_some()
        });
        if let Some(element) = ty.element()
            && !is_nested
        {
            for value in &values {
                self.cast_value(value, element.clone(), &value.range);
            }
        }
        Value::of(ty.clone(), range, "array", &values)
    }

    fn array(&mut self, elements: &[Expr], range: &Range) -> Value {
        if elements.is_empty() {
            let message = "the type of an empty array cannot be told";
            let finding = self.finding(Mistake::TypeMismatch, range, message);
            self.report(finding.help("cast it, as in `ARRAY[]::integer[]`"));
            return Value::unknown(range);
        }
        let values = self.infer_all(elements);
        let element = self.unify(&values.iter().collect::<Vec<_>>(), "an array");
        Value::of(element.array(), range, "array", &values)
    }

    fn row(&mut self, items: &[Expr], range: &Range) -> Value {
        let Some(values) = self.expand_all(items) else {
            return Value::new(Type::RECORD, range);
        };
        let fields = values.iter().zip(1..).map(|(value, number)| Field {
            name: format!("f{number}").into(),
            ty: value.ty.clone(),
        });
        Value::of(Type::Record(fields.collect()), range, "row", &values)
    }

    /// Infers a list in which `t.*` stands for all of `t`'s columns. `None` if those are not known.
    pub fn expand_all(&mut self, items: &[Expr]) -> Option<Vec<Value>> {
        let mut values = Vec::new();
        let mut is_exact = true;
        for item in items {
            match self.expand(item) {
                Some(outputs) => {
                    is_exact &= outputs.is_exact;
                    values.extend(outputs.columns.into_iter().map(|output| output.value));
                }
                None => values.push(self.infer(item)),
            }
        }
        is_exact.then_some(values)
    }

    fn case(&mut self, case: &Case, range: &Range) -> Value {
        let mut operands = Vec::new();
        let subject = case.subject.as_ref().map(|subject| {
            let mut value = self.infer(subject);
            value.ty = value.ty.settled();
            value
        });
        let mut results = Vec::new();
        for (when, then) in &case.arms {
            operands.push(match &subject {
                Some(subject) => {
                    let value = self.infer(when);
                    self.compare("=", subject, &value, &when.range);
                    value
                }
                None => self.condition(when, "`WHEN`"),
            });
            results.push(self.infer(then));
        }
        // PostgreSQL gives the `ELSE` the first say in the type.
        if let Some(otherwise) = &case.otherwise {
            results.insert(0, self.infer(otherwise));
        }
        let ty = self.unify(&results.iter().collect::<Vec<_>>(), "`CASE`");
        let results = results.iter().filter(|result| !result.is_null);
        Value::of(
            ty,
            range,
            "case",
            subject.iter().chain(&operands).chain(results),
        )
    }

    pub fn subscript(
        &mut self,
        base: &Value,
        indexes: &[Expr],
        is_slice: bool,
        range: &Range,
    ) -> Value {
        let values = self.infer_all(indexes);
        let container = self.db.base_type(&base.ty);
        let builtin = container.builtin_name();
        let element = builtin.and_then(builtins::ty).and_then(|ty| ty.element);
        let ty = match container.element().or(element.map(Type::of_signature)) {
            Some(element) => {
                for value in &values {
                    self.require(
                        value,
                        &Type::INTEGER,
                        CastContext::Assignment,
                        "a subscript",
                    );
                }
                if is_slice { container } else { element }
            }
            None => self.keyed_subscript(&container, &values, is_slice, range),
        };
        Value::of(ty, range, "[]", [base].into_iter().chain(&values))
    }

    /// A subscript of something that is no array.
    fn keyed_subscript(
        &mut self,
        container: &Type,
        keys: &[Value],
        is_slice: bool,
        range: &Range,
    ) -> Type {
        let has_keys = !is_slice && !self.db.is_before(14);
        match container.builtin_name() {
            Some("jsonb") if has_keys => {
                for key in keys {
                    if !self
                        .db
                        .converts(&key.ty, &Type::INTEGER, CastContext::Implicit)
                    {
                        self.require(key, &Type::TEXT, CastContext::Implicit, "a key of `jsonb`");
                    }
                }
                container.clone()
            }
            Some("hstore") if has_keys => Type::TEXT,
            _ if container.is_unknown() || super::types::is_polymorphic(container) => Type::Unknown,
            _ => {
                let ty = self.catalog().spell(container);
                let what = if is_slice { "slices" } else { "subscripts" };
                self.fail(
                    Mistake::TypeMismatch,
                    range,
                    format!("`{ty}` has no {what}"),
                );
                Type::Unknown
            }
        }
    }

    fn scalar_subquery(&mut self, query: &Query, range: &Range) -> Value {
        let outputs = self.subquery(query);
        match &outputs.columns[..] {
            _ if !outputs.is_exact => Value::unknown(range),
            [Output { value, .. }] => Value::new(value.ty.clone().settled(), range),
            columns => {
                let message = format!("this query must give one column, not {}", columns.len());
                self.fail(Mistake::ValueCount, range, message);
                Value::unknown(range)
            }
        }
    }

    fn special(&mut self, special: &Special, range: &Range) -> Value {
        let values = if special.is_aggregate {
            self.aggregate(special.name, range, |this| {
                this.infer_all(&special.operands)
            })
        } else {
            self.infer_all(&special.operands)
        };
        if !special.is_immutable && special.operands.is_empty() {
            self.note_mutable(range, || format!("`{}`", special.name.to_uppercase()));
        }
        let ty = self.resolve_type(&special.ty);
        Value::of(ty, range, special.name, &values)
    }
}

/// Whether a constant may make PostgreSQL drop a part of an expression, which it does before it
/// asks whether the whole is immutable.
fn may_fold(kind: &ExprKind) -> bool {
    match kind {
        ExprKind::And(operands) | ExprKind::Or(operands) => operands.iter().any(is_literal),
        ExprKind::Case(case) => {
            case.subject.as_ref().is_none_or(is_literal)
                && case.arms.iter().any(|(when, _)| is_literal(when))
        }
        ExprKind::Choice("coalesce", operands) => operands.iter().rev().skip(1).any(is_literal),
        ExprKind::Call(call) => call
            .arguments
            .iter()
            .any(|argument| matches!(argument.value.kind, ExprKind::Literal(Literal::Null))),
        _ => false,
    }
}

fn is_literal(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Literal(_))
}

fn literal_value(literal: &Literal, range: &Range) -> Value {
    let (ty, spelling) = match literal {
        Literal::Null => (Type::Untyped, "null"),
        Literal::Boolean(true) => (Type::BOOLEAN, "true"),
        Literal::Boolean(false) => (Type::BOOLEAN, "false"),
        Literal::Integer(digits) if digits.parse::<i32>().is_ok() => (Type::INTEGER, &digits[..]),
        Literal::Integer(digits) if digits.parse::<i64>().is_ok() => (Type::BIGINT, &digits[..]),
        Literal::Integer(digits) | Literal::Decimal(digits) => (Type::NUMERIC, &digits[..]),
        Literal::String(text) => (Type::Untyped, &text[..]),
        Literal::Bits => (Type::builtin("bit"), ""),
    };
    Value {
        shape: Shape::of(spelling.trim().trim_start_matches('0').to_lowercase()),
        text: matches!(literal, Literal::String(_)).then(|| spelling.into()),
        is_null: matches!(literal, Literal::Null),
        ..Value::new(ty, range)
    }
}
