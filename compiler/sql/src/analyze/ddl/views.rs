//! The relations that take their columns from a query: views and `CREATE TABLE … AS`.

use std::rc::Rc;

use crate::analyze::analyzer::{Analyzer, UNTYPED};
use crate::analyze::changes::Usage;
use crate::analyze::finding::Mistake;
use crate::analyze::lookup::Lookup;
use crate::analyze::source::Source;
use crate::analyze::value::Outputs;
use crate::ast::{CreateFromQuery, Ident, NewRelation, ObjectKind, Persistence, Range};
use crate::catalog::{Class, Column, Definition, Dependency, Object, Relation, RelationKind, Type};

impl Analyzer<'_> {
    pub(super) fn create_from_query(&mut self, definition: &CreateFromQuery) -> Option<()> {
        let new = &definition.relation;
        // PostgreSQL may find the table before it looks at the query, or after.
        if new.if_not_exists
            && let Lookup::Found(table) = self.db.find(Class::Relation, &new.name)
            && self.db.is_sure(&table)
            && table.parent == self.home_of(&new.name, new.persistence)
        {
            return Some(());
        }
        let kind = match definition.kind {
            ObjectKind::View => RelationKind::View,
            ObjectKind::MaterializedView => RelationKind::MaterializedView,
            _ => RelationKind::Table,
        };
        let reads = self.verdict.reads.len();
        let follow = |this: &mut Self| {
            this.top_query(&definition.query)
                .unwrap_or_else(Outputs::unknown)
        };
        let (outputs, usage) = match kind {
            RelationKind::Table if definition.skips_data => (self.unevaluated(follow), None),
            RelationKind::Table => (follow(self), None),
            _ => {
                let (outputs, usage) = self.define(follow);
                (outputs, Some(usage))
            }
        };
        self.verdict.reads.truncate(reads);
        let mut source = Source::of_outputs(None, outputs);
        self.rename_columns(&mut source, &definition.columns);

        let reads_temporary = usage
            .as_ref()
            .is_some_and(|usage| self.uses_temporary_table(usage));
        let persistence = if reads_temporary {
            Persistence::Temporary
        } else {
            new.persistence
        };
        if definition.replaces
            && let Some(old) = self.view_to_replace(new, persistence)
        {
            self.replace_view(&old, &source, &new.name.last);
            self.db.catalog.release_all(old.id, Dependency::Normal);
            self.bind(old.id, usage?);
            return Some(());
        }
        self.create_relation(new, Relation::new(kind, persistence), |this, relation| {
            if let Some(usage) = usage {
                this.bind(relation.id, usage);
            }
            this.take_columns(relation, &source, 0, &new.name.last.range);
            Some(())
        })
    }

    fn uses_temporary_table(&self, usage: &Usage) -> bool {
        let mut used = usage
            .effects
            .objects
            .iter()
            .filter_map(|id| self.catalog().relation(*id));
        used.any(Relation::is_temporary)
    }

    fn view_to_replace(
        &mut self,
        new: &NewRelation,
        persistence: Persistence,
    ) -> Option<Rc<Object>> {
        let schema = self.quietly(|this| this.home_of(&new.name, persistence));
        let old = self
            .catalog()
            .find(schema, Class::Relation, &new.name.last.name)?;
        (old.relation_kind() == Some(RelationKind::View)).then(|| old.clone())
    }

    /// Gives a relation the columns of a query, from the `first` on.
    fn take_columns(&mut self, relation: &Object, source: &Source, first: usize, range: &Range) {
        if source.is_open || !source.is_exact {
            self.edit(relation.id, |relation| relation.is_open = true);
        }
        for column in source.columns.iter().skip(first) {
            let is_taken = self
                .catalog()
                .find(relation.id, Class::Column, &column.name)
                .is_some();
            if is_taken || column.name.is_empty() {
                if source.is_exact && !source.is_open && !self.is_sqlite() {
                    let message = format!(
                        "`{}` would have two columns `{}`",
                        relation.name, column.name
                    );
                    let finding = self.finding(Mistake::DuplicateColumn, range, message);
                    self.report(finding.help("give one of them an alias"));
                }
                self.edit(relation.id, |relation| relation.is_open = true);
                continue;
            }
            self.check_column_type(&column.name, &column.ty, range);
            let definition = Definition::Column(Column::of_type(column.ty.clone()));
            let mut draft = self.draft(relation.id, &column.name, range, definition);
            draft.is_doubtful = column.is_doubtful;
            let made = self.create(draft);
            self.depend_on_type(made.id, &column.ty);
        }
    }

    /// `CREATE OR REPLACE VIEW` can add columns at the end, and change nothing else about them.
    fn replace_view(&mut self, view: &Rc<Object>, new: &Source, name: &Ident) {
        let old = self.source_of_table(view);
        let are_comparable = old.is_exact && new.is_exact && !new.is_open && self.db.is_sure(view);
        let problem = self.change_of_shape(&old, new);
        match problem {
            Some(problem) if are_comparable => {
                let message = format!("replacing `{}` cannot {problem}", view.name);
                let finding = self.finding(Mistake::InvalidDefinition, &name.range, message);
                self.report(
                    finding
                        .related(view.span, "made here")
                        .help("drop the view first"),
                );
            }
            None if are_comparable => {
                return self.take_columns(view, new, old.columns.len(), &name.range);
            }
            _ => self.skip(UNTYPED),
        }
        for column in old
            .columns
            .iter()
            .filter_map(|column| column.object.as_ref())
        {
            self.db.catalog.remove(column.id);
        }
        self.edit(view.id, |view| view.is_open = false);
        self.take_columns(view, new, 0, &name.range);
    }

    fn change_of_shape(&self, old: &Source, new: &Source) -> Option<String> {
        for (at, before) in old.columns.iter().enumerate() {
            let Some(after) = new.columns.get(at) else {
                return Some(format!("drop its column `{}`", before.name));
            };
            if before.name != after.name {
                return Some(format!(
                    "put `{}` in the place of its column `{}`",
                    after.name, before.name
                ));
            }
            if before.ty.differs_from(&after.ty) {
                let [from, to] = [&before.ty, &after.ty].map(|ty: &Type| self.catalog().spell(ty));
                return Some(format!(
                    "change its column `{}` from `{from}` to `{to}`",
                    before.name
                ));
            }
        }
        None
    }
}
