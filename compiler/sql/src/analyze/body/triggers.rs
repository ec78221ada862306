//! What a change of rows sets off: triggers, and the actions of foreign keys.

use std::collections::HashSet;
use std::rc::Rc;

use crate::analyze::activation::{Activation, Variable};
use crate::analyze::analyzer::{Analyzer, Reach};
use crate::analyze::runs::{Run, Write};
use crate::ast::{Event, KeyAction, Range, Timing};
use crate::catalog::{Class, KeyTarget, Object, Trigger, TriggerCode, Type};

impl Analyzer<'_> {
    /// Follows all that a write at `site` sets off.
    pub fn write(&mut self, write: &Write, site: &Range) {
        self.verdict.effects.assigned.extend(&write.columns);
        let Some(evaluation) = self.evaluation else {
            self.verdict
                .effects
                .writes
                .insert((write.table, write.event));
            return;
        };
        let mut seen = HashSet::from([write.clone()]);
        let mut pending = vec![(write.clone(), evaluation)];
        while let Some((write, reach)) = pending.pop() {
            self.verdict
                .effects
                .writes
                .insert((write.table, write.event));
            for (trigger, own) in self.triggers_for(&write) {
                self.fire(&trigger, write.event, reach.max(own), Some(site));
            }
            for next in self.actions_for(&write) {
                if seen.insert(next.clone()) {
                    pending.push((next, reach.max(write.rows).max(Reach::Perhaps)));
                }
            }
        }
    }

    /// The triggers that a write may fire, each with how sure that is.
    fn triggers_for(&self, write: &Write) -> Vec<(Rc<Object>, Reach)> {
        let catalog = self.catalog();
        let mut tables = catalog.family(write.table);
        if catalog
            .relation(write.table)
            .is_some_and(|table| table.is_partition())
        {
            tables.extend(catalog.lineage(write.table).split_off(1));
        }
        let mut fired = Vec::new();
        for (object, trigger) in tables.iter().flat_map(|table| catalog.triggers(*table)) {
            let is_own = trigger.table == write.table;
            let has_column = write.event != Event::Update
                || trigger.columns.is_empty()
                || !is_own
                || trigger
                    .columns
                    .iter()
                    .any(|column| write.columns.contains(column));
            if trigger.events.contains(&write.event)
                && has_column
                && (is_own || trigger.is_for_each_row)
            {
                fired.push((object.clone(), trigger));
            }
        }
        let is_early =
            |trigger: &Trigger| trigger.is_for_each_row && trigger.timing != Timing::After;
        let early = fired
            .iter()
            .filter(|(_, trigger)| is_early(trigger))
            .count();
        let has_rules = catalog.members(write.table, Class::Rule).next().is_some();
        let reach_of = |trigger: &Trigger| {
            // An earlier trigger may drop the row.
            let may_lack_row =
                early > usize::from(is_early(trigger)) || trigger.table != write.table;
            if has_rules || self.db.session.may_skip_triggers || write.rows == Reach::Guarded {
                Reach::Guarded
            } else if self.is_sqlite() {
                // SQLite compiles a trigger with the statement, whether or not it will run.
                Reach::Surely
            } else if trigger.is_conditional || (trigger.is_for_each_row && may_lack_row) {
                Reach::Perhaps
            } else if trigger.is_for_each_row {
                write.rows
            } else {
                Reach::Surely
            }
        };
        fired
            .into_iter()
            .map(|(object, trigger)| (object, reach_of(trigger)))
            .collect()
    }

    /// The writes that the foreign keys to a table add to one of its own.
    fn actions_for(&self, write: &Write) -> Vec<Write> {
        let mut writes = Vec::new();
        if !matches!(write.event, Event::Update | Event::Delete) {
            return writes;
        }
        let Some(table) = self.object(write.table) else {
            return writes;
        };
        for object in self.keys_to(&table) {
            let (Some(constraint), Some(key)) = (object.as_constraint(), object.as_foreign_key())
            else {
                continue;
            };
            let action = match (write.event, &key.target) {
                (Event::Delete, _) => key.on_delete,
                (_, KeyTarget::Bound { columns, .. })
                    if !columns.iter().any(|id| write.columns.contains(id)) =>
                {
                    continue;
                }
                _ => key.on_update,
            };
            let event = match action {
                KeyAction::Refuse => continue,
                KeyAction::Cascade => write.event,
                KeyAction::SetNull | KeyAction::SetDefault => Event::Update,
            };
            writes.push(Write {
                table: object.parent,
                event,
                columns: constraint.columns.clone(),
                // SQLite's foreign keys may be off.
                rows: if self.is_sqlite() {
                    Reach::Guarded
                } else {
                    Reach::Perhaps
                },
            });
        }
        writes
    }

    /// Follows one trigger for one event.
    pub(in crate::analyze) fn fire(
        &mut self,
        object: &Rc<Object>,
        event: Event,
        reach: Reach,
        site: Option<&Range>,
    ) {
        let Some(trigger) = object
            .as_trigger()
            .filter(|trigger| trigger.is_enabled || object.is_doubtful)
        else {
            return;
        };
        self.verdict.effects.objects.insert(object.id);
        let reach = if self.db.is_sure(object) {
            reach
        } else {
            Reach::Guarded
        };
        let function = match &trigger.code {
            TriggerCode::Function(id) => self.object(*id),
            TriggerCode::Text(stored) => {
                return self.fire_sqlite_trigger(object, stored, event, reach, site);
            }
            TriggerCode::External => None,
        };
        let Some((function, routine)) = function
            .as_ref()
            .and_then(|function| Some((function, function.as_routine()?)))
        else {
            return;
        };
        let Some((body, sql)) = &routine.body else {
            return;
        };
        let mut frame = Activation::of_routine(function, routine, body);
        frame.variables.extend(trigger_variables(Some((
            object,
            trigger,
            event,
            self.catalog().name_of(trigger.table),
        ))));
        frame.transition = Some((trigger.table, trigger.transition_tables.clone()));
        let run = Run {
            subject: function,
            firing: Some((object.id, event)),
            sql,
            site,
            reach: if self.db.is_sure(function) {
                reach
            } else {
                Reach::Guarded
            },
        };
        self.run(&run, |this| {
            this.within(frame, |this| this.body(body));
            None
        });
    }
}

