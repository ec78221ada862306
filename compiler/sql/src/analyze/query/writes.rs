//! `INSERT`, `UPDATE` and `DELETE`.

use std::rc::Rc;

use planc_syntax::diagnostic::Code;
use sqlparser::ast;
use sqlparser::ast::{
    AssignmentTarget, ConflictTarget, Expr, OnConflictAction, SetExpr, Spanned, TableFactor,
    TableObject,
};

use super::Resolver;
use super::from::From;
use super::scope::{Scope, Source};
use super::select::width;
use crate::analyze::catalog::{Columns, Lookup};
use crate::schema::{ColumnValue, Table};
use crate::text::{Engine, Ident};

impl Resolver<'_, '_> {
    /// Gives the columns that the statement returns.
    pub fn statement(&mut self, statement: &ast::Statement, outer: &Scope<'_>) -> Columns {
        let columns = match statement {
            ast::Statement::Query(query) => Some(self.query(query, outer)),
            ast::Statement::Insert(insert) => self.insert(insert, outer),
            ast::Statement::Update(update) => {
                let from = update.from.as_ref().map(
                    |(ast::UpdateTableFromKind::BeforeSet(from)
                     | ast::UpdateTableFromKind::AfterSet(from))| &from[..],
                );
                self.change(
                    &update.table.relation,
                    from,
                    &update.assignments,
                    &update.selection,
                    &update.returning,
                    outer,
                )
            }
            ast::Statement::Delete(delete) => {
                let (ast::FromTable::WithFromKeyword(tables)
                | ast::FromTable::WithoutKeyword(tables)) = &delete.from;
                tables.first().and_then(|table| {
                    self.change(
                        &table.relation,
                        delete.using.as_deref(),
                        &[],
                        &delete.selection,
                        &delete.returning,
                        outer,
                    )
                })
            }
            _ => None,
        };
        columns.unwrap_or_else(|| self.give_up())
    }

    /// The table that a statement writes to, which no CTE can hide.
    fn target(
        &mut self,
        name: &ast::ObjectName,
        alias: Option<&ast::Ident>,
    ) -> Option<(Source, Option<Rc<Table>>)> {
        let written = self.qualified(name)?;
        let table = if let Lookup::Found(table) = self.analysis.table(&written, false) {
            Some(table)
        } else {
            None
        };
        let columns = table.as_ref().map_or(Columns::unknown(), |table| {
            self.analysis.catalog.columns(table)
        });
        let alias = alias.map_or(written.last.name.clone(), |alias| self.ident(alias).name);
        Some((
            Source {
                alias: Some(alias),
                title: written.last.name,
                columns,
                merged: Vec::new(),
            },
            table,
        ))
    }

    fn own_column(&mut self, target: &Source, column: &Ident) {
        if !self.is_built_in(column) {
            self.analysis.column(&target.title, &target.columns, column);
        }
    }

    fn change(
        &mut self,
        table: &TableFactor,
        others: Option<&[ast::TableWithJoins]>,
        assignments: &[ast::Assignment],
        condition: &Option<Expr>,
        returning: &Option<Vec<ast::SelectItem>>,
        outer: &Scope<'_>,
    ) -> Option<Columns> {
        let TableFactor::Table { name, alias, .. } = table else {
            return None;
        };
        let (target, _) = self.target(name, alias.as_ref().map(|alias| &alias.name))?;
        let mut from = From {
            sources: vec![target],
            conditions: Vec::new(),
        };
        self.tables(others.unwrap_or_default(), &mut from, outer);
        let scope = outer.with(&from.sources);
        // In SQLite these do not see the table that is changed.
        from.conditions.iter().for_each(|condition| {
            self.expressions(
                *condition,
                &outer.with(&from.sources[..1]).with(&from.sources[1..]),
            )
        });
        self.assignments(assignments, &from.sources[0], &scope);
        self.expressions(condition, &scope);
        Some(self.returning(returning, &from.sources, outer))
    }

    fn assignments(&mut self, assignments: &[ast::Assignment], target: &Source, scope: &Scope<'_>) {
        for ast::Assignment {
            target: names,
            value,
        } in assignments
        {
            let names = match names {
                AssignmentTarget::ColumnName(name) => std::slice::from_ref(name),
                AssignmentTarget::Tuple(names) => names,
            };
            for column in names
                .iter()
                .filter_map(|name| self.idents(name).into_iter().next())
                .collect::<Vec<_>>()
            {
                self.own_column(target, &column);
            }
            self.expressions(value, scope);
        }
    }

