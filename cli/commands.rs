//! What each command does: compile, perhaps run, report, and choose the exit status.

use std::io::{self, Write};
use std::sync::mpsc;
use std::time::Instant;

use planc_compiler::diagnostic::{Code, Diagnostic, Severity};
use planc_compiler::host::Host;
use planc_compiler::ir::Suite;
use planc_compiler::options::{Kind, Scope};
use planc_compiler::plan::{self, Isolation};
use planc_compiler::{Compiled, compile, evaluate};
use planc_runtime::Interrupt;

use crate::Exit;
use crate::arguments::{Command, FingerprintArguments, Format, Input, RunArguments};
use crate::disk::{self, Disk};
use crate::report::{self, Live, Results, explain, json, text};

pub fn execute(command: Command) -> io::Result<Exit> {
    match command {
        Command::Check(input) => check(&input),
        Command::Run(arguments) => run(&arguments),
        Command::Schema(command) => run(&command.into_run()?),
        Command::Migrate(command) => run(&command.into_run()),
        Command::Script(command) => run(&command.into_run(Kind::Script)),
        Command::Migrations(command) => run(&command.into_run()?),
        Command::Test(mut arguments) => {
            arguments.input.scope = Scope::StackTests;
            run(&arguments)
        }
        Command::Validate(mut input) => {
            input.scope = Scope::Stacks;
            check(&input)
        }
        Command::Workflow(arguments) => run(&arguments.into_run()),
        Command::TestRules(arguments) => run(&arguments.into_run()),
        Command::Explain { input, isolation } => explain(&input, isolation.get()),
        Command::Fingerprint(arguments) => fingerprint(&arguments),
        Command::Eval { expression } => eval(&expression),
    }
}

fn no_such_report(format: Format) -> io::Error {
    io::Error::other(format!(
        "this command has no `--report {}`",
        clap::ValueEnum::to_possible_value(&format).unwrap_or_default().get_name()
    ))
}

/// Under `--deny warnings`, also says whether there were any.
fn deny(compiled: &mut Compiled<Suite>, input: &Input) -> bool {
    let denied = compiled.diagnostics.iter_mut().filter(|found| input.denies_warnings() && !found.is_error());
    denied.map(|found| found.severity = Severity::Error).count() > 0
}

fn check(input: &Input) -> io::Result<Exit> {
    let mut compiled = planc_compiler::check(&Disk::new()?, &input.options()?);
    let has_no_verdict = compiled.errors().any(|error| matches!(error.code, Code::Usage | Code::NoCases));
    deny(&mut compiled, input);
    match input.format() {
        Format::Text => report::check::text(&compiled, input.verbose)?,
        Format::Json => json::check(&compiled, input.verbose)?,
        other => return Err(no_such_report(other)),
    }
    Ok(match compiled.errors().next() {
        _ if has_no_verdict => Exit::Trouble,
        Some(_) => Exit::Failure,
        None => Exit::Success,
    })
}

/// Reports input that cannot be run.
fn refuse(compiled: &Compiled<Suite>, format: Format) -> io::Result<Exit> {
    report::diagnostics(&mut anstream::stderr(), &compiled.sources, &compiled.diagnostics)?;
    let nothing = Suite::default();
    let results = Results::new(&nothing, &compiled.sources, &compiled.diagnostics);
    match format {
        Format::Json => json::run(&results)?,
        Format::Html => report::html::run(&results)?,
        Format::Text | Format::Dot => {}
    }
    Ok(Exit::Trouble)
}

/// Gets what the compiler asks for, and compiles again, until it asks for nothing.
fn compile_with_answers(arguments: &RunArguments, interrupt: &Interrupt) -> io::Result<Compiled<Suite>> {
    let (disk, mut options) = (Disk::new()?, arguments.options()?);
    loop {
        let mut compiled = compile(&disk, &options);
        let Some((request, span)) = compiled.requests.first().cloned().filter(|_| !compiled.is_malformed())
        else {
            return Ok(compiled);
        };
        match planc_runtime::fulfil(&request, &arguments.settings(), interrupt) {
            Ok(answer) => options.answers.push((request, answer)),
            Err(failure) => {
                compiled.diagnostics.push(Diagnostic::error(Code::Setup, span, failure.message.trim_end()));
                return Ok(compiled);
            }
        }
    }
}

