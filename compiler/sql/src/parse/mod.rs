//! From text to [planc's tree](crate::ast). Only this module sees a parser library's.
//!
//! [`grammar`] asks an engine's own parser whether a statement is well formed, `postgres` and
//! `sqlite` lower one that is, and [`evidence`] compares the two engines' answers to tell which one
//! some SQL was written for.

pub mod evidence;
pub mod grammar;
mod postgres;
mod sqlite;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use crate::ast;
use crate::text::{Engine, Statement};
use grammar::{SyntaxError, tokens_within_limits};

/// What a statement is found to be.
#[derive(Debug)]
pub enum Parsed {
    Statement(ast::Statement),
    Malformed(SyntaxError),
    /// A quote or a bracket is not closed, which the splitter has reported.
    Unbalanced,
    /// It is too long or too deeply nested to give to a parser.
    TooLarge {
        is_insert: bool,
    },
}

/// Parses one statement, which has at least one token.
pub fn parse(sql: &str, engine: Engine) -> Parsed {
    let tokens = match tokens_within_limits(sql, engine) {
        Ok(tokens) => tokens,
        Err(start) => {
            let is_insert = start.first().is_some_and(|verb| verb.is("insert"));
            return Parsed::TooLarge { is_insert };
        }
    };
    let lowered = match engine {
        Engine::Postgres => postgres::lower(sql, &tokens),
        Engine::Sqlite => grammar::judge_sqlite(sql, &tokens).map(|()| sqlite::lower(sql, &tokens)),
    };
    lowered.map_or_else(Parsed::Malformed, Parsed::Statement)
}

/// Parses statements, and keeps the trees of those that it was told to expect.
///
/// Syntax does not depend on the schema, so other threads can parse ahead of the analyser.
#[derive(Default)]
pub struct Parser<'a> {
    /// In the order in which they will be needed.
    expected: Vec<(&'a str, Engine)>,
    trees: HashMap<(&'a str, Engine), OnceLock<Arc<Parsed>>>,
}

impl<'a> Parser<'a> {
    pub fn expecting(statements: impl IntoIterator<Item = (&'a Statement, Engine)>) -> Self {
        let mut parser = Parser::default();
        for (statement, engine) in statements {
            let key = (&*statement.sql, engine);
            if !statement.is_unbalanced && parser.trees.insert(key, OnceLock::new()).is_none() {
                parser.expected.push(key);
            }
        }
        parser
    }

    /// Parses the expected statements that have no tree yet. It starts from the last, so as not to
    /// wait for the analyser, nor have it wait.
    pub fn work_ahead(&self) {
        for &(sql, engine) in self.expected.iter().rev() {
            self.trees[&(sql, engine)].get_or_init(|| Arc::new(parse(sql, engine)));
        }
    }

    pub fn parse(&self, statement: &Statement, engine: Engine) -> Arc<Parsed> {
        if statement.is_unbalanced {
            return Arc::new(Parsed::Unbalanced);
        }
        let parse_now = || Arc::new(parse(&statement.sql, engine));
        match self.trees.get(&(&*statement.sql, engine)) {
            Some(tree) => tree.get_or_init(parse_now).clone(),
            None => parse_now(),
        }
    }
}
