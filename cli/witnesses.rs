//! `planc audit --write`: saves each hazard as a test. No file that is there already is changed.

use std::fs::{self, File};
use std::io::{self, Write};

use planc_frontend::context::host::Host;
use planc_frontend::context::options::Options;
use planc_frontend::driver::witness_test::{self, Draft, Finding};

use crate::disk::Disk;
use crate::report::{self, Results};

pub fn save(results: &Results<'_>, options: &Options) -> io::Result<()> {
    let disk = Disk::new()?;
    for result in results.cases() {
        for blame in result.blame() {
            let Some(witness) = &blame.failure.witness else {
                continue;
            };
            let finding = Finding {
                case: result.case,
                hazard: witness.hazard,
                rows: &witness.rows,
                proof: witness.proof.as_deref(),
                foreign_keys: witness.foreign_keys,
            };
            match witness_test::draft(&disk, options, results.suite, &finding) {
                Ok(draft) => write(&disk, &draft)?,
                Err(reason) => say(&format!("wrote no test for {}: {reason}", result.case.name))?,
            }
        }
    }
    Ok(())
}

fn write(disk: &Disk, draft: &Draft) -> io::Result<()> {
    let path = &draft.path;
    let name = path
        .strip_prefix(disk.current_folder())
        .unwrap_or(path)
        .display();
    let text = draft.text.as_bytes();
    match File::create_new(path).and_then(|mut file| file.write_all(text)) {
        Ok(()) => say(&format!("wrote {name}"))?,
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
            return Err(io::Error::other(format!("cannot write `{name}`: {error}")));
        }
        Err(_) if fs::read(path).is_ok_and(|old| old == text) => {
            say(&format!("kept {name}, which has this test already"))?;
        }
        Err(_) => {
            return say(&format!(
                "kept {name}, which differs; remove it to get a new one"
            ));
        }
    }
    for caveat in &draft.caveats {
        say(&format!("  {caveat}"))?;
    }
    Ok(())
}

/// Standard output may hold a report for a program.
pub fn say(line: &str) -> io::Result<()> {
    writeln!(io::stderr(), "{}", report::inline(line))
}
