//! The desired schema, from whichever source it has.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Location, Origin, Workspace};
use crate::diagnostic::{Code, Diagnostic};
use crate::dialect::atlas::{self, Inputs, Source, declared_variables};
use crate::host::{PathKind, file_name};
use crate::ir::{Engine, Route, Script, ScriptKind};
use crate::migrations::{Header, lines};
use crate::project::{is_test_file, local_path};
use crate::request::Request;
use crate::source::Span;
use crate::sources::{self, Language};
use crate::syntax::sql::{self, quote_name};
use crate::text::MappedText;

/// The scripts that make the schema. `needed_at` is blamed if the project has none.
pub fn load(workspace: &mut Workspace<'_>, needed_at: Option<Span>) -> Option<Route> {
    let locations = find(workspace, needed_at)?;
    let route = load_from(workspace, &locations)?;
    if workspace.options.selected_schemas.is_empty() {
        Some(route)
    } else {
        select(workspace, &route, &locations[0])
    }
}

/// Whether the project names one, or has one by convention.
pub fn exists(workspace: &Workspace<'_>) -> bool {
    let is_configured = |attribute| {
        workspace.config.is_some_and(|config| config.is_broken || config.urls(attribute).is_some())
    };
    !workspace.options.schema_files.is_empty()
        || is_configured("src")
        || is_configured("schema.src")
        || !conventional(workspace).is_empty()
}

/// What stands for a schema that waits for a program or a database.
pub fn unanswered(workspace: &mut Workspace<'_>) -> Option<Route> {
    let session = workspace.session;
    let asked_at = session.pending.borrow().last().filter(|_| session.is_waiting())?.1;
    let span = asked_at.unwrap_or_else(|| session.add_source("the source database".into(), "").span());
    let script =
        Script::new("a schema that only `planc run` can get".into(), ScriptKind::Schema, span, Vec::new());
    Some(workspace.suite.add_scripts([Script { is_foreign: true, ..script }]))
}

pub fn load_from(workspace: &mut Workspace<'_>, locations: &[Location]) -> Option<Route> {
    let key: Vec<_> = locations
        .iter()
        .map(|location| format!("{}?{:?}", location.path.display(), location.version))
        .collect();
    if !workspace.schemas.contains_key(&key) {
        // A composite that holds itself then meets this, and not an endless descent.
        workspace.schemas.insert(key.clone(), None);
        let route = match locations {
            [location @ Location { origin: Origin::Block(address), .. }] => {
                from_block(workspace, location, address)
            }
            [Location { origin: Origin::Live(database), .. }] => {
                let (ours, theirs) = (workspace.database()?.engine, database.target.engine());
                if ours != theirs {
                    let message = format!(
                        "the source database is {}, but the tests run on {}; pass `--engine` or `--db-url`",
                        theirs.name(),
                        ours.name()
                    );
                    return workspace.refuse(Code::Usage, None, &message);
                }
                from_answer(workspace, Request::Schema((**database).clone()), "the source database", None)
            }
            [location] if is_migration_directory(workspace, location) => replay(workspace, location),
            _ if locations.iter().all(|location| matches!(location.origin, Origin::File)) => {
                from_files(workspace, locations, None)
            }
            _ => locations
                .chunks(1)
                .try_fold(Route::default(), |route, one| Some(route.then(&load_from(workspace, one)?))),
        };
        workspace.schemas.insert(key.clone(), route);
    }
    workspace.schemas[&key].clone()
}

