//! The desired schema: SQL files, HCL files or a migration directory.

use std::path::PathBuf;
use std::rc::Rc;

use super::definitions::declared_variables;
use super::workspace::{Location, Workspace};
use crate::diagnostic::{Code, Diagnostic};
use crate::host::{PathKind, file_name};
use crate::ir::{Engine, Route, Script, ScriptKind};
use crate::migrations::{Header, lines};
use crate::project::is_test_file;
use crate::source::Span;

/// The scripts that make the schema. `needed_at` is blamed if the project has none.
pub fn load(workspace: &mut Workspace<'_>, needed_at: Option<Span>) -> Option<Route> {
    let locations = find(workspace, needed_at)?;
    load_from(workspace, &locations)
}

pub fn load_from(workspace: &mut Workspace<'_>, locations: &[Location]) -> Option<Route> {
    let key: Vec<_> =
        locations.iter().map(|location| (location.path.clone(), location.version.clone())).collect();
    if !workspace.schemas.contains_key(&key) {
        let route = match locations {
            [location] if is_migration_directory(workspace, location) => replay(workspace, location),
            _ => read_files(workspace, locations),
        };
        workspace.schemas.insert(key.clone(), route);
    }
    workspace.schemas[&key].clone()
}

fn replay(workspace: &mut Workspace<'_>, location: &Location) -> Option<Route> {
    let history = workspace.directory(location)?;
    let end = match &location.version {
        Some(version) => Some(workspace.session.accept(
            history.find(version, location.span).map_err(|error| error.recode(Code::InvalidValue)),
        )?),
        None => history.last(),
    };
    end.map_or(Some(Route::default()), |end| history.route(None, end, workspace.suite).ok())
}

fn read_files(workspace: &mut Workspace<'_>, locations: &[Location]) -> Option<Route> {
    let engine = workspace.database()?.engine;
    let mut files = Vec::new();
    for location in locations {
        files.extend(schema_files(workspace, location)?);
    }
    let scripts = match files.iter().partition::<Vec<_>, _>(|path| has_extension(path, "hcl")) {
        (hcl, sql) if hcl.is_empty() => {
            sql.into_iter().map(|path| sql_script(workspace, path, engine)).collect::<Vec<_>>()
        }
        (_, sql) if sql.is_empty() => vec![hcl_script(workspace, &files)],
        (hcl, sql) => {
            let message = format!(
                "a schema is either SQL or HCL, but this has both `{}` and `{}`",
                file_name(sql[0]),
                file_name(hcl[0])
            );
            return workspace.refuse(Code::InvalidValue, locations[0].span, &message);
        }
    };
    Some(workspace.suite.add_scripts(scripts.into_iter().collect::<Option<Vec<_>>>()?))
}

fn find(workspace: &Workspace<'_>, needed_at: Option<Span>) -> Option<Vec<Location>> {
    let named = workspace.locations(&workspace.options.schema_files, &["src", "schema.src"])?;
    if !named.is_empty() {
        return Some(named);
    }
    let conventional: Vec<_> =
        ["schema.sql", "schema.hcl"].iter().filter_map(|name| workspace.convention(name)).collect();
    let project = workspace.describe();
    let (message, help) = match conventional.len() {
        1 => return Some(conventional),
        0 if let Some(outer) = workspace.project.folder.parent().filter(|outer| {
            ["schema.sql", "schema.hcl"]
                .iter()
                .any(|name| workspace.session.host.kind(&outer.join(name)).is_some())
        }) =>
        {
            (
                format!("{project} has no desired schema, though `{}` has", workspace.session.display(outer)),
                "a folder that holds `migrations/` or `models/` is a project of its own; name the schema with `--schema-file`",
            )
        }
        0 if workspace.convention("migrations").is_some() => (
            format!("{project} has no desired schema"),
            "to test the schema that the migrations build, pass `--schema-file migrations`",
        ),
        0 => (
            format!("{project} has no desired schema"),
            "name one with `--schema-file` or `src` in `atlas.hcl`, or add `schema.sql`",
        ),
        _ => (
            format!("{project} has both `schema.sql` and `schema.hcl`"),
            "choose one with `--schema-file` or `src` in `atlas.hcl`",
        ),
    };
    workspace.session.report(
        Diagnostic::error(Code::MissingSchema, needed_at?, message).label("this case needs one").help(help),
    );
    None
}

