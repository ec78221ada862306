//! Queries, and the columns that they give.

use sqlparser::ast;
use sqlparser::ast::{Expr, SelectItem, SelectItemQualifiedWildcardKind, SetExpr};

use super::Resolver;
use super::from::From;
use super::scope::{Scope, Source, star};
use crate::analyze::catalog::Columns;
use crate::analyze::journal::Finding;
use crate::schema::Certainty;
use crate::text::Engine;

pub struct Cte {
    pub name: String,
    pub columns: Columns,
    /// SQLite looks into a CTE only when something reads it.
    pub held_findings: Vec<Finding>,
}

const MAX_COLUMNS: usize = 2000;

impl Resolver<'_, '_> {
    pub fn query(&mut self, query: &ast::Query, outer: &Scope<'_>) -> Columns {
        let visible = self.ctes.len();
        query.with.iter().for_each(|with| self.with(with, outer));
        let columns = match &*query.body {
            SetExpr::Select(select) => self.select(select, Some(query), outer),
            body => {
                let columns = self.body(body, outer);
                // SQLite also matches these terms against the text of each branch's results.
                if self.engine() == Engine::Postgres && matches!(body, SetExpr::SetOperation { .. })
                {
                    self.expressions(
                        &query.order_by,
                        &outer.with(&[Source::new(None, columns.clone())]),
                    );
                }
                columns
            }
        };
        self.expressions(&query.limit_clause, outer);
        self.ctes.truncate(visible);
        columns
    }

    fn with(&mut self, with: &ast::With, outer: &Scope<'_>) {
        let first = self.ctes.len();
        let is_recursive = with.recursive || self.engine() == Engine::Sqlite;
        let placeholder = |resolver: &Self, cte: &ast::Cte| Cte {
            name: resolver.ident(&cte.alias.name).name,
            columns: Columns::unknown(),
            held_findings: Vec::new(),
        };
        if is_recursive {
            self.ctes.extend(
                with.cte_tables
                    .iter()
                    .map(|cte| placeholder(self, cte))
                    .collect::<Vec<_>>(),
            );
        }
        for (cte, at) in with.cte_tables.iter().zip(first..) {
            let known = self.analysis.verdict.findings.len();
            if let SetExpr::SetOperation { left, .. } = &*cte.query.body
                && is_recursive
                && !self.is_scouting
                && cte.query.with.is_none()
            {
                let gap = self.analysis.verdict.gap;
                self.is_scouting = true;
                let columns = self.body(left, outer);
                self.ctes[at].columns = self.renamed(columns, Some(&cte.alias));
                (self.is_scouting, self.analysis.verdict.gap) = (false, gap);
                self.analysis.verdict.findings.truncate(known);
            }
            let columns = self.query(&cte.query, outer);
            if !is_recursive {
                self.ctes.push(placeholder(self, cte));
            }
            self.ctes[at].columns = self.renamed(columns, Some(&cte.alias));
            if self.engine() == Engine::Sqlite {
                self.ctes[at].held_findings = self.analysis.verdict.findings.split_off(known);
            }
        }
    }

    /// The columns under the names in `alias(a, b)`.
    pub fn renamed(&self, columns: Columns, alias: Option<&ast::TableAlias>) -> Columns {
        let names: Vec<String> = alias
            .iter()
            .flat_map(|alias| &alias.columns)
            .map(|column| self.ident(&column.name).name)
            .collect();
        match names.len() {
            0 => columns,
            count if columns.count() == Some(count) || self.engine() == Engine::Sqlite => {
                Columns::exact(names)
            }
            _ => Columns {
                names,
                certainty: Certainty::Unknown,
            },
        }
    }

