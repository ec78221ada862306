//! Makes one failure of a broken migration, however many generated cases have to apply it.
//!
//! A case that fails in a step which only repeats another case's work is held back until the other
//! cases have ended. It is then skipped if one of them has failed at the same place. If none has,
//! as when `--run` leaves that one out, it fails, so a broken migration never goes unreported.

use std::collections::BTreeMap;

use planc_ir::plan::CaseId;
use planc_ir::suite::{Case, ScriptKind, Suite};
use planc_syntax::source::Span;

use crate::event::{Cause, Failure, Outcome};

#[derive(Default)]
pub struct Repeats {
    held: BTreeMap<CaseId, Outcome>,
    /// The places at which the cases that were not held back have failed.
    reported: Vec<Span>,
}

impl Repeats {
    /// Gives the outcome back if it can be reported at once.
    pub fn admit(&mut self, suite: &Suite, case: CaseId, outcome: Outcome) -> Option<Outcome> {
        if repeated_failure(&suite.cases[case], &outcome).is_some() {
            self.held.insert(case, outcome);
            return None;
        }
        let places = outcome.failures().filter_map(|failure| failure.span);
        self.reported.extend(places);
        Some(outcome)
    }

    /// The final outcomes of the cases that were held back.
    pub fn release(&mut self, suite: &Suite) -> Vec<(CaseId, Outcome)> {
        let mut released = Vec::new();
        for (case, mut outcome) in std::mem::take(&mut self.held) {
            if let Some((span, failure)) = repeated_failure(&suite.cases[case], &outcome) {
                if self.reported.contains(&span) {
                    outcome = Outcome {
                        skip_reason: Some(skip_reason(suite, span, failure)),
                        ..Outcome::default()
                    };
                } else {
                    self.reported.push(span);
                }
            }
            released.push((case, outcome));
        }
        released
    }
}

/// The failure and its place, if the case did not get past the steps that it repeats.
fn repeated_failure<'o>(case: &Case, outcome: &'o Outcome) -> Option<(Span, &'o Failure)> {
    let repeated_steps = case.database()?.repeated_steps;
    let has_own_step = outcome.steps.iter().any(|ran| ran.step >= repeated_steps);
    let failure = outcome.failures().next()?;
    let needs_rows = failure
        .witness
        .as_ref()
        .is_some_and(|witness| !witness.rows.is_empty() || witness.proof.is_some());
    if repeated_steps == 0 || has_own_step || needs_rows || failure.cause != Cause::Verdict {
        return None;
    }
    Some((failure.span?, failure))
}

fn skip_reason(suite: &Suite, span: Span, failure: &Failure) -> String {
    let migration = suite.scripts.iter().find(|script| {
        let is_written = script.members.runs().is_empty() && script.kind == ScriptKind::Migration;
        is_written && script.span.file == span.file
    });
    let message = failure.message.lines().next().unwrap_or_default();
    match migration {
        Some(script) => format!("`{}` does not apply: {message}", script.name),
        None => format!("the migrations do not apply: {message}"),
    }
}
