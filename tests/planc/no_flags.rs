//! `check` and `audit` in the root of a small repository, with no flags, follow its own tool.

use crate::support::{postgres, project};

#[test]
fn diesel_supplies_its_function_on_sqlite() {
    let project = project(
        "//- migrations/2024-01-01-000000_a/up.sql
CREATE TABLE t (id integer primary key, updated_at timestamp);
SELECT diesel_manage_updated_at('t');
",
    );
    project.planc("check").expect(0, "Diesel");
    project.planc("audit").expect(0, "1 passed");
}

#[test]
fn a_file_outside_drizzles_journal_does_not_run() {
    let project = project(
        r#"//- drizzle/0000_a.sql
CREATE TABLE "a" ("id" serial PRIMARY KEY);
//- drizzle/0001_orphan.sql
ALTER TABLE "a" ADD COLUMN "n" text;
//- drizzle/0002_b.sql
CREATE INDEX "a_n" ON "a" ("n");
//- drizzle/meta/_journal.json
{"version":"7","dialect":"postgresql","entries":[{"idx":0,"version":"7","when":1,"tag":"0000_a","breakpoints":true},{"idx":1,"version":"7","when":2,"tag":"0002_b","breakpoints":true}]}
"#,
    );
    project.planc("check").expect(1, "ignored-file");
    if postgres::is_installed() {
        project.planc("audit").expect(1, "1 failed");
    }
}

#[test]
fn flyway_has_built_in_placeholders() {
    let project = project(
        "//- migrations/V1__a.sql
CREATE TABLE t (who text DEFAULT '${flyway:user}', db text DEFAULT '${flyway:database}');
",
    );
    project.planc("check").expect(0, "no errors");
    project.planc("audit").expect(0, "1 passed");
}

#[test]
fn flyway_needs_a_placeholder_in_a_comment() {
    let project = project(
        "//- migrations/V1__a.sql
-- the template holds ${name}
CREATE TABLE t (id int);
",
    );
    project.planc("check").expect(2, "missing-value");
    project.planc("audit").expect(1, "has no value");
}

#[test]
fn flyways_config_counts() {
    let project = project(
        "//- flyway.conf
flyway.mixed=true
//- migrations/V1__a.sql
CREATE TABLE t (id int);
CREATE INDEX CONCURRENTLY i ON t (id);
",
    );
    project.planc("check").expect(0, "flyway.conf");
    if postgres::is_installed() {
        project.planc("audit").expect(0, "1 passed");
    }
}

#[test]
fn flyway_refuses_repeatables_of_one_description() {
    let project = project(
        "//- migrations/a/R__v.sql
CREATE OR REPLACE VIEW v AS SELECT 1;
//- migrations/b/R__v.sql
CREATE OR REPLACE VIEW v AS SELECT 1;
",
    );
    project.planc("check").expect(1, "duplicate-version");
    if postgres::is_installed() {
        project.planc("audit").expect(1, "1 failed");
    }
}

#[test]
fn flyway_creates_its_schemas() {
    let project = project(
        "//- flyway.conf
flyway.schemas=app
flyway.mixed=true
flyway.placeholders.owner=postgres
//- migrations/V1__a.sql
CREATE TABLE app.t (id int);
",
    );
    project.planc("check").expect(0, "for PostgreSQL");
    if postgres::is_installed() {
        project.planc("audit").expect(0, "1 passed");
    }
}

#[test]
fn flyway_runs_an_upper_case_suffix() {
    let project = project(
        "//- migrations/V1__a.sql
CREATE TABLE t (id int);
//- migrations/V2__b.SQL
SELEC broken;
",
    );
    project.planc("check").expect(1, "sql-syntax");
    project.planc("audit").expect(1, "V2__b.SQL");
}

#[test]
fn dbmate_leaves_foreign_keys_off() {
    let project = project(
        "//- migrations/001_a.sql
-- migrate:up
CREATE TABLE p (id integer primary key);
CREATE TABLE c (p integer references p(id));
INSERT INTO p VALUES (1); INSERT INTO c VALUES (1);
-- migrate:down
//- migrations/002_rebuild.sql
-- migrate:up
CREATE TABLE p_new (id integer primary key, n text);
INSERT INTO p_new (id) SELECT id FROM p;
DROP TABLE p;
ALTER TABLE p_new RENAME TO p;
-- migrate:down
",
    );
    project.planc("check").expect(0, "no errors");
    project.planc("audit --run ^up$").expect(0, "1 passed");
    // The application may turn them on.
    project.planc("audit").expect(1, "turns them on");
}

