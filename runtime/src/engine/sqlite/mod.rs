//! Bundled SQLite. A database lives in memory until something needs it to be a file.

mod connection;
mod functions;

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use planc_compiler::ir::{Engine, Settings, Statement};
use planc_compiler::schema::{Inventory, Item, ItemKind, table_items};
use planc_compiler::syntax::sql::{Cursor, normal_name, tokens};
use rusqlite::OpenFlags;
use rusqlite::backup::Backup;

use super::{Access, Connection, Database, Fault, Server, User};
use crate::lock;
use crate::scratch::Scratch;
use crate::stop::Stop;
use connection::SqliteConnection;

/// `plnc` in ASCII.
const APPLICATION_ID: i32 = 0x706c_6e63;

pub struct Sqlite {
    is_on_disk: bool,
    pragmas: Arc<Settings>,
}

struct SqliteDatabase {
    /// A database in memory lasts as long as one connection to it.
    keeper: Mutex<rusqlite::Connection>,
    /// What opens it: a path, or the URI of the memory.
    name: String,
    folder: Option<Scratch>,
    pragmas: Arc<Settings>,
}

impl Sqlite {
    pub fn new(pragmas: &Settings, is_on_disk: bool) -> Self {
        Sqlite { is_on_disk, pragmas: Arc::new(pragmas.clone()) }
    }
}

impl Server for Sqlite {
    fn name(&self) -> String {
        format!("SQLite {}", rusqlite::version())
    }

    fn create(&self) -> Result<Box<dyn Database>, Fault> {
        let folder = self.is_on_disk.then(Scratch::new).transpose()?;
        Ok(Box::new(SqliteDatabase::new(self.pragmas.clone(), folder)?))
    }

    fn open_existing(&self, file: Option<&Path>, access: Access) -> Result<Box<dyn Database>, Fault> {
        let Some(file) = file else { return self.create() };
        let flags =
            if access == Access::Read { OpenFlags::SQLITE_OPEN_READ_ONLY } else { OpenFlags::default() };
        let keeper = rusqlite::Connection::open_with_flags(file, flags)
            .map_err(|error| Fault::from(error).while_trying("open the database"))?;
        Ok(Box::new(SqliteDatabase {
            keeper: Mutex::new(keeper),
            name: file.display().to_string(),
            folder: None,
            pragmas: self.pragmas.clone(),
        }))
    }
}

impl SqliteDatabase {
    fn new(pragmas: Arc<Settings>, folder: Option<Scratch>) -> Result<Self, Fault> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let name = match &folder {
            Some(folder) => folder.path().join("test.db").display().to_string(),
            None => format!("file:/planc-{}?vfs=memdb", COUNT.fetch_add(1, Ordering::Relaxed)),
        };
        let keeper = rusqlite::Connection::open(&name)
            .map_err(|error| Fault::from(error).while_trying("make a database"))?;
        Ok(SqliteDatabase { keeper: Mutex::new(keeper), name, folder, pragmas })
    }

    fn application_id(&self) -> Result<i32, Fault> {
        let id = lock(&self.keeper).pragma_query_value(None, "application_id", |row| row.get(0));
        id.map_err(|error| Fault::from(error).while_trying("read the database"))
    }

    fn copy(&self, folder: Option<Scratch>) -> Result<Self, Fault> {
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
        if self.name.starts_with("file:")
            && (user == (User::Case { shares_its_url: true })
                || Iterator::find(&mut statements, names_a_file).is_some())
        {
            let folder =
                Scratch::new().map_err(|error| Fault::from(error).while_trying("make a temporary folder"))?;
            *self = self.copy(Some(folder))?;
        }
        Ok(())
    }

    fn connect(&self, _: &Stop) -> Result<Box<dyn Connection>, Fault> {
        let connection = SqliteConnection::open(&self.name, &self.pragmas);
        Ok(Box::new(connection.map_err(|error| Fault::from(error).while_trying("open the database"))?))
    }

    fn inventory(&self, _: &Stop) -> Result<Inventory, Fault> {
        let sql = "SELECT s.type, s.name, s.tbl_name, s.sql FROM sqlite_schema s
WHERE s.sql IS NOT NULL AND s.name NOT GLOB 'sqlite_*' AND s.name NOT IN (SELECT name FROM pragma_table_list WHERE type = 'shadow')
ORDER BY instr('table index view trigger', s.type), s.rowid";
        let items = |row: &rusqlite::Row<'_>| {
            let [kind, name, table, sql]: [String; 4] = [row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?];
            let (kind, [own, table]) =
                (ItemKind::named(&kind), [&name, &table].map(|name| normal_name(&name.to_ascii_lowercase())));
            let facts = vec![
                Cursor::new(&tokens(&sql, Engine::Sqlite).collect::<Vec<_>>(), Engine::Sqlite).normalized(),
            ];
            let table = if kind == ItemKind::View { String::new() } else { table };
            Ok(if kind == ItemKind::Table {
                table_items(&name, &sql)
            } else {
                vec![Item { kind, table, name: own, sql, facts }]
            })
        };
        let read =
            || lock(&self.keeper).prepare(sql)?.query_map([], items)?.collect::<rusqlite::Result<Vec<_>>>();
        Ok(Inventory(
            read().map_err(|error| Fault::from(error).while_trying("read the database's schema"))?.concat(),
        ))
    }

    fn sibling(&self) -> Result<Box<dyn Database>, Fault> {
        Ok(Box::new(SqliteDatabase::new(self.pragmas.clone(), None)?))
    }

    fn is_marked(&self) -> Result<bool, Fault> {
        Ok(self.application_id()? == APPLICATION_ID)
    }

    /// Another application's id stays.
    fn mark(&self) -> Result<(), Fault> {
        if self.application_id()? == 0 {
            lock(&self.keeper).pragma_update(None, "application_id", APPLICATION_ID)?;
        }
        Ok(())
    }

    fn fork(&self) -> Result<Box<dyn Database>, Fault> {
        let folder = self.folder.as_ref().map(|_| Scratch::new()).transpose()?;
        Ok(Box::new(self.copy(folder)?))
    }

    fn keep(&mut self) -> Result<String, Fault> {
        let mut folder = Scratch::new()?;
        folder.keep();
        Ok(format!("sqlite3 {}", super::shell_word(&self.copy(Some(folder))?.name)))
    }

    fn url(&self) -> String {
        let has_foreign_keys = self.pragmas.get("foreign_keys").is_some_and(|switch| switch == "on");
        format!("sqlite://{}{}", self.name, if has_foreign_keys { "?_fk=1" } else { "" })
    }
}
