//! The `setup` of a repository's `planc.toml`, for the projects below that have no settings.

use std::path::Path;

use planc_ir::suite::Preferences;
use planc_sql::parse::evidence::written_for;
use planc_sql::text::{Engine, split};

use super::boundaries::Boundaries;
use super::pipeline::project_options;
use crate::context::options::{DatabaseOptions, Options};
use crate::context::session::Session;

/// Gives the project in `folder` the setup from above it, with the engine that goes with that.
/// `engine` is the one that the project's migrations are for, if they tell.
pub fn inherit(
    session: &Session<'_>,
    flags: &Options,
    folder: &Path,
    engine: Option<Engine>,
    options: &mut DatabaseOptions,
) {
    let Some(outer) = Boundaries::new(session, flags).shared_settings_above(folder) else {
        return;
    };
    // The file's mistakes are reported where its own project is in reach.
    let (shared, _mistakes) = session
        .diagnostics
        .capture(|| project_options(session, flags, &outer, &mut Preferences::default()).database);
    let Some(setup) = shared.setup else {
        return;
    };
    let meant_for = match shared.engine {
        Some(choice) => Some(choice.engine),
        None => written_for(split(&setup, Engine::Sqlite).statements.iter()),
    };
    if engine.is_some() && meant_for.is_some() && engine != meant_for {
        return;
    }
    options.setup = Some(setup);
    options.engine = shared.engine;
}
