//! Finds and reads ick's configs: `ick.toml`, `ick.toml.local`, and a `pyproject.toml` that has
//! `[tool.ick]`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use planc_syntax::toml;
use planc_syntax::yaml::Node;

use crate::context::Fields;
use crate::context::host::file_name;
use crate::context::session::Session;
use crate::project::within_repository;

pub const CONFIG: &str = "ick.toml";
pub const LOCAL_CONFIG: &str = "ick.toml.local";
const PYPROJECT: &str = "pyproject.toml";

pub fn is_config(session: &Session<'_>, path: &Path) -> bool {
    match file_name(path) {
        CONFIG | LOCAL_CONFIG => true,
        PYPROJECT => {
            let text = session.files.peek_text(path).unwrap_or_default();
            text.contains("tool.ick")
        }
        _ => false,
    }
}

/// The configs among the files under `root`, except those in dot-folders or folders named `tests`.
pub fn among(session: &Session<'_>, root: &Path, files: &[PathBuf]) -> Vec<PathBuf> {
    files
        .iter()
        .filter(|file| !is_hidden(root, file) && is_config(session, file))
        .cloned()
        .collect()
}

fn is_hidden(root: &Path, file: &Path) -> bool {
    let Ok(relative) = file.strip_prefix(root) else {
        return false;
    };
    relative
        .iter()
        .any(|part| part == "tests" || part.as_encoded_bytes().starts_with(b"."))
}

/// Returns the configs under `root` and in the folders above it. Removes their fixtures from
/// `files`, so that no dialect takes one for a test.
pub fn sift(session: &Session<'_>, root: &Path, files: &mut Vec<PathBuf>) -> Vec<PathBuf> {
    let mut configs = among(session, root, files);
    for folder in within_repository(session.host, root).skip(1) {
        for name in [CONFIG, PYPROJECT] {
            let path = folder.join(name);
            if session.host.kind(&path).is_some() && is_config(session, &path) {
                configs.push(path);
            }
        }
    }

    let test_folders: BTreeSet<PathBuf> = configs
        .iter()
        .map(|config| config.with_file_name("tests"))
        .collect();
    files.retain(|file| !is_fixture(file, &test_folders));
    configs.retain(|config| !is_fixture(config, &test_folders));
    configs
}

/// Whether the file is in an `input` or `output` folder under one of `test_folders`.
fn is_fixture(file: &Path, test_folders: &BTreeSet<PathBuf>) -> bool {
    file.ancestors()
        .skip_while(|folder| !matches!(file_name(folder), "input" | "output"))
        .any(|folder| test_folders.contains(folder))
}

/// The configs that have been parsed, so that each is read, and its errors reported, only once.
#[derive(Default)]
pub struct Documents {
    /// A file that could not be read or parsed is `None`.
    parsed: BTreeMap<PathBuf, Option<Node>>,
}

impl Documents {
    /// The table that holds ick's settings in a config.
    pub fn settings(&mut self, session: &Session<'_>, path: &Path) -> Option<&Node> {
        let entry = self.parsed.entry(path.to_owned());
        let document = entry.or_insert_with(|| parse(session, path)).as_ref()?;
        if file_name(path) == PYPROJECT {
            document.get("tool")?.get("ick")
        } else {
            Some(document)
        }
    }
}

fn parse(session: &Session<'_>, path: &Path) -> Option<Node> {
    let text = session.accept(session.files.read(path, None))?;
    session.accept(toml::parse(&text))
}

/// The `[[key]]` tables among a config's settings.
pub fn tables<'a>(session: &'a Session<'a>, settings: &'a Node, key: &str) -> &'a [Node] {
    match Fields::of(session, settings, "a config") {
        Some(config) => config.list(key),
        None => &[],
    }
}

/// The texts listed under `key`.
pub fn strings(table: Fields<'_>, key: &str) -> Vec<String> {
    let mut strings = Vec::new();
    for item in table.list(key) {
        if let Some(text) = table.text_of(item) {
            strings.push(text.to_string());
        }
    }
    strings
}

/// Warns of the keys that are not among `known`, which has blanks between them.
pub fn warn_of_unknown_keys(table: Fields<'_>, known: &str) {
    for unknown in table.strangers(known) {
        table.session.report(unknown.into_warning());
    }
}
