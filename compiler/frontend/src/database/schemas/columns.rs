//! Columns, and the constraints that are written on them, as Ptah renders them.

use std::collections::HashMap;

use planc_sql::schema::{Column, ColumnValue, ConstraintKind, Enum, Key, KeyPart, Table, clause};
use planc_sql::text::{Engine, Kind, quote_name, quote_text, tokens};
use planc_syntax::source::Span;

use super::builder::Builder;
use super::entry::Entry;
use super::keys::new_constraint;

impl Builder<'_> {
    pub(super) fn add_column(&self, entry: &Entry, table: &mut Table, enums: &HashMap<&str, Enum>) {
        let name = self.require(entry, "name");
        let written_type = self.require(entry, "type");
        let (Some(name), Some(written_type)) = (name, written_type) else {
            return;
        };
        if let Some(first) = table.column(name) {
            self.report_duplicate(entry, name, first.span);
        }
        self.warn_if_set(entry, "unique_expr");

        let (element_type, dimensions) = split_array_type(written_type);
        let mut check = entry.get("check").map(String::from);
        let mut ty = match enums.get(element_type) {
            Some(enumeration) if self.is_sqlite() => {
                check = check.map(|condition| format!("({condition})"));
                if dimensions.is_empty() {
                    check = Some(with_enum_check(check, name, enumeration));
                }
                "TEXT".into()
            }
            Some(enumeration) => format!("{}{dimensions}", enumeration.name),
            None => engine_type(written_type, self.engine).into(),
        };
        let value = self.column_value(entry, written_type);
        if matches!(value, Some(ColumnValue::AutoIncrement)) {
            // SQLite allows `AUTOINCREMENT` on no other type.
            ty = "INTEGER".into();
        }
        table.columns.push(Column {
            is_nullable: self.is_nullable(entry, &ty),
            value,
            collation: entry.get("collate").map(String::from),
            comment: entry.comment(),
            ..Column::new(name.into(), entry.span, ty)
        });

        if entry.flag("primary") {
            add_to_primary_key(table, name, entry.span);
        } else if entry.flag("unique") {
            let unique = new_constraint(None, entry.span, ConstraintKind::Unique(key_on(name)));
            table.constraints.push(unique);
        }
        if let Some(check) = check {
            let check = new_constraint(
                entry.get("check_name"),
                entry.span,
                ConstraintKind::Check(check),
            );
            table.constraints.push(check);
        }
        if let Some(target) = entry.get("foreign") {
            self.add_column_reference(entry, table, name, target);
        }
    }

    fn is_nullable(&self, entry: &Entry, ty: &str) -> bool {
        if entry.flag("not_null") {
            return false;
        }
        if self.is_sqlite() {
            return true;
        }
        !(entry.flag("primary") || is_identity(entry) || ty.to_lowercase().ends_with("serial"))
    }

    /// Where the column's value comes from when a row gives none.
    fn column_value(&self, entry: &Entry, written_type: &str) -> Option<ColumnValue> {
        if let Some(expr) = entry.get("generated") {
            let is_stored_kind = match entry.get("generated_kind") {
                Some(kind) => kind.eq_ignore_ascii_case("stored"),
                None => !self.is_sqlite(),
            };
            return Some(ColumnValue::Generated {
                expr: expr.into(),
                is_stored: entry.flag("stored") || is_stored_kind,
            });
        }
        if self.is_sqlite() && (entry.flag("auto_increment") || is_identity(entry)) {
            if !entry.flag("primary") {
                self.report_missing_in_sqlite(entry.span, "auto-increment outside the primary key");
                return None;
            }
            return Some(ColumnValue::AutoIncrement);
        }
        if is_identity(entry) && !written_type.to_lowercase().contains("serial") {
            return Some(identity(entry));
        }
        self.default_value(entry).map(ColumnValue::Default)
    }

    /// The SQL for the default of a column or a domain. A literal is always written as a string,
    /// which the engine converts if it can.
    pub(super) fn default_value(&self, entry: &Entry) -> Option<String> {
        let Some(literal) = entry.get("default") else {
            return entry.get("default_expr").map(String::from);
        };
        let is_quoted = tokens(literal, self.engine)
            .next()
            .is_some_and(|token| token.kind == Kind::String && token.text == literal);
        if is_quoted {
            Some(literal.into())
        } else {
            Some(quote_text(literal))
        }
    }

    /// Adds the foreign key of a column. `target` is `table(column)`, or `table` for its `id`.
    fn add_column_reference(&self, entry: &Entry, table: &mut Table, column: &str, target: &str) {
        let (parent, parent_column) = match target.split_once('(') {
            Some((parent, rest)) => (parent, rest.trim_end_matches(')')),
            None => (target, "id"),
        };
        let referenced = vec![parent_column.trim().into()];
        let rule = self.foreign_key(entry, vec![column.into()], parent.trim(), referenced);
        let default_name = format!("fk_{}_{column}", table.name.name).to_lowercase();
        let name = entry.get("foreign_key_name").unwrap_or(&default_name);
        let constraint = new_constraint(Some(name), entry.span_of("foreign"), rule);
        table.constraints.push(constraint);
    }
}

