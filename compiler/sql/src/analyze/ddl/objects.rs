//! Routines, types, extensions, schemas, and what is attached to a table.

use std::rc::Rc;

use super::Modifiers;
use crate::analyze::analysis::Analysis;
use crate::analyze::catalog::Lookup;
use crate::analyze::session::NewEnumValue;
use crate::analyze::uncertainty::Effects;
use crate::schema::{Column, Definition, Enum, Name, Namespace, Table, signature};
use crate::text;
use crate::text::{Cursor, Engine, Token};

/// Extensions that make no table or view, and whose routines make none.
const PLAIN_EXTENSIONS: &str = "plpgsql pgcrypto uuid-ossp citext pg_trgm btree_gist btree_gin ltree hstore unaccent vector intarray \
    fuzzystrmatch tablefunc cube earthdistance moddatetime isn bloom pg_stat_statements";

impl Analysis<'_> {
    fn define(&mut self, key: (&'static str, Name, String), sql: String) {
        self.catalog.schema.objects.insert(
            key,
            Definition {
                span: self.sql.span(),
                sql,
            },
        );
    }

    pub(super) fn create_routine(
        &mut self,
        kind: &'static str,
        mut rest: Cursor<'_>,
    ) -> Option<()> {
        let name = self.catalog.new_name(&rest.qualified()?, false);
        let arguments = signature({ rest }.group()?, self.catalog.home());
        let effects = match self.whole.body() {
            Some(body) if self.whole.has_sql_body() => Effects::of_body(body),
            Some(_) if !rest.has("immutable") && !rest.has("stable") => Effects::opaque(),
            _ => Effects::of(rest),
        };
        // Which overload a call means is not worked out, so it may be any. Its own `SET` ends with it.
        let mut effects = Effects {
            sets_path: effects.sets_path && !rest.has("set search_path"),
            ..effects
        };
        let has_overloads = self
            .objects_named(kind, &name)
            .any(|(.., other)| other != arguments);
        self.catalog
            .routines
            .get(&name.name)
            .filter(|_| has_overloads)
            .inspect(|other| effects.merge_with_calls(other));
        self.catalog
            .routines
            .insert(name.name.clone(), Rc::new(effects));

        // The whole statement is normalized, because that alone shows which string is the body.
        let (whole, head) = (
            self.whole.normalized(),
            { self.whole }
                .take(self.whole.tokens.len() - rest.tokens.len())
                .normalized(),
        );
        self.define(
            (kind, name, arguments),
            whole[head.len()..].trim_start().to_owned(),
        );
        if kind != "aggregate" && !rest.has("plpgsql") && !rest.has("'plpgsql'") {
            self.skip("the checker does not look into the body of a routine");
        }
        Some(())
    }

    pub(super) fn objects_named(
        &self,
        kind: &'static str,
        name: &Name,
    ) -> impl Iterator<Item = (&'static str, Name, String)> + use<> {
        let following = self
            .catalog
            .schema
            .objects
            .range((kind, name.clone(), String::new())..)
            .map(|(key, _)| key);
        following
            .take_while(|key| key.0 == kind && key.1 == *name)
            .cloned()
            .collect::<Vec<_>>()
            .into_iter()
    }

    pub(super) fn create_type(&mut self, kind: &'static str, mut rest: Cursor<'_>) -> Option<()> {
        let written = rest.qualified()?;
        let (name, span) = (
            self.catalog.new_name(&written, false),
            self.span(written.range()),
        );
        if let Some(first) = self.catalog.schema.enums.get(&name) {
            self.duplicate("type", &name.name, written.range(), first.span);
        }
        if rest.eat("as enum") {
            let values = rest
                .group()?
                .items()
                .map(|value| value.tokens.iter().filter_map(Token::contents).collect())
                .collect();
            self.catalog.uncertainty.note_made(&name.name, span);
            self.catalog.schema.enums.insert(
                name.clone(),
                Enum {
                    name,
                    span,
                    values,
                    comment: None,
                },
            );
        } else {
            self.define((kind, name, String::new()), rest.normalized());
        }
        Some(())
    }

    pub(super) fn alter_type(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        let names = self.catalog.candidates(&rest.qualified()?);
        let Some(mut made) = names
            .iter()
            .find_map(|name| self.catalog.schema.enums.get(name))
            .cloned()
        else {
            return self.alter_object(rest);
        };
        let (old, strings) = (
            made.name.clone(),
            rest.tokens
                .iter()
                .filter_map(Token::contents)
                .collect::<Vec<_>>(),
        );
        match (
            rest.eat_any(&["add value", "rename value", "rename to"]),
            &strings[..],
        ) {
            (Some("add value"), [value, ..]) if made.values.contains(value) => {}
            (Some("add value"), [value, neighbour @ ..]) => {
                let place = made
                    .values
                    .iter()
                    .position(|own| neighbour.contains(own))
                    .map(|at| at + usize::from(rest.has("after")));
                made.values
                    .insert(place.unwrap_or(made.values.len()), value.clone());
                // PostgreSQL 17 allows its use if the type is as new as the value.
                let is_new = made.span.file == self.sql.span().file
                    && self.catalog.settings.major.is_none_or(|major| major >= 17);
                if !(is_new
                    || rest.is_at("if not exists")
                        && self.catalog.uncertainty.may_be_gone(&old.name, made.span))
                {
                    self.catalog.session.new_values.push(NewEnumValue {
                        ty: old.clone(),
                        value: value.clone(),
                        span: self.sql.span(),
                    });
                }
            }
            (Some("rename value"), [from, to]) => made
                .values
                .iter_mut()
                .filter(|value| *value == from)
                .for_each(|value| *value = to.clone()),
            (Some("rename to"), _) => {
                made.name.name = rest.ident()?.name;
                let rename =
                    |column: &mut Column| text::rename(&mut column.ty, &old.name, &made.name.name);
                let is_used = |table: &Table| {
                    table
                        .columns
                        .iter()
                        .any(|column| column.ty.contains(&old.name))
                };
                self.catalog
                    .update_all(is_used, |table| table.columns.iter_mut().for_each(rename));
            }
            _ => return self.alter_object(rest),
        }
        self.catalog.schema.enums.remove(&old);
        self.catalog.schema.enums.insert(made.name.clone(), made);
        Some(())
    }

    /// A change to something of which the model keeps only the SQL.
    pub(super) fn alter_object(&mut self, rest: Cursor<'_>) -> Option<()> {
        if rest.has("rename to") || rest.has("set schema") {
            let old = { self.whole }
                .until(&["(", "rename", "set"])
                .names()
                .last()?;
            let effects = self.catalog.routines.get(&old).cloned();
            self.catalog
                .routines
                .extend(rest.names().last().zip(effects));
            self.doubt(Effects::naming([old]));
        }
        self.keep_outside_model(self.whole);
        Some(())
    }

    pub(super) fn create_extension(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        rest.eat("if not exists");
        let name = rest.ident()?.name;
        if PLAIN_EXTENSIONS
            .split_whitespace()
            .all(|plain| plain != name)
        {
            self.doubt(Effects {
                composes_names: true,
                ..Effects::default()
            });
            self.catalog.uncertainty.has_foreign_routines = true;
        }
        rest.eat("with");
        let key = (
            "extension",
            Name {
                namespace: None,
                name,
            },
            String::new(),
        );
        if !self.catalog.schema.objects.contains_key(&key) {
            self.define(key, rest.normalized());
        }
        Some(())
    }

    pub(super) fn create_namespace(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        let may_exist = rest.eat("if not exists");
        let is_owned = rest.eat("authorization");
        let name = rest.ident()?;
        match self.catalog.schema.namespaces.get(&name.name) {
            Some(_) if may_exist => {}
            Some(first) => self.duplicate("schema", &name.name, name.range, first.span),
            None => {
                self.catalog
                    .uncertainty
                    .note_made(&name.name, self.span(name.range.clone()));
                let namespace = Namespace {
                    name: name.name.clone(),
                    span: self.span(name.range),
                    comment: None,
                };
                self.catalog.schema.namespaces.insert(name.name, namespace);
            }
        }
        if is_owned || !rest.is_empty() {
            rest.until(&["create"]);
            self.doubt(Effects::of(rest));
            self.keep_outside_model(self.whole);
        }
        Some(())
    }

    pub(super) fn create_attachment(
        &mut self,
        kind: &'static str,
        modifiers: &Modifiers,
        mut rest: Cursor<'_>,
    ) -> Option<()> {
        let may_exist = rest.eat("if not exists");
        let written = rest.qualified()?;
        let head = rest.until(&[if kind == "rule" { "to" } else { "on" }]);
        rest.take(1);
        let found = self.table(&rest.qualified()?, false);
        let Some(mut table) = self.subject(found, false) else {
            return Some(());
        };
        let key = (kind, written.last.name.clone());

        let owner = if self.engine() == Engine::Sqlite {
            self.catalog
                .trigger_owner(&written)
                .filter(|owner| owner.name.namespace == table.name.namespace)
        } else {
            Some(Rc::new(table.clone()))
        };
        match owner.as_ref().and_then(|owner| owner.attachments.get(&key)) {
            Some(_) if may_exist => return Some(()),
            Some(first) if !modifiers.replaces && !modifiers.is_temporary => {
                self.duplicate(kind, &key.1, written.range(), first.span)
            }
            _ => {}
        }
        if self.engine() == Engine::Postgres {
            let mut columns = head;
            columns.until(&["update of"]);
            if columns.eat("update of") {
                let named: Vec<_> = columns
                    .until(&["or"])
                    .items()
                    .filter_map(|mut item| item.ident())
                    .collect();
                self.columns_of(&table, &named);
            }
        }
        match kind {
            "policy" => self.check_policy(&table, rest),
            "rule" => drop(self.skip("the checker does not look into a rule")),
            _ => {}
        }

        let mut parts = vec![
            modifiers.others.join(" "),
            head.normalized(),
            rest.until(&["execute procedure"]).normalized(),
        ];
        parts.extend(
            rest.eat("execute procedure")
                .then(|| format!("execute function {}", rest.normalized())),
        );
        let sql = parts
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join(" ");
        self.catalog
            .uncertainty
            .note_made(&key.1, self.span(written.range()));
        // A temporary trigger ends with its session, and is no part of the schema.
        if !modifiers.is_temporary {
            table.attachments.insert(
                key,
                Definition {
                    span: self.span(written.range()),
                    sql,
                },
            );
            self.catalog.put(table);
        }
        Some(())
    }

    fn check_policy(&mut self, table: &Table, mut rest: Cursor<'_>) {
        while !rest.is_empty() {
            rest.until(&["("]);
            rest.group()
                .inspect(|condition| self.expression(condition.range(), table));
        }
    }

    pub(super) fn alter_attachment(
        &mut self,
        kind: &'static str,
        mut rest: Cursor<'_>,
    ) -> Option<()> {
        let (name, _, on) = (rest.ident()?.name, rest.eat("on"), rest.qualified()?);
        let Lookup::Found(table) = self.table(&on, false) else {
            return None;
        };
        let mut table = Rc::unwrap_or_clone(table);
        match table
            .attachments
            .remove(&(kind, name))
            .filter(|_| rest.eat("rename to"))
        {
            Some(definition) => {
                table
                    .attachments
                    .insert((kind, rest.ident()?.name), definition);
                self.catalog.put(table);
            }
            None => {
                self.check_policy(&table, rest);
                self.keep_outside_model(self.whole);
            }
        }
        Some(())
    }
}
