//! Fingerprints, plan files and `test "plan"`.

use std::collections::HashSet;

use crate::support::{Project, project};

fn fingerprint(engine: &str, schema: &str) -> String {
    project(&format!("//- s.sql\n{schema}"))
        .planc(&format!("fingerprint s.sql --engine {engine}"))
        .expect(0, "planc1:")
        .stdout
        .trim()
        .to_owned()
}

const SHOP: &str = "CREATE TYPE mood AS ENUM ('ok', 'bad');
CREATE TABLE users (id integer PRIMARY KEY, email varchar(80) NOT NULL UNIQUE, mood mood DEFAULT 'ok', CHECK (id > -1));
CREATE TABLE posts (id bigint GENERATED ALWAYS AS IDENTITY, author integer CONSTRAINT wrote REFERENCES users ON DELETE CASCADE);
CREATE INDEX by_author ON posts (author DESC) WHERE id >= 0;
CREATE VIEW emails AS SELECT email FROM users;
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NEW; END $$;
CREATE TRIGGER touched BEFORE UPDATE ON users FOR EACH ROW EXECUTE FUNCTION touch();
COMMENT ON TABLE users IS 'People';
GRANT SELECT ON users TO PUBLIC;
REVOKE ALL ON users FROM PUBLIC;
";

/// Users store fingerprints, so neither this snapshot nor these hashes may ever change.
#[test]
fn the_hashed_form_is_pinned() {
    let project = project(&format!("//- s.sql\n{SHOP}"));
    insta::assert_snapshot!(
        project.planc("fingerprint s.sql --canonical").stdout + &fingerprint("postgres", SHOP)
    );
    assert_eq!(
        fingerprint("sqlite", ""),
        "planc1:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
    );
    assert_eq!(
        fingerprint("sqlite", "CREATE TABLE t (a int NOT NULL);"),
        "planc1:acf034b873b72ca18caa65c9498ae85afcf3a920a27ba6c7f8d7a3f2971164b0"
    );
}

#[test]
fn spelling_and_independent_order_do_not_change_a_fingerprint() {
    let respelled = r#"-- The same shop.
create or replace function touch() returns trigger language plpgsql as $body$
begin
  return new; -- unchanged
end;
$body$;
create type mood as enum('ok','bad');
create table public."users"(
  id INTEGER not null, email character varying(80) null, constraint users_pkey primary key (id), check ((id>-1)));
alter table users alter email set not null, add unique (email), add old mood;
alter table users rename old to mood;
alter table users alter mood set default 'ok';
create view emails as select email /* only */ from users;
create trigger touched before update on users for each row execute procedure touch();
create table posts (id int8 generated always as identity, author int);
create index by_author on posts using btree (author desc) where (id>=0);
alter table posts add constraint wrote foreign key (author) references users (id) on update no action on delete cascade;
grant select on users to public;
comment on table users is 'People';
revoke all on users from public
"#;
    assert_eq!(fingerprint("postgres", &respelled.replace('\n', "\r\n")), fingerprint("postgres", SHOP));
}

#[test]
fn more_spellings_of_one_schema_agree() {
    let [one, other] = ["CREATE INDEX ON t (a);", "CREATE INDEX ON t (a) WHERE a > 0;"];
    let routine = |arguments: &str| {
        format!("CREATE OR REPLACE FUNCTION f({arguments}) RETURNS int LANGUAGE sql AS 'SELECT 1';")
    };
    let pairs = [
        (
            "sqlite",
            "CREATE TABLE t (a int CHECK (a%-2<>x'1F'))".into(),
            "CREATE TABLE t (a int CHECK (a % -2 <> X'1f'))".into(),
        ),
        (
            "postgres",
            format!("CREATE TABLE t (a int); {one} {other}"),
            format!("CREATE TABLE t (a int); {other} {one}"),
        ),
        (
            "postgres",
            "CREATE TABLE t (a timestamp(3) with time zone[])".into(),
            "CREATE TABLE t (a timestamptz(3)[]); ANALYZE t".into(),
        ),
        (
            "postgres",
            routine("a int") + &routine("text") + &routine("a integer") + "DROP FUNCTION f(text);",
            routine("a integer"),
        ),
    ];
    pairs.iter().for_each(|(engine, one, other): &(_, String, String)| {
        assert_eq!(fingerprint(engine, one), fingerprint(engine, other), "{one}")
    });
}

