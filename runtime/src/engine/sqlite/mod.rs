//! Bundled SQLite. A database lives in memory until something needs it to be a file.

mod connection;
mod functions;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use planc_compiler::ir::{Engine, Settings, Statement};
use planc_compiler::syntax::sql::tokens;
use rusqlite::backup::Backup;
use tempfile::TempDir;

use super::{Connection, Database, Fault, Server, User};
use crate::lock;
use crate::stop::Stop;
use connection::SqliteConnection;

pub struct Sqlite {
    pragmas: Arc<Settings>,
}

struct SqliteDatabase {
    /// A database in memory lasts as long as one connection to it.
    keeper: Mutex<rusqlite::Connection>,
    /// What opens it: a path, or the URI of the memory.
    name: String,
    folder: Option<TempDir>,
    pragmas: Arc<Settings>,
}

impl Sqlite {
    pub fn new(pragmas: &Settings) -> Self {
        Sqlite { pragmas: Arc::new(pragmas.clone()) }
    }
}

impl Server for Sqlite {
    fn name(&self) -> String {
        format!("SQLite {}", rusqlite::version())
    }

    fn create(&self) -> Result<Box<dyn Database>, Fault> {
        Ok(Box::new(SqliteDatabase::new(self.pragmas.clone(), None)?))
    }
}

impl SqliteDatabase {
    fn new(pragmas: Arc<Settings>, folder: Option<TempDir>) -> Result<Self, Fault> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let name = match &folder {
            Some(folder) => folder.path().join("test.db").display().to_string(),
            None => format!("file:/planc-{}?vfs=memdb", COUNT.fetch_add(1, Ordering::Relaxed)),
        };
        let keeper = rusqlite::Connection::open(&name)
            .map_err(|error| Fault::from(error).while_trying("make a database"))?;
        Ok(SqliteDatabase { keeper: Mutex::new(keeper), name, folder, pragmas })
    }

    fn copy(&self, folder: Option<TempDir>) -> Result<Self, Fault> {
        let copy = SqliteDatabase::new(self.pragmas.clone(), folder)?;
        let copied = (|| {
            let (source, mut target) = (lock(&self.keeper), lock(&copy.keeper));
            target.pragma_update(None, "synchronous", "off")?;
            Backup::new(&source, &mut target)?.run_to_completion(i32::MAX, Duration::ZERO, None)
        })();
        copied.map_err(|error| Fault::from(error).while_trying("copy a database"))?;
        Ok(copy)
    }
}

impl Database for SqliteDatabase {
    fn prepare(
        &mut self,
        mut statements: &mut dyn Iterator<Item = &Statement>,
        user: User,
    ) -> Result<(), Fault> {
        // From memory, these would reach other memory in place of the file that they name.
        let names_a_file = |statement: &&Statement| {
            tokens(&statement.sql, Engine::Sqlite)
                .next()
                .is_some_and(|verb| verb.is_any(&["attach", "vacuum"]))
        };
        if self.folder.is_none()
            && (user == (User::Case { shares_its_url: true })
                || Iterator::find(&mut statements, names_a_file).is_some())
        {
            let folder = TempDir::with_prefix("planc-")
                .map_err(|error| Fault::from(error).while_trying("make a temporary folder"))?;
            *self = self.copy(Some(folder))?;
        }
        Ok(())
    }

    fn connect(&self, _: &Stop) -> Result<Box<dyn Connection>, Fault> {
        let connection = SqliteConnection::open(&self.name, &self.pragmas);
        Ok(Box::new(connection.map_err(|error| Fault::from(error).while_trying("open the database"))?))
    }

    fn fork(&self) -> Result<Box<dyn Database>, Fault> {
        let folder = self.folder.as_ref().map(|_| TempDir::with_prefix("planc-")).transpose()?;
        Ok(Box::new(self.copy(folder)?))
    }

    fn url(&self) -> String {
        let has_foreign_keys = self.pragmas.get("foreign_keys").is_some_and(|switch| switch == "on");
        format!("sqlite://{}{}", self.name, if has_foreign_keys { "?_fk=1" } else { "" })
    }
}