fn from_block(workspace: &mut Workspace<'_>, location: &Location, address: &str) -> Option<Route> {
    let (config, folder) = (workspace.config?, &workspace.project.folder);
    match config.data_source(address)? {
        (Source::TemplateFolder { .. }, _) => replay(workspace, location),
        (Source::Program(request), span) => {
            from_answer(workspace, request, &format!("the output of {address}"), Some(span))
        }
        (Source::Hcl { paths, inputs }, _) => {
            let locations = paths
                .iter()
                .map(|path| workspace.locate(folder, &path.value, Some(path.span)))
                .collect::<Option<Vec<_>>>()?;
            from_files(workspace, &locations, Some(inputs))
        }
        (Source::Composite(parts), span) => {
            let mut route = Route::default();
            for (schema, url) in parts {
                let location = workspace.locate(folder, &url.value, Some(url.span))?;
                let part = load_from(workspace, &[location]).or_else(|| unanswered(workspace));
                if part.is_none() && !workspace.session.has_errors() {
                    return workspace.refuse(
                        Code::Cycle,
                        Some(url.span),
                        "this composite schema holds itself",
                    );
                }
                route = route.then(&inside_schema(workspace, part?, schema.as_deref(), span)?);
            }
            Some(route)
        }
    }
}

/// Makes a part's unqualified names mean those of one schema.
fn inside_schema(
    workspace: &mut Workspace<'_>,
    part: Route,
    schema: Option<&str>,
    span: Span,
) -> Option<Route> {
    let database = workspace.database()?;
    let home = workspace.suite[database.target].home_schema().unwrap_or("public".into());
    let Some(schema) = schema.filter(|schema| *schema != home && database.engine == Engine::Postgres) else {
        return Some(part);
    };
    let prelude = format!(
        "CREATE SCHEMA IF NOT EXISTS {0}; SET search_path TO {0}, {1};",
        quote_name(schema),
        quote_name(&home)
    );
    let statements = sql::split_plain(&MappedText::computed(prelude, span), database.engine).statements;
    let wrapper = Script::new(format!("the part for schema {schema}"), ScriptKind::Schema, span, statements);
    let members = workspace.suite.flatten(&part);
    Some(workspace.suite.add_scripts([Script { members, ..wrapper }]))
}

fn from_answer(
    workspace: &mut Workspace<'_>,
    request: Request,
    name: &str,
    at: Option<Span>,
) -> Option<Route> {
    let (session, engine) = (workspace.session, workspace.database()?.engine);
    let text = session.add_source(name.into(), session.ask(workspace.options, request, at)?);
    let script = Script::new(
        name.into(),
        ScriptKind::Schema,
        text.span(),
        session.accept_split(Header::read(session, &text).split(engine)),
    );
    Some(workspace.suite.add_scripts([script]))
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

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Sql,
    Hcl,
    Declared(Language),
}

fn form(path: &Path) -> Option<Form> {
    let is_other_hcl = is_test_file(path)
        || file_name(path) == "atlas.hcl"
        || [".plan.hcl", ".script.hcl"].iter().any(|end| file_name(path).ends_with(end));
    match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
        "sql" => Some(Form::Sql),
        "hcl" if !is_other_hcl => Some(Form::Hcl),
        "yaml" | "yml" => Some(Form::Declared(Language::Yaml)),
        "dbml" => Some(Form::Declared(Language::Dbml)),
        "go" => Some(Form::Declared(Language::Go)),
        _ => None,
    }
}

