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
    project.write(
        "planc.toml",
        "allow-differences = [\"drift\", \"down/2: index `x`\", \"table `u` is left\"]",
    );
    for engine in ["sqlite", "postgres"]
        .into_iter()
        .filter(|engine| *engine == "sqlite" || postgres::is_installed())
    {
        let report = project
            .planc(&format!("audit --engine {engine} --report json"))
            .json();
        let failed = report["cases"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|case| case["status"] == "failed");
        // With its table left behind, an up cannot apply again.
        assert_eq!(
            Vec::from_iter(failed.map(|case| &case["name"])),
            ["down/2", "down/3", "down/5"]
        );
    }
}

#[track_caller]
fn expect_no_drift(engine: &str, migration: &str, schema: &str) {
    expect_audit(engine, migration, schema, 0, "2 passed");
}

#[track_caller]
fn expect_drift(engine: &str, migration: &str, schema: &str) {
    expect_audit(engine, migration, schema, 1, "differences:");
}

#[track_caller]
fn expect_audit(engine: &str, migration: &str, schema: &str, status: i32, message: &str) {
    if engine == "sqlite" || postgres::is_installed() {
        let project = project(&format!(
            "//- migrations/1_a.sql\n{migration};\n//- schema.sql\n{schema};"
        ));
        project
            .planc(&format!("audit --engine {engine}"))
            .expect(status, message);
    }
}

fn checked(rule: &str) -> String {
    format!("CREATE TABLE t (a int, b int, c varchar(9), CHECK ({rule}))")
}

fn referring(columns: &str) -> String {
    format!(
        "CREATE TABLE u (id int PRIMARY KEY, n int UNIQUE); CREATE TABLE t (a int REFERENCES u {columns})"
    )
}

/// `c IN ('x', 'y')`, as PostgreSQL prints it.
const DUMPED_LIST: &str = "c::text = ANY ((ARRAY['x'::varchar, 'y'::varchar])::text[])";

#[test]
fn synonyms_of_operators_are_no_drift() {
    expect_no_drift(
        "sqlite",
        &checked("a != 0 AND (b == 1)"),
        &checked("((a <> 0) AND b = 1)"),
    );
}

#[test]
fn parentheses_around_or_are_drift() {
    expect_drift(
        "sqlite",
        &checked("a AND (b OR c)"),
        &checked("a AND b OR c"),
    );
}

#[test]
fn parentheses_after_not_are_drift() {
    expect_drift("sqlite", &checked("NOT (a AND b)"), &checked("NOT a AND b"));
}

#[test]
fn parentheses_inside_between_are_drift() {
    expect_drift(
        "sqlite",
        &checked("a BETWEEN 1 AND (b AND c)"),
        &checked("a BETWEEN 1 AND b AND c"),
    );
}

#[test]
fn operators_in_strings_are_drift() {
    expect_drift("sqlite", &checked("c = '!='"), &checked("c = '<>'"));
}

#[test]
fn parentheses_around_between_are_no_drift() {
    expect_no_drift(
        "sqlite",
        &checked("(a BETWEEN 1 AND 2) AND (b)"),
        &checked("a BETWEEN 1 AND 2 AND b"),
    );
}

#[test]
fn doubled_parentheses_around_or_are_drift() {
    expect_drift(
        "sqlite",
        &checked("a AND ((b OR c))"),
        &checked("a AND b OR c"),
    );
}

#[test]
fn predicates_on_a_column_named_case_are_drift() {
    expect_drift(
        "sqlite",
        r#"CREATE TABLE t ("case" int); CREATE INDEX i ON t ("case") WHERE "case" = 1"#,
        r#"CREATE TABLE t ("case" int); CREATE INDEX i ON t ("case") WHERE "case" = 2"#,
    );
}

#[test]
fn aliases_named_asc_are_drift() {
    expect_drift(
        "sqlite",
        "CREATE VIEW v AS SELECT 1 , 2",
        r#"CREATE VIEW v AS SELECT 1 "asc", 2"#,
    );
}

#[test]
fn bare_defaults_in_another_case_are_drift() {
    expect_drift(
        "sqlite",
        "CREATE TABLE t (a text DEFAULT Active)",
        "CREATE TABLE t (a text DEFAULT active)",
    );
}

#[test]
fn parentheses_around_a_default_are_no_drift() {
    expect_no_drift(
        "sqlite",
        "CREATE TABLE t (a int DEFAULT 0)",
        "CREATE TABLE t (a int DEFAULT (0))",
    );
}

#[test]
fn null_defaults_are_no_drift() {
    expect_no_drift(
        "sqlite",
        "CREATE TABLE t (a text )",
        "CREATE TABLE t (a text DEFAULT NULL)",
    );
}

#[test]
fn spellings_of_a_foreign_key_are_no_drift() {
    expect_no_drift(
        "sqlite",
        "CREATE TABLE U (Id int, PRIMARY KEY (Id DESC)); CREATE TABLE t (a int REFERENCES `U` ON UPDATE SET NULL ON DELETE CASCADE)",
        r#"CREATE TABLE U (Id int, PRIMARY KEY (Id DESC)); CREATE TABLE t (a int REFERENCES u ("Id") ON DELETE CASCADE ON UPDATE SET NULL)"#,
    );
}

#[test]
fn implied_key_columns_are_no_drift() {
    expect_no_drift("sqlite", &referring(""), &referring("(id)"));
}

#[test]
fn other_key_columns_are_drift() {
    expect_drift("sqlite", &referring(""), &referring("(n)"));
}

#[test]
fn dumped_lists_are_no_drift() {
    expect_no_drift(
        "postgres",
        &checked(DUMPED_LIST),
        &checked("c IN ('x', 'y')"),
    );
}

#[test]
fn dumped_lists_of_other_values_are_drift() {
    expect_drift(
        "postgres",
        &checked(DUMPED_LIST),
        &checked("c IN ('x', 'z')"),
    );
}

#[test]
fn bounds_written_as_between_are_no_drift() {
    expect_no_drift(
        "postgres",
        &checked("a >= 1 AND a <= 2 AND b > 0"),
        &checked("a BETWEEN 1 AND 2 AND b > 0"),
    );
}

#[test]
fn added_unnamed_checks_are_drift() {
    expect_drift(
        "postgres",
        "CREATE TABLE t (a int, b int,  CHECK (a <> b))",
        "CREATE TABLE t (a int, b int, CHECK (a + b > 0), CHECK (a <> b))",
    );
}

#[test]
fn other_casts_in_a_view_are_drift() {
    expect_drift(
        "postgres",
        "CREATE VIEW v AS SELECT 'x'::text AS a",
        "CREATE VIEW v AS SELECT 'x'::varchar AS a",
    );
}

#[test]
fn defaults_of_a_retyped_column_are_no_drift() {
    expect_no_drift(
        "postgres",
        "CREATE TABLE t (a varchar DEFAULT 'x'); ALTER TABLE t ALTER a TYPE text",
        "CREATE TABLE t (a text DEFAULT 'x')",
    );
}
