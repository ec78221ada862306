//! Reads columns, constraints and keys from the SQL that declares them.
//!
//! A clause that only states the default, such as `ASC` or `NO ACTION`, is left out of the model.
//! [Fingerprints](crate::fingerprint) hash what is read here, so they depend on those choices.

use std::ops::Range;

use planc_syntax::source::Span;
use planc_syntax::text::MappedText;

use super::{
    Column, ColumnValue, Constraint, ConstraintKind, ForeignKey, Key, KeyPart, Name, Operand,
};
use crate::text::{
    Cursor, Engine, Ident, Kind, Qualified, Token, is_keyword, normal_name, quote_text,
};

/// The words that end a column's type or default.
const COLUMN_CLAUSES: &[&str] = &[
    "constraint",
    "not",
    "null",
    "default",
    "primary",
    "unique",
    "check",
    "references",
    "collate",
    "generated",
    "as",
    "storage",
    "compression",
];

/// The phrases that start a table constraint, as opposed to a column.
const CONSTRAINT_STARTS: &[&str] = &[
    "constraint",
    "primary key",
    "unique",
    "check",
    "foreign key",
    "exclude using",
    "exclude (",
    "not null",
];

/// The clauses after a constraint that the model keeps.
const CONSTRAINT_CLAUSES: &[&str] = &[
    "deferrable",
    "initially deferred",
    "not valid",
    "no inherit",
    "not enforced",
    "on conflict rollback",
    "on conflict fail",
    "on conflict ignore",
    "on conflict replace",
];

/// The clauses after a constraint that only state the default.
const DEFAULT_CONSTRAINT_CLAUSES: &[&str] =
    &["not deferrable", "initially immediate", "on conflict abort"];

const FOREIGN_KEY_ACTIONS: &[&str] = &[
    "no action",
    "restrict",
    "cascade",
    "set null",
    "set default",
];

/// The names that a table's definitions use. The analyser looks them up once the table is whole,
/// since a constraint may come before the columns that it uses.
#[derive(Default)]
pub struct Mentions {
    /// Columns of the table itself.
    pub columns: Vec<Ident>,
    /// The bytes of the statement that hold each expression.
    pub expressions: Vec<Range<usize>>,
    /// The table and the columns that each foreign key refers to.
    pub references: Vec<(Qualified, Vec<Ident>)>,
}

/// Reads the parts of one statement that define a table. A method returns `None` if it does not
/// understand its part.
pub struct Reader<'a> {
    /// The statement, for the spans of its parts.
    pub sql: &'a MappedText,
    /// Finds the table that a foreign key means.
    pub resolve: &'a dyn Fn(&Qualified) -> Name,
    /// The names that the parts read so far use.
    pub mentions: Mentions,
}

