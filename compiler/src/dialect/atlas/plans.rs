//! Plan files, and stamping them with fingerprints.

use std::path::{Path, PathBuf};

use planc_stdlib::functions::Library;

use super::config::Config;
use crate::check::Checker;
use crate::diagnostic::{Code, Diagnostic};
use crate::eval::{Evaluator, Outside, Reader, Shape};
use crate::ir::{Fingerprints, Route, Script, ScriptKind, Suite, Transaction};
use crate::lock::Lock;
use crate::migrations::Header;
use crate::options::Options;
use crate::project;
use crate::schema::FINGERPRINT_PREFIX;
use crate::session::Session;
use crate::source::{Span, Spanned};
use crate::workspace::Workspace;
use crate::workspace::desired;

const FILE: Shape = Shape { attributes: "", blocks: "plan" };
/// A plan that has not been stamped yet may lack its ends.
const PLAN: Shape = Shape::attributes("from to migration*");

struct PlanFile {
    script: Script,
    /// `from` and `to`, where they are written.
    ends: [Option<Spanned<String>>; 2],
    /// The name of the attribute `migration`.
    last_attribute: Span,
}

/// What `planc fingerprint` works out.
pub struct Stamp {
    pub canonical: String,
    pub from: String,
    pub plan: Option<PlanStamp>,
}

pub struct PlanStamp {
    pub to: String,
    /// The file that records both, and what it must then hold.
    pub path: PathBuf,
    pub contents: String,
}

impl PlanFile {
    fn read(workspace: &mut Workspace<'_>, path: &Path, named_at: Option<Span>) -> Option<PlanFile> {
        let (session, engine) = (workspace.session, workspace.database()?.engine);
        let file = session.read_hcl(path, named_at).filter(|file| file.errors.is_empty())?;
        FILE.check(session, &file.body, "in a plan file");
        let [block] = file.body.blocks("plan").collect::<Vec<_>>()[..] else {
            return workspace.refuse(
                Code::InvalidValue,
                file.span,
                "a plan file holds exactly one `plan` block",
            );
        };
        let (evaluator, outside) =
            (Evaluator::new(Library::Atlas), Outside { session, folder: path.parent()?.to_owned() });
        let scope = evaluator.scope(&outside);
        let plan = Reader { session, scope: &scope, block }.check(PLAN);
        plan.labels(["name"]);

        let sql = plan.text("migration")?;
        let header = Header::read(session, &sql);
        let mut script = Script::new(
            session.display(path),
            ScriptKind::Plan,
            block.header(),
            session.accept_split(header.split(engine)),
        );
        script.transaction = if header.get("txmode").is_some_and(|mode| mode.value == "none") {
            Transaction::None
        } else {
            Transaction::SuspendingForeignKeys
        };
        let ends = ["from", "to"].map(|name| {
            plan.expr(name).map(|expr| plan.string(name).unwrap_or(Spanned::new(String::new(), expr.span)))
        });
        Some(PlanFile { script, ends, last_attribute: block.body.attribute("migration")?.name.span })
    }

    /// Both ends, if either is one of Atlas's: 32 bytes in base64.
    fn atlas_ends(&self) -> Option<[String; 2]> {
        let ends = self.ends.clone().map(|end| end.map(|end| end.value).unwrap_or_default());
        ends.iter().any(|end| end.len() == 44 && end.ends_with('=')).then_some(ends)
    }

    /// The file's text, with nothing changed but its ends.
    fn stamped(&self, session: &Session<'_>, values: [&str; 2]) -> String {
        let mut text = session.whole_text(self.last_attribute.file).to_string();
        let at = self.last_attribute.start as usize;
        let separator = format!(
            "{}{}",
            if text.contains("\r\n") { "\r\n" } else { "\n" },
            &text[text[..at].trim_end_matches([' ', '\t']).len()..at]
        );
        let mut edits = Vec::from_iter(["from", "to"].into_iter().zip(values).zip(&self.ends).map(
            |((name, value), end)| match end {
                Some(end) => (end.span.range(), format!("\"{value}\"")),
                None => (at..at, format!("{name} = \"{value}\"{separator}")),
            },
        ));
        edits.sort_by_key(|(range, _)| range.start);
        edits.into_iter().rev().for_each(|(range, new)| text.replace_range(range, &new));
        text
    }
}

fn is_own(fingerprint: &str) -> bool {
    fingerprint
        .strip_prefix(FINGERPRINT_PREFIX)
        .is_some_and(|hex| hex.len() == 64 && hex.bytes().all(|digit| digit.is_ascii_hexdigit()))
}

