//! What a project's cases run against, as far as flags and `planc.toml` say. They beat `atlas.hcl`.

use std::str::FromStr;

use planc_ir::suite::Assumption;
use planc_sql::text::Engine;
use planc_syntax::text::MappedText;

#[derive(Clone, Default)]
pub struct DatabaseOptions {
    pub engine: Option<EngineChoice>,
    pub dev_url: Option<String>,
    /// A database to run all cases in, as it is.
    pub url: Option<String>,
    /// That database may be used though it is not as planc left it.
    pub reuses_url: bool,
    /// For a project that names no engine and would do for either; by default SQLite.
    pub assumed_engine: Option<Engine>,
    /// SQL that is in place before any schema or migration.
    pub setup: Option<MappedText>,

    pub migrations_dir: Option<String>,
    /// The name of a migration tool. `None` leaves it to the config, and then to the files.
    pub dir_format: Option<&'static str>,
    pub tx_mode: Option<TxMode>,
    /// A wrong checksum of a migration is only a warning.
    pub tolerates_checksums: bool,
    /// A directory that is said to be Atlas's may have `.up.sql` and `.down.sql` files.
    pub tolerates_up_files: bool,
    /// Parts of the differences that an audit may find without failing.
    pub allowed_differences: Vec<String>,
    /// The hazards that an audit may find without failing, each perhaps after the name of a case.
    pub allowed_hazards: Vec<String>,
    pub assumptions: Vec<Assumption>,

    pub schema_files: Vec<String>,
    /// Keep only what lies in these schemas of the desired schema.
    pub selected_schemas: Vec<String>,
    /// Annotated Go files in `models/` come before a `schema.sql` or `schema.hcl`.
    pub prefers_models: bool,

    /// `migrations_dir` and `schema_files` may name nothing, if no case needs them.
    pub tolerates_missing_paths: bool,
}

impl DatabaseOptions {
    pub fn names_engine(&self) -> bool {
        self.engine.is_some() || self.dev_url.is_some() || self.url.is_some()
    }
}

/// `sqlite` or `postgres[:MAJOR]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EngineChoice {
    pub engine: Engine,
    pub major: Option<u32>,
    /// It is from the command line. There, `postgres` alone asks for whatever version is installed.
    pub is_flag: bool,
}

impl FromStr for EngineChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str =
            "expected `sqlite`, `postgres`, or a major version such as `postgres:17`";
        let (name, major) = match text.split_once(':') {
            Some((name, major)) => (name, Some(major.parse().map_err(|_| EXPECTED)?)),
            None => (text, None),
        };
        let engine = match name.to_ascii_lowercase().as_str() {
            "sqlite" | "sqlite3" if major.is_none() => Engine::Sqlite,
            "postgres" | "postgresql" => Engine::Postgres,
            _ => return Err(EXPECTED),
        };
        Ok(EngineChoice {
            engine,
            major,
            is_flag: false,
        })
    }
}

/// Which migrations of one deployment share a transaction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TxMode {
    /// Each file has what its tool gives it.
    #[default]
    File,
    All,
    None,
}

impl FromStr for TxMode {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "file" => Ok(TxMode::File),
            "all" => Ok(TxMode::All),
            "none" => Ok(TxMode::None),
            _ => Err("expected `file`, `all` or `none`"),
        }
    }
}
