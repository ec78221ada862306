//! Each format runs as its production tool would, and `check` foresees it.

use crate::support::{Project, postgres, project};

fn migrating(files: &str, last_step: &str) -> Project {
    let project = project(&files.replace("//- ", "//- migrations/"));
    project.write("a.test.hcl", format!("test \"migrate\" \"a\" {{\n  migrate {{ to = \"latest\" }}\n  assert {{ sql = {last_step:?} }}\n}}\n"));
    project
}

/// `check` and `run` both pass.
#[track_caller]
fn expect_accepted(engine: &str, files: &str) {
    expect_agreement(engine, files, 0, "no errors");
}

/// `check` and `run` both fail, and `check` says `complaint`.
#[track_caller]
fn expect_refused(engine: &str, files: &str, complaint: &str) {
    expect_agreement(engine, files, 1, complaint);
}

#[track_caller]
fn expect_agreement(engine: &str, files: &str, status: i32, message: &str) {
    let project = migrating(files, "SELECT 1");
    project
        .planc(&format!("check --engine {engine}"))
        .expect(status, message);
    if engine == "sqlite" || postgres::is_installed() {
        project
            .planc(&format!("run --engine {engine}"))
            .expect(status, "");
    }
}

/// The directory leaves a 1 in `t.a`, with either kind of line ending.
#[track_caller]
fn expect_ups_in_order(flags: &str, files: &str) {
    let project = migrating(files, "SELECT a FROM t");
    project
        .planc(&format!("check --deny warnings {flags}"))
        .expect(0, "no errors");
    project.expect_verdicts(flags);
    let with_crlf = files.replace('\n', "\r\n").replace(".sql\r", ".sql");
    migrating(&with_crlf, "SELECT a FROM t").expect_verdicts(flags);
}

#[test]
fn golang_migrate_runs_its_ups_in_order() {
    expect_ups_in_order(
        "",
        "//- 2_a.up.sql
CREATE TABLE t (a int);
//- 2_a.down.sql
DROP TABLE t;
//- 10_b.up.sql
INSERT INTO t VALUES (1);
",
    );
}

#[test]
fn ptah_runs_its_ups_in_order() {
    expect_ups_in_order(
        "",
        "//- 0000000001_a.up.sql
CREATE TABLE t (a int);
//- 0000000001_a.down.sql
DROP TABLE t;
//- sub/0000000002_b.up.sql
-- +ptah check assert=\"SELECT 2\"
INSERT INTO t VALUES (1);
//- sub/0000000002_b.down.sql
",
    );
}

#[test]
fn goose_runs_its_ups_in_order() {
    expect_ups_in_order(
        "",
        "//- 2_a.sql
-- +goose Up
CREATE TABLE t (a int);
-- +goose Down
DROP TABLE t;
//- 10_b.sql
-- +goose up
-- +goose StatementBegin
INSERT INTO t VALUES (1);
-- +goose StatementEnd
",
    );
}

#[test]
fn dbmate_runs_its_ups_in_order() {
    expect_ups_in_order(
        "",
        "//- 1_a.sql
-- migrate:up
CREATE TABLE t (a int);
-- migrate:down
DROP TABLE t;
//- 2_b.sql
-- migrate:up transaction:false
INSERT INTO t VALUES (1);
-- migrate:down
",
    );
}

#[test]
fn flyway_runs_its_ups_in_order() {
    expect_ups_in_order(
        "--var n=2",
        "//- V1.9__a.sql
CREATE TABLE t (a int);
//- U1.9__a.sql
DROP TABLE t;
//- sub/V1_10__b.sql
INSERT INTO t VALUES (${n});
//- R__fix.sql
UPDATE t SET a = a - 1;
",
    );
}

#[test]
fn liquibase_runs_its_ups_in_order() {
    expect_ups_in_order(
        "",
        "//- 1_a.sql
--liquibase formatted sql
--changeset me:1
CREATE TABLE t (a int);
--rollback DROP TABLE t;
--changeset me:2 dbms:oracle
DROP TABLE t;
--changeset me:3
INSERT INTO t VALUES (1);
",
    );
}

