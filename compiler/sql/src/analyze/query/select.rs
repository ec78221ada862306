//! `SELECT`.

use std::collections::HashSet;

use crate::analyze::analyzer::Analyzer;
use crate::analyze::clause::Clause;
use crate::analyze::expr::label_of;
use crate::analyze::finding::Mistake;
use crate::analyze::scope::{NamedWindow, Resolution};
use crate::analyze::value::{Output, Outputs, Shape, Value};
use crate::ast::{Expr, ExprKind, FromKind, Ident, Query, Select, Target, Window};

/// How many aggregates and window functions one result holds, and which uses of columns.
struct Contents {
    shape: Shape,
    is_aggregated: bool,
}

impl Analyzer<'_> {
    pub(super) fn select(&mut self, select: &Select, query: &Query) -> Outputs {
        self.in_own_scope(Clause::From, |this| {
            let has_one_row =
                select.condition.is_none() && select.having.is_none() && query.limits.is_empty();
            let conditions = match &select.from[..] {
                [only] if has_one_row && matches!(only.kind, FromKind::Functions { .. }) => {
                    this.from(&select.from)
                }
                items => this.perhaps(|this| this.from(items)),
            };
            if has_one_row && select.from.is_empty() {
                this.clauses(select, query, &conditions)
            } else {
                this.perhaps(|this| this.clauses(select, query, &conditions))
            }
        })
    }

    /// Everything after `FROM`. `conditions` are the `ON`s that SQLite resolves with `WHERE`.
    fn clauses(&mut self, select: &Select, query: &Query, conditions: &[&Expr]) -> Outputs {
        self.scope().grouping.truncate(0);
        for (name, window) in &select.windows {
            self.declare_window(name, window);
        }
        let (outputs, contents) = self.results(&select.targets);
        if self.is_sqlite() {
            let aliases = select
                .targets
                .iter()
                .filter_map(|target| target.alias.as_ref());
            self.scope().aliases = aliases.map(|alias| alias.name.as_str().into()).collect();
        }

        let uses = self.column_use_count();
        for condition in conditions.iter().copied().chain(&select.condition) {
            self.in_clause(Clause::Where, |this| this.condition(condition, "`WHERE`"));
        }
        let mut groups = HashSet::new();
        for item in select.group_by.iter().flatten() {
            groups.insert(self.group_item(item, &outputs, &contents).shape);
        }
        self.limits(query);
        self.scope().grouping.truncate(uses);

        if let Some(having) = &select.having {
            self.in_clause(Clause::Having, |this| this.condition(having, "`HAVING`"));
        }
        self.scope().clause = Clause::OrderBy;
        self.order_and_distinct(select, query, &outputs);
        // SQLite passes over a window that nothing uses.
        if !self.is_sqlite() {
            for (_, window) in &select.windows {
                self.window(window);
            }
        }
        let is_grouped = select.group_by.is_some()
            || select.having.is_some()
            || self.scope().grouping.aggregates > 0;
        self.check_locking(select, query, is_grouped);
        if is_grouped {
            self.check_recursive_aggregate(&query.range);
            self.check_grouping(&groups);
        }
        outputs
    }

    fn declare_window(&mut self, name: &Ident, window: &Window) {
        if self.named_window(&name.name).is_some() && !self.is_sqlite() {
            let message = format!("the window `{}` is defined twice", name.name);
            self.fail(Mistake::InvalidQuery, &name.range, message);
        }
        let base = window
            .base
            .as_ref()
            .and_then(|base| self.named_window(&base.name));
        let has_order = !window.order_by.is_empty() || base == Some(true);
        self.scope().windows.push(NamedWindow {
            name: name.name.clone(),
            has_order,
        });
    }

    fn results(&mut self, targets: &[Target]) -> (Outputs, Vec<Contents>) {
        self.scope().clause = Clause::Targets;
        let mut all = Outputs::exact(Vec::new());
        let mut contents = Vec::new();
        for target in targets {
            let aggregates = self.scope().grouping.aggregates;
            let known = all.columns.len();
            self.add_target(target, &mut all);
            let is_aggregated = self.scope().grouping.aggregates > aggregates;
            for output in &all.columns[known..] {
                let shape = output.value.shape;
                contents.push(Contents {
                    shape,
                    is_aggregated,
                });
            }
        }
        (all, contents)
    }

    /// Adds the columns of one item of a select list or of `RETURNING`.
    pub(super) fn add_target(&mut self, target: &Target, all: &mut Outputs) {
        if let Some(outputs) = self.expand(&target.value) {
            all.is_exact &= outputs.is_exact;
            all.columns.extend(outputs.columns);
            return;
        }
        let name = match (&target.alias, &target.value.kind) {
            (Some(alias), _) => Some(alias.name.as_str()),
            (None, ExprKind::Name(_) | ExprKind::Collate(..)) => label_of(&target.value),
            // SQLite calls it by its text, which no bare name can spell.
            (None, _) if self.is_sqlite() => Some(""),
            (None, _) => label_of(&target.value),
        };
        all.columns.push(Output {
            name: name.map(Into::into),
            value: self.infer_scalar(&target.value),
        });
    }

    /// A name in `GROUP BY` means a column before it means a result.
    fn group_item(&mut self, item: &Expr, outputs: &Outputs, contents: &[Contents]) -> Value {
        let is_column = match &item.kind {
            ExprKind::Name(parts) => match self.find_column(parts) {
                Resolution::Column(place, _) => place.scope == self.scopes.len() - 1,
                Resolution::Ambiguous(_) | Resolution::Uncertain => !self.is_sqlite(),
                _ => false,
            },
            _ => false,
        };
        let result = if is_column {
            None
        } else {
            self.result_meant_by(item, outputs, "`GROUP BY`")
        };
        let Some(value) = result else {
            let value = self.in_clause(Clause::GroupBy, |this| this.infer(item));
            self.check_comparable(&value);
            return value;
        };
        let mut meant = contents.iter().filter(|result| result.shape == value.shape);
        if !value.ty.is_unknown()
            && meant.clone().count() > 0
            && meant.all(|result| result.is_aggregated)
        {
            let message = "this result holds an aggregate, so it cannot be in `GROUP BY`";
            self.fail(Mistake::Grouping, &item.range, message);
        }
        self.check_comparable(&value);
        value
    }

    fn order_and_distinct(&mut self, select: &Select, query: &Query, outputs: &Outputs) {
        let keys: Vec<Value> = query
            .order_by
            .iter()
            .map(|key| self.sort_key(key, outputs, "`ORDER BY`"))
            .collect();
        for key in &keys {
            self.check_comparable(key);
        }
        let Some(distinct) = &select.distinct else {
            return;
        };
        let is_on = !distinct.is_empty();
        let values: Vec<Value> = match is_on {
            true => distinct
                .iter()
                .map(|key| self.sort_key(key, outputs, "`DISTINCT ON`"))
                .collect(),
            false => outputs
                .columns
                .iter()
                .map(|output| output.value.clone())
                .collect(),
        };
        for value in &values {
            self.check_comparable(value);
        }
        let is_known = outputs.is_exact
            && keys
                .iter()
                .chain(&values)
                .all(|value| !value.ty.is_unknown());
        let has = |values: &[Value], wanted: &Value| {
            values.iter().any(|value| value.shape == wanted.shape)
        };
        if !is_known {
            return;
        }
        let Some(stranger) = keys.iter().position(|key| !has(&values, key)) else {
            return;
        };
        if !is_on {
            let message = "with `DISTINCT`, a query can be ordered only by its results";
            self.fail(Mistake::InvalidQuery, &keys[stranger].range, message);
        } else if values.iter().any(|value| !has(&keys[..stranger], value)) {
            let message = "`ORDER BY` must start with the expressions of `DISTINCT ON`";
            self.fail(Mistake::InvalidQuery, &keys[stranger].range, message);
        }
    }

    fn check_locking(&mut self, select: &Select, query: &Query, is_grouped: bool) {
        let Some(tables) = &query.locking else {
            return;
        };
        for table in tables {
            self.require_source(table);
        }
        if is_grouped || select.distinct.is_some() || self.scope().grouping.windows > 0 {
            let message = "a query that groups its rows cannot lock them";
            self.fail(Mistake::InvalidQuery, &query.range, message);
        }
    }
}
