//! Which cases cannot tell a PostgreSQL database that has been reset from a fresh one.
//!
//! A reset puts back rows and sequences, and the runtime confirms that nothing else was written.
//! What is left to rule out here is code that can see statistics, the places of rows or the
//! session's past, or that can hide a write. Names are followed by their spelling alone, through
//! all scripts at once, which errs only towards copying.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::{Isolation, Plan};
use crate::ir::{Action, Engine, Statement, Step, Suite};
use crate::syntax::sql::{Cursor, Kind, Token, tokens};

/// In the order of their cost.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Reuse {
    Reset,
    /// The next case needs a new connection too, because of this.
    Reconnect(String),
    /// It needs a copy of its own, because of this. With no reason, no case is ever given less.
    Never(String),
}

const VERBS: &str = "select insert update delete merge with values table ( call do begin start commit end rollback abort savepoint release set reset show lock";
const HAZARDS: &str = "ctid xmin xmax cmin cmax log_cnt tablesample track_counts prepare explain analyze analyse vacuum reindex listen load query_to_xml plpython3u plperl plperlu pltcl plv8";
const HAZARD_PREFIXES: [&str; 4] = ["pg_", "txid_", "lo_", "dblink"];
const HARMLESS_PREFIXES: &str = "pg_catalog pg_temp pg_typeof pg_advisory pg_try_advisory pg_trigger_depth pg_sleep pg_has_role pg_notify pg_get_serial";
/// These keep nothing in a session, and write nothing through another.
const EXTENSIONS: &str = "btree_gin btree_gist citext cube fuzzystrmatch hstore intarray ltree moddatetime pg_trgm pgcrypto plpgsql postgis unaccent uuid-ossp vector";
/// Strings are read as code, so deep.
const MAX_DEPTH: usize = 3;

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// Adds the names in some code to `names`, and gives what the code demands by itself.
fn scan(all: &[Token<'_>], depth: usize, names: &mut BTreeSet<String>) -> Reuse {
    let mut demand = Reuse::Reset;
    for (at, token) in all.iter().enumerate() {
        let next =
            |distance: usize, words: &[&str]| all.get(at + distance).is_some_and(|next| next.is_any(words));
        if let Some(code) = token.contents().filter(|_| depth > 0) {
            demand = demand.max(scan(&Vec::from_iter(tokens(&code, Engine::Postgres)), depth - 1, names));
        }
        let Some(name) = token.name().map(|name| name.to_lowercase()) else { continue };
        let is_hazard = match name.as_str() {
            "execute" => !next(1, &["function", "procedure", "on"]),
            "language" => next(1, &["c", "internal"]),
            // An extension's settings are there once any case has loaded it.
            _ if is_among(EXTENSIONS, &name) => next(1, &["."]),
            "current_setting" => {
                !(all.get(at + 2).is_some_and(|setting| setting.kind == Kind::String)
                    && next(3, &[",", ")", ":"]))
            }
            "set_config" => {
                !(all.get(at + 2).is_some_and(|setting| setting.kind == Kind::String) && next(3, &[","]))
            }
            _ if HAZARD_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) => {
                !HARMLESS_PREFIXES.split(' ').any(|prefix| name.starts_with(prefix))
            }
            _ => is_among(HAZARDS, &name),
        };
        // A setting with a dot in its name is never undefined again.
        let is_dotted = |distance: usize| {
            next(distance + 1, &["."])
                || next(distance, &["seed"])
                || all.get(at + distance).is_some_and(|setting| setting.text.contains('.'))
        };
        let sets = ["set", "reset"].contains(&&*name)
            && is_dotted(if next(1, &["local", "session"]) { 2 } else { 1 });
        if is_hazard {
            demand = demand.max(Reuse::Never(format!("it can reach `{name}`")));
        } else if sets || ["set_config", "setseed"].contains(&&*name) {
            demand = demand.max(Reuse::Reconnect("it can leave a setting in its session".into()));
        }
        names.insert(name);
    }
    demand
}

