//! `sequence` blocks.

use planc_sql::schema::{Declaration, Name, Phase, clause};
use planc_sql::text::quote_name;

use super::attributes::comment;
use super::document::Document;
use super::objects::Object;
use crate::context::{Reader, Shape};

const SEQUENCE: Shape = Shape::attributes(
    "schema* type start increment min_value max_value cache cycle owner name comment depends_on",
);

impl Document<'_> {
    /// A sequence, and apart from it its ownership, which must wait for the owner's table.
    pub(super) fn sequence(&self, object: &Object, block: Reader<'_>) -> Vec<Declaration> {
        block.check(SEQUENCE);
        let name = self.name(object);
        let mut options = clause(" START ", block.integer("start"));
        options += &clause(" INCREMENT ", block.integer("increment"));
        options += &clause(" MINVALUE ", block.integer("min_value"));
        options += &clause(" MAXVALUE ", block.integer("max_value"));
        options += &clause(" CACHE ", block.integer("cache"));
        let ty = clause(" AS ", self.sql_type(block, "type"));
        if block.flag("cycle") {
            options += " CYCLE";
        }
        let sequence = self
            .declare(Phase::Type, &object.name, block)
            .sql(format!("CREATE SEQUENCE {name}{ty}{options}"))
            .comment(&format!("SEQUENCE {name}"), comment(block));
        match self.ownership(&name, block) {
            Some(ownership) => vec![sequence, ownership],
            None => vec![sequence],
        }
    }

    fn ownership(&self, sequence: &Name, block: Reader<'_>) -> Option<Declaration> {
        let owner = self.objects.referenced_by(block, "owner", &["column"])?;
        let table = self.name(self.objects.table_of(owner)?);
        let column = quote_name(&owner.name);
        let sql = format!("ALTER SEQUENCE {sequence} OWNED BY {table}.{column}");
        Some(self.declare(Phase::Constraint, "", block).sql(sql))
    }
}
