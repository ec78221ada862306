//! One level of a query: what is in sight there, and what its expressions have used.

use std::rc::Rc;

use super::clause::Clause;
use super::finding::Finding;
use super::source::Source;
use super::value::Shape;
use crate::ast::Range;
use crate::catalog::Type;

/// One level of a query.
pub(super) struct Scope {
    pub sources: Vec<Source>,
    /// The sources before this one are out of sight for now, as those of another join are from an
    /// `ON`.
    pub first_visible: usize,
    /// The sources before this one may share their names with those that are being added, which
    /// the alias of a join will hide.
    pub first_rival: usize,
    pub clause: Clause,
    pub common_tables: Vec<CommonTable>,
    pub windows: Vec<NamedWindow>,
    /// The names of the query's own results, which SQLite lets its clauses use.
    pub aliases: Vec<Rc<str>>,
    /// An item of `FROM` could not be read, so any qualifier may be right.
    pub has_unread_source: bool,
    pub grouping: Grouping,
}

/// An item of a `WINDOW` clause.
pub(super) struct NamedWindow {
    pub name: String,
    pub has_order: bool,
}

/// A source, by its scope and its place in it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub scope: usize,
    pub source: usize,
}

pub(super) enum Slot {
    Listed(usize),
    System(&'static str, Type),
}

pub(super) enum Resolution {
    Column(Place, Slot),
    /// A table's name stands for its whole row.
    Row(Place),
    /// One of the query's own results.
    Alias,
    /// The titles of the sources that have it.
    Ambiguous(Vec<Rc<str>>),
    Uncertain,
    Missing,
}

pub(super) struct CommonTable {
    pub name: String,
    pub source: Source,
    pub state: State,
    /// SQLite looks into a common table only when something reads it.
    pub held_findings: Vec<Finding>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    /// In a `WITH RECURSIVE`, it comes after the one at hand.
    Later,
    /// The part of its query that must not read it is at hand.
    Anchor,
    /// The part that may read it once is at hand, and has so far read it in the scope of this
    /// index.
    Recursing(Option<usize>),
    Done,
    /// It writes rows and gives none.
    Silent,
}

/// What the expressions of one query have used so far.
#[derive(Default)]
pub(super) struct Grouping {
    /// The uses of its columns outside any aggregate.
    pub uses: Vec<ColumnUse>,
    /// Each expression that holds some of those, with their places in `uses`.
    pub expressions: Vec<(Shape, std::ops::Range<usize>)>,
    pub aggregates: usize,
    pub windows: usize,
    /// Some expression was not resolved, so the rule cannot be applied.
    pub is_unknown: bool,
}

impl Grouping {
    /// Forgets the uses from the `first` on.
    pub fn truncate(&mut self, first: usize) {
        self.uses.truncate(first);
        while self
            .expressions
            .last()
            .is_some_and(|(_, uses)| uses.end > first)
        {
            self.expressions.pop();
        }
    }
}

pub(super) struct ColumnUse {
    pub source: usize,
    pub shape: Shape,
    pub name: Rc<str>,
    pub range: Range,
}

/// How far each scope had got at some point.
pub(super) struct Mark(pub Vec<Progress>);

pub(super) struct Progress {
    pub uses: usize,
    pub aggregates: usize,
    pub windows: usize,
}
