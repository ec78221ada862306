//! Where squawk refuses SQL that PostgreSQL accepts. In a routine's body such SQL is unread, since
//! calling it malformed would be a false alarm.

use crate::text::Token;

/// The first words of the statements other than queries. squawk lacks some forms of many of them,
/// such as `ALTER INDEX … OWNER TO` and `ADD COLUMN … STORAGE`.
const COMMANDS: [&str; 45] = [
    "abort",
    "alter",
    "analyse",
    "analyze",
    "begin",
    "call",
    "checkpoint",
    "close",
    "cluster",
    "comment",
    "commit",
    "copy",
    "create",
    "deallocate",
    "declare",
    "discard",
    "do",
    "drop",
    "end",
    "execute",
    "explain",
    "fetch",
    "grant",
    "import",
    "listen",
    "load",
    "lock",
    "move",
    "notify",
    "prepare",
    "reassign",
    "refresh",
    "reindex",
    "release",
    "reset",
    "revoke",
    "rollback",
    "savepoint",
    "security",
    "set",
    "show",
    "start",
    "truncate",
    "unlisten",
    "vacuum",
];

const QUERY_STARTS: [&str; 4] = ["select", "with", "values", "table"];

/// Whether a message of squawk's is about a token that does not fit. Its other messages include
/// checks that the server makes only when the statement runs, or not at all.
pub(super) fn is_grammar_error(message: &str) -> bool {
    let openings = ["expected", "unexpected", "missing"];
    openings.iter().any(|opening| message.starts_with(opening))
}

/// Whether the server may accept the statement that squawk refuses at the byte `at`.
pub(super) fn may_be_gap(tokens: &[Token], at: usize) -> bool {
    let mut statements = tokens.split_inclusive(|token| token.is(";"));
    let refused = statements.rfind(|statement| statement[0].offset < at);
    let Some(statement) = refused.or(tokens.get(..1)) else {
        return true;
    };
    statement[0].is_any(&COMMANDS)
        || has_postfix_operator(statement)
        || has_keyword_as_name(statement)
        || statement.windows(3).any(is_gap_in_query)
}

/// Whether there is a `!` that starts no `!=` or `!~`, which is an operator of PostgreSQL 13.
fn has_postfix_operator(tokens: &[Token]) -> bool {
    tokens.iter().enumerate().any(|(index, token)| {
        let next = tokens.get(index + 1);
        token.is("!") && !next.is_some_and(|next| next.is_any(&["=", "~"]))
    })
}

/// Whether a word is a name here that squawk always takes for a keyword.
fn has_keyword_as_name(tokens: &[Token]) -> bool {
    tokens.iter().enumerate().any(|(index, token)| {
        let next = tokens.get(index + 1).map_or(";", |next| next.text);
        let next = next.to_ascii_lowercase();
        if token.is_any(&["between", "in"]) {
            matches!(next.as_str(), "from" | "," | ")" | ";")
        } else if token.is("recursive") {
            matches!(next.as_str(), "as" | "(")
        } else {
            token.is_any(&["cube", "rollup"]) && next != "("
        }
    })
}

fn is_gap_in_query(tokens: &[Token]) -> bool {
    let [first, second, third] = tokens else {
        return false;
    };
    // `((SELECT 1) LIMIT 1)`, or `ARRAY((SELECT 1) UNION …)`.
    let is_nested_query = first.is("(") && second.is("(") && third.is_any(&QUERY_STARTS);
    // `SET (a, b) = (VALUES …)`
    let is_assigned_query = first.is("=") && second.is("(") && third.is_any(&QUERY_STARTS[1..]);
    // `a COLLATE "C" BETWEEN …`
    let is_collated = first.is("collate");
    is_nested_query || is_assigned_query || is_collated
}

/// Whether the server may split some code into other tokens than planc does: a backslash escapes a
/// quote while `standard_conforming_strings` is off, and `U&` starts a name or a string.
pub(super) fn has_doubtful_quoting(code: &str) -> bool {
    let marks = ["\\'", "U&'", "u&'", "U&\"", "u&\""];
    marks.iter().any(|mark| code.contains(mark))
}