impl Reader<'_> {
    /// Whether an item of a table's definition is a constraint rather than a column.
    pub fn is_constraint(item: Cursor<'_>) -> bool {
        item.is_at_any(CONSTRAINT_STARTS)
    }

    /// A column, and the constraints that are written with it.
    pub fn column(&mut self, mut item: Cursor<'_>) -> Option<(Column, Vec<Constraint>)> {
        let name = item.ident()?;
        let ty = item.until(COLUMN_CLAUSES).normalized();
        let mut column = Column::new(name.name, self.sql.span_of(name.range), ty);
        let mut constraints = Vec::new();
        while !item.is_empty() {
            let span = self.sql.span_of(item.range());
            let label = constraint_label(&mut item);
            if item.is_at_any(&["primary key", "unique", "check", "references"]) {
                let rule = self.column_rule(&column.name, &mut item)?;
                constraints.push(finish_constraint(label, span, rule, &mut item));
            } else {
                // As in `CONSTRAINT name NOT NULL`, which the model does not hold as a constraint.
                if let Some(label) = label {
                    let name = normal_name(&label.name);
                    column.extras.push(format!("constraint {name}"));
                }
                self.column_clause(&mut column, &mut item)?;
            }
        }
        Some((column, constraints))
    }

    /// A constraint that is written with its column.
    fn column_rule(&mut self, column: &str, item: &mut Cursor<'_>) -> Option<ConstraintKind> {
        if item.eat("primary key") {
            let mut part = KeyPart::column(column.to_owned());
            if item.eat_any(&["asc", "desc"]) == Some("desc") {
                // On SQLite such a column is not the rowid, though that of `PRIMARY KEY (a DESC)`
                // is, so the model must tell the two apart.
                part.modifiers.push("desc inline".into());
            }
            Some(ConstraintKind::PrimaryKey(Key {
                parts: vec![part],
                ..Key::default()
            }))
        } else if item.eat("unique") {
            Some(ConstraintKind::Unique(Key {
                parts: vec![KeyPart::column(column.to_owned())],
                nulls_are_equal: nulls_are_equal(item),
                ..Key::default()
            }))
        } else if item.eat("check") {
            Some(ConstraintKind::Check(self.expression(item.group()?)))
        } else {
            let key = self.foreign_key(vec![column.to_owned()], item)?;
            Some(ConstraintKind::ForeignKey(key))
        }
    }

    /// Reads one clause that is not a constraint into the column.
    fn column_clause(&mut self, column: &mut Column, item: &mut Cursor<'_>) -> Option<()> {
        if item.eat("not null") {
            column.is_nullable = false;
        } else if item.eat("null") {
            // Columns are nullable by default.
        } else if item.eat("default") {
            column.value = Some(ColumnValue::Default(default_expression(item)));
        } else if item.eat("collate") {
            column.collation = Some(item.qualified()?.to_string());
        } else if item.eat("generated always as identity") {
            column.value = Some(ColumnValue::Identity {
                is_always: true,
                options: identity_options(item),
            });
        } else if item.eat("generated by default as identity") {
            column.value = Some(ColumnValue::Identity {
                is_always: false,
                options: identity_options(item),
            });
        } else if item.eat("generated always as") || item.eat("as") {
            let expr = self.expression(item.group()?);
            let is_stored = item.eat_any(&["stored", "virtual"]) == Some("stored");
            column.value = Some(ColumnValue::Generated { expr, is_stored });
        } else {
            column.extras.push(item.unit().normalized());
        }
        Some(())
    }

    /// A constraint that is written apart from the columns.
    pub fn constraint(&mut self, mut item: Cursor<'_>) -> Option<Constraint> {
        let span = self.sql.span_of(item.range());
        let label = constraint_label(&mut item);
        let rule = if item.eat("primary key") {
            ConstraintKind::PrimaryKey(self.key(&mut item)?)
        } else if item.eat("unique") {
            ConstraintKind::Unique(self.key(&mut item)?)
        } else if item.eat("exclude") {
            ConstraintKind::Exclude(self.key(&mut item)?)
        } else if item.eat("check") {
            ConstraintKind::Check(self.expression(item.group()?))
        } else if item.eat("foreign key") {
            let columns = self.own_columns(&mut item)?;
            ConstraintKind::ForeignKey(self.foreign_key(columns, &mut item)?)
        } else {
            return None;
        };
        let mut constraint = finish_constraint(label, span, rule, &mut item);
        if !item.is_empty() {
            constraint.extras.push(item.normalized());
        }
        Some(constraint)
    }

    /// `REFERENCES table [(columns)] [MATCH …] [ON UPDATE …] [ON DELETE …]`
    fn foreign_key(&mut self, columns: Vec<String>, item: &mut Cursor<'_>) -> Option<ForeignKey> {
        if !item.eat("references") {
            return None;
        }
        let table = item.qualified()?;
        let referenced = item.idents().unwrap_or_default();
        let mut key = ForeignKey {
            columns,
            table: (self.resolve)(&table),
            referenced: names_of(&referenced),
            matching: None,
            on_update: None,
            on_delete: None,
        };
        self.mentions.references.push((table, referenced));
        if !item.eat("match simple") {
            key.matching = item.eat_any(&["match full", "match partial"]);
        }
        while let Some(event) = item.eat_any(&["on update", "on delete"]) {
            let action = Some(foreign_key_action(item)?).filter(|action| action != "no action");
            if event == "on update" {
                key.on_update = action;
            } else {
                key.on_delete = action;
            }
        }
        Some(key)
    }

    /// `[NULLS …] [USING method] (parts) [INCLUDE …] [NULLS …] [WITH …] [WHERE …]`
    ///
    /// A constraint says `NULLS NOT DISTINCT` in the first place, and an index in the second.
    pub fn key(&mut self, item: &mut Cursor<'_>) -> Option<Key> {
        let mut key = Key {
            nulls_are_equal: nulls_are_equal(item),
            ..Key::default()
        };
        if item.eat("using")
            && let Some(method) = item.ident()
            && method.name != "btree"
        {
            key.method = Some(method.name);
        }
        key.parts = self.key_parts(item.group()?);
        if item.eat("include") {
            key.include = self.own_columns(item)?;
        }
        key.nulls_are_equal |= nulls_are_equal(item);
        if item.eat("with") {
            key.storage = item.group()?.items().map(storage_parameter).collect();
            key.storage.sort();
        }
        if item.eat("where") {
            let predicate = item.until(&["deferrable", "not deferrable", "initially"]);
            key.predicate = Some(self.expression(predicate));
        }
        Some(key)
    }

    pub fn key_parts(&mut self, parts: Cursor<'_>) -> Vec<KeyPart> {
        parts.items().map(|part| self.key_part(part)).collect()
    }

    fn key_part(&mut self, mut part: Cursor<'_>) -> KeyPart {
        let operand = self.operand(take_operand(&mut part).unwrapped());
        let mut modifiers = Vec::new();
        while !part.is_empty() {
            let modifier = part.unit().normalized();
            if modifier != "asc" {
                modifiers.push(modifier);
            }
        }
        KeyPart { operand, modifiers }
    }

    fn operand(&mut self, operand: Cursor<'_>) -> Operand {
        if let [only] = operand.tokens
            && !is_constant(only)
            && let Some(column) = Ident::of(only, operand.engine())
        {
            // SQLite reads an unknown name in these quotes as a string.
            let may_be_text = operand.engine() == Engine::Sqlite
                && (only.text.starts_with('"') || only.kind == Kind::String);
            if !may_be_text {
                self.mentions.columns.push(column.clone());
            }
            return Operand::Column(column.name);
        }
        Operand::Expression(self.expression(operand))
    }

    /// A list in parentheses of the table's own columns.
    fn own_columns(&mut self, item: &mut Cursor<'_>) -> Option<Vec<String>> {
        let columns = item.idents()?;
        let names = names_of(&columns);
        self.mentions.columns.extend(columns);
        Some(names)
    }

    /// Normalizes an expression, and notes it so that its names are looked up.
    pub fn expression(&mut self, expression: Cursor<'_>) -> String {
        self.mentions.expressions.push(expression.range());
        expression.unwrapped().normalized()
    }
}

