//! Finds a project's migration directories, reads each once, and adds it to the suite.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use planc_ir::suite::{Deployment, Directory, Script, ScriptKind};
use planc_sql::text::Engine;
use planc_stdlib::Value;
use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::source::Span;

use super::location::without_query;
use super::{Location, Origin, Workspace};
use crate::context::options::Goal;
use crate::database::config::Urls;
use crate::database::config::data::DataSource;
use crate::database::migrations::format::Format;
use crate::database::migrations::{self, Conditions, History};
use crate::database::target::settles_foreign_keys;
use crate::project::{DefaultHistory, is_test_file, local_path};

/// The folder that holds the files of a migration directory.
struct Folder {
    path: PathBuf,
    /// If the files are Go templates, what they are rendered with.
    template_data: Option<Value>,
}

/// What came of reading a migration directory.
pub(super) struct Reading {
    /// The format that was asked for, if any.
    asked: Option<Format>,
    /// `None` if it failed.
    history: Option<Rc<History>>,
    /// Its place among the suite's directories.
    listed_at: Option<usize>,
}

impl Reading {
    /// Whether it will do for a location that asks for this format.
    fn serves(&self, format: Option<Format>) -> bool {
        let (Some(wanted), Some(history)) = (format, &self.history) else {
            return true;
        };
        self.asked == Some(wanted) || history.format == wanted
    }
}

impl<'a> Workspace<'a> {
    /// Reads a migration directory that a path names, with the env's settings if it is the env's.
    pub fn load_directory(&mut self, path: &Path) {
        if self.is_directory_of_env(path) {
            self.history(None);
        }
        self.directory(&Location {
            format: self.named_format(),
            is_history: true,
            ..Location::file(path.to_owned(), None)
        });
    }

    fn is_directory_of_env(&self, path: &Path) -> bool {
        let Urls::Set(urls) = self.env_urls("migration.dir") else {
            return false;
        };
        urls.iter()
            .any(|url| local_path(&self.project.folder, without_query(&url.value)) == path)
    }

    /// Reads the project's own migration directory.
    pub(super) fn load_history(&mut self, needed_at: Option<Span>) -> Option<Rc<History>> {
        let mut location = self.find_history(needed_at)?;
        if location.version.is_some() {
            let message =
                "`?version=` belongs in a schema's URL; a case names its versions with `migrate`";
            return self.refuse(Code::InvalidValue, location.span, message);
        }
        location.format = self
            .named_format()
            .or(location.format)
            .or_else(|| self.config?.migration_format());
        self.directory(&location)
    }

    fn find_history(&self, needed_at: Option<Span>) -> Option<Location> {
        let flag = self.options.database.migrations_dir.as_slice();
        let named = self.locations(flag, &["migration.dir"])?.pop();
        let location = named.or_else(|| self.default_history(needed_at));
        if location.is_none()
            && let Some(needed_at) = needed_at
        {
            let message = format!("{} has no migration directory", self.describe());
            let help = "name one with `--migrations-dir` or `migration.dir` in `atlas.hcl`, \
                        or make `migrations/`";
            let error = Diagnostic::error(Code::MissingFile, needed_at, message).help(help);
            self.session.report(error);
        }
        location
    }

    /// Whether the project names a migration directory, or has one.
    pub(super) fn has_history(&self) -> bool {
        let by_default = self.project.history.path_in(&self.project.folder);
        self.options.database.migrations_dir.is_some()
            || !self.env_urls("migration.dir").is_unset()
            || by_default.is_some_and(|path| self.session.host.kind(&path).is_some())
    }

    /// The migration directory of a project that names none.
    fn default_history(&self, needed_at: Option<Span>) -> Option<Location> {
        match &self.project.history {
            DefaultHistory::Convention => self.convention("migrations"),
            // Without a case to tie it to this project, it is read as a directory of its own.
            DefaultHistory::Found(path) if needed_at.is_some() => {
                Some(Location::file(path.clone(), None))
            }
            DefaultHistory::Found(_) | DefaultHistory::None => None,
        }
    }

    /// The format that `--dir-format` names.
    fn named_format(&self) -> Option<Format> {
        Format::named(self.options.database.dir_format?)
    }

