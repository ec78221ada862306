//! `run`, from compiling to the exit status.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc;
use std::time::Instant;

use planc_compiler::diagnostic::{Code, Diagnostic};
use planc_compiler::ir::Suite;
use planc_compiler::options::{Options, Scope};
use planc_compiler::plan::{self, Plan};
use planc_compiler::{Compiled, compile};
use planc_runtime::{Event, Interrupt, Settings, Workshop};

use crate::Exit;
use crate::arguments::{Format, Input, RunArguments};
use crate::commands::deny;
use crate::disk::Disk;
use crate::golden::{self, Mode};
use crate::report::{self, Live, Results};
use crate::watch::{Memory, watch};

const FORMATS: [Format; 5] = [Format::Text, Format::Json, Format::Html, Format::Junit, Format::Github];

pub fn on_ctrl_c() -> io::Result<Interrupt> {
    let interrupt = Interrupt::default();
    let handle = interrupt.clone();
    ctrlc::set_handler(move || handle.raise()).map(|()| interrupt).map_err(io::Error::other)
}

pub fn run(arguments: &RunArguments) -> io::Result<Exit> {
    arguments.input.accept_formats(&FORMATS)?;
    if arguments.golden() == Some(Mode::Review) && !(io::stdin().is_terminal() && io::stderr().is_terminal())
    {
        return Err(io::Error::other(
            "`planc review` needs a terminal, so nothing was written; `planc run --update` accepts every change",
        ));
    }
    let interrupt = on_ctrl_c()?;
    if arguments.input.watch {
        let workshop = Workshop::default();
        watch(&arguments.input.paths, &interrupt, |memory| {
            pass(arguments, &interrupt, Some((&workshop, memory)))
        })
    } else {
        pass(arguments, &interrupt, None)
    }
}

/// Reports input that cannot be run.
pub fn refuse(compiled: &Compiled<Suite>, input: &Input) -> io::Result<Exit> {
    report::diagnostics(&mut anstream::stderr(), &compiled.sources, &compiled.diagnostics)?;
    let nothing = Suite::default();
    let results = Results::new(&nothing, &compiled.sources, &compiled.diagnostics);
    report::deliver(input, |format, out| report::run(format, &results, out)).map(|()| Exit::Trouble)
}

/// Gets what the compiler asks for, and compiles again, until it asks for nothing.
pub fn compile_with_answers(
    arguments: &RunArguments,
    mut options: Options,
    interrupt: &Interrupt,
) -> io::Result<Compiled<Suite>> {
    let disk = Disk::new()?;
    loop {
        let mut compiled =
            if options.audits { planc_compiler::audit(&disk, &options) } else { compile(&disk, &options) };
        let Some((request, span)) =
            compiled.requests.first().cloned().filter(|_| !compiled.is_malformed() && !arguments.list)
        else {
            return Ok(compiled);
        };
        match planc_runtime::fulfil(&request, &arguments.settings(&compiled.output.preferences), interrupt) {
            Ok(answer) => options.answers.push((request, answer)),
            Err(failure) => {
                compiled.diagnostics.push(Diagnostic::error(Code::Setup, span, failure.message.trim_end()));
                return Ok(compiled);
            }
        }
    }
}

/// Carries out a plan, and hands over each event as it comes.
pub fn execute(
    plan: &Plan,
    settings: &Settings,
    interrupt: &Interrupt,
    workshop: Option<&Workshop>,
    listen: impl FnMut(Event) -> io::Result<()>,
) -> io::Result<()> {
    let (sender, events) = mpsc::channel();
    std::thread::scope(|threads| {
        std::thread::Builder::new()
            .stack_size(crate::STACK_SIZE)
            .spawn_scoped(threads, || planc_runtime::run(plan, settings, interrupt, workshop, sender))?;
        events.iter().try_for_each(listen).inspect_err(|_| interrupt.raise())
    })
}

fn pass(
    arguments: &RunArguments,
    interrupt: &Interrupt,
    watching: Option<(&Workshop, &mut Memory)>,
) -> io::Result<Exit> {
    let (input, began, (workshop, mut memory)) = (&arguments.input, Instant::now(), watching.unzip());
    let mut compiled = compile_with_answers(arguments, arguments.options()?, interrupt)?;
    memory.iter_mut().for_each(|memory| memory.note(&compiled.sources));
    if deny(&mut compiled, input) || compiled.is_malformed() {
        return refuse(&compiled, input);
    }
    let Compiled { output: mut suite, sources, diagnostics, .. } = compiled;
    // The errors that are left are shown with the failures that they cause.
    let warnings = Vec::from_iter(diagnostics.iter().filter(|diagnostic| !diagnostic.is_error()));
    let is_many = input.preset.audits && warnings.len() > 5;
    let (brief, full): (Vec<_>, Vec<_>) =
        warnings.into_iter().partition(|warning| is_many && warning.code == Code::UntestedMigration);
    report::diagnostics(&mut anstream::stderr(), &sources, full)?;
    for (warning, span) in brief.iter().filter_map(|warning| Some((warning, warning.span?))) {
        writeln!(
            io::stderr(),
            "{}",
            report::inline(&format!(
                "warning[{}]: {}: {}",
                warning.code.name(),
                sources.locate(span),
                warning.message
            ))
        )?;
    }
    arguments.partition.inspect(|&(share, count)| plan::partition(&mut suite, share - 1, count));
    if arguments.list {
        return suite
            .cases
            .iter()
            .try_for_each(|case| writeln!(io::stdout(), "{}", report::inline(&case.name)))
            .map(|()| Exit::Success);
    }
    memory.iter_mut().for_each(|memory| memory.narrow(&mut suite));
    if memory.is_some() && suite.cases.is_empty() {
        return Ok(Exit::Success);
    }
    let (settings, isolation) =
        (arguments.settings(&suite.preferences), arguments.isolation.get(&suite.preferences));
    let plan = plan::lower(suite, isolation);

    let mut results = Results::new(&plan.suite, &sources, &diagnostics);
    (results.kind, results.began, results.is_audit) = (input.kind, began, input.preset.audits);
    let (is_text, is_for_ick) = (input.format() == Format::Text, input.scope == Scope::Rules);
    let mut live = Live::new(&results, is_text && !is_for_ick && !settings.is_updating);
    execute(&plan, &settings, interrupt, workshop, |event| live.show(&mut results, event))?;
    drop(live);
    results.is_interrupted = interrupt.is_raised();
    if let Some(mode) = arguments.golden().filter(|_| !results.is_interrupted) {
        golden::revise(&mut results, mode, interrupt)?;
    }
    memory.iter_mut().for_each(|memory| memory.learn(&results));
    report::deliver(input, |format, out| match format {
        Format::Text if is_for_ick => report::marks::run(&results, out),
        Format::Text => {
            report::text::run(&results, input.verbose, settings.is_updating || !out.is_stdout, out)
        }
        _ => report::run(format, &results, out),
    })?;
    Ok(match results.cases().filter_map(|result| result.outcome).any(|outcome| outcome.fails_the_run()) {
        _ if results.is_inconclusive() => Exit::Trouble,
        true => Exit::Failure,
        false => Exit::Success,
    })
}
