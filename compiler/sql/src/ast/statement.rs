//! Whole statements.

use std::sync::Arc;

use super::{
    Alter, Body, Call, CreateAggregate, CreateCast, CreateExtension, CreateFromQuery, CreateIndex,
    CreateOperator, CreateOther, CreatePolicy, CreateRoutine, CreateRule, CreateSchema,
    CreateSequence, CreateTable, CreateTrigger, CreateType, DropObjects, Expr, Ident, NewRelation,
    ObjectName, Qualified, Query, Range, Setting, TypeName,
};

#[derive(Debug)]
pub struct Statement {
    pub kind: StatementKind,
    /// The syntax in it that PostgreSQL 13 lacks. That of a routine's body is listed with the
    /// statement that holds the body.
    pub features: Vec<Feature>,
    pub range: Range,
}

/// Syntax that older versions of PostgreSQL refuse.
#[derive(Debug)]
pub struct Feature {
    /// How a message calls it, such as "`CREATE OR REPLACE TRIGGER`".
    pub name: &'static str,
    /// The first major version that has it.
    pub since: u32,
    pub range: Range,
}

#[derive(Debug)]
pub enum StatementKind {
    Query(Box<Query>),
    CreateTable(Box<CreateTable>),
    CreateFromQuery(Box<CreateFromQuery>),
    /// SQLite's `CREATE VIRTUAL TABLE`, with its module and the first word of each argument that is
    /// no `name = value`.
    CreateVirtualTable {
        relation: NewRelation,
        module: Ident,
        arguments: Vec<Ident>,
    },
    CreateSequence(Box<CreateSequence>),
    CreateIndex(Box<CreateIndex>),
    CreateType(Box<CreateType>),
    CreateRoutine(Box<CreateRoutine>),
    CreateAggregate(Box<CreateAggregate>),
    CreateOperator(Box<CreateOperator>),
    CreateCast(Box<CreateCast>),
    CreateTrigger(Box<CreateTrigger>),
    CreatePolicy(Box<CreatePolicy>),
    CreateRule(Box<CreateRule>),
    CreateSchema(Box<CreateSchema>),
    CreateExtension(CreateExtension),
    CreateOther(Box<CreateOther>),
    Alter(Box<Alter>),
    Drop(DropObjects),
    Utility(Utility),
    Truncate {
        tables: Vec<Qualified>,
        cascades: bool,
    },
    Copy(Box<CopyRows>),
    Do(Arc<Body>),
    Call(Box<Call>),
    Explain {
        statement: Box<Statement>,
        /// `ANALYZE`, which runs the statement.
        runs: bool,
    },
    Prepare {
        name: Ident,
        parameters: Vec<TypeName>,
        statement: Box<Statement>,
    },
    Execute {
        name: Ident,
        arguments: Vec<Expr>,
    },
    /// `DECLARE … CURSOR`
    Declare(Box<Query>),
    Transaction(TransactionCommand),
    /// `SET` or `RESET`.
    Set {
        setting: Setting,
        /// `SET LOCAL`
        is_local: bool,
    },
    /// SQLite's `PRAGMA`, with its name and its value in lower case and without quotes.
    Pragma {
        name: String,
        value: Option<String>,
    },
    /// `DISCARD ALL`
    DiscardAll,
    /// `DISCARD TEMP`
    DiscardTemporary,
    /// `ATTACH` or `IMPORT FOREIGN SCHEMA`, which bring in tables from elsewhere.
    Import,
    Unread,
}

/// A statement that at most names some objects, and leaves their definitions as they are.
#[derive(Debug)]
pub struct Utility {
    pub verb: Verb,
    pub objects: Vec<ObjectName>,
    /// The engine refuses this form of the statement inside a transaction.
    pub needs_autocommit: bool,
    /// The setting that a `SHOW` reads.
    pub shown_setting: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    /// `COMMENT` or `SECURITY LABEL`.
    Comment,
    /// `GRANT`, `REVOKE`, `ALTER DEFAULT PRIVILEGES` or `REASSIGN OWNED`.
    Grant,
    /// `ANALYZE`, `VACUUM`, `REINDEX`, `CLUSTER` or `CHECKPOINT`.
    Maintain,
    Refresh,
    Lock,
    /// `ALTER SYSTEM`, `ALTER PUBLICATION … ADD TABLE` and other changes to what planc does not
    /// model.
    Configure,
    /// `SET TRANSACTION`, `SET CONSTRAINTS`, `SHOW`, `NOTIFY`, `FETCH`, `MOVE` or `CLOSE`, which
    /// leave nothing after their transaction.
    Transient,
    /// `LISTEN`, `UNLISTEN`, `LOAD`, `DEALLOCATE`, the other `DISCARD`s or `DETACH`.
    Session,
}

#[derive(Debug)]
pub enum CopyRows {
    From {
        table: Qualified,
        columns: Vec<Ident>,
        condition: Option<Expr>,
    },
    /// `COPY t (a, b) TO` is `COPY (SELECT a, b FROM t) TO`.
    To(Query),
}

#[derive(Debug)]
pub enum TransactionCommand {
    Begin,
    Commit { chains: bool },
    Rollback { chains: bool },
    Savepoint(Ident),
    Release(Ident),
    RollbackTo(Ident),
}
