//! The files of a git commit, as the compiler sees them. `--base` compiles these to learn what
//! the migrations were.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use planc_frontend::context::host::{Host, PathKind, resolve};
use planc_frontend::context::options::{Goal, MigrationChoice, Options};
use planc_frontend::driver;
use planc_ir::suite::Directory;

use crate::disk::Disk;

/// The commits that `--base` compares the work with.
pub struct Base<'a> {
    /// Where the work parted from the ref. A shallow clone may not know, and then this is the tip.
    pub fork: Commit<'a>,
    /// The commit that the ref names.
    pub tip: Commit<'a>,
}

/// A [`Host`] whose files are those of one commit, at the paths that they have in the work tree.
pub struct Commit<'a> {
    disk: &'a Disk,
    /// The top folder of the repository.
    root: PathBuf,
    files: BTreeMap<PathBuf, Contents>,
}

/// Where to read a file of a commit.
enum Contents {
    /// The work tree has the same file, and reading that saves starting git.
    OnDisk,
    /// The id of git's blob.
    Blob(String),
}

impl<'a> Base<'a> {
    /// `name` is the ref, and `directories` are the migration directories to compare.
    pub fn read(disk: &'a Disk, name: &str, directories: &[Directory]) -> io::Result<Self> {
        let root = PathBuf::from(git_text(&["rev-parse", "--show-toplevel"])?);
        for directory in directories {
            require_in_repository(disk, directory, &root)?;
        }
        let tip = commit_id(name)?;
        let fork = git_text(&["merge-base", &tip, "HEAD"]).unwrap_or_else(|_| tip.clone());
        Ok(Base {
            fork: Commit::read(disk, &root, &fork)?,
            tip: Commit::read(disk, &root, &tip)?,
        })
    }
}

/// The migrations on disk that the ref `name` lacks.
pub fn migrations_since(name: &str, options: &Options) -> io::Result<MigrationChoice> {
    let disk = Disk::new()?;
    let current = driver::translate(&disk, &options.with_goal(Goal::Check));
    let Base { fork, tip } = Base::read(&disk, name, &current.output.directories)?;
    Ok(driver::new_since_base(&current, &fork, &tip, options))
}

/// A commit has nothing under a link or outside the repository, so every change would be missed.
fn require_in_repository(disk: &Disk, directory: &Directory, root: &Path) -> io::Result<()> {
    let name = &directory.name;
    let path = resolve(disk.current_folder(), name);
    if !path.starts_with(root) || path.canonicalize().is_ok_and(|real| real != path) {
        return Err(io::Error::other(format!(
            "`--base`: `{name}` is a link, or lies outside this repository; \
             name the real folder, from its own"
        )));
    }
    Ok(())
}

fn commit_id(name: &str) -> io::Result<String> {
    let revision = format!("{name}^{{commit}}");
    git_text(&[
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        &revision,
    ])
    .map_err(|_| io::Error::other(format!("`--base`: git knows no commit `{name}`")))
}

impl<'a> Commit<'a> {
    fn read(disk: &'a Disk, root: &Path, id: &str) -> io::Result<Self> {
        let diff = git_text(&[
            "diff",
            "--name-only",
            "--no-renames",
            "--no-relative",
            "-z",
            id,
            "--",
        ])?;
        let changed: BTreeSet<&str> = diff.split('\0').collect();
        let listing = git_text(&["ls-tree", "-r", "-z", "--full-tree", id])?;

        let mut files = BTreeMap::new();
        for entry in listing.split('\0') {
            // An entry is "MODE TYPE ID", a tab, and the path.
            let Some((details, path)) = entry.split_once('\t') else {
                continue;
            };
            let contents = match details.rsplit(' ').next() {
                Some(blob) if changed.contains(path) => Contents::Blob(blob.to_owned()),
                _ => Contents::OnDisk,
            };
            files.insert(root.join(path), contents);
        }
        Ok(Commit {
            disk,
            root: root.to_owned(),
            files,
        })
    }

    /// The files at or below `path`, in order.
    fn files_under<'p>(&'p self, path: &'p Path) -> impl Iterator<Item = &'p PathBuf> {
        self.files
            .range(path.to_owned()..)
            .map(|(file, _)| file)
            .take_while(move |file| file.starts_with(path))
    }
}

impl Host for Commit<'_> {
    fn current_folder(&self) -> &Path {
        self.disk.current_folder()
    }

    fn kind(&self, path: &Path) -> Option<PathKind> {
        match self.files_under(path).next() {
            Some(file) if file == path => Some(PathKind::File),
            Some(_) => Some(PathKind::Folder),
            // No commit lists `.git`, but the compiler finds the top of the repository by it.
            None if path == self.root.join(".git") => Some(PathKind::Folder),
            None => None,
        }
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        match self.files.get(path) {
            Some(Contents::OnDisk) => self.disk.read(path),
            Some(Contents::Blob(id)) => git(&["cat-file", "blob", id]),
            None => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let mut children = Vec::new();
        for file in self.files_under(folder) {
            if let Ok(relative) = file.strip_prefix(folder)
                && let Some(child) = relative.iter().next()
            {
                children.push(folder.join(child));
            }
        }
        children.dedup();
        Ok(children)
    }

    fn walk(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        Ok(self.files_under(folder).cloned().collect())
    }

    fn variable(&self, name: &str) -> Option<String> {
        self.disk.variable(name)
    }

    /// What an old version of the project prints is of no interest.
    fn print(&self, _: &str) {}

    fn keep_secret(&self, text: &str) {
        self.disk.keep_secret(text);
    }
}

/// Runs git, and returns what it prints.
fn git(arguments: &[&str]) -> io::Result<Vec<u8>> {
    let output = Command::new("git")
        .args(arguments)
        .output()
        .map_err(|error| io::Error::other(format!("`--base` needs git: {error}")))?;
    if !output.status.success() {
        let subcommand = arguments[0];
        let complaint = String::from_utf8_lossy(&output.stderr);
        let message = format!("`--base`: `git {subcommand}` fails: {}", complaint.trim());
        return Err(io::Error::other(message));
    }
    Ok(output.stdout)
}

fn git_text(arguments: &[&str]) -> io::Result<String> {
    let bytes = git(arguments)?;
    let text = String::from_utf8_lossy(&bytes);
    Ok(text.trim_end_matches('\n').to_owned())
}
