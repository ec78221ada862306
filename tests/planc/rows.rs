//! The flags, settings and reports of `planc audit` that are about rows.

use crate::support::{Project, postgres, project};

const DROPS: &str = "//- migrations/1_a.up.sql
CREATE TABLE t (id integer PRIMARY KEY, a text, b text);
//- migrations/1_a.down.sql
DROP TABLE t;
//- migrations/2_b.up.sql
ALTER TABLE t DROP COLUMN a;
//- migrations/2_b.down.sql
ALTER TABLE t ADD COLUMN a text;
//- migrations/3_c.up.sql
ALTER TABLE t DROP COLUMN b;
//- migrations/3_c.down.sql
ALTER TABLE t ADD COLUMN b text;
";

const NULL_AGES: &str = "//- migrations/1_a.sql
CREATE TABLE users (id integer PRIMARY KEY, age integer);
//- migrations/2_b.sql
CREATE TABLE ages (age integer NOT NULL);
INSERT INTO ages SELECT age FROM users;
";

fn cases(project: &Project, flags: &str) -> String {
    let run = project.planc(&format!("audit --list {flags}"));
    run.expect(0, "up").stdout.trim().replace('\n', " ")
}

fn git(project: &Project, script: &str) {
    let commit = "commit() { git add . && git -c user.name=a -c user.email=a commit -qm a; }";
    let output = project
        .shell(&format!("{commit}; {script}"))
        .output()
        .unwrap();
    project.finish(output).expect(0, "");
}

#[test]
fn flags_choose_the_migrations() {
    let project = project(DROPS);
    assert_eq!(cases(&project, ""), "up rows/3 down/1 down/2 down/3");
    assert_eq!(
        cases(&project, "--latest 2"),
        "up rows/2 rows/3 down/2 down/3"
    );
    let all = "up rows/1 rows/2 rows/3 down/1 down/2 down/3";
    assert_eq!(cases(&project, "--all"), all);
    assert_eq!(cases(&project, "--latest 9"), all);

    project.planc("audit --latest 0").expect(2, "--latest");
    for flags in [
        "--all --latest 1",
        "--all --base main",
        "--base main --latest 1",
    ] {
        project
            .planc(&format!("audit {flags}"))
            .expect(2, "cannot be used with");
    }
}

#[test]
fn a_base_leaves_the_migrations_that_it_lacks() {
    let project = project(DROPS);
    git(
        &project,
        "git init -qb main && commit && git checkout -qb work",
    );
    project.planc("audit --base main").expect(0, "1 passed");
    project
        .planc("audit --base nowhere")
        .expect(2, "knows no commit");

    project.write("migrations/4_d.up.sql", "DROP TABLE t;");
    assert_eq!(cases(&project, "--base main"), "up rows/4");
    project.planc("audit --base main").expect(1, "data-loss");

    // The base gains another migration 4.
    git(&project, "commit && git checkout -q main");
    project.write("migrations/4_e.up.sql", "CREATE TABLE e (a text);");
    git(&project, "commit && git checkout -q work");
    assert_eq!(cases(&project, "--base main"), "up rows/4");
}

#[test]
fn a_hazard_is_allowed_by_a_comment_or_a_setting() {
    let project = project(DROPS);
    for (entry, code, summary) in [
        ("rows/3: data-loss", 1, "1 passed, 1 failed"),
        ("rows/3:data-loss", 1, "1 passed, 1 failed"),
        ("rows/3: fails-on-rows", 1, "2 failed"),
        ("data-loss", 0, "2 passed"),
    ] {
        project.write("planc.toml", format!("allow-hazards = [{entry:?}]"));
        project
            .planc("audit --latest 2 --run rows")
            .expect(code, summary);
    }

    project.write("planc.toml", "");
    let drop = "ALTER TABLE t DROP COLUMN b;";
    project.write(
        "migrations/3_c.up.sql",
        format!("-- planc:allow breaks-schema\n{drop}"),
    );
    project.planc("audit").expect(1, "data-loss");
    project.write(
        "migrations/3_c.up.sql",
        format!("-- planc:allow data-loss\n{drop}"),
    );
    project
        .planc("audit -v")
        .expect(0, "`data-loss` is allowed");
}

#[test]
fn a_warning_about_locks_is_shown_denied_and_allowed() {
    if !postgres::is_installed() {
        return;
    }
    let project = project(NULL_AGES);
    project.write("migrations/2_b.sql", "CREATE INDEX by_age ON users (age);");
    let audit = "audit --engine postgres";
    let strict = format!("{audit} --deny warnings");
    project.planc(audit).expect(0, "warning[blocking-scan]");
    project.planc(&strict).expect(2, "allows none");
    project.write("planc.toml", "allow-hazards = [\"blocking-scan\"]");
    project.planc(&strict).expect(0, "2 passed");
}

