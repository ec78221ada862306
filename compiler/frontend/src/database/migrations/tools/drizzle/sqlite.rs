//! What Drizzle's drivers for SQLite make of its files.

use planc_ir::suite::Script;
use planc_sql::text::{Cursor, Engine, Statement, tokens};
use planc_syntax::diagnostic::{Code, Diagnostic};

use super::BREAKPOINT;
use crate::database::migrations::Migration;
use crate::database::migrations::directory::{Directory, invalid_migration};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Driver {
    Libsql,
    BetterSqlite3,
    Unknown,
}

impl Driver {
    fn of(directory: &Directory<'_>) -> Driver {
        if directory
            .dependency("package.json", "@libsql/client")
            .is_some()
        {
            Driver::Libsql
        } else if directory
            .dependency("package.json", "better-sqlite3")
            .is_some()
        {
            Driver::BetterSqlite3
        } else {
            Driver::Unknown
        }
    }
}

pub fn follow_driver(directory: &Directory<'_>, migrations: &mut [Migration]) {
    let driver = Driver::of(directory);
    report_second_statements(directory, driver, migrations);
    if driver != Driver::Libsql {
        return;
    }
    for script in migrations
        .iter_mut()
        .flat_map(|migration| &mut migration.ups)
    {
        script.statements.retain(|statement| !statement.is_joined);
        // The client turns them off itself, whatever its URL says.
        script.enforces_foreign_keys = Some(false);
        script.fixes_foreign_keys = true;
        refuse_transaction_control(directory, script);
    }
}

/// Each piece between two breakpoints is prepared as one statement.
fn report_second_statements(
    directory: &Directory<'_>,
    driver: Driver,
    migrations: &mut [Migration],
) {
    let mut seconds = Vec::new();
    for script in migrations.iter().flat_map(|migration| &migration.ups) {
        let joined = script.statements.iter().filter(|one| one.is_joined);
        seconds.extend(joined.map(|statement| statement.sql.span()));
    }
    let Some((&first, others)) = seconds.split_first() else {
        return;
    };
    let help = match others.len() {
        0 => format!("put `{BREAKPOINT}` before it"),
        count => format!("put `{BREAKPOINT}` before it, and before {count} more like it"),
    };
    let conduct = match driver {
        Driver::Libsql => "`@libsql/client` skips",
        Driver::BetterSqlite3 => "better-sqlite3 refuses",
        Driver::Unknown => "a SQLite driver may skip or refuse",
    };
    let message = format!("{conduct} a second statement between two breakpoints");
    if driver == Driver::BetterSqlite3 {
        directory.reject_directory(migrations, invalid_migration(first, message).help(help));
    } else {
        let warning = Diagnostic::warning(Code::InvalidMigration, first, message);
        directory.session.report(warning.help(help));
    }
}

/// libSQL's client makes sure before each statement that its transaction is still open.
fn refuse_transaction_control(directory: &Directory<'_>, script: &mut Script) {
    let Some(first) = script
        .statements
        .iter()
        .find(|one| controls_transaction(one))
    else {
        return;
    };
    let message = "under `@libsql/client` a migration can neither begin nor end a transaction";
    let error = Diagnostic::error(Code::Transaction, first.sql.span(), message);
    directory.reject(script, error);
    // The checker would only report them again.
    script
        .statements
        .retain(|statement| !controls_transaction(statement));
}

fn controls_transaction(statement: &Statement) -> bool {
    let start: Vec<_> = tokens(&statement.sql, Engine::Sqlite).take(3).collect();
    let head = Cursor::new(&start, Engine::Sqlite);
    head.is_at_any(&["begin", "commit", "end", "rollback"])
        && !head.is_at_any(&["rollback to", "rollback transaction to"])
}
