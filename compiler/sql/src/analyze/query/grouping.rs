//! In a query with aggregates or `GROUP BY`, a column must be aggregated or grouped.

use std::collections::HashSet;
use std::rc::Rc;

use crate::analyze::analyzer::Analyzer;
use crate::analyze::clause::Clause;
use crate::analyze::finding::Mistake;
use crate::analyze::scope::{ColumnUse, Mark, Place, Progress};
use crate::analyze::source::Source;
use crate::analyze::value::Shape;
use crate::ast::Range;
use crate::catalog::{Class, ConstraintKind};

impl Analyzer<'_> {
    pub fn column_use_count(&self) -> usize {
        self.scopes
            .last()
            .map_or(0, |scope| scope.grouping.uses.len())
    }

    pub(super) fn note_column_use(
        &mut self,
        place: Place,
        shape: Shape,
        name: &Rc<str>,
        range: &Range,
    ) {
        self.scopes[place.scope].grouping.uses.push(ColumnUse {
            source: place.source,
            shape,
            name: name.clone(),
            range: range.clone(),
        });
    }

    /// Notes an expression that holds the uses of columns from the `first` on.
    pub fn note_expression(&mut self, shape: Shape, first: usize) {
        let end = self.column_use_count();
        if first < end {
            self.scope().grouping.expressions.push((shape, first..end));
        }
    }

    pub fn note_unknown_expression(&mut self) {
        for scope in &mut self.scopes {
            scope.grouping.is_unknown = true;
        }
    }

    /// Notes a call that may be an aggregate.
    pub fn note_unknown_call(&mut self, mark: &Mark) {
        for (scope, progress) in self.scopes.iter_mut().zip(&mark.0) {
            scope.grouping.truncate(progress.uses);
        }
    }

    pub fn mark_uses(&self) -> Mark {
        let progress = self.scopes.iter().map(|scope| Progress {
            uses: scope.grouping.uses.len(),
            aggregates: scope.grouping.aggregates,
            windows: scope.grouping.windows,
        });
        Mark(progress.collect())
    }

    pub fn note_window(&mut self) {
        self.scope().grouping.windows += 1;
    }

    pub fn has_window_since(&self, mark: &Mark) -> bool {
        let pair = self.scopes.last().zip(mark.0.last());
        pair.is_some_and(|(scope, progress)| scope.grouping.windows > progress.windows)
    }

    /// Ends an aggregate whose arguments began at `mark`. It belongs to the innermost query whose
    /// columns they use.
    pub fn close_aggregate(&mut self, name: &str, mark: &Mark, range: &Range) {
        let has_window = self.has_window_since(mark);
        let mut pairs = self.scopes.iter().zip(&mark.0);
        let used = pairs.rposition(|(scope, progress)| scope.grouping.uses.len() > progress.uses);
        let level = used.unwrap_or(self.scopes.len() - 1);
        let is_unsure = self.scopes.len() > 1 && self.scope().grouping.is_unknown;
        let progress = &mark.0[level];
        let scope = &mut self.scopes[level];
        let is_nested = scope.grouping.aggregates > progress.aggregates;
        scope.grouping.aggregates += 1;
        scope.grouping.truncate(progress.uses);
        let clause = scope.clause;
        // SQLite takes an aggregate in more places, such as a lone row of `VALUES`.
        let is_judged = !self.is_sqlite()
            || clause == Clause::Where && used.is_some() && self.scopes.len() == 1;
        if is_unsure || !is_judged {
            return;
        }
        if !clause.allows_aggregates() {
            let message = format!("the aggregate `{name}` cannot stand in {}", clause.name());
            self.fail(Mistake::Grouping, range, message);
        } else if is_nested || has_window {
            let message =
                format!("the aggregate `{name}` cannot hold an aggregate or a window function");
            self.fail(Mistake::Grouping, range, message);
        }
    }

    /// Reports the first use of a column that is neither aggregated nor among the `groups`.
    pub(super) fn check_grouping(&mut self, groups: &HashSet<Shape>) {
        let grouping = std::mem::take(&mut self.scope().grouping);
        if grouping.is_unknown || self.is_sqlite() {
            return;
        }
        let mut is_covered = vec![false; grouping.uses.len()];
        for (shape, uses) in &grouping.expressions {
            if groups.contains(shape) {
                is_covered[uses.clone()].fill(true);
            }
        }
        for (column, is_covered) in grouping.uses.iter().zip(is_covered) {
            let source = self.scope().sources[column.source].clone();
            if is_covered || groups.contains(&column.shape) || self.is_key_grouped(&source, groups)
            {
                continue;
            }
            let name = match &source.alias {
                Some(alias) => format!("{alias}.{}", column.name),
                None => column.name.to_string(),
            };
            let message = format!("`{name}` must be in `GROUP BY`, or inside an aggregate");
            return self.fail(Mistake::Grouping, &column.range, message);
        }
    }

    /// Whether the groups hold a table's primary key, on which its other columns depend.
    fn is_key_grouped(&mut self, source: &Source, groups: &HashSet<Shape>) -> bool {
        let Some(table) = &source.table else {
            // The key of a merged column's table, or of one of the engine's, is not known.
            return (source.title.is_empty() || source.has_system_columns) && !groups.is_empty();
        };
        let is_grouped = |id| {
            let mut columns = source.columns.iter();
            let column =
                columns.find(|own| own.object.as_ref().is_some_and(|object| object.id == id));
            column.is_some_and(|column| groups.contains(&column.shape.unwrap_or_default()))
        };
        let mut constraints = self.catalog().constraints(table.id);
        let key = constraints.find(|(_, own)| matches!(own.kind, ConstraintKind::PrimaryKey));
        drop(constraints);
        match key {
            Some((object, key)) if key.columns.iter().all(|id| is_grouped(*id)) => {
                // A view that counts on the key keeps it from being dropped.
                let id = object.id;
                self.verdict.effects.objects.insert(id);
                true
            }
            Some((object, _)) if self.db.is_sure(object) => false,
            _ => !groups.is_empty() && self.db.may_have_unlisted(table, Class::Constraint),
        }
    }
}

impl Analyzer<'_> {
    /// Whether any use of a column from the `first` on is of one of these sources.
    pub(super) fn has_used_sources(
        &mut self,
        first: usize,
        sources: &std::ops::Range<usize>,
    ) -> bool {
        let mut uses = self.scope().grouping.uses.iter().skip(first);
        uses.any(|column| sources.contains(&column.source))
    }
}
