//! sqlx: numbered files, with or without downs, each of which goes to the driver whole.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use planc_ir::suite::{Script, ScriptKind};
use planc_sql::text::{Engine, Transaction, quote_name};
use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::text::MappedText;
use planc_syntax::toml;
use planc_syntax::yaml::Node;

use super::{Direction, Package, Recording, Tool};
use crate::context::host::{file_name, resolve};
use crate::context::session::Session;
use crate::database::migrations::Migration;
use crate::database::migrations::clue::Clue;
use crate::database::migrations::directive::{line_span, lines};
use crate::database::migrations::directory::{Directory, File, invalid_migration};
use crate::database::migrations::manifest::Release;
use crate::database::migrations::records::VersionTable;
use crate::database::migrations::table_name::{TableName, identifier};

pub const TOOL: Tool = Tool {
    name: "sqlx",
    file_naming: "`<number>_<name>.sql`, or `.up.sql` and `.down.sql`, directly in the directory",
    locate,
    recognize,
    packages: &[Package {
        manifest: "Cargo.toml",
        name: "sqlx",
        takes: is_numbered,
    }],
    read,
    enforces_foreign_keys: Some(true),
    version_table,
    recording: Recording::InTransaction,
    ..Tool::USUAL
};

const CONFIG: &str = "sqlx.toml";
const DEFAULT_FOLDER: &str = "migrations";
const NO_TRANSACTION: &str = "-- no-transaction";

/// The table `[migrate]` of `sqlx.toml`.
struct Config {
    path: PathBuf,
    folder: PathBuf,
    table: Option<String>,
    /// The schemas that the tool creates before the first migration.
    schemas: Vec<String>,
    /// `unrecognized-sql-files` lets other SQL lie among the migrations.
    allows_other_sql: bool,
}

impl Config {
    /// `None` if the file says nothing of migrations.
    fn read(session: &Session<'_>, path: &Path) -> Result<Option<Config>, Diagnostic> {
        let document = toml::parse(&session.files.read(path, None)?)?;
        let Some(migrate) = document.get("migrate") else {
            return Ok(None);
        };
        if migrate.entries().is_none() {
            return Err(invalid_migration(migrate.span, "`migrate` must be a table"));
        }
        let folder = setting(migrate, "migrations-dir")?;
        let allows_other_sql = match migrate.get("unrecognized-sql-files") {
            Some(value) => allows_other_sql(value)?,
            None => false,
        };
        let beside = path.parent().unwrap_or(path);
        Ok(Some(Config {
            path: path.to_owned(),
            folder: resolve(beside, folder.as_deref().unwrap_or(DEFAULT_FOLDER)),
            table: setting(migrate, "table-name")?,
            schemas: schemas(migrate)?,
            allows_other_sql,
        }))
    }

    /// The config that points to the directory, if one does. [`read`] reports a broken one.
    fn of(directory: &Directory<'_>) -> Option<Config> {
        let config = Config::read(directory.session, &directory.nearest(CONFIG)?).ok()??;
        (config.folder == directory.folder()).then_some(config)
    }
}

fn setting(migrate: &Node, key: &str) -> Result<Option<String>, Diagnostic> {
    let Some(value) = migrate.get(key) else {
        return Ok(None);
    };
    match string(value) {
        Some(text) => Ok(Some(text)),
        None => Err(invalid_migration(
            value.span,
            format!("`{key}` must be a string"),
        )),
    }
}

fn schemas(migrate: &Node) -> Result<Vec<String>, Diagnostic> {
    let Some(value) = migrate.get("create-schemas") else {
        return Ok(Vec::new());
    };
    value
        .items()
        .and_then(|items| items.iter().map(string).collect())
        .ok_or_else(|| invalid_migration(value.span, "`create-schemas` must be a list of strings"))
}

fn allows_other_sql(value: &Node) -> Result<bool, Diagnostic> {
    match string(value).as_deref() {
        Some("error") => Ok(false),
        Some("warn" | "ignore") => Ok(true),
        _ => {
            let message = "`unrecognized-sql-files` must be `error`, `warn` or `ignore`";
            Err(invalid_migration(value.span, message))
        }
    }
}

/// The nearest config and its mistake, if it has one.
fn broken_config(directory: &Directory<'_>) -> Option<(PathBuf, Diagnostic)> {
    let path = directory.nearest(CONFIG)?;
    let mistake = Config::read(directory.session, &path).err()?;
    Some((path, mistake))
}

