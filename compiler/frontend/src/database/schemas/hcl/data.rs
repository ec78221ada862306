//! `data` blocks, which hold rows to insert into a table.

use planc_sql::schema::{Declaration, Phase};
use planc_sql::text::{quote_name, quote_text};
use planc_stdlib::{Value, json};
use planc_syntax::diagnostic::{Code, Diagnostic};

use super::document::Document;
use crate::context::{Reader, Shape};

const DATA: Shape = Shape::attributes("table* rows* for_each");

impl Document<'_> {
    pub(super) fn data(&self, block: Reader<'_>) -> Option<Declaration> {
        block.labels([])?;
        block.check(DATA);
        let table = self.name(self.objects.referenced_by(block, "table", &["table"])?);
        let mut inserts = self.declare(Phase::Data, "", block);
        for row in block.list("rows")? {
            let Some(cells) = row.value.entries() else {
                let message = "a row is an object, keyed by column";
                let error = Diagnostic::error(Code::TypeMismatch, row.span, message);
                block.session.report(error);
                return None;
            };
            let mut columns = Vec::new();
            let mut values = Vec::new();
            for (column, value) in cells.iter() {
                columns.push(quote_name(column));
                values.push(sql_literal(value));
            }
            let columns = columns.join(", ");
            let values = values.join(", ");
            inserts = inserts.sql(format!("INSERT INTO {table} ({columns}) VALUES ({values})"));
        }

        if !self.managed.data {
            self.warn_unmanaged(block, "data { mode = … }");
            return None;
        }
        Some(inserts)
    }
}

fn sql_literal(value: &Value) -> String {
    match value {
        Value::Capsule(capsule) => capsule.text.to_string(),
        Value::String(text) => quote_text(text),
        Value::Sequence(..) | Value::Mapping(..) => quote_text(&json::to_json(value).to_string()),
        // JSON spells numbers, booleans and null as SQL does.
        _ => json::to_json(value).to_string(),
    }
}
