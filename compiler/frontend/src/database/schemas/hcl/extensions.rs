//! `extension` blocks.

use planc_sql::schema::{Declaration, Phase};
use planc_sql::text::{quote_name, quote_text};

use super::attributes::{comment, text};
use super::document::Document;
use super::objects::Object;
use crate::context::{Reader, Shape};

const EXTENSION: Shape = Shape::attributes("schema version name comment depends_on");

impl Document<'_> {
    pub(super) fn extension(&self, object: &Object, block: Reader<'_>) -> Declaration {
        block.check(EXTENSION);
        let name = quote_name(&object.name);
        let mut sql = format!("CREATE EXTENSION IF NOT EXISTS {name}");
        if let Some(schema) = self.name(object).namespace {
            sql += &format!(" SCHEMA {}", quote_name(&schema));
        }
        if let Some(version) = text(block, "version") {
            sql += &format!(" VERSION {}", quote_text(&version));
        }
        self.declare(Phase::Extension, &object.name, block)
            .sql(sql)
            .comment(&format!("EXTENSION {name}"), comment(block))
    }
}
