//! What lasts only as long as a connection: its transactions, settings and temporary tables.

use std::rc::Rc;

use imbl::OrdMap;
use planc_syntax::source::Span;

use super::analyzer::{Analyzer, UNCERTAIN};
use super::database::{Database, Settings};
use super::doubt::Doubt;
use super::finding::Mistake;
use crate::ast::{Range, TransactionCommand};
use crate::catalog::{Class, Id, Object, Type};
use crate::text::Transaction;

/// The state of the connection that runs the statements.
#[derive(Clone)]
pub struct Session {
    pub search_path: Vec<String>,
    /// The real path may differ from `search_path`.
    pub is_path_unknown: bool,
    /// The role that `SET ROLE` or `SET SESSION AUTHORIZATION` chose.
    pub role: Option<String>,
    /// It stands for the application's, whose database may have schemas that other tools make.
    pub(super) is_applications: bool,
    /// `check_function_bodies` is surely on.
    pub(super) checks_bodies: bool,
    /// `session_replication_role` may keep triggers from firing.
    pub(super) may_skip_triggers: bool,
    /// SQLite's `legacy_alter_table` is on.
    pub(super) has_legacy_rename: bool,
    /// The types of each prepared statement's parameters.
    pub(super) prepared: OrdMap<String, Vec<Type>>,
    /// The open transaction, and then its savepoints. Empty outside a transaction.
    frames: Vec<Frame>,
    /// Code that was not followed may have ended the transaction.
    pub is_transaction_unknown: bool,
    /// The transaction that the tool puts around the file.
    pub wrapper: Transaction,
    /// The statement is one of several in a query, which PostgreSQL makes a transaction.
    pub is_in_batch: bool,
    /// The last statement that began or ended a transaction.
    pub last_boundary: Option<Span>,
    /// The values added to enums in this transaction, which PostgreSQL refuses to use until the
    /// commit.
    pub(super) new_labels: Vec<Id>,
    /// The first object that this transaction has made, or would make.
    pub(super) first_new_object: Id,
    /// The tables that are `ON COMMIT DROP`.
    pub(super) passing_tables: Vec<Id>,
    /// The path to go back to at the end of the transaction, after a `SET LOCAL`.
    pub(super) lasting_path: Option<Vec<String>>,
    /// The same for the role.
    pub(super) lasting_role: Option<Option<String>>,
    /// Each setting that is no longer as a new connection has it, and the statement that set it.
    pub changed: Vec<(String, Span)>,
    /// A `PRAGMA foreign_keys = off` that did nothing, because a transaction was open.
    pub(super) idle_pragma: Option<Span>,
    /// The objects that have been dropped along with another, each with the place and a label for
    /// it.
    pub(super) taken_along: OrdMap<(Class, Rc<str>), (Span, String)>,
}

/// A point to which a transaction can roll back.
#[derive(Clone)]
struct Frame {
    /// The name of the savepoint, or `None` for a `BEGIN`.
    savepoint: Option<String>,
    /// The database as it then was, without its frames.
    snapshot: Rc<Database>,
}

impl Session {
    pub(super) fn new(settings: &Settings) -> Self {
        Session {
            search_path: settings.search_path.clone(),
            is_path_unknown: false,
            role: None,
            is_applications: false,
            checks_bodies: true,
            may_skip_triggers: false,
            has_legacy_rename: false,
            prepared: OrdMap::new(),
            frames: Vec::new(),
            is_transaction_unknown: false,
            wrapper: Transaction::None,
            is_in_batch: false,
            last_boundary: None,
            new_labels: Vec::new(),
            first_new_object: Id::default(),
            passing_tables: Vec::new(),
            lasting_path: None,
            lasting_role: None,
            changed: Vec::new(),
            idle_pragma: None,
            taken_along: OrdMap::new(),
        }
    }

    /// Whether a transaction has been begun, by the tool or by a statement.
    pub fn is_in_transaction(&self) -> bool {
        !self.frames.is_empty()
    }
}

impl Database {
    /// Ends the session, and starts another.
    pub fn reconnect(&mut self) {
        let old = std::mem::replace(&mut self.session, Session::new(&self.settings));
        self.session.is_path_unknown = self.uncertainty.has_unknown_path;
        self.session.first_new_object = self.catalog.next_id();
        if !old.changed.is_empty() || old.is_path_unknown || old.lasting_path.is_some() {
            self.touch();
        }
        self.drop_temporary_objects();
    }

    pub(super) fn drop_temporary_objects(&mut self) {
        let temporary = self.catalog.all_members(self.temporary_schema);
        let ids: Vec<Id> = temporary.map(|object| object.id).collect();
        self.remove_with_dependents(&ids);
    }

    fn remove_with_dependents(&mut self, ids: &[Id]) {
        for object in self.catalog.removal(ids).objects {
            self.catalog.remove(object.id);
            self.touch();
        }
    }

    /// Goes on with the session that `earlier` had, after other sessions have changed the database.
    pub fn keep_session_of(&mut self, earlier: &Database) {
        self.session = earlier.session.clone();
        // Its temporary tables are still there, though the catalog has lost them.
        for object in earlier.catalog.all_members(earlier.temporary_schema) {
            self.doubt(&Doubt::naming(&object.name));
        }
        if !self.session.changed.is_empty() {
            self.touch();
        }
    }

