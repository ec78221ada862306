//! PL/pgSQL.

use super::{Expr, Ident, Place, Range, Statement, TypeName};

#[derive(Debug)]
pub struct Program {
    pub conflict: Conflict,
    pub block: Block,
}

/// What a name means that is both a variable and a column, by `#variable_conflict`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conflict {
    Error,
    UseVariable,
    UseColumn,
}

#[derive(Debug)]
pub struct Block {
    pub label: Option<Ident>,
    pub declarations: Vec<Declaration>,
    pub commands: Vec<Command>,
    pub handlers: Vec<Handler>,
}

#[derive(Debug)]
pub struct Declaration {
    pub name: Ident,
    pub kind: DeclarationKind,
}

#[derive(Debug)]
pub enum DeclarationKind {
    Variable {
        ty: TypeName,
        is_constant: bool,
        value: Option<Expr>,
    },
    /// `ALIAS FOR`. A parameter's number is a name such as `$1`, here and in a [`Place`].
    Alias(Vec<Ident>),
    Cursor {
        parameters: Vec<(Ident, TypeName)>,
        query: Statement,
    },
}

/// One `WHEN` of `EXCEPTION`.
#[derive(Debug)]
pub struct Handler {
    /// Names such as `duplicate_object` and `others`, or SQLSTATEs, all in lower case.
    pub conditions: Vec<String>,
    pub commands: Vec<Command>,
}

/// A statement of PL/pgSQL. An expression with a `FROM` or another clause is a `Subquery`.
#[derive(Debug)]
pub struct Command {
    pub kind: CommandKind,
    pub range: Range,
}

#[derive(Debug)]
pub enum CommandKind {
    Block(Block),
    Assign(Place, Expr),
    /// `IF`, or `CASE` with no subject.
    If {
        branches: Vec<(Expr, Vec<Command>)>,
        otherwise: Vec<Command>,
    },
    /// `CASE subject WHEN a, b THEN …`
    Switch {
        subject: Expr,
        branches: Vec<(Vec<Expr>, Vec<Command>)>,
        otherwise: Vec<Command>,
    },
    Loop {
        label: Option<Ident>,
        header: LoopHeader,
        commands: Vec<Command>,
    },
    /// `EXIT` or `CONTINUE`.
    Jump {
        label: Option<Ident>,
        is_continue: bool,
        condition: Option<Expr>,
    },
    Return(Option<Expr>),
    ReturnNext(Option<Expr>),
    ReturnQuery(RowSource),
    Raise {
        /// The level is `EXCEPTION`, as it is if none is given.
        is_error: bool,
        format: Option<String>,
        arguments: Vec<Expr>,
        /// The values after `USING`.
        options: Vec<Expr>,
    },
    /// The condition of an `ASSERT`, and its message.
    Assert(Expr, Option<Expr>),
    /// SQL or an `EXECUTE`, with the places after its `INTO`. `CALL`, `DO`, `COMMIT` and `ROLLBACK`
    /// are SQL too.
    Run {
        source: RowSource,
        into: Vec<Place>,
    },
    /// `PERFORM`, as a `SELECT`.
    Perform(Box<Statement>),
    Open {
        cursor: Ident,
        arguments: Vec<Expr>,
        source: Option<RowSource>,
    },
    /// `FETCH`; or `MOVE` or `CLOSE`, which have no places.
    Fetch {
        cursor: Ident,
        into: Vec<Place>,
    },
    /// The places that `GET DIAGNOSTICS` fills.
    Diagnostics(Vec<Place>),
    Null,
    Unread,
}

#[derive(Debug)]
pub enum RowSource {
    Static(Box<Statement>),
    /// `EXECUTE text USING arguments`
    Dynamic {
        text: Box<Expr>,
        arguments: Vec<Expr>,
        /// The statements in `text`, if it is one string literal of well-formed SQL. Their ranges
        /// lie inside the literal.
        statements: Option<Vec<Statement>>,
    },
}

#[derive(Debug)]
pub enum LoopHeader {
    Forever,
    While(Expr),
    /// `FOR i IN a .. b BY c`, with those values.
    Count(Ident, Vec<Expr>),
    /// `FOR places IN query`
    Rows(Vec<Place>, RowSource),
    /// `FOR record IN cursor (arguments)`
    Cursor {
        record: Ident,
        cursor: Ident,
        arguments: Vec<Expr>,
    },
    /// `FOREACH places IN ARRAY value`
    Elements(Vec<Place>, Expr),
}
