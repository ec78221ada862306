//! The actions of `ALTER TABLE` on one column.

use super::alter_table::Trace;
use crate::fingerprint::reader::effects::Effects;
use crate::fingerprint::reader::statement::Reading;
use crate::schema::{Certainty, Column, ColumnValue, Index, Name, Table, TableKind};
use crate::text::{Cursor, mentions};

impl Reading<'_> {
    /// `[COLUMN] [IF NOT EXISTS] definition`
    pub(super) fn add_written_column(
        &self,
        table: &mut Table,
        mut action: Cursor<'_>,
    ) -> Option<()> {
        action.eat("column");
        if action.eat("if not exists") {
            let mut ahead = action;
            let name = ahead.ident()?.name;
            if self.model.columns(table).names.contains(&name) {
                return Some(());
            }
        }
        let (column, constraints) = self.part(|reader| reader.column(action))?;
        self.add_column(table, column);
        for constraint in constraints {
            self.add_constraint(table, constraint);
        }
        Some(())
    }

    /// `[COLUMN] [IF EXISTS] name [CASCADE]`
    pub(super) fn drop_column(
        &mut self,
        table: &mut Table,
        mut action: Cursor<'_>,
    ) -> Option<Trace> {
        action.eat("column");
        action.eat("if exists");
        let column = action.ident()?.name;

        let old_indexes = table.indexes.clone();
        table.drop_column(&column);
        // An expression that holds the same word may not have meant the column.
        let mut doubtful = Vec::new();
        for index in old_indexes {
            let is_kept = table.indexes.iter().any(|kept| kept.name == index.name);
            if !is_kept && !has_key_part(&index, &column) {
                doubtful.push(index.name);
            }
        }
        self.doubt(Effects::naming(doubtful));

        // `ONLY` leaves the children their column. Otherwise their indexes on it go too.
        if self.model.has_children(table) {
            self.doubt(Effects::removing());
        }
        self.model.update_all(
            |child| child.parents.contains(&table.name),
            |child| child.certainty = Certainty::Unknown,
        );
        if action.is_at("cascade") {
            if generates_from(table, &column) {
                table.certainty = Certainty::Unknown;
            }
            self.doubt_dependents(&table.name);
        }
        Some(Trace::InModel)
    }

    /// After `CASCADE` on a part of a table, its attachments and any view of it may be gone.
    pub(super) fn doubt_dependents(&mut self, table: &Name) {
        let may_have_dependents = self.model.any_table(|other| {
            other.reads(table)
                || (other.name == *table && !other.attachments.is_empty())
                || matches!(other.kind, TableKind::View { sources: None, .. })
        });
        if may_have_dependents {
            self.doubt(Effects::removing());
            self.keep_as_text();
        }
    }

    /// `[COLUMN] old TO new`
    pub(super) fn rename_column(
        &mut self,
        table: &mut Table,
        mut action: Cursor<'_>,
    ) -> Option<Trace> {
        action.eat("column");
        let old = action.ident()?.name;
        action.eat("to");
        let new = action.ident()?.name;

        if old != new {
            self.stand_in_for_renamed(table, &old, &new);
        }
        table.rename_column(&old, &new);
        let name = table.name.clone();
        follow_column_rename(table, &name, &old, &new);
        self.keep_if_rewritten(&name, &old);
        self.model.update_all(
            |other| other.name != name && other.refers_to(&name),
            |other| follow_column_rename(other, &name, &old, &new),
        );
        // SQLite rewrites its views, which renames their columns too.
        if !self.is_postgres() {
            self.model.update_all(
                |view| {
                    matches!(view.kind, TableKind::View { .. })
                        && mentions(&view.options.extra, &old)
                },
                |view| view.certainty = Certainty::Unknown,
            );
        }
        Some(Trace::InModel)
    }

    /// Adds the column under its new name if the model lacks the old name, or has both.
    fn stand_in_for_renamed(&self, table: &mut Table, old: &str, new: &str) {
        let renamed = match table.column(old) {
            None => Column::new(new.into(), table.span, String::new()),
            Some(column) if table.column(new).is_some() => Column {
                name: new.into(),
                ..column.clone()
            },
            Some(_) => return,
        };
        self.add_column(table, renamed);
    }
}

/// `[COLUMN] name change`
pub(super) fn alter_column(table: &mut Table, mut action: Cursor<'_>) -> Option<Trace> {
    action.eat("column");
    let name = action.ident()?.name;
    let Some(column) = table.column_mut(&name) else {
        return Some(Trace::AsText);
    };
    // A serial is a type, a default and a sequence in one word.
    if column.ty.contains("serial") {
        return Some(Trace::AsText);
    }

    if action.eat("set not null") {
        column.is_nullable = false;
    } else if action.eat("drop not null") {
        column.is_nullable = true;
    } else if action.eat("set default") {
        column.value = Some(ColumnValue::Default(action.unwrapped().normalized()));
    } else if action.eat("drop default") {
        column.value = None;
    } else if action.eat("type") || action.eat("set data type") {
        column.ty = action.until(&["collate", "using"]).normalized();
        column.collation = None;
        if action.eat("collate") {
            column.collation = action.qualified().map(|collation| collation.to_string());
        }
    } else {
        return Some(Trace::AsText);
    }
    Some(Trace::InModel)
}

/// Whether the expression of one of the table's generated columns holds a name.
pub(super) fn generates_from(table: &Table, name: &str) -> bool {
    table.columns.iter().any(|column| match &column.value {
        Some(ColumnValue::Generated { expr, .. }) => mentions(expr, name),
        _ => false,
    })
}

fn has_key_part(index: &Index, column: &str) -> bool {
    let mut parts = index.key.parts.iter();
    parts.any(|part| part.operand.text() == column)
}

/// Follows the rename of a column of `owner` into a table that refers to it or inherits from it.
fn follow_column_rename(table: &mut Table, owner: &Name, old: &str, new: &str) {
    for key in table.foreign_keys_mut() {
        for column in &mut key.referenced {
            if key.table == *owner && column == old {
                *column = new.into();
            }
        }
    }
    if table.parents.contains(owner) {
        table.rename_column(old, new);
    }
}
