//! An audit reports each fault once, and never hides one.

use crate::support::{postgres, project};

const BROKEN_IN_THE_MIDDLE: &str = r#"//- migrations/1_a.up.sql
CREATE TABLE a (id int);
//- migrations/1_a.down.sql
DROP TABLE a;
//- migrations/2_b.up.sql
CREATE TABLE b (id int);
INSERT INTO missing VALUES (1);
//- migrations/2_b.down.sql
DROP TABLE b;
//- migrations/3_c.up.sql
CREATE TABLE c (id int);
//- migrations/3_c.down.sql
DROP TABLE c;
//- migrations/4_d.up.sql
CREATE TABLE d (id int);
//- migrations/4_d.down.sql
-- There is no way back.
//- migrations/5_e.up.sql
CREATE TABLE e (id int);
//- a.test.hcl
test "migrate" "fails one" {
  migrate { to = 3 }
}
test "migrate" "fails too" {
  migrate { to = 4 }
}
"#;

#[test]
fn a_broken_migration_is_one_failure() {
    let project = project(BROKEN_IN_THE_MIDDLE);
    project
        .planc("audit")
        .expect(1, "1 passed, 1 failed, 3 skipped")
        .expect(1, "up  migrations/2_b.up.sql:1")
        .expect(1, "2 cases skipped")
        .expect(1, "2 migrations with no down");

    let report = project.planc("audit --report json").json();
    assert_eq!(report["migrations_without_down"], 2);
    assert_eq!(report["cases"][0]["file"], "migrations/2_b.up.sql");
    assert_eq!(
        report["cases"][3]["reason"],
        "`migrations/2_b.up.sql` does not apply: no such table: missing"
    );
}

#[test]
fn without_up_the_first_case_behind_a_broken_migration_fails() {
    project(BROKEN_IN_THE_MIDDLE)
        .planc("audit --run down")
        .expect(1, "1 passed, 1 failed, 1 skipped");
}

#[test]
fn written_cases_behind_a_broken_migration_all_fail() {
    project(BROKEN_IN_THE_MIDDLE)
        .planc("run")
        .expect(1, "2 failed");
}

#[test]
fn a_foreign_migration_is_one_failure() {
    let project = project(
        "//- migrations/1_a.go
package migrations
//- migrations/2_b.sql
-- +goose Up
CREATE TABLE b (id int);
-- +goose Down
DROP TABLE b;
",
    );
    project.planc("audit").expect(1, "1 failed, 2 skipped");
}

#[test]
fn a_mistake_in_one_directory_does_not_stop_the_others() {
    let project = project(
        "//- one/migrations/1_a.sql
-- atlas:txmode sometimes

CREATE TABLE a (id int);
//- two/migrations/1_a.sql
CREATE TABLE a (id int);
",
    );
    project
        .planc("audit")
        .expect(1, "1 passed, 1 failed")
        .expect(1, "`atlas:txmode` cannot be `sometimes`");
    project.planc("audit one").expect(2, "");
}

#[test]
fn a_mistake_in_a_directorys_config_does_not_stop_the_others() {
    project(
        "//- one/flyway.toml
[flyway
//- one/migrations/V1__a.sql
CREATE TABLE a (id int);
//- two/migrations/1_a.sql
CREATE TABLE a (id int);
",
    )
    .planc("audit")
    .expect(1, "1 passed, 1 failed");
}

#[test]
fn a_file_that_cannot_be_read_does_not_stop_other_directories() {
    let project = project(
        "//- one/migrations/1_a.sql
CREATE TABLE a (id int);
//- two/migrations/1_a.sql
CREATE TABLE a (id int);
",
    );
    std::os::unix::fs::symlink("gone", project.path("one/migrations/2_b.sql")).unwrap();
    project
        .planc("audit")
        .expect(1, "1 passed, 1 failed")
        .expect(1, "2_b.sql");
    project.planc("audit one").expect(2, "2_b.sql");
}

#[test]
fn the_time_of_up_includes_its_migrations() {
    if postgres::is_installed() {
        let project = project("//- migrations/1_a.sql\nSELECT pg_sleep(0.3);\n");
        let report = project
            .planc("audit --engine postgres --report json")
            .json();
        assert!(report["cases"][0]["duration_ms"].as_u64().unwrap() >= 300);
    }
}
