//! Where aggregates, window functions and set-returning functions may stand.

use crate::analyze::analyzer::Analyzer;
use crate::analyze::clause::Clause;
use crate::analyze::finding::Mistake;
use crate::analyze::scope::Mark;
use crate::analyze::value::Value;
use crate::ast::{Call, CastContext, Expr, FrameUnit, Range, Window};
use crate::builtins::{FunctionKind, sqlite};
use crate::catalog::Type;

impl Analyzer<'_> {
    /// Infers a call's `ORDER BY` and `FILTER`.
    pub(super) fn aggregate_clauses(&mut self, call: &Call, arguments: &[Value]) {
        for value in self.infer_all(&call.order_by) {
            let is_argument = arguments
                .iter()
                .any(|argument| argument.shape == value.shape);
            if call.is_distinct && !is_argument && !self.is_sqlite() {
                let message = "an aggregate with `DISTINCT` can be ordered only by its arguments";
                self.fail(Mistake::InvalidQuery, &value.range, message);
            }
        }
        if let Some(filter) = &call.filter {
            self.in_clause(Clause::Filter, |this| this.condition(filter, "`FILTER`"));
        }
    }

    /// Checks that a routine of some kind is called as that kind must be, and where it may be.
    /// `mark` is from before its arguments.
    pub(super) fn check_use(
        &mut self,
        call: &Call,
        kind: FunctionKind,
        returns_set: bool,
        mark: &Mark,
        range: &Range,
    ) {
        let name = &call.name.last.name;
        if let Some(problem) = misuse(call, kind) {
            self.fail(
                Mistake::WrongKind,
                &call.name.range(),
                format!("`{name}` {problem}"),
            );
            return self.note_unknown_call(mark);
        }
        if call.over.is_some() {
            self.window_call(name, mark, range);
        } else if kind != FunctionKind::Plain {
            self.close_aggregate(name, mark, range);
        } else if returns_set && !self.clause().allows_sets() {
            let message = format!(
                "`{name}` returns a set, which cannot stand in {}",
                self.clause().name()
            );
            self.fail(Mistake::InvalidQuery, range, message);
        }
    }

    /// Follows the arguments of an aggregate.
    pub(super) fn aggregate<T>(
        &mut self,
        name: &str,
        range: &Range,
        follow: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let mark = self.mark_uses();
        let result = follow(self);
        self.close_aggregate(name, &mark, range);
        result
    }

    pub(super) fn grouping_function(&mut self, operands: &[Expr], range: &Range) -> Value {
        let values = self.aggregate("GROUPING", range, |this| this.infer_all(operands));
        Value::of(Type::INTEGER, range, "grouping", &values)
    }

    fn window_call(&mut self, name: &str, mark: &Mark, range: &Range) {
        let clause = self.clause();
        if !clause.allows_windows() {
            let message = format!(
                "the window function `{name}` cannot stand in {}",
                clause.name()
            );
            self.fail(Mistake::InvalidQuery, range, message);
        } else if self.has_window_since(mark) {
            self.fail(
                Mistake::InvalidQuery,
                range,
                "window functions cannot be nested",
            );
        }
        self.note_window();
    }

    /// What follows `OVER`, or `AS` in a `WINDOW` clause.
    pub fn window(&mut self, window: &Window) {
        let mut has_order = !window.order_by.is_empty();
        if let Some(base) = &window.base {
            match self.named_window(&base.name) {
                Some(base_has_order) => has_order |= base_has_order,
                None => {
                    let message = format!("there is no window `{}`", base.name);
                    return self.fail(Mistake::UnknownObject, &base.range, message);
                }
            }
        }
        let keys = window.partition_by.iter().chain(&window.order_by);
        for key in self.in_clause(Clause::Window, |this| this.infer_all(keys)) {
            self.check_comparable(&key);
        }
        let Some(frame) = &window.frame else {
            return;
        };
        for offset in &frame.offsets {
            let value = self.constant(offset, Clause::Frame);
            if frame.unit != FrameUnit::Range {
                self.require(
                    &value,
                    &Type::BIGINT,
                    CastContext::Assignment,
                    "a frame's offset",
                );
            }
        }
        let has_offset = frame.unit == FrameUnit::Range && !frame.offsets.is_empty();
        if has_offset && (!has_order || window.order_by.len() > 1) {
            let message = "`RANGE` with an offset needs one `ORDER BY` column";
            self.fail(Mistake::InvalidQuery, &window.range, message);
        } else if frame.unit == FrameUnit::Groups && !has_order && !self.is_sqlite() {
            self.fail(
                Mistake::InvalidQuery,
                &window.range,
                "`GROUPS` needs an `ORDER BY`",
            );
        }
    }

    /// A call on SQLite, where a function has a name and a number of arguments, and no types.
    pub(super) fn sqlite_call(&mut self, call: &Call, range: &Range) -> Value {
        let mark = self.mark_uses();
        let arguments = self.infer_all(call.arguments.iter().map(|argument| &argument.value));
        self.aggregate_clauses(call, &arguments);
        let name = call.name.last.name.as_str();
        let mut fitting =
            sqlite::functions(name).filter(|own| own.arity.contains(&arguments.len()));
        match fitting.next() {
            Some(function) => {
                self.verdict.effects.functions.insert(function.name);
                if !function.is_deterministic {
                    self.note_mutable(range, || format!("`{name}`"));
                }
                let kind = match function.kind {
                    sqlite::Kind::Scalar => FunctionKind::Plain,
                    sqlite::Kind::Aggregate => FunctionKind::Aggregate,
                    sqlite::Kind::Window => FunctionKind::Window,
                };
                self.check_use(call, kind, false, &mark, range);
            }
            None => {
                self.unresolved_sqlite_call(call, arguments.len());
                self.note_unknown_call(&mark);
            }
        }
        // SQLite has its own rules for a window's frame, and passes over one that nothing uses.
        if let Some(window) = &call.over {
            let keys = window.partition_by.iter().chain(&window.order_by);
            self.in_clause(Clause::Window, |this| this.infer_all(keys));
        }
        Value::of(Type::Unknown, range, name, &arguments)
    }
}

/// What is wrong with the way in which a routine of some kind is called.
fn misuse(call: &Call, kind: FunctionKind) -> Option<&'static str> {
    let has_within_group = !call.within_group.is_empty();
    let has_aggregate_syntax = has_within_group || call.filter.is_some() || call.over.is_some();
    match kind {
        FunctionKind::Procedure => Some("is a procedure, so it needs `CALL`"),
        FunctionKind::Plain if has_aggregate_syntax || !call.order_by.is_empty() => {
            Some("is neither an aggregate nor a window function")
        }
        FunctionKind::Window if call.over.is_none() => {
            Some("is a window function, so it needs `OVER`")
        }
        FunctionKind::OrderedSet if !has_within_group => Some("needs `WITHIN GROUP`"),
        FunctionKind::Aggregate | FunctionKind::Window if has_within_group => {
            Some("takes no `WITHIN GROUP`")
        }
        _ => None,
    }
}
