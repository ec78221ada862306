//! What is attached to a table: PostgreSQL's triggers, policies and rules.

use std::rc::Rc;

use crate::analyze::analyzer::{Analyzer, UNCERTAIN};
use crate::analyze::changes::{Claim, Usage};
use crate::analyze::clause::Clause;
use crate::analyze::expr::Callee;
use crate::analyze::finding::Mistake;
use crate::ast::{
    CreatePolicy, CreateRule, CreateTrigger, Event, Expr, Ident, Qualified, StatementKind, Timing,
    TriggerAction,
};
use crate::catalog::{
    Class, Definition, Dependency, Id, Object, RelationKind, Trigger, TriggerCode, Type,
};

impl Analyzer<'_> {
    pub(super) fn create_trigger(&mut self, statement: &CreateTrigger) -> Option<()> {
        let table = self.relation(&statement.table)?;
        let name = &statement.name.last;
        match table.relation_kind() {
            Some(kind) if kind.is_table() || kind == RelationKind::View => {
                if let Some(problem) = problem_with(statement, kind) {
                    self.refuse_given(&table, &name.range, problem);
                }
            }
            _ => self.wrong_kind(&table, &statement.table.range(), "table"),
        }
        let ((columns, code), usage) = self.define(|this| {
            let columns = this
                .columns_of(&table, &statement.columns)
                .unwrap_or_default();
            if let Some(condition) = &statement.condition {
                this.trigger_condition(&table, statement, condition);
            }
            let code = match &statement.action {
                TriggerAction::Function(function, _) => this.trigger_function(function),
                TriggerAction::Statements(_) => TriggerCode::External,
            };
            (columns, code)
        });
        let ids: Vec<Id> = columns.iter().map(|column| column.id).collect();
        if (1..ids.len()).any(|at| ids[..at].contains(&ids[at])) {
            self.fail(
                Mistake::DuplicateColumn,
                &name.range,
                "this trigger lists a column twice",
            );
        }
        if statement.is_constraint {
            self.edit_relation(table.id, |table| table.has_copied_members = true);
        }
        let trigger = trigger_of(statement, table.id, ids, code);
        let id = self.attach(
            &table,
            name,
            statement.replaces,
            Definition::Trigger(trigger),
            usage,
        )?;
        self.depend(id, table.id, Dependency::Automatic);
        Some(())
    }

    /// Makes a member of a table, or replaces the one of its name.
    fn attach(
        &mut self,
        table: &Object,
        name: &Ident,
        replaces: bool,
        definition: Definition,
        usage: Usage,
    ) -> Option<Id> {
        let draft = self.draft(table.id, &name.name, &name.range, definition);
        let old = self
            .catalog()
            .find(table.id, draft.class(), &name.name)
            .map(|old| old.id);
        match old {
            Some(old) if replaces => self.db.catalog.remove(old),
            _ if self.claim(table.id, draft.class(), name, false) == Claim::Taken => return None,
            _ => {}
        }
        let id = self.create(draft).id;
        self.bind(id, usage);
        Some(id)
    }

    /// A `WHEN` sees the rows that all of the trigger's events have.
    fn trigger_condition(
        &mut self,
        table: &Rc<Object>,
        statement: &CreateTrigger,
        condition: &Expr,
    ) {
        self.in_own_scope(Clause::TriggerCondition, |this| {
            for (alias, lacking) in [("old", Event::Insert), ("new", Event::Delete)] {
                if statement.is_for_each_row && !statement.events.contains(&lacking) {
                    this.add_source(this.source_of_table(table).named(alias));
                }
            }
            this.condition(condition, "`WHEN`");
        });
    }

    fn trigger_function(&mut self, name: &Qualified) -> TriggerCode {
        let mut callees = self.db.callees(name);
        callees.retain(|(callee, _)| callee.input_types().is_empty());
        let Some((callee, _)) = callees.into_iter().min_by_key(|(_, rank)| *rank) else {
            if self.may_have_routine(name) {
                self.skip(UNCERTAIN);
            } else {
                self.report(self.missing_routine("function", name, Some(&[])));
            }
            return TriggerCode::External;
        };
        if callee.returns().differs_from(&Type::TRIGGER) {
            let message = format!("`{name}` does not return `trigger`");
            self.fail(Mistake::WrongKind, &name.range(), message);
        }
        match callee {
            Callee::Defined(object, _) => {
                self.refer(&name.last.range, &object);
                TriggerCode::Function(object.id)
            }
            Callee::Builtin(function) => {
                self.verdict.effects.functions.insert(function.name);
                self.use_extension(function.origin);
                TriggerCode::External
            }
        }
    }

    /// Enables or disables one trigger of a table, or all.
    pub(super) fn enable_triggers(
        &mut self,
        table: &Object,
        name: Option<&Ident>,
        is_enabled: bool,
    ) {
        let ids: Vec<Id> = match name {
            Some(name) => self
                .member(table, Class::Trigger, name)
                .iter()
                .map(|own| own.id)
                .collect(),
            None => self
                .catalog()
                .triggers(table.id)
                .map(|(own, _)| own.id)
                .collect(),
        };
        for id in ids {
            self.edit(id, |object| {
                if let Definition::Trigger(trigger) = &mut object.definition {
                    trigger.is_enabled = is_enabled;
                }
            });
        }
    }

    pub(super) fn create_policy(&mut self, statement: &CreatePolicy) -> Option<()> {
        let table = self.relation(&statement.table)?;
        if table.relation_kind() != Some(RelationKind::Table) {
            self.wrong_kind(&table, &statement.table.range(), "table");
        }
        match (statement.command, &statement.using, &statement.check) {
            ("insert", Some(using), _) => self.refuse(
                &using.range,
                "a policy for `INSERT` takes only `WITH CHECK`",
            ),
            ("select" | "delete", _, Some(check)) => {
                self.refuse(
                    &check.range,
                    "a policy for `SELECT` or `DELETE` takes only `USING`",
                );
            }
            _ => {}
        }
        let usage = self.policy_conditions(&table, statement.using.iter().chain(&statement.check));
        self.attach(&table, &statement.name, false, Definition::Policy, usage)?;
        Some(())
    }

    fn policy_conditions<'e>(
        &mut self,
        table: &Object,
        conditions: impl Iterator<Item = &'e Expr>,
    ) -> Usage {
        let reads = self.verdict.reads.len();
        let (_, usage) = self.define(|this| {
            for condition in conditions {
                this.over_table(table, Clause::Policy, |this| {
                    this.condition(condition, "a policy")
                });
            }
        });
        self.verdict.reads.truncate(reads);
        usage
    }

    /// `ALTER POLICY`. A condition that it leaves out stays, but which of the policy's dependencies
    /// are that one's is not kept. So the old ones no longer count as obstacles.
    pub(super) fn set_conditions(
        &mut self,
        policy: &Object,
        using: Option<&Expr>,
        check: Option<&Expr>,
    ) {
        if using.is_none() && check.is_none() {
            return;
        }
        let Some(table) = self.object(policy.parent) else {
            return;
        };
        let mut usage = self.policy_conditions(&table, using.into_iter().chain(check));
        if using.is_none() || check.is_none() {
            let old = policy.effects.as_deref().cloned().unwrap_or_default();
            usage.is_incomplete |= !old.objects.is_subset(&usage.effects.objects);
            usage.effects.add(&old);
        }
        self.db.catalog.release_all(policy.id, Dependency::Normal);
        self.bind(policy.id, usage);
    }

    pub(super) fn create_rule(&mut self, statement: &CreateRule) -> Option<()> {
        let table = self.relation(&statement.table)?;
        // This is another way to define a view.
        let Some(event) = statement.event else {
            self.skip("the checker does not follow a rule on `SELECT`");
            self.mark_doubtful(table.id);
            return None;
        };
        let (_, usage) = self.define(|this| {
            this.in_own_scope(Clause::Where, |this| {
                for (alias, lacking) in [("old", Event::Insert), ("new", Event::Delete)] {
                    if event != lacking {
                        this.add_source(this.source_of_table(&table).named(alias));
                    }
                }
                if let Some(condition) = &statement.condition {
                    this.condition(condition, "`WHERE`");
                }
                for action in &statement.actions {
                    if let StatementKind::Query(query) = &action.kind {
                        this.query(query);
                    }
                }
            })
        });
        let definition = Definition::Rule {
            event: statement.event,
        };
        self.attach(
            &table,
            &statement.name,
            statement.replaces,
            definition,
            usage,
        )?;
        Some(())
    }
}

