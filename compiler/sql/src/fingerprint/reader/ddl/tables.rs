//! `CREATE TABLE`, and the start of the other things that have columns.

use super::{Availability, Modifiers};
use crate::fingerprint::reader::columns::Columns;
use crate::fingerprint::reader::effects::Effects;
use crate::fingerprint::reader::lookup::Lookup;
use crate::fingerprint::reader::statement::Reading;
use crate::schema::{Certainty, Column, Constraint, Reader, Table, TableKind};
use crate::text::{Cursor, Qualified};

impl Reading<'_> {
    pub(super) fn create_relation(
        &mut self,
        kind: &str,
        modifiers: &Modifiers,
        mut rest: Cursor<'_>,
    ) -> Option<()> {
        let may_exist = rest.eat("if not exists");
        let written = rest.qualified()?;
        let name = self.model.new_name(&written, modifiers.is_temporary);
        // With two definitions in play, either may be the one that counts. The model takes the new.
        let is_contested = match self.availability(&name) {
            Availability::Taken if may_exist => return Some(()),
            Availability::Taken => !modifiers.replaces,
            Availability::Doubtful => may_exist,
            Availability::Free => may_exist && self.model.may_have_unseen_table(&written),
        };

        let span = self.span(written.range());
        let mut table = Table::new(name.clone(), span, TableKind::Table);
        table.options.is_unlogged = modifiers.is_unlogged;
        match kind {
            "sequence" => keep_body_as_text(&mut table, TableKind::Sequence, rest),
            "virtual table" => keep_body_as_text(&mut table, TableKind::Virtual, rest),
            "table" if !has_query(rest) => self.table_body(&mut table, rest)?,
            _ => self.query_body(&mut table, kind, modifiers, rest)?,
        }
        if (modifiers.replaces || is_contested)
            && let Some(old) = self.model.schema.tables.get(&name)
        {
            table.attachments = old.attachments.clone();
            table.comment = old.comment.clone();
            table.indexes.extend(old.indexes.iter().cloned());
        }
        if is_contested {
            table.certainty = Certainty::Unknown;
        }

        let may_go_unannounced = rest.has("on commit drop")
            || rest.has("owned by")
            || (modifiers.is_temporary && !table.parents.is_empty());
        self.model.put(table);
        self.note_made(&name.name, span);
        if may_go_unannounced {
            self.doubt(Effects::naming([name.name]));
        }
        Some(())
    }

    /// `[PARTITION OF parent] (items) options`
    fn table_body(&mut self, table: &mut Table, mut rest: Cursor<'_>) -> Option<()> {
        if rest.eat("partition of") {
            table.kind = TableKind::Partition;
            self.add_parent(table, &rest.qualified()?);
        }
        let items = match rest.group() {
            Some(items) => items,
            None if table.kind == TableKind::Partition => rest.take(0),
            None => return None,
        };
        let mut extra = Vec::new();
        let constraints = self.table_items(table, items, &mut extra)?;
        while !rest.is_empty() {
            self.table_option(table, &mut rest, &mut extra)?;
        }
        table.options.extra = extra.join(" ");
        for constraint in constraints {
            self.add_constraint(table, constraint);
        }
        Some(())
    }

    /// Adds the columns, and returns the constraints. What is not taken apart goes to `extra`.
    fn table_items(
        &mut self,
        table: &mut Table,
        items: Cursor<'_>,
        extra: &mut Vec<String>,
    ) -> Option<Vec<Constraint>> {
        let mut constraints = Vec::new();
        for mut item in items.items() {
            if item.is_at("like") && self.is_postgres() {
                extra.push(item.normalized());
                item.eat("like");
                self.copy_columns(table, &item.qualified()?);
            } else if Reader::is_constraint(item) && item.has("(") {
                constraints.push(self.part(|reader| reader.constraint(item))?);
            } else if Reader::is_constraint(item) || table.kind == TableKind::Partition {
                extra.push(item.normalized());
            } else {
                let (column, own_constraints) = self.part(|reader| reader.column(item))?;
                self.add_column(table, column);
                constraints.extend(own_constraints);
            }
        }
        Some(constraints)
    }

    /// Takes one option. What is not taken apart goes to `extra`.
    fn table_option(
        &mut self,
        table: &mut Table,
        rest: &mut Cursor<'_>,
        extra: &mut Vec<String>,
    ) -> Option<()> {
        if rest.eat("inherits") {
            for mut item in rest.group()?.items() {
                if let Some(parent) = item.qualified() {
                    self.add_parent(table, &parent);
                }
            }
        } else if rest.eat("partition by") {
            let strategy = rest.ident()?.name;
            let key = rest.group()?;
            let parts = self.part(|reader| reader.key_parts(key));
            table.options.partitioning = Some((strategy, parts));
        } else if rest.eat("without rowid") {
            table.options.is_without_rowid = true;
        } else if rest.eat("strict") {
            table.options.is_strict = true;
        } else if !rest.eat(",") {
            extra.push(rest.unit().normalized());
        }
        Some(())
    }

    pub(super) fn add_parent(&mut self, table: &mut Table, parent: &Qualified) {
        if !matches!(self.model.table(parent), Lookup::Found(_)) {
            table.certainty = Certainty::Unknown;
        }
        table.parents.push(self.model.resolve(parent));
        self.model.uncertainty.has_unnamed_indexes = true;
    }

    /// `LIKE source`
    fn copy_columns(&mut self, table: &mut Table, source: &Qualified) {
        match self.model.table(source) {
            Lookup::Found(source) if source.parents.is_empty() => {
                table.certainty = table.certainty.max(source.certainty);
                table.columns.extend(source.columns.iter().cloned());
            }
            Lookup::Found(source) => add_untyped_columns(table, self.model.columns(&source)),
            Lookup::Doubtful | Lookup::Missing => table.certainty = Certainty::Unknown,
        }
        self.model.uncertainty.has_unnamed_indexes = true;
    }

    /// A second column of the same name takes the place of the first, but only if that may be gone.
    pub(super) fn add_column(&self, table: &mut Table, column: Column) {
        let namesake = table.columns.iter().position(|old| old.name == column.name);
        match namesake {
            None => table.columns.push(column),
            Some(at) if self.model.may_lack_column(table, &column.name) => {
                table.columns[at] = column;
            }
            Some(_) => {}
        }
    }
}

fn has_query(mut body: Cursor<'_>) -> bool {
    body.until(&["as"]);
    !body.is_empty()
}

fn keep_body_as_text(table: &mut Table, kind: TableKind, body: Cursor<'_>) {
    table.kind = kind;
    table.certainty = Certainty::Unknown;
    table.options.extra = body.normalized();
}

pub(super) fn add_untyped_columns(table: &mut Table, columns: Columns) {
    table.certainty = table.certainty.max(columns.certainty);
    for name in columns.names {
        let column = Column::new(name, table.span, String::new());
        table.columns.push(column);
    }
}
