//! Which tables each statement fills, and whose rows it puts at risk.

use std::collections::HashMap;
use std::rc::Rc;

use planc_ir::suite::Suite;
use planc_sql::analyze::{Database, Verdict, analyse};
use planc_sql::ast::Event;
use planc_sql::catalog::{Id, Object};
use planc_sql::effects::Risk;
use planc_sql::text::Statement;
use planc_syntax::source::Span;

use super::Checker;

/// What one statement does to rows, on the first database that it meets.
pub struct RowWork {
    /// The objects with this id or a later one did not exist before the statement.
    pub first_new_object: Id,
    pub filled: Vec<Rc<str>>,
    pub risks: Vec<(Rc<Object>, Risk)>,
}

/// The work of each statement of a suite. The rows of a `for_each` share a span, so a statement is
/// known by its text too.
#[derive(Default)]
pub struct RowWorks(HashMap<(Span, String), RowWork>);

impl RowWorks {
    /// Follows a suite's histories and its cases.
    pub fn of(suite: &Suite) -> RowWorks {
        let mut checker = Checker::new(suite);
        checker.row_works = Some(RowWorks::default());
        for directory in &suite.directories {
            let route = directory.baseline.clone().then(&directory.whole);
            checker.state_after(directory.target, &route);
        }
        for case in 0..suite.cases.len() {
            checker.check_case(case);
        }
        checker.row_works.unwrap_or_default()
    }

    pub fn get(&self, statement: &Statement) -> Option<&RowWork> {
        self.0.get(&key_of(statement))
    }
}

fn key_of(statement: &Statement) -> (Span, String) {
    (statement.sql.span(), statement.sql.to_string())
}

impl Checker<'_> {
    /// Analyses a statement, and notes its work on rows if that is wanted.
    pub(super) fn analyse(&mut self, db: &mut Database, statement: &Statement) -> Verdict {
        let first_new_object = db.catalog.next_id();
        let verdict = analyse(db, statement, &self.parser);
        let Some(works) = &mut self.row_works else {
            return verdict;
        };
        let mut filled = Vec::new();
        for &(table, event) in &verdict.effects.writes {
            if event == Event::Insert {
                // A row may be added to a partition and meet a migration of its parent, or the
                // other way round.
                let mut relatives = db.catalog.lineage(table);
                relatives.extend(db.catalog.family(table));
                filled.extend(relatives.iter().map(|id| db.catalog.name_of(*id).into()));
            }
        }
        works.0.entry(key_of(statement)).or_insert(RowWork {
            first_new_object,
            filled,
            risks: verdict.risks.clone(),
        });
        verdict
    }
}
