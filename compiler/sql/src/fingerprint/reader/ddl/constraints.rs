//! Adding, naming and changing a table's constraints.

use super::alter_table::Trace;
use crate::fingerprint::reader::effects::Effects;
use crate::fingerprint::reader::model::beside;
use crate::fingerprint::reader::statement::Reading;
use crate::schema::{Constraint, ConstraintKind, Table};
use crate::text::Cursor;

impl Reading<'_> {
    /// On PostgreSQL every constraint has a name, and takes the place of an earlier namesake.
    pub(super) fn add_constraint(&self, table: &mut Table, mut constraint: Constraint) {
        if self.is_postgres() {
            if constraint.name.is_some() {
                table.constraints.retain(|old| old.name != constraint.name);
            } else {
                constraint.name = (0..)
                    .map(|attempt| table.implicit_constraint_name(&constraint.rule, attempt))
                    .find(|name| self.is_free_for_constraint(table, name));
                constraint.is_name_implicit = true;
            }
        }
        table.constraints.push(constraint);
    }

    /// `table` is newer than the model's copy of it, so it decides for its own indexes.
    fn is_free_for_constraint(&self, table: &Table, name: &str) -> bool {
        if constraint_position(table, name).is_some() {
            return false;
        }
        match self.model.index_at(&beside(&table.name, name)) {
            Some(found) if found.table.name == table.name => {
                table.indexes.iter().all(|index| index.name != name)
            }
            Some(_) => false,
            None => true,
        }
    }

    /// What follows `verb`, which is `drop`, `rename` or `validate constraint`.
    pub(super) fn alter_constraint(
        &mut self,
        table: &mut Table,
        verb: &str,
        mut action: Cursor<'_>,
    ) -> Option<Trace> {
        let may_be_missing = action.eat("if exists");
        let name = action.ident()?.name;
        if action.is_at("cascade") {
            self.doubt_dependents(&table.name);
        }
        let Some(at) = constraint_position(table, &name) else {
            // It may be one whose implicit name the model has wrong.
            if verb == "rename constraint" {
                self.doubt(Effects::naming(action.names()));
            }
            return Some(if may_be_missing {
                Trace::InModel
            } else {
                Trace::AsText
            });
        };

        let constraint = &mut table.constraints[at];
        if verb == "validate constraint" {
            constraint.extras.retain(|extra| extra != "not valid");
        } else if verb == "rename constraint" {
            constraint.name = action.names().last();
            constraint.is_name_implicit = false;
        } else {
            table.constraints.remove(at);
        }
        Some(Trace::InModel)
    }

    /// `[CONSTRAINT name] {PRIMARY KEY | UNIQUE} USING INDEX index`
    pub(super) fn adopt_index(&mut self, table: &mut Table, mut action: Cursor<'_>) -> Option<()> {
        let mut label = None;
        if action.eat("constraint") {
            label = action.ident().map(|label| label.name);
        }
        let is_primary = action.until(&["using"]).is_at("primary");
        action.eat("using index");
        let name = action.ident()?.name;
        let Some(at) = table.indexes.iter().position(|index| index.name == name) else {
            self.doubt(Effects::naming(label));
            return Some(());
        };

        let index = table.indexes.remove(at);
        let rule = if is_primary {
            ConstraintKind::PrimaryKey(index.key)
        } else {
            ConstraintKind::Unique(index.key)
        };
        let mut extras = Vec::new();
        if !action.is_empty() {
            extras.push(action.normalized());
        }
        table.constraints.push(Constraint {
            name: Some(label.unwrap_or(index.name)),
            is_name_implicit: false,
            span: index.span,
            rule,
            extras,
            comment: None,
        });
        Some(())
    }
}

pub(super) fn constraint_position(table: &Table, name: &str) -> Option<usize> {
    let mut constraints = table.constraints.iter();
    constraints.position(|constraint| constraint.name.as_deref() == Some(name))
}
