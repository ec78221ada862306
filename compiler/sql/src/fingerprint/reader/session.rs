//! What lasts only as long as a connection: its transactions, settings and temporary tables.

use std::rc::Rc;

use super::effects::Effects;
use super::model::{Model, Settings, TEMPORARY};
use super::statement::Reading;
use crate::schema::{Name, Table};
use crate::text::Cursor;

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
pub(super) struct Session {
    pub search_path: Vec<String>,
    /// The real path may differ from `search_path`.
    pub is_path_unknown: bool,
    /// The role that `SET ROLE` or `SET SESSION AUTHORIZATION` chose.
    pub role: Option<String>,
    /// The open transaction, and then its savepoints. Empty outside a transaction.
    pub frames: Vec<Frame>,
    /// An error may have ended the transaction.
    pub is_transaction_unknown: bool,
}

/// A point to which a transaction can roll back.
#[derive(Clone)]
pub(super) struct Frame {
    /// The name of the savepoint, or `None` for a `BEGIN`.
    savepoint: Option<String>,
    /// The model as it then was, without its frames.
    snapshot: Rc<Model>,
}

impl Session {
    pub fn new(settings: &Settings) -> Self {
        Session {
            search_path: settings.search_path.clone(),
            is_path_unknown: false,
            role: None,
            frames: Vec::new(),
            is_transaction_unknown: false,
        }
    }
}

impl Model {
    /// Ends the session, and starts another. What an open transaction has done stays.
    pub fn reconnect(&mut self) {
        self.session = Session::new(&self.settings);
        self.session.is_path_unknown = self.uncertainty.has_unknown_path;
        for table in self.temporary_tables() {
            self.schema.tables.remove(&table.name);
        }
    }

    /// Goes on with the session of another version of the model, temporary tables included.
    pub fn keep_session_of(&mut self, other: &Model) {
        self.session = other.session.clone();
        for table in other.temporary_tables() {
            self.schema.tables.insert(table.name.clone(), table);
        }
    }

    /// Opens a transaction, unless one is open.
    pub fn begin(&mut self) {
        if self.session.frames.is_empty() {
            self.push_frame(None);
        }
    }

    /// Whether the open transaction has changed any table.
    pub(super) fn has_uncommitted_changes(&self) -> bool {
        match self.session.frames.first() {
            Some(start) => !start.snapshot.schema.tables.ptr_eq(&self.schema.tables),
            None => false,
        }
    }

    fn temporary_tables(&self) -> Vec<Rc<Table>> {
        // Tables are sorted by namespace first, so the temporary ones stand together.
        let first = Name {
            namespace: Some(TEMPORARY.into()),
            name: String::new(),
        };
        self.schema
            .tables
            .range(first..)
            .map(|(_, table)| table.clone())
            .take_while(|table| table.name.namespace.as_deref() == Some(TEMPORARY))
            .collect()
    }

    fn push_frame(&mut self, savepoint: Option<String>) {
        let mut frames = std::mem::take(&mut self.session.frames);
        frames.push(Frame {
            savepoint,
            snapshot: Rc::new(self.clone()),
        });
        self.session.frames = frames;
    }

    /// Returns to how things stood at one frame, and leaves only the frames before it open.
    fn roll_back(&mut self, index: usize) {
        let mut frames = std::mem::take(&mut self.session.frames);
        if let Some(frame) = frames.get(index) {
            *self = Model::clone(&frame.snapshot);
        }
        frames.truncate(index);
        self.session.frames = frames;
    }
}

impl Reading<'_> {
    /// Follows a statement that controls a transaction or changes the connection.
    pub(super) fn session_statement(&mut self) -> Option<()> {
        let mut rest = self.whole;
        if rest.is_at_any(&["begin", "start transaction"]) {
            self.model.begin();
        } else if rest.eat("savepoint") {
            self.model.push_frame(Some(rest.ident()?.name));
        } else if rest.eat("release") {
            let index = self.find_savepoint(rest)?;
            self.model.session.frames.truncate(index);
        } else if rest.is_at("rollback") && rest.has("to") {
            let index = self.find_savepoint(rest)?;
            self.model.roll_back(index);
            // The savepoint itself stays.
            self.model.push_frame(rest.names().last());
        } else if rest.is_at_any(&["commit", "end", "rollback", "abort"]) {
            self.end_transaction();
        } else if rest.eat("set") {
            self.set(rest);
        } else if rest.eat("reset") {
            self.reset(rest);
        } else if rest.is_at("discard all") {
            self.model.reconnect();
        } else if rest.is_at("discard") {
            // `DISCARD TEMP` drops the temporary tables.
            self.doubt(Effects::removing());
        } else if rest.eat("pragma") {
            self.pragma(rest)?;
        } else if !rest.is_at_any(INERT_VERBS) {
            return None;
        }
        Some(())
    }

    fn end_transaction(&mut self) {
        if self.model.session.is_transaction_unknown && self.model.has_uncommitted_changes() {
            // The changes may have been committed or rolled back already.
            self.doubt(Effects::opaque());
        } else if self.whole.is_at_any(&["rollback", "abort"]) {
            self.model.roll_back(0);
        }
        self.model.session.frames.clear();
        if self.whole.has("and chain") {
            self.model.begin();
        }
    }

    /// The index of the latest frame of the savepoint whose name ends `rest`.
    fn find_savepoint(&self, rest: Cursor<'_>) -> Option<usize> {
        let name = rest.names().last();
        let frames = &self.model.session.frames;
        frames.iter().rposition(|frame| frame.savepoint == name)
    }
}
