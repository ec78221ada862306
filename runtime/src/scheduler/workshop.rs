//! What one run leaves for the next: servers, and the states that cases started in.

use std::collections::VecDeque;
use std::sync::Mutex;

use planc_compiler::ir::Target;

use super::snapshots::Claim;
use crate::engine::Server;
use crate::lock;

/// Each is a database.
const MAX_STATES: usize = 32;

#[derive(Default)]
pub struct Workshop {
    /// By digest, and the latest last. They go before their servers do.
    states: Mutex<VecDeque<(u64, Claim)>>,
    servers: Mutex<Vec<(Target, Box<dyn Server>)>>,
}

impl Workshop {
    pub(super) fn take_server(&self, target: &Target) -> Option<Box<dyn Server>> {
        lock(&self.servers).extract_if(.., |(own, _)| own == target).next().map(|(_, server)| server)
    }

    /// With no server, the states that were on it are gone too.
    pub(super) fn leave_server(&self, target: &Target, server: Option<Box<dyn Server>>) {
        match server {
            Some(server) => lock(&self.servers).push((target.clone(), server)),
            None => self.forget_states(),
        }
    }

    pub(super) fn forget_states(&self) {
        lock(&self.states).clear();
    }

    pub(super) fn state(&self, digest: u64) -> Option<Claim> {
        lock(&self.states).iter().find(|(own, _)| *own == digest).map(|(_, claim)| claim.clone())
    }

    pub(super) fn leave_state(&self, digest: u64, claim: Claim) {
        let mut states = lock(&self.states);
        states.push_back((digest, claim));
        let excess = states.len().saturating_sub(MAX_STATES);
        states.drain(..excess);
    }
}
