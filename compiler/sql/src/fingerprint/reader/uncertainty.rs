//! Where the model may differ from the real database, because code has run that the reader does not
//! follow: a `DO` block, a routine, dynamic SQL, another language.
//!
//! [`Effects`] say what one piece of code may do, and [`Model::doubt`] adds them up.

use imbl::{OrdMap, OrdSet};
use planc_syntax::source::Span;

use super::effects::{Effects, name_parts};
use super::model::Model;
use crate::schema::{Certainty, Table};

/// DDL with one of these words may make an index that it does not name.
const INDEX_KEYWORDS: &[&str] = &["index", "primary", "unique", "exclude", "partition", "like"];

/// No longer name is taken for a typo.
const MAX_TYPO_BYTES: usize = 200;

/// The sum of the [`Effects`] of all the code so far that the reader did not follow.
#[derive(Clone, Default)]
pub(super) struct Uncertainty {
    /// Names that may or may not exist.
    names: OrdSet<String>,
    /// The parts from which dynamic SQL may have put names together.
    vocabulary: OrdSet<String>,
    /// Objects may exist whose names dynamic SQL put together.
    composes_names: bool,
    /// Anything at all may exist.
    pub is_opaque: bool,
    /// Any object may have been dropped.
    has_removals: bool,
    /// The objects that have surely been made since the last doubt about them, and where.
    fresh: OrdMap<String, Span>,
    /// Indexes that the model lacks may exist, under names that the engine chose.
    pub has_unnamed_indexes: bool,
    /// There are routines whose code the reader has not seen.
    pub has_foreign_routines: bool,
    /// A new connection's `search_path` may have been changed.
    pub has_unknown_path: bool,
}

impl Uncertainty {
    /// Whether code that was not followed spells this name.
    pub fn names(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    /// Whether an object that the model lacks may exist all the same. `known` has the names of the
    /// model's objects of that kind.
    pub fn may_exist(&self, name: &str, known: &[&str]) -> bool {
        self.is_opaque
            || self.names(name)
            || (self.composes_names && !self.is_surely_a_typo(name, known))
    }

    /// Whether a name is close to a known one, and has a part that no dynamic SQL could have come
    /// up with.
    fn is_surely_a_typo(&self, name: &str, known: &[&str]) -> bool {
        name_parts(name).any(|part| self.is_unheard_of(&part, known))
            && known.iter().any(|other| is_close(name, other))
    }

    /// Whether a part of a name is neither in any dynamic SQL nor in a known name.
    fn is_unheard_of(&self, part: &str, known: &[&str]) -> bool {
        let mut known_parts = known.iter().flat_map(|name| name_parts(name));
        part.len() > 1 && !self.vocabulary.contains(part) && known_parts.all(|other| other != part)
    }

    /// Whether an object that the model holds may be gone.
    pub fn may_be_gone(&self, name: &str, made_at: Span) -> bool {
        (self.has_removals || self.names(name)) && self.fresh.get(name) != Some(&made_at)
    }

    /// Notes that an object has just been made, so that earlier doubts do not apply to it.
    pub fn note_made(&mut self, name: &str, span: Span) {
        if self.may_be_gone(name, span) {
            self.fresh.insert(name.into(), span);
        }
    }

    fn add(&mut self, effects: &Effects) {
        self.names.extend(effects.names.iter().cloned());
        self.vocabulary.extend(effects.vocabulary.iter().cloned());
        self.composes_names |= effects.composes_names;
        self.is_opaque |= effects.is_opaque;
        self.has_foreign_routines |= effects.is_opaque;
        self.has_unnamed_indexes |= INDEX_KEYWORDS
            .iter()
            .any(|keyword| effects.names.contains(*keyword));
        // `ALTER ROLE` and `ALTER DATABASE` can set the path for later connections.
        self.has_unknown_path |= effects.sets_path && effects.names.contains("alter");
        if effects.removes || effects.is_opaque {
            self.has_removals = true;
            self.fresh = OrdMap::new();
        }
        for name in &effects.names {
            self.fresh.remove(name);
        }
    }
}

/// Whether two names differ by no more than a typo: one edit for every three characters, from one
/// to three, but never the whole name.
fn is_close(written: &str, known: &str) -> bool {
    let length = written.chars().count();
    let max_edits = (length / 3).clamp(1, 3).min(length.saturating_sub(1));
    written != known
        && written.len() <= MAX_TYPO_BYTES
        && known.chars().count().abs_diff(length) <= max_edits
        && strsim::osa_distance(&written.to_lowercase(), &known.to_lowercase()) <= max_edits
}

impl Model {
    /// `effects`, together with those of every routine that the code can reach.
    pub(super) fn with_calls(&self, mut effects: Effects) -> Effects {
        let mut pending: Vec<String> = effects.calls.iter().cloned().collect();
        while let Some(name) = pending.pop() {
            let Some(routine) = self.routines.get(&name) else {
                continue;
            };
            effects.merge(routine);
            for callee in &routine.calls {
                if effects.calls.insert(callee.clone()) {
                    pending.push(callee.clone());
                }
            }
        }
        effects
    }

    /// Records that code with these effects may have run.
    pub(super) fn doubt(&mut self, effects: &Effects) {
        if effects.is_empty() {
            return;
        }
        self.uncertainty.add(effects);
        self.session.is_path_unknown |= effects.sets_path;
        self.update_all(
            |table| table.certainty < certainty_after(effects, table),
            |table| table.certainty = certainty_after(effects, table),
        );
    }
}

/// The most that can be known of a table's columns after code with these effects.
fn certainty_after(effects: &Effects, table: &Table) -> Certainty {
    let name = &table.name.name;
    if effects.is_opaque || effects.replaced.contains(name) {
        Certainty::Unknown
    } else if effects.composes_columns {
        Certainty::Composed
    } else if effects.names.contains(name) {
        Certainty::Listed
    } else {
        Certainty::Exact
    }
}
