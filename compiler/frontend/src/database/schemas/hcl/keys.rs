//! A table's keys, indexes and checks.

use planc_sql::schema::{Constraint, ConstraintKind, ForeignKey, Index, Key, KeyPart, Operand};
use planc_sql::text::quote_name;
use planc_stdlib::{Type, Value};
use planc_syntax::diagnostic::{Code, Diagnostic};

use super::attributes::{comment, flag_keywords, keyword, report, settings, text};
use super::document::{Document, EngineShapes};
use super::objects::Object;
use crate::context::{Reader, Shape};

const PRIMARY_KEY: EngineShapes = EngineShapes {
    sqlite: Shape::attributes("columns* name comment"),
    postgres: Shape::attributes("columns* name comment include type deferrable"),
};
const FOREIGN_KEY: EngineShapes = EngineShapes {
    sqlite: Shape::attributes("columns* ref_columns* on_update on_delete name comment"),
    postgres: Shape::attributes(
        "columns* ref_columns* on_update on_delete name comment deferrable",
    ),
};
const INDEX: EngineShapes = EngineShapes {
    sqlite: Shape {
        attributes: "columns unique where name comment",
        blocks: "on",
    },
    postgres: Shape {
        attributes: "columns unique where name comment type include nulls_distinct page_per_range",
        blocks: "on storage_params",
    },
};
const PART: EngineShapes = EngineShapes {
    sqlite: Shape::attributes("column expr desc"),
    postgres: Shape::attributes("column expr desc ops op nulls_first nulls_last"),
};
const CHECK: Shape = Shape::attributes("expr* name comment");
const UNIQUE: Shape = Shape::attributes("columns* name comment include nulls_distinct deferrable");
const EXCLUDE: Shape = Shape {
    attributes: "name comment type where include deferrable",
    blocks: "on",
};

const REFERENTIAL_ACTIONS: &[&str] = &[
    "NO_ACTION",
    "RESTRICT",
    "CASCADE",
    "SET_NULL",
    "SET_DEFAULT",
];
const DEFERRAL_MODES: &[&str] = &["INITIALLY_IMMEDIATE", "INITIALLY_DEFERRED"];
const INDEX_METHODS: &[&str] = &["BTREE", "BRIN", "HASH", "GIN", "GIST", "SPGIST"];
const ORDER_FLAGS: &[(&str, &str)] = &[
    ("desc", "DESC"),
    ("nulls_first", "NULLS FIRST"),
    ("nulls_last", "NULLS LAST"),
];