fn is_migration_directory(workspace: &Workspace<'_>, Location { path, is_history, .. }: &Location) -> bool {
    let host = workspace.session.host;
    let is_marked =
        *is_history || file_name(path) == "migrations" || host.kind(&path.join("atlas.sum")).is_some();
    is_marked && host.kind(path) == Some(PathKind::Folder)
}

fn has_extension(path: &std::path::Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

fn schema_files(workspace: &Workspace<'_>, Location { path, span, .. }: &Location) -> Option<Vec<PathBuf>> {
    let session = workspace.session;
    let mut files = match session.host.kind(path) {
        Some(PathKind::Folder) => session.accept(session.list_files(path, *span))?,
        _ => vec![path.clone()],
    };
    let is_other_hcl = |file: &PathBuf| {
        is_test_file(file) || file_name(file) == "atlas.hcl" || file_name(file).ends_with(".plan.hcl")
    };
    files.retain(|file| has_extension(file, "sql") || (has_extension(file, "hcl") && !is_other_hcl(file)));
    if files.is_empty() {
        return workspace.refuse(
            Code::MissingSchema,
            *span,
            &format!("`{}` holds no `.sql` or `.hcl` schema", session.display(path)),
        );
    }
    Some(files)
}

fn sql_script(workspace: &Workspace<'_>, path: &std::path::Path, engine: Engine) -> Option<Script> {
    let session = workspace.session;
    let text = session.accept(session.read(path, None))?;
    // `pg_dump` puts these commands for psql around its output.
    let mut sql = text.slice(0..0);
    for (offset, line) in lines(&text)
        .filter(|(_, line)| !line.starts_with("\\restrict ") && !line.starts_with("\\unrestrict "))
    {
        sql.push(&text.slice(offset..offset + line.len()));
    }
    let header = Header::read(session, &sql);
    if let Some(import) = header.get("import") {
        return workspace.refuse(
            Code::Unsupported,
            Some(import.span),
            "planc does not implement `atlas:import`",
        );
    }
    Some(Script::new(
        session.display(path),
        ScriptKind::Schema,
        text.span(),
        session.accept_split(header.split(engine)),
    ))
}

fn hcl_script(workspace: &mut Workspace<'_>, paths: &[PathBuf]) -> Option<Script> {
    let session = workspace.session;
    let target = workspace.database()?.target;
    let target = &workspace.suite[target];
    let files: Vec<_> = paths.iter().map(|path| session.read_hcl(path, None)).collect();
    let files: Vec<_> = files.into_iter().collect::<Option<_>>()?;
    let variables: Vec<String> = files.iter().flat_map(|file| declared_variables(file)).collect();
    let inputs = workspace.config.map(|config| config.schema_inputs(&variables)).unwrap_or_default();
    let folder = paths[0].parent()?;
    let inputs = Rc::new(inputs.with_flags(&workspace.options.variables));
    // What is missing from a schema with mistakes would be reported again wherever it is used.
    let schema = session.if_flawless(|| super::schema::read(session, &files, folder, inputs, target));
    let schema = schema.filter(|_| files.iter().all(|file| file.errors.is_empty()))?;
    let name = session.display(if paths.len() == 1 { &paths[0] } else { folder });
    Some(Script::new(
        name,
        ScriptKind::Schema,
        files[0].span?,
        crate::schema::create(&schema, target.engine()),
    ))
}
