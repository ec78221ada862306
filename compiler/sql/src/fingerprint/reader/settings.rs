//! `SET`, `RESET`, `set_config` and `PRAGMA`: what they change for the statements that follow.

use super::effects::Effects;
use super::statement::Reading;
use crate::text::{Cursor, Engine, Kind, tokens};

/// The pragmas that leave no trace. Setting any other counts as writing data.
const CONNECTION_PRAGMAS: &[&str] = &[
    "foreign_keys",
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

impl Reading<'_> {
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
    pub(super) fn follow_set_config(&mut self) {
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
            _ => self.model.session.is_path_unknown = true,
        }
    }

    /// Gives a setting a list of values, or resets it if `values` is `None`.
    fn assign(&mut self, name: &str, values: Option<Vec<String>>, extent: Extent) {
        let session = &mut self.model.session;
        match name {
            "role" | "session.authorization" => {
                session.role = values.and_then(|mut values| values.pop());
            }
            "search_path" | "all" => {
                // The model does not restore the path when the transaction ends.
                session.is_path_unknown |= extent == Extent::Transaction;
                let default = &self.model.settings.search_path;
                session.search_path = values.unwrap_or_else(|| default.clone());
            }
            _ => {}
        }
    }

    /// `rest` is what follows `PRAGMA`.
    pub(super) fn pragma(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        let name = rest.qualified()?.last.name;
        let Some(is_on) = pragma_value(rest) else {
            return Some(());
        };
        if name == "writable_schema" && is_on {
            self.doubt(Effects::opaque());
        } else if !CONNECTION_PRAGMAS.contains(&name.as_str()) {
            self.outcome.is_about_data = true;
        }
        Some(())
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
