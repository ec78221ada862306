//! Queries, and the columns that they give.
//!
//! `outer` is the sources of the enclosing queries that `name.*` can reach, innermost first.

use sqlparser::ast;
use sqlparser::ast::{Expr, SelectItem, SelectItemQualifiedWildcardKind, SetExpr};

use super::from::{FromClause, Source, star};
use super::{Cte, Resolver};
use crate::fingerprint::reader::columns::Columns;

/// Neither engine allows more, and each `*` over a join could double them.
const MAX_COLUMNS: usize = 2000;

impl Resolver<'_> {
    pub(super) fn query(&mut self, query: &ast::Query, outer: &[&Source]) -> Columns {
        let visible_ctes = self.ctes.len();
        if let Some(with) = &query.with {
            // SQLite does not need the word `RECURSIVE`.
            if with.recursive || !self.is_postgres() {
                self.add_recursive_ctes(&with.cte_tables, outer);
            } else {
                self.add_ctes(&with.cte_tables, outer);
            }
        }
        let columns = match &*query.body {
            SetExpr::Select(select) => self.select(select, query.order_by.as_ref(), outer),
            body => self.body(body, outer),
        };
        if self.is_postgres() && matches!(*query.body, SetExpr::SetOperation { .. }) {
            self.subqueries(&query.order_by);
        }
        self.subqueries(&query.limit_clause);
        self.ctes.truncate(visible_ctes);
        columns
    }

    fn add_ctes(&mut self, ctes: &[ast::Cte], outer: &[&Source]) {
        for cte in ctes {
            let columns = self.query(&cte.query, outer);
            self.ctes.push(Cte {
                name: self.name(&cte.alias.name),
                columns: self.renamed(columns, &cte.alias),
            });
        }
    }

    /// Each of these can read itself and all the others.
    fn add_recursive_ctes(&mut self, ctes: &[ast::Cte], outer: &[&Source]) {
        let first = self.ctes.len();
        for cte in ctes {
            self.ctes.push(Cte {
                name: self.name(&cte.alias.name),
                columns: Columns::unknown(),
            });
        }
        for (at, cte) in (first..).zip(ctes) {
            // The first branch gives the columns that the second sees. Its tables count twice.
            if let SetExpr::SetOperation { left, .. } = &*cte.query.body
                && cte.query.with.is_none()
                && !self.is_reading_ahead
            {
                self.is_reading_ahead = true;
                let columns = self.body(left, outer);
                self.is_reading_ahead = false;
                self.ctes[at].columns = self.renamed(columns, &cte.alias);
            }
            let columns = self.query(&cte.query, outer);
            self.ctes[at].columns = self.renamed(columns, &cte.alias);
        }
    }

    fn body(&mut self, body: &SetExpr, outer: &[&Source]) -> Columns {
        match body {
            SetExpr::Select(select) => self.select(select, None, outer),
            SetExpr::Query(query) => self.query(query, outer),
            SetExpr::SetOperation { left, right, .. } => {
                let columns = self.body(left, outer);
                self.body(right, outer);
                columns
            }
            SetExpr::Values(values) => {
                self.subqueries(values);
                values_columns(values)
            }
            SetExpr::Insert(statement)
            | SetExpr::Update(statement)
            | SetExpr::Delete(statement) => self
                .write(statement, outer)
                .unwrap_or_else(Columns::unknown),
            SetExpr::Merge(_) | SetExpr::Table(_) => Columns::unknown(),
        }
    }

    fn select(
        &mut self,
        select: &ast::Select,
        order_by: Option<&ast::OrderBy>,
        outer: &[&Source],
    ) -> Columns {
        let mut from = FromClause::default();
        self.add_tables(&select.from, &mut from, outer);
        let columns = self.results(&select.projection, &from.sources, outer);
        for condition in from.late_conditions {
            self.subqueries(condition);
        }
        self.subqueries(&select.selection);
        self.subqueries(&select.having);
        self.subqueries(&select.group_by);
        self.subqueries(&select.distinct);
        if let Some(order_by) = order_by {
            self.subqueries(order_by);
        }
        if self.is_postgres() {
            self.subqueries(&select.named_window);
        }
        columns
    }

    /// A select list, or `RETURNING`.
    pub(super) fn results(
        &mut self,
        items: &[SelectItem],
        sources: &[Source],
        outer: &[&Source],
    ) -> Columns {
        let mut all = Columns::exact(Vec::new());
        for item in items {
            all.append(self.result(item, sources, outer));
            if all.names.len() > MAX_COLUMNS {
                all = Columns::unknown();
            }
        }
        all
    }

    fn result(&mut self, item: &SelectItem, sources: &[Source], outer: &[&Source]) -> Columns {
        match item {
            SelectItem::ExprWithAlias { expr, alias } => {
                self.subqueries(expr);
                Columns::exact(vec![self.name(alias)])
            }
            SelectItem::UnnamedExpr(expr) => {
                self.subqueries(expr);
                if is_expansion(expr) {
                    return Columns::unknown();
                }
                Columns::exact(vec![self.result_name(expr)])
            }
            SelectItem::Wildcard(_) => star(sources),
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), _) => {
                let mut reachable = sources.iter().chain(outer.iter().copied());
                if let Some(alias) = self.last_name(name)
                    && let Some(source) = reachable.find(|source| source.is_called(&alias))
                {
                    return source.columns.clone();
                }
                Columns::unknown()
            }
            _ => Columns::unknown(),
        }
    }

    /// The name of a result that has no alias. Empty if no bare name could reach the result.
    fn result_name(&self, expr: &Expr) -> String {
        match expr {
            Expr::Identifier(column) => self.name(column),
            Expr::CompoundIdentifier(parts) => match parts.last() {
                Some(column) => self.name(column),
                None => String::new(),
            },
            Expr::Nested(inner) | Expr::Collate { expr: inner, .. } => self.result_name(inner),
            Expr::Cast { expr: inner, .. } if self.is_postgres() => {
                let name = self.result_name(inner);
                if name.is_empty() {
                    Columns::UNNAMED.into()
                } else {
                    name
                }
            }
            Expr::Function(function) if self.is_postgres() => {
                self.last_name(&function.name).unwrap_or_default()
            }
            Expr::Value(_) | Expr::BinaryOp { .. } | Expr::UnaryOp { .. } | Expr::Function(_) => {
                String::new()
            }
            _ => Columns::UNNAMED.into(),
        }
    }
}

fn values_columns(values: &ast::Values) -> Columns {
    match values.rows.first() {
        Some(row) if !row.iter().any(is_expansion) => {
            Columns::exact((1..=row.len()).map(|at| format!("column{at}")).collect())
        }
        _ => Columns::unknown(),
    }
}

/// Whether an expression may stand for several, as `(row).*` does.
fn is_expansion(expr: &Expr) -> bool {
    match expr {
        Expr::QualifiedWildcard(..) | Expr::Wildcard(_) => true,
        Expr::CompoundFieldAccess { .. } => expr.to_string().ends_with('*'),
        _ => false,
    }
}
