//! Judges the routines, triggers and views that a history or a desired schema leaves behind. The
//! engine looks up their names only when they run, so no statement fails when they break.

use planc_ir::suite::{Route, ScriptKind, TargetId};
use planc_sql::analyze::{Finding, judge_stored_code};

use super::Checker;

impl Checker<'_> {
    pub(super) fn judge_stored_code(&mut self) {
        let suite = self.suite;
        for directory in &suite.directories {
            let route = directory.baseline.clone().then(&directory.whole);
            self.judge_after(directory.target, &route, ScriptKind::Migration);
        }
        for (target, route) in &suite.rehearsals {
            let last = route.runs().last().and_then(|run| run.clone().next_back());
            if last.is_some_and(|id| suite.scripts[id].kind == ScriptKind::Schema) {
                self.judge_after(*target, route, ScriptKind::Schema);
            }
        }
    }

    fn judge_after(&mut self, target: TargetId, route: &Route, kind: ScriptKind) {
        let Some(first) = route.scripts().next() else {
            return;
        };
        let state = self.state_after(target, route);
        let db = &self.states[state];
        let revision = db.revision.clone();
        let verdict = judge_stored_code(db, self.suite[first].span);
        self.coverage.record_routines(&verdict);
        for finding in verdict.findings {
            self.report(weigh(finding, kind), &[], revision.as_ref(), "routine");
        }
    }
}

/// A mistake that shows only once some line runs is an error in what is deployed. Elsewhere the line
/// may never run, or meet other objects when it does, so it is a warning.
pub(super) fn weigh(mut finding: Finding, kind: ScriptKind) -> Finding {
    let is_deployed = matches!(
        kind,
        ScriptKind::Migration | ScriptKind::Down | ScriptKind::Plan
    );
    if finding.is_latent && !is_deployed {
        finding.diagnostic = finding.diagnostic.into_warning();
    }
    finding
}
