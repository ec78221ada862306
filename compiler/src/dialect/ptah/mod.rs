//! Ptah: cases in YAML.

mod steps;

use std::collections::HashMap;

use crate::diagnostic::{Code, Diagnostic, closest};
use crate::eval::Fields;
use crate::ir::Case;
use crate::options::Kind;
use crate::source::Span;
use crate::syntax::yaml::{self, Node};
use crate::workspace::{Workspace, desired};
use steps::Steps;

/// Whether a YAML file that nobody named holds cases. One that was meant to must not be passed
/// over for a typo, or its cases would never fail.
pub fn holds_cases(text: &str, parsed: &yaml::Parsed) -> bool {
    let is_like = |key: &str, meant: &str| key == meant || closest(key, [meant]).is_some();
    let has =
        |node: &Node, meant| node.entries().into_iter().flatten().any(|(key, _)| is_like(&key.value, meant));
    let mut lists = parsed
        .documents
        .iter()
        .filter_map(Node::entries)
        .flatten()
        .filter(|(key, _)| is_like(&key.value, "cases") || key.value == "case");
    let starts_cases = |line: &str| {
        let rest = line.strip_prefix("cases:").map(str::trim_start);
        rest.is_some_and(|rest| {
            rest.is_empty() || rest.starts_with(['#', '[', '&', '*']) && !text.contains("{{")
        })
    };
    let is_broken_suite =
        !parsed.errors.is_empty() && text.lines().any(starts_cases) && text.contains("steps:");
    is_broken_suite
        || parsed.documents.iter().any(|document| holds_steps(document, 2))
        || lists.any(|(_, list)| {
            list.items().into_iter().flatten().any(|case| has(case, "name") && has(case, "steps"))
        })
}

/// Whether a case lies within `depth` levels, whatever the keys above it are.
fn holds_steps(node: &Node, depth: usize) -> bool {
    let is_step = |step: &Node| {
        let mut actions =
            step.entries().into_iter().flatten().filter(|(key, _)| key.value != "name").peekable();
        actions.peek().is_some()
            && actions.all(|(key, value)| match key.value.as_str() {
                "assert" => value.get("query").is_some(),
                "seed" => value.get("env").is_some(),
                key => ["migrate_to", "apply_schema", "exec"].contains(&key) && value.text().is_some(),
            })
    };
    let steps = node.get("name").and(node.get("steps")).and_then(Node::items);
    let mut inner = node
        .items()
        .into_iter()
        .flatten()
        .chain(node.entries().into_iter().flatten().map(|(_, value)| value));
    steps.is_some_and(|steps| !steps.is_empty() && steps.iter().all(is_step))
        || depth > 0 && inner.any(|node| holds_steps(node, depth - 1))
}

pub fn compile(workspace: &mut Workspace<'_>) {
    let (session, mut names) = (workspace.session, HashMap::new());
    for (path, is_named) in &workspace.project.yaml_files {
        let documents = session.read_yaml(path);
        let lists = documents
            .iter()
            .filter_map(|document| Fields::of(session, document, "a test file"))
            .map(|file| file.check("cases").list("cases"));
        let cases: Vec<Fields<'_>> =
            lists.flatten().filter_map(|case| Fields::of(session, case, "a case")).collect();
        let migrates = cases
            .iter()
            .filter_map(|case| case.node.get("steps")?.items())
            .flatten()
            .any(|step| step.get("migrate_to").is_some());
        let own_kind = if migrates || !desired::exists(workspace) { Kind::Migrate } else { Kind::Schema };
        match workspace.options.kind {
            Some(kind)
                if kind != own_kind && !(*is_named && matches!(kind, Kind::Schema | Kind::Migrate)) => {}
            kind => {
                for case in cases {
                    let case = compile_case(workspace, kind.unwrap_or(own_kind), case, &mut names);
                    workspace.suite.cases.extend(case);
                }
            }
        }
    }
}

fn compile_case(
    workspace: &mut Workspace<'_>,
    kind: Kind,
    case: Fields<'_>,
    names: &mut HashMap<(Kind, String), Span>,
) -> Option<Case> {
    let (session, span) = (workspace.session, case.node.span);
    ["name", "steps"].into_iter().for_each(|key| case.check("name steps").require(key));
    let name = case.string("name");
    if let Some((name, first)) = name
        .as_ref()
        .and_then(|name| Some((name, names.insert((kind, name.value.trim().into()), name.span)?)))
    {
        let error = Diagnostic::error(
            Code::DuplicateCase,
            name.span,
            format!("duplicate test case {:?}", name.value.trim()),
        );
        session.report(error.related(first, "the other one"));
    }
    // A case that will not run needs no migrations, seeds or schema.
    let is_selected = name.as_ref().is_some_and(|name| {
        workspace.options.run.as_ref().is_none_or(|pattern| pattern.is_match(&name.value))
    });
    let subject = workspace.subject(if is_selected { kind } else { Kind::Migrate }, span);
    let mut compiler = Steps::new(workspace, kind, is_selected);
    if kind == Kind::Schema && is_selected {
        compiler.schema(span);
    }
    let written = case.list("steps");
    let steps: Vec<_> =
        written.iter().filter_map(|step| compiler.step(case.enter(step, "a step")?)).collect();
    let is_whole = steps.len() == written.len() && !steps.is_empty();
    Some(Case {
        name: name?.value,
        span,
        parameters: Vec::new(),
        is_skipped: false,
        role: Default::default(),
        is_parallel: false,
        subject: subject?,
        steps,
        is_whole,
    })
}
