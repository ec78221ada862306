//! Has the engine find values that pass a table's checks. It knows its own operators and the
//! user's functions, so planc need not.

use super::{Record, Table};
use crate::text::{Engine, quote_name};

/// How many combinations of values one query may try.
const MAX_COMBINATIONS: usize = 20_000;

/// What changing a column costs, above the place of its new value among the options.
const COST_OF_A_CHANGE: usize = 100;

/// The values that each column of a row may take. The first is the one that it has. `None` is NULL.
pub struct Search {
    pub options: Vec<Record>,
}

impl Search {
    /// A search that only tells which checks a row fails.
    pub fn of(row: Record) -> Search {
        let options = row.into_iter().map(|value| vec![value]).collect();
        Search { options }
    }

    pub fn offer(&mut self, column: usize, value: Option<String>) {
        if !self.options[column].contains(&value) {
            self.options[column].push(value);
        }
    }

    /// Drops the last options of the longest lists, until the rest can all be tried.
    pub fn limit(&mut self) {
        while self.combinations() > MAX_COMBINATIONS {
            if let Some(longest) = self.options.iter_mut().max_by_key(|own| own.len()) {
                longest.pop();
            }
        }
    }

    fn combinations(&self) -> usize {
        let counts = self.options.iter().map(Vec::len);
        counts.fold(1, usize::saturating_mul)
    }

    /// The query for the combination that passes the `required` check, fails the fewest others, and
    /// changes the least. Its row has 1 for each check that fails, and then each column's option.
    pub fn query(&self, table: &Table, required: Option<usize>, engine: Engine) -> String {
        let failures: Vec<String> = table
            .checks
            .iter()
            .map(|check| failure_of(&check.sql, check.is_assumed))
            .collect();
        let mut results = failures.clone();
        let mut fields = Vec::new();
        let mut sources = Vec::new();
        let mut choices = Vec::new();
        for (at, (column, options)) in table.columns.iter().zip(&self.options).enumerate() {
            let mut values = Vec::new();
            for option in options {
                let literal = match option {
                    Some(value) => column.kind.literal(value, engine),
                    None => "NULL".into(),
                };
                values.push(match engine {
                    Engine::Postgres => format!("CAST({literal} AS {})", column.ty),
                    Engine::Sqlite => literal,
                });
            }
            if let [only] = &values[..] {
                fields.push(format!("{only} AS {}", column.sql));
                results.push("0".into());
                continue;
            }
            let rows = values.iter().enumerate();
            let rows: Vec<String> = rows
                .map(|(option, value)| format!("({option}, {value})"))
                .collect();
            let choice = format!("\"#{at}\"");
            sources.push(format!("(VALUES {}) AS o{at}", rows.join(", ")));
            fields.push(format!(
                "o{at}.column2 AS {}, o{at}.column1 AS {choice}",
                column.sql
            ));
            results.push(choice.clone());
            choices.push(choice);
        }

        let mut rows = format!("SELECT {}", fields.join(", "));
        if !sources.is_empty() {
            rows += &format!(" FROM {}", sources.join(", "));
        }
        let alias = quote_name(&table.name.name);
        let mut query = format!("SELECT {} FROM ({rows}) AS {alias}", results.join(", "));
        if let Some(required) = required {
            query += &format!(" WHERE {} = 0", failures[required]);
        }
        if !choices.is_empty() {
            let costs: Vec<String> = choices
                .iter()
                .map(|choice| {
                    format!("{choice} + CASE {choice} WHEN 0 THEN 0 ELSE {COST_OF_A_CHANGE} END")
                })
                .collect();
            let order = [failures.join(" + "), costs.join(" + "), choices.join(", ")];
            query += &format!(" ORDER BY {} LIMIT 1", order.join(", "));
        }
        query
    }
}

/// A constraint lets a row pass if it gives NULL. What the user states of all rows must be true.
fn failure_of(condition: &str, is_assumed: bool) -> String {
    if is_assumed {
        format!("(CASE WHEN ({condition}\n) THEN 0 ELSE 1 END)")
    } else {
        format!("(CASE WHEN NOT ({condition}) THEN 1 ELSE 0 END)")
    }
}
