//! PostgreSQL's statements, whose values may have the wrong type and whose objects may be needed.

use super::Grammar;

pub const SCHEMA: &str = "
CREATE TYPE mood AS ENUM ('sad', 'fine');
CREATE DOMAIN score AS int;
CREATE TABLE t (
  id serial PRIMARY KEY, n int, big numeric, s text UNIQUE, ok boolean, at timestamptz,
  key uuid, doc jsonb, m mood, list int[], points score
);
CREATE TABLE u (id int REFERENCES t, n int NOT NULL, twice int GENERATED ALWAYS AS (n * 2) STORED);
CREATE FUNCTION f(a int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT a';
CREATE FUNCTION f(a text, b int DEFAULT 0) RETURNS text LANGUAGE sql AS 'SELECT a';
CREATE FUNCTION g(a anyelement, b anyelement) RETURNS anyelement LANGUAGE sql AS 'SELECT a';
CREATE FUNCTION total() RETURNS numeric LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT sum(big) FROM t); END';
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.at := now(); RETURN NEW; END';
CREATE TRIGGER stamp BEFORE INSERT OR UPDATE OF ok ON t FOR EACH ROW EXECUTE FUNCTION stamp();
CREATE VIEW v AS SELECT f(n) AS n, s FROM t;
CREATE POLICY own ON t USING (key IS NULL);
";

pub const GRAMMAR: Grammar = &[
    (
        "case",
        &[
            "<use>\n<use>\n<use>",
            "<change>\n<use>\n<change>\n<use>",
            "<drop>\n<drop>\n<use>\n<change>",
            "<drop>\n<use>\n<use>",
        ],
    ),
    (
        "column",
        &[
            "n", "n", "id", "big", "s", "s", "ok", "at", "key", "doc", "m", "list", "points",
        ],
    ),
    (
        "type",
        &[
            "int",
            "bigint",
            "numeric",
            "text",
            "varchar(9)",
            "boolean",
            "date",
            "uuid",
            "jsonb",
            "mood",
            "score",
            "int[]",
            "float8",
            "intger",
        ],
    ),
    (
        "literal",
        &[
            "1", "1.5", "'1'", "'1'", "'sad'", "'{}'", "'t'", "true", "NULL", "NULL", "now()",
        ],
    ),
    (
        "operator",
        &[
            "=",
            "=",
            "<",
            "+",
            "-",
            "*",
            "||",
            "||",
            "@>",
            "->>",
            "LIKE",
            "IS DISTINCT FROM",
        ],
    ),
    (
        "unary",
        &[
            "f",
            "f",
            "abs",
            "length",
            "lower",
            "round",
            "to_jsonb",
            "cardinality",
            "concat",
            "lenght",
        ],
    ),
    (
        "binary",
        &[
            "coalesce",
            "nullif",
            "greatest",
            "g",
            "f",
            "round",
            "left",
            "array_append",
            "date_trunc",
            "format",
        ],
    ),
    ("value", &["<column>", "<column>", "<literal>"]),
    (
        "expr",
        &[
            "<value>",
            "<value>",
            "(<value> <operator> <value>)",
            "(<column> <operator> <literal>)",
            "<unary>(<expr>)",
            "<binary>(<value>, <value>)",
            "CAST(<expr> AS <type>)",
            "CASE WHEN ok THEN <value> ELSE <value> END",
            "ARRAY[<value>, <value>]",
            "(<column> IN (<literal>, <value>))",
            "(<value> = ANY (list))",
        ],
    ),
    (
        "aggregate",
        &["count", "sum", "max", "avg", "array_agg", "bool_and"],
    ),
    (
        "use",
        &[
            "SELECT <expr> FROM t",
            "SELECT <expr> FROM t",
            "SELECT <expr> FROM t",
            "SELECT 1 FROM t WHERE <column> <operator> <value>",
            "SELECT <column>, <aggregate>(<column>) FROM t GROUP BY <column>",
            "SELECT <value> FROM t UNION ALL SELECT <value> FROM t",
            "SELECT total(), f(1), n FROM v",
            "UPDATE t SET <column> = <expr>",
            "INSERT INTO t (<column>) VALUES (<literal>)",
            "INSERT INTO t DEFAULT VALUES ON CONFLICT (<column>) DO NOTHING",
            "INSERT INTO u (<other>) VALUES (NULL)",
            "INSERT INTO u (n) VALUES (<literal>)",
            "DO $$ DECLARE x <type>; BEGIN PERFORM <unary>(x), <value> FROM t; END $$",
        ],
    ),
    ("other", &["id", "n", "twice"]),
    (
        "change",
        &[
            "ALTER TABLE t ALTER <column> TYPE <type>",
            "ALTER TABLE t ALTER <column> TYPE text USING <expr>",
            "ALTER TABLE t ALTER <column> SET DEFAULT <literal>",
            "ALTER TABLE t RENAME <column> TO extra",
            "ALTER TABLE t ADD extra <type> DEFAULT <literal>",
            "ALTER TABLE t ADD CHECK (<column> <operator> <value>)",
            "ALTER TABLE u ADD parent <type> REFERENCES t (<column>)",
            "ALTER TYPE mood RENAME VALUE 'sad' TO 'low'",
            "CREATE INDEX ON t ((<unary>(<column>)))",
            "CREATE UNIQUE INDEX ON t (<column>)",
            "CREATE VIEW w AS SELECT <expr> AS e FROM t",
            "CREATE OR REPLACE VIEW v AS SELECT n, <value> AS s FROM t",
            "CREATE OR REPLACE FUNCTION f(a <type>) RETURNS <type> LANGUAGE sql AS 'SELECT a'",
        ],
    ),
    (
        "drop",
        &[
            "ALTER TABLE t DROP <column><cascade>",
            "ALTER TABLE t DROP <column><cascade>",
            "ALTER TABLE u DROP <other><cascade>",
            "ALTER TABLE t DROP CONSTRAINT <constraint><cascade>",
            "DROP <object><cascade>",
            "DROP <object><cascade>",
            "DROP <object><cascade>",
        ],
    ),
    (
        "constraint",
        &["t_pkey", "t_s_key", "t_n_check", "u_id_fkey"],
    ),
    (
        "object",
        &[
            "TABLE t",
            "TABLE u",
            "TABLE v",
            "VIEW v",
            "TYPE mood",
            "DOMAIN score",
            "FUNCTION f",
            "FUNCTION f(int)",
            "FUNCTION f(text, int)",
            "FUNCTION stamp",
            "FUNCTION total",
            "TRIGGER stamp ON t",
            "POLICY own ON t",
            "SEQUENCE t_id_seq",
            "INDEX t_s_key",
        ],
    ),
    ("cascade", &["", " CASCADE"]),
];
