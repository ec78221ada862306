//! `DROP`. Dropping what surely does not exist leaves no trace.

use super::KINDS;
use super::alter_columns::generates_from;
use crate::fingerprint::reader::effects::Effects;
use crate::fingerprint::reader::lookup::Lookup;
use crate::fingerprint::reader::statement::Reading;
use crate::schema::{Certainty, ConstraintKind, Name, Table, TableKind, signature};
use crate::text::{Cursor, Qualified, mentions};

/// One item of the list after `DROP kind`.
struct Item<'t> {
    written: Qualified,
    /// A routine's arguments, if they are given.
    arguments: Option<Cursor<'t>>,
}

impl Reading<'_> {
    pub(super) fn drop(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        let Some(kind) = rest.eat_any(KINDS) else {
            return self.text_kind(rest);
        };
        rest.eat("concurrently");
        rest.eat("if exists");
        let cascades = self.is_postgres() && rest.tokens.last()?.is("cascade");
        if matches!(kind, "trigger" | "policy" | "rule") {
            return self.drop_attachment(kind, rest);
        }

        let mut items = Vec::new();
        for mut item in rest.items() {
            let written = item.qualified()?;
            let arguments = item.group();
            items.push(Item { written, arguments });
        }
        match kind {
            "table" | "view" | "materialized view" | "sequence" | "index" => {
                self.drop_relations(kind, &items, cascades);
            }
            "schema" => {
                for item in &items {
                    self.drop_namespace(&item.written.last.name);
                }
            }
            _ => {
                for item in &items {
                    self.drop_object(kind, item, cascades);
                }
            }
        }
        Some(())
    }

    fn drop_relations(&mut self, kind: &str, items: &[Item<'_>], cascades: bool) {
        // All are looked up first, since dropping one may take another with it.
        let mut lookups = Vec::new();
        for item in items {
            lookups.push(match kind {
                "index" => self.model.index(&item.written),
                _ => self.model.table(&item.written),
            });
        }
        for (item, found) in items.iter().zip(lookups) {
            let name = &item.written.last.name;
            match found {
                Lookup::Found(table) if kind == "index" => {
                    // An earlier item may have been another index of the same table.
                    let mut table = Table::clone(&self.model.schema.tables[&table.name]);
                    table.indexes.retain(|index| index.name != *name);
                    self.model.put(table);
                }
                Lookup::Found(table) => self.drop_table(&table.name, cascades),
                Lookup::Doubtful => {
                    // The views that read it go too, and the model cannot tell which those are.
                    self.doubt(Effects {
                        removes: cascades,
                        ..Effects::naming([name.clone()])
                    });
                    self.keep_as_text();
                }
                Lookup::Missing => {}
            }
        }
    }

    fn drop_table(&mut self, name: &Name, cascades: bool) {
        if self.model.schema.tables.remove(name).is_none() {
            return;
        }
        // On SQLite its views stay, and will read whatever table next has its name.
        if !self.is_postgres() {
            return;
        }
        let mut taken_along = Vec::new();
        for other in self.model.schema.tables.values() {
            let is_dependent = other.reads(name) || other.parents.contains(name);
            if is_dependent && (cascades || other.kind == TableKind::Partition) {
                taken_along.push(other.name.clone());
            }
        }
        for dependent in &taken_along {
            self.drop_table(dependent, cascades);
        }
        if cascades {
            self.model.update_all(
                |other| other.refers_to(name),
                |other| drop_foreign_keys_to(other, name),
            );
            self.cascade(&name.name, may_use_table);
        }
    }

    fn drop_object(&mut self, kind: &'static str, item: &Item<'_>, cascades: bool) {
        self.remove_object(kind, item);
        if cascades && kind == "extension" {
            self.doubt(Effects::removing_columns());
        } else if cascades {
            self.cascade(&item.written.last.name, may_use_object);
        }
    }

    fn remove_object(&mut self, kind: &'static str, item: &Item<'_>) {
        let mut names = self.model.candidates(&item.written);
        // An extension is filed under no namespace.
        names.push(Name {
            namespace: None,
            name: item.written.last.name.clone(),
        });
        let mut keys = Vec::new();
        for name in &names {
            keys.extend(self.objects_named(kind, name));
        }
        let meant = match item.arguments {
            Some(arguments) => {
                let wanted = signature(arguments, self.model.home());
                keys.iter().find(|(_, _, own)| *own == wanted)
            }
            None => keys.first(),
        };

        if let Some(key) = meant {
            self.model.schema.objects.remove(key);
        } else if !keys.is_empty() {
            // It may be one of them, with its types spelt in a way that the model does not know.
            self.keep_as_text();
        } else if kind == "type"
            && let Some(found) = self.find_enum(&item.written)
        {
            let name = found.name.clone();
            self.model.schema.enums.remove(&name);
        }
    }

    /// Keeps the statement, and casts doubt, if anything holds the name of what `CASCADE` dropped.
    fn cascade(&mut self, name: &str, may_use: fn(&Table, &str) -> bool) {
        let mut objects = self.model.schema.objects.values();
        let is_used = objects.any(|object| mentions(&object.sql, name))
            || self.model.any_table(|table| may_use(table, name));
        if !is_used {
            return;
        }
        self.model.update_all(
            |table| has_column_of_type(table, name) || generates_from(table, name),
            |table| table.certainty = table.certainty.max(Certainty::Composed),
        );
        self.doubt(Effects::removing());
        self.keep_as_text();
    }

    fn drop_namespace(&mut self, namespace: &str) {
        let before = self.model.schema.clone();
        let schema = &mut self.model.schema;
        schema.namespaces.remove(namespace);
        let mut had_objects = false;
        for name in before.enums.keys() {
            if is_inside(name, namespace) {
                schema.enums.remove(name);
                had_objects = true;
            }
        }
        for key @ (_, name, _) in before.objects.keys() {
            if is_inside(name, namespace) {
                schema.objects.remove(key);
                had_objects = true;
            }
        }
        for name in before.tables.keys() {
            if is_inside(name, namespace) {
                self.drop_table(name, true);
            }
        }
        if had_objects {
            self.doubt(Effects::removing_columns());
        }
    }
}

fn is_inside(name: &Name, namespace: &str) -> bool {
    name.namespace.as_deref() == Some(namespace)
}

fn drop_foreign_keys_to(table: &mut Table, dropped: &Name) {
    table
        .constraints
        .retain(|constraint| match &constraint.rule {
            ConstraintKind::ForeignKey(key) => key.table != *dropped,
            _ => true,
        });
}

/// Whether a table may depend on the table `name` in a way that the model does not follow.
fn may_use_table(table: &Table, name: &str) -> bool {
    let is_unread_view = matches!(table.kind, TableKind::View { sources: None, .. });
    let mut attachments = table.attachments.values();
    attachments.any(|attachment| mentions(&attachment.sql, name))
        || has_column_of_type(table, name)
        || (is_unread_view && mentions(&table.options.extra, name))
}

/// Whether a table may depend on the routine or the type `name`.
fn may_use_object(table: &Table, name: &str) -> bool {
    may_use_table(table, name)
        || mentions(&table.options.extra, name)
        || table.expressions().any(|expr| mentions(expr, name))
}

fn has_column_of_type(table: &Table, ty: &str) -> bool {
    table.columns.iter().any(|column| mentions(&column.ty, ty))
}
