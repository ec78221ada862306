//! `SET`, `RESET`, `set_config` and `PRAGMA`: what they change for the statements that follow.

use planc_syntax::diagnostic::{Code, Diagnostic};

use super::analysis::Analysis;
use super::effects::Effects;
use crate::schema::Name;
use crate::text::{Cursor, Engine, Kind, Transaction, tokens};

/// The pragmas that start off, and that change what later statements do when they are on.
const SWITCHES: &[&str] = &[
    "legacy_alter_table",
    "recursive_triggers",
    "case_sensitive_like",
    "ignore_check_constraints",
];

/// How long a setting lasts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Session,
    /// `SET LOCAL`.
    Transaction,
}

impl Analysis<'_> {
    /// `rest` is what follows `SET`.
    pub(super) fn set(&mut self, mut rest: Cursor<'_>) {
        let extent = match rest.eat_any(&["local", "session"]) {
            Some("local") => Extent::Transaction,
            _ => Extent::Session,
        };
        if rest.is_at_any(&["transaction", "constraints"]) {
            return;
        }
        let name = take_setting_name(&mut rest);
        rest.eat_any(&["to", "="]);
        if rest.is_at_any(&["default", "none"]) {
            self.assign(&name, None, extent);
            return;
        }
        let values = rest
            .tokens
            .iter()
            .filter_map(|token| token.name().or_else(|| token.contents()))
            .collect();
        self.assign(&name, Some(values), extent);
    }

    /// `rest` is what follows `RESET`.
    pub(super) fn reset(&mut self, rest: Cursor<'_>) {
        self.assign(&dotted_name(rest), None, Extent::Session);
    }

    /// Follows `SELECT set_config('name', 'value', is_local)`, if that is the statement.
    pub fn follow_set_config(&mut self) {
        let mut rest = self.whole;
        rest.until(&["set_config"]);
        if !rest.eat("set_config") {
            return;
        }
        let Some(arguments) = rest.group() else {
            return;
        };
        let literals: Vec<Option<String>> = arguments.items().map(string_literal).collect();
        match &literals[..] {
            [Some(name), Some(value), _] => {
                let values = tokens(value, Engine::Postgres)
                    .filter_map(|token| token.name())
                    .collect();
                let extent = match arguments.tokens.last() {
                    Some(is_local) if is_local.is("true") => Extent::Transaction,
                    _ => Extent::Session,
                };
                self.assign(&name.to_lowercase(), Some(values), extent);
            }
            [Some(name), ..] if name != "search_path" => {}
            _ => self.catalog.session.is_path_unknown = true,
        }
    }

    /// Gives a setting a list of values, or resets it if `values` is `None`.
    fn assign(&mut self, name: &str, values: Option<Vec<String>>, extent: Extent) {
        if extent == Extent::Session {
            self.track_change(name, values.as_deref());
        }
        let session = &mut self.catalog.session;
        match name {
            "role" | "session.authorization" => {
                session.role = values.and_then(|mut values| values.pop());
            }
            "search_path" | "all" => {
                // The model does not restore the path when the transaction ends.
                session.is_path_unknown |= extent == Extent::Transaction;
                let default = &self.catalog.settings.search_path;
                session.search_path = values.unwrap_or_else(|| default.clone());
            }
            _ => {}
        }
    }

    /// Keeps up the session's list of the settings that differ from a new connection's.
    fn track_change(&mut self, name: &str, values: Option<&[String]>) {
        let changed = &mut self.catalog.session.changed;
        if name == "all" {
            changed.clear();
        } else {
            changed.retain(|(setting, _)| setting != name);
        }
        let Some(values) = values else {
            return;
        };
        // To set the path back by hand is as good as `RESET`.
        let restores_path = name == "search_path"
            && !values.is_empty()
            && self.catalog.settings.search_path.ends_with(values);
        if !restores_path {
            changed.push((name.into(), self.sql.span()));
        }
    }

    /// `rest` is what follows `PRAGMA`.
    pub(super) fn pragma(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        let name = rest.qualified()?.last.name;
        let Some(is_on) = pragma_value(rest) else {
            self.verdict.is_about_data = false;
            return Some(());
        };
        let is_in_transaction = !self.catalog.session.frames.is_empty();
        match name.as_str() {
            "writable_schema" if is_on => self.doubt(Effects::opaque()),
            // SQLite ignores this pragma in a transaction.
            "foreign_keys" if is_in_transaction => {
                self.catalog.session.idle_pragma = if !is_on && self.enforces_foreign_keys() {
                    Some(self.sql.span())
                } else {
                    None
                };
            }
            "foreign_keys" => self.track_pragma(name, !is_on),
            switch if SWITCHES.contains(&switch) => self.track_pragma(name, is_on),
            _ => self.verdict.is_about_data = true,
        }
        Some(())
    }

    fn track_pragma(&mut self, name: String, differs_from_default: bool) {
        let changed = &mut self.catalog.session.changed;
        changed.retain(|(setting, _)| *setting != name);
        if differs_from_default {
            changed.push((name, self.sql.span()));
        }
    }

    /// Whether SQLite's foreign keys are on: the target turns them on, and neither the migration
    /// tool nor a pragma has turned them off.
    fn enforces_foreign_keys(&self) -> bool {
        let session = &self.catalog.session;
        self.catalog.settings.has_foreign_keys
            && session.wrapper != Transaction::SuspendingForeignKeys
            && session
                .changed
                .iter()
                .all(|(setting, _)| setting != "foreign_keys")
    }

    /// Warns if dropping a table will touch the rows that refer to it, though the file has tried to
    /// turn foreign keys off.
    pub fn check_idle_pragma(&mut self, table: &Name) {
        let Some(pragma) = self.catalog.session.idle_pragma else {
            return;
        };
        let Some(child) = self.catalog.schema.tables.values().find(|other| {
            other.name != *table && other.foreign_keys().any(|key| key.table == *table)
        }) else {
            return;
        };
        let message = "this pragma does nothing inside a transaction";
        let consequence = format!(
            "so where foreign keys are on, this deletes or is stopped by rows of `{}`",
            child.name.name
        );
        let warning = Diagnostic::warning(Code::Transaction, pragma, message)
            .related(self.sql.span(), consequence)
            .help("turn foreign keys off before the transaction begins");
        self.report(warning);
    }
}

/// Takes the name of the setting after `SET`. A few settings have a syntax of their own.
fn take_setting_name(rest: &mut Cursor<'_>) -> String {
    if rest.eat("role") || rest.eat("authorization") || rest.eat("session authorization") {
        "role".into()
    } else if rest.eat("schema") {
        "search_path".into()
    } else if rest.eat("time zone") {
        "timezone".into()
    } else if rest.eat("characteristics") {
        "characteristics".into()
    } else {
        dotted_name(rest.until(&["to", "="]))
    }
}

/// All the words, with dots between them.
fn dotted_name(words: Cursor<'_>) -> String {
    words.names().collect::<Vec<_>>().join(".")
}

/// The value of an argument that is one string and nothing else.
fn string_literal(argument: Cursor<'_>) -> Option<String> {
    match argument.tokens {
        [only] => only.contents(),
        _ => None,
    }
}

/// Whether the value in `= value` or `(value)` means on. `None` if the pragma is given no value.
fn pragma_value(rest: Cursor<'_>) -> Option<bool> {
    let token = rest
        .tokens
        .iter()
        .find(|token| token.kind != Kind::Symbol)?;
    let value = token.text.trim_matches(['\'', '"']).to_lowercase();
    Some(matches!(value.as_str(), "1" | "on" | "true" | "yes"))
}
