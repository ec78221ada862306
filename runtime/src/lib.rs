//! Carries out a plan. The runtime sees only the plan, and says only [`Event`]s.

mod case;
mod engine;
mod errands;
mod event;
mod expectation;
mod http;
mod procedure;
mod process;
mod requests;
mod resources;
mod scheduler;
mod script;
mod stop;

use std::num::NonZeroUsize;
use std::time::Duration;

pub use event::{Cause, Event, Failure, Objection, Outcome, Status, StepOutcome};
pub use requests::fulfil;
pub use scheduler::run;
pub use stop::Interrupt;

pub struct Settings {
    /// How many cases may run at once.
    pub jobs: NonZeroUsize,
    /// For each case, and for each script that builds a state.
    pub timeout: Duration,
    /// Start no case after one has failed.
    pub fail_fast: bool,
}

/// No lock here guards an invariant that a panic could break.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
