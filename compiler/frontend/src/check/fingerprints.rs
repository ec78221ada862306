//! The part of a database that its fingerprint covers: all but a migration tool's records.

use planc_ir::suite::ScriptKind;
use planc_sql::analyze::catalog::Catalog;
use planc_sql::fingerprint::fingerprint;
use planc_sql::schema::Schema;
use planc_syntax::source::Span;

use super::Checker;

impl Checker<'_> {
    pub(super) fn fingerprint_of(&self, catalog: &Catalog) -> String {
        fingerprint(&self.without_records(catalog), catalog.home())
    }

    /// The schema without the version tables that planc has made, and the namespaces that it has
    /// made for them. A table of the same name that the user's SQL makes stays.
    pub(super) fn without_records(&self, catalog: &Catalog) -> Schema {
        let mut schema = catalog.schema.clone();
        for (name, table) in &catalog.schema.tables {
            let has_its_name = self.suite.version_tables().any(|known| known == name.name);
            if !has_its_name || !self.is_supplied(table.span) {
                continue;
            }
            schema.tables.remove(name);
            if let Some(namespace) = &name.namespace
                && let Some(found) = catalog.schema.namespaces.get(namespace)
                && found.span == table.span
            {
                schema.namespaces.remove(namespace);
            }
        }
        schema
    }

    /// What planc adds to a migration is written nowhere, and has the span of the whole migration.
    fn is_supplied(&self, span: Span) -> bool {
        self.suite.scripts.iter().any(|script| {
            script.kind == ScriptKind::Baseline && script.revision.is_some() && script.span == span
        })
    }
}
