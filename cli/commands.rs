//! What each command does: compile, perhaps run, report, and choose the exit status.

use std::io::{self, Write};
use std::sync::mpsc;

use planc_compiler::diagnostic::{Code, Diagnostic};
use planc_compiler::ir::Suite;
use planc_compiler::options::Options;
use planc_compiler::plan::{self, Isolation};
use planc_compiler::{Compiled, compile, evaluate};
use planc_runtime::{Interrupt, Status};

use crate::Exit;
use crate::arguments::{Command, Format, Input, RunArguments};
use crate::disk::Disk;
use crate::report::{self, Results, explain, json, text};

pub fn execute(command: Command) -> io::Result<Exit> {
    match command {
        Command::Check(input) => check(&input),
        Command::Run(arguments) => run(&arguments),
        Command::Schema(command) => run(&command.into()),
        Command::Migrate(command) => run(&command.into()),
        Command::Explain { input, isolation } => explain(&input, isolation.get()),
        Command::Eval { expression } => eval(&expression),
    }
}

fn compile_input(input: &Input) -> io::Result<Compiled<Suite>> {
    Ok(compile(&Disk::new()?, &input.options()?))
}

fn check(input: &Input) -> io::Result<Exit> {
    let compiled = compile(&Disk::new()?, &Options { is_thorough: true, ..input.options()? });
    match input.report {
        Format::Text => text::check(&compiled)?,
        Format::Json => json::check(&compiled)?,
    }
    let errors = || compiled.diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
    Ok(match errors().next() {
        _ if errors().any(|error| matches!(error.code, Code::Usage | Code::NoCases)) => Exit::Trouble,
        Some(_) => Exit::Failure,
        None => Exit::Success,
    })
}

/// Reports input that cannot be run.
fn refuse(compiled: &Compiled<Suite>, format: Format) -> io::Result<Exit> {
    report::diagnostics(&mut anstream::stderr(), &compiled.sources, &compiled.diagnostics)?;
    if format == Format::Json {
        json::run(&Results::new(&Suite::default(), &compiled.sources, &compiled.diagnostics))?;
    }
    Ok(Exit::Trouble)
}

fn run(arguments: &RunArguments) -> io::Result<Exit> {
    let Input { report: format, verbose, .. } = arguments.input;
    let compiled = compile_input(&arguments.input)?;
    if compiled.is_malformed() {
        return refuse(&compiled, format);
    }
    let Compiled { output: suite, sources, diagnostics } = compiled;
    // The errors that are left are shown with the failures that they cause.
    report::diagnostics(
        &mut anstream::stderr(),
        &sources,
        diagnostics.iter().filter(|diagnostic| !diagnostic.is_error()),
    )?;
    let plan = plan::lower(suite, arguments.isolation.get());

    let interrupt = Interrupt::default();
    let handle = interrupt.clone();
    ctrlc::set_handler(move || handle.raise()).map_err(io::Error::other)?;
    let mut results = Results::new(&plan.suite, &sources, &diagnostics);
    let mut live = text::Live::new(&results, format == Format::Text);
    let (sender, events) = mpsc::channel();
    std::thread::scope(|threads| {
        std::thread::Builder::new()
            .stack_size(crate::STACK_SIZE)
            .spawn_scoped(threads, || planc_runtime::run(&plan, &arguments.settings(), &interrupt, sender))?;
        let shown =
            events.iter().try_for_each(|event| live.show(&results, &event).map(|()| results.record(event)));
        shown.inspect_err(|_| interrupt.raise())
    })?;
    drop(live);

    results.is_interrupted = interrupt.is_raised();
    match format {
        Format::Text => text::run(&results, verbose)?,
        Format::Json => json::run(&results)?,
    }
    Ok(match results.count(Status::Failed) {
        _ if results.is_inconclusive() => Exit::Trouble,
        0 => Exit::Success,
        _ => Exit::Failure,
    })
}

fn explain(input: &Input, isolation: Isolation) -> io::Result<Exit> {
    let compiled = compile_input(input)?;
    if compiled.is_malformed() {
        return refuse(&compiled, input.report);
    }
    report::diagnostics(&mut anstream::stderr(), &compiled.sources, &compiled.diagnostics)?;
    let plan = plan::lower(compiled.output, isolation);
    match input.report {
        Format::Text => explain::tree(&plan)?,
        Format::Json => explain::json(&plan, &compiled.sources)?,
    }
    Ok(Exit::Success)
}

fn eval(expression: &str) -> io::Result<Exit> {
    let Compiled { output, sources, diagnostics } = evaluate(&Disk::new()?, expression);
    report::diagnostics(&mut anstream::stderr(), &sources, &diagnostics)?;
    match output.filter(|_| !diagnostics.iter().any(Diagnostic::is_error)) {
        Some(value) => {
            writeln!(io::stdout(), "{}", planc_stdlib::json::to_json(&value)).map(|()| Exit::Success)
        }
        None => Ok(Exit::Trouble),
    }
}
