//! The findings in statements that run only if a condition holds.

use std::collections::BTreeSet;

use planc_ir::suite::Suite;
use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::source::Span;

use crate::check::Coverage;

const MAY_BE_SKIPPED: &str = "it would fail here, but its precondition may skip it";

/// A precondition is there to skip a statement where it would fail, so only bad syntax is surely a
/// mistake. A statement that loses an error this way counts as unchecked.
pub fn excuse(suite: &Suite, findings: &mut Vec<Diagnostic>, coverage: &mut Coverage) {
    let statements = suite.scripts.iter().flat_map(|script| &script.guarded);
    let guarded: BTreeSet<Span> = statements.map(|statement| statement.sql.span()).collect();
    for finding in std::mem::take(findings) {
        let statement = finding.anchors.iter().find(|span| guarded.contains(span));
        if let Some(&statement) = statement
            && finding.is_error()
            && finding.code != Code::SqlSyntax
        {
            coverage.statements.insert(statement, Some(MAY_BE_SKIPPED));
        } else {
            findings.push(finding);
        }
    }
}