fn from_files(
    workspace: &mut Workspace<'_>,
    locations: &[Location],
    inputs: Option<Inputs>,
) -> Option<Route> {
    let (session, engine) = (workspace.session, workspace.database()?.engine);
    let files = locations
        .iter()
        .map(|location| schema_files(workspace, location))
        .collect::<Option<Vec<_>>>()?
        .concat();
    let first = files.first()?;
    if let Some(other) = files.iter().find(|file| form(file) != form(first)) {
        let message = format!(
            "a schema is in one language, but this has both `{}` and `{}`",
            file_name(other),
            file_name(first)
        );
        return workspace.refuse(Code::InvalidValue, locations[0].span, &message);
    }
    let name = session.display(if files.len() == 1 { first } else { first.parent()? });
    // What is missing from a schema with mistakes would be reported again wherever it is used.
    let (blueprint, span) = match form(first)? {
        Form::Sql => {
            let (mut scripts, mut seen) = (Vec::new(), HashSet::new());
            files
                .iter()
                .try_for_each(|path| import(workspace, path, None, engine, &mut seen, &mut scripts))?;
            return Some(workspace.suite.add_scripts(scripts));
        }
        Form::Declared(language) => {
            let texts = files
                .iter()
                .map(|path| session.accept(session.read(path, None)))
                .collect::<Option<Vec<_>>>()?;
            (session.if_flawless(|| sources::read(session, language, &texts, engine))?, texts[0].span())
        }
        Form::Hcl => {
            let parsed: Vec<_> = files.iter().map(|path| session.read_hcl(path, None)).collect();
            let parsed: Vec<_> = parsed.into_iter().collect::<Option<_>>()?;
            let variables: Vec<String> = parsed.iter().flat_map(|file| declared_variables(file)).collect();
            let inputs = inputs.unwrap_or_else(|| {
                workspace
                    .config
                    .map(|config| config.schema_inputs(&variables))
                    .unwrap_or_default()
                    .with_flags(&workspace.options.variables)
            });
            let (target, managed) = (
                workspace.database()?.target,
                workspace.config.map(|config| config.managed()).unwrap_or_default(),
            );
            workspace.security = workspace.security.or(atlas::schema::find_security(&parsed));
            let read = || {
                atlas::schema::read(
                    session,
                    &parsed,
                    first.parent().unwrap_or(first),
                    Rc::new(inputs),
                    &workspace.suite[target],
                    managed,
                )
            };
            (
                session.if_flawless(read).filter(|_| parsed.iter().all(|file| file.errors.is_empty()))?,
                parsed[0].span?,
            )
        }
    };
    let statements = blueprint.create(engine);
    if statements.is_empty() && form(first) != Some(Form::Hcl) {
        session.report(Diagnostic::warning(Code::MissingSchema, span, format!("`{name}` declares nothing")));
    }
    Some(workspace.suite.add_scripts([Script::new(name, ScriptKind::Schema, span, statements)]))
}

/// Adds a file's script, after those of the files that it imports. Each file counts once.
fn import(
    workspace: &Workspace<'_>,
    path: &Path,
    named_at: Option<Span>,
    engine: Engine,
    seen: &mut HashSet<PathBuf>,
    scripts: &mut Vec<Script>,
) -> Option<()> {
    if !seen.insert(path.to_owned()) {
        return Some(());
    }
    let session = workspace.session;
    let text = session.accept(session.read(path, named_at))?;
    // `pg_dump` puts these commands for psql around its output.
    let mut sql = text.slice(0..0);
    for (offset, line) in lines(&text)
        .filter(|(_, line)| !line.starts_with("\\restrict ") && !line.starts_with("\\unrestrict "))
    {
        sql.push(&text.slice(offset..offset + line.len()));
    }
    let header = Header::read(session, &sql);
    for written in header.all("import") {
        let target = local_path(path.parent()?, written.value);
        let pattern = globset::Glob::new(file_name(&target))
            .ok()
            .filter(|_| file_name(&target).contains(['*', '?', '[']));
        let mut files = match (&pattern, session.host.kind(&target)) {
            (Some(_), _) => session.accept(session.list_files(target.parent()?, Some(written.span)))?,
            (None, Some(PathKind::Folder)) => {
                session.accept(session.list_files(&target, Some(written.span)))?
            }
            (None, _) => vec![target.clone()],
        };
        files.retain(|file| {
            *file == target
                || form(file) == Some(Form::Sql)
                    && pattern.as_ref().is_none_or(|glob| glob.compile_matcher().is_match(file_name(file)))
        });
        if files.is_empty() {
            return workspace.refuse(Code::MissingFile, Some(written.span), "this imports no file");
        }
        files
            .iter()
            .try_for_each(|file| import(workspace, file, Some(written.span), engine, seen, scripts))?;
    }
    scripts.push(Script::new(
        session.display(path),
        ScriptKind::Schema,
        text.span(),
        session.accept_split(header.split(engine)),
    ));
    Some(())
}

