//! Statements that only mention tables: comments, grants and maintenance.

use crate::analyze::analysis::Analysis;
use crate::analyze::catalog::Lookup;
use crate::schema::Table;
use crate::text::{Cursor, Engine, Qualified};

impl Analysis<'_> {
    pub(super) fn comment(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        if let Some(kind) = rest.eat_any(&["schema", "type", "constraint"]) {
            if self.other_comment(kind, rest).is_none() {
                self.keep_outside_model(self.whole);
            }
            return Some(());
        }
        let kind = rest.eat_any(&[
            "table",
            "view",
            "materialized view",
            "sequence",
            "column",
            "index",
        ]);
        let mut parts = rest.dotted();
        let column = parts.pop_if(|_| kind == Some("column"));
        let found = match (kind, Qualified::from_parts(parts)) {
            (Some("index"), Some(written)) => Some((self.index(&written, false), written)),
            // A composite type has columns too.
            (Some(_), Some(written)) => Some((
                self.table(
                    &written,
                    self.catalog
                        .schema
                        .objects
                        .keys()
                        .any(|(_, name, _)| name.name == written.last.name),
                ),
                written,
            )),
            _ => None,
        };
        if let Some((Lookup::Found(table), written)) = found {
            self.columns_of(&table, &column);
            let mut table = Table::clone(&table);
            let slot = match (kind, &column) {
                (_, Some(column)) => table
                    .column_mut(&column.name)
                    .map(|column| &mut column.comment),
                (Some("index"), _) => table
                    .indexes
                    .iter_mut()
                    .find(|index| index.name == written.last.name)
                    .map(|index| &mut index.comment),
                _ => Some(&mut table.comment),
            };
            if let (Some(slot), [_, text]) = (slot, rest.tokens) {
                *slot = text.contents();
                self.catalog.put(table);
                return Some(());
            }
        }
        self.keep_outside_model(self.whole);
        Some(())
    }

    /// `None` if the model does not hold the object.
    fn other_comment(&mut self, kind: &str, mut rest: Cursor<'_>) -> Option<()> {
        let written = rest.qualified()?;
        let on = if rest.eat("on") {
            rest.qualified()
        } else {
            None
        };
        let ([_, text], name) = (rest.tokens, &written.last.name) else {
            return None;
        };
        match (kind, on) {
            ("schema", _) => {
                self.catalog.schema.namespaces.get_mut(name)?.comment = text.contents()
            }
            ("type", _) => {
                let name = self
                    .catalog
                    .candidates(&written)
                    .into_iter()
                    .find(|name| self.catalog.schema.enums.contains_key(name))?;
                self.catalog.schema.enums.get_mut(&name)?.comment = text.contents();
            }
            (_, on) => {
                let Lookup::Found(table) = self.table(&on?, false) else {
                    return None;
                };
                let mut table = Table::clone(&table);
                table
                    .constraints
                    .iter_mut()
                    .find(|constraint| constraint.name.as_ref() == Some(name))?
                    .comment = text.contents();
                self.catalog.put(table);
            }
        }
        Some(())
    }

    /// Some statements act on the tables that exist by then, or on those that do not yet.
    pub(super) fn note_existing_tables(&mut self) {
        let names: Vec<String> = self
            .catalog
            .schema
            .tables
            .keys()
            .map(|name| name.canonical(self.catalog.home()))
            .collect();
        self.catalog
            .schema
            .rest
            .push_back(format!("given {}", names.join(" , ")));
    }

    pub(super) fn grant(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        const OTHERS: &[&str] = &[
            "all",
            "schema",
            "database",
            "function",
            "procedure",
            "routine",
            "type",
            "domain",
            "language",
            "foreign",
            "large",
            "tablespace",
            "parameter",
        ];
        self.keep_outside_model(self.whole);
        if rest.has("on all") {
            self.note_existing_tables();
        }
        let mut privileges = rest.until(&["on"]);
        if rest.eat("on") && !rest.is_at_any(OTHERS) {
            rest.eat_any(&["table", "sequence"]);
            privileges.until(&["("]);
            let columns = privileges.idents().unwrap_or_default();
            for mut item in rest.until(&["to", "from"]).items() {
                self.table_and_columns(&item.qualified()?, &columns);
            }
        }
        Some(())
    }

    pub(in crate::analyze) fn maintenance(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        let verb = rest.ident()?.name;
        // SQLite's take a schema, a table, an index or a collation alike.
        if self.engine() == Engine::Sqlite {
            return rest.is_empty().then_some(());
        }
        if verb == "copy"
            && let Some(query) = rest.group()
        {
            return self.query(query).map(drop);
        }
        rest.group();
        let mut kind = None;
        let words = [
            "table",
            "index",
            "schema",
            "database",
            "system",
            "materialized view",
            "concurrently",
            "full",
            "freeze",
            "verbose",
            "analyze",
            "binary",
        ];
        while let Some(word) = rest.eat_any(&words) {
            kind = kind.or(Some(word));
        }
        for mut item in rest
            .until(&[
                "from", "to", "in", "with", "restart", "continue", "order", "limit", "union",
            ])
            .items()
        {
            item.eat("only");
            let written = item.qualified()?;
            match kind {
                Some("schema" | "database" | "system") => {}
                Some("index") => drop(self.index(&written, false)),
                _ => self.table_and_columns(&written, &item.idents().unwrap_or_default()),
            }
        }
        Some(())
    }
}
