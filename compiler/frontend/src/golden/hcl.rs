//! Writes new values in place of HCL literals. A new literal is read back before it is trusted.

use planc_stdlib::path::{Segment, ValuePath, is_name};
use planc_stdlib::{Value, json};
use planc_syntax::hcl::{Expr, ExprKind, TemplatePart, UnaryOperator, parse_expression};
use planc_syntax::source::{Sources, Span, Spanned};
use planc_syntax::text::MappedText;

use super::quoting::{needs_escape, quoted};
use super::{Edit, Refusal};
use crate::context::expression::evaluate;
use crate::context::host::MemoryHost;
use crate::context::session::Session;

const COMPUTED: Refusal = "it is computed";
const UNWRITABLE: Refusal = "HCL cannot hold the value exactly";

/// The edit that makes the literal at `new.span` say `new.value`.
pub fn replace_text(sources: &Sources, new: &Spanned<String>) -> Result<Edit, Refusal> {
    if !is_literal(&parse_at(sources, new.span)?) {
        return Err(COMPUTED);
    }
    let text = &new.value;
    let span = trim_end(sources, new.span);

    let mut best = None;
    if suits_heredoc(text)
        && let Some(newline) = line_ending_after(sources, span)
    {
        let first_line = sources.line(span);
        let indent = &first_line[..first_line.len() - first_line.trim_start().len()];
        let marker = heredoc_marker(sources.text(span), text);
        best = Some(heredoc(text, indent, &marker, newline));
    }
    Ok(Spanned::new(exact_literal(text, best)?, span))
}

/// A literal of `text` for an attribute of a new file, on a line that starts with `indent`.
pub fn new_literal(text: &str, indent: &str) -> Result<String, Refusal> {
    let mut best = None;
    if suits_heredoc(text) {
        best = Some(heredoc(text, indent, &heredoc_marker("<<-SQL", text), "\n"));
    }
    exact_literal(text, best)
}

/// The first way to write `text` that reads back as it: the heredoc, or else a quoted string.
fn exact_literal(text: &str, heredoc: Option<String>) -> Result<String, Refusal> {
    let mut candidates = Vec::new();
    candidates.extend(heredoc);
    candidates.push(string_literal(text));
    // An escape may keep `$$` from being read as one `$`.
    candidates.push(quoted(text).replace('$', "\\u0024").replace('%', "\\u0025"));

    candidates
        .into_iter()
        .find(|literal| reads_back_as_text(literal, text))
        .ok_or(UNWRITABLE)
}

/// The edits that give new values to some parts of the tuple or object at `parts.span`.
pub fn replace_parts(
    sources: &Sources,
    parts: &Spanned<Vec<(ValuePath, Value)>>,
) -> Result<Vec<Edit>, Refusal> {
    let whole = parse_at(sources, parts.span)?;
    let mut edits = Vec::new();
    for (path, value) in &parts.value {
        let old = part_at(&whole, path).ok_or(COMPUTED)?;
        if !is_literal(old) {
            return Err(COMPUTED);
        }
        let literal = value_literal(value);
        if !reads_back_as_value(&literal, value) {
            return Err(UNWRITABLE);
        }
        let span = Span {
            start: parts.span.start + old.span.start,
            end: (parts.span.start + old.span.end).min(parts.span.end),
            ..parts.span
        };
        edits.push(Spanned::new(literal, trim_end(sources, span)));
    }
    Ok(edits)
}

/// Parses the expression at `span`. The spans in the result count from the start of `span`.
fn parse_at(sources: &Sources, span: Span) -> Result<Expr, Refusal> {
    let text = format!("{}\n", sources.text(span));
    let mapped = MappedText::verbatim(&text, Span::new(span.file, 0..text.len()));
    parse_expression(&mapped, span.file).map_err(|_| COMPUTED)
}

/// Whether an expression spells out its value, so that nothing is lost by replacing it.
fn is_literal(expr: &Expr) -> bool {
    match &expr.value {
        ExprKind::Literal(_) => true,
        ExprKind::Unary(UnaryOperator::Negate, inner) => is_literal(inner),
        ExprKind::Template(parts) => parts
            .iter()
            .all(|part| matches!(part, TemplatePart::Text(_))),
        ExprKind::Tuple(items) => items.iter().all(is_literal),
        ExprKind::Object(entries) => entries.iter().all(|(_, value)| is_literal(value)),
        _ => false,
    }
}

