//! `DROP`.

use planc_syntax::diagnostic::Code;
use planc_syntax::source::Span;

use crate::analyze::analysis::Analysis;
use crate::analyze::catalog::{Catalog, Lookup};
use crate::analyze::journal::Change;
use crate::analyze::uncertainty::Effects;
use crate::schema::{Certainty, Name, Table, TableKind, signature};
use crate::text::{Cursor, Engine, Qualified, mentions};

impl Analysis<'_> {
    pub(super) fn drop(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        let Some(kind) = rest.eat_any(&super::KINDS) else {
            return self.nameless(rest);
        };
        rest.eat("concurrently");
        let may_be_missing = rest.eat("if exists");
        let cascades = self.engine() == Engine::Postgres && rest.tokens.last()?.is("cascade");
        if ["trigger", "policy", "rule"].contains(&kind) {
            return self.drop_attachment(kind, rest, may_be_missing);
        }

        let items: Vec<_> = rest
            .items()
            .map(|mut item| Some((item.qualified()?, item.group())))
            .collect::<Option<_>>()?;
        // All are looked up first, since dropping one may take another with it.
        let found: Vec<_> = items
            .iter()
            .map(|(written, _)| match kind {
                "table" | "view" | "materialized view" | "sequence" => {
                    self.table(written, may_be_missing)
                }
                "index" => self.index(written, may_be_missing),
                _ => Lookup::Missing,
            })
            .collect();
        if kind == "table" && !cascades && self.engine() == Engine::Postgres {
            self.check_references(items.iter().map(|(written, _)| written).collect());
        }
        for ((written, arguments), found) in items.iter().zip(found) {
            let (name, span) = (&written.last.name, self.span(written.range()));
            match (kind, found) {
                ("index", Lookup::Found(table)) => {
                    let mut table = Table::clone(&self.catalog.schema.tables[&table.name]);
                    table.indexes.retain(|index| index.name != *name);
                    self.catalog.put(table);
                    self.catalog.uncertainty.has_lost_keys |= cascades;
                    self.note((name.clone(), None), Change::Dropped, span);
                }
                (_, Lookup::Found(table)) => self.drop_table(&table.name, span, cascades),
                (_, Lookup::Doubtful) => {
                    // Its indexes, and the views that read it, go too. The model cannot tell which those are.
                    self.doubt(Effects {
                        removes: cascades,
                        ..Effects::naming([name.clone()])
                    });
                    self.keep_outside_model(self.whole);
                }
                ("schema", _) => self.drop_namespace(name, span),
                ("function" | "procedure" | "aggregate" | "type" | "domain" | "extension", _) => {
                    self.drop_object(kind, written, *arguments, cascades)
                }
                _ => {}
            }
        }
        Some(())
    }

    /// PostgreSQL keeps a table that a foreign key of another one leads to.
    fn check_references(&mut self, dropped: Vec<&Qualified>) {
        let Catalog {
            uncertainty,
            schema,
            session,
            ..
        } = &*self.catalog;
        if uncertainty.has_lost_keys || session.is_path_unknown {
            return;
        }
        let names: Vec<Name> = dropped
            .iter()
            .map(|written| self.catalog.resolve(written))
            .collect();
        let is_sure = |table: &Table| {
            table.certainty == Certainty::Exact
                && table.parents.is_empty()
                && !uncertainty.may_be_gone(&table.name.name, table.span)
        };
        let mut errors = Vec::new();
        for other in schema
            .tables
            .values()
            .filter(|other| !names.contains(&other.name) && is_sure(other))
        {
            for constraint in &other.constraints {
                let crate::schema::ConstraintKind::ForeignKey(key) = &constraint.rule else {
                    continue;
                };
                if let Some(at) = names.iter().position(|name| {
                    *name == key.table
                        && schema.tables.get(name).is_some_and(|table| is_sure(table))
                }) {
                    let message = format!(
                        "`{}` cannot be dropped while `{}` refers to it",
                        dropped[at], other.name.name
                    );
                    errors.push(
                        self.error(Code::DependentObject, dropped[at].range(), message)
                            .related(constraint.span, "this foreign key"),
                    );
                }
            }
        }
        errors
            .into_iter()
            .take(1)
            .for_each(|error| self.report(error));
    }

    fn drop_table(&mut self, name: &Name, span: Span, cascades: bool) {
        self.check_idle_pragma(name);
        let Some(table) = self.catalog.schema.tables.remove(name) else {
            return;
        };
        let lost = table
            .plain_index_names()
            .map(|index| index.name)
            .chain([name.name.as_str()]);
        lost.for_each(|lost| self.note((lost.into(), None), Change::Dropped, span));
        if self.engine() == Engine::Sqlite {
            // Its views stay, and will read whatever table next has its name.
            return;
        }
        let dependents = self
            .catalog
            .schema
            .tables
            .values()
            .filter(|other| other.reads(name) || other.parents.contains(name));
        let is_taken_along =
            |other: &&std::rc::Rc<Table>| cascades || other.kind == TableKind::Partition;
        for dependent in dependents
            .filter(is_taken_along)
            .map(|other| other.name.clone())
            .collect::<Vec<_>>()
        {
            self.drop_table(&dependent, span, cascades);
        }
        if cascades {
            let keep = |other: &mut Table| {
                other.constraints.retain(|constraint| !matches!(&constraint.rule, crate::schema::ConstraintKind::ForeignKey(key) if key.table == *name))
            };
            self.catalog.update_all(|other| other.refers_to(name), keep);
            self.cascade(&name.name, true);
        }
    }

    /// Casts doubt on whatever holds the name of something that was dropped with `CASCADE`.
    fn cascade(&mut self, name: &str, was_table: bool) {
        let has_it_as_type = |table: &Table| {
            table
                .columns
                .iter()
                .any(|column| mentions(&column.ty, name))
        };
        let holds_it = |table: &Table| {
            let is_unread_view = matches!(table.kind, TableKind::View { sources: None, .. });

            table
                .attachments
                .values()
                .any(|attachment| mentions(&attachment.sql, name))
                || has_it_as_type(table)
                || ((is_unread_view || !was_table) && mentions(&table.options.extra, name))
                || (!was_table && table.expressions().any(|expr| mentions(expr, name)))
        };
        let is_in_routine = self
            .catalog
            .schema
            .objects
            .values()
            .any(|object| mentions(&object.sql, name));
        if is_in_routine
            || self
                .catalog
                .schema
                .tables
                .values()
                .any(|table| holds_it(table))
        {
            let is_generated = |table: &Table| {
                table.columns.iter().any(|column| matches!(&column.value, Some(crate::schema::ColumnValue::Generated { expr, .. }) if mentions(expr, name)))
            };
            self.catalog.update_all(
                |table| has_it_as_type(table) || is_generated(table),
                |table| table.certainty = table.certainty.max(Certainty::Composed),
            );
            self.doubt(Effects {
                removes: true,
                ..Effects::default()
            });
            self.keep_outside_model(self.whole);
        }
    }

    fn drop_object(
        &mut self,
        kind: &'static str,
        written: &Qualified,
        arguments: Option<Cursor<'_>>,
        cascades: bool,
    ) {
        let mut names = self.catalog.candidates(written);
        names.push(Name {
            namespace: None,
            name: written.last.name.clone(),
        });
        let wanted = arguments.map(|arguments| signature(arguments, self.catalog.home()));
        let keys: Vec<_> = names
            .iter()
            .flat_map(|name| self.objects_named(kind, name))
            .collect();
        match keys
            .iter()
            .find(|(.., own)| wanted.as_ref().is_none_or(|wanted| wanted == own))
        {
            Some(key) => drop(self.catalog.schema.objects.remove(key)),
            // It may be one of them, with its types spelt in a way that the model does not know.
            None if !keys.is_empty() => self.keep_outside_model(self.whole),
            None => drop(
                names
                    .iter()
                    .filter(|_| kind == "type")
                    .find_map(|name| self.catalog.schema.enums.remove(name)),
            ),
        }
        if cascades && kind == "extension" {
            self.doubt(Effects {
                removes: true,
                composes_columns: true,
                ..Effects::default()
            });
        } else if cascades {
            self.cascade(&written.last.name, false);
        }
    }

    fn drop_namespace(&mut self, namespace: &str, span: Span) {
        let is_inside = |name: &Name| name.namespace.as_deref() == Some(namespace);
        let schema = &mut self.catalog.schema;
        schema.namespaces.remove(namespace);
        let has_objects = schema
            .enums
            .keys()
            .chain(schema.objects.keys().map(|(_, name, _)| name))
            .any(is_inside);
        schema.enums = schema
            .enums
            .clone()
            .into_iter()
            .filter(|(name, _)| !is_inside(name))
            .collect();
        schema.objects = schema
            .objects
            .clone()
            .into_iter()
            .filter(|((_, name, _), _)| !is_inside(name))
            .collect();
        for table in schema
            .tables
            .keys()
            .filter(|name| is_inside(name))
            .cloned()
            .collect::<Vec<_>>()
        {
            self.drop_table(&table, span, true);
        }
        if has_objects {
            self.doubt(Effects {
                removes: true,
                composes_columns: true,
                ..Effects::default()
            });
        }
    }

    fn drop_attachment(
        &mut self,
        kind: &'static str,
        mut rest: Cursor<'_>,
        may_be_missing: bool,
    ) -> Option<()> {
        let written = rest.qualified()?;
        let owner = match rest.eat("on") {
            true => self.table(&rest.qualified()?, may_be_missing),
            false => self
                .catalog
                .trigger_owner(&written)
                .map_or(Lookup::Missing, Lookup::Found),
        };
        if let Lookup::Found(table) = owner {
            let mut table = Table::clone(&table);
            table.attachments.remove(&(kind, written.last.name));
            self.catalog.put(table);
        }
        Some(())
    }
}
