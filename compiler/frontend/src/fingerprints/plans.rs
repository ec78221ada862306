//! Verifies that a migration plan leads from and to the schemas that its fingerprints name.

use planc_ir::suite::Fingerprints;
use planc_sql::fingerprint::Model;
use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::source::Span;

/// One application of a plan.
pub(super) struct AppliedPlan<'a> {
    pub fingerprints: &'a Fingerprints,
    pub before: &'a Model,
    pub after: &'a Model,
}

impl AppliedPlan<'_> {
    /// The plan's `from` and `to`, each with why it is unchecked if it is.
    pub fn ends(&self) -> [(Span, Option<&'static str>); 2] {
        let mut from_gap = None;
        if self.before.is_opaque() {
            from_gap = Some("code that the checker cannot see may have changed the schema");
        }
        let mut to_gap = None;
        if !self.is_derivable() {
            to_gap = Some(
                "the plan holds a statement outside the schema model, so `to` is not verified",
            );
        }
        let Fingerprints { from, to, .. } = self.fingerprints;
        [(from.span, from_gap), (to.span, to_gap)]
    }

    /// The error, if the fingerprints do not fit the schemas before and after the plan.
    pub fn mismatch(&self) -> Option<Diagnostic> {
        let Fingerprints { from, to, command } = self.fingerprints;
        if let Some(expected) = &from.value
            && *expected != self.before.fingerprint()
        {
            let message = "the plan is for another schema than the one that it is applied to";
            return Some(error(from.span, message, command));
        }
        let (Some(_), Some(expected)) = (&from.value, &to.value) else {
            let message = "planc has no fingerprints of its own for this plan";
            return Some(error(from.span, message, command));
        };
        if self.is_derivable() && *expected != self.after.fingerprint() {
            let message = "the plan's SQL does not lead to the schema that `to` names";
            return Some(error(to.span, message, command));
        }
        None
    }

    /// Whether the model holds all that the plan does, with no statement kept as text.
    fn is_derivable(&self) -> bool {
        self.after.schema().rest.len() == self.before.schema().rest.len()
    }
}

fn error(span: Span, message: &str, command: &str) -> Diagnostic {
    let message = format!("{message}; if the plan is right, run `{command}`");
    Diagnostic::error(Code::Fingerprint, span, message)
}
