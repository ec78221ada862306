//! Schemas, extensions, and the objects of which only the name is kept.

use super::objects::Located;
use crate::analyze::analyzer::Analyzer;
use crate::analyze::changes::Claim;
use crate::analyze::doubt::Doubt;
use crate::analyze::finding::Mistake;
use crate::ast::{
    CreateExtension, CreateOther, CreateSchema, Ident, ObjectKind, Persistence, Range, Statement,
    StatementKind,
};
use crate::builtins;
use crate::catalog::{Class, Definition, Dependency, Id};

impl Analyzer<'_> {
    pub(super) fn create_schema(&mut self, statement: &CreateSchema, range: &Range) -> Option<()> {
        let session = &self.db.session;
        let of_user = Ident {
            name: session
                .role
                .as_ref()
                .unwrap_or(&self.db.settings.user)
                .clone(),
            is_quoted: true,
            range: range.clone(),
        };
        let name = statement.name.as_ref().unwrap_or(&of_user);
        match self
            .catalog()
            .find(Id::DATABASE, Class::Schema, &name.name)
            .cloned()
        {
            Some(old) if self.db.is_sure(&old) && old.span.is_some() => {
                if !statement.if_not_exists {
                    self.report_duplicate(&old, &name.range);
                }
            }
            // It keeps the objects that the catalog has put there.
            Some(old) => {
                let span = Some(self.span(&name.range));
                self.edit(old.id, |schema| {
                    schema.is_doubtful = false;
                    schema.span = span;
                });
            }
            None => {
                self.create(self.draft(Id::DATABASE, &name.name, &name.range, Definition::Schema));
            }
        }
        let mut elements: Vec<&Statement> = statement.elements.iter().collect();
        elements.sort_by_key(|element| order_in_schema(&element.kind));
        self.db.session.search_path.insert(0, name.name.clone());
        for element in elements {
            self.statement(element);
        }
        self.db.session.search_path.remove(0);
        self.db.touch();
        Some(())
    }

    pub(super) fn create_extension(&mut self, statement: &CreateExtension) -> Option<()> {
        let name = &statement.name;
        if let Some(old) = self.db.extension(&name.name).cloned() {
            if self.db.is_sure(&old) && !statement.if_not_exists {
                self.report_duplicate(&old, &name.range);
            }
            if self.db.is_sure(&old) || statement.if_not_exists {
                return Some(());
            }
            self.db.catalog.remove(old.id);
        }
        let schema = match &statement.schema {
            Some(schema) => self.schema(schema).map(|schema| schema.id),
            None if self.db.session.is_path_unknown || self.db.is_path_partial() => None,
            None => self.db.search_path().next(),
        };
        self.install(name, schema, statement.cascades);
        Some(())
    }

    fn install(&mut self, name: &Ident, schema: Option<Id>, cascades: bool) -> Id {
        let known = builtins::extension(&name.name);
        let schema = match known.and_then(|known| known.schema) {
            Some(fixed) => self.db.schema(fixed),
            // It may have been installed elsewhere already.
            None if self.db.uncertainty.is_open(Class::Extension) => None,
            None => schema,
        };
        let id = self
            .create(self.draft(
                Id::DATABASE,
                &name.name,
                &name.range,
                Definition::Extension { schema },
            ))
            .id;
        if let Some(schema) = schema {
            self.depend(id, schema, Dependency::Normal);
        }
        let Some(known) = known else {
            self.skip("the checker does not know this extension");
            self.doubt(&Doubt::of_extension(&name.name));
            return id;
        };
        for required in &known.requires {
            let other = Ident {
                name: (*required).to_owned(),
                ..name.clone()
            };
            let needed = match self.db.extension(required) {
                Some(extension) => extension.id,
                None if cascades => self.install(&other, schema, true),
                None if self.db.uncertainty.is_open(Class::Extension) => continue,
                None => {
                    let message = format!("`{}` needs the extension `{required}`", name.name);
                    let finding = self.finding(Mistake::UnknownObject, &name.range, message);
                    self.report(finding.help("install that first, or say `CASCADE`"));
                    continue;
                }
            };
            self.depend(id, needed, Dependency::Normal);
        }
        id
    }

    pub(super) fn create_other(&mut self, statement: &CreateOther, range: &Range) -> Option<()> {
        let kind = statement.kind;
        if matches!(kind, ObjectKind::Shared("database" | "tablespace")) {
            self.require_autocommit(range);
        }
        let mut needed = Vec::new();
        for written in &statement.uses {
            // The kind of object tells which overload is meant.
            if written.kind == ObjectKind::Function && written.parameters.is_none() {
                let (_, usage) = self.define(|this| this.support_function(&written.name, &[]));
                needed.extend(usage.effects.objects);
            } else if let Located::Object(object) = self.locate(written, false) {
                let columns = self
                    .columns_of(&object, &written.columns)
                    .unwrap_or_default();
                needed.extend(columns.iter().chain([&object]).map(|object| object.id));
            }
        }
        let Some(name) = &statement.name else {
            return Some(());
        };
        if statement.bypasses_row_security {
            self.db.bypassing_roles.insert(name.last.name.clone());
        }
        let ObjectKind::Other(noun) = kind else {
            return Some(());
        };
        match noun {
            "operator class" | "access method" => self.db.uncertainty.has_operator_classes = true,
            "event trigger" => self.skip("the checker does not follow an event trigger"),
            _ => {}
        }
        let parent = if kind.has_schema() {
            self.home_of(name, Persistence::Permanent)
        } else {
            Id::DATABASE
        };
        // The same name may serve several index methods.
        let may_exist = statement.may_exist || noun.starts_with("operator");
        if self.claim(parent, kind.class(), &name.last, may_exist) == Claim::Taken {
            return Some(());
        }
        let mut draft = self.draft(
            parent,
            &name.last.name,
            &name.range(),
            Definition::Other(noun),
        );
        // What it needs, and so what takes it along, is known only for these.
        draft.is_doubtful = !["publication", "event trigger"].contains(&noun);
        let id = self.create(draft).id;
        for object in needed {
            match noun {
                "statistics" => self.depend(id, object, Dependency::Automatic),
                "event trigger" => self.depend(id, object, Dependency::Normal),
                _ => {}
            }
        }
        Some(())
    }
}

/// PostgreSQL makes the objects of a `CREATE SCHEMA` kind by kind.
fn order_in_schema(kind: &StatementKind) -> u8 {
    match kind {
        StatementKind::CreateSequence(_) => 0,
        StatementKind::CreateTable(_) => 1,
        StatementKind::CreateFromQuery(_) => 2,
        StatementKind::CreateIndex(_) => 3,
        _ => 4,
    }
}
