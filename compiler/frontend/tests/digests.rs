//! `--watch` skips a case whose digest is unchanged, so every input must be in it.

use planc_frontend::context::host::{Host, MemoryHost};
use planc_frontend::context::options::Options;
use planc_frontend::driver::{Compiled, audit, compile};
use planc_ir::plan::Digests;
use planc_ir::suite::Suite;

type Compile = fn(&dyn Host, &Options) -> Compiled<Suite>;

/// Those of a project's cases. A line `//- path` starts each file.
fn digests(files: &str, compile: Compile) -> Vec<Option<u64>> {
    let mut host = MemoryHost::default();
    for file in files.split("//- ").skip(1) {
        let (path, text) = file.split_once('\n').unwrap();
        host.add(path, text);
    }
    let compiled = compile(&host, &Options::default());
    assert!(
        !compiled.is_malformed(),
        "{files}\n{:?}",
        compiled.diagnostics
    );
    let digests = Digests::new(&compiled.output);
    compiled
        .output
        .cases
        .iter()
        .map(|case| digests.case(case))
        .collect()
}

/// In the template, `«one|other»` is an input. Each in turn is changed, and must change a digest.
#[track_caller]
fn expect_every_input_to_count(template: &str, compile: Compile) {
    let with_change = |changed: Option<usize>| {
        let mut parts = template.split(['«', '»']);
        let mut files = parts.next().unwrap().to_owned();
        for input in 0..template.matches('«').count() {
            let (one, other) = parts.next().unwrap().split_once('|').unwrap();
            files += if changed == Some(input) { other } else { one };
            files += parts.next().unwrap();
        }
        files
    };
    let unchanged = digests(&with_change(None), compile);
    assert!(
        !unchanged.is_empty() && unchanged.iter().all(Option::is_some),
        "{unchanged:?}"
    );
    for input in 0..template.matches('«').count() {
        let files = with_change(Some(input));
        assert_ne!(digests(&files, compile), unchanged, "{files}");
    }
    let moved = with_change(None)
        .replace(".hcl\n", ".hcl\n\n")
        .replace(".yaml\n", ".yaml\n\n");
    assert_eq!(
        digests(&moved.replace(".iac\n", ".iac\n\n"), compile),
        unchanged
    );
}

#[test]
fn every_input_of_an_atlas_case_counts() {
    let template = r#"
//- planc.toml
dev-url = "postgres://me:«a|b»@localhost/«a|b»?search_path=«a|b»"
setup = "SELECT «1|2»"
timeout = "«1|2»s"
//- schema.sql
CREATE TABLE t (a «int|text»);
COPY t FROM stdin;
«1|2»
\.
//- migrations/1_a.sql
«-- atlas:txmode none|-- plain»

CREATE TABLE t (a «int|text»);
//- a.test.hcl
test "schema" "«a|b»" {
  for_each = [«1|2»]
  skip     = «false|true»
  exec {
    sql    = "SELECT «1|2»"
    «output|match» = "«1|2»"
    format = "«csv|table»"
  }
  catch {
    sql   = "SELECT 1 / 0"
    error = "«zero|one»"
  }
  assert {
    sql           = "SELECT true"
    error_message = "«a|b»"
  }
  log { message = "${self.dev_url} «a|b» ${local.note}" }
  «cleanup|exec» { sql = "SELECT «1|2»" }
}
test "migrate" "m" {
  migrate { to = "1" }
}
locals { note = "«a|b»" }
"#;
    expect_every_input_to_count(template, compile);
}

#[test]
fn every_input_of_an_audit_counts() {
    let template = r#"
//- planc.toml
allow-differences = ["«a|b»"]
allow-hazards = ["«data-loss|breaks-schema»"]
[[rows]]
table = "t"
where = "a «>|<» 0"
//- schema.sql
CREATE TABLE t (a «int|text»);
//- migrations/1_a.up.sql
CREATE TABLE t (a «int|text»);
//- migrations/1_a.down.sql
DROP TABLE «t|u»;
"#;
    expect_every_input_to_count(template, audit);
}

#[test]
fn every_input_of_a_ptah_case_counts() {
    let template = r#"
//- migrations/0000000001_a.up.sql
CREATE TABLE t (a «int|text»);
//- migrations/0000000001_a.down.sql
DROP TABLE «t|u»;
//- seeds/010_a.test.sql
INSERT INTO t VALUES («1|2»);
//- tests/a.yaml
cases:
  - name: a
    steps:
      - migrate_to: latest
      - seed: { dir: seeds, env: test }
      - assert: { query: SELECT a FROM t, «scalar|row_count»: «1|2» }
      - exec: DELETE FROM schema_migrations WHERE version = «7|8»
      - migrate_to: «0|1»
"#;
    expect_every_input_to_count(template, compile);
}

#[test]
fn every_input_of_a_resource_plan_counts() {
    let template = r#"
//- main.iac
unit "aws_s3_bucket" "b" {
  name = "«a|b»"
}
//- main.test.iac
test "a" {
  assert {
    resource   = "aws_s3_bucket.b"
    «instances = 1|action = "create"»
    attributes = { name = "«a|b»" }
  }
}
"#;
    expect_every_input_to_count(template, compile);
}

#[test]
fn sql_that_reads_a_file_has_no_digest() {
    let readers = [
        "ATTACH 'ref.db' AS ref",
        "ATTACH DATABASE (SELECT a FROM t) AS ref",
        "COPY t FROM '/data/t.csv'",
        "COPY t (a) FROM PROGRAM 'cat t.csv'",
        "DO $$ BEGIN PERFORM pg_read_file('/data/t.csv'); END $$",
    ];
    for sql in readers {
        let case = |step: &str| {
            format!("//- a.test.hcl\ntest \"schema\" \"a\" {{\n  exec {{ sql = {step:?} }}\n}}\n")
        };
        assert_eq!(
            digests(
                &format!("//- schema.sql\nSELECT 1;\n{}", case(sql)),
                compile
            ),
            [None]
        );
        assert_eq!(
            digests(
                &format!("//- schema.sql\n{sql};\n{}", case("SELECT 1")),
                compile
            ),
            [None]
        );
    }
}
