//! `FROM` clauses and joins.

use sqlparser::ast;
use sqlparser::ast::{Expr, JoinConstraint, JoinOperator, TableFactor};

use super::Resolver;
use super::scope::{Scope, Source, star};
use crate::analyze::catalog::{Columns, Lookup};
use crate::schema::Certainty;
use crate::text::Engine;

#[derive(Default)]
pub struct From<'t> {
    pub sources: Vec<Source>,
    /// SQLite's `ON` conditions, which see all that `WHERE` sees.
    pub conditions: Vec<&'t Expr>,
}

impl Resolver<'_, '_> {
    pub fn tables<'t>(
        &mut self,
        tables: &'t [ast::TableWithJoins],
        from: &mut From<'t>,
        outer: &Scope<'_>,
    ) {
        let clause = from.sources.len();
        for table in tables {
            // In PostgreSQL a join binds tighter than a comma.
            let first = if self.engine() == Engine::Sqlite {
                clause
            } else {
                from.sources.len()
            };
            self.factor(&table.relation, from, outer);
            for join in &table.joins {
                let right = from.sources.len();
                self.factor(&join.relation, from, outer);
                self.join(&join.join_operator, from, [first, right], outer);
            }
        }
    }

    fn join<'t>(
        &mut self,
        operator: &'t JoinOperator,
        from: &mut From<'t>,
        [first, right]: [usize; 2],
        outer: &Scope<'_>,
    ) {
        use JoinOperator::*;
        let (Join(constraint)
        | Inner(constraint)
        | Left(constraint)
        | LeftOuter(constraint)
        | Right(constraint)
        | RightOuter(constraint)
        | FullOuter(constraint)
        | CrossJoin(constraint)) = operator
        else {
            return from.sources.push(Source::new(None, self.give_up()));
        };
        let sides = [&from.sources[first..right], &from.sources[right..]];
        let [left_columns, right_columns] = sides.map(star);
        let merged = match constraint {
            JoinConstraint::None => return,
            JoinConstraint::On(condition) if self.engine() == Engine::Sqlite => {
                return from.conditions.push(condition);
            }
            JoinConstraint::On(condition) => {
                return self.expressions(condition, &outer.with(&from.sources[first..]));
            }
            JoinConstraint::Using(names) => {
                let columns: Vec<_> = names.iter().flat_map(|name| self.idents(name)).collect();
                for (side, own) in sides.iter().zip([&left_columns, &right_columns]) {
                    let title = side.last().map_or("", |source| &source.title);
                    columns
                        .iter()
                        .for_each(|column| self.analysis.column(title, own, column));
                }
                columns.into_iter().map(|column| column.name).collect()
            }
            JoinConstraint::Natural
                if left_columns.count().and(right_columns.count()).is_some() =>
            {
                left_columns.names
            }
            _ => {
                from.sources.push(Source::new(
                    if let JoinConstraint::UsingAlias(_, alias) = constraint {
                        Some(self.ident(alias).name)
                    } else {
                        None
                    },
                    self.give_up(),
                ));
                left_columns.names
            }
        };
        from.sources[right..].iter_mut().for_each(|source| {
            source
                .merged
                .extend(merged.iter().filter(|name| !name.is_empty()).cloned())
        });
    }

    fn factor<'t>(&mut self, factor: &'t TableFactor, from: &mut From<'t>, outer: &Scope<'_>) {
        let lateral = outer.with(&from.sources);
        let (source, alias) = match factor {
            TableFactor::Table {
                name,
                args: None,
                alias,
                ..
            } => (self.named_table(name), alias),
            TableFactor::Derived {
                lateral: is_lateral,
                subquery,
                alias,
                ..
            } => (
                Source::new(
                    None,
                    self.query(subquery, if *is_lateral { &lateral } else { outer }),
                ),
                alias,
            ),
            TableFactor::NestedJoin {
                table_with_joins,
                alias,
            } => {
                let first = from.sources.len();
                self.tables(std::slice::from_ref(table_with_joins), from, outer);
                if alias.is_none() {
                    return;
                }
                from.sources[first..]
                    .iter_mut()
                    .for_each(|source| source.columns.certainty = Certainty::Unknown);
                (Source::new(None, Columns::unknown()), alias)
            }
            TableFactor::Table { name, alias, .. } | TableFactor::Function { name, alias, .. } => {
                if self.engine() == Engine::Postgres {
                    self.arguments(factor, &lateral);
                }
                (
                    Source::new(
                        self.idents(name).pop().map(|function| function.name),
                        Columns::unknown(),
                    ),
                    alias,
                )
            }
            TableFactor::UNNEST {
                array_exprs, alias, ..
            } => {
                self.expressions(array_exprs, &lateral);
                (
                    Source::new(Some("unnest".into()), Columns::unknown()),
                    alias,
                )
            }
            TableFactor::TableFunction { alias, .. }
            | TableFactor::JsonTable { alias, .. }
            | TableFactor::XmlTable { alias, .. } => (Source::new(None, self.give_up()), alias),
            _ => (Source::new(None, self.give_up()), &None),
        };
        let name = alias.as_ref().map(|alias| self.ident(&alias.name).name);
        let title = if source.alias.is_some() {
            source.title
        } else {
            name.clone().unwrap_or(source.title)
        };
        from.sources.push(Source {
            alias: name.or(source.alias),
            title,
            columns: self.renamed(source.columns, alias.as_ref()),
            merged: Vec::new(),
        });
    }

    fn arguments(&mut self, call: &TableFactor, scope: &Scope<'_>) {
        let arguments = match call {
            TableFactor::Table {
                args: Some(arguments),
                ..
            } => &arguments.args[..],
            TableFactor::Function { args, .. } => args,
            _ => &[],
        };
        for argument in arguments {
            let (ast::FunctionArg::Unnamed(arg)
            | ast::FunctionArg::Named { arg, .. }
            | ast::FunctionArg::ExprNamed { arg, .. }) = argument;
            self.expressions(arg, scope);
        }
    }

    fn named_table(&mut self, name: &ast::ObjectName) -> Source {
        let Some(written) = self.qualified(name) else {
            return Source::new(None, self.give_up());
        };
        let cte = self
            .ctes
            .iter()
            .rposition(|cte| written.qualifier.is_none() && cte.name == written.last.name);
        let columns = match cte {
            Some(at) => {
                let cte = &mut self.ctes[at];
                if !self.is_scouting {
                    self.analysis
                        .verdict
                        .findings
                        .append(&mut cte.held_findings);
                }
                cte.columns.clone()
            }
            // A function with no parentheses, such as `current_date`.
            None if written.qualifier.is_none()
                && self.is_built_in(&written.last)
                && matches!(self.analysis.catalog.table(&written), Lookup::Missing) =>
            {
                Columns::unknown()
            }
            None => match self.analysis.table(&written, false) {
                Lookup::Found(table) => {
                    let span = self.analysis.span(written.range());
                    self.analysis.verdict.reads.push((table.name.clone(), span));
                    self.analysis.catalog.columns(&table)
                }
                _ => Columns::unknown(),
            },
        };
        Source::new(Some(written.last.name), columns)
    }
}