fn select(workspace: &mut Workspace<'_>, route: &Route, source: &Location) -> Option<Route> {
    let (database, wanted) = (workspace.database()?, &workspace.options.selected_schemas);
    let default = if database.engine == Engine::Sqlite { "main" } else { "public" };
    let home = workspace.suite[database.target].home_schema().unwrap_or(default.into());
    let says_its_schema = !matches!(source.origin, Origin::File) || form(&source.path) == Some(Form::Hcl);
    let mut statements = route.scripts().flat_map(|id| workspace.suite.statements(id)).cloned().collect();
    if !crate::schema::select(&mut statements, wanted, says_its_schema.then_some(&home), database.engine) {
        return workspace.refuse(
            Code::Usage,
            None,
            &format!("--schema {} selects no tables out of the desired schema", wanted.join(",")),
        );
    }
    let first = &workspace.suite[route.scripts().next()?];
    let script = Script::new(first.name.clone(), ScriptKind::Schema, first.span, statements);
    Some(workspace.suite.add_scripts([script]))
}

/// Ptah's own commands look in `models/` first.
fn conventional(workspace: &Workspace<'_>) -> Vec<Location> {
    let files: Vec<_> =
        ["schema.sql", "schema.hcl"].iter().filter_map(|name| workspace.convention(name)).collect();
    let may_be_models = files.is_empty() || workspace.options.test_folder.is_some();
    let models =
        workspace.convention("models").filter(|models| may_be_models && go_files(workspace, &models.path).1);
    models.map_or(files, |models| vec![models])
}

fn find(workspace: &Workspace<'_>, needed_at: Option<Span>) -> Option<Vec<Location>> {
    let named = workspace.locations(&workspace.options.schema_files, &["src", "schema.src"])?;
    if !named.is_empty() {
        return Some(named);
    }
    let conventional = conventional(workspace);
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
            "name one with `--schema-file` or `src` in `atlas.hcl`, or add `schema.sql` or annotated Go files in `models/`",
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
    let is_marked = *is_history
        || file_name(path) == "migrations"
        || ["atlas.sum", "ptah.sum"].iter().any(|sum| host.kind(&path.join(sum)).is_some());
    is_marked && host.kind(path) == Some(PathKind::Folder)
}

/// The Go files under a folder, and whether any of them has an annotation.
fn go_files(workspace: &Workspace<'_>, folder: &Path) -> (Vec<PathBuf>, bool) {
    let host = workspace.session.host;
    let is_skipped = |part: &std::ffi::OsStr| part == "vendor" || part.as_encoded_bytes().starts_with(b".");
    let mut files = host.walk(folder).unwrap_or_default();
    files.retain(|file| {
        file_name(file).ends_with(".go")
            && !file_name(file).ends_with("_test.go")
            && !file.strip_prefix(folder).is_ok_and(|inside| inside.iter().any(is_skipped))
    });
    let is_annotated = |file: &PathBuf| {
        host.read(file).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains("//ptah:"))
    };
    let are_annotated = files.iter().any(is_annotated);
    (files, are_annotated)
}

fn schema_files(workspace: &Workspace<'_>, Location { path, span, .. }: &Location) -> Option<Vec<PathBuf>> {
    let session = workspace.session;
    let mut files = vec![path.clone()];
    if session.host.kind(path) == Some(PathKind::Folder) {
        let ((go, are_annotated), mut listed) =
            (go_files(workspace, path), session.accept(session.list_files(path, *span))?);
        listed.retain(|file| matches!(form(file), Some(Form::Sql | Form::Hcl)));
        files = if are_annotated || listed.is_empty() { go } else { listed };
    }
    if files.iter().all(|file| form(file).is_none()) {
        let message =
            format!("`{}` holds no schema in SQL, HCL, YAML, DBML or annotated Go", session.display(path));
        return workspace.refuse(Code::MissingSchema, *span, &message);
    }
    Some(files)
}
