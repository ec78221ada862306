//! Follows one script, on a session of its own.

use planc_ir::suite::{Script, ScriptId, ScriptKind};
use planc_sql::analyze::{Database, Doubt, Revision};
use planc_sql::text::{Engine, Statement, Transaction};
use planc_syntax::diagnostic::{Code, Diagnostic};

use super::Checker;
use super::stored_code::weigh;

impl Checker<'_> {
    /// Checks a script and its members, and applies them to `db`.
    pub(super) fn check_script(&mut self, db: &mut Database, id: ScriptId) {
        let suite = self.suite;
        let script = &suite[id];
        db.reconnect();
        if script.members_commit_alone {
            for member in script.members.scripts() {
                self.check_in_transaction(db, member);
            }
        } else {
            self.check_in_transaction(db, id);
        }
        db.reconnect();
    }

    /// Checks a script and its members, inside the transaction that their tool gives them, if any.
    fn check_in_transaction(&mut self, db: &mut Database, id: ScriptId) {
        let suite = self.suite;
        let script = &suite[id];
        db.session.wrapper = script.transaction;
        if script.transaction != Transaction::None {
            db.begin(None);
        }
        self.check_own_statements(db, script);
        for member in script.members.scripts() {
            self.check_own_statements(db, &suite[member]);
            self.warn_of_leaked_settings(db, member);
        }
        self.check_final_transaction(db, script);
        self.warn_of_leaked_settings(db, id);
        db.end_file();
    }

    fn check_own_statements(&mut self, db: &mut Database, script: &Script) {
        if let Some(path) = &script.default_path {
            db.set_default_path(path);
            db.session.search_path.clone_from(path);
        }
        for name in script.optional_names {
            db.doubt(&Doubt::naming(name));
        }
        if script.kind == ScriptKind::Bookkeeping {
            return;
        }
        if let Some(revision) = &script.revision {
            db.revision = Some(revision.clone());
        }
        if script.is_foreign {
            self.note_foreign_script(db, script);
        }
        for query in script.checks.iter().flat_map(|check| &check.queries) {
            self.check_script_statement(db, script, query);
        }
        for batch in script.statements.chunk_by(|_, next| next.is_joined) {
            db.session.is_in_batch = batch.len() > 1 && db.engine() == Engine::Postgres;
            for statement in batch {
                self.check_script_statement(db, script, statement);
            }
            db.end_query();
        }
    }

    /// Notes a script that does more than its statements show, and so may change anything.
    fn note_foreign_script(&mut self, db: &mut Database, script: &Script) {
        db.doubt(&Doubt::opaque());
        let gap = match script.kind {
            ScriptKind::Schema => "this schema comes from a program or a database",
            _ => "planc cannot tell what this migration does",
        };
        self.coverage.record(script.span, Some(gap));
    }

    fn check_script_statement(
        &mut self,
        db: &mut Database,
        script: &Script,
        statement: &Statement,
    ) {
        let verdict = self.analyse(db, statement);
        let span = statement.sql.span();
        self.coverage.record(span, verdict.gap);
        self.coverage.record_routines(&verdict);
        if let Some(revision) = migration_revision(script) {
            for event in verdict.events {
                self.journal.record(revision, event);
            }
        }
        let what_ran = match script.kind {
            ScriptKind::Down => "down",
            _ => "statement",
        };
        for finding in verdict.findings {
            let finding = weigh(finding, script.kind);
            self.report(finding, &[span], script.revision.as_ref(), what_ran);
        }
    }

    /// Reports a script that ends inside a transaction of its own, or outside that of its tool.
    fn check_final_transaction(&mut self, db: &Database, script: &Script) {
        let Some(span) = db.session.last_boundary else {
            return;
        };
        let is_open = db.session.is_in_transaction();
        let must_stay_open = match script.transaction {
            Transaction::None => false,
            Transaction::Plain => db.engine() == Engine::Sqlite,
            Transaction::Exclusive | Transaction::SuspendingForeignKeys => true,
        };
        let message = if must_stay_open && !is_open {
            "this ends the transaction that the tool began, and the tool's own commit then fails"
        } else if is_open && script.transaction == Transaction::None {
            "the file ends inside this transaction"
        } else {
            return;
        };
        let error = Diagnostic::error(Code::Transaction, span, message);
        self.findings.push(error.into());
    }

    /// Whether a script is a migration that another of the same directory follows.
    fn has_next_migration(&self, id: ScriptId) -> bool {
        let Some(revision) = migration_revision(&self.suite[id]) else {
            return false;
        };
        let mut later = self.suite.scripts[id.0 + 1..].iter();
        let next = later
            .find(|script| script.kind != ScriptKind::Bookkeeping)
            .and_then(migration_revision);
        next.is_some_and(|next| next.history == revision.history)
    }

    fn warn_of_leaked_settings(&mut self, db: &Database, id: ScriptId) {
        if self.suite[id].is_session_reset || !self.has_next_migration(id) {
            return;
        }
        let help = match db.engine() {
            Engine::Sqlite => "set it back at the end of the file",
            Engine::Postgres => "use `SET LOCAL`, or `RESET` it at the end of the file",
        };
        for (name, span) in &db.session.changed {
            let message = format!(
                "this setting of `{name}` also reaches the later migrations of the same deployment"
            );
            let warning = Diagnostic::warning(Code::SessionLeak, *span, message).help(help);
            self.findings.push(warning.into());
        }
    }
}

/// A script's place in its history, if it is an up migration.
fn migration_revision(script: &Script) -> Option<&Revision> {
    match script.kind {
        ScriptKind::Migration => script.revision.as_ref(),
        _ => None,
    }
}
