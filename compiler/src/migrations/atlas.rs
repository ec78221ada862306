//! Atlas's format: every `*.sql` directly in the folder, in the order of their names.

use std::path::Path;

use super::directive::{Header, lines};
use super::{Migration, sum};
use crate::diagnostic::{Code, Diagnostic};
use crate::host::file_name;
use crate::ir::{Check, Engine, Script, ScriptKind, Transaction};
use crate::session::Session;
use crate::source::{Span, Spanned};
use crate::text::MappedText;

pub fn read(
    session: &Session<'_>,
    folder: &Path,
    named_at: Option<Span>,
    engine: Engine,
) -> Option<Vec<Migration>> {
    let paths = session.accept(session.list_files(folder, named_at))?;
    let mut files = Vec::new();
    for path in paths.iter().filter(|path| file_name(path).ends_with(".sql")) {
        let bytes = session.accept(session.read_bytes(path, named_at))?;
        let text = session.accept(session.decode(path, &bytes))?;
        session.accept(refuse_other_formats(file_name(path), &text))?;
        files.push(sum::File { name: file_name(path), bytes, text });
    }
    sum::verify(session, folder, &files);
    Some(files.iter().map(|file| migration(session, folder, file, engine)).collect())
}

/// Read as Atlas's, a file of another tool would run its own down.
fn refuse_other_formats(name: &str, text: &MappedText) -> Result<(), Diagnostic> {
    let tool = match () {
        _ if name.ends_with(".down.sql") => "golang-migrate",
        _ if text.contains("-- +goose ") => "goose",
        _ if text.contains("-- migrate:up") => "dbmate",
        _ => return Ok(()),
    };
    let message = format!("this is a {tool} migration; planc reads only Atlas's format");
    Err(Diagnostic::error(Code::Unsupported, text.span_of(0..0), message))
}

fn migration(session: &Session<'_>, folder: &Path, file: &sum::File<'_>, engine: Engine) -> Migration {
    let stem = file.name.trim_end_matches(".sql");
    let (version, description) = stem.split_once('_').unwrap_or((stem, ""));
    let mut up = Script::new(
        session.display(&folder.join(file.name)),
        ScriptKind::Migration,
        file.text.span(),
        Vec::new(),
    );
    let header = Header::read(session, &file.text);
    let mut modes: Vec<Spanned<String>> = Vec::new();
    let mut add_modes =
        |header: &Header<'_>| modes.extend(header.all("txmode").map(|mode| mode.clone().map(str::to_owned)));
    add_modes(&header);

    match header.get("txtar") {
        None => up.statements = session.accept_split(header.split(engine)),
        Some(directive) => {
            let sections = sections(&file.text);
            for (name, text) in &sections {
                let header = Header::read(session, text);
                if *name == "migration.sql" {
                    add_modes(&header);
                    up.statements.extend(session.accept_split(header.split(engine)));
                } else if *name == "checks.sql" || name.starts_with("checks/") {
                    let one_is_enough = header.get("assert").is_some_and(|mode| mode.value == "oneof");
                    up.checks
                        .push(Check { queries: session.accept_split(header.split(engine)), one_is_enough });
                } else if *name != "down.sql" {
                    let error = Diagnostic::error(
                        Code::InvalidDirective,
                        text.span(),
                        format!("this SQL is in section `{name}` of the archive, which never runs"),
                    );
                    session.report(error.help(
                        "the sections are `migration.sql`, `down.sql`, `checks.sql` and `checks/<name>`",
                    ));
                }
            }
            if sections.iter().all(|(name, _)| *name != "migration.sql") {
                let message = "this archive has no section `-- migration.sql --`";
                session.report(Diagnostic::error(Code::InvalidDirective, directive.span, message));
            }
        }
    }
    up.transaction = session.accept(transaction(&modes)).unwrap_or(Transaction::None);
    Migration {
        version: version.into(),
        description: description.into(),
        is_checkpoint: header.get("checkpoint").is_some(),
        up,
    }
}

fn transaction(modes: &[Spanned<String>]) -> Result<Transaction, Diagnostic> {
    match modes {
        [] => Ok(Transaction::SuspendingForeignKeys),
        [mode] if mode.value == "file" => Ok(Transaction::SuspendingForeignKeys),
        [mode] if mode.value == "none" => Ok(Transaction::None),
        [mode] => Err(Diagnostic::error(
            Code::InvalidDirective,
            mode.span,
            format!("`atlas:txmode` cannot be `{}`", mode.value),
        )
        .help("expected `none` or `file`")),
        [first, again, ..] => {
            Err(Diagnostic::error(Code::InvalidDirective, again.span, "`atlas:txmode` is given twice")
                .related(first.span, "first given here"))
        }
    }
}

/// The sections of an archive. Each starts after a line `-- <name> --`.
fn sections(text: &MappedText) -> Vec<(&str, MappedText)> {
    let markers: Vec<_> = lines(text)
        .filter_map(|(offset, line)| {
            let name = line.trim_end().strip_prefix("-- ")?.strip_suffix(" --")?;
            Some((name.trim(), offset..offset + line.len()))
        })
        .collect();
    let ends = markers.iter().skip(1).map(|(_, marker)| marker.start).chain([text.len()]);
    markers.iter().zip(ends).map(|((name, marker), end)| (*name, text.slice(marker.end..end))).collect()
}
