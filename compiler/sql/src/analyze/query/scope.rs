//! What a column's name can mean at one place in a query.

use planc_syntax::diagnostic::{Code, join_names};

use super::Resolver;
use crate::analyze::analysis::DOUBTFUL;
use crate::analyze::catalog::{Columns, Lookup};
use crate::analyze::missing::suggest_column;
use crate::schema::{Certainty, Table};
use crate::text::{Engine, Ident};

/// Words that the parser takes for names, and columns that every table has.
const BUILT_IN: [&[&str]; 2] = [
    &[
        "default",
        "true",
        "false",
        "current_date",
        "current_time",
        "current_timestamp",
        "rowid",
        "oid",
        "_rowid_",
    ],
    &[
        "default",
        "user",
        "current_user",
        "session_user",
        "system_user",
        "current_role",
        "current_schema",
        "current_catalog",
        "current_date",
        "current_time",
        "current_timestamp",
        "localtime",
        "localtimestamp",
        "ctid",
        "xmin",
        "xmax",
        "cmin",
        "cmax",
        "tableoid",
    ],
];

/// One item of a `FROM` clause.
#[derive(Clone)]
pub struct Source {
    /// What qualifies its columns.
    pub alias: Option<String>,
    /// What messages call it.
    pub title: String,
    pub columns: Columns,
    /// Those that only a qualified name reaches, because `USING` merged them with another's.
    pub merged: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Scope<'s> {
    pub sources: &'s [Source],
    /// The names of the query's own results, where those may be used.
    pub results: &'s [String],
    pub outer: Option<&'s Scope<'s>>,
}

impl Source {
    pub fn new(alias: Option<String>, columns: Columns) -> Self {
        Source {
            title: alias.clone().unwrap_or("(SELECT …)".into()),
            alias,
            columns,
            merged: Vec::new(),
        }
    }

    pub fn of_table(table: &Table, columns: Columns) -> Self {
        Source::new(Some(table.name.name.clone()), columns)
    }

    /// What `*` takes from it.
    pub fn visible(&self) -> impl Iterator<Item = &String> {
        self.columns
            .names
            .iter()
            .filter(|name| !self.merged.contains(name))
    }
}

impl<'s> Scope<'s> {
    pub const EMPTY: Scope<'static> = Scope {
        sources: &[],
        results: &[],
        outer: None,
    };

    pub fn with(&'s self, sources: &'s [Source]) -> Scope<'s> {
        Scope {
            sources,
            results: &[],
            outer: Some(self),
        }
    }

    fn levels(&self) -> impl Iterator<Item = &Scope<'s>> {
        std::iter::successors(Some(self), |scope| scope.outer)
    }

    fn all_sources(&self) -> impl Iterator<Item = &Source> {
        self.levels().flat_map(|scope| scope.sources)
    }

    /// Innermost first.
    pub fn named<'a>(&'a self, alias: &'a str) -> impl Iterator<Item = &'a Source> {
        self.all_sources()
            .filter(move |source| source.alias.as_deref() == Some(alias))
    }
}

/// All that `*` takes from some sources.
pub fn star(sources: &[Source]) -> Columns {
    let certainty = sources
        .iter()
        .map(|source| source.columns.certainty)
        .max()
        .unwrap_or(Certainty::Exact);
    Columns {
        names: sources.iter().flat_map(Source::visible).cloned().collect(),
        certainty,
    }
}

impl Resolver<'_, '_> {
    pub fn is_built_in(&self, column: &Ident) -> bool {
        BUILT_IN[self.engine() as usize].contains(&column.name.as_str())
    }

