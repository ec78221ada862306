//! sql-migrate: both directions in one file, cut into queries line by line.

use std::path::{Path, PathBuf};

use planc_ir::suite::Script;
use planc_sql::text::{Engine, Transaction, quote_name, split_plain, split_query};
use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::source::Span;
use planc_syntax::text::MappedText;
use planc_syntax::yaml::{self, Node};

use super::goose::ends_with_semicolon;
use super::{Direction, DuplicateVersions, Evidence, Recording, Sign, Tool};
use crate::context::host::{file_name, resolve};
use crate::context::session::Session;
use crate::database::migrations::Migration;
use crate::database::migrations::clue::{Clue, Language};
use crate::database::migrations::directive::{line_span, lines};
use crate::database::migrations::directory::{Directory, File, invalid_migration};
use crate::database::migrations::records::VersionTable;
use crate::database::migrations::version::{self, Number};

pub const TOOL: Tool = Tool {
    name: "sql-migrate",
    file_naming: "`<name>.sql`, directly in the directory",
    locate,
    recognize,
    signs: &[Sign {
        evidence: Evidence::Marker,
        matches: has_command,
    }],
    read,
    duplicate_versions: DuplicateVersions::Harmless,
    marks_down_with_comment: true,
    version_table,
    recording: Recording::InTransaction,
    ..Tool::USUAL
};

const CONFIG: &str = "dbconfig.yml";
const MODULE: &str = "github.com/rubenv/sql-migrate";
const COMMAND_PREFIX: &str = "-- +migrate ";
const NO_TRANSACTION: &str = "notransaction";

/// One of the environments in `dbconfig.yml`.
struct Environment {
    config: PathBuf,
    is_default: bool,
    folder: PathBuf,
    dialect: String,
    table: Option<String>,
    schema: Option<String>,
}

fn environments(session: &Session<'_>, config: &Path) -> Vec<Environment> {
    let (Ok(text), Some(base)) = (session.files.read(config, None), config.parent()) else {
        return Vec::new();
    };
    let documents = yaml::parse(&text).documents;
    let entries = documents.first().and_then(Node::entries);
    let mut environments = Vec::new();
    for (name, settings) in entries.unwrap_or_default() {
        let Some(dialect) = setting(settings, "dialect") else {
            continue;
        };
        let folder = setting(settings, "dir").unwrap_or("migrations".into());
        environments.push(Environment {
            config: config.to_owned(),
            is_default: name.value == "development",
            folder: resolve(base, folder),
            dialect,
            table: setting(settings, "table"),
            schema: setting(settings, "schema"),
        });
    }
    environments
}

fn setting(settings: &Node, key: &str) -> Option<String> {
    Some(settings.get(key)?.text()?.to_string())
}

/// The environment that points to the directory: the default one, or else the first.
fn environment_of(directory: &Directory<'_>) -> Option<Environment> {
    environments(directory.session, &directory.nearest(CONFIG)?)
        .into_iter()
        .filter(|environment| environment.folder == directory.folder())
        .min_by_key(|environment| !environment.is_default)
}

fn locate(session: &Session<'_>, file: &Path) -> Vec<PathBuf> {
    if file_name(file) != CONFIG {
        return Vec::new();
    }
    environments(session, file)
        .into_iter()
        .map(|environment| environment.folder)
        .collect()
}

fn recognize(directory: &Directory<'_>) -> Option<Clue> {
    let environment = environment_of(directory)?;
    Some(Clue {
        reason: directory.quote(&environment.config),
        language: Language::of_engine(&environment.dialect),
    })
}

fn has_command(directory: &Directory<'_>, file: &File) -> bool {
    file.is_at_top()
        && lines(directory.peek(file)).any(|(_, line)| line.starts_with(COMMAND_PREFIX))
}

fn version_table(directory: &Directory<'_>) -> Option<VersionTable> {
    let (name, schema) = match environment_of(directory) {
        Some(environment) => (environment.table, environment.schema),
        None => (None, None),
    };
    let name = name.unwrap_or("gorp_migrations".into());
    let mut table = quote_name(&name);
    let mut create = String::new();
    let engine = directory.conditions.engine;
    if let Some(schema) = schema
        && engine == Engine::Postgres
    {
        create = format!("CREATE SCHEMA IF NOT EXISTS {};", quote_name(&schema));
        table = format!("{}.{table}", quote_name(&schema));
    }
    let columns = match engine {
        Engine::Postgres => "id text NOT NULL PRIMARY KEY, applied_at timestamptz",
        Engine::Sqlite => "id varchar(255) NOT NULL PRIMARY KEY, applied_at datetime",
    };
    Some(VersionTable {
        name,
        create: format!("{create}CREATE TABLE IF NOT EXISTS {table} ({columns})"),
        insert: format!(
            "INSERT INTO {table} (id, applied_at) VALUES ({{file}}, CURRENT_TIMESTAMP)"
        ),
        delete: format!("DELETE FROM {table} WHERE id = {{file}}"),
    })
}

