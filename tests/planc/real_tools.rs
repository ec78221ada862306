//! Deployments whose outcome is that of the real dbmate, Drizzle, node-pg-migrate or sqlx.

use crate::support::{Project, postgres, project};

const TO_LATEST: &str = r#"test "migrate" "a" {
  migrate { to = "latest" }
}"#;

/// A project whose migrations are these files, numbered from 1, with one case that applies them.
fn history(files: &[&str]) -> Project {
    let project = project(&format!("//- a.test.hcl\n{TO_LATEST}"));
    for (index, sql) in files.iter().enumerate() {
        project.write(&format!("migrations/{}_m.sql", index + 1), sql);
    }
    project
}

fn dbmate(up: &str) -> String {
    format!("-- migrate:up\n{up}\n-- migrate:down\n")
}

#[test]
fn dbmate_records_a_file_in_the_schema_that_it_leaves_current() {
    if !postgres::is_installed() {
        return;
    }
    let missing = "\"app.schema_migrations\" does not exist";
    for (setting, code, text) in [
        ("SET search_path TO app, public;", 1, missing),
        ("SET LOCAL search_path TO app, public;", 1, missing),
        ("SET search_path TO public, app;", 0, "1 passed"),
        ("SET search_path TO app; RESET search_path;", 0, "1 passed"),
        (
            "SELECT set_config('search_path', '', false);",
            0,
            "1 passed",
        ),
    ] {
        history(&[&dbmate(&format!("CREATE SCHEMA app; {setting}"))])
            .planc("run --engine postgres")
            .expect(code, text);
    }
}

#[test]
fn sqlx_must_find_its_table_and_may_write_to_it() {
    if !postgres::is_installed() {
        return;
    }
    let missing = "\"_sqlx_migrations\" does not exist";
    for (sql, code, text) in [
        ("CREATE SCHEMA app; SET search_path TO app;", 1, missing),
        ("SELECT set_config('search_path', '', true);", 1, missing),
        (
            "DROP SCHEMA public CASCADE; CREATE SCHEMA public;",
            1,
            missing,
        ),
        ("SET ROLE pg_monitor;", 1, "permission denied"),
        (
            "CREATE SCHEMA app; SET search_path TO app, public;",
            0,
            "1 passed",
        ),
    ] {
        history(&[sql])
            .planc("run --dir-format sqlx --engine postgres")
            .expect(code, text);
    }
}

#[test]
fn a_migration_that_lists_tables_finds_the_version_table() {
    let sql = "CREATE TABLE t (n int CHECK (n = 0));
        INSERT INTO t SELECT count(*) FROM sqlite_master WHERE name LIKE '%sqlx%';";
    let project = history(&[sql]);
    project
        .planc("run --dir-format sqlx --engine sqlite")
        .expect(1, "CHECK constraint failed");
    project
        .planc("run --dir-format plain --engine sqlite")
        .expect(0, "1 passed");
}

#[test]
fn a_tool_that_records_apart_is_not_hindered_by_a_files_session() {
    if !postgres::is_installed() {
        return;
    }
    let sql = "DROP SCHEMA public CASCADE; CREATE SCHEMA app; SET search_path TO app;";
    let project = history(&[
        sql,
        "CREATE TABLE t (a int); SET ROLE pg_monitor;",
        "SELECT 1 / (current_user = 'pg_monitor')::int; SET SESSION AUTHORIZATION pg_monitor;",
        "SELECT 1 / (session_user = 'pg_monitor')::int;",
    ]);
    for mode in ["file", "all"] {
        project
            .planc(&format!(
                "run --dir-format atlas --engine postgres --tx-mode {mode}"
            ))
            .expect(0, "1 passed");
    }
}

#[test]
fn dbmates_version_has_no_limit_of_length_on_postgres() {
    if postgres::is_installed() {
        let insert = "INSERT INTO schema_migrations VALUES (repeat('1', 200));";
        history(&[&dbmate(insert)])
            .planc("run --engine postgres")
            .expect(0, "1 passed");
    }
}

