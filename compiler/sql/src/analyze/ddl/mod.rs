//! Statements that define things: their names are looked up, and their effect is kept in the model.

mod alter;
mod drop;
mod indexes;
mod objects;
mod tables;
mod utility;

use std::rc::Rc;

use planc_syntax::diagnostic::Code;
use planc_syntax::source::Span;

use super::analysis::{Analysis, DOUBTFUL};
use super::catalog::{Catalog, Lookup};
use super::journal::Change;
use super::uncertainty::Effects;
use crate::schema::{Mentions, Name, Reader, Table};
use crate::text::{Cursor, Engine, Qualified};

/// What the schema model holds.
const KINDS: [&str; 15] = [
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

/// Kinds of object that no table, column or index depends on by name, or whose making changes none.
const NAMELESS: &[&str] = &[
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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Holder {
    Sure,
    Doubtful,
}

impl Analysis<'_> {
    pub(super) fn definition(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        // An identity column may name the sequence that it makes.
        for at in (0..rest.tokens.len()).filter(|&at| rest.tokens[at].is("sequence")) {
            let mut option = rest;
            option.take(at);
            let name = option
                .eat("sequence name")
                .then(|| option.qualified())
                .flatten();
            self.catalog
                .doubt(&Effects::naming(name.map(|name| name.last.name)));
        }
        match rest.eat_any(&["create", "alter", "drop", "comment on"]) {
            Some("create") => self.create(rest),
            Some("alter") => self.alter(rest),
            Some("drop") => self.drop(rest),
            Some(_) => self.comment(rest),
            None => self.grant(rest),
        }
    }

    fn create(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        let mut modifiers = Modifiers::default();
        while let Some(word) = rest.eat_any(&[
            "or replace",
            "temp",
            "temporary",
            "global",
            "local",
            "unique",
            "unlogged",
            "recursive",
            "constraint",
        ]) {
            match word {
                "or replace" => modifiers.replaces = true,
                "temp" | "temporary" => modifiers.is_temporary = true,
                "unique" => modifiers.is_unique = true,
                "unlogged" => modifiers.is_unlogged = true,
                _ => modifiers.others.push(word),
            }
        }
        match rest
            .eat_any(&["virtual table"])
            .or_else(|| rest.eat_any(&KINDS))
        {
            Some(
                kind @ ("table" | "virtual table" | "sequence" | "view" | "materialized view"),
            ) => self.create_relation(kind, &modifiers, rest),
            Some("index") => self.create_index(&modifiers, rest),
            Some(kind @ ("trigger" | "policy" | "rule")) => {
                self.create_attachment(kind, &modifiers, rest)
            }
            Some(kind @ ("function" | "procedure" | "aggregate")) => {
                self.create_routine(kind, rest)
            }
            Some("extension") => self.create_extension(rest),
            Some("schema") => self.create_namespace(rest),
            Some(kind) => self.create_type(kind, rest),
            None => self.nameless(rest),
        }
    }

    fn alter(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        let kinds = [
            "table",
            "view",
            "materialized view",
            "sequence",
            "index",
            "type",
            "trigger",
            "policy",
            "schema",
            "function",
            "procedure",
            "routine",
            "domain",
            "extension",
        ];
        match rest.eat_any(&kinds) {
            Some("table" | "view" | "materialized view" | "sequence") => self.alter_table(rest),
            Some("index") => self.alter_index(rest),
            Some("type") => self.alter_type(rest),
            Some(kind @ ("trigger" | "policy")) => self.alter_attachment(kind, rest),
            Some("schema") if rest.has("rename to") => {
                self.doubt(Effects::opaque());
                None
            }
            Some(_) => self.alter_object(rest),
            None => self.nameless(rest),
        }
    }

    fn nameless(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        if ["role", "user", "group"].contains(&rest.eat_any(NAMELESS)?)
            && (rest.has("bypassrls") || rest.has("superuser"))
        {
            self.catalog
                .bypassing_roles
                .extend(rest.ident().map(|role| role.name));
        }
        self.catalog.uncertainty.has_unknown_path |= rest.has("search_path");
        if self.whole.is_at("drop") && rest.has("cascade") {
            self.doubt(Effects {
                removes: true,
                ..Effects::default()
            });
        }
        self.keep_outside_model(self.whole);
        if self.whole.is_at("alter default privileges") {
            self.note_existing_tables();
        }
        Some(())
    }

    /// Reports a name that is surely taken.
    fn duplicate(&mut self, what: &str, name: &str, range: std::ops::Range<usize>, first: Span) {
        if !self.catalog.uncertainty.may_be_gone(name, first)
            && !self.catalog.session.is_path_unknown
        {
            let error = self.error(
                Code::DuplicateObject,
                range,
                format!("{what} `{name}` already exists"),
            );
            self.report(error.related(first, "made here"));
        }
    }

    /// If a table or an index has the name, says whether that may be gone. It is reported, unless
    /// the statement allows for it.
    fn holder(&mut self, name: &Name, written: &Qualified, may_exist: bool) -> Option<Holder> {
        let table = self
            .catalog
            .schema
            .tables
            .get(name)
            .map(|table| ("table", table.span));
        // An index goes with its table or its column, which unseen code may have dropped.
        if table.is_none()
            && self
                .catalog
                .index_at(name)
                .is_some_and(|index| self.catalog.uncertainty.names(&index.table.name.name))
        {
            return Some(Holder::Doubtful);
        }
        let index = || {
            self.catalog
                .index_at(name)
                .filter(|index| !index.is_name_implicit)
                .map(|index| ("index", index.span))
        };
        let (what, first) = table.or_else(index)?;
        if !may_exist {
            self.duplicate(what, &name.name, written.range(), first);
        }
        Some(if self.catalog.uncertainty.may_be_gone(&name.name, first) {
            Holder::Doubtful
        } else {
            Holder::Sure
        })
    }

    fn note_made(&mut self, name: &str, span: Span) {
        // It may have gone into another schema than the model says.
        if self.catalog.session.is_path_unknown {
            self.doubt(Effects::naming([name.to_owned()]));
        } else {
            self.catalog.uncertainty.note_made(name, span);
        }
        self.note((name.into(), None), Change::Added, span);
    }

    /// The table that a statement changes. Without it, the statement's names are in doubt.
    fn subject(&mut self, found: Lookup<Rc<Table>>, may_be_missing: bool) -> Option<Table> {
        match found {
            Lookup::Found(table) => return Some(Table::clone(&table)),
            Lookup::Missing if may_be_missing => {}
            Lookup::Missing => self.lose_track(),
            Lookup::Doubtful => drop(self.give_up(DOUBTFUL)),
        }
        None
    }

    fn read<T>(
        &self,
        read: impl FnOnce(&mut Reader<'_>) -> Option<T>,
        mentions: &mut Mentions,
    ) -> Option<T> {
        let catalog: &Catalog = self.catalog;
        let mut reader = Reader {
            sql: self.sql,
            resolve: &|written| catalog.resolve(written),
            mentions: std::mem::take(mentions),
        };
        let value = read(&mut reader);
        *mentions = reader.mentions;
        value
    }

    /// Looks up the names in a table's definitions, once the catalog holds the table.
    fn check_mentions(
        &mut self,
        table: &Table,
        Mentions {
            columns,
            expressions,
            references,
        }: Mentions,
    ) {
        // In a key, a table's own name stands for its whole row.
        self.columns_of(
            table,
            columns
                .iter()
                .filter(|column| column.name != table.name.name),
        );
        expressions
            .into_iter()
            .for_each(|range| self.expression(range, table));
        // SQLite looks at the other end of a foreign key only when rows change.
        if self.engine() == Engine::Postgres {
            references
                .iter()
                .for_each(|(written, columns)| self.table_and_columns(written, columns));
        }
    }
}
