//! Reads Atlas's schema language into a blueprint.
//!
//! Blocks may refer to each other in any order, so there are two passes. The first gives each
//! named block an [`Object`](objects::Object). The second evaluates the blocks, and adds what each
//! declares to the blueprint.

mod attributes;
mod columns;
mod data;
mod document;
mod extensions;
mod keys;
mod namespaces;
mod objects;
mod partitions;
mod routines;
mod security;
mod sequences;
mod tables;
mod triggers;
mod types;
mod user_types;
mod views;

use std::path::Path;
use std::rc::Rc;

use planc_ir::suite::Target;
use planc_sql::schema::Blueprint;
use planc_sql::text::Engine;
use planc_stdlib::functions::Library;
use planc_syntax::eval::{Evaluator, Scope};
use planc_syntax::hcl::Parsed;
use planc_syntax::source::Span;

use crate::context::session::Session;
use crate::context::{Outside, Reader, Shape};
use crate::database::config::Managed;
use crate::database::config::definitions::{Definitions, Inputs, check_labels};
use document::Document;
use objects::{KINDS, Objects};
use types::Types;

const FILE: Shape = Shape {
    attributes: "",
    blocks: "schema table view materialized trigger function procedure aggregate event_trigger \
        enum domain composite range sequence extension policy partition role user permission data \
        variable locals",
};

/// The blocks of Atlas's language that planc does not implement.
const UNSUPPORTED: [&str; 6] = [
    "server",
    "foreign_table",
    "user_mapping",
    "collation",
    "cast",
    "default_permission",
];

/// The blocks that may have `for_each`, and need no label.
const REPEATABLE: [&str; 6] = [
    "trigger",
    "policy",
    "permission",
    "partition",
    "event_trigger",
    "data",
];

/// Reads the files of one schema. They form one document, in which the order of blocks has no
/// meaning. The blueprint is incomplete if an error was reported.
pub fn read(
    session: &Session<'_>,
    files: &[Rc<Parsed>],
    folder: &Path,
    inputs: Rc<Inputs>,
    target: &Target,
    managed: Managed,
) -> Blueprint {
    let engine = target.engine();
    let evaluator = Evaluator::new(Library::Atlas);
    let outside = Outside {
        session,
        folder: folder.to_owned(),
    };
    let types = Types { engine };
    let has_syntax_errors = files.iter().any(|file| !file.errors.is_empty());
    let objects = Objects::new(has_syntax_errors);
    let definitions = Definitions::new(session, files, inputs);

    let outermost = evaluator.scope(&outside);
    let with_types = outermost.with(&types);
    let with_objects = with_types.with(&objects);
    let scope = with_objects.with(&definitions);

    let blocks = top_level_blocks(session, files, &scope);
    let declared = objects.declare(blocks.named);
    definitions.check_all(&scope);

    let document = Document {
        engine,
        objects: &objects,
        is_single_schema: engine == Engine::Sqlite || target.home_schema().is_some(),
        managed,
    };
    let mut blueprint = Blueprint::default();
    for (object, block) in declared {
        document.add_named(object, block, &mut blueprint);
    }
    for block in blocks.anonymous {
        document.add_anonymous(block, &mut blueprint);
    }
    if document.is_single_schema {
        blueprint.schema.namespaces.clear();
    }
    blueprint
}

/// The place of the first role, user or permission, which Ptah would refuse.
pub fn find_security(files: &[Rc<Parsed>]) -> Option<Span> {
    files
        .iter()
        .flat_map(|file| &file.body.blocks)
        .find(|block| matches!(block.kind.value.as_str(), "role" | "user" | "permission"))
        .map(|block| block.header())
}

/// The blocks that declare something in the database.
#[derive(Default)]
struct TopLevelBlocks<'a> {
    /// The blocks that a reference can name, each with its kind.
    named: Vec<(&'static str, Reader<'a>)>,
    /// The blocks that no reference can name, because of their kind or because they are repeated.
    anonymous: Vec<Reader<'a>>,
}

/// Sorts the blocks of all files, and reports what does not belong at the top of a schema.
fn top_level_blocks<'a>(
    session: &'a Session<'a>,
    files: &'a [Rc<Parsed>],
    scope: &'a Scope<'a>,
) -> TopLevelBlocks<'a> {
    let mut blocks = TopLevelBlocks::default();
    for file in files {
        FILE.check_attributes(session, &file.body, "at the top of a schema");
        for block in &file.body.blocks {
            let reader = Reader {
                session,
                scope,
                block,
            };
            let kind = block.kind.value.as_str();
            let is_repeated = REPEATABLE.contains(&kind) && reader.expr("for_each").is_some();
            if matches!(kind, "variable" | "locals") {
                check_labels(reader);
            } else if UNSUPPORTED.contains(&kind) {
                reader.refuse(&format!("`{kind}` blocks"));
            } else if FILE.block_names().all(|known| known != kind) {
                session.report(FILE.unknown_block(&block.kind, "in a schema"));
            } else if !is_repeated && let Some(kind) = KINDS.iter().find(|known| **known == kind) {
                blocks.named.push((kind, reader));
            } else {
                blocks.anonymous.push(reader);
            }
        }
    }
    blocks
}
