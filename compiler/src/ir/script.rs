//! SQL that builds a database state: migrations, schemas and baselines.

use std::ops::Range;

use serde::Serialize;

use super::{Engine, ServerChange, server_change};
use crate::source::Span;
use crate::text::MappedText;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct ScriptId(pub(crate) usize);

/// One file. It runs on a connection of its own, so it neither sees nor leaves session settings.
#[derive(Debug, Serialize)]
pub struct Script {
    /// As reports show it.
    pub name: String,
    pub kind: ScriptKind,
    pub span: Span,
    pub transaction: Transaction,
    /// What must hold before the statements run.
    pub checks: Vec<Check>,
    pub statements: Vec<Statement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ScriptKind {
    Baseline,
    Schema,
    Migration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Transaction {
    None,
    /// One transaction. On SQLite foreign keys are off during it, and checked before it commits.
    SuspendingForeignKeys,
}

/// Queries that must give true.
#[derive(Debug, Serialize)]
pub struct Check {
    pub queries: Vec<Statement>,
    pub one_is_enough: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Statement {
    pub sql: MappedText,
    /// The rows of a `COPY … FROM stdin`.
    pub input: Option<String>,
    pub server_changes: Vec<ServerChange>,
}

impl Script {
    /// Statements that run in autocommit.
    pub fn new(name: String, kind: ScriptKind, span: Span, statements: Vec<Statement>) -> Self {
        Script { name, kind, span, transaction: Transaction::None, checks: Vec::new(), statements }
    }

    pub fn all_statements(&self) -> impl Iterator<Item = &Statement> {
        self.checks.iter().flat_map(|check| &check.queries).chain(&self.statements)
    }
}

impl Statement {
    pub fn new(sql: MappedText, input: Option<String>, engine: Engine) -> Self {
        let server_changes = if engine == Engine::Postgres { server_change::scan(&sql) } else { Vec::new() };
        Statement { sql, input, server_changes }
    }
}

/// Scripts in order, held as runs of ids so that a long history costs each case nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Route(Vec<Range<usize>>);

impl Route {
    pub(crate) fn through(ids: Range<usize>) -> Route {
        Route(Vec::from_iter(Some(ids).filter(|ids| !ids.is_empty())))
    }

    pub fn then(mut self, next: &Route) -> Route {
        self.0.extend(next.0.iter().cloned());
        self
    }

    pub(crate) fn runs(&self) -> &[Range<usize>] {
        &self.0
    }

    pub fn scripts(&self) -> impl Iterator<Item = ScriptId> {
        self.0.iter().cloned().flatten().map(ScriptId)
    }

    pub fn contains(&self, script: ScriptId) -> bool {
        self.0.iter().any(|run| run.contains(&script.0))
    }
}
