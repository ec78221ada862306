//! Two ways to write the same thing, which an engine reports differently all the same.
//!
//! SQLite keeps the text that it was given. PostgreSQL keeps the casts and parentheses of the
//! moment when it read an expression, and the name that it then made up for a sequence.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::{Inventory, Item, ItemKind};
use crate::ir::Engine;
use crate::syntax::sql::{Cursor, tokens};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Names {
    Count,
    /// Those of constraints and of a column's sequence, which many schemas leave to the tool.
    AreFree,
}

impl Inventory {
    /// Takes the words of `other` for each item that means the same there.
    pub fn adopt_spelling(&mut self, other: &Inventory, engine: Engine, names: Names) {
        if names == Names::AreFree {
            self.adopt_sequence_names(other);
        }
        let [own, theirs] = [&*self, other].map(|inventory| inventory.meanings(engine, names));
        let mut twins: HashMap<_, Vec<&Item>> = HashMap::new();
        theirs
            .into_iter()
            .zip(&other.0)
            .for_each(|(meaning, item)| twins.entry(meaning).or_default().push(item));
        for (meaning, item) in own.iter().zip(&mut self.0) {
            let Some(twins) = twins.get(meaning) else { continue };
            let twin = twins.iter().find(|twin| twin.name == item.name).unwrap_or(&twins[0]);
            (item.name, item.facts) = (twin.name.clone(), twin.facts.clone());
        }
    }

    /// For each item, what it shares with those that mean the same.
    fn meanings(&self, engine: Engine, names: Names) -> Vec<(ItemKind, Vec<String>)> {
        let keys = self.0.iter().filter(|item| item.kind == ItemKind::PrimaryKey && engine == Engine::Sqlite);
        let keys = HashMap::from_iter(keys.map(|key| (key.table.as_str(), key.facts[0].as_str())));
        let meaning = |item: &Item| {
            // SQLite's constraints with no name go by their text.
            let is_nameless = item.kind == ItemKind::Constraint
                && (names == Names::AreFree
                    || engine == Engine::Sqlite && !item.sql.starts_with("CONSTRAINT "));
            let place = [item.table.clone(), if is_nameless { String::new() } else { item.name.clone() }];
            let facts = item.facts.iter().map(|fact| match (item.kind, engine) {
                (ItemKind::Routine | ItemKind::Enum | ItemKind::Setting, _) => fact.clone(),
                (_, Engine::Sqlite) => plain(&with_referenced_key(fact, &keys), engine),
                (_, Engine::Postgres) => plain(&without_idle_casts(fact), engine),
            });
            (item.kind, place.into_iter().chain(facts).collect())
        };
        self.0.iter().map(meaning).collect()
    }

    fn adopt_sequence_names(&mut self, other: &Inventory) {
        let theirs: HashMap<_, _> = other.0.iter().filter_map(counter).collect();
        let renamings = self.0.iter().filter_map(counter).filter_map(|(column, own)| {
            let is_made_up = own.contains(&format!("_{}_seq", column.1.trim_matches('"')));
            let new = theirs.get(&column).filter(|new| is_made_up && **new != own)?;
            Some((own.to_owned(), (*new).to_owned()))
        });
        for (old, new) in Vec::from_iter(renamings) {
            let whole =
                Regex::new(&format!(r"(^|[ ']){}($|[ '])", regex::escape(&old))).expect("a valid pattern");
            for text in self.0.iter_mut().flat_map(|item| item.facts.iter_mut().chain([&mut item.name])) {
                *text = whole
                    .replace_all(text, |found: &regex::Captures<'_>| [&found[1], &new, &found[2]].concat())
                    .into();
            }
        }
    }
}

/// A column that counts, with its sequence.
fn counter(item: &Item) -> Option<((&str, &str), &str)> {
    let between = |start, end| Some(item.sql.split_once(start)?.1.split_once(end)?.0);
    let sequence = between("SEQUENCE NAME ", " INCREMENT").or(between("DEFAULT nextval('", "'::regclass"))?;
    (item.kind == ItemKind::Column).then_some(((&item.table, &item.name), sequence))
}

/// `REFERENCES t` means the primary key of `t`.
fn with_referenced_key(fact: &str, keys: &HashMap<&str, &str>) -> String {
    let expanded = || {
        let (head, rest) = fact.split_once(" references ").filter(|_| fact.starts_with("foreign key"))?;
        let (table, rest) = rest.split_at(tokens(rest, Engine::Sqlite).next()?.text.len());
        let columns = keys.get(table).filter(|_| !rest.starts_with(" ("))?.split(['(', ')']).nth(1)?;
        Some(format!("{head} references {table} ({}){rest}", columns.replace(" autoincrement", "")))
    };
    expanded().unwrap_or(fact.into())
}

/// A literal is the same text whether or not it was `varchar` on the way.
fn without_idle_casts(fact: &str) -> String {
    static RECAST: LazyLock<Regex> = LazyLock::new(|| {
        let text = "'(?:[^']|'')*'::text";
        let literal = format!(r"({text}|ARRAY\[(?:{text}(?:, )?)+\])");
        Regex::new(&format!(r"(?:\({literal}\)|{literal})::text(?:\[\])?")).expect("a valid pattern")
    });
    RECAST.replace_all(&fact.replace("'::character varying", "'::text"), "$1$2").into()
}

fn plain(fact: &str, engine: Engine) -> String {
    let all = Vec::from_iter(tokens(fact, engine));
    let mut words = Vec::new();
    spell(Cursor::new(&all, engine), &mut words);
    words.join(" ")
}

/// Leaves out `ASC` and the parentheses that group nothing, and has one form of each comparison.
fn spell<'t>(mut rest: Cursor<'t>, words: &mut Vec<&'t str>) {
    // The `AND` of a `BETWEEN` joins no conditions.
    let has_between = rest.has("between");
    let mut before = rest.take(0);
    while !rest.is_empty() {
        let here = rest;
        if let Some(inner) = rest.group() {
            let holds =
                |phrases| inner.unwrapped().until(phrases).tokens.len() < inner.unwrapped().tokens.len();
            let is_idle = (before.is_empty() || before.is_at_any(&["and", "or", "where"]))
                && (rest.is_empty() || rest.is_at_any(&["and", "or"]))
                && !(has_between || holds(&[",", "select", "values"]))
                && !(holds(&["or"]) && (before.is_at("and") || rest.is_at("and")));
            words.extend((!is_idle).then_some("("));
            spell(if is_idle { inner.unwrapped() } else { inner }, words);
            words.extend((!is_idle).then_some(")"));
        } else if rest.eat("! =") {
            words.extend(["<", ">"]);
        } else if rest.eat("= =") {
            words.push("=");
        } else if !rest.eat("asc") {
            words.push(rest.take(1).tokens[0].text);
        }
        before = here;
    }
}
