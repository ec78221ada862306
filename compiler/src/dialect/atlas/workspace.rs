//! What a project's cases run against. Flags beat `atlas.hcl`, which beats convention.
//!
//! Each part is worked out when a case first needs it. `None` is a mistake that has been reported.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use planc_stdlib::url::{Url, decode};

use super::config::Config;
use super::dev::{self, DevDatabase};
use crate::diagnostic::{Code, Diagnostic};
use crate::host::{PathKind, resolve};
use crate::ir::{Engine, Route, Script, ScriptKind, Subject, Suite, TargetId};
use crate::migrations::{self, Deployment, History};
use crate::options::{Format, Kind, Options};
use crate::project::Project;
use crate::session::Session;
use crate::source::{Span, Spanned};
use crate::syntax::sql;
use crate::target;

pub struct Workspace<'a> {
    pub session: &'a Session<'a>,
    pub options: &'a Options,
    pub project: &'a Project,
    pub config: Option<&'a Config<'a>>,
    pub suite: &'a mut Suite,
    database: Option<Option<Database>>,
    schema: Option<Option<Route>>,
    history: Option<Option<Rc<History>>>,
    /// The schemas that have been read, by where they lie.
    pub schemas: HashMap<Vec<(PathBuf, Option<String>)>, Option<Route>>,
    directories: HashMap<PathBuf, Option<Rc<History>>>,
}

#[derive(Clone)]
pub struct Database {
    pub target: TargetId,
    pub engine: Engine,
    pub baseline: Route,
}

/// A `file://` URL or a plain path, resolved.
pub struct Location {
    pub path: PathBuf,
    pub format: Option<Format>,
    /// The URL says that it is a migration directory.
    pub is_history: bool,
    pub version: Option<String>,
    /// `None` for a flag or a convention.
    pub span: Option<Span>,
}

impl<'a> Workspace<'a> {
    pub fn new(
        session: &'a Session<'a>,
        options: &'a Options,
        project: &'a Project,
        config: Option<&'a Config<'a>>,
        suite: &'a mut Suite,
    ) -> Self {
        Workspace {
            session,
            options,
            project,
            config,
            suite,
            database: None,
            schema: None,
            history: None,
            directories: HashMap::new(),
            schemas: HashMap::new(),
        }
    }

    /// What a case of this kind starts with. `needed_at` is blamed if there is no such thing.
    pub fn subject(&mut self, kind: Kind, needed_at: Span) -> Option<Subject> {
        let Database { target, baseline, .. } = self.database()?;
        let setup = match kind {
            Kind::Migrate | Kind::Plan => baseline,
            Kind::Schema => baseline.then(&self.schema(Some(needed_at))?),
        };
        Some(Subject::Database { target, setup })
    }

    /// Reads the schema and the migrations, if the project has them and no case has asked.
    pub fn load_the_rest(&mut self) {
        self.history(None);
        let schema = self.schema(None);
        self.rehearse(schema);
    }

    /// Reads a migration directory that a path names, with the env's settings if it is the env's.
    pub fn load_directory(&mut self, path: &Path) {
        let configured =
            self.config.and_then(|config| config.urls("migration.dir")).flatten().unwrap_or_default();
        let is_configured = configured.iter().any(|url| {
            crate::project::local_path(&self.project.folder, url.value.split('?').next().unwrap_or_default())
                == path
        });
        if is_configured {
            self.history(None);
        }
        self.directory(&Location {
            path: path.to_owned(),
            format: self.options.dir_format,
            is_history: true,
            version: None,
            span: None,
        });
    }

    fn rehearse(&mut self, routes: impl IntoIterator<Item = Route>) {
        for route in routes {
            let database = self.database();
            self.suite
                .rehearsals
                .extend(database.map(|Database { target, baseline, .. }| (target, baseline.then(&route))));
        }
    }

    fn schema(&mut self, needed_at: Option<Span>) -> Option<Route> {
        if self.schema.is_none() {
            self.schema = Some(super::desired::load(self, needed_at));
        }
        self.schema.clone()?
    }

    pub fn database(&mut self) -> Option<Database> {
        if self.database.is_none() {
            self.database = Some(self.load_database());
        }
        self.database.clone()?
    }

    fn load_database(&mut self) -> Option<Database> {
        let Options { engine: choice, dev_url, .. } = self.options;
        let here = self.session.host.current_folder();
        let configured = match (dev_url, self.config) {
            (Some(url), _) => Some(dev::read(self.session, None, url, None, here)?),
            (_, Some(config)) if config.is_broken => return None,
            (_, Some(config)) if let Some(urls) = config.urls("dev") => match &urls?[..] {
                // `getenv` of a variable that is not set.
                [url] if url.value.is_empty() && (choice.is_some() || self.options.is_thorough) => None,
                [url] => Some(dev::read(
                    self.session,
                    self.config,
                    &url.value,
                    Some(url.span),
                    &self.project.folder,
                )?),
                _ => {
                    return self.refuse(
                        Code::InvalidValue,
                        config.read_env(|env| Some(env.span("dev"))),
                        "`dev` must be one URL",
                    );
                }
            },
            _ => None,
        };
        let (configured, baseline) =
            configured.map_or((None, None), |DevDatabase { target, baseline }| (Some(target), baseline));
        let configured_engine = configured.as_ref().map(|target| target.engine());
        let target = match (*choice, configured) {
            (Some(choice), Some(target))
                if dev_url.is_some() && (choice.engine != target.engine() || choice.major.is_some()) =>
            {
                return self.refuse(
                    Code::Usage,
                    None,
                    "`--engine` and `--dev-url` ask for different databases",
                );
            }
            (Some(choice), configured) if dev_url.is_none() => target::choose(choice, configured),
            (_, Some(configured)) => configured,
            (_, None) => {
                self.suite.assumes_engine = true;
                target::default_for(self.options.assumed_engine.unwrap_or(Engine::Sqlite))
            }
        };
        let engine = target.engine();
        let baseline = baseline.filter(|_| configured_engine == Some(engine)).map(|text| {
            Script::new(
                "the baseline".into(),
                ScriptKind::Baseline,
                text.span(),
                self.session.accept_split(sql::split(&text, engine)),
            )
        });
        Some(Database {
            target: self.suite.add_target(target),
            engine,
            baseline: self.suite.add_scripts(baseline),
        })
    }

