//! `CREATE INDEX` and `ALTER INDEX`.

use planc_syntax::source::Span;

use super::{Availability, Modifiers};
use crate::fingerprint::reader::effects::Effects;
use crate::fingerprint::reader::lookup::Lookup;
use crate::fingerprint::reader::model::beside;
use crate::fingerprint::reader::statement::Reading;
use crate::schema::{Index, Key, Operand, Table};
use crate::text::Cursor;

impl Reading<'_> {
    pub(super) fn create_index(
        &mut self,
        modifiers: &Modifiers,
        mut rest: Cursor<'_>,
    ) -> Option<()> {
        rest.eat("concurrently");
        let may_exist = rest.eat("if not exists");
        let written = if rest.is_at("on") {
            None
        } else {
            rest.qualified()
        };
        if !rest.eat("on") {
            return None;
        }
        if self.is_postgres() && rest.eat("only") {
            self.keep_as_text();
        }
        let mut on = rest.qualified()?;
        // SQLite puts the schema before the index's name.
        if on.qualifier.is_none()
            && let Some(written) = &written
        {
            on.qualifier = written.qualifier.clone();
        }
        let Some(mut table) = self.subject(self.model.table(&on), false) else {
            return Some(());
        };
        let key = self.part(|reader| reader.key(&mut rest))?;
        if !rest.is_empty() {
            return None;
        }

        let is_name_implicit = written.is_none();
        let (name, range) = match written {
            Some(written) => (written.last.name.clone(), written.range()),
            None => (self.choose_index_name(&table, &key)?, self.whole.range()),
        };
        if may_exist && !is_name_implicit {
            match self.availability(&beside(&table.name, &name)) {
                Availability::Free => {}
                Availability::Taken => return Some(()),
                Availability::Doubtful => {
                    // It may be made anew, on this table.
                    self.doubt(Effects::naming([name]));
                    return Some(());
                }
            }
        }

        let span = self.span(range);
        self.note_made(&name, span);
        table.indexes.retain(|index| index.name != name);
        table.indexes.push(Index {
            name,
            is_name_implicit,
            span,
            is_unique: modifiers.is_unique,
            key,
            comment: None,
        });
        self.model.put(table);
        Some(())
    }

    /// The name that PostgreSQL gives an index. For one on an expression this is only a guess.
    fn choose_index_name(&mut self, table: &Table, key: &Key) -> Option<String> {
        let mut parts = key.parts.iter();
        if parts.any(|part| matches!(part.operand, Operand::Expression(_))) {
            self.model.uncertainty.has_unnamed_indexes = true;
        }
        (0..)
            .map(|attempt| table.implicit_index_name(key, attempt))
            .find(|name| self.model.index_at(&beside(&table.name, name)).is_none())
    }

    pub(super) fn alter_index(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        let may_be_missing = rest.eat("if exists");
        let written = rest.qualified()?;
        // `ALTER INDEX ALL IN TABLESPACE …`. And PostgreSQL lets `ALTER INDEX` rename a table too.
        if written.last.name == "all" || matches!(self.model.table(&written), Lookup::Found(_)) {
            return None;
        }
        let Some(mut table) = self.subject(self.model.index(&written), may_be_missing) else {
            return Some(());
        };
        if !rest.eat("rename to") {
            self.keep_as_text();
            return Some(());
        }
        let new = rest.qualified()?;
        let span = self.span(new.range());
        rename_index(&mut table, &written.last.name, &new.last.name, span);
        self.model.put(table);
        self.note_made(&new.last.name, span);
        Some(())
    }
}

/// A constraint shares the name of its index.
fn rename_index(table: &mut Table, old: &str, new: &str, span: Span) {
    for index in &mut table.indexes {
        if index.name == old {
            index.name = new.into();
            index.is_name_implicit = false;
            index.span = span;
        }
    }
    for constraint in &mut table.constraints {
        if constraint.name.as_deref() == Some(old) {
            constraint.name = Some(new.into());
            constraint.is_name_implicit = false;
        }
    }
}
