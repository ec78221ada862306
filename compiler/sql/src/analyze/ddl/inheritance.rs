//! The columns that a table takes from its parents, by `INHERITS` or as a partition.

use std::rc::Rc;

use crate::analyze::analyzer::{Analyzer, UNCERTAIN};
use crate::analyze::finding::Mistake;
use crate::analyze::lookup::Lookup;
use crate::ast::{CreateTable, Ident, Range};
use crate::catalog::{Class, Column, ConstraintKind, Dependency, Generation, Id, Object, Relation};

impl Analyzer<'_> {
    pub(super) fn inherit_at_creation(
        &mut self,
        table: &Object,
        parent: &Rc<Object>,
        definition: &CreateTable,
        range: &Range,
    ) {
        let is_partition = definition.partition_of.is_some();
        let Some(table) = self.object(table.id) else {
            return;
        };
        self.check_parent(&table, parent, is_partition, range);
        self.link(table.id, parent.id, is_partition);
        if !self.db.has_exact_columns(parent) {
            self.edit(table.id, |table| table.is_open = true);
        }
        let columns: Vec<Id> = self
            .catalog()
            .members(parent.id, Class::Column)
            .map(|own| own.id)
            .collect();
        for column in columns {
            self.inherit_column(table.id, column, range);
        }
    }

    fn link(&mut self, child: Id, parent: Id, is_partition: bool) {
        self.edit_relation(child, |child| child.parents.push(parent));
        let dependency = if is_partition {
            Dependency::Automatic
        } else {
            Dependency::Normal
        };
        self.depend(child, parent, dependency);
        self.db.uncertainty.has_generated_names |= is_partition;
    }

    /// Reports a table that cannot be this child's parent.
    fn check_parent(&mut self, child: &Object, parent: &Object, is_partition: bool, range: &Range) {
        let (Some(own), Some(other)) = (
            child.as_relation(),
            parent.as_relation().filter(|own| own.kind.is_table()),
        ) else {
            return self.wrong_kind(parent, range, "table");
        };
        let name = &parent.name;
        let problem = if is_partition && other.partitioning.is_none() {
            format!("`{name}` is not partitioned")
        } else if !is_partition && (other.partitioning.is_some() || other.is_partition()) {
            format!("`{name}` is partitioned or a partition, so nothing can inherit from it")
        } else if own.parents.contains(&parent.id) {
            format!("`{}` has the parent `{name}` already", child.name)
        } else if self.catalog().lineage(parent.id).contains(&child.id) {
            format!("`{name}` descends from `{}`", child.name)
        } else if own.is_temporary() != other.is_temporary()
            && (is_partition || other.is_temporary())
        {
            format!(
                "one of `{}` and `{name}` is temporary, and the other is not",
                child.name
            )
        } else {
            return;
        };
        if self.db.is_sure(child) {
            self.refuse_given(parent, range, problem);
        }
    }

    /// Gives a table a column of its parent. Returns the new column, unless it was merged with one
    /// that the table has.
    fn inherit_column(&mut self, child: Id, original: Id, range: &Range) -> Option<Id> {
        let object = self.object(original)?;
        let parent = self.object(object.parent)?;
        let mut column = object.as_column()?.clone();
        column.ty = self.db.column_type(&parent, &object);
        if let Some(own) = self
            .catalog()
            .find(child, Class::Column, &object.name)
            .cloned()
        {
            self.check_same_type(&own, &column, range);
            self.edit_column(own.id, |own| {
                own.inherited += 1;
                own.is_not_null |= column.is_not_null;
            });
            if self.default_of(own.id).is_none() {
                self.copy_default(original, own.id);
            }
            return None;
        }
        // Whether an identity or a `NOT NULL` is passed on depends on its clauses and the version.
        let is_unsure = matches!(column.generation, Generation::Identity { .. })
            || !self.db.has_sure_properties(&object);
        if matches!(column.generation, Generation::Identity { .. }) {
            column.generation = Generation::None;
            column.is_not_null = false;
        }
        column.inherited = 1;
        column.is_local = false;
        let name = Ident {
            name: object.name.to_string(),
            is_quoted: false,
            range: range.clone(),
        };
        let id = self.create_column(child, &name, column);
        self.copy_default(original, id);
        if is_unsure && !self.db.is_sure(&object) {
            self.mark_doubtful(id);
        }
        Some(id)
    }

    pub(super) fn check_same_type(&mut self, own: &Object, other: &Column, range: &Range) {
        let Some(column) = own.as_column() else {
            return;
        };
        let has_other_modifiers = match (&column.modifiers, &other.modifiers) {
            (Some(one), Some(other)) => {
                one.first() != other.first() && !one.is_empty() && !other.is_empty()
            }
            _ => false,
        };
        if (column.ty.differs_from(&other.ty) || has_other_modifiers) && self.db.is_sure(own) {
            let message = format!(
                "column `{}` must have the same type in a table and in its parent",
                own.name
            );
            self.fail(Mistake::TypeMismatch, range, message);
        }
    }

    /// Gives a new column to the table's children, or to the tables of a composite type.
    pub(super) fn pass_on_column(&mut self, table: Id, column: Id, range: &Range) {
        let mut heirs: Vec<Id> = self
            .catalog()
            .children(table)
            .map(|child| child.id)
            .collect();
        heirs.extend(self.typed_tables(table));
        for heir in heirs {
            if let Some(copy) = self.inherit_column(heir, column, range) {
                self.pass_on_column(heir, copy, range);
            }
        }
    }

    pub(super) fn typed_tables(&self, ty: Id) -> Vec<Id> {
        let dependents = self.catalog().dependents(ty).map(|(object, _)| object);
        let typed = dependents.filter(|object| {
            object
                .as_relation()
                .is_some_and(|table| table.of_type == Some(ty))
        });
        typed.map(|table| table.id).collect()
    }

    /// Lets the children of a table go on without one of its columns. Those that have it from this
    /// parent alone lose it, and are added to `doomed`.
    pub(super) fn release_children(
        &mut self,
        table: Id,
        name: &str,
        is_only: bool,
        doomed: &mut Vec<Rc<Object>>,
    ) {
        let typed = self.typed_tables(table);
        let mut heirs: Vec<Id> = self
            .catalog()
            .children(table)
            .map(|child| child.id)
            .collect();
        heirs.extend(&typed);
        for heir in heirs {
            let Some(object) = self.catalog().find(heir, Class::Column, name).cloned() else {
                continue;
            };
            let is_only_inherited = object
                .as_column()
                .is_some_and(|own| own.inherited == 1 && !own.is_local);
            if (is_only_inherited && !is_only) || typed.contains(&heir) {
                doomed.push(object);
                self.release_children(heir, name, false, doomed);
            } else {
                self.edit_column(object.id, |column| {
                    column.inherited = column.inherited.saturating_sub(1);
                    column.is_local |= is_only;
                });
            }
        }
    }

    /// Whether `ONLY` keeps a change from children that must have it, which is reported.
    pub(super) fn spares_children(
        &mut self,
        table: &Object,
        is_only: bool,
        change: &str,
        range: &Range,
    ) -> bool {
        if !is_only {
            return false;
        }
        let Some(child) = self.catalog().children(table.id).next().cloned() else {
            return false;
        };
        self.refuse_given(
            &child,
            range,
            format!(
                "`{}` must {change} too, so `ONLY` cannot be said",
                child.name
            ),
        );
        true
    }

    /// Reports a column that cannot be `changed`, because the table has it from a parent or a type.
    pub(super) fn check_own_column(
        &mut self,
        table: &Object,
        column: &Object,
        changed: &str,
        range: &Range,
    ) {
        let is_typed = table
            .as_relation()
            .is_some_and(|table| table.of_type.is_some());
        let is_inherited = column
            .as_column()
            .is_some_and(|column| column.inherited > 0);
        if (is_typed || is_inherited) && self.db.is_sure(table) {
            let message = format!(
                "`{}` is inherited, so it cannot be {changed} here",
                column.name
            );
            self.refuse_given(column, range, message);
        }
    }

    /// `INHERIT parent`, or the part of `ATTACH PARTITION` that is like it.
    pub(super) fn adopt(
        &mut self,
        child: &Rc<Object>,
        parent: &Rc<Object>,
        is_partition: bool,
        range: &Range,
    ) {
        self.check_parent(child, parent, is_partition, range);
        if self.catalog().lineage(parent.id).contains(&child.id) {
            return;
        }
        let originals: Vec<Rc<Object>> = self
            .catalog()
            .members(parent.id, Class::Column)
            .cloned()
            .collect();
        for original in &originals {
            self.adopt_column(child, parent, original, is_partition, range);
        }
        let own: Vec<Rc<Object>> = self
            .catalog()
            .members(child.id, Class::Column)
            .cloned()
            .collect();
        let is_extra =
            |column: &&Rc<Object>| originals.iter().all(|other| other.name != column.name);
        if let Some(extra) = own.iter().find(is_extra)
            && is_partition
            && self.db.has_exact_columns(parent)
        {
            self.refuse_given(
                extra,
                range,
                format!("`{}` has no column `{}`", parent.name, extra.name),
            );
        }
        self.check_has_checks(child, parent, range);
        self.link(child.id, parent.id, is_partition);
    }

    fn adopt_column(
        &mut self,
        child: &Object,
        parent: &Object,
        original: &Object,
        is_partition: bool,
        range: &Range,
    ) {
        let Some(mut wanted) = original.as_column().cloned() else {
            return;
        };
        let Some(own) = self
            .catalog()
            .find(child.id, Class::Column, &original.name)
            .cloned()
        else {
            if self
                .db
                .may_have_member(child, Class::Column, &original.name)
            {
                return self.skip(UNCERTAIN);
            }
            let message = format!(
                "`{}` lacks the column `{}` of `{}`",
                child.name, original.name, parent.name
            );
            return self.refuse_given(original, range, message);
        };
        wanted.ty = self.db.column_type(parent, original);
        self.check_same_type(&own, &wanted, range);
        let is_nullable = own.as_column().is_some_and(|own| !own.is_not_null);
        let are_sure = self.db.has_sure_properties(&own) && self.db.has_sure_properties(original);
        if wanted.is_not_null
            && is_nullable
            && are_sure
            && !self.db.may_have_unlisted(child, Class::Constraint)
        {
            self.refuse(
                range,
                format!(
                    "`{}.{}` must be `NOT NULL`, as its parent's is",
                    child.name, own.name
                ),
            );
        }
        self.edit_column(own.id, |column| {
            column.inherited += 1;
            column.is_local &= !is_partition;
        });
    }

    /// A child must have its parent's check constraints already.
    fn check_has_checks(&mut self, child: &Object, parent: &Object, range: &Range) {
        let mut constraints = self.catalog().constraints(parent.id);
        let lacking = constraints.find(|(object, constraint)| {
            let is_passed_on =
                matches!(constraint.kind, ConstraintKind::Check) && !constraint.is_no_inherit;
            let found = self.find_member(child, Class::Constraint, &object.name);
            is_passed_on && matches!(found, Lookup::Missing)
        });
        let lacking = lacking.map(|(object, _)| object.clone());
        drop(constraints);
        if let Some(constraint) = lacking {
            let message = format!(
                "`{}` lacks the constraint `{}` of `{}`",
                child.name, constraint.name, parent.name
            );
            self.refuse_given(&constraint, range, message);
        }
    }

    /// `NO INHERIT parent` or `DETACH PARTITION`. The child keeps its columns.
    pub(super) fn disown(&mut self, child: &Object, parent: &Object, range: &Range) {
        if !child.parents().contains(&parent.id) {
            let message = format!(
                "`{}` is no child or partition of `{}`",
                child.name, parent.name
            );
            return self.refuse_given(child, range, message);
        }
        self.edit_relation(child.id, |child: &mut Relation| {
            child.parents.retain(|id| *id != parent.id);
            child.bound = None;
            child.has_copied_members = true;
        });
        self.db.catalog.release(child.id, parent.id);
        let inherited = self.catalog().members(parent.id, Class::Column);
        let own = inherited
            .filter_map(|original| self.catalog().find(child.id, Class::Column, &original.name));
        for id in own.map(|column| column.id).collect::<Vec<_>>() {
            self.edit_column(id, |column| {
                column.inherited = column.inherited.saturating_sub(1);
                column.is_local |= column.inherited == 0;
            });
        }
    }
}
