//! Which migrations an audit is about.

use std::collections::BTreeSet;

use planc_ir::suite::Deployment;

/// Only new migrations can still be changed, so only those are worth trying on rows.
#[derive(Clone, Default)]
pub enum MigrationChoice {
    /// The newest is tried on rows, and all have their downs tried.
    #[default]
    Usual,
    Latest(usize),
    All,
    /// All but these, each by the name of its directory and its version.
    Except(BTreeSet<(String, String)>),
}

impl MigrationChoice {
    /// Those of a directory's migrations that are tried on rows.
    pub fn among<'a>(&self, directory: &str, all: &'a [Deployment]) -> Vec<&'a Deployment> {
        let mut versions: Vec<&Deployment> = all.iter().filter(|own| !own.is_repeatable).collect();
        let count = match self {
            MigrationChoice::Usual => 1,
            MigrationChoice::Latest(count) => *count,
            MigrationChoice::All => return all.iter().collect(),
            MigrationChoice::Except(known) => {
                versions
                    .retain(|own| !known.contains(&(directory.to_owned(), own.version.clone())));
                return versions;
            }
        };
        versions.split_off(versions.len().saturating_sub(count))
    }
}
