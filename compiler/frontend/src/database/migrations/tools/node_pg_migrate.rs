//! node-pg-migrate: both directions in one file, each of which goes to the driver whole.

use std::ops::Range;
use std::sync::LazyLock;

use planc_ir::suite::Script;
use planc_sql::text::{Engine, Transaction};
use regex::Regex;

use super::{DuplicateVersions, Evidence, Package, Recording, Sharing, Sign, Tool};
use crate::database::migrations::Migration;
use crate::database::migrations::directory::{Directory, File, invalid_migration};
use crate::database::migrations::records::VersionTable;
use crate::database::migrations::version::{self, Number};

pub const TOOL: Tool = Tool {
    name: "node-pg-migrate",
    file_naming: "`<number>_<name>.sql`, directly in the directory",
    packages: &[Package {
        manifest: "package.json",
        name: "node-pg-migrate",
        takes: |file| is_single_file(file) && !version::leading_digits(&file.name).is_empty(),
    }],
    signs: &[Sign {
        evidence: Evidence::Marker,
        matches: has_marker,
    }],
    read,
    duplicate_versions: DuplicateVersions::Harmless,
    marks_down_with_comment: true,
    only_engine: Some(Engine::Postgres),
    sharing: Sharing::Transaction,
    version_table,
    recording: Recording::OnConnection,
    ..Tool::USUAL
};

const CODE_EXTENSIONS: [&str; 6] = ["js", "cjs", "mjs", "ts", "cts", "mts"];

/// The lengths of the two kinds of time with which the tool starts a new file's name.
const EPOCH_DIGITS: usize = 13;
const UTC_DIGITS: usize = 17;

static UP: LazyLock<Regex> = LazyLock::new(|| marker("up"));
static DOWN: LazyLock<Regex> = LazyLock::new(|| marker("down"));

fn marker(direction: &str) -> Regex {
    let pattern = format!(r"(?im)^\s*--[\s-]*{direction}\s+migration");
    Regex::new(&pattern).expect("the pattern is valid")
}

/// Whether a file is SQL, and not one of a pair.
fn is_single_file(file: &File) -> bool {
    let is_paired = file.name.ends_with(".up.sql") || file.name.ends_with(".down.sql");
    file.is_at_top() && file.is_sql() && !is_paired
}

/// Anyone might write `-- Up migration`, so the name must be like the tool's too.
fn has_marker(directory: &Directory<'_>, file: &File) -> bool {
    let digits = version::leading_digits(&file.name).len();
    is_single_file(file)
        && [EPOCH_DIGITS, UTC_DIGITS].contains(&digits)
        && UP.is_match(directory.peek(file))
}

fn version_table(_: &Directory<'_>) -> Option<VersionTable> {
    const NAME: &str = "regexp_replace({file}, '[.][^.]*$', '')";
    Some(VersionTable {
        name: "pgmigrations".into(),
        create: "CREATE TABLE IF NOT EXISTS public.pgmigrations \
                 (id serial PRIMARY KEY, name varchar(255) NOT NULL, run_on timestamp NOT NULL)"
            .into(),
        insert: format!("INSERT INTO public.pgmigrations (name, run_on) VALUES ({NAME}, now())"),
        delete: format!("DELETE FROM public.pgmigrations WHERE name = {NAME}"),
    })
}

/// The name without its extension, if the file is a migration in SQL or in code.
fn stem(file: &File) -> Option<&str> {
    let (stem, extension) = file.name.rsplit_once('.')?;
    let is_code = CODE_EXTENSIONS.contains(&extension) && !version::leading_digits(stem).is_empty();
    let is_hidden = file.name.starts_with('.');
    (!is_hidden && (is_code || file.is_sql())).then_some(stem)
}

fn read(directory: &Directory<'_>) -> Vec<Migration> {
    let mut files: Vec<&File> = directory
        .top_files()
        .filter(|file| stem(file).is_some())
        .collect();
    files.sort_by_cached_key(|file| order(&file.name));
    let stems: Vec<&str> = files.iter().filter_map(|file| stem(file)).collect();

    let mut migrations = Vec::new();
    let mut mistakes = Vec::new();
    for (file, (version, description)) in files.iter().zip(version::split_distinctly(&stems)) {
        let mut migration = directory.migration(file, version, description);
        if file.is_sql() {
            add_scripts(directory, file, &mut migration);
            if let Some(fault) = fault(directory, file) {
                // Running such a down would only repeat the mistake.
                migration.downs.clear();
                mistakes.push(invalid_migration(migration.span, fault));
            }
        } else {
            migration.ups.push(directory.foreign_script(file));
        }
        migrations.push(migration);
    }
    directory.reject_all(&mut migrations, mistakes);
    migrations
}

