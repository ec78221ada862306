//! Transactions and settings: what lasts only as long as a connection.

use std::rc::Rc;

use super::analysis::Analysis;
use super::catalog::{Catalog, Lookup, Settings, TEMPORARY};
use super::doubts::Effects;
use crate::diagnostic::{Code, Diagnostic};
use crate::ir::{Engine, Transaction};
use crate::schema::{Name, Table};
use crate::source::Span;
use crate::syntax::sql::{Cursor, Ident, Kind, Qualified, Token, mentions, tokens};

/// PostgreSQL refuses these in a transaction.
const AUTOCOMMIT_ONLY: &[&str] = &[
    "create index concurrently",
    "create unique index concurrently",
    "drop index concurrently",
    "reindex index concurrently",
    "reindex table concurrently",
    "reindex schema",
    "reindex database",
    "reindex system",
    "vacuum",
    "create database",
    "drop database",
    "create tablespace",
    "drop tablespace",
    "alter system",
    "discard all",
];

#[derive(Clone)]
pub struct Session {
    pub search_path: Vec<String>,
    pub is_path_unknown: bool,
    pub role: Option<String>,
    /// The open transaction and its savepoints, each with the catalog as it then was.
    pub frames: Vec<(Option<String>, Rc<Catalog>)>,
    pub is_transaction_unknown: bool,
    /// The transaction that the tool puts around the file.
    pub wrapper: Transaction,
    /// The statement is one of several in a query, which PostgreSQL makes a transaction.
    pub is_in_batch: bool,
    /// The last statement that began or ended a transaction.
    pub last_boundary: Option<Span>,
    /// The values added to enums in this transaction.
    pub new_values: Vec<(Name, String, Span)>,
    /// The settings that are no longer as they were.
    pub changed: Vec<(String, Span)>,
    /// A `PRAGMA foreign_keys = off` that did nothing.
    pub idle_pragma: Option<Span>,
}

impl Session {
    pub fn new(settings: &Settings) -> Self {
        Session {
            search_path: settings.search_path.clone(),
            is_path_unknown: false,
            role: None,
            frames: Vec::new(),
            is_transaction_unknown: false,
            wrapper: Transaction::None,
            is_in_batch: false,
            last_boundary: None,
            new_values: Vec::new(),
            changed: Vec::new(),
            idle_pragma: None,
        }
    }
}

impl Catalog {
    /// Ends the session, and starts another.
    pub fn reconnect(&mut self) {
        self.session =
            Session { is_path_unknown: self.doubts.has_unknown_path, ..Session::new(&self.settings) };
        let temporary: Vec<Name> = self.temporary_tables().map(|table| table.name.clone()).collect();
        temporary.iter().for_each(|name| drop(self.schema.tables.remove(name)));
    }

    /// Goes on with the session of another version of the catalog, temporary tables included.
    pub fn keep_session_of(&mut self, other: &Catalog) {
        self.session = other.session.clone();
        self.schema.tables.extend(other.temporary_tables().map(|table| (table.name.clone(), table.clone())));
    }

    fn temporary_tables(&self) -> impl Iterator<Item = &Rc<Table>> {
        let first = Name { namespace: Some(TEMPORARY.into()), name: String::new() };
        self.schema
            .tables
            .range(first..)
            .map(|(_, table)| table)
            .take_while(|table| table.name.namespace.as_deref() == Some(TEMPORARY))
    }

    pub fn has_uncommitted_changes(&self) -> bool {
        self.session.frames.first().is_some_and(|(_, start)| !start.schema.tables.ptr_eq(&self.schema.tables))
    }

    pub fn begin(&mut self, savepoint: Option<String>) {
        let frames = std::mem::take(&mut self.session.frames);
        let frame = (savepoint, Rc::new(self.clone()));
        self.session.frames = frames;
        self.session.frames.push(frame);
    }

