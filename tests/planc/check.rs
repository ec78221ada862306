//! How the commands report what the checker finds. The findings are in `compiler/frontend/tests/cases/checker`.

use crate::support::project;

#[test]
fn a_run_shows_a_finding_with_the_failure_that_it_explains() {
    let project = project(
        r#"
//- migrations/1.sql
CREATE TABLE users (id int);
//- a.test.hcl
test "migrate" "a" {
  exec { sql = "DELETE FROM users" }
  migrate { to = "1" }
}
"#,
    );
    project.planc("check").expect(1, "1 error");
    project.planc("run").expect(
        1,
        "check: `users` is added by 1, but this step runs before any migration",
    );
}

const SESSION_LEAK: &str =
    "//- migrations/1.sql\nSET statement_timeout = 1;\n//- migrations/2.sql\nSELECT 1;\n";

#[test]
fn a_warning_fails_a_check_only_if_it_is_denied_and_not_allowed() {
    let project = project(SESSION_LEAK);
    project
        .planc("check --engine postgres")
        .expect(0, "1 warning");
    project
        .planc("check --engine postgres --deny warnings")
        .expect(1, "1 error");
    project
        .planc("check --engine postgres --deny warnings --allow session-leak")
        .expect(0, "no errors");
}

#[test]
fn a_misspelt_code_is_refused() {
    project(SESSION_LEAK)
        .planc("check --allow sesion-leak")
        .expect(2, "did you mean `session-leak`?");
}

#[test]
fn only_verbose_lists_what_is_unchecked() {
    let project = project(
        "//- schema.sql\nCREATE TABLE u ();\nDO $$ BEGIN EXECUTE 'SELECT ' || 1; END $$;\n",
    );
    let reason = "it runs SQL that is put together only then";
    project
        .planc("check --engine postgres --verbose")
        .expect(0, reason);
    assert!(
        !project
            .planc("check --engine postgres")
            .expect(0, "1 unchecked")
            .stdout
            .contains(reason)
    );
}

#[test]
fn migrations_with_no_tests_can_be_checked_but_not_run() {
    let project = project("//- migrations/1.sql\nDROP TABLE a;\n");
    project.planc("check").expect(1, "1 error");
    project.planc("run").expect(2, "found no test cases");
}

#[test]
fn a_run_warns_however_its_cases_are_chosen() {
    let project = project(
        "//- schema.sql\n//- a.test.hcl\ntest \"schema\" \"a\" {\n  catch { sql = \"SELECT * FROM typo\" }\n}",
    );
    for flags in ["", "--list", "--partition 2/2", "--report json"] {
        project
            .planc(&format!("run {flags}"))
            .expect(0, "vague-catch");
    }
}

#[test]
fn a_string_allows_no_finding() {
    let check = |sql: &str| {
        project(&format!("//- schema.sql\n{sql}\n"))
            .planc("check")
            .code
    };
    assert_eq!(
        check("SELECT 1;\nSELECT 'a' FROM t; -- planc:allow unknown-table"),
        0
    );
    assert_ne!(
        check("SELECT 1;\nSELECT '-- planc:allow unknown-table' FROM t;"),
        0
    );
    assert_ne!(
        check("SELECT 'planc:allow-file unknown-table';\nSELECT * FROM t;"),
        0
    );
}
