//! Where a column's value comes from when a row gives none: a default, a sequence or an expression.

use std::rc::Rc;

use super::columns::serial_type;
use super::tables::is_integer;
use crate::analyze::analyzer::Analyzer;
use crate::analyze::changes::Usage;
use crate::analyze::clause::Clause;
use crate::analyze::finding::{Finding, Mistake};
use crate::analyze::value::Value;
use crate::ast::{
    CastContext, ColumnChange, ColumnDefinition, ColumnValue, Expr, ExprKind, Literal, Persistence,
    Qualified, Range,
};
use crate::catalog::{
    Class, Column, Definition, Dependency, Generation, Id, Object, Relation, RelationKind, Type,
};

impl Analyzer<'_> {
    /// Follows the `DEFAULT` and `GENERATED` clauses of a new column.
    pub(super) fn give_values(
        &mut self,
        table: &Object,
        column: Id,
        definition: &ColumnDefinition,
    ) {
        let range = &definition.name.range;
        let is_serial = !self.is_sqlite() && definition.ty.as_ref().and_then(serial_type).is_some();
        if definition.values.len() + usize::from(is_serial) > 1 && !self.is_sqlite() {
            let message = format!(
                "column `{}` has more than one default",
                definition.name.name
            );
            return self.refuse(range, message);
        }
        if is_serial {
            let sequence = self.add_sequence(table, column, None, range, Dependency::Automatic);
            let mut usage = Usage::default();
            usage.effects.objects.insert(sequence);
            usage.effects.functions.insert("nextval");
            self.put_default(column, Type::BIGINT, usage, range);
            self.set_not_null(table, column, None, range);
        }
        for value in &definition.values {
            match value {
                ColumnValue::Default(expr) => self.set_default(column, expr),
                ColumnValue::Generated { expr, .. } => self.generate(table, column, expr),
                ColumnValue::Identity { .. } => {
                    self.add_identity(table, column, value, range);
                    self.set_not_null(table, column, None, range);
                }
            }
        }
    }

    /// Gives a column or a domain a default.
    pub(super) fn set_default(&mut self, holder: Id, expr: &Expr) {
        let Some(object) = self.object(holder) else {
            return;
        };
        let ty = match (object.as_column(), self.catalog().get(object.parent)) {
            (Some(_), Some(table)) => self.db.column_type(table, &object),
            _ => self.db.base_type(&Type::defined(holder)),
        };
        let outer = std::mem::take(&mut self.scopes);
        let (value, usage) = self.define(|this| {
            this.in_own_scope(Clause::Default, |this| {
                let value = this.infer_default(expr);
                this.require(
                    &value,
                    &ty,
                    CastContext::Assignment,
                    &format!("the default of `{}`", object.name),
                );
                value
            })
        });
        self.scopes = outer;
        // A `CASCADE` takes a whole domain along with what its default uses.
        if object.as_type().is_some() && !usage.effects.objects.is_empty() {
            self.mark_doubtful(holder);
        }
        self.drop_default(holder);
        if !matches!(expr.kind, ExprKind::Literal(Literal::Null)) {
            // `NULL::text` may be kept or not.
            let own = match value.ty {
                _ if value.is_null => Type::Unknown,
                Type::Untyped => ty,
                other => other,
            };
            self.put_default(holder, own, usage, &expr.range);
        }
    }

    /// SQLite looks up the functions of a default only when a row needs it.
    fn infer_default(&mut self, expr: &Expr) -> Value {
        if self.is_sqlite() {
            self.quietly(|this| this.infer(expr))
        } else {
            self.infer(expr)
        }
    }

    fn put_default(&mut self, holder: Id, ty: Type, usage: Usage, range: &Range) {
        let default = self.create(self.draft(holder, "", range, Definition::Default(ty)));
        self.bind(default.id, usage);
    }

    pub(super) fn default_of(&self, holder: Id) -> Option<Rc<Object>> {
        self.catalog()
            .members(holder, Class::Default)
            .last()
            .cloned()
    }

    pub(super) fn drop_default(&mut self, holder: Id) {
        if let Some(default) = self.default_of(holder) {
            self.remove(default.id);
        }
    }

    pub(super) fn copy_default(&mut self, from: Id, to: Id) {
        let Some(default) = self.default_of(from) else {
            return;
        };
        self.drop_default(to);
        let copy = self.create(Object {
            parent: to,
            ..Object::clone(&default)
        });
        let needs: Vec<Id> = self
            .catalog()
            .needs(default.id)
            .map(|(object, _)| object.id)
            .collect();
        for needed in needs {
            self.depend(copy.id, needed, Dependency::Normal);
        }
    }

    /// `GENERATED ALWAYS AS (expr)`
    fn generate(&mut self, table: &Object, column: Id, expr: &Expr) {
        let Some(object) = self.object(column) else {
            return;
        };
        let ty = self.db.column_type(table, &object);
        let (_, usage) = self.define(|this| {
            this.over_table(table, Clause::Generated, |this| {
                let value = this.infer(expr);
                // The conversion to the column's type need not be immutable.
                let mutable = this.mutable.clone();
                this.require(
                    &value,
                    &ty,
                    CastContext::Assignment,
                    &format!("`{}`", object.name),
                );
                this.mutable = mutable;
            })
        });
        self.require_immutable(&usage, "a generated column");
        self.edit_column(column, |column| column.generation = Generation::Computed);
        let inputs: Vec<Id> = usage.effects.objects.iter().copied().collect();
        self.bind(column, usage);
        self.db.catalog.release(column, table.id);
        // Older servers drop a generated column with the one that it is computed from.
        if !self.db.is_at_least(15) && !self.is_sqlite() {
            for input in inputs {
                if self
                    .catalog()
                    .get(input)
                    .is_some_and(|input| input.parent == table.id)
                {
                    self.depend(column, input, Dependency::Automatic);
                }
            }
        }
    }

    /// On PostgreSQL one generated column cannot use another.
    pub(super) fn check_generated_columns(&mut self, table: Id) {
        let is_computed = |object: &Object| {
            object
                .as_column()
                .is_some_and(|own| own.generation == Generation::Computed)
        };
        let columns = self.catalog().members(table, Class::Column);
        let mut findings = Vec::new();
        for column in columns.filter(|column| is_computed(column) && !self.is_sqlite()) {
            let used = column.effects.iter().flat_map(|effects| &effects.objects);
            let mut used = used.filter_map(|id| self.catalog().get(*id));
            if let (Some(other), Some(span)) = (
                used.find(|other| is_computed(other) && self.db.is_sure(other)),
                column.span,
            ) {
                let message = format!(
                    "the generated column `{}` cannot use another, `{}`",
                    column.name, other.name
                );
                findings.push(Finding::new(Mistake::InvalidDefinition, span, message));
            }
        }
        for finding in findings {
            self.report(finding);
        }
    }

    fn add_identity(&mut self, table: &Object, column: Id, value: &ColumnValue, range: &Range) {
        let (
            ColumnValue::Identity {
                is_always,
                sequence,
            },
            Some(object),
        ) = (value, self.object(column))
        else {
            return;
        };
        if !is_integer(&self.db.column_type(table, &object)) {
            self.refuse(
                range,
                "an identity column must be `smallint`, `integer` or `bigint`",
            );
        }
        let generation = Generation::Identity {
            is_always: *is_always,
        };
        self.edit_column(column, |column| column.generation = generation);
        self.add_sequence(
            table,
            column,
            sequence.as_ref(),
            range,
            Dependency::Internal,
        );
    }

    /// Makes the sequence of a serial or an identity column.
    pub(super) fn add_sequence(
        &mut self,
        table: &Object,
        column: Id,
        name: Option<&Qualified>,
        range: &Range,
        dependency: Dependency,
    ) -> Id {
        let name = match name {
            Some(name) => name.last.name.clone(),
            None => self.choose_name(
                table,
                self.catalog().name_of(column),
                "seq",
                &[Class::Relation],
            ),
        };
        let persistence = table
            .as_relation()
            .map_or(Persistence::Permanent, |table| table.persistence);
        let definition = Definition::Relation(Relation::new(RelationKind::Sequence, persistence));
        let mut draft = self.draft(table.parent, &name, range, definition);
        draft.is_doubtful = self.is_name_unsure(table, &name);
        self.db.uncertainty.has_generated_names |= draft.is_doubtful;
        let sequence = self.create(draft).id;
        self.depend(sequence, column, dependency);
        sequence
    }

    /// The forms of `ALTER COLUMN` that concern its default, its identity or its expression.
    pub(super) fn change_value(
        &mut self,
        table: &Object,
        column: &Object,
        change: &ColumnChange,
        is_only: bool,
        range: &Range,
    ) {
        let Some(definition) = column.as_column() else {
            return;
        };
        if let Some(problem) = self.obstacle_to(change, table, column, definition)
            && self.db.has_sure_properties(column)
            && !table.as_relation().is_some_and(Relation::is_partition)
        {
            return self.refuse(range, format!("`{}` {problem}", column.name));
        }
        let heirs = if is_only {
            Vec::new()
        } else {
            self.column_family(table.id, &column.name).split_off(1)
        };
        match change {
            ColumnChange::SetDefault(expr) => {
                self.set_default(column.id, expr);
                for heir in heirs {
                    self.copy_default(column.id, heir.id);
                }
            }
            ColumnChange::DropDefault => {
                for id in heirs.iter().map(|heir| heir.id).chain([column.id]) {
                    self.drop_default(id);
                }
            }
            ColumnChange::SetExpression(expr) => {
                self.release_inputs(column);
                self.generate(table, column.id, expr);
            }
            _ => {
                self.change_generation(table, column, change, range);
                for heir in heirs {
                    self.mark_doubtful(heir.id);
                }
            }
        }
    }

    fn change_generation(
        &mut self,
        table: &Object,
        column: &Object,
        change: &ColumnChange,
        range: &Range,
    ) {
        let generation = column.as_column().map(|column| column.generation);
        match change {
            ColumnChange::AddIdentity(value) => self.add_identity(table, column.id, value, range),
            ColumnChange::SetIdentity(Some(is_always)) => {
                let generation = Generation::Identity {
                    is_always: *is_always,
                };
                self.edit_column(column.id, |column| column.generation = generation);
            }
            ColumnChange::DropIdentity { .. } if generation != Some(Generation::Computed) => {
                let dependents = self.catalog().dependents(column.id);
                let parts = dependents.filter(|(object, how)| {
                    *how == Dependency::Internal && object.as_relation().is_some()
                });
                for sequence in parts.map(|(object, _)| object.id).collect::<Vec<_>>() {
                    self.remove(sequence);
                }
                self.edit_column(column.id, |column| column.generation = Generation::None);
            }
            ColumnChange::DropExpression { .. } if generation == Some(Generation::Computed) => {
                self.release_inputs(column);
                self.edit_column(column.id, |column| column.generation = Generation::None);
            }
            _ => {}
        }
    }

    /// Frees a generated column of what its expression uses.
    fn release_inputs(&mut self, column: &Object) {
        for input in column.effects.iter().flat_map(|effects| &effects.objects) {
            self.db.catalog.release(column.id, *input);
        }
        if let Some(definition) = column.as_column() {
            self.depend_on_type(column.id, &definition.ty);
        }
        self.edit(column.id, |column| column.effects = None);
    }

    /// What about a column keeps a change from being made.
    fn obstacle_to(
        &self,
        change: &ColumnChange,
        table: &Object,
        object: &Object,
        column: &Column,
    ) -> Option<&'static str> {
        use ColumnChange::*;
        let is_identity = matches!(column.generation, Generation::Identity { .. });
        let is_computed = column.generation == Generation::Computed;
        let has_default = self
            .default_of(object.id)
            .is_some_and(|default| self.db.is_sure(&default));
        let is_nullable =
            !column.is_not_null && !self.db.may_have_unlisted(table, Class::Constraint);
        Some(match change {
            SetDefault(_) | DropDefault | AddIdentity(_) if is_identity => "is an identity column",
            SetDefault(_) | DropDefault | AddIdentity(_) if is_computed => "is a generated column",
            AddIdentity(_) if has_default => "has a default, which must be dropped first",
            AddIdentity(_) if is_nullable => "must be `NOT NULL` first",
            SetIdentity(_) | DropIdentity { if_exists: false } if !is_identity => {
                "is not an identity column"
            }
            SetExpression(_) | DropExpression { if_exists: false } if !is_computed => {
                "is not a generated column"
            }
            _ => return None,
        })
    }
}