#[test]
fn diesel_runs_its_ups_in_order() {
    expect_ups_in_order(
        "",
        "//- 20240102_a/up.sql
CREATE TABLE t (a int);
//- 20240102_a/down.sql
DROP TABLE t;
//- 2024-01-03_b/up.sql
INSERT INTO t VALUES (1);
",
    );
}

#[test]
fn golang_migrate_runs_a_concurrent_index_that_is_alone() {
    let files = "//- 1_t.up.sql
CREATE TABLE t (a int, b int);
//- 2_i.up.sql
CREATE INDEX CONCURRENTLY ia ON t(a);
";
    expect_accepted("postgres", files);
}

#[test]
fn golang_migrate_fails_on_two_concurrent_indexes() {
    let files = "//- 1_t.up.sql
CREATE TABLE t (a int, b int);
//- 2_i.up.sql
CREATE INDEX CONCURRENTLY ia ON t(a);
CREATE INDEX CONCURRENTLY ib ON t(b);
";
    expect_refused("postgres", files, "cannot run inside a transaction");
}

#[test]
fn dbmate_fails_on_two_concurrent_indexes() {
    let files = "//- 1_t.sql
-- migrate:up
CREATE TABLE t (a int, b int);
-- migrate:down
-- migrate:up transaction:false
CREATE INDEX CONCURRENTLY ia ON t(a);
CREATE INDEX CONCURRENTLY ib ON t(b);
-- migrate:down
";
    expect_refused("postgres", files, "cannot run inside a transaction");
}

#[test]
fn diesel_runs_a_concurrent_index_with_no_transaction() {
    let files = "//- 1_t/up.sql
CREATE TABLE t (a int, b int);
//- 2_i/up.sql
CREATE INDEX CONCURRENTLY ia ON t(a);
//- 2_i/metadata.toml
run_in_transaction = false
";
    expect_accepted("postgres", files);
}

#[test]
fn diesel_fails_on_a_concurrent_index_by_default() {
    let files = "//- 1_t/up.sql
CREATE TABLE t (a int, b int);
//- 2_i/up.sql
CREATE INDEX CONCURRENTLY ia ON t(a);
";
    expect_refused("postgres", files, "cannot run inside a transaction");
}

#[test]
fn goose_runs_concurrent_indexes_with_no_transaction() {
    let files = "//- 1_t.sql
-- +goose NO TRANSACTION
-- +goose Up
CREATE TABLE t (a int, b int);
CREATE INDEX CONCURRENTLY ia ON t(a);
CREATE INDEX CONCURRENTLY ib ON t(b);
";
    expect_accepted("postgres", files);
}

#[test]
fn goose_fails_on_a_concurrent_index_by_default() {
    let files = "//- 1_t.sql
-- +goose Up
CREATE TABLE t (a int, b int);
CREATE INDEX CONCURRENTLY ia ON t(a);
";
    expect_refused("postgres", files, "cannot run inside a transaction");
}

#[test]
fn flyway_runs_concurrent_indexes_that_are_alone() {
    let files = "//- V1__t.sql
CREATE TABLE t (a int, b int);
//- V2__i.sql
CREATE INDEX CONCURRENTLY ia ON t(a);
CREATE INDEX CONCURRENTLY ib ON t(b);
";
    expect_accepted("postgres", files);
}

#[test]
fn flyway_refuses_a_mixed_file() {
    let files = "//- V1__t.sql
CREATE TABLE t (a int, b int);
CREATE INDEX CONCURRENTLY ia ON t(a);
CREATE INDEX CONCURRENTLY ib ON t(b);
";
    expect_refused("postgres", files, "Flyway refuses a file that mixes");
}

#[test]
fn flyway_runs_a_mixed_file_with_no_transaction() {
    let files = "//- V1__t.sql
CREATE TABLE t (a int, b int);
CREATE INDEX CONCURRENTLY ia ON t(a);
CREATE INDEX CONCURRENTLY ib ON t(b);
//- V1__t.sql.conf
executeInTransaction=false
";
    expect_accepted("postgres", files);
}

