//! Finds the migration directories among a repository's files, whatever they are called.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use planc_sql::text::Engine;

use super::code_migrations;
use crate::context::host::{PathKind, file_name};
use crate::context::session::Session;
use crate::database::migrations::clue::Language;
use crate::database::migrations::format::Format;
use crate::database::migrations::is_migration;
use crate::database::migrations::survey::{self, Survey};
use crate::project::settings::{self, ListedDirectory};
use crate::project::within_repository;

/// What lies under a folder of one of these names is not the project's own.
const TEST_DATA_FOLDERS: [&str; 18] = [
    "__fixtures__",
    "__mocks__",
    "__tests__",
    "e2e",
    "fixture",
    "fixtures",
    "node_modules",
    "spec",
    "test",
    "test-data",
    "test-fixtures",
    "test_data",
    "testdata",
    "testing",
    "tests",
    "third_party",
    "vendor",
    "testfixtures",
];

/// Numbered SQL files in a folder with one of these words in its name change rows or ask for them.
const NOT_MIGRATIONS: [&str; 6] = ["seed", "quer", "rollback", "revert", "undo", "down"];

/// A folder of one of these names holds migrations that no longer run.
const RETIRED_FOLDERS: [&str; 7] = [
    "archive",
    "archived",
    "archives",
    "backup",
    "backups",
    "deprecated",
    "old",
];

/// A folder that looks like a migration directory.
pub struct Candidate {
    pub path: PathBuf,
    /// What `planc.toml` says of it.
    pub listed: Option<ListedDirectory>,
    /// What it seems to be, or why it is passed over.
    pub verdict: Result<Survey, String>,
}

/// The candidates under `root`, whose files are `walked`, in the order of their paths.
pub fn search(session: &Session<'_>, root: &Path, walked: &[PathBuf]) -> Vec<Candidate> {
    let mut listed = listed_directories(session, root, walked);
    let mut folders = folders_of_migrations(session, root, walked);
    folders.extend(listed.keys().cloned());

    let mut candidates: Vec<Candidate> = Vec::new();
    for path in folders {
        let listed = listed.remove(&path);
        if listed.is_none() && candidates.iter().any(|outer| outer.takes_in(&path)) {
            continue;
        }
        if let Some(verdict) = judge(session, root, &path, listed.as_ref()) {
            candidates.push(Candidate {
                path,
                listed,
                verdict,
            });
        }
    }
    pass_over_later_parts(root, &mut candidates);
    add_migrations_in_code(root, walked, &mut candidates);
    candidates.sort_by(|one, other| one.path.cmp(&other.path));
    candidates
}

impl Candidate {
    /// The engine that `planc.toml` lists for it, or else the one that its files show.
    pub fn engine(&self) -> Option<Engine> {
        if let Some(choice) = self.listed.as_ref().and_then(|listed| listed.engine) {
            return Some(choice.engine);
        }
        let survey = self.verdict.as_ref().ok()?;
        survey.stated_engine().or(survey.apparent_engine)
    }

    /// Whether a folder is a part of this directory, and so no directory of its own.
    fn takes_in(&self, folder: &Path) -> bool {
        let is_skipped = self.listed.as_ref().is_some_and(|listed| listed.is_skipped);
        let reads_subfolders = self.verdict.as_ref().is_ok_and(Survey::reads_subfolders);
        folder.starts_with(&self.path) && (is_skipped || reads_subfolders)
    }
}

/// The directories under `root` that any `planc.toml` lists, above it or below.
fn listed_directories(
    session: &Session<'_>,
    root: &Path,
    walked: &[PathBuf],
) -> BTreeMap<PathBuf, ListedDirectory> {
    let below = walked
        .iter()
        .filter(|file| file_name(file) == settings::FILE)
        .filter_map(|file| file.parent());
    // Outer files come first, so that an inner one has the last word.
    let folders: BTreeSet<&Path> = within_repository(session.host, root).chain(below).collect();
    let mut listed = BTreeMap::new();
    for folder in folders {
        for directory in settings::listed_directories(session, folder, Format::parse_name) {
            if directory.path.starts_with(root) {
                listed.insert(directory.path.clone(), directory);
            }
        }
    }
    listed
}

/// The folders under `root` that hold numbered SQL files, or that a tool's own file points to.
fn folders_of_migrations(
    session: &Session<'_>,
    root: &Path,
    walked: &[PathBuf],
) -> BTreeSet<PathBuf> {
    let mut folders = BTreeSet::new();
    let mut flyway_files = Vec::new();
    for file in walked {
        if let Some(folder) = migration_directory(file) {
            folders.insert(folder.to_owned());
            if file_name(file).starts_with('V') {
                flyway_files.push(file.as_path());
            }
        } else {
            folders.extend(survey::located_by(session, file));
        }
    }
    folders.extend(common_flyway_folders(&flyway_files));
    folders.retain(|folder| {
        folder.starts_with(root) && session.host.kind(folder) == Some(PathKind::Folder)
    });
    folders
}

