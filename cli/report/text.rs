//! The report for people: failures as they happen, then a tree of all cases.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, BufWriter, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use planc_compiler::ir::{Action, Case, ScriptId};
use planc_compiler::plan::CaseId;
use planc_runtime::{Cause, Event, Outcome, Status, StepOutcome};

use super::results::CaseResult;
use super::style::{BOLD, DIM, GREEN, RED, YELLOW, count, duration, inline, mark, paint, printable};
use super::{Results, failure};

/// In a file with more cases than this, those with nothing to say are only counted.
const MAX_LISTED: usize = 20;

/// What is shown while cases run. The progress bar appears only on a terminal.
pub struct Live {
    bar: ProgressBar,
    shows_failures: bool,
    running: BTreeSet<CaseId>,
    /// For each script that broke a shared state, the case under which that was shown.
    broken_states: HashMap<ScriptId, String>,
}

impl Live {
    pub fn new(results: &Results<'_>, shows_failures: bool) -> Self {
        let style =
            ProgressStyle::with_template("{spinner} {pos}/{len} {bar:16.green/dim} {elapsed} {msg:.dim}");
        let total = results.suite.cases.iter().filter(|case| !case.is_skipped).count();
        let bar = ProgressBar::new(total as u64)
            .with_style(style.expect("the template is valid"))
            .with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Live { bar, shows_failures, running: BTreeSet::new(), broken_states: HashMap::new() }
    }

    pub fn show(&mut self, results: &Results<'_>, event: &Event) -> io::Result<()> {
        match event {
            Event::Started(case) => drop(self.running.insert(*case)),
            Event::Finished(case, outcome) => {
                self.running.remove(case);
                self.bar.inc(1);
                if self.shows_failures && outcome.status() == Status::Failed {
                    let block = self.failed_case(results, &results.suite.cases[*case], outcome);
                    self.bar.suspend(|| writeln!(anstream::stdout(), "{block}"))?;
                }
            }
            Event::Trouble(trouble) if trouble.cause != Cause::Interruption => {
                let details: String = failure::details(results, trouble, None)
                    .iter()
                    .map(|line| format!("  {line}\n"))
                    .collect();
                self.bar.suspend(|| {
                    writeln!(
                        anstream::stderr(),
                        "{}: {}\n{details}",
                        paint(RED, "error"),
                        printable(&trouble.message)
                    )
                })?;
            }
            Event::Trouble(_) | Event::Server(_) => {}
        }
        let names: Vec<String> =
            self.running.iter().take(8).map(|&case| inline(&results.suite.cases[case].name)).collect();
        // Kept short: a line that wraps cannot be taken back.
        self.bar.set_message(names.join(", ").chars().take(32).collect::<String>());
        Ok(())
    }

    fn failed_case(&mut self, results: &Results<'_>, case: &Case, outcome: &Outcome) -> String {
        let location = results.sources.locate(case.span);
        let place = paint(DIM, format!("{}:{}", inline(location.file), location.line));
        let mut lines: Vec<String> =
            case.parameters.iter().flat_map(|(name, value)| failure::labelled(name, value)).collect();
        let setup = outcome.setup_failure.iter().map(|failure| (None, failure));
        for (step, failure) in setup.chain(
            outcome.steps.iter().filter_map(|step| Some((Some(step.step), step.result.as_ref().err()?))),
        ) {
            let heading = step
                .map_or("setup".into(), |at| format!("step {} ({})", at + 1, inline(&case.steps[at].name)));
            let message = format!("{}: {}", paint(BOLD, heading), printable(&failure.message));
            lines.extend(message.lines().map(str::to_owned));
            // A script fails alike for every case that needs it, unless a case put rows in its way.
            let is_shared = step.is_none_or(|at| {
                case.steps[..at].iter().all(|step| matches!(step.action, Action::Apply(_) | Action::Log(_)))
            });
            match failure
                .script
                .filter(|_| is_shared)
                .map(|script| self.broken_states.entry(script).or_insert(case.name.clone()))
            {
                Some(first) if *first != case.name => {
                    lines.push(paint(DIM, format!("as shown for {}", inline(first))))
                }
                _ => lines.extend(failure::details(results, failure, step.map(|at| case.steps[at].span))),
            }
        }
        let body: String = lines.iter().map(|line| format!("  {line}\n")).collect();
        format!("{} {}  {place}\n{body}", mark(Status::Failed), paint(BOLD, inline(&case.name)))
    }
}

