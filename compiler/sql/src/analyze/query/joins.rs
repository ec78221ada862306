//! Joins, and the columns that `USING` merges.

use std::collections::HashSet;
use std::rc::Rc;

use crate::analyze::analyzer::{Analyzer, UNCERTAIN};
use crate::analyze::clause::Clause;
use crate::analyze::finding::Mistake;
use crate::analyze::source::{Source, SourceColumn};
use crate::analyze::value::Value;
use crate::ast::{Expr, FromItem, Ident, Join, JoinCondition};
use crate::catalog::{Class, Type};

/// The sources of the innermost scope that are one side of a join.
type Side = std::ops::Range<usize>;

impl Analyzer<'_> {
    /// Adds a chain of joins to the innermost scope. If it has an alias, which hides its tables, it
    /// is returned as one source instead.
    pub(super) fn join<'q>(
        &mut self,
        item: &FromItem,
        first: &'q FromItem,
        rest: &'q [Join],
        conditions: &mut Vec<&'q Expr>,
    ) -> Option<Source> {
        let start = self.scope().sources.len();
        let first_rival = self.scope().first_rival;
        if item.alias.is_some() {
            self.scope().first_rival = start;
        }
        self.add_item(first, conditions);
        for join in rest {
            let middle = self.scope().sources.len();
            let uses = self.column_use_count();
            self.add_item(&join.item, conditions);
            if join.keeps_right_rows
                && !self.is_sqlite()
                && self.has_used_sources(uses, &(start..middle))
            {
                let message = "the right side of a `RIGHT` or `FULL` join cannot use the left";
                self.fail(Mistake::InvalidQuery, &join.item.range, message);
            }
            let sides = [start..middle, middle..self.scope().sources.len()];
            match &join.condition {
                JoinCondition::None => {}
                JoinCondition::On(condition) if self.is_sqlite() => conditions.push(condition),
                JoinCondition::On(condition) => self.seeing_from(start, |this| {
                    this.in_clause(Clause::On, |this| this.condition(condition, "`ON`"));
                }),
                JoinCondition::Using { columns, alias } => {
                    self.merge_columns(columns, alias.as_ref(), sides)
                }
                JoinCondition::Natural => self.natural_join(join, sides),
            }
        }
        self.scope().first_rival = first_rival;
        item.alias.as_ref()?;
        Some(self.fold_sources(start))
    }

    /// Takes the sources from `start` on out of the scope, and makes one of them.
    fn fold_sources(&mut self, start: usize) -> Source {
        let mut folded = Source::new(None, Vec::new());
        if self.is_sqlite() {
            // SQLite leaves the tables within reach.
            self.skip(UNCERTAIN);
            return Source::unknown(None);
        }
        for source in self.scope().sources.split_off(start) {
            folded.is_exact &= source.is_exact;
            folded.is_open |= !source.is_exact || source.is_open;
            let columns = source.columns.into_iter();
            folded
                .columns
                .extend(columns.filter(|column| !column.is_merged));
        }
        folded.title = "".into();
        folded
    }

    fn natural_join(&mut self, join: &Join, sides: [Side; 2]) {
        let is_sqlite = self.is_sqlite();
        let sources = &mut self.scope().sources;
        let names_of = |side: &Side| -> Vec<Rc<str>> {
            let columns = sources[side.clone()]
                .iter()
                .flat_map(|source| &source.columns);
            let visible = columns.filter(|column| !column.is_merged && !column.is_hidden);
            visible.map(|column| column.name.clone()).collect()
        };
        let mut shared = names_of(&sides[0]);
        let right = names_of(&sides[1]);
        let mut has_unsure_names = false;
        if is_sqlite {
            // SQLite names an expression by its text, and numbers a name that comes again.
            let is_unsure = |name: &Rc<str>| name.is_empty() || name.contains(':');
            has_unsure_names = shared.iter().any(is_unsure) && right.iter().any(is_unsure);
            let mut seen = HashSet::new();
            shared.retain(|name| !is_unsure(name) && seen.insert(name.clone()));
        }
        shared.retain(|name| right.contains(name));
        let all = &mut sources[sides[0].start..];
        if has_unsure_names || all.iter().any(|source| !source.is_exact) {
            // Which columns are merged is not known.
            for source in all {
                source.is_exact = false;
            }
            self.note_unknown_expression();
        }
        let columns = shared.iter().map(|name| Ident {
            name: name.to_string(),
            is_quoted: false,
            range: join.item.range.clone(),
        });
        self.merge_columns(&columns.collect::<Vec<_>>(), None, sides);
    }

    /// The merged columns come first, as a source of their own.
    fn merge_columns(&mut self, names: &[Ident], alias: Option<&Ident>, [left, right]: [Side; 2]) {
        let mut merged = Source::new(alias.map(|alias| alias.name.as_str()), Vec::new());
        merged.title = "".into();
        for name in names {
            let one = self.take_for_merging(name, &left, None);
            let other = self.take_for_merging(name, &right, Some(&one));
            let values = [&one, &other].map(|column| Value::new(column.ty.clone(), &name.range));
            let ty = self.unify(&[&values[0], &values[1]], "`USING`");
            merged.columns.push(SourceColumn {
                shape: one.shape,
                ..SourceColumn::new(one.name, ty)
            });
        }
        self.insert_source(left.start, merged);
    }

    /// Marks one side's column as merged, with its `partner` on the left if it is on the right.
    fn take_for_merging(
        &mut self,
        name: &Ident,
        side: &Side,
        partner: Option<&SourceColumn>,
    ) -> SourceColumn {
        let is_sqlite = self.is_sqlite();
        let sources = &mut self.scope().sources[side.clone()];
        let mut found = Vec::new();
        for column in sources.iter_mut().flat_map(|source| &mut source.columns) {
            if *column.name == *name.name && !column.is_merged {
                column.is_merged = true;
                column.shape = partner.and_then(|partner| partner.shape).or(column.shape);
                found.push(column.clone());
                // SQLite joins on the leftmost, and leaves its namesakes as they are.
                if is_sqlite {
                    break;
                }
            }
        }
        if found.iter().filter(|column| !column.is_doubtful).count() > 1 {
            let message = format!(
                "one side of this join has more than one column `{}`",
                name.name
            );
            self.fail(Mistake::AmbiguousColumn, &name.range, message);
        }
        let Some(column) = found.into_iter().next() else {
            self.report_unmergeable(name, side);
            return SourceColumn::new(name.name.as_str().into(), Type::Unknown);
        };
        self.verdict
            .effects
            .objects
            .extend(column.object.as_ref().map(|object| object.id));
        column
    }

    fn report_unmergeable(&mut self, name: &Ident, side: &Side) {
        self.note_unknown_expression();
        let sources = self.scope().sources[side.clone()].to_vec();
        let may_have_it = |source: &Source| match &source.table {
            Some(table) => self.db.may_have_member(table, Class::Column, &name.name),
            None => source.is_open,
        };
        if sources.iter().any(may_have_it) {
            return self.skip(UNCERTAIN);
        }
        let title = sources.last().map_or("", |source| &source.title);
        let known = sources.iter().flat_map(|source| &source.columns);
        self.report(self.no_such_column(title, name, known.map(|column| &*column.name)));
    }
}
