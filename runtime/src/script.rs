//! Applies a migration, a schema or a baseline.

use planc_compiler::ir::{Check, Script, ScriptId, Suite, Transaction};

use crate::engine::{Connection, Database, Keep};
use crate::event::Failure;
use crate::expectation::truth;
use crate::stop::Stop;

pub fn apply(database: &dyn Database, suite: &Suite, id: ScriptId, stop: &Stop) -> Result<(), Failure> {
    let script = &suite[id];
    let result = database
        .connect(stop)
        .map_err(Failure::from)
        .and_then(|mut connection| run(&mut *connection, script, stop));
    result.map_err(|failure| {
        if failure.span.is_none() { failure.at(script.span) } else { failure }.in_script(id)
    })
}

fn run(connection: &mut dyn Connection, script: &Script, stop: &Stop) -> Result<(), Failure> {
    if script.transaction != Transaction::None {
        connection.begin(script.transaction, stop)?;
    }
    script.checks.iter().try_for_each(|check| verify(connection, check, stop))?;
    for statement in &script.statements {
        connection.execute(statement, Keep::Nothing, stop).map_err(|fault| fault.in_statement(statement))?;
    }
    if script.transaction != Transaction::None {
        connection.commit(stop)?;
    } else if connection.is_in_transaction(stop)? {
        return Err(Failure::new("the file ends inside a transaction, so its work would be lost"));
    }
    Ok(())
}

fn verify(connection: &mut dyn Connection, check: &Check, stop: &Stop) -> Result<(), Failure> {
    let mut verdict = Ok(());
    for query in &check.queries {
        let result =
            connection.execute(query, Keep::Text, stop).map_err(|fault| fault.in_statement(query))?;
        verdict = truth(&result.unwrap_or_default()).map_err(|actual| {
            let message = if check.one_is_enough {
                "none of the migration's checks is true"
            } else {
                "a check of the migration is not true"
            };
            Failure::new(message).at(query.sql.span()).note("sql", &*query.sql).note("actual", actual)
        });
        if verdict.is_ok() == check.one_is_enough {
            break;
        }
    }
    verdict
}