/// `NEW`, `OLD` and the `TG_` variables, for a trigger that has fired for an event on a table of
/// some name, or for none.
pub(super) fn trigger_variables(firing: Option<(&Object, &Trigger, Event, &str)>) -> Vec<Variable> {
    let row = firing.map_or(Type::Unknown, |(_, trigger, ..)| {
        Type::defined(trigger.table)
    });
    let operation = firing.map(|(_, _, event, _)| match event {
        Event::Insert => "INSERT",
        Event::Update => "UPDATE",
        Event::Delete => "DELETE",
        Event::Truncate => "TRUNCATE",
    });
    let timing = firing.map(|(_, trigger, ..)| match trigger.timing {
        Timing::Before => "BEFORE",
        Timing::After => "AFTER",
        Timing::InsteadOf => "INSTEAD OF",
    });
    let level = firing.map(|(_, trigger, ..)| {
        if trigger.is_for_each_row {
            "ROW"
        } else {
            "STATEMENT"
        }
    });
    let table = firing.map(|(.., table)| table);
    let name = Type::builtin("name");
    let facts = [
        ("tg_op", Type::TEXT, operation),
        ("tg_when", Type::TEXT, timing),
        ("tg_level", Type::TEXT, level),
        (
            "tg_name",
            name.clone(),
            firing.map(|(object, ..)| &*object.name),
        ),
        ("tg_table_name", name.clone(), table),
        ("tg_relname", name.clone(), table),
        ("tg_table_schema", name, None),
        ("tg_relid", Type::builtin("oid"), None),
        ("tg_nargs", Type::INTEGER, None),
        ("tg_argv", Type::TEXT.array(), None),
    ];
    let mut variables = vec![Variable::new("new", row.clone()), Variable::new("old", row)];
    for (name, ty, value) in facts {
        variables.push(Variable {
            firing: Some(value.map(Rc::from)),
            ..Variable::new(name, ty)
        });
    }
    variables
}
