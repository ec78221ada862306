//! Follows one script, on a session of its own.

use planc_ir::suite::{Script, ScriptId, ScriptKind};
use planc_sql::analyze::analysis::analyse;
use planc_sql::analyze::catalog::Catalog;
use planc_sql::analyze::journal::Revision;
use planc_sql::analyze::uncertainty::Effects;
use planc_sql::text::{Engine, Statement, Transaction};
use planc_syntax::diagnostic::{Code, Diagnostic};

use super::Checker;

impl Checker<'_> {
    /// Checks a script and its members, and applies them to `catalog`.
    pub(super) fn check_script(&mut self, catalog: &mut Catalog, id: ScriptId) {
        let suite = self.suite;
        let script = &suite[id];
        catalog.reconnect();
        if script.members_commit_alone {
            for member in script.members.scripts() {
                self.check_in_transaction(catalog, member);
            }
        } else {
            self.check_in_transaction(catalog, id);
        }
        catalog.reconnect();
    }

    /// Checks a script and its members, inside the transaction that their tool gives them, if any.
    fn check_in_transaction(&mut self, catalog: &mut Catalog, id: ScriptId) {
        let suite = self.suite;
        let script = &suite[id];
        catalog.session.wrapper = script.transaction;
        if script.transaction != Transaction::None {
            catalog.begin(None);
        }
        self.check_own_statements(catalog, script);
        for member in script.members.scripts() {
            self.check_own_statements(catalog, &suite[member]);
            self.warn_of_leaked_settings(catalog, member);
        }
        self.check_final_transaction(catalog, script);
        self.warn_of_leaked_settings(catalog, id);
        catalog.end_file();
    }

    fn check_own_statements(&mut self, catalog: &mut Catalog, script: &Script) {
        if script.kind == ScriptKind::Bookkeeping {
            return;
        }
        if let Some(revision) = &script.revision {
            catalog.revision = Some(revision.clone());
        }
        if script.is_foreign {
            self.note_foreign_script(catalog, script);
        }
        for query in script.checks.iter().flat_map(|check| &check.queries) {
            self.check_script_statement(catalog, script, query);
        }
        for batch in script.statements.chunk_by(|_, next| next.is_joined) {
            catalog.session.is_in_batch = batch.len() > 1 && catalog.engine() == Engine::Postgres;
            for statement in batch {
                self.check_script_statement(catalog, script, statement);
            }
            if catalog.session.frames.is_empty() {
                catalog.session.new_values.clear();
            }
        }
    }

    /// Notes a script that does more than its statements show, and so may change anything.
    fn note_foreign_script(&mut self, catalog: &mut Catalog, script: &Script) {
        catalog.doubt(&Effects::opaque());
        let gap = match script.kind {
            ScriptKind::Schema => "this schema comes from a program or a database",
            _ => "planc cannot tell what this migration does",
        };
        self.coverage.record(script.span, Some(gap));
    }

    fn check_script_statement(
        &mut self,
        catalog: &mut Catalog,
        script: &Script,
        statement: &Statement,
    ) {
        let verdict = analyse(catalog, statement, &self.grammar);
        let span = statement.sql.span();
        self.coverage.record(span, verdict.gap);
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
            self.report(finding, &[span], script.revision.as_ref(), what_ran);
        }
    }

    /// Reports a script that ends inside a transaction of its own, or outside that of its tool.
    fn check_final_transaction(&mut self, catalog: &Catalog, script: &Script) {
        let Some(span) = catalog.session.last_boundary else {
            return;
        };
        let is_open = !catalog.session.frames.is_empty();
        let must_stay_open = match script.transaction {
            Transaction::None => false,
            Transaction::Plain => catalog.engine() == Engine::Sqlite,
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

    fn warn_of_leaked_settings(&mut self, catalog: &Catalog, id: ScriptId) {
        if self.suite[id].is_session_reset || !self.has_next_migration(id) {
            return;
        }
        let help = match catalog.engine() {
            Engine::Sqlite => "set it back at the end of the file",
            Engine::Postgres => "use `SET LOCAL`, or `RESET` it at the end of the file",
        };
        for (name, span) in &catalog.session.changed {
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
