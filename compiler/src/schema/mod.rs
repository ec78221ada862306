//! The schema model: what a database holds, whichever language described it.
//!
//! Types and expressions are SQL text. Each object keeps the span that declared it.

mod ddl;

pub use ddl::create;

use crate::source::Span;

#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub namespaces: Vec<Namespace>,
    pub enums: Vec<Enum>,
    pub tables: Vec<Table>,
}

/// The name of an object, and of the schema that holds it if that must be said.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    pub namespace: Option<String>,
    pub name: String,
}

/// What SQL calls a schema.
#[derive(Clone, Debug)]
pub struct Namespace {
    pub name: String,
    pub span: Span,
    pub comment: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Enum {
    pub name: Name,
    pub span: Span,
    pub values: Vec<String>,
    pub comment: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Table {
    pub name: Name,
    pub span: Span,
    pub columns: Vec<Column>,
    pub constraints: Vec<Constraint>,
    pub indexes: Vec<Index>,
    pub options: TableOptions,
    pub comment: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct TableOptions {
    pub is_strict: bool,
    pub is_without_rowid: bool,
    pub is_unlogged: bool,
    /// The strategy and the key.
    pub partitioning: Option<(String, Vec<KeyPart>)>,
    pub has_row_security: bool,
    /// Row security binds the table's owner too.
    pub forces_row_security: bool,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub span: Span,
    pub ty: String,
    pub is_nullable: bool,
    pub collation: Option<String>,
    pub value: Option<ColumnValue>,
    pub comment: Option<String>,
}

/// Where a column's value comes from when a row gives none.
#[derive(Clone, Debug)]
pub enum ColumnValue {
    Default(String),
    Generated {
        expr: String,
        is_stored: bool,
    },
    Identity {
        is_always: bool,
        start: i64,
        increment: i64,
    },
    /// SQLite's. The column is then the primary key.
    AutoIncrement,
}

#[derive(Clone, Debug)]
pub struct Constraint {
    pub name: Option<String>,
    pub span: Span,
    pub rule: Rule,
    /// `INITIALLY DEFERRED` or `INITIALLY IMMEDIATE`; `None` if it cannot be deferred.
    pub deferrable: Option<String>,
    pub comment: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Rule {
    PrimaryKey(Key),
    Unique(Key),
    Exclude(Key),
    Check(String),
    ForeignKey(ForeignKey),
}

#[derive(Clone, Debug)]
pub struct ForeignKey {
    pub columns: Vec<String>,
    pub table: Name,
    pub referenced: Vec<String>,
    pub on_update: Option<String>,
    pub on_delete: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Index {
    pub name: String,
    pub span: Span,
    pub is_unique: bool,
    pub key: Key,
    pub comment: Option<String>,
}

/// What an index, or a constraint that has one, is built on.
#[derive(Clone, Debug, Default)]
pub struct Key {
    pub parts: Vec<KeyPart>,
    pub method: Option<String>,
    pub include: Vec<String>,
    pub nulls_are_equal: bool,
    pub storage: Vec<(String, String)>,
    pub predicate: Option<String>,
}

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
        KeyPart { operand: Operand::Column(name), modifiers: Vec::new() }
    }
}
