//! The extensions that Supabase has and a stock PostgreSQL lacks.
//!
//! A migration that creates one is right, so it must not fail. planc has not tested what it does,
//! so one warning names them all.

use std::collections::BTreeSet;

use planc_sql::text::{Cursor, Engine, Statement, quote_body, quote_text, tokens};
use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::source::Span;
use planc_syntax::text::MappedText;

use super::platform;
use crate::database::migrations::Migration;
use crate::database::migrations::directory::Directory;

/// planc has stand-ins for the main routines of these, with which the real ones would clash.
const IMITATED: &[&str] = &["pg_cron", "pg_net", "supabase_vault"];

/// These are created if the server has them.
const OPTIONAL: &[&str] = &[
    "http",
    "hypopg",
    "index_advisor",
    "pg_graphql",
    "pg_hashids",
    "pg_jsonschema",
    "pg_partman",
    "pg_repack",
    "pg_stat_monitor",
    "pg_tle",
    "pgaudit",
    "pgjwt",
    "pgmq",
    "pgroonga",
    "pgrouting",
    "pgsodium",
    "pgtap",
    "plpgsql_check",
    "plv8",
    "rum",
    "timescaledb",
    "wrappers",
];

/// A statement about one of the platform's extensions.
struct Mention {
    extension: String,
    creates: bool,
}

impl Mention {
    fn of(statement: &Statement) -> Option<Mention> {
        let words: Vec<_> = tokens(&statement.sql, Engine::Postgres).collect();
        let mut rest = Cursor::new(&words, Engine::Postgres);
        let verb = rest.eat_any(&["create", "alter", "drop", "comment on"])?;
        // `DROP EXTENSION IF EXISTS` runs anywhere.
        if !rest.eat("extension") || rest.is_at("if exists") {
            return None;
        }
        rest.eat("if not exists");
        let extension = rest.ident()?.name;
        if !IMITATED.contains(&extension.as_str()) && !OPTIONAL.contains(&extension.as_str()) {
            return None;
        }
        Some(Mention {
            extension,
            creates: verb == "create",
        })
    }

    /// The statement, changed so that it runs only on a server where it can.
    fn guard(&self, statement: &Statement) -> Statement {
        let name = quote_text(&self.extension);
        let condition = if !self.creates {
            format!("EXISTS (SELECT FROM pg_extension WHERE extname = {name})")
        } else if IMITATED.contains(&self.extension.as_str()) {
            "false".to_owned()
        } else {
            format!("EXISTS (SELECT FROM pg_available_extensions WHERE name = {name})")
        };
        let original = quote_text(&statement.sql);
        // After SQL that is worked out, the checker allows for tables that it has not seen made,
        // as it must for an extension's.
        let action = if self.creates {
            format!("EXECUTE concat({original})")
        } else {
            format!("EXECUTE {original}")
        };
        let body = format!("BEGIN IF {condition} THEN {action}; END IF; END");
        let sql = format!("DO {};", quote_body(&body));
        let sql = MappedText::computed(sql, statement.sql.span());
        Statement {
            is_joined: statement.is_joined,
            original: Some(Box::new(statement.clone())),
            ..Statement::new(sql, None, Engine::Postgres)
        }
    }
}

/// Lets the migrations run without the platform's extensions.
pub fn stand_in(directory: &Directory<'_>, migrations: &mut [Migration]) {
    let mut created = BTreeSet::new();
    let mut first_creation = None;
    for migration in migrations {
        let had_cron = created.contains("pg_cron");
        for statement in migration.ups.iter_mut().flat_map(|up| &mut up.statements) {
            let Some(mention) = Mention::of(statement) else {
                continue;
            };
            if mention.creates {
                first_creation.get_or_insert(statement.sql.span());
                created.insert(mention.extension.clone());
            }
            *statement = mention.guard(statement);
        }
        // A new project has the other imitated extensions already.
        if !had_cron && created.contains("pg_cron") {
            let cron = platform::stand_in(directory, "pg_cron", include_str!("pg_cron.sql"));
            migration.ups.insert(0, cron);
        }
    }
    if let Some(span) = first_creation {
        directory.session.report(warning(span, &created));
    }
}

fn warning(span: Span, extensions: &BTreeSet<String>) -> Diagnostic {
    let names: Vec<String> = extensions.iter().map(|name| format!("`{name}`")).collect();
    let message = format!(
        "planc does not test what Supabase's own extensions do: {}",
        names.join(", ")
    );
    Diagnostic::warning(Code::Unsupported, span, message).help(
        "`pg_cron`, `pg_net` and `supabase_vault` have stand-ins; any other is left out unless \
         the server has it, and SQL that uses it then fails",
    )
}
