//! SQLite's views, triggers and foreign keys, which may stop fitting the schema without a word.

use std::rc::Rc;

use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::source::Span;

use crate::analyze::analyzer::{Analyzer, Reach, UNREAD};
use crate::analyze::changes::Claim;
use crate::analyze::clause::Clause;
use crate::analyze::ddl::trigger_of;
use crate::analyze::finding::{Finding, Mistake};
use crate::analyze::journal::Topic;
use crate::analyze::lookup::Lookup;
use crate::analyze::runs::Run;
use crate::analyze::source::Source;
use crate::analyze::value::{Output, Outputs, Value};
use crate::ast::{
    CreateTrigger, Event, Ident, ObjectKind, Persistence, Qualified, Range, Statement,
    StatementKind, Timing, TriggerAction,
};
use crate::catalog::{
    Class, Definition, Dependency, Id, KeyTarget, Object, Relation, RelationKind, StoredSql,
    TriggerCode,
};
use crate::parse::Parsed;

impl Analyzer<'_> {
    /// Makes a view or a trigger, without a look at its body. Returns whether the statement is one.
    pub fn create_from_text(&mut self, statement: &Statement, stored: StoredSql) -> bool {
        let followed = match &statement.kind {
            StatementKind::CreateFromQuery(view) if view.kind == ObjectKind::View => {
                let relation = Relation {
                    text: Some(stored),
                    ..Relation::new(RelationKind::View, view.relation.persistence)
                };
                self.create_relation(&view.relation, relation, |_, _| Some(()))
            }
            StatementKind::CreateTrigger(trigger) => self.create_sqlite_trigger(trigger, stored),
            _ => return false,
        };
        if followed.is_none() {
            self.lose_track(&statement.range);
        }
        true
    }

    /// A trigger's name belongs to the schema, and not to its table.
    fn create_sqlite_trigger(
        &mut self,
        statement: &CreateTrigger,
        stored: StoredSql,
    ) -> Option<()> {
        let table = self.relation(&statement.table)?;
        let name = &statement.name.last;
        let is_view = table.relation_kind() == Some(RelationKind::View);
        if is_view != (statement.timing == Timing::InsteadOf) && self.db.is_sure(&table) {
            self.refuse(
                &name.range,
                "a view's triggers must be `INSTEAD OF`, and a table's cannot be",
            );
        }
        let schema = if statement.is_temporary {
            self.home_of(&statement.name, Persistence::Temporary)
        } else {
            table.parent
        };
        if self.claim(schema, Class::Trigger, name, statement.if_not_exists) == Claim::Taken {
            return Some(());
        }
        // SQLite does not mind a column after `UPDATE OF` that the table lacks.
        let columns = statement
            .columns
            .iter()
            .map(|name| self.catalog().find(table.id, Class::Column, &name.name));
        let columns = columns
            .map(|column| column.map_or(Id::DATABASE, |column| column.id))
            .collect();
        let trigger = trigger_of(statement, table.id, columns, TriggerCode::Text(stored));
        let id = self
            .create(self.draft(
                schema,
                &name.name,
                &name.range,
                Definition::Trigger(trigger),
            ))
            .id;
        self.depend(id, table.id, Dependency::Automatic);
        Some(())
    }

    /// A view as a source, where a statement names it.
    pub fn sqlite_view(&mut self, view: &Rc<Object>, site: &Range) -> Source {
        let outputs = self.read_view(view, Reach::Surely, Some(site));
        Source {
            table: Some(view.clone()),
            ..Source::of_outputs(Some(&view.name), outputs.unwrap_or_else(Outputs::unknown))
        }
    }

    fn read_view(
        &mut self,
        view: &Rc<Object>,
        reach: Reach,
        site: Option<&Range>,
    ) -> Option<Outputs> {
        let stored = view.stored_sql()?;
        let run = Run {
            subject: view,
            firing: None,
            sql: &stored.sql,
            site,
            reach: if self.db.is_sure(view) {
                reach
            } else {
                Reach::Guarded
            },
        };
        self.run(&run, |this| Some(this.stored_body(view, Event::Update)))
    }

    pub fn fire_sqlite_trigger(
        &mut self,
        trigger: &Rc<Object>,
        stored: &StoredSql,
        event: Event,
        reach: Reach,
        site: Option<&Range>,
    ) {
        let run = Run {
            subject: trigger,
            firing: Some((trigger.id, event)),
            sql: &stored.sql,
            site,
            reach,
        };
        self.run(&run, |this| {
            this.stored_body(trigger, event);
            None
        });
    }

    /// Follows the query of a view, or the statements of a trigger for an event.
    fn stored_body(&mut self, object: &Object, event: Event) -> Outputs {
        // Only in a temporary view or trigger does a temporary table hide another.
        let outer = self.db.session.search_path.clone();
        let path = &mut self.db.session.search_path;
        path.retain(|schema| schema != "temp");
        if object.parent != self.db.temporary_schema {
            path.push("temp".into());
        }
        let outputs = self.stored_statement(object, event);
        self.db.session.search_path = outer;
        outputs
    }

    fn stored_statement(&mut self, object: &Object, event: Event) -> Outputs {
        let tree = object.stored_sql().map(|stored| &*stored.tree);
        match (tree, object.as_trigger()) {
            (Some(Parsed::Statement(statement)), None)
                if let StatementKind::CreateFromQuery(view) = &statement.kind =>
            {
                let outputs = self.perhaps(|this| this.query(&view.query));
                if view.columns.is_empty() {
                    return outputs;
                }
                self.rename_columns(&mut Source::of_outputs(None, outputs), &view.columns);
                let columns = view.columns.iter().map(|name| Output {
                    name: Some(name.name.as_str().into()),
                    value: Value::unknown(&name.range),
                });
                return Outputs::exact(columns.collect());
            }
            (Some(Parsed::Statement(statement)), Some(own))
                if let StatementKind::CreateTrigger(trigger) = &statement.kind =>
            {
                self.trigger_statements(trigger, own.table, event);
            }
            _ => self.skip(UNREAD),
        }
        Outputs::unknown()
    }

    fn trigger_statements(&mut self, trigger: &CreateTrigger, table: Id, event: Event) {
        let (TriggerAction::Statements(statements), Some(table)) =
            (&trigger.action, self.object(table))
        else {
            return;
        };
        self.in_own_scope(Clause::Where, |this| {
            let row = this.quietly(|this| this.source_of(&table, &trigger.table.range()));
            for (alias, lacking) in [("old", Event::Insert), ("new", Event::Delete)] {
                if event != lacking {
                    this.add_source(row.clone().qualified_as(alias));
                }
            }
            this.infer_all(&trigger.condition);
            for statement in statements {
                this.query(statement);
            }
        });
    }

    /// Where the text of a view or a trigger spells the name of a table or a column.
    pub(super) fn uses_in(&mut self, object: &Object, used: Id) -> Vec<Range> {
        let Some(stored) = object.stored_sql() else {
            return Vec::new();
        };
        let event = object
            .as_trigger()
            .and_then(|trigger| trigger.events.first());
        let event = event.copied().unwrap_or(Event::Update);
        let (_, verdict) = self.apart(&stored.sql, |this| {
            this.unevaluated(|this| this.stored_body(object, event))
        });
        let references = verdict.references.into_iter();
        references
            .filter(|reference| reference.object.id == used)
            .map(|reference| reference.range)
            .collect()
    }

    /// Follows views, and triggers for their events.
    pub(super) fn follow_stored_sql(
        &mut self,
        objects: Vec<Rc<Object>>,
        reach: Reach,
        site: Option<&Range>,
    ) {
        for object in objects {
            self.runs = Default::default();
            match object
                .as_trigger()
                .and_then(|trigger| trigger.events.first())
            {
                Some(event) => self.fire(&object, *event, reach, site),
                None => {
                    self.read_view(&object, reach, site);
                }
            }
        }
    }

    pub fn judge_stored_sql(&mut self) {
        let objects = self.catalog().stored_objects().cloned().collect();
        self.follow_stored_sql(objects, Reach::Perhaps, None);
        let keys: Vec<Rc<Object>> = self
            .catalog()
            .objects()
            .filter(|object| object.as_foreign_key().is_some())
            .cloned()
            .collect();
        for key in keys {
            self.judge_foreign_key(&key);
        }
    }

    /// Warns of a foreign key to columns that are no key. The application may never turn foreign
    /// keys on, and until it does, SQLite does not mind.
    fn judge_parent_key(&mut self, key: &Object, span: Span, parent: &Object, names: &[Rc<str>]) {
        let catalog = self.catalog();
        let is_known = parent.relation_kind() == Some(RelationKind::Table)
            && self.db.has_exact_columns(parent)
            && !self.may_have_unlisted_key(parent)
            && catalog
                .indexes(parent.id)
                .all(|(_, index)| !index.is_unique || !index.parts.contains(&None));
        let columns: Option<Vec<Id>> = names
            .iter()
            .map(|name| Some(catalog.find(parent.id, Class::Column, name)?.id))
            .collect();
        let lack = match columns {
            _ if !is_known => return,
            None => "such column",
            Some(_) if names.is_empty() && self.primary_key(parent.id).is_none() => "primary key",
            Some(columns)
                if !names.is_empty() && self.unique_index(parent, &columns, false).is_none() =>
            {
                "unique key on just these columns"
            }
            Some(_) => return,
        };
        let child = catalog.name_of(key.parent);
        let message = format!(
            "this foreign key of `{child}` leads to `{}`, which has no {lack}",
            parent.name
        );
        let warning = Diagnostic::warning(Code::MissingKey, span, message).label(format!(
            "with foreign keys on, no row can be added to `{child}`"
        ));
        self.report(warning.into());
    }

    /// With foreign keys on, no row can be written to a table whose key leads nowhere.
    fn judge_foreign_key(&mut self, object: &Object) {
        let (
            Some(KeyTarget::Named {
                table,
                columns,
                renamed_at,
            }),
            Some(span),
        ) = (object.as_foreign_key().map(|key| &key.target), object.span)
        else {
            return;
        };
        let written = Qualified {
            qualifier: None,
            last: Ident {
                name: table.to_string(),
                is_quoted: false,
                range: 0..0,
            },
        };
        match self.db.find(Class::Relation, &written) {
            _ if !self.db.is_sure(object) => return,
            Lookup::Found(parent) => return self.judge_parent_key(object, span, &parent, columns),
            Lookup::Uncertain => return,
            Lookup::Missing => {}
        }
        let child = self.catalog().name_of(object.parent);
        let message =
            format!("this foreign key of `{child}` leads to `{table}`, which does not exist");
        let mut finding = Finding::new(Mistake::UnknownTable, span, message)
            .label(format!(
                "with foreign keys on, no row can be added to `{child}`"
            ))
            .related(*renamed_at, "it followed this rename")
            .about(Topic::new(Class::Relation, table));
        finding.diagnostic.code = Code::DanglingKey;
        finding.is_latent = true;
        self.report(match renamed_at {
            Some(_) => finding.help(
                "make the new table under another name, drop the old one, and then rename the new",
            ),
            // The application may never turn foreign keys on.
            None => Finding {
                diagnostic: finding.diagnostic.into_warning(),
                ..finding
            },
        });
    }
}