fn run(arguments: &RunArguments) -> io::Result<Exit> {
    let (format, verbose) = (arguments.input.format(), arguments.input.verbose);
    if format == Format::Dot {
        return Err(no_such_report(format));
    }
    let (began, interrupt) = (Instant::now(), Interrupt::default());
    let handle = interrupt.clone();
    ctrlc::set_handler(move || handle.raise()).map_err(io::Error::other)?;
    let mut compiled = compile_with_answers(arguments, &interrupt)?;
    if deny(&mut compiled, &arguments.input) || compiled.is_malformed() {
        return refuse(&compiled, format);
    }
    let Compiled { output: suite, sources, diagnostics, .. } = compiled;
    // The errors that are left are shown with the failures that they cause.
    report::diagnostics(
        &mut anstream::stderr(),
        &sources,
        diagnostics.iter().filter(|diagnostic| !diagnostic.is_error()),
    )?;
    let plan = plan::lower(suite, arguments.isolation.get());

    let mut results = Results::new(&plan.suite, &sources, &diagnostics);
    (results.kind, results.began) = (arguments.input.kind, began);
    let is_for_ick = arguments.input.scope == Scope::Rules;
    let mut live = Live::new(&results, format == Format::Text && !is_for_ick);
    let (sender, events) = mpsc::channel();
    std::thread::scope(|threads| {
        std::thread::Builder::new()
            .stack_size(crate::STACK_SIZE)
            .spawn_scoped(threads, || planc_runtime::run(&plan, &arguments.settings(), &interrupt, sender))?;
        let shown = events.iter().try_for_each(|event| live.show(&mut results, event));
        shown.inspect_err(|_| interrupt.raise())
    })?;
    drop(live);

    results.is_interrupted = interrupt.is_raised();
    match format {
        Format::Text if is_for_ick => report::marks::run(&results)?,
        Format::Text | Format::Dot => text::run(&results, verbose)?,
        Format::Json => json::run(&results)?,
        Format::Html => report::html::run(&results)?,
    }
    Ok(
        match results
            .cases()
            .filter_map(|result| result.outcome)
            .filter(|outcome| outcome.fails_the_run())
            .count()
        {
            _ if results.is_inconclusive() => Exit::Trouble,
            0 => Exit::Success,
            _ => Exit::Failure,
        },
    )
}

fn explain(input: &Input, isolation: Isolation) -> io::Result<Exit> {
    let compiled = compile(&Disk::new()?, &input.options()?);
    if compiled.is_malformed() {
        return refuse(&compiled, input.format());
    }
    report::diagnostics(&mut anstream::stderr(), &compiled.sources, &compiled.diagnostics)?;
    let plan = plan::lower(compiled.output, isolation);
    match input.format() {
        Format::Text => explain::tree(&plan)?,
        Format::Json => explain::json(&plan, &compiled.sources)?,
        Format::Dot => report::dot::graph(&plan)?,
        other => return Err(no_such_report(other)),
    }
    Ok(Exit::Success)
}

fn fingerprint(arguments: &FingerprintArguments) -> io::Result<Exit> {
    let disk = Disk::new()?;
    let compiled = planc_compiler::fingerprint(&disk, &arguments.options()?, arguments.plan.as_deref());
    report::diagnostics(&mut anstream::stderr(), &compiled.sources, &compiled.diagnostics)?;
    let Some(stamp) = compiled.output.as_ref().filter(|_| compiled.errors().next().is_none()) else {
        return Ok(Exit::Trouble);
    };
    let mut out = io::stdout();
    match &stamp.plan {
        None if arguments.canonical => write!(out, "{}", stamp.canonical)?,
        None => writeln!(out, "{}", stamp.from)?,
        Some(plan) => writeln!(out, "from = \"{}\"\nto   = \"{}\"", stamp.from, plan.to)?,
    }
    if let Some(plan) = stamp.plan.as_ref().filter(|_| arguments.write) {
        let shown = plan.path.strip_prefix(disk.current_folder()).unwrap_or(&plan.path).display();
        disk::replace(&plan.path, &plan.contents)
            .map_err(|error| io::Error::other(format!("cannot write `{shown}`: {error}")))?;
        writeln!(io::stderr(), "wrote {shown}")?;
    }
    Ok(Exit::Success)
}

fn eval(expression: &str) -> io::Result<Exit> {
    let Compiled { output, sources, diagnostics, .. } = evaluate(&Disk::new()?, expression);
    report::diagnostics(&mut anstream::stderr(), &sources, &diagnostics)?;
    match output.filter(|_| !diagnostics.iter().any(Diagnostic::is_error)) {
        Some(value) => {
            writeln!(io::stdout(), "{}", planc_stdlib::json::to_json(&value)).map(|()| Exit::Success)
        }
        None => Ok(Exit::Trouble),
    }
}
