//! `SET`, `RESET`, `set_config` and `PRAGMA`: what they change for the statements that follow.

use planc_syntax::diagnostic::{Code, Diagnostic};

use super::analyzer::Analyzer;
use super::doubt::Doubt;
use crate::ast::{Call, ExprKind, Literal, Range, Setting, SettingValue};
use crate::catalog::Object;
use crate::text::{Engine, Transaction, tokens};

/// The pragmas that start off, and that change what later statements do when they are on.
const SWITCHES: &[&str] = &[
    "legacy_alter_table",
    "recursive_triggers",
    "case_sensitive_like",
    "ignore_check_constraints",
];

impl Analyzer<'_> {
    pub fn set(&mut self, setting: &Setting, is_local: bool) {
        let name = setting.name.as_str();
        self.verdict.effects.settings.insert(name.to_owned());
        let values = match &setting.value {
            SettingValue::List(values) => Some(values.as_slice()),
            SettingValue::Default => None,
            SettingValue::Current => return,
        };
        if !is_local && self.activation.is_none() {
            self.track_change(name, values);
        }
        let is_on = values.is_none_or(|values| values.iter().all(|value| means_on(value)));
        let has_role_schema = self
            .db
            .session
            .role
            .as_ref()
            .is_some_and(|role| self.db.schema(role).is_some());
        let session = &mut self.db.session;
        match name {
            "role" => {
                let role = values.and_then(<[String]>::last).cloned();
                // The old role may be the session's own, to which `RESET ROLE` goes back.
                session.is_path_unknown |= role.is_some() && has_role_schema;
                let old = std::mem::replace(&mut session.role, role);
                if is_local {
                    session.lasting_role.get_or_insert(old);
                } else {
                    session.lasting_role = None;
                }
            }
            "check_function_bodies" => session.checks_bodies = is_on && !is_local,
            "session_replication_role" => session.may_skip_triggers = true,
            "search_path" | "all" => self.set_path(values, is_local),
            "plpgsql.variable_conflict" => {
                let is_strict = values.is_none_or(|values| values == ["error"]);
                self.db.uncertainty.may_resolve_conflicts |= !is_strict;
            }
            _ => return,
        }
        self.db.touch();
    }

    fn set_path(&mut self, values: Option<&[String]>, is_local: bool) {
        let is_tentative = self.is_tentative();
        let path = values.unwrap_or(&self.db.settings.search_path).to_vec();
        let session = &mut self.db.session;
        session.is_path_unknown |= is_tentative && path != session.search_path;
        let old = std::mem::replace(&mut session.search_path, path);
        if is_local {
            session.lasting_path.get_or_insert(old);
        } else {
            session.lasting_path = None;
        }
    }

    /// Follows a call of `set_config(name, value, is_local)`.
    pub fn set_config(&mut self, call: &Call) {
        let literal = |at: usize| match &call.arguments.get(at)?.value.kind {
            ExprKind::Literal(literal) => Some(literal),
            _ => None,
        };
        let Some(Literal::String(name)) = literal(0) else {
            self.verdict.effects.is_partial = true;
            return self.lose_path();
        };
        let name = name.to_lowercase();
        let values = match literal(1) {
            Some(Literal::String(value)) => names_in(value),
            _ if name == "search_path" => return self.lose_path(),
            _ => {
                self.verdict.effects.settings.insert(name);
                return;
            }
        };
        let value = SettingValue::List(values);
        let is_local = matches!(literal(2), Some(Literal::Boolean(true)));
        self.set(&Setting { name, value }, is_local);
    }

    fn lose_path(&mut self) {
        self.verdict.effects.settings.insert("search_path".into());
        self.db.session.is_path_unknown = true;
        self.db.touch();
    }

    /// Keeps up the session's list of the settings that differ from a new connection's.
    fn track_change(&mut self, name: &str, values: Option<&[String]>) {
        let changed = &mut self.db.session.changed;
        changed.retain(|(setting, _)| name != "all" && setting != name);
        let Some(values) = values else {
            return;
        };
        // To set the path back by hand is as good as `RESET`.
        let restores_path = name == "search_path"
            && !values.is_empty()
            && self.db.settings.search_path.ends_with(values);
        if !restores_path {
            changed.push((name.into(), self.sql.span()));
        }
    }

    pub fn pragma(&mut self, name: &str, value: Option<&str>) {
        self.verdict.effects.settings.insert(name.to_owned());
        self.verdict.effects.is_partial = true;
        let Some(is_on) = value.map(means_on) else {
            return;
        };
        match name {
            "writable_schema" if is_on => self.doubt(&Doubt::opaque()),
            // SQLite ignores this pragma in a transaction.
            "foreign_keys" if self.db.session.is_in_transaction() => {
                self.db.session.idle_pragma = if !is_on && self.enforces_foreign_keys() {
                    Some(self.sql.span())
                } else {
                    None
                };
            }
            "foreign_keys" => self.track_pragma(name, !is_on),
            switch if SWITCHES.contains(&switch) => self.track_pragma(name, is_on),
            _ => {}
        }
        if name == "legacy_alter_table" {
            self.db.session.has_legacy_rename = is_on;
        }
    }

    fn track_pragma(&mut self, name: &str, differs_from_default: bool) {
        let changed = &mut self.db.session.changed;
        changed.retain(|(setting, _)| setting != name);
        if differs_from_default {
            changed.push((name.to_owned(), self.sql.span()));
        }
    }

    /// Whether SQLite's foreign keys are on: the target turns them on, and neither the migration
    /// tool nor a pragma has turned them off.
    pub fn enforces_foreign_keys(&self) -> bool {
        let session = &self.db.session;
        self.db.settings.has_foreign_keys
            && session.wrapper != Transaction::SuspendingForeignKeys
            && session
                .changed
                .iter()
                .all(|(setting, _)| setting != "foreign_keys")
    }

    /// Warns if dropping a table will touch the rows that refer to it, though the file has tried to
    /// turn foreign keys off.
    pub fn check_idle_pragma(&mut self, table: &Object, range: &Range) {
        let Some(pragma) = self.db.session.idle_pragma else {
            return;
        };
        let keys = self.keys_to(table);
        let Some(key) = keys.iter().find(|key| key.parent != table.id) else {
            return;
        };
        let message = "this pragma does nothing inside a transaction";
        let consequence = format!(
            "so where foreign keys are on, this deletes or is stopped by rows of `{}`",
            self.catalog().name_of(key.parent)
        );
        let warning = Diagnostic::warning(Code::Transaction, pragma, message)
            .related(self.span(range), consequence)
            .help("turn foreign keys off before the transaction begins");
        self.report(warning.into());
    }
}

fn means_on(value: &str) -> bool {
    matches!(value.to_lowercase().as_str(), "1" | "on" | "true" | "yes")
}

/// The names in a list such as `app, "$user"`.
fn names_in(list: &str) -> Vec<String> {
    tokens(list, Engine::Postgres)
        .filter_map(|token| token.name())
        .collect()
}
