//! A table, view or sequence, with its columns, constraints and indexes.

use std::collections::BTreeMap;

use planc_syntax::source::Span;

use super::{Definition, Name};

/// A table, or anything else that shares the tables' names and can be queried: see [`TableKind`].
#[derive(Clone, Debug)]
pub struct Table {
    pub name: Name,
    pub span: Span,
    pub kind: TableKind,
    /// The table's own columns, in order, without those that it inherits.
    pub columns: Vec<Column>,
    /// How far `columns` can be trusted.
    pub certainty: Certainty,
    /// The tables whose columns this one inherits, or of which it is a partition.
    pub parents: Vec<Name>,
    pub constraints: Vec<Constraint>,
    /// The indexes that belong to no constraint.
    pub indexes: Vec<Index>,
    /// Triggers, policies and rules, by kind and name.
    pub attachments: BTreeMap<(&'static str, String), Definition>,
    pub options: TableOptions,
    pub comment: Option<String>,
}

/// The name of an index, or of a constraint that has one.
pub struct IndexName<'a> {
    pub name: &'a str,
    pub span: Span,
    /// The engine chose the name.
    pub is_implicit: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TableKind {
    Table,
    Partition,
    /// SQLite's `CREATE VIRTUAL TABLE`.
    Virtual,
    Sequence,
    View {
        is_materialized: bool,
        /// The tables that the query reads, or `None` if the query was not understood.
        sources: Option<Vec<Name>>,
    },
}

/// How much is known of a table's columns, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// The table has the model's columns and no others.
    Exact,
    /// Code that may or may not have run may have changed the columns that it names.
    Listed,
    /// Dynamic SQL may have changed columns whose names it puts together.
    Composed,
    /// The table may have any columns.
    Unknown,
}

#[derive(Clone, Debug, Default)]
pub struct TableOptions {
    pub is_strict: bool,
    pub is_without_rowid: bool,
    pub is_unlogged: bool,
    /// The strategy, such as `range`, and the key of `PARTITION BY`.
    pub partitioning: Option<(String, Vec<KeyPart>)>,
    pub has_row_security: bool,
    /// Row security binds the table's owner too.
    pub forces_row_security: bool,
    /// The rest of the definition as SQL, such as a view's query.
    pub extra: String,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub span: Span,
    /// The type as SQL. Empty if the column has none.
    pub ty: String,
    pub is_nullable: bool,
    pub collation: Option<String>,
    pub value: Option<ColumnValue>,
    /// Clauses that the model does not take apart.
    pub extras: Vec<String>,
    pub comment: Option<String>,
}

/// Where a column's value comes from when a row gives none.
#[derive(Clone, Debug)]
pub enum ColumnValue {
    /// The expression after `DEFAULT`.
    Default(String),
    Generated {
        expr: String,
        is_stored: bool,
    },
    Identity {
        is_always: bool,
        /// The options of the column's sequence, as SQL.
        options: String,
    },
    /// SQLite's `AUTOINCREMENT`. The column is then the primary key.
    AutoIncrement,
}

#[derive(Clone, Debug)]
pub struct Constraint {
    pub name: Option<String>,
    /// The engine chose the name.
    pub is_name_implicit: bool,
    pub span: Span,
    pub rule: ConstraintKind,
    /// Clauses such as `DEFERRABLE` and `NOT VALID`.
    pub extras: Vec<String>,
    pub comment: Option<String>,
}

#[derive(Clone, Debug)]
pub enum ConstraintKind {
    PrimaryKey(Key),
    Unique(Key),
    Exclude(Key),
    /// The condition as SQL.
    Check(String),
    ForeignKey(ForeignKey),
}