fn names_of(columns: &[Ident]) -> Vec<String> {
    columns.iter().map(|column| column.name.clone()).collect()
}

/// Whether a token that is lexed as a word is a value rather than a name.
fn is_constant(token: &Token<'_>) -> bool {
    token.text.starts_with(|c: char| c.is_ascii_digit()) || token.is_any(&["true", "false", "null"])
}

/// Takes the column or expression that a key part starts with, and leaves its modifiers.
fn take_operand<'t>(part: &mut Cursor<'t>) -> Cursor<'t> {
    let mut ahead = *part;
    match part.engine() {
        Engine::Sqlite => {
            ahead.unit();
            ahead.until(&["collate", "asc", "desc", "autoincrement"]);
        }
        // A name, a call, or an expression in parentheses.
        Engine::Postgres => {
            ahead.dotted();
            ahead.group();
        }
    }
    part.take_up_to(ahead)
}

/// The name and the value of `name = value`, whether or not the value is in quotes.
fn storage_parameter(mut parameter: Cursor<'_>) -> (String, String) {
    let name = parameter.until(&["="]).normalized();
    let value = parameter.normalized().replace(['=', ' ', '\''], "");
    (name, value)
}

/// An action such as `CASCADE` or `SET NULL (a, b)`.
fn foreign_key_action(item: &mut Cursor<'_>) -> Option<String> {
    let action = item.eat_any(FOREIGN_KEY_ACTIONS)?;
    Some(match item.group() {
        Some(columns) => format!("{action} ( {} )", columns.normalized()),
        None => action.to_owned(),
    })
}

fn identity_options(item: &mut Cursor<'_>) -> String {
    item.group().map(Cursor::normalized).unwrap_or_default()
}

/// The expression after `DEFAULT`, normalized.
fn default_expression(item: &mut Cursor<'_>) -> String {
    let expr = take_default(item);
    match expr.tokens {
        // SQLite takes a lone name for text.
        [word]
            if word.kind == Kind::Word
                && word.text.starts_with(char::is_alphabetic)
                && !is_keyword(word.text) =>
        {
            quote_text(word.text)
        }
        [quoted] if quoted.kind == Kind::QuotedName => {
            quote_text(&quoted.name().unwrap_or_default())
        }
        _ => expr.unwrapped().normalized(),
    }
}

/// Takes the tokens up to the column's next clause.
fn take_default<'t>(item: &mut Cursor<'t>) -> Cursor<'t> {
    let mut ahead = *item;
    // The first token belongs to the default even if it could start a clause, as `NULL` could.
    ahead.unit();
    // So do the words that follow `IS`.
    while let [.., last] = ahead.until(COLUMN_CLAUSES).tokens
        && last.is("is")
    {
        ahead.eat_any(&["not null", "not", "null"]);
    }
    item.take_up_to(ahead)
}

/// Takes `NULLS [NOT] DISTINCT` if it comes next, and says whether it had the `NOT`.
fn nulls_are_equal(item: &mut Cursor<'_>) -> bool {
    item.eat_any(&["nulls distinct", "nulls not distinct"]) == Some("nulls not distinct")
}

/// Takes `CONSTRAINT name` if it comes next.
fn constraint_label(item: &mut Cursor<'_>) -> Option<Ident> {
    if item.eat("constraint") {
        item.ident()
    } else {
        None
    }
}

/// Takes the clauses that may follow any constraint, and puts the constraint together.
fn finish_constraint(
    label: Option<Ident>,
    span: Span,
    rule: ConstraintKind,
    item: &mut Cursor<'_>,
) -> Constraint {
    let mut extras = Vec::new();
    loop {
        if let Some(clause) = item.eat_any(CONSTRAINT_CLAUSES) {
            extras.push(clause.to_owned());
        } else if item.eat_any(DEFAULT_CONSTRAINT_CLAUSES).is_none() {
            break;
        }
    }
    extras.sort();
    Constraint {
        name: label.map(|label| label.name),
        is_name_implicit: false,
        span,
        rule,
        extras,
        comment: None,
    }
}