    /// The first source is the table that is written to.
    fn returning(
        &mut self,
        items: &Option<Vec<ast::SelectItem>>,
        sources: &[Source],
        outer: &Scope<'_>,
    ) -> Columns {
        let items = items.as_deref().unwrap_or_default();
        match self.engine() {
            Engine::Postgres => self.results(items, &outer.with(sources)),
            // Only that table, and under its own name.
            Engine::Sqlite => self.results(
                items,
                &outer.with(&sources[..1]).with(&[Source {
                    alias: Some(sources[0].title.clone()),
                    ..sources[0].clone()
                }]),
            ),
        }
    }

    fn insert(&mut self, insert: &ast::Insert, outer: &Scope<'_>) -> Option<Columns> {
        let TableObject::TableName(name) = &insert.table else {
            return None;
        };
        let (target, table) =
            self.target(name, insert.table_alias.as_ref().map(|alias| &alias.alias))?;
        let named: Vec<Ident> = insert
            .columns
            .iter()
            .filter_map(|name| self.idents(name).into_iter().next())
            .collect();
        named
            .iter()
            .for_each(|column| self.own_column(&target, column));
        if let Some(source) = &insert.source {
            let given = self.query(source, outer);
            // SQLite leaves out generated columns; PostgreSQL wants `DEFAULT` for them.
            let is_computed = |name: &&String| {
                self.engine() == Engine::Sqlite
                    && table
                        .as_ref()
                        .and_then(|table| table.column(name))
                        .is_some_and(|column| {
                            matches!(column.value, Some(ColumnValue::Generated { .. }))
                        })
            };
            let all = target.columns.count().map(|_| {
                target
                    .columns
                    .names
                    .iter()
                    .filter(|name| !is_computed(name))
                    .cloned()
                    .collect()
            });
            let filled = if named.is_empty() {
                all
            } else {
                Some(
                    named
                        .iter()
                        .map(|column| column.name.clone())
                        .collect::<Vec<_>>(),
                )
            };
            filled.inspect(|filled| {
                self.values(source, &given, filled, named.is_empty(), table.as_deref())
            });
        }

        if let Some(ast::OnInsert::OnConflict(conflict)) = &insert.on {
            if let Some(ConflictTarget::Columns { columns, predicate }) = &conflict.conflict_target
            {
                columns
                    .iter()
                    .for_each(|column| self.own_column(&target, &self.ident(column)));
                self.expressions(predicate, &outer.with(std::slice::from_ref(&target)));
            }
            if let OnConflictAction::DoUpdate(update) = &conflict.action {
                let merged = if self.engine() == Engine::Sqlite {
                    target.columns.names.clone()
                } else {
                    Vec::new()
                };
                let sources = [
                    target.clone(),
                    Source {
                        merged,
                        ..Source::new(Some("excluded".into()), target.columns.clone())
                    },
                ];
                self.assignments(&update.assignments, &target, &outer.with(&sources));
                self.expressions(&update.selection, &outer.with(&sources));
            }
        }
        Some(self.returning(&insert.returning, &[target], outer))
    }

    /// Compares the values of an `INSERT` with the columns that they fill.
    fn values(
        &mut self,
        source: &ast::Query,
        given: &Columns,
        filled: &[String],
        is_implied: bool,
        table: Option<&Table>,
    ) {
        let rows = if let SetExpr::Values(values) = &*source.body {
            &values.rows[..]
        } else {
            &[]
        };
        // With no list of columns, PostgreSQL fills the first few.
        let may_be_short = is_implied && self.engine() == Engine::Postgres;
        let expected = given
            .count()
            .filter(|&count| may_be_short && count < filled.len())
            .unwrap_or(filled.len());
        let counts = rows
            .iter()
            .map(|row| (width(row), Some(row)))
            .chain(rows.is_empty().then(|| (given.count(), None)));
        if let Some((Some(count), row)) = counts
            .into_iter()
            .find(|(count, _)| count.is_some_and(|count| count != expected))
        {
            let range = self.locate(row.map_or_else(|| source.span(), |row| row.span()));
            let plural = |count: usize, noun: &str| {
                format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
            };
            self.analysis.report(self.analysis.error(
                Code::ValueCount,
                range,
                format!(
                    "{} for {}",
                    plural(count, "value"),
                    plural(expected, "column")
                ),
            ));
        }

        if !self.analysis.catalog.session.new_values.is_empty() {
            for (value, name) in rows.iter().flat_map(|row| row.iter().zip(filled)) {
                if let (Expr::Value(literal), Some(column)) =
                    (value, table.and_then(|table| table.column(name)))
                {
                    self.analysis.report_new_value(
                        &column.ty,
                        &literal.value.clone().into_string().unwrap_or_default(),
                        self.locate(literal.span),
                    );
                }
            }
        }
    }
}
