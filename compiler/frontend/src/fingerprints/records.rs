//! The part of a database that its fingerprint covers: all but a migration tool's records.

use planc_ir::suite::{ScriptKind, Suite};
use planc_sql::schema::Schema;
use planc_syntax::source::Span;

/// The schema without the version tables that planc has made, and the namespaces that it has made
/// for them. A table of the same name that the user's SQL makes stays.
pub(super) fn without_records(suite: &Suite, whole: &Schema) -> Schema {
    let mut schema = whole.clone();
    for (name, table) in &whole.tables {
        let has_its_name = suite.version_tables().any(|known| known == name.name);
        if !has_its_name || !is_supplied(suite, table.span) {
            continue;
        }
        schema.tables.remove(name);
        if let Some(namespace) = &name.namespace
            && let Some(found) = whole.namespaces.get(namespace)
            && found.span == table.span
        {
            schema.namespaces.remove(namespace);
        }
    }
    schema
}

/// What planc adds to a migration is written nowhere, and has the span of the whole migration.
fn is_supplied(suite: &Suite, span: Span) -> bool {
    suite.scripts.iter().any(|script| {
        script.kind == ScriptKind::Baseline && script.revision.is_some() && script.span == span
    })
}
