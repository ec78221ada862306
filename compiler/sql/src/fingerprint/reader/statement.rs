//! What becomes of one statement: it is applied to the model, kept as text, or passed over.

use std::collections::BTreeSet;
use std::ops::Range;

use planc_syntax::source::Span;
use planc_syntax::text::MappedText;

use super::effects::{Effects, calls};
use super::model::Model;
use crate::parse::grammar::{is_well_formed, tokens_within_limits};
use crate::text::{Cursor, Engine, Statement, tokens};

/// How many tokens it takes to tell what a statement is about: `CREATE OR REPLACE FUNCTION`.
const HEAD_LENGTH: usize = 4;

/// The starts of statements that count as being about data, but leave the rows as they are.
const IDLE_COMMANDS: &[&str] = &[
    "analyze",
    "vacuum",
    "reindex",
    "lock",
    "select pg_catalog . set_config",
    "select set_config",
];

/// The starts of statements that change who makes the objects that follow.
const ROLE_COMMANDS: &[&str] = &["set role", "reset role", "set session authorization"];

/// After one of these, `INTO` names a table that is written to, not one that is made.
const BEFORE_INSERT_INTO: &[&str] = &[
    "insert", "replace", "ignore", "abort", "fail", "rollback", "merge",
];

/// What reading a statement has done to the model.
pub struct Outcome {
    /// The statement may change the database for other sessions too.
    pub changes_schema: bool,
    /// The statement does things that the reader has not followed.
    pub is_unfollowed: bool,
    /// The statement reads or writes rows, and does nothing else.
    pub(super) is_about_data: bool,
}

/// The state while one statement is read. Each module adds the methods for its kinds of statement.
/// One that returns an `Option` returns `None` if it does not understand the statement, which is
/// then kept as text. What the method has changed by then stays changed.
pub(super) struct Reading<'a> {
    pub model: &'a mut Model,
    /// The statement's text.
    pub sql: &'a MappedText,
    /// All of the statement's tokens.
    pub whole: Cursor<'a>,
    pub outcome: Outcome,
}

impl Model {
    /// Applies a statement. Rows are no part of the model.
    pub fn read(&mut self, statement: &Statement) -> Outcome {
        let engine = self.engine();
        let lexed = tokens_within_limits(&statement.sql, engine);
        let (Ok(tokens) | Err(tokens)) = &lexed;
        let mut reading = Reading {
            model: self,
            sql: &statement.sql,
            whole: Cursor::new(tokens, engine),
            outcome: Outcome {
                changes_schema: false,
                is_unfollowed: false,
                is_about_data: false,
            },
        };
        if lexed.is_err() {
            reading.outcome.is_about_data = reading.whole.is_at("insert");
            reading.give_up();
        } else if statement.is_unbalanced || !is_well_formed(&statement.sql, engine) {
            reading.lose_track();
        } else {
            reading.follow();
        }
        reading.outcome
    }

    /// Applies a statement of a schema file, and keeps it as text if it is about rows or roles. The
    /// rows that a schema starts with are part of what it means, and so is who makes its objects.
    pub fn read_with_rows(&mut self, statement: &Statement) {
        let outcome = self.read(statement);
        let all: Vec<_> = tokens(&statement.sql, self.engine()).collect();
        let whole = Cursor::new(&all, self.engine());
        let may_write_rows = outcome.is_about_data && !whole.is_at_any(IDLE_COMMANDS);
        if may_write_rows || whole.is_at_any(ROLE_COMMANDS) {
            let input = statement.input.as_deref().unwrap_or_default();
            self.keep(whole.normalized() + input);
        }
    }
}

