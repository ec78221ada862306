//! The migration directories that no project has read as its own. Each is compiled by itself, on
//! the engine that it is written for, or is passed over by name.

use std::collections::HashMap;
use std::path::PathBuf;

use planc_ir::suite::{PassedOver, Preferences, Suite};

use super::discovery::FoundDirectory;
use super::pipeline::project_options;
use super::{databases, foundations, outer_setup};
use crate::context::options::{DatabaseOptions, Options};
use crate::context::session::Session;
use crate::database::migrations::survey::Survey;
use crate::dialect::Claims;
use crate::project::{DefaultHistory, Foundation, Project};

/// `by_folder` has the options of the projects whose `planc.toml` has been read.
pub fn compile(
    session: &Session<'_>,
    flags: &Options,
    directories: &[FoundDirectory],
    mut by_folder: HashMap<PathBuf, Options>,
    suite: &mut Suite,
) {
    if is_about_one_project(flags) {
        return;
    }
    let mut in_reach: Vec<_> = directories
        .iter()
        .filter(|found| found.is_in_reach)
        .collect();
    in_reach.sort_by_key(|found| foundations::is_later_layer(&found.candidate));
    for found in in_reach {
        let name = session.display(&found.candidate.path);
        if suite.directories.iter().any(|known| known.name == name) {
            continue;
        }
        match usable(found, flags) {
            Ok(survey) => {
                let of_project = by_folder.entry(found.project.clone()).or_insert_with(|| {
                    project_options(session, flags, &found.project, &mut Preferences::default())
                });
                let options = options_of(session, found, of_project, flags);
                let foundation =
                    foundations::compiled(session, &found.candidate, directories, suite);
                compile_directory(session, options, found, survey, foundation, suite);
            }
            Err(reason) => suite.passed_over.push(PassedOver { name, reason }),
        }
    }
}

/// These flags choose a part of a project, or one database, and so nothing else is wanted.
fn is_about_one_project(flags: &Options) -> bool {
    flags.env.is_some()
        || flags.selection.config.is_some()
        || flags.selection.kind.is_some()
        || flags.database.url.is_some()
}

/// What the directory seems to be, or why this command passes over it.
fn usable<'f>(found: &'f FoundDirectory, flags: &Options) -> Result<&'f Survey, String> {
    let survey = found.candidate.verdict.as_ref().map_err(String::clone)?;
    if found.is_left_to_config {
        return Err("named in `atlas.hcl`, but not read for this env".into());
    }
    if let (Some(wanted), Some(own)) = (flags.database.engine, found.candidate.engine())
        && wanted.engine != own
    {
        return Err(format!(
            "migrations for {}, which `--engine` leaves out",
            own.name()
        ));
    }
    Ok(survey)
}

fn compile_directory(
    session: &Session<'_>,
    mut options: Options,
    found: &FoundDirectory,
    survey: &Survey,
    foundation: Option<Foundation>,
    suite: &mut Suite,
) {
    let mut engine = survey.stated_engine();
    if let Some(foundation) = &foundation {
        engine = Some(suite[foundation.target].engine());
        // The project's setup has run with the foundation.
        let listed = found.candidate.listed.as_ref();
        options.database.setup = listed.and_then(|listed| listed.setup.clone());
    }
    let mut project = Project {
        folder: found.project.clone(),
        directories: vec![found.candidate.path.clone()],
        history: DefaultHistory::None,
        engine,
        foundation,
        ..Project::default()
    };
    if let Some(surveyed) = survey.to_keep() {
        project
            .surveyed
            .insert(found.candidate.path.clone(), surveyed);
    }
    databases::compile_project(session, &options, &project, &mut Claims::new(), suite);
}

/// What `planc.toml` says of the database is about its project's own directory, if it names one.
fn options_of(
    session: &Session<'_>,
    found: &FoundDirectory,
    of_project: &Options,
    flags: &Options,
) -> Options {
    let mut options = of_project.clone();
    let is_other_engine = match (of_project.database.engine, found.candidate.engine()) {
        (Some(named), Some(own)) => named.engine != own,
        _ => false,
    };
    if options.database.migrations_dir.is_some() || is_other_engine {
        options.database = DatabaseOptions {
            allowed_differences: options.database.allowed_differences,
            allowed_hazards: options.database.allowed_hazards,
            assumptions: options.database.assumptions,
            ..flags.database.clone()
        };
    }
    let engine = found.candidate.engine();
    outer_setup::inherit(
        session,
        flags,
        &found.project,
        engine,
        &mut options.database,
    );
    options.database.schema_files.clear();
    if let Some(listed) = &found.candidate.listed {
        listed.apply(&mut options.database, &flags.database);
    }
    options
}
