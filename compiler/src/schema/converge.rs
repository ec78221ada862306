//! The statements that give a live database all of a desired schema, and take nothing from it.

use std::collections::{BTreeSet, HashSet};

use super::{Difference, Inventory, Item, ItemKind};
use crate::ir::{Engine, Statement};
use crate::syntax::sql::{Cursor, quote_text, tokens};

/// Whether the statements may make something that the database has.
pub fn overlaps<'a>(
    live: &Inventory,
    mut statements: impl Iterator<Item = &'a Statement>,
    engine: Engine,
) -> bool {
    let last_name = |sql: &str| {
        Cursor::new(&tokens(sql, engine).collect::<Vec<_>>(), engine).until(&["(", "as", "on"]).names().last()
    };
    let present: HashSet<String> = live
        .0
        .iter()
        .filter(|item| item.kind != ItemKind::Column)
        .filter_map(|item| last_name(&item.name))
        .collect();
    statements.any(|statement| {
        let all: Vec<_> = tokens(&statement.sql, engine).collect();
        let head = Cursor::new(&all, engine).until(&["(", "as", "on"]);
        let is_repeatable = head.is_at_any(&["create schema if", "create extension if"]);
        head.is_at("create")
            && !is_repeatable
            && head.names().any(|name| present.contains(&name) && name != "public")
    })
}

/// Fails with a difference that cannot be repaired.
pub fn converge(live: &Inventory, desired: &Inventory, engine: Engine) -> Result<Vec<String>, String> {
    let differences = live.differences(desired);
    let changes = differences.iter().filter_map(|difference| match *difference {
        Difference::Lost(_) => None,
        Difference::Added(after) => Some((None, after)),
        Difference::Changed { before, after } => Some((Some(before), after)),
    });
    let changes: Vec<(Option<&Item>, &Item)> = changes.collect();
    let new_tables: HashSet<&str> = changes
        .iter()
        .filter(|(before, after)| before.is_none() && after.kind == ItemKind::Table)
        .map(|(_, table)| table.name.as_str())
        .collect();
    let mut statements = Vec::new();
    let mut rebuilt = BTreeSet::new();
    for (before, after) in changes {
        let is_part = matches!(after.kind, ItemKind::Column | ItemKind::PrimaryKey | ItemKind::Constraint);
        match engine {
            _ if new_tables.contains(after.table.as_str())
                && (after.kind == ItemKind::Column || is_part && engine == Engine::Sqlite) => {}
            Engine::Sqlite if is_part && rebuilt.insert(&after.table) => {
                statements.extend(rebuild(&after.table, live, desired))
            }
            Engine::Sqlite if is_part => {}
            _ => statements.extend(
                repair(before, after, engine)
                    .ok_or_else(|| format!("{after} differs in a way that planc cannot repair"))?,
            ),
        }
    }
    Ok(statements)
}

