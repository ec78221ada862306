//! `table` blocks.

use std::rc::Rc;

use planc_sql::schema::{Blueprint, KeyPart, Phase, Table, TableKind};
use planc_sql::text::{quote_name, quote_text};
use planc_syntax::diagnostic::{Code, Diagnostic};

use super::attributes::{comment, keyword, settings, text};
use super::document::{Document, EngineShapes};
use super::objects::{Object, OwnColumns};
use crate::context::{Reader, Shape};

const TABLE: EngineShapes = EngineShapes {
    sqlite: Shape {
        attributes: "schema* name comment strict without_rowid depends_on",
        blocks: "column primary_key foreign_key index check",
    },
    postgres: Shape {
        attributes: "schema* name comment unlogged depends_on renamed_from access_method \
            replica_identity",
        blocks: "column primary_key foreign_key index check unique exclude partition row_security \
            storage_params",
    },
};
const PARTITION: Shape = Shape {
    attributes: "type* columns",
    blocks: "by",
};
const ROW_SECURITY: Shape = Shape::attributes("enabled enforced");

impl Document<'_> {
    pub(super) fn add_table(&self, object: &Object, block: Reader<'_>, blueprint: &mut Blueprint) {
        let name = self.name(object);
        let dependencies = self.dependencies(block);
        blueprint.table_needs.insert(name.clone(), dependencies);
        if let Some(mode) = keyword(block, "replica_identity", &["DEFAULT", "FULL", "NOTHING"]) {
            let sql = format!("ALTER TABLE {name} REPLICA IDENTITY {mode}");
            let alteration = self.declare(Phase::Constraint, "", block).sql(sql);
            blueprint.declarations.push(alteration);
        }

        let own_columns = OwnColumns {
            objects: self.objects,
            table: object,
        };
        let scope = block.scope.with(&own_columns);
        let block = Reader {
            scope: &scope,
            ..block
        };
        let table = self.table(object, block);
        if let Some(first) = blueprint.schema.tables.insert(name, Rc::new(table)) {
            let message = format!("two tables are named `{}`", object.name);
            let error = Diagnostic::error(Code::Duplicate, object.span, message)
                .related(first.span, "the other one");
            block.session.report(error);
        }
    }

    fn table(&self, object: &Object, block: Reader<'_>) -> Table {
        block.check(self.shape(TABLE));
        let mut table = Table::new(self.name(object), object.span, TableKind::Table);
        table.options.extra = storage_clauses(block);
        // Asking for the primary key reports a second one. It is read with the other constraints.
        block.block("primary_key");
        let row_security = block.block("row_security");
        if let Some(row_security) = row_security {
            row_security.check(ROW_SECURITY);
        }
        table.options.partitioning = self.partitioning(object, block);

        for column in block.blocks("column") {
            table.columns.extend(self.column(column));
        }
        for inner in &block.block.body.blocks {
            let constraint = self.constraint(object, block.enter(inner));
            table.constraints.extend(constraint);
        }
        for index in block.blocks("index") {
            table.indexes.extend(self.index(object, index));
        }

        table.options.is_strict = block.flag("strict");
        table.options.is_without_rowid = block.flag("without_rowid");
        table.options.is_unlogged = block.flag("unlogged");
        if let Some(row_security) = row_security {
            table.options.has_row_security = row_security.flag("enabled");
            table.options.forces_row_security = row_security.flag("enforced");
        }
        table.comment = comment(block);
        table
    }

    /// The strategy and the key by which a table is partitioned, if it is.
    fn partitioning(&self, table: &Object, block: Reader<'_>) -> Option<(String, Vec<KeyPart>)> {
        let partition = block.block("partition")?.check(PARTITION);
        let strategy = keyword(partition, "type", &["RANGE", "LIST", "HASH"])?;
        Some((strategy, self.key_parts(table, partition, "by")))
    }
}

/// The `USING` and `WITH` clauses of a table, each after a blank.
fn storage_clauses(block: Reader<'_>) -> String {
    let mut sql = String::new();
    if let Some(method) = access_method(block) {
        sql += &format!(" USING {}", quote_name(&method));
    }
    let parameters: Vec<String> = settings(block, "storage_params")
        .iter()
        .map(|(name, value)| format!("{} = {}", quote_name(name), quote_text(value)))
        .collect();
    if !parameters.is_empty() {
        sql += &format!(" WITH ({})", parameters.join(", "));
    }
    sql
}

fn access_method(block: Reader<'_>) -> Option<String> {
    match block.expr("access_method")?.as_bare_word() {
        Some(word) => Some(word.to_lowercase()),
        None => text(block, "access_method"),
    }
}
