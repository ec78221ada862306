//! `WITH`, `SELECT` and `VALUES`.

use super::parser::{Parser, is_name};
use crate::ast::{
    CommonTable, Expr, ExprKind, FromItem, Ident, Query, QueryBody, Range, Row, Select,
    SetOperator, Target, Window, With,
};

impl Parser<'_> {
    /// A query, or a statement that writes rows.
    pub fn query(&mut self) -> Option<Query> {
        self.nested(|parser| {
            let start = parser.start();
            let mut with = None;
            if parser.eat("with") {
                with = Some(parser.with()?);
            }
            let mut query = if parser.is_at_any(&["select", "values"]) {
                parser.compound()?
            } else {
                parser.write()?
            };
            query.with = with;
            parser.order_and_limit(&mut query)?;
            query.range = parser.range_from(start);
            Some(query)
        })
    }

    pub fn is_at_subquery(&self) -> bool {
        self.is_at_any(&["( select", "( values", "( with"])
    }

    /// A query in parentheses.
    pub fn subquery(&mut self) -> Option<Box<Query>> {
        self.in_parentheses(Self::query).map(Box::new)
    }

    /// What follows `WITH`.
    fn with(&mut self) -> Option<With> {
        let is_recursive = self.eat("recursive");
        let tables = self.list(Self::common_table)?;
        Some(With {
            is_recursive,
            tables,
        })
    }

    fn common_table(&mut self) -> Option<CommonTable> {
        let name = self.name()?;
        let columns = self.column_names()?;
        self.expect("as")?;
        self.eat_any(&["materialized", "not materialized"]);
        Some(CommonTable {
            name,
            columns,
            query: *self.subquery()?,
            tracked: Vec::new(),
            added: Vec::new(),
        })
    }

    fn order_and_limit(&mut self, query: &mut Query) -> Option<()> {
        query.order_by = self.order_by()?;
        if self.eat("limit") {
            query.limits.push(self.expr()?);
            if self.eat_any(&["offset", ","]).is_some() {
                query.limits.push(self.expr()?);
            }
        }
        Some(())
    }

    /// The expressions of the `ORDER BY` that comes next, if one does.
    pub fn order_by(&mut self) -> Option<Vec<Expr>> {
        self.list_after("order by", Self::sort_key)
    }

    pub fn sort_key(&mut self) -> Option<Expr> {
        let value = self.expr()?;
        self.eat_any(&["asc", "desc"]);
        self.eat_any(&["nulls first", "nulls last"]);
        Some(value)
    }

    /// On SQLite, `INTERSECT` binds no more tightly than the other operators.
    fn compound(&mut self) -> Option<Query> {
        let start = self.start();
        let first = self.simple_query()?;
        let mut rest = Vec::new();
        while let Some(operator) = self.set_operator() {
            rest.push((operator, self.simple_query()?));
        }
        if rest.is_empty() {
            return Some(first);
        }
        let first = Box::new(first);
        let body = QueryBody::SetOperation { first, rest };
        Some(plain_query(body, self.range_from(start)))
    }

    fn set_operator(&mut self) -> Option<SetOperator> {
        if self.eat("union all") {
            Some(SetOperator::UnionAll)
        } else if self.eat("union") {
            Some(SetOperator::Union)
        } else if self.eat("intersect") {
            Some(SetOperator::Intersect)
        } else if self.eat("except") {
            Some(SetOperator::Except)
        } else {
            None
        }
    }

    fn simple_query(&mut self) -> Option<Query> {
        let start = self.start();
        let body = if self.eat("values") {
            QueryBody::Values(self.list(Self::row)?)
        } else {
            QueryBody::Select(self.select()?)
        };
        Some(plain_query(body, self.range_from(start)))
    }

    fn row(&mut self) -> Option<Row> {
        let start = self.start();
        let values = self.arguments()?;
        Some(Row {
            values,
            range: self.range_from(start),
        })
    }

    fn select(&mut self) -> Option<Box<Select>> {
        self.expect("select")?;
        let mut select = Box::<Select>::default();
        if self.eat_any(&["distinct", "all"]) == Some("distinct") {
            select.distinct = Some(Vec::new());
        }
        select.targets = self.list(Self::target)?;
        select.from = self.sources()?;
        select.condition = self.expr_after("where")?;
        if self.eat("group by") {
            select.group_by = Some(self.list(Self::expr)?);
        }
        select.having = self.expr_after("having")?;
        select.windows = self.list_after("window", Self::named_window)?;
        Some(select)
    }

    fn named_window(&mut self) -> Option<(Ident, Window)> {
        let name = self.name()?;
        self.expect("as")?;
        Some((name, self.window()?))
    }

    /// One item of a select list or of `RETURNING`.
    pub fn target(&mut self) -> Option<Target> {
        let start = self.start();
        let mut table = Vec::new();
        if self.peek(0).is_some_and(is_name) && self.peek_is(1, ".") && self.peek_is(2, "*") {
            table.push(self.name()?);
            self.expect(".")?;
        }
        if self.eat("*") {
            return Some(Target {
                value: self.expr_from(start, ExprKind::Star(table)),
                alias: None,
            });
        }
        let value = self.expr()?;
        let alias = self.alias();
        Some(Target { value, alias })
    }
}

/// A query with no clause around its body.
pub fn plain_query(body: QueryBody, range: Range) -> Query {
    Query {
        with: None,
        body,
        order_by: Vec::new(),
        limits: Vec::new(),
        locking: None,
        range,
    }
}

/// `SELECT * FROM source`, which is what `IN source` ranges over.
pub fn select_all(source: FromItem) -> Query {
    let range = source.range.clone();
    let star = Expr {
        kind: ExprKind::Star(Vec::new()),
        range: range.clone(),
    };
    let select = Select {
        targets: vec![Target {
            value: star,
            alias: None,
        }],
        from: vec![source],
        ..Select::default()
    };
    plain_query(QueryBody::Select(Box::new(select)), range)
}
