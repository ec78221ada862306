//! Changes to one table that reach into its constraints and indexes.

use super::{ColumnValue, ConstraintKind, Key, KeyPart, Name, Operand, Table, TableKind};
use crate::text::{mentions, rename};

impl Table {
    /// Drops a column, and the indexes and constraints that use it.
    pub fn drop_column(&mut self, name: &str) {
        self.columns.retain(|column| column.name != name);
        self.indexes.retain(|index| !index.key.uses(name));
        self.constraints
            .retain(|constraint| !constraint.rule.uses(name));
    }

    /// Renames a column wherever this table uses it as its own.
    pub fn rename_column(&mut self, old: &str, new: &str) {
        for column in &mut self.columns {
            replace_name(&mut column.name, old, new);
            if let Some(ColumnValue::Generated { expr, .. }) = &mut column.value {
                rename(expr, old, new);
            }
        }
        for constraint in &mut self.constraints {
            constraint.rule.rename_column(old, new);
        }
        for index in &mut self.indexes {
            index.key.rename_column(old, new);
        }
        for attachment in self.attachments.values_mut() {
            rename(&mut attachment.sql, old, new);
        }
        if let Some((_strategy, parts)) = &mut self.options.partitioning {
            for part in parts {
                part.rename_column(old, new);
            }
        }
    }

    /// Updates this table's references to a table that has been renamed.
    pub fn follow_rename(&mut self, old: &Name, new: &Name) {
        for parent in &mut self.parents {
            replace_table(parent, old, new);
        }
        for key in self.foreign_keys_mut() {
            replace_table(&mut key.table, old, new);
        }
        if let TableKind::View {
            sources: Some(sources),
            ..
        } = &mut self.kind
        {
            for source in sources {
                replace_table(source, old, new);
            }
            rename(&mut self.options.extra, &old.name, &new.name);
        }
    }
}

impl ConstraintKind {
    fn uses(&self, column: &str) -> bool {
        match self {
            ConstraintKind::PrimaryKey(key)
            | ConstraintKind::Unique(key)
            | ConstraintKind::Exclude(key) => key.uses(column),
            ConstraintKind::Check(expr) => mentions(expr, column),
            ConstraintKind::ForeignKey(key) => key.columns.iter().any(|name| name == column),
        }
    }

    fn rename_column(&mut self, old: &str, new: &str) {
        match self {
            ConstraintKind::PrimaryKey(key)
            | ConstraintKind::Unique(key)
            | ConstraintKind::Exclude(key) => key.rename_column(old, new),
            ConstraintKind::Check(expr) => rename(expr, old, new),
            ConstraintKind::ForeignKey(key) => {
                for name in &mut key.columns {
                    replace_name(name, old, new);
                }
            }
        }
    }
}

impl Key {
    fn uses(&self, column: &str) -> bool {
        self.parts.iter().any(|part| part.uses(column))
            || self.include.iter().any(|name| name == column)
            || self
                .predicate
                .as_ref()
                .is_some_and(|expr| mentions(expr, column))
    }

    fn rename_column(&mut self, old: &str, new: &str) {
        for part in &mut self.parts {
            part.rename_column(old, new);
        }
        for name in &mut self.include {
            replace_name(name, old, new);
        }
        if let Some(predicate) = &mut self.predicate {
            rename(predicate, old, new);
        }
    }
}

impl KeyPart {
    fn uses(&self, column: &str) -> bool {
        match &self.operand {
            Operand::Column(name) => name == column,
            Operand::Expression(expr) => mentions(expr, column),
        }
    }

    fn rename_column(&mut self, old: &str, new: &str) {
        match &mut self.operand {
            Operand::Column(name) => replace_name(name, old, new),
            Operand::Expression(expr) => rename(expr, old, new),
        }
    }
}

fn replace_name(name: &mut String, old: &str, new: &str) {
    if name == old {
        *name = new.to_owned();
    }
}

fn replace_table(name: &mut Name, old: &Name, new: &Name) {
    if name == old {
        *name = new.clone();
    }
}
