//! The D1 databases that wrangler's configs name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::toml;
use planc_syntax::yaml::Node;
use regex::Regex;
use serde::Deserialize;

use crate::context::host::{Host, PathKind, file_name, resolve};
use crate::context::session::Session;
use crate::project::within_repository;

/// wrangler reads the first of these that a folder has.
const CONFIGS: [&str; 3] = ["wrangler.json", "wrangler.jsonc", "wrangler.toml"];

// Both patterns match strings too, so as to step over them.
static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/"#).expect("a valid pattern")
});
static TRAILING_COMMA: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"("(?:[^"\\]|\\.)*")|,(\s*[}\]])"#).expect("a valid pattern"));

/// An entry of `d1_databases`, with its paths resolved.
pub struct Database {
    pub config: PathBuf,
    /// Where its migrations are.
    pub folder: PathBuf,
    pub pattern: Option<PathBuf>,
    pub table: Option<String>,
}

/// A config, or one of its environments.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    d1_databases: Vec<Binding>,
    env: BTreeMap<String, Settings>,
}

#[derive(Deserialize)]
struct Binding {
    migrations_dir: Option<String>,
    migrations_pattern: Option<String>,
    migrations_table: Option<String>,
}

/// The databases of the configs that may point at a folder: those above it, and those in the other
/// packages of its workspace, such as `apps/api`.
pub fn databases_near(session: &Session<'_>, folder: &Path) -> Vec<Database> {
    let host = session.host;
    let mut places = BTreeSet::new();
    for above in within_repository(host, folder) {
        places.insert(above.to_owned());
        if host.kind(&above.join("package.json")).is_some() {
            for child in subfolders(host, above) {
                places.extend(subfolders(host, &child));
                places.insert(child);
            }
        }
    }
    let configs = places.iter().filter_map(|place| config_in(host, place));
    configs
        .flat_map(|config| databases_in(session, &config))
        .collect()
}

fn subfolders(host: &dyn Host, folder: &Path) -> Vec<PathBuf> {
    let mut entries = host.list(folder).unwrap_or_default();
    entries.retain(|entry| {
        let name = file_name(entry);
        !name.starts_with('.')
            && name != "node_modules"
            && host.kind(entry) == Some(PathKind::Folder)
    });
    entries
}

fn config_in(host: &dyn Host, folder: &Path) -> Option<PathBuf> {
    let mut paths = CONFIGS.iter().map(|name| folder.join(name));
    paths.find(|path| host.kind(path) == Some(PathKind::File))
}

/// The databases that a file names, if it is the config that wrangler reads in its folder.
pub fn databases_in(session: &Session<'_>, file: &Path) -> Vec<Database> {
    if !CONFIGS.contains(&file_name(file)) {
        return Vec::new();
    }
    let base = file.parent().unwrap_or(file);
    if config_in(session.host, base).as_deref() != Some(file) {
        return Vec::new();
    }
    let settings = read_settings(session, file);
    let of_environments = settings.env.into_values().flat_map(|env| env.d1_databases);
    let mut databases = Vec::new();
    for binding in settings.d1_databases.into_iter().chain(of_environments) {
        let folder = binding.migrations_dir.as_deref().unwrap_or("migrations");
        databases.push(Database {
            config: file.to_owned(),
            folder: resolve(base, folder),
            pattern: binding.migrations_pattern.map(|glob| resolve(base, glob)),
            table: binding.migrations_table,
        });
    }
    databases
}

/// A config that cannot be read gets a warning, since it may have made a directory D1's.
fn read_settings(session: &Session<'_>, config: &Path) -> Settings {
    let text = session.files.peek_text(config).unwrap_or_default();
    if !text.contains("d1_databases") {
        return Settings::default();
    }
    let name = session.display(config);
    let parsed = if name.ends_with(".toml") {
        let source = session.files.add_source(name.clone(), &text);
        match toml::parse(&source) {
            Ok(document) => Ok(settings_of_toml(&document)),
            Err(error) => Err(error.message.to_string()),
        }
    } else {
        let without_comments = COMMENT.replace_all(&text, "${1}");
        let json = TRAILING_COMMA.replace_all(&without_comments, "${1}${2}");
        serde_json::from_str(&json).map_err(|error| error.to_string())
    };
    parsed.unwrap_or_else(|reason| {
        let message = format!("cannot tell which directories `{name}` gives to D1: {reason}");
        session.report(Diagnostic::warning(Code::InvalidValue, None, message));
        Settings::default()
    })
}

fn settings_of_toml(table: &Node) -> Settings {
    let mut settings = Settings::default();
    let bindings = table.get("d1_databases").and_then(Node::items);
    for binding in bindings.unwrap_or_default() {
        let text = |key| Some(binding.get(key)?.text()?.to_string());
        settings.d1_databases.push(Binding {
            migrations_dir: text("migrations_dir"),
            migrations_pattern: text("migrations_pattern"),
            migrations_table: text("migrations_table"),
        });
    }
    let environments = table.get("env").and_then(Node::entries);
    for (name, environment) in environments.unwrap_or_default() {
        let name = name.value.clone();
        settings.env.insert(name, settings_of_toml(environment));
    }
    settings
}
