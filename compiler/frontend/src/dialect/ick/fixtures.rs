//! Reads the folders under a rule's `tests`: the cases, and the files on each side of a case.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use planc_ir::suite::fixture::Tree;
use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::source::Span;

use super::rules::Rule;
use crate::context::host::{PathKind, file_name};
use crate::context::session::Session;

/// The walk of a fixture is bounded, because a link may lead back up to a folder that holds it.
const MAX_DEPTH: usize = 32;
const MAX_FILES: usize = 100_000;

/// One of the two folders of a case.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// The files that the rule is run on.
    Input,
    /// The files that the rule must leave.
    Output,
}

impl Side {
    fn name(self) -> &'static str {
        match self {
            Side::Input => "input",
            Side::Output => "output",
        }
    }

    pub fn exists(self, session: &Session<'_>, case: &Path) -> bool {
        session.host.kind(&case.join(self.name())).is_some()
    }

    pub fn empty_tree(self, case: &Path) -> Tree {
        Tree {
            folder: case.join(self.name()),
            files: Vec::new(),
        }
    }
}

pub fn subfolders(session: &Session<'_>, folder: &Path) -> Vec<PathBuf> {
    let mut paths = session.host.list(folder).unwrap_or_default();
    paths.retain(|path| session.host.kind(path) == Some(PathKind::Folder));
    paths
}

/// Reports each folder of cases that no rule owns, since its cases would never be run.
pub fn report_orphans(session: &Session<'_>, rules: &[Rule<'_>]) {
    let owned: BTreeSet<&Path> = rules
        .iter()
        .flat_map(|rule| rule.tests.ancestors())
        .collect();
    // The folders that hold rules' folders of cases, each with a rule for an error to point at.
    let parents: BTreeMap<&Path, Span> = rules
        .iter()
        .filter_map(|rule| Some((rule.tests.parent()?, rule.span)))
        .collect();

    for (parent, span) in parents {
        for folder in subfolders(session, parent) {
            if owned.contains(folder.as_path()) || !holds_cases(session, &folder) {
                continue;
            }
            let shown = session.display(&folder);
            let message = format!("`{shown}` holds cases, but no rule has that name");
            let rule_names = rules.iter().map(|rule| file_name(&rule.tests));
            let error = Diagnostic::error(Code::Fixture, span, message)
                .suggest(file_name(&folder), rule_names);
            session.report(error);
        }
    }
}

fn holds_cases(session: &Session<'_>, folder: &Path) -> bool {
    subfolders(session, folder)
        .iter()
        .any(|case| Side::Input.exists(session, case) || Side::Output.exists(session, case))
}

/// The files on one side of a case. An error points at `span`.
pub fn read_tree(
    session: &Session<'_>,
    case: &Path,
    side: Side,
    span: Span,
) -> Result<Tree, Diagnostic> {
    let folder = case.join(side.name());
    match list_files(session, &folder, side) {
        Ok(files) => Ok(Tree { folder, files }),
        Err(problem) => {
            let shown = session.display(&folder);
            let message = format!("Test {} directory {shown} {problem}", side.name());
            Err(Diagnostic::error(Code::Fixture, span, message))
        }
    }
}

/// The sorted paths of the files under `root`, relative to it, or what is wrong with the folder.
fn list_files(session: &Session<'_>, root: &Path, side: Side) -> Result<Vec<PathBuf>, String> {
    if session.host.kind(root) != Some(PathKind::Folder) {
        return Err("is missing".to_owned());
    }
    let mut files = Vec::new();
    let mut visited = 0;
    // Each folder still to be listed, with one set of patterns for each folder above it.
    let mut pending = vec![(root.to_owned(), Vec::new())];
    while let Some((folder, mut ignores)) = pending.pop() {
        // The input goes through git, so its own `.gitignore` files count, and no others.
        ignores.push(match side {
            Side::Input => read_gitignore(session, &folder),
            Side::Output => Gitignore::empty(),
        });
        let depth = ignores.len();
        let listing = session.host.list(&folder);
        let paths = listing.map_err(|error| format!("cannot be read: {error}"))?;
        for path in paths {
            visited += 1;
            if depth > MAX_DEPTH || visited > MAX_FILES {
                return Err(format!(
                    "is more than {MAX_DEPTH} deep, or has more than {MAX_FILES} files"
                ));
            }
            let is_folder = session.host.kind(&path) == Some(PathKind::Folder);
            if is_ignored(&ignores, &path, is_folder) || file_name(&path) == ".git" {
                continue;
            }
            if is_folder {
                pending.push((path, ignores.clone()));
            } else if let Ok(relative) = path.strip_prefix(root) {
                files.push(relative.to_owned());
            }
        }
    }
    files.sort();
    Ok(files)
}

fn read_gitignore(session: &Session<'_>, folder: &Path) -> Gitignore {
    let path = folder.join(".gitignore");
    let text = session.files.peek_text(&path).unwrap_or_default();
    let mut builder = GitignoreBuilder::new(folder);
    for line in text.lines() {
        // A line that is not a valid pattern ignores nothing.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or(Gitignore::empty())
}

/// The innermost `.gitignore` that has a pattern for the path decides.
fn is_ignored(ignores: &[Gitignore], path: &Path, is_folder: bool) -> bool {
    for ignore in ignores.iter().rev() {
        let verdict = ignore.matched(path, is_folder);
        if !verdict.is_none() {
            return verdict.is_ignore();
        }
    }
    false
}
