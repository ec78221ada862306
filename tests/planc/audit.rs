//! `planc audit`.

use crate::support::{postgres, project};

const PROJECT: &str = r#"//- migrations/1_a.up.sql
CREATE TABLE t (a int, b int);
CREATE INDEX x ON t (a);
//- migrations/1_a.down.sql
DROP TABLE t;
//- migrations/2_loses.up.sql
DROP INDEX x;
//- migrations/2_loses.down.sql
SELECT 1;
//- migrations/3_breaks.up.sql
UPDATE t SET a = 1;
//- migrations/3_breaks.down.sql
DROP TABLE missing;
//- migrations/4_reorders.up.sql
ALTER TABLE t DROP COLUMN a;
//- migrations/4_reorders.down.sql
ALTER TABLE t ADD COLUMN a int;
//- migrations/5_leaves.up.sql
CREATE TABLE u (a int NOT NULL);
//- migrations/5_leaves.down.sql
SELECT 1;
//- schema.sql
CREATE TABLE t (b int, c int);
CREATE TABLE u (a int);
//- a.test.hcl
test "migrate" "rows" {
  migrate { to = 3 }
  exec { sql = "INSERT INTO t VALUES (1, 2)" }
  migrate { to = 4 }
}
"#;

#[test]
fn each_faulty_down_is_named() {
    let project = project(PROJECT);
    insta::assert_snapshot!(project.planc("audit --jobs 1").transcript());
    project
        .write("planc.toml", "allow-differences = [\"drift\", \"down/2: index `x`\", \"table `u` is left\"]");
    for engine in
        ["sqlite", "postgres"].into_iter().filter(|engine| *engine == "sqlite" || postgres::is_installed())
    {
        let report = project.planc(&format!("audit --engine {engine} --report json")).json();
        let failed = report["cases"].as_array().unwrap().iter().filter(|case| case["passed"] == false);
        // With its table left behind, an up cannot apply again.
        assert_eq!(Vec::from_iter(failed.map(|case| &case["name"])), ["down/2", "down/3", "down/5"]);
    }
    crate::support::project("").planc("audit").expect(2, "found no migrations");
}

#[test]
fn only_meaning_drifts() {
    let check = |rule| format!("CREATE TABLE t (a int, b int, c varchar(9), CHECK ({rule}))");
    let keyed = |key| {
        format!(
            "CREATE TABLE u (id int PRIMARY KEY, n int UNIQUE); CREATE TABLE t (a int REFERENCES u {key})"
        )
    };
    let both = |one: &str, other: &str, around: &str| [one, other].map(|part| around.replace('?', part));
    let mut pairs = vec![
        ("sqlite", 0, [check("a != 0 AND (b == 1)"), check("((a <> 0) AND b = 1)")]),
        ("sqlite", 1, [check("a AND (b OR c)"), check("a AND b OR c")]),
        ("sqlite", 1, [check("NOT (a AND b)"), check("NOT a AND b")]),
        ("sqlite", 1, [check("a BETWEEN 1 AND (b AND c)"), check("a BETWEEN 1 AND b AND c")]),
        ("sqlite", 1, [check("c = '!='"), check("c = '<>'")]),
        ("sqlite", 0, [check("(a BETWEEN 1 AND 2) AND (b)"), check("a BETWEEN 1 AND 2 AND b")]),
        ("sqlite", 1, [check("a AND ((b OR c))"), check("a AND b OR c")]),
        (
            "sqlite",
            1,
            both("1", "2", r#"CREATE TABLE t ("case" int); CREATE INDEX i ON t ("case") WHERE "case" = ?"#),
        ),
        ("sqlite", 1, both("", r#""asc""#, "CREATE VIEW v AS SELECT 1 ?, 2")),
        ("sqlite", 1, both("Active", "active", "CREATE TABLE t (a text DEFAULT ?)")),
        ("sqlite", 0, both("0", "(0)", "CREATE TABLE t (a int DEFAULT ?)")),
        ("sqlite", 0, both("", "DEFAULT NULL", "CREATE TABLE t (a text ?)")),
        (
            "sqlite",
            0,
            both(
                "`U` ON UPDATE SET NULL ON DELETE CASCADE",
                r#"u ("Id") ON DELETE CASCADE ON UPDATE SET NULL"#,
                "CREATE TABLE U (Id int, PRIMARY KEY (Id DESC)); CREATE TABLE t (a int REFERENCES ?)",
            ),
        ),
        ("sqlite", 0, [keyed(""), keyed("(id)")]),
        ("sqlite", 1, [keyed(""), keyed("(n)")]),
    ];
    let dumped = "c::text = ANY ((ARRAY['x'::varchar, 'y'::varchar])::text[])";
    if postgres::is_installed() {
        pairs.extend([
            ("postgres", 0, [check(dumped), check("c IN ('x', 'y')")]),
            ("postgres", 1, [check(dumped), check("c IN ('x', 'z')")]),
            ("postgres", 0, [check("a >= 1 AND a <= 2 AND b > 0"), check("a BETWEEN 1 AND 2 AND b > 0")]),
            (
                "postgres",
                1,
                both("", "CHECK (a + b > 0),", "CREATE TABLE t (a int, b int, ? CHECK (a <> b))"),
            ),
            ("postgres", 1, both("text", "varchar", "CREATE VIEW v AS SELECT 'x'::? AS a")),
            (
                "postgres",
                0,
                both(
                    "varchar DEFAULT 'x'); ALTER TABLE t ALTER a TYPE text",
                    "text DEFAULT 'x')",
                    "CREATE TABLE t (a ?",
                ),
            ),
        ]);
    }
    for (engine, status, [migration, schema]) in pairs {
        project(&format!("//- migrations/1_a.sql\n{migration};\n//- schema.sql\n{schema};"))
            .planc(&format!("audit --engine {engine}"))
            .expect(status, ["2 passed", "differences:"][status as usize]);
    }
}
