//! SARIF 2.1.0, for code scanning.

use std::collections::BTreeSet;
use std::io::{self, Write};

use planc_compiler::Compiled;
use planc_compiler::diagnostic::Diagnostic;
use planc_compiler::ir::Suite;
use planc_compiler::source::Span;
use planc_stdlib::secret::redact;
use planc_stdlib::url::encode;
use serde_json::json;

pub fn check(Compiled { sources, diagnostics, .. }: &Compiled<Suite>, out: &mut dyn Write) -> io::Result<()> {
    let location = |span: Span| {
        let (start, end) = (sources.locate(span), sources.locate(Span { start: span.end, ..span }));
        let path = Vec::from_iter(start.file.split('/').map(encode)).join("/");
        json!({"physicalLocation": {
            "artifactLocation": {"uri": if path.starts_with('/') { format!("file://{path}") } else { path }},
            "region": {"startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column},
        }})
    };
    let result = |found: &Diagnostic| {
        let help = found.help.as_ref().map(|help| format!("\nhelp: {help}")).unwrap_or_default();
        json!({
            "ruleId": found.code.name(),
            "level": found.severity,
            "message": {"text": redact(&format!("{}{help}", found.message))},
            "locations": Vec::from_iter(found.span.map(location)),
        })
    };
    let rules = BTreeSet::from_iter(diagnostics.iter().map(|found| found.code.name()))
        .into_iter()
        .map(|id| json!({"id": id}));
    let driver =
        json!({"name": "planc", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(rules)});
    let run = json!({"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": Vec::from_iter(diagnostics.iter().map(result))});
    super::json::print(
        out,
        &json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}),
    )
}
