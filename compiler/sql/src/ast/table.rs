//! The definitions of tables, with their columns, constraints and indexes.

use super::{Expr, Ident, Qualified, Range, TypeName};

/// What `CREATE` says of a table, a view or a sequence, before its definition.
#[derive(Debug)]
pub struct NewRelation {
    pub name: Qualified,
    pub persistence: Persistence,
    pub if_not_exists: bool,
    /// `ON COMMIT DROP`
    pub drops_on_commit: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Persistence {
    Permanent,
    Unlogged,
    Temporary,
}

#[derive(Debug)]
pub struct CreateTable {
    pub relation: NewRelation,
    pub is_foreign: bool,
    /// The columns and `LIKE` clauses, in order.
    pub elements: Vec<TableElement>,
    /// The constraints that are written apart from the columns.
    pub constraints: Vec<Constraint>,
    pub inherits: Vec<Qualified>,
    pub partition_of: Option<(Qualified, PartitionBound)>,
    pub partition_by: Option<PartitionKey>,
    /// `OF type`
    pub of_type: Option<TypeName>,
    pub is_strict: bool,
    pub is_without_rowid: bool,
}

#[derive(Debug)]
pub enum TableElement {
    Column(Box<ColumnDefinition>),
    Like {
        source: Qualified,
        /// What it includes in the end, with `ALL` spelt out: `defaults`, `indexes` and so on.
        including: Vec<&'static str>,
    },
}

#[derive(Debug)]
pub struct ColumnDefinition {
    pub name: Ident,
    /// `None` in a partition, a typed table, or on SQLite.
    pub ty: Option<TypeName>,
    pub collation: Option<Qualified>,
    /// The column says `NULL`.
    pub is_nullable: bool,
    /// Each `DEFAULT` and `GENERATED` clause. More than one is a mistake on PostgreSQL.
    pub values: Vec<ColumnValue>,
    /// The column's constraints, `NOT NULL` among them, each written out with the column's name.
    pub constraints: Vec<Constraint>,
}

/// Where a column's value comes from when a row gives none.
#[derive(Debug)]
pub enum ColumnValue {
    Default(Expr),
    Generated {
        expr: Expr,
        is_stored: bool,
    },
    Identity {
        is_always: bool,
        /// The option `SEQUENCE NAME`.
        sequence: Option<Qualified>,
    },
}

#[derive(Debug)]
pub struct Constraint {
    pub name: Option<Ident>,
    pub kind: ConstraintKind,
    pub is_deferrable: bool,
    /// `NOT VALID` or `NOT ENFORCED`: the rows that exist are not checked.
    pub is_not_valid: bool,
    pub is_no_inherit: bool,
    /// It is written with a column, and not apart from them.
    pub is_inline: bool,
    /// SQLite's `ON CONFLICT IGNORE` or `ON CONFLICT REPLACE`.
    pub resolves_conflicts: bool,
    pub range: Range,
}

#[derive(Debug)]
pub enum ConstraintKind {
    /// The column, which a domain's constraint lacks.
    NotNull(Option<Ident>),
    Check(Expr),
    PrimaryKey(Key),
    Unique(Key),
    Exclude(Key),
    /// `PRIMARY KEY USING INDEX` or `UNIQUE USING INDEX`.
    UsingIndex {
        index: Ident,
        is_primary: bool,
    },
    ForeignKey(ForeignKey),
}

/// What an index, or a constraint that has one, is built on.
#[derive(Debug, Default)]
pub struct Key {
    pub parts: Vec<KeyPart>,
    /// The access method after `USING`.
    pub method: Option<Ident>,
    pub include: Vec<Ident>,
    pub predicate: Option<Expr>,
    /// The last part is `WITHOUT OVERLAPS`.
    pub is_temporal: bool,
    /// SQLite's `AUTOINCREMENT`.
    pub is_autoincrement: bool,
}

#[derive(Debug)]
pub struct KeyPart {
    /// A plain column is a `Name` of one part. A `COLLATE` is left out.
    pub value: Expr,
    pub operator_class: Option<Qualified>,
}

#[derive(Debug)]
pub struct ForeignKey {
    /// The referring columns, a `PERIOD` among them.
    pub columns: Vec<Ident>,
    pub table: Qualified,
    /// Empty stands for the primary key.
    pub referenced: Vec<Ident>,
    pub on_update: KeyAction,
    pub on_delete: KeyAction,
    /// The list after `SET NULL` or `SET DEFAULT`.
    pub set_columns: Vec<Ident>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyAction {
    /// `NO ACTION` or `RESTRICT`.
    Refuse,
    Cascade,
    SetNull,
    SetDefault,
}

#[derive(Debug)]
pub struct PartitionKey {
    /// `range`, `list` or `hash`, if it is right.
    pub strategy: Ident,
    pub parts: Vec<KeyPart>,
}

#[derive(Debug)]
pub struct PartitionBound {
    pub kind: BoundKind,
    pub range: Range,
}

#[derive(Debug)]
pub enum BoundKind {
    Default,
    List(Vec<Expr>),
    /// `MINVALUE` and `MAXVALUE` are `Name`s.
    Range {
        from: Vec<Expr>,
        to: Vec<Expr>,
    },
    Hash {
        modulus: u64,
        remainder: u64,
    },
}

#[derive(Debug)]
pub struct CreateIndex {
    /// On SQLite, the schema that is written before this name qualifies `table` instead.
    pub name: Option<Ident>,
    pub table: Qualified,
    pub key: Key,
    pub is_unique: bool,
    pub if_not_exists: bool,
    pub is_concurrent: bool,
}

/// What `ALTER TABLE … ALTER COLUMN` does to the column.
#[derive(Debug)]
pub enum ColumnChange {
    SetType {
        ty: TypeName,
        using: Option<Expr>,
    },
    SetDefault(Expr),
    DropDefault,
    SetNotNull,
    DropNotNull,
    /// Always a [`ColumnValue::Identity`].
    AddIdentity(ColumnValue),
    /// `SET GENERATED`, with whether it says `ALWAYS`; or `RESTART` or a sequence's option.
    SetIdentity(Option<bool>),
    DropIdentity {
        if_exists: bool,
    },
    SetExpression(Expr),
    DropExpression {
        if_exists: bool,
    },
    /// Statistics, storage, compression or options.
    Tune,
}
