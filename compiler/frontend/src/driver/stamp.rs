//! `planc fingerprint`: the fingerprints of a schema and a plan, and the file that records them.

use std::path::{Path, PathBuf};

use planc_ir::suite::{Route, Script, ScriptKind, Suite};
use planc_sql::text::Engine;
use planc_syntax::diagnostic::{Code, Diagnostic};

use super::compiled::Compiled;
use super::pipeline::project_options;
use super::{discovery, engine};
use crate::check::check_route;
use crate::context::host::Host;
use crate::context::options::Options;
use crate::context::session::Session;
use crate::database::config::Config;
use crate::database::workspace::{Workspace, desired};
use crate::dialect::atlas::plans::PlanFile;
use crate::fingerprints::Fingerprinter;
use crate::project::lock::{Entry, Lock};
use crate::project::{Project, local_path};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// What `planc fingerprint` works out.
pub struct Stamp {
    /// The schema in the canonical form that its fingerprint is taken of.
    pub canonical: String,
    /// The fingerprint of the schema.
    pub from: String,
    pub plan: Option<PlanStamp>,
}

pub struct PlanStamp {
    /// The fingerprint of the schema after the plan.
    pub to: String,
    /// The file that records both fingerprints: the plan itself, or `planc.lock`.
    pub path: PathBuf,
    /// What that file must hold to record them.
    pub contents: String,
}

/// The fingerprint of the schema that the options name, and of what a plan makes of it.
pub fn fingerprint(
    host: &dyn Host,
    options: &Options,
    plan: Option<&str>,
) -> Compiled<Option<Stamp>> {
    Compiled::on_either_engine(options, |options| {
        let session = Session::new(host);
        let mut suite = Suite::default();
        let stamp = stamp(&session, options, plan, &mut suite);
        (
            suite.assumes_engine,
            Compiled::new(stamp, session, &options.allowed),
        )
    })
}

fn stamp(
    session: &Session<'_>,
    options: &Options,
    plan_path: Option<&str>,
    suite: &mut Suite,
) -> Option<Stamp> {
    let here = session.host.current_folder();
    let plan_path = plan_path.map(|written| local_path(here, written));
    let schema_path = local_path(here, options.database.schema_files.first()?);
    let project = discovery::around(session, options, plan_path.as_ref().unwrap_or(&schema_path));
    let options = &project_options(session, options, &project.folder, &mut suite.preferences);
    let config = project
        .config
        .as_ref()
        .map(|path| Config::load(session, options, path));

    let mut workspace = Workspace::new(session, options, &project, config.as_ref(), suite);
    workspace.told_engine = tell_engine(session, options, &project);
    let database = workspace.database()?;
    let before = database.baseline.then(&load_schema(&mut workspace)?);
    let mut after = before.clone();
    let mut plan = None;
    if let Some(path) = &plan_path {
        let mut file = PlanFile::read(&mut workspace, path, None)?;
        after = after.then(&suite.add_scripts([take_script(&mut file)]));
        plan = Some(file);
    }

    let mut fingerprinter = Fingerprinter::new(suite);
    let (canonical, from) = fingerprinter.after(database.target, &before);
    let (_, to) = fingerprinter.after(database.target, &after);
    let findings = check_route(suite, database.target, &after);
    report_findings(session, findings, plan.as_ref());

    let plan = match (plan, plan_path) {
        (Some(plan), Some(path)) => Some(stamp_plan(session, &project, &plan, &path, &from, to)?),
        _ => None,
    };
    Some(Stamp {
        canonical,
        from,
        plan,
    })
}

/// The scripts of the schema that the options name.
fn load_schema(workspace: &mut Workspace<'_>) -> Option<Route> {
    let locations = workspace.locations(&workspace.options.database.schema_files, &[])?;
    let schema = desired::load_from(workspace, &locations)?;
    if workspace.session.is_waiting() {
        let message = "a fingerprint is of files, not of what a program or a database gives";
        return workspace.refuse(Code::Unsupported, None, message);
    }
    Some(schema)
}

/// Moves the script out of a plan, and leaves an empty one with the same span.
fn take_script(plan: &mut PlanFile) -> Script {
    let span = plan.script.span;
    let empty = Script::new(String::new(), ScriptKind::Plan, span, Vec::new());
    std::mem::replace(&mut plan.script, empty)
}

/// Reports what the checker has found, as warnings: an error would withhold the fingerprint, and
/// could change the engine that is assumed for it. Only a syntax error in the schema stays an
/// error. The plan's own mistakes are for its test to show.
fn report_findings(session: &Session<'_>, findings: Vec<Diagnostic>, plan: Option<&PlanFile>) {
    let plan_file = plan.map(|plan| plan.script.span.file);
    for finding in findings {
        let is_in_plan = finding
            .span
            .is_some_and(|span| Some(span.file) == plan_file);
        if finding.code == Code::SqlSyntax && !is_in_plan {
            session.report(finding);
        } else {
            session.report(finding.into_warning());
        }
    }
}

/// Records the fingerprints of the plan at `path`. A plan that holds Atlas's own fingerprints keeps
/// them, and planc's go into the lock file. Any other plan is itself rewritten.
fn stamp_plan(
    session: &Session<'_>,
    project: &Project,
    plan: &PlanFile,
    path: &Path,
    from: &str,
    to: String,
) -> Option<PlanStamp> {
    if let Some(theirs) = plan.atlas_ends() {
        let mut lock = session.accept(Lock::for_plan(session, path, &project.folder))?;
        let ours = [from.to_owned(), to.clone()];
        lock.set(path, Entry { theirs, ours });
        return Some(PlanStamp {
            to,
            contents: lock.to_text(),
            path: lock.path,
        });
    }

    let bytes = session.accept(session.files.read_bytes(path, None))?;
    let mut contents = plan.stamped(session, [from, &to]);
    // Decoding has dropped the mark from the file's text.
    if bytes.starts_with(BYTE_ORDER_MARK.as_bytes()) {
        contents.insert_str(0, BYTE_ORDER_MARK);
    }
    Some(PlanStamp {
        to,
        contents,
        path: path.to_owned(),
    })
}

/// The engine that the project's tests will verify the fingerprint on, or else the schema's own.
fn tell_engine(session: &Session<'_>, options: &Options, project: &Project) -> Option<Engine> {
    let mut whole = Options::default();
    whole.selection.paths = vec![project.folder.clone()];
    let (found, _mistakes) = session
        .diagnostics
        .capture(|| discovery::discover(session, &whole));
    let with_tests = found
        .projects
        .iter()
        .find(|found| found.folder == project.folder);

    // The tests know nothing of the schema that this command names, only of the project's own.
    let own = project_options(session, &whole, &project.folder, &mut Default::default());
    let mut as_tested = options.clone();
    as_tested.database.schema_files = own.database.schema_files;
    engine::tell(session, &as_tested, with_tests.unwrap_or(project))
        .or_else(|| engine::tell(session, options, project))
}