pub(in crate::analyze) fn trigger_of(
    statement: &CreateTrigger,
    table: Id,
    columns: Vec<Id>,
    code: TriggerCode,
) -> Trigger {
    let transition_tables = statement.old_table.iter().chain(&statement.new_table);
    Trigger {
        table,
        timing: statement.timing,
        events: statement.events.clone(),
        columns,
        is_for_each_row: statement.is_for_each_row,
        is_conditional: statement.condition.is_some() || statement.is_constraint,
        is_enabled: true,
        transition_tables: transition_tables
            .map(|name| name.name.as_str().into())
            .collect(),
        code,
    }
}

/// What PostgreSQL has against a trigger on a table or a view.
fn problem_with(trigger: &CreateTrigger, kind: RelationKind) -> Option<&'static str> {
    let is_view = kind == RelationKind::View;
    let is_instead = trigger.timing == Timing::InsteadOf;
    let has = |event| trigger.events.contains(&event);
    let has_transition = trigger.old_table.is_some() || trigger.new_table.is_some();
    let problem = if is_instead && !is_view {
        "only a view can have an `INSTEAD OF` trigger"
    } else if is_view && (has(Event::Truncate) || (!is_instead && trigger.is_for_each_row)) {
        "a view's triggers for each row must be `INSTEAD OF`, and it has none for `TRUNCATE`"
    } else if is_instead
        && (!trigger.is_for_each_row || trigger.condition.is_some() || !trigger.columns.is_empty())
    {
        "an `INSTEAD OF` trigger is for each row, with no `WHEN` and no list of columns"
    } else if has(Event::Truncate) && trigger.is_for_each_row {
        "a trigger for `TRUNCATE` cannot be for each row"
    } else if has_transition
        && (is_view
            || trigger.timing != Timing::After
            || trigger.events.len() > 1
            || !trigger.columns.is_empty())
    {
        "`REFERENCING` needs an `AFTER` trigger on a table, for one event, with no list of columns"
    } else if (trigger.old_table.is_some() && !has(Event::Update) && !has(Event::Delete))
        || (trigger.new_table.is_some() && !has(Event::Update) && !has(Event::Insert))
    {
        "this trigger's event has no such table of rows"
    } else {
        return None;
    };
    Some(problem)
}
