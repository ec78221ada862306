//! Runs cases one after another in a database that the user lends with `--db-url`.
//!
//! Nothing is copied or reset: each case finds the database as the one before it left it.

use planc_ir::suite::{Borrowed, DatabaseTest, Route, TargetId};
use planc_sql::introspect::{Depth, ItemKind};

use super::Run;
use crate::engine::{Access, Database, Server};
use crate::event::{Cause, Event, Failure};
use crate::{case, convergence};

impl Run<'_> {
    pub(super) fn run_in_borrowed(&self, borrowed: &Borrowed) -> Result<(), Failure> {
        let existing = &borrowed.database;
        let server = self.open_server(&existing.target, false)?;
        let place = match existing.name() {
            Some(name) => format!("{}, in the database {name}", server.name()),
            None => server.name(),
        };
        self.emit(Event::Server(place));
        server.begin_round(false, self.interrupt)?;

        let mut database = server.open_existing(existing.file.as_deref(), Access::Write)?;
        if !borrowed.may_hold_tables {
            self.ensure_disposable(&*database)?;
        }
        let result = self.run_in_order(&*server, &mut *database, borrowed.target);
        // Only the database's owner may mark it, so this can fail. Without the mark, the next run
        // asks for `--reuse-db`.
        database.mark(&self.new_stop().renewed()).ok();
        result
    }

    /// A database is disposable if it has no table, or holds only what planc left in it.
    fn ensure_disposable(&self, database: &dyn Database) -> Result<(), Failure> {
        let inventory = database.inventory(Depth::Objects, &self.new_stop())?;
        let Some(table) = inventory.0.iter().find(|item| item.kind == ItemKind::Table) else {
            return Ok(());
        };
        // A database that cannot be read in full cannot be vouched for.
        if database.is_as_marked(&self.new_stop()).unwrap_or(false) {
            return Ok(());
        }
        let message = format!(
            "the database of `--db-url` holds {table}, and is not as planc left it; \
             if it is disposable, pass `--reuse-db`"
        );
        Err(Failure::new(message).because(Cause::Environment))
    }

    /// Runs the database cases. Each distinct setup is applied once, before its first case.
    fn run_in_order(
        &self,
        server: &dyn Server,
        database: &mut dyn Database,
        target: TargetId,
    ) -> Result<(), Failure> {
        let suite = &self.plan.suite;
        // The empty setup has nothing to apply.
        let mut applied = vec![Route::default()];
        for (id, case) in suite.cases.iter().enumerate() {
            let Some(DatabaseTest { setup, .. }) = case.database() else {
                continue;
            };
            if case.is_skipped || self.is_over() {
                continue;
            }
            if !applied.contains(setup) {
                convergence::converge(database, suite, target, setup, &self.new_stop())?;
                applied.push(setup.clone());
            }
            self.emit(Event::Started(id));
            let stop = self.new_stop();
            let outcome = case::run(
                self.plan,
                id,
                server,
                Ok(&mut *database),
                self.settings,
                &stop,
            );
            self.finish(id, outcome);
        }
        Ok(())
    }
}
