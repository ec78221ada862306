//! Atlas's schema language, read into the schema model.

mod columns;
mod keys;
mod objects;
mod tables;
mod types;

use std::path::Path;
use std::rc::Rc;

use planc_stdlib::functions::Library;

use super::definitions::{Definitions, Inputs, check_labels};
use crate::diagnostic::{Code, Diagnostic};
use crate::eval::{Evaluator, Outside, Reader, Shape};
use crate::ir::{Engine, Target};
use crate::schema::{Enum, Name, Namespace, Schema};
use crate::session::Session;
use crate::syntax::hcl::Parsed;
use objects::{Object, ObjectKind, Objects};
use types::Types;

const FILE: Shape = Shape { attributes: "", blocks: "schema table enum variable locals" };
const NAMESPACE: Shape = Shape::attributes("name comment");
const ENUM: Shape = Shape::attributes("schema* values* name comment");
const UNSUPPORTED: &str = "view materialized trigger function procedure aggregate event_trigger domain composite range \
    sequence extension policy partition role user permission data server foreign_table user_mapping collation cast default_permission";

/// What reading one block may need to know about the others.
struct Document<'a> {
    engine: Engine,
    objects: &'a Objects,
    /// The connection stands for the one schema, so no name is qualified.
    is_scoped: bool,
}

/// The files form one document, in which the order of blocks has no meaning.
pub fn read(
    session: &Session<'_>,
    files: &[Rc<Parsed>],
    folder: &Path,
    inputs: Rc<Inputs>,
    target: &Target,
) -> Schema {
    let engine = target.engine();
    let (evaluator, outside) =
        (Evaluator::new(Library::Atlas), Outside { session, folder: folder.to_owned() });
    let (types, objects) = (Types(engine), Objects::new(files.iter().any(|file| !file.errors.is_empty())));
    let definitions = Definitions::new(session, files, inputs);
    let outermost = evaluator.scope(&outside);
    let with_types = outermost.with(&types);
    let with_objects = with_types.with(&objects);
    let scope = with_objects.with(&definitions);

    let mut declarations = Vec::new();
    for file in files {
        FILE.check_attributes(session, &file.body, "at the top of a schema");
        for block in &file.body.blocks {
            let reader = Reader { session, scope: &scope, block };
            match block.kind.value.as_str() {
                "variable" | "locals" => check_labels(reader),
                "schema" => declarations.push((ObjectKind::Schema, reader)),
                "table" => declarations.push((ObjectKind::Table, reader)),
                "enum" => declarations.push((ObjectKind::Enum, reader)),
                kind if UNSUPPORTED.split_whitespace().any(|known| known == kind) => {
                    reader.refuse(&format!("`{kind}` blocks"))
                }
                _ => session.report(FILE.unknown_block(&block.kind, "in a schema")),
            }
        }
    }
    let declared = objects.declare(declarations);
    definitions.check_all(&scope);

    let document = Document {
        engine,
        objects: &objects,
        is_scoped: engine == Engine::Sqlite || target.home_schema().is_some(),
    };
    let mut schema = Schema::default();
    for (object, block) in declared {
        match object.kind {
            ObjectKind::Schema => document.namespace(object, block.check(NAMESPACE), &mut schema),
            ObjectKind::Enum => schema.enums.extend(
                document.enumeration(object, block.check(ENUM)).map(|made| (made.name.clone(), made)),
            ),
            _ => {
                if let Some(first) =
                    schema.tables.insert(document.name(object), Rc::new(document.table(object, block)))
                {
                    let error = Diagnostic::error(
                        Code::Duplicate,
                        object.span,
                        format!("two tables are named `{}`", object.name),
                    );
                    session.report(error.related(first.span, "the other one"));
                }
            }
        }
    }
    if document.is_scoped {
        schema.namespaces.clear();
    }
    schema
}

impl Document<'_> {
    fn name(&self, object: &Object) -> Name {
        Name {
            namespace: object.namespace.get().filter(|_| !self.is_scoped).cloned(),
            name: object.name.clone(),
        }
    }

    fn namespace(&self, object: &Object, block: Reader<'_>, schema: &mut Schema) {
        if let Some(first) = schema.namespaces.values().next().filter(|_| self.is_scoped) {
            let help = match self.engine {
                Engine::Sqlite => "SQLite has one schema; for PostgreSQL, pass `--engine postgres`",
                Engine::Postgres => {
                    "a dev URL with `search_path` stands for one schema; take that parameter out"
                }
            };
            let error =
                Diagnostic::error(Code::InvalidValue, object.span, "this database can hold only one schema");
            block.session.report(error.related(first.span, "the first one").help(help));
        }
        schema.namespaces.insert(
            object.name.clone(),
            Namespace { name: object.name.clone(), span: object.span, comment: comment(block) },
        );
    }

    fn enumeration(&self, object: &Object, block: Reader<'_>) -> Option<Enum> {
        if self.engine == Engine::Sqlite {
            let error = Diagnostic::error(Code::Unsupported, object.span, "SQLite has no enums");
            block.session.report(error.help("for PostgreSQL, pass `--engine postgres`"));
        }
        let values = block.strings("values")?.into_iter().map(|value| value.value).collect();
        Some(Enum { name: self.name(object), span: object.span, values, comment: comment(block) })
    }

    /// Checks a block against the shape that it has on this engine.
    fn check<'a>(&self, block: Reader<'a>, shapes: [Shape; 2]) -> Reader<'a> {
        block.check(shapes[self.engine as usize])
    }
}

fn comment(block: Reader<'_>) -> Option<String> {
    text(block, "comment")
}

fn text(block: Reader<'_>, name: &str) -> Option<String> {
    block.string(name).map(|text| text.value)
}

/// One of `words`, as SQL spells it.
fn keyword(block: Reader<'_>, name: &str, words: &[&'static str]) -> Option<String> {
    block.word(name, words).map(|word| word.value.replace('_', " "))
}
