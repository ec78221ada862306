//! refinery: `V` and `U` files in numeric order at any depth. Both go forward; there are no downs.

use std::path::{Path, PathBuf};

use planc_sql::text::Transaction;
use planc_syntax::diagnostic::Diagnostic;
use planc_syntax::toml;

use super::{Package, Recording, Tool};
use crate::context::host::file_name;
use crate::context::session::Session;
use crate::database::migrations::Migration;
use crate::database::migrations::clue::{Clue, Language};
use crate::database::migrations::directory::{Directory, File, invalid_migration};
use crate::database::migrations::records::VersionTable;
use crate::database::migrations::version::{Number, is_number};

pub const TOOL: Tool = Tool {
    name: "refinery",
    file_naming: "`V<number>__<name>.sql` or `U<number>__<name>.sql`, \
                  with only letters, digits and `_` in the name",
    locate,
    recognize,
    packages: &[Package {
        manifest: "Cargo.toml",
        name: "refinery",
        takes: |file| parse_name(file).is_some(),
    }],
    read,
    reads_subfolders: true,
    version_table,
    recording: Recording::OnConnection,
    ..Tool::USUAL
};

const CONFIG: &str = "refinery.toml";

/// The config names no folder, so this is the one that the tool's command takes by default.
const DEFAULT_FOLDER: &str = "migrations";

fn locate(_: &Session<'_>, file: &Path) -> Vec<PathBuf> {
    if file_name(file) != CONFIG {
        return Vec::new();
    }
    vec![file.with_file_name(DEFAULT_FOLDER)]
}

fn recognize(directory: &Directory<'_>) -> Option<Clue> {
    let path = config_of(directory)?;
    // A broken config still shows whose directory this is, and `read` reports it.
    let language = match engine_in(directory.session, &path) {
        Ok(engine) => Language::of_engine(&engine),
        Err(_) => None,
    };
    Some(Clue {
        reason: directory.quote(&path),
        language,
    })
}

/// The config beside the directory, if that is the tool's default one.
fn config_of(directory: &Directory<'_>) -> Option<PathBuf> {
    let path = directory.folder().with_file_name(CONFIG);
    let is_default = file_name(directory.folder()) == DEFAULT_FOLDER;
    (is_default && directory.session.host.kind(&path).is_some()).then_some(path)
}

fn engine_in(session: &Session<'_>, config: &Path) -> Result<String, Diagnostic> {
    let text = session.files.read(config, None)?;
    let document = toml::parse(&text)?;
    match document
        .get("main")
        .and_then(|main| main.get("db_type")?.text())
    {
        Some(engine) => Ok(engine.to_string()),
        None => Err(invalid_migration(
            text.span(),
            "refinery needs `db_type` in the table `[main]`",
        )),
    }
}

/// The rows have 0 for a checksum.
fn version_table(directory: &Directory<'_>) -> Option<VersionTable> {
    let needs_64_bits = directory
        .files()
        .filter_map(parse_name)
        .any(|(version, _)| version.parse::<i32>().is_err());
    let integer = if needs_64_bits { "int8" } else { "int4" };
    Some(VersionTable {
        name: "refinery_schema_history".into(),
        create: format!(
            "CREATE TABLE IF NOT EXISTS refinery_schema_history (version {integer} PRIMARY KEY, \
             name varchar(255), applied_on varchar(255), checksum varchar(255))"
        ),
        insert: "INSERT INTO refinery_schema_history (version, name, applied_on, checksum) \
                 VALUES ({version}, {description}, CAST(CURRENT_TIMESTAMP AS text), '0')"
            .into(),
        delete: "DELETE FROM refinery_schema_history WHERE version = {version}".into(),
    })
}

/// The version and the description in `V<version>__<description>.sql` or `.rs`. The tool picks up
/// a version with one dot, only to refuse it.
fn parse_name(file: &File) -> Option<(&str, &str)> {
    let name = file.base_name().strip_prefix(['V', 'U'])?;
    let stem = name.strip_suffix(".sql").or(name.strip_suffix(".rs"))?;
    let (version, description) = stem.split_once("__")?;
    let is_word =
        !description.is_empty() && description.chars().all(|c| c.is_alphanumeric() || c == '_');
    let is_version = version.splitn(2, '.').all(is_number);
    (is_version && is_word).then_some((version, description))
}

fn read(directory: &Directory<'_>) -> Vec<Migration> {
    let is_32_bit = has_32_bit_versions(directory);
    let mut migrations = Vec::new();
    let mut mistakes = Vec::new();
    for file in directory.files() {
        let Some((version, description)) = parse_name(file) else {
            continue;
        };
        let mut migration = directory.migration(file, version, description);
        if version.parse::<i64>().is_err() {
            let message = "refinery refuses a version that is not a whole number of 64 bits";
            mistakes.push(invalid_migration(migration.span, message));
        } else if is_32_bit && version.parse::<i32>().is_err() {
            let message = "refinery refuses a version above 2147483647";
            let help = "turn on its feature `int8-versions`";
            mistakes.push(invalid_migration(migration.span, message).help(help));
        }
        if file.is_sql() {
            let mut up = directory.script(file, Transaction::Plain);
            up.statements = directory.one_query(directory.read(file));
            migration.ups.push(up);
        } else {
            migration.ups.push(directory.foreign_script(file));
        }
        migrations.push(migration);
    }
    migrations.sort_by_cached_key(|migration| Number::new(&migration.version));
    if let Some(config) = config_of(directory)
        && let Err(mistake) = engine_in(directory.session, &config)
    {
        mistakes.push(mistake.confined());
    }
    directory.reject_all(&mut migrations, mistakes);
    migrations
}

/// Whether the project is known to build refinery without the feature for longer versions.
fn has_32_bit_versions(directory: &Directory<'_>) -> bool {
    let Some(dependency) = directory.dependency("Cargo.toml", "refinery") else {
        return false;
    };
    !dependency
        .features
        .iter()
        .any(|name| name == "int8-versions")
}
