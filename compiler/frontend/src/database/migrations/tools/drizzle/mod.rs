//! Drizzle: files that are cut at breakpoints, and all run in one transaction. Before Drizzle 1 a
//! [`journal`] lists them; since then each has a folder.

mod journal;
mod sqlite;
mod table;

use std::path::{Path, PathBuf};

use planc_ir::suite::Script;
use planc_sql::text::{Engine, Transaction};
use planc_syntax::diagnostic::Diagnostic;
use planc_syntax::text::MappedText;

use super::{DuplicateVersions, Evidence, Recording, Sharing, Sign, Tool};
use crate::context::host::file_name;
use crate::context::session::Session;
use crate::database::migrations::clue::{Clue, Language};
use crate::database::migrations::directory::{Directory, File, invalid_migration};
use crate::database::migrations::javascript::{self, migration_folder};
use crate::database::migrations::manifest::Release;
use crate::database::migrations::{Migration, version};
use journal::JOURNAL;

pub const TOOL: Tool = Tool {
    name: "Drizzle",
    file_naming: "`<tag>.sql` for each entry of `meta/_journal.json`, \
                  or `<name>/migration.sql` since Drizzle 1",
    locate,
    recognize,
    // Flat files with breakpoints and no journal are applied by something other than Drizzle.
    signs: &[Sign {
        evidence: Evidence::Marker,
        matches: |directory, file| {
            migration_folder(file).is_some() && directory.peek(file).contains(BREAKPOINT)
        },
    }],
    read,
    version_key: version::exact_key,
    duplicate_versions: DuplicateVersions::Harmless,
    sharing: Sharing::Transaction,
    version_table: table::version_table,
    recording: Recording::OnConnection,
    ..Tool::USUAL
};

const BREAKPOINT: &str = "--> statement-breakpoint";

fn locate(session: &Session<'_>, file: &Path) -> Vec<PathBuf> {
    if file_name(file) != "_journal.json" || !file.ends_with(JOURNAL) {
        return Vec::new();
    }
    // A project that has generated nothing yet has a journal with no entries.
    let text = session.files.peek_text(file).unwrap_or_default();
    match file.ancestors().nth(2) {
        Some(folder) if text.contains("\"tag\"") => vec![folder.to_owned()],
        _ => Vec::new(),
    }
}

fn recognize(directory: &Directory<'_>) -> Option<Clue> {
    let file = directory
        .find(JOURNAL)
        .or_else(|| first_snapshot(directory))?;
    Some(Clue {
        reason: format!("`{}`", file.name),
        language: dialect(directory.peek(file)),
    })
}

fn first_snapshot<'d>(directory: &'d Directory<'_>) -> Option<&'d File> {
    let mut folders = directory.files().filter_map(migration_folder);
    folders.find_map(|folder| directory.find(&format!("{folder}/snapshot.json")))
}

fn dialect(json: &str) -> Option<Language> {
    let document: serde_json::Value = serde_json::from_str(json).ok()?;
    let name = document["dialect"].as_str()?;
    Some(Language::of_engine(name).unwrap_or_else(|| Language::other_engine(name)))
}

fn read(directory: &Directory<'_>) -> Vec<Migration> {
    let mut migrations = match directory.find(JOURNAL) {
        Some(journal) => journal::read(directory, journal),
        None => read_folders(directory),
    };
    javascript::shorten_versions(&mut migrations);
    if let Err(error) = check_layout(directory) {
        directory.reject_directory(&mut migrations, error);
    }
    if directory.conditions.engine == Engine::Sqlite {
        sqlite::follow_driver(directory, &mut migrations);
    }
    for file in directory.files() {
        if let Some(inner) = file.name.strip_suffix(JOURNAL)
            && !inner.is_empty()
        {
            directory.excuse_files(inner);
        }
    }
    migrations
}

fn read_folders(directory: &Directory<'_>) -> Vec<Migration> {
    let mut migrations = Vec::new();
    for file in directory.files() {
        if let Some(folder) = migration_folder(file) {
            let mut migration = read_migration(directory, file, folder);
            let created_at = table::time_in_name(folder, directory.conditions.engine);
            migration.record.push(("created_at", created_at));
            migrations.push(migration);
        }
    }
    migrations.sort_by_cached_key(|migration| javascript::locale_key(&migration.version));
    migrations
}

fn read_migration(directory: &Directory<'_>, file: &File, name: &str) -> Migration {
    Migration {
        ups: vec![read_script(directory, file)],
        ..javascript::named_migration(directory, file, name)
    }
}

fn read_script(directory: &Directory<'_>, file: &File) -> Script {
    let text = directory.read(file);
    let mut script = directory.script(file, Transaction::Plain);
    let remedy = format!("remove the `{BREAKPOINT}` inside it");
    directory.add_pieces(&mut script, text, &pieces(text), TOOL.name, &remedy);
    script
}

/// Drizzle cuts at each breakpoint, even in a string or a comment.
fn pieces(text: &MappedText) -> Vec<MappedText> {
    let mut pieces = Vec::new();
    let mut start = 0;
    for (offset, _) in text.match_indices(BREAKPOINT) {
        pieces.push(text.slice(start..offset));
        start = offset + BREAKPOINT.len();
    }
    pieces.push(text.slice(start..text.len()));
    pieces
}

/// Each release of Drizzle reads one of the two layouts, and refuses the other.
fn check_layout(directory: &Directory<'_>) -> Result<(), Diagnostic> {
    let requirement = javascript::requirement(directory, "drizzle-orm").unwrap_or_default();
    // The layout changed from one beta of Drizzle 1 to another.
    let release = if requirement.contains("beta") {
        None
    } else {
        Release::lowest(&requirement)
    };
    let first_in_folder = directory
        .files()
        .find(|file| migration_folder(file).is_some());

    if let Some(journal) = directory.find(JOURNAL) {
        let wants_folders = match release {
            Some(Release(major, _)) => major >= 1,
            None => first_in_folder.is_some(),
        };
        if !wants_folders {
            return Ok(());
        }
        let message = format!("Drizzle 1 refuses a directory that still has `{JOURNAL}`");
        let error = invalid_migration(directory.read(journal).span(), message);
        return Err(error.help("`drizzle-kit up` moves the migrations to folders"));
    }
    let wants_journal = first_in_folder.is_none() || matches!(release, Some(Release(0, _)));
    match directory.files().find(|file| file.is_sql()) {
        Some(file) if wants_journal => {
            let message = format!("Drizzle before 1.0 refuses a directory with no `{JOURNAL}`");
            Err(invalid_migration(directory.read(file).span(), message))
        }
        _ => Ok(()),
    }
}
