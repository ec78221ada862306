//! Looks up the tables, indexes and columns that a statement names. One that is surely missing is
//! an error, and one that is doubtful makes the statement unchecked.

use std::rc::Rc;

use planc_syntax::diagnostic::{Code, Diagnostic, closest};

use super::analysis::{Analysis, DOUBTFUL};
use super::catalog::{Columns, Lookup};
use crate::schema::Table;
use crate::text::{Ident, Qualified};

impl Analysis<'_> {
    /// Looks up a table. `may_be_missing` is for a statement that says `IF EXISTS` or the like.
    pub fn table(&mut self, written: &Qualified, may_be_missing: bool) -> Lookup<Rc<Table>> {
        let found = self.catalog.table(written);
        if may_be_missing {
            return found;
        }
        match found {
            Lookup::Found(_) => {}
            Lookup::Doubtful => {
                self.skip(DOUBTFUL);
            }
            Lookup::Missing => self.report_missing_table(written),
        }
        found
    }

    fn report_missing_table(&mut self, written: &Qualified) {
        let name = written.last.name.as_str();
        let message = format!("there is no table `{written}`");
        let error = self.error(Code::UnknownTable, written.range(), message);
        let mut tables = self.catalog.schema.tables.keys();
        let error = match tables.find(|table| table.name.eq_ignore_ascii_case(name)) {
            Some(namesake) if namesake.name != name => error.help(case_advice(&namesake.name)),
            Some(namesake) => {
                let namespace = namesake.namespace.as_deref().unwrap_or_default();
                error.help(format!("there is one in schema `{namespace}`"))
            }
            None => error.suggest(name, self.catalog.table_names(written)),
        };
        self.report_missing(error, vec![(name.into(), None)]);
    }

    /// Looks up an index, and returns the table that holds it.
    pub fn index(&mut self, written: &Qualified, may_be_missing: bool) -> Lookup<Rc<Table>> {
        let found = self.catalog.index(written);
        if may_be_missing {
            return found;
        }
        match found {
            Lookup::Found(_) => {}
            Lookup::Doubtful => {
                self.skip(DOUBTFUL);
            }
            Lookup::Missing => self.report_missing_index(written),
        }
        found
    }

    fn report_missing_index(&mut self, written: &Qualified) {
        let name = written.last.name.as_str();
        let message = format!("there is no index `{written}`");
        let error = self
            .error(Code::UnknownIndex, written.range(), message)
            .suggest(name, self.catalog.index_names());
        self.report_missing(error, vec![(name.into(), None)]);
    }

    /// Looks for `column` among `columns`, which are those of the table named `table`.
    pub fn column(&mut self, table: &str, columns: &Columns, column: &Ident) {
        let name = &column.name;
        match columns.find(name, &self.catalog.uncertainty) {
            Lookup::Found(()) => {}
            Lookup::Doubtful => {
                self.skip(DOUBTFUL);
            }
            Lookup::Missing => {
                let message = format!("`{table}` has no column `{name}`");
                let error = self.error(Code::UnknownColumn, column.range.clone(), message);
                let error = suggest_column(error, name, columns.names.iter());
                self.report_missing(error, vec![(table.into(), Some(name.clone()))]);
            }
        }
    }

    /// Looks for each of the columns in a table.
    pub fn columns_of<'c>(&mut self, table: &Table, columns: impl IntoIterator<Item = &'c Ident>) {
        let known = self.catalog.columns(table);
        for column in columns {
            self.column(&table.name.name, &known, column);
        }
    }

    /// Looks up a table, and then each of the columns in it.
    pub fn table_and_columns(&mut self, written: &Qualified, columns: &[Ident]) {
        if let Lookup::Found(table) = self.table(written, false) {
            self.columns_of(&table, columns);
        }
    }
}

/// Adds help that names the known column closest to the one that is written, if any is close.
pub fn suggest_column<'a>(
    error: Diagnostic,
    written: &str,
    known: impl Iterator<Item = &'a String>,
) -> Diagnostic {
    match closest(written, known.map(String::as_str)) {
        Some(meant) if meant.eq_ignore_ascii_case(written) => error.help(case_advice(meant)),
        Some(meant) => error.help(format!("did you mean `{meant}`?")),
        None => error,
    }
}

fn case_advice(meant: &str) -> String {
    format!(
        "write `\"{meant}\"`: PostgreSQL puts a name without quotes in lower case, \
         and takes one in quotes as it is"
    )
}
