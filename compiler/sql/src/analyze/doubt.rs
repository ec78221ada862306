//! Estimates what SQL that has no tree may do: dynamic SQL, or a statement that could not be read.
//!
//! The aim is to lose little. A statement casts doubt only on the names that it spells. Dynamic SQL
//! can put names together, but only for the kinds of object that its words speak of.

use std::collections::BTreeSet;

use crate::catalog::Class;
use crate::text::{Engine, Ident, Kind, MAX_NAME_BYTES, tokens};

/// Words that show a string to be SQL, though not DDL.
const OTHER_VERBS: &[&str] = &[
    "analyze", "call", "cluster", "comment", "copy", "delete", "explain", "grant", "insert",
    "listen", "lock", "merge", "notify", "refresh", "reindex", "reset", "revoke", "select", "set",
    "truncate", "update", "vacuum", "values", "with",
];

/// The words that may stand between a verb and the kind of object.
const MODIFIERS: &[&str] = &[
    "or",
    "replace",
    "temp",
    "temporary",
    "unlogged",
    "unique",
    "materialized",
    "foreign",
    "recursive",
];

/// Each class that has a word of its own after `CREATE`, `ADD` or `DROP`.
const CLASS_WORDS: &[(&str, Class)] = &[
    ("aggregate", Class::Routine),
    ("attribute", Class::Column),
    ("cast", Class::Cast),
    ("check", Class::Constraint),
    ("column", Class::Column),
    ("constraint", Class::Constraint),
    ("default", Class::Default),
    ("domain", Class::Type),
    ("expression", Class::Default),
    ("extension", Class::Extension),
    ("function", Class::Routine),
    ("generated", Class::Default),
    ("identity", Class::Default),
    ("index", Class::Relation),
    ("key", Class::Constraint),
    ("not", Class::Default),
    ("operator", Class::Operator),
    ("policy", Class::Policy),
    ("primary", Class::Constraint),
    ("procedure", Class::Routine),
    ("routine", Class::Routine),
    ("rule", Class::Rule),
    ("schema", Class::Schema),
    ("sequence", Class::Relation),
    ("table", Class::Relation),
    ("trigger", Class::Trigger),
    ("type", Class::Type),
    ("value", Class::Label),
    ("view", Class::Relation),
];

/// The objects that nothing in a database's own SQL depends on.
const OUTSIDE_WORDS: &[&str] = &[
    "database",
    "group",
    "role",
    "subscription",
    "tablespace",
    "user",
];

const OTHER_WORDS: &[&str] = &[
    "collation",
    "event",
    "publication",
    "server",
    "statistics",
    "text",
];

/// Common extensions whose signatures planc lacks, each with the words of its names. Beside these, a
/// name that is close to a known one and has another word can still be told for a typo.
const EXTENSION_WORDS: &[(&str, &str)] = &[
    (
        "http",
        "http_get http_post http_put http_patch http_delete http_head http_header http_headers \
         http_method http_request http_response http_set_curlopt http_reset_curlopt \
         http_list_curlopt content_type urlencode bytea_to_text text_to_bytea",
    ),
    (
        "pg_partman",
        "create_parent create_sub_parent create_partition_time create_partition_id undo_partition \
         drop_partition_time partition_data_proc partition_gap_fill run_maintenance_proc \
         show_partitions show_partition_name show_partition_info check_default part_config_sub",
    ),
];

/// Stands for every [`Class::Other`].
pub(super) const ANY_OTHER: Class = Class::Other("");

/// What running some code may do to the objects of a database.
#[derive(Clone, Debug, Default)]
pub struct Doubt {
    /// The words of its DDL. Any may be the name of an object that it makes, changes or drops.
    pub(super) words: BTreeSet<String>,
    /// The classes of object that it may make under names that it puts together.
    pub(super) makes: BTreeSet<Class>,
    /// The classes of object that it may change or drop without spelling their names.
    pub(super) changes: BTreeSet<Class>,
    /// The classes of object that it may make under any name at all.
    pub(super) opens: BTreeSet<Class>,
    /// It may change the type of a column.
    pub(super) retypes: bool,
    /// It may put another table in the place of one whose name it spells.
    pub(super) replaces: bool,
    /// It may drop any object.
    pub(super) removes: bool,
    /// It may do anything at all.
    pub(super) is_opaque: bool,
    pub(super) sets_path: bool,
}

impl Doubt {
    /// The doubt after code of which nothing is known.
    pub fn opaque() -> Doubt {
        Doubt {
            is_opaque: true,
            ..Doubt::default()
        }
    }

