//! `schema` blocks.

use planc_sql::schema::{Namespace, Schema};
use planc_sql::text::Engine;
use planc_syntax::diagnostic::{Code, Diagnostic};

use super::attributes::comment;
use super::document::Document;
use super::objects::Object;
use crate::context::{Reader, Shape};

const NAMESPACE: Shape = Shape::attributes("name comment");

impl Document<'_> {
    pub(super) fn add_namespace(&self, object: &Object, block: Reader<'_>, schema: &mut Schema) {
        block.check(NAMESPACE);
        if self.is_single_schema
            && let Some(first) = schema.namespaces.values().next()
        {
            let help = match self.engine {
                Engine::Sqlite => "SQLite has one schema; for PostgreSQL, pass `--engine postgres`",
                Engine::Postgres => {
                    "a dev URL with `search_path` stands for one schema; take that parameter out"
                }
            };
            let message = "this database can hold only one schema";
            let error = Diagnostic::error(Code::InvalidValue, object.span, message)
                .related(first.span, "the first one")
                .help(help);
            block.session.report(error);
        }
        let namespace = Namespace {
            name: object.name.clone(),
            span: object.span,
            comment: comment(block),
        };
        schema.namespaces.insert(object.name.clone(), namespace);
    }
}