#[test]
fn dbmate_cannot_record_two_ups_of_one_file() {
    let first = dbmate("CREATE TABLE t (a int);");
    let second = dbmate("CREATE TABLE u (a int);");
    let in_one_file = history(&[&format!("{first}{second}")]);
    for command in ["check", "run"] {
        let run = in_one_file.planc(command);
        assert_ne!(run.code, 0, "{}", run.transcript());
        run.expect(run.code, "fails the second time");
    }
    history(&[&first, &second])
        .planc("run")
        .expect(0, "1 passed");
}

#[test]
fn a_timeout_reaches_the_next_file() {
    if !postgres::is_installed() {
        return;
    }
    for (sql, name, code) in [
        ("SET statement_timeout = '77s';", "statement_timeout", 1),
        ("SET lock_timeout = '77s';", "lock_timeout", 1),
        (
            "DO $$ BEGIN SET lock_timeout = '77s'; END $$;",
            "lock_timeout",
            1,
        ),
        ("SET LOCAL lock_timeout = '77s';", "lock_timeout", 0),
    ] {
        let probe = format!("SELECT 1 / (current_setting('{name}') <> '77s')::int;");
        let text = if code == 0 {
            "1 passed"
        } else {
            "division by zero"
        };
        history(&[sql, &probe])
            .planc("run --dir-format sqlx --engine postgres")
            .expect(code, text);
    }
}

#[test]
fn under_db_url_the_files_share_their_tools_transaction() {
    let Some(server) = postgres::Server::start() else {
        return;
    };
    let project = history(&["CREATE TYPE e AS ENUM ('a'); CREATE TABLE t (v e);"]);
    let run = format!("run --dir-format node-pg-migrate --db-url {}", server.url());
    project.planc(&run).expect(0, "1 passed");

    project.write("migrations/2_m.sql", "ALTER TYPE e ADD VALUE 'b';");
    project.write("migrations/3_m.sql", "INSERT INTO t VALUES ('b');");
    project.planc(&run).expect(1, "unsafe use of new value");
    project
        .planc(&format!("{run} --tx-mode none"))
        .expect(0, "1 passed");
}

#[test]
fn under_db_url_a_search_path_reaches_the_next_file_and_not_plancs_records() {
    let Some(server) = postgres::Server::start() else {
        return;
    };
    let first = "CREATE SCHEMA app; SET search_path TO app; CREATE TABLE a (id int);";
    history(&[first, "INSERT INTO a VALUES (1);"])
        .planc(&format!(
            "run --dir-format node-pg-migrate --db-url {}",
            server.url()
        ))
        .expect(0, "1 passed");
}

#[test]
fn under_db_url_the_files_share_their_tools_connection() {
    let project = history(&[
        "CREATE TEMP TABLE x (a int);",
        "CREATE TABLE t AS SELECT * FROM x;",
    ]);
    project
        .planc("run --dir-format sqlx --db-url sqlite://one.db")
        .expect(0, "1 passed");
    project
        .planc("run --dir-format d1 --db-url sqlite://apart.db")
        .expect(1, "no such table");
}

/// A Drizzle project on SQLite. Each file comes with its `when`, and `|` in it is a breakpoint.
fn drizzle(driver: &str, files: &[(u32, &str)]) -> Project {
    let project = history(&[]);
    let mut entries = Vec::new();
    for (index, (when, sql)) in files.iter().enumerate() {
        let tag = format!("{}_m", index + 1);
        let sql = sql.replace('|', "--> statement-breakpoint\n");
        project.write(&format!("migrations/{tag}.sql"), sql);
        entries.push(serde_json::json!({"when": when, "tag": tag}));
    }
    let journal = serde_json::json!({"dialect": "sqlite", "entries": entries});
    project.write("migrations/meta/_journal.json", journal.to_string());
    let manifest = serde_json::json!({"dependencies": {driver: "*"}});
    project.write("package.json", manifest.to_string());
    project
}

#[test]
fn libsql_has_foreign_keys_off() {
    let sql = "CREATE TABLE p (id int PRIMARY KEY);|CREATE TABLE c (p int REFERENCES p);|\
               INSERT INTO c VALUES (9);";
    for run in ["run", "run --db-url sqlite://a.db"] {
        drizzle("@libsql/client", &[(1, sql)])
            .planc(run)
            .expect(0, "1 passed");
    }
    drizzle("better-sqlite3", &[(1, sql)])
        .planc("run")
        .expect(1, "FOREIGN KEY constraint failed");
}

