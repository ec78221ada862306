//! SQLite's views and triggers, by the names that their text spells.
//!
//! SQLite reads them all at each rename. The analyser reads only those that can have changed, so
//! that a long history takes linear time.

use std::rc::Rc;

use imbl::OrdSet;

use super::{Catalog, Class, Id, Object, hash_of};
use crate::text::{Engine, tokens};

#[derive(Clone, Default)]
pub(super) struct StoredIndex {
    all: OrdSet<Id>,
    /// The hash of each word, with each object that spells it.
    words: OrdSet<(u64, Id)>,
    /// Those that are new, or spell a table that has changed, since all were last found whole.
    unverified: OrdSet<Id>,
}

impl Catalog {
    /// Oldest first.
    pub fn stored_objects(&self) -> impl Iterator<Item = &Rc<Object>> {
        self.stored.all.iter().filter_map(|id| self.get(*id))
    }

    pub fn stored_objects_spelling(&self, name: &str) -> impl Iterator<Item = &Rc<Object>> {
        let hash = hash_of(Class::Relation, name);
        let entries = self
            .stored
            .words
            .range((hash, Id::DATABASE)..=(hash, Id::LAST));
        entries.filter_map(|(_, id)| self.get(*id))
    }

    pub fn unverified_stored_objects(&self) -> impl Iterator<Item = &Rc<Object>> {
        self.stored.unverified.iter().filter_map(|id| self.get(*id))
    }

    pub fn mark_stored_objects_verified(&mut self) {
        self.stored.unverified.clear();
    }

    pub(super) fn file_stored(&mut self, object: &Object) {
        self.unsettle_users(object);
        if object.stored_sql().is_some() {
            self.stored.all.insert(object.id);
            self.stored.unverified.insert(object.id);
            self.stored.words.extend(words_of(object));
        }
    }

    pub(super) fn unfile_stored(&mut self, object: &Object) {
        self.unsettle_users(object);
        self.stored.all.remove(&object.id);
        for entry in words_of(object) {
            self.stored.words.remove(&entry);
        }
    }

    /// Notes that a table, a view or a column has come or gone, for all that use it through views.
    fn unsettle_users(&mut self, object: &Object) {
        let mut pending: Vec<Rc<str>> = match object.class() {
            _ if self.stored.all.is_empty() => return,
            Class::Relation => vec![object.name.clone()],
            Class::Column => vec![self.name_of(object.parent).into()],
            _ => return,
        };
        while let Some(name) = pending.pop() {
            let users: Vec<Rc<Object>> = self.stored_objects_spelling(&name).cloned().collect();
            for user in users {
                if self.stored.unverified.insert(user.id).is_none() {
                    pending.push(user.name.clone());
                }
            }
        }
    }
}

/// SQLite takes a string for a name where only a name can stand.
fn words_of(object: &Object) -> Vec<(u64, Id)> {
    let Some(stored) = object.stored_sql() else {
        return Vec::new();
    };
    tokens(&stored.sql, Engine::Sqlite)
        .filter_map(|token| token.name().or_else(|| token.contents()))
        .map(|word| {
            (
                hash_of(Class::Relation, &word.to_ascii_lowercase()),
                object.id,
            )
        })
        .collect()
}
