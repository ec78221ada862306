//! What a migration may leave in its session, for the later files of the same deployment.
//!
//! Files that leave nothing can each have a connection of their own, so that cases share the states
//! between them. From the first that may leave something, a deployment runs on one connection.

use planc_ir::suite::Script;
use planc_sql::text::{Cursor, Engine, tokens};

/// From the least to the most that later files can notice.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Leak {
    Nothing,
    /// A setting, a temporary table or the like, which later files seldom rely on.
    State,
    /// The search path or the role, which decides what the names in later files mean.
    Names,
}

/// What follows these after `SET` ends with its transaction.
const ENDS_WITH_TRANSACTION: &[&str] = &["local", "constraints", "transaction"];

const NAME_SETTINGS: &[&str] = &["search_path", "schema", "role", "authorization"];

const LEAVES_STATE: &[&str] = &[
    "pragma",
    "attach",
    "prepare",
    "load",
    "create temp",
    "create temporary",
    "create local",
    "create global",
];

/// What these set reaches new connections only, and so not the rest of the deployment.
const SETS_DEFAULTS: &[&str] = &["alter database", "alter role", "alter user"];

/// Words by which a query or a `DO` block may leave state.
const SIGNS_IN_CODE: &[&str] = &[
    "set_config",
    "search_path",
    "_timeout",
    "set role",
    "set session",
    " temp ",
    " temporary ",
];

pub fn of(script: &Script, engine: Engine) -> Leak {
    let mut leak = Leak::Nothing;
    for statement in &script.statements {
        let start: Vec<_> = tokens(&statement.sql, engine).take(6).collect();
        let head = Cursor::new(&start, engine);
        if head.is_at_any(&["reset search_path", "reset role", "reset all"]) {
            leak = leak.min(Leak::State);
        } else {
            leak = leak.max(of_statement(head, &statement.sql));
        }
    }
    leak
}

fn of_statement(mut head: Cursor<'_>, sql: &str) -> Leak {
    if head.eat_any(&["set session", "set"]).is_some() {
        return if head.is_at_any(ENDS_WITH_TRANSACTION) {
            Leak::Nothing
        } else if head.is_at_any(NAME_SETTINGS) {
            Leak::Names
        } else {
            Leak::State
        };
    }
    if head.is_at_any(LEAVES_STATE) || head.is_at_any(SETS_DEFAULTS) {
        return Leak::State;
    }
    if !head.is_at_any(&["select", "with", "do", "call"]) {
        return Leak::Nothing;
    }
    let sql = sql.to_ascii_lowercase();
    if head.is_at("select") && sql.contains("set_config") && sql.contains("search_path") {
        Leak::Names
    } else if SIGNS_IN_CODE.iter().any(|sign| sql.contains(sign)) {
        Leak::State
    } else {
        Leak::Nothing
    }
}
