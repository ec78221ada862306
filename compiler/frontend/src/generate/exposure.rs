//! Warns of untested migrations: those that can fail, or do harm, only on a table with rows, and
//! that no case runs with rows in that table.

use std::collections::HashSet;
use std::rc::Rc;

use planc_ir::suite::{Action, Deployment, Route, ScriptId, Suite, TrackedApply};
use planc_sql::catalog::RelationKind;
use planc_sql::effects::Risk;
use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::source::Span;

use crate::check::RowWorks;
use crate::context::session::Session;

/// A statement that puts a table's rows at risk, and that no case tests.
struct Untested {
    span: Span,
    table: Rc<str>,
    risk: Risk,
}

/// Each script that some case applies, with each table that the case has filled by then.
type Exercised = HashSet<(ScriptId, Rc<str>)>;

/// Warns of the first untested statement of each migration.
pub fn warn(session: &Session<'_>, suite: &Suite) {
    let works = RowWorks::of(suite);
    let exercised = exercised(suite, &works);
    for directory in &suite.directories {
        for deployment in &directory.versions {
            if let Some(untested) = first_untested(suite, deployment, &works, &exercised) {
                report(session, &deployment.version, &untested);
            }
        }
    }
}

fn first_untested(
    suite: &Suite,
    deployment: &Deployment,
    works: &RowWorks,
    exercised: &Exercised,
) -> Option<Untested> {
    let mut first_new_object = None;
    for script in deployment.ups.scripts() {
        for statement in &suite[script].statements {
            let Some(work) = works.get(statement) else {
                continue;
            };
            let first_new_object = *first_new_object.get_or_insert(work.first_new_object);
            for (table, risk) in &work.risks {
                // A table that the migration has made has no rows but the migration's own.
                let may_have_rows = table.id < first_new_object
                    && table.relation_kind().is_some_and(RelationKind::is_table);
                if may_have_rows && !exercised.contains(&(script, table.name.clone())) {
                    return Some(Untested {
                        span: statement.sql.span(),
                        table: table.name.clone(),
                        risk: *risk,
                    });
                }
            }
        }
    }
    None
}

fn report(session: &Session<'_>, version: &str, untested: &Untested) {
    let Untested { span, table, risk } = untested;
    let verb = match risk {
        Risk::Moves => "moves",
        Risk::Changes => "changes",
        Risk::Drops => "drops",
        Risk::Constrains => "constrains",
    };
    let message = format!(
        "migration {version} {verb} data in `{table}`, and no case runs it with rows there"
    );
    let length = session.files.text(*span).lines().next().map_or(0, str::len);
    let first_line = Span {
        end: span.start + length as u32,
        ..*span
    };
    session.report(Diagnostic::warning(
        Code::UntestedMigration,
        first_line,
        message,
    ));
}

fn exercised(suite: &Suite, works: &RowWorks) -> Exercised {
    let mut exercised = Exercised::new();
    for case in suite.cases.iter().filter(|case| !case.is_skipped) {
        let Some(test) = case.database() else {
            continue;
        };
        let mut filled: HashSet<Rc<str>> = HashSet::new();
        for step in &test.steps {
            let mut statements = step.statements();
            let route = suite.flatten(&applied_by(&step.action));
            for script in route.scripts() {
                for table in &filled {
                    exercised.insert((script, table.clone()));
                }
                // The rows of a seed count as the case's own. Those of a migration do not.
                if suite[script].revision.is_none() {
                    statements.extend(&suite[script].statements);
                }
            }
            for statement in statements {
                if let Some(work) = works.get(statement) {
                    filled.extend(work.filled.iter().cloned());
                }
            }
        }
    }
    exercised
}

/// The scripts that a step may apply.
fn applied_by(action: &Action) -> Route {
    match action {
        Action::Apply(route) => route.clone(),
        Action::TrackedApply(TrackedApply::Migrate { log, .. }) => {
            let mut route = Route::default();
            for entry in &log.entries {
                route = route.then(&entry.up);
            }
            route
        }
        _ => Route::default(),
    }
}
