//! Queries, and the statements that write rows.

mod from;
mod grouping;
mod insert;
mod joins;
mod merge;
mod scope;
mod select;
mod sources;
mod with;
mod writes;

use super::analyzer::{Analyzer, UNREAD, counted};
use super::clause::Clause;
use super::finding::Mistake;
use super::scope::Resolution;
use super::source::Source;
use super::value::{Output, Outputs, Shape, Value};
use crate::ast::{CastContext, Expr, ExprKind, Literal, Query, QueryBody, Range, Row, SetOperator};
use crate::catalog::Type;

impl Analyzer<'_> {
    /// A query that is a whole statement. One that writes gives rows only with `RETURNING`.
    pub fn top_query(&mut self, query: &Query) -> Option<Outputs> {
        let outer = std::mem::take(&mut self.scopes);
        let outputs = self.query(query);
        self.scopes = outer;
        gives_rows(query).then_some(outputs)
    }

    /// A query inside an expression.
    pub fn subquery(&mut self, query: &Query) -> Outputs {
        let clause = self.clause();
        if !clause.allows_subqueries() {
            let message = format!("a subquery cannot stand in {}", clause.name());
            self.fail(Mistake::InvalidQuery, &query.range, message);
            return Outputs::unknown();
        }
        self.perhaps(|this| this.query(query))
    }

    pub fn query(&mut self, query: &Query) -> Outputs {
        let Some(with) = &query.with else {
            return self.query_body(query);
        };
        self.in_own_scope(Clause::From, |this| {
            this.with(with);
            this.query_body(query)
        })
    }

    fn query_body(&mut self, query: &Query) -> Outputs {
        let outputs = match &query.body {
            QueryBody::Select(select) => return self.select(select, query),
            QueryBody::Values(rows) => self.values(rows),
            QueryBody::SetOperation { first, rest } => {
                let first = self.perhaps(|this| this.query(first));
                self.set_operations(first, rest)
            }
            QueryBody::Insert(insert) => self.insert(insert),
            QueryBody::Update(update) => self.update(update),
            QueryBody::Delete(delete) => self.delete(delete),
            QueryBody::Merge(merge) => self.merge(merge),
            QueryBody::Unread => {
                self.skip(UNREAD);
                self.lose_track(&query.range);
                return Outputs::unknown();
            }
        };
        self.order_results(query, &outputs);
        outputs
    }

    /// The `ORDER BY` and `LIMIT` of a query that has only its results to go by.
    fn order_results(&mut self, query: &Query, outputs: &Outputs) {
        // SQLite also matches these terms against the text of each branch's results.
        let keys = if self.is_sqlite() {
            &[][..]
        } else {
            &query.order_by
        };
        if keys.is_empty() && query.limits.is_empty() {
            return;
        }
        self.in_own_scope(Clause::OrderBy, |this| {
            this.add_source(Source::of_outputs(None, outputs.clone()));
            for key in keys {
                this.sort_key(key, outputs, "`ORDER BY`");
            }
            this.limits(query);
        });
    }

    fn limits(&mut self, query: &Query) {
        for limit in &query.limits {
            let value = self.constant(limit, Clause::Limit);
            self.require(
                &value,
                &Type::BIGINT,
                CastContext::Assignment,
                "`LIMIT` or `OFFSET`",
            );
        }
    }

    /// Infers an expression that may use no column of its own query.
    pub fn constant(&mut self, expr: &Expr, clause: Clause) -> Value {
        let uses = self.column_use_count();
        let value = self.in_clause(clause, |this| this.infer(expr));
        if self.column_use_count() > uses && !self.is_sqlite() {
            let message = format!("{} cannot use a column", clause.name());
            self.fail(Mistake::InvalidQuery, &expr.range, message);
        }
        value
    }

    /// An item of `ORDER BY` or `DISTINCT ON`, which may be the name or the number of a result.
    fn sort_key(&mut self, key: &Expr, outputs: &Outputs, clause: &str) -> Value {
        // A column that SQLite renames is renamed here too, so the use must be noted.
        if self.is_sqlite()
            && let ExprKind::Name(parts) = &key.kind
            && let [name] = &parts[..]
            && !self
                .scope()
                .aliases
                .iter()
                .any(|alias| **alias == *name.name)
            && matches!(self.find_column(parts), Resolution::Column(..))
        {
            return self.infer(key);
        }
        match self.result_meant_by(key, outputs, clause) {
            Some(value) => value,
            None => self.infer(key),
        }
    }

    fn result_meant_by(&mut self, key: &Expr, outputs: &Outputs, clause: &str) -> Option<Value> {
        let value = match &key.kind {
            ExprKind::Name(parts) if let [name] = &parts[..] => {
                self.result_named(&name.name, outputs, &key.range)?
            }
            ExprKind::Literal(Literal::Integer(digits)) => {
                let index = digits
                    .parse::<usize>()
                    .ok()
                    .and_then(|number| number.checked_sub(1));
                match index.and_then(|index| outputs.columns.get(index)) {
                    Some(output) if outputs.is_exact => output.value.clone(),
                    _ => self.missing_position(digits, outputs, clause, &key.range),
                }
            }
            ExprKind::Literal(Literal::String(_)) if !self.is_sqlite() => {
                let message = format!("{clause} cannot take a string");
                let finding = self.finding(Mistake::Syntax, &key.range, message);
                self.report(finding.help("a name takes double quotes"));
                self.note_unknown_expression();
                Value::unknown(&key.range)
            }
            _ => return None,
        };
        Some(Value {
            range: key.range.clone(),
            ..value
        })
    }

    fn missing_position(
        &mut self,
        digits: &str,
        outputs: &Outputs,
        clause: &str,
        range: &Range,
    ) -> Value {
        if outputs.is_exact {
            let count = counted(outputs.columns.len(), "result");
            let message = format!("{clause} {digits} is not among the query's {count}");
            self.fail(Mistake::InvalidQuery, range, message);
        }
        self.note_unknown_expression();
        Value::unknown(range)
    }

    fn result_named(&mut self, name: &str, outputs: &Outputs, range: &Range) -> Option<Value> {
        let columns = outputs.columns.iter();
        let mut named = columns.filter(|output| output.name.as_deref() == Some(name));
        let Some(first) = named.next() else {
            let may_be_unnamed = outputs.columns.iter().any(|output| output.name.is_none());
            if may_be_unnamed && !self.is_sqlite() {
                self.note_unknown_expression();
                return Some(Value::unknown(range));
            }
            return None;
        };
        let differs = |other: &Output| other.value.shape != first.value.shape;
        if outputs.is_exact && !self.is_sqlite() && named.any(differs) {
            let message = format!("the query has more than one result named `{name}`");
            self.fail(Mistake::AmbiguousColumn, range, message);
        }
        Some(first.value.clone())
    }

    fn values(&mut self, rows: &[Row]) -> Outputs {
        let table: Option<Vec<Vec<Value>>> = self.in_own_scope(Clause::Values, |this| {
            let rows: Vec<_> = rows
                .iter()
                .map(|row| this.expand_all(&row.values))
                .collect();
            rows.into_iter().collect()
        });
        let Some(table) = table else {
            return Outputs::unknown();
        };
        let width = table.first().map_or(0, Vec::len);
        for (values, row) in table.iter().zip(rows) {
            if values.len() != width {
                self.report_width(values.len(), width, &row.range);
                return Outputs::unknown();
            }
        }
        let mut columns = Vec::new();
        for at in 0..width {
            let values: Vec<&Value> = table.iter().map(|row| &row[at]).collect();
            let ty = self.unify(&values, "a column of `VALUES`");
            columns.push(Output {
                name: Some(format!("column{}", at + 1).into()),
                value: Value {
                    shape: Shape::of(at),
                    ..Value::new(ty, &values[0].range)
                },
            });
        }
        Outputs::exact(columns)
    }

    pub fn report_width(&mut self, given: usize, wanted: usize, range: &Range) {
        let message = format!(
            "{} for {}",
            counted(given, "value"),
            counted(wanted, "column")
        );
        self.fail(Mistake::ValueCount, range, message);
    }

    fn set_operations(&mut self, first: Outputs, rest: &[(SetOperator, Query)]) -> Outputs {
        let mut outputs = first;
        for (operator, query) in rest {
            let right = self.perhaps(|this| this.query(query));
            outputs = self.combine(outputs, *operator, &right, &query.range);
        }
        outputs
    }

    fn combine(
        &mut self,
        mut left: Outputs,
        operator: SetOperator,
        right: &Outputs,
        range: &Range,
    ) -> Outputs {
        let what = match operator {
            SetOperator::Union | SetOperator::UnionAll => "`UNION`",
            SetOperator::Intersect => "`INTERSECT`",
            SetOperator::Except => "`EXCEPT`",
        };
        let is_known = left.is_exact && right.is_exact;
        let has_same_width = left.columns.len() == right.columns.len();
        if is_known && !has_same_width {
            let given = counted(right.columns.len(), "column");
            let message = format!(
                "this side of {what} has {given}, and the other {}",
                left.columns.len()
            );
            self.fail(Mistake::ValueCount, range, message);
        }
        for (at, output) in left.columns.iter_mut().enumerate() {
            let ty = if is_known && has_same_width {
                self.unify(&[&output.value, &right.columns[at].value], what)
            } else {
                Type::Unknown
            };
            output.value = Value {
                shape: Shape::of(at),
                ..Value::new(ty, &output.value.range)
            };
            if operator != SetOperator::UnionAll {
                self.check_comparable(&output.value);
            }
        }
        left
    }

    /// Reports a value that is to be grouped or sorted, if its type has no equality.
    pub fn check_comparable(&mut self, value: &Value) {
        let base = self.db.base_type(&value.ty);
        let element = base.element().unwrap_or(base);
        let Some(name @ ("json" | "xml" | "point" | "jsonpath")) = element.builtin_name() else {
            return;
        };
        if self.db.has_own_operator_classes() {
            return;
        }
        let message = format!(
            "values of type `{name}` cannot be compared, so they cannot be grouped or sorted"
        );
        let mut finding = self.finding(Mistake::TypeMismatch, &value.range, message);
        if name == "json" {
            finding = finding.help("those of `jsonb` can");
        }
        self.report(finding);
    }
}

fn gives_rows(query: &Query) -> bool {
    let destination = match &query.body {
        QueryBody::Insert(insert) => &insert.destination,
        QueryBody::Update(update) => &update.destination,
        QueryBody::Delete(delete) => &delete.destination,
        QueryBody::Merge(merge) => &merge.destination,
        _ => return true,
    };
    !destination.returning.is_empty()
}