    pub fn bare_column(&mut self, column: &Ident, scope: &Scope<'_>) {
        let (name, uncertainty) = (column.name.as_str(), &self.analysis.catalog.uncertainty);
        let mut is_doubtful = false;
        for level in scope.levels() {
            let holders: Vec<&Source> = level
                .sources
                .iter()
                .filter(|source| source.visible().any(|own| own == name))
                .collect();
            let sure: Vec<&str> = holders
                .iter()
                .filter(|source| !source.columns.may_lack(name, uncertainty))
                .map(|source| source.title.as_str())
                .collect();
            is_doubtful |= level
                .sources
                .iter()
                .any(|source| matches!(source.columns.find(name, uncertainty), Lookup::Doubtful));
            if level.results.iter().any(|result| result == name) {
                return;
            }
            if sure.len() > 1 && !is_doubtful {
                let error = self.analysis.error(
                    Code::AmbiguousName,
                    column.range.clone(),
                    format!("column `{name}` is ambiguous"),
                );
                return self.analysis.report(
                    error
                        .label(format!("{} each have one", join_names(sure, "and")))
                        .help("put a table's name before it"),
                );
            }
            if level
                .sources
                .iter()
                .any(|source| source.columns.names.iter().any(|own| own == name))
            {
                return;
            }
        }
        let has_other_meaning = match self.engine() {
            Engine::Sqlite => self.analysis.sql[column.range.clone()].starts_with('"'),
            // A table's name stands for its whole row.
            Engine::Postgres => scope.named(name).next().is_some(),
        };
        if is_doubtful {
            self.analysis.skip(DOUBTFUL);
        } else if !has_other_meaning && !self.is_built_in(column) {
            let sources: Vec<&Source> = scope
                .all_sources()
                .filter(|source| source.title != "excluded")
                .collect();
            let message = match sources[..] {
                [only] => format!("`{}` has no column `{name}`", only.title),
                [] => format!("there is no column `{name}` here"),
                _ => format!(
                    "there is no column `{name}` in {}",
                    join_names(sources.iter().map(|source| &source.title), "or")
                ),
            };
            let mut error = self
                .analysis
                .error(Code::UnknownColumn, column.range.clone(), message);
            error.help = column.is_quoted.then(|| "text takes single quotes".into());
            let error = suggest_column(
                error,
                name,
                sources.iter().flat_map(|source| &source.columns.names),
            );
            let mut topics: Vec<_> = sources
                .iter()
                .map(|source| (source.title.clone(), Some(name.to_owned())))
                .collect();
            topics.push((String::new(), Some(name.into())));
            self.analysis.report_missing(error, topics);
        }
    }

    pub fn qualified_column(&mut self, table: &Ident, column: &Ident, scope: &Scope<'_>) {
        let Some(source) = self.source(table, scope) else {
            return;
        };
        let catalog = &self.analysis.catalog;
        // In PostgreSQL `t.f` may call `f(t)`.
        let is_call = ["to_json", "to_jsonb", "row_to_json", "count"]
            .contains(&column.name.as_str())
            || catalog.routines.contains_key(&column.name);
        let has_other_meaning =
            self.is_built_in(column) || (is_call && self.engine() == Engine::Postgres);
        let holder = scope.named(&table.name).find(|source| {
            !matches!(
                source.columns.find(&column.name, &catalog.uncertainty),
                Lookup::Missing
            )
        });
        if holder.is_some() || !has_other_meaning {
            let source = holder.unwrap_or(source);
            self.analysis.column(&source.title, &source.columns, column);
        }
    }

    /// The source that qualifies a column.
    pub fn source<'s>(&mut self, table: &'s Ident, scope: &'s Scope<'_>) -> Option<&'s Source> {
        let found = scope.named(&table.name).next();
        // PostgreSQL 18 has these in `RETURNING`.
        if found.is_none() && !["old", "new"].contains(&table.name.as_str()) {
            let error = self.analysis.error(
                Code::UnknownTable,
                table.range.clone(),
                format!("`{}` is not among the tables of this query", table.name),
            );
            let error = match scope
                .all_sources()
                .find(|source| source.title == table.name)
                .and_then(|source| source.alias.as_ref())
            {
                Some(alias) => error.help(format!("it goes by `{alias}` here")),
                None => error.suggest(
                    &table.name,
                    scope
                        .all_sources()
                        .filter_map(|source| source.alias.as_deref()),
                ),
            };
            self.analysis.report(error);
        }
        found
    }
}