#[test]
fn an_unfinished_goose_down_spares_the_up() {
    let project = project(
        "//- migrations/00001_a.sql
-- +goose Up
CREATE TABLE t (id int);
-- +goose Down
DROP TABLE t
",
    );
    project.planc("check").expect(1, "invalid-migration");
    project.planc("audit").expect(1, "1 passed, 1 failed");
}

#[test]
fn a_goose_migration_needs_no_down() {
    let project = project(
        "//- migrations/00001_a.sql
-- +goose Up
CREATE TABLE a (id serial);
",
    );
    project.planc("check").expect(0, "no errors");
    if postgres::is_installed() {
        project.planc("audit").expect(0, "1 migration with no down");
    }
}

#[test]
fn a_sound_directory_hides_no_broken_one() {
    let project = project(
        "//- prisma/migrations/20240101000000_m/migration.sql
THIS IS NOT SQL 1;
//- prisma/migrations/20240102000000_m/migration.sql
THIS IS NOT SQL 2;
//- prisma/migrations/20240103000000_m/migration.sql
THIS IS NOT SQL 3;
//- side/drizzle/0000_a.sql
CREATE TABLE a (id serial);
",
    );
    project.planc("check").expect(1, "sql-syntax");
    if postgres::is_installed() {
        project.planc("audit").expect(1, "1 passed, 1 failed");
    }
}

#[test]
fn a_liquibase_author_may_have_a_blank() {
    let project = project(
        "//- migrations/1_a.sql
--liquibase formatted sql
--changeset John Doe:1
CREATE TABLE t (id int);
--changeset John Doe:2
CREATE TABLE u (id int);
",
    );
    project.planc("check").expect(0, "no errors");
    project.planc("audit").expect(0, "1 passed");
}

#[test]
fn liquibase_refuses_a_malformed_comment() {
    let project = project(
        "//- migrations/1_a.sql
--liquibase formatted sql
--comment: outside
--changeset me:1
--comments: plural
CREATE TABLE t (id int);
",
    );
    project.planc("check").expect(1, "invalid-migration");
    project.planc("audit").expect(1, "1 failed");
}

#[test]
fn liquibase_refuses_an_empty_changeset() {
    let project = project(
        "//- migrations/1_a.sql
--liquibase formatted sql
--changeset me:1
--changeset me:2
CREATE TABLE t (id int);
",
    );
    project.planc("check").expect(1, "invalid-migration");
    project.planc("audit").expect(1, "1 failed");
}

#[test]
fn liquibase_cuts_at_go() {
    let project = project(
        "//- migrations/1_a.sql
--liquibase formatted sql
--changeset me:1
CREATE TABLE t (id int)
/
CREATE TABLE u (id int)
/
",
    );
    project.planc("check").expect(0, "no errors");
    project.planc("audit").expect(0, "1 passed");
}

#[test]
fn liquibase_refuses_a_malformed_header() {
    let project = project(
        "//- migrations/1_a.sql
--liquibase formatted sql
--changeset me: 1
CREATE TABLE t (id int);
--changeset second
CREATE TABLE u (id int);
",
    );
    project.planc("check").expect(1, "invalid-migration");
    project.planc("audit").expect(1, "1 failed");
}

#[test]
fn liquibases_master_gives_the_order() {
    let project = project(
        r#"//- db/changes/1_table.sql
--liquibase formatted sql
--changeset a:1_table
CREATE TABLE t (id int);
--rollback DROP TABLE t;
//- db/changes/2_column.sql
--liquibase formatted sql
--changeset a:2_column
ALTER TABLE t ADD a int;
--rollback ALTER TABLE t DROP a;
//- db/changes/3_index.sql
--liquibase formatted sql
--changeset a:3_index
CREATE INDEX i ON t (a);
--rollback DROP INDEX i;
//- db/master.xml
<databaseChangeLog>
  <include file="changes/1_table.sql" relativeToChangelogFile="true"/>
  <include file="changes/3_index.sql" relativeToChangelogFile="true"/>
  <include file="changes/2_column.sql" relativeToChangelogFile="true"/>
</databaseChangeLog>
"#,
    );
    project.planc("check").expect(1, "unknown-column");
    project.planc("audit").expect(1, "1 failed");
}

