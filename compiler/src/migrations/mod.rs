//! Migration directories: their files, their order, and the way from one version to another.

mod atlas;
mod directive;
mod sum;

use std::collections::HashMap;
use std::path::Path;

use crate::diagnostic::{Code, Diagnostic, closest};
use crate::ir::{Engine, Route, Script, Suite};
use crate::session::Session;
use crate::source::{Span, Spanned};

pub use directive::Header;

/// One file, as its format reads it.
struct Migration {
    version: String,
    description: String,
    /// It makes the whole schema so far, and runs only on an empty database.
    is_checkpoint: bool,
    up: Script,
}

pub struct History {
    /// The folder, as reports show it.
    name: String,
    entries: Vec<Entry>,
    by_version: HashMap<String, usize>,
    /// The id of the first script that is not a checkpoint. The others follow it in order.
    first_script: usize,
}

struct Entry {
    version: String,
    description: String,
    /// How many scripts that are not checkpoints lie before or at this entry.
    reach: usize,
    /// The last checkpoint at or before this entry: its place, and the id of its script.
    checkpoint: Option<(usize, usize)>,
}

/// A place in a history: the last migration applied.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position(usize);

/// Reads a directory, and adds its scripts to the suite.
pub fn load(
    session: &Session<'_>,
    folder: &Path,
    named_at: Option<Span>,
    engine: Engine,
    suite: &mut Suite,
) -> Option<History> {
    let migrations = atlas::read(session, folder, named_at, engine)?;
    let first_script = suite.scripts.len();
    let first_checkpoint =
        first_script + migrations.iter().filter(|migration| !migration.is_checkpoint).count();
    let (mut entries, mut checkpoints, mut checkpoint) = (Vec::new(), Vec::new(), None);
    for Migration { version, description, is_checkpoint, up } in migrations {
        if is_checkpoint {
            checkpoint = Some((entries.len(), first_checkpoint + checkpoints.len()));
            checkpoints.push(up);
        } else {
            suite.scripts.push(up);
        }
        entries.push(Entry { version, description, reach: suite.scripts.len() - first_script, checkpoint });
    }
    suite.scripts.extend(checkpoints);
    let by_version = entries.iter().enumerate().map(|(at, entry)| (entry.version.clone(), at)).collect();
    Some(History { name: session.display(folder), entries, by_version, first_script })
}

impl History {
    pub fn version(&self, position: Position) -> &str {
        &self.entries[position.0].version
    }

    /// The last migration that has the version; `latest` is the last of all.
    pub fn find(&self, version: &Spanned<String>) -> Result<Position, Diagnostic> {
        let latest =
            || self.entries.len().checked_sub(1).filter(|_| version.value.eq_ignore_ascii_case("latest"));
        self.by_version
            .get(&version.value)
            .copied()
            .or_else(latest)
            .map(Position)
            .ok_or_else(|| self.unknown(version))
    }

    fn unknown(&self, Spanned { value: written, span }: &Spanned<String>) -> Diagnostic {
        let error =
            Diagnostic::error(Code::UnknownMigration, *span, format!("no migration has version {written}"))
                .label(format!("not found in `{}`", self.name));
        let versions = self.entries.iter().map(|entry| entry.version.as_str());
        let meant = written.split('_').next().filter(|version| self.by_version.contains_key(*version));
        match (
            meant
                .or_else(|| closest(written, versions))
                .map(|version| &self.entries[self.by_version[version]]),
            self.entries.last(),
        ) {
            (Some(entry), _) if entry.description.is_empty() => {
                error.help(format!("did you mean {}?", entry.version))
            }
            (Some(entry), _) => {
                error.help(format!("did you mean {} (`{}`)?", entry.version, entry.description))
            }
            (None, Some(last)) => {
                error.help(format!("the last version is {}", last.version)).suggest(written, ["latest"])
            }
            (None, None) => error.help("the directory holds no migrations"),
        }
    }

    /// The scripts that lead from one position to another. From nothing, they start at the last
    /// checkpoint on the way.
    pub fn route(&self, from: Option<Position>, to: Position) -> Result<Route, String> {
        let target = &self.entries[to.0];
        let after = |place: usize| {
            Route::through(self.first_script + self.entries[place].reach..self.first_script + target.reach)
        };
        match (from, target.checkpoint) {
            (None, None) => Ok(Route::through(self.first_script..self.first_script + target.reach)),
            (None, Some((place, script))) => Ok(Route::through(script..script + 1).then(&after(place))),
            (Some(from), _) if from == to => Err(format!("version {} is already applied", target.version)),
            (Some(from), _) if from > to => {
                Err(format!("cannot migrate back from {} to {}", self.version(from), target.version))
            }
            (Some(_), Some((place, _))) if place == to.0 => Err(format!(
                "version {} is a checkpoint, which runs only on an empty database",
                target.version
            )),
            (Some(from), _) => Ok(after(from.0)),
        }
    }

    /// The scripts that lead from nothing to a version, or to the end.
    pub fn replay(&self, version: Option<&Spanned<String>>) -> Result<Route, Diagnostic> {
        let end = version.map(|version| self.find(version)).transpose()?.or(self
            .entries
            .len()
            .checked_sub(1)
            .map(Position));
        Ok(end.and_then(|end| self.route(None, end).ok()).unwrap_or_default())
    }
}
