//! `ALTER COLUMN … TYPE`.

use std::rc::Rc;

use crate::analyze::analyzer::Analyzer;
use crate::analyze::clause::Clause;
use crate::analyze::finding::Mistake;
use crate::analyze::journal::Change;
use crate::analyze::value::Value;
use crate::ast::{CastContext, Expr, Ident, Range, TypeName};
use crate::catalog::{Column, Definition, Generation, Object, RelationKind, Type};
use crate::effects::Risk;

impl Analyzer<'_> {
    /// The value of a `USING`, which sees the table as it is before any action of its statement.
    pub(super) fn conversion_of(&mut self, table: &Object, using: &Expr) -> Value {
        self.perhaps(|this| this.over_table(table, Clause::Conversion, |this| this.infer(using)))
    }

    pub(super) fn retype(
        &mut self,
        table: &Rc<Object>,
        column: &Rc<Object>,
        name: &Ident,
        written: &TypeName,
        using: Option<&Value>,
    ) {
        let range = &name.range;
        let new = self.resolve_type(written);
        let old = self.type_of_column(table, column);
        self.risk(table, Risk::Changes);
        if using.is_some() {
            self.verdict.effects.assigned.insert(column.id);
        }
        self.check_column_type(&column.name, &new, &written.range);
        self.check_not_within_itself(table, &new, &written.range);
        self.check_own_column(table, column, "given another type", range);
        self.check_not_in_partition_key(table, column, "given another type", range);
        match using {
            Some(value) => self.require(
                value,
                &new,
                CastContext::Assignment,
                &format!("`{}`", column.name),
            ),
            None if table.relation_kind() == Some(RelationKind::Table) => {
                self.check_cast(column, &old, &new, written)
            }
            None => {}
        }
        self.check_default_cast(column, &new, written);
        let is_identity = column
            .as_column()
            .is_some_and(|own| matches!(own.generation, Generation::Identity { .. }));
        if is_identity && !super::tables::is_integer(&new) {
            self.refuse_given(
                column,
                &written.range,
                "an identity column must be `smallint`, `integer` or `bigint`",
            );
        }

        let ty = if self.is_tentative() && old != new {
            Type::Unknown
        } else {
            new
        };
        for member in self.column_family(table.id, &column.name) {
            self.check_no_dependents(&member, range);
            self.note_event(&member, Change::Retyped, self.span(&written.range));
            if let Some(provider) = member
                .as_column()
                .and_then(|own| self.db.provider_of(&own.ty))
            {
                self.db.catalog.release(member.id, provider);
            }
            self.depend_on_type(member.id, &ty);
            self.edit_column(member.id, |column: &mut Column| {
                column.ty = ty.clone();
                column.modifiers = Some(written.modifiers.clone());
            });
        }
    }

    fn check_cast(&mut self, column: &Object, old: &Type, new: &Type, written: &TypeName) {
        if self.coerce(
            &Value::new(old.clone(), &written.range),
            new,
            CastContext::Assignment,
        ) {
            return;
        }
        let [from, to] = [old, new].map(|ty| self.catalog().spell(ty));
        let message = format!(
            "`{}` cannot be converted from `{from}` to `{to}` without `USING`",
            column.name
        );
        let through = if self.db.converts(old, new, CastContext::Explicit) {
            ""
        } else {
            "::text"
        };
        let name = crate::text::normal_name(&column.name);
        let finding = self.finding(Mistake::TypeMismatch, &written.range, message);
        self.report(finding.help(format!("add `USING {name}{through}::{to}`")));
    }

    /// `USING` does not apply to the default.
    fn check_default_cast(&mut self, column: &Object, new: &Type, written: &TypeName) {
        let Some(default) = self.default_of(column.id) else {
            return;
        };
        let Definition::Default(ty) = &default.definition else {
            return;
        };
        let is_sure = self.db.is_sure(&default) && self.db.has_sure_properties(column);
        if !is_sure
            || self.coerce(
                &Value::new(ty.clone(), &written.range),
                new,
                CastContext::Assignment,
            )
        {
            return;
        }
        let [from, to] = [ty, new].map(|ty| self.catalog().spell(ty));
        let message = format!(
            "the default of `{}` cannot be converted from `{from}` to `{to}`",
            column.name
        );
        let finding = self
            .finding(Mistake::TypeMismatch, &written.range, message)
            .related(default.span, "this default")
            .help("drop the default first, and set it again afterwards");
        self.report(finding);
    }

    /// PostgreSQL rebuilds a column's indexes and constraints, and nothing else that uses it.
    fn check_no_dependents(&mut self, column: &Object, range: &Range) {
        let stands_in_the_way = |object: &Object| match &object.definition {
            Definition::Relation(relation) => {
                relation.kind != RelationKind::Sequence && object.id != column.parent
            }
            Definition::Trigger(_) | Definition::Policy | Definition::Rule { .. } => true,
            Definition::Column(_) | Definition::Routine(_) => true,
            _ => false,
        };
        let mut dependents = self
            .catalog()
            .dependents(column.id)
            .map(|(object, _)| object);
        let obstacle = dependents
            .find(|object| stands_in_the_way(object) && self.db.is_sure(object))
            .cloned();
        drop(dependents);
        if let Some(obstacle) = obstacle {
            let other = self.catalog().describe(&obstacle);
            let message = format!(
                "the type of `{}` cannot be changed while {other} needs it",
                column.name
            );
            let finding = self
                .finding(Mistake::DependentObject, range, message)
                .related(obstacle.span, format!("this {}", obstacle.noun()))
                .help("drop that first, and make it again afterwards");
            self.report(finding);
        }
    }
}
