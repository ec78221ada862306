//! Indexes and constraints, as Ptah renders them.

use planc_sql::schema::{
    Constraint, ConstraintKind, ForeignKey, Index, Key, KeyPart, Operand, Table,
};
use planc_sql::text::{Cursor, Engine, quote_name, tokens};
use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::source::Span;

use super::builder::Builder;
use super::entry::Entry;

const REFERENTIAL_ACTIONS: [&str; 5] = [
    "NO ACTION",
    "RESTRICT",
    "CASCADE",
    "SET NULL",
    "SET DEFAULT",
];

impl Builder<'_> {
    pub(super) fn add_index(&self, entry: &Entry, table: &mut Table) {
        let mut key = self.key(entry, "columns", table);
        if self.engine == Engine::Postgres
            && let Some(method) = entry.get("type")
        {
            key.method = Some(quote_name(&method.to_lowercase()));
        }
        let name = match entry.get("name") {
            Some(name) => name.into(),
            None => table.implicit_index_name(&key, 0),
        };
        if let Some(first) = table.indexes.iter().find(|index| index.name == name) {
            self.report_duplicate(entry, &name, first.span);
        }
        table.indexes.push(Index {
            name,
            is_name_implicit: false,
            span: entry.span,
            is_unique: entry.flag("unique"),
            key,
            comment: entry.comment(),
        });
    }

    pub(super) fn add_constraint(&self, entry: &Entry, table: &mut Table) {
        let Some(rule) = self.constraint_rule(entry, table) else {
            return;
        };
        let constraint = Constraint {
            comment: entry.comment(),
            ..new_constraint(entry.get("name"), entry.span, rule)
        };
        if matches!(constraint.rule, ConstraintKind::PrimaryKey(_)) {
            set_primary_key(table, constraint);
        } else {
            table.constraints.push(constraint);
        }
    }

    fn constraint_rule(&self, entry: &Entry, table: &Table) -> Option<ConstraintKind> {
        match as_keywords(self.require(entry, "type")?).as_str() {
            "CHECK" => Some(ConstraintKind::Check(self.require(entry, "check")?.into())),
            "UNIQUE" => Some(ConstraintKind::Unique(self.key(entry, "columns", table))),
            "PRIMARY KEY" => Some(ConstraintKind::PrimaryKey(
                self.key(entry, "columns", table),
            )),
            "FOREIGN KEY" => self.foreign_key_constraint(entry, table),
            "EXCLUDE" => self.exclusion_constraint(entry),
            other => {
                let message = format!("there is no constraint of type `{other}`");
                let help = "expected `CHECK`, `UNIQUE`, `PRIMARY KEY`, `FOREIGN KEY` or `EXCLUDE`";
                let error = Diagnostic::error(Code::InvalidValue, entry.span_of("type"), message);
                self.session.report(error.help(help));
                None
            }
        }
    }

    fn foreign_key_constraint(&self, entry: &Entry, table: &Table) -> Option<ConstraintKind> {
        let referenced_key = if entry.has("foreign_columns") {
            "foreign_columns"
        } else {
            "foreign_column"
        };
        let has_referenced = self.require(entry, referenced_key).is_some();
        let has_columns = self.require(entry, "columns").is_some();
        if !has_referenced || !has_columns {
            return None;
        }
        let columns = entry.list("columns");
        self.check_columns(&columns, table, entry.span_of("columns"));
        let parent = self.require(entry, "foreign_table")?;
        Some(self.foreign_key(entry, columns, parent, entry.list(referenced_key)))
    }

    /// The parent is named as written. It is looked up once every table has its columns.
    pub(super) fn foreign_key(
        &self,
        entry: &Entry,
        columns: Vec<String>,
        parent: &str,
        referenced: Vec<String>,
    ) -> ConstraintKind {
        ConstraintKind::ForeignKey(ForeignKey {
            columns,
            table: self.qualified_name(parent, None),
            referenced,
            matching: None,
            on_update: self.referential_action(entry, "on_update"),
            on_delete: self.referential_action(entry, "on_delete"),
        })
    }

    fn referential_action(&self, entry: &Entry, key: &str) -> Option<String> {
        let action = as_keywords(entry.get(key)?);
        if REFERENTIAL_ACTIONS.contains(&action.as_str()) {
            return Some(action);
        }
        let message = format!("there is no action `{action}`");
        let error = Diagnostic::error(Code::InvalidValue, entry.span_of(key), message)
            .suggest(&action, REFERENTIAL_ACTIONS);
        self.session.report(error);
        None
    }

    fn exclusion_constraint(&self, entry: &Entry) -> Option<ConstraintKind> {
        self.require_postgres(entry.span, "exclusion constraints")?;
        let method = self.require(entry, "using");
        let elements = self.require(entry, "elements");
        Some(ConstraintKind::Exclude(Key {
            method: Some(method?.into()),
            parts: self.exclusion_parts(elements?),
            predicate: entry.get("condition").map(String::from),
            ..Key::default()
        }))
    }

    /// Takes apart SQL such as `room WITH =, during WITH &&`.
    fn exclusion_parts(&self, elements: &str) -> Vec<KeyPart> {
        let tokens: Vec<_> = tokens(elements, self.engine).collect();
        let mut parts = Vec::new();
        for mut element in Cursor::new(&tokens, self.engine).items() {
            let operand = &elements[element.until(&["with"]).range()];
            let operator = &elements[element.range()];
            parts.push(KeyPart {
                operand: Operand::Expression(operand.into()),
                modifiers: vec![operator.into()],
            });
        }
        parts
    }

    /// The key of an index or a constraint, whose parts are listed in `attribute`.
    pub(super) fn key(&self, entry: &Entry, attribute: &str, table: &Table) -> Key {
        self.require(entry, attribute);
        let mut key = Key {
            predicate: entry.get("condition").map(String::from),
            ..Key::default()
        };
        if self.engine == Engine::Postgres {
            key.include = entry.list("include");
            self.check_columns(&key.include, table, entry.span_of("include"));
        }
        if entry.get("nulls_distinct") == Some("false") {
            let span = entry.span_of("nulls_distinct");
            key.nulls_are_equal = self
                .require_postgres(span, "`NULLS NOT DISTINCT`")
                .is_some();
        }
        for written in entry.list(attribute) {
            let span = entry.span_of(attribute);
            key.parts.push(self.key_part(entry, written, span, table));
        }
        key
    }

    /// A part is a column, a column and an order such as `age DESC`, or an expression.
    fn key_part(&self, entry: &Entry, written: String, span: Span, table: &Table) -> KeyPart {
        let mut modifiers = Vec::new();
        if self.engine == Engine::Postgres
            && let Some(operator_class) = entry.get("ops")
        {
            modifiers.push(operator_class.into());
        }

        // A column's name may itself hold a parenthesis or a blank.
        let is_column = table.column(&written).is_some();
        if !is_column && written.contains('(') {
            return KeyPart {
                operand: Operand::Expression(written),
                modifiers,
            };
        }
        let (column, order) = match written.split_once(' ') {
            Some(column_and_order) if !is_column => column_and_order,
            _ => (written.as_str(), ""),
        };
        self.check_columns(&[column.into()], table, span);
        modifiers.push(order.into());
        KeyPart {
            operand: Operand::Column(column.into()),
            modifiers,
        }
    }

    /// Reports each of the columns that the table does not have.
    pub(super) fn check_columns(&self, columns: &[String], table: &Table, span: Span) {
        for name in columns {
            if table.column(name).is_none() {
                let known = table.columns.iter().map(|column| column.name.as_str());
                let message = format!("table `{}` has no column `{name}`", table.name.name);
                let error = Diagnostic::error(Code::UnknownReference, span, message);
                self.session.report(error.suggest(name, known));
            }
        }
    }
}

/// Turns `set_null` into `SET NULL`.
fn as_keywords(written: &str) -> String {
    written.to_uppercase().replace('_', " ")
}

pub(super) fn new_constraint(name: Option<&str>, span: Span, rule: ConstraintKind) -> Constraint {
    Constraint {
        name: name.map(String::from),
        is_name_implicit: false,
        span,
        rule,
        extras: Vec::new(),
        comment: None,
    }
}

/// Replaces the table's primary key, if it has one.
pub(super) fn set_primary_key(table: &mut Table, key: Constraint) {
    table
        .constraints
        .retain(|constraint| !matches!(constraint.rule, ConstraintKind::PrimaryKey(_)));
    table.constraints.push(key);
}
