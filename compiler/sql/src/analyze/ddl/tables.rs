//! `CREATE TABLE`, and the other things that have columns.

use planc_syntax::diagnostic::{Code, Diagnostic};

use super::{Holder, Modifiers};
use crate::analyze::analysis::Analysis;
use crate::analyze::catalog::{Columns, Lookup};
use crate::analyze::journal::Change;
use crate::analyze::uncertainty::Effects;
use crate::schema::{
    Certainty, Column, Constraint, ConstraintKind, Mentions, Name, Reader, Table, TableKind,
};
use crate::text::{Cursor, Engine, Qualified};

impl Analysis<'_> {
    pub(super) fn create_relation(
        &mut self,
        kind: &str,
        modifiers: &Modifiers,
        mut rest: Cursor<'_>,
    ) -> Option<()> {
        let may_exist = rest.eat("if not exists");
        let written = rest.qualified()?;
        let name = self.catalog.new_name(&written, modifiers.is_temporary);
        self.check_namespace(&written);
        // With two definitions in play, either may be the one that counts.
        let is_contested = match (
            self.holder(&name, &written, may_exist || modifiers.replaces),
            may_exist,
        ) {
            (Some(Holder::Sure), true) => return Some(()),
            (Some(Holder::Doubtful), true) => true,
            (None, true) => self
                .catalog
                .uncertainty
                .may_exist(&name.name, self.catalog.table_names(&written)),
            (holder, false) => holder == Some(Holder::Sure) && !modifiers.replaces,
        };

        let mut table = Table::new(name.clone(), self.span(written.range()), TableKind::Table);
        let mut mentions = Mentions::default();
        table.options.is_unlogged = modifiers.is_unlogged;
        let has_query = { rest }.until(&["as"]).tokens.len() < rest.tokens.len();
        match kind {
            "table" if !has_query => self.table_body(&mut table, rest, &mut mentions)?,
            "table" | "view" | "materialized view" => {
                self.query_body(&mut table, kind, modifiers, rest)?
            }
            _ => {
                table.kind = if kind == "sequence" {
                    TableKind::Sequence
                } else {
                    TableKind::Virtual
                };
                (table.certainty, table.options.extra) = (Certainty::Unknown, rest.normalized());
            }
        }
        if let Some(old) = self
            .catalog
            .schema
            .tables
            .get(&name)
            .filter(|_| modifiers.replaces || is_contested)
        {
            (table.attachments, table.comment) = (old.attachments.clone(), old.comment.clone());
            table.indexes.extend(old.indexes.iter().cloned());
        }
        table.certainty = if is_contested {
            Certainty::Unknown
        } else {
            table.certainty
        };
        self.catalog.put(table.clone());
        // If the table is there already, the engine does not look at the rest.
        if !(may_exist && is_contested) {
            self.check_mentions(&table, mentions);
        }
        self.note_made(&name.name, table.span);
        table.columns.iter().for_each(|column| {
            self.note(
                (name.name.clone(), Some(column.name.clone())),
                Change::Added,
                column.span,
            )
        });
        // These may go without a word.
        if rest.has("on commit drop")
            || (modifiers.is_temporary && !table.parents.is_empty())
            || rest.has("owned by")
        {
            self.doubt(Effects::naming([name.name]));
        }
        Some(())
    }

    fn check_namespace(&mut self, written: &Qualified) {
        let Some(namespace) = written.qualifier.as_ref().filter(|namespace| {
            self.engine() == Engine::Postgres && !namespace.name.starts_with("pg_")
        }) else {
            return;
        };
        let known: Vec<&str> = self
            .catalog
            .schema
            .namespaces
            .keys()
            .map(String::as_str)
            .chain(["public"])
            .collect();
        if !self.catalog.has_namespace(&namespace.name)
            && !self
                .catalog
                .uncertainty
                .may_exist(&namespace.name, known.iter().copied())
        {
            let error = self.error(
                Code::UnknownTable,
                namespace.range.clone(),
                format!("there is no schema `{}`", namespace.name),
            );
            self.report(error.suggest(&namespace.name, known));
        }
    }

    fn table_body(
        &mut self,
        table: &mut Table,
        mut rest: Cursor<'_>,
        mentions: &mut Mentions,
    ) -> Option<()> {
        if rest.eat("partition of") {
            table.kind = TableKind::Partition;
            self.add_parent(table, &rest.qualified()?);
        }
        let mut constraints = Vec::new();
        let mut extra = Vec::new();
        for mut item in rest
            .group()
            .or((table.kind == TableKind::Partition).then(|| rest.take(0)))?
            .items()
        {
            if item.is_at("like") && self.engine() == Engine::Postgres {
                extra.push(item.normalized());
                item.take(1);
                self.copy_columns(table, &item.qualified()?);
            } else if Reader::is_constraint(item) && item.has("(") {
                constraints.push(self.read(|reader| reader.constraint(item), mentions)?);
            } else if Reader::is_constraint(item) || table.kind == TableKind::Partition {
                extra.push(item.normalized());
            } else {
                let (column, own) = self.read(|reader| reader.column(item), mentions)?;
                self.add_column(table, column);
                constraints.extend(own);
            }
        }
        while !rest.is_empty() {
            match rest.eat_any(&["inherits", "partition by", "without rowid", "strict", ","]) {
                Some("inherits") => rest
                    .group()?
                    .items()
                    .filter_map(|mut parent| parent.qualified())
                    .for_each(|parent| self.add_parent(table, &parent)),
                Some("partition by") => {
                    let (strategy, key) = (rest.ident()?.name, rest.group()?);
                    table.options.partitioning = Some((
                        strategy,
                        self.read(|reader| Some(reader.key_parts(key)), mentions)?,
                    ));
                }
                Some("without rowid") => table.options.is_without_rowid = true,
                Some("strict") => table.options.is_strict = true,
                Some(_) => {}
                None => extra.push(rest.unit().normalized()),
            }
        }
        table.options.extra = extra.join(" ");
        constraints
            .into_iter()
            .for_each(|constraint| self.add_constraint(table, constraint));
        Some(())
    }

    pub(super) fn add_parent(&mut self, table: &mut Table, parent: &Qualified) {
        if !matches!(self.table(parent, false), Lookup::Found(_)) {
            table.certainty = Certainty::Unknown;
        }
        table.parents.push(self.catalog.resolve(parent));
        self.catalog.uncertainty.has_unnamed_indexes = true;
    }

    fn copy_columns(&mut self, table: &mut Table, source: &Qualified) {
        // It may also be a composite type.
        match self.table(
            source,
            self.catalog
                .schema
                .objects
                .keys()
                .any(|(_, name, _)| name.name == source.last.name),
        ) {
            Lookup::Found(source) if source.parents.is_empty() => {
                table.certainty = table.certainty.max(source.certainty);
                table.columns.extend(source.columns.iter().cloned());
            }
            Lookup::Found(source) => take_columns(table, self.catalog.columns(&source)),
            _ => table.certainty = Certainty::Unknown,
        }
        self.catalog.uncertainty.has_unnamed_indexes = true;
    }

    /// `[(columns)] … AS query [WITH …]`
    fn query_body(
        &mut self,
        table: &mut Table,
        kind: &str,
        modifiers: &Modifiers,
        mut rest: Cursor<'_>,
    ) -> Option<()> {
        table.options.extra = modifiers
            .others
            .iter()
            .fold(rest.normalized(), |text, modifier| {
                format!("{modifier} {text}")
            });
        let names = rest.idents();
        rest.until(&["as"]);
        rest.eat("as").then_some(())?;
        let query = rest.until(&[
            "with data",
            "with no data",
            "with check option",
            "with local check option",
            "with cascaded check option",
        ]);
        let (findings, reads) = (self.verdict.findings.len(), self.verdict.reads.len());
        let found = if modifiers.others.contains(&"recursive") {
            None
        } else {
            self.query(query)
        };
        let sources: Vec<Name> = self
            .verdict
            .reads
            .drain(reads..)
            .map(|(name, _)| name)
            .collect();
        let has_star = query.tokens.windows(2).any(|pair| {
            pair[1].is("*") && pair[0].is_any(&["select", "distinct", "all", ",", "."])
        });
        let is_understood = found.is_some();
        let mut columns = found.unwrap_or(Columns::unknown());
        // SQLite reads a view's query when the view is used, and so sees the tables as they are then.
        if kind == "view" && self.engine() == Engine::Sqlite {
            if self.verdict.findings.len() > findings {
                self.skip("SQLite looks into a view only when it is used");
            }
            self.verdict.findings.truncate(findings);
            columns.certainty = if has_star {
                Certainty::Unknown
            } else {
                columns.certainty
            };
        } else if has_star {
            table.options.extra += &format!(
                " giving {}",
                columns.names.join(" , ").replace(Columns::UNNAMED, "")
            );
        }
        // Which tables the query means is settled now, too.
        for source in sources
            .iter()
            .filter(|source| source.namespace.as_deref() != Some(self.catalog.home()))
        {
            table.options.extra += &format!(" reading {}", source.canonical(self.catalog.home()));
        }
        if kind != "table" {
            table.kind = TableKind::View {
                is_materialized: kind != "view",
                sources: is_understood.then_some(sources),
            };
        }
        if let Some(names) = names {
            let is_whole = columns.count() == Some(names.len()) || self.engine() == Engine::Sqlite;
            columns = Columns {
                names: names.into_iter().map(|name| name.name).collect(),
                certainty: if is_whole {
                    Certainty::Exact
                } else {
                    Certainty::Unknown
                },
            };
        }
        // The engine names what the query leaves unnamed.
        columns
            .names
            .iter_mut()
            .filter(|name| name.is_empty())
            .for_each(|name| *name = Columns::UNNAMED.into());
        take_columns(table, columns);
        Some(())
    }

    pub(super) fn add_column(&mut self, table: &mut Table, column: Column) {
        let may_be_gone = self
            .catalog
            .columns(table)
            .may_lack(&column.name, &self.catalog.uncertainty);
        match table.column_mut(&column.name) {
            Some(old) if may_be_gone => *old = column,
            Some(old) => {
                let error = Diagnostic::error(
                    Code::DuplicateObject,
                    column.span,
                    format!("column `{}` already exists", column.name),
                );
                self.report(error.related(old.span, "made here"));
            }
            None => table.columns.push(column),
        }
    }

    pub(super) fn add_constraint(&mut self, table: &mut Table, mut constraint: Constraint) {
        if self.engine() == Engine::Postgres {
            let in_schema = |name: &str| Name {
                name: name.into(),
                ..table.name.clone()
            };
            let own = |name: &str| {
                table
                    .constraints
                    .iter()
                    .find(|other| other.name.as_deref() == Some(name))
            };
            match &constraint.name {
                None => {
                    let is_free = |name: &String| {
                        own(name).is_none()
                            && self.catalog.index_at(&in_schema(name)).is_none_or(|found| {
                                found.table.name == table.name
                                    && table.indexes.iter().all(|index| index.name != *name)
                            })
                    };
                    constraint.name = (0..)
                        .map(|attempt| table.implicit_constraint_name(&constraint.rule, attempt))
                        .find(is_free);
                    constraint.is_name_implicit = true;
                }
                Some(name) => {
                    let sibling = own(name)
                        .filter(|other| {
                            !other.is_name_implicit && table.certainty == Certainty::Exact
                        })
                        .map(|other| other.span);
                    let index = self.catalog.index_at(&in_schema(name)).filter(|found| {
                        constraint.rule.key().is_some()
                            && !found.is_name_implicit
                            && (found.table.name != table.name
                                || table.indexes.iter().any(|index| index.name == *name))
                    });
                    // A foreign key also goes when what it points at is dropped with `CASCADE`.
                    let is_key = own(name).is_some_and(|other| {
                        matches!(other.rule, ConstraintKind::ForeignKey(_))
                            && self.catalog.uncertainty.has_lost_keys
                    });
                    if let Some(first) = sibling
                        .filter(|_| !is_key)
                        .or(index.map(|found| found.span))
                        .filter(|&first| !self.catalog.uncertainty.may_be_gone(name, first))
                    {
                        let error = Diagnostic::error(
                            Code::DuplicateObject,
                            constraint.span,
                            format!("`{name}` already exists"),
                        );
                        self.report(error.related(first, "made here"));
                    }
                    table
                        .constraints
                        .retain(|other| other.name != constraint.name);
                }
            }
        }
        table.constraints.push(constraint);
    }
}

fn take_columns(table: &mut Table, columns: Columns) {
    table.certainty = table.certainty.max(columns.certainty);
    table.columns.extend(
        columns
            .names
            .into_iter()
            .map(|name| Column::new(name, table.span, String::new())),
    );
}