fn read(directory: &Directory<'_>) -> Vec<Migration> {
    let mut files: Vec<&File> = directory.top_files().filter(|file| file.is_sql()).collect();
    // The sort is stable, so files with one number, or with none, stay in the order of their names.
    files.sort_by_cached_key(|file| {
        let digits = version::leading_digits(&file.name);
        (digits.is_empty(), Number::new(digits))
    });
    let stems: Vec<&str> = files
        .iter()
        .map(|file| file.name.trim_end_matches(".sql"))
        .collect();

    let mut migrations = Vec::new();
    let mut mistakes = Vec::new();
    let has_own_runner = has_own_runner(directory);
    let mut mended_cuts = Vec::new();
    for (file, (version, description)) in files.iter().zip(version::split_distinctly(&stems)) {
        let mut parser = Parser::new(directory);
        let outcome = parser.parse(directory.read(file));
        if has_own_runner {
            mended_cuts.extend(parser.up.mend_cuts(directory.conditions.engine));
            mended_cuts.extend(parser.down.mend_cuts(directory.conditions.engine));
        }
        let mut up = parser.up.script(directory, file);
        if let Err(mistake) = outcome {
            // What follows the mistake was not read.
            up.is_foreign = true;
            mistakes.push(mistake);
        }
        migrations.push(Migration {
            ups: vec![up],
            downs: vec![parser.down.script(directory, file)],
            ..directory.migration(file, version, description)
        });
    }
    // The tool parses every file before it runs the first.
    directory.reject_all(&mut migrations, mistakes);
    if let Some(&first) = mended_cuts.first() {
        warn_of_own_runner(directory, first);
    }
    migrations
}

/// Whether the files belong to a Go program that uses neither the tool's library nor its command,
/// and so has only borrowed its markers.
fn has_own_runner(directory: &Directory<'_>) -> bool {
    directory.conditions.format.is_none()
        && directory.nearest("go.mod").is_some()
        && directory.nearest(CONFIG).is_none()
        && directory.dependency("go.mod", MODULE).is_none()
}

fn warn_of_own_runner(directory: &Directory<'_>, first_cut: Span) {
    let message = "sql-migrate would cut this statement before its end";
    let help = "planc keeps such statements whole, as there is no `dbconfig.yml` and `go.mod` \
                does not require sql-migrate; `--dir-format sql-migrate` cuts them";
    let warning = Diagnostic::warning(Code::InvalidMigration, first_cut, message);
    directory.session.report(warning.help(help));
}

/// The queries of one direction.
struct Section {
    queries: Vec<MappedText>,
    transaction: Transaction,
}

impl Section {
    fn new() -> Section {
        Section {
            queries: Vec::new(),
            transaction: Transaction::Plain,
        }
    }

    /// The queries as one text. `None` if there are none.
    fn joined(&self) -> Option<MappedText> {
        let (first, rest) = self.queries.split_first()?;
        let mut whole = first.clone();
        for query in rest {
            whole.push(query);
        }
        Some(whole)
    }

    /// If a query ends inside a statement, cuts the section again where its statements end, and
    /// gives the place of that query.
    fn mend_cuts(&mut self, engine: Engine) -> Option<Span> {
        let mut queries = self.queries.iter();
        let broken = queries.find(|query| !split_query(query, engine).errors.is_empty())?;
        let span = broken.span();
        let split = split_plain(&self.joined()?, engine);
        if !split.errors.is_empty() {
            return None;
        }
        let statements = split.statements.into_iter();
        self.queries = statements.map(|statement| statement.sql).collect();
        Some(span)
    }

    fn script(&self, directory: &Directory<'_>, file: &File) -> Script {
        let mut script = directory.script(file, self.transaction);
        let Some(whole) = self.joined() else {
            return script;
        };
        let remedy = "put it between `-- +migrate StatementBegin` and `-- +migrate StatementEnd`";
        directory.add_pieces(&mut script, &whole, &self.queries, TOOL.name, remedy);
        script
    }
}

