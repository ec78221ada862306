//! What the command line asks of a compilation.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;

use planc_stdlib::{Pattern, Value};
use serde::Serialize;

use crate::ir::Engine;

#[derive(Default)]
pub struct Options {
    /// Project folders and test files. None means the current folder.
    pub paths: Vec<PathBuf>,
    /// Read each project's schema and migrations too, even if no case needs them.
    pub is_thorough: bool,
    /// Compile only the cases of this kind.
    pub kind: Option<Kind>,
    pub run: Option<Pattern>,
    pub config: Option<String>,
    pub env: Option<String>,
    pub variables: BTreeMap<String, Value>,
    pub engine: Option<EngineChoice>,
    pub dev_url: Option<String>,
    pub migrations_dir: Option<String>,
    pub dir_format: Option<String>,
    pub schema_files: Vec<String>,
}

/// What a case is about, which decides the database that it starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Schema,
    Migrate,
}

impl Kind {
    pub const ALL: [Kind; 2] = [Kind::Schema, Kind::Migrate];

    pub fn name(self) -> &'static str {
        match self {
            Kind::Schema => "schema",
            Kind::Migrate => "migrate",
        }
    }
}

/// `sqlite` or `postgres[:MAJOR]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EngineChoice {
    pub engine: Engine,
    pub major: Option<u32>,
}

impl FromStr for EngineChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, major) =
            text.split_once(':').map_or((text, None), |(name, major)| (name, Some(major.parse())));
        match (name.to_ascii_lowercase().as_str(), major.transpose()) {
            ("sqlite" | "sqlite3", Ok(None)) => Ok(EngineChoice { engine: Engine::Sqlite, major: None }),
            ("postgres" | "postgresql", Ok(major)) => Ok(EngineChoice { engine: Engine::Postgres, major }),
            _ => Err("expected `sqlite`, `postgres`, or a major version such as `postgres:17`"),
        }
    }
}
