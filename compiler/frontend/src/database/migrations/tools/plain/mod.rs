//! Numbered SQL files with no sign of any tool. They run in numeric order, and otherwise as
//! Atlas's do.

mod downs;
mod runner;

use planc_ir::suite::Script;
use planc_sql::text::{Engine, Transaction};

use super::{DuplicateVersions, Tool, atlas, golang_migrate};
use crate::database::migrations::Migration;
use crate::database::migrations::directive::is_blank_or_comment;
use crate::database::migrations::directory::{Directory, File};
use crate::database::migrations::version::{self, Number};

pub const TOOL: Tool = Tool {
    name: "plain",
    file_naming: "`<number>_<name>.sql`, directly in the directory",
    recognize: runner::recognize,
    read,
    version_key,
    duplicate_versions: DuplicateVersions::Doubtful,
    batch_transaction: Transaction::SuspendingForeignKeys,
    version_table: runner::version_table,
    ..Tool::USUAL
};

/// The words by which the comments at the top of a file ask various runners for no transaction.
const NO_TRANSACTION: [&str; 6] = [
    "disable-transaction",
    "disable_transaction",
    "no-transaction",
    "no_transaction",
    "notransaction",
    "transaction:false",
];

fn read(directory: &Directory<'_>) -> Vec<Migration> {
    if golang_migrate::names_every_file(directory) {
        return golang_migrate::read_pairs(directory, directory.top_files(), read_whole_file);
    }
    let mut migrations = Vec::new();
    let mut mistakes = Vec::new();
    for file in directory.top_files().filter(|file| file.is_sql()) {
        let mut migration = atlas::read_migration(directory, file);
        if declines_transaction(directory.read(file)) {
            migration.ups[0].transaction = Transaction::None;
        }
        if let Some(mistake) = downs::find(directory, file) {
            // What the file does is unknown, so nothing that follows from it is reported.
            migration.ups[0].statements.clear();
            migration.ups[0].is_foreign = true;
            if downs::is_named_as_down(directory, file) {
                // Its up has the same version, which is no second mistake.
                migration.version = file.name.clone();
            }
            mistakes.push(mistake);
        }
        migrations.push(migration);
    }
    migrations.sort_by_cached_key(|migration| order(&migration.version));
    directory.reject_all(&mut migrations, mistakes);
    migrations
}

fn declines_transaction(text: &str) -> bool {
    let header = text.lines().take_while(|line| is_blank_or_comment(line));
    header.flat_map(str::split_whitespace).any(|word| {
        let word = word.trim_start_matches('-').to_ascii_lowercase();
        NO_TRANSACTION
            .iter()
            .any(|directive| word.ends_with(directive))
    })
}

/// Runners of `.up.sql` and `.down.sql` files hand each to the driver whole.
fn read_whole_file(directory: &Directory<'_>, file: &File) -> Script {
    let transaction = match directory.conditions.engine {
        Engine::Sqlite if declines_transaction(directory.read(file)) => Transaction::None,
        Engine::Sqlite => Transaction::SuspendingForeignKeys,
        // One query of several statements is a transaction already.
        Engine::Postgres => Transaction::None,
    };
    let mut script = directory.script(file, transaction);
    script.statements = directory.one_query(directory.read(file));
    script
}

/// `003-add-users` is version 3, as `003_add_users` is. A day such as `20240131` or `2024-01-31`
/// is not a version by itself, since one day may have many migrations.
fn version_key(version: &str) -> String {
    const DIGITS_OF_A_DAY: usize = 8;
    if let Some((number, name)) = version.split_once('-')
        && version::is_number(number)
        && number.len() != DIGITS_OF_A_DAY
        && name.starts_with(char::is_alphabetic)
    {
        return version::numeric_key(number);
    }
    version::numeric_key(version)
}

/// Versions go by each of their numbers in turn, as `1.10` after `1.9`. Those that start with no
/// number come last, and stay in the order of their names.
fn order(version: &str) -> (bool, Vec<Number>) {
    let numbers: Vec<Number> = version
        .split(['.', '-'])
        .map_while(leading_number)
        .collect();
    (numbers.is_empty(), numbers)
}

fn leading_number(part: &str) -> Option<Number> {
    let digits = part.split(|c: char| !c.is_ascii_digit()).next()?;
    version::is_number(digits).then(|| Number::new(digits))
}
