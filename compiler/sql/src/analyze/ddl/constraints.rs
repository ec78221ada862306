//! Adding, dropping and changing a table's constraints.

use std::rc::Rc;

use super::naming::key_label;
use crate::analyze::analyzer::{Analyzer, UNCERTAIN};
use crate::analyze::changes::Claim;
use crate::analyze::clause::Clause;
use crate::analyze::finding::Mistake;
use crate::analyze::lookup::Lookup;
use crate::ast::{self, ConstraintKind as Written, Expr, Ident, Key, Range};
use crate::catalog::{
    Class, Constraint, ConstraintKind, Definition, Dependency, Id, Object, Relation,
};
use crate::effects::Risk;

/// How a constraint with no name is called: `table_columns_suffix`.
pub(super) struct Stem<'s> {
    pub columns: &'s str,
    pub suffix: &'static str,
}

impl Analyzer<'_> {
    /// Adds constraints in PostgreSQL's order, so that a foreign key finds a key of the same
    /// statement.
    pub(super) fn add_constraints(
        &mut self,
        table: Id,
        mut constraints: Vec<&ast::Constraint>,
        is_only: bool,
    ) {
        constraints.sort_by_key(|constraint| match constraint.kind {
            Written::NotNull(_) | Written::Check(_) => 0,
            Written::PrimaryKey(_) => 1,
            Written::Unique(_) | Written::Exclude(_) | Written::UsingIndex { .. } => 2,
            Written::ForeignKey(_) => 3,
        });
        let first = self.catalog().next_id();
        for (index, constraint) in constraints.iter().enumerate() {
            let Some(table) = self.object(table) else {
                return;
            };
            self.add_constraint(&table, constraint, is_only);
            // PostgreSQL may fold a key into an earlier one on the same columns, name and all.
            let mut earlier = constraints[..index].iter();
            let may_be_folded = earlier.any(|other| has_same_key(other, constraint));
            // With `ONLY`, a partitioned table's key counts once each partition has attached one.
            let is_pending = is_only && table.is_partitioned();
            if may_be_folded || is_pending {
                self.doubt_keys_since(&table, first);
            }
        }
    }

    fn doubt_keys_since(&mut self, table: &Object, first: Id) {
        let constraints = self
            .catalog()
            .members(table.id, Class::Constraint)
            .map(|own| own.id);
        let indexes = self.catalog().indexes(table.id).map(|(own, _)| own.id);
        let ids: Vec<Id> = constraints
            .chain(indexes)
            .filter(|id| *id >= first)
            .collect();
        for id in ids {
            self.mark_doubtful(id);
        }
    }

    fn add_constraint(&mut self, table: &Rc<Object>, written: &ast::Constraint, is_only: bool) {
        match &written.kind {
            Written::NotNull(Some(name)) => {
                if let Some(column) = self.member(table, Class::Column, name)
                    && !written.resolves_conflicts
                {
                    self.set_not_null(table, column.id, written.name.as_ref(), &written.range);
                    if written.is_no_inherit {
                        self.mark_doubtful(column.id);
                    }
                }
            }
            Written::NotNull(None) => {}
            Written::Check(condition) => {
                if !written.is_no_inherit {
                    self.spares_children(table, is_only, "get the constraint", &written.range);
                }
                self.add_check(table, condition, written);
            }
            Written::PrimaryKey(key) => {
                self.add_key(table, ConstraintKind::PrimaryKey, key, written)
            }
            Written::Unique(key) => self.add_key(table, ConstraintKind::Unique, key, written),
            Written::Exclude(key) => self.add_key(table, ConstraintKind::Exclude, key, written),
            Written::UsingIndex { index, is_primary } => {
                self.adopt_index(table, index, *is_primary, written)
            }
            Written::ForeignKey(key) => self.add_foreign_key(table, key, written),
        }
    }

    /// Makes the object of a constraint on a table or a domain. `None` if its name is taken.
    pub(super) fn create_constraint(
        &mut self,
        owner: &Object,
        kind: ConstraintKind,
        columns: &[Id],
        written: &ast::Constraint,
        stem: &Stem<'_>,
    ) -> Option<Rc<Object>> {
        let has_index = matches!(
            kind,
            ConstraintKind::PrimaryKey | ConstraintKind::Unique | ConstraintKind::Exclude
        );
        let classes: &[Class] = if has_index {
            &[Class::Constraint, Class::Relation]
        } else {
            &[Class::Constraint]
        };
        let definition = Definition::Constraint(Constraint {
            kind,
            columns: columns.to_vec(),
            is_deferrable: written.is_deferrable,
            is_no_inherit: written.is_no_inherit,
            is_inline: written.is_inline,
            written_with: None,
        });
        let draft = match &written.name {
            // SQLite lets constraints share a name.
            Some(name) if self.is_sqlite() => {
                self.draft(owner.id, &name.name, &written.range, definition)
            }
            None if self.is_sqlite() => self.draft(owner.id, "", &written.range, definition),
            Some(name) => {
                let mut is_contested = false;
                for class in classes {
                    let parent = if *class == Class::Relation {
                        owner.parent
                    } else {
                        owner.id
                    };
                    match self.claim(parent, *class, name, false) {
                        Claim::Taken => return None,
                        claim => is_contested |= claim == Claim::Contested,
                    }
                }
                let mut draft = self.draft(owner.id, &name.name, &written.range, definition);
                draft.is_doubtful = is_contested;
                draft
            }
            None => {
                let name = self.choose_name(owner, stem.columns, stem.suffix, classes);
                let mut draft = self.draft(owner.id, &name, &written.range, definition);
                if self.is_name_unsure(owner, &name)
                    || self.db.may_have_member(owner, Class::Constraint, &name)
                {
                    draft.is_doubtful = true;
                    self.edit_relation(owner.id, |table| table.has_copied_members = true);
                    self.db.uncertainty.has_generated_names = true;
                }
                draft
            }
        };
        let constraint = self.create(draft);
        for column in columns {
            self.depend(constraint.id, *column, Dependency::Automatic);
        }
        Some(constraint)
    }

    fn add_check(&mut self, table: &Object, condition: &Expr, written: &ast::Constraint) {
        let (_, usage) = self.define(|this| {
            this.over_table(table, Clause::Check, |this| {
                this.condition(condition, "`CHECK`")
            })
        });
        if written.is_no_inherit && table.is_partitioned() {
            self.refuse(
                &written.range,
                "a constraint of a partitioned table cannot be `NO INHERIT`",
            );
        }
        if let Some(name) = ["ctid", "xmin", "xmax", "cmin", "cmax"]
            .iter()
            .find(|name| usage.effects.internals.contains(**name))
        {
            self.refuse(
                &condition.range,
                format!("a check constraint cannot use `{name}`"),
            );
        }
        let used = usage.effects.objects.iter().copied();
        let columns: Vec<Id> = used
            .filter(|id| {
                self.catalog()
                    .get(*id)
                    .is_some_and(|own| own.parent == table.id)
            })
            .collect();
        // A check is named after a column only if it uses no other.
        let label = match columns[..] {
            [only] => self.catalog().name_of(only).to_owned(),
            [] if usage.effects.internals.contains("tableoid") => "tableoid".to_owned(),
            _ => String::new(),
        };
        let stem = Stem {
            columns: &label,
            suffix: "check",
        };
        if let Some(constraint) =
            self.create_constraint(table, ConstraintKind::Check, &columns, written, &stem)
        {
            self.bind(constraint.id, usage);
        }
    }

    fn add_key(
        &mut self,
        table: &Rc<Object>,
        kind: ConstraintKind,
        key: &Key,
        written: &ast::Constraint,
    ) {
        let is_primary = matches!(kind, ConstraintKind::PrimaryKey);
        let is_exclusion = matches!(kind, ConstraintKind::Exclude);
        if is_primary {
            self.check_no_primary_key(table, &written.range);
        }
        let built = self.index_key(table, key, !is_exclusion, &written.range);
        let columns: Vec<Id> = built.index.parts.iter().flatten().copied().collect();
        if !is_exclusion
            && !self.is_sqlite()
            && (1..columns.len()).any(|at| columns[..at].contains(&columns[at]))
        {
            self.fail(
                Mistake::DuplicateColumn,
                &written.range,
                "this key has a column twice",
            );
        }
        let label = if is_primary {
            String::new()
        } else {
            key_label(key)
        };
        let stem = Stem {
            columns: &label,
            suffix: match kind {
                ConstraintKind::PrimaryKey => "pkey",
                ConstraintKind::Exclude => "excl",
                _ => "key",
            },
        };
        let Some(constraint) = self.create_constraint(table, kind, &columns, written, &stem) else {
            return;
        };
        // SQLite does not name a constraint's index after the constraint.
        let name = if self.is_sqlite() {
            ""
        } else {
            &constraint.name
        };
        let is_implicit = written.name.is_none();
        let index = self.create_index_object(table, name, is_implicit, built, &written.range);
        self.depend(index, constraint.id, Dependency::Internal);
        if constraint.is_doubtful {
            self.mark_doubtful(index);
        }
        if is_primary && !self.is_sqlite() {
            for column in columns {
                self.set_not_null(table, column, None, &written.range);
            }
        }
    }

    pub(in crate::analyze) fn primary_key(&self, table: Id) -> Option<(Rc<Object>, Vec<Id>)> {
        let constraints = self.catalog().constraints(table);
        let (object, key) = constraints
            .filter(|(_, own)| matches!(own.kind, ConstraintKind::PrimaryKey))
            .last()?;
        Some((object.clone(), key.columns.clone()))
    }

    fn check_no_primary_key(&mut self, table: &Object, range: &Range) {
        let holder = self.partition_parent(table).map(|parent| parent.id);
        let key = self
            .primary_key(table.id)
            .or_else(|| self.primary_key(holder?));
        if let Some((key, _)) = key.filter(|(key, _)| self.db.is_sure(key)) {
            let message = format!("`{}` has a primary key already", table.name);
            let finding = self.finding(Mistake::DuplicateObject, range, message);
            self.report(finding.related(key.span, "made here"));
        }
    }

    /// `ADD [CONSTRAINT name] {PRIMARY KEY | UNIQUE} USING INDEX index`
    fn adopt_index(
        &mut self,
        table: &Object,
        name: &Ident,
        is_primary: bool,
        written: &ast::Constraint,
    ) {
        let Some(object) = self.index_of(table, name) else {
            return self.lose_track(&written.range);
        };
        let Some(index) = object.as_index() else {
            return;
        };
        if !index.is_unique || index.is_partial || index.parts.contains(&None) {
            self.refuse_given(
                &object,
                &name.range,
                "a key needs a unique index on plain columns, with no `WHERE`",
            );
        }
        if is_primary {
            self.check_no_primary_key(table, &written.range);
        }
        let columns: Vec<Id> = index.parts.iter().flatten().copied().collect();
        let new_name = written.name.as_ref().unwrap_or(name);
        let definition = Definition::Constraint(Constraint {
            kind: if is_primary {
                ConstraintKind::PrimaryKey
            } else {
                ConstraintKind::Unique
            },
            columns: columns.clone(),
            is_deferrable: written.is_deferrable,
            is_no_inherit: false,
            is_inline: false,
            written_with: None,
        });
        self.claim(table.id, Class::Constraint, new_name, false);
        let constraint =
            self.create(self.draft(table.id, &new_name.name, &written.range, definition));
        if new_name.name != name.name {
            self.rename(&object, &name.range, new_name);
        }
        self.depend(object.id, constraint.id, Dependency::Internal);
        for column in columns {
            self.depend(constraint.id, column, Dependency::Automatic);
            if is_primary {
                self.set_not_null(table, column, None, &written.range);
            }
        }
    }

    /// A constraint that a table has of its own. One that it inherits cannot be `changed`.
    pub(super) fn own_constraint(
        &mut self,
        table: &Object,
        name: &Ident,
        changed: &str,
    ) -> Option<Rc<Object>> {
        let ancestors = self.catalog().lineage(table.id).split_off(1);
        let mut inherited = ancestors
            .iter()
            .filter_map(|id| self.catalog().find(*id, Class::Constraint, &name.name));
        let is_passed_on = |object: &&Rc<Object>| {
            let constraint = object.as_constraint();
            constraint
                .is_some_and(|own| matches!(own.kind, ConstraintKind::Check) && !own.is_no_inherit)
        };
        if let Some(original) = inherited.find(is_passed_on).cloned()
            && !changed.is_empty()
        {
            let message = format!(
                "`{}` is inherited, so it cannot be {changed} here",
                name.name
            );
            self.refuse_given(&original, &name.range, message);
            return None;
        }
        self.member(table, Class::Constraint, name)
    }

    pub(super) fn drop_constraint(
        &mut self,
        table: &Object,
        name: &Ident,
        may_be_missing: bool,
        cascades: bool,
    ) {
        let found = self.find_member(table, Class::Constraint, &name.name);
        if may_be_missing && matches!(found, Lookup::Missing) {
            return;
        }
        if matches!(found, Lookup::Uncertain) {
            // It may be one whose generated name the catalog has wrong.
            self.doubt_generated_constraints(table);
            self.forget_unnamed_not_nulls(table);
            if may_be_missing {
                return;
            }
        }
        let Some(constraint) = self.own_constraint(table, name, "dropped") else {
            return;
        };
        if let Some(Constraint {
            kind: ConstraintKind::NotNull,
            columns,
            ..
        }) = constraint.as_constraint()
            && let Some(column) = columns.first().and_then(|id| self.object(*id))
        {
            return self.drop_not_null(table, &column, &name.range);
        }
        self.drop_objects(&[(constraint, name.range.clone())], cascades);
    }

    fn doubt_generated_constraints(&mut self, table: &Object) {
        let constraints = self.catalog().members(table.id, Class::Constraint);
        let generated = constraints.filter(|own| own.name.ends_with(|c: char| c.is_ascii_digit()));
        for id in generated.map(|own| own.id).collect::<Vec<_>>() {
            self.mark_doubtful(id);
        }
    }

    /// On PostgreSQL 18 an inherited `NOT NULL` is a constraint too, which the catalog does not
    /// list.
    fn forget_unnamed_not_nulls(&mut self, table: &Object) {
        if self.db.is_before(18) {
            return;
        }
        let columns: Vec<Id> = self
            .catalog()
            .columns(table.id)
            .filter(|(object, column)| {
                column.is_not_null && self.not_null_constraint(object.id).is_none()
            })
            .map(|(object, _)| object.id)
            .collect();
        for column in columns {
            self.mark_doubtful(column);
        }
    }

    pub(super) fn alter_constraint(
        &mut self,
        table: &Object,
        name: &Ident,
        is_deferrable: Option<bool>,
    ) {
        let Some(constraint) = self.own_constraint(table, name, "") else {
            return;
        };
        let Some(is_deferrable) = is_deferrable else {
            return;
        };
        if constraint.as_foreign_key().is_none() {
            return self.wrong_kind(&constraint, &name.range, "foreign key");
        }
        self.edit(constraint.id, |object| {
            if let Definition::Constraint(constraint) = &mut object.definition {
                constraint.is_deferrable = is_deferrable;
            }
        });
    }

    pub(super) fn validate_constraint(&mut self, table: &Rc<Object>, name: &Ident) {
        self.risk(table, Risk::Constrains);
        let Some(constraint) = self.own_constraint(table, name, "") else {
            return;
        };
        if self.index_behind(constraint.id).is_some() {
            self.wrong_kind(&constraint, &name.range, "foreign key or a check");
        }
    }

    /// The index of a primary key, a unique constraint or an exclusion.
    pub(super) fn index_behind(&self, constraint: Id) -> Option<Rc<Object>> {
        let mut dependents = self.catalog().dependents(constraint);
        let (index, _) = dependents
            .find(|(object, how)| *how == Dependency::Internal && object.as_index().is_some())?;
        Some(index.clone())
    }

    /// Whether a table may have a unique index that the catalog does not list.
    pub(in crate::analyze) fn may_have_unlisted_key(&self, table: &Object) -> bool {
        self.db.may_have_unlisted(table, Class::Constraint)
            || self.db.may_have_unlisted(table, Class::Relation)
            || table.as_relation().is_some_and(Relation::is_partition)
    }

    /// One of a table's indexes, by its bare name.
    pub(super) fn index_of(&mut self, table: &Object, name: &Ident) -> Option<Rc<Object>> {
        let schema = Ident {
            name: self.catalog().name_of(table.parent).to_owned(),
            ..name.clone()
        };
        let written = ast::Qualified {
            qualifier: Some(schema),
            last: name.clone(),
        };
        let object = self.in_schema(Class::Relation, "index", &written)?;
        match object.as_index() {
            Some(index) if index.table == table.id => return Some(object),
            Some(_) if self.db.is_sure(&object) => {
                let message = format!("`{}` is no index of `{}`", name.name, table.name);
                self.fail(Mistake::WrongKind, &name.range, message);
            }
            Some(_) => self.skip(UNCERTAIN),
            None => self.wrong_kind(&object, &name.range, "index"),
        }
        None
    }
}

fn has_same_key(one: &ast::Constraint, other: &ast::Constraint) -> bool {
    match (&one.kind, &other.kind) {
        (Written::PrimaryKey(one) | Written::Unique(one), Written::Unique(other)) => {
            key_label(one) == key_label(other)
        }
        _ => false,
    }
}
