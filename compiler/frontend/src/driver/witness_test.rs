//! `planc audit --write`: drafts a `test "migrate"` from the rows on which a migration does harm.
//!
//! A draft is compiled before it is offered, so that no file is written that would not run on the
//! migrations that it is about.

use std::io;
use std::path::{Path, PathBuf};

use planc_ir::suite::{Action, Case, Directory, Hazard, RowTrial, Suite, Target};

use super::translate;
use crate::context::host::{Host, PathKind, resolve};
use crate::context::options::{Goal, Options};
use crate::golden::{holds_secret, new_literal};

/// What a `rows/` case has found.
pub struct Finding<'a> {
    pub case: &'a Case,
    pub hazard: Hazard,
    /// The SQL that inserts the rows.
    pub rows: &'a str,
    /// SQL for after the migration, which fails or gives false until that is mended.
    pub proof: Option<&'a str>,
    /// Whether SQLite's foreign keys must be on or off for the harm to show, if that matters.
    pub foreign_keys: Option<bool>,
}

pub struct Draft {
    pub path: PathBuf,
    pub text: String,
    /// What the user must still do before the test fails.
    pub caveats: Vec<String>,
}

/// The migration that a trial is about.
struct Migration<'a> {
    directory: &'a Directory,
    version: &'a str,
    previous: Option<&'a str>,
    /// Where the trial's deployment ends, which is after the repeatable migrations if it has them.
    target: &'a str,
}

/// `options` are those of the audit that made `suite`. The error says why there can be no test.
pub fn draft(
    host: &dyn Host,
    options: &Options,
    suite: &Suite,
    finding: &Finding<'_>,
) -> Result<Draft, String> {
    let trial = trial_of(finding.case).ok_or("the case tries no migration on rows")?;
    let migration = Migration::of(suite, trial).ok_or("its migration has no version")?;
    if holds_secret(finding.rows) || finding.proof.is_some_and(holds_secret) {
        return Err("its SQL looks like a password, or holds a secret".into());
    }

    let mut text = String::new();
    let mut caveats = Vec::new();
    if let Some(needed) = finding.foreign_keys
        && needed != has_foreign_keys(suite, migration.directory, trial)
    {
        let caveat = foreign_keys_caveat(needed);
        text += &format!("# Note: {caveat}.\n");
        caveats.push(caveat);
    }
    text += &test_block(&migration, finding)?;

    let mut draft = Draft {
        path: migration.test_path(host, finding.hazard),
        text,
        caveats,
    };
    require_runnable(host, options, &draft, migration.directory)?;
    if !is_discovered(host, options, &draft) {
        let caveat = "it runs only once `test.migrate.src` in `atlas.hcl` lists it";
        draft.caveats.push(caveat.into());
    }
    Ok(draft)
}

fn trial_of(case: &Case) -> Option<&RowTrial> {
    match &case.database_steps().last()?.action {
        Action::TryOnRows(trial) => Some(trial),
        _ => None,
    }
}

impl<'a> Migration<'a> {
    fn of(suite: &'a Suite, trial: &RowTrial) -> Option<Self> {
        let first_script = trial.ups.scripts().next()?;
        for directory in &suite.directories {
            let versions = &directory.versions;
            let Some(at) = versions
                .iter()
                .position(|own| own.ups.contains(first_script))
            else {
                continue;
            };
            let own = &versions[at];
            let target = if own.ups == trial.ups {
                own
            } else {
                versions.last()?
            };
            return Some(Migration {
                directory,
                version: &own.version,
                previous: versions[..at].last().map(|previous| &*previous.version),
                target: &target.version,
            });
        }
        None
    }

    /// The test goes in the project's folder, but never among the migrations.
    fn test_path(&self, host: &dyn Host, hazard: Hazard) -> PathBuf {
        let migrations = resolve(host.current_folder(), &self.directory.name);
        let mut folder = self.directory.project.as_path();
        if folder == migrations && folder != host.current_folder() {
            folder = folder.parent().unwrap_or(folder);
        }
        let is_unsafe =
            |character: char| !character.is_alphanumeric() && !"._-".contains(character);
        let version = self.version.replace(is_unsafe, "_");
        folder.join(format!("rows_{version}_{}.test.hcl", hazard.name()))
    }
}

/// Whether a `migrate` step runs the migration with SQLite's foreign keys on.
fn has_foreign_keys(suite: &Suite, directory: &Directory, trial: &RowTrial) -> bool {
    let mut scripts = trial.ups.scripts();
    if let Some(by_tool) = scripts.find_map(|id| suite[id].enforces_foreign_keys) {
        return by_tool;
    }
    match &suite[directory.target] {
        Target::Sqlite { pragmas } => pragmas.get("foreign_keys").is_some_and(|it| it == "on"),
        Target::Postgres { .. } => true,
    }
}

