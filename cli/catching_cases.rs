//! `planc mutate --write`: saves a case for each missed mutant. No file that is there already is
//! changed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use planc_frontend::generate::{Mutant, add_contrasts, test_against};
use planc_ir::plan::{Plan, lower};
use planc_runtime::{Event, Outcome};
use planc_syntax::source::Sources;

use crate::mutate::{Fate, Judged};
use crate::running::Runner;
use crate::witnesses::say;

/// `plan` is the one on which the mutants were judged.
pub fn write(
    runner: &Runner<'_>,
    plan: Plan,
    judged: &[Judged],
    sources: &Sources,
) -> io::Result<()> {
    let missed: Vec<&Mutant> = judged
        .iter()
        .filter(|(_, fate)| *fate == Fate::Missed)
        .map(|(mutant, _)| mutant)
        .collect();
    let mut suite = plan.suite;
    add_contrasts(&mut suite, &missed);
    let mut outcomes = BTreeMap::new();
    runner.execute(&lower(suite, plan.isolation), |events| {
        for event in events {
            match event {
                Event::Finished(case, outcome) => {
                    outcomes.insert(case, outcome);
                }
                Event::Trouble(failure) => return Err(io::Error::other(failure.message.clone())),
                Event::Server(_) | Event::Notice(_) | Event::Started(_) => {}
            }
        }
        Ok(())
    })?;

    let mut tests_by_folder: BTreeMap<&Path, Vec<String>> = BTreeMap::new();
    for (case, outcome) in &outcomes {
        let mutant = missed[*case];
        match test_of(mutant, outcome) {
            Ok(test) => {
                let neighbour = Path::new(&sources.file(mutant.neighbour.file).name);
                let folder = neighbour.parent().unwrap_or(neighbour);
                tests_by_folder.entry(folder).or_default().push(test);
            }
            Err(reason) => say(&format!(
                "wrote no case for {} ({}): {reason}",
                mutant.object, mutant.change
            ))?,
        }
    }
    for (folder, tests) in tests_by_folder {
        let path = unused_path(folder);
        let written = File::create_new(&path)
            .and_then(|mut file| file.write_all(tests.join("\n").as_bytes()));
        let name = path.display();
        written.map_err(|error| io::Error::other(format!("cannot write `{name}`: {error}")))?;
        say(&format!(
            "wrote {name}, with a case for {} of the missed mutants",
            tests.len()
        ))?;
    }
    Ok(())
}

fn test_of(mutant: &Mutant, outcome: &Outcome) -> Result<String, String> {
    match outcome.failures().next() {
        Some(failure) => Err(failure.message.clone()),
        None => test_against(mutant, &outcome.telling_steps),
    }
}

fn unused_path(folder: &Path) -> PathBuf {
    let mut path = folder.join("mutants.test.hcl");
    let mut number = 1;
    while path.exists() {
        number += 1;
        path = folder.join(format!("mutants_{number}.test.hcl"));
    }
    path
}
