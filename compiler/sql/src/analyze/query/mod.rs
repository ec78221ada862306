//! The names in queries and in statements that change rows. This module alone sees sqlparser's tree.

mod expressions;
mod from;
mod scope;
mod select;
mod writes;

use std::ops::Range;

use sqlparser::ast;
use sqlparser::dialect::{Dialect, PostgreSqlDialect, SQLiteDialect};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Span, Token};

use super::analysis::Analysis;
use super::catalog::Columns;
use super::uncertainty::Effects;
use crate::schema::Table;
use crate::text::{Cursor, Engine, Ident, Qualified};
use scope::{Scope, Source};
use select::Cte;

const NOT_PARSED: &str = "the checker's parser does not know some of its syntax";

struct Resolver<'a, 'b> {
    analysis: &'a mut Analysis<'b>,
    /// The part of the statement that was parsed.
    range: Range<usize>,
    line_starts: Vec<usize>,
    is_ascii: bool,
    /// Innermost last.
    ctes: Vec<Cte>,
    /// It is only finding a query's columns, and will come this way again.
    is_scouting: bool,
}

impl Analysis<'_> {
    pub fn data_statement(&mut self) -> Option<()> {
        self.follow_set_config();
        // `SELECT … INTO t` makes a table.
        let mut rest = self.whole;
        if !rest.until(&["into"]).tokens.last().is_some_and(|last| {
            last.is_any(&[
                "insert", "replace", "ignore", "abort", "fail", "rollback", "merge",
            ])
        }) && !rest.is_empty()
        {
            self.doubt(Effects::naming(rest.until(&["from"]).names()));
            self.keep_outside_model(self.whole);
        }
        self.resolve(
            self.whole.range(),
            |parser| parser.parse_statement(),
            |resolver, statement| resolver.statement(statement, &Scope::EMPTY),
        );
        Some(())
    }

    /// The columns of a query that is part of the statement; `None` if it is not understood.
    pub fn query(&mut self, query: Cursor<'_>) -> Option<Columns> {
        self.resolve(
            query.range(),
            |parser| parser.parse_query(),
            |resolver, query| resolver.query(query, &Scope::EMPTY),
        )
    }

    /// An expression over the columns of one table.
    pub fn expression(&mut self, range: Range<usize>, table: &Table) {
        let sources = [Source::of_table(table, self.catalog.columns(table))];
        self.resolve(
            range,
            |parser| parser.parse_expr(),
            |resolver, expr| resolver.expressions(expr, &Scope::EMPTY.with(&sources)),
        );
    }

    fn resolve<T, R>(
        &mut self,
        range: Range<usize>,
        parse: impl FnOnce(&mut Parser<'_>) -> Result<T, ParserError>,
        visit: impl FnOnce(&mut Resolver<'_, '_>, &T) -> R,
    ) -> Option<R> {
        let text = self.simplified(range.clone());
        let dialect: &dyn Dialect = if self.engine() == Engine::Sqlite {
            &SQLiteDialect {}
        } else {
            &PostgreSqlDialect {}
        };
        let tree = Parser::new(dialect)
            .try_with_sql(&text)
            .ok()
            .and_then(|mut parser| {
                parse(&mut parser)
                    .ok()
                    .filter(|_| parser.peek_token_ref().token == Token::EOF)
            });
        let Some(tree) = tree else {
            return self.skip(NOT_PARSED).and(None);
        };
        let line_starts = [0]
            .into_iter()
            .chain(text.match_indices('\n').map(|(at, _)| at + 1))
            .collect();
        let mut resolver = Resolver {
            analysis: self,
            range,
            line_starts,
            is_ascii: text.is_ascii(),
            ctes: Vec::new(),
            is_scouting: false,
        };
        Some(visit(&mut resolver, &tree))
    }

    /// The text, with blanks in place of words that the parser would take for names.
    fn simplified(&self, range: Range<usize>) -> String {
        let mut text = self.sql[range.clone()].to_owned();
        let is_misread = |pair: &&[crate::text::Token<'_>]| {
            let is_only = self.engine() == Engine::Postgres
                && pair[1].is("only")
                && pair[0].is_any(&["from", "update", "join", ","]);
            range.contains(&pair[1].offset) && (is_only || pair[1].is_any(&["isnull", "notnull"]))
        };
        for word in self
            .whole
            .tokens
            .windows(2)
            .filter(is_misread)
            .map(|pair| pair[1].range())
        {
            text.replace_range(
                word.start - range.start..word.end - range.start,
                &" ".repeat(word.len()),
            );
        }
        text
    }
}

impl Resolver<'_, '_> {
    fn engine(&self) -> Engine {
        self.analysis.engine()
    }

    fn offset(&self, Location { line, column }: Location) -> Option<usize> {
        let start = self.range.start + self.line_starts.get((line as usize).checked_sub(1)?)?;
        let (rest, characters) = (
            &self.analysis.sql[start..self.range.end],
            (column as usize).checked_sub(1)?,
        );
        let length = if self.is_ascii {
            Some(characters)
        } else {
            rest.char_indices().nth(characters).map(|(at, _)| at)
        };
        Some(start + length.unwrap_or(rest.len()).min(rest.len()))
    }

    /// The parser gives some nodes no place; those get the whole text.
    fn locate(&self, span: Span) -> Range<usize> {
        self.offset(span.start)
            .zip(self.offset(span.end))
            .filter(|(start, end)| start <= end)
            .map_or(self.range.clone(), |(start, end)| start..end)
    }

    fn ident(&self, ident: &ast::Ident) -> Ident {
        Ident::new(
            &ident.value,
            ident.quote_style.is_some(),
            self.locate(ident.span),
            self.engine(),
        )
    }

    fn idents(&self, name: &ast::ObjectName) -> Vec<Ident> {
        name.0
            .iter()
            .filter_map(ast::ObjectNamePart::as_ident)
            .map(|part| self.ident(part))
            .collect()
    }

    fn qualified(&self, name: &ast::ObjectName) -> Option<Qualified> {
        Qualified::from_parts(self.idents(name))
    }

    fn give_up(&mut self) -> Columns {
        self.analysis.skip(NOT_PARSED);
        Columns::unknown()
    }
}
