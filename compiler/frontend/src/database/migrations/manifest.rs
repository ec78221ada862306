//! The libraries on which the program around a migration directory depends.

use std::path::{Path, PathBuf};

use planc_syntax::toml;
use planc_syntax::yaml::Node;

use super::clue::Language;
use super::directory::Directory;
use crate::project::within_repository;

const CARGO_TABLES: [&str; 3] = ["dependencies", "dev-dependencies", "build-dependencies"];
const NPM_TABLES: [&str; 2] = ["dependencies", "devDependencies"];

/// The major and minor number of a package's release.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(pub u32, pub u32);

impl Release {
    /// The lowest release that a requirement such as `^7.4.1` allows, if it names one.
    pub fn lowest(requirement: &str) -> Option<Release> {
        let numbers = requirement.trim_start_matches(['^', '~', '>', '=', 'v', ' ']);
        let mut parts = numbers.split('.');
        let major = parts.next()?.parse().ok()?;
        let minor = parts.next().and_then(|part| part.parse().ok());
        Some(Release(major, minor.unwrap_or(0)))
    }
}

pub struct Dependency {
    pub manifest: PathBuf,
    /// As it is written, such as `^0.31.2`. Empty if the manifest gives none.
    pub version: String,
    /// The features that a `Cargo.toml` turns on, with those that it inherits from its workspace.
    pub features: Vec<String>,
}

impl Dependency {
    /// The engine whose driver the features turn on, if there is just one.
    pub fn language(&self) -> Option<Language> {
        let mut engines = self
            .features
            .iter()
            .filter_map(|name| engine_of_feature(name));
        let first = engines.next()?;
        engines.all(|other| other == first).then_some(first)
    }

    fn add_cargo_entry(&mut self, entry: &Node) {
        if let Some(version) = entry.get("version").unwrap_or(entry).text() {
            self.version = version.to_string();
        }
        let features = entry.get("features").and_then(Node::items);
        for feature in features.into_iter().flatten().filter_map(Node::text) {
            self.features.push(feature.to_string());
        }
    }
}

fn engine_of_feature(feature: &str) -> Option<Language> {
    let driver = feature.strip_prefix("tokio-").unwrap_or(feature);
    match driver.split(['-', '_']).next()? {
        "rusqlite" => Language::of_engine("sqlite"),
        "tiberius" => Language::of_engine("mssql"),
        engine => Language::of_engine(engine),
    }
}

impl Directory<'_> {
    /// The dependency on a package, in the nearest `Cargo.toml`, `go.mod` or `package.json` (as
    /// `manifest` says) that has it. A manifest's mistakes are not planc's to report.
    pub fn dependency(&self, manifest: &str, package: &str) -> Option<Dependency> {
        for folder in within_repository(self.session.host, self.folder()) {
            let path = folder.join(manifest);
            let Ok(text) = self.session.files.peek_text(&path) else {
                continue;
            };
            if !text.contains(package) {
                continue;
            }
            let version = match manifest {
                "Cargo.toml" => match self.cargo_dependency(&path, package) {
                    Some(dependency) => return Some(dependency),
                    None => continue,
                },
                "go.mod" => in_go_mod(&text, package),
                _ => in_package_json(&text, package),
            };
            if let Some(version) = version {
                return Some(Dependency {
                    manifest: path,
                    version,
                    features: Vec::new(),
                });
            }
        }
        None
    }

    fn cargo_dependency(&self, manifest: &Path, package: &str) -> Option<Dependency> {
        let text = self.session.files.read(manifest, None).ok()?;
        let document = toml::parse(&text).ok()?;
        let entry = in_cargo_toml(&document, package)?;
        let mut dependency = Dependency {
            manifest: manifest.to_owned(),
            version: String::new(),
            features: Vec::new(),
        };
        dependency.add_cargo_entry(entry);
        if entry.get("workspace").is_some()
            && let Some(inherited) = self.inherited_entry(manifest.parent()?, package)
        {
            dependency.add_cargo_entry(&inherited);
        }
        Some(dependency)
    }

    /// The package's entry in the nearest `[workspace.dependencies]` at or above a folder.
    fn inherited_entry(&self, folder: &Path, package: &str) -> Option<Node> {
        within_repository(self.session.host, folder).find_map(|folder| {
            let text = self.session.files.read(&folder.join("Cargo.toml"), None);
            let document = toml::parse(&text.ok()?).ok()?;
            let table = document.get("workspace")?.get("dependencies")?;
            table.get(package).cloned()
        })
    }
}

fn in_cargo_toml<'d>(document: &'d Node, package: &str) -> Option<&'d Node> {
    let own = CARGO_TABLES.iter().filter_map(|table| document.get(table));
    let of_workspace = document
        .get("workspace")
        .and_then(|workspace| workspace.get("dependencies"));
    own.chain(of_workspace).find_map(|table| table.get(package))
}

/// A module's path may go on with its major version, as in `…/migrate/v4`.
fn in_go_mod(text: &str, package: &str) -> Option<String> {
    for line in text.lines().filter(|line| !line.contains("// indirect")) {
        let mut words = line
            .split_whitespace()
            .skip_while(|word| *word == "require");
        let rest = words.next().and_then(|module| module.strip_prefix(package));
        if rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("/v")) {
            return Some(words.next().unwrap_or_default().to_owned());
        }
    }
    None
}

fn in_package_json(text: &str, package: &str) -> Option<String> {
    let document: serde_json::Value = serde_json::from_str(text).ok()?;
    let version = NPM_TABLES
        .iter()
        .find_map(|table| document[table][package].as_str())?;
    Some(version.to_owned())
}
