//! `planc.toml`: what flags can say, for one project. Flags beat it.

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use planc_ir::suite::{Assumption, Isolation, Preferences, RowTrial};
use planc_stdlib::{Value, duration};
use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::text::MappedText;
use planc_syntax::toml;
use planc_syntax::yaml::Node;

use super::local_path;
use crate::context::Fields;
use crate::context::host::{PathKind, resolve};
use crate::context::options::{DatabaseOptions, EngineChoice, Options};
use crate::context::session::Session;

pub const FILE: &str = "planc.toml";

const KEYS: &str = "version engine dev-url env migrations-dir dir-format tx-mode schema-file schema \
    seed-dir provider-schema stack var setup allow allow-differences allow-hazards deny timeout \
    jobs isolation fail-fast directory rows";
const ROWS_KEYS: &str = "table where";
const DIRECTORY_KEYS: &str = "path format engine setup skip";

/// Gives the proper name of a migration tool, or `None` for `auto`. The tools are a layer above this.
pub type FormatParser = fn(&str) -> Result<Option<&'static str>, String>;

/// A `[[directory]]` table: what holds for one migration directory.
#[derive(Clone)]
pub struct ListedDirectory {
    pub path: PathBuf,
    pub format: Option<&'static str>,
    pub engine: Option<EngineChoice>,
    pub setup: Option<MappedText>,
    pub is_skipped: bool,
}

impl ListedDirectory {
    /// It beats the rest of `planc.toml`, which `options` holds, but not the `flags`.
    pub fn apply(&self, options: &mut DatabaseOptions, flags: &DatabaseOptions) {
        if self.engine.is_some() && !flags.names_engine() {
            options.engine = self.engine;
            options.dev_url = None;
        }
        options.dir_format = flags.dir_format.or(self.format).or(options.dir_format);
        if self.setup.is_some() {
            options.setup = self.setup.clone();
        }
    }
}

/// The directories that the file in `folder` lists.
pub fn listed_directories(
    session: &Session<'_>,
    folder: &Path,
    parse_format: FormatParser,
) -> Vec<ListedDirectory> {
    let Some(document) = parse(session, folder) else {
        return Vec::new();
    };
    let Some(settings) = Settings::of(session, &document, folder) else {
        return Vec::new();
    };
    let mut listed = Vec::new();
    for node in settings.file.list("directory") {
        if let Some(file) = settings.file.enter(node, "`[[directory]]`") {
            listed.extend(Settings { file, folder }.directory(parse_format));
        }
    }
    listed
}

/// The options of the project in `folder`. What its file says of the whole run joins `preferences`.
pub fn read(
    session: &Session<'_>,
    flags: &Options,
    folder: &Path,
    parse_format: FormatParser,
    preferences: &mut Preferences,
) -> Options {
    let mut options = flags.clone();
    if let Some(document) = parse(session, folder)
        && let Some(settings) = Settings::of(session, &document, folder)
    {
        settings.check();
        settings.fill_database(&mut options.database, parse_format);
        settings.fill_options(&mut options);
        settings.fill_preferences(preferences);
    }
    options
}

/// The migrations and schemas that the file in `folder` names. Its mistakes are for [`read`] to report.
pub fn named_paths(session: &Session<'_>, folder: &Path) -> Vec<PathBuf> {
    let (written, _mistakes) = session.diagnostics.capture(|| {
        let document = parse(session, folder)?;
        let settings = Settings::of(session, &document, folder)?;
        let mut written = settings.texts("schema-file");
        written.extend(settings.text("migrations-dir"));
        Some(written)
    });
    let urls = written.unwrap_or_default();
    urls.iter()
        .map(|url| local_path(folder, url.split('?').next().unwrap_or(url)))
        .collect()
}

fn parse(session: &Session<'_>, folder: &Path) -> Option<Node> {
    let path = folder.join(FILE);
    session.host.kind(&path)?;
    let text = session.accept(session.files.read(&path, None))?;
    session.accept(toml::parse(&text))
}

struct Settings<'a> {
    file: Fields<'a>,
    /// Where the file's paths start.
    folder: &'a Path,
}