#[test]
fn liquibase_keeps_a_placeholder_with_no_value() {
    let project = project(
        "//- migrations/1_a.sql
--liquibase formatted sql
--changeset me:1
CREATE TABLE t (body text);
INSERT INTO t VALUES ('Hello ${name}');
",
    );
    project.planc("check").expect(0, "no errors");
    project.planc("audit").expect(0, "1 passed");
}

#[test]
fn a_liquibase_precondition_may_read_the_catalog() {
    let project = project(
        "//- migrations/1_a.sql
--liquibase formatted sql
--changeset me:1
--preconditions onFail:MARK_RAN
--precondition-sql-check expectedResult:0 SELECT count(*) FROM information_schema.tables WHERE table_name = 't'
CREATE TABLE t (id int);
",
    );
    project.planc("check").expect(0, "no errors");
    if postgres::is_installed() {
        project.planc("audit").expect(0, "1 passed");
    }
}

#[test]
fn each_directory_has_its_engine() {
    let project = project(
        "//- client/migrations/1_a.sql
CREATE TABLE a (id integer PRIMARY KEY AUTOINCREMENT);
//- server/migrations/1_a.sql
CREATE TABLE a (id bigserial PRIMARY KEY, d jsonb, t timestamptz DEFAULT now());
",
    );
    project.planc("check").expect(0, "for SQLite");
    if postgres::is_installed() {
        project.planc("audit").expect(0, "2 passed");
    }
}

#[test]
fn mysql_alone_is_named_and_refused() {
    let project = project(
        "//- migrations/1_a.sql
CREATE TABLE `a` (`id` int NOT NULL AUTO_INCREMENT, PRIMARY KEY (`id`)) ENGINE=InnoDB;
",
    );
    project.planc("check").expect(2, "for MySQL");
    project.planc("audit").expect(2, "for MySQL");
}

#[test]
fn node_pg_migrate_keeps_its_down_apart() {
    let project = project(
        "//- migrations/1700000000000_users.sql
-- Up Migration
CREATE TABLE users (id serial PRIMARY KEY);
-- Down Migration
DROP TABLE users;
",
    );
    project.planc("check").expect(0, "node-pg-migrate");
    if postgres::is_installed() {
        project.planc("audit").expect(0, "2 passed");
    }
}

#[test]
fn prisma_is_found() {
    let project = project(
        r#"//- prisma/migrations/20240101000000_init/migration.sql
CREATE TABLE "User" ("id" SERIAL PRIMARY KEY);
//- prisma/migrations/migration_lock.toml
provider = "postgresql"
"#,
    );
    project.planc("check").expect(0, "Prisma");
    if postgres::is_installed() {
        project.planc("audit").expect(0, "1 passed");
    }
}

#[test]
fn refinerys_rust_is_foreign() {
    let project = project(
        r#"//- Cargo.toml
[package]
name = "shop"
version = "0.1.0"

[dependencies]
refinery = { version = "0.8", features = ["postgres"] }
//- migrations/V1__a.sql
CREATE TABLE a (id int);
//- migrations/V2__b.rs
pub fn migration() -> String { "ALTER TABLE a ADD n int;".into() }
//- migrations/V3__c.sql
CREATE INDEX a_n ON a (n);
"#,
    );
    project.planc("check").expect(0, "foreign-migration");
    if postgres::is_installed() {
        project.planc("audit").expect(1, "is not SQL");
    }
}

#[test]
fn dbmate_keeps_its_session() {
    let project = project(
        "//- migrations/001_base.sql
-- migrate:up
SELECT pg_catalog.set_config('search_path', '', false);
CREATE TABLE public.a (id int);
-- migrate:down
DROP TABLE public.a;
//- migrations/002_b.sql
-- migrate:up
CREATE TABLE b (id int);
-- migrate:down
DROP TABLE b;
",
    );
    project.planc("check").expect(0, "session-leak");
    if postgres::is_installed() {
        project.planc("audit").expect(1, "3F000");
    }
}

