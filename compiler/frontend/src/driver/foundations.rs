//! Directories that build on the one beside them, as `migrations/functions` does on
//! `migrations/schema`.

use std::path::Path;

use planc_ir::suite::Suite;

use super::directories::Candidate;
use super::discovery::FoundDirectory;
use crate::context::host::file_name;
use crate::context::session::Session;
use crate::project::Foundation;

/// What a project keeps apart from its tables, and deploys after them.
const LATER_LAYERS: [&str; 6] = [
    "functions",
    "policies",
    "procedures",
    "routines",
    "triggers",
    "views",
];

/// The directory that is deployed before this one, if this one starts no schema and is named for
/// what needs tables. It is the only other directory beside it, or the only one to start a schema.
fn of<'d>(layer: &Candidate, all: &'d [FoundDirectory]) -> Option<&'d Candidate> {
    if !is_later_layer(layer) {
        return None;
    }
    let mut beside: Vec<&Candidate> = all
        .iter()
        .map(|found| &found.candidate)
        .filter(|other| other.path.parent() == layer.path.parent())
        .filter(|other| other.verdict.is_ok() && !is_later_layer(other))
        .filter(|other| !are_for_different_engines(layer, other))
        .collect();
    if beside.len() > 1 {
        beside.retain(|other| starts_a_schema(other));
    }
    match beside[..] {
        [only] => Some(only),
        _ => None,
    }
}

/// What the suite has of the directory before `layer`. `None` if the two are one history already,
/// as Flyway's locations are.
pub fn compiled(
    session: &Session<'_>,
    layer: &Candidate,
    all: &[FoundDirectory],
    suite: &Suite,
) -> Option<Foundation> {
    let name = session.display(&of(layer, all)?.path);
    let directory = suite.directories.iter().find(|known| known.name == name)?;
    let layer_name = session.display(&layer.path);
    for id in suite.flatten(&directory.whole).scripts() {
        if Path::new(&suite[id].name).starts_with(&layer_name) {
            return None;
        }
    }
    Some(Foundation {
        name,
        target: directory.target,
        baseline: directory.baseline.clone(),
        migrations: directory.whole.clone(),
    })
}

pub fn is_later_layer(candidate: &Candidate) -> bool {
    let name = file_name(&candidate.path).to_ascii_lowercase();
    LATER_LAYERS.contains(&name.as_str()) && !starts_a_schema(candidate)
}

fn starts_a_schema(candidate: &Candidate) -> bool {
    let survey = candidate.verdict.as_ref();
    survey.is_ok_and(|survey| survey.starts_a_schema)
}

fn are_for_different_engines(one: &Candidate, other: &Candidate) -> bool {
    matches!((one.engine(), other.engine()), (Some(one), Some(other)) if one != other)
}