fn string(node: &Node) -> Option<String> {
    Some(node.text()?.to_string())
}

fn locate(session: &Session<'_>, file: &Path) -> Vec<PathBuf> {
    if file_name(file) == CONFIG
        && let Ok(Some(config)) = Config::read(session, file)
    {
        return vec![config.folder];
    }
    Vec::new()
}

fn recognize(directory: &Directory<'_>) -> Option<Clue> {
    let path = match broken_config(directory) {
        // Where a broken config points is unknown, so it claims what might be its directory.
        Some((path, _)) if directory.top_files().any(is_numbered) => path,
        _ => Config::of(directory)?.path,
    };
    let dependency = directory.dependency("Cargo.toml", "sqlx");
    Some(Clue {
        reason: directory.quote(&path),
        language: dependency.and_then(|dependency| dependency.language()),
    })
}

/// The rows have an empty checksum.
fn version_table(directory: &Directory<'_>) -> Option<VersionTable> {
    let written = Config::of(directory).and_then(|config| config.table);
    let name = TableName::parse(written.as_deref().unwrap_or("_sqlx_migrations"));
    let table = name.sql;
    let (time, bytes, no_bytes) = match directory.conditions.engine {
        Engine::Postgres => ("timestamptz", "bytea", "''"),
        Engine::Sqlite => ("timestamp", "blob", "x''"),
    };
    Some(VersionTable {
        name: name.bare,
        create: format!(
            "{}CREATE TABLE IF NOT EXISTS {table} (version bigint PRIMARY KEY, \
             description text NOT NULL, installed_on {time} NOT NULL DEFAULT CURRENT_TIMESTAMP, \
             success boolean NOT NULL, checksum {bytes} NOT NULL, execution_time bigint NOT NULL)",
            create_schemas(directory)
        ),
        insert: format!(
            "INSERT INTO {table} (version, description, success, checksum, execution_time) \
             VALUES ({{version}}, replace({{description}}, '_', ' '), true, {no_bytes}, 0)"
        ),
        delete: format!("DELETE FROM {table} WHERE version = {{version}}"),
    })
}

/// The SQL for the config's `create-schemas`. It is empty if there is nothing to create.
fn create_schemas(directory: &Directory<'_>) -> String {
    let mut sql = String::new();
    if directory.conditions.engine == Engine::Postgres
        && let Some(config) = Config::of(directory)
    {
        for schema in &config.schemas {
            let schema = quote_name(&identifier(schema));
            sql += &format!("CREATE SCHEMA IF NOT EXISTS {schema};");
        }
    }
    sql
}

/// The parts of `<version>_<description>.sql`, `.up.sql` or `.down.sql`.
struct Name<'a> {
    version: &'a str,
    description: &'a str,
    direction: Direction,
}

impl<'a> Name<'a> {
    fn parse(file: &'a File) -> Option<Self> {
        if !file.is_at_top() {
            return None;
        }
        let (version, rest) = file.name.strip_suffix(".sql")?.split_once('_')?;
        let (description, direction) = match rest.strip_suffix(".down") {
            Some(description) => (description, Direction::Down),
            None => (rest.strip_suffix(".up").unwrap_or(rest), Direction::Up),
        };
        Some(Name {
            version,
            description,
            direction,
        })
    }

    fn number(&self) -> Option<i64> {
        self.version.parse().ok()
    }
}

fn is_numbered(file: &File) -> bool {
    Name::parse(file).is_some_and(|name| name.number().is_some())
}

fn read(directory: &Directory<'_>) -> Vec<Migration> {
    let mut ups = Vec::new();
    let mut downs: BTreeMap<i64, Vec<&File>> = BTreeMap::new();
    let mut mistakes = Vec::new();
    for file in directory.top_files() {
        let Some(name) = Name::parse(file) else {
            if file.is_sql() && refuses_other_sql(directory) {
                let message = "sqlx refuses a `.sql` file that is not named `<number>_<name>.sql`";
                let help = "move it, or set `unrecognized-sql-files = \"ignore\"` in `sqlx.toml`";
                mistakes.push(invalid_migration(directory.read(file).span(), message).help(help));
            }
            continue;
        };
        match (name.number(), name.direction) {
            (Some(number), Direction::Up) => ups.push((number, file, name)),
            (Some(number), Direction::Down) => downs.entry(number).or_default().push(file),
            (None, _) => {
                let message = "sqlx refuses a name that has no 64-bit number before its first `_`";
                mistakes.push(invalid_migration(directory.read(file).span(), message));
            }
        }
    }
    ups.sort_by_key(|(number, _, _)| *number);

    let too_old = release_without_opt_out(directory);
    let mut migrations = Vec::new();
    for (number, file, name) in ups {
        let mut migration = directory.migration(file, name.version, name.description);
        migration.ups.push(script(directory, file, too_old));
        for down in downs.remove(&number).unwrap_or_default() {
            migration.downs.push(script(directory, down, too_old));
        }
        migrations.push(migration);
    }
    if let Some((_, mistake)) = broken_config(directory) {
        mistakes.push(mistake.confined());
    }
    directory.reject_all(&mut migrations, mistakes);
    if let Some(first) = migrations.first_mut() {
        prepend_schemas(directory, first);
    }
    migrations
}