    /// The migration directory at a location. It is read again only for another format, and then
    /// takes the place of the earlier reading.
    fn directory(&mut self, location: &Location) -> Option<Rc<History>> {
        let folder = self.folder_at(location)?;
        let known = self.directories.get(&location.path);
        if let Some(known) = known
            && known.serves(location.format)
        {
            return known.history.clone();
        }
        let earlier_place = known.and_then(|known| known.listed_at);

        let conditions = self.conditions(location.format, &folder)?;
        let diagnostics = &self.session.diagnostics;
        let (history, found) =
            diagnostics.capture(|| self.read_history(&folder.path, location.span, &conditions));
        let mistakes = found
            .iter()
            .filter(|diagnostic| diagnostic.stops_a_run())
            .map(|mistake| (mistake.span, mistake.message.clone()))
            .collect();
        diagnostics.extend(found);
        let history = history.map(Rc::new);
        let mut listed_at = None;
        if let Some(history) = &history {
            listed_at = self.add_to_suite(history, &folder.path, mistakes, earlier_place);
        }
        let reading = Reading {
            asked: location.format,
            history: history.clone(),
            listed_at,
        };
        self.directories.insert(location.path.clone(), reading);
        history
    }

    /// Like [`Self::directory`], but an earlier reading in another format keeps its place.
    fn directory_beside_others(&mut self, location: &Location) -> Option<Rc<History>> {
        let known = self.directories.get(&location.path);
        if known.is_none_or(|known| known.serves(location.format)) {
            return self.directory(location);
        }
        let folder = self.folder_at(location)?;
        let conditions = self.conditions(location.format, &folder)?;
        let history = self.read_history(&folder.path, location.span, &conditions)?;
        Some(Rc::new(history))
    }

    /// The migration directory at a location, where only its schema is wanted. If the migrations
    /// make the tool's version table themselves, it is part of that schema as they write it. If
    /// no SQL names the table, it is no part of the schema.
    pub fn directory_as_schema(&mut self, location: &Location) -> Option<Rc<History>> {
        let history = self.directory_beside_others(location)?;
        let engine = self.database()?.engine;
        if !history.has_unnamed_table && !self.makes_version_table(&history, engine) {
            return Some(history);
        }
        let folder = self.folder_at(location)?;
        let conditions = Conditions {
            keeps_records: false,
            ..self.conditions(Some(history.format), &folder)?
        };
        let without_records = self.read_history(&folder.path, location.span, &conditions)?;
        Some(Rc::new(without_records))
    }

    fn makes_version_table(&self, history: &History, engine: Engine) -> bool {
        let Some(name) = &history.version_table else {
            return false;
        };
        let mut ups = Vec::new();
        for version in history.versions() {
            ups.extend(self.suite.flatten(&version.ups).scripts());
        }
        ups.into_iter()
            .map(|id| &self.suite[id])
            .filter(|script| script.kind == ScriptKind::Migration)
            .flat_map(|script| &script.statements)
            .any(|statement| migrations::creates_table(&statement.sql, name, engine))
    }

    fn folder_at(&self, location: &Location) -> Option<Folder> {
        match &location.origin {
            Origin::File => {
                return Some(Folder {
                    path: location.path.clone(),
                    template_data: None,
                });
            }
            Origin::Block(address) => {
                let (source, _) = self.config?.data_source(address)?;
                if let DataSource::TemplateFolder { path, data } = source {
                    return Some(Folder {
                        path,
                        template_data: Some(data),
                    });
                }
            }
            Origin::Live(_) => {}
        }
        let message = "this is not a migration directory";
        self.refuse(Code::InvalidValue, location.span, message)
    }

