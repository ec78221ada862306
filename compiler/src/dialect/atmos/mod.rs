//! Atmos: the `type: test` steps of workflows, custom commands and hooks.

mod conditions;
mod groups;
mod leaves;
mod reading;
mod sites;

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use crate::diagnostic::{Code, Diagnostic, closest, join_names};
use crate::eval::Fields;
use crate::ir::Suite;
use crate::options::{Options, Trigger};
use crate::session::Session;
use crate::syntax::yaml::{self, Node};
use sites::{Kind, Site};

pub const CONFIG: &str = "atmos.yaml";

fn word<'n>(node: &'n Node, key: &str) -> Option<&'n str> {
    Some(node.get(key)?.text()?)
}

/// A misspelt type counts, or its checks would never fail.
fn is_test(step: &Node) -> bool {
    word(step, "type")
        .is_some_and(|ty| ty == "test" || step.get("steps").is_some() && closest(ty, ["test"]).is_some())
}

fn has_test(step: &Node) -> bool {
    is_test(step) || step.get("steps").and_then(Node::items).is_some_and(|steps| steps.iter().any(has_test))
}

pub fn holds_tests(text: &str, parsed: &yaml::Parsed, is_named: bool) -> bool {
    static TEST_TYPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)(?:^[ \t-]*|[{,] *)type: *["']?test["']?[ \t\r]*(?:$|[#,}])"#)
            .expect("a valid pattern")
    });
    // A template is no YAML, and may have any such pair among its labels.
    let is_own_line = |found: &str| !found.starts_with(['{', ',']);
    let has_type =
        || TEST_TYPE.find_iter(text).any(|found| is_own_line(found.as_str()) || !text.contains("{{"));
    let is_broken = !parsed.errors.is_empty() && text.contains("steps:") && has_type();
    let mut sites = parsed.documents.iter().flat_map(sites::find);
    // Other tools' lists have items of type `test` too.
    is_broken
        || sites.any(|site| {
            site.steps.iter().any(|step| {
                has_test(step) && (is_named || site.kind != Kind::List || step.get("steps").is_some())
            })
        })
}

pub fn compile(session: &Session<'_>, options: &Options, files: &[(PathBuf, PathBuf)], suite: &mut Suite) {
    let documents: Vec<_> = files.iter().map(|(path, _)| session.read_yaml(path)).collect();
    let sites = files
        .iter()
        .zip(&documents)
        .flat_map(|(file, documents)| documents.iter().flat_map(sites::find).map(move |site| (file, site)));
    let sites: Vec<_> = sites.filter(|(_, site)| site.steps.iter().any(has_test)).collect();
    let chosen: Vec<_> =
        sites.iter().filter(|((path, _), site)| site.answers(&options.trigger, path)).collect();
    let refuse = |kind: Kind, name: &str| {
        let names = || sites.iter().filter(|(_, site)| site.kind == kind).map(|(_, site)| site.name.as_str());
        let error = Diagnostic::error(
            Code::NoCases,
            None,
            format!("found no {} `{name}` with a test step", kind.name()),
        );
        session.report(if names().count() == 0 {
            error
        } else {
            error.help(format!("those with one are {}", join_names(names(), "and"))).suggest(name, names())
        })
    };
    match (&options.trigger, &chosen[..]) {
        _ if session.has_errors() => {}
        (Trigger::Workflow { name, .. }, []) => refuse(Kind::Workflow, name),
        (Trigger::Command { name, .. }, []) => refuse(Kind::Command, name),
        (Trigger::Event(event), []) => session.report(Diagnostic::error(
            Code::NoCases,
            None,
            format!("no hook with a test step is for `{event}`"),
        )),
        (Trigger::Workflow { name, .. }, [_, _, ..]) => {
            let files = join_names(chosen.iter().map(|((path, _), _)| session.display(path)), "and");
            session.report(
                Diagnostic::error(Code::Usage, None, format!("there is a workflow `{name}` in {files}"))
                    .help("choose one with `-f`"),
            );
        }
        _ => {}
    }
    for ((_, project), site) in chosen {
        let Site { node, kind, .. } = site;
        let own = Fields::of(session, if *kind == Kind::List { &site.steps[0] } else { node }, kind.name());
        own.inspect(|own| groups::site(*own, site, &sites::context(*own, site, options, project), suite));
    }
}
