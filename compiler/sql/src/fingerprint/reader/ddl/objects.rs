//! Routines, extensions and schemas.

use std::rc::Rc;

use crate::fingerprint::reader::effects::Effects;
use crate::fingerprint::reader::statement::Reading;
use crate::schema::{Definition, Name, Namespace, signature};
use crate::text::Cursor;

/// Extensions that are taken to make no table or view, and whose routines make none.
const PLAIN_EXTENSIONS: &[&str] = &[
    "plpgsql",
    "pgcrypto",
    "uuid-ossp",
    "citext",
    "pg_trgm",
    "btree_gist",
    "btree_gin",
    "ltree",
    "hstore",
    "unaccent",
    "vector",
    "intarray",
    "fuzzystrmatch",
    "tablefunc",
    "cube",
    "earthdistance",
    "moddatetime",
    "isn",
    "bloom",
    "pg_stat_statements",
];

/// An object's kind, its name, and its signature if it is a routine.
pub(super) type ObjectKey = (&'static str, Name, String);

impl Reading<'_> {
    pub(super) fn define(&mut self, key: ObjectKey, sql: String) {
        let span = self.sql.span();
        self.model
            .schema
            .objects
            .insert(key, Definition { span, sql });
    }

    /// The objects of one kind and name, in the order of their signatures.
    pub(super) fn objects_named(&self, kind: &'static str, name: &Name) -> Vec<ObjectKey> {
        let first = (kind, name.clone(), String::new());
        let following = self.model.schema.objects.range(first..);
        following
            .map(|(key, _)| key.clone())
            .take_while(|(other_kind, other_name, _)| *other_kind == kind && other_name == name)
            .collect()
    }

    pub(super) fn create_routine(
        &mut self,
        kind: &'static str,
        mut rest: Cursor<'_>,
    ) -> Option<()> {
        let name = self.model.new_name(&rest.qualified()?, false);
        let mut ahead = rest;
        let arguments = signature(ahead.group()?, self.model.home());

        // Which overload a call means is not worked out, so it may be any.
        let mut effects = self.routine_effects(rest);
        let namesakes = self.objects_named(kind, &name);
        if namesakes.iter().any(|(_, _, other)| *other != arguments)
            && let Some(overloads) = self.model.routines.get(&name.name)
        {
            effects.merge_with_calls(overloads);
        }
        self.model
            .routines
            .insert(name.name.clone(), Rc::new(effects));

        // The whole statement is normalized, because that alone shows which string is the body.
        let text = self.whole.normalized();
        let mut whole = self.whole;
        let head = whole.take_up_to(rest).normalized();
        let sql = text[head.len()..].trim_start().to_owned();
        self.define((kind, name, arguments), sql);
        Some(())
    }

    /// What calling a routine may do. `definition` is what follows its name.
    fn routine_effects(&self, definition: Cursor<'_>) -> Effects {
        let mut effects = match self.whole.body() {
            Some(body) if self.whole.has_sql_body() => Effects::of_body(body),
            Some(_) if !definition.has("immutable") && !definition.has("stable") => {
                Effects::opaque()
            }
            _ => Effects::of(definition),
        };
        // The routine's own `SET` ends with it.
        if definition.has("set search_path") {
            effects.sets_path = false;
        }
        effects
    }

    /// A change to something of which the model keeps only the text.
    pub(super) fn alter_object(&mut self, rest: Cursor<'_>) -> Option<()> {
        if rest.has("rename to") || rest.has("set schema") {
            let mut whole = self.whole;
            let old = whole.until(&["(", "rename", "set"]).names().last()?;
            if let Some(effects) = self.model.routines.get(&old).cloned()
                && let Some(new) = rest.names().last()
            {
                self.model.routines.insert(new, effects);
            }
            self.doubt(Effects::naming([old]));
        }
        self.keep_as_text();
        Some(())
    }

    pub(super) fn create_extension(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        rest.eat("if not exists");
        let name = rest.ident()?.name;
        if !PLAIN_EXTENSIONS.contains(&name.as_str()) {
            self.doubt(Effects {
                composes_names: true,
                ..Effects::default()
            });
            self.model.uncertainty.has_foreign_routines = true;
        }
        rest.eat("with");
        let name = Name {
            namespace: None,
            name,
        };
        let key = ("extension", name, String::new());
        if !self.model.schema.objects.contains_key(&key) {
            self.define(key, rest.normalized());
        }
        Some(())
    }

    pub(super) fn create_namespace(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        rest.eat("if not exists");
        let is_named_after_owner = rest.eat("authorization");
        let written = rest.ident()?;
        if !self.model.schema.namespaces.contains_key(&written.name) {
            let namespace = Namespace {
                name: written.name.clone(),
                span: self.span(written.range),
                comment: None,
            };
            self.model
                .uncertainty
                .note_made(&written.name, namespace.span);
            self.model.schema.namespaces.insert(written.name, namespace);
        }
        // The statement may give the schema an owner, and make objects in it.
        if is_named_after_owner || !rest.is_empty() {
            rest.until(&["create"]);
            self.doubt(Effects::of(rest));
            self.keep_as_text();
        }
        Some(())
    }
}
