//! Queries for the rows that a statement's new constraints may refuse.
//!
//! They are guesses, since a statement may add several constraints, and the migration may have
//! changed the rows before it. So the caller keeps one only if it finds the rows that fail.

use super::Table;
use crate::ast::{
    Action, ColumnChange, Constraint, ConstraintKind, Ident, Key, Range, StatementKind,
};
use crate::parse::{Parsed, parse};
use crate::text::Engine;

/// The queries for a `statement` that has failed with this message, on rows of these tables.
pub fn suspect_queries(
    statement: &str,
    message: &str,
    tables: &[&Table],
    engine: Engine,
) -> Vec<String> {
    let mut queries = Vec::new();
    if let Parsed::Statement(tree) = parse(statement, engine) {
        match &tree.kind {
            StatementKind::Alter(alter) => {
                let writer = Writer::new(statement, alter.object.name.range());
                for (action, _) in &alter.actions {
                    queries.extend(writer.of_action(action));
                }
            }
            StatementKind::CreateIndex(index) if index.is_unique => {
                let writer = Writer::new(statement, index.table.range());
                queries.push(writer.of_key(&index.key));
            }
            _ => {}
        }
    }
    for table in tables.iter().rev() {
        queries.extend(of_copied_rows(message, table));
    }
    queries
}

/// Where rows are copied into a stricter table, only the engine's message names the columns.
fn of_copied_rows(message: &str, table: &Table) -> Option<String> {
    let words: Vec<&str> = message
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .collect();
    let columns: Vec<&str> = table
        .columns
        .iter()
        .filter(|column| {
            words
                .iter()
                .any(|word| word.eq_ignore_ascii_case(&column.name))
        })
        .map(|column| column.sql.as_str())
        .collect();
    let message = message.to_lowercase();
    match columns[..] {
        [only] if message.contains("null") => {
            Some(rows_where(&table.sql, &format!("{only} IS NULL")))
        }
        [_, ..] if message.contains("unique") => {
            Some(duplicates(&table.sql, &columns.join(", "), None))
        }
        _ => None,
    }
}

struct Writer<'s> {
    statement: &'s str,
    table: &'s str,
}

impl<'s> Writer<'s> {
    fn new(statement: &'s str, table: Range) -> Self {
        let table = &statement[table];
        Writer { statement, table }
    }

    fn text(&self, range: &Range) -> &'s str {
        &self.statement[range.clone()]
    }

    fn of_action(&self, action: &Action) -> Option<String> {
        match action {
            Action::AlterColumn(column, ColumnChange::SetNotNull) => {
                let condition = format!("{} IS NULL", self.text(&column.range));
                Some(rows_where(self.table, &condition))
            }
            Action::AddColumn { column, .. } if column.values.is_empty() => {
                let mut constraints = column.constraints.iter();
                let is_required =
                    constraints.any(|own| matches!(own.kind, ConstraintKind::NotNull(_)));
                is_required.then(|| format!("SELECT * FROM {} LIMIT 1;", self.table))
            }
            Action::AddConstraint(constraint) => self.of_constraint(constraint),
            _ => None,
        }
    }

    fn of_constraint(&self, constraint: &Constraint) -> Option<String> {
        match &constraint.kind {
            ConstraintKind::Check(condition) => {
                let condition = format!("NOT ({})", self.text(&condition.range));
                Some(rows_where(self.table, &condition))
            }
            ConstraintKind::PrimaryKey(key) | ConstraintKind::Unique(key) => Some(self.of_key(key)),
            ConstraintKind::ForeignKey(key) => {
                let own = self.list(&key.columns, "c");
                let referenced = if key.referenced.is_empty() {
                    "p.id".to_owned()
                } else {
                    self.list(&key.referenced, "p")
                };
                let parent = self.text(&key.table.range());
                Some(format!(
                    "SELECT * FROM {} c WHERE {own} IS NOT NULL \
                     AND NOT EXISTS (SELECT 1 FROM {parent} p WHERE {referenced} = {own});",
                    self.table
                ))
            }
            _ => None,
        }
    }

    fn list(&self, columns: &[Ident], alias: &str) -> String {
        let names = columns
            .iter()
            .map(|column| format!("{alias}.{}", self.text(&column.range)));
        let list = names.collect::<Vec<_>>().join(", ");
        if columns.len() == 1 {
            list
        } else {
            format!("({list})")
        }
    }

    fn of_key(&self, key: &Key) -> String {
        let parts: Vec<&str> = key
            .parts
            .iter()
            .map(|part| self.text(&part.value.range))
            .collect();
        let mut conditions = Vec::new();
        if let Some(predicate) = &key.predicate {
            conditions.push(format!("({})", self.text(&predicate.range)));
        }
        if !self.statement.to_lowercase().contains("nulls not distinct") {
            conditions.extend(parts.iter().map(|part| format!("{part} IS NOT NULL")));
        }
        let condition = conditions.join(" AND ");
        let condition = Some(condition.as_str()).filter(|condition| !condition.is_empty());
        duplicates(self.table, &parts.join(", "), condition)
    }
}

fn rows_where(table: &str, condition: &str) -> String {
    format!("SELECT * FROM {table} WHERE {condition};")
}

fn duplicates(table: &str, key: &str, condition: Option<&str>) -> String {
    let filter = condition.map_or(String::new(), |condition| format!(" WHERE {condition}"));
    format!("SELECT {key}, count(*) FROM {table}{filter} GROUP BY {key} HAVING count(*) > 1;")
}
