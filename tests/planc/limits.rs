//! Input past a limit is refused by name, with 1 GiB of address space.

use crate::support::{Run, project};

fn check(name: &str, text: &str) -> Run {
    let project = project("//- schema.sql\nSELECT 1;");
    project.write(name, text);
    project.finish(project.shell("ulimit -v 1048576 && exec planc check").output().unwrap())
}

/// `local.l0` is `first`, and each later one is `next` with the one before for `@`.
fn chain(first: &str, next: &str, length: usize) -> String {
    let line = |at: usize| format!("l{} = {}\n", at + 1, next.replace('@', &format!("local.l{at}")));
    format!("locals {{\nl0 = {first}\n{}}}\n", String::from_iter((0..length).map(line)))
}

#[test]
fn hcl_cannot_build_what_is_too_large() {
    let (text, list) =
        (chain(r#""aaaaaaaaaaaaaaaa""#, r#""${@}${@}""#, 17), chain("[1]", "concat(@, @)", 13));
    let value = |locals: &str, expression: &str| format!("{locals}locals {{\nx = {expression}\n}}\n");
    let each = |rows: &str, commands: &str| {
        format!("{text}test \"schema\" \"a\" {{\nfor_each = {rows}\n{commands}}}\n")
    };
    for (source, refusal) in [
        (value("", &"[".repeat(1000)), "nested more than 200 deep"),
        (value("", &format!("\"{}\"", "%{ if true }".repeat(1000))), "nested more than 200 deep"),
        (chain("1", "@", 600) + "locals {\na = local.l600\n}", "nested more than 500 deep"),
        (chain(r#""a""#, r#""${@}${@}""#, 60), "more than 1000000 steps"),
        (chain("[1]", "[@, @]", 60), "more than 1000000 steps"),
        (value(&list, &format!("concat({})", "local.l13,".repeat(5000))), "more than 1000000 steps"),
        (value(&text, r#"split("", local.l17)"#), "more than 1000000 elements"),
        (value(&text, r#"csvdecode(replace(local.l15, "a", "a\n"))"#), "more than 1000000 elements"),
        (
            value(&text, r#"regexreplace(local.l12, "(.*)", replace(local.l10, "a", "$1"))"#),
            "longer than 32 MiB",
        ),
        (each("setproduct(range(320), range(320))", ""), "more than 100000 cases"),
        (each("range(1000)", "exec { sql = local.l17 }\n"), "the files would take more than"),
        (each("range(1000)", &"log { message = 1 }\n".repeat(1000)), "the files would take more than"),
    ] {
        check("a.test.hcl", &source).expect(1, refusal);
    }
}

#[test]
fn yaml_past_a_limit_is_not_passed_over() {
    let aliases = String::from_iter((0..60).map(|at| format!("a{}: &a{0} [*a{at}, *a{at}]\n", at + 1)));
    check("a.yaml", &format!("a0: &a0 x\n{aliases}cases: [{{name: a, steps: *a60}}]"))
        .expect(1, "more than 1000000 nodes");
    let test = |step: &str| format!("- name: t\n  type: test\n  steps:\n    - {{name: a, {step}}}\n");
    let axes = String::from_iter((0..30).map(|at| format!("a{at}: [a, b, c, d, e, f, g, h], ")));
    let loops = format!("{}true{}", "[1, 2].all(x, ".repeat(30), ")".repeat(30));
    for (step, refusal) in [
        (format!("env: {}", "{a: ".repeat(200)), "nested more than 128 deep"),
        (format!("type: matrix, matrix: {{{axes}}}, steps: [{{command: x}}]"), "more than 20000 checks"),
        (format!("command: x, when: '{loops}'"), "nested more than 3 deep"),
        (format!("command: '{}'", "{{ if 1 }}".repeat(1000)), "nested more than 100 deep"),
    ] {
        check("a.yaml", &test(&step)).expect(1, refusal);
    }
}

#[test]
fn sql_past_a_limit_is_left_to_the_engine() {
    let views = (0..60).map(|at| format!("CREATE VIEW v{} AS SELECT * FROM v{at} x, v{at} y;\n", at + 1));
    check("schema.sql", &format!("CREATE VIEW v0 AS SELECT 1 a;\n{}", String::from_iter(views)))
        .expect(0, "no errors");
    check("schema.sql", &format!("SELECT {}1{};", "(".repeat(5000), ")".repeat(5000)))
        .expect(0, "1 unchecked");
}

#[test]
fn a_very_long_line_is_located_but_not_shown() {
    let run = check("a.test.hcl", &format!("locals {{ a = [{}] }}", "nope, ".repeat(5000)));
    run.expect(1, "at a.test.hcl:1:15");
    assert!(run.stdout.lines().all(|line| line.len() < 200) && run.stdout.len() < 20_000);
}

#[test]
fn a_large_seed_is_no_excess() {
    let project = project(
        r#"//- schema.sql
//- small.sql
SELECT 1;
//- a.test.hcl
test "schema" "a" {
  for_each = range(200)
  exec { sql = each.value == 0 ? file("large.sql") : file("small.sql") }
}"#,
    );
    project.write("large.sql", format!("/* {} */ SELECT 1;", "x".repeat(20 << 20)));
    project.planc("check").expect(0, "200 cases");
}

#[test]
fn a_limit_is_never_the_expected_error() {
    let project = project(
        r#"//- a.script.hcl
script "exec" "a" {
  query "q" {
    sql = "WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n LIMIT 1500) SELECT id FROM n"
    rows { id = int }
  }
  exec {
    sql  = "SELECT ?"
    args = [length([for a in query.q.rows : [for b in query.q.rows : b]])]
  }
}
//- a.test.hcl
test "script" "a" {
  script "exec" {
    file  = "a.script.hcl"
    error = ".+"
  }
}"#,
    );
    project.planc("run").expect(1, "more than 1000000 steps");
}
