//! `ALTER`: finds the object, and hands each action to the module of its kind.

use std::collections::HashMap;
use std::rc::Rc;

use super::objects::Located;
use crate::analyze::analyzer::{Analyzer, UNREAD};
use crate::analyze::value::Value;
use crate::ast::{
    Action, Alter, ColumnChange, Constraint, ConstraintKind, Ident, ObjectKind, Persistence, Range,
};
use crate::catalog::{Class, Definition, Dependency, Id, Object, RelationKind};
use crate::effects::Risk;

/// What the actions of one `ALTER TABLE` leave for each other.
#[derive(Default)]
struct Progress<'s> {
    /// The value of each `USING`, by where it starts.
    conversions: HashMap<usize, Value>,
    /// The constraints that are to be added once all the columns are there.
    constraints: Vec<&'s Constraint>,
    retyped: Vec<(Id, Range)>,
}

/// PostgreSQL drops first, then changes types, then adds columns, whatever the written order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Pass {
    Drop,
    Retype,
    Add,
    NotNull,
    Rest,
}

fn pass_of(action: &Action) -> Pass {
    use ColumnChange::*;
    match action {
        Action::DropColumn { .. } | Action::DropConstraint { .. } => Pass::Drop,
        Action::AlterColumn(
            _,
            DropDefault | DropNotNull | DropIdentity { .. } | DropExpression { .. },
        ) => Pass::Drop,
        Action::AlterColumn(_, SetType { .. }) => Pass::Retype,
        Action::AddColumn { .. } | Action::AddConstraint(_) => Pass::Add,
        Action::AlterColumn(_, SetNotNull) => Pass::NotNull,
        _ => Pass::Rest,
    }
}