impl Reading<'_> {
    /// Follows a statement that is well formed.
    fn follow(&mut self) {
        self.follow_calls();
        // The lexer does not decode `U&"…"` and `U&'…'`, so names would come out wrong.
        let has_unicode_escapes = self.whole.has("u &");
        if has_unicode_escapes || self.dispatch().is_none() {
            self.give_up();
        }
    }

    fn dispatch(&mut self) -> Option<()> {
        let verb = self.whole.tokens.first()?.text.to_ascii_lowercase();
        match verb.as_str() {
            "select" | "with" | "values" | "(" | "insert" | "replace" | "update" | "delete" => {
                self.data_statement();
            }
            "create" | "alter" | "drop" | "comment" | "grant" | "revoke" => {
                self.outcome.changes_schema = true;
                self.definition()?;
            }
            "truncate" | "lock" | "analyze" | "analyse" | "vacuum" | "reindex" | "refresh"
            | "copy" | "table" => self.outcome.is_about_data = true,
            "do" => self.do_block(),
            "call" => self.procedure_call()?,
            "attach" | "import" => self.unfollowed(Effects::opaque()),
            "merge" | "explain" | "prepare" | "declare" | "execute" => {
                self.outcome.is_about_data = true;
                // `EXPLAIN ANALYZE CREATE TABLE …` makes the table.
                let mut from_create = self.whole;
                from_create.until(&["create"]);
                self.unfollowed(Effects::of(from_create));
            }
            _ => self.session_statement()?,
        }
        Some(())
    }

    fn data_statement(&mut self) {
        // A routine that the statement calls may have changed the schema.
        self.outcome.is_about_data = !self.outcome.changes_schema;
        self.follow_set_config();

        // `SELECT … INTO t` makes a table.
        let mut rest = self.whole;
        let before_into = rest.until(&["into"]).tokens.last();
        let is_insert = before_into.is_some_and(|word| word.is_any(BEFORE_INSERT_INTO));
        if !rest.is_empty() && !is_insert {
            self.doubt(Effects::naming(rest.until(&["from"]).names()));
            self.keep_as_text();
        }
    }

    fn do_block(&mut self) {
        let effects = match self.whole.body() {
            Some(body) if self.whole.has_sql_body() => Effects::of_body(body),
            _ => Effects::opaque(),
        };
        self.unfollowed(self.model.with_calls(effects));
        self.keep_as_text();
    }

    fn procedure_call(&mut self) -> Option<()> {
        let mut rest = self.whole;
        rest.eat("call");
        let name = rest.qualified()?.last.name;
        if self.model.routines.contains_key(&name) {
            // `follow_calls` has added the procedure's effects.
            self.unfollowed(Effects::default());
        } else {
            self.unfollowed(Effects::opaque());
        }
        self.keep_as_text();
        Some(())
    }

    /// A statement may call routines that change the schema, now or whenever a trigger fires.
    fn follow_calls(&mut self) {
        if self.is_about_a_routine() {
            return;
        }
        let calls: BTreeSet<String> = calls(self.whole).collect();
        let calls_foreign_routine = self.calls_foreign_routine(&calls);
        let mut effects = self.model.with_calls(Effects {
            calls,
            ..Effects::default()
        });
        if !effects.is_empty() || calls_foreign_routine {
            effects.add_arguments(self.whole);
        }
        if effects.is_empty() {
            return;
        }
        self.doubt(effects);
        if !self.whole.is_at("create") {
            self.keep_as_text();
        }
    }

    /// Whether the statement names a routine without calling it, as `DROP FUNCTION f()` does.
    fn is_about_a_routine(&self) -> bool {
        let mut head = self.whole.tokens.iter().take(HEAD_LENGTH);
        !self.whole.is_at("select")
            && head.any(|word| word.is_any(&["function", "procedure", "routine"]))
    }

    /// Whether the statement is a bare `SELECT f(…)` of a routine that the reader has not seen,
    /// such as an extension's.
    fn calls_foreign_routine(&self, calls: &BTreeSet<String>) -> bool {
        self.model.uncertainty.has_foreign_routines
            && self.whole.is_at("select")
            && !self.whole.has("from")
            && !self.whole.has("set_config")
            && calls
                .iter()
                .any(|name| !self.model.routines.contains_key(name))
    }

    pub fn is_postgres(&self) -> bool {
        self.model.engine() == Engine::Postgres
    }

    /// Where some bytes of the statement were written.
    pub fn span(&self, range: Range<usize>) -> Span {
        self.sql.span_of(range)
    }

    /// Records that the statement may have these effects.
    pub fn doubt(&mut self, effects: Effects) {
        self.outcome.changes_schema |= !effects.is_empty();
        self.model.doubt(&effects);
    }

    /// Records that the statement runs code which is not followed, and may have these effects.
    fn unfollowed(&mut self, effects: Effects) {
        self.outcome.is_unfollowed = true;
        self.doubt(effects);
    }

    /// Makes a `then` line of the statement. Each call adds one.
    pub fn keep_as_text(&mut self) {
        self.outcome.changes_schema = true;
        self.outcome.is_about_data = false;
        self.model.keep(self.whole.normalized());
    }

    /// [Loses track](Self::lose_track) of a statement that may well be right.
    pub fn give_up(&mut self) {
        self.outcome.is_unfollowed = true;
        self.lose_track();
    }

    /// Keeps the statement as text, and casts doubt on the names that it could have changed.
    pub fn lose_track(&mut self) {
        if !self.outcome.is_about_data {
            self.doubt(Effects::of(self.whole));
            self.keep_as_text();
        }
    }
}
