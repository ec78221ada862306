//! `ALTER TABLE`.

use std::rc::Rc;

use crate::analyze::analysis::Analysis;
use crate::analyze::catalog::Lookup;
use crate::analyze::journal::Change;
use crate::analyze::uncertainty::Effects;
use crate::schema::{
    Certainty, ColumnValue, Constraint, ConstraintKind, Mentions, Name, Reader, Table, TableKind,
};
use crate::text::{Cursor, Engine, Ident, Qualified, mentions};

impl Analysis<'_> {
    pub(super) fn alter_table(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        let whole = rest;
        let may_be_missing = rest.eat("if exists");
        let is_only = self.engine() == Engine::Postgres && rest.eat("only");
        let written = rest
            .qualified()
            .filter(|written| written.last.name != "all")?;
        rest.eat("*");
        let is_index = matches!(
            (self.catalog.table(&written), self.catalog.index(&written)),
            (Lookup::Missing, Lookup::Found(_))
        );
        if is_index && self.engine() == Engine::Postgres {
            return self.alter_index(whole);
        }
        let found = self.table(&written, may_be_missing);
        let Some(mut table) = self.subject(found, may_be_missing) else {
            return Some(());
        };
        if let Some(phrase) = rest.eat_any(&["rename to", "set schema"]) {
            return self.move_table(table, rest.ident()?, phrase == "set schema");
        }

        // PostgreSQL drops first and adds columns next, whatever the written order.
        let mut actions: Vec<Cursor<'_>> = rest.items().collect();
        actions.sort_by_key(|action| {
            match action
                .is_at("add")
                .then(|| Reader::is_constraint(tail(*action)))
            {
                None if action.is_at("drop") => 0,
                Some(false) => 1,
                _ => 2,
            }
        });
        let (before, mut mentions) = (table.clone(), Mentions::default());
        for action in actions {
            let is_modelled = self.action(&mut table, &before, action, &mut mentions)?;
            let spares_children = is_only && self.catalog.has_children(&table);
            if !is_modelled || spares_children {
                let (only, name) = (
                    if spares_children { "only " } else { "" },
                    table.name.canonical(self.catalog.home()),
                );
                self.catalog
                    .schema
                    .rest
                    .push_back(format!("alter table {only}{name} {}", action.normalized()));
            }
        }
        self.catalog.put(table.clone());
        self.check_mentions(&table, mentions);
        Some(())
    }

    /// Whether the model holds what the action does.
    fn action(
        &mut self,
        table: &mut Table,
        before: &Table,
        mut action: Cursor<'_>,
        mentions: &mut Mentions,
    ) -> Option<bool> {
        let verbs = [
            "add",
            "drop constraint",
            "drop",
            "rename constraint",
            "rename",
            "validate constraint",
            "alter constraint",
            "alter",
            "attach partition",
            "detach partition",
            "inherit",
            "no inherit",
            "enable row level security",
            "disable row level security",
            "force row level security",
            "no force row level security",
            "owned by",
        ];
        let Some(verb) = action.eat_any(&verbs) else {
            return Some(false);
        };
        match verb {
            "add" if action.has("using index") && !action.has("(") => {
                self.adopt_index(table, action)?
            }
            "add" if Reader::is_constraint(action) && !action.has("(") => return Some(false),
            "add" if Reader::is_constraint(action) => {
                let constraint = self.read(|reader| reader.constraint(action), mentions)?;
                self.add_constraint(table, constraint);
            }
            "add" => self.add_column_to(table, action, mentions)?,
            "drop" => self.drop_column(table, action)?,
            "rename" => self.rename_column(table, action)?,
            "alter" => return self.alter_column(table, before, action),
            "drop constraint" | "rename constraint" | "validate constraint" => {
                return self.alter_constraint(table, verb, action);
            }
            "attach partition" | "detach partition" => {
                return self.move_partition(table, verb == "attach partition", action);
            }
            "inherit" => self.add_parent(table, &action.qualified()?),
            "no inherit" => {
                let parent = self.catalog.resolve(&action.qualified()?);
                table.parents.retain(|own| *own != parent);
                table.certainty = Certainty::Unknown;
            }
            "enable row level security" | "disable row level security" => {
                table.options.has_row_security = verb.starts_with("enable")
            }
            "force row level security" | "no force row level security" => {
                table.options.forces_row_security = verb.starts_with("force")
            }
            // The sequence now goes when its owner does.
            "owned by" => self.doubt(Effects::naming([table.name.name.clone()])),
            _ => {}
        }
        Some(!["alter constraint", "owned by", "no inherit"].contains(&verb))
    }

    fn add_column_to(
        &mut self,
        table: &mut Table,
        mut action: Cursor<'_>,
        mentions: &mut Mentions,
    ) -> Option<()> {
        action.eat("column");
        if action.eat("if not exists")
            && self
                .catalog
                .columns(table)
                .names
                .contains(&{ action }.ident()?.name)
        {
            return Some(());
        }
        let (column, constraints) = self.read(|reader| reader.column(action), mentions)?;
        self.note(
            (table.name.name.clone(), Some(column.name.clone())),
            Change::Added,
            column.span,
        );
        self.add_column(table, column);
        constraints
            .into_iter()
            .for_each(|constraint| self.add_constraint(table, constraint));
        Some(())
    }

    fn drop_column(&mut self, table: &mut Table, mut action: Cursor<'_>) -> Option<()> {
        action.eat("column");
        let (may_be_missing, column) = (action.eat("if exists"), action.ident()?);
        if !may_be_missing {
            self.columns_of(table, [&column]);
        }
        let span = self.span(column.range.clone());
        let before = table.clone();
        table.drop_column(&column.name);
        // An expression that holds the same word may not have meant the column.
        let is_spelled_plainly = |index: &&crate::schema::Index| {
            index
                .key
                .parts
                .iter()
                .any(|part| part.operand.text() == column.name)
        };
        let lost = before
            .indexes
            .iter()
            .filter(|index| table.indexes.iter().all(|kept| kept.name != index.name));
        self.doubt(Effects::naming(
            lost.clone()
                .filter(|index| !is_spelled_plainly(index))
                .map(|index| index.name.clone()),
        ));
        lost.for_each(|index| self.note((index.name.clone(), None), Change::Dropped, span));
        self.note(
            (table.name.name.clone(), Some(column.name.clone())),
            Change::Dropped,
            span,
        );

        let name = table.name.clone();
        // `ONLY` leaves the children their column. Otherwise their indexes on it go too.
        if self.catalog.has_children(table) {
            self.doubt(Effects {
                removes: true,
                ..Effects::default()
            });
        }
        self.catalog.update_all(
            |child| child.parents.contains(&name),
            |child| child.certainty = Certainty::Unknown,
        );
        if action.is_at("cascade") {
            let dependents = table.columns.iter().filter(|other| matches!(&other.value, Some(ColumnValue::Generated { expr, .. }) if mentions(expr, &column.name)));
            table.certainty = if dependents.count() > 0 {
                Certainty::Unknown
            } else {
                table.certainty
            };
            self.doubt_dependents(&name);
        }
        Some(())
    }

    /// After `CASCADE` on a part of a table, any view that reads it may be gone.
    fn doubt_dependents(&mut self, table: &Name) {
        self.catalog.uncertainty.has_lost_keys = true;
        let may_depend = |other: &Table| {
            other.reads(table)
                || !other.attachments.is_empty() && other.name == *table
                || matches!(other.kind, TableKind::View { sources: None, .. })
        };
        if self
            .catalog
            .schema
            .tables
            .values()
            .any(|other| may_depend(other))
        {
            self.doubt(Effects {
                removes: true,
                ..Effects::default()
            });
            self.keep_outside_model(self.whole);
        }
    }

    fn rename_column(&mut self, table: &mut Table, mut action: Cursor<'_>) -> Option<()> {
        action.eat("column");
        let (old, _, new) = (action.ident()?, action.eat("to"), action.ident()?);
        self.columns_of(table, [&old]);
        let mut renamed = table
            .column(&old.name)
            .cloned()
            .unwrap_or(crate::schema::Column::new(
                String::new(),
                table.span,
                String::new(),
            ));
        (renamed.name, renamed.span) = (new.name.clone(), self.span(new.range.clone()));
        let is_known = table.column(&old.name).is_some();
        if old.name != new.name && (!is_known || table.column(&new.name).is_some()) {
            self.add_column(table, renamed);
        }
        table.rename_column(&old.name, &new.name);
        self.note(
            (table.name.name.clone(), Some(old.name.clone())),
            Change::RenamedTo(new.name.clone()),
            self.span(old.range.clone()),
        );
        self.note(
            (table.name.name.clone(), Some(new.name.clone())),
            Change::Added,
            self.span(new.range.clone()),
        );

        let (name, is_sqlite) = (table.name.clone(), self.engine() == Engine::Sqlite);
        let follow = |other: &mut Table| {
            let referenced = other
                .foreign_keys_mut()
                .filter(|key| key.table == name)
                .flat_map(|key| &mut key.referenced);
            referenced
                .filter(|column| **column == old.name)
                .for_each(|column| *column = new.name.clone());
            if other.parents.contains(&name) {
                other.rename_column(&old.name, &new.name);
            }
        };
        follow(table);
        self.note_rewrites(&name, &old.name);
        self.catalog
            .update_all(|other| other.name != name && other.refers_to(&name), follow);
        // SQLite rewrites its views, which renames their columns too.
        let is_affected = |view: &Table| {
            is_sqlite
                && matches!(view.kind, TableKind::View { .. })
                && mentions(&view.options.extra, &old.name)
        };
        self.catalog
            .update_all(is_affected, |view| view.certainty = Certainty::Unknown);
        Some(())
    }

    /// The engine follows a rename into views and triggers, where the model cannot be sure to.
    fn note_rewrites(&mut self, table: &Name, word: &str) {
        let holds_it = |sql: &str| mentions(sql, word) && mentions(sql, &table.name);
        let is_rewritten = |other: &Rc<Table>| {
            other
                .attachments
                .values()
                .any(|attachment| holds_it(&attachment.sql))
                || (matches!(other.kind, TableKind::View { .. }) && holds_it(&other.options.extra))
        };
        if self.catalog.schema.tables.values().any(is_rewritten) {
            self.keep_outside_model(self.whole);
        }
    }

    fn alter_column(
        &mut self,
        table: &mut Table,
        before: &Table,
        mut action: Cursor<'_>,
    ) -> Option<bool> {
        action.eat("column");
        let name = action.ident()?;
        self.columns_of(table, [&name]);
        // A serial is a type, a default and a sequence in one word.
        let Some(column) = table
            .column_mut(&name.name)
            .filter(|column| !column.ty.contains("serial"))
        else {
            return Some(false);
        };
        match action.eat_any(&[
            "set not null",
            "drop not null",
            "set default",
            "drop default",
            "type",
            "set data type",
        ]) {
            Some(phrase @ ("set not null" | "drop not null")) => {
                column.is_nullable = phrase.starts_with("drop")
            }
            Some("set default") => {
                column.value = Some(ColumnValue::Default(action.unwrapped().normalized()))
            }
            Some("drop default") => column.value = None,
            Some(_) => {
                column.ty = action.until(&["collate", "using"]).normalized();
                column.collation = action
                    .eat("collate")
                    .then(|| action.qualified())
                    .flatten()
                    .map(|collation| collation.to_string());
                if action.eat("using") {
                    self.expression(action.range(), before);
                }
            }
            None => return Some(false),
        }
        Some(true)
    }

    fn alter_constraint(
        &mut self,
        table: &mut Table,
        verb: &str,
        mut action: Cursor<'_>,
    ) -> Option<bool> {
        let (may_be_missing, name) = (action.eat("if exists"), action.ident()?.name);
        if action.is_at("cascade") {
            self.doubt_dependents(&table.name);
        }
        let Some(at) = table
            .constraints
            .iter()
            .position(|constraint| constraint.name.as_ref() == Some(&name))
        else {
            // It may be one whose implicit name the model has wrong.
            self.doubt(Effects::naming(
                action.names().filter(|_| verb == "rename constraint"),
            ));
            return Some(may_be_missing);
        };
        match verb {
            "drop constraint" => drop(table.constraints.remove(at)),
            "validate constraint" => table.constraints[at]
                .extras
                .retain(|extra| extra != "not valid"),
            _ => {
                (
                    table.constraints[at].name,
                    table.constraints[at].is_name_implicit,
                ) = (action.names().last(), false)
            }
        }
        Some(true)
    }

    /// `ADD [CONSTRAINT name] {PRIMARY KEY | UNIQUE} USING INDEX index`
    fn adopt_index(&mut self, table: &mut Table, mut action: Cursor<'_>) -> Option<()> {
        let label = if action.eat("constraint") {
            action.ident()
        } else {
            None
        };
        let is_primary = action.until(&["using"]).is_at("primary");
        action.eat("using index");
        let index = action.ident()?;
        let Some(at) = table.indexes.iter().position(|own| own.name == index.name) else {
            self.index(
                &Qualified {
                    qualifier: table.name.namespace.as_ref().map(|name| Ident {
                        name: name.clone(),
                        ..index.clone()
                    }),
                    last: index,
                },
                false,
            );
            self.doubt(Effects::naming(label.map(|label| label.name)));
            return Some(());
        };
        let index = table.indexes.remove(at);
        let rule = if is_primary {
            ConstraintKind::PrimaryKey(index.key)
        } else {
            ConstraintKind::Unique(index.key)
        };
        let (name, extras) = (
            label.map_or(index.name, |label| label.name),
            Vec::from_iter((!action.is_empty()).then(|| action.normalized())),
        );
        table.constraints.push(Constraint {
            name: Some(name),
            is_name_implicit: false,
            span: index.span,
            rule,
            extras,
            comment: None,
        });
        Some(())
    }

    fn move_partition(
        &mut self,
        parent: &Table,
        attaches: bool,
        mut action: Cursor<'_>,
    ) -> Option<bool> {
        let found = self.table(&action.qualified()?, false);
        let Some(mut child) = self.subject(found, false) else {
            return Some(true);
        };
        (child.kind, child.parents) = if attaches {
            (TableKind::Partition, vec![parent.name.clone()])
        } else {
            (TableKind::Table, Vec::new())
        };
        // It keeps the columns that it had from its parent, which the model does not copy.
        child.certainty = if attaches {
            child.certainty
        } else {
            Certainty::Unknown
        };
        self.catalog.uncertainty.has_unnamed_indexes = true;
        self.catalog.put(child);
        Some(false)
    }

    fn move_table(&mut self, mut table: Table, to: Ident, is_namespace: bool) -> Option<()> {
        let (old, span) = (table.name.clone(), self.span(to.range.clone()));
        *(if is_namespace {
            table.name.namespace.get_or_insert_default()
        } else {
            &mut table.name.name
        }) = to.name.clone();
        let new = table.name.clone();
        if new != old {
            self.holder(
                &new,
                &Qualified {
                    qualifier: None,
                    last: to,
                },
                false,
            );
        }
        table
            .attachments
            .values_mut()
            .for_each(|attachment| crate::text::rename(&mut attachment.sql, &old.name, &new.name));
        self.note_rewrites(&old, &old.name);
        table.span = span;
        self.catalog.schema.tables.remove(&old);
        self.catalog.put(table);
        self.catalog.update_all(
            |other| other.refers_to(&old),
            |other| other.follow_rename(&old, &new),
        );
        if !is_namespace {
            self.note((old.name, None), Change::RenamedTo(new.name.clone()), span);
            self.note_made(&new.name, span);
        }
        Some(())
    }
}

fn tail(mut action: Cursor<'_>) -> Cursor<'_> {
    action.take(1);
    action
}