#[test]
fn every_change_of_meaning_changes_a_fingerprint() {
    let edits = [
        ("", ""),
        ("'ok', 'bad'", "'bad', 'ok'"),
        ("(80)", "(81)"),
        (" NOT NULL", ""),
        (" UNIQUE", ""),
        ("DEFAULT 'ok'", "DEFAULT 'bad'"),
        ("> -1", "> 1"),
        ("ALWAYS", "BY DEFAULT"),
        ("wrote", "made"),
        ("CASCADE", "SET NULL"),
        ("CASCADE", "CASCADE DEFERRABLE"),
        (" DESC", ""),
        (">= 0", "> 0"),
        ("INDEX by", "UNIQUE INDEX by"),
        ("SELECT email", "SELECT id"),
        ("RETURN NEW", "RETURN OLD"),
        ("BEFORE", "AFTER"),
        ("People", "people"),
        ("posts (id bigint", "posts (extra text, id bigint"),
        ("emails", "\"Emails\""),
        ("TABLE posts", "UNLOGGED TABLE posts"),
        (
            "GRANT SELECT ON users TO PUBLIC;\nREVOKE ALL ON users FROM PUBLIC;",
            "REVOKE ALL ON users FROM PUBLIC;\nGRANT SELECT ON users TO PUBLIC;",
        ),
        ("COMMENT", "INSERT INTO users VALUES (1, 'a'); COMMENT"),
        ("COMMENT", "ALTER TABLE users ENABLE ROW LEVEL SECURITY; COMMENT"),
        ("COMMENT", "ALTER TABLE users DISABLE TRIGGER touched; COMMENT"),
        ("REFERENCES users", "REFERENCES users MATCH FULL"),
        ("'bad'", "E'b\\nad'"),
        ("'bad'", "'b\\nad'"),
        ("'ok', 'bad'", "'ok'\n'bad'"),
        ("COMMENT", "GRANT SELECT ON ALL TABLES IN SCHEMA public TO r; CREATE TABLE later (); COMMENT"),
        ("COMMENT", "CREATE TABLE later (); GRANT SELECT ON ALL TABLES IN SCHEMA public TO r; COMMENT"),
        ("COMMENT", "CREATE VIEW a AS SELECT * FROM users; ALTER TABLE users ADD x int; COMMENT"),
        ("COMMENT", "ALTER TABLE users ADD x int; CREATE VIEW a AS SELECT * FROM users; COMMENT"),
        ("COMMENT", "DO $$ BEGIN DROP VIEW emails; END $$; COMMENT"),
    ];
    let mut seen = HashSet::new();
    edits.iter().for_each(|(old, new)| {
        assert!(seen.insert(fingerprint("postgres", &SHOP.replacen(old, new, 1))), "{old} to {new}")
    });
}

fn planned(ends: &str) -> Project {
    project(&format!(
        r#"
//- v1.sql
CREATE TABLE users (id integer PRIMARY KEY, name text);
//- v2.sql
CREATE TABLE users (id integer PRIMARY KEY, name text, initial text);
//- plans/a b.plan.hcl
plan "split" {{ # reviewed
{ends}  migration = <<-SQL
    ALTER TABLE "users" ADD COLUMN "initial" text NULL;
    UPDATE users SET initial = substr(name, 1, 1);
  SQL
}}
//- a.test.hcl
test "plan" "a" {{
  schema {{ url = "file://v1.sql" }}
  exec {{ sql = "INSERT INTO users VALUES (1, 'Ada')" }}
  apply {{ url = "file://plans/a b.plan.hcl" }}
  assert {{ sql = "SELECT initial = 'A' FROM users" }}
}}
"#
    ))
}

const PLAN: &str = "plans/a b.plan.hcl";

/// Runs the command that the failure gives.
fn stamp(project: &Project) {
    project
        .planc("schema plan test")
        .expect(1, "`planc fingerprint v1.sql --plan 'plans/a b.plan.hcl' --write`");
    project
        .finish(project.command("fingerprint v1.sql --write --plan").arg(PLAN).output().unwrap())
        .expect(0, "wrote");
}

#[test]
fn a_plan_is_stamped_and_then_both_ends_are_verified() {
    for ends in ["", "  from      = \"\"\n  to        = \"planc1:00\"\n"] {
        let project = planned(ends);
        let saved = format!("\u{feff}{}", project.read(PLAN).replace('\n', "\r\n"));
        project.write(PLAN, &saved);
        stamp(&project);
        let stamped = project.read(PLAN);
        let without_ends = |text: &str| {
            text.split_inclusive('\n')
                .filter(|line| !line.starts_with("  from ") && !line.starts_with("  to "))
                .collect::<String>()
        };
        assert_eq!(without_ends(&stamped), without_ends(&saved));
        assert!(
            stamped.contains(&format!(
                "\"{}\"\r\n  migration",
                project.planc("fingerprint v2.sql").stdout.trim()
            )),
            "{stamped}"
        );
        project.expect_verdicts_on_both_engines();

        project.write(PLAN, stamped.replace("text NULL", "blob"));
        project.planc("check").expect(1, "does not lead to the schema that `to` names");
        project.planc("run").expect(1, "1 failed");
        project.write(PLAN, stamped.replace("  SQL\r", "    GRANT SELECT ON users TO PUBLIC;\r\n  SQL\r"));
        project.planc("check --engine postgres -v").expect(0, "so `to` is not verified");
        project.write(PLAN, &stamped);
        project.write("v1.sql", "CREATE TABLE users (id integer PRIMARY KEY, name text NOT NULL);");
        project.planc("run").expect(1, "the plan is for another schema");
    }
}

#[test]
fn atlas_fingerprints_are_recorded_in_the_lock_file() {
    let project = planned(&format!("  from = \"{}=\"\n  to = \"{}=\"\n", "A".repeat(43), "B".repeat(43)));
    let before = project.read(PLAN);
    stamp(&project);
    assert_eq!(project.read(PLAN), before);
    let lock = project.read("planc.lock");
    insta::assert_snapshot!(lock);
    project.planc("schema plan test").expect(0, "1 passed");

    project.write(PLAN, before.replace("BB", "CC"));
    project.planc("run").expect(1, "planc has no fingerprints of its own for this plan");
    project.write("planc.lock", lock.replace("version = 1", "version = 2"));
    project.planc("run").expect(2, "reads only `version = 1`");
}
