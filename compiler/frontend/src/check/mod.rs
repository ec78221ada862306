//! Checks SQL against the schema that it will meet, with no database.
//!
//! The checker replays every script and step on the schema model. It reports only what the engine
//! is sure to refuse; what it cannot know, it counts as unchecked.

mod cases;
mod catch;
mod procedures;
mod row_security;
mod scripts;
mod target;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use planc_ir::suite::{DatabaseStep, Recipes, Route, ScriptId, Suite, TargetId};
use planc_sql::analyze::catalog::Catalog;
use planc_sql::analyze::journal::{Finding, Journal, Revision};
use planc_sql::analyze::uncertainty::Effects;
use planc_sql::parse::grammar::Grammar;
use planc_sql::text::{Cursor, Engine, Statement, tokens};
use planc_syntax::diagnostic::Diagnostic;
use planc_syntax::parallel::with_help;
use planc_syntax::source::Span;

use crate::fingerprints::{FingerprintMismatch, verify_plans};
use target::settings_of;

/// How much of the SQL could be checked.
#[derive(Debug, Default)]
pub struct Coverage {
    /// Each statement, with why it is unchecked if it is. The rows of a `for_each` count as one.
    pub statements: BTreeMap<Span, Option<&'static str>>,
}

/// A place in [`Checker::states`].
type StateId = usize;

/// Replays the scripts and the cases of a suite on the schema model, and collects what it finds.
///
/// Cases that start after the same scripts share a state, so those scripts are checked once.
struct Checker<'a> {
    suite: &'a Suite,
    grammar: Arc<Grammar<'a>>,
    /// The database after each distinct sequence of scripts.
    states: Vec<Catalog>,
    /// The empty database of each target.
    roots: HashMap<TargetId, StateId>,
    recipes: Recipes<StateId>,
    /// For the id of each script that no case gets past, the script in another language that is to
    /// blame: itself, or one of its members.
    foreign: BTreeMap<usize, ScriptId>,
    /// What each migration added, dropped or renamed, by which a missing name is explained.
    journal: Journal,
    findings: Vec<Finding>,
    coverage: Coverage,
}

/// Checks all the SQL of a suite, and verifies its plans.
pub fn check(suite: &Suite) -> (Vec<Diagnostic>, Coverage, Vec<FingerprintMismatch>) {
    let grammar = Arc::new(Grammar::expecting(statements_of_cases(suite)));
    let mut checker = Checker {
        grammar: grammar.clone(),
        ..Checker::new(suite)
    };
    with_help(|| grammar.work_ahead(), || checker.check_suite());
    let (mut findings, mut coverage) = checker.finish();

    let plans = verify_plans(suite);
    findings.extend(plans.diagnostics);
    for (span, gap) in plans.ends {
        coverage.record(span, gap);
    }
    (findings, coverage, plans.mismatches)
}

/// Checks only the scripts that lead along `route` from an empty database.
pub fn check_route(suite: &Suite, target: TargetId, route: &Route) -> Vec<Diagnostic> {
    let mut checker = Checker::new(suite);
    checker.state_after(target, route);
    let (findings, _) = checker.finish();
    findings
}

fn statements_of_cases(suite: &Suite) -> Vec<(&Statement, Engine)> {
    let mut statements = Vec::new();
    for case in &suite.cases {
        let Some(test) = case.database() else {
            continue;
        };
        let engine = suite[test.target].engine();
        for statement in test.steps.iter().flat_map(DatabaseStep::statements) {
            statements.push((statement, engine));
        }
    }
    statements
}

/// What a statement may change, judged by its words alone.
fn effects_of(statement: &Statement, engine: Engine) -> Effects {
    let all: Vec<_> = tokens(&statement.sql, engine).collect();
    Effects::of(Cursor::new(&all, engine))
}

impl Coverage {
    /// Each statement that is unchecked, with the reason.
    pub fn unchecked(&self) -> impl Iterator<Item = (Span, &'static str)> {
        self.statements
            .iter()
            .filter_map(|(span, gap)| Some((*span, (*gap)?)))
    }

    pub fn checked(&self) -> usize {
        self.statements.len() - self.unchecked().count()
    }

    /// Counts a statement. If it is met more than once, the first reason to call it unchecked
    /// stands.
    fn record(&mut self, span: Span, gap: Option<&'static str>) {
        let known = self.statements.entry(span).or_default();
        *known = known.or(gap);
    }
}

impl<'a> Checker<'a> {
    fn new(suite: &'a Suite) -> Self {
        let is_obstacle = |id: &ScriptId| suite[*id].is_foreign && suite[*id].obstacle.is_some();
        let mut foreign = BTreeMap::new();
        for (id, script) in suite.scripts.iter().enumerate() {
            let mut parts = std::iter::once(ScriptId(id)).chain(script.members.scripts());
            if let Some(culprit) = parts.find(is_obstacle) {
                foreign.insert(id, culprit);
            }
        }
        Checker {
            suite,
            grammar: Arc::default(),
            states: Vec::new(),
            roots: HashMap::new(),
            recipes: Recipes::default(),
            foreign,
            journal: Journal::default(),
            findings: Vec::new(),
            coverage: Coverage::default(),
        }
    }

    /// Turns the findings into diagnostics, now that the whole history is known.
    fn finish(self) -> (Vec<Diagnostic>, Coverage) {
        let diagnostics = self
            .findings
            .into_iter()
            .filter_map(|finding| self.journal.explain(finding))
            .collect();
        (diagnostics, self.coverage)
    }

    fn check_suite(&mut self) {
        let suite = self.suite;
        for (target, setup) in &suite.rehearsals {
            self.state_after(*target, setup);
        }
        for case in 0..suite.cases.len() {
            self.check_case(case);
        }
    }

    /// The state that `route` leads to from an empty database. Checks the scripts on the way.
    fn state_after(&mut self, target: TargetId, route: &Route) -> StateId {
        let root = self.root(target);
        self.follow(root, route)
    }

    fn root(&mut self, target: TargetId) -> StateId {
        if let Some(&root) = self.roots.get(&target) {
            return root;
        }
        let settings = settings_of(&self.suite[target]);
        let root = self.add_state(Catalog::new(settings));
        self.roots.insert(target, root);
        root
    }

    /// The state that `route` leads to from `state`. Checks each script that leads somewhere new.
    fn follow(&mut self, state: StateId, route: &Route) -> StateId {
        // The recipes are taken out for a while, because checking a script borrows all of `self`.
        let mut recipes = std::mem::take(&mut self.recipes);
        let end = recipes.follow(state, route, |parent, script: ScriptId| {
            let mut catalog = self.states[parent].clone();
            self.check_script(&mut catalog, script);
            self.add_state(catalog)
        });
        self.recipes = recipes;
        end
    }

    /// Adds a finding about a statement that ran at `revision`. `what_ran` is the word by which an
    /// explanation refers to the statement, such as "step".
    fn report(
        &mut self,
        mut finding: Finding,
        anchors: &[Span],
        revision: Option<&Revision>,
        what_ran: &'static str,
    ) {
        finding.diagnostic.anchors.extend(anchors);
        finding.moment = revision.map(|revision| (revision.clone(), what_ran));
        self.findings.push(finding);
    }

    fn add_state(&mut self, catalog: Catalog) -> StateId {
        self.states.push(catalog);
        self.states.len() - 1
    }
}