/// The plan that an `apply` command names. `schema` is the one that the case has by then, if a file holds it.
pub fn load(
    workspace: &mut Workspace<'_>,
    path: &Path,
    named_at: Span,
    schema: Option<&Path>,
) -> Option<Route> {
    let session = workspace.session;
    let plan = PlanFile::read(workspace, path, Some(named_at))?;
    let mut ends = plan.ends.clone().map(|end| {
        end.unwrap_or(Spanned::new(String::new(), plan.script.span)).map(|end| is_own(&end).then_some(end))
    });
    if let Some(theirs) = plan.atlas_ends() {
        let lock = session.accept(Lock::for_plan(session, path, &workspace.project.folder))?;
        let entry = lock.get(path).filter(|entry| entry[..2] == theirs);
        ends.iter_mut().zip(2..).for_each(|(end, at)| end.value = entry.map(|entry| entry[at].clone()));
    }

    let word = |text: String| match text.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) {
        true => text,
        false => format!("'{}'", text.replace('\'', r"'\''")),
    };
    let Options { env, engine, .. } = workspace.options;
    let schema = schema.map_or("SCHEMA".into(), |schema| word(session.display(schema)));
    let mut command = format!("planc fingerprint {schema} --plan {} --write", word(session.display(path)));
    command.extend(env.clone().map(|env| format!(" --env {}", word(env))));
    command.extend(engine.map(|choice| {
        format!(
            " --engine {}",
            if choice.engine == crate::ir::Engine::Sqlite { "sqlite" } else { "postgres" }
        )
    }));
    let [from, to] = ends;
    Some(workspace.suite.add_scripts([Script {
        fingerprints: Some(Box::new(Fingerprints { from, to, command })),
        ..plan.script
    }]))
}

/// The schema is the one that the options name.
pub fn stamp(
    session: &Session<'_>,
    options: &Options,
    plan_path: Option<&str>,
    suite: &mut Suite,
) -> Option<Stamp> {
    let here = session.host.current_folder();
    let plan_path = plan_path.map(|written| project::local_path(here, written));
    let project = project::around(
        session,
        options,
        plan_path.as_ref().unwrap_or(&project::local_path(here, options.schema_files.first()?)),
    );
    let config = project.config.as_ref().map(|path| Config::load(session, options, path));
    let mut workspace = Workspace::new(session, options, &project, config.as_ref(), suite);
    let database = workspace.database()?;
    let locations = workspace.locations(&options.schema_files, &[])?;
    let setup = database.baseline.then(&desired::load_from(&mut workspace, &locations)?);
    if session.is_waiting() {
        return workspace.refuse(
            Code::Unsupported,
            None,
            "a fingerprint is of files, not of what a program or a database gives",
        );
    }
    let mut plan = match &plan_path {
        Some(path) => Some(PlanFile::read(&mut workspace, path, None)?),
        None => None,
    };
    let placeholder =
        |plan: &PlanFile| Script::new(String::new(), ScriptKind::Plan, plan.script.span, Vec::new());
    let applied = suite.add_scripts(
        plan.as_mut()
            .map(|plan| (placeholder(plan), plan))
            .map(|(empty, plan)| std::mem::replace(&mut plan.script, empty)),
    );

    let mut checker = Checker::new(suite);
    let (canonical, from) = checker.fingerprint(database.target, &setup);
    let (_, to) = checker.fingerprint(database.target, &setup.then(&applied));
    // The plan's own mistakes are for its test to show.
    let is_in_plan = |found: &Diagnostic| {
        plan.as_ref().zip(found.span).is_some_and(|(plan, span)| span.file == plan.script.span.file)
    };
    checker
        .finish()
        .0
        .into_iter()
        .for_each(|found| session.report(if is_in_plan(&found) { found.into_warning() } else { found }));

    let Some((plan, path)) = plan.zip(plan_path) else { return Some(Stamp { canonical, from, plan: None }) };
    let (path, contents) = match plan.atlas_ends() {
        Some([atlas_from, atlas_to]) => {
            let mut lock = session.accept(Lock::for_plan(session, &path, &project.folder))?;
            lock.set(&path, [atlas_from, atlas_to, from.clone(), to.clone()]);
            (lock.path.clone(), lock.to_text())
        }
        None => {
            let has_mark =
                session.accept(session.read_bytes(&path, None))?.starts_with("\u{feff}".as_bytes());
            (
                path,
                format!("{}{}", if has_mark { "\u{feff}" } else { "" }, plan.stamped(session, [&from, &to])),
            )
        }
    };
    Some(Stamp { canonical, from, plan: Some(PlanStamp { to, path, contents }) })
}
