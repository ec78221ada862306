//! Statements that define things.

mod alter_columns;
mod alter_table;
mod attachments;
mod comments;
mod constraints;
mod drop;
mod indexes;
mod objects;
mod tables;
mod types;
mod views;

use std::rc::Rc;

use planc_syntax::source::Span;

use super::effects::Effects;
use super::lookup::Lookup;
use super::statement::Reading;
use crate::schema::{Mentions, Name, Reader, Table};
use crate::text::Cursor;

/// The kinds of object that the model holds.
const KINDS: &[&str] = &[
    "table",
    "view",
    "materialized view",
    "sequence",
    "index",
    "trigger",
    "policy",
    "rule",
    "function",
    "procedure",
    "aggregate",
    "type",
    "domain",
    "extension",
    "schema",
];

/// The kinds of object whose statements are kept as text, and cast no doubt on any name.
const TEXT_KINDS: &[&str] = &[
    "role",
    "user",
    "group",
    "database",
    "default privileges",
    "statistics",
    "publication",
    "subscription",
    "system",
    "tablespace",
    "cast",
    "operator",
    "collation",
    "text search",
    "event trigger",
    "server",
    "foreign data wrapper",
    "language",
    "conversion",
    "access method",
];

/// What `GRANT … ON` may be followed by, other than tables.
const OTHER_GRANT_TARGETS: &[&str] = &[
    "all",
    "schema",
    "database",
    "function",
    "procedure",
    "routine",
    "type",
    "domain",
    "language",
    "foreign",
    "large",
    "tablespace",
    "parameter",
];

/// What `CREATE` says before the kind of object.
#[derive(Default)]
struct Modifiers {
    replaces: bool,
    is_temporary: bool,
    is_unique: bool,
    is_unlogged: bool,
    /// The others, which are part of the definition.
    others: Vec<&'static str>,
}

impl Modifiers {
    fn take(rest: &mut Cursor<'_>) -> Self {
        let mut modifiers = Modifiers::default();
        loop {
            if rest.eat("or replace") {
                modifiers.replaces = true;
            } else if rest.eat("temp") || rest.eat("temporary") {
                modifiers.is_temporary = true;
            } else if rest.eat("unique") {
                modifiers.is_unique = true;
            } else if rest.eat("unlogged") {
                modifiers.is_unlogged = true;
            } else if let Some(word) = rest.eat_any(&["global", "local", "recursive", "constraint"])
            {
                modifiers.others.push(word);
            } else {
                return modifiers;
            }
        }
    }
}

/// Whether a table or an index has a name already.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Availability {
    Free,
    /// The model has one, but it may be gone.
    Doubtful,
    Taken,
}

