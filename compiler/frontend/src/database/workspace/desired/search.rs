//! Finds a project's desired schema: where a flag or the env says, or else by convention.

use std::path::Path;

use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::source::Span;

use super::dump;
use super::files::GoFiles;
use crate::context::host::{PathKind, file_name};
use crate::database::workspace::{Location, Workspace};

/// The attributes of an env that name the schema. The first that is set counts.
const ENV_ATTRIBUTES: [&str; 2] = ["src", "schema.src"];
const CONVENTIONAL_FILES: [&str; 2] = ["schema.sql", "schema.hcl"];
const CHECKSUM_FILES: [&str; 2] = ["atlas.sum", "ptah.sum"];

/// Whether the project names a desired schema, or has one by convention. A broken config may have
/// been meant to name one.
pub fn exists(workspace: &Workspace<'_>) -> bool {
    !workspace.options.database.schema_files.is_empty()
        || workspace.config.is_some_and(|config| config.is_broken)
        || ENV_ATTRIBUTES
            .iter()
            .any(|attribute| !workspace.env_urls(attribute).is_unset())
        || !conventional(workspace).is_empty()
}

/// Whether the project has migrations and no desired schema. If the folder above has one, the user
/// may well mean that, so nothing is assumed.
pub fn is_left_to_migrations(workspace: &Workspace<'_>) -> bool {
    let above = workspace.project.folder.parent();
    let has_schema_above =
        above.is_some_and(|above| holds_any(workspace, above, &CONVENTIONAL_FILES));
    !exists(workspace) && !has_schema_above && workspace.has_history()
}

/// The locations of the schema, of which there is at least one. `needed_at` is blamed if the
/// project has no schema, or two by convention.
pub fn find(workspace: &Workspace<'_>, needed_at: Option<Span>) -> Option<Vec<Location>> {
    let flag = &workspace.options.database.schema_files;
    let named = workspace.locations(flag, &ENV_ATTRIBUTES)?;
    if !named.is_empty() {
        return Some(named);
    }
    let candidates = conventional(workspace);
    let error = match candidates.len() {
        0 => no_schema(workspace, needed_at?),
        1 => return Some(candidates),
        _ => two_schemas(workspace, needed_at?),
    };
    workspace.session.report(error.label("this case needs one"));
    None
}

/// `schema.sql` and `schema.hcl`, or else the annotated Go files in `models/`. Ptah's own commands
/// look in `models/` first.
fn conventional(workspace: &Workspace<'_>) -> Vec<Location> {
    let mut files = Vec::new();
    for name in CONVENTIONAL_FILES {
        let Some(file) = workspace.convention(name) else {
            continue;
        };
        if workspace.has_history()
            && let Some(warning) = dump::unordered(workspace.session, &file.path)
        {
            workspace.session.report(warning);
        } else {
            files.push(file);
        }
    }
    let may_be_models = files.is_empty() || workspace.options.database.prefers_models;
    if let Some(models) = workspace.convention("models")
        && may_be_models
        && GoFiles::under(workspace.session.host, &models.path).are_annotated
    {
        return vec![models];
    }
    files
}

fn no_schema(workspace: &Workspace<'_>, needed_at: Span) -> Diagnostic {
    let mut message = format!("{} has no desired schema", workspace.describe());
    let help = if let Some(parent) = workspace.project.folder.parent()
        && holds_any(workspace, parent, &CONVENTIONAL_FILES)
    {
        message += &format!(", though `{}` has", workspace.session.display(parent));
        "a folder that holds `migrations/` or `models/` is a project of its own; \
         name the schema with `--schema-file`"
    } else {
        "name one with `--schema-file` or `src` in `atlas.hcl`, \
         or add `schema.sql` or annotated Go files in `models/`"
    };
    Diagnostic::error(Code::MissingSchema, needed_at, message).help(help)
}

fn two_schemas(workspace: &Workspace<'_>, needed_at: Span) -> Diagnostic {
    let project = workspace.describe();
    let message = format!("{project} has both `schema.sql` and `schema.hcl`");
    Diagnostic::error(Code::MissingSchema, needed_at, message)
        .help("choose one with `--schema-file` or `src` in `atlas.hcl`")
}

fn holds_any(workspace: &Workspace<'_>, folder: &Path, names: &[&str]) -> bool {
    let host = workspace.session.host;
    names
        .iter()
        .any(|name| host.kind(&folder.join(name)).is_some())
}

/// Whether a location is a folder of migrations to replay, rather than of schema files.
pub fn is_migration_directory(workspace: &Workspace<'_>, location: &Location) -> bool {
    let path = &location.path;
    let is_marked = location.is_history
        || file_name(path) == "migrations"
        || holds_any(workspace, path, &CHECKSUM_FILES);
    is_marked && workspace.session.host.kind(path) == Some(PathKind::Folder)
}
