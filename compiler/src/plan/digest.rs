//! Digests that stay the same from one compilation to the next while what they stand for does.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use regex::Regex;

use crate::ir::{Action, Case, ScriptId, Step, Subject, Suite, TargetId};

pub struct Digests<'a> {
    suite: &'a Suite,
    scripts: Vec<u64>,
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// All that there is to a value, but for where it is written.
fn placeless(value: &impl std::fmt::Debug) -> String {
    static SPAN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"Span \{ file: FileId\(\d+\), start: \d+, end: \d+ \}").expect("a valid pattern")
    });
    SPAN.replace_all(&format!("{value:?}"), "").into_owned()
}

impl<'a> Digests<'a> {
    pub fn new(suite: &'a Suite) -> Self {
        let own = Vec::from_iter(suite.scripts.iter().map(|script| {
            digest(placeless(&(script.transaction, &script.checks, &script.statements, &script.obstacle)))
        }));
        let whole = suite.scripts.iter().zip(&own).map(|(script, itself)| {
            digest((itself, Vec::from_iter(script.members.scripts().map(|member| own[member.0]))))
        });
        Digests { suite, scripts: whole.collect() }
    }

    pub fn state(&self, target: TargetId, scripts: impl IntoIterator<Item = ScriptId>) -> u64 {
        scripts.into_iter().fold(digest(placeless(&self.suite[target])), |state, script| {
            digest((state, self.scripts[script.0]))
        })
    }

    /// `None` for a case that depends on more than the compiler has read.
    pub fn case(&self, case: &Case) -> Option<u64> {
        let subject = match &case.subject {
            Subject::Database { target, setup } => self.state(*target, setup.scripts()),
            Subject::Resources(planned) => digest(placeless(planned)),
            Subject::Folder(_) | Subject::Host => return None,
        };
        let step = |step: &Step| {
            let action = match &step.action {
                _ if step.reaches_outside() => return None,
                Action::Apply(route) | Action::Converge(route) => {
                    digest(Vec::from_iter(route.scripts().map(|script| self.scripts[script.0])))
                }
                Action::Errand(errand) => digest((placeless(errand), &self.scripts)),
                other => digest(placeless(other)),
            };
            Some((action, placeless(&step.expectation)))
        };
        let steps = case.steps.iter().map(step).collect::<Option<Vec<_>>>()?;
        self.suite.borrowed.is_none().then(|| {
            digest((placeless(&self.suite.preferences), &case.name, case.is_skipped, subject, steps))
        })
    }
}
