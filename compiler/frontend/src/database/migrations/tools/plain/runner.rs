//! What a program's source shows of a migration runner of its own.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use globset::Glob;
use planc_sql::parse::grammar::is_well_formed;
use planc_sql::text::{Cursor, Engine, Kind, Token, tokens};

use crate::context::host::file_name;
use crate::database::migrations::clue::Clue;
use crate::database::migrations::directory::Directory;
use crate::database::migrations::records::{VersionTable, creates_table};
use crate::database::migrations::tools::golang_migrate;

/// Parts of the paths of Go modules that run `.up.sql` files.
const GO_RUNNERS: [&str; 3] = ["golang-migrate", "mattes/migrate", "ptah"];

const MANIFESTS: [&str; 4] = ["Cargo.toml", "go.mod", "package.json", "pyproject.toml"];
const SOURCE_ENDINGS: [&str; 6] = [".go", ".js", ".mjs", ".py", ".rs", ".ts"];

/// Parts of the names that runners give their tables.
const TABLE_WORDS: [&str; 4] = [
    "migration",
    "schema_version",
    "schema_history",
    "db_version",
];

/// A table whose name follows one of these must be there already.
const USES: [&str; 5] = ["from", "into", "join", "update", "alter table"];

/// A Go program that embeds `.up.sql` files, and has no library to run them, runs them itself. One
/// that does not embed them may well leave them to golang-migrate's command.
pub fn recognize(directory: &Directory<'_>) -> Option<Clue> {
    let has_pairs = golang_migrate::names_every_file(directory)
        && directory
            .top_files()
            .any(golang_migrate::is_named_unlike_ptah);
    if !has_pairs || directory.find("atlas.sum").is_some() {
        return None;
    }
    let manifest = directory.nearest("go.mod")?;
    let modules = text_of(directory, &manifest);
    if GO_RUNNERS.iter().any(|runner| modules.contains(runner)) {
        return None;
    }
    let source = embedding_source(directory, manifest.parent()?)?;
    let reason = format!(
        "{}, which embeds them for a runner of its own",
        directory.quote(&source)
    );
    Some(Clue::new(reason))
}

/// The Go file of a module that embeds the directory. It can only be in or above the directory.
fn embedding_source(directory: &Directory<'_>, module: &Path) -> Option<PathBuf> {
    let first_file = directory.top_files().find(|file| file.is_sql())?;
    let migration = directory.folder().join(&first_file.name);
    let above = directory.folder().ancestors();
    for folder in above.take_while(|folder| folder.starts_with(module)) {
        let relative = migration.strip_prefix(folder).ok()?;
        for path in directory.session.host.list(folder).ok()? {
            let name = file_name(&path);
            let is_program = name.ends_with(".go") && !name.ends_with("_test.go");
            if is_program && embeds(&text_of(directory, &path), relative) {
                return Some(path);
            }
        }
    }
    None
}

/// A pattern of `//go:embed` takes a file if it matches the file or a folder that holds it.
fn embeds(source: &str, file: &Path) -> bool {
    let patterns = source
        .lines()
        .filter_map(|line| line.trim_start().strip_prefix("//go:embed "))
        .flat_map(str::split_whitespace);
    for written in patterns {
        let pattern = written.trim_matches(['"', '`']).trim_start_matches("all:");
        let Ok(glob) = Glob::new(pattern) else {
            continue;
        };
        let matcher = glob.compile_matcher();
        if file.ancestors().any(|path| matcher.is_match(path)) {
            return true;
        }
    }
    false
}

/// The runner's table, if a migration uses it and none creates it, as the program's source defines
/// it. What the runner writes there is not known, so the table stays empty.
pub fn version_table(directory: &Directory<'_>) -> Option<VersionTable> {
    let name = missing_table(directory)?;
    let manifests = MANIFESTS.iter().filter_map(|name| directory.nearest(name));
    let manifest = manifests.max_by_key(|path| path.iter().count())?;

    let engine = directory.conditions.engine;
    let mut found = Vec::new();
    for path in directory.session.files.walk(manifest.parent()?).ok()? {
        let file = file_name(&path);
        if SOURCE_ENDINGS.iter().any(|ending| file.ends_with(ending)) {
            found.extend(definitions(&text_of(directory, &path), &name, engine));
        }
    }
    // Of several definitions, nothing tells which is the runner's.
    found.dedup();
    let [create] = <[String; 1]>::try_from(found).ok()?;
    Some(VersionTable {
        name,
        create,
        insert: String::new(),
        delete: String::new(),
    })
}

/// A table that is named as a runner's, and that the migrations take to be there.
fn missing_table(directory: &Directory<'_>) -> Option<String> {
    let engine = directory.conditions.engine;
    let files = directory.top_files().filter(|file| file.is_sql());
    let texts: Vec<&str> = files.map(|file| &**directory.peek(file)).collect();

    let mut seen = HashSet::new();
    for text in &texts {
        if !has_table_word(text) {
            continue;
        }
        let all: Vec<_> = tokens(text, engine).collect();
        for at in 0..all.len() {
            if !matches!(all[at].kind, Kind::Word | Kind::QuotedName) {
                continue;
            }
            let Some(ident) = Cursor::new(&all[at..], engine).ident() else {
                continue;
            };
            let name = ident.name.to_string();
            if !has_table_word(&name) || !seen.insert(name.clone()) {
                continue;
            }
            let is_created = texts.iter().any(|text| creates_table(text, &name, engine));
            if ends_with_use(&all[..at], engine) && !is_created {
                return Some(name);
            }
        }
    }
    None
}

fn has_table_word(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    TABLE_WORDS.iter().any(|word| text.contains(word))
}

fn ends_with_use(before: &[Token<'_>], engine: Engine) -> bool {
    USES.iter().any(|phrase| {
        let start = before.len().saturating_sub(phrase.split(' ').count());
        Cursor::new(&before[start..], engine).is_at(phrase)
    })
}

/// Each `CREATE TABLE IF NOT EXISTS` of a table in a program's source, if the engine can read it.
/// A runner starts again and again on one database, so it cannot do without those words.
fn definitions(source: &str, name: &str, engine: Engine) -> Vec<String> {
    const START: &str = "create table if not exists";
    let mut found = Vec::new();
    for (start, _) in source.to_ascii_lowercase().match_indices(START) {
        if let Some(sql) = through_first_group(&source[start..], engine)
            && creates_table(sql, name, engine)
            && is_well_formed(sql, engine)
        {
            found.push(sql.to_owned());
        }
    }
    found
}

/// The text up to the bracket that closes its first opening one.
fn through_first_group(text: &str, engine: Engine) -> Option<&str> {
    let mut depth = 0;
    for token in tokens(text, engine) {
        match token.text {
            "(" => depth += 1,
            ")" if depth == 1 => return Some(&text[..token.range().end]),
            ")" => depth -= 1,
            _ => {}
        }
    }
    None
}

/// A source file that cannot be read shows nothing, and is not planc's to report.
fn text_of(directory: &Directory<'_>, path: &Path) -> String {
    let bytes = directory.session.host.read(path).unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}
