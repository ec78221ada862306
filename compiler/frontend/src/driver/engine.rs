//! Tells the engine of a project that names none. Every command asks here, so they all agree.

use planc_ir::suite::{Case, DatabaseStep, Suite};
use planc_sql::parse::evidence::written_for;
use planc_sql::text::{Cursor, Engine, Statement, tokens};
use planc_syntax::diagnostic::{Code, Diagnostic};

use crate::context::host::resolve;
use crate::context::options::{Goal, Options};
use crate::context::session::Session;
use crate::database::config::Config;
use crate::database::migrations::survey::Survey;
use crate::database::workspace::Workspace;
use crate::dialect::{self, Claims};
use crate::project::Project;

/// The parts of a project that may tell, in the order in which they are asked.
#[derive(Clone, Copy)]
enum Witness {
    SchemaAndMigrations,
    Tests,
}

/// `None` if the project names its engine, or would do for either.
pub fn tell(session: &Session<'_>, options: &Options, project: &Project) -> Option<Engine> {
    if options.database.names_engine() {
        return None;
    }
    if project.engine.is_some() && options.database.migrations_dir.is_none() {
        return project.engine;
    }
    let mut by_schemas = None;
    for witness in [Witness::SchemaAndMigrations, Witness::Tests] {
        let (suite, errors) = read_as(Engine::Sqlite, witness, session, options, project);
        if !suite.assumes_engine || errors.iter().any(|error| error.code == Code::Limit) {
            return None;
        }
        if let Some(engine) = stated_by_directory(session, project, &suite) {
            return Some(engine);
        }
        // A declarative schema may hold what SQLite lacks, and so give no SQL to look at.
        if !errors.is_empty()
            && read_as(Engine::Postgres, witness, session, options, project)
                .1
                .len()
                < errors.len()
        {
            return Some(Engine::Postgres);
        }
        let of_scripts = suite
            .scripts
            .iter()
            .flat_map(|script| script.own_statements());
        let of_steps = suite
            .cases
            .iter()
            .flat_map(Case::database_steps)
            .flat_map(DatabaseStep::statements);
        if let Some(engine) = written_for(of_scripts.chain(of_steps)) {
            return Some(engine);
        }
        let mut statements = suite
            .scripts
            .iter()
            .flat_map(|script| script.own_statements());
        if statements.any(needs_schemas) {
            by_schemas = Some(Engine::Postgres);
        }
    }
    by_schemas
}

/// Whether a statement reads PostgreSQL's catalogs, or makes a table in a schema that SQLite lacks.
/// This is the weakest sign, since an `ATTACH` anywhere in the project can give SQLite any schema.
fn needs_schemas(statement: &Statement) -> bool {
    if !statement.sql.contains('.') {
        return false;
    }
    let all: Vec<_> = tokens(&statement.sql, Engine::Sqlite).collect();
    let mut cursor = Cursor::new(&all, Engine::Sqlite);
    if cursor.has("information_schema .") || cursor.has("pg_catalog .") {
        return true;
    }
    if !cursor.eat("create table") {
        return false;
    }
    cursor.eat("if not exists");
    match &cursor.dotted()[..] {
        [schema, _table] => !["main", "temp"].contains(&schema.name.as_str()),
        _ => false,
    }
}

/// Compiles part of a project for one engine, whatever the command has chosen of it. Gives its
/// errors, and leaves neither those nor any request in the session.
fn read_as(
    engine: Engine,
    witness: Witness,
    session: &Session<'_>,
    options: &Options,
    project: &Project,
) -> (Suite, Vec<Diagnostic>) {
    let mut options = options.with_goal(Goal::Check);
    options.database.assumed_engine = Some(engine);
    options.selection.kind = None;
    options.selection.run = None;

    let mut suite = Suite::default();
    let ((), mut errors) = session.diagnostics.capture(|| {
        session.requests.discarding(|| {
            let config = project
                .config
                .as_ref()
                .map(|path| Config::load(session, &options, path));
            load(
                witness,
                &mut Workspace::new(session, &options, project, config.as_ref(), &mut suite),
            );
        });
    });
    errors.retain(Diagnostic::is_error);
    (suite, errors)
}

fn load(witness: Witness, workspace: &mut Workspace<'_>) {
    workspace.database();
    if !workspace.suite.assumes_engine {
        return;
    }
    let directories = &workspace.project.directories;
    match witness {
        Witness::SchemaAndMigrations if directories.is_empty() => workspace.load_the_rest(),
        Witness::SchemaAndMigrations => {
            for directory in directories {
                workspace.load_directory(directory);
            }
        }
        Witness::Tests => {
            dialect::compile_in_workspace(workspace, &mut Claims::new());
        }
    }
}

/// The engine that the tool of the suite's first directory, or the directory's name, states.
fn stated_by_directory(session: &Session<'_>, project: &Project, suite: &Suite) -> Option<Engine> {
    let directory = resolve(
        session.host.current_folder(),
        &suite.directories.first()?.name,
    );
    match project.surveyed.get(&directory) {
        Some(surveyed) => surveyed.stated_engine,
        None => Survey::of(session, &directory).stated_engine(),
    }
}
