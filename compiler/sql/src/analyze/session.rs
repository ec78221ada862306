//! What lasts only as long as a connection: its transactions, settings and temporary tables.

use std::rc::Rc;

use planc_syntax::source::Span;

use super::analysis::Analysis;
use super::catalog::{Catalog, Settings, TEMPORARY};
use super::effects::Effects;
use crate::schema::{Name, Table};
use crate::text::{Cursor, Transaction};

/// The first words of statements that change nothing that the model holds.
const INERT_VERBS: &[&str] = &[
    "listen",
    "unlisten",
    "notify",
    "fetch",
    "move",
    "close",
    "deallocate",
    "show",
    "checkpoint",
    "detach",
    "load",
];

/// The state of the connection that runs the statements.
#[derive(Clone)]
pub struct SessionState {
    pub search_path: Vec<String>,
    /// The real path may differ from `search_path`.
    pub is_path_unknown: bool,
    /// The role that `SET ROLE` or `SET SESSION AUTHORIZATION` chose.
    pub role: Option<String>,
    /// The open transaction, and then its savepoints. Empty outside a transaction.
    pub frames: Vec<Frame>,
    /// Code that was not followed may have ended the transaction.
    pub is_transaction_unknown: bool,
    /// The transaction that the tool puts around the file.
    pub wrapper: Transaction,
    /// The statement is one of several in a query, which PostgreSQL makes a transaction.
    pub is_in_batch: bool,
    /// The last statement that began or ended a transaction.
    pub last_boundary: Option<Span>,
    /// The values added to enums in this transaction.
    pub new_values: Vec<NewEnumValue>,
    /// Each setting that is no longer as a new connection has it, and the statement that set it.
    pub changed: Vec<(String, Span)>,
    /// A `PRAGMA foreign_keys = off` that did nothing, because a transaction was open.
    pub idle_pragma: Option<Span>,
}

/// A point to which a transaction can roll back.
#[derive(Clone)]
pub struct Frame {
    /// The name of the savepoint, or `None` for a `BEGIN`.
    savepoint: Option<String>,
    /// The catalog as it then was, without its frames.
    snapshot: Rc<Catalog>,
}

/// A value that `ALTER TYPE … ADD VALUE` added. PostgreSQL refuses to use it until the commit.
#[derive(Clone)]
pub struct NewEnumValue {
    pub ty: Name,
    pub value: String,
    /// The statement that added the value.
    pub span: Span,
}

impl SessionState {
    pub fn new(settings: &Settings) -> Self {
        SessionState {
            search_path: settings.search_path.clone(),
            is_path_unknown: false,
            role: None,
            frames: Vec::new(),
            is_transaction_unknown: false,
            wrapper: Transaction::None,
            is_in_batch: false,
            last_boundary: None,
            new_values: Vec::new(),
            changed: Vec::new(),
            idle_pragma: None,
        }
    }
}

impl Catalog {
    /// Ends the session, and starts another.
    pub fn reconnect(&mut self) {
        self.session = SessionState::new(&self.settings);
        self.session.is_path_unknown = self.uncertainty.has_unknown_path;
        let temporary: Vec<Name> = self
            .temporary_tables()
            .map(|table| table.name.clone())
            .collect();
        for name in &temporary {
            self.schema.tables.remove(name);
        }
    }

    /// Goes on with the session of another version of the catalog, temporary tables included.
    pub fn keep_session_of(&mut self, other: &Catalog) {
        self.session = other.session.clone();
        for table in other.temporary_tables() {
            self.schema.tables.insert(table.name.clone(), table.clone());
        }
    }

    fn temporary_tables(&self) -> impl Iterator<Item = &Rc<Table>> {
        // Tables are sorted by namespace first, so the temporary ones stand together.
        let first = Name {
            namespace: Some(TEMPORARY.into()),
            name: String::new(),
        };
        self.schema
            .tables
            .range(first..)
            .map(|(_, table)| table)
            .take_while(|table| table.name.namespace.as_deref() == Some(TEMPORARY))
    }

