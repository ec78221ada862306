//! Warns of a case that reads a table with row security only as a role that bypasses it. Such a
//! case proves nothing of the table's policies.

use std::collections::{BTreeMap, BTreeSet};

use planc_ir::suite::DatabaseStep;
use planc_sql::analyze::catalog::Catalog;
use planc_sql::schema::Name;
use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::source::Span;

/// How one case has read the tables with row security so far.
#[derive(Default)]
pub(super) struct RowSecurity {
    /// The tables that an assertion read as a role that bypasses it, each with its warning.
    bypassed: BTreeMap<Name, Diagnostic>,
    /// The tables whose policies the case may have met.
    exercised: BTreeSet<Name>,
}

impl RowSecurity {
    /// Notes the tables that one statement of `step` reads.
    pub fn note_reads(
        &mut self,
        catalog: &Catalog,
        reads: &[(Name, Span)],
        step: &DatabaseStep,
        anchors: [Span; 3],
    ) {
        let settings = &catalog.settings;
        // The role that the case has switched to, if that is not the user who connected.
        let role = catalog
            .session
            .role
            .as_ref()
            .filter(|role| **role != settings.user);
        for (name, span) in reads {
            let Some(table) = catalog.schema.tables.get(name) else {
                continue;
            };
            if !table.options.has_row_security {
                continue;
            }
            let bypasses = match role {
                Some(role) => catalog.bypassing_roles.contains(role),
                None => settings.is_superuser || !table.options.forces_row_security,
            };
            if !bypasses {
                self.exercised.insert(name.clone());
            } else if step.expects_result() {
                let warning = bypass_warning(name, *span, anchors);
                self.bypassed.entry(name.clone()).or_insert(warning);
            }
        }
        // A case that works as a bound role at some point may well look behind the policy later.
        if role.is_some_and(|role| !catalog.bypassing_roles.contains(role)) {
            self.exercise_all(catalog);
        }
    }

    fn exercise_all(&mut self, catalog: &Catalog) {
        self.exercised.extend(self.bypassed.keys().cloned());
        for table in catalog.schema.tables.values() {
            if table.options.has_row_security {
                self.exercised.insert(table.name.clone());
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

fn bypass_warning(table: &Name, span: Span, anchors: [Span; 3]) -> Diagnostic {
    let message = format!(
        "`{}` has row security, but this case reads it only as a role that bypasses it",
        table.name
    );
    let mut warning = Diagnostic::warning(Code::BypassedRowSecurity, span, message)
        .help("`SET ROLE` to the role that the application uses");
    warning.anchors = anchors.into();
    warning
}
