//! What the reader knows of a database: its schema, its doubts, and one session on it.

use std::rc::Rc;

use imbl::OrdMap;
use planc_syntax::source::Span;

use super::effects::Effects;
use super::session::Session;
use super::uncertainty::Uncertainty;
use crate::schema::{Name, Schema, Table};
use crate::text::Engine;

/// The namespace in which the model keeps temporary tables, on both engines.
pub(super) const TEMPORARY: &str = "pg_temp";

/// A database with one connection to it, as version 1 of the fingerprint sees it.
///
/// It starts empty, and [`Model::read`] applies statements in the order in which they would run.
/// Cloning is cheap.
#[derive(Clone)]
pub struct Model {
    pub(super) settings: Rc<Settings>,
    pub(super) schema: Schema,
    pub(super) uncertainty: Uncertainty,
    /// What calling each routine may do. Routines of the same bare name share an entry.
    pub(super) routines: OrdMap<String, Rc<Effects>>,
    /// The table that holds each index, and each of SQLite's triggers, by kind and name. Entries
    /// are never removed, so check that the table still has the object.
    owners: OrdMap<(&'static str, Name), Name>,
    pub(super) session: Session,
}

/// The facts about the database that hold for every new connection to it.
pub struct Settings {
    pub engine: Engine,
    /// The role that logs in.
    pub user: String,
    pub search_path: Vec<String>,
    /// The schema in which an object is made if its name does not give one.
    pub home: String,
}

/// An index that the model holds.
pub(super) struct IndexEntry {
    /// The table that holds the index.
    pub table: Rc<Table>,
    /// Where the index was made.
    pub span: Span,
    /// The engine chose the name.
    pub is_name_implicit: bool,
}

impl Model {
    /// An empty database, with a new connection.
    pub fn new(settings: Settings) -> Self {
        Model {
            schema: Schema::default(),
            uncertainty: Uncertainty::default(),
            routines: OrdMap::new(),
            owners: OrdMap::new(),
            session: Session::new(&settings),
            settings: Rc::new(settings),
        }
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The schema in which a new connection makes its objects.
    pub fn home(&self) -> &str {
        &self.settings.home
    }

    pub(super) fn engine(&self) -> Engine {
        self.settings.engine
    }

    /// Adds a `then` line to the canonical text.
    pub(super) fn keep(&mut self, text: String) {
        self.schema.rest.push_back(text);
    }

    /// Whether a table is partitioned, or another table inherits from it.
    pub(super) fn has_children(&self, table: &Table) -> bool {
        if table.options.partitioning.is_some() {
            return true;
        }
        // Any inheritance sets this flag, so most schemas are spared the search.
        self.uncertainty.has_unnamed_indexes
            && self.any_table(|child| child.parents.contains(&table.name))
    }

    pub(super) fn any_table(&self, test: impl Fn(&Table) -> bool) -> bool {
        self.schema.tables.values().any(|table| test(table))
    }

    /// The index with this full name.
    pub(super) fn index_at(&self, name: &Name) -> Option<IndexEntry> {
        let table = self.owner("index", name.clone())?;
        let index = match self.engine() {
            Engine::Postgres => table.index_names().find(|index| index.name == name.name),
            // SQLite does not name a constraint's index after the constraint.
            Engine::Sqlite => table
                .plain_index_names()
                .find(|index| index.name == name.name),
        }?;
        Some(IndexEntry {
            table: table.clone(),
            span: index.span,
            is_name_implicit: index.is_implicit,
        })
    }

    /// The table that last held an `"index"` or a `"trigger"` of this name. It may no longer do so.
    pub(super) fn owner(&self, kind: &'static str, name: Name) -> Option<&Rc<Table>> {
        let owner = self.owners.get(&(kind, name))?;
        self.schema.tables.get(owner)
    }

    /// Adds a table, or replaces the one of its name.
    pub(super) fn put(&mut self, table: Table) {
        for index in table.index_names() {
            self.set_owner("index", index.name, &table.name);
        }
        if self.engine() == Engine::Sqlite {
            for (kind, name) in table.attachments.keys() {
                self.set_owner(kind, name, &table.name);
            }
        }
        self.schema
            .tables
            .insert(table.name.clone(), Rc::new(table));
    }

    fn set_owner(&mut self, kind: &'static str, name: &str, table: &Name) {
        let key = (kind, beside(table, name));
        // A needless insert would copy parts of the map that clones of the model share.
        if self.owners.get(&key) != Some(table) {
            self.owners.insert(key, table.clone());
        }
    }

    /// Changes each table that `is_concerned` picks.
    pub(super) fn update_all(
        &mut self,
        is_concerned: impl Fn(&Table) -> bool,
        mut change: impl FnMut(&mut Table),
    ) {
        let concerned: Vec<Rc<Table>> = self
            .schema
            .tables
            .values()
            .filter(|table| is_concerned(table))
            .cloned()
            .collect();
        for table in concerned {
            let mut table = Table::clone(&table);
            change(&mut table);
            self.put(table);
        }
    }
}

/// The full name of an object in the same namespace as `table`.
pub(super) fn beside(table: &Name, name: &str) -> Name {
    Name {
        namespace: table.namespace.clone(),
        name: name.into(),
    }
}
