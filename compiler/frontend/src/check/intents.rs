//! Tells what a migration does to the tables that it finds.

use std::collections::BTreeSet;

use planc_ir::suite::{Deployment, Directory, Route, Suite};
use planc_sql::analyze::{Database, Verdict, analyse};
use planc_sql::rows::{Intent, IntentReader, TableName, tables_made_since};
use planc_sql::text::Statement;

use super::Checker;

/// Follows the histories of a suite as far as it is asked to.
pub struct Intents<'a>(Checker<'a>);

impl<'a> Intents<'a> {
    pub fn new(suite: &'a Suite) -> Self {
        Intents(Checker::new(suite))
    }

    /// The intent of `ups`, on the database as it is before `deployment`.
    pub fn of(&mut self, directory: &Directory, deployment: &Deployment, ups: &Route) -> Intent {
        let mut db = self.before(directory, deployment);
        let checker = &mut self.0;
        checker.intent_reader = Some(IntentReader::new(&db));
        for script in ups.scripts() {
            checker.check_script(&mut db, script);
        }
        let reader = checker
            .intent_reader
            .take()
            .expect("the reader that was set");
        let mut intent = reader.finish(&db);
        let scripts = checker.suite.flatten(ups);
        intent.is_partial |= scripts.scripts().any(|id| checker.suite[id].is_foreign);
        intent
    }

    /// The tables that the migrations from `first` on have made before `deployment`.
    pub fn tables_made(
        &mut self,
        directory: &Directory,
        first: &Deployment,
        deployment: &Deployment,
    ) -> BTreeSet<TableName> {
        let start = self.before(directory, first).catalog.next_id();
        tables_made_since(start, &self.before(directory, deployment).catalog)
    }

    /// The tables that a directory's database has at any version.
    pub fn all_tables(&mut self, directory: &Directory) -> BTreeSet<TableName> {
        let checker = &mut self.0;
        let empty = checker.state_after(directory.target, &Route::default());
        let start = checker.states[empty].catalog.next_id();
        let earlier = directory.versions.iter().map(|version| &version.before);
        let mut tables = BTreeSet::new();
        for route in earlier.chain([&directory.whole]) {
            let route = directory.baseline.clone().then(route);
            let state = checker.state_after(directory.target, &route);
            tables.extend(tables_made_since(start, &checker.states[state].catalog));
        }
        tables
    }

    fn before(&mut self, directory: &Directory, deployment: &Deployment) -> Database {
        let route = directory.baseline.clone().then(&deployment.before);
        let state = self.0.state_after(directory.target, &route);
        self.0.states[state].clone()
    }
}

impl Checker<'_> {
    /// Analyses a statement, and notes its intent if that is wanted.
    pub(super) fn analyse(&mut self, db: &mut Database, statement: &Statement) -> Verdict {
        let verdict = analyse(db, statement, &self.parser);
        if let Some(reader) = &mut self.intent_reader {
            reader.add(statement, &verdict, db);
        }
        verdict
    }
}
