//! `FROM` clauses and joins.

use sqlparser::ast;
use sqlparser::ast::{Expr, FunctionArg, JoinConstraint, JoinOperator, TableFactor};

use super::Resolver;
use crate::fingerprint::reader::columns::Columns;
use crate::fingerprint::reader::lookup::Lookup;
use crate::schema::Certainty;

#[derive(Default)]
pub(super) struct FromClause<'t> {
    pub sources: Vec<Source>,
    /// SQLite's `ON` conditions, which are visited after the select list.
    pub late_conditions: Vec<&'t Expr>,
}

/// One item of a `FROM` clause.
pub(super) struct Source {
    /// What qualifies its columns.
    alias: Option<String>,
    pub columns: Columns,
    /// The columns that `*` leaves out, because a join has merged them with another source's.
    merged: Vec<String>,
}

impl Source {
    pub fn new(alias: Option<String>, columns: Columns) -> Self {
        Source {
            alias,
            columns,
            merged: Vec::new(),
        }
    }

    /// A source whose columns are not known.
    fn unknown(alias: Option<String>) -> Self {
        Source::new(alias, Columns::unknown())
    }

    pub fn is_called(&self, alias: &str) -> bool {
        self.alias.as_deref() == Some(alias)
    }
}

/// All that `*` takes from some sources.
pub(super) fn star(sources: &[Source]) -> Columns {
    let mut all = Columns::exact(Vec::new());
    for source in sources {
        let mut columns = source.columns.clone();
        columns.names.retain(|name| !source.merged.contains(name));
        all.append(columns);
    }
    all
}

impl Resolver<'_> {
    pub(super) fn add_tables<'t>(
        &mut self,
        tables: &'t [ast::TableWithJoins],
        from: &mut FromClause<'t>,
        outer: &[&Source],
    ) {
        let mut left = from.sources.len();
        for table in tables {
            // In PostgreSQL a join binds tighter than a comma.
            if self.is_postgres() {
                left = from.sources.len();
            }
            self.add_factor(&table.relation, from, outer);
            for join in &table.joins {
                let right = from.sources.len();
                self.add_factor(&join.relation, from, outer);
                self.join(&join.join_operator, from, left, right);
            }
        }
    }

    /// Joins the sources from number `right` on to those from `left` up to there.
    fn join<'t>(
        &mut self,
        operator: &'t JoinOperator,
        from: &mut FromClause<'t>,
        left: usize,
        right: usize,
    ) {
        let Some(constraint) = constraint_of(operator) else {
            from.sources.push(Source::unknown(None));
            return;
        };
        let mut merged = Vec::new();
        match constraint {
            JoinConstraint::None => {}
            JoinConstraint::On(condition) if self.is_postgres() => self.subqueries(condition),
            JoinConstraint::On(condition) => from.late_conditions.push(condition),
            JoinConstraint::Using(names) => {
                let columns = names.iter().flat_map(|name| self.idents(name));
                merged.extend(columns.map(|column| column.name));
            }
            JoinConstraint::Natural => {
                merged = star(&from.sources[left..right]).names;
                if !star(&from.sources[left..]).is_exact() {
                    from.sources.push(Source::unknown(None));
                }
            }
            JoinConstraint::UsingAlias(_, alias) => {
                merged = star(&from.sources[left..right]).names;
                from.sources.push(Source::unknown(Some(self.name(alias))));
            }
        }
        merged.retain(|name| !name.is_empty());
        for source in &mut from.sources[right..] {
            source.merged.extend_from_slice(&merged);
        }
    }

    fn add_factor<'t>(
        &mut self,
        factor: &'t TableFactor,
        from: &mut FromClause<'t>,
        outer: &[&Source],
    ) {
        let (mut source, alias) = match factor {
            TableFactor::Table {
                name, args, alias, ..
            } => match args {
                Some(arguments) => (self.function(name, &arguments.args), alias),
                None => (self.named_table(name), alias),
            },
            TableFactor::Function {
                name, args, alias, ..
            } => (self.function(name, args), alias),
            TableFactor::Derived {
                lateral,
                subquery,
                alias,
                ..
            } => {
                let mut reachable = Vec::new();
                if *lateral {
                    reachable.extend(&from.sources);
                }
                reachable.extend(outer);
                (Source::new(None, self.query(subquery, &reachable)), alias)
            }
            TableFactor::NestedJoin {
                table_with_joins,
                alias,
            } => {
                let first = from.sources.len();
                self.add_tables(std::slice::from_ref(table_with_joins), from, outer);
                if alias.is_none() {
                    return;
                }
                for source in &mut from.sources[first..] {
                    source.columns.certainty = Certainty::Unknown;
                }
                (Source::unknown(None), alias)
            }
            TableFactor::UNNEST {
                array_exprs, alias, ..
            } => {
                self.subqueries(array_exprs);
                (Source::unknown(Some("unnest".into())), alias)
            }
            TableFactor::TableFunction { alias, .. }
            | TableFactor::JsonTable { alias, .. }
            | TableFactor::XmlTable { alias, .. } => (Source::unknown(None), alias),
            _ => (Source::unknown(None), &None),
        };
        if let Some(alias) = alias {
            source.alias = Some(self.name(&alias.name));
            source.columns = self.renamed(source.columns, alias);
        }
        from.sources.push(source);
    }

    fn function(&mut self, name: &ast::ObjectName, arguments: &[FunctionArg]) -> Source {
        if self.is_postgres() {
            for argument in arguments {
                let (FunctionArg::Unnamed(arg)
                | FunctionArg::Named { arg, .. }
                | FunctionArg::ExprNamed { arg, .. }) = argument;
                self.subqueries(arg);
            }
        }
        Source::unknown(self.last_name(name))
    }

    fn named_table(&mut self, name: &ast::ObjectName) -> Source {
        let Some(written) = self.qualified(name) else {
            return Source::unknown(None);
        };
        let columns = if written.qualifier.is_none()
            && let Some(cte) = self.ctes.iter().rfind(|cte| cte.name == written.last.name)
        {
            cte.columns.clone()
        } else if let Lookup::Found(table) = self.model.table(&written) {
            self.reads.push(table.name.clone());
            self.model.columns(&table)
        } else {
            Columns::unknown()
        };
        Source::new(Some(written.last.name), columns)
    }
}

/// `None` for the kinds of join that neither engine has.
fn constraint_of(operator: &JoinOperator) -> Option<&JoinConstraint> {
    match operator {
        JoinOperator::Join(constraint)
        | JoinOperator::Inner(constraint)
        | JoinOperator::Left(constraint)
        | JoinOperator::LeftOuter(constraint)
        | JoinOperator::Right(constraint)
        | JoinOperator::RightOuter(constraint)
        | JoinOperator::FullOuter(constraint)
        | JoinOperator::CrossJoin(constraint) => Some(constraint),
        _ => None,
    }
}