/// What reaching each name demands. The empty name stands for what any statement may reach.
fn demands(suite: &Suite, scripts: impl Iterator<Item = crate::ir::ScriptId>) -> HashMap<String, Reuse> {
    let (mut leads_to, mut pending) = (HashMap::<String, Vec<String>>::new(), Vec::new());
    for statement in scripts.flat_map(|id| suite.statements(id)) {
        let all = Vec::from_iter(tokens(&statement.sql, Engine::Postgres));
        let (whole, mut names) = (Cursor::new(&all, Engine::Postgres), BTreeSet::new());
        let mut demand = scan(&all, MAX_DEPTH, &mut names);
        let name_after = |words: &[&str]| {
            let places = (0..all.len()).map(|at| Cursor::new(&all[at..], Engine::Postgres));
            Vec::from_iter(places.filter_map(|mut rest| {
                rest.eat_any(words)?;
                while rest.eat_any(&["if not exists", "if exists", "only"]).is_some() {}
                Some(rest.qualified()?.last.name.to_lowercase())
            }))
        };
        let head = { whole }.until(&["(", "as", "on"]);
        let is = |kinds: &[&str]| head.tokens.iter().take(6).any(|word| word.is_any(kinds));
        let subjects = match () {
            // These leave no code behind, unless they run some that makes it.
            () if whole.is_at_any(&[
                "insert", "update", "delete", "copy", "with", "set", "reset", "comment", "grant", "revoke",
                "drop", "analyze", "vacuum",
            ]) =>
            {
                continue;
            }
            () if whole.is_at_any(&["select", "do"])
                && !names.contains("create")
                && !names.contains("alter")
                && (whole.is_at("do") || names.contains("set_config")) =>
            {
                demand = Reuse::Reset;
                vec![String::new()]
            }
            () if whole.is_at("create schema") => vec![String::new()],
            () if whole.is_at("create extension") => {
                let unknown = name_after(&["extension"]).into_iter().find(|name| !is_among(EXTENSIONS, name));
                demand = unknown.map_or(Reuse::Reset, |name| {
                    Reuse::Never(format!("planc does not know the extension `{name}`"))
                });
                vec![String::new()]
            }
            () if !whole.is_at_any(&["create", "alter"]) => vec![String::new()],
            () if is(&["trigger", "policy", "index"]) && whole.is_at("create") => name_after(&["on"]),
            () if is(&["function", "procedure", "view", "table"]) => {
                name_after(&["function", "procedure", "view", "table"]).into_iter().take(1).collect()
            }
            () => vec![String::new()],
        };
        // A write to these tables reaches the subject too.
        let relatives = name_after(&[
            "references",
            "inherits (",
            "partition of",
            "attach partition",
            "inherit",
            "rename to",
        ]);
        let relatives = if names.contains("inherits") { Vec::from_iter(names.clone()) } else { relatives };
        for subject in subjects {
            names.iter().for_each(|name| leads_to.entry(name.clone()).or_default().push(subject.clone()));
            leads_to.entry(subject.clone()).or_default().extend(relatives.iter().cloned());
            pending.push((subject, demand.clone()));
        }
    }
    let mut demands = HashMap::new();
    while let Some((name, demand)) = pending.pop() {
        let rank = |demand: &Reuse| {
            usize::from(*demand != Reuse::Reset) + usize::from(matches!(demand, Reuse::Never(_)))
        };
        if rank(&demand) > demands.get(&name).map_or(0, rank) {
            pending
                .extend(leads_to.get(&name).into_iter().flatten().map(|next| (next.clone(), demand.clone())));
            demands.insert(name, demand);
        }
    }
    demands
}

fn of_statement(statement: &Statement, demands: &HashMap<String, Reuse>) -> Reuse {
    let (all, mut names) =
        (Vec::from_iter(tokens(&statement.sql, Engine::Postgres)), BTreeSet::from([String::new()]));
    match all.first().map(|verb| verb.text.to_lowercase()) {
        Some(verb) if !is_among(VERBS, &verb) => Reuse::Never(format!("it runs `{}`", verb.to_uppercase())),
        _ => scan(&all, MAX_DEPTH, &mut names)
            .max(names.iter().filter_map(|name| demands.get(name)).max().cloned().unwrap_or(Reuse::Reset)),
    }
}

fn of_step(step: &Step, demands: &HashMap<String, Reuse>) -> Reuse {
    match &step.action {
        Action::Sql(statements) | Action::Defer(statements) => {
            statements.iter().map(|statement| of_statement(statement, demands)).max().unwrap_or(Reuse::Reset)
        }
        Action::Log(_) => Reuse::Reset,
        _ => Reuse::Never(format!("its step `{}` is more than SQL", step.name)),
    }
}

impl Plan {
    pub(super) fn choose_reuse(&mut self) {
        let mut sharers = HashMap::<_, Vec<usize>>::new();
        for (case, start) in
            self.starts.iter().enumerate().filter_map(|(case, start)| Some((case, start.as_ref()?)))
        {
            if self.isolation == Isolation::Auto
                && self.suite.borrowed.is_none()
                && self.suite[self.states[start.state].target].engine() == Engine::Postgres
            {
                sharers.entry(start.state).or_default().push(case);
            }
        }
        let shared = sharers.iter().filter(|(_, cases)| cases.len() > 1);
        let scripts = BTreeSet::from_iter(shared.flat_map(|(&state, _)| self.recipe(state)));
        let demands = demands(&self.suite, scripts.into_iter());
        for cases in sharers.values() {
            for (&case, start) in
                cases.iter().filter_map(|case| Some((case, self.starts[*case].take()?))).collect::<Vec<_>>()
            {
                let reuse = match start.solitude {
                    Some(_) => Reuse::Never("it runs alone".into()),
                    None if cases.len() == 1 => Reuse::Never("no other case starts there".into()),
                    None => self.suite.cases[case].steps[start.folded_steps..]
                        .iter()
                        .map(|step| of_step(step, &demands))
                        .max()
                        .unwrap_or(Reuse::Reset),
                };
                self.starts[case] = Some(super::Start { reuse, ..start });
            }
        }
    }
}

impl Reuse {
    pub fn describe(&self) -> Option<String> {
        match self {
            Reuse::Reset => Some("reset".into()),
            Reuse::Reconnect(reason) => Some(format!("reset, then a new connection: {reason}")),
            Reuse::Never(reason) => (!reason.is_empty()).then(|| format!("a copy: {reason}")),
        }
    }
}
