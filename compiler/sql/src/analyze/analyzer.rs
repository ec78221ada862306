//! The state while one statement is followed, and what comes of it.

use std::rc::Rc;

use planc_syntax::diagnostic::Code;
use planc_syntax::source::Span;
use planc_syntax::text::MappedText;

use super::activation::Activation;
use super::database::Database;
use super::doubt::Doubt;
use super::finding::{Finding, Mistake};
use super::journal::Event;
use super::runs::Runs;
use super::scope::Scope;
use crate::ast::Range;
use crate::catalog::{Catalog, Id, Object};
use crate::effects::{Effects, Risk};
use crate::text::Engine;

/// Why a statement is unchecked.
pub type Gap = &'static str;

pub(super) const UNCERTAIN: Gap =
    "it uses names that the checker cannot see, or that unseen code may have made";
pub(super) const UNTYPED: Gap = "it uses a value whose type the checker cannot tell";
pub(super) const GUARDED: Gap = "it has a branch that is meant for another schema than this one";
pub(super) const UNREAD: Gap = "the checker does not follow this form of statement";

const MISTAKEN: Gap = "it has a mistake, which keeps the rest from being checked";

/// What the analyser found out about one statement.
#[derive(Default)]
pub struct Verdict {
    pub findings: Vec<Finding>,
    pub gap: Option<Gap>,
    /// The routines and triggers that the statement runs and that could not be checked in full,
    /// each by the statement that made it.
    pub gaps_in_routines: Vec<(Span, Gap)>,
    /// The objects that the statement adds, drops or renames.
    pub events: Vec<Event>,
    /// Each name in the statement itself that means an object of the catalog.
    pub references: Vec<Reference>,
    /// The tables that the statement itself reads.
    pub reads: Vec<Reference>,
    /// What the statement itself does to each table's rows.
    pub risks: Vec<(Rc<Object>, Risk)>,
    pub effects: Effects,
    /// The statement may change the catalog for other sessions too.
    pub changes_schema: bool,
}

impl Verdict {
    /// A name that is reported leaves those after it unresolved. Then the mistake is the gap's
    /// reason.
    pub(super) fn attribute_gap(&mut self) {
        let has_error = self
            .findings
            .iter()
            .any(|finding| finding.diagnostic.is_error() && !finding.is_latent);
        if has_error && matches!(self.gap, Some(UNCERTAIN | UNTYPED)) {
            self.gap = Some(MISTAKEN);
        }
    }
}

/// A name, and the object that it means at that point.
#[derive(Clone)]
pub struct Reference {
    pub span: Span,
    /// The bytes of the statement that spell the name, without its qualifier.
    pub range: Range,
    pub object: Rc<Object>,
}

/// How sure it is that some code runs when the statement at hand does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Reach {
    Surely,
    /// It depends on data. What the code changes is in doubt, and its mistakes are latent.
    Perhaps,
    /// It depends on the schema, so the code may be meant for another one. It has no mistakes.
    Guarded,
}

/// Each module of the analyser adds the methods for its part of the language. One that returns an
/// `Option` returns `None` after it has reported a mistake or noted a gap.
pub(super) struct Analyzer<'a> {
    pub db: &'a mut Database,
    /// The text that the tree at hand was read from.
    pub sql: Rc<MappedText>,
    pub verdict: Verdict,
    /// The queries that enclose the expression at hand, innermost last.
    pub scopes: Vec<Scope>,
    /// The routine or the block whose code is at hand.
    pub activation: Option<Activation>,
    pub runs: Runs,
    pub reach: Reach,
    /// How sure it is that the expression at hand is evaluated if its statement runs, or `None` if
    /// it is only being defined.
    pub evaluation: Option<Reach>,
    /// The first thing in the expression at hand that is not immutable.
    pub mutable: Option<(Range, String)>,
    /// How many times a gap has been noted.
    pub gap_count: usize,
    /// A handler of exceptions encloses the code at hand, so a statement may fail and change
    /// nothing.
    pub may_be_caught: bool,
    /// A name that SQLite does not read as a string for now, even in double quotes.
    pub lost_name: Option<Rc<str>>,
}

