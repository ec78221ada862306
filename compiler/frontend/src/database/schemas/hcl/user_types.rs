//! The types that a schema declares: enums, domains, composites and ranges.

use planc_sql::schema::{Declaration, Enum, Phase, Schema, clause};
use planc_sql::text::quote_name;

use super::attributes::{comment, text, texts};
use super::document::Document;
use super::objects::Object;
use crate::context::{Reader, Shape};

const ENUM: Shape = Shape::attributes("schema* values* name comment");
const DOMAIN: Shape = Shape {
    attributes: "schema* type* null default name comment depends_on",
    blocks: "check",
};
const DOMAIN_CHECK: Shape = Shape::attributes("expr*");
const COMPOSITE: Shape = Shape {
    attributes: "schema* name comment depends_on",
    blocks: "field",
};
const FIELD: Shape = Shape::attributes("type* collate");
const RANGE: Shape = Shape::attributes("schema subtype* name comment depends_on");

impl Document<'_> {
    pub(super) fn add_enum(&self, object: &Object, block: Reader<'_>, schema: &mut Schema) {
        block.check(ENUM);
        let enumeration = Enum {
            name: self.name(object),
            span: object.span,
            values: texts(block, "values").unwrap_or_default(),
            comment: comment(block),
        };
        schema.enums.insert(enumeration.name.clone(), enumeration);
    }

    pub(super) fn domain(&self, object: &Object, block: Reader<'_>) -> Option<Declaration> {
        let declaration = self.declare(Phase::Type, &object.name, block);
        block.check(DOMAIN);
        let ty = self.sql_type(block, "type")?;

        let mut constraints = clause(" DEFAULT ", self.default_value(block, &ty));
        if !block.flag("null") {
            constraints += " NOT NULL";
        }
        for check in block.blocks("check") {
            check.check(DOMAIN_CHECK);
            constraints += &clause(" CONSTRAINT ", check.block.label(0).map(quote_name));
            constraints += &format!(" CHECK ({})", text(check, "expr")?);
        }

        let name = self.name(object);
        let domain = declaration
            .of_type(&ty)
            .reading(&constraints, true)
            .sql(format!("CREATE DOMAIN {name} AS {ty}{constraints}"))
            .comment(&format!("DOMAIN {name}"), comment(block));
        Some(domain)
    }

    pub(super) fn composite(&self, object: &Object, block: Reader<'_>) -> Option<Declaration> {
        let mut declaration = self.declare(Phase::Type, &object.name, block);
        block.check(COMPOSITE);

        let mut fields = Vec::new();
        for field in block.blocks("field") {
            field.check(FIELD);
            let labels = field.labels(["name"]);
            let ty = self.sql_type(field, "type");
            let (Some([label]), Some(ty)) = (labels, ty) else {
                return None;
            };
            declaration = declaration.of_type(&ty);
            let mut sql = format!("{} {ty}", quote_name(&label.value));
            if let Some(collation) = text(field, "collate") {
                sql += &format!(" COLLATE {}", quote_name(&collation));
            }
            fields.push(sql);
        }

        let name = self.name(object);
        let composite = declaration
            .sql(format!("CREATE TYPE {name} AS ({})", fields.join(", ")))
            .comment(&format!("TYPE {name}"), comment(block));
        Some(composite)
    }

    pub(super) fn range(&self, object: &Object, block: Reader<'_>) -> Option<Declaration> {
        let declaration = self.declare(Phase::Type, &object.name, block);
        block.check(RANGE);
        let subtype = self.sql_type(block, "subtype")?;
        let name = self.name(object);
        let range = declaration
            .of_type(&subtype)
            .sql(format!("CREATE TYPE {name} AS RANGE (SUBTYPE = {subtype})"))
            .comment(&format!("TYPE {name}"), comment(block));
        Some(range)
    }
}
