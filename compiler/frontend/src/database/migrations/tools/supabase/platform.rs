//! The scripts that make an empty PostgreSQL database look like a new Supabase project's.

use planc_ir::suite::{Script, ScriptKind};
use planc_sql::text::{Cursor, Engine, Statement, tokens};
use planc_syntax::text::MappedText;
use planc_syntax::toml;

use crate::context::Fields;
use crate::database::migrations::directory::Directory;

/// Projects on PostgreSQL 15 and older have `pgjwt` from the start.
const PGJWT_ROUTINES: &[&str] = &[
    "algorithm_sign",
    "sign",
    "try_cast_double",
    "url_decode",
    "url_encode",
    "verify",
];

/// What runs before the first migration, in order.
pub fn scripts(directory: &Directory<'_>) -> Vec<Script> {
    // The checker must not read this one: a search path set by dynamic SQL would make it doubt
    // every name that follows.
    let mut server = stand_in(directory, "roles", include_str!("server.sql"));
    server.kind = ScriptKind::Bookkeeping;
    server.optional_names = PGJWT_ROUTINES;
    server.default_path = Some(["$user", "public", "extensions"].map(String::from).into());

    let database = stand_in(directory, "database", include_str!("platform.sql"));
    let mut scripts = vec![server, database];
    if exposes_new_tables(directory) == Some(false) {
        let sql = include_str!("unexposed.sql");
        scripts.push(stand_in(directory, "privileges", sql));
    }
    if let Some(roles) = read_project_file(directory, "roles.sql") {
        scripts.push(baseline(directory, &roles));
    }
    scripts
}

/// A script of planc's own that stands in for a `part` of the platform.
pub fn stand_in(directory: &Directory<'_>, part: &str, sql: &str) -> Script {
    let name = format!("the stand-in for Supabase's {part}");
    // With one place for all of it, it counts as one statement among the project's own.
    let heading = sql.lines().next().unwrap_or_default();
    let span = directory.session.files.add_source(name, heading).span();
    baseline(directory, &MappedText::computed(sql, span))
}

fn baseline(directory: &Directory<'_>, text: &MappedText) -> Script {
    let span = text.span();
    let name = directory.session.files.file_name(span.file);
    Script::new(name, ScriptKind::Baseline, span, directory.one_query(text))
}

/// A file beside the migration directory, if it is there.
fn read_project_file(directory: &Directory<'_>, name: &str) -> Option<MappedText> {
    let session = directory.session;
    let path = directory.folder().with_file_name(name);
    session.host.kind(&path)?;
    session.accept(session.files.read(&path, None))
}

fn exposes_new_tables(directory: &Directory<'_>) -> Option<bool> {
    let session = directory.session;
    let text = read_project_file(directory, "config.toml")?;
    let config = session.accept(toml::parse(&text))?;
    Fields::of(session, config.get("api")?, "`api`")?.bool("auto_expose_new_tables")
}

/// Whether a statement of a project's setup shows that the setup stands in for the platform.
pub fn starts_platform(statement: &Statement) -> bool {
    let words: Vec<_> = tokens(&statement.sql, Engine::Postgres).collect();
    let mut rest = Cursor::new(&words, Engine::Postgres);
    if !rest.eat("create schema") {
        return false;
    }
    rest.eat("if not exists");
    rest.ident().is_some_and(|schema| schema.name == "auth")
}
