//! The ways to break a schema, one at a time. They start from the engine's own account of it.

mod mutation;
mod operators;
mod probe;

use planc_ir::suite::{GroupId, Route, ScriptId, TargetId};
use planc_sql::text::{Engine, tokens};
use planc_syntax::source::Span;

pub(super) use operators::mutations;

/// A schema with one rule broken, such as a dropped `NOT NULL`. The suite's cases run on it, and
/// if none of them fails, the suite does not test that rule.
pub struct Mutant {
    /// The table or view that the broken rule is about.
    pub table: String,
    /// The object that is changed, such as `users.email`.
    pub object: String,
    /// What is done to the object, such as "drop UNIQUE".
    pub change: String,
    /// What no case has noticed, if the mutant survives.
    pub gap: &'static str,
    /// The outline of a case that would notice.
    pub outline: String,
    /// Where the schema writes the object.
    pub span: Span,
    pub target: TargetId,
    /// The scripts that make the unchanged schema.
    pub schema: Route,
    /// Where a case of that schema is.
    pub neighbour: Span,
    /// The script that makes the change.
    pub script: ScriptId,
    /// The cases that run on the changed schema.
    pub group: GroupId,
}

/// An item's name without its schema, its quotes or its arguments.
pub(super) fn bare(name: &str) -> String {
    tokens(name, Engine::Postgres)
        .take_while(|token| !token.is("("))
        .filter_map(|token| token.name())
        .last()
        .unwrap_or_default()
}