fn prepend_schemas(directory: &Directory<'_>, first: &mut Migration) {
    let sql = create_schemas(directory);
    if sql.is_empty() {
        return;
    }
    let statements = directory.one_query(&MappedText::computed(sql, first.span));
    let name = format!("`create-schemas` in `{CONFIG}`");
    let script = Script::new(name, ScriptKind::Baseline, first.span, statements);
    first.ups.insert(0, script);
}

/// The `N` of the project's sqlx 0.N, if that release ignores `-- no-transaction` on the engine.
fn release_without_opt_out(directory: &Directory<'_>) -> Option<u32> {
    let first_with_opt_out = match directory.conditions.engine {
        Engine::Postgres => 8,
        Engine::Sqlite => 9,
    };
    let requirement = directory.dependency("Cargo.toml", "sqlx")?.version;
    let Release(major, minor) = Release::lowest(&requirement)?;
    (major == 0 && minor < first_with_opt_out).then_some(minor)
}

/// sqlx refuses such a file from 0.9.1 on, unless its config says otherwise.
fn refuses_other_sql(directory: &Directory<'_>) -> bool {
    const FIRST_TO_REFUSE: Release = Release(0, 9);
    if Config::of(directory).is_some_and(|config| config.allows_other_sql) {
        return false;
    }
    let Some(dependency) = directory.dependency("Cargo.toml", "sqlx") else {
        return false;
    };
    if Release::lowest(&dependency.version) < Some(FIRST_TO_REFUSE) {
        return false;
    }
    // With no lock, Cargo takes the newest release that the requirement allows.
    let is_held_back = dependency.version.replace(' ', "").starts_with("=0.9.0")
        || locked_versions(directory)
            .iter()
            .any(|version| version.starts_with("0.9.0"));
    !is_held_back
}

/// The releases of sqlx in the project's `Cargo.lock`, whose mistakes are Cargo's to report.
fn locked_versions(directory: &Directory<'_>) -> Vec<String> {
    let mut versions = Vec::new();
    if let Some(path) = directory.nearest("Cargo.lock")
        && let Ok(text) = directory.session.files.read(&path, None)
        && let Ok(lock) = toml::parse(&text)
        && let Some(packages) = lock.get("package").and_then(Node::items)
    {
        for package in packages {
            if package.get("name").and_then(string).as_deref() == Some("sqlx") {
                versions.extend(package.get("version").and_then(string));
            }
        }
    }
    versions
}

fn script(directory: &Directory<'_>, file: &File, too_old: Option<u32>) -> Script {
    let text = directory.read(file);
    let mut script = directory.script(file, transaction(directory, text, too_old));
    script.statements = directory.one_query(text);
    script
}

/// Warns of a `-- no-transaction` that the tool would pass over.
fn transaction(directory: &Directory<'_>, text: &MappedText, too_old: Option<u32>) -> Transaction {
    let written = lines(text).find(|(_, line)| line.trim_start().starts_with(NO_TRANSACTION));
    let Some((offset, line)) = written else {
        return Transaction::Plain;
    };
    let help = match too_old {
        Some(release) => format!("sqlx 0.{release} does not know it on this engine"),
        None if text.starts_with(NO_TRANSACTION) => return Transaction::None,
        None => "it must be the very start of the file".into(),
    };
    let span = line_span(text, offset, line);
    let message = format!("`{NO_TRANSACTION}` has no effect here");
    let warning = Diagnostic::warning(Code::InactiveDirective, span, message);
    directory.session.report(warning.help(help));
    Transaction::Plain
}
