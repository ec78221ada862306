//! The columns of a table or a query.

use super::model::Model;
use crate::schema::{Certainty, Table};
use crate::text::Engine;

#[derive(Clone)]
pub(super) struct Columns {
    pub names: Vec<String>,
    /// How far `names` can be trusted.
    pub certainty: Certainty,
}

impl Columns {
    /// Stands for a column whose name the engine chooses.
    pub const UNNAMED: &str = "\0";

    pub fn exact(names: Vec<String>) -> Self {
        Columns {
            names,
            certainty: Certainty::Exact,
        }
    }

    pub fn unknown() -> Self {
        Columns {
            names: Vec::new(),
            certainty: Certainty::Unknown,
        }
    }

    pub fn is_exact(&self) -> bool {
        self.certainty == Certainty::Exact
    }

    pub fn append(&mut self, more: Columns) {
        self.names.extend(more.names);
        self.certainty = self.certainty.max(more.certainty);
    }
}

impl Model {
    /// The columns of a table, with those that it inherits first.
    pub(super) fn columns(&self, table: &Table) -> Columns {
        let lineage = self.lineage(table);
        let mut columns = Columns::exact(Vec::new());
        if lineage.len() > 1 {
            // A parent's new columns come after the child's own, so the order cannot be trusted.
            columns.certainty = Certainty::Listed;
        }
        for member in lineage.iter().rev() {
            columns.certainty = columns.certainty.max(member.certainty);
            for column in &member.columns {
                columns.names.push(column.name.clone());
            }
        }
        columns
    }

    /// Whether a column that the model gives a table may be gone.
    pub(super) fn may_lack_column(&self, table: &Table, name: &str) -> bool {
        match self.columns(table).certainty {
            Certainty::Exact => false,
            Certainty::Listed => self.uncertainty.names(name),
            Certainty::Composed | Certainty::Unknown => true,
        }
    }

    /// The columns under the names in a list such as `v (a, b)`. On PostgreSQL the list may leave
    /// out the last ones.
    pub(super) fn renamed_columns(&self, columns: &Columns, names: Vec<String>) -> Columns {
        let is_whole = columns.is_exact() && columns.names.len() == names.len();
        let certainty = if is_whole || self.engine() == Engine::Sqlite {
            Certainty::Exact
        } else {
            Certainty::Unknown
        };
        Columns { names, certainty }
    }

    /// A table and then its ancestors, nearest first.
    fn lineage<'a>(&'a self, table: &'a Table) -> Vec<&'a Table> {
        let mut lineage = vec![table];
        let mut next = 0;
        while let Some(&member) = lineage.get(next) {
            let seen = lineage.len();
            for name in &member.parents {
                if let Some(parent) = self.schema.tables.get(name)
                    && lineage[..seen]
                        .iter()
                        .all(|other| other.name != parent.name)
                {
                    lineage.push(parent);
                }
            }
            next += 1;
        }
        lineage
    }
}
