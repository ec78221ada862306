//! Findings that the user has accepted, by a flag or in a comment.
//!
//! `planc:allow <code>, …` counts on the line of the finding, or of the start of its statement,
//! step or case, and in the comment lines directly above those. `planc:allow-file` counts anywhere
//! in the file.

use std::collections::HashMap;

use super::{Code, Diagnostic};
use crate::source::{FileId, Sources, Span};

const MARK: &str = "planc:allow";

pub fn retain_unallowed(diagnostics: &mut Vec<Diagnostic>, sources: &Sources, allowed: &[Code]) {
    let mut marked_lines: HashMap<FileId, Vec<&str>> = HashMap::new();
    diagnostics.retain(|diagnostic| {
        let is_allowed_at = |span: &Span| {
            let text = &sources.file(span.file).text;
            let marked = marked_lines
                .entry(span.file)
                .or_insert_with(|| text.lines().filter(|line| line.contains(MARK)).collect());
            let above = text[..span.start as usize].rsplit('\n').skip(1).take_while(|line| {
                ["--", "#", "//", "/*"].iter().any(|start| line.trim_start().starts_with(start))
            });
            !marked.is_empty()
                && (marked.iter().any(|line| names(line, "planc:allow-file ", diagnostic.code))
                    || above
                        .chain([sources.line(*span)])
                        .any(|line| names(line, "planc:allow ", diagnostic.code)))
        };
        diagnostic.stops_a_run()
            || !(allowed.contains(&diagnostic.code)
                || diagnostic.span.iter().chain(&diagnostic.anchors).any(is_allowed_at))
    });
}

fn names(line: &str, directive: &str, code: Code) -> bool {
    line.split_once(directive).is_some_and(|(_, codes)| {
        codes.split(|c: char| !c.is_alphanumeric() && c != '-').any(|name| name == code.name())
    })
}
