//! Views, and tables that are made from a query.

use super::Modifiers;
use super::tables::add_untyped_columns;
use crate::fingerprint::reader::columns::Columns;
use crate::fingerprint::reader::query::read_query;
use crate::fingerprint::reader::statement::Reading;
use crate::schema::{Certainty, Name, Table, TableKind};
use crate::text::Cursor;

/// The clauses that may follow the query.
const AFTER_QUERY: &[&str] = &[
    "with data",
    "with no data",
    "with check option",
    "with local check option",
    "with cascaded check option",
];

impl Reading<'_> {
    /// `[(columns)] … AS query [WITH …]`
    pub(super) fn query_body(
        &self,
        table: &mut Table,
        kind: &str,
        modifiers: &Modifiers,
        mut rest: Cursor<'_>,
    ) -> Option<()> {
        let mut text = rest.normalized();
        for modifier in &modifiers.others {
            text = format!("{modifier} {text}");
        }
        let listed = rest.idents();
        rest.until(&["as"]);
        if !rest.eat("as") {
            return None;
        }
        let query = rest.until(AFTER_QUERY);

        let mut columns = Columns::unknown();
        let mut sources = None;
        if !modifiers.others.contains(&"recursive")
            && let Some(shape) = read_query(self.model, self.sql, query)
        {
            columns = shape.columns;
            sources = Some(shape.sources);
        }

        if has_star(query) {
            if kind == "view" && !self.is_postgres() {
                // SQLite expands the star each time that the view is used.
                columns.certainty = Certainty::Unknown;
            } else {
                let names = columns.names.join(" , ").replace(Columns::UNNAMED, "");
                text += &format!(" giving {names}");
            }
        }
        text += &self.reading_clauses(sources.as_deref().unwrap_or_default());
        table.options.extra = text;

        if kind != "table" {
            table.kind = TableKind::View {
                is_materialized: kind == "materialized view",
                sources,
            };
        }
        if let Some(listed) = listed {
            let names = listed.into_iter().map(|column| column.name).collect();
            columns = self.model.renamed_columns(&columns, names);
        }
        for name in &mut columns.names {
            if name.is_empty() {
                *name = Columns::UNNAMED.into();
            }
        }
        add_untyped_columns(table, columns);
        Some(())
    }

    /// The search path settles which tables a query means, so those from other schemas are named.
    fn reading_clauses(&self, sources: &[Name]) -> String {
        let home = self.model.home();
        let mut text = String::new();
        for source in sources {
            if source.namespace.as_deref() != Some(home) {
                text += &format!(" reading {}", source.canonical(home));
            }
        }
        text
    }
}

/// Whether any select list in the query has a `*`, even that of a subquery.
fn has_star(query: Cursor<'_>) -> bool {
    query.tokens.array_windows().any(|[before, token]| {
        token.is("*") && before.is_any(&["select", "distinct", "all", ",", "."])
    })
}
