//! Changes a row's values until its table's checks pass.

use std::collections::{BTreeMap, BTreeSet};

use planc_sql::rows::{Check, Kind, Mention, Search, Table};

use super::client::Reply;
use super::filler::{Base, Filler, Setback};
use super::rows::{Row, Value};

/// For each table and base, what its first row needed to pass. Later rows start from there.
#[derive(Default)]
pub struct Remedies(BTreeMap<(usize, Base), Vec<(usize, Remedy)>>);

#[derive(Clone)]
enum Remedy {
    Plain,
    Value(Value),
}

/// How widely to look for values.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Breadth {
    /// NULL, a plain value, and those that the check lists.
    Narrow,
    Wide,
}

/// The best combination of a [`Search`].
struct Solution {
    failed_checks: Vec<usize>,
    /// The place of each column's value among its options.
    choices: Vec<usize>,
}

impl Filler<'_> {
    pub fn apply_remedies(&mut self, table: usize, base: Base, values: &mut [Value]) {
        let remedies = self.remedies.0.get(&(table, base)).cloned();
        for (at, remedy) in remedies.unwrap_or_default() {
            values[at] = match remedy {
                Remedy::Plain => self.plain(&self.schema.tables[table].columns[at]),
                Remedy::Value(value) => value,
            };
        }
    }

    /// The `bound` columns stay as they are. One that gets a particular value joins them.
    pub fn satisfy_checks(
        &mut self,
        index: usize,
        base: Base,
        values: &mut [Value],
        bound: &mut BTreeSet<usize>,
    ) -> Result<(), Setback> {
        let table = &self.schema.tables[index];
        if table.checks.is_empty() {
            return Ok(());
        }
        let is_plain_wish = bound.is_empty();
        let mut settled = bound.clone();
        let mut remedies = Vec::new();
        let mut failed = self.failed_checks(table, values)?;
        while let Some(&check) = failed.first() {
            let plains: Vec<Value> = table
                .columns
                .iter()
                .map(|column| self.plain(column))
                .collect();
            let mut found = None;
            for breadth in [Breadth::Narrow, Breadth::Wide] {
                let search = self.search_for(
                    table,
                    &table.checks[check],
                    values,
                    &plains,
                    &settled,
                    breadth,
                );
                if let Some(solution) = self.solve(table, &search, Some(check))? {
                    found = Some((search, solution, breadth));
                    break;
                }
            }
            // The engine has the last word, on a row that may differ in its defaults and its keys.
            let Some((search, solution, breadth)) = found else {
                return Ok(());
            };
            let count = settled.len();
            for (at, choice) in solution
                .choices
                .into_iter()
                .enumerate()
                .filter(|(_, choice)| *choice > 0)
            {
                values[at] = search.options[at][choice]
                    .clone()
                    .map_or(Value::Null, Value::Given);
                settled.insert(at);
                if values[at] == plains[at] {
                    remedies.push((at, Remedy::Plain));
                    continue;
                }
                bound.insert(at);
                if breadth == Breadth::Narrow && !table.is_in_foreign_key(&table.columns[at]) {
                    remedies.push((at, Remedy::Value(values[at].clone())));
                }
            }
            if settled.len() == count {
                return Ok(());
            }
            failed = solution.failed_checks;
        }
        if is_plain_wish {
            self.remedies.0.entry((index, base)).or_insert(remedies);
        }
        Ok(())
    }

    /// Refuses a row that is not as the user says production's are.
    pub fn verify_assumptions(&mut self, row: &Row) -> Result<(), Setback> {
        let table = &self.schema.tables[row.table];
        if !table.checks.iter().any(|check| check.is_assumed) {
            return Ok(());
        }
        let search = self.search_of(table, &row.values);
        let holds = self.solve(table, &search, None)?.is_some_and(|solution| {
            let mut failed = solution.failed_checks.iter();
            failed.all(|check| !table.checks[*check].is_assumed)
        });
        if !holds {
            return Err(Setback::Refused(
                "no row was found that meets its condition in planc.toml".into(),
            ));
        }
        Ok(())
    }

    fn failed_checks(&mut self, table: &Table, values: &[Value]) -> Result<Vec<usize>, Setback> {
        let search = self.search_of(table, values);
        let solution = self.solve(table, &search, None)?;
        Ok(solution.map_or(Vec::new(), |solution| solution.failed_checks))
    }

    /// A plain value stands in for a default.
    fn search_of(&self, table: &Table, values: &[Value]) -> Search {
        let row = table
            .columns
            .iter()
            .zip(values)
            .map(|(column, value)| match value {
                Value::Default if !column.is_generated => column.kind.plain(&column.name, 1),
                _ => self.stored.resolve(value, &self.rows),
            });
        Search::of(row.collect())
    }

    fn search_for(
        &mut self,
        table: &Table,
        check: &Check,
        values: &[Value],
        plains: &[Value],
        settled: &BTreeSet<usize>,
        breadth: Breadth,
    ) -> Search {
        let mut search = self.search_of(table, values);
        for &at in &check.columns {
            let column = &table.columns[at];
            if settled.contains(&at) || column.is_generated || column.is_serial {
                continue;
            }
            if !column.is_required {
                search.offer(at, None);
            }
            if let Value::Given(plain) = &plains[at] {
                search.offer(at, Some(plain.clone()));
            }
            let mentions: Vec<&Mention> = Mention::about(&check.mentions, &column.name).collect();
            let mut options = Vec::new();
            if column.kind.is_listed() {
                options.extend(column.kind.hurtful());
            } else if !table.is_in_foreign_key(column) || breadth == Breadth::Wide {
                let is_length = |mention: &&&Mention| {
                    mention.is_number && matches!(column.kind, Kind::Text { .. })
                };
                let listed = mentions.iter().filter(|mention| !is_length(mention));
                options.extend(listed.flat_map(|mention| column.kind.suggested_by(mention)));
            }
            if breadth == Breadth::Wide {
                options.splice(0..0, equals_of(table, check, at, &search));
                options.extend(column.kind.alternatives(&mentions, self.next_serial()));
                options.extend(
                    check
                        .mentions
                        .iter()
                        .flat_map(|mention| column.kind.suggested_by(mention)),
                );
            }
            for option in options {
                search.offer(at, Some(option));
            }
        }
        search.limit();
        search
    }

    /// `None` if no combination passes the `required` check, or the engine cannot tell.
    fn solve(
        &mut self,
        table: &Table,
        search: &Search,
        required: Option<usize>,
    ) -> Result<Option<Solution>, Setback> {
        let query = search.query(table, required, self.client.engine);
        let Reply::Rows(mut rows) = self.client.try_run(&query)? else {
            return Ok(None);
        };
        let Some(row) = rows.pop() else {
            return Ok(None);
        };
        let numbers = row
            .iter()
            .flatten()
            .map(|number| number.parse().unwrap_or(0));
        let mut failures: Vec<usize> = numbers.collect();
        let choices = failures.split_off(table.checks.len());
        let failed_checks = (0..failures.len())
            .filter(|check| failures[*check] == 1)
            .collect();
        Ok(Some(Solution {
            failed_checks,
            choices,
        }))
    }
}

/// The values of the other columns of a check that one of them may have to equal.
fn equals_of(table: &Table, check: &Check, column: usize, search: &Search) -> Vec<String> {
    let kind = &table.columns[column].kind;
    let others = check
        .columns
        .iter()
        .filter(|other| table.columns[**other].kind == *kind);
    others
        .filter_map(|other| search.options[*other][0].clone())
        .collect()
}
