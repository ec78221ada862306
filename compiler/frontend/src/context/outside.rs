//! The HCL functions that reach outside the compiler: to files, the environment and the terminal.

use std::path::PathBuf;

use globset::GlobBuilder;
use planc_stdlib::{Value, json};
use planc_syntax::eval::{Eval, Names, Path, Resolved, Scope};

use super::host::{self, PathKind};
use super::session::Session;

/// How many folders deep `**` reaches. There has to be a limit, because links may form a loop.
const MAX_GLOB_DEPTH: usize = 32;

/// The outermost layer of a scope. It has no names, only the functions that need the host.
pub struct Outside<'a> {
    pub session: &'a Session<'a>,
    /// The folder that relative paths start at.
    pub folder: PathBuf,
}

/// What a pattern may match.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Files,
    FilesAndFolders,
}

impl Names for Outside<'_> {
    fn resolve(&self, _: &Path<'_>, _: &Scope<'_>) -> Option<Eval<Resolved>> {
        None
    }

    fn roots(&self) -> Vec<&str> {
        Vec::new()
    }

    fn call(&self, function: &str, arguments: &[Value]) -> Option<Result<Value, String>> {
        let result = match (function, arguments.first()?) {
            ("print", value) => Ok(self.print(value)),
            ("getenv", Value::String(name)) => Ok(self.getenv(name)),
            ("file", Value::String(path)) => self.file(path),
            ("fileset", Value::String(pattern)) => self.glob(pattern, Wanted::Files),
            ("glob", Value::String(pattern)) => self.glob(pattern, Wanted::FilesAndFolders),
            _ => return None,
        };
        Some(result)
    }
}

impl Outside<'_> {
    /// Shows a value, and gives it back.
    fn print(&self, value: &Value) -> Value {
        let host = self.session.host;
        match value.as_str() {
            Some(text) => host.print(text),
            None => host.print(&json::to_json(value).to_string()),
        }
        value.clone()
    }

    /// The value of an environment variable, which is empty if it is not set.
    fn getenv(&self, name: &str) -> Value {
        let value = self.session.host.variable(name).unwrap_or_default().into();
        self.session.secrets.keep_secret_if_named_so(name, &value);
        value
    }

    fn file(&self, path: &str) -> Result<Value, String> {
        let path = host::resolve(&self.folder, path);
        let text = self.session.files.read_value(path);
        text.map_err(|error| error.message.clone())
    }

    /// The sorted paths that match a pattern. They are written as the pattern is: relative to the
    /// folder, or absolute.
    fn glob(&self, pattern: &str, wanted: Wanted) -> Result<Value, String> {
        let host = self.session.host;
        let pattern = pattern.trim_start_matches("./");
        let matcher = GlobBuilder::new(pattern)
            .literal_separator(true)
            .build()
            .map_err(|error| error.to_string())?
            .compile_matcher();

        let mut matches = Vec::new();
        let mut pending = vec![Search::for_pattern(pattern)];
        while let Some(Search { folder, depth }) = pending.pop() {
            let entries = host.list(&host::resolve(&self.folder, &folder));
            for path in entries.unwrap_or_default() {
                let written = folder.join(host::file_name(&path));
                let is_folder = host.kind(&path) == Some(PathKind::Folder);
                let is_wanted = !is_folder || wanted == Wanted::FilesAndFolders;
                if is_wanted && matcher.is_match(&written) {
                    matches.push(written.display().to_string());
                }
                if is_folder && depth > 1 {
                    pending.push(Search {
                        folder: written,
                        depth: depth - 1,
                    });
                } else if is_folder && pattern.contains("**") {
                    return Err(format!(
                        "`{}` lies too deep: `**` reaches {MAX_GLOB_DEPTH} levels of folders",
                        written.display()
                    ));
                }
            }
        }
        matches.sort();
        Ok(Value::list(matches))
    }
}

/// A folder in which to look for the matches of a pattern.
struct Search {
    /// The folder, as the pattern would write it.
    folder: PathBuf,
    /// How many levels to list. At 1, only what lies directly in the folder can match.
    depth: usize,
}

impl Search {
    /// Starts at the last folder before the pattern's first wildcard.
    fn for_pattern(pattern: &str) -> Search {
        let first_wildcard = pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len());
        let last_slash = pattern[..first_wildcard].rfind('/');
        let (folder, rest) = pattern.split_at(last_slash.map_or(0, |slash| slash + 1));
        let depth = if rest.contains("**") {
            MAX_GLOB_DEPTH
        } else {
            rest.split('/').count()
        };
        Search {
            folder: PathBuf::from(folder),
            depth,
        }
    }
}
