//! Cases that nobody wrote. They are ordinary IR, and run as any others do.

mod audit;

mod contrasts;
mod locate;
mod mutants;
mod row_trials;
mod trials;

pub(crate) use audit::audit;
pub use contrasts::{add_contrasts, test_against};
pub use mutants::Mutant;
pub use trials::{add_schema_captures, add_trials};
