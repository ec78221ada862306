//! The text of a project's tests, which may name a tool's version table.

use std::cell::OnceCell;
use std::path::PathBuf;

use crate::context::session::Session;
use crate::project::Project;

/// The files are read when a directory first asks, and then serve the project's other directories.
#[derive(Default)]
pub struct TestTexts {
    paths: Vec<PathBuf>,
    texts: OnceCell<Vec<String>>,
}

impl TestTexts {
    pub fn of(project: &Project) -> TestTexts {
        TestTexts {
            paths: project.files.iter().map(|file| file.path.clone()).collect(),
            texts: OnceCell::new(),
        }
    }

    /// A file that cannot be read is left for its dialect to report.
    pub(super) fn read(&self, session: &Session<'_>) -> impl Iterator<Item = &str> {
        let texts = self.texts.get_or_init(|| {
            self.paths
                .iter()
                .filter_map(|path| session.files.peek_text(path).ok())
                .collect()
        });
        texts.iter().map(String::as_str)
    }
}