impl<'a> Settings<'a> {
    fn of(session: &'a Session<'a>, document: &'a Node, folder: &'a Path) -> Option<Self> {
        let file = Fields::of(session, document, "`planc.toml`")?;
        Some(Settings { file, folder })
    }

    fn check(&self) {
        self.file.check(KEYS);
        self.choice("version", &[("1", ())]);
    }

    fn directory(&self, parse_format: FormatParser) -> Option<ListedDirectory> {
        let session = self.file.session;
        self.file.check(DIRECTORY_KEYS).require("path");
        let written = self.file.string("path")?;
        let path = resolve(self.folder, &written.value);
        let kind = session.accept(session.files.find(&path, Some(written.span)))?;
        if kind != PathKind::Folder {
            let message = format!("`{}` is a file, not a directory", written.value);
            session.report(Diagnostic::error(Code::InvalidValue, written.span, message));
            return None;
        }
        Some(ListedDirectory {
            path,
            format: self.parsed("format", parse_format).flatten(),
            engine: self.parsed("engine", FromStr::from_str),
            setup: self.file.text("setup").cloned(),
            is_skipped: self.file.bool("skip") == Some(true),
        })
    }

    fn fill_database(&self, database: &mut DatabaseOptions, parse_format: FormatParser) {
        if !database.names_engine() {
            database.engine = self.parsed("engine", FromStr::from_str);
            database.dev_url = self.text("dev-url");
        }
        let migrations_dir = self.text("migrations-dir");
        fill(
            &mut database.migrations_dir,
            migrations_dir.map(|written| self.locate(written)),
        );
        fill(
            &mut database.dir_format,
            self.parsed("dir-format", parse_format).flatten(),
        );
        fill(
            &mut database.tx_mode,
            self.parsed("tx-mode", FromStr::from_str),
        );

        let schema_files = self.texts("schema-file").into_iter();
        fill_list(
            &mut database.schema_files,
            schema_files.map(|written| self.locate(written)),
        );
        fill_list(&mut database.selected_schemas, self.texts("schema"));

        database.setup = self.file.text("setup").cloned();
        database.allowed_differences = self.texts("allow-differences");
        database
            .allowed_differences
            .retain(|words| !words.trim().is_empty());

        let hazards = self.one_or_many("allow-hazards").iter();
        database.allowed_hazards = hazards
            .filter_map(|node| self.parse_node(node, parse_allowed_hazard))
            .collect();
        let tables = self.file.list("rows").iter();
        database.assumptions = tables.filter_map(|node| self.assumption(node)).collect();
    }

    fn assumption(&self, node: &'a Node) -> Option<Assumption> {
        let rows = self.file.enter(node, "`[[rows]]`")?.check(ROWS_KEYS);
        rows.require("table");
        rows.require("where");
        let table = rows.string("table");
        let condition = rows.string("where")?;
        if condition.value.trim().is_empty() {
            let message = "`where` needs a condition, such as `email IS NOT NULL`";
            let error = Diagnostic::error(Code::InvalidValue, condition.span, message);
            rows.session.report(error);
            return None;
        }
        Some(Assumption {
            table: table?,
            condition,
        })
    }

    fn fill_options(&self, options: &mut Options) {
        fill(&mut options.env, self.text("env"));
        fill(&mut options.atmos.stack, self.text("stack"));
        let seed_folder = self.text("seed-dir");
        fill(
            &mut options.ptah.seed_folder,
            seed_folder.map(|written| resolve(self.folder, written)),
        );
        let provider_schemas = self.texts("provider-schema").into_iter();
        fill_list(
            &mut options.ubx.provider_schemas,
            provider_schemas.map(|written| resolve(self.folder, written)),
        );

        for (name, node) in self.file.entries("var") {
            options
                .variables
                .entry(name.value.clone())
                .or_insert_with(|| self.value(node));
        }

        let codes = self.one_or_many("allow").iter();
        let allowed: Vec<Code> = codes
            .filter_map(|node| self.parse_node(node, Code::from_str))
            .collect();
        self.file.session.allow_within(self.folder, &allowed);
        options.allowed.extend(allowed);
    }

