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
