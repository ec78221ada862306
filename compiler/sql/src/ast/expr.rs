//! Expressions and the names of types.

use super::{Ident, Qualified, Query, Range};

/// Parentheses leave no node of their own.
#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub range: Range,
}

#[derive(Debug)]
pub enum ExprKind {
    Literal(Literal),
    /// `$1` with its number, or one of SQLite's parameters with none.
    Parameter(Option<usize>),
    /// The keyword `DEFAULT`.
    Default,
    /// `a`, `t.a` or `s.t.a`: a column, a whole row, a variable or a variable's field.
    Name(Vec<Ident>),
    /// `*`, or `t.*` with the parts before the star.
    Star(Vec<Ident>),
    /// `(row).field`, or `a[1].field`.
    Field(Box<Expr>, Ident),
    /// `(row).*`
    Expand(Box<Expr>),
    /// `base[1][2:3]`, with all the brackets that follow each other.
    Subscript {
        base: Box<Expr>,
        indexes: Vec<Expr>,
        /// Some bracket holds a colon.
        is_slice: bool,
    },
    /// `CAST (a AS t)`, `a::t` or `t 'a'`.
    Cast(Box<Expr>, TypeName),
    Collate(Box<Expr>, Qualified),
    /// A call. Syntax that PostgreSQL defines as a call is one too, of the function in
    /// `pg_catalog`: `EXTRACT`, `SUBSTRING`, `POSITION`, `OVERLAY`, `TRIM`, `AT TIME ZONE`,
    /// `OVERLAPS`, and the `ESCAPE` of a pattern.
    Call(Box<Call>),
    /// A binary operator, or a prefix one. On PostgreSQL `LIKE` is `~~`, `!=` is `<>` and so on.
    Operation {
        operator: Operator,
        left: Option<Box<Expr>>,
        right: Box<Expr>,
    },
    /// A whole chain of `AND`s.
    And(Vec<Expr>),
    /// A whole chain of `OR`s.
    Or(Vec<Expr>),
    Not(Box<Expr>),
    /// `IS [NOT] NULL`
    IsNull(Box<Expr>),
    /// `IS [NOT] TRUE`, `FALSE` or `UNKNOWN`.
    IsTruth(Box<Expr>),
    /// `IS [NOT] DISTINCT FROM`, or SQLite's `IS [NOT]`.
    IsDistinct(Box<Expr>, Box<Expr>),
    /// `NOT BETWEEN` is a `Not` around this.
    Between {
        value: Box<Expr>,
        low: Box<Expr>,
        high: Box<Expr>,
    },
    /// `value IN (list)`. `NOT IN` is a `Not` around this.
    InList(Box<Expr>, Vec<Expr>),
    /// `left op ANY (…)` or `ALL (…)`. `IN (query)` is `= ANY (query)`.
    Quantified {
        left: Box<Expr>,
        operator: Operator,
        right: Collection,
    },
    Exists(Box<Query>),
    /// A query in parentheses that stands for a value.
    Subquery(Box<Query>),
    /// `ARRAY (query)`
    ArrayOf(Box<Query>),
    /// `ARRAY[…]`, or a `[…]` inside one.
    Array(Vec<Expr>),
    /// `ROW (…)` or `(a, b)`.
    Row(Vec<Expr>),
    Case(Box<Case>),
    /// PostgreSQL's `COALESCE`, `GREATEST` or `LEAST`, with that name in lower case.
    Choice(&'static str, Vec<Expr>),
    /// PostgreSQL's `NULLIF`.
    NullIf(Box<Expr>, Box<Expr>),
    /// PostgreSQL's `GROUPING (…)`.
    Grouping(Vec<Expr>),
    Special(Box<Special>),
    Unread,
}

#[derive(Debug)]
pub enum Literal {
    Null,
    Boolean(bool),
    /// A whole number in decimal digits, with its `-` if it has one.
    Integer(String),
    /// A number with a point or an exponent, with its `-` if it has one.
    Decimal(String),
    /// The text without quotes and escapes.
    String(String),
    /// `B'01'` or `X'1F'`.
    Bits,
}

#[derive(Debug)]
pub struct Operator {
    pub symbol: String,
    /// The schema in `OPERATOR(schema.+)`.
    pub qualifier: Option<Ident>,
    pub range: Range,
}

/// What `ANY` or `ALL` ranges over.
#[derive(Debug)]
pub enum Collection {
    Array(Box<Expr>),
    Query(Box<Query>),
}

#[derive(Debug)]
pub struct Case {
    /// The value between `CASE` and the first `WHEN`.
    pub subject: Option<Expr>,
    /// Each `WHEN` with its `THEN`.
    pub arms: Vec<(Expr, Expr)>,
    pub otherwise: Option<Expr>,
}

/// Syntax of its own whose type does not depend on its operands: `CURRENT_DATE`, `IS JSON`,
/// `JSON_VALUE`, `XMLELEMENT`, SQLite's `RAISE`.
#[derive(Debug)]
pub struct Special {
    /// The name that a result column gets from it, such as `current_date`.
    pub name: &'static str,
    pub operands: Vec<Expr>,
    pub ty: TypeName,
    /// `JSON_ARRAYAGG` and `JSON_OBJECTAGG` without `OVER`. Their `FILTER` and `ORDER BY` are among
    /// the operands.
    pub is_aggregate: bool,
    /// The result depends on the operands alone, unlike that of `CURRENT_DATE`.
    pub is_immutable: bool,
}

#[derive(Debug)]
pub struct Call {
    pub name: Qualified,
    pub arguments: Vec<Argument>,
    /// `count(*)`, which has no arguments.
    pub is_star: bool,
    pub is_distinct: bool,
    /// The last argument is marked `VARIADIC`.
    pub is_variadic: bool,
    /// The `ORDER BY` inside the parentheses.
    pub order_by: Vec<Expr>,
    /// The `ORDER BY` of `WITHIN GROUP`.
    pub within_group: Vec<Expr>,
    pub filter: Option<Expr>,
    pub over: Option<Window>,
}

#[derive(Debug)]
pub struct Argument {
    /// The name before `=>`.
    pub name: Option<Ident>,
    pub value: Expr,
}

/// What follows `OVER`, or `AS` in a `WINDOW` clause.
#[derive(Debug)]
pub struct Window {
    /// The named window that this one is, or builds on.
    pub base: Option<Ident>,
    /// `OVER name` with no parentheses.
    pub is_reference: bool,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<Expr>,
    pub frame: Option<Frame>,
    pub range: Range,
}

#[derive(Debug)]
pub struct Frame {
    pub unit: FrameUnit,
    /// The values before `PRECEDING` and `FOLLOWING`.
    pub offsets: Vec<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameUnit {
    Rows,
    Range,
    Groups,
}

/// A type as a statement writes it.
#[derive(Clone, Debug)]
pub struct TypeName {
    pub kind: TypeNameKind,
    /// What stands in the parentheses after the name, item by item.
    pub modifiers: Vec<String>,
    pub is_array: bool,
    /// `SETOF`
    pub is_set: bool,
    pub range: Range,
}

#[derive(Clone, Debug)]
pub enum TypeNameKind {
    /// A type that PostgreSQL's grammar knows by keywords, under its name in `pg_catalog`: `int4`
    /// for `INTEGER`, `timestamptz` for `TIMESTAMP WITH TIME ZONE`.
    Keyword(&'static str),
    /// A name to look up, `serial` among them. On SQLite, all the words with blanks between them.
    Named(Qualified),
    /// `a.b%TYPE`
    TypeOf(Vec<Ident>),
    /// `t%ROWTYPE`
    RowOf(Qualified),
}

impl Expr {
    pub fn as_call(&self) -> Option<&Call> {
        match &self.kind {
            ExprKind::Call(call) => Some(call),
            _ => None,
        }
    }
}

impl Call {
    /// A call with these arguments, and no other clause.
    pub fn plain(name: Qualified, values: Vec<Expr>) -> Call {
        let arguments = values
            .into_iter()
            .map(|value| Argument { name: None, value })
            .collect();
        Call {
            name,
            arguments,
            is_star: false,
            is_distinct: false,
            is_variadic: false,
            order_by: Vec::new(),
            within_group: Vec::new(),
            filter: None,
            over: None,
        }
    }
}
