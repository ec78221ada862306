//! Which migrations an audit is about.

use std::collections::BTreeSet;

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