#[test]
fn sql_migrate_keeps_its_down_apart() {
    let project = project(
        r#"//- migrations/1_users.sql
-- +migrate Up
CREATE TABLE users (id int PRIMARY KEY);
-- +migrate Down
DROP TABLE users;
//- t.test.hcl
test "migrate" "the up left users behind" {
  migrate { to = "latest" }
  assert { sql = "SELECT to_regclass('users') IS NOT NULL" }
}
"#,
    );
    project.planc("check").expect(0, "sql-migrate");
    project.planc("audit").expect(0, "2 passed");
}

#[test]
fn sqlx_can_do_without_a_transaction() {
    let project = project(
        r#"//- Cargo.toml
[package]
name = "shop"
version = "0.1.0"

[dependencies]
sqlx = { version = "0.8", features = ["postgres"] }
//- migrations/20240101000000_a.sql
CREATE TABLE a (id int);
//- migrations/20240102000000_i.sql
-- no-transaction
CREATE INDEX CONCURRENTLY a_id ON a (id);
"#,
    );
    project.planc("check").expect(0, "no errors");
    if postgres::is_installed() {
        project.planc("audit").expect(0, "2 passed");
    }
}

#[test]
fn sqlx_goes_by_numbers() {
    let project = project(
        r#"//- Cargo.toml
[package]
name = "shop"
version = "0.1.0"

[dependencies]
sqlx = { version = "0.8", features = ["postgres"] }
//- migrations/10_c.sql
CREATE INDEX a_n ON a (n);
//- migrations/1_a.sql
CREATE TABLE a (id int);
//- migrations/2_b.sql
ALTER TABLE a ADD n int;
"#,
    );
    project.planc("check").expect(0, "no errors");
    if postgres::is_installed() {
        project.planc("audit").expect(0, "2 passed");
    }
}

#[test]
fn sqlx_has_a_transaction_for_a_reversible_migration() {
    let project = project(
        r#"//- Cargo.toml
[package]
name = "shop"
version = "0.1.0"

[dependencies]
sqlx = { version = "0.8", features = ["postgres"] }
//- migrations/20240101000000_a.down.sql
DROP TABLE a;
//- migrations/20240101000000_a.up.sql
CREATE TABLE a (id int);
//- migrations/20240102000000_i.down.sql
DROP INDEX a_id;
//- migrations/20240102000000_i.up.sql
CREATE INDEX CONCURRENTLY a_id ON a (id);
"#,
    );
    project.planc("check").expect(1, "error[transaction]");
    if postgres::is_installed() {
        project.planc("audit").expect(1, "1 failed");
    }
}

#[test]
fn supabase_has_auth() {
    let project = project(
        r#"//- supabase/config.toml
project_id = "shop"
//- supabase/migrations/20240101000000_a.sql
create table profiles (id uuid primary key references auth.users (id));
alter table profiles enable row level security;
create policy own on profiles to authenticated using (id = auth.uid());
"#,
    );
    project.planc("check").expect(0, "no errors");
    if postgres::is_installed() {
        project.planc("audit").expect(0, "1 passed");
    }
}

#[test]
fn a_supabase_file_may_begin_a_transaction() {
    let project = project(
        r#"//- supabase/config.toml
project_id = "shop"
//- supabase/migrations/20240101000000_a.sql
begin;
create table a (id bigserial primary key);
commit;
"#,
    );
    project.planc("check").expect(0, "no errors");
    if postgres::is_installed() {
        project.planc("audit").expect(0, "1 passed");
    }
}

#[test]
fn tern_keeps_its_down_apart() {
    let project = project(
        "//- migrations/001_users.sql
CREATE TABLE users (id int PRIMARY KEY);
---- create above / drop below ----
DROP TABLE users;
//- migrations/002_name.sql
ALTER TABLE users ADD name text;
---- create above / drop below ----
ALTER TABLE users DROP name;
",
    );
    project.planc("check").expect(0, "tern migration");
    if postgres::is_installed() {
        project.planc("audit").expect(0, "4 passed");
    }
}

#[test]
fn a_dbmate_migration_may_use_the_version_table() {
    let project = project(
        "//- migrations/001_a.sql
-- migrate:up
CREATE TABLE t (id int);
ALTER TABLE schema_migrations ENABLE ROW LEVEL SECURITY;
-- migrate:down
DROP TABLE t;
",
    );
    project.planc("check").expect(0, "no errors");
    if postgres::is_installed() {
        project.planc("audit").expect(0, "2 passed");
    }
}
