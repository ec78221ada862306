//! `ALTER TABLE`, and its actions on the table as a whole.

use super::alter_columns::alter_column;
use crate::fingerprint::reader::effects::Effects;
use crate::fingerprint::reader::lookup::Lookup;
use crate::fingerprint::reader::statement::Reading;
use crate::schema::{Certainty, Name, Reader, Table, TableKind};
use crate::text::{Cursor, Ident, Qualified, mentions, rename};

/// How an action of `ALTER TABLE` shows in the canonical text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trace {
    /// The table shows all that the action does.
    InModel,
    /// The action gets a `then` line of its own.
    AsText,
}

impl Reading<'_> {
    pub(super) fn alter_table(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        let after_kind = rest;
        let may_be_missing = rest.eat("if exists");
        let is_only = self.is_postgres() && rest.eat("only");
        let written = rest.qualified()?;
        // `ALTER TABLE ALL IN TABLESPACE …`
        if written.last.name == "all" {
            return None;
        }
        rest.eat("*");

        let found = self.model.table(&written);
        if self.is_postgres()
            && matches!(found, Lookup::Missing)
            && matches!(self.model.index(&written), Lookup::Found(_))
        {
            return self.alter_index(after_kind);
        }
        let Some(table) = self.subject(found, may_be_missing) else {
            return Some(());
        };
        if rest.eat("rename to") {
            self.rename_table(table, rest.ident()?);
        } else if rest.eat("set schema") {
            self.set_table_namespace(table, rest.ident()?);
        } else {
            self.apply_actions(table, is_only, rest)?;
        }
        Some(())
    }

    fn apply_actions(&mut self, mut table: Table, is_only: bool, list: Cursor<'_>) -> Option<()> {
        let mut actions: Vec<Cursor<'_>> = list.items().collect();
        actions.sort_by_key(|action| pass_of(*action));
        for action in actions {
            let trace = self.apply_action(&mut table, action)?;
            let spares_children = is_only && self.model.has_children(&table);
            if trace == Trace::AsText || spares_children {
                let only = if spares_children { "only " } else { "" };
                let name = table.name.canonical(self.model.home());
                let action = action.normalized();
                self.model
                    .keep(format!("alter table {only}{name} {action}"));
            }
        }
        self.model.put(table);
        Some(())
    }

    fn apply_action(&mut self, table: &mut Table, mut action: Cursor<'_>) -> Option<Trace> {
        let constraint_verbs = [
            "drop constraint",
            "rename constraint",
            "validate constraint",
        ];
        if let Some(verb) = action.eat_any(&constraint_verbs) {
            self.alter_constraint(table, verb, action)
        } else if action.eat("alter constraint") {
            Some(Trace::AsText)
        } else if action.eat("add") {
            self.add_member(table, action)
        } else if action.eat("drop") {
            self.drop_column(table, action)
        } else if action.eat("rename") {
            self.rename_column(table, action)
        } else if action.eat("alter") {
            alter_column(table, action)
        } else if action.eat("attach partition") {
            Some(self.move_partition(&action.qualified()?, Some(&table.name)))
        } else if action.eat("detach partition") {
            Some(self.move_partition(&action.qualified()?, None))
        } else if action.eat("inherit") {
            self.add_parent(table, &action.qualified()?);
            Some(Trace::InModel)
        } else if action.eat("no inherit") {
            let parent = self.model.resolve(&action.qualified()?);
            table.parents.retain(|own| *own != parent);
            table.certainty = Certainty::Unknown;
            Some(Trace::AsText)
        } else if action.eat("owned by") {
            // The sequence now goes when its owner does.
            self.doubt(Effects::naming([table.name.name.clone()]));
            Some(Trace::AsText)
        } else {
            Some(set_row_security(table, action))
        }
    }

    /// What follows `ADD`.
    fn add_member(&mut self, table: &mut Table, action: Cursor<'_>) -> Option<Trace> {
        let has_parentheses = action.has("(");
        if action.has("using index") && !has_parentheses {
            self.adopt_index(table, action)?;
        } else if !Reader::is_constraint(action) {
            self.add_written_column(table, action)?;
        } else if has_parentheses {
            let constraint = self.part(|reader| reader.constraint(action))?;
            self.add_constraint(table, constraint);
        } else {
            return Some(Trace::AsText);
        }
        Some(Trace::InModel)
    }

    /// Attaches a table to `parent`, or detaches it if there is none.
    fn move_partition(&mut self, child: &Qualified, parent: Option<&Name>) -> Trace {
        let Some(mut child) = self.subject(self.model.table(child), false) else {
            // The whole statement has been kept already.
            return Trace::InModel;
        };
        if let Some(parent) = parent {
            child.kind = TableKind::Partition;
            child.parents = vec![parent.clone()];
        } else {
            child.kind = TableKind::Table;
            child.parents.clear();
            // It keeps the columns that it had from its parent, which the model does not copy.
            child.certainty = Certainty::Unknown;
        }
        self.model.uncertainty.has_unnamed_indexes = true;
        self.model.put(child);
        Trace::AsText
    }

    fn rename_table(&mut self, mut table: Table, to: Ident) {
        let old = table.name.clone();
        let span = self.span(to.range);
        table.name.name = to.name.clone();
        table.span = span;
        self.move_table(table, &old);
        self.note_made(&to.name, span);
    }

    fn set_table_namespace(&mut self, mut table: Table, namespace: Ident) {
        let old = table.name.clone();
        table.name.namespace = Some(namespace.name);
        table.span = self.span(namespace.range);
        self.move_table(table, &old);
    }

    /// Files a table that was called `old` under its new name.
    fn move_table(&mut self, mut table: Table, old: &Name) {
        let new = table.name.clone();
        for attachment in table.attachments.values_mut() {
            rename(&mut attachment.sql, &old.name, &new.name);
        }
        self.keep_if_rewritten(old, &old.name);
        self.model.schema.tables.remove(old);
        self.model.put(table);
        self.model.update_all(
            |other| other.refers_to(old),
            |other| other.follow_rename(old, &new),
        );
    }

    /// The engine follows a rename into views and triggers, where the model cannot be sure to. So
    /// the statement is kept if one of those spells both the table and the name that is renamed.
    pub(super) fn keep_if_rewritten(&mut self, table: &Name, renamed: &str) {
        let is_rewritten = self.model.any_table(|other| {
            rewritable_sql(other).any(|sql| mentions(sql, renamed) && mentions(sql, &table.name))
        });
        if is_rewritten {
            self.keep_as_text();
        }
    }
}

/// The SQL of a table's attachments, and its query if it is a view.
fn rewritable_sql(table: &Table) -> impl Iterator<Item = &String> {
    let query = match table.kind {
        TableKind::View { .. } => Some(&table.options.extra),
        _ => None,
    };
    let attachments = table.attachments.values();
    attachments.map(|attachment| &attachment.sql).chain(query)
}

/// PostgreSQL drops first and adds columns next, whatever the written order.
fn pass_of(mut action: Cursor<'_>) -> u8 {
    if action.is_at("drop") {
        0
    } else if action.eat("add") && !Reader::is_constraint(action) {
        1
    } else {
        2
    }
}

/// Any other action is kept as text.
fn set_row_security(table: &mut Table, action: Cursor<'_>) -> Trace {
    let options = &mut table.options;
    if action.is_at("enable row level security") {
        options.has_row_security = true;
    } else if action.is_at("disable row level security") {
        options.has_row_security = false;
    } else if action.is_at("force row level security") {
        options.forces_row_security = true;
    } else if action.is_at("no force row level security") {
        options.forces_row_security = false;
    } else {
        return Trace::AsText;
    }
    Trace::InModel
}
