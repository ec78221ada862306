//! The table in which Drizzle records the migrations that it has applied.

use planc_sql::text::{Engine, quote_name};
use regex::Regex;

use super::journal::JOURNAL;
use crate::database::migrations::directory::Directory;
use crate::database::migrations::records::VersionTable;
use crate::database::migrations::version;

const CONFIGS: [&str; 3] = [
    "drizzle.config.ts",
    "drizzle.config.js",
    "drizzle.config.json",
];

/// The length of `YYYYMMDDhhmmss`.
const TIME_DIGITS: usize = 14;

pub fn version_table(directory: &Directory<'_>) -> Option<VersionTable> {
    let config = CONFIGS
        .iter()
        .find_map(|name| directory.nearest(name))
        .and_then(|path| directory.session.files.peek_text(&path).ok())
        .unwrap_or_default();
    let name = setting(&config, "table").unwrap_or("__drizzle_migrations");
    let engine = directory.conditions.engine;

    let mut create = String::new();
    let mut table = quote_name(name);
    if engine == Engine::Postgres {
        let schema = quote_name(setting(&config, "schema").unwrap_or("drizzle"));
        create = format!("CREATE SCHEMA IF NOT EXISTS {schema}; ");
        table = format!("{schema}.{table}");
    }
    let has_journal = directory.find(JOURNAL).is_some();
    let columns = columns(engine, has_journal);
    create += &format!("CREATE TABLE IF NOT EXISTS {table} ({columns});");
    let row = if has_journal {
        "(hash, created_at) VALUES ({sha256}, {created_at})"
    } else {
        "(hash, created_at, name, applied_at) \
         VALUES ({sha256}, {created_at}, {name}, current_timestamp)"
    };
    Some(VersionTable {
        name: name.into(),
        create,
        insert: format!("INSERT INTO {table} {row};"),
        delete: String::new(),
    })
}

fn columns(engine: Engine, has_journal: bool) -> &'static str {
    match (engine, has_journal) {
        (Engine::Postgres, true) => "id serial PRIMARY KEY, hash text NOT NULL, created_at bigint",
        (Engine::Postgres, false) => {
            "id serial PRIMARY KEY, hash text NOT NULL, created_at bigint, name text, \
             applied_at timestamptz DEFAULT now()"
        }
        (Engine::Sqlite, true) => "id SERIAL PRIMARY KEY, hash text NOT NULL, created_at numeric",
        (Engine::Sqlite, false) => {
            "id INTEGER PRIMARY KEY, hash text NOT NULL, created_at numeric, name text, \
             applied_at TEXT"
        }
    }
}

/// A string in the config's `migrations` object. The config is a program, which planc never runs.
fn setting<'c>(config: &'c str, key: &str) -> Option<&'c str> {
    let pattern = format!(r#"migrations"?\s*:\s*\{{[^}}]*\b{key}"?\s*:\s*["']([^"'{{}}]+)["']"#);
    let found = Regex::new(&pattern).ok()?.captures(config)?;
    Some(found.get(1)?.as_str())
}

/// SQL for the time at the start of a folder's name, in milliseconds since 1970.
pub fn time_in_name(folder: &str, engine: Engine) -> String {
    let digits = folder.get(..TIME_DIGITS).unwrap_or_default();
    if !version::is_number(digits) {
        return "NULL".into();
    }
    let year = &digits[..4];
    let month = &digits[4..6];
    let day = &digits[6..8];
    let hour = &digits[8..10];
    let minute = &digits[10..12];
    let second = &digits[12..];
    match engine {
        // An interval takes any numbers, as JavaScript's dates do.
        Engine::Postgres => format!(
            "1000 * extract(epoch FROM timestamp '1970-01-01' + make_interval(\
             {year} - 1970, {month} - 1, 0, {day} - 1, {hour}, {minute}, {second}))"
        ),
        Engine::Sqlite => {
            format!("1000 * unixepoch('{year}-{month}-{day} {hour}:{minute}:{second}')")
        }
    }
}