    /// Whether the open transaction has changed any table.
    pub fn has_uncommitted_changes(&self) -> bool {
        match self.session.frames.first() {
            Some(start) => !start.snapshot.schema.tables.ptr_eq(&self.schema.tables),
            None => false,
        }
    }

    /// Opens a transaction, or sets a savepoint if it is given a name.
    pub fn begin(&mut self, savepoint: Option<String>) {
        let mut frames = std::mem::take(&mut self.session.frames);
        frames.push(Frame {
            savepoint,
            snapshot: Rc::new(self.clone()),
        });
        self.session.frames = frames;
    }

    /// Ends a file as its tool does: commits whatever is open, and keeps the session.
    pub fn end_file(&mut self) {
        let session = &mut self.session;
        session.frames.clear();
        session.new_values.clear();
        session.is_transaction_unknown = false;
        session.last_boundary = None;
        session.idle_pragma = None;
    }

    /// Returns to how things stood at one frame, and leaves only the frames before it open.
    fn roll_back(&mut self, index: usize) {
        let mut frames = std::mem::take(&mut self.session.frames);
        if let Some(frame) = frames.get(index) {
            *self = Catalog::clone(&frame.snapshot);
        }
        frames.truncate(index);
        self.session.frames = frames;
    }
}

/// How a statement ends a transaction.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Commit,
    Rollback,
}

impl Analysis<'_> {
    /// Follows a statement that controls a transaction or changes the connection.
    pub fn session_statement(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        if rest.is_at_any(&["begin", "start transaction"]) {
            self.begin_transaction();
        } else if rest.eat("savepoint") {
            self.catalog.begin(Some(rest.ident()?.name));
        } else if rest.eat("release") {
            let index = self.find_savepoint(rest)?;
            self.catalog.session.frames.truncate(index);
        } else if rest.is_at("rollback") && rest.has("to") {
            let index = self.find_savepoint(rest)?;
            self.catalog.roll_back(index);
            // The savepoint itself stays.
            self.catalog.begin(rest.names().last());
        } else if rest.is_at_any(&["commit", "end"]) {
            self.end_transaction(Ending::Commit);
        } else if rest.is_at_any(&["rollback", "abort"]) {
            self.end_transaction(Ending::Rollback);
        } else if rest.eat("set") {
            self.set(rest);
        } else if rest.eat("reset") {
            self.reset(rest);
        } else if rest.is_at("discard all") {
            self.catalog.reconnect();
        } else if rest.is_at("discard") {
            // `DISCARD TEMP` drops the temporary tables.
            self.doubt(Effects {
                removes: true,
                ..Effects::default()
            });
        } else if rest.eat("pragma") {
            self.pragma(rest)?;
        } else if !rest.is_at_any(INERT_VERBS) {
            return None;
        }
        Some(())
    }

    fn begin_transaction(&mut self) {
        if self.catalog.session.frames.is_empty() {
            self.catalog.begin(None);
        }
        self.catalog.session.last_boundary = Some(self.sql.span());
    }

    fn end_transaction(&mut self, ending: Ending) {
        if self.catalog.session.is_transaction_unknown && self.catalog.has_uncommitted_changes() {
            // The changes may have been committed or rolled back already.
            self.doubt(Effects::opaque());
        } else if ending == Ending::Rollback {
            self.catalog.roll_back(0);
        }
        let session = &mut self.catalog.session;
        session.frames.clear();
        session.new_values.clear();
        session.last_boundary = Some(self.sql.span());
        if self.whole.has("and chain") {
            self.catalog.begin(None);
        }
    }

    /// The index of the latest frame of the savepoint whose name ends `rest`.
    fn find_savepoint(&self, rest: Cursor<'_>) -> Option<usize> {
        let name = rest.names().last();
        let frames = &self.catalog.session.frames;
        frames.iter().rposition(|frame| frame.savepoint == name)
    }
}