impl Reading<'_> {
    pub(super) fn definition(&mut self) -> Option<()> {
        self.doubt_identity_sequences();
        let mut rest = self.whole;
        if rest.eat("create") {
            self.create(rest)
        } else if rest.eat("alter") {
            self.alter(rest)
        } else if rest.eat("drop") {
            self.drop(rest)
        } else if rest.eat("comment on") {
            if self.comment(rest).is_none() {
                self.keep_as_text();
            }
            Some(())
        } else {
            self.grant(rest)
        }
    }

    /// An identity column may name the sequence that it makes, which the model does not hold.
    fn doubt_identity_sequences(&mut self) {
        let mut rest = self.whole;
        while !rest.is_empty() {
            let mut option = rest;
            if option.eat("sequence name")
                && let Some(written) = option.qualified()
            {
                self.doubt(Effects::naming([written.last.name]));
            }
            rest.take(1);
        }
    }

    fn create(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        let modifiers = Modifiers::take(&mut rest);
        if rest.eat("virtual table") {
            return self.create_relation("virtual table", &modifiers, rest);
        }
        let Some(kind) = rest.eat_any(KINDS) else {
            return self.text_kind(rest);
        };
        match kind {
            "table" | "sequence" | "view" | "materialized view" => {
                self.create_relation(kind, &modifiers, rest)
            }
            "index" => self.create_index(&modifiers, rest),
            "trigger" | "policy" | "rule" => self.create_attachment(kind, &modifiers, rest),
            "function" | "procedure" | "aggregate" => self.create_routine(kind, rest),
            "extension" => self.create_extension(rest),
            "schema" => self.create_namespace(rest),
            _ => self.create_type(kind, rest),
        }
    }

    fn alter(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        if rest.eat("routine") {
            return self.alter_object(rest);
        }
        let Some(kind) = rest.eat_any(KINDS) else {
            return self.text_kind(rest);
        };
        match kind {
            "table" | "view" | "materialized view" | "sequence" => self.alter_table(rest),
            "index" => self.alter_index(rest),
            "type" => self.alter_type(rest),
            "trigger" | "policy" => self.alter_attachment(kind, rest),
            "rule" | "aggregate" => None,
            "schema" if rest.has("rename to") => {
                self.doubt(Effects::opaque());
                None
            }
            _ => self.alter_object(rest),
        }
    }

    /// `CREATE`, `ALTER` or `DROP` of one of the [`TEXT_KINDS`].
    fn text_kind(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        rest.eat_any(TEXT_KINDS)?;
        self.model.uncertainty.has_unknown_path |= rest.has("search_path");
        if self.whole.is_at("drop") && rest.has("cascade") {
            self.doubt(Effects::removing());
        }
        self.keep_as_text();
        if self.whole.is_at("alter default privileges") {
            self.keep_table_names();
        }
        Some(())
    }

    fn grant(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        self.keep_as_text();
        if rest.has("on all") {
            self.keep_table_names();
        }
        // A grant on anything but names is not understood, and so is kept a second time.
        rest.until(&["on"]);
        if rest.eat("on") && !rest.is_at_any(OTHER_GRANT_TARGETS) {
            rest.eat_any(&["table", "sequence"]);
            for mut table in rest.until(&["to", "from"]).items() {
                table.qualified()?;
            }
        }
        Some(())
    }

    /// Some statements act on the tables that exist by then, or on those that do not yet.
    fn keep_table_names(&mut self) {
        let tables = self.model.schema.tables.keys();
        let names: Vec<String> = tables
            .map(|name| name.canonical(self.model.home()))
            .collect();
        self.model.keep(format!("given {}", names.join(" , ")));
    }

    fn availability(&self, name: &Name) -> Availability {
        let uncertainty = &self.model.uncertainty;
        let made_at = if let Some(table) = self.model.schema.tables.get(name) {
            table.span
        } else if let Some(index) = self.model.index_at(name) {
            // An index goes with its table or its column, which unseen code may have dropped.
            if uncertainty.names(&index.table.name.name) {
                return Availability::Doubtful;
            }
            if index.is_name_implicit {
                return Availability::Free;
            }
            index.span
        } else {
            return Availability::Free;
        };
        if uncertainty.may_be_gone(&name.name, made_at) {
            Availability::Doubtful
        } else {
            Availability::Taken
        }
    }

    /// Notes that a table or an index has just been given a name.
    fn note_made(&mut self, name: &str, span: Span) {
        if self.model.session.is_path_unknown {
            // It may have gone into another schema than the model says.
            self.doubt(Effects::naming([name.to_owned()]));
        } else {
            self.model.uncertainty.note_made(name, span);
        }
    }

    /// A copy of the table that a statement changes. Without one the statement is kept as text,
    /// unless it says `IF EXISTS` and the table is surely missing.
    fn subject(&mut self, found: Lookup, may_be_missing: bool) -> Option<Table> {
        match found {
            Lookup::Found(table) => return Some(Rc::unwrap_or_clone(table)),
            Lookup::Missing if may_be_missing => {}
            Lookup::Missing => self.lose_track(),
            Lookup::Doubtful => self.give_up(),
        }
        None
    }

    /// Reads a column, a constraint or a key.
    fn part<T>(&self, read: impl FnOnce(&mut Reader<'_>) -> T) -> T {
        read(&mut Reader {
            sql: self.sql,
            resolve: &|written| self.model.resolve(written),
            mentions: Mentions::default(),
        })
    }
}
