//! Diesel: a folder for each migration, whose `up.sql` and `down.sql` go to the driver whole.

mod functions;

use planc_ir::suite::Script;
use planc_sql::text::{Engine, Transaction};
use planc_syntax::diagnostic::Diagnostic;
use planc_syntax::toml;

use super::{Evidence, Package, Recording, Sign, Tool};
use crate::context::Fields;
use crate::database::migrations::directory::{Directory, File, invalid_migration};
use crate::database::migrations::records::VersionTable;
use crate::database::migrations::{Migration, version};

pub const TOOL: Tool = Tool {
    name: "Diesel",
    file_naming: "`<version>_<name>/up.sql` and `down.sql`",
    packages: &[Package {
        manifest: "Cargo.toml",
        name: "diesel",
        takes: |file| matches!(file.name.split_once('/'), Some((_, "up.sql"))),
    }],
    signs: &[Sign {
        evidence: Evidence::OwnName,
        matches: |_, file| file.name.ends_with("/up.sql"),
    }],
    read,
    version_key,
    enforces_foreign_keys: Some(false),
    version_table,
    recording: Recording::InTransaction,
    ..Tool::USUAL
};

/// Diesel drops the dashes of a version such as `2024-01-31-120000`.
fn version_key(version: &str) -> String {
    version.replace('-', "")
}

fn version_table(directory: &Directory<'_>) -> Option<VersionTable> {
    let engine = directory.conditions.engine;
    let insert = "INSERT INTO __diesel_schema_migrations (version) VALUES ({version})";
    let delete = "DELETE FROM __diesel_schema_migrations WHERE version = {version}";
    Some(VersionTable {
        name: "__diesel_schema_migrations".into(),
        create: "CREATE TABLE IF NOT EXISTS __diesel_schema_migrations \
                 (version VARCHAR(50) PRIMARY KEY NOT NULL, \
                 run_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP)"
            .into(),
        insert: without_triggers(insert, engine),
        delete: without_triggers(delete, engine),
    })
}

/// A program that embeds Diesel may guard the table with a trigger that only it gets past.
fn without_triggers(statement: &str, engine: Engine) -> String {
    match engine {
        Engine::Sqlite => statement.into(),
        Engine::Postgres => format!(
            "ALTER TABLE __diesel_schema_migrations DISABLE TRIGGER USER; {statement}; \
             ALTER TABLE __diesel_schema_migrations ENABLE TRIGGER USER"
        ),
    }
}

fn read(directory: &Directory<'_>) -> Vec<Migration> {
    let mut migrations = Vec::new();
    for file in directory.files() {
        if let Some((folder, "up.sql")) = file.name.split_once('/') {
            migrations.push(read_migration(directory, folder, file));
        }
    }
    if let Err(error) = check_each_folder_has_an_up(directory) {
        for migration in &mut migrations {
            directory.reject(&mut migration.ups[0], error.clone());
        }
    }
    migrations.sort_by(|one, other| one.version.cmp(&other.version));
    if directory.conditions.engine == Engine::Postgres
        && let Some(setup) = functions::initial_setup(&migrations)
    {
        migrations.insert(0, setup);
    }
    migrations
}

fn read_migration(directory: &Directory<'_>, folder: &str, up: &File) -> Migration {
    let transaction = transaction(directory, folder);
    let mut downs = Vec::new();
    // Diesel refuses to run an empty down, which is how people say that there is no way back.
    if let Some(down) = directory.find(&format!("{folder}/down.sql"))
        && !directory.read(down).is_empty()
    {
        downs.push(read_script(directory, down, transaction));
    }
    let ups = vec![read_script(directory, up, transaction)];
    let (version, description) = version::split_name(folder);
    Migration {
        ups,
        downs,
        ..directory.migration(up, &version_key(version), description)
    }
}

fn check_each_folder_has_an_up(directory: &Directory<'_>) -> Result<(), Diagnostic> {
    for file in directory.files() {
        if let Some((folder, _)) = file.name.split_once('/')
            && directory.find(&format!("{folder}/up.sql")).is_none()
        {
            let message = format!("Diesel refuses a folder with no `up.sql`, as `{folder}` is");
            return Err(invalid_migration(directory.read(file).span(), message));
        }
    }
    Ok(())
}

fn read_script(directory: &Directory<'_>, file: &File, transaction: Transaction) -> Script {
    let text = directory.read(file);
    let mut script = directory.script(file, transaction);
    script.statements = directory.one_query(text);
    if directory.conditions.engine == Engine::Sqlite {
        functions::expand_calls(&mut script);
    }
    if text.is_empty() {
        let error = invalid_migration(text.span(), "Diesel refuses to run an empty file");
        directory.reject(&mut script, error.help("a comment is enough"));
    }
    script
}

/// A migration has a transaction unless it has a `metadata.toml`. If that file lacks
/// `run_in_transaction`, Diesel takes the key for false.
fn transaction(directory: &Directory<'_>, folder: &str) -> Transaction {
    let Some(metadata) = directory.find(&format!("{folder}/metadata.toml")) else {
        return Transaction::Plain;
    };
    match read_run_in_transaction(directory, metadata) {
        Some(true) => Transaction::Plain,
        Some(false) | None => Transaction::None,
    }
}

fn read_run_in_transaction(directory: &Directory<'_>, metadata: &File) -> Option<bool> {
    let session = directory.session;
    let document = session.accept(toml::parse(directory.read(metadata)))?;
    Fields::of(session, &document, "`metadata.toml`")?.bool("run_in_transaction")
}
