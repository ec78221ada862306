//! `sqitch.conf`, which has the syntax of git's config, and the layout of files that it gives.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::context::host::resolve;
use crate::context::session::Session;

pub const FILE_NAME: &str = "sqitch.conf";

/// A project's settings for one engine.
#[derive(Clone)]
pub struct Config {
    /// The folder in which Sqitch is run.
    pub folder: PathBuf,
    pub engine: Option<String>,
    /// By full name, such as `engine.pg.top_dir`.
    values: BTreeMap<String, String>,
}

impl Config {
    /// The settings of a project that has only a plan.
    pub fn usual(folder: &Path) -> Config {
        Config {
            folder: folder.to_owned(),
            engine: None,
            values: BTreeMap::new(),
        }
    }

    /// The settings for each engine that the folder's file names, with its default engine first.
    pub fn read_all(session: &Session<'_>, folder: &Path) -> Vec<Config> {
        let Ok(text) = session.files.peek_text(&folder.join(FILE_NAME)) else {
            return Vec::new();
        };
        let values = parse(&text);
        let default = Config {
            folder: folder.to_owned(),
            engine: values.get("core.engine").cloned(),
            values,
        };
        let keys = default.values.keys();
        let engines: BTreeSet<&str> = keys
            .filter_map(|key| key.strip_prefix("engine.")?.split('.').next())
            .collect();
        let mut all = Vec::new();
        if default.engine.is_some() || engines.is_empty() {
            all.push(default.clone());
        }
        for engine in engines {
            all.push(Config {
                engine: Some(engine.to_owned()),
                ..default.clone()
            });
        }
        all
    }

    /// The sections that may set a property, from the weakest to the strongest.
    fn sections(&self) -> Vec<String> {
        let mut sections = vec!["core".to_owned()];
        if let Some(engine) = &self.engine {
            sections.push(format!("engine.{engine}"));
        }
        let mut keys = sections
            .iter()
            .rev()
            .map(|section| format!("{section}.target"));
        if let Some(target) = keys.find_map(|key| self.values.get(&key)) {
            sections.push(format!("target.{target}"));
        }
        sections
    }

    fn get(&self, property: &str) -> Option<&str> {
        let mut sections = self.sections().into_iter().rev();
        let value = sections.find_map(|section| self.values.get(&format!("{section}.{property}")));
        value.map(String::as_str)
    }

    fn path(&self, property: &str) -> Option<PathBuf> {
        Some(resolve(&self.folder, self.get(property)?))
    }

    fn top_folder(&self) -> PathBuf {
        self.path("top_dir").unwrap_or_else(|| self.folder.clone())
    }

    pub fn plan_file(&self) -> PathBuf {
        let named = self.path("plan_file");
        named.unwrap_or_else(|| self.top_folder().join("sqitch.plan"))
    }

    /// `action` is `deploy`, `revert` or `verify`.
    pub fn scripts_folder(&self, action: &str) -> PathBuf {
        let named = self.path(&format!("{action}_dir"));
        named.unwrap_or_else(|| self.top_folder().join(action))
    }

    /// Where the earlier forms of reworked changes are.
    pub fn reworked_folder(&self, action: &str) -> PathBuf {
        self.path(&format!("reworked_{action}_dir"))
            .or_else(|| Some(self.path("reworked_dir")?.join(action)))
            .unwrap_or_else(|| self.scripts_folder(action))
    }

    pub fn extension(&self) -> &str {
        self.get("extension").unwrap_or("sql")
    }

    pub fn registry(&self) -> &str {
        self.get("registry").unwrap_or("sqitch")
    }

    /// Whether a deployment runs each change's verify script after it.
    pub fn verifies(&self) -> bool {
        let value = self.values.get("deploy.verify");
        value.is_some_and(|value| ["true", "yes", "on", "1"].contains(&&*value.to_lowercase()))
    }

    /// The variables that psql is given.
    pub fn variables(&self) -> HashMap<String, String> {
        let mut variables = HashMap::from([("registry".to_owned(), self.registry().to_owned())]);
        let mut sections = self.sections();
        sections.insert(1, "deploy".to_owned());
        for section in sections {
            let prefix = format!("{section}.variables.");
            for (key, value) in &self.values {
                if let Some(name) = key.strip_prefix(&prefix) {
                    variables.insert(name.to_owned(), value.clone());
                }
            }
        }
        variables
    }
}

fn parse(text: &str) -> BTreeMap<String, String> {
    let mut values = BTreeMap::new();
    let mut section = String::new();
    for line in text.lines() {
        let line = without_comment(line).trim();
        if let Some(heading) = line.strip_prefix('[') {
            let heading = heading.trim_end_matches(']').trim();
            section = match heading.split_once([' ', '\t']) {
                Some((name, part)) => {
                    format!("{}.{}", name.to_lowercase(), part.trim().trim_matches('"'))
                }
                None => heading.to_lowercase(),
            };
        } else if !line.is_empty() {
            let (key, value) = line.split_once('=').unwrap_or((line, "true"));
            let key = format!("{section}.{}", key.trim().to_lowercase());
            values.insert(key, value.trim().trim_matches('"').to_owned());
        }
    }
    values
}

fn without_comment(line: &str) -> &str {
    let mut is_quoted = false;
    for (offset, character) in line.char_indices() {
        match character {
            '"' => is_quoted = !is_quoted,
            '#' | ';' if !is_quoted => return &line[..offset],
            _ => {}
        }
    }
    line
}
