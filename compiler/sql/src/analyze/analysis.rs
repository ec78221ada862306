//! One statement: what is wrong with it, and what it does to the catalog.

use std::collections::BTreeSet;
use std::ops::Range;

use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::source::Span;
use planc_syntax::text::MappedText;

use super::catalog::Catalog;
use super::effects::{Effects, calls};
use super::journal::{Change, Event, Finding, Topic};
use crate::parse::grammar::{Grammar, tokens_within_limits};
use crate::schema::Name;
use crate::text::{Cursor, Engine, Statement};

/// Why a statement is unchecked if a name in it may or may not exist.
pub const DOUBTFUL: &str =
    "it uses names that the checker cannot see, or that unseen code may have made";

const UNFOLLOWED: &str = "the checker does not follow this form of statement";

/// How many tokens it takes to tell what a statement is about: `CREATE OR REPLACE FUNCTION`.
const HEAD_LENGTH: usize = 4;

/// What the analyser found out about one statement.
#[derive(Default)]
pub struct Verdict {
    pub findings: Vec<Finding>,
    /// Why the statement is unchecked, if it is.
    pub gap: Option<&'static str>,
    /// The tables, columns and indexes that the statement adds, drops or renames.
    pub events: Vec<Event>,
    /// The tables that the statement reads.
    pub reads: Vec<(Name, Span)>,
    /// The statement may change the catalog for other sessions too.
    pub changes_schema: bool,
    /// The statement reads or writes rows, and does nothing else.
    pub is_about_data: bool,
}

/// The state while one statement is followed. Each module of the analyser adds the methods for its
/// kinds of statement. One that returns `Option<()>` returns `None` if it does not understand the
/// statement, which then counts as unchecked.
pub struct Analysis<'a> {
    pub catalog: &'a mut Catalog,
    /// The statement's text.
    pub sql: &'a MappedText,
    /// All of the statement's tokens.
    pub whole: Cursor<'a>,
    pub verdict: Verdict,
}

/// Checks a statement against the catalog, and applies it to the catalog.
pub fn analyse(catalog: &mut Catalog, statement: &Statement, grammar: &Grammar<'_>) -> Verdict {
    let engine = catalog.engine();
    let lexed = tokens_within_limits(&statement.sql, engine);
    let (Ok(tokens) | Err(tokens)) = &lexed;
    let whole = Cursor::new(tokens, engine);
    let mut analysis = Analysis {
        catalog,
        sql: &statement.sql,
        whole,
        verdict: Verdict::default(),
    };
    if lexed.is_err() {
        analysis.verdict.is_about_data = whole.is_at("insert");
        analysis.give_up("it is too long or too deeply nested");
    } else if statement.is_unbalanced {
        // The splitter has reported the mistake.
        analysis.lose_track();
    } else if let Some(error) = grammar.judge(&statement.sql, tokens, engine) {
        let diagnostic = analysis.error(Code::SqlSyntax, error.range, error.message);
        analysis.report(diagnostic.label(error.detail.unwrap_or("here".into())));
        analysis.lose_track();
    } else {
        analysis.follow();
    }
    analysis.verdict
}