    /// Goes on with a session that another copy of the database has had.
    pub fn resume(&mut self, session: Session) {
        self.session = session;
        self.touch();
    }

    /// Whether the open transaction has changed any object.
    pub fn has_uncommitted_changes(&self) -> bool {
        match self.session.frames.first() {
            Some(start) => !self.catalog.is_same_as(&start.snapshot.catalog),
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

    /// Ends a query of one or several statements. Outside a transaction, that commits.
    pub fn end_query(&mut self) {
        if !self.session.is_in_transaction() {
            self.commit();
        }
    }

    /// Ends a file as its tool does: commits whatever is open, and keeps the session.
    pub fn end_file(&mut self) {
        self.commit();
        self.session.is_transaction_unknown = false;
        self.session.last_boundary = None;
        self.session.idle_pragma = None;
    }

    pub(super) fn commit(&mut self) {
        self.session.frames.clear();
        self.session.new_labels.clear();
        self.session.first_new_object = self.catalog.next_id();
        if let Some(path) = self.session.lasting_path.take() {
            self.session.search_path = path;
            self.touch();
        }
        if let Some(role) = self.session.lasting_role.take() {
            self.session.role = role;
            self.touch();
        }
        let passing = std::mem::take(&mut self.session.passing_tables);
        self.remove_with_dependents(&passing);
    }

    /// Returns to how things stood at one frame, and leaves only the frames before it open.
    fn roll_back(&mut self, index: usize) {
        let mut frames = std::mem::take(&mut self.session.frames);
        let prepared = self.session.prepared.clone();
        if let Some(frame) = frames.get(index) {
            *self = Database::clone(&frame.snapshot);
        }
        frames.truncate(index);
        self.session.frames = frames;
        self.session.prepared = prepared;
    }

    /// Whether this transaction has made an object.
    pub(super) fn is_new(&self, object: &Object) -> bool {
        object.id >= self.session.first_new_object
    }
}

impl Analyzer<'_> {
    pub fn transaction(&mut self, command: &TransactionCommand, range: &Range) -> Option<()> {
        if self.activation.is_some() {
            // A procedure that ends its transaction runs outside any other.
            self.db.session.new_labels.clear();
            if matches!(command, TransactionCommand::Rollback { .. }) {
                self.doubt(&Doubt::removing());
            }
            return Some(());
        }
        if self.is_tentative() {
            if matches!(
                command,
                TransactionCommand::Rollback { .. } | TransactionCommand::RollbackTo(_)
            ) {
                self.doubt(&Doubt::opaque());
            }
            return Some(());
        }
        match command {
            TransactionCommand::Begin => self.begin(range),
            TransactionCommand::Commit { chains } => self.end(false, *chains, range),
            TransactionCommand::Rollback { chains } => self.end(true, *chains, range),
            TransactionCommand::Savepoint(name) => self.db.begin(Some(name.name.clone())),
            TransactionCommand::Release(name) => {
                let index = self.find_savepoint(&name.name)?;
                self.db.session.frames.truncate(index);
            }
            TransactionCommand::RollbackTo(name) => {
                let index = self.find_savepoint(&name.name)?;
                self.db.roll_back(index);
                // The savepoint itself stays.
                self.db.begin(Some(name.name.clone()));
            }
        }
        Some(())
    }

    fn begin(&mut self, range: &Range) {
        if self.is_sqlite() {
            self.require_autocommit(range);
        }
        if !self.db.session.is_in_transaction() {
            self.db.begin(None);
        }
        self.db.session.last_boundary = Some(self.sql.span());
    }

    fn end(&mut self, rolls_back: bool, chains: bool, range: &Range) {
        if self.db.session.is_transaction_unknown && self.db.has_uncommitted_changes() {
            // The changes may have been committed or rolled back already.
            self.doubt(&Doubt::opaque());
        } else if rolls_back {
            self.db.roll_back(0);
        }
        self.db.commit();
        self.db.session.last_boundary = Some(self.sql.span());
        if chains {
            self.begin(range);
        }
    }

    /// The index of the latest frame of a savepoint.
    fn find_savepoint(&mut self, name: &str) -> Option<usize> {
        let frames = &self.db.session.frames;
        let index = frames
            .iter()
            .rposition(|frame| frame.savepoint.as_deref() == Some(name));
        if index.is_none() {
            self.skip(UNCERTAIN);
        }
        index
    }

    /// Reports a statement that the engine refuses in a transaction, if one is open. The error also
    /// says where the transaction comes from.
    pub fn require_autocommit(&mut self, range: &Range) {
        let session = &self.db.session;
        let is_open = session.is_in_batch || session.is_in_transaction();
        if self.activation.is_none() && (!is_open || session.is_transaction_unknown) {
            return;
        }
        let message = "this statement cannot run inside a transaction";
        let mut finding = self.finding(Mistake::Transaction, range, message);
        if self.activation.is_some() {
            finding = finding.help("a routine or a `DO` block always runs in one");
        } else if session.last_boundary.is_some() && session.is_in_transaction() {
            finding = finding.related(session.last_boundary, "the transaction begins here");
        } else if session.is_in_batch {
            finding = finding.help(
                "its tool sends it in one query with others, and that is a transaction; \
                 send it alone",
            );
        } else if session.wrapper != Transaction::None {
            finding = finding.help(
                "the file runs in one; turn that off as its tool does, or among plain files \
                 with a first line `-- no-transaction`",
            );
        }
        self.report(finding);
    }
}
