//! The one form that every dialect compiles to. Nothing in it says which dialect a case came
//! from: a difference in behaviour is a field.

mod errand;
pub mod fixture;
mod group;
pub mod probe;
pub mod procedure;
mod recipes;
mod resources;
mod script;
mod server_change;
mod target;

use std::collections::BTreeSet;
use std::ops::Index;
use std::path::PathBuf;

use planc_stdlib::rows::Layout;
use planc_stdlib::{Pattern, Value};
use serde::Serialize;

pub use errand::*;
pub use group::*;
pub use recipes::Recipes;
pub use resources::*;
pub use script::*;
pub use server_change::{ServerChange, ServerObject, Which};
pub use target::*;

use crate::eval::Late;
use crate::source::{Span, Spanned};
use procedure::{Operation, OperationKind};

#[derive(Debug, Default, Serialize)]
pub struct Suite {
    pub targets: Vec<Target>,
    pub scripts: Vec<Script>,
    /// In source order.
    pub cases: Vec<Case>,
    /// A group comes after the one that holds it.
    pub groups: Vec<Group>,
    /// Databases to check, though no case may start from them.
    pub rehearsals: Vec<(TargetId, Route)>,
    pub borrowed: Option<Borrowed>,
    /// How many stacks of infrastructure were checked.
    pub stacks: usize,
    /// Where the cases are that were not chosen. A `for_each` may have rows here and among those that were.
    pub left_out: BTreeSet<Span>,
    pub directories: Vec<Directory>,
    pub preferences: Preferences,
    /// Some project names no engine.
    pub assumes_engine: bool,
}

