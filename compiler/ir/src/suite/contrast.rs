//! The search for a case that tells a schema from one of its mutants.

use serde::Serialize;

use super::Route;

#[derive(Clone, Debug, Serialize)]
pub struct Contrast {
    /// The scripts that make the mutant of the schema.
    pub mutation: Route,
    /// The table or view that they change, without its schema.
    pub table: String,
}

/// A step of the case that is found.
#[derive(Clone, Debug)]
pub enum TellingStep {
    Exec(String),
    Catch { sql: String, error: String },
    Assert(String),
}

impl TellingStep {
    pub fn sql(&self) -> &str {
        match self {
            TellingStep::Exec(sql) | TellingStep::Catch { sql, .. } | TellingStep::Assert(sql) => {
                sql
            }
        }
    }
}
