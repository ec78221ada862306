//! `atlas.sum`: one running SHA-256 over the names and bytes of the files.

use std::collections::HashSet;
use std::path::Path;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};

use super::directive::lines;
use crate::diagnostic::{Code, Diagnostic};
use crate::session::Session;
use crate::source::Span;
use crate::text::MappedText;

pub struct File<'a> {
    pub name: &'a str,
    /// As they are on disk: a sum normalises nothing.
    pub bytes: Vec<u8>,
    pub text: MappedText,
}

struct Line<'a> {
    name: &'a str,
    hash: &'a str,
    span: Span,
}

const REHASH: &str = "if that is intended, run `atlas migrate hash`";

/// A folder with no sum file passes.
pub fn verify(session: &Session<'_>, folder: &Path, files: &[File<'_>]) {
    let path = folder.join("atlas.sum");
    if session.host.kind(&path).is_some() {
        session.accept(session.read(&path, None).and_then(|sum| compare(&sum, files)));
    }
}

/// Each hash covers all earlier files, so only the first difference has a meaning.
fn compare(sum: &MappedText, files: &[File<'_>]) -> Result<(), Diagnostic> {
    let mismatch = |span: Span, message: String| Diagnostic::error(Code::ChecksumMismatch, span, message);
    let listed = parse(sum)?;
    let Some((total, listed)) = listed.split_first() else {
        return Err(mismatch(sum.span(), "`atlas.sum` is empty".into()).help(REHASH));
    };
    let present: HashSet<&str> = files.iter().map(|file| file.name).collect();
    let removed = |line: &Line<'_>| {
        mismatch(line.span, format!("`{}` is in `atlas.sum`, but not in the directory", line.name))
            .help(REHASH)
    };

    let mut state = Sha256::new();
    let mut expected = listed.iter();
    for file in files {
        state.update(file.name);
        if file.text.lines().next().is_some_and(|line| line.contains("atlas:sum ignore")) {
            continue;
        }
        let line = match expected.next() {
            Some(line) if line.name == file.name => line,
            Some(line) if !present.contains(line.name) => return Err(removed(line)),
            _ => {
                return Err(mismatch(
                    file.text.span(),
                    format!("`{}` is not in `atlas.sum` at its place", file.name),
                )
                .help(REHASH));
            }
        };
        let agrees = |bytes: &[u8]| encode(state.clone().chain_update(bytes)) == line.hash;
        if !agrees(&file.bytes) {
            let unix = file.text.replace("\r\n", "\n");
            let (how, help) = match () {
                _ if file.bytes != file.text.as_bytes() && agrees(file.text.as_bytes()) => {
                    (": only its encoding differs", "save it as UTF-8 with no byte order mark")
                }
                _ if agrees(unix.as_bytes()) || agrees(unix.replace('\n', "\r\n").as_bytes()) => (
                    ": only line endings differ",
                    "put `*.sql text eol=lf` in `.gitattributes`, so that every checkout has the same bytes",
                ),
                _ => ("", REHASH),
            };
            let message = format!("`{}` has changed since it was hashed{how}", file.name);
            return Err(mismatch(file.text.span(), message)
                .label("this file")
                .related(line.span, "its hash")
                .help(help));
        }
        state.update(&file.bytes);
    }
    if let Some(line) = expected.next() {
        return Err(removed(line));
    }
    let whole = listed
        .iter()
        .fold(Sha256::new(), |state, line| state.chain_update(line.name).chain_update(line.hash));
    if encode(whole) != total.hash {
        return Err(mismatch(
            total.span,
            "the first line of `atlas.sum` does not agree with the others".into(),
        )
        .help("a merge can do that; run `atlas migrate hash`"));
    }
    Ok(())
}

fn parse(sum: &MappedText) -> Result<Vec<Line<'_>>, Diagnostic> {
    let parse_line = |(offset, line): (usize, _)| {
        let line = str::trim_end(line);
        let span = sum.span_of(offset..offset + line.len());
        let (name, hash) = line.rsplit_once("h1:").ok_or_else(|| {
            Diagnostic::error(Code::ChecksumMismatch, span, "expected a file's name and `h1:<hash>`")
                .help(REHASH)
        })?;
        Ok(Line { name: name.trim(), hash, span })
    };
    lines(sum).filter(|(_, line)| !line.trim().is_empty()).map(parse_line).collect()
}

fn encode(state: Sha256) -> String {
    BASE64_STANDARD.encode(state.finalize())
}
