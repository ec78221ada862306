//! Triggers, policies and rules, of which the model keeps the text with their table.

use super::Modifiers;
use crate::fingerprint::reader::statement::Reading;
use crate::schema::{Definition, Table};
use crate::text::{Cursor, Qualified};

impl Reading<'_> {
    pub(super) fn create_attachment(
        &mut self,
        kind: &'static str,
        modifiers: &Modifiers,
        mut rest: Cursor<'_>,
    ) -> Option<()> {
        let may_exist = rest.eat("if not exists");
        let written = rest.qualified()?;
        let before_table = if kind == "rule" { "to" } else { "on" };
        let head = rest.until(&[before_table]);
        rest.eat(before_table);
        let on = rest.qualified()?;
        let Some(mut table) = self.subject(self.model.table(&on), false) else {
            return Some(());
        };
        if may_exist && self.has_attachment(&table, kind, &written) {
            return Some(());
        }

        let name = written.last.name.clone();
        let span = self.span(written.range());
        self.model.uncertainty.note_made(&name, span);
        // A temporary trigger ends with its session, and is no part of the schema.
        if !modifiers.is_temporary {
            let sql = attachment_text(modifiers, head, rest);
            table
                .attachments
                .insert((kind, name), Definition { span, sql });
            self.model.put(table);
        }
        Some(())
    }

    /// On SQLite the tables of a namespace share the names of their triggers.
    fn has_attachment(&self, table: &Table, kind: &'static str, written: &Qualified) -> bool {
        let key = (kind, written.last.name.clone());
        if self.is_postgres() {
            return table.attachments.contains_key(&key);
        }
        self.model.trigger_owner(written).is_some_and(|owner| {
            owner.name.namespace == table.name.namespace && owner.attachments.contains_key(&key)
        })
    }

    pub(super) fn alter_attachment(
        &mut self,
        kind: &'static str,
        mut rest: Cursor<'_>,
    ) -> Option<()> {
        let name = rest.ident()?.name;
        rest.eat("on");
        let mut table = self.model.table(&rest.qualified()?).into_table()?;
        if rest.eat("rename to")
            && let Some(definition) = table.attachments.remove(&(kind, name))
        {
            let new_name = rest.ident()?.name;
            table.attachments.insert((kind, new_name), definition);
            self.model.put(table);
        } else {
            self.keep_as_text();
        }
        Some(())
    }

    pub(super) fn drop_attachment(
        &mut self,
        kind: &'static str,
        mut rest: Cursor<'_>,
    ) -> Option<()> {
        let written = rest.qualified()?;
        let owner = if rest.eat("on") {
            self.model.table(&rest.qualified()?).into_table()
        } else {
            self.model.trigger_owner(&written).as_deref().cloned()
        };
        if let Some(mut table) = owner {
            table.attachments.remove(&(kind, written.last.name));
            self.model.put(table);
        }
        Some(())
    }
}

/// The definition without its own name and its table's, which stands between `head` and `tail`.
fn attachment_text(modifiers: &Modifiers, head: Cursor<'_>, mut tail: Cursor<'_>) -> String {
    let mut parts = vec![
        modifiers.others.join(" "),
        head.normalized(),
        tail.until(&["execute procedure"]).normalized(),
    ];
    if tail.eat("execute procedure") {
        parts.push(format!("execute function {}", tail.normalized()));
    }
    parts.retain(|part| !part.is_empty());
    parts.join(" ")
}
