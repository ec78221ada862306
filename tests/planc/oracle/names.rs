//! Statements for both engines, whose tables and columns may not exist or may be out of scope.

use super::Grammar;

pub const SCHEMA: &str = "
CREATE TABLE a (id int PRIMARY KEY, x int, y int);
CREATE TABLE b (id int PRIMARY KEY, x int, z int);
CREATE INDEX i ON b (z);
";

pub const GRAMMAR: Grammar = &[
    (
        "case",
        &[
            "<create>\n<change>\n<statement>\n<statement>\n<statement>",
            "<create>\n<statement>\n<statement>\n<statement>\n<statement>",
        ],
    ),
    (
        "create",
        &["CREATE TABLE c (id int PRIMARY KEY, x2 int, <own> int)"],
    ),
    ("own", &["x", "x", "y", "z", "X", "\"y\"", "\"Z\"", "n"]),
    (
        "table",
        &["a", "a", "b", "b", "c", "A", "\"b\"", "\"C\"", "v", "d"],
    ),
    (
        "column",
        &["id", "id", "x", "x", "y", "z", "X", "\"y\"", "\"Z\"", "n"],
    ),
    ("name", &["a", "b", "c", "p", "q"]),
    ("index", &["i", "j", "a_x_idx", "a_pkey"]),
    (
        "ref",
        &["<column>", "<column>", "id", "<name>.<column>", "1"],
    ),
    (
        "expr",
        &[
            "<ref>",
            "<ref>",
            "<ref>",
            "<ref> + <ref>",
            "coalesce(<ref>, 0)",
            "CASE WHEN <test> THEN <ref> END",
            "CAST(<ref> AS int)",
            "(<scalar>)",
        ],
    ),
    (
        "test",
        &[
            "<ref> = <ref>",
            "<ref> IS NULL",
            "<ref> IN (<scalar>)",
            "EXISTS (SELECT 1 FROM <source> WHERE <ref> = <ref>)",
            "1 = 1",
        ],
    ),
    ("scalar", &["SELECT max(<ref>) FROM <source>"]),
    (
        "source",
        &[
            "<table>",
            "<table>",
            "a",
            "<table> p",
            "<table> AS q",
            "(SELECT <item>, <item> FROM <table>) p",
            "(SELECT * FROM <from>) q",
        ],
    ),
    (
        "from",
        &[
            "<source>",
            "<source>",
            "<source>",
            "<source>, <source>",
            "<source> JOIN <source> ON <test>",
            "<source> LEFT JOIN <source> USING (<column>)",
            "<source> NATURAL JOIN <source>",
            "<source> JOIN <source> ON <test> CROSS JOIN <source>",
        ],
    ),
    (
        "item",
        &[
            "<expr>",
            "<ref>",
            "id",
            "<expr> AS <column>",
            "*",
            "<name>.*",
        ],
    ),
    (
        "select",
        &[
            "SELECT <item> FROM <from>",
            "SELECT <item>, <item> FROM <from> WHERE <test>",
            "SELECT <ref> AS n FROM <from> ORDER BY <ref>",
            "SELECT <ref> AS n, count(*) FROM <from> GROUP BY <ref> HAVING <test>",
            "SELECT id FROM <from> UNION SELECT <ref> FROM <from> ORDER BY <column>",
            "WITH <name> AS (SELECT <item> FROM <from>) SELECT <item> FROM <from>",
            "WITH <name>(n) AS (SELECT <ref> FROM <table>) SELECT <item> FROM <from>",
            "WITH RECURSIVE p AS (SELECT 1 AS n UNION SELECT <ref> FROM p WHERE <test>) SELECT <item> FROM p",
            "SELECT sum(<ref>) OVER (PARTITION BY <ref>) FROM <from>",
        ],
    ),
    ("returning", &["", "", " RETURNING <item>"]),
    (
        "statement",
        &[
            "<select>",
            "<select>",
            "<select>",
            "<select>",
            "<select>",
            "<select>",
            "INSERT INTO <table> VALUES (1, 2)<returning>",
            "INSERT INTO <table> (id, <column>) VALUES (3, 4)<returning>",
            "INSERT INTO <table> <select>",
            "INSERT INTO <table> (id) VALUES (5) ON CONFLICT (id) DO UPDATE SET <column> = <ref> + excluded.<column>",
            "UPDATE <table> SET <column> = <expr> WHERE <test><returning>",
            "UPDATE <table> AS p SET <column> = <ref> FROM <source> WHERE <test>",
            "DELETE FROM <table> WHERE <test><returning>",
            "<change>",
            "<change>",
        ],
    ),
    (
        "change",
        &[
            "CREATE TABLE <table> (id int PRIMARY KEY, <column> int CHECK (<column> > 0))",
            "CREATE TABLE IF NOT EXISTS <table> (id int, n int REFERENCES <table>)",
            "CREATE TEMP TABLE <table> (id int, z int)",
            "CREATE TABLE d AS <select>",
            "CREATE VIEW v AS <select>",
            "DROP TABLE <table>",
            "DROP VIEW IF EXISTS v",
            "ALTER TABLE <table> ADD <column> int",
            "ALTER TABLE <table> DROP COLUMN <column>",
            "ALTER TABLE <table> RENAME <column> TO <column>",
            "ALTER TABLE <table> RENAME TO <table>",
            "CREATE INDEX <index> ON <table> (<column>)",
            "CREATE UNIQUE INDEX IF NOT EXISTS <index> ON <table> ((<column> + 1))",
            "DROP INDEX <index>",
            "BEGIN; <change>; ROLLBACK",
            "BEGIN; SAVEPOINT s; <change>; ROLLBACK TO s; <change>; COMMIT",
        ],
    ),
];
