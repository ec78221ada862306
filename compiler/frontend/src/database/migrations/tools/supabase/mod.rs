//! The Supabase CLI: each file is one pipeline of statements, on a database that the platform has
//! prepared.

mod extensions;
mod platform;

use std::path::{Path, PathBuf};

use planc_ir::suite::Script;
use planc_sql::text::{Cursor, Engine, Statement, Transaction, tokens};

use super::{Sharing, Tool};
use crate::context::host::file_name;
use crate::context::session::Session;
use crate::database::migrations::clue::Clue;
use crate::database::migrations::directory::{Directory, File};
use crate::database::migrations::records::VersionTable;
use crate::database::migrations::{Migration, version};

pub use platform::starts_platform;

pub const TOOL: Tool = Tool {
    name: "Supabase",
    file_naming: "`<digits>_<name>.sql`, directly in the directory",
    locate,
    recognize,
    read,
    version_key: version::exact_key,
    only_engine: Some(Engine::Postgres),
    // The CLI's folder for old or disabled files is no history of its own.
    reads_subfolders: true,
    sharing: Sharing::Nothing,
    version_table,
    ..Tool::USUAL
};

/// The CLI passes over a first `<time>_init.sql` from before this time. Early versions wrote the
/// platform's own schema there.
const END_OF_OLD_INITS: u64 = 20211209000000;

fn locate(session: &Session<'_>, file: &Path) -> Vec<PathBuf> {
    if file.ends_with("supabase/config.toml") && has_files(session, file) {
        return vec![file.with_file_name("migrations")];
    }
    Vec::new()
}

/// A project that only has edge functions may still have an empty folder for migrations.
fn has_files(session: &Session<'_>, config: &Path) -> bool {
    let paths = session.host.list(&config.with_file_name("migrations"));
    paths.is_ok_and(|paths| paths.iter().any(|path| file_name(path).ends_with(".sql")))
}

/// The CLI has no setting for the folder, and `db push` needs no config.
fn recognize(directory: &Directory<'_>) -> Option<Clue> {
    let folder = directory.folder();
    if !folder.ends_with("supabase/migrations") || directory.find("atlas.sum").is_some() {
        return None;
    }
    let config = folder.with_file_name("config.toml");
    if directory.session.host.kind(&config).is_some() {
        return Some(Clue::new(directory.quote(&config)));
    }
    Some(Clue::new("the name of its folder"))
}

fn read(directory: &Directory<'_>) -> Vec<Migration> {
    let mut migrations = Vec::new();
    for (index, file) in directory.top_files().enumerate() {
        let Some((version, description)) = split_name(&file.name) else {
            continue;
        };
        if index == 0 && is_old_init(version, description) {
            continue;
        }
        let mut migration = directory.migration(file, version, description);
        migration.ups.push(read_script(directory, file));
        migrations.push(migration);
    }

    let mut first_scripts = Vec::new();
    if !directory.conditions.has_platform {
        extensions::stand_in(directory, &mut migrations);
        first_scripts = platform::scripts(directory);
    }
    if let Some(first) = migrations.first_mut() {
        first.ups.splice(0..0, first_scripts);
    }
    migrations
}

fn split_name(name: &str) -> Option<(&str, &str)> {
    let (version, description) = name.strip_suffix(".sql")?.split_once('_')?;
    version::is_number(version).then_some((version, description))
}

fn is_old_init(version: &str, description: &str) -> bool {
    description == "init"
        && version.len() == END_OF_OLD_INITS.to_string().len()
        && version
            .parse()
            .is_ok_and(|time: u64| time < END_OF_OLD_INITS)
}

/// A pipeline is an implicit transaction, as one query is. The difference is at its start, where
/// PostgreSQL runs and commits each statement that cannot be in a transaction.
fn read_script(directory: &Directory<'_>, file: &File) -> Script {
    let mut script = directory.script(file, Transaction::None);
    script.statements = directory.one_query(directory.read(file));
    for statement in &mut script.statements {
        statement.is_joined = false;
        if !commits_at_once(statement) {
            break;
        }
    }
    script
}

fn commits_at_once(statement: &Statement) -> bool {
    let words: Vec<_> = tokens(&statement.sql, Engine::Postgres).collect();
    Cursor::new(&words, Engine::Postgres).is_at_any(&[
        "create index concurrently",
        "create unique index concurrently",
        "drop index concurrently",
        "reindex index concurrently",
        "reindex table concurrently",
        "vacuum",
    ])
}

fn version_table(_directory: &Directory<'_>) -> Option<VersionTable> {
    const TABLE: &str = "supabase_migrations.schema_migrations";
    Some(VersionTable {
        name: "schema_migrations".into(),
        create: format!(
            "CREATE SCHEMA IF NOT EXISTS supabase_migrations; \
             CREATE TABLE IF NOT EXISTS {TABLE} \
             (version text PRIMARY KEY, statements text[], name text)"
        ),
        insert: format!(
            "INSERT INTO {TABLE} (version, name) VALUES ({{version}}, {{description}})"
        ),
        delete: format!("DELETE FROM {TABLE} WHERE version = {{version}}"),
    })
}
