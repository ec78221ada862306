//! Where the model may differ from the real database, because code has run that the checker cannot
//! follow: a `DO` block, a routine, dynamic SQL, another language.
//!
//! [`Effects`] say what one piece of code may do. [`Catalog::doubt`] adds them to the catalog's
//! [`Uncertainty`], which is asked before a name is reported as missing or as taken.

use imbl::{OrdMap, OrdSet};
use planc_syntax::diagnostic::closest;
use planc_syntax::source::Span;

use super::catalog::Catalog;
use super::effects::name_parts;
use crate::schema::{Certainty, Table};

pub use super::effects::Effects;

/// DDL with one of these words may make an index that it does not name.
const INDEX_KEYWORDS: &[&str] = &["index", "primary", "unique", "exclude", "partition", "like"];

/// The sum of the [`Effects`] of all the code so far that the checker could not follow.
#[derive(Clone, Default)]
pub struct Uncertainty {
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
    /// `CASCADE` may have taken foreign keys that the model still holds.
    pub has_lost_keys: bool,
    /// There are routines whose code the checker has not seen.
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
    pub fn may_exist<'a>(&self, name: &str, known: impl Iterator<Item = &'a str> + Clone) -> bool {
        self.is_opaque
            || self.names(name)
            || (self.composes_names && !self.is_surely_a_typo(name, known))
    }

    /// Whether a name is close to a known one, and has a part that no dynamic SQL could have come
    /// up with.
    pub fn is_surely_a_typo<'a>(
        &self,
        name: &str,
        known: impl Iterator<Item = &'a str> + Clone,
    ) -> bool {
        !self.names(name)
            && name_parts(name).any(|part| self.is_unheard_of(&part, known.clone()))
            && closest(name, known).is_some()
    }

    /// Whether a part of a name is neither in any dynamic SQL nor in a known name.
    fn is_unheard_of<'a>(&self, part: &str, known: impl Iterator<Item = &'a str>) -> bool {
        part.len() > 1
            && !self.vocabulary.contains(part)
            && known.flat_map(name_parts).all(|other| other != part)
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

impl Catalog {
    /// `effects`, together with those of every routine that the code can reach.
    pub fn with_calls(&self, mut effects: Effects) -> Effects {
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
    pub fn doubt(&mut self, effects: &Effects) {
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