#[test]
fn liquibase_runs_concurrent_indexes_with_no_transaction() {
    let files = "//- 1.sql
--liquibase formatted sql
--changeset a:1 runInTransaction:false
CREATE TABLE t (a int, b int);
CREATE INDEX CONCURRENTLY ia ON t(a);
CREATE INDEX CONCURRENTLY ib ON t(b);
";
    expect_accepted("postgres", files);
}

#[test]
fn a_failure_inside_one_query_is_placed_at_its_statement() {
    if postgres::is_installed() {
        migrating(
            "//- 1_t.up.sql\nSELECT 'é';\nSELECT 1 / (random() * 0)::int;\nSELECT 3;\n",
            "SELECT 1",
        )
        .planc("run --engine postgres")
        .expect(1, "1_t.up.sql:2:1");
        migrating(
            "//- 1_t.up.sql\nSELECT 'é';\nSELECT 2;\nSELECT 3 3;\n",
            "SELECT 1",
        )
        .planc("run --engine postgres")
        .expect(1, "1_t.up.sql:3:10");
    }
}

#[test]
fn a_new_enum_value_cannot_be_used_where_a_deployment_is_one_transaction() {
    let files = "//- 1.sql\nCREATE TYPE st AS ENUM('new'); CREATE TABLE job(s st, note text);\n//- 2.sql\nALTER TYPE st ADD VALUE 'held';\nINSERT INTO job VALUES ('new', 'held');\n//- 3.sql\nALTER TABLE job ALTER s SET DEFAULT 'held';\n";
    expect_accepted("postgres", files);
    expect_refused(
        "postgres",
        &files.replace("('new', 'held')", "('held', 'new')"),
        "cannot be used in the transaction",
    );
    if postgres::is_installed() {
        let project = migrating(files, "SELECT 1");
        project.write(
            "atlas.hcl",
            "env \"a\" {\n  migration { tx_mode = all }\n}\n",
        );
        project
            .planc("run --dev-url docker://postgres/latest/dev --tx-mode file")
            .expect(0, "1 passed");
        project.write(
            "a.test.hcl",
            "test \"migrate\" \"a\" {\n  migrate { to = 1 }\n  migrate { to = 3 }\n}\n",
        );
        project
            .planc("run --engine postgres")
            .expect(1, "unsafe use of new value");
    }
}

#[test]
fn where_the_tool_only_wraps_the_file_a_table_rebuild_loses_child_rows() {
    let files = "//- 1_a.up.sql
CREATE TABLE p(id integer primary key); CREATE TABLE c(p int REFERENCES p ON DELETE CASCADE);
INSERT INTO p VALUES(1); INSERT INTO c VALUES(1);
//- 2_b.up.sql
PRAGMA foreign_keys=OFF; CREATE TABLE p2(id integer primary key, x text);
INSERT INTO p2(id) SELECT id FROM p; DROP TABLE p; ALTER TABLE p2 RENAME TO p;
";
    migrating(files, "SELECT count(*) = 0 FROM c")
        .planc("run --dev-url sqlite://dev?mode=memory&_fk=1")
        .expect(0, "this pragma does nothing inside a transaction");
    // With no URL to say otherwise, golang-migrate leaves foreign keys off.
    migrating(files, "SELECT count(*) = 1 FROM c")
        .planc("run")
        .expect(0, "1 passed");
}

#[test]
fn goose_cuts_a_bare_trigger() {
    let files = "//- 1_a.sql
-- +goose Up
CREATE TABLE n(s text);
CREATE TRIGGER t AFTER INSERT ON n BEGIN
  UPDATE n SET s='é;✓';
END;
";
    expect_refused("sqlite", files, "goose cuts this statement");
}

#[test]
fn goose_refuses_an_unfinished_statement() {
    let files = "//- 1_a.sql
-- +goose Up
SELECT 1
-- +goose Down
";
    expect_refused("sqlite", files, "goose needs a `;`");
}

