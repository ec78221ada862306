//! Decides which database a project's cases run on.

use planc_ir::suite::{Borrowed, Route, Script, ScriptKind, Target, TargetId};
use planc_sql::text::{self, Engine};
use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::text::MappedText;

use super::Workspace;
use crate::database::config::dev::{self, DevDatabase};
use crate::database::config::{Config, Urls};
use crate::database::target;
use crate::project::Foundation;

#[derive(Clone)]
pub struct Database {
    pub target: TargetId,
    pub engine: Engine,
    /// The scripts that run before any schema or migration.
    pub baseline: Route,
}

/// A mistake that has been reported.
struct Reported;

impl Workspace<'_> {
    pub(super) fn load_database(&mut self) -> Option<Database> {
        if let Some(url) = &self.options.database.url {
            return self.borrow_database(url);
        }
        if let Some(foundation) = &self.project.foundation {
            return Some(self.database_after(foundation));
        }

        let (named, dev_baseline) = match self.dev_database() {
            Ok(Some(dev)) => (Some(dev.target), dev.baseline),
            Ok(None) => (None, None),
            Err(Reported) => return None,
        };
        let named_engine = named.as_ref().map(Target::engine);
        let target = self.choose_target(named)?;
        let engine = target.engine();

        let mut baseline = Vec::new();
        // The dev database's baseline is for its own engine, which `--engine` may have overruled.
        if let Some(sql) = &dev_baseline
            && named_engine == Some(engine)
        {
            baseline.push(self.baseline_script(sql, engine));
        }
        if let Some(sql) = &self.options.database.setup {
            baseline.push(self.baseline_script(sql, engine));
        }
        Some(Database {
            target: self.suite.add_target(target),
            engine,
            baseline: self.suite.add_scripts(baseline),
        })
    }

    /// The database of another directory, as its migrations leave it.
    fn database_after(&mut self, foundation: &Foundation) -> Database {
        let engine = self.suite[foundation.target].engine();
        let setup = self.options.database.setup.as_ref();
        let script = setup.map(|sql| self.baseline_script(sql, engine));
        let deployed = foundation.baseline.clone().then(&foundation.migrations);
        Database {
            target: foundation.target,
            engine,
            baseline: deployed.then(&self.suite.add_scripts(script)),
        }
    }

    /// The database that `--dev-url` or else the env names, if either does.
    fn dev_database(&self) -> Result<Option<DevDatabase>, Reported> {
        if let Some(url) = &self.options.database.dev_url {
            let here = self.session.host.current_folder();
            let dev = dev::read(self.session, None, url, None, here).ok_or(Reported)?;
            return Ok(Some(dev));
        }
        match self.config {
            Some(config) if config.is_broken => Err(Reported),
            Some(config) => self.dev_database_of_env(config),
            None => Ok(None),
        }
    }

    fn dev_database_of_env(&self, config: &Config<'_>) -> Result<Option<DevDatabase>, Reported> {
        let urls = match config.urls("dev") {
            Urls::Set(urls) => urls,
            Urls::Unset => return Ok(None),
            Urls::Failed if self.session.is_waiting() => return Ok(None),
            Urls::Failed => return Err(Reported),
        };
        let [url] = &urls[..] else {
            let span = config.read_env(|env| Some(env.span("dev")));
            let error = Diagnostic::error(Code::InvalidValue, span, "`dev` must be one URL");
            self.session.report(error);
            return Err(Reported);
        };

        // An empty URL comes from `getenv` of a variable that is not set.
        let can_do_without =
            self.options.database.engine.is_some() || self.options.goal.reads_everything();
        if url.value.is_empty() && can_do_without {
            return Ok(None);
        }
        let folder = &self.project.folder;
        let dev = dev::read(
            self.session,
            Some(config),
            &url.value,
            Some(url.span),
            folder,
        );
        Ok(Some(dev.ok_or(Reported)?))
    }

    /// Weighs `--engine` against the dev database that is `named`. The flag beats the env, but
    /// must agree with `--dev-url`.
    fn choose_target(&mut self, named: Option<Target>) -> Option<Target> {
        let options = &self.options.database;
        let Some(choice) = options.engine else {
            return Some(named.unwrap_or_else(|| self.default_target()));
        };
        match named {
            Some(target) if options.dev_url.is_some() => {
                if choice.engine != target.engine() || choice.major.is_some() {
                    let message = "`--engine` and `--dev-url` ask for different databases";
                    return self.refuse(Code::Usage, None, message);
                }
                Some(target)
            }
            of_env => Some(target::choose(choice, of_env)),
        }
    }

    /// The target of a project that names none.
    fn default_target(&mut self) -> Target {
        if let Some(engine) = self.told_engine {
            return target::default_for(engine);
        }
        self.suite.assumes_engine = true;
        let assumed = self.options.database.assumed_engine;
        target::default_for(assumed.unwrap_or(Engine::Sqlite))
    }

    fn baseline_script(&self, sql: &MappedText, engine: Engine) -> Script {
        let statements = self.session.accept_split(text::split(sql, engine));
        let name = "the baseline".into();
        Script::new(name, ScriptKind::Baseline, sql.span(), statements)
    }

    /// The existing database that `--db-url` names, in which all cases run as it is.
    fn borrow_database(&mut self, url: &str) -> Option<Database> {
        let database = match target::parse_existing(url, self.session.host) {
            Ok(database) => database,
            Err(reason) => {
                let message = format!("in `--db-url`: {}", reason.replace("dev URL", "URL"));
                return self.refuse(Code::Usage, None, &message);
            }
        };
        let engine = database.target.engine();
        if let Some(choice) = self.options.database.engine
            && choice.engine != engine
        {
            let message = "`--engine` and `--db-url` ask for different databases";
            return self.refuse(Code::Usage, None, message);
        }

        let target = self.suite.add_target(database.target.clone());
        self.suite.borrowed = Some(Borrowed {
            target,
            database,
            may_hold_tables: self.options.database.reuses_url,
        });
        Some(Database {
            target,
            engine,
            baseline: Route::default(),
        })
    }
}
