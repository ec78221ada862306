//! A project: the folder in which its own tool would be started, and the files that belong to it.

pub mod lock;
pub mod settings;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use planc_ir::suite::{Route, TargetId};
use planc_sql::text::Engine;

use crate::context::host::{Host, file_name, resolve};

#[derive(Default)]
pub struct Project {
    /// Where the user's own tool would be started. Relative paths start here.
    pub folder: PathBuf,
    /// Its `atlas.hcl`, or the file that stands in for it.
    pub config: Option<PathBuf>,
    /// A path covers the whole project, so its config may say which files hold its tests.
    pub is_whole: bool,
    /// The files with tests of its database, in the order in which they were found.
    pub files: Vec<TestFile>,
    /// Migration directories that a path names.
    pub directories: Vec<PathBuf>,
    pub history: DefaultHistory,
    /// The engine that its migration tool's own files name.
    pub engine: Option<Engine>,
    pub foundation: Option<Foundation>,
    /// What discovery has found out about its migration directories.
    pub surveyed: HashMap<PathBuf, Surveyed>,
}

/// What a migration directory's own files say of it.
#[derive(Clone)]
pub struct Surveyed {
    /// The name of its tool.
    pub format: &'static str,
    /// Why it is taken for that tool's, in words that follow "by".
    pub reason: String,
    pub stated_engine: Option<Engine>,
}

/// A migration directory of the suite that is deployed before a project's own.
pub struct Foundation {
    /// As reports show it.
    pub name: String,
    pub target: TargetId,
    pub baseline: Route,
    /// The scripts from the baseline to its last version.
    pub migrations: Route,
}

/// A project's own migration directory, unless a flag or a config names one.
#[derive(Default)]
pub enum DefaultHistory {
    /// Its folder `migrations`, if it has one.
    #[default]
    Convention,
    /// The only directory that was found in it.
    Found(PathBuf),
    /// Its folder `migrations` holds only other directories, or nothing that planc can run.
    None,
}

/// A file that a dialect has recognised as its own.
pub struct TestFile {
    /// The name of that dialect.
    pub dialect: &'static str,
    pub path: PathBuf,
    pub reach: Reach,
    /// The folder on the command line that led to it, or its own folder if it was named.
    pub root: PathBuf,
    /// The folder of the project around it.
    pub project: PathBuf,
}

/// How a command came to a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The command line names it.
    Named,
    /// It lies directly in the test folder that the command line names.
    InTestFolder,
    /// It lies under a path that covers only a part of its project.
    InSubfolder,
    /// It was found by looking through its whole project.
    InProject,
    /// No pattern takes it for tests, though its name suggests it.
    LookAlike,
}

impl DefaultHistory {
    pub fn path_in(&self, project: &Path) -> Option<PathBuf> {
        match self {
            DefaultHistory::Convention => Some(project.join("migrations")),
            DefaultHistory::Found(path) => Some(path.clone()),
            DefaultHistory::None => None,
        }
    }
}

impl Project {
    pub fn files_of(&self, dialect: &'static str) -> impl Iterator<Item = &TestFile> {
        self.files
            .iter()
            .filter(move |file| file.dialect == dialect)
    }
}

pub fn is_test_file(path: &Path) -> bool {
    file_name(path).to_ascii_lowercase().ends_with(".test.hcl")
}

/// A path that may be written as a `file://` URL.
pub fn local_path(base: &Path, written: &str) -> PathBuf {
    resolve(base, written.strip_prefix("file://").unwrap_or(written))
}

/// A folder and those above it, up to the top of its repository.
pub fn within_repository<'p>(
    host: &dyn Host,
    folder: &'p Path,
) -> impl Iterator<Item = &'p Path> + use<'p> {
    let top = folder
        .ancestors()
        .position(|folder| host.kind(&folder.join(".git")).is_some());
    folder
        .ancestors()
        .take(top.map_or(usize::MAX, |top| top + 1))
}