    /// The project's migration directory.
    pub fn history(&mut self, needed_at: Option<Span>) -> Option<Rc<History>> {
        if self.history.is_none() {
            self.history = Some(self.load_history(needed_at));
        }
        self.history.clone()?
    }

    fn load_history(&mut self, needed_at: Option<Span>) -> Option<Rc<History>> {
        let flag = Vec::from_iter(self.options.migrations_dir.clone());
        let mut location = match self.locations(&flag, &["migration.dir"])?.pop() {
            Some(location) => location,
            None if let Some(location) = self.convention("migrations") => location,
            None => {
                let message = format!("{} has no migration directory", self.describe());
                let help = "name one with `--migrations-dir` or `migration.dir` in `atlas.hcl`, or make `migrations/`";
                self.session.report(Diagnostic::error(Code::MissingFile, needed_at?, message).help(help));
                return None;
            }
        };
        if location.version.is_some() {
            return self.refuse(
                Code::InvalidValue,
                location.span,
                "`?version=` belongs in a schema's URL; a case names its versions with `migrate`",
            );
        }
        location.format =
            self.options.dir_format.or(location.format).or_else(|| self.config?.migration_format());
        self.directory(&location)
    }

    pub fn directory(&mut self, location: &Location) -> Option<Rc<History>> {
        if let Some(known) = self.directories.get(&location.path) {
            return known.clone();
        }
        let deployment = Deployment {
            engine: self.database()?.engine,
            format: location.format,
            tx_mode: self.options.tx_mode.or_else(|| self.config?.tx_mode()).unwrap_or_default(),
            variables: &self.options.variables,
            skips_foreign: self.options.allowed.contains(&Code::ForeignMigration),
        };
        let history = migrations::load(self.session, &location.path, location.span, &deployment, self.suite)
            .map(Rc::new);
        self.directories.insert(location.path.clone(), history.clone());
        let history = history?;
        let ups = history.ups(self.suite);
        self.rehearse(ups.into_iter().chain(history.downs().filter(|_| self.options.is_thorough)));
        Some(history)
    }

    /// The places that a flag names, or else the first of the env's attributes that is set.
    pub fn locations(&self, flag: &[String], attributes: &[&str]) -> Option<Vec<Location>> {
        let configured = |attribute: &str| self.config?.urls(attribute);
        let in_project = |urls: Vec<Spanned<String>>| -> Option<Vec<Location>> {
            urls.iter().map(|url| self.locate(&self.project.folder, &url.value, Some(url.span))).collect()
        };
        if flag.is_empty() {
            let is_unknown = self.config.is_some_and(|config| config.is_broken);
            return attributes
                .iter()
                .find_map(|attribute| configured(attribute))
                .map_or((!is_unknown).then(Vec::new), |urls| in_project(urls?));
        }
        let of_flag = |written: &String| match written.strip_prefix("env://") {
            Some(attribute) if let Some(urls) = configured(attribute) => in_project(urls?),
            Some(attribute) => {
                self.refuse(Code::Usage, None, &format!("the env has no attribute `{attribute}`"))
            }
            None => Some(vec![self.locate(self.session.host.current_folder(), written, None)?]),
        };
        Some(flag.iter().map(of_flag).collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
    }

    pub fn convention(&self, name: &str) -> Option<Location> {
        let path = self.project.folder.join(name);
        self.session.host.kind(&path).map(|_| Location {
            path,
            format: None,
            is_history: false,
            version: None,
            span: None,
        })
    }

    pub fn locate(&self, base: &Path, written: &str, span: Option<Span>) -> Option<Location> {
        let mut location =
            Location { path: resolve(base, written), format: None, is_history: false, version: None, span };
        if let Some(url) = Url::parse(written) {
            if url.scheme != "file" {
                return self.refuse(
                    Code::Unsupported,
                    span,
                    &format!("planc reads schemas and migrations from `file://`, not `{}://`", url.scheme),
                );
            }
            location.path =
                resolve(base, decode(written["file://".len()..].split('?').next().unwrap_or_default()));
            for (key, value) in url.parameters() {
                location.is_history = true;
                match key.as_str() {
                    "format" => match Format::parse(&value) {
                        Ok(format) => location.format = format,
                        Err(message) => {
                            return self.refuse(
                                Code::InvalidValue,
                                span,
                                &format!("there is no format `{value}`: {message}"),
                            );
                        }
                    },
                    "version" => location.version = Some(value),
                    _ => {
                        return self.refuse(
                            Code::InvalidValue,
                            span,
                            &format!("a `file://` URL has no parameter `{key}`"),
                        );
                    }
                }
            }
        }
        self.session.accept(self.session.find(&location.path, span)).map(|_: PathKind| location)
    }

    /// The project, in words for a message.
    pub fn describe(&self) -> String {
        match self.session.display(&self.project.folder).as_str() {
            "." => "this project".into(),
            folder => format!("the project in `{folder}`"),
        }
    }

    pub fn refuse<T>(&self, code: Code, span: Option<Span>, message: &str) -> Option<T> {
        self.session.report(Diagnostic::error(code, span, message));
        None
    }
}
