//! Which of sqlite3-parser's checks of meaning are reported as syntax errors.
//!
//! Its other checks are the analyser's, or SQLite makes them only in code that runs, or not at all.

use crate::text::Token;

/// The starts of the messages for what SQLite refuses wherever it stands.
const ALWAYS: [&str; 6] = [
    "unknown table option",
    "unknown join type",
    "a JOIN clause is required",
    "the INDEXED BY clause is not allowed",
    "the NOT INDEXED clause is not allowed",
    "cannot use RETURNING in a trigger",
];

/// Whether SQLite refuses to prepare the statement for which the parser has this message.
pub fn is_refusal(message: &str, tokens: &[Token<'_>]) -> bool {
    if message.starts_with("a NATURAL join may not have") {
        // SQLite finds this as it looks up a query's names. It does not do so for a view or a
        // trigger that is being made, nor for a `WITH` query that nothing uses.
        return !tokens
            .iter()
            .any(|it| it.is_any(&["view", "trigger", "with"]));
    }
    ALWAYS.iter().any(|start| message.starts_with(start))
}

#[cfg(test)]
mod tests {
    use crate::parse::grammar::is_well_formed;
    use crate::parse::{Parsed, parse};
    use crate::text::Engine;

    fn is_malformed(sql: &str) -> bool {
        assert!(is_well_formed(sql, Engine::Sqlite));
        matches!(parse(sql, Engine::Sqlite), Parsed::Malformed(_))
    }

    #[test]
    fn what_sqlite_cannot_prepare_is_malformed() {
        for sql in [
            "CREATE TABLE a (x int) ENGINE = InnoDB",
            "CREATE TABLE a (x int) WITHOUT OIDS",
            "SELECT * FROM t LEFT INNER JOIN u",
            "SELECT * FROM t NATURAL JOIN u ON 1",
            "CREATE VIEW v AS SELECT * FROM t USING (a)",
            "CREATE TRIGGER g AFTER INSERT ON t BEGIN DELETE FROM u NOT INDEXED; END",
            "CREATE TRIGGER g AFTER INSERT ON t BEGIN INSERT INTO u VALUES (1) RETURNING a; END",
        ] {
            assert!(is_malformed(sql), "{sql}");
        }
    }

    #[test]
    fn what_sqlite_prepares_is_not_malformed() {
        for sql in [
            "CREATE TABLE a (x int PRIMARY KEY) STRICT, WITHOUT ROWID",
            "CREATE VIEW v AS SELECT * FROM t NATURAL JOIN u ON 1",
            "INSERT INTO t (a, a) VALUES (1, 2)",
        ] {
            assert!(!is_malformed(sql), "{sql}");
        }
    }
}
