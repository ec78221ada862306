//! Generated rows, and the statements that insert them.
//!
//! A row refers to its parents, and not to the numbers that they got. So any of the rows can be
//! inserted again with their ancestors, while the sequences do their own work.

use std::collections::{BTreeSet, HashMap};

use planc_sql::rows::{Record, Schema};
use planc_sql::text::Engine;

use super::client::{Client, Reply};
use crate::engine::{Fault, SqlError};

/// A row's place among all that were made. Parents come before their children.
pub type RowId = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// The statement leaves the column out.
    Default,
    Null,
    Given(String),
    /// That of a column of another row.
    Of(RowId, usize),
}

#[derive(Clone)]
pub struct Row {
    pub table: usize,
    pub values: Vec<Value>,
    /// The rows that it cannot go in without.
    pub needs: Vec<RowId>,
    /// The earlier rows that refer to this one, and so must go in with it.
    pub companions: Vec<RowId>,
    /// It goes in as a companion of a later row.
    pub is_held: bool,
}

/// The rows that one database has taken, as it has stored them.
#[derive(Default)]
pub struct Stored(HashMap<RowId, Record>);

/// What came of inserting one row.
pub enum Insertion {
    /// With the statement that did it.
    Done(String),
    Refused(String, Box<SqlError>),
}

impl Stored {
    pub fn has(&self, row: RowId) -> bool {
        self.0.contains_key(&row)
    }

    /// The text of a value. `None` for NULL, and for a default.
    pub fn resolve(&self, value: &Value, rows: &[Row]) -> Option<String> {
        match value {
            Value::Default | Value::Null => None,
            Value::Given(text) => Some(text.clone()),
            Value::Of(row, column) => {
                match self.0.get(row).and_then(|stored| stored.get(*column)) {
                    Some(stored) => stored.clone(),
                    None => self.resolve(&rows[*row].values[*column], rows),
                }
            }
        }
    }

    pub fn insert(
        &mut self,
        client: &mut Client,
        schema: &Schema,
        rows: &[Row],
        id: RowId,
    ) -> Result<Insertion, Fault> {
        let row = &rows[id];
        let engine = client.engine;
        let own = self.statement(schema, rows, row, engine);
        if !row.companions.is_empty() {
            let others = row
                .companions
                .iter()
                .map(|other| self.statement(schema, rows, &rows[*other], engine));
            let sql = together(others.collect(), &own, engine);
            if let Reply::Refused(error) = client.try_run(&sql)? {
                client.roll_back()?;
                return Ok(Insertion::Refused(sql, error));
            }
            for &member in row.companions.iter().chain([&id]) {
                self.0.insert(member, Record::new());
            }
            return Ok(Insertion::Done(sql));
        }
        let error = match client.try_run(&format!("{own} RETURNING *"))? {
            Reply::Refused(error) => error,
            Reply::Rows(mut returned) => match returned.pop() {
                Some(record) => {
                    self.0.insert(id, record);
                    return Ok(Insertion::Done(own + ";"));
                }
                None => Box::new(SqlError {
                    message: "a trigger or a conflict clause drops the row".into(),
                    ..SqlError::default()
                }),
            },
        };
        Ok(Insertion::Refused(own + ";", error))
    }

    /// Statements that insert some rows and their ancestors again, with the numbers that they have
    /// got here.
    pub fn ancestry(
        &self,
        schema: &Schema,
        rows: &[Row],
        chosen: &[RowId],
        engine: Engine,
    ) -> Vec<String> {
        let mut statements = Vec::new();
        for ancestor in with_ancestors(rows, chosen.iter().copied()) {
            let mut row = rows[ancestor].clone();
            for (at, column) in schema.tables[row.table].columns.iter().enumerate() {
                if column.is_serial {
                    row.values[at] = Value::Of(ancestor, at);
                }
            }
            if self.has(ancestor) {
                statements.push(self.statement(schema, rows, &row, engine) + ";");
            }
        }
        statements
    }

    fn statement(&self, schema: &Schema, rows: &[Row], row: &Row, engine: Engine) -> String {
        let table = &schema.tables[row.table];
        let mut names = Vec::new();
        let mut literals = Vec::new();
        let mut clause = "";
        for (column, value) in table.columns.iter().zip(&row.values) {
            let literal = match self.resolve(value, rows) {
                Some(text) => column.kind.literal(&text, engine),
                None if *value == Value::Default || !column.has_default => continue,
                None => "NULL".into(),
            };
            if column.is_always_serial {
                clause = " OVERRIDING SYSTEM VALUE";
            }
            names.push(column.sql.as_str());
            literals.push(literal);
        }
        if names.is_empty() {
            return format!("INSERT INTO {} DEFAULT VALUES", table.sql);
        }
        format!(
            "INSERT INTO {} ({}){clause} VALUES ({})",
            table.sql,
            names.join(", "),
            literals.join(", ")
        )
    }
}

/// Statements whose foreign keys are checked only once all have run.
fn together(others: Vec<String>, last: &str, engine: Engine) -> String {
    if engine == Engine::Sqlite {
        let others = others.join(";\n");
        return format!("BEGIN;\nPRAGMA defer_foreign_keys = on;\n{others};\n{last};\nCOMMIT;");
    }
    let parts: Vec<String> = others
        .iter()
        .zip(1..)
        .map(|(sql, number)| format!("row_{number} AS ({sql})"))
        .collect();
    format!("WITH {}\n{last};", parts.join(",\n  "))
}

/// Some rows, with all that they need.
pub fn with_ancestors(rows: &[Row], chosen: impl IntoIterator<Item = RowId>) -> BTreeSet<RowId> {
    let mut all = BTreeSet::new();
    let mut pending: Vec<RowId> = chosen.into_iter().collect();
    while let Some(id) = pending.pop() {
        if all.insert(id) {
            pending.extend(&rows[id].needs);
            pending.extend(&rows[id].companions);
        }
    }
    all
}
