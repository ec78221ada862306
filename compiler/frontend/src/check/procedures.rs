//! Follows the operations of a Data Script.

use planc_ir::suite::DatabaseStep;
use planc_ir::suite::procedure::{Identity, Invocation, Operation, OperationKind};
use planc_sql::analyze::{Database, Doubt, analyse_tentatively};
use planc_sql::text::Statement;

use super::Checker;
use super::cases::Walk;
use super::catch::in_step;

/// What the checker knows at one point of a procedure.
struct ProcedureWalk {
    /// The database as it is if every operation so far has run.
    db: Database,
    /// The rest may be meant for another schema than this one, so nothing is reported of it.
    is_guarded: bool,
    /// Some statement so far has asked what the schema has.
    has_inspected_schema: bool,
}

impl Checker<'_> {
    /// Checks each procedure on a copy of the case's db. A procedure may stop early or roll
    /// back, so afterwards all that it does is in doubt.
    pub(super) fn check_invocation(
        &mut self,
        walk: &mut Walk<'_>,
        step: &DatabaseStep,
        invocation: &Invocation,
    ) {
        for procedure in &invocation.procedures {
            let mut inner = ProcedureWalk {
                db: walk.db.clone(),
                is_guarded: has_own_schema(invocation, &walk.db),
                has_inspected_schema: false,
            };
            for operation in procedure.all_operations() {
                self.check_operation(walk, &mut inner, step, operation);
            }
        }
    }

    fn check_operation(
        &mut self,
        walk: &mut Walk<'_>,
        inner: &mut ProcedureWalk,
        step: &DatabaseStep,
        operation: &Operation,
    ) {
        for query in operation.queries() {
            if query.statements.is_empty() {
                let gap = "its text is known only when the script runs";
                self.coverage.record(query.span, Some(gap));
                if matches!(operation.kind, OperationKind::Execute { .. }) {
                    inner.db.doubt(&Doubt::opaque());
                    walk.db.doubt(&Doubt::opaque());
                }
            }
            for statement in &query.statements {
                self.check_procedure_statement(walk, inner, step, statement);
            }
        }
        if inner.has_inspected_schema && matches!(operation.kind, OperationKind::Exit { .. }) {
            inner.is_guarded = true;
        }
    }

    fn check_procedure_statement(
        &mut self,
        walk: &mut Walk<'_>,
        inner: &mut ProcedureWalk,
        step: &DatabaseStep,
        statement: &Statement,
    ) {
        let verdict = self.analyse(&mut inner.db, statement);
        let span = statement.sql.span();
        if inner.is_guarded {
            let gap = verdict
                .gap
                .unwrap_or("it runs only if the schema passes a test");
            self.coverage.record(span, Some(gap));
        } else {
            self.coverage.record(span, verdict.gap);
            let anchors = [span, step.span, walk.case.span];
            // Any earlier operation may give the expected error.
            let is_first = false;
            for finding in verdict.findings {
                if let Some(finding) = in_step(finding, step, is_first) {
                    self.report(finding, &anchors, inner.db.revision.as_ref(), "script");
                }
            }
        }
        if verdict.changes_schema {
            analyse_tentatively(&mut walk.db, statement, &self.parser);
            walk.state = None;
        }
        inner.has_inspected_schema |= verdict.effects.inspects_schema();
    }
}

/// Whether the procedures run as a role with a schema of its own name, which then comes first on
/// the search path.
fn has_own_schema(invocation: &Invocation, db: &Database) -> bool {
    match &invocation.identity {
        Some(Identity::Role(name) | Identity::Login { user: name, .. }) => db.has_schema(name),
        None => false,
    }
}
