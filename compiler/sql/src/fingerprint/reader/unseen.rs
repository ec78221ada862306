//! What the caller tells the model of code that cannot be read, or that may not have run.

use super::effects::Effects;
use super::model::Model;
use crate::text::{Cursor, Statement, tokens};

impl Model {
    /// Whether code has run that may have done anything at all.
    pub fn is_opaque(&self) -> bool {
        self.uncertainty.is_opaque
    }

    /// Notes code that may have done anything at all.
    pub fn doubt_everything(&mut self) {
        self.doubt(&Effects::opaque());
    }

    /// Notes that objects and columns may have come and gone, under any names but likely typos.
    pub fn doubt_names(&mut self) {
        self.doubt(&Effects {
            composes_names: true,
            ..Effects::removing_columns()
        });
    }

    /// Notes a statement that may or may not have run, by its own words alone.
    pub fn doubt_statement(&mut self, statement: &Statement) {
        self.doubt(&self.effects_of(statement));
    }

    /// Notes a script that does more than its statements show. `version` is that of a migration.
    pub fn add_foreign_script(&mut self, version: &str) {
        self.doubt_everything();
        self.keep(format!("foreign {version}"));
    }

    /// Goes back to `before` from `statements` that have been read, and one of which has failed.
    /// Only the last surely did nothing, and an open transaction may be lost with it.
    pub fn recover(&mut self, before: Model, statements: &[Statement]) {
        let has_lost_work = before.has_uncommitted_changes();
        let mut session = self.session.clone();
        session.is_path_unknown |= session.search_path != before.session.search_path;
        *self = before;
        self.session = session;

        if let Some((last, earlier)) = statements.split_last() {
            for statement in earlier.iter().rev() {
                self.keep_if_effective(statement);
            }
            // An index that fails to be built concurrently stays.
            if tokens(&last.sql, self.engine()).any(|token| token.is("concurrently")) {
                self.keep_if_effective(last);
            }
        }
        if has_lost_work {
            self.doubt_everything();
        }
        // The transaction is kept, because a `ROLLBACK` may yet return to it.
        if !self.session.frames.is_empty() {
            self.session.is_transaction_unknown = true;
        }
    }

    /// Keeps a statement that may or may not have run as it is written, if it could change a name.
    fn keep_if_effective(&mut self, statement: &Statement) {
        let mut effects = self.effects_of(statement);
        if let Some(verb) = tokens(&statement.sql, self.engine()).next()
            && verb.is_any(&["do", "call", "attach", "rollback"])
        {
            effects.is_opaque = true;
        }
        let effects = self.with_calls(effects);
        self.doubt(&effects);
        if !effects.is_empty() {
            self.keep(statement.sql.to_string());
        }
    }

    fn effects_of(&self, statement: &Statement) -> Effects {
        let all: Vec<_> = tokens(&statement.sql, self.engine()).collect();
        Effects::of(Cursor::new(&all, self.engine()))
    }
}
