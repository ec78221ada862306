//! `view` and `materialized` blocks.

use planc_sql::schema::{Declaration, Phase, Table, TableKind, index_statements};
use planc_sql::text::quote_name;

use super::attributes::{comment, flag_keywords, keyword, name_or_label, text};
use super::document::{Document, EngineShapes};
use super::objects::{Object, OwnColumns};
use crate::context::{Reader, Shape};

const VIEW: EngineShapes = EngineShapes {
    sqlite: Shape {
        attributes: "schema* as* name comment depends_on",
        blocks: "column",
    },
    postgres: Shape {
        attributes: "schema* as* name comment depends_on check_option",
        blocks: "column security",
    },
};
const MATERIALIZED: Shape = Shape {
    attributes: "schema* as* name comment depends_on",
    blocks: "column index",
};
const COLUMN: Shape = Shape::attributes("type* null name comment");
const SECURITY: Shape = Shape::attributes("invoker barrier");

const SECURITY_FLAGS: &[(&str, &str)] = &[
    ("invoker", "security_invoker"),
    ("barrier", "security_barrier"),
];

struct ViewColumn {
    quoted_name: String,
    comment: Option<String>,
}

impl Document<'_> {
    pub(super) fn view(&self, object: &Object, block: Reader<'_>) -> Option<Declaration> {
        let own_columns = OwnColumns {
            objects: self.objects,
            table: object,
        };
        let scope = block.scope.with(&own_columns);
        let block = Reader {
            scope: &scope,
            ..block
        };
        let (shape, kind) = match object.kind {
            "view" => (self.shape(VIEW), "VIEW"),
            _ => (MATERIALIZED, "MATERIALIZED VIEW"),
        };
        block.check(shape);
        let name = self.name(object);
        let columns = self.view_columns(block);

        let mut sql = format!("CREATE {kind} {name}");
        sql += &column_list(&columns);
        sql += &security_clause(block);
        let query = text(block, "as")?;
        sql += &format!(" AS {}", query.trim().trim_end_matches(';'));
        if let Some(mode) = keyword(block, "check_option", &["LOCAL", "CASCADED"]) {
            sql += &format!("\nWITH {mode} CHECK OPTION");
        }

        let mut view = self
            .declare(Phase::View, &object.name, block)
            .reading(&query, true)
            .sql(sql)
            .comment(&format!("{kind} {name}"), comment(block));
        for column in columns {
            let target = format!("COLUMN {name}.{}", column.quoted_name);
            view = view.comment(&target, column.comment);
        }
        for statement in self.view_indexes(object, block) {
            view = view.sql(statement);
        }
        Some(view)
    }

    fn view_columns(&self, view: Reader<'_>) -> Vec<ViewColumn> {
        let mut columns = Vec::new();
        for column in view.blocks("column") {
            column.check(COLUMN);
            // The query decides the column's type, so the one written is only checked.
            self.sql_type(column, "type");
            if let Some(name) = name_or_label(column) {
                columns.push(ViewColumn {
                    quoted_name: quote_name(&name),
                    comment: comment(column),
                });
            }
        }
        columns
    }

    /// The statements that make a materialized view's indexes, which are the same as a table's.
    fn view_indexes(&self, object: &Object, view: Reader<'_>) -> Vec<String> {
        let mut table = Table::new(self.name(object), object.span, TableKind::Table);
        for index in view.blocks("index") {
            table.indexes.extend(self.index(object, index));
        }
        index_statements(&table, self.engine)
    }
}

/// The names of a view's columns in parentheses, or nothing if it declares none.
fn column_list(columns: &[ViewColumn]) -> String {
    if columns.is_empty() {
        return String::new();
    }
    let names: Vec<&str> = columns
        .iter()
        .map(|column| column.quoted_name.as_str())
        .collect();
    format!(" ({})", names.join(", "))
}

/// The `WITH` clause for a view's `security` block, or nothing if it sets no option.
fn security_clause(view: Reader<'_>) -> String {
    let Some(security) = view.block("security") else {
        return String::new();
    };
    security.check(SECURITY);
    let options = flag_keywords(security, SECURITY_FLAGS);
    if options.is_empty() {
        return String::new();
    }
    format!(" WITH ({})", options.join(", "))
}