/// A migration has a connection of its own, so no step can set its foreign keys. Only a URL can.
fn foreign_keys_caveat(are_needed: bool) -> String {
    let state = if are_needed { "on" } else { "off" };
    let switch = u8::from(are_needed);
    format!(
        "it fails only with foreign keys {state}, so run it with \
         `--dev-url 'sqlite://dev?mode=memory&_fk={switch}'`"
    )
}

fn test_block(migration: &Migration<'_>, finding: &Finding<'_>) -> Result<String, String> {
    let promise = match finding.hazard {
        Hazard::FailsOnRows => "applies to these rows",
        Hazard::DataLoss => "keeps these rows",
        Hazard::BreaksSchema => "leaves the schema usable",
    };
    let name = new_literal(&format!("migration {} {promise}", migration.version), "")?;
    let mut text = format!("test \"migrate\" {name} {{\n");
    if let Some(previous) = migration.previous {
        text += &migrate_step(previous)?;
    }
    if !finding.rows.is_empty() {
        text += &sql_step("exec", finding.rows)?;
    }
    text += &migrate_step(migration.target)?;
    if let Some(proof) = finding.proof {
        let is_condition = proof.starts_with("SELECT count(*) ");
        text += &sql_step(if is_condition { "assert" } else { "exec" }, proof)?;
    }
    Ok(text + "}\n")
}

fn migrate_step(version: &str) -> Result<String, String> {
    Ok(format!(
        "  migrate {{ to = {} }}\n",
        new_literal(version, "")?
    ))
}

fn sql_step(command: &str, sql: &str) -> Result<String, String> {
    let literal = new_literal(sql, "    ")?;
    Ok(format!("  {command} {{\n    sql = {literal}\n  }}\n"))
}

fn require_runnable(
    host: &dyn Host,
    options: &Options,
    draft: &Draft,
    directory: &Directory,
) -> Result<(), String> {
    let compiled = translate(&WithDraft { host, draft }, &to_run(options, &draft.path));
    let mut read = compiled.output.directories.iter();
    if !read.any(|other| other.name == directory.name) {
        let name = &directory.name;
        return Err(format!(
            "the tests of its project do not use `{name}`; \
             name it as `migrations-dir` in a `planc.toml` beside it"
        ));
    }
    match compiled.errors().next() {
        Some(error) => Err(format!("its test would not run: {}", error.message)),
        None => Ok(()),
    }
}

/// Whether a run of the draft's whole folder has its case.
fn is_discovered(host: &dyn Host, options: &Options, draft: &Draft) -> bool {
    let folder = draft.path.parent().unwrap_or(&draft.path);
    let compiled = translate(&WithDraft { host, draft }, &to_run(options, folder));
    compiled.output.cases.iter().any(|case| {
        let file = &compiled.sources.file(case.span.file).name;
        resolve(host.current_folder(), file) == draft.path
    })
}

/// The options of `planc run PATH`, with the audit's flags.
fn to_run(options: &Options, path: &Path) -> Options {
    let mut options = options.with_goal(Goal::Run);
    options.selection.paths = vec![path.to_owned()];
    options.selection.run = None;
    options
}

/// The files as they will be once a draft is written.
struct WithDraft<'a> {
    host: &'a dyn Host,
    draft: &'a Draft,
}

impl WithDraft<'_> {
    fn add_to(&self, paths: &mut Vec<PathBuf>) {
        if !paths.contains(&self.draft.path) {
            paths.push(self.draft.path.clone());
            paths.sort();
        }
    }
}

impl Host for WithDraft<'_> {
    fn current_folder(&self) -> &Path {
        self.host.current_folder()
    }

    fn kind(&self, path: &Path) -> Option<PathKind> {
        if path == self.draft.path {
            return Some(PathKind::File);
        }
        self.host.kind(path)
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        if path == self.draft.path {
            return Ok(self.draft.text.clone().into_bytes());
        }
        self.host.read(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let mut paths = self.host.list(folder)?;
        if self.draft.path.parent() == Some(folder) {
            self.add_to(&mut paths);
        }
        Ok(paths)
    }

    fn walk(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let mut paths = self.host.walk(folder)?;
        if self.draft.path.starts_with(folder) {
            self.add_to(&mut paths);
        }
        Ok(paths)
    }

    fn variable(&self, name: &str) -> Option<String> {
        self.host.variable(name)
    }

    /// The audit has printed the same already.
    fn print(&self, _: &str) {}

    fn keep_secret(&self, text: &str) {
        self.host.keep_secret(text);
    }
}
