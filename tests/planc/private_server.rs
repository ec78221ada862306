//! Servers that planc starts: from installed binaries, or through a stand-in for `docker`.

use crate::support::postgres::{self, Server};
use crate::support::project;

const PASSING: &str = "//- a.test.hcl\ntest \"migrate\" \"a\" {\n  assert { sql = \"SELECT to_regclass('pg_class') IS NOT NULL\" }\n}\n";

#[test]
fn a_version_is_substituted_only_where_that_is_safe_and_said() {
    let project = project(PASSING);
    project.planc("run --engine postgres:3").expect(2, "PostgreSQL 3 is not installed");
    project
        .planc("run --dev-url docker://pgvector/pg16/dev")
        .expect(2, "the image `pgvector/pgvector:pg16` needs Docker");
    if postgres::is_installed() {
        project.planc("run --dev-url docker://postgres/3/dev").expect(0, "(private, in place of version 3)");
    }
    project.env("PLANC_POSTGRES_PATH", "").planc("run --engine postgres").expect(2, "apt install postgresql");
}

#[test]
fn docker_is_asked_for_a_container_that_is_removed_afterwards() {
    let Some(server) = Server::start() else { return };
    let project = project(PASSING);
    let psql = format!("psql -Xq -U postgres -h {} -p {}", server.folder().display(), server.port);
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
        project.expect_verdicts("--dev-url docker://postgres/15/dev?search_path=public");
    }
}
