//! What the checker knows of a database: its schema, its doubts, and one session on it.

use std::rc::Rc;

use imbl::{OrdMap, OrdSet};
use planc_syntax::source::Span;

use super::effects::Effects;
use super::journal::Revision;
use super::session::SessionState;
use super::uncertainty::Uncertainty;
use crate::schema::{Certainty, Name, Schema, Table};
use crate::text::Engine;

/// The namespace in which the model keeps temporary tables, on both engines.
pub const TEMPORARY: &str = "pg_temp";

/// The checker's stand-in for a live database with one connection to it.
///
/// A catalog starts empty, and [`analyse`](super::analysis::analyse) applies statements to it in
/// the order in which they would run. At any point it has three main parts:
///
/// - `schema` is the objects that the statements so far have made.
/// - `uncertainty` is where the real database may differ from that, because code has run that the
///   checker cannot follow. This is why a lookup has three answers: see [`Lookup`].
/// - `session` is the state of the connection, such as its `search_path` and its transaction.
///
/// Ask the catalog, rather than its schema, for a name that a statement writes: methods such as
/// [`Catalog::table`] take all three parts into account. Change a table through [`Catalog::put`].
///
/// Cloning is cheap. A transaction keeps a clone to roll back to, and the checker keeps clones of
/// the states from which cases start.
#[derive(Clone)]
pub struct Catalog {
    pub settings: Rc<Settings>,
    pub schema: Schema,
    pub uncertainty: Uncertainty,
    /// What calling each routine may do. Routines of the same bare name share an entry.
    pub routines: OrdMap<String, Rc<Effects>>,
    /// The table that holds each index, and each of SQLite's triggers, by kind and name. Entries
    /// are never removed, so check that the table still has the object.
    owners: OrdMap<(&'static str, Name), Name>,
    /// The roles that row security does not bind.
    pub bypassing_roles: OrdSet<String>,
    /// The last migration applied.
    pub revision: Option<Revision>,
    pub session: SessionState,
}

/// The facts about the target database that hold for every new connection to it.
pub struct Settings {
    pub engine: Engine,
    /// The server's major version, if it is known.
    pub major: Option<u32>,
    /// The role that logs in.
    pub user: String,
    pub is_superuser: bool,
    /// SQLite's connections start with foreign keys on.
    pub has_foreign_keys: bool,
    pub search_path: Vec<String>,
    /// The schema in which an object is made if its name does not give one.
    pub home: String,
}

/// The result of looking up a name.
pub enum Lookup<T> {
    Found(T),
    /// The model lacks the object, or cannot tell which is meant, but the real database may have
    /// it. A statement that needs the object is unchecked.
    Doubtful,
    /// The object surely does not exist. A statement that needs it is wrong.
    Missing,
}

/// An index that the model holds.
pub struct IndexEntry {
    /// The table that holds the index.
    pub table: Rc<Table>,
    /// Where the index was made.
    pub span: Span,
    /// The engine chose the name.
    pub is_name_implicit: bool,
}

/// The columns of a table or a query.
#[derive(Clone, Debug)]
pub struct Columns {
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

    /// How many columns there are, if that is sure.
    pub fn count(&self) -> Option<usize> {
        (self.certainty == Certainty::Exact).then_some(self.names.len())
    }

    /// `Found` if the column is listed, though [`Columns::may_lack`] may still doubt it.
    pub fn find(&self, name: &str, uncertainty: &Uncertainty) -> Lookup<()> {
        if self.has(name) {
            Lookup::Found(())
        } else if self.may_have_unlisted(name, uncertainty) || self.may_be_engines_choice(name) {
            Lookup::Doubtful
        } else {
            Lookup::Missing
        }
    }

    fn has(&self, name: &str) -> bool {
        self.names.iter().any(|listed| listed == name)
    }

    fn may_have_unlisted(&self, name: &str, uncertainty: &Uncertainty) -> bool {
        match self.certainty {
            Certainty::Exact => false,
            Certainty::Listed => uncertainty.names(name),
            Certainty::Composed => {
                !uncertainty.is_surely_a_typo(name, self.names.iter().map(String::as_str))
            }
            Certainty::Unknown => true,
        }
    }

    /// Whether the engine may have given this name to one of the listed columns.
    fn may_be_engines_choice(&self, name: &str) -> bool {
        // SQLite calls a subquery's second `id` `id:1`.
        let is_numbered = name
            .rsplit_once(':')
            .is_some_and(|(stem, _)| self.has(stem));
        is_numbered || self.has(Columns::UNNAMED)
    }

    /// Whether a column that is listed may be gone.
    pub fn may_lack(&self, name: &str, uncertainty: &Uncertainty) -> bool {
        match self.certainty {
            Certainty::Exact => false,
            Certainty::Listed => uncertainty.names(name),
            Certainty::Composed | Certainty::Unknown => true,
        }
    }
}

impl Catalog {
    /// An empty database, with a new connection.
    pub fn new(settings: Settings) -> Self {
        let settings = Rc::new(settings);
        Catalog {
            schema: Schema::default(),
            uncertainty: Uncertainty::default(),
            routines: OrdMap::new(),
            owners: OrdMap::new(),
            bypassing_roles: OrdSet::new(),
            revision: None,
            session: SessionState::new(&settings),
            settings,
        }
    }

    pub fn engine(&self) -> Engine {
        self.settings.engine
    }

    /// The schema in which a new connection makes its objects.
    pub fn home(&self) -> &str {
        &self.settings.home
    }

    /// The columns of a table, with those that it inherits first.
    pub fn columns(&self, table: &Table) -> Columns {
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

    /// Whether a table is partitioned, or another table inherits from it.
    pub fn has_children(&self, table: &Table) -> bool {
        if table.options.partitioning.is_some() {
            return true;
        }
        // Any inheritance sets this flag, so most schemas are spared the search.
        if !self.uncertainty.has_unnamed_indexes {
            return false;
        }
        let mut tables = self.schema.tables.values();
        tables.any(|child| child.parents.contains(&table.name))
    }

    /// The index with this full name.
    pub fn index_at(&self, name: &Name) -> Option<IndexEntry> {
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
    pub fn put(&mut self, table: Table) {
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
        let full_name = Name {
            namespace: table.namespace.clone(),
            name: name.into(),
        };
        let key = (kind, full_name);
        // A needless insert would copy parts of the map that clones of the catalog share.
        if self.owners.get(&key) != Some(table) {
            self.owners.insert(key, table.clone());
        }
    }

    /// Changes each table that `is_concerned` picks.
    pub fn update_all(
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
