//! What a project's cases run against: a database, a desired schema and migration directories.
//!
//! Flags beat `atlas.hcl`, which beats convention.

mod database;
pub mod desired;
mod directories;
mod lazy;
mod location;
mod migration_log;
mod seeds;

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use planc_ir::suite::{DatabaseTest, Route, Suite};
use planc_sql::text::Engine;
use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::source::Span;

use super::config::Config;
use super::migrations::{History, TestTexts};
use crate::context::options::{Kind, Options};
use crate::context::session::Session;
use crate::project::Project;
use lazy::Lazy;
use migration_log::MigrationLogs;

pub use database::Database;
pub use location::{Location, Origin};
pub use migration_log::touches_records;

/// The database, schema and migrations of one project, as a dialect asks for them.
///
/// Each part is loaded when a case first needs it, and its scripts are then added to the suite.
/// A method gives `None` for a mistake that has been reported. One that takes `needed_at` blames
/// that place if the project has no such part, and stays silent without it.
pub struct Workspace<'a> {
    pub session: &'a Session<'a>,
    pub options: &'a Options,
    pub project: &'a Project,
    pub config: Option<&'a Config<'a>>,
    pub suite: &'a mut Suite,
    /// The engine that the project's files are written for, which counts if nothing names one.
    pub told_engine: Option<Engine>,
    database: Lazy<Database>,
    /// The project's own desired schema.
    schema: Lazy<Route>,
    /// The project's own migration directory.
    history: Lazy<Rc<History>>,
    /// Every schema that has been read, by its locations. `None` if it failed or is being read.
    schemas: HashMap<Vec<String>, Option<Route>>,
    /// Every migration directory that has been read, by its path.
    directories: HashMap<PathBuf, directories::Reading>,
    test_texts: Rc<TestTexts>,
    /// The first place where an HCL schema that has been read declares a role or a grant.
    pub security: Option<Span>,
    /// Whether the schema has been searched for roles and grants, which Ptah's tests refuse.
    pub is_security_checked: bool,
    pub migration_logs: MigrationLogs,
}

impl<'a> Workspace<'a> {
    pub fn new(
        session: &'a Session<'a>,
        options: &'a Options,
        project: &'a Project,
        config: Option<&'a Config<'a>>,
        suite: &'a mut Suite,
    ) -> Self {
        Workspace {
            session,
            options,
            project,
            config,
            suite,
            told_engine: None,
            database: Lazy::NotLoaded,
            schema: Lazy::NotLoaded,
            history: Lazy::NotLoaded,
            schemas: HashMap::new(),
            directories: HashMap::new(),
            test_texts: Rc::new(TestTexts::of(project)),
            security: None,
            is_security_checked: false,
            migration_logs: MigrationLogs::default(),
        }
    }

    /// A test with no steps yet, on the database that a case of this kind starts with. `needed_at`
    /// is blamed if there is no such database.
    pub fn empty_test(&mut self, kind: Kind, needed_at: Span) -> Option<DatabaseTest> {
        let Database {
            target, baseline, ..
        } = self.database()?;
        let setup = match kind {
            Kind::Migrate | Kind::Plan | Kind::Script => baseline,
            Kind::Schema => baseline.then(&self.schema_under_test(needed_at)?),
        };
        Some(DatabaseTest::new(target, setup, Vec::new()))
    }

    /// What a schema case runs on: the desired schema, or else what the migrations build.
    fn schema_under_test(&mut self, needed_at: Span) -> Option<Route> {
        if self.schema.needs_loading() && desired::is_left_to_migrations(self) {
            let history = self.history(Some(needed_at))?;
            if let Some(last) = history.last() {
                let route = history.route(None, last, self.suite).ok();
                self.schema = Lazy::from_attempt(route);
            }
        }
        self.schema(Some(needed_at))
    }

    /// Reads the schema and the migrations, if the project has them and no case has asked.
    pub fn load_the_rest(&mut self) {
        self.history(None);
        if let Some(schema) = self.schema(None) {
            self.rehearse(&schema);
        }
    }

    /// The database that the project's cases run on.
    pub fn database(&mut self) -> Option<Database> {
        if self.database.needs_loading() {
            self.database = Lazy::from_attempt(self.load_database());
        }
        self.database.cloned()
    }

    /// The scripts that make the project's desired schema.
    pub fn schema(&mut self, needed_at: Option<Span>) -> Option<Route> {
        if self.schema.needs_loading() {
            let route = desired::load(self, needed_at).or_else(|| desired::unanswered(self));
            self.schema = Lazy::from_attempt(route);
        }
        self.schema.cloned()
    }

    /// The project's migration directory.
    pub fn history(&mut self, needed_at: Option<Span>) -> Option<Rc<History>> {
        if self.history.needs_loading() {
            self.history = Lazy::from_attempt(self.load_history(needed_at));
        }
        self.history.cloned()
    }

    /// Has the checker walk these scripts, after the baseline, even if no case runs them.
    fn rehearse(&mut self, route: &Route) {
        if let Some(database) = self.database() {
            let setup = database.baseline.then(route);
            self.suite.rehearsals.push((database.target, setup));
        }
    }

    /// The project, in words for a message.
    pub fn describe(&self) -> String {
        match self.session.display(&self.project.folder).as_str() {
            "." => "this project".into(),
            folder => format!("the project in `{folder}`"),
        }
    }

    /// Reports an error, and gives the `None` to return for it.
    pub fn refuse<T>(&self, code: Code, span: Option<Span>, message: &str) -> Option<T> {
        self.session.report(Diagnostic::error(code, span, message));
        None
    }
}