/// Splits `text[][]` into `text` and `[][]`.
fn split_array_type(ty: &str) -> (&str, &str) {
    ty.split_at(ty.find('[').unwrap_or(ty.len()))
}

/// Adds to a column's check that its value is one of the enum's, as SQLite has no enum types.
fn with_enum_check(check: Option<String>, column: &str, enumeration: &Enum) -> String {
    let values: Vec<String> = enumeration
        .values
        .iter()
        .map(|value| quote_text(value))
        .collect();
    let membership = format!("{} IN ({})", quote_name(column), values.join(", "));
    match check {
        Some(check) => format!("{check} AND {membership}"),
        None => membership,
    }
}

fn is_identity(entry: &Entry) -> bool {
    entry.keys().any(|key| key.starts_with("identity_"))
}

fn identity(entry: &Entry) -> ColumnValue {
    let is_always = entry
        .get("identity_generation")
        .is_some_and(|mode| mode.eq_ignore_ascii_case("always"));
    let options = match entry.get("identity_options") {
        Some(options) => options.into(),
        None => {
            let start = clause("START WITH ", entry.get("identity_start"));
            let increment = clause(" INCREMENT BY ", entry.get("identity_increment"));
            start + &increment
        }
    };
    ColumnValue::Identity { is_always, options }
}

fn key_on(column: &str) -> Key {
    Key {
        parts: vec![KeyPart::column(column.into())],
        ..Key::default()
    }
}

/// The columns that are marked `primary` make one key together.
fn add_to_primary_key(table: &mut Table, column: &str, span: Span) {
    for constraint in &mut table.constraints {
        if let ConstraintKind::PrimaryKey(key) = &mut constraint.rule {
            key.parts.push(KeyPart::column(column.into()));
            return;
        }
    }
    let constraint = new_constraint(None, span, ConstraintKind::PrimaryKey(key_on(column)));
    table.constraints.push(constraint);
}

/// The type that Ptah gives a column on this engine.
fn engine_type(written: &str, engine: Engine) -> &str {
    let without_parameters = written.split('(').next().unwrap_or_default();
    let name = without_parameters.trim().to_uppercase();
    match engine {
        Engine::Postgres => match name.as_str() {
            "AUTO_INCREMENT" => "SERIAL",
            "BIGINT AUTO_INCREMENT" => "BIGSERIAL",
            _ => written,
        },
        Engine::Sqlite => match name.as_str() {
            "BOOLEAN" | "BOOL" => "INTEGER",
            "SERIAL" | "BIGSERIAL" | "SMALLSERIAL" | "AUTO_INCREMENT" => "INTEGER",
            "VARCHAR" | "CHARACTER VARYING" | "CHAR" | "CHARACTER" => "TEXT",
            "TEXT" | "CITEXT" | "ENUM" => "TEXT",
            "BYTEA" | "BLOB" => "BLOB",
            "DOUBLE PRECISION" => "REAL",
            _ => written,
        },
    }
}
