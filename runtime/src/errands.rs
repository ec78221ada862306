//! Steps whose work depends on what the database holds when they are reached.

use planc_compiler::ir::{Engine, Errand, Records, Route, Statement, Suite, TargetId, Transaction};
use planc_compiler::schema;
use planc_compiler::text::MappedText;

use crate::engine::{Database, Keep};
use crate::event::Failure;
use crate::script;
use crate::stop::Stop;

pub fn run(database: &dyn Database, suite: &Suite, errand: &Errand, stop: &Stop) -> Result<String, Failure> {
    let mut records = Records::new();
    if let Some(book) = errand.book() {
        script::follow(database, suite, &book.opening, stop)?;
        let rows = database.connect(stop)?.execute(&book.query, Keep::Text, stop)?.unwrap_or_default().rows;
        records.extend(rows.iter().map(|row| (row[0].plain().into(), row[1].plain().into())));
    }
    let (route, remark) = errand.resolve(&mut records).map_err(Failure::new)?;
    script::follow(database, suite, &route, stop).map(|()| remark)
}

/// If the database has part of it already, the desired schema is built beside the database,
/// so that the engine describes both alike.
pub fn converge(
    database: &dyn Database,
    suite: &Suite,
    target: TargetId,
    route: &Route,
    stop: &Stop,
) -> Result<String, Failure> {
    const APPLIED: &str = "desired schema applied";
    let (live, engine) = (database.inventory(stop)?, suite[target].engine());
    let Some(first) = route
        .scripts()
        .next()
        .filter(|_| schema::overlaps(&live, route.scripts().flat_map(|id| suite.statements(id)), engine))
    else {
        return script::follow(database, suite, route, stop).map(|()| APPLIED.into());
    };
    let reference = database.sibling()?;
    script::follow(&*reference, suite, route, stop)?;
    let repairs = schema::converge(&live, &reference.inventory(stop)?, engine).map_err(Failure::new)?;
    if repairs.is_empty() {
        return Ok("desired schema already applied".into());
    }
    let mut connection = database.connect(stop)?;
    let prelude = (engine == Engine::Postgres).then(|| "SET check_function_bodies = off".to_owned());
    // PostgreSQL lets no transaction use an enum's value that it has added itself.
    if engine == Engine::Sqlite {
        connection.begin(Transaction::SuspendingForeignKeys, stop)?;
    }
    for sql in prelude.into_iter().chain(repairs) {
        let statement = Statement::new(MappedText::computed(sql, suite[first].span), None, engine);
        connection
            .execute(&statement, Keep::Nothing, stop)
            .map_err(|fault| Failure::from(fault).note("sql", &*statement.sql))?;
    }
    if engine == Engine::Sqlite {
        connection.commit(stop)?;
    }
    Ok(APPLIED.into())
}