    fn body(&mut self, body: &SetExpr, outer: &Scope<'_>) -> Columns {
        match body {
            SetExpr::Select(select) => self.select(select, None, outer),
            SetExpr::Query(query) => self.query(query, outer),
            SetExpr::SetOperation { left, right, .. } => {
                let columns = self.body(left, outer);
                self.body(right, outer);
                columns
            }
            SetExpr::Values(values) => {
                self.expressions(values, outer);
                let width = values.rows.first().and_then(|row| width(row));
                width.map_or(Columns::unknown(), |width| {
                    Columns::exact((1..=width).map(|at| format!("column{at}")).collect())
                })
            }
            SetExpr::Insert(statement)
            | SetExpr::Update(statement)
            | SetExpr::Delete(statement) => self.statement(statement, outer),
            SetExpr::Merge(_) | SetExpr::Table(_) => self.give_up(),
        }
    }

    fn select(
        &mut self,
        select: &ast::Select,
        query: Option<&ast::Query>,
        outer: &Scope<'_>,
    ) -> Columns {
        let mut from = From::default();
        self.tables(&select.from, &mut from, outer);
        let scope = outer.with(&from.sources);
        let columns = self.results(&select.projection, &scope);

        let aliases = select.projection.iter().filter_map(|item| {
            if let SelectItem::ExprWithAlias { alias, .. } = item {
                Some(self.ident(alias).name)
            } else {
                None
            }
        });
        let aliases: Vec<String> = aliases
            .filter(|_| self.engine() == Engine::Sqlite)
            .collect();
        let filters = Scope {
            results: &aliases,
            ..scope
        };
        from.conditions
            .iter()
            .for_each(|condition| self.expressions(*condition, &filters));
        self.expressions(&select.selection, &filters);
        self.expressions(&select.having, &filters);

        // These may name a result, whose name the engine may have chosen.
        let unnamed = [Source::new(None, Columns::unknown())];
        let has_unnamed = self.engine() == Engine::Postgres
            && columns.names.iter().any(|name| name == Columns::UNNAMED);
        let around = outer.with(if has_unnamed { &unnamed } else { &[] });
        let late = Scope {
            results: &columns.names,
            ..around.with(&from.sources)
        };
        self.expressions(&select.group_by, &late);
        self.expressions(&select.distinct, &late);
        query.inspect(|query| self.expressions(&query.order_by, &late));
        // SQLite passes over a window that nothing uses.
        if self.engine() == Engine::Postgres {
            self.expressions(&select.named_window, &scope);
        }
        columns
    }

    /// A select list, or `RETURNING`.
    pub fn results(&mut self, items: &[SelectItem], scope: &Scope<'_>) -> Columns {
        let mut all = Columns::exact(Vec::new());
        for item in items {
            let columns = match item {
                SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => {
                    self.expressions(expr, scope);
                    match item {
                        SelectItem::ExprWithAlias { alias, .. } => {
                            Columns::exact(vec![self.ident(alias).name])
                        }
                        _ if is_expansion(expr) => Columns::unknown(),
                        _ => Columns::exact(vec![self.result_name(expr)]),
                    }
                }
                SelectItem::Wildcard(_) => star(scope.sources),
                SelectItem::QualifiedWildcard(
                    SelectItemQualifiedWildcardKind::ObjectName(name),
                    _,
                ) => {
                    let table = self.idents(name).pop();
                    table
                        .and_then(|table| Some(self.source(&table, scope)?.columns.clone()))
                        .unwrap_or(Columns::unknown())
                }
                _ => self.give_up(),
            };
            all.names.extend(columns.names);
            all.certainty = all.certainty.max(columns.certainty);
            // Neither engine allows so many, and each `*` over a join could double them.
            if all.names.len() > MAX_COLUMNS {
                all = Columns::unknown();
            }
        }
        all
    }
}

/// Whether an expression may stand for several, as `(row).*` does.
fn is_expansion(expr: &Expr) -> bool {
    matches!(expr, Expr::QualifiedWildcard(..) | Expr::Wildcard(_))
        || (matches!(expr, Expr::CompoundFieldAccess { .. }) && expr.to_string().ends_with('*'))
}

/// How many values a row of `VALUES` has.
pub fn width(row: &[Expr]) -> Option<usize> {
    (!row.iter().any(is_expansion)).then_some(row.len())
}
