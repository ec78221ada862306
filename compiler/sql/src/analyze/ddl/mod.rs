//! Statements that make, change and drop objects.

mod alter;
mod columns;
mod constraints;
mod defaults;
mod drop;
mod foreign_keys;
mod indexes;
mod inheritance;
mod naming;
mod objects;
mod partitions;
mod rename;
mod retype;
mod routines;
mod schemas;
mod tables;
mod triggers;
mod types;
mod views;

pub(super) use triggers::trigger_of;

use super::analyzer::{Analyzer, UNCERTAIN, UNREAD};
use super::changes::Usage;
use super::clause::Clause;
use super::finding::Mistake;
use crate::ast::{Range, StatementKind};
use crate::catalog::Object;

impl Analyzer<'_> {
    /// Follows a definition. Returns `None` if it cannot tell what that changes.
    pub fn definition(&mut self, kind: &StatementKind, range: &Range) -> Option<()> {
        match kind {
            StatementKind::CreateTable(table) => self.create_table(table),
            StatementKind::CreateFromQuery(definition) => self.create_from_query(definition),
            StatementKind::CreateVirtualTable {
                relation,
                module,
                arguments,
            } => self.create_virtual_table(relation, module, arguments),
            StatementKind::CreateSequence(sequence) => self.create_sequence(sequence),
            StatementKind::CreateIndex(index) => self.create_index(index, range),
            StatementKind::CreateType(ty) => self.create_type(ty),
            StatementKind::CreateRoutine(routine) => self.create_routine(routine),
            StatementKind::CreateAggregate(aggregate) => self.create_aggregate(aggregate),
            StatementKind::CreateOperator(operator) => self.create_operator(operator),
            StatementKind::CreateCast(cast) => self.create_cast(cast, range),
            StatementKind::CreateTrigger(trigger) => self.create_trigger(trigger),
            StatementKind::CreatePolicy(policy) => self.create_policy(policy),
            StatementKind::CreateRule(rule) => self.create_rule(rule),
            StatementKind::CreateSchema(schema) => self.create_schema(schema, range),
            StatementKind::CreateExtension(extension) => self.create_extension(extension),
            StatementKind::CreateOther(other) => self.create_other(other, range),
            StatementKind::Alter(alter) => self.alter(alter, range),
            StatementKind::Drop(drop) => self.drop(drop, range),
            _ => {
                self.skip(UNREAD);
                None
            }
        }
    }

    /// Reports a mistake that rests on what the catalog says of an object, unless that is in doubt.
    fn refuse_given(&mut self, object: &Object, range: &Range, message: impl Into<String>) {
        if self.db.is_sure(object) {
            self.fail(Mistake::InvalidDefinition, range, message);
        } else {
            self.skip(UNCERTAIN);
        }
    }

    /// Follows an expression over the columns of one table.
    fn over_table<T>(
        &mut self,
        table: &Object,
        clause: Clause,
        follow: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = std::mem::take(&mut self.scopes);
        let result = self.in_own_scope(clause, |this| {
            if let Some(table) = this.object(table.id) {
                this.add_source(this.source_of_table(&table));
            }
            follow(this)
        });
        self.scopes = outer;
        result
    }

    /// Reports the first thing in a definition that is not immutable. `what` is the definition.
    fn require_immutable(&mut self, usage: &Usage, what: &str) {
        if let Some((range, culprit)) = &usage.mutable {
            let message = format!("{culprit} is not immutable, so it cannot be in {what}");
            self.refuse(range, message);
        }
    }
}
