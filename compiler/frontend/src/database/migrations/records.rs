//! The table in which a tool records the migrations that it has applied.
//!
//! The table and its rows are made only where some SQL names it. Elsewhere they would cost a
//! transaction for each migration, and turn up in every test that lists a database's tables.

use planc_ir::suite::{Script, ScriptKind};
use planc_sql::text::{self, Cursor, Engine, quote_text};
use planc_syntax::source::Span;
use planc_syntax::text::MappedText;

use super::Migration;
use super::directory::Directory;

/// In `insert` and `delete`, `{version}`, `{description}` and `{file}` stand for a migration's, as
/// string literals, and `{number}` for its place in the history, counted from 1. A tool adds
/// its own in [`Migration::record`].
pub struct VersionTable {
    /// Without its schema.
    pub name: String,
    /// Makes the table, and its schema, unless they are there.
    pub create: String,
    /// Runs after each up.
    pub insert: String,
    /// Runs after each down.
    pub delete: String,
}

impl VersionTable {
    /// Whether a migration or a test could tell that the table is missing.
    pub fn is_named_in(&self, directory: &Directory<'_>, migrations: &[Migration]) -> bool {
        let name = self.name.to_ascii_lowercase();
        let scripts = migrations
            .iter()
            .flat_map(|migration| migration.ups.iter().chain(&migration.downs));
        let of_scripts = scripts
            .flat_map(Script::own_statements)
            .map(|statement| &*statement.sql);
        let of_tests = directory.conditions.tests.read(directory.session);
        of_scripts
            .chain(of_tests)
            .any(|text| text.to_ascii_lowercase().contains(&name))
    }

    /// Adds the scripts that make the table and keep its rows.
    pub fn add_to(&self, directory: &Directory<'_>, migrations: &mut [Migration]) {
        for (index, migration) in migrations.iter_mut().enumerate() {
            let span = migration.span;
            let insert = fill(&self.insert, directory, migration, index + 1);
            let delete = fill(&self.delete, directory, migration, index + 1);
            if index == 0 || migration.is_checkpoint {
                // The checker reads a baseline, and so learns the table's columns.
                let create =
                    self.script(directory, ScriptKind::Baseline, self.create.clone(), span);
                migration.ups.insert(0, create);
            }
            migration
                .ups
                .push(self.script(directory, ScriptKind::Bookkeeping, insert, span));
            if migration
                .downs
                .iter()
                .any(|down| !down.statements.is_empty())
            {
                migration
                    .downs
                    .push(self.script(directory, ScriptKind::Bookkeeping, delete, span));
            }
        }
    }

    fn script(
        &self,
        directory: &Directory<'_>,
        kind: ScriptKind,
        sql: String,
        span: Span,
    ) -> Script {
        let sql = MappedText::computed(sql, span);
        let statements = text::split_plain(&sql, directory.conditions.engine).statements;
        Script::new(
            format!("the records in `{}`", self.name),
            kind,
            span,
            statements,
        )
    }
}

/// Replaces the placeholders in one pass, so that none is found in a migration's own name.
fn fill(template: &str, directory: &Directory<'_>, migration: &Migration, number: usize) -> String {
    let path = directory.session.files.file_name(migration.span.file);
    let file = path.rsplit('/').next().unwrap_or_default();
    let mut sql = String::new();
    for piece in template.split(['{', '}']) {
        if let Some((_, value)) = migration.record.iter().find(|(name, _)| *name == piece) {
            sql += value;
            continue;
        }
        match piece {
            "version" => sql += &quote_text(&migration.version),
            "description" => sql += &quote_text(&migration.description),
            "file" => sql += &quote_text(file),
            "number" => sql += &number.to_string(),
            text => sql += text,
        }
    }
    sql
}

/// Whether some SQL has a `CREATE TABLE` for a table of this name, in any schema.
pub fn creates_table(sql: &str, name: &str, engine: Engine) -> bool {
    if !sql.to_ascii_lowercase().contains(name) {
        return false;
    }
    let all: Vec<_> = text::tokens(sql, engine).collect();
    for start in 0..all.len() {
        let mut cursor = Cursor::new(&all[start..], engine);
        if !cursor.eat("create table") {
            continue;
        }
        cursor.eat("if not exists");
        if cursor.dotted().last().is_some_and(|last| last.name == name) {
            return true;
        }
    }
    false
}

/// Makes statements find the table where a new connection would, whatever `search_path` a
/// migration has left. They must hold no `$$`.
pub fn on_default_path(statements: &str, engine: Engine) -> String {
    match engine {
        Engine::Sqlite => statements.into(),
        Engine::Postgres => {
            format!("DO $$ BEGIN SET LOCAL search_path TO DEFAULT; {statements}; END $$")
        }
    }
}