#[test]
fn rows_obey_what_is_known_of_production() {
    for engine in ["sqlite", "postgres"] {
        if engine == "postgres" && !postgres::is_installed() {
            continue;
        }
        let project = project(NULL_AGES);
        let audit = format!("audit --engine {engine} --deny warnings");
        for (condition, code, text) in [
            ("age IS NOT NULL", 0, "2 passed"),
            ("id > 0", 1, "fails-on-rows"),
            ("age IS NOT", 1, "this condition on rows fails"),
        ] {
            let settings = format!("[[rows]]\ntable = \"users\"\nwhere = {condition:?}");
            project.write("planc.toml", settings);
            project.planc(&audit).expect(code, text);
        }
    }
}

#[test]
fn a_slip_in_the_settings_is_named() {
    let project = project(NULL_AGES);
    for (settings, place, message) in [
        (
            "allow-hazards = ['dataloss']",
            "1:18",
            "`dataloss` is no hazard",
        ),
        ("allow-hazards = ['rows/2']", "1:18", "is no hazard"),
        (
            "allow-hazards = ['2: data-loss']",
            "1:18",
            "expected `rows/<version>",
        ),
        ("[[rows]]\ntable = 'users'", "", "`where`"),
        (
            "[[rows]]\ntable = 'users'\nwhere = ' '",
            "3:",
            "needs a condition",
        ),
        (
            "[[rows]]\ntable = 'users'\nwhere = 'a'\nwhen = 'a'",
            "4:1",
            "`when`",
        ),
        (
            "[[rows]]\ntable = 'user'\nwhere = 'a'",
            "2:",
            "did you mean `users`?",
        ),
    ] {
        project.write("planc.toml", settings);
        let run = project.planc("audit --deny warnings");
        run.expect(2, message)
            .expect(2, &format!("planc.toml:{place}"));
    }

    // The newest migration makes one of these tables, and drops the other.
    project.write("migrations/2_b.sql", "ALTER TABLE users RENAME TO people;");
    for table in ["users", "People"] {
        project.write(
            "planc.toml",
            format!("[[rows]]\ntable = '{table}'\nwhere = 'id > 0'"),
        );
        project.planc("audit --deny warnings").expect(0, "2 passed");
    }
}

#[test]
fn tables_are_counted_over_all_cases() {
    let project = project(DROPS);
    let report = project.planc("audit --all --report json").json();
    assert_eq!(
        report["tables"],
        serde_json::json!({"filled": 2, "unfilled": 0})
    );
    project.planc("audit --all").expect(1, "; 2 tables filled");
    let of_run = project.planc("run --allow-empty --report json").json();
    assert_eq!(of_run.get("tables"), None);
}

#[test]
fn a_written_test_replaces_no_file() {
    let project = project(DROPS);
    let name = "rows_3_data-loss.test.hcl";
    project.planc("audit").expect(1, "data-loss");
    assert!(!project.path(name).exists());

    project
        .planc("audit --write")
        .expect(1, &format!("wrote {name}"));
    insta::assert_snapshot!(project.read(name));
    project
        .planc("audit --write")
        .expect(1, "has this test already");
    project.write(name, "# mine\n");
    project.planc("audit --write").expect(1, "which differs");
    assert_eq!(project.read(name), "# mine\n");
}

#[test]
fn a_test_is_written_where_it_runs_on_its_own_directory() {
    let in_projects = format!(
        "{}{}",
        NULL_AGES.replace("//- ", "//- one/"),
        DROPS.replace("//- ", "//- two/")
    );
    let apart = project(&in_projects);
    apart
        .planc("audit --write")
        .expect(1, "wrote one/rows_2_fails-on-rows.test.hcl")
        .expect(1, "wrote two/rows_3_data-loss.test.hcl");
    apart.planc("run").expect(1, "2 failed");

    let together = project(&format!(
        "{NULL_AGES}{}",
        DROPS.replace("migrations/", "db_migrations/")
    ));
    together
        .planc("audit --write")
        .expect(1, "wrote rows_2_fails-on-rows.test.hcl")
        .expect(1, "wrote no test for db_migrations/rows/3");
    together.planc("run").expect(1, "1 failed");
}

#[test]
fn a_test_that_the_config_does_not_list_is_named() {
    let project = project(NULL_AGES);
    project.write(
        "atlas.hcl",
        "test {\n  migrate { src = [\"a.test.hcl\"] }\n}\n",
    );
    project.write(
        "a.test.hcl",
        "test \"migrate\" \"a\" {\n  migrate { to = 1 }\n}\n",
    );
    project
        .planc("audit --write")
        .expect(1, "`test.migrate.src`");
}

#[test]
fn a_test_that_needs_foreign_keys_says_how_to_run_it() {
    let project = project(
        "//- migrations/1_a.up.sql
CREATE TABLE people (id integer PRIMARY KEY);
CREATE TABLE pets (owner integer NOT NULL REFERENCES people (id) ON DELETE CASCADE);
//- migrations/2_b.up.sql
CREATE TABLE new_people (id integer PRIMARY KEY, name text);
INSERT INTO new_people (id) SELECT id FROM people;
DROP TABLE people;
ALTER TABLE new_people RENAME TO people;
",
    );
    let url = "sqlite://dev?mode=memory&_fk=1";
    project.planc("audit --write").expect(1, url);
    assert!(project.read("rows_2_data-loss.test.hcl").contains(url));
    project
        .planc(&format!("run --dev-url {url}"))
        .expect(1, "1 failed");
}
