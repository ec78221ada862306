//! Tells a dump that is only for reading from a schema that can be run.

use std::collections::HashSet;
use std::path::Path;

use planc_sql::parse::evidence::written_for;
use planc_sql::text::{Cursor, Engine, Statement, split, tokens};
use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::source::Span;

use crate::context::session::Session;

/// What the comments at the top of a file say if a program wrote it.
const GENERATED_WORDS: [&str; 3] = ["generated", "do not edit", "dump"];

/// The warning for a file that a program wrote, and in which a table refers to a later one.
/// PostgreSQL refuses that, so nobody runs the file: it is there for readers and code generators.
pub fn unordered(session: &Session<'_>, path: &Path) -> Option<Diagnostic> {
    let text = session.files.read(path, None).ok()?;
    if !is_generated(&text) {
        return None;
    }
    let span = forward_reference(&split(&text, Engine::Postgres).statements)?;
    if written_for(split(&text, Engine::Sqlite).statements.iter()) != Some(Engine::Postgres) {
        return None;
    }
    let message = format!(
        "`{}` is a dump that cannot run in its order, so it is not the desired schema",
        session.display(path)
    );
    let warning = Diagnostic::warning(Code::IgnoredFile, span, message)
        .label("this table is created further down")
        .help("`--schema-file` has it read all the same");
    Some(warning)
}

fn is_generated(text: &str) -> bool {
    let first_token = tokens(text, Engine::Postgres).next();
    let header_end = first_token.map_or(text.len(), |token| token.offset);
    let header = text[..header_end].to_ascii_lowercase();
    GENERATED_WORDS.iter().any(|word| header.contains(word))
}

/// The first place where a table's foreign key names a table that only a later statement creates.
fn forward_reference(statements: &[Statement]) -> Option<Span> {
    let mut created = HashSet::new();
    let mut awaited: Vec<(Vec<String>, Span)> = Vec::new();
    for statement in statements {
        let all: Vec<_> = tokens(&statement.sql, Engine::Postgres).collect();
        let mut cursor = Cursor::new(&all, Engine::Postgres);
        if !cursor.eat("create table") {
            continue;
        }
        cursor.eat("if not exists");
        let table = table_name(cursor);
        if let Some((_, span)) = awaited.iter().find(|(name, _)| *name == table) {
            return Some(*span);
        }
        created.insert(table);

        for at in 1..all.len() {
            if all[at - 1].is("references") {
                let target = table_name(Cursor::new(&all[at..], Engine::Postgres));
                if !created.contains(&target) {
                    awaited.push((target, statement.sql.span_of(all[at].range())));
                }
            }
        }
    }
    None
}

fn table_name(mut cursor: Cursor<'_>) -> Vec<String> {
    let parts = cursor.dotted().into_iter();
    parts.map(|part| part.name.to_string()).collect()
}