    /// Returns to how things stood at one frame, and leaves those before it open.
    fn roll_back(&mut self, frame: usize) {
        let mut frames = std::mem::take(&mut self.session.frames);
        if let Some((_, before)) = frames.drain(frame.min(frames.len())..).next() {
            *self = Catalog::clone(&before);
        }
        self.session.frames = frames;
    }
}

impl Analysis<'_> {
    pub fn session_statement(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        let span = self.sql.span();
        let verbs = [
            "begin",
            "start transaction",
            "commit",
            "end",
            "rollback",
            "abort",
            "savepoint",
            "release",
            "set",
            "reset",
            "discard",
            "pragma",
        ];
        match rest.eat_any(&verbs) {
            Some("begin" | "start transaction") => {
                if self.catalog.session.frames.is_empty() {
                    self.catalog.begin(None);
                }
                self.catalog.session.last_boundary = Some(span);
            }
            Some("savepoint") => self.catalog.begin(Some(rest.ident()?.name)),
            Some("release") => self.catalog.session.frames.truncate(self.savepoint(rest)?),
            Some("rollback") if rest.has("to") => {
                self.catalog.roll_back(self.savepoint(rest)?);
                self.catalog.begin(rest.names().last());
            }
            Some(verb @ ("commit" | "end" | "rollback" | "abort")) => {
                if self.catalog.session.is_transaction_unknown && self.catalog.has_uncommitted_changes() {
                    self.doubt(Effects::blind());
                } else if ["rollback", "abort"].contains(&verb) {
                    self.catalog.roll_back(0);
                }
                let session = &mut self.catalog.session;
                (session.frames, session.new_values, session.last_boundary) =
                    (Vec::new(), Vec::new(), Some(span));
                if rest.has("and chain") {
                    self.catalog.begin(None);
                }
            }
            Some("set") => self.set(rest),
            Some("reset") => self.assign(&rest.names().collect::<Vec<_>>().join("."), None, false),
            Some("discard") if rest.is_at("all") => self.catalog.reconnect(),
            Some("discard") => self.doubt(Effects { removes: true, ..Effects::default() }),
            Some("pragma") => self.pragma(rest)?,
            _ if rest.is_at_any(&[
                "listen",
                "unlisten",
                "notify",
                "fetch",
                "move",
                "close",
                "deallocate",
                "show",
                "checkpoint",
                "detach",
                "load",
            ]) => {}
            _ => return None,
        }
        Some(())
    }

    fn savepoint(&self, rest: Cursor<'_>) -> Option<usize> {
        let name = rest.names().last();
        self.catalog.session.frames.iter().rposition(|(own, _)| *own == name)
    }

    fn set(&mut self, mut rest: Cursor<'_>) {
        let is_local = rest.eat_any(&["local", "session"]) == Some("local");
        let name = match rest.eat_any(&[
            "role",
            "authorization",
            "session authorization",
            "schema",
            "time zone",
            "transaction",
            "constraints",
            "characteristics",
        ]) {
            Some("transaction" | "constraints") => return,
            Some("role" | "authorization" | "session authorization") => "role".into(),
            Some("schema") => "search_path".into(),
            Some("time zone") => "timezone".into(),
            Some(other) => other.into(),
            None => rest.until(&["to", "="]).names().collect::<Vec<_>>().join("."),
        };
        rest.eat_any(&["to", "="]);
        let values = rest.tokens.iter().filter_map(|token| token.name().or(token.contents())).collect();
        self.assign(&name, Some(values).filter(|_| !rest.is_at_any(&["default", "none"])), is_local);
    }

    /// `SELECT set_config('name', 'value', is_local)`.
    pub fn follow_set_config(&mut self) {
        let mut rest = self.whole;
        rest.until(&["set_config"]);
        let Some(arguments) = rest.eat("set_config").then(|| rest.group()).flatten() else { return };
        let literals: Vec<Option<String>> = arguments
            .items()
            .map(|item| item.tokens.first().filter(|_| item.tokens.len() == 1)?.contents())
            .collect();
        match &literals[..] {
            [Some(name), Some(value), _] => {
                let values = tokens(value, Engine::Postgres).filter_map(|token| token.name()).collect();
                self.assign(
                    &name.to_lowercase(),
                    Some(values),
                    arguments.tokens.last().is_some_and(|last| last.is("true")),
                );
            }
            [Some(name), ..] if name != "search_path" => {}
            _ => self.catalog.session.is_path_unknown = true,
        }
    }

    /// `None` resets the setting.
    fn assign(&mut self, name: &str, values: Option<Vec<String>>, is_local: bool) {
        let (settings, session) = (self.catalog.settings.clone(), &mut self.catalog.session);
        if !is_local {
            session.changed.retain(|(changed, _)| changed != name && name != "all");
            // To set the path back by hand is as good as `RESET`.
            let is_default = |values: &Vec<String>| {
                name == "search_path" && settings.search_path.ends_with(values) && !values.is_empty()
            };
            session.changed.extend(
                values.as_ref().filter(|values| !is_default(values)).map(|_| (name.into(), self.sql.span())),
            );
        }
        match name {
            "role" | "session.authorization" => session.role = values.and_then(|mut values| values.pop()),
            "search_path" | "all" => {
                session.is_path_unknown |= is_local;
                session.search_path = values.unwrap_or(settings.search_path.clone());
            }
            _ => {}
        }
    }

    fn pragma(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        const SWITCHES: [&str; 4] =
            ["legacy_alter_table", "recursive_triggers", "case_sensitive_like", "ignore_check_constraints"];
        let (name, span) = (rest.qualified()?.last.name, self.sql.span());
        let value = rest
            .tokens
            .iter()
            .find(|token| token.kind != Kind::Symbol)
            .map(|token| token.text.trim_matches(['\'', '"']).to_lowercase());
        let is_on = value.map(|value| ["1", "on", "true", "yes"].contains(&value.as_str()));
        let session = &mut self.catalog.session;
        match (name.as_str(), is_on) {
            ("writable_schema", Some(true)) => self.doubt(Effects::blind()),
            ("foreign_keys", Some(is_on)) if !session.frames.is_empty() => {
                let are_on = self.catalog.settings.has_foreign_keys
                    && session.wrapper != Transaction::SuspendingForeignKeys;
                let are_on = are_on && session.changed.iter().all(|(changed, _)| *changed != name);
                session.idle_pragma = Some(span).filter(|_| are_on && !is_on);
            }
            (_, Some(is_on)) if name == "foreign_keys" || SWITCHES.contains(&name.as_str()) => {
                session.changed.retain(|(changed, _)| *changed != name);
                session.changed.extend((is_on != (name == "foreign_keys")).then_some((name, span)));
            }
            _ => self.verdict.is_about_data = is_on.is_some(),
        }
        Some(())
    }

    /// Reports a statement that cannot run in the transaction that is open.
    pub fn check_transaction(&mut self) {
        let Session { frames, wrapper, is_in_batch, last_boundary, .. } = &self.catalog.session;
        let whole = self.whole;
        let is_refused = match self.engine() {
            Engine::Postgres => {
                whole.is_at_any(AUTOCOMMIT_ONLY)
                    || (whole.has("detach partition") && whole.has("concurrently"))
            }
            Engine::Sqlite => whole.is_at_any(&["vacuum", "begin"]),
        };
        if is_refused && !self.catalog.session.is_transaction_unknown && (*is_in_batch || !frames.is_empty())
        {
            let error = self.error(
                Code::Transaction,
                whole.range(),
                "this statement cannot run inside a transaction".into(),
            );
            self.report(match last_boundary {
                Some(begin) if !frames.is_empty() => error.related(*begin, "the transaction begins here"),
                _ if *is_in_batch => error.help(
                    "its tool sends it in one query with others, and that is a transaction; send it alone",
                ),
                _ if *wrapper != Transaction::None => {
                    error.help("its tool puts the file in one; turn that off for this file")
                }
                _ => error,
            });
        }
        for (ty, value, _) in self.catalog.session.new_values.clone() {
            let uses = (0..whole.tokens.len())
                .find(|&at| whole.tokens[at].contents().as_ref() == Some(&value) && self.is_of_type(at, &ty));
            uses.inspect(|&at| self.report_new_value(&ty.name, &value, whole.tokens[at].range()));
        }
    }

    /// Whether the literal at some token is cast to an enum, compared with a column of it, or its default.
    fn is_of_type(&self, at: usize, ty: &Name) -> bool {
        const BETWEEN: &[&str] = &["in", "set", "default", "not", "null", "is", "distinct", "from"];
        let tokens = self.whole.tokens;
        let name = |token: &Token<'_>| Ident::of(token, Engine::Postgres).map(|ident| ident.name);
        if let [first, second, cast, ..] = &tokens[at + 1..]
            && first.is(":")
            && second.is(":")
        {
            return name(cast).as_ref() == Some(&ty.name);
        }
        let is_between = |token: &&Token<'_>| {
            token.kind == Kind::String
                || token.is_any(BETWEEN)
                || token.is_any(&["=", "<", ">", "!", "(", ","])
        };
        let Some(place) = tokens[..at].iter().rposition(|token| !is_between(&token)) else { return false };
        let Some(subject) = name(&tokens[place]) else { return false };
        // `mood 'ok'`, or `… mood DEFAULT 'ok'` in a new column.
        let is_the_type = subject == ty.name
            && (place + 1 == at || (tokens[at - 1].is("default") && !tokens[at - 2].is("set")));
        let tables = tokens
            .windows(2)
            .filter(|pair| pair[0].is_any(&["table", "only", "update", "from", "join", "into", "on", "."]));
        let types = tables.filter_map(|pair| {
            match self
                .catalog
                .table(&Qualified { qualifier: None, last: Ident::of(&pair[1], Engine::Postgres)? })
            {
                Lookup::Found(table) => Some(mentions(&table.column(&subject)?.ty, &ty.name)),
                _ => None,
            }
        });
        // Every table of the statement that has such a column must agree.
        !self.whole.is_at_any(&["alter type", "comment"]) && (is_the_type || types.min() == Some(true))
    }

    pub fn report_new_value(&mut self, ty: &str, value: &str, range: std::ops::Range<usize>) {
        let added = self
            .catalog
            .session
            .new_values
            .iter()
            .find(|(own, added, _)| mentions(ty, &own.name) && added == value);
        if let Some(&(.., span)) = added {
            let error = self.error(
                Code::Transaction,
                range,
                format!("the enum value `{value}` cannot be used in the transaction that adds it"),
            );
            self.report(
                error
                    .label("used here")
                    .related(span, "added here")
                    .help("commit first: use it in a later transaction"),
            );
        }
    }

    /// Warns if dropping a table will touch its children's rows, though the file turns foreign keys off.
    pub fn check_idle_pragma(&mut self, table: &Name) {
        let Some(pragma) = self.catalog.session.idle_pragma else { return };
        let is_child =
            |child: &&Rc<Table>| child.name != *table && child.foreign_keys().any(|key| key.table == *table);
        if let Some(child) = self.catalog.schema.tables.values().find(is_child) {
            let warning = Diagnostic::warning(
                Code::Transaction,
                pragma,
                "this pragma does nothing inside a transaction",
            );
            let consequence = format!(
                "so where foreign keys are on, this deletes or is stopped by rows of `{}`",
                child.name.name
            );
            self.report(
                warning
                    .related(self.sql.span(), consequence)
                    .help("turn foreign keys off before the transaction begins"),
            );
        }
    }
}
