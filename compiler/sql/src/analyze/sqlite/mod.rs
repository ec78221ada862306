//! What is SQLite's own. It has no static types but those of `STRICT` tables. And it keeps views,
//! triggers and foreign keys as text, whose names it looks up only when it uses them.

mod alter;
mod stored;
mod tables;

use super::analyzer::{Analyzer, UNCERTAIN, counted};
use super::finding::Mistake;
use super::source::Source;
use crate::ast::{Call, Qualified};
use crate::builtins::sqlite;
use crate::catalog::{Class, Field, Type};

/// The functions that migration tools add to their connections.
const TOOL_FUNCTIONS: &[&str] = &["diesel_manage_updated_at"];

/// Functions of other engines, each with what SQLite has for it.
const FOREIGN_FUNCTIONS: &[(&str, &str)] = &[
    ("greatest", "max(…)"),
    ("least", "min(…)"),
    ("now", "CURRENT_TIMESTAMP"),
];

impl Analyzer<'_> {
    pub fn unresolved_sqlite_call(&mut self, call: &Call, count: usize) {
        let name = call.name.last.name.as_str();
        if self.db.uncertainty.is_open(Class::Routine) || TOOL_FUNCTIONS.contains(&name) {
            return self.skip(UNCERTAIN);
        }
        let range = call.name.range();
        if sqlite::functions(name).next().is_some() {
            let message = format!("`{name}` does not take {}", counted(count, "argument"));
            return self.fail(Mistake::UnknownRoutine, &range, message);
        }
        let finding = self
            .finding(
                Mistake::UnknownRoutine,
                &range,
                format!("SQLite has no function `{name}`"),
            )
            .help("if the application defines it, say `-- planc:allow unknown-routine`");
        self.report(
            match FOREIGN_FUNCTIONS.iter().find(|(own, _)| *own == name) {
                Some((_, nearest)) => finding.help(format!("it has `{nearest}`")),
                None => self.suggest(finding, name, sqlite::names().map(|name| -> &str { name })),
            },
        );
    }

    /// One of SQLite's own tables or table-valued functions, unless the schema has one of its name.
    pub fn sqlite_table_function(&mut self, written: &Qualified) -> Option<Source> {
        let name = written.last.name.as_str();
        let columns = sqlite::table_function(name)?;
        if self
            .catalog()
            .namesakes(Class::Relation, name)
            .next()
            .is_some()
        {
            return None;
        }
        if !name.starts_with("json") {
            self.verdict.effects.internals.insert("sqlite_master");
        }
        let hidden = sqlite::hidden_columns(name);
        let fields = columns.iter().chain(hidden).map(|name| Field {
            name: (*name).into(),
            ty: Type::Unknown,
        });
        let mut source = Source::of_fields(name, &fields.collect::<Vec<_>>());
        for column in &mut source.columns[columns.len()..] {
            column.is_hidden = true;
        }
        Some(source)
    }
}
