//! Warns of a case that reads a table with row security only as a role that bypasses it. Such a
//! case proves nothing of the table's policies.

use planc_sql::analyze::{Database, Reference};
use std::collections::{BTreeMap, BTreeSet};

use planc_ir::suite::DatabaseStep;
use planc_sql::catalog::Id;
use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::source::Span;

/// How one case has read the tables with row security so far.
#[derive(Default)]
pub(super) struct RowSecurity {
    /// The tables that an assertion read as a role that bypasses it, each with its warning.
    bypassed: BTreeMap<Id, Diagnostic>,
    /// The tables whose policies the case may have met.
    exercised: BTreeSet<Id>,
}

impl RowSecurity {
    /// Notes the tables that one statement of `step` reads.
    pub fn note_reads(
        &mut self,
        db: &Database,
        reads: &[Reference],
        step: &DatabaseStep,
        anchors: [Span; 3],
    ) {
        let settings = &db.settings;
        // The role that the case has switched to, if that is not the user who connected.
        let role = db
            .session
            .role
            .as_ref()
            .filter(|role| **role != settings.user);
        for read in reads {
            let Some(table) = read
                .object
                .as_relation()
                .filter(|table| table.has_row_security)
            else {
                continue;
            };
            let bypasses = match role {
                Some(role) => db.bypassing_roles.contains(role),
                None => settings.is_superuser || !table.forces_row_security,
            };
            if !bypasses {
                self.exercised.insert(read.object.id);
            } else if step.expects_result() {
                let warning = bypass_warning(&read.object.name, read.span, anchors);
                self.bypassed.entry(read.object.id).or_insert(warning);
            }
        }
        // A case that works as a bound role at some point may well look behind the policy later.
        if role.is_some_and(|role| !db.bypassing_roles.contains(role)) {
            self.exercise_all(db);
        }
    }

    fn exercise_all(&mut self, db: &Database) {
        self.exercised.extend(self.bypassed.keys().cloned());
        for object in db.catalog.objects() {
            if object
                .as_relation()
                .is_some_and(|table| table.has_row_security)
            {
                self.exercised.insert(object.id);
            }
        }
    }

    /// The warnings that still stand at the end of the case.
    pub fn into_warnings(self) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        for (table, warning) in self.bypassed {
            if !self.exercised.contains(&table) {
                warnings.push(warning);
            }
        }
        warnings
    }
}

fn bypass_warning(table: &str, span: Span, anchors: [Span; 3]) -> Diagnostic {
    let message = format!(
        "`{table}` has row security, but this case reads it only as a role that bypasses it"
    );
    let mut warning = Diagnostic::warning(Code::BypassedRowSecurity, span, message)
        .help("`SET ROLE` to the role that the application uses");
    warning.anchors = anchors.into();
    warning
}