#[test]
fn goose_refuses_an_unknown_annotation() {
    let files = "//- 1_a.sql
-- +goose Up
-- +goose StatmentBegin
";
    expect_refused("sqlite", files, "did you mean `StatementBegin`?");
}

#[test]
fn dbmate_needs_a_down() {
    let files = "//- 1_a.sql
-- migrate:up
SELECT 1;
";
    expect_refused("sqlite", files, "dbmate needs one `-- migrate:down`");
}

#[test]
fn ptah_needs_a_down() {
    let files = "//- 0000000001_a.up.sql
SELECT 1;
";
    expect_refused("sqlite", files, "Ptah needs a `.down.sql`");
}

#[test]
fn diesel_needs_an_up() {
    let files = "//- 1_a/up.sql
SELECT 1;
//- 2_b/upp.sql
";
    expect_refused("sqlite", files, "Diesel refuses a folder");
}

#[test]
fn golang_migrate_refuses_two_downs() {
    let files = "//- 1_a.up.sql
//- 1_a.down.sql
//- 1_b.down.sql
";
    expect_refused("sqlite", files, "two downs");
}

#[test]
fn liquibase_refuses_a_repeated_changeset() {
    let files = "//- 1.sql
--liquibase formatted sql
--changeset a:1
--changeset a:1
";
    expect_refused("sqlite", files, "two changesets");
}

#[test]
fn diesel_refuses_an_empty_file() {
    let files = "//- 1_a/up.sql
";
    expect_refused("sqlite", files, "Diesel refuses to run an empty file");
}

#[test]
fn golang_migrate_refuses_a_repeated_version() {
    let files = "//- 1_a.up.sql
//- 01_b.up.sql
";
    expect_refused("sqlite", files, "two migrations have version");
}

#[test]
fn golang_migrate_cannot_nest_a_transaction_on_sqlite() {
    let files = "//- 1_a.up.sql
BEGIN; SELECT 1; COMMIT;
";
    expect_refused("sqlite", files, "cannot run inside a transaction");
}

#[test]
fn goose_runs_a_trigger_between_its_annotations() {
    let files = "//- 1_a.sql
-- +goose Up
-- +goose StatementBegin
CREATE TABLE n(s text);
CREATE TRIGGER t AFTER INSERT ON n BEGIN
  UPDATE n SET s='é;✓';
END;
-- +goose StatementEnd
";
    expect_accepted("sqlite", files);
}

#[test]
fn liquibase_cuts_a_function() {
    let files = "//- 1.sql
--liquibase formatted sql
--changeset a:1
CREATE FUNCTION f() RETURNS int LANGUAGE sql AS $$ SELECT 1; $$;
";
    expect_refused("postgres", files, "add `splitStatements:false`");
}

#[test]
fn liquibase_runs_a_function_that_it_does_not_split() {
    let files = "//- 1.sql
--liquibase formatted sql
--changeset a:1 splitStatements:false
CREATE FUNCTION f() RETURNS int LANGUAGE sql AS $$ SELECT 1; $$;
";
    expect_accepted("postgres", files);
}

#[test]
fn dbmate_fails_on_a_file_that_commits() {
    let files = "//- 1_a.sql
-- migrate:up
BEGIN; SELECT 1; COMMIT;
-- migrate:down
";
    expect_refused("postgres", files, "the tool's own commit then fails");
}

#[test]
fn a_migration_in_another_language_is_crossed_only_if_that_is_allowed() {
    let project = migrating(
        "//- 1_a.sql\n-- +goose Up\nSELECT 1;\n//- 2_b.go\npackage migrations\n//- 3_c.sql\n-- +goose Up\nDROP TABLE IF EXISTS t;\n",
        "SELECT 1",
    );
    project.planc("run").expect(1, "`2_b.go` is not SQL");
    project
        .planc("run --allow foreign-migration")
        .expect(0, "1 passed");
}
