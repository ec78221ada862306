//! `COMMENT ON`. A comment on anything that the model does not hold is kept as text.

use super::constraints::constraint_position;
use crate::fingerprint::reader::statement::Reading;
use crate::text::{Cursor, Qualified};

const KINDS: &[&str] = &[
    "schema",
    "type",
    "constraint",
    "table",
    "view",
    "materialized view",
    "sequence",
    "column",
    "index",
];

impl Reading<'_> {
    /// `None` if the model does not hold the object.
    pub(super) fn comment(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        let kind = rest.eat_any(KINDS)?;
        if kind == "column" {
            return self.column_comment(rest);
        }
        let written = rest.qualified()?;
        let name = &written.last.name;
        match kind {
            "schema" => self.model.schema.namespaces.get_mut(name)?.comment = new_comment(rest)?,
            "type" => {
                let name = self.find_enum(&written)?.name.clone();
                self.model.schema.enums.get_mut(&name)?.comment = new_comment(rest)?;
            }
            "constraint" => {
                if !rest.eat("on") {
                    return None;
                }
                let mut table = self.model.table(&rest.qualified()?).into_table()?;
                let at = constraint_position(&table, name)?;
                table.constraints[at].comment = new_comment(rest)?;
                self.model.put(table);
            }
            "index" => {
                let mut table = self.model.index(&written).into_table()?;
                let index = table.indexes.iter_mut().find(|index| index.name == *name)?;
                index.comment = new_comment(rest)?;
                self.model.put(table);
            }
            _ => {
                let mut table = self.model.table(&written).into_table()?;
                table.comment = new_comment(rest)?;
                self.model.put(table);
            }
        }
        Some(())
    }

    fn column_comment(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        let mut parts = rest.dotted();
        let column = parts.pop()?;
        let mut table = self
            .model
            .table(&Qualified::from_parts(parts)?)
            .into_table()?;
        table.column_mut(&column.name)?.comment = new_comment(rest)?;
        self.model.put(table);
        Some(())
    }
}

/// The comment in `IS 'text'` or `IS NULL`. `None` for any other form.
fn new_comment(rest: Cursor<'_>) -> Option<Option<String>> {
    match rest.tokens {
        [_is, text] => Some(text.contents()),
        _ => None,
    }
}