/// A migration directory.
#[derive(Debug, Serialize)]
pub struct Directory {
    /// As reports show it.
    pub name: String,
    pub format: &'static str,
    pub versions: Vec<Deployment>,
    pub target: TargetId,
    pub baseline: Route,
    /// From an empty database to its last version.
    pub whole: Route,
    /// The schema that it should end in. Only an audit looks for one.
    pub desired: Option<Route>,
    /// Parts of the differences that are intended, each perhaps after the name of a case.
    pub allowed: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Deployment {
    pub version: String,
    /// From an empty database to the version before.
    pub before: Route,
    pub ups: Route,
    pub downs: Route,
}

/// What `planc.toml` says of a whole run.
#[derive(Debug, Default, Serialize)]
pub struct Preferences {
    pub timeout: Option<std::time::Duration>,
    pub jobs: Option<usize>,
    pub isolation: Option<crate::plan::Isolation>,
    pub fails_fast: bool,
    pub denies_warnings: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Case {
    pub name: String,
    pub span: Span,
    /// The values that tell this case from the others made by the same `for_each`.
    pub parameters: Vec<(&'static str, String)>,
    pub is_skipped: bool,
    /// Its programs may run at the same time as those of other cases.
    pub is_parallel: bool,
    pub role: Role,
    pub subject: Subject,
    pub steps: Vec<Step>,
    /// No step was lost to a mistake in the file.
    pub is_whole: bool,
}

/// What a case is given to work on.
#[derive(Clone, Debug, Serialize)]
pub enum Subject {
    /// A new database, after the scripts of `setup`.
    Database { target: TargetId, setup: Route },
    /// A plan of infrastructure. Looking at it changes nothing, so a failed step stops no other.
    Resources(Planned),
    /// A copy of these files.
    Folder(fixture::Tree),
    /// The machine, as it is.
    Host,
}

#[derive(Clone, Debug, Serialize)]
pub struct Step {
    /// The user's word for it.
    pub name: String,
    pub span: Span,
    pub action: Action,
    pub expectation: Expectation,
    /// What to say if it passes, if not what its action gives.
    pub remark: String,
}

#[derive(Clone, Debug, Serialize)]
pub enum Action {
    /// Runs statements on the case's connection, until one fails.
    Sql(Vec<Statement>),
    /// Applies scripts, each on a connection of its own.
    Apply(Route),
    Errand(Errand),
    Invoke(procedure::Invocation),
    /// Gives the database all that these scripts would give an empty one, and takes nothing from it.
    Converge(Route),
    /// `program` is a list of strings: the executable, then its arguments.
    Run {
        program: Late<Value>,
        folder: PathBuf,
    },
    Log(Late<Value>),
    /// Registers statements to run when the case ends, last registered first.
    Defer(Vec<Statement>),
    Inspect(Selection),
    /// Notes the database's schema.
    Survey,
    /// Compares it with what these scripts give an empty database, or else with what was noted.
    /// A difference passes if its words hold one of `allowed`.
    Compare {
        reference: Option<Route>,
        allowed: Vec<String>,
    },
    Probe(Box<probe::Probe>),
    Transform(fixture::Transform),
    /// Stands for a step that the compiler knows cannot succeed.
    Fail(Spanned<String>),
}

#[derive(Clone, Debug, Serialize)]
pub enum Expectation {
    Succeeds,
    Output(Spanned<String>, Layout),
    Matches(Spanned<Pattern>, Layout),
    /// There is a result, and every result is one true value.
    IsTrue {
        message: Option<String>,
    },
    Fails(Option<Spanned<ErrorMatcher>>),
    Holds(Vec<Spanned<Claim>>),
    RowCount(Spanned<usize>),
    /// The first value of the first row, as Go prints it.
    Scalar(Spanned<String>),
    /// These files are left, and the message among them is printed.
    Leaves(fixture::Tree),
}

/// What the user wrote of an error: a part of its message, a pattern for it, or its SQLSTATE.
#[derive(Clone, Debug, Serialize)]
pub struct ErrorMatcher {
    pub text: String,
    pattern: Option<Pattern>,
    /// What the user's own tool puts before the engine's message.
    prefix: &'static str,
    /// It is looked for in the error as a Go driver words it.
    pub reads_driver_text: bool,
}

impl ErrorMatcher {
    pub fn new(text: String, prefix: &'static str) -> Self {
        // Read as a pattern, SQL's `||` would accept every error.
        let pattern =
            Pattern::new(&text).ok().filter(|pattern| !(text.contains('|') && pattern.is_match("")));
        ErrorMatcher { pattern, text, prefix, reads_driver_text: false }
    }

    pub fn substring(text: String) -> Self {
        ErrorMatcher { text, pattern: None, prefix: "", reads_driver_text: false }
    }

    pub fn in_driver_text(text: String) -> Self {
        ErrorMatcher { reads_driver_text: true, ..ErrorMatcher::substring(text) }
    }

    pub fn accepts(&self, message: &str, sqlstate: Option<&str>) -> bool {
        let prefixed = format!("{}{message}", self.prefix);
        let matches = |pattern: &Pattern| pattern.is_match(message) || pattern.is_match(&prefixed);
        prefixed.contains(&self.text)
            || sqlstate == Some(&self.text)
            || self.pattern.as_ref().is_some_and(matches)
    }
}

impl Suite {
    pub fn has_plans(&self) -> bool {
        self.scripts.iter().any(|script| script.fingerprints.is_some())
    }

    pub fn retain_cases(&mut self, mut is_kept: impl FnMut(&Case) -> bool) {
        self.left_out.extend(self.cases.extract_if(.., |case| !is_kept(case)).map(|case| case.span));
    }

    pub fn add_target(&mut self, target: Target) -> TargetId {
        TargetId(self.targets.iter().position(|known| *known == target).unwrap_or_else(|| {
            self.targets.push(target);
            self.targets.len() - 1
        }))
    }

    /// The statements of a script and of its members.
    pub fn statements(&self, id: ScriptId) -> impl Iterator<Item = &Statement> {
        [id].into_iter().chain(self[id].members.scripts()).flat_map(|id| self[id].own_statements())
    }

    /// A route in which each script is followed by its members.
    pub fn flatten(&self, route: &Route) -> Route {
        route.scripts().fold(Route::default(), |flat, id| {
            flat.then(&Route::through(id.0..id.0 + 1)).then(&self[id].members)
        })
    }

    /// Adds scripts, and gives the route through them.
    pub fn add_scripts(&mut self, scripts: impl IntoIterator<Item = Script>) -> Route {
        let first = self.scripts.len();
        self.scripts.extend(scripts);
        Route::through(first..self.scripts.len())
    }
}

impl Index<ScriptId> for Suite {
    type Output = Script;

    fn index(&self, id: ScriptId) -> &Script {
        &self.scripts[id.0]
    }
}

impl Index<TargetId> for Suite {
    type Output = Target;

    fn index(&self, id: TargetId) -> &Target {
        &self.targets[id.0]
    }
}

impl Case {
    /// One that planc makes up, for a database.
    pub fn generated(name: String, span: Span, target: TargetId, setup: Route, steps: Vec<Step>) -> Case {
        let subject = Subject::Database { target, setup };
        Case {
            name,
            span,
            parameters: Vec::new(),
            is_skipped: false,
            is_parallel: true,
            role: Role::default(),
            subject,
            steps,
            is_whole: true,
        }
    }
}

impl Step {
    pub fn new(name: &str, span: Span, action: Action, expectation: Expectation) -> Step {
        Step { name: name.into(), span, action, expectation, remark: String::new() }
    }

    /// The statements written in the step itself.
    pub fn statements(&self) -> Vec<&Statement> {
        match &self.action {
            Action::Sql(statements) | Action::Defer(statements) => statements.iter().collect(),
            Action::Invoke(invocation) => invocation
                .operations()
                .flat_map(Operation::queries)
                .flat_map(|query| &query.statements)
                .collect(),
            _ => Vec::new(),
        }
    }

    pub fn has_operation(&self, is_wanted: impl Fn(&OperationKind) -> bool) -> bool {
        matches!(&self.action, Action::Invoke(invocation) if invocation.operations().any(|operation| is_wanted(&operation.kind)))
    }

    /// Whether it does something outside the database, which must not happen twice.
    pub fn reaches_outside(&self) -> bool {
        matches!(self.action, Action::Run { .. })
            || self.has_operation(|kind| matches!(kind, OperationKind::Http(_)))
    }
}