impl Analyzer<'_> {
    pub(super) fn alter(&mut self, alter: &Alter, range: &Range) -> Option<()> {
        let object = match self.locate(&alter.object, alter.if_exists) {
            Located::Object(object) => object,
            Located::Absent => return Some(()),
            Located::Outside => return self.alter_outside(alter),
            Located::Lost => return None,
        };
        let is_renaming = matches!(alter.actions[..], [(Action::RenameTo(_), _)]);
        // These two take any relation: the one for most actions, and the other to rename it.
        let takes_any = match alter.object.kind {
            ObjectKind::Table => {
                object.relation_kind() != Some(RelationKind::Composite) && !self.is_sqlite()
            }
            ObjectKind::Index => is_renaming,
            _ => false,
        };
        if !takes_any && !self.check_kind(&object, &alter.object) {
            return None;
        }
        match &alter.actions[..] {
            [(Action::RenameTo(name), _)] => {
                self.rename_object(&object, &alter.object.name.last.range, name)
            }
            [(Action::SetSchema(schema), _)] => {
                self.move_object(&object, &alter.object.name.last, schema)
            }
            _ if object.class() == Class::Relation => self.alter_relation(&object, alter, range),
            actions => {
                for (action, range) in actions {
                    self.alter_other(&object, action, range)?;
                }
                Some(())
            }
        }
    }

    /// A change to a role, a database or a built-in object.
    fn alter_outside(&mut self, alter: &Alter) -> Option<()> {
        for (action, _) in &alter.actions {
            match action {
                Action::BypassRowSecurity => {
                    self.db
                        .bypassing_roles
                        .insert(alter.object.name.last.name.clone());
                }
                Action::SetForSessions(name) if name == "search_path" => {
                    self.db.uncertainty.has_unknown_path = true
                }
                Action::SetForSessions(name) if name == "plpgsql.variable_conflict" => {
                    self.db.uncertainty.may_resolve_conflicts = true
                }
                Action::RenameTo(_) | Action::SetSchema(_)
                    if !matches!(alter.object.kind, ObjectKind::Shared(_)) =>
                {
                    self.skip(UNREAD);
                    return None;
                }
                _ => {}
            }
        }
        Some(())
    }

    fn alter_other(&mut self, object: &Rc<Object>, action: &Action, range: &Range) -> Option<()> {
        match (action, &object.definition) {
            (Action::Tune, _) => {}
            (Action::SetOptions(options), _) => self.set_routine_options(object, options),
            (Action::SetConditions { using, check }, _) => {
                self.set_conditions(object, using.as_ref(), check.as_ref())
            }
            (_, Definition::Type(_)) => return self.alter_type(object, action, range),
            _ => {
                self.skip(UNREAD);
                return None;
            }
        }
        Some(())
    }

    fn alter_relation(&mut self, table: &Rc<Object>, alter: &Alter, range: &Range) -> Option<()> {
        if table.relation_kind() == Some(RelationKind::VirtualTable) {
            self.refuse_given(
                table,
                &alter.object.name.range(),
                "SQLite can rename a virtual table, and change nothing else about it",
            );
            return None;
        }
        let mut progress = Progress::default();
        for (action, range) in &alter.actions {
            if !is_possible(action, table) {
                self.wrong_kind(table, &alter.object.name.range(), "table");
                return None;
            }
            if let Action::AlterColumn(
                _,
                ColumnChange::SetType {
                    using: Some(using), ..
                },
            ) = action
            {
                progress
                    .conversions
                    .insert(range.start, self.conversion_of(table, using));
            }
        }
        let mut is_followed = true;
        for pass in [
            Pass::Drop,
            Pass::Retype,
            Pass::Add,
            Pass::NotNull,
            Pass::Rest,
        ] {
            if pass == Pass::Rest {
                self.add_constraints(
                    table.id,
                    std::mem::take(&mut progress.constraints),
                    alter.is_only,
                );
            }
            for (action, own) in alter
                .actions
                .iter()
                .filter(|(action, _)| pass_of(action) == pass)
            {
                let table = self.object(table.id)?;
                is_followed &= self
                    .table_action(&table, action, alter.is_only, own, &mut progress)
                    .is_some();
                if matches!(
                    action,
                    Action::DetachPartition {
                        is_concurrent: true,
                        ..
                    }
                ) {
                    self.require_autocommit(range);
                }
            }
        }
        if self.is_sqlite()
            && let [(Action::AddColumn { column, .. }, _)] = &alter.actions[..]
        {
            self.place_checks(table.id, &[column]);
        }
        for (column, range) in progress.retyped {
            self.recheck_keys(column, &range);
        }
        if is_followed { Some(()) } else { None }
    }

    fn table_action<'s>(
        &mut self,
        table: &Rc<Object>,
        action: &'s Action,
        is_only: bool,
        range: &Range,
        progress: &mut Progress<'s>,
    ) -> Option<()> {
        match action {
            Action::AddColumn {
                column,
                if_not_exists,
            } => {
                if table
                    .as_relation()
                    .is_some_and(|table| table.is_partition() || table.of_type.is_some())
                {
                    self.refuse_given(
                        table,
                        range,
                        "a partition or a typed table cannot have columns of its own",
                    );
                }
                if self.add_column(table, column, *if_not_exists, is_only) {
                    for constraint in &column.constraints {
                        // SQLite adds no key with a column, which has been reported.
                        if !self.is_sqlite()
                            || !matches!(constraint.kind, ConstraintKind::PrimaryKey(_))
                        {
                            progress.constraints.push(constraint);
                        }
                    }
                }
            }
            Action::DropColumn {
                name,
                if_exists,
                cascades,
            } => self.drop_column(table, name, *if_exists, *cascades, is_only),
            Action::RenameColumn(old, new) => return self.rename_column(table, old, new, is_only),
            Action::AlterColumn(name, change) => {
                return self.alter_column(table, name, change, is_only, range, progress);
            }
            Action::AddConstraint(constraint) => {
                if !constraint.is_not_valid {
                    self.risk(table, Risk::Constrains);
                }
                progress.constraints.push(constraint);
            }
            Action::DropConstraint {
                name,
                if_exists,
                cascades,
            } => self.drop_constraint(table, name, *if_exists, *cascades),
            Action::RenameConstraint(old, new) => {
                return self.rename_constraint(table, old, new, is_only);
            }
            Action::ValidateConstraint(name) => self.validate_constraint(table, name),
            Action::AlterConstraint(name, is_deferrable) => {
                self.alter_constraint(table, name, *is_deferrable)
            }
            Action::AttachPartition(child, bound) => {
                return self.attach_partition(table, child, bound);
            }
            Action::DetachPartition { table: name, .. } => {
                let child = self.relation(name)?;
                if table
                    .as_relation()
                    .is_some_and(|table| table.partitioning.is_none())
                {
                    self.refuse_given(table, range, format!("`{}` is not partitioned", table.name));
                }
                self.disown(&child, table, &name.range());
            }
            Action::Inherit(name) | Action::NoInherit(name) => {
                let relation = table.as_relation()?;
                if relation.is_partition()
                    || relation.partitioning.is_some()
                    || relation.of_type.is_some()
                {
                    self.refuse_given(
                        table,
                        range,
                        format!("the parents of `{}` cannot be changed", table.name),
                    );
                }
                let parent = self.relation(name)?;
                match action {
                    Action::Inherit(_) => self.adopt(table, &parent, false, &name.range()),
                    _ => self.disown(table, &parent, &name.range()),
                }
            }
            _ => return self.table_option(table, action),
        }
        Some(())
    }

    /// The actions that leave a table's columns and constraints alone.
    fn table_option(&mut self, table: &Rc<Object>, action: &Action) -> Option<()> {
        match action {
            Action::SetOfType(written) => {
                let ty = match written {
                    Some(written) => Some(self.composite_type(written)?.id),
                    None => None,
                };
                if let Some(old) = table.as_relation()?.of_type {
                    self.db.catalog.release(table.id, old);
                    let columns = self.catalog().members(table.id, Class::Column);
                    let ids: Vec<Id> = columns.map(|column| column.id).collect();
                    for id in ids {
                        self.edit_column(id, |column| {
                            column.inherited = 0;
                            column.is_local = true;
                        });
                    }
                }
                self.edit_relation(table.id, |table| table.of_type = ty);
                if let Some(ty) = ty {
                    self.depend(table.id, ty, Dependency::Normal);
                }
            }
            Action::EnableRowSecurity(is_on) => {
                self.edit_relation(table.id, |table| table.has_row_security = *is_on)
            }
            Action::ForceRowSecurity(is_on) => {
                self.edit_relation(table.id, |table| table.forces_row_security = *is_on)
            }
            Action::EnableTrigger { name, is_enabled } => {
                self.enable_triggers(table, name.as_ref(), *is_enabled)
            }
            Action::NameMember(ObjectKind::Rule, name) => {
                self.member(table, Class::Rule, name);
            }
            Action::NameMember(_, name) if table.as_relation().is_some() => {
                self.index_of(table, name);
            }
            Action::SetLogged(is_logged) => self.edit_relation(table.id, |table| {
                if !table.is_temporary() {
                    table.persistence = if *is_logged {
                        Persistence::Permanent
                    } else {
                        Persistence::Unlogged
                    };
                }
            }),
            Action::OwnedBy(owner) => self.own_sequence(table, owner.as_ref()),
            Action::Tune | Action::NameMember(..) => {}
            _ => {
                self.skip(UNREAD);
                return None;
            }
        }
        Some(())
    }

    fn alter_column(
        &mut self,
        table: &Rc<Object>,
        name: &Ident,
        change: &ColumnChange,
        is_only: bool,
        range: &Range,
        progress: &mut Progress<'_>,
    ) -> Option<()> {
        if table.as_index().is_some() {
            return Some(());
        }
        let column = self.member(table, Class::Column, name)?;
        match change {
            ColumnChange::SetType { ty, .. } => {
                self.spares_children(table, is_only, "get the type", range);
                self.retype(
                    table,
                    &column,
                    name,
                    ty,
                    progress.conversions.get(&range.start),
                );
                progress.retyped.push((column.id, ty.range.clone()));
            }
            ColumnChange::SetNotNull => {
                self.risk(table, Risk::Constrains);
                self.set_not_null(table, column.id, None, &name.range);
                if is_only {
                    self.doubt_heirs(table, &column);
                }
            }
            ColumnChange::DropNotNull => self.drop_not_null(table, &column, &name.range),
            ColumnChange::Tune => {}
            _ => self.change_value(table, &column, change, is_only, &name.range),
        }
        Some(())
    }

    fn doubt_heirs(&mut self, table: &Object, column: &Object) {
        for heir in self
            .column_family(table.id, &column.name)
            .into_iter()
            .skip(1)
        {
            self.edit_column(heir.id, |heir| heir.is_not_null = false);
        }
    }
}

/// Whether a relation is of a kind that the action can apply to.
fn is_possible(action: &Action, relation: &Object) -> bool {
    let kind = relation.relation_kind();
    let is_table = kind.is_some_and(RelationKind::is_table);
    match action {
        Action::AddColumn { .. }
        | Action::DropColumn { .. }
        | Action::AlterColumn(_, ColumnChange::SetType { .. }) => {
            is_table || kind == Some(RelationKind::Composite)
        }
        Action::AlterColumn(_, ColumnChange::SetNotNull | ColumnChange::DropNotNull)
        | Action::AddConstraint(_)
        | Action::DropConstraint { .. }
        | Action::ValidateConstraint(_)
        | Action::AttachPartition(..)
        | Action::DetachPartition { .. }
        | Action::Inherit(_)
        | Action::NoInherit(_)
        | Action::EnableRowSecurity(_)
        | Action::ForceRowSecurity(_)
        | Action::EnableTrigger { .. } => is_table,
        _ => true,
    }
}
