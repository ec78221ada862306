//! Cloudflare D1, as wrangler migrates it: each file is one transaction, with foreign keys on.

mod wrangler;

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use planc_ir::suite::Script;
use planc_sql::text::{Engine, Statement, Transaction, quote_name, quote_text, tokens};
use planc_syntax::diagnostic::{Code, Diagnostic};

use super::{DuplicateVersions, Sharing, Tool, drizzle, prisma};
use crate::context::session::Session;
use crate::database::migrations::clue::{Clue, Language};
use crate::database::migrations::directory::{Directory, File, invalid_migration};
use crate::database::migrations::records::VersionTable;
use crate::database::migrations::version::{self, Number};
use crate::database::migrations::{Migration, javascript};
use wrangler::Database;

pub const TOOL: Tool = Tool {
    name: "D1",
    file_naming: "`<name>.sql`, directly in the directory, or as `migrations_pattern` says",
    locate,
    recognize,
    read,
    version_key: version::exact_key,
    duplicate_versions: DuplicateVersions::Harmless,
    only_engine: Some(Engine::Sqlite),
    sharing: Sharing::Nothing,
    enforces_foreign_keys: Some(true),
    version_table,
    ..Tool::USUAL
};

const TRANSACTION_WORDS: [&str; 6] = ["begin", "commit", "end", "release", "rollback", "savepoint"];

fn locate(session: &Session<'_>, file: &Path) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for database in wrangler::databases_in(session, file) {
        let files = session.host.walk(&database.folder).unwrap_or_default();
        if files
            .iter()
            .any(|file| file.extension() == Some("sql".as_ref()))
        {
            folders.push(database.folder);
        }
    }
    folders
}

fn recognize(directory: &Directory<'_>) -> Option<Clue> {
    let database = database_of(directory)?;
    // A worker may bind a D1 database, and keep another engine's migrations in the default folder.
    let generator = (prisma::TOOL.recognize)(directory).or((drizzle::TOOL.recognize)(directory));
    if let Some(language) = generator.and_then(|clue| clue.language)
        && language != Language::Sql(Engine::Sqlite)
    {
        return None;
    }
    let config = directory.quote(&database.config);
    Some(Clue::new(format!("`d1_databases` in {config}")))
}

fn database_of(directory: &Directory<'_>) -> Option<Database> {
    let databases = wrangler::databases_near(directory.session, directory.folder());
    databases
        .into_iter()
        .find(|database| database.folder == directory.folder())
}

fn read(directory: &Directory<'_>) -> Vec<Migration> {
    let matcher = match matcher(directory) {
        Ok(matcher) => matcher,
        Err(error) => {
            directory.excuse_files("");
            directory.session.report(error);
            return Vec::new();
        }
    };
    let mut files: Vec<&File> = directory
        .files()
        .filter(|file| matcher.is_match(&file.name) && !file.base_name().starts_with('.'))
        .collect();
    files.sort_by_cached_key(|file| file.name.split('/').map(order).collect::<Vec<_>>());

    let mut migrations = Vec::new();
    for file in files {
        let name = javascript::migration_folder(file).unwrap_or(file.name.trim_end_matches(".sql"));
        migrations.push(Migration {
            ups: vec![read_script(directory, file)],
            record: vec![("path", quote_text(&file.name))],
            ..directory.migration(file, name, "")
        });
    }
    javascript::shorten_versions(&mut migrations);

    for database in wrangler::databases_near(directory.session, directory.folder()) {
        if let Ok(inner) = database.folder.strip_prefix(directory.folder())
            && database.folder != directory.folder()
        {
            directory.excuse_files(&format!("{}/", inner.display()));
        }
    }
    migrations
}

/// Matches the names of the migrations, from the directory.
fn matcher(directory: &Directory<'_>) -> Result<GlobMatcher, Diagnostic> {
    let pattern = match database_of(directory).and_then(|database| database.pattern) {
        None => "*.sql".to_owned(),
        Some(pattern) => match pattern.strip_prefix(directory.folder()) {
            Ok(inside) => inside.to_string_lossy().into_owned(),
            Err(_) => {
                return Err(bad_pattern(
                    directory,
                    "must start with its `migrations_dir`",
                ));
            }
        },
    };
    match GlobBuilder::new(&pattern).literal_separator(true).build() {
        Ok(glob) => Ok(glob.compile_matcher()),
        Err(error) => Err(bad_pattern(
            directory,
            &format!("cannot be read: {}", error.kind()),
        )),
    }
}

fn bad_pattern(directory: &Directory<'_>, reason: &str) -> Diagnostic {
    let folder = directory.quote(directory.folder());
    let message = format!("the `migrations_pattern` for {folder} {reason}");
    Diagnostic::error(Code::InvalidMigration, None, message)
}

/// One part of a path goes by the number at its start. Parts with none come last.
fn order(part: &str) -> (bool, Number, String) {
    let digits = part.split(|c: char| !c.is_ascii_digit()).next();
    let digits = digits.unwrap_or_default();
    (digits.is_empty(), Number::new(digits), part.to_owned())
}

fn read_script(directory: &Directory<'_>, file: &File) -> Script {
    let mut script = directory.script(file, Transaction::Exclusive);
    let mut statements = directory.one_query(directory.read(file));
    // wrangler takes off the transaction that `sqlite3 .dump` writes, in just this spelling.
    if remove_first(&mut statements, "BEGIN TRANSACTION;") {
        remove_first(&mut statements, "COMMIT;");
    }
    if let Some(refused) = statements.iter().find(|one| controls_transaction(one)) {
        let message = "D1 refuses statements that control transactions";
        let error = invalid_migration(refused.sql.span(), message)
            .help("remove them: each file is a transaction already");
        directory.reject(&mut script, error);
    }
    statements.retain(|statement| !controls_transaction(statement));
    for statement in &mut statements {
        statement.is_joined = false;
    }
    script.statements = statements;
    script
}

/// Whether there was such a statement.
fn remove_first(statements: &mut Vec<Statement>, sql: &str) -> bool {
    let Some(index) = statements.iter().position(|one| &*one.sql == sql) else {
        return false;
    };
    statements.remove(index);
    true
}

fn controls_transaction(statement: &Statement) -> bool {
    let first = tokens(&statement.sql, Engine::Sqlite).next();
    first.is_some_and(|word| word.is_any(&TRANSACTION_WORDS))
}

fn version_table(directory: &Directory<'_>) -> Option<VersionTable> {
    let configured = database_of(directory).and_then(|database| database.table);
    let name = configured.unwrap_or_else(|| "d1_migrations".into());
    let table = quote_name(&name);
    Some(VersionTable {
        name,
        create: format!(
            "CREATE TABLE IF NOT EXISTS {table} (id INTEGER PRIMARY KEY AUTOINCREMENT, \
             name TEXT UNIQUE, applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP NOT NULL);"
        ),
        insert: format!("INSERT INTO {table} (name) VALUES ({{path}});"),
        delete: String::new(),
    })
}
