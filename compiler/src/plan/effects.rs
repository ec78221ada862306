//! What a case can reach outside its own database, and so whether it must run alone.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Isolation, State};
use crate::ir::{Action, Case, ScriptId, Step, Suite};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Solitude {
    ChangesServer,
    CanCallServerChange,
    RebuildsServerState,
    RunsProgram,
}

impl Solitude {
    pub fn reason(self) -> &'static str {
        match self {
            Solitude::ChangesServer => "it changes roles or databases",
            Solitude::CanCallServerChange => "a routine that it can call changes roles or databases",
            Solitude::RebuildsServerState => "its starting state has roles",
            Solitude::RunsProgram => "it runs a program or calls a service, and is not `parallel`",
        }
    }
}

/// The scripts that change the server, and whether each leaves a routine that does.
pub(super) struct Reach(BTreeMap<usize, bool>);

impl Reach {
    pub fn of(suite: &Suite) -> Reach {
        let scripts = (0..suite.scripts.len()).filter_map(|id| {
            let changes = suite.statements(ScriptId(id)).flat_map(|statement| &statement.server_changes);
            Some((id, changes.map(|change| change.is_latent).max()?))
        });
        Reach(scripts.collect())
    }

    pub fn changes_server(&self, script: ScriptId) -> bool {
        self.0.contains_key(&script.0)
    }

    pub fn is_latent(&self, script: ScriptId) -> bool {
        self.0.get(&script.0) == Some(&true)
    }

    /// `steps` are those that the case runs itself, from `state`.
    pub fn solitude(
        &self,
        case: &Case,
        steps: &[Step],
        state: &State,
        isolation: Isolation,
    ) -> Option<Solitude> {
        let changes_server = |step: &Step| match &step.action {
            Action::Errand(_) => !self.0.is_empty(),
            Action::Apply(route) | Action::Converge(route) => {
                route.runs().iter().any(|run| self.0.range(run.clone()).next().is_some())
            }
            _ => step.statements().iter().any(|statement| !statement.server_changes.is_empty()),
        };
        if steps.iter().any(changes_server) {
            Some(Solitude::ChangesServer)
        } else if state.has_latent_changes {
            Some(Solitude::CanCallServerChange)
        } else if state.server_state.is_some() && isolation == Isolation::Rebuild {
            Some(Solitude::RebuildsServerState)
        } else if !case.is_parallel && steps.iter().any(Step::reaches_outside) {
            Some(Solitude::RunsProgram)
        } else {
            None
        }
    }
}