/// Flyway's files may be sorted into subfolders, by year or by release. The folder above those is
/// one directory, unless versions repeat in it, as they do with a subfolder for each engine.
fn common_flyway_folders(files: &[&Path]) -> Vec<PathBuf> {
    let mut versions: BTreeMap<&Path, Vec<&str>> = BTreeMap::new();
    for file in files {
        let mut above = file.ancestors().skip(1);
        let Some(folder) = above.find(|folder| file_name(folder).starts_with("migration")) else {
            continue;
        };
        let version = file_name(file).split("__").next().unwrap_or_default();
        let is_for_one_engine = file.parent().and_then(survey::named_by_folder).is_some();
        if !is_for_one_engine {
            versions.entry(folder).or_default().push(version);
        }
    }
    versions.retain(|_, all| all.iter().collect::<BTreeSet<_>>().len() == all.len());
    versions.into_keys().map(Path::to_owned).collect()
}

/// The directory in which a file has the name of a migration: its own folder, or the one above.
fn migration_directory(file: &Path) -> Option<&Path> {
    if !file_name(file).ends_with(".sql") {
        return None;
    }
    file.ancestors().skip(1).take(2).find(|folder| {
        let name = file.strip_prefix(folder).unwrap_or(file);
        is_migration(&name.to_string_lossy())
    })
}

/// `None` for a folder that is plainly something else, and not worth a line.
fn judge(
    session: &Session<'_>,
    root: &Path,
    folder: &Path,
    listed: Option<&ListedDirectory>,
) -> Option<Result<Survey, String>> {
    if let Some(listed) = listed {
        if listed.is_skipped {
            return Some(Err(format!("skipped by `{}`", settings::FILE)));
        }
        return Some(Ok(Survey::of(session, folder)));
    }
    let relative = folder.strip_prefix(root).unwrap_or(folder);
    let words = relative.to_string_lossy().to_ascii_lowercase();
    let is_named_for_migrations = words.contains("migrat");
    if is_test_data(relative) {
        return is_named_for_migrations.then(|| Err("test data".into()));
    }
    let survey = Survey::of(session, folder);
    if survey.is_only_numbered && folder != root {
        let name = file_name(folder).to_ascii_lowercase();
        if NOT_MIGRATIONS.iter().any(|word| name.contains(word)) {
            return is_named_for_migrations.then(|| Err("seeds, queries or downs".into()));
        }
        if !is_named_for_migrations && !survey.starts_a_schema {
            return Some(Err("numbered SQL files that start no schema".into()));
        }
    }
    if let Some(Language::Other(words)) = &survey.stated {
        return Some(Err(format!("migrations {words}")));
    }
    if is_retired(relative) {
        return Some(Err("archived migrations".into()));
    }
    Some(Ok(survey))
}

/// Such as `migrations/_archive` or `migrations_old`. A whole service may be called `backup`, so
/// only the directory's own name counts.
fn is_retired(relative: &Path) -> bool {
    let name = file_name(relative)
        .to_ascii_lowercase()
        .replace("migrations", "");
    RETIRED_FOLDERS.contains(&name.trim_matches(['_', '-', '.']))
}

fn is_test_data(relative: &Path) -> bool {
    relative.iter().any(|part| {
        let part = part.to_string_lossy().to_ascii_lowercase();
        TEST_DATA_FOLDERS.contains(&part.as_str())
    })
}

/// Some histories are split over folders such as `migrations/1` and `migrations/2`. Only the first
/// of those starts from an empty database.
fn pass_over_later_parts(root: &Path, candidates: &mut [Candidate]) {
    let mut parts: Vec<(u64, &mut Candidate)> = Vec::new();
    for candidate in candidates {
        let relative = candidate.path.strip_prefix(root).unwrap_or(&candidate.path);
        let words = relative.to_string_lossy().to_ascii_lowercase();
        if words.contains("migrat")
            && let Ok(number) = file_name(&candidate.path).parse()
        {
            parts.push((number, candidate));
        }
    }
    parts.sort_by_key(|(number, _)| *number);
    let mut histories = BTreeSet::new();
    for (_, part) in parts {
        let is_first = histories.insert(part.path.parent().map(Path::to_owned));
        if !is_first && part.listed.is_none() && part.verdict.is_ok() {
            part.verdict = Err("a later part of a history in numbered folders".into());
        }
    }
}

/// A directory of SQL may hold some code too, which its own tool's reader then reports.
fn add_migrations_in_code(root: &Path, walked: &[PathBuf], candidates: &mut Vec<Candidate>) {
    for file in walked {
        let (Some(description), Some(folder)) = (code_migrations::shown_by(file), file.parent())
        else {
            continue;
        };
        let is_known = candidates
            .iter()
            .any(|known| known.path == folder || known.takes_in(folder));
        if !is_known && !is_test_data(folder.strip_prefix(root).unwrap_or(folder)) {
            candidates.push(Candidate {
                path: folder.to_owned(),
                listed: None,
                verdict: Err(description.into()),
            });
        }
    }
}
