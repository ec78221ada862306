//! Prisma Migrate: a folder for each migration, whose `migration.sql` gets no transaction.

use std::path::{Path, PathBuf};

use planc_sql::parse::grammar::is_read_by_sqlparser;
use planc_sql::text::{Engine, Statement, Transaction};
use planc_syntax::diagnostic::Diagnostic;
use planc_syntax::toml;

use super::{DuplicateVersions, Evidence, Package, Recording, Sign, Tool};
use crate::context::host::{PathKind, file_name};
use crate::context::session::Session;
use crate::database::migrations::clue::{Clue, Language};
use crate::database::migrations::directory::{Directory, File, invalid_migration};
use crate::database::migrations::javascript::{self, migration_folder};
use crate::database::migrations::manifest::Release;
use crate::database::migrations::records::VersionTable;
use crate::database::migrations::{Migration, version};

pub const TOOL: Tool = Tool {
    name: "Prisma",
    file_naming: "`<name>/migration.sql`",
    locate,
    recognize,
    packages: &[Package {
        manifest: "package.json",
        name: "prisma",
        takes: |file| migration_folder(file).is_some(),
    }],
    signs: &[Sign {
        evidence: Evidence::LikelyName,
        matches: |_, file| migration_folder(file).is_some(),
    }],
    read,
    version_key: version::exact_key,
    duplicate_versions: DuplicateVersions::Harmless,
    reads_subfolders: true,
    version_table,
    recording: Recording::OnConnection,
    ..Tool::USUAL
};

const LOCK: &str = "migration_lock.toml";

/// Earlier releases sort the folders by their bytes.
const SORTS_BY_LOCALE_SINCE: Release = Release(6, 6);
/// Earlier releases send every file to PostgreSQL as one query.
const SPLITS_FILES_SINCE: Release = Release(7, 4);

fn locate(session: &Session<'_>, file: &Path) -> Vec<PathBuf> {
    if file_name(file) != LOCK {
        return Vec::new();
    }
    let Some(folder) = file.parent() else {
        return Vec::new();
    };
    let host = session.host;
    let entries = host.list(folder).unwrap_or_default();
    let has_migrations = entries
        .iter()
        .any(|entry| host.kind(entry) == Some(PathKind::Folder));
    if !has_migrations {
        return Vec::new();
    }
    vec![folder.to_owned()]
}

fn recognize(directory: &Directory<'_>) -> Option<Clue> {
    let lock = directory.find(LOCK)?;
    Some(Clue {
        reason: format!("`{LOCK}`"),
        language: provider(directory, lock),
    })
}

fn provider(directory: &Directory<'_>, lock: &File) -> Option<Language> {
    let document = toml::parse(directory.peek(lock)).ok()?;
    Language::of_engine(document.get("provider")?.text()?)
}

fn pinned_release(directory: &Directory<'_>) -> Option<Release> {
    let requirement = javascript::requirement(directory, "prisma")
        .or_else(|| javascript::requirement(directory, "@prisma/client"))?;
    match requirement.as_str() {
        "latest" | "*" => Some(Release(u32::MAX, 0)),
        range => Release::lowest(range),
    }
}

fn read(directory: &Directory<'_>) -> Vec<Migration> {
    let release = pinned_release(directory);
    let mut migrations = Vec::new();
    for file in directory.files() {
        if let Some(folder) = migration_folder(file) {
            let mut script = directory.script(file, Transaction::None);
            script.statements = statements(directory, file, release);
            migrations.push(Migration {
                ups: vec![script],
                ..javascript::named_migration(directory, file, folder)
            });
        }
    }
    if release.is_some_and(|release| release < SORTS_BY_LOCALE_SINCE) {
        migrations.sort_by(|one, other| one.version.cmp(&other.version));
    } else {
        migrations.sort_by_cached_key(|migration| javascript::locale_key(&migration.version));
    }
    javascript::shorten_versions(&mut migrations);

    if let Err(error) = check_each_folder_has_a_migration(directory) {
        directory.reject_directory(&mut migrations, error);
    }
    migrations
}

/// Prisma finds the ends of statements with the `sqlparser` crate, and sends the file whole if that
/// crate cannot read all of it.
fn statements(directory: &Directory<'_>, file: &File, release: Option<Release>) -> Vec<Statement> {
    let mut statements = directory.one_query(directory.read(file));
    let is_split = directory.conditions.engine == Engine::Postgres
        && release.is_some_and(|release| release >= SPLITS_FILES_SINCE)
        && statements
            .iter()
            .all(|statement| is_read_by_sqlparser(&statement.sql));
    if is_split {
        for statement in &mut statements {
            statement.is_joined = false;
        }
    }
    statements
}

fn check_each_folder_has_a_migration(directory: &Directory<'_>) -> Result<(), Diagnostic> {
    for file in directory.files() {
        if let Some((folder, _)) = file.name.split_once('/')
            && directory.find(&format!("{folder}/migration.sql")).is_none()
        {
            let message =
                format!("Prisma refuses a folder with no `migration.sql`, as `{folder}` is");
            return Err(invalid_migration(directory.read(file).span(), message));
        }
    }
    Ok(())
}

fn version_table(directory: &Directory<'_>) -> Option<VersionTable> {
    let columns = match directory.conditions.engine {
        Engine::Postgres => {
            "id varchar(36) PRIMARY KEY, checksum varchar(64) NOT NULL, finished_at timestamptz, \
             migration_name varchar(255) NOT NULL, logs text, rolled_back_at timestamptz, \
             started_at timestamptz NOT NULL DEFAULT now(), \
             applied_steps_count integer NOT NULL DEFAULT 0"
        }
        Engine::Sqlite => {
            "id TEXT PRIMARY KEY NOT NULL, checksum TEXT NOT NULL, finished_at DATETIME, \
             migration_name TEXT NOT NULL, logs TEXT, rolled_back_at DATETIME, \
             started_at DATETIME NOT NULL DEFAULT current_timestamp, \
             applied_steps_count INTEGER UNSIGNED NOT NULL DEFAULT 0"
        }
    };
    Some(VersionTable {
        name: "_prisma_migrations".into(),
        create: format!("CREATE TABLE IF NOT EXISTS _prisma_migrations ({columns});"),
        insert: "INSERT INTO _prisma_migrations \
                 (id, checksum, finished_at, migration_name, applied_steps_count) \
                 VALUES ('{number}', {sha256}, current_timestamp, {name}, 1);"
            .into(),
        delete: String::new(),
    })
}
