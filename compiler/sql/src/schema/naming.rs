//! The names that PostgreSQL gives to constraints and indexes that have none, such as
//! `users_email_key`.
//!
//! [Fingerprints](crate::fingerprint) leave these names out, so a change here changes them too.

use super::{ConstraintKind, Key, Operand, Table};
use crate::text::{generated_name, mentions};

impl Table {
    /// `attempt` is how many earlier choices were taken already: PostgreSQL numbers the next one.
    pub fn implicit_constraint_name(&self, rule: &ConstraintKind, attempt: usize) -> String {
        let (columns, label) = match rule {
            ConstraintKind::PrimaryKey(_) => (String::new(), "pkey"),
            ConstraintKind::Unique(key) => (key_columns(key), "key"),
            ConstraintKind::Exclude(key) => (key_columns(key), "excl"),
            ConstraintKind::ForeignKey(key) => (key.columns.join("_"), "fkey"),
            ConstraintKind::Check(expr) => (self.checked_column(expr), "check"),
        };
        generated_name(&self.name.name, &columns, label, attempt)
    }

    /// `attempt` is as for [`Table::implicit_constraint_name`].
    pub fn implicit_index_name(&self, key: &Key, attempt: usize) -> String {
        generated_name(&self.name.name, &key_columns(key), "idx", attempt)
    }

    /// A check is named after a column only if it uses no other. Otherwise this is empty.
    fn checked_column(&self, expr: &str) -> String {
        let mut used = self
            .columns
            .iter()
            .filter(|column| mentions(expr, &column.name));
        match used.next() {
            Some(only) if used.next().is_none() => only.name.clone(),
            _ => String::new(),
        }
    }
}

/// The names of a key's parts and included columns, with `_` between them.
fn key_columns(key: &Key) -> String {
    let mut names = Vec::new();
    for part in &key.parts {
        names.push(operand_name(&part.operand));
    }
    for column in &key.include {
        names.push(column);
    }
    names.join("_")
}

/// A call goes by the name of its function, and any other expression by `expr`.
fn operand_name(operand: &Operand) -> &str {
    match operand {
        Operand::Column(name) => name,
        Operand::Expression(expr) => match expr.split_once(" (") {
            Some((function, _)) if !function.contains(' ') => function,
            _ => "expr",
        },
    }
}
