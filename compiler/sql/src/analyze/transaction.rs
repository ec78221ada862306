//! Reports what cannot be done inside a transaction: some statements, and the use of an enum value
//! that the same transaction has added.

use std::ops::Range;

use planc_syntax::diagnostic::Code;

use super::analysis::Analysis;
use super::catalog::Lookup;
use crate::schema::Name;
use crate::text::{Engine, Ident, Kind, Qualified, Token, Transaction, mentions};

/// PostgreSQL refuses these in a transaction.
const AUTOCOMMIT_ONLY: &[&str] = &[
    "create index concurrently",
    "create unique index concurrently",
    "drop index concurrently",
    "reindex index concurrently",
    "reindex table concurrently",
    "reindex schema",
    "reindex database",
    "reindex system",
    "vacuum",
    "create database",
    "drop database",
    "create tablespace",
    "drop tablespace",
    "alter system",
    "discard all",
];

/// What may stand between a column and a literal that it is compared with or set to.
const CONNECTIVES: &[&str] = &[
    "in", "set", "default", "not", "null", "is", "distinct", "from", "=", "<", ">", "!", "(", ",",
];

/// A name after one of these may be a table.
const BEFORE_TABLES: &[&str] = &["table", "only", "update", "from", "join", "into", "on", "."];

impl Analysis<'_> {
    /// Reports what the statement cannot do in the transaction that is open.
    pub fn check_transaction(&mut self) {
        let session = &self.catalog.session;
        let is_in_transaction = session.is_in_batch || !session.frames.is_empty();
        if is_in_transaction && !session.is_transaction_unknown && self.needs_autocommit() {
            self.report_open_transaction();
        }
        for added in self.catalog.session.new_values.clone() {
            if let Some(literal) = self.find_enum_literal(&added.ty, &added.value) {
                self.report_new_value(&added.ty.name, &added.value, literal);
            }
        }
    }

    fn needs_autocommit(&self) -> bool {
        let whole = self.whole;
        match self.engine() {
            Engine::Postgres => {
                whole.is_at_any(AUTOCOMMIT_ONLY)
                    || (whole.has("detach partition") && whole.has("concurrently"))
            }
            Engine::Sqlite => whole.is_at_any(&["vacuum", "begin"]),
        }
    }

    /// The error also says where the transaction comes from.
    fn report_open_transaction(&mut self) {
        let session = &self.catalog.session;
        let message = "this statement cannot run inside a transaction";
        let mut error = self.error(Code::Transaction, self.whole.range(), message.into());
        if let Some(begin) = session.last_boundary
            && !session.frames.is_empty()
        {
            error = error.related(begin, "the transaction begins here");
        } else if session.is_in_batch {
            error = error.help(
                "its tool sends it in one query with others, and that is a transaction; \
                 send it alone",
            );
        } else if session.wrapper != Transaction::None {
            error = error.help("its tool puts the file in one; turn that off for this file");
        }
        self.report(error);
    }

    /// The first string in the statement that is `value` as a value of the enum `ty`.
    fn find_enum_literal(&self, ty: &Name, value: &str) -> Option<Range<usize>> {
        for (at, token) in self.whole.tokens.iter().enumerate() {
            if token.contents().as_deref() == Some(value) && self.is_of_type(at, ty) {
                return Some(token.range());
            }
        }
        None
    }

    /// Whether the literal that is token number `at` is cast to an enum, is compared with a column
    /// of that enum, or is such a column's default.
    fn is_of_type(&self, at: usize, ty: &Name) -> bool {
        let before = &self.whole.tokens[..at];
        let after = &self.whole.tokens[at + 1..];
        if let [first, second, cast, ..] = after
            && first.is(":")
            && second.is(":")
        {
            return name_of(cast).as_ref() == Some(&ty.name);
        }
        if self.whole.is_at_any(&["alter type", "comment"]) {
            return false;
        }
        // The word that the literal belongs to: a type or a column.
        let Some(subject_at) = before.iter().rposition(|token| !is_connective(token)) else {
            return false;
        };
        let Some(subject) = name_of(&before[subject_at]) else {
            return false;
        };
        // `mood 'ok'`
        let follows_subject = subject_at + 1 == at;
        // `… mood DEFAULT 'ok'`
        let is_new_default =
            matches!(before, [.., lead, keyword] if keyword.is("default") && !lead.is("set"));
        if subject == ty.name && (follows_subject || is_new_default) {
            return true;
        }
        self.is_column_of_type(&subject, ty)
    }

    /// Whether a table of the statement has this column, and it has the type in every such table.
    fn is_column_of_type(&self, column: &str, ty: &Name) -> bool {
        let mut is_found = false;
        for [lead, token] in self.whole.tokens.array_windows() {
            if !lead.is_any(BEFORE_TABLES) {
                continue;
            }
            let Some(last) = Ident::of(token, Engine::Postgres) else {
                continue;
            };
            let written = Qualified {
                qualifier: None,
                last,
            };
            if let Lookup::Found(table) = self.catalog.table(&written)
                && let Some(column) = table.column(column)
            {
                if !mentions(&column.ty, &ty.name) {
                    return false;
                }
                is_found = true;
            }
        }
        is_found
    }

    /// Reports the use of `value` at `range`, if the open transaction has added it to the enum that
    /// the type `ty` names.
    pub fn report_new_value(&mut self, ty: &str, value: &str, range: Range<usize>) {
        let mut new_values = self.catalog.session.new_values.iter();
        let Some(added) = new_values.find(|new| mentions(ty, &new.ty.name) && new.value == value)
        else {
            return;
        };
        let message =
            format!("the enum value `{value}` cannot be used in the transaction that adds it");
        let error = self
            .error(Code::Transaction, range, message)
            .label("used here")
            .related(added.span, "added here")
            .help("commit first: use it in a later transaction");
        self.report(error);
    }
}

/// Other strings count too, for the later values in `IN ('a', 'b')`.
fn is_connective(token: &Token<'_>) -> bool {
    token.kind == Kind::String || token.is_any(CONNECTIVES)
}

fn name_of(token: &Token<'_>) -> Option<String> {
    Ident::of(token, Engine::Postgres).map(|ident| ident.name)
}
