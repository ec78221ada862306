//! What goose, dbmate, golang-migrate, Diesel and Atlas give a migration: a table and functions.

use crate::support::{postgres, project};

fn engines() -> Vec<&'static str> {
    if postgres::is_installed() {
        vec!["sqlite", "postgres"]
    } else {
        vec!["sqlite"]
    }
}

/// The migrations make the table `t`. No comparison and no mutant may count the version table.
#[track_caller]
fn expect_records(migrations: &str, query: &str, output: &str) {
    let project = project(&format!(
        r#"{migrations}
//- schema.sql
CREATE TABLE t (a int NOT NULL);
//- a.test.hcl
test "migrate" "records" {{
  migrate {{ to = "latest" }}
  exec {{
    sql    = "{query}"
    output = "{output}"
  }}
}}
test "schema" "nulls" {{
  catch {{ sql = "INSERT INTO t VALUES (NULL)" }}
}}
"#
    ));
    for engine in engines() {
        project
            .planc(&format!("run --engine {engine}"))
            .expect(0, "2 passed");
        project
            .planc(&format!("audit --engine {engine}"))
            .expect(0, "3 passed");
        // The one mutant of `t` is caught. One of the version table would survive.
        let mutate = format!("mutate --engine {engine} --schema-file migrations --report json");
        let report = project.planc(&mutate).json();
        assert_eq!(report["mutants"].as_array().unwrap().len(), 1, "{report}");
    }
}

#[test]
fn goose_has_its_table() {
    expect_records(
        "//- migrations/007_a.sql
-- +goose Up
CREATE TABLE t (a int NOT NULL);
-- +goose Down
DROP TABLE t;",
        "SELECT count(*), max(version_id) FROM goose_db_version WHERE is_applied",
        "2,7",
    );
}

#[test]
fn dbmate_has_its_table() {
    expect_records(
        "//- migrations/007_a.sql
-- migrate:up
CREATE TABLE t (a int NOT NULL);
CREATE INDEX by_version ON schema_migrations (version);
-- migrate:down
DROP INDEX by_version;
DROP TABLE t;",
        "SELECT version FROM schema_migrations",
        "007",
    );
}

#[test]
fn golang_migrate_has_one_row() {
    expect_records(
        "//- migrations/001_a.up.sql
CREATE TABLE t (a int NOT NULL);
//- migrations/001_a.down.sql
DROP TABLE t;
//- migrations/007_b.up.sql
SELECT 1;",
        "SELECT version FROM schema_migrations WHERE NOT dirty",
        "7",
    );
}

#[test]
fn diesel_has_its_table() {
    expect_records(
        "//- migrations/2024-01-01-000000_a/up.sql
CREATE TABLE t (a int NOT NULL);
//- migrations/2024-01-01-000000_a/down.sql
DROP TABLE t;",
        "SELECT version FROM __diesel_schema_migrations WHERE run_on IS NOT NULL",
        "20240101000000",
    );
}

#[test]
fn atlas_has_its_table() {
    expect_records(
        "//- migrations/7_a.sql
-- atlas:txtar

-- migration.sql --
CREATE TABLE t (a int NOT NULL);
-- down.sql --
DROP TABLE t;",
        "SELECT version, description FROM atlas_schema_revisions",
        "7,a",
    );
}

#[test]
fn the_schema_of_atlas_revisions_is_no_drift() {
    let project = project(
        "//- migrations/1_a.sql
-- atlas:txmode file

CREATE TABLE t (a int);
SELECT version FROM atlas_schema_revisions.atlas_schema_revisions;
//- schema.sql
CREATE TABLE t (a int);
",
    );
    if postgres::is_installed() {
        project
            .planc("audit --engine postgres")
            .expect(0, "2 passed");
    }
}

#[test]
fn a_runner_of_the_projects_own_keeps_its_table() {
    let project = project(
        "//- migrations/1_a.up.sql
CREATE TABLE schema_migrations (name text);
",
    );
    project.planc("audit").expect(0, "1 passed");
    project.write(
        "go.mod",
        "require github.com/golang-migrate/migrate/v4 v4.18.1\n",
    );
    project.planc("audit").expect(1, "already exists");
}

#[test]
fn diesel_keeps_updated_at_current() {
    let project = project(
        r#"//- migrations/2024-01-01-000000_a/up.sql
CREATE TABLE t (id integer primary key, updated_at timestamp);
SELECT diesel_manage_updated_at('t');
//- a.test.hcl
test "migrate" "only an update sets it" {
  migrate { to = "latest" }
  exec { sql = "INSERT INTO t (id) VALUES (1), (2)" }
  exec { sql = "UPDATE t SET id = 3 WHERE id = 2" }
  exec {
    sql    = "SELECT id FROM t WHERE updated_at IS NOT NULL"
    output = "3"
  }
}
"#,
    );
    project.expect_verdicts_on_both_engines();
}

#[test]
fn a_row_is_recorded_whatever_search_path_a_migration_leaves() {
    let project = project(
        "//- migrations/1_a.up.sql
SELECT count(*) FROM schema_migrations;
SELECT pg_catalog.set_config('search_path', '', false);
",
    );
    if postgres::is_installed() {
        project
            .planc("audit --engine postgres")
            .expect(0, "1 passed");
    }
}

#[test]
fn a_trigger_on_diesels_table_does_not_stop_the_records() {
    let project = project(
        "//- migrations/1_a/up.sql
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'guarded'; END $$;
CREATE TRIGGER guard BEFORE INSERT ON __diesel_schema_migrations EXECUTE FUNCTION refuse();
",
    );
    if postgres::is_installed() {
        project
            .planc("audit --engine postgres")
            .expect(0, "1 passed");
        let insert = "INSERT INTO __diesel_schema_migrations (version) VALUES ('9');";
        project.write("migrations/2_b/up.sql", insert);
        project
            .planc("audit --engine postgres")
            .expect(1, "guarded");
    }
}

#[test]
fn a_table_that_no_sql_names_is_no_drift() {
    if !postgres::is_installed() {
        return;
    }
    let sql = "CREATE TABLE t (a int); GRANT SELECT ON ALL TABLES IN SCHEMA public TO PUBLIC;";
    let project = project(&format!(
        "//- migrations/1_a.sql\n{sql}\n//- schema.sql\n{sql}"
    ));
    for format in ["atlas", "sqlx", "node-pg-migrate", "tern"] {
        project
            .planc(&format!("audit --engine postgres --dir-format {format}"))
            .expect(0, "2 passed");
    }
}