/// Cuts a file into the queries that sql-migrate would send.
struct Parser<'a> {
    directory: &'a Directory<'a>,
    /// There is none before the first `Up` or `Down`.
    direction: Option<Direction>,
    up: Section,
    down: Section,
    /// The lines of a query that has not ended yet.
    unfinished_query: Option<MappedText>,
    /// The `StatementBegin` that has had no `StatementEnd` yet.
    open_block: Option<Span>,
}

impl<'a> Parser<'a> {
    fn new(directory: &'a Directory<'a>) -> Self {
        Parser {
            directory,
            direction: None,
            up: Section::new(),
            down: Section::new(),
            unfinished_query: None,
            open_block: None,
        }
    }

    /// Stops at the first mistake, and keeps the queries before it.
    fn parse(&mut self, text: &MappedText) -> Result<(), Diagnostic> {
        for (offset, line) in lines(text) {
            let span = line_span(text, offset, line);
            if let Some(command) = line.strip_prefix(COMMAND_PREFIX) {
                let had_direction = self.direction.is_some();
                self.read_command(command, span)?;
                if !had_direction && self.direction.is_some() {
                    let preamble = text.slice(0..offset);
                    self.directory
                        .warn_of_skipped_sql(&preamble, TOOL.name, "-- +migrate Up");
                }
                continue;
            }
            if looks_like_command(line) {
                self.warn_of_ignored_command(span);
            }
            // The tool drops such a comment even from inside a string or a body.
            if self.direction.is_some() && !line.starts_with("-- ") {
                self.read_sql(&text.slice(offset..offset + line.len()));
            }
        }

        if let Some(begin) = self.open_block {
            let message = "this has no `-- +migrate StatementEnd`";
            return Err(invalid_migration(begin, message));
        }
        if self.direction.is_none() {
            let message = "sql-migrate refuses a file with no `-- +migrate Up` or `Down`";
            return Err(invalid_migration(text.span(), message));
        }
        self.check_query_has_ended()
    }

    fn read_sql(&mut self, line: &MappedText) {
        if self.unfinished_query.is_none() && line.trim().is_empty() {
            return;
        }
        let query = self.unfinished_query.get_or_insert(line.slice(0..0));
        query.push(line);
        if self.open_block.is_none() && ends_with_semicolon(line) {
            self.end_query();
        }
    }

    fn read_command(&mut self, command: &str, span: Span) -> Result<(), Diagnostic> {
        let words: Vec<&str> = command.split_whitespace().collect();
        match words[..] {
            [] => return Err(invalid_migration(span, "`-- +migrate` needs a command")),
            ["Up", ref options @ ..] => self.start_section(Direction::Up, options)?,
            ["Down", ref options @ ..] => self.start_section(Direction::Down, options)?,
            ["StatementBegin", ..] if self.direction.is_some() => self.open_block = Some(span),
            ["StatementEnd", ..] if self.open_block.is_some() => {
                self.open_block = None;
                self.end_query();
            }
            ["StatementBegin" | "StatementEnd", ..] => {}
            _ => self.warn_of_ignored_command(span),
        }
        Ok(())
    }

    fn start_section(&mut self, direction: Direction, options: &[&str]) -> Result<(), Diagnostic> {
        self.check_query_has_ended()?;
        self.direction = Some(direction);
        if options.contains(&NO_TRANSACTION) {
            self.section().transaction = Transaction::None;
        }
        Ok(())
    }

    fn section(&mut self) -> &mut Section {
        match self.direction {
            Some(Direction::Down) => &mut self.down,
            _ => &mut self.up,
        }
    }

    fn end_query(&mut self) {
        if let Some(query) = self.unfinished_query.take() {
            self.section().queries.push(query);
        }
    }

    fn check_query_has_ended(&self) -> Result<(), Diagnostic> {
        let Some(query) = &self.unfinished_query else {
            return Ok(());
        };
        let message = "sql-migrate needs a `;` at the end of a statement's last line";
        Err(invalid_migration(query.span(), message))
    }

    fn warn_of_ignored_command(&self, span: Span) {
        let message = "sql-migrate takes this line for a comment";
        let warning = Diagnostic::warning(Code::InactiveDirective, span, message).help(
            "start the line with `-- +migrate Up`, `Down`, `StatementBegin` or `StatementEnd`, \
             spelled just so",
        );
        self.directory.session.report(warning);
    }
}

/// Whether a line would be a command but for its blanks or its letter case.
fn looks_like_command(line: &str) -> bool {
    let Some(comment) = line.trim_start().strip_prefix("--") else {
        return false;
    };
    comment.trim_start().to_lowercase().starts_with("+migrate")
}