impl Analysis<'_> {
    /// Follows a statement that is well formed.
    fn follow(&mut self) {
        self.follow_calls();
        self.check_transaction();
        // The lexer does not decode `U&"…"` and `U&'…'`, so names would come out wrong.
        let has_unicode_escapes = self.whole.has("u &");
        if has_unicode_escapes || self.dispatch().is_none() {
            self.give_up(UNFOLLOWED);
        }
    }

    fn dispatch(&mut self) -> Option<()> {
        let whole = self.whole;
        let verb = whole.tokens.first()?.text.to_ascii_lowercase();
        match verb.as_str() {
            "select" | "with" | "values" | "(" | "insert" | "replace" | "update" | "delete" => {
                // A routine that the statement calls may have changed the schema.
                self.verdict.is_about_data = !self.verdict.changes_schema;
                self.data_statement()
            }
            "create" | "alter" | "drop" | "comment" | "grant" | "revoke" => {
                self.verdict.changes_schema = true;
                self.definition(whole)
            }
            "truncate" | "lock" | "analyze" | "analyse" | "vacuum" | "reindex" | "refresh"
            | "copy" | "table" => {
                self.verdict.is_about_data = true;
                self.maintenance(whole)
            }
            "do" => self.do_block(),
            "call" => self.procedure_call(),
            "attach" | "import" => {
                self.doubt(Effects::opaque());
                self.skip("it brings in tables from elsewhere")
            }
            "merge" | "explain" | "prepare" | "declare" | "execute" => {
                self.verdict.is_about_data = true;
                // `EXPLAIN ANALYZE CREATE TABLE …` makes the table.
                let mut from_create = whole;
                from_create.until(&["create"]);
                self.doubt(Effects::of(from_create));
                self.skip(UNFOLLOWED)
            }
            _ => self.session_statement(whole),
        }
    }

    fn do_block(&mut self) -> Option<()> {
        let effects = match self.whole.body() {
            Some(body) if self.whole.has_sql_body() => Effects::of_body(body),
            _ => Effects::opaque(),
        };
        self.doubt(self.catalog.with_calls(effects));
        self.keep_outside_model(self.whole);
        self.skip("the checker does not follow a `DO` block")
    }

    /// The effects of a known procedure are added by [`Self::follow_calls`].
    fn procedure_call(&mut self) -> Option<()> {
        let mut rest = self.whole;
        rest.eat("call");
        let name = rest.qualified()?.last.name;
        if !self.catalog.routines.contains_key(&name) {
            self.doubt(Effects::opaque());
        }
        self.keep_outside_model(self.whole);
        self.skip("the checker does not follow a procedure")
    }

    /// A statement may call routines that change the schema, now or whenever a trigger fires.
    fn follow_calls(&mut self) {
        if self.is_about_a_routine() {
            return;
        }
        let calls: BTreeSet<String> = calls(self.whole).collect();
        let calls_foreign_routine = self.calls_foreign_routine(&calls);
        let mut effects = self.catalog.with_calls(Effects {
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
            self.keep_outside_model(self.whole);
        }
    }

    /// Whether the statement names a routine without calling it, as `DROP FUNCTION f()` does.
    fn is_about_a_routine(&self) -> bool {
        let mut head = self.whole.tokens.iter().take(HEAD_LENGTH);
        !self.whole.is_at("select")
            && head.any(|word| word.is_any(&["function", "procedure", "routine"]))
    }

    /// Whether the statement is a bare `SELECT f(…)` of a routine that the checker has not seen,
    /// such as an extension's.
    fn calls_foreign_routine(&self, calls: &BTreeSet<String>) -> bool {
        self.catalog.uncertainty.has_foreign_routines
            && self.whole.is_at("select")
            && !self.whole.has("from")
            && !self.whole.has("set_config")
            && calls
                .iter()
                .any(|name| !self.catalog.routines.contains_key(name))
    }

    pub fn engine(&self) -> Engine {
        self.catalog.engine()
    }

    /// Where some bytes of the statement were written.
    pub fn span(&self, range: Range<usize>) -> Span {
        self.sql.span_of(range)
    }

    /// Builds an error at some bytes of the statement, without reporting it.
    pub fn error(&self, code: Code, range: Range<usize>, message: String) -> Diagnostic {
        Diagnostic::error(code, self.span(range), message)
    }

    pub fn report(&mut self, finding: impl Into<Finding>) {
        self.verdict.findings.push(finding.into());
    }

    /// Reports a missing name, which the journal may later explain by one of `topics`.
    pub fn report_missing(&mut self, diagnostic: Diagnostic, topics: Vec<Topic>) {
        self.report(Finding {
            topics,
            ..diagnostic.into()
        });
    }

    /// Records an event for the journal.
    pub fn note(&mut self, topic: Topic, change: Change, span: Span) {
        self.verdict.events.push(Event {
            topic,
            change,
            span,
        });
    }

    /// Counts the statement as unchecked. The first reason given is kept. The result is always
    /// `Some`, so that a method that follows a statement can end with it.
    pub fn skip(&mut self, reason: &'static str) -> Option<()> {
        self.verdict.gap.get_or_insert(reason);
        Some(())
    }

    /// Records that the statement may have these effects.
    pub fn doubt(&mut self, effects: Effects) {
        self.verdict.changes_schema |= !effects.is_empty();
        self.catalog.doubt(&effects);
    }

    /// Keeps SQL that the model cannot hold as text, so that it still counts in the fingerprint.
    pub fn keep_outside_model(&mut self, part: Cursor<'_>) {
        self.verdict.changes_schema = true;
        self.verdict.is_about_data = false;
        self.catalog.schema.rest.push_back(part.normalized());
    }

    /// Counts the statement as unchecked, and [loses track](Self::lose_track) of what it changes.
    pub fn give_up(&mut self, reason: &'static str) -> Option<()> {
        self.lose_track();
        self.skip(reason)
    }

    /// Casts doubt on the names that the statement could have changed, so that later statements are
    /// not blamed for using them.
    pub fn lose_track(&mut self) {
        if !self.verdict.is_about_data {
            self.doubt(Effects::of(self.whole));
            self.keep_outside_model(self.whole);
        }
    }
}
