//! Where the catalog may differ from the real database, because code has run that the analyser
//! cannot follow.
//!
//! A [`Doubt`] says what one piece of code may do. [`Uncertainty`] is their sum, and is asked
//! before a name is reported as missing, or an object is taken as a ground for an error.

use imbl::{OrdMap, OrdSet};
use planc_syntax::diagnostic::closest;

use super::database::Database;
use super::doubt::{ANY_OTHER, Doubt};
use crate::builtins::FunctionKind;
use crate::catalog::{Class, Definition, Id, Object, Type, TypeForm};

/// A doubt applies to the objects that are older than it. So its time is kept, as the id of the
/// first object that it does not apply to.
type Time = Id;

/// How the names end that PostgreSQL gives to indexes, constraints and sequences, but for a number.
const GENERATED_SUFFIXES: &[&str] = &[
    "_check",
    "_excl",
    "_fkey",
    "_idx",
    "_key",
    "_not_null",
    "_pkey",
    "_seq",
];

/// Among more names than this, none is looked for that a missing one may be a typo of. That keeps
/// the time for many missing names in a large schema linear.
pub(super) const MAX_COMPARED_NAMES: usize = 500;

#[derive(Clone, Default)]
pub struct Uncertainty {
    /// The words of the DDL that was not followed, each with the last time that some spelt it.
    spelt: OrdMap<String, Time>,
    /// Those of DDL that may have changed a column's type.
    retyped: OrdMap<String, Time>,
    /// Those of DDL that may have put one table in the place of another.
    replaced: OrdMap<String, Time>,
    /// The parts from which dynamic SQL may have put names together.
    vocabulary: OrdSet<String>,
    /// When objects of each class may last have been made under names that were put together.
    made: OrdMap<Class, Time>,
    /// When any object of each class may last have been changed or dropped.
    changed: OrdMap<Class, Time>,
    /// The classes that may have objects of any name.
    open: OrdSet<Class>,
    all_retyped: Time,
    all_removed: Time,
    /// When a routine was last dropped with `CASCADE`. The catalog does not keep all the functions
    /// that an aggregate or a range needs, so an older one may have gone too.
    pub(super) routine_cascaded: Time,
    /// When anything at all may last have happened.
    opaque: Time,
    /// Indexes and sequences that the catalog lacks may exist, under names that the engine chose.
    pub(super) has_generated_names: bool,
    /// A new connection's `search_path` may have been changed.
    pub(super) has_unknown_path: bool,
    /// Operator classes or index methods have been made, which are not followed.
    pub(super) has_operator_classes: bool,
    /// `plpgsql.variable_conflict` may be set, so a name may be both a column and a variable.
    pub(super) may_resolve_conflicts: bool,
    /// SQL has been put together and run. Even a query may have called a routine with DDL.
    pub(super) has_run_dynamic_sql: bool,
}

impl Uncertainty {
    pub(super) fn add(&mut self, doubt: &Doubt, now: Time) {
        for word in &doubt.words {
            self.spelt.insert(word.clone(), now);
            self.vocabulary.extend(name_parts(word));
            if doubt.retypes {
                self.retyped.insert(word.clone(), now);
            }
            if doubt.replaces {
                self.replaced.insert(word.clone(), now);
            }
        }
        for class in &doubt.makes {
            self.made.insert(*class, now);
        }
        for class in &doubt.changes {
            self.changed.insert(*class, now);
        }
        self.open.extend(doubt.opens.iter().copied());
        if doubt.retypes && doubt.changes.contains(&Class::Default) {
            self.all_retyped = now;
        }
        if doubt.removes || doubt.is_opaque {
            self.all_removed = now;
        }
        if doubt.is_opaque {
            self.opaque = now;
        }
        self.has_generated_names |= doubt.words.len() > 1;
        // `ALTER ROLE` and `ALTER DATABASE` can set the path for later connections.
        self.has_unknown_path |= doubt.sets_path && doubt.words.contains("alter");
    }

    /// Whether anything at all may have happened at some time.
    pub fn is_opaque(&self) -> bool {
        self.opaque != Time::default()
    }

    /// Whether the database may have any object that the catalog lacks or has otherwise.
    pub(super) fn is_any(&self) -> bool {
        self.has_run_dynamic_sql
            || self.all_removed != Time::default()
            || !self.spelt.is_empty()
            || !self.made.is_empty()
            || !self.changed.is_empty()
            || !self.open.is_empty()
    }

    pub(super) fn spells(&self, name: &str) -> bool {
        self.spelt.contains_key(name)
    }

    /// Whether objects of a class may exist that the catalog lacks, under names that no SQL spells.
    pub(super) fn has_unlisted(&self, class: Class) -> bool {
        self.is_open(class) || self.made.contains_key(&general(class))
    }

    pub(super) fn is_open(&self, class: Class) -> bool {
        self.is_opaque() || self.open.contains(&general(class))
    }

    /// Whether an object in a schema may exist, though the catalog lacks it. `known` gives the
    /// names that it might be a typo of.
    pub(super) fn may_exist<'a>(
        &self,
        class: Class,
        name: &str,
        known: impl FnOnce() -> Vec<&'a str>,
    ) -> bool {
        if self.is_open(class) || self.spells(name) {
            return true;
        }
        if class == Class::Relation && self.has_generated_names && looks_generated(name) {
            return true;
        }
        self.has_unlisted(class) && !self.is_surely_a_typo(name, &known())
    }

    /// Whether a name is close to a known one, and has a part that no dynamic SQL could have come
    /// up with.
    pub(super) fn is_surely_a_typo(&self, name: &str, known: &[&str]) -> bool {
        known.len() < MAX_COMPARED_NAMES
            && !self.spells(name)
            && name_parts(name).any(|part| self.is_unheard_of(&part, known))
            && closest(name, known.iter().copied()).is_some()
    }

    /// Whether a part of a name is neither in any dynamic SQL nor in a known name.
    fn is_unheard_of(&self, part: &str, known: &[&str]) -> bool {
        let mut known_parts = known.iter().flat_map(|name| name_parts(name));
        part.len() > 1 && !self.vocabulary.contains(part) && known_parts.all(|other| other != part)
    }

    fn is_spelt_since(&self, object: &Object) -> bool {
        is_since(self.spelt.get(&*object.name), object)
    }
}

