//! Statements that make, change or drop objects.

use std::sync::Arc;

use super::{
    ColumnChange, ColumnDefinition, Constraint, Expr, Ident, NewRelation, PartitionBound, Program,
    Qualified, Query, Range, Statement, TypeName,
};

/// The kind of object that a statement says it is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ObjectKind {
    Table,
    View,
    MaterializedView,
    ForeignTable,
    Sequence,
    Index,
    /// Any of the above, as in `GRANT … ON t`.
    Relation,
    Column,
    Constraint,
    /// A constraint whose [`ObjectName::owner`] is a domain.
    DomainConstraint,
    Trigger,
    Policy,
    Rule,
    Type,
    Domain,
    Function,
    Procedure,
    Aggregate,
    Routine,
    /// Its name is its symbol.
    Operator,
    /// Its name is empty, and its two parameters are the source and the target.
    Cast,
    Schema,
    Extension,
    /// Something else in a database, by its keywords in lower case: `collation`, `event trigger`,
    /// `operator class`, `text search configuration`.
    Other(&'static str),
    /// `role`, `database` or `tablespace`, which belong to the whole server.
    Shared(&'static str),
}

/// An object that a statement refers to.
#[derive(Debug)]
pub struct ObjectName {
    pub kind: ObjectKind,
    pub name: Qualified,
    /// The table of a column, a constraint, a policy, a rule, or a trigger on PostgreSQL.
    pub owner: Option<Qualified>,
    /// The list after the name of a routine, an operator or a cast. A prefix operator has one
    /// parameter, and an aggregate's `(*)` none.
    pub parameters: Option<Vec<Parameter>>,
    /// The list after the name of a table, as in `ANALYZE t (a)` or `GRANT SELECT (a) ON t`.
    pub columns: Vec<Ident>,
}

#[derive(Debug)]
pub struct DropObjects {
    pub objects: Vec<ObjectName>,
    pub if_exists: bool,
    pub cascades: bool,
    pub is_concurrent: bool,
}

/// Any `ALTER` of a named object.
#[derive(Debug)]
pub struct Alter {
    pub object: ObjectName,
    pub if_exists: bool,
    /// `ONLY`, which spares a table's children.
    pub is_only: bool,
    pub actions: Vec<(Action, Range)>,
}

/// One action of an `ALTER`. Those on columns also serve the attributes of a composite type.
#[derive(Debug)]
pub enum Action {
    RenameTo(Ident),
    SetSchema(Ident),
    AddColumn {
        column: Box<ColumnDefinition>,
        if_not_exists: bool,
    },
    DropColumn {
        name: Ident,
        if_exists: bool,
        cascades: bool,
    },
    RenameColumn(Ident, Ident),
    AlterColumn(Ident, ColumnChange),
    AddConstraint(Box<Constraint>),
    DropConstraint {
        name: Ident,
        if_exists: bool,
        cascades: bool,
    },
    RenameConstraint(Ident, Ident),
    ValidateConstraint(Ident),
    /// `ALTER CONSTRAINT`, with what it says of being deferrable.
    AlterConstraint(Ident, Option<bool>),
    AttachPartition(Qualified, PartitionBound),
    DetachPartition {
        table: Qualified,
        is_concurrent: bool,
    },
    Inherit(Qualified),
    NoInherit(Qualified),
    /// `OF type`, or `NOT OF` with none.
    SetOfType(Option<TypeName>),
    /// `ENABLE` or `DISABLE ROW LEVEL SECURITY`.
    EnableRowSecurity(bool),
    /// `[NO] FORCE ROW LEVEL SECURITY`
    ForceRowSecurity(bool),
    /// `ENABLE` or `DISABLE TRIGGER`. No name stands for `ALL` or `USER`. `ENABLE REPLICA` counts
    /// as disabling.
    EnableTrigger {
        name: Option<Ident>,
        is_enabled: bool,
    },
    /// An action that only names a rule or an index of the table, such as `CLUSTER ON`.
    NameMember(ObjectKind, Ident),
    /// `SET LOGGED` or `SET UNLOGGED`.
    SetLogged(bool),
    /// A sequence's `OWNED BY table.column`, or `OWNED BY NONE`.
    OwnedBy(Option<(Qualified, Ident)>),
    /// A domain's `SET DEFAULT`, or its `DROP DEFAULT`.
    SetDefault(Option<Expr>),
    /// A domain's `SET NOT NULL`, or its `DROP NOT NULL`.
    SetNotNull(bool),
    AddValue {
        value: Label,
        if_not_exists: bool,
        /// The value after `BEFORE` or `AFTER`.
        neighbour: Option<Label>,
        is_before: bool,
    },
    RenameValue(Label, Label),
    /// A routine's options.
    SetOptions(RoutineOptions),
    /// A policy's new conditions.
    SetConditions {
        using: Option<Expr>,
        check: Option<Expr>,
    },
    /// `ALTER ROLE` or `ALTER DATABASE … SET` or `RESET`, with the setting's name in lower case.
    SetForSessions(String),
    /// A role's `SUPERUSER` or `BYPASSRLS`.
    BypassRowSecurity,
    /// An action that names nothing in the database, and changes nothing that a later statement can
    /// depend on: an owner, a tablespace, storage parameters, a sequence's increment.
    Tune,
    Unread,
}

/// A value of an enum.
#[derive(Debug)]
pub struct Label {
    pub text: String,
    pub range: Range,
}

/// `CREATE VIEW`, `CREATE MATERIALIZED VIEW`, `CREATE TABLE … AS` or `SELECT … INTO`.
#[derive(Debug)]
pub struct CreateFromQuery {
    /// `View`, `MaterializedView` or `Table`.
    pub kind: ObjectKind,
    pub relation: NewRelation,
    pub replaces: bool,
    pub columns: Vec<Ident>,
    /// A recursive view's query is `WITH RECURSIVE name (columns) AS (…) SELECT * FROM name`.
    pub query: Query,
    /// `WITH NO DATA`
    pub skips_data: bool,
}

#[derive(Debug)]
pub struct CreateSequence {
    pub relation: NewRelation,
    /// The type after `AS`.
    pub ty: Option<TypeName>,
    pub owned_by: Option<(Qualified, Ident)>,
}

#[derive(Debug)]
pub struct CreateType {
    pub name: Qualified,
    pub definition: TypeDefinition,
}

#[derive(Debug)]
pub enum TypeDefinition {
    Enum(Vec<Label>),
    Composite(Vec<ColumnDefinition>),
    Range {
        subtype: TypeName,
        /// The option `multirange_type_name`.
        multirange: Option<Qualified>,
    },
    Domain {
        base: TypeName,
        /// More than one is a mistake.
        defaults: Vec<Expr>,
        constraints: Vec<Constraint>,
    },
    /// `CREATE TYPE name` with nothing more.
    Shell,
    /// A type with input and output functions of its own.
    Base,
}

/// `CREATE FUNCTION` or `CREATE PROCEDURE`.
#[derive(Debug)]
pub struct CreateRoutine {
    pub name: Qualified,
    pub is_procedure: bool,
    pub replaces: bool,
    /// The columns of `RETURNS TABLE` come last, with the mode `Table`.
    pub parameters: Vec<Parameter>,
    pub returns: Option<TypeName>,
    pub options: RoutineOptions,
    pub body: Arc<Body>,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: Option<Ident>,
    pub mode: Mode,
    pub ty: TypeName,
    pub default: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    In,
    Out,
    InOut,
    Variadic,
    Table,
}

#[derive(Debug, Default)]
pub struct RoutineOptions {
    pub volatility: Option<Volatility>,
    /// `STRICT` and its like, or `CALLED ON NULL INPUT`.
    pub is_strict: Option<bool>,
    pub is_window: bool,
    /// The settings that the routine has while it runs. A `RESET` has no values.
    pub settings: Vec<Setting>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Volatility {
    Immutable,
    Stable,
    Volatile,
}

/// A setting and what it is set to.
#[derive(Clone, Debug)]
pub struct Setting {
    /// In lower case, with dots. `SET SCHEMA` is `search_path`, `SET TIME ZONE` is `timezone`, both
    /// `SET ROLE` and `SET SESSION AUTHORIZATION` are `role`, and `RESET ALL` is `all`.
    pub name: String,
    pub value: SettingValue,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SettingValue {
    /// Each value without its quotes. A bare word is in lower case.
    List(Vec<String>),
    /// `DEFAULT`, `NONE` or `RESET`.
    Default,
    /// `FROM CURRENT`
    Current,
}

/// The code of a routine or of a `DO` block.
#[derive(Debug)]
pub struct Body {
    pub code: Code,
    /// The value of every string literal in the code. Dynamic SQL is put together from these.
    pub strings: Vec<String>,
    pub range: Range,
}

#[derive(Debug)]
pub enum Code {
    /// SQL in a string, whose names are looked up each time it runs.
    Sql(Vec<Statement>),
    /// `BEGIN ATOMIC`, or `RETURN value` as a `SELECT`. Its names are bound when it is made.
    Atomic(Vec<Statement>),
    Procedural(Program),
    /// SQL or PL/pgSQL with a syntax error.
    Malformed {
        message: String,
        range: Range,
    },
    /// Code in the language of this name.
    Foreign(String),
}

#[derive(Debug)]
pub struct CreateAggregate {
    pub name: Qualified,
    pub replaces: bool,
    /// All the inputs, those after `ORDER BY` too. The old syntax gives them as `basetype`.
    pub parameters: Vec<Parameter>,
    /// There is an `ORDER BY` among the parameters.
    pub is_ordered_set: bool,
    /// The option `stype`.
    pub state: Option<TypeName>,
    /// The option `sfunc`.
    pub transition: Option<Qualified>,
    /// The option `finalfunc`.
    pub finish: Option<Qualified>,
}

#[derive(Debug)]
pub struct CreateOperator {
    /// The name is the symbol.
    pub name: Qualified,
    pub left: Option<TypeName>,
    pub right: Option<TypeName>,
    pub function: Option<Qualified>,
}

#[derive(Debug)]
pub struct CreateCast {
    pub source: TypeName,
    pub target: TypeName,
    pub function: Option<ObjectName>,
    pub context: CastContext,
}

/// Where a cast applies. Each variant applies wherever the later ones do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CastContext {
    Implicit,
    Assignment,
    Explicit,
}

#[derive(Debug)]
pub struct CreateTrigger {
    /// On SQLite it may have a schema.
    pub name: Qualified,
    pub table: Qualified,
    pub replaces: bool,
    pub if_not_exists: bool,
    pub is_temporary: bool,
    /// `CREATE CONSTRAINT TRIGGER`
    pub is_constraint: bool,
    pub timing: Timing,
    pub events: Vec<Event>,
    /// The columns after `UPDATE OF`.
    pub columns: Vec<Ident>,
    /// Always so on SQLite.
    pub is_for_each_row: bool,
    /// The name after `REFERENCING OLD TABLE`.
    pub old_table: Option<Ident>,
    /// The name after `REFERENCING NEW TABLE`.
    pub new_table: Option<Ident>,
    pub condition: Option<Expr>,
    pub action: TriggerAction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    Before,
    After,
    InsteadOf,
}

/// What is done to a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Event {
    Insert,
    Update,
    Delete,
    Truncate,
}

#[derive(Debug)]
pub enum TriggerAction {
    /// PostgreSQL's function, with the text of each argument.
    Function(Qualified, Vec<String>),
    /// SQLite's statements.
    Statements(Vec<Query>),
}

#[derive(Debug)]
pub struct CreatePolicy {
    pub name: Ident,
    pub table: Qualified,
    /// What follows `FOR`, in lower case: `all` if nothing does.
    pub command: &'static str,
    pub using: Option<Expr>,
    pub check: Option<Expr>,
}

#[derive(Debug)]
pub struct CreateRule {
    pub name: Ident,
    pub table: Qualified,
    pub replaces: bool,
    /// `None` for `ON SELECT`.
    pub event: Option<Event>,
    pub is_instead: bool,
    pub condition: Option<Expr>,
    /// Queries and `NOTIFY`s.
    pub actions: Vec<Statement>,
}

#[derive(Debug)]
pub struct CreateSchema {
    /// `None` if it is named after `CURRENT_USER` or the like.
    pub name: Option<Ident>,
    pub if_not_exists: bool,
    pub elements: Vec<Statement>,
}

#[derive(Debug)]
pub struct CreateExtension {
    pub name: Ident,
    pub if_not_exists: bool,
    pub schema: Option<Ident>,
    pub cascades: bool,
}

/// The making of an object of kind `Other` or `Shared`.
#[derive(Debug)]
pub struct CreateOther {
    pub kind: ObjectKind,
    /// `None` for what has no name of its own, such as a user mapping.
    pub name: Option<Qualified>,
    /// `IF NOT EXISTS` or `OR REPLACE`.
    pub may_exist: bool,
    /// The tables, with their columns, and the functions that its definition names.
    pub uses: Vec<ObjectName>,
    /// A role's `SUPERUSER` or `BYPASSRLS`.
    pub bypasses_row_security: bool,
}
