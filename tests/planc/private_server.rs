//! Servers that planc starts: from installed binaries, or through a stand-in for `docker`.

use std::process::Stdio;

use crate::support::postgres::{self, Server};
use crate::support::{Project, project};

const PASSING: &str = "//- a.test.hcl\ntest \"migrate\" \"a\" {\n  assert { sql = \"SELECT to_regclass('pg_class') IS NOT NULL\" }\n}\n";

/// A version that no machine has. The stand-in installer supplies the tests' own server in its place.
const MISSING: &str = "--dev-url docker://postgres/99/dev";

/// A project with a cache of its own, and a `micromamba` that runs `prelude` before it installs.
fn with_installer(files: &str, prelude: &str) -> Project {
    let project = project(files).with_any_server();
    let cache = project.path("../cache");
    let real = postgres::binaries().unwrap().display();
    let script = format!(
        r#"echo "$@" >> {log}
        while [ "$1" != --prefix ]; do shift; done
        mkdir -p "$2/bin" && ln -s {real}/initdb "$2/bin/initdb"
        {prelude}
        printf '#!/bin/sh\n[ "$1" = --version ] && echo 99 || exec {real}/postgres "$@"\n' > "$2/bin/postgres"
        chmod +x "$2/bin/postgres""#,
        log = project.path("installs.log").display(),
    );
    project.program("micromamba", &script);
    project.env("XDG_CACHE_HOME", cache.to_str().unwrap())
}

#[test]
fn a_named_version_is_replaced_only_when_the_flag_asks() {
    if !postgres::is_installed() {
        return;
    }
    let config = "//- atlas.hcl\nenv \"ci\" { dev = \"docker://postgres/99/dev\" }\n";
    for settings in ["", "//- planc.toml\nengine = \"postgres\"\n"] {
        let project = project(&format!("{config}{settings}{PASSING}"));
        project
            .planc("run")
            .expect(2, "PostgreSQL 99 is not installed")
            .expect(2, "-c conda-forge 'postgresql=99'")
            .expect(2, "pass `--engine postgres` to take PostgreSQL");
        project
            .planc("run --engine postgres")
            .expect(0, "(private, in place of version 99)");
    }
}

#[test]
fn a_version_that_is_too_old_is_refused_by_name() {
    let project = project(PASSING);
    project
        .planc("run --engine postgres:12")
        .expect(2, "PostgreSQL 12 is too old");
    project
        .planc("run --dev-url docker://postgres/9.6-alpine/dev")
        .expect(2, "PostgreSQL 9 is too old");
}

#[test]
fn an_extension_is_asked_for_by_its_image_or_by_the_sql() {
    let needing = |sql: &str| {
        project(
            &PASSING
                .replace("assert", "exec")
                .replace("SELECT to_regclass('pg_class') IS NOT NULL", sql),
        )
    };
    let [by_image, by_sql, by_block, optional] = [
        needing("SELECT 1").planc("run --dev-url docker://pgvector/0.8.0-pg99/dev"),
        needing("CREATE EXTENSION IF NOT EXISTS postgis").planc(&format!("run {MISSING}")),
        needing("DO 'BEGIN CREATE EXTENSION vector; END'").planc(&format!("run {MISSING}")),
        needing("DO 'BEGIN CREATE EXTENSION vector; EXCEPTION WHEN others THEN END'")
            .planc(&format!("run {MISSING}")),
    ];
    by_image.expect(2, "'postgresql=99' 'pgvector'");
    by_sql.expect(2, "PostgreSQL 99 with postgis is not installed");
    by_block.expect(2, "PostgreSQL 99 with pgvector is not installed");
    optional.expect(2, "PostgreSQL 99 is not installed");
}