impl Document<'_> {
    /// Reads any block inside a table. Gives `None`, with no error, for one that is no constraint.
    pub(super) fn constraint(&self, table: &Object, block: Reader<'_>) -> Option<Constraint> {
        let rule = match block.block.kind.value.as_str() {
            "primary_key" => ConstraintKind::PrimaryKey(Key {
                method: None,
                ..self.key(table, block.check(self.shape(PRIMARY_KEY)))
            }),
            "unique" => ConstraintKind::Unique(self.key(table, block.check(UNIQUE))),
            "exclude" => ConstraintKind::Exclude(self.key(table, block.check(EXCLUDE))),
            "check" => ConstraintKind::Check(text(block.check(CHECK), "expr")?),
            "foreign_key" => ConstraintKind::ForeignKey(self.foreign_key(table, block)?),
            _ => return None,
        };
        let label = optional_label(block);
        let mut extras = Vec::new();
        if let Some(mode) = keyword(block, "deferrable", DEFERRAL_MODES) {
            extras.push(format!("DEFERRABLE {mode}"));
        }
        let name = text(block, "name").or(label);
        Some(Constraint {
            name: name.filter(|name| !name.is_empty()),
            is_name_implicit: false,
            span: block.block.header(),
            rule,
            extras,
            comment: comment(block),
        })
    }

    pub(super) fn index(&self, table: &Object, block: Reader<'_>) -> Option<Index> {
        block.check(self.shape(INDEX));
        let key = self.key(table, block);
        let [label] = block.labels(["name"])?;
        let mut name = text(block, "name").unwrap_or(label.value.clone());
        // SQLite keeps these names for itself, so the index is named after its table and parts.
        if name.starts_with("sqlite_autoindex") {
            name = table.name.clone();
            for part in &key.parts {
                name += &format!("_{}", part.operand.text());
            }
        }
        Some(Index {
            name,
            is_name_implicit: false,
            span: block.block.header(),
            is_unique: block.flag("unique"),
            key,
            comment: comment(block),
        })
    }

    fn foreign_key(&self, table: &Object, block: Reader<'_>) -> Option<ForeignKey> {
        block.check(self.shape(FOREIGN_KEY));
        let on_update = keyword(block, "on_update", REFERENTIAL_ACTIONS);
        let on_delete = keyword(block, "on_delete", REFERENTIAL_ACTIONS);
        let columns = self.column_names(table, block, "columns");
        let targets = block.list("ref_columns")?;
        // This counts the columns as written, since `columns` lacks those that were wrong.
        if targets.is_empty()
            || block
                .list("columns")
                .is_some_and(|written| written.len() != targets.len())
        {
            let message = "`columns` and `ref_columns` must name the same number of columns, \
                and at least one";
            let error = Diagnostic::error(Code::InvalidValue, block.span("ref_columns"), message);
            block.session.report(error);
        }
        let first_target = self.objects.expect(block, targets.first()?, &["column"])?;
        let parent = self.objects.table_of(first_target)?;
        Some(ForeignKey {
            columns,
            table: self.name(parent),
            referenced: self.column_names(parent, block, "ref_columns"),
            matching: None,
            on_update,
            on_delete,
        })
    }

    fn key(&self, table: &Object, block: Reader<'_>) -> Key {
        let method = index_method(block);
        let mut storage = Vec::new();
        if let Some(pages) = block.integer("page_per_range") {
            storage.push(("pages_per_range".into(), pages.to_string()));
        }
        storage.extend(settings(block, "storage_params"));
        Key {
            parts: self.key_parts(table, block, "on"),
            method,
            include: self.column_names(table, block, "include"),
            nulls_are_equal: block.bool("nulls_distinct") == Some(false),
            storage,
            predicate: text(block, "where"),
        }
    }

    /// The parts of a key, which are listed in `columns` or written as blocks of `part_kind`.
    pub(super) fn key_parts(
        &self,
        table: &Object,
        block: Reader<'_>,
        part_kind: &'static str,
    ) -> Vec<KeyPart> {
        check_one_form_of_parts(block, part_kind);
        let columns = self.column_names(table, block, "columns");
        let mut parts: Vec<KeyPart> = columns.into_iter().map(KeyPart::column).collect();
        for part in block.blocks(part_kind) {
            parts.extend(self.key_part(table, part));
        }
        parts
    }

    fn key_part(&self, table: &Object, block: Reader<'_>) -> Option<KeyPart> {
        block.check(self.shape(PART));
        let operand = match (block.expr("column"), block.expr("expr")) {
            (Some(_), None) => Operand::Column(self.column_names(table, block, "column").pop()?),
            (None, Some(_)) => Operand::Expression(text(block, "expr")?),
            _ => {
                let kind = &block.block.kind.value;
                let message = format!("`{kind}` needs either `column` or `expr`");
                report(block, Code::MissingAttribute, message);
                return None;
            }
        };
        let class = operator_class(block);
        let operator = text(block, "op");
        let order = flag_keywords(block, ORDER_FLAGS);

        let mut modifiers = Vec::new();
        modifiers.extend(class);
        modifiers.extend(order.into_iter().map(String::from));
        if let Some(operator) = operator {
            modifiers.push(format!("WITH {operator}"));
        }
        Some(KeyPart { operand, modifiers })
    }

    /// The names of the columns that an attribute refers to, all of which must be `table`'s.
    pub(super) fn column_names(
        &self,
        table: &Object,
        block: Reader<'_>,
        attribute: &str,
    ) -> Vec<String> {
        let mut names = Vec::new();
        for reference in block.list(attribute).unwrap_or_default() {
            let Some(column) = self.objects.expect(block, &reference, &["column"]) else {
                continue;
            };
            if !column.is_column_of(table) {
                let message = format!("this is not a column of table `{}`", table.name);
                let error = Diagnostic::error(Code::InvalidValue, reference.span, message);
                block.session.report(error);
            }
            names.push(column.name.clone());
        }
        names
    }
}

/// The label of a block that may have one or none.
fn optional_label(block: Reader<'_>) -> Option<String> {
    if block.block.labels.is_empty() {
        return None;
    }
    let [label] = block.labels(["name"])?;
    Some(label.value.clone())
}

/// Reports a key that has both `columns` and blocks for its parts, or neither.
fn check_one_form_of_parts(block: Reader<'_>, part_kind: &'static str) {
    let kind = block.block.kind.value.as_str();
    // The shapes of these two require `columns` already, and a syntax error may hide either form.
    if matches!(kind, "primary_key" | "unique") || block.block.body.is_broken {
        return;
    }
    let has_columns = block.expr("columns").is_some();
    let has_blocks = block.blocks(part_kind).next().is_some();
    let code = match (has_columns, has_blocks) {
        (true, true) => Code::ConflictingAttributes,
        (false, false) => Code::MissingAttribute,
        _ => return,
    };
    let message = format!("`{kind}` needs either `columns` or `{part_kind}` blocks");
    report(block, code, message);
}

/// A bare word must be a built-in method. A string may name any, such as an extension's.
fn index_method(block: Reader<'_>) -> Option<String> {
    if block.expr("type")?.as_bare_word().is_some() {
        return keyword(block, "type", INDEX_METHODS);
    }
    let method = text(block, "type")?;
    Some(quote_name(&method.to_lowercase()))
}

/// `ops` is a bare word, `sql("…")` or a string.
fn operator_class(block: Reader<'_>) -> Option<String> {
    if let Some(word) = block.expr("ops")?.as_bare_word() {
        return Some(word.to_owned());
    }
    match block.value("ops", &Type::Any)?.value {
        Value::Capsule(capsule) => Some(capsule.text.to_string()),
        _ => text(block, "ops"),
    }
}