pub fn run(results: &Results<'_>, is_verbose: bool) -> io::Result<()> {
    let mut out = BufWriter::new(anstream::stdout());
    let cases: Vec<CaseResult<'_>> = results.cases().collect();
    for file in cases.chunk_by(|one, next| one.case.span.file == next.case.span.file) {
        writeln!(out, "{}", paint(BOLD, inline(results.sources.locate(file[0].case.span).file)))?;
        let mut entries = Vec::new();
        let mut unlisted = [(Status::Passed, "passed", 0), (Status::Canceled, "canceled", 0)];
        for result in file {
            let lines = entry(result, is_verbose);
            match unlisted.iter_mut().find(|(status, ..)| *status == result.status) {
                Some((.., amount)) if file.len() > MAX_LISTED && !is_verbose && lines.len() == 1 => {
                    *amount += 1
                }
                _ => entries.push(lines),
            }
        }
        let counted = unlisted.into_iter().filter(|(.., amount)| *amount > 0);
        entries.extend(counted.map(|(status, word, amount)| {
            vec![format!("{} {} {word}", mark(status), count(amount, "case"))]
        }));
        for (at, lines) in entries.iter().enumerate() {
            let (branch, stem) = if at + 1 == entries.len() { ("└─", "  ") } else { ("├─", "│ ") };
            writeln!(out, "{} {}", paint(DIM, branch), lines[0])?;
            lines[1..].iter().try_for_each(|line| writeln!(out, "{}   {line}", paint(DIM, stem)))?;
        }
    }
    writeln!(out, "\n{}", summary(results))?;
    let failures = || cases.iter().filter_map(|result| result.outcome).flat_map(Outcome::failures);
    let shown: BTreeSet<_> =
        failures().flat_map(|failure| results.findings(failure)).map(|finding| finding.span).collect();
    let unshown =
        results.diagnostics.iter().filter(|found| found.is_error() && !shown.contains(&found.span)).count();
    if unshown > 0 {
        writeln!(
            out,
            "{}",
            paint(YELLOW, format!("`planc check` reports {} that no case met", count(unshown, "error")))
        )?;
    }
    out.flush()
}

/// A case's line, and the lines under it.
fn entry(CaseResult { case, status, outcome }: &CaseResult<'_>, is_verbose: bool) -> Vec<String> {
    let remark = match (status, outcome) {
        (Status::Skipped, _) => "skipped".into(),
        (Status::Canceled, _) | (_, None) => "canceled".into(),
        (_, Some(outcome)) => duration(outcome.duration),
    };
    let mut lines = vec![format!("{} {}  {}", mark(*status), inline(&case.name), paint(DIM, remark))];
    for StepOutcome { step, result } in outcome.iter().flat_map(|outcome| &outcome.steps) {
        let name = inline(&case.steps[*step].name);
        match (&case.steps[*step].action, result) {
            (Action::Log(_), Ok(message)) => lines.extend(printable(message).lines().map(str::to_owned)),
            _ if !is_verbose => {}
            (_, Ok(remark)) if remark.is_empty() => lines.push(format!("{} {name}", mark(Status::Passed))),
            (_, Ok(remark)) => {
                lines.push(format!("{} {name}  {}", mark(Status::Passed), paint(DIM, inline(remark))))
            }
            (_, Err(failure)) => lines.push(format!(
                "{} {name}  {}",
                mark(Status::Failed),
                paint(DIM, inline(&failure.message))
            )),
        }
    }
    lines
}

fn summary(results: &Results<'_>) -> String {
    let kinds = [
        (Status::Passed, GREEN, "passed"),
        (Status::Failed, RED, "failed"),
        (Status::Skipped, YELLOW, "skipped"),
        (Status::Canceled, DIM, "canceled"),
    ];
    let counts = kinds.map(|(status, style, word)| (results.count(status), style, word));
    let counts: Vec<String> = counts
        .iter()
        .filter(|(amount, ..)| *amount > 0)
        .map(|(amount, style, word)| paint(*style, format!("{amount} {word}")))
        .collect();
    let servers = if results.servers.is_empty() {
        String::new()
    } else {
        format!(" on {}", inline(&results.servers.join(" and ")))
    };
    let interrupted = if results.is_interrupted { "interrupted: " } else { "" };
    format!("{interrupted}{} in {}{servers}", counts.join(", "), duration(results.began.elapsed()))
}