impl<'a> Analyzer<'a> {
    pub fn new(db: &'a mut Database, sql: Rc<MappedText>) -> Self {
        Analyzer {
            db,
            sql,
            verdict: Verdict::default(),
            scopes: Vec::new(),
            activation: None,
            runs: Runs::default(),
            reach: Reach::Surely,
            evaluation: Some(Reach::Surely),
            mutable: None,
            gap_count: 0,
            may_be_caught: false,
            lost_name: None,
        }
    }

    pub fn is_sqlite(&self) -> bool {
        self.db.engine() == Engine::Sqlite
    }

    pub fn catalog(&self) -> &Catalog {
        &self.db.catalog
    }

    pub fn object(&self, id: Id) -> Option<Rc<Object>> {
        self.db.catalog.get(id).cloned()
    }

    /// Where some bytes of the text at hand were written.
    pub fn span(&self, range: &Range) -> Span {
        self.sql.span_of(range.clone())
    }

    /// Builds a finding without reporting it.
    pub fn finding(&self, mistake: Mistake, range: &Range, message: impl Into<String>) -> Finding {
        Finding::new(mistake, self.span(range), message.into())
    }

    pub fn report(&mut self, mut finding: Finding) {
        match self.reach {
            Reach::Surely => {}
            Reach::Perhaps => finding.is_latent = true,
            // A name that is taken has been resolved.
            Reach::Guarded if finding.diagnostic.code == Code::DuplicateObject => return,
            Reach::Guarded => return self.skip(GUARDED),
        }
        self.verdict.findings.push(finding);
    }

    pub fn fail(&mut self, mistake: Mistake, range: &Range, message: impl Into<String>) {
        self.report(self.finding(mistake, range, message));
    }

    /// Reports a mistake in what the statement defines.
    pub fn refuse(&mut self, range: &Range, message: impl Into<String>) {
        self.fail(Mistake::InvalidDefinition, range, message);
    }

    /// Counts the statement as unchecked. The first reason given is kept.
    pub fn skip(&mut self, reason: Gap) {
        self.verdict.gap.get_or_insert(reason);
        self.verdict.effects.is_partial = true;
        self.gap_count += 1;
    }

    pub fn doubt(&mut self, doubt: &Doubt) {
        if !doubt.is_empty() {
            self.note_change();
            self.db.doubt(doubt);
        }
    }

    /// Casts doubt on the names that a statement could have changed, so that later statements are
    /// not blamed for using them.
    pub fn lose_track(&mut self, range: &Range) {
        let doubt = Doubt::of_statement(&self.sql[range.clone()], self.db.engine());
        self.doubt(&doubt);
    }

    pub fn note_change(&mut self) {
        self.verdict.changes_schema = true;
        self.verdict.effects.changes_state = true;
        self.db.touch();
    }

    /// Notes that the name at `range` means `object`.
    pub fn refer(&mut self, range: &Range, object: &Rc<Object>) {
        self.verdict.effects.objects.insert(object.id);
        self.verdict.references.push(Reference {
            span: self.span(range),
            range: range.clone(),
            object: object.clone(),
        });
    }

    pub fn risk(&mut self, table: &Rc<Object>, risk: Risk) {
        self.verdict.risks.push((table.clone(), risk));
    }

    /// Follows code that is at most as sure to run as `reach` says.
    pub fn with_reach<T>(&mut self, reach: Reach, follow: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.reach;
        self.reach = outer.max(reach);
        let result = follow(self);
        self.reach = outer;
        result
    }

    /// Follows an expression that may not be evaluated, such as an arm of a `CASE`.
    pub fn perhaps<T>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.evaluation;
        self.evaluation = outer.map(|reach| reach.max(Reach::Perhaps));
        let result = follow(self);
        self.evaluation = outer;
        result
    }

    /// Follows code that the engine resolves, and does not run.
    pub fn unevaluated<T>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.evaluation.take();
        let result = follow(self);
        self.evaluation = outer;
        result
    }

    /// Follows code only for what it resolves to: its findings and gaps are forgotten.
    pub fn quietly<T>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::take(&mut self.verdict);
        let gap_count = self.gap_count;
        let result = self.unevaluated(follow);
        self.verdict = outer;
        self.gap_count = gap_count;
        result
    }
}

/// `1 value`, `2 values`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{ending}")
}

/// `a table`, `an index`.
pub(super) fn with_article(noun: &str) -> String {
    let is_vowel = noun.starts_with(['a', 'e', 'i', 'o']);
    let article = if is_vowel { "an" } else { "a" };
    format!("{article} {noun}")
}