#[derive(Clone, Debug)]
pub struct ForeignKey {
    /// The referring columns, in the table that has the constraint.
    pub columns: Vec<String>,
    /// The table that is referred to.
    pub table: Name,
    /// The columns that are referred to. Empty stands for the primary key of `table`.
    pub referenced: Vec<String>,
    /// `match full` or `match partial`. `None` is the default, `MATCH SIMPLE`.
    pub matching: Option<&'static str>,
    /// An action such as `cascade`. `None` is the default, `NO ACTION`.
    pub on_update: Option<String>,
    /// As `on_update`.
    pub on_delete: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Index {
    pub name: String,
    /// The engine chose the name.
    pub is_name_implicit: bool,
    pub span: Span,
    pub is_unique: bool,
    pub key: Key,
    pub comment: Option<String>,
}

/// What an index, or a constraint that has one, is built on.
#[derive(Clone, Debug, Default)]
pub struct Key {
    pub parts: Vec<KeyPart>,
    /// The access method after `USING`. `None` is the default, `btree`.
    pub method: Option<String>,
    /// The columns after `INCLUDE`.
    pub include: Vec<String>,
    /// `NULLS NOT DISTINCT`.
    pub nulls_are_equal: bool,
    /// The name and value of each parameter after `WITH`.
    pub storage: Vec<(String, String)>,
    /// The condition after `WHERE`.
    pub predicate: Option<String>,
}

/// One column or expression of a key.
#[derive(Clone, Debug)]
pub struct KeyPart {
    pub operand: Operand,
    /// What follows the operand: an operator class, an order, or the operator of an exclusion.
    pub modifiers: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand {
    Column(String),
    Expression(String),
}

impl KeyPart {
    pub fn column(name: String) -> Self {
        KeyPart {
            operand: Operand::Column(name),
            modifiers: Vec::new(),
        }
    }
}

impl Table {
    /// A table with no columns yet.
    pub fn new(name: Name, span: Span, kind: TableKind) -> Self {
        Table {
            name,
            span,
            kind,
            columns: Vec::new(),
            certainty: Certainty::Exact,
            parents: Vec::new(),
            constraints: Vec::new(),
            indexes: Vec::new(),
            attachments: BTreeMap::new(),
            options: TableOptions::default(),
            comment: None,
        }
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    pub fn column_mut(&mut self, name: &str) -> Option<&mut Column> {
        self.columns.iter_mut().find(|column| column.name == name)
    }

    pub fn primary_key(&self) -> Option<&Key> {
        self.constraints
            .iter()
            .find_map(|constraint| match &constraint.rule {
                ConstraintKind::PrimaryKey(key) => Some(key),
                _ => None,
            })
    }

    pub fn foreign_keys(&self) -> impl Iterator<Item = &ForeignKey> {
        self.constraints
            .iter()
            .filter_map(|constraint| match &constraint.rule {
                ConstraintKind::ForeignKey(key) => Some(key),
                _ => None,
            })
    }

    pub fn foreign_keys_mut(&mut self) -> impl Iterator<Item = &mut ForeignKey> {
        self.constraints
            .iter_mut()
            .filter_map(|constraint| match &mut constraint.rule {
                ConstraintKind::ForeignKey(key) => Some(key),
                _ => None,
            })
    }

    /// The names of the indexes that belong to no constraint.
    pub fn plain_index_names(&self) -> impl Iterator<Item = IndexName<'_>> {
        self.indexes.iter().map(|index| IndexName {
            name: &index.name,
            span: index.span,
            is_implicit: index.is_name_implicit,
        })
    }

    /// The names of all indexes. PostgreSQL names a constraint's index after the constraint.
    pub fn index_names(&self) -> impl Iterator<Item = IndexName<'_>> {
        let of_constraints = self.constraints.iter().filter_map(Constraint::index_name);
        self.plain_index_names().chain(of_constraints)
    }

    /// The SQL of the table's defaults, generated columns, checks and keys.
    pub fn expressions(&self) -> impl Iterator<Item = &str> {
        let values = self.columns.iter().filter_map(Column::expression);
        let rules = self.constraints.iter().map(|constraint| &constraint.rule);
        let checks = rules.clone().filter_map(|rule| match rule {
            ConstraintKind::Check(expr) => Some(expr.as_str()),
            _ => None,
        });
        let index_keys = self.indexes.iter().map(|index| &index.key);
        let keys = index_keys.chain(rules.filter_map(ConstraintKind::key));
        values.chain(checks).chain(keys.flat_map(Key::expressions))
    }

    /// Whether a foreign key, a parent or a view's query leads to another table.
    pub fn refers_to(&self, other: &Name) -> bool {
        self.reads(other)
            || self.parents.contains(other)
            || self.foreign_keys().any(|key| key.table == *other)
    }

    /// Whether this is a view that is known to read another table.
    pub fn reads(&self, other: &Name) -> bool {
        match &self.kind {
            TableKind::View {
                sources: Some(sources),
                ..
            } => sources.contains(other),
            _ => false,
        }
    }
}

impl Column {
    /// A nullable column with no other clauses.
    pub fn new(name: String, span: Span, ty: String) -> Self {
        Column {
            name,
            span,
            ty,
            is_nullable: true,
            collation: None,
            value: None,
            extras: Vec::new(),
            comment: None,
        }
    }

    /// The column's default, or the expression that generates it.
    fn expression(&self) -> Option<&str> {
        match &self.value {
            Some(ColumnValue::Default(expr) | ColumnValue::Generated { expr, .. }) => Some(expr),
            _ => None,
        }
    }
}

impl Constraint {
    fn index_name(&self) -> Option<IndexName<'_>> {
        match &self.name {
            Some(name) if self.rule.key().is_some() => Some(IndexName {
                name,
                span: self.span,
                is_implicit: self.is_name_implicit,
            }),
            _ => None,
        }
    }
}

impl Key {
    /// The text of each operand, and the predicate.
    fn expressions(&self) -> impl Iterator<Item = &str> {
        let operands = self.parts.iter().map(|part| part.operand.text());
        operands.chain(self.predicate.as_deref())
    }
}

impl ConstraintKind {
    /// What the constraint's index is built on, if it has an index.
    pub fn key(&self) -> Option<&Key> {
        match self {
            ConstraintKind::PrimaryKey(key)
            | ConstraintKind::Unique(key)
            | ConstraintKind::Exclude(key) => Some(key),
            ConstraintKind::Check(_) | ConstraintKind::ForeignKey(_) => None,
        }
    }
}

impl Operand {
    /// The column's name, or the expression as SQL.
    pub fn text(&self) -> &str {
        let (Operand::Column(text) | Operand::Expression(text)) = self;
        text
    }
}
