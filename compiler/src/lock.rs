//! `planc.lock`: which of planc's fingerprints stand for those of Atlas in each plan file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use planc_stdlib::{Value, json};
use toml::de::{DeTable, DeValue};

use crate::diagnostic::{Code, Diagnostic};
use crate::session::Session;

const NAME: &str = "planc.lock";
const VERSION: &str = "1";
const KEYS: [&str; 4] = ["atlas_from", "atlas_to", "from", "to"];

/// The values of [`KEYS`].
pub type Entry = [String; 4];

pub struct Lock {
    pub path: PathBuf,
    /// By the plan's path from the lock's folder.
    plans: BTreeMap<String, Entry>,
}

impl Lock {
    /// The nearest one above a plan. If there is none, an empty one in the project's folder.
    pub fn for_plan(session: &Session<'_>, plan: &Path, project: &Path) -> Result<Lock, Diagnostic> {
        let folder = plan.parent().unwrap_or(plan);
        let existing = crate::project::within_repository(session.host, folder)
            .map(|folder| folder.join(NAME))
            .find(|path| session.host.kind(path).is_some());
        match existing {
            Some(path) => Ok(Lock { plans: read(session, &path)?, path }),
            None => Ok(Lock {
                path: if plan.starts_with(project) { project } else { folder }.join(NAME),
                plans: BTreeMap::new(),
            }),
        }
    }

    fn key(&self, plan: &Path) -> String {
        self.path
            .parent()
            .and_then(|folder| plan.strip_prefix(folder).ok())
            .unwrap_or(plan)
            .display()
            .to_string()
    }

    pub fn get(&self, plan: &Path) -> Option<&Entry> {
        self.plans.get(&self.key(plan))
    }

    pub fn set(&mut self, plan: &Path, entry: Entry) {
        self.plans.insert(self.key(plan), entry);
    }

    pub fn to_text(&self) -> String {
        let quote = |text: &str| json::to_json(&Value::String(text.into())).to_string();
        let mut text = format!("# Written by `planc fingerprint --write`. Commit it.\nversion = {VERSION}\n");
        for (plan, entry) in &self.plans {
            text += &format!("\n[plans.{}]\n", quote(plan));
            text.extend(KEYS.iter().zip(entry).map(|(key, value)| format!("{key} = {}\n", quote(value))));
        }
        text
    }
}

fn read(session: &Session<'_>, path: &Path) -> Result<BTreeMap<String, Entry>, Diagnostic> {
    let text = session.read(path, None)?;
    let refuse = |code, range, message: &str| Diagnostic::error(code, text.span_of(range), message);
    let table = DeTable::parse(&text)
        .map_err(|error| refuse(Code::Syntax, error.span().unwrap_or(0..0), error.message()))?
        .into_inner();
    let version = table.get("version").map_or(0..0, |version| version.span());
    if &text[version.clone()] != VERSION {
        return Err(refuse(
            Code::Unsupported,
            version,
            &format!("this planc reads only `version = {VERSION}` of `{NAME}`"),
        ));
    }
    let plans = table.get("plans").and_then(|plans| plans.get_ref().as_table()).into_iter().flatten();
    let entry = |plan: &DeValue<'_>| {
        KEYS.iter()
            .map(|key| Some(plan.get(key)?.get_ref().as_str()?.to_owned()))
            .collect::<Option<Vec<_>>>()?
            .try_into()
            .ok()
    };
    plans
        .map(|(file, plan)| match entry(plan.get_ref()) {
            Some(entry) => Ok((file.get_ref().to_string(), entry)),
            None => Err(refuse(
                Code::MissingAttribute,
                file.span(),
                "a plan needs `atlas_from`, `atlas_to`, `from` and `to`",
            )),
        })
        .collect()
}
