//! The columns that a view's query gives, and the tables that it reads.
//!
//! The query is parsed by `sqlparser`. One that it refuses gives no columns and reads no tables, so
//! a release of that crate which reads more, or reads differently, changes fingerprints.
//!
//! The canonical text lists the tables in the order in which they are met here, and as often. So
//! the order in which clauses are visited is part of the format, and so are those passed over.

mod from;
mod select;
mod subqueries;
mod writes;

use sqlparser::ast;
use sqlparser::dialect::{Dialect, PostgreSqlDialect, SQLiteDialect};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::columns::Columns;
use super::model::Model;
use crate::schema::Name;
use crate::text::{Cursor, Engine, Ident, Qualified};

pub(super) struct Shape {
    pub columns: Columns,
    /// The tables that the query reads.
    pub sources: Vec<Name>,
}

/// The state while one query is read.
struct Resolver<'a> {
    model: &'a Model,
    /// The model's tables that have been met so far.
    reads: Vec<Name>,
    /// The common table expressions in scope, innermost last.
    ctes: Vec<Cte>,
    /// A recursive query's first branch is being read ahead, for its columns.
    is_reading_ahead: bool,
}

struct Cte {
    name: String,
    columns: Columns,
}

/// `query` is a part of the statement `sql`. `None` if the parser refuses it.
pub(super) fn read_query(model: &Model, sql: &str, query: Cursor<'_>) -> Option<Shape> {
    let dialect: &dyn Dialect = match model.engine() {
        Engine::Sqlite => &SQLiteDialect {},
        Engine::Postgres => &PostgreSqlDialect {},
    };
    let text = without_misread_words(sql, query);
    let mut parser = Parser::new(dialect).try_with_sql(&text).ok()?;
    let tree = parser.parse_query().ok()?;
    if parser.peek_token_ref().token != Token::EOF {
        return None;
    }

    let mut resolver = Resolver {
        model,
        reads: Vec::new(),
        ctes: Vec::new(),
        is_reading_ahead: false,
    };
    let columns = resolver.query(&tree, &[]);
    Some(Shape {
        columns,
        sources: resolver.reads,
    })
}

/// The query's text, with blanks in place of words that the parser would take for names.
fn without_misread_words(sql: &str, query: Cursor<'_>) -> String {
    let start = query.range().start;
    let mut text = sql[query.range()].to_owned();
    for [before, word] in query.tokens.array_windows() {
        let is_only = query.engine() == Engine::Postgres
            && word.is("only")
            && before.is_any(&["from", "update", "join", ","]);
        if is_only || word.is_any(&["isnull", "notnull"]) {
            let range = word.range();
            let blanks = " ".repeat(range.len());
            text.replace_range(range.start - start..range.end - start, &blanks);
        }
    }
    text
}

impl Resolver<'_> {
    fn is_postgres(&self) -> bool {
        self.model.engine() == Engine::Postgres
    }

    /// Folds a name as the engine does. Its place in the statement is not needed.
    fn ident(&self, ident: &ast::Ident) -> Ident {
        let is_quoted = ident.quote_style.is_some();
        Ident::new(&ident.value, is_quoted, 0..0, self.model.engine())
    }

    fn name(&self, ident: &ast::Ident) -> String {
        self.ident(ident).name
    }

    fn idents(&self, name: &ast::ObjectName) -> Vec<Ident> {
        let parts = name.0.iter().filter_map(ast::ObjectNamePart::as_ident);
        parts.map(|part| self.ident(part)).collect()
    }

    fn qualified(&self, name: &ast::ObjectName) -> Option<Qualified> {
        Qualified::from_parts(self.idents(name))
    }

    fn last_name(&self, name: &ast::ObjectName) -> Option<String> {
        Some(self.qualified(name)?.last.name)
    }

    /// The columns under the names in `alias (a, b)`, if it has any.
    fn renamed(&self, columns: Columns, alias: &ast::TableAlias) -> Columns {
        if alias.columns.is_empty() {
            return columns;
        }
        let names = alias.columns.iter().map(|column| self.name(&column.name));
        self.model.renamed_columns(&columns, names.collect())
    }
}
