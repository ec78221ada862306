//! SQLite's calls, `STRICT` tables and drops, on a schema with a view and a trigger.

use super::Grammar;

pub const SCHEMA: &str = "
CREATE TABLE t (id integer PRIMARY KEY, n int, s text, data blob, extra any) STRICT;
CREATE TABLE log (id int UNIQUE, n int, s text NOT NULL, extra datetime);
CREATE INDEX i ON log (extra);
CREATE VIEW v AS SELECT s FROM t;
CREATE TRIGGER note AFTER INSERT ON t BEGIN INSERT INTO log (n, s) VALUES (new.n, 'added'); END;
";

pub const GRAMMAR: Grammar = &[
    (
        "case",
        &["<use>\n<use>\n<use>", "<change>\n<use>\n<change>\n<use>"],
    ),
    ("table", &["t", "t", "log", "v"]),
    ("column", &["n", "s", "s", "id", "data", "extra"]),
    (
        "type",
        &["int", "integer", "text", "any", "datetime", "varchar(9)"],
    ),
    ("literal", &["1", "'1'", "'one'", "NULL"]),
    (
        "function",
        &[
            "abs", "length", "substr", "coalesce", "max", "round", "replace", "date", "iif",
            "count", "now", "lenght",
        ],
    ),
    (
        "expr",
        &[
            "<column>",
            "<literal>",
            "<function>(<expr>)",
            "<function>(<column>, <expr>)",
            "<function>(<column>, <literal>, <literal>)",
        ],
    ),
    (
        "use",
        &[
            "SELECT <expr> FROM <table>",
            "SELECT <expr> FROM t",
            "INSERT INTO <table> (<column>) VALUES (<literal>)",
            "UPDATE <table> SET <column> = <literal>",
        ],
    ),
    (
        "change",
        &[
            "CREATE TABLE u (a <type> PRIMARY KEY) STRICT",
            "CREATE TABLE u (a <type> PRIMARY KEY AUTOINCREMENT)",
            "ALTER TABLE <table> ADD more <type>",
            "ALTER TABLE <table> ADD more int UNIQUE",
            "ALTER TABLE <table> DROP <column>",
            "ALTER TABLE <table> DROP <column>",
            "ALTER TABLE <table> RENAME <column> TO more",
            "ALTER TABLE <table> RENAME TO u",
            "DROP TABLE <table>",
            "DROP VIEW <table>",
            "DROP TRIGGER note",
            "DROP INDEX i",
        ],
    ),
];
