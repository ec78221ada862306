//! `RENAME` and `SET SCHEMA`.

use std::rc::Rc;

use crate::analyze::analyzer::Analyzer;
use crate::analyze::changes::Claim;
use crate::analyze::finding::Mistake;
use crate::ast::{Ident, Range};
use crate::catalog::{Class, ConstraintKind, Definition, Id, Object, RelationKind};
use crate::text::MAX_NAME_BYTES;

impl Analyzer<'_> {
    /// `old` is where the statement spells the object's name.
    pub(super) fn rename_object(
        &mut self,
        object: &Rc<Object>,
        old: &Range,
        new: &Ident,
    ) -> Option<()> {
        if !self.make_room(object, object.parent, new) {
            return None;
        }
        if self.is_sqlite() {
            return self.rename_sqlite_table(object, old, new);
        }
        // A constraint and its index have one name.
        if object.as_index().is_some()
            && let Some(constraint) = self.catalog().owner(object.id).cloned()
        {
            self.rename(&constraint, old, new);
        }
        self.rename(object, old, new);
        Some(())
    }

    /// Whether an object can have a name under a parent. If not, that is reported.
    fn make_room(&mut self, object: &Object, parent: Id, name: &Ident) -> bool {
        if let Some(routine) = object.as_routine() {
            let twin = self.overload_in(parent, &name.name, &routine.input_types());
            return twin
                .is_none_or(|twin| self.displace(&twin, &name.range, false) != Claim::Taken);
        }
        let has_row_type = object
            .relation_kind()
            .is_some_and(|kind| kind != RelationKind::Sequence);
        let rival = match object.class() {
            Class::Operator => return true,
            Class::Type => self
                .db
                .defined_type(parent, &name.name)
                .and_then(|id| self.object(id)),
            _ if has_row_type => self
                .catalog()
                .find(parent, Class::Type, &name.name)
                .cloned(),
            _ => None,
        };
        let holder = self
            .catalog()
            .find(parent, object.class(), &name.name)
            .cloned();
        match holder.or(rival) {
            Some(holder) if holder.id == object.id && !self.db.is_sure(object) => true,
            Some(holder) => self.displace(&holder, &name.range, false) != Claim::Taken,
            None => true,
        }
    }

    pub(super) fn move_object(
        &mut self,
        object: &Rc<Object>,
        name: &Ident,
        schema: &Ident,
    ) -> Option<()> {
        let schema = self.schema(schema)?.id;
        if let Definition::Extension { .. } = object.definition {
            let schema = if self.is_tentative() {
                None
            } else {
                Some(schema)
            };
            self.edit(object.id, |extension| {
                extension.definition = Definition::Extension { schema }
            });
            return Some(());
        }
        if schema == object.parent {
            return Some(());
        }
        if object.as_index().is_some() {
            self.wrong_kind(object, &name.range, "table");
            return Some(());
        }
        if !self.make_room(object, schema, name) {
            return None;
        }
        for id in self.companions(object).into_iter().chain([object.id]) {
            self.edit(id, |moved| moved.parent = schema);
        }
        if self.is_tentative() {
            self.doubt_old_name(object);
        }
        Some(())
    }

    /// The indexes and sequences that stay in the schema of their table.
    fn companions(&self, table: &Object) -> Vec<Id> {
        let catalog = self.catalog();
        let mut ids: Vec<Id> = catalog
            .indexes(table.id)
            .map(|(index, _)| index.id)
            .collect();
        for column in catalog.members(table.id, Class::Column) {
            let dependents = catalog.dependents(column.id).map(|(object, _)| object);
            let sequences =
                dependents.filter(|object| object.relation_kind() == Some(RelationKind::Sequence));
            ids.extend(sequences.map(|sequence| sequence.id));
        }
        ids
    }

    pub(super) fn rename_column(
        &mut self,
        table: &Rc<Object>,
        old: &Ident,
        new: &Ident,
        is_only: bool,
    ) -> Option<()> {
        if table.as_index().is_some() {
            return Some(());
        }
        let column = self.member(table, Class::Column, old)?;
        self.check_column_name(table, new);
        self.check_own_column(table, &column, "renamed", &old.range);
        self.spares_children(table, is_only, "get the name", &old.range);
        if self.is_sqlite() && old.name == new.name {
            return Some(());
        }
        for member in self.column_family(table.id, &old.name) {
            if !self.make_room(&member, member.parent, new) {
                return None;
            }
            if self.is_sqlite() {
                return self.rename_sqlite_column(table, &member, &old.range, new);
            }
            self.rename(&member, &old.range, new);
        }
        Some(())
    }

    pub(super) fn rename_constraint(
        &mut self,
        owner: &Object,
        old: &Ident,
        new: &Ident,
        is_only: bool,
    ) -> Option<()> {
        let constraint = self.own_constraint(owner, old, "renamed")?;
        let is_passed_on = constraint
            .as_constraint()
            .is_some_and(|own| matches!(own.kind, ConstraintKind::Check) && !own.is_no_inherit);
        self.spares_children(owner, is_only && is_passed_on, "get the name", &old.range);
        if !self.make_room(&constraint, owner.id, new) {
            return None;
        }
        if let Some(index) = self.index_behind(constraint.id) {
            if !self.make_room(&index, index.parent, new) {
                return None;
            }
            self.rename(&index, &old.range, new);
        }
        if is_passed_on {
            // A child may have declared the constraint too, which makes the two one.
            for heir in self.catalog().family(owner.id).split_off(1) {
                if let Some(own) = self
                    .catalog()
                    .find(heir, Class::Constraint, &old.name)
                    .cloned()
                {
                    self.rename(&own, &old.range, new);
                }
            }
        }
        self.rename(&constraint, &old.range, new);
        Some(())
    }

    /// Gives a value of an enum another text.
    pub(super) fn rename_label(&mut self, label: &Object, old: &Range, new: &Ident) -> Option<()> {
        if new.name.len() > MAX_NAME_BYTES {
            self.fail(
                Mistake::InvalidDefinition,
                &new.range,
                "a value of an enum has at most 63 bytes",
            );
        }
        if !self.make_room(label, label.parent, new) {
            return None;
        }
        self.rename(label, old, new);
        Some(())
    }
}
