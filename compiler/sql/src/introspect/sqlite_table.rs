//! Takes a `CREATE TABLE` statement apart, since SQLite's catalog holds little but that text.

use super::clauses::{clauses, constraint_name};
use super::{
    Attribute, AttributeKind, Column, Constraint, ConstraintKind, Definition, Item, ItemKind, Table,
};
use crate::schema::Reader;
use crate::text::{Cursor, Engine, Kind, normal_name, quote_name, quote_text, tokens};

/// The bare words that are values after `DEFAULT`.
const VALUE_KEYWORDS: &[&str] = &[
    "null",
    "true",
    "false",
    "current_date",
    "current_time",
    "current_timestamp",
];

/// The items of the table, its columns and its constraints, in that order. A constraint that is
/// written with a column comes out as a constraint of the table.
pub fn table_items(name: &str, sql: &str) -> Vec<Item> {
    let all: Vec<_> = tokens(sql, Engine::Sqlite).collect();
    let statement = Cursor::new(&all, Engine::Sqlite);
    let name = normal_name(&name.to_ascii_lowercase());

    let mut rest = statement;
    let head = rest.until(&["("]);
    // A virtual table's arguments are its module's to read.
    if head.has("virtual table") {
        return vec![table_item(&name, sql, statement.normalized())];
    }
    let body = rest.group();

    let mut reader = TableReader {
        table: &name,
        sql,
        columns: Vec::new(),
        constraints: Vec::new(),
    };
    for part in body.into_iter().flat_map(Cursor::items) {
        if Reader::is_constraint(part) {
            reader.read_constraint(part);
        } else {
            reader.read_column(part);
        }
    }

    let mut items = vec![table_item(&name, sql, rest.normalized())];
    items.extend(reader.columns);
    items.extend(reader.constraints);
    items
}

fn table_item(name: &str, sql: &str, options: String) -> Item {
    Item {
        kind: ItemKind::Table,
        table: String::new(),
        name: name.into(),
        sql: sql.into(),
        definition: Definition::Table(Table {
            is_without_rowid: options.contains("rowid"),
            options,
            ..Table::default()
        }),
    }
}

/// Collects the parts of one table.
struct TableReader<'a> {
    table: &'a str,
    /// The whole `CREATE TABLE` statement.
    sql: &'a str,
    columns: Vec<Item>,
    constraints: Vec<Item>,
}

impl<'a> TableReader<'a> {
    /// The tokens as they are written in the statement.
    fn text(&self, cursor: Cursor<'_>) -> &'a str {
        &self.sql[cursor.range()]
    }

    fn read_constraint(&mut self, mut part: Cursor<'_>) {
        let name = constraint_name(&mut part);
        self.add_constraint(name, self.text(part));
    }

    fn read_column(&mut self, mut part: Cursor<'_>) {
        let clauses = clauses(&mut part);
        let mut sql = self.text(part).to_owned();
        let Some(name) = part.ident() else { return };
        let written_name = &self.sql[name.range];

        let mut column = Column {
            ty: part.normalized(),
            ..Column::default()
        };
        for whole_clause in clauses {
            let mut clause = whole_clause;
            let constraint_name = constraint_name(&mut clause);
            if let Some(rule) = self.as_table_constraint(clause, written_name) {
                self.add_constraint(constraint_name, &rule);
            } else {
                sql.push(' ');
                sql.push_str(self.text(whole_clause));
                read_clause(&mut column, clause);
            }
        }

        self.columns.push(Item {
            kind: ItemKind::Column,
            table: self.table.into(),
            name: normal_name(&name.name),
            sql,
            definition: Definition::Column(column),
        });
    }

    /// A column's clause, rewritten as a constraint of the table if it can be one.
    fn as_table_constraint(&self, mut clause: Cursor<'_>, column: &str) -> Option<String> {
        let rule = self.text(clause);
        match clause.eat_any(&["primary key", "unique", "check", "references"])? {
            // Only in a column's own clause does `DESC` keep an integer key from being the rowid.
            "primary key" if clause.is_at("desc") => None,
            "primary key" => {
                clause.eat("asc");
                let on_conflict = self.text(clause.until(&["autoincrement"]));
                let autoincrement = self.text(clause);
                Some(format!(
                    "PRIMARY KEY ({column} {autoincrement}) {on_conflict}"
                ))
            }
            "unique" => Some(format!("UNIQUE ({column}) {}", self.text(clause))),
            "references" => Some(format!("FOREIGN KEY ({column}) {rule}")),
            _ => Some(rule.into()),
        }
    }

    fn add_constraint(&mut self, name: Option<String>, rule: &str) {
        let all: Vec<_> = tokens(rule, Engine::Sqlite).collect();
        let normal_rule = Cursor::new(&all, Engine::Sqlite).normalized();
        // `NO ACTION` is what a foreign key does anyway.
        let constraint = Constraint::new(
            normal_rule
                .replace(" on update no action", "")
                .replace(" on delete no action", ""),
        );
        let kind = match constraint.kind {
            ConstraintKind::PrimaryKey => ItemKind::PrimaryKey,
            _ => ItemKind::Constraint,
        };
        let sql = match &name {
            Some(name) => format!("CONSTRAINT {} {rule}", quote_name(name)),
            None => rule.to_owned(),
        };
        self.constraints.push(Item {
            kind,
            table: self.table.into(),
            name: name.as_deref().map_or(normal_rule, normal_name),
            sql,
            definition: Definition::Constraint(constraint),
        });
    }
}

/// Records a clause that stays with its column.
fn read_clause(column: &mut Column, mut clause: Cursor<'_>) {
    // A bare `NULL` says nothing, and neither does a `CONSTRAINT name` with no rule.
    if clause.is_empty() || clause.is_at("null") {
        return;
    }
    if clause.is_at("not null") {
        column.not_null = Some(clause.normalized());
    } else if clause.eat("default") {
        column.default = default_value(clause);
    } else {
        column.attributes.push(Attribute {
            kind: attribute_kind(clause),
            sql: clause.normalized(),
        });
    }
}

fn attribute_kind(clause: Cursor<'_>) -> AttributeKind {
    if clause.is_at("collate") {
        AttributeKind::Collation
    } else if clause.is_at_any(&["generated always as", "as"]) {
        AttributeKind::Generation
    } else {
        AttributeKind::Other
    }
}

/// A default in its normal form. SQLite reads a lone name, in quotes or not, as a string, and
/// so its letter case is kept.
fn default_value(value: Cursor<'_>) -> Option<String> {
    match value.tokens {
        [] => None,
        [word]
            if word.kind == Kind::Word
                && word.text.starts_with(char::is_alphabetic)
                && !word.is_any(VALUE_KEYWORDS) =>
        {
            Some(quote_text(word.text))
        }
        [name] if name.kind == Kind::QuotedName => {
            Some(quote_text(&name.name().unwrap_or_default()))
        }
        _ => Some(value.unwrapped().normalized()),
    }
}
