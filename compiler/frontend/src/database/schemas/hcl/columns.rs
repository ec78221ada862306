//! `column` blocks, and the types and defaults that other blocks have too.

use planc_sql::schema::{Column, ColumnValue};
use planc_sql::text::{Engine, Kind, quote_text, tokens};
use planc_stdlib::{Capsule, Number, Type, Value, convert};
use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::source::Spanned;

use super::attributes::{comment, name_or_label, raw_sql, report, text};
use super::document::{Document, EngineShapes};
use super::types::{TYPE_CAPSULE, takes_bare_literals};
use crate::context::{Reader, Shape};

const COLUMN: EngineShapes = EngineShapes {
    sqlite: Shape {
        attributes: "type* name null default as comment auto_increment renamed_from",
        blocks: "as",
    },
    postgres: Shape {
        attributes: "type* name null default as comment collate renamed_from",
        blocks: "as identity",
    },
};
const GENERATED: Shape = Shape::attributes("expr* type");
const IDENTITY: Shape = Shape::attributes("generated start increment");

/// Attributes that Atlas passes over in a column where they have no meaning.
const IGNORED_ATTRIBUTES: [&str; 7] = [
    "unsigned",
    "auto_increment",
    "on_update",
    "charset",
    "collate",
    "size",
    "column",
];

/// The objects that can be used as a type.
const TYPE_KINDS: [&str; 7] = [
    "enum",
    "domain",
    "composite",
    "range",
    "table",
    "view",
    "materialized",
];

impl Document<'_> {
    pub(super) fn column(&self, block: Reader<'_>) -> Option<Column> {
        block.check_tolerating(self.shape(COLUMN), &IGNORED_ATTRIBUTES);
        let ty = self.sql_type(block, "type");
        let is_nullable = block.flag("null");
        let value = self.column_value(block, ty.as_deref().unwrap_or_default());
        if is_nullable && ty.as_deref().is_some_and(is_serial) {
            let message = "a serial column cannot be null";
            let error = Diagnostic::error(Code::InvalidValue, block.span("null"), message);
            block.session.report(error);
        }
        let name = name_or_label(block)?;
        let collation = text(block, "collate");
        let comment = comment(block);
        Some(Column {
            name,
            span: block.block.header(),
            ty: ty?,
            is_nullable,
            collation: match self.engine {
                Engine::Postgres => collation,
                Engine::Sqlite => None,
            },
            value,
            extras: Vec::new(),
            comment,
        })
    }

    /// Where the column's value comes from when a row gives none.
    fn column_value(&self, block: Reader<'_>, ty: &str) -> Option<ColumnValue> {
        let mut values = Vec::new();
        if let Some(default) = self.default_value(block, ty) {
            values.push(ColumnValue::Default(default));
        }
        if let Some(generated) = self.generated(block) {
            values.push(generated);
        }
        if let Some(inner) = block.block("identity") {
            values.push(identity(inner));
        }
        if self.engine == Engine::Sqlite && block.flag("auto_increment") {
            values.push(ColumnValue::AutoIncrement);
        }
        if values.len() > 1 {
            let message =
                "a column takes only one of `default`, `as`, `identity` and `auto_increment`";
            report(block, Code::ConflictingAttributes, message);
        }
        values.into_iter().next()
    }

    /// The SQL for the type in an attribute: a built-in one, `sql("…")` or a declared object.
    pub(super) fn sql_type(&self, block: Reader<'_>, attribute: &str) -> Option<String> {
        let Spanned { value, span } = block.value(attribute, &Type::Any)?;
        if let Value::Capsule(capsule) = &value
            && matches!(capsule.kind, TYPE_CAPSULE | Capsule::SQL)
        {
            return Some(capsule.text.to_string());
        }
        if let Some(object) = self.objects.referent(&value)
            && TYPE_KINDS.contains(&object.kind)
        {
            return Some(self.name(object).to_string());
        }
        let message = format!("expected a type, found {}", value.describe());
        let error = Diagnostic::error(Code::TypeMismatch, span, message)
            .help("write one like `text`, `varchar(40)`, `enum.status` or `sql(\"text[]\")`");
        block.session.report(error);
        None
    }

    /// The SQL for the `default` of a column, a domain or an argument whose type is `ty`.
    pub(super) fn default_value(&self, block: Reader<'_>, ty: &str) -> Option<String> {
        let default = block.value("default", &Type::Any)?;
        if let Some(sql) = raw_sql(&default.value) {
            return Some(match self.engine {
                // SQLite takes an expression as a default only in parentheses.
                Engine::Sqlite => format!("({sql})"),
                Engine::Postgres => sql.into(),
            });
        }
        let literal = convert::to_text(&default.value)
            .map_err(|message| Diagnostic::error(Code::TypeMismatch, default.span, message));
        let literal = block.session.accept(literal)?;
        let is_bare = takes_bare_literals(ty) && is_number_or_bool(&literal);
        if is_bare || self.is_quoted(&literal) {
            Some(literal.to_string())
        } else {
            Some(quote_text(&literal))
        }
    }

    /// Whether the text is one SQL string, quotes included.
    fn is_quoted(&self, literal: &str) -> bool {
        literal.starts_with('\'')
            && tokens(literal, self.engine)
                .next()
                .is_some_and(|token| token.kind == Kind::String && token.text == literal)
    }

    /// A generated column has `as` either as an attribute or as a block.
    fn generated(&self, column: Reader<'_>) -> Option<ColumnValue> {
        let mut is_stored = self.engine == Engine::Postgres;
        let expr = match column.block("as") {
            Some(block) => {
                block.check(GENERATED);
                if let Some(storage) = block.word("type", &["STORED", "VIRTUAL"]) {
                    is_stored = storage.value == "STORED";
                }
                text(block, "expr")?
            }
            None => text(column, "as")?,
        };
        Some(ColumnValue::Generated { expr, is_stored })
    }
}

fn is_serial(ty: &str) -> bool {
    ty.contains("serial") && takes_bare_literals(ty)
}

fn is_number_or_bool(literal: &str) -> bool {
    Number::parse(literal).is_ok() || matches!(literal, "true" | "false")
}

fn identity(block: Reader<'_>) -> ColumnValue {
    block.check(IDENTITY);
    let mode = block.word("generated", &["ALWAYS", "BY_DEFAULT"]);
    let mut options = Vec::new();
    if let Some(start) = block.integer("start") {
        options.push(format!("START WITH {start}"));
    }
    if let Some(increment) = block.integer("increment") {
        options.push(format!("INCREMENT BY {increment}"));
    }
    ColumnValue::Identity {
        is_always: mode.is_some_and(|mode| mode.value == "ALWAYS"),
        options: options.join(" "),
    }
}
