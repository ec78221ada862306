//! What a routine returns, against what it declares.

use super::commands::Flow;
use crate::analyze::analyzer::{Analyzer, counted};
use crate::analyze::finding::Mistake;
use crate::analyze::types::is_polymorphic;
use crate::analyze::value::{Outputs, Value};
use crate::ast::{CastContext, Expr, ExprKind, Range, RowSource};
use crate::builtins::FunctionKind;
use crate::catalog::{Routine, Type};

impl Routine {
    /// Whether its `RETURN` must have a value.
    fn returns_value(&self) -> bool {
        let is_empty = matches!(self.returns.builtin_name(), Some("void" | "event_trigger"));
        !is_empty && !self.returns_set && self.outputs().is_empty()
    }
}

impl Analyzer<'_> {
    pub(super) fn return_value(&mut self, value: Option<&Expr>, range: &Range) -> Flow {
        let routine = self.frame().routine.clone();
        let needs_value = routine
            .as_ref()
            .is_some_and(|routine| routine.returns_value());
        let is_known = routine.is_none_or(|routine| !routine.returns.is_unknown());
        match value {
            Some(value) if !needs_value && is_known => {
                self.fail(
                    Mistake::TypeMismatch,
                    &value.range,
                    "`RETURN` takes no value here",
                );
            }
            Some(value) => self.returned(value),
            None if needs_value && is_known => {
                self.fail(Mistake::Syntax, range, "`RETURN` needs a value here")
            }
            None => {}
        }
        let reach = self.reach;
        let frame = self.frame();
        if !frame.is_compiling {
            frame.past_returns = frame.past_returns.max(reach);
        }
        Flow::Ends
    }

    /// Reports a function whose end is reached on every path.
    pub(super) fn check_end_without_return(&mut self, body: &Range) {
        let frame = self.frame();
        let needs_value = frame
            .routine
            .as_ref()
            .is_some_and(|routine| routine.returns_value() && !routine.returns.is_unknown());
        if needs_value && !frame.is_compiling {
            let end = self.sql[body.clone()].to_ascii_lowercase().rfind("end");
            let place = end.map_or(body.clone(), |at| {
                body.start + at..body.start + at + "end".len()
            });
            self.fail(
                Mistake::InvalidDefinition,
                &place,
                "it ends without `RETURN`",
            );
        }
    }

    /// The routine at hand, if it returns a set. If not, that is reported.
    fn set_routine(&mut self, range: &Range) -> Option<std::rc::Rc<Routine>> {
        let routine = self
            .frame()
            .routine
            .clone()
            .filter(|routine| routine.returns_set);
        if routine.is_none() {
            self.fail(
                Mistake::TypeMismatch,
                range,
                "only a function that returns a set can add rows to it",
            );
        }
        routine
    }

    pub(super) fn return_next(&mut self, value: Option<&Expr>, range: &Range) {
        let has_outputs = self
            .set_routine(range)
            .map(|routine| !routine.outputs().is_empty());
        match value {
            Some(value) if has_outputs == Some(true) => {
                self.fail(
                    Mistake::TypeMismatch,
                    &value.range,
                    "with `OUT` parameters, `RETURN NEXT` takes no value",
                );
            }
            Some(value) => self.returned(value),
            None => {}
        }
    }

    /// Any value converts to a scalar result, through its text if need be. A row takes only a row.
    fn returned(&mut self, expr: &Expr) {
        let value = self.evaluate(expr);
        let Some(routine) = self.frame().routine.clone() else {
            return;
        };
        let is_scalar = !self.db.base_type(&value.ty).is_unknown() && !self.is_row_like(&value.ty);
        // A variable may be null, and then its type does not matter.
        let is_constant = matches!(expr.kind, ExprKind::Literal(_)) && !value.is_null;
        if is_scalar
            && is_constant
            && (self.is_row_like(&routine.returns) || routine.returns == Type::TRIGGER)
        {
            self.fail(Mistake::TypeMismatch, &expr.range, "it must return a row");
        }
    }

    /// The query's columns must have the very types that the function declares: nothing is
    /// converted.
    pub(super) fn return_query(&mut self, source: &RowSource, range: &Range) {
        let routine = self.set_routine(range);
        let given = self.rows_of(source).and_then(Outputs::values);
        let (Some(given), Some(wanted)) = (
            given,
            routine.and_then(|routine| self.result_columns(&routine)),
        ) else {
            return;
        };
        if given.len() != wanted.len() {
            return self.report_result_width(given.len(), wanted.len(), range);
        }
        for (value, wanted) in given.iter().zip(&wanted) {
            let ty = value.ty.clone().settled();
            if ty.differs_from(wanted) && !is_polymorphic(wanted) && !ty.is_record() {
                let [given, wanted] = [&ty, wanted].map(|ty| self.catalog().spell(ty));
                let message =
                    format!("this is `{given}`, and the function's result has `{wanted}` there");
                let finding = self.finding(Mistake::TypeMismatch, &value.range, message);
                return self.report(finding.help(format!("cast it: `…::{wanted}`")));
            }
        }
    }

    /// The types of the columns of a routine's result, if they are known.
    fn result_columns(&self, routine: &Routine) -> Option<Vec<Type>> {
        let outputs = routine.outputs();
        if routine.returns.is_record() && !outputs.is_empty() {
            return Some(outputs.into_iter().map(|output| output.ty).collect());
        }
        if self.is_row_like(&routine.returns) {
            return Some(
                self.db
                    .fields(&routine.returns)?
                    .iter()
                    .map(|field| field.ty.clone())
                    .collect(),
            );
        }
        let is_known =
            !self.db.base_type(&routine.returns).is_unknown() && !is_polymorphic(&routine.returns);
        is_known.then(|| vec![routine.returns.clone()])
    }

    fn report_result_width(&mut self, given: usize, wanted: usize, range: &Range) {
        let message = format!(
            "this gives {}, and the function returns {wanted}",
            counted(given, "column")
        );
        self.fail(Mistake::TypeMismatch, range, message);
    }

    /// The rows of the last statement of an SQL function, which is at `range`, are its result.
    pub(super) fn check_sql_result(&mut self, rows: Option<Outputs>, range: Option<&Range>) {
        let frame = self.frame();
        let (Some(routine), Some(body)) = (frame.routine.clone(), frame.body.clone()) else {
            return;
        };
        if routine.returns == Type::VOID || routine.returns.is_unknown() {
            return;
        }
        let range = range.unwrap_or(&body.range);
        let Some(rows) = rows else {
            return self.fail(
                Mistake::TypeMismatch,
                range,
                "the last statement of this function must give its result",
            );
        };
        let (Some(given), Some(wanted)) = (rows.values(), self.result_columns(&routine)) else {
            return;
        };
        let is_whole_row = |value: &Value| {
            value.ty != Type::Untyped
                && self
                    .db
                    .converts(&value.ty, &routine.returns, CastContext::Assignment)
        };
        if let [only] = &given[..]
            && self.is_row_like(&routine.returns)
            && routine.kind != FunctionKind::Procedure
            && is_whole_row(only)
        {
            return;
        }
        if given.len() != wanted.len() {
            return self.report_result_width(given.len(), wanted.len(), range);
        }
        for (mut value, wanted) in given.into_iter().zip(&wanted) {
            value.ty = value.ty.settled();
            self.require(
                &value,
                wanted,
                CastContext::Assignment,
                "the function's result",
            );
        }
    }
}
