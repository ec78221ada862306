//! Runs a migration or seed step whose scripts depend on what the database records as applied.

use planc_ir::suite::{RecordTable, Records, Suite, TrackedApply};

use crate::engine::{Database, Keep};
use crate::event::Failure;
use crate::script;
use crate::stop::Stop;

/// Applies the scripts that the database's records call for, and returns the step's remark.
pub fn run(
    database: &dyn Database,
    suite: &Suite,
    tracked: &TrackedApply,
    stop: &Stop,
) -> Result<String, Failure> {
    let mut records = match tracked.table() {
        Some(table) => read_records(database, suite, table, stop)?,
        None => Records::new(),
    };
    let (route, remark) = tracked.resolve(&mut records).map_err(Failure::new)?;
    script::deploy(database, suite, &route, tracked.grouping(), stop)?;
    Ok(remark)
}

/// Reads the table of records, after running the scripts that make sure it exists.
fn read_records(
    database: &dyn Database,
    suite: &Suite,
    table: &RecordTable,
    stop: &Stop,
) -> Result<Records, Failure> {
    script::follow(database, suite, &table.opening, stop)?;
    let mut connection = database.connect(stop)?;
    let result = connection.execute(&table.query, Keep::Text, stop)?;
    let mut records = Records::new();
    for row in result.unwrap_or_default().rows {
        let version_or_file = row[0].plain();
        let checksum = row[1].plain();
        records.insert(version_or_file.into(), checksum.into());
    }
    Ok(records)
}
