//! Top-level `partition` blocks, each of which declares one partition of a table.

use planc_sql::schema::{Declaration, Phase};
use planc_syntax::diagnostic::Code;

use super::attributes::{comment, report, texts};
use super::document::Document;
use crate::context::{Reader, Shape};

const PARTITION: Shape = Shape {
    attributes: "of* schema name comment depends_on for_each in modulus remainder",
    blocks: "range list hash",
};
const RANGE: Shape = Shape::attributes("from* to*");
const LIST: Shape = Shape::attributes("in*");
const HASH: Shape = Shape::attributes("modulus* remainder*");

impl Document<'_> {
    pub(super) fn partition(&self, name: String, block: Reader<'_>) -> Option<Declaration> {
        block.check(PARTITION);
        let kinds = ["table", "partition"];
        let parent = self.objects.referenced_by(block, "of", &kinds)?;
        let bounds = bounds(block);
        let namespace = match self.objects.referenced_by(block, "schema", &["schema"]) {
            Some(schema) => Some(&schema.name),
            None => parent.namespace.get(),
        };
        let name = self.qualify(namespace, name);
        let parent_name = self.name(parent);
        let sql = format!("CREATE TABLE {name} PARTITION OF {parent_name} {bounds}");
        let partition = self
            .declare(Phase::Table, &name.name, block)
            .needing([parent.name.clone()])
            .sql(sql)
            .comment(&format!("TABLE {name}"), comment(block));
        Some(partition)
    }
}

/// The `FOR VALUES` clause of a partition, or `DEFAULT` if it has no bounds.
fn bounds(partition: Reader<'_>) -> String {
    // The bounds of a list or a hash may stand in their own block, or in the partition's.
    let list = match partition.block("list") {
        Some(list) => list.check(LIST),
        None => partition,
    };
    let hash = match partition.block("hash") {
        Some(hash) => hash.check(HASH),
        None => partition,
    };
    let mut written = Vec::new();
    written.extend(range_bounds(partition));
    written.extend(list_bounds(list));
    written.extend(hash_bounds(hash));
    if written.len() > 1 {
        let message = "a partition has one kind of bounds";
        report(partition, Code::ConflictingAttributes, message);
    }
    match written.first() {
        Some(bounds) => format!("FOR VALUES {bounds}"),
        None => "DEFAULT".into(),
    }
}

fn range_bounds(partition: Reader<'_>) -> Option<String> {
    let range = partition.block("range")?.check(RANGE);
    let from = texts(range, "from")?.join(", ");
    let to = texts(range, "to")?.join(", ");
    Some(format!("FROM ({from}) TO ({to})"))
}

fn list_bounds(block: Reader<'_>) -> Option<String> {
    let values = texts(block, "in")?.join(", ");
    Some(format!("IN ({values})"))
}

fn hash_bounds(block: Reader<'_>) -> Option<String> {
    let modulus = block.integer("modulus");
    let remainder = block.integer("remainder");
    if modulus.is_some() || remainder.is_some() {
        block.require("modulus");
        block.require("remainder");
    }
    let modulus = modulus?;
    let remainder = remainder?;
    Some(format!("WITH (MODULUS {modulus}, REMAINDER {remainder})"))
}