fn repair(before: Option<&Item>, after: &Item, engine: Engine) -> Option<Vec<String>> {
    let Item { kind, table, name, sql, facts } = after;
    let Some(before) = before else {
        let statement = if *kind == ItemKind::Column {
            format!("ALTER TABLE {table} ADD COLUMN {sql}")
        } else {
            sql.clone()
        };
        return (*kind != ItemKind::Other).then(|| vec![statement]);
    };
    let again = |drop: String| vec![drop, sql.clone()];
    Some(match kind {
        ItemKind::Index | ItemKind::MaterializedView => again(format!("DROP {} {name}", kind.name())),
        ItemKind::View | ItemKind::Trigger if engine == Engine::Sqlite => {
            again(format!("DROP {} {name}", kind.name()))
        }
        ItemKind::Trigger | ItemKind::Policy => again(format!("DROP {} {name} ON {table}", kind.name())),
        ItemKind::PrimaryKey | ItemKind::Constraint => {
            again(format!("ALTER TABLE {table} DROP CONSTRAINT {}", before.name))
        }
        ItemKind::View | ItemKind::Routine | ItemKind::Setting => vec![sql.clone()],
        ItemKind::Sequence => vec![format!("ALTER SEQUENCE {name} {}", facts[0])],
        ItemKind::Enum => {
            let added = facts.iter().enumerate().filter(|(_, value)| !before.facts.contains(value));
            let place = |at: usize| match facts[at..].iter().find(|later| before.facts.contains(later)) {
                Some(next) => format!(" BEFORE {}", quote_text(next)),
                None => String::new(),
            };
            added
                .map(|(at, value)| format!("ALTER TYPE {name} ADD VALUE {}{}", quote_text(value), place(at)))
                .collect()
        }
        ItemKind::Column if before.facts[3] == facts[3] => {
            let [ty, not_null, default] = [0, 1, 2].map(|at| (before.facts[at] != facts[at], &facts[at]));
            let actions = [
                (ty.0 || default.0, "DROP DEFAULT".to_owned()),
                (ty.0, format!("TYPE {0} USING {name}::{0}", ty.1)),
                ((ty.0 || default.0) && !default.1.is_empty(), format!("SET DEFAULT {}", default.1)),
                (not_null.0, format!("{} NOT NULL", if not_null.1.is_empty() { "DROP" } else { "SET" })),
            ];
            let due = actions.into_iter().filter(|(is_due, _)| *is_due);
            due.map(|(_, action)| format!("ALTER TABLE {table} ALTER COLUMN {name} {action}")).collect()
        }
        _ => return None,
    })
}

/// SQLite alters little in place. The new table has the desired form of each part, and keeps
/// the others, its rows, its indexes and its triggers.
fn rebuild(table: &str, live: &Inventory, desired: &Inventory) -> Vec<String> {
    let of_table = |inventory: &Inventory| {
        Inventory(inventory.0.iter().filter(|item| item.table == table).cloned().collect())
    };
    let (old, new) = (of_table(live), of_table(desired));
    let differences = old.differences(&new);
    let mut parts = old.0.iter().collect::<Vec<_>>();
    for difference in &differences {
        match *difference {
            Difference::Added(after) => parts.push(after),
            Difference::Changed { before, after } => {
                parts.iter_mut().filter(|part| std::ptr::eq(**part, before)).for_each(|part| *part = after)
            }
            Difference::Lost(_) => {}
        }
    }
    let of_kinds = |kinds: &'static [ItemKind]| parts.iter().filter(move |part| kinds.contains(&part.kind));
    let definitions =
        of_kinds(&[ItemKind::Column]).chain(of_kinds(&[ItemKind::PrimaryKey, ItemKind::Constraint]));
    let definitions: Vec<&str> = definitions.map(|part| part.sql.as_str()).collect();
    let is_copied = |column: &&&Item| {
        !column.facts[3].contains("as (")
            && old.0.iter().any(|had| had.kind == ItemKind::Column && had.name == column.name)
    };
    let copied = of_kinds(&[ItemKind::Column])
        .filter(is_copied)
        .map(|column| column.name.as_str())
        .collect::<Vec<_>>()
        .join(", ");
    let itself = live.0.iter().find(|item| item.kind == ItemKind::Table && item.name == table);
    let written_name =
        itself.and_then(|item| tokens(&item.sql, Engine::Sqlite).nth(2)).map_or(table, |name| name.text);
    let steps = [
        // Otherwise the rename would look into every view, while the table that they read is gone.
        "PRAGMA legacy_alter_table = on".to_owned(),
        format!(
            "CREATE TABLE planc_rebuilt ({}) {}",
            definitions.join(", "),
            itself.map_or("", |item| &item.facts[0])
        ),
        format!("INSERT INTO planc_rebuilt ({copied}) SELECT {copied} FROM {table}"),
        format!("DROP TABLE {table}"),
        format!("ALTER TABLE planc_rebuilt RENAME TO {written_name}"),
    ];
    let attached = old.0.iter().filter(|item| matches!(item.kind, ItemKind::Index | ItemKind::Trigger));
    steps.into_iter().chain(attached.map(|item| item.sql.clone())).collect()
}