impl Database {
    /// Whether an object surely exists as the catalog has it.
    pub(super) fn is_sure(&self, object: &Object) -> bool {
        let uncertainty = &self.uncertainty;
        let changed = uncertainty.changed.get(&general(object.class()));
        if object.is_doubtful || object.id < uncertainty.all_removed || is_since(changed, object) {
            return false;
        }
        if object.id < uncertainty.routine_cascaded && has_support_functions(object) {
            return false;
        }
        // What belongs to a table goes with it, and with its columns.
        let table = match (object.as_index(), object.as_trigger()) {
            (Some(index), _) => index.table,
            (_, Some(trigger)) => trigger.table,
            _ => object.parent,
        };
        match self.catalog.get(table) {
            Some(table) if table.class() != Class::Schema => {
                let is_spelt = is_since(uncertainty.spelt.get(&*table.name), object);
                let may_have_lost_column = object.class() != Class::Column
                    && is_since(uncertainty.changed.get(&Class::Column), object);
                let has_own_doubt =
                    object.as_index().is_some() && uncertainty.is_spelt_since(object);
                !is_spelt && !may_have_lost_column && !has_own_doubt && !table.is_doubtful
            }
            _ => !uncertainty.is_spelt_since(object),
        }
    }

    /// Whether a column's default and its `NOT NULL` are surely as the catalog has them.
    pub(super) fn has_sure_properties(&self, column: &Object) -> bool {
        let uncertainty = &self.uncertainty;
        self.is_sure(column)
            && !is_since(uncertainty.changed.get(&Class::Default), column)
            && !is_since(uncertainty.made.get(&Class::Default), column)
    }

    /// A column's type, unless code that was not followed may have changed it.
    pub(super) fn column_type(&self, table: &Object, column: &Object) -> Type {
        let uncertainty = &self.uncertainty;
        let is_retyped = is_since(uncertainty.retyped.get(&*table.name), column)
            && is_since(uncertainty.retyped.get(&*column.name), column);
        let is_unknown = is_retyped
            || column.id < uncertainty.all_retyped.max(uncertainty.opaque)
            || is_since(uncertainty.replaced.get(&*table.name), column);
        match column.as_column() {
            Some(column) if !is_unknown => column.ty.clone(),
            _ => Type::Unknown,
        }
    }

    /// Whether a table or an enum may have members of a class that the catalog does not list.
    pub(super) fn may_have_unlisted(&self, parent: &Object, class: Class) -> bool {
        self.may_have_any(parent, class)
            || self.uncertainty.is_spelt_since(parent)
            || is_since(self.uncertainty.made.get(&class), parent)
    }

    /// Whether it may have a member of this name, though the catalog does not list one.
    pub(super) fn may_have_member(&self, parent: &Object, class: Class, name: &str) -> bool {
        let uncertainty = &self.uncertainty;
        let is_view_rule = class == Class::Rule && name == "_RETURN";
        if is_view_rule || self.may_have_any(parent, class) {
            return true;
        }
        if uncertainty.is_spelt_since(parent)
            && (uncertainty.spells(name) || (class == Class::Constraint && looks_generated(name)))
        {
            return true;
        }
        if !is_since(uncertainty.made.get(&class), parent) {
            return false;
        }
        let members = self.catalog.members(parent.id, class);
        let known: Vec<&str> = members.map(|member| &*member.name).collect();
        !uncertainty.is_surely_a_typo(name, &known)
    }

    /// Whether it may have members of any name.
    fn may_have_any(&self, parent: &Object, class: Class) -> bool {
        let has_copies = matches!(class, Class::Constraint | Class::Trigger | Class::Relation)
            && parent
                .as_relation()
                .is_some_and(|table| table.has_copied_members || !table.parents.is_empty());
        parent.is_open
            || has_copies
            || parent.id < self.uncertainty.opaque
            || is_since(self.uncertainty.replaced.get(&*parent.name), parent)
    }
}

/// Whether something happened after an object was made.
fn is_since(time: Option<&Time>, object: &Object) -> bool {
    time.is_some_and(|time| object.id < *time)
}

fn has_support_functions(object: &Object) -> bool {
    match &object.definition {
        Definition::Routine(routine) => matches!(
            routine.kind,
            FunctionKind::Aggregate | FunctionKind::OrderedSet
        ),
        Definition::Type(form) => {
            matches!(form, TypeForm::Range { .. } | TypeForm::Multirange { .. })
        }
        _ => false,
    }
}

fn general(class: Class) -> Class {
    match class {
        Class::Other(_) => ANY_OTHER,
        _ => class,
    }
}

/// PostgreSQL adds a number to a name that it chooses, if the name is taken.
pub(super) fn looks_generated(name: &str) -> bool {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    GENERATED_SUFFIXES
        .iter()
        .any(|suffix| stem.ends_with(suffix))
}

/// The runs of letters in a name, in lower case: `audit` and `log` for `Audit_log_2024`.
fn name_parts(name: &str) -> impl Iterator<Item = String> {
    name.split(|c: char| !c.is_alphabetic())
        .filter(|part| !part.is_empty())
        .map(str::to_lowercase)
}