    /// The doubt after SQL that is not known, but that names things as the known SQL does.
    pub fn missing_steps() -> Doubt {
        let mut doubt = Doubt::removing();
        doubt
            .makes
            .extend(CLASS_WORDS.iter().map(|(_, class)| class));
        doubt
    }

    pub(super) fn removing() -> Doubt {
        Doubt {
            removes: true,
            ..Doubt::default()
        }
    }

    /// The doubt after code that may have made or changed any object of this name.
    pub fn naming(name: &str) -> Doubt {
        Doubt {
            words: BTreeSet::from([name.to_owned()]),
            ..Doubt::default()
        }
    }

    /// The doubt after an extension whose signatures planc lacks.
    pub(super) fn of_extension(name: &str) -> Doubt {
        let Some((_, words)) = EXTENSION_WORDS.iter().find(|(own, _)| *own == name) else {
            return Doubt::unknown_extension();
        };
        let makes = [Class::Routine, Class::Type, Class::Relation, Class::Schema];
        let mut doubt = Doubt {
            makes: makes.into(),
            ..Doubt::default()
        };
        doubt.add_words(&[words]);
        doubt
    }

    /// The doubt after an extension of which nothing is known.
    pub(super) fn unknown_extension() -> Doubt {
        let opens = [
            Class::Routine,
            Class::Operator,
            Class::Type,
            Class::Cast,
            Class::Extension,
            ANY_OTHER,
        ];
        Doubt {
            makes: BTreeSet::from([Class::Relation, Class::Schema]),
            opens: opens.into(),
            ..Doubt::default()
        }
    }

    /// The doubt after a write to one of the engine's own tables, which changes the schema behind
    /// its back.
    pub(super) fn of_catalog(table: &str) -> Doubt {
        let mut doubt = Doubt::default();
        match table {
            "pg_enum" => doubt.add_renamed(Class::Label),
            "pg_constraint" => doubt.add_renamed(Class::Constraint),
            "pg_trigger" => doubt.add_renamed(Class::Trigger),
            "pg_depend" | "pg_extension" | "pg_rewrite" => doubt.removes = true,
            "pg_attribute" | "pg_cast" | "pg_operator" | "pg_proc" | "pg_type"
            | "sqlite_master" | "sqlite_schema" => doubt.is_opaque = true,
            // The others are written to for their flags and statistics.
            _ => {}
        }
        doubt
    }

    /// The doubt after a statement that was not followed.
    pub fn of_statement(sql: &str, engine: Engine) -> Doubt {
        let mut words = Vec::new();
        let mut strings = Vec::new();
        for token in tokens(sql, engine) {
            if token.kind == Kind::String {
                strings.extend(token.contents());
            } else if let Some(ident) = Ident::of(&token, engine) {
                words.push(ident.name);
            }
        }
        let has = |word: &str| words.iter().any(|own| own == word);
        if words.first().is_some_and(|verb| verb == "do") {
            return Doubt::of_strings(&strings);
        }
        let mut doubt = Doubt {
            sets_path: has("search_path"),
            ..Doubt::default()
        };
        if !has("create") && !has("alter") && !has("drop") {
            return doubt;
        }
        doubt.retypes = has("alter") && (has("type") || has("rename"));
        doubt.replaces = !has("index") && !has("trigger") && (!has("alter") || has("rename"));
        doubt.removes = has("drop") && (has("cascade") || has("owned"));
        doubt.words.extend(words);
        // A value of an enum is a string.
        doubt.words.extend(
            strings
                .into_iter()
                .filter(|text| text.len() <= MAX_NAME_BYTES),
        );
        doubt
    }

    /// The doubt after SQL that is put together from these strings, and from data.
    pub(super) fn of_strings<S: AsRef<str>>(strings: &[S]) -> Doubt {
        let mut doubt = Doubt::default();
        let words: Vec<String> = words_in(strings).map(str::to_lowercase).collect();
        let mut has_ddl = false;
        for (at, word) in words.iter().enumerate() {
            if matches!(word.as_str(), "create" | "alter" | "drop") {
                has_ddl = true;
            }
            if has_ddl {
                doubt.add_clause(word, &words[at + 1..]);
            }
        }
        let has = |word: &str| words.iter().any(|own| own == word);
        doubt.sets_path = has("search_path");
        if has_ddl {
            doubt.add_words(strings);
            doubt.removes |= has("drop") && has("cascade");
            doubt.replaces = doubt.changes.contains(&Class::Relation)
                && doubt.makes.contains(&Class::Relation)
                && (has("view") || has("table"));
        } else if !OTHER_VERBS.iter().any(|verb| has(verb)) {
            // With no SQL of its own, the code runs SQL from somewhere else.
            doubt.is_opaque = true;
        }
        doubt
    }