/// The expression that gives the part of a value at `path`, if the way to it is spelt out.
fn part_at<'e>(whole: &'e Expr, path: &ValuePath) -> Option<&'e Expr> {
    let mut expr = whole;
    for segment in &path.0 {
        expr = match (&expr.value, segment) {
            (ExprKind::Tuple(items), Segment::Index(index)) => items.get(*index)?,
            (ExprKind::Object(entries), Segment::Key(name)) => {
                // Of two entries with one key, the last counts.
                let (_, value) = entries.iter().rfind(|(key, _)| is_key_named(key, name))?;
                value
            }
            _ => return None,
        };
    }
    Some(expr)
}

fn is_key_named(key: &Expr, name: &str) -> bool {
    key.as_plain_string() == Some(name)
        || matches!(&key.value, ExprKind::Literal(text) if text.as_str() == Some(name))
}

/// The span without the line break that ends a heredoc.
fn trim_end(sources: &Sources, span: Span) -> Span {
    let length = sources.text(span).trim_end().len();
    Span {
        end: span.start + length as u32,
        ..span
    }
}

/// Whether a text has several lines, and nothing that needs an escape, which a heredoc lacks.
fn suits_heredoc(text: &str) -> bool {
    text.contains('\n')
        && !text.contains(|character| needs_escape(character) && !"\n\t".contains(character))
}

/// The line break after `span`, if nothing else is left on its line. Only then can a heredoc
/// stand there.
fn line_ending_after(sources: &Sources, span: Span) -> Option<&'static str> {
    let after = &sources.file(span.file).text[span.end as usize..];
    let (rest_of_line, _) = after.split_once('\n')?;
    if !rest_of_line.trim().is_empty() {
        None
    } else if rest_of_line.ends_with('\r') {
        Some("\r\n")
    } else {
        Some("\n")
    }
}

/// A heredoc of `text`, indented one level deeper than the line that it starts on.
fn heredoc(text: &str, indent: &str, marker: &str, newline: &str) -> String {
    let mut heredoc = format!("<<-{marker}{newline}");
    for line in escape_templates(text).split('\n') {
        if !line.is_empty() {
            heredoc.push_str(&format!("{indent}  {line}"));
        }
        heredoc.push_str(newline);
    }
    heredoc.push_str(indent);
    heredoc.push_str(marker);
    heredoc
}

/// The marker of the old literal if that is a heredoc, made longer until no line of `text` is it.
fn heredoc_marker(old_literal: &str, text: &str) -> String {
    let old_marker = old_literal
        .strip_prefix("<<")
        .and_then(|rest| rest.trim_start_matches('-').lines().next());
    let mut marker = old_marker.unwrap_or("EOT").to_owned();
    while text.lines().any(|line| line.trim() == marker) {
        marker.push('_');
    }
    marker
}

/// Keeps `${` and `%{` from starting an interpolation or a directive.
fn escape_templates(text: &str) -> String {
    text.replace("${", "$${").replace("%{", "%%{")
}

fn string_literal(text: &str) -> String {
    escape_templates(&quoted(text))
}

/// A value as HCL, on one line.
fn value_literal(value: &Value) -> String {
    match value {
        Value::String(text) => string_literal(text),
        Value::Sequence(_, items) => {
            let items: Vec<String> = items.iter().map(value_literal).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Mapping(_, entries) if !entries.is_empty() => {
            let entries: Vec<String> = entries
                .iter()
                .map(|(key, value)| format!("{} = {}", key_literal(key), value_literal(value)))
                .collect();
            format!("{{ {} }}", entries.join(", "))
        }
        _ => json::to_json(value).to_string(),
    }
}

fn key_literal(key: &str) -> String {
    // A bare `for` would start a `for` expression.
    if is_name(key) && key != "for" {
        key.to_owned()
    } else {
        string_literal(key)
    }
}

/// Line breaks around the text do not count, since a heredoc always ends in one.
fn reads_back_as_text(literal: &str, text: &str) -> bool {
    let value = read_back(literal);
    let Some(read) = value.as_ref().and_then(Value::as_str) else {
        return false;
    };
    read == text || read.trim_matches('\n') == text
}

fn reads_back_as_value(literal: &str, value: &Value) -> bool {
    read_back(literal).is_some_and(|read| json::to_json(&read) == json::to_json(value))
}

fn read_back(literal: &str) -> Option<Value> {
    evaluate(&Session::new(&MemoryHost::default()), literal)
}