fn fault(directory: &Directory<'_>, file: &File) -> Option<&'static str> {
    let text = directory.read(file);
    if version::leading_digits(&file.name).is_empty() {
        return Some("node-pg-migrate refuses a file whose name starts with no number");
    }
    if file.name.ends_with(".down.sql") {
        return Some("planc does not read node-pg-migrate's pairs of `.up.sql` and `.down.sql`");
    }
    if DOWN.is_match(text) && !UP.is_match(text) {
        return Some("with no `-- Up Migration`, node-pg-migrate runs this file's down in its up");
    }
    None
}

/// A part of a name, as `localeCompare` sees it when it sorts numerically.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum NamePart {
    Number(Number),
    Letter(char),
}

/// Files go by the time in their names, and then by the rest. There a run of digits is one number,
/// punctuation does not count, and letter case decides only ties.
fn order(name: &str) -> (Number, Vec<NamePart>, Vec<bool>) {
    let digits = version::leading_digits(name);
    let time = match epoch_milliseconds(digits) {
        Some(milliseconds) => Number::new(&milliseconds.to_string()),
        None => Number::new(digits),
    };
    let mut parts = Vec::new();
    let mut capitals = Vec::new();
    let mut rest = &name[digits.len()..];
    while let Some(first) = rest.chars().next() {
        let number = version::leading_digits(rest);
        if !number.is_empty() {
            parts.push(NamePart::Number(Number::new(number)));
            rest = &rest[number.len()..];
            continue;
        }
        if first.is_alphanumeric() {
            parts.extend(first.to_lowercase().map(NamePart::Letter));
            capitals.push(first.is_uppercase());
        }
        rest = &rest[first.len_utf8()..];
    }
    (time, parts, capitals)
}

/// Reads `YYYYMMDDhhmmssSSS`, which sorts among the names that count milliseconds from 1970.
fn epoch_milliseconds(digits: &str) -> Option<i64> {
    const DAYS_BEFORE_MONTH: [i64; 12] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334];
    const LEAP_DAYS_BEFORE_1970: i64 = 477;
    if digits.len() != UTC_DIGITS {
        return None;
    }
    let part = |range: Range<usize>| digits[range].parse::<i64>().ok();
    let year = part(0..4)?;
    let month = part(4..6)?;
    let last_february = if month > 2 { year } else { year - 1 };
    let leap_days = last_february / 4 - last_february / 100 + last_february / 400;
    let days = (year - 1970) * 365
        + (leap_days - LEAP_DAYS_BEFORE_1970)
        + DAYS_BEFORE_MONTH.get(usize::try_from(month - 1).ok()?)?
        + (part(6..8)? - 1);
    let minutes = (days * 24 + part(8..10)?) * 60 + part(10..12)?;
    Some(minutes * 60_000 + part(12..17)?)
}

/// The markers may come in either order. With none for the up, the whole file is the up.
fn add_scripts(directory: &Directory<'_>, file: &File, migration: &mut Migration) {
    let text = directory.read(file);
    let up_start = UP.find(text).map(|found| found.start());
    let down_start = DOWN.find(text).map(|found| found.start());
    let up = match up_start {
        Some(start) => section(start, down_start, text.len()),
        None => 0..text.len(),
    };
    migration.ups.push(script(directory, file, up));
    if let Some(start) = down_start {
        let down = section(start, up_start, text.len());
        migration.downs.push(script(directory, file, down));
    }
    if let Some(up_start) = up_start {
        let first_marker = down_start.map_or(up_start, |down_start| down_start.min(up_start));
        let preamble = text.slice(0..first_marker);
        directory.warn_of_skipped_sql(&preamble, TOOL.name, "-- Up Migration");
    }
}

/// A section lasts until the other marker, if that comes later.
fn section(start: usize, other_start: Option<usize>, length: usize) -> Range<usize> {
    match other_start {
        Some(end) if end > start => start..end,
        _ => start..length,
    }
}

fn script(directory: &Directory<'_>, file: &File, section: Range<usize>) -> Script {
    let mut script = directory.script(file, Transaction::Plain);
    script.statements = directory.one_query(&directory.read(file).slice(section));
    script
}