    fn fill_preferences(&self, preferences: &mut Preferences) {
        const ISOLATIONS: [(&str, Isolation); 3] = [
            ("auto", Isolation::Auto),
            ("clone", Isolation::Clone),
            ("rebuild", Isolation::Rebuild),
        ];
        let timeout = self.parsed("timeout", duration::parse_limit);
        preferences.timeout = preferences.timeout.max(timeout);
        let jobs = self.parsed("jobs", NonZeroUsize::from_str);
        fill(&mut preferences.jobs, jobs.map(usize::from));
        fill(
            &mut preferences.isolation,
            self.choice("isolation", &ISOLATIONS),
        );
        preferences.fails_fast |= self.file.bool("fail-fast") == Some(true);
        preferences.denies_warnings |= self.choice("deny", &[("warnings", ())]).is_some();
    }

    fn text(&self, key: &str) -> Option<String> {
        Some(self.file.string(key)?.value)
    }

    fn one_or_many(&self, key: &str) -> &'a [Node] {
        match self.file.node.get(key) {
            Some(node) => node.items().unwrap_or(std::slice::from_ref(node)),
            None => &[],
        }
    }

    fn texts(&self, key: &str) -> Vec<String> {
        let texts = self
            .one_or_many(key)
            .iter()
            .filter_map(|node| self.file.text_of(node));
        texts.map(|text| text.to_string()).collect()
    }

    /// A variable is a text or a list of texts, as on the command line.
    fn value(&self, node: &'a Node) -> Value {
        match node.items() {
            Some(items) => Value::list(items.iter().map(|item| self.text_value(item))),
            None => self.text_value(node),
        }
    }

    fn text_value(&self, node: &'a Node) -> Value {
        self.file
            .text_of(node)
            .map_or(Value::Null, |text| Value::from(&**text))
    }

    /// A URL as it is, or a path from the file's folder.
    fn locate(&self, written: String) -> String {
        if written.contains("://") {
            written
        } else {
            resolve(self.folder, written).display().to_string()
        }
    }

    fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Option<T> {
        self.parsed(key, |text| {
            match choices.iter().find(|(word, _)| *word == text) {
                Some((_, value)) => Ok(*value),
                None => {
                    let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
                    Err(format!("expected {}", words.join(" or ")))
                }
            }
        })
    }

    fn parsed<T, E: Display>(&self, key: &str, parse: impl Fn(&str) -> Result<T, E>) -> Option<T> {
        self.parse_node(self.file.node.get(key)?, parse)
    }

    fn parse_node<T, E: Display>(
        &self,
        node: &'a Node,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Option<T> {
        let text = self.file.text_of(node)?;
        let result = parse(text).map_err(|reason| {
            Diagnostic::error(Code::InvalidValue, text.span(), reason.to_string())
        });
        self.file.session.accept(result)
    }
}

/// An entry of `allow-hazards`, with the blanks that a report gives it.
fn parse_allowed_hazard(entry: &str) -> Result<String, String> {
    let (case, name) = match entry.rsplit_once(':') {
        Some((case, name)) => (Some(case.trim()), name.trim()),
        None => (None, entry.trim()),
    };
    if !RowTrial::ALLOWABLE.contains(&name) {
        let names = RowTrial::ALLOWABLE.join(", ");
        return Err(format!("`{name}` is no hazard; expected one of {names}"));
    }
    let Some(case) = case else {
        return Ok(name.to_owned());
    };
    match case.strip_prefix("rows/") {
        Some(version) if !version.is_empty() => Ok(format!("{case}: {name}")),
        _ => Err(format!(
            "expected `rows/<version>: {name}`, or `{name}` alone"
        )),
    }
}

/// Sets an option that no flag has set.
fn fill<T>(option: &mut Option<T>, value: Option<T>) {
    if option.is_none() {
        *option = value;
    }
}

fn fill_list<T>(list: &mut Vec<T>, values: impl IntoIterator<Item = T>) {
    if list.is_empty() {
        list.extend(values);
    }
}