#[test]
fn a_missing_version_is_installed_once_though_two_runs_need_it() {
    if !postgres::is_installed() {
        return;
    }
    let project = with_installer(PASSING, "sleep 0.3");
    project
        .planc(&format!("run --offline {MISSING}"))
        .expect(2, "`--offline` forbids");
    let start = || {
        project
            .command(&format!("run {MISSING}"))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let outputs = [start(), start()].map(|child| child.wait_with_output().unwrap());
    let runs = outputs.map(|output| project.finish(output));
    assert!(
        runs.iter().all(|run| run.code == 0),
        "{}{}",
        runs[0].stderr,
        runs[1].stderr
    );
    assert_eq!(
        runs.iter()
            .filter(|run| run
                .stderr
                .contains("installing PostgreSQL 99 from conda-forge"))
            .count(),
        1
    );
    project
        .planc(&format!("run --offline {MISSING}"))
        .expect(0, "1 passed");
    assert_eq!(project.read("installs.log").lines().count(), 1);

    let project = project.env("PLANC_POSTGRES_PATH", "");
    project
        .planc(&format!("run {MISSING}"))
        .expect(2, "`PLANC_POSTGRES_PATH` forbids");
    project
        .planc("run --engine postgres")
        .expect(2, "apt install postgresql");
}

#[test]
fn an_install_that_fails_or_is_killed_is_made_again() {
    if !postgres::is_installed() {
        return;
    }
    let prelude = "[ -e failed ] || { touch failed; echo no network >&2; exit 1; }
        [ -e killed ] || { touch killed; kill -KILL $PPID; exit; }";
    let project = with_installer(PASSING, prelude);
    project
        .planc(&format!("run {MISSING}"))
        .expect(2, "no network");
    assert_eq!(
        project
            .command(&format!("run {MISSING}"))
            .output()
            .unwrap()
            .status
            .code(),
        None
    );
    project
        .planc(&format!("run --offline {MISSING}"))
        .expect(2, "postgresql-99.unfinished");
    project
        .planc(&format!("run {MISSING}"))
        .expect(0, "installing PostgreSQL 99");
}

#[test]
fn docker_is_asked_for_a_container_that_is_removed_afterwards() {
    let Some(server) = Server::start() else {
        return;
    };
    let project = project(PASSING);
    let psql = format!(
        "psql -Xq -U postgres -h {} -p {}",
        server.folder().display(),
        server.port
    );
    let script = format!(
        r#"echo "$@" | sed 's/planc-[0-9a-f]*/NAME/' >> {log}
        case $1 in
          run) {psql} -c "ALTER ROLE postgres PASSWORD '$POSTGRES_PASSWORD'" ;;
          port) echo 127.0.0.1:{port} ;;
        esac"#,
        log = project.path("docker.log").display(),
        port = server.port,
    );
    project.program("docker", &script);
    project
        .planc("run --dev-url docker+postgres://registry.test/team/db:3/dev")
        .expect(0, "(Docker, registry.test/team/db:3)");
    insta::assert_snapshot!(project.read("docker.log"));
}

#[test]
fn the_server_checks_the_passwords_of_roles_that_tests_make() {
    let project = project(
        r#"
//- a.test.hcl
test "migrate" "right" {
  exec { sql = "CREATE ROLE app LOGIN PASSWORD 'right'; CREATE TABLE t AS SELECT 7 AS a; GRANT SELECT ON t TO app" }
  external {
    program = ["psql", "-XAt", "-c", "SELECT current_user, a FROM t", urluserinfo(self.dev_url, "app", "right")]
    output  = "app|7"
  }
}
test "migrate" "fails" {
  exec { sql = "CREATE ROLE app LOGIN PASSWORD 'right'" }
  external { program = ["psql", "-XAt", "-c", "SELECT 1", urluserinfo(self.dev_url, "app", "wrong")] }
}
"#,
    );
    if postgres::is_installed() {
        project.expect_verdicts(&format!(
            "--dev-url docker://postgres/{}/dev?search_path=public",
            postgres::major()
        ));
    }
}

#[test]
fn a_secret_build_argument_is_not_on_the_command_line() {
    let config = r#"//- atlas.hcl
variable "licence" {
  type      = string
  default   = "hunter-one"
  sensitive = true
}
docker "postgres" "dev" {
  image = "own:17"
  build {
    context = "."
    args    = { HOME = "/srv", LICENCE = var.licence, NPM_TOKEN = "hunter-two" }
  }
}
env "a" { dev = docker.postgres.dev.url }
"#;
    let project = project(&format!("{config}{PASSING}"));
    let script = r#"[ "$1" = build ] || exit 0
        echo "$@" > arguments.log
        echo "$LICENCE $NPM_TOKEN" > environment.log
        exit 1"#;
    project.program("docker", script);
    project.planc("run").expect(2, "start PostgreSQL in Docker");

    let arguments = project.read("arguments.log");
    let expected = "--build-arg HOME=/srv --build-arg LICENCE --build-arg NPM_TOKEN ";
    assert!(arguments.contains(expected), "{arguments}");
    assert_eq!(project.read("environment.log"), "hunter-one hunter-two\n");
}
