//! Gathers the entries that make up each table, and links the tables to each other.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use planc_sql::schema::{ConstraintKind, Enum, Name, Table, TableKind};
use planc_sql::text::Engine;
use planc_syntax::source::Span;

use super::builder::Builder;
use super::entry::{Entry, EntryKind};
use super::keys::{new_constraint, set_primary_key};

type Tables = BTreeMap<Name, Table>;

/// The enums by their names as written, which is how a column's type refers to them.
type Enums<'e> = HashMap<&'e str, Enum>;

impl Builder<'_> {
    /// Entries come in any order, so each kind is read after the kinds that it refers to.
    pub(super) fn add_tables_and_enums(&mut self, entries: &[Entry]) {
        let enums = self.enums(entries);
        let mut tables = self.empty_tables(entries);
        for entry in of_kind(entries, EntryKind::Field) {
            if let Some(table) = self.table_of(entry, &mut tables) {
                self.add_column(entry, table, &enums);
            }
        }
        for entry in of_kind(entries, EntryKind::Table) {
            self.apply_primary_key(entry, &mut tables);
        }
        for entry in of_kind(entries, EntryKind::Index) {
            if let Some(table) = self.table_of(entry, &mut tables) {
                self.add_index(entry, table);
            }
        }
        for entry in of_kind(entries, EntryKind::Constraint) {
            if let Some(table) = self.table_of(entry, &mut tables) {
                self.add_constraint(entry, table);
            }
        }
        self.link_foreign_keys(&mut tables);

        let schema = &mut self.blueprint.schema;
        // SQLite has no enums: there, each column checks its own values.
        if self.engine == Engine::Postgres {
            for enumeration in enums.into_values() {
                schema.enums.insert(enumeration.name.clone(), enumeration);
            }
        }
        for (name, table) in tables {
            schema.tables.insert(name, Rc::new(table));
        }
        self.add_used_namespaces();
    }

    fn enums<'e>(&self, entries: &'e [Entry]) -> Enums<'e> {
        let mut enums = Enums::new();
        for entry in of_kind(entries, EntryKind::Enum) {
            let name = self.require(entry, "name");
            let values = self.require(entry, "values");
            let (Some(name), Some(_)) = (name, values) else {
                continue;
            };
            let enumeration = Enum {
                name: self.qualified_name(name, None),
                span: entry.span,
                values: entry.list("values"),
                comment: None,
            };
            if let Some(first) = enums.insert(name, enumeration)
                && first.values != entry.list("values")
            {
                self.report_duplicate(entry, name, first.span);
            }
        }
        enums
    }

    /// The declared tables, still without their columns and keys.
    fn empty_tables(&self, entries: &[Entry]) -> Tables {
        let mut tables = Tables::new();
        for entry in of_kind(entries, EntryKind::Table) {
            let Some(written) = self.require(entry, "name") else {
                continue;
            };
            let name = self.qualified_name(written, entry.get("schema"));
            let mut table = Table::new(name, entry.span, TableKind::Table);
            table.options.is_strict = entry.flag("strict");
            table.options.is_without_rowid = entry.flag("without_rowid");
            table.comment = entry.comment();
            for check in entry.list("checks") {
                let constraint = new_constraint(None, entry.span, ConstraintKind::Check(check));
                table.constraints.push(constraint);
            }
            self.warn_if_set(entry, "custom");
            if let Some(first) = tables.insert(table.name.clone(), table) {
                self.report_duplicate(entry, written, first.span);
            }
        }
        tables
    }

    /// A table's `primary_key` replaces the key that its `primary` columns make.
    fn apply_primary_key(&self, entry: &Entry, tables: &mut Tables) {
        if entry.has("primary_key")
            && let Some(name) = entry.get("name")
            && let Some(table) = tables.get_mut(&self.qualified_name(name, entry.get("schema")))
        {
            let rule = ConstraintKind::PrimaryKey(self.key(entry, "primary_key", table));
            set_primary_key(table, new_constraint(None, entry.span, rule));
        }
    }

    /// The table that a column, an index or a constraint belongs to.
    fn table_of<'t>(&self, entry: &Entry, tables: &'t mut Tables) -> Option<&'t mut Table> {
        let written = self.qualified_name(self.require(entry, "table")?, None);
        let name = self.resolve_table(&written, entry.span_of("table"), tables)?;
        tables.get_mut(&name)
    }

    fn resolve_table(&self, written: &Name, span: Span, tables: &Tables) -> Option<Name> {
        if tables.contains_key(written) {
            Some(written.clone())
        } else {
            self.find_table(written, span, tables.keys())
        }
    }

    /// Gives each foreign key the full name of its parent, and checks the columns it refers to.
    fn link_foreign_keys(&self, tables: &mut Tables) {
        let declared = tables.clone();
        for constraint in tables.values_mut().flat_map(|table| &mut table.constraints) {
            if let ConstraintKind::ForeignKey(key) = &mut constraint.rule
                && let Some(parent) = self.resolve_table(&key.table, constraint.span, &declared)
            {
                self.check_columns(&key.referenced, &declared[&parent], constraint.span);
                key.table = parent;
            }
        }
    }

    /// A schema that holds a table or an enum needs no declaration of its own.
    fn add_used_namespaces(&mut self) {
        let schema = &self.blueprint.schema;
        let mut used = Vec::new();
        for table in schema.tables.values() {
            if let Some(namespace) = &table.name.namespace {
                used.push((namespace.clone(), table.span));
            }
        }
        for enumeration in schema.enums.values() {
            if let Some(namespace) = &enumeration.name.namespace {
                used.push((namespace.clone(), enumeration.span));
            }
        }
        for (namespace, span) in used {
            self.add_namespace(&namespace, span, None);
        }
    }
}

fn of_kind(entries: &[Entry], kind: EntryKind) -> impl Iterator<Item = &Entry> {
    entries.iter().filter(move |entry| entry.kind == kind)
}