    /// The doubt after procedural code that was not followed, and that holds all of its SQL itself.
    pub(super) fn of_code(code: &str) -> Doubt {
        Doubt {
            is_opaque: false,
            ..Doubt::of_strings(&[code])
        }
    }

    /// A word may end up in SQL with quotes or without, so both spellings count.
    pub(super) fn add_words<S: AsRef<str>>(&mut self, strings: &[S]) {
        for word in words_in(strings) {
            self.words.insert(word.to_owned());
            self.words.insert(word.to_lowercase());
        }
    }

    /// Adds what the clause does that starts with `verb`, if that is a verb.
    fn add_clause(&mut self, verb: &str, rest: &[String]) {
        let mut following = rest.iter().map(String::as_str);
        let noun = following
            .find(|word| !MODIFIERS.contains(word))
            .unwrap_or_default();
        let class = class_of_word(noun);
        match verb {
            _ if OUTSIDE_WORDS.contains(&noun) => {}
            "create" => match class {
                Some(Class::Extension) => {
                    let unknown = Doubt::unknown_extension();
                    self.opens.extend(unknown.opens);
                    self.makes.extend(unknown.makes);
                }
                // `CREATE CONSTRAINT TRIGGER`
                Some(Class::Constraint) => self.add_made(Class::Trigger),
                Some(class) => self.add_made(class),
                None => self.makes = Doubt::missing_steps().makes,
            },
            "add" => self.add_made(class.unwrap_or(Class::Column)),
            "drop" => {
                self.changes.insert(class.unwrap_or(Class::Column));
                self.removes |= class.is_none() && noun == "owned";
            }
            "rename" if noun == "to" => {}
            "rename" => self.add_renamed(class.unwrap_or(Class::Column)),
            "alter" => self.add_altered(class, rest),
            _ => {}
        }
    }

    /// `rest` is what follows `ALTER`.
    fn add_altered(&mut self, class: Option<Class>, rest: &[String]) {
        let is_verb = |word: &&String| matches!(word.as_str(), "create" | "alter" | "drop");
        let clause: Vec<&str> = rest
            .iter()
            .take_while(|word| !is_verb(word))
            .map(String::as_str)
            .collect();
        let has = |phrase: &[&str]| clause.windows(phrase.len()).any(|words| words == phrase);
        match class {
            None | Some(Class::Column) => {
                self.changes.insert(Class::Default);
                self.retypes |= has(&["type"]);
            }
            Some(class) if has(&["rename", "to"]) || has(&["set", "schema"]) => {
                self.add_renamed(class);
            }
            Some(_) if has(&["partition"]) || has(&["inherit"]) => {
                self.changes.insert(Class::Relation);
            }
            Some(_) if has(&["trigger"]) => {
                self.changes.insert(Class::Trigger);
            }
            Some(_) => {}
        }
    }

    fn add_made(&mut self, class: Class) {
        self.makes.insert(class);
        match class {
            // Both come with indexes, and a unique index is as good a key as a constraint.
            Class::Constraint | Class::Column => {
                self.makes.insert(Class::Relation);
            }
            // `OR REPLACE`
            Class::Routine => {
                self.changes.insert(class);
            }
            _ => {}
        }
    }

    fn add_renamed(&mut self, class: Class) {
        self.add_made(class);
        self.changes.insert(class);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.words.is_empty()
            && self.makes.is_empty()
            && self.changes.is_empty()
            && self.opens.is_empty()
            && !self.removes
            && !self.is_opaque
            && !self.sets_path
    }
}

fn class_of_word(word: &str) -> Option<Class> {
    if OTHER_WORDS.contains(&word) {
        return Some(ANY_OTHER);
    }
    let (_, class) = CLASS_WORDS.iter().find(|(own, _)| *own == word)?;
    Some(*class)
}

fn words_in<S: AsRef<str>>(strings: &[S]) -> impl Iterator<Item = &str> {
    let is_separator = |c: char| !c.is_alphanumeric() && c != '_';
    strings
        .iter()
        .flat_map(move |text| text.as_ref().split(is_separator))
        .filter(|word| !word.is_empty())
}
