//! `check` against the real engines, on generated statements.
//!
//! Names and types come from small pools, so a statement is right or wrong by chance. `check` must
//! report no error on one that the engine accepts, and must report most of those that it refuses.

mod names;
mod postgres_types;
mod sqlite_types;

use std::collections::HashMap;

use fastrand::Rng;
use serde_json::Value;

use crate::support::{postgres, project};

/// Each rule lists its alternatives, and `<rule>` expands to one of them. The first alternative of
/// a rule leads to an end. The rule `case` gives the steps of one case, a line each.
type Grammar = &'static [(&'static str, &'static [&'static str])];

const MAX_DEPTH: usize = 6;

fn expand(grammar: Grammar, template: &str, rng: &mut Rng, depth: usize) -> String {
    let first_rule = grammar
        .iter()
        .filter_map(|(name, alternatives)| {
            Some((template.find(&format!("<{name}>"))?, name, alternatives))
        })
        .min();
    let Some((at, name, alternatives)) = first_rule else {
        return template.to_owned();
    };
    let chosen = if depth > MAX_DEPTH {
        alternatives[0]
    } else {
        alternatives[rng.usize(..alternatives.len())]
    };
    format!(
        "{}{}{}",
        &template[..at],
        expand(grammar, chosen, rng, depth + 1),
        expand(grammar, &template[at + name.len() + 2..], rng, depth)
    )
}

fn test_file(grammar: Grammar, cases: usize) -> String {
    let seed = std::env::var("PLANC_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut rng = Rng::with_seed(seed);
    let mut text = String::new();
    for case in 0..cases {
        text += &format!("test \"schema\" \"{case}\" {{\n");
        for sql in expand(grammar, "<case>", &mut rng, 0).lines() {
            text += &format!("  exec {{ sql = {sql:?} }}\n");
        }
        text += "}\n";
    }
    text
}

/// The errors that `check` finds in the test file, by line.
fn errors_by_line(report: &Value) -> HashMap<u64, &Value> {
    let mut errors = HashMap::new();
    for finding in report["diagnostics"].as_array().unwrap() {
        if finding["severity"] == "error" {
            assert_eq!(finding["file"], "a.test.hcl", "{finding:#}");
            errors.insert(finding["line"].as_u64().unwrap(), finding);
        }
    }
    errors
}

/// How the steps that ran have ended.
#[derive(Default)]
struct Tally {
    accepted: usize,
    false_alarms: Vec<String>,
    found: usize,
    missed: Vec<String>,
}

fn tally(report: &Value, text: &str) -> Tally {
    let lines: Vec<&str> = text.lines().collect();
    let errors = errors_by_line(report);
    let mut tally = Tally::default();
    for case in report["cases"].as_array().unwrap() {
        let mut story = String::new();
        for step in case["steps"].as_array().unwrap() {
            let line = step["line"].as_u64().unwrap();
            story += &format!("{}\n", lines[line as usize - 1]);
            let is_accepted = step["passed"] == true;
            match (is_accepted, errors.get(&line)) {
                (true, None) => tally.accepted += 1,
                (true, Some(error)) => tally
                    .false_alarms
                    .push(format!("{story}{}", error["message"])),
                (false, Some(_)) => tally.found += 1,
                (false, None) => tally.missed.push(format!("{story}{}", step["detail"])),
            }
        }
    }
    tally
}

/// `percent` is the least share of the refused statements that `check` must report.
fn compare_with_engine(engine: &str, schema: &str, grammar: Grammar, cases: usize, percent: usize) {
    let text = test_file(grammar, cases);
    let project = project("");
    project.write("schema.sql", schema);
    project.write("a.test.hcl", &text);
    let run = project.planc(&format!("run --engine {engine} --report json"));
    let tally = tally(&run.json(), &text);

    let refused = tally.found + tally.missed.len();
    println!(
        "{engine} accepts {} and refuses {refused}. `check` misses these:\n{}",
        tally.accepted,
        tally.missed.join("\n\n")
    );
    assert!(
        tally.false_alarms.is_empty(),
        "{engine} accepts the last step of each:\n{}",
        tally.false_alarms.join("\n\n")
    );
    assert!(tally.accepted > cases / 2, "too few statements were right");
    assert!(refused > cases / 2, "too few statements were wrong");
    assert!(
        tally.found * 100 >= refused * percent,
        "`check` found only {} of {refused} mistakes",
        tally.found
    );
}

#[test]
fn check_agrees_with_sqlite_on_names() {
    compare_with_engine("sqlite", names::SCHEMA, names::GRAMMAR, 3000, 90);
}

#[test]
fn check_agrees_with_sqlite_on_types_calls_and_drops() {
    compare_with_engine(
        "sqlite",
        sqlite_types::SCHEMA,
        sqlite_types::GRAMMAR,
        600,
        90,
    );
}

#[test]
fn check_agrees_with_postgres_on_names() {
    if postgres::is_installed() {
        compare_with_engine("postgres", names::SCHEMA, names::GRAMMAR, 500, 90);
    }
}

#[test]
fn check_agrees_with_postgres_on_types_calls_and_drops() {
    if postgres::is_installed() {
        let engine = format!("postgres:{}", postgres::major());
        compare_with_engine(
            &engine,
            postgres_types::SCHEMA,
            postgres_types::GRAMMAR,
            300,
            95,
        );
    }
}