    fn conditions(&mut self, format: Option<Format>, folder: &Folder) -> Option<Conditions<'a>> {
        let options = self.options;
        let engine = self.database()?.engine;
        let tx_mode = options.database.tx_mode.or_else(|| self.config?.tx_mode());
        Some(Conditions {
            format,
            surveyed: self.project.surveyed.get(&folder.path),
            template_data: folder.template_data.clone(),
            tolerates_up_files: options.database.tolerates_up_files,
            tx_mode: tx_mode.unwrap_or_default(),
            skips_foreign: options.allowed.contains(&Code::ForeignMigration),
            has_url: self.has_url(),
            fixes_foreign_keys: options
                .database
                .dev_url
                .as_deref()
                .is_some_and(settles_foreign_keys),
            keeps_records: options.database.url.is_none() && !self.has_tracked_migrations(),
            tests: self.test_texts.clone(),
            has_platform: options.database.url.is_some() || self.baseline_has_platform(),
            ..Conditions::new(engine, &options.variables)
        })
    }

    /// The project's setup is a stand-in of its own for the platform.
    fn baseline_has_platform(&mut self) -> bool {
        let Some(database) = self.database() else {
            return false;
        };
        let scripts = database.baseline.scripts();
        let mut statements = scripts.flat_map(|id| &self.suite[id].statements);
        statements.any(migrations::starts_platform)
    }

    fn has_url(&self) -> bool {
        let database = &self.options.database;
        database.dev_url.is_some()
            || database.url.is_some()
            || matches!(self.env_urls("dev"), Urls::Set(_))
    }

    /// Some of the project's cases keep records of their own, in a table that a tool may use too.
    pub(super) fn has_tracked_migrations(&self) -> bool {
        self.project
            .files
            .iter()
            .any(|file| !is_test_file(&file.path))
    }

    fn read_history(
        &mut self,
        path: &Path,
        named_at: Option<Span>,
        conditions: &Conditions<'_>,
    ) -> Option<History> {
        let session = self.session;
        let tolerated = if self.options.database.tolerates_checksums {
            Some(Code::ChecksumMismatch)
        } else {
            None
        };
        session.diagnostics.tolerating(tolerated, || {
            migrations::load(session, path, named_at, conditions, self.suite)
        })
    }

    /// Lists a directory in the suite, at `place` or else at the end, and has the checker walk its
    /// migrations. Gives its place.
    fn add_to_suite(
        &mut self,
        history: &History,
        path: &Path,
        mistakes: Vec<(Option<Span>, String)>,
        place: Option<usize>,
    ) -> Option<usize> {
        let (versions, whole) =
            history.deployments(self.options, &self.session.display(path), self.suite);
        let database = self.database()?;
        for version in &versions {
            self.rehearse_guarded(version);
        }
        let mut reason = history.reason.clone();
        let mut foundation_start = None;
        if let Some(foundation) = &self.project.foundation {
            foundation_start = foundation.migrations.scripts().next();
            reason += &format!(", after those of `{}`", foundation.name);
        }
        let directory = Directory {
            name: self.session.display(path),
            project: self.project.folder.clone(),
            format: history.format.name(),
            reason,
            version_table: history.version_table.clone(),
            versions,
            target: database.target,
            baseline: database.baseline,
            foundation_start,
            whole,
            desired: None,
            allowed: self.options.database.allowed_differences.clone(),
            allowed_hazards: self.options.database.allowed_hazards.clone(),
            assumptions: self.options.database.assumptions.clone(),
            mistakes,
        };
        let listed = &mut self.suite.directories;
        let listed_at = place.unwrap_or(listed.len());
        match place {
            Some(place) => listed[place] = directory,
            None => listed.push(directory),
        }

        if self.options.goal == Goal::Check
            && let Some(warning) = &history.foreign_warning
        {
            self.session.report(warning.clone());
        }
        for route in history.ups(self.suite) {
            self.rehearse(&route);
        }
        if self.options.goal.reads_everything() {
            for route in history.downs(self.suite) {
                self.rehearse(&route);
            }
        }
        Some(listed_at)
    }

    /// Has the checker read what a version runs only under a condition, as if that held. Nothing
    /// follows on these routes, since it may not hold.
    fn rehearse_guarded(&mut self, version: &Deployment) {
        for id in version.ups.scripts() {
            let script = &self.suite[id];
            if script.guarded.is_empty() {
                continue;
            }
            let statements = script.guarded.clone();
            let mut unguarded =
                Script::new(script.name.clone(), script.kind, script.span, statements);
            unguarded.transaction = script.transaction;

            let (earlier_ups, _) = version.ups.split_at(id);
            let before = version.before.clone().then(&earlier_ups);
            let route = before.then(&self.suite.add_scripts([unguarded]));
            self.rehearse(&route);
        }
    }
}