#[test]
fn libsql_keeps_its_transaction() {
    for sql in ["COMMIT;|CREATE TABLE u (a int);|BEGIN;", "ROLLBACK;|BEGIN;"] {
        let run = drizzle("@libsql/client", &[(1, sql)]).planc("run");
        assert_ne!(run.code, 0, "{}", run.transcript());
        run.expect(run.code, "neither begin nor end");
        drizzle("better-sqlite3", &[(1, sql)])
            .planc("run")
            .expect(0, "1 passed");
    }
    drizzle("@libsql/client", &[(1, "SAVEPOINT s;|ROLLBACK TO s;")])
        .planc("run")
        .expect(0, "1 passed");
}

#[test]
fn libsql_runs_one_statement_of_a_piece() {
    let first = "CREATE TABLE t (a int);\nCREATE TABLE u (a int);";
    drizzle(
        "@libsql/client",
        &[(1, first), (2, "DROP TABLE t;|CREATE TABLE u (b int);")],
    )
    .planc("run")
    .expect(0, "1 passed")
    .expect(0, "skips a second statement");
}

#[test]
fn drizzle_skips_an_older_entry_on_an_upgrade() {
    let files = [
        (20, "CREATE TABLE log (n int);"),
        (10, "INSERT INTO log VALUES (1);"),
        (20, "INSERT INTO log VALUES (10);"),
        (21, "INSERT INTO log VALUES (100);"),
    ];
    let project = drizzle("better-sqlite3", &files);
    project.write(
        "a.test.hcl",
        r#"test "migrate" "upgraded" {
  migrate { to = "1" }
  migrate { to = "4" }
  assert { sql = "SELECT sum(n) = 100 FROM log" }
}
test "migrate" "fresh" {
  migrate { to = "4" }
  assert { sql = "SELECT sum(n) = 111 FROM log" }
}"#,
    );
    project.planc("run").expect(0, "2 passed");
    project
        .planc("run --run upgraded --db-url sqlite://a.db")
        .expect(0, "1 passed");
}

#[test]
fn sqlx_refuses_other_sql_from_0_9_1() {
    let lock = |version| format!("[[package]]\nname = \"sqlx\"\nversion = \"{version}\"\n");
    let opt_out = "[migrate]\nunrecognized-sql-files = \"warn\"\n".to_owned();
    for (requirement, file, contents, is_refused) in [
        ("0.9", "README", String::new(), true),
        ("0.9", "Cargo.lock", lock("0.9.1"), true),
        ("0.9", "Cargo.lock", lock("0.9.0"), false),
        ("0.9", "sqlx.toml", opt_out, false),
        ("=0.9.0", "README", String::new(), false),
        ("0.8", "README", String::new(), false),
    ] {
        let project = history(&["CREATE TABLE t (a int);"]);
        project.write("migrations/schema.sql", "CREATE TABLE t (a int);");
        project.write(
            "Cargo.toml",
            format!("[dependencies]\nsqlx = \"{requirement}\"\n"),
        );
        project.write(file, contents);
        let check = project.planc("check");
        assert_eq!(check.code != 0, is_refused, "{}", check.transcript());
        let text = if is_refused {
            "sqlx refuses"
        } else {
            "sqlx never runs"
        };
        check.expect(check.code, text);
    }
}

#[test]
fn a_broken_config_fails_its_own_directory_only() {
    let project = project(
        "//- a/sqlx.toml
[migrate
//- a/migrations/1_t.sql
CREATE TABLE t (a int);
//- b/refinery.toml
[main
//- b/migrations/V1__t.sql
CREATE TABLE t (a int);
//- c/migrations/1_t.sql
CREATE TABLE t (a int);
",
    );
    project
        .planc("audit")
        .expect(1, "invalid TOML")
        .expect(1, "2 failed")
        .expect(1, "1 passed");
}

#[test]
fn under_db_url_an_order_that_is_not_numeric_is_refused() {
    let project = history(&[&dbmate("SELECT 1;"), &dbmate("SELECT 2;")]);
    project
        .planc("run --db-url sqlite://a.db")
        .expect(0, "1 passed");
    project.write("migrations/10_m.sql", dbmate("SELECT 10;"));
    project
        .planc("run --db-url sqlite://b.db")
        .expect(2, "dbmate applies these in another");
}
