//! Foreign keys, and what their two ends must have in common.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::constraints::Stem;
use crate::analyze::analyzer::{Analyzer, UNCERTAIN, counted};
use crate::analyze::finding::Mistake;
use crate::analyze::journal::Topic;
use crate::ast::{self, CastContext, Persistence, Range};
use crate::catalog::{
    Class, ConstraintKind, Dependency, ForeignKey, Id, KeyTarget, Object, RelationKind, Type,
};

/// The types that one family of index operators can compare with each other.
const FAMILIES: &[&[&str]] = &[
    &["int2", "int4", "int8"],
    &["float4", "float8"],
    &["date", "timestamp", "timestamptz"],
    &["name", "text"],
];

/// The end of a foreign key that is referred to.
struct Parent {
    table: Rc<Object>,
    columns: Vec<Id>,
    /// The unique index on those columns, if it is known.
    index: Option<Id>,
}

impl Analyzer<'_> {
    pub(super) fn add_foreign_key(
        &mut self,
        table: &Rc<Object>,
        key: &ast::ForeignKey,
        written: &ast::Constraint,
    ) {
        let own = self.columns_of(table, &key.columns);
        let columns: Vec<Id> = own.iter().flatten().map(|column| column.id).collect();
        for name in &key.set_columns {
            let is_in_key = key.columns.iter().any(|own| own.name == name.name);
            if self.member(table, Class::Column, name).is_some() && !is_in_key {
                self.refuse(
                    &name.range,
                    format!("`{}` is not in this foreign key", name.name),
                );
            }
        }
        let range = key.table.range();
        let parent = if self.is_sqlite() {
            None
        } else {
            self.parent_of_key(table, key)
        };
        let referenced = parent
            .as_ref()
            .map_or(key.referenced.len(), |parent| parent.columns.len());
        if referenced != 0 && referenced != key.columns.len() {
            let message = format!(
                "this foreign key has {}, and refers to {referenced}",
                counted(key.columns.len(), "column")
            );
            self.fail(Mistake::ValueCount, &range, message);
        } else if let Some(parent) = &parent {
            self.check_key_types(&columns, &parent.columns, &range);
        }

        let target = match &parent {
            Some(parent) => KeyTarget::Bound {
                table: parent.table.id,
                columns: parent.columns.clone(),
            },
            // SQLite looks at the other end only when rows change.
            None if self.is_sqlite() => KeyTarget::Named {
                table: key.table.last.name.as_str().into(),
                columns: key
                    .referenced
                    .iter()
                    .map(|column| column.name.as_str().into())
                    .collect(),
                renamed_at: None,
            },
            None => KeyTarget::Unknown,
        };
        let kind = ConstraintKind::ForeignKey(ForeignKey {
            target,
            on_update: key.on_update,
            on_delete: key.on_delete,
        });
        let names: Vec<&str> = key
            .columns
            .iter()
            .map(|column| column.name.as_str())
            .collect();
        let stem = Stem {
            columns: &names.join("_"),
            suffix: "fkey",
        };
        let Some(constraint) = self.create_constraint(table, kind, &columns, written, &stem) else {
            return;
        };
        match parent {
            Some(parent) => {
                for needed in [parent.table.id]
                    .into_iter()
                    .chain(parent.index)
                    .chain(parent.columns)
                {
                    self.depend(constraint.id, needed, Dependency::Normal);
                }
                if parent.index.is_none() {
                    self.mark_doubtful(constraint.id);
                }
            }
            None if self.is_sqlite() => {}
            None => self.mark_doubtful(constraint.id),
        }
    }

    fn parent_of_key(&mut self, child: &Object, key: &ast::ForeignKey) -> Option<Parent> {
        let range = key.table.range();
        let table = self.relation(&key.table)?;
        if table.relation_kind() != Some(RelationKind::Table) {
            self.wrong_kind(&table, &range, "table");
            return None;
        }
        let [own, other] = [child, &*table]
            .map(|object| object.as_relation().map(|relation| relation.persistence));
        if own != other
            && !(own == Some(Persistence::Unlogged) && other == Some(Persistence::Permanent))
        {
            let message = "a foreign key cannot lead to a table that may be lost before its own";
            self.refuse_given(&table, &range, message);
        }
        let columns: Vec<Id> = if key.referenced.is_empty() {
            let Some((_, columns)) = self.primary_key(table.id) else {
                self.report_no_key(&table, "primary key", &range);
                return None;
            };
            columns
        } else {
            let columns = self.columns_of(&table, &key.referenced)?;
            columns.iter().map(|column| column.id).collect()
        };
        let index = self.unique_index(&table, &columns, key.referenced.is_empty());
        if index.is_none() {
            self.report_no_key(&table, "unique key on just these columns", &range);
        }
        Some(Parent {
            table,
            columns,
            index,
        })
    }

    /// The index that a foreign key to these columns will count on: the oldest that fits. `None` if
    /// there is none.
    pub(in crate::analyze) fn unique_index(
        &self,
        table: &Object,
        columns: &[Id],
        is_primary: bool,
    ) -> Option<Id> {
        let wanted: BTreeSet<Option<Id>> = columns.iter().copied().map(Some).collect();
        let catalog = self.catalog();
        let mut indexes = catalog.indexes(table.id);
        let (index, _) = indexes.find(|(object, index)| {
            let constraint = catalog
                .owner(object.id)
                .and_then(|owner| owner.as_constraint());
            let is_of_primary_key =
                constraint.is_some_and(|own| matches!(own.kind, ConstraintKind::PrimaryKey));
            index.is_unique
                && !index.is_partial
                && wanted == index.parts.iter().copied().collect()
                && constraint.is_none_or(|own| !own.is_deferrable)
                && (is_of_primary_key || !is_primary)
        })?;
        Some(index.id)
    }

    fn report_no_key(&mut self, table: &Object, what: &str, range: &Range) {
        if self.may_have_unlisted_key(table) {
            return self.skip(UNCERTAIN);
        }
        let message = format!("`{}` has no {what}, which a foreign key needs", table.name);
        self.fail(Mistake::MissingKey, range, message);
    }

    fn check_key_types(&mut self, columns: &[Id], referenced: &[Id], range: &Range) {
        for (own, other) in columns.iter().zip(referenced) {
            let (Some((own, own_type)), Some((other, other_type))) =
                (self.typed_column(*own), self.typed_column(*other))
            else {
                continue;
            };
            self.note_if_untyped(&own_type);
            self.note_if_untyped(&other_type);
            if self.can_refer(&own_type, &other_type) {
                continue;
            }
            let [own_name, other_name] =
                [&own, &other].map(|column| self.catalog().describe(column));
            let [own_type, other_type] =
                [&own_type, &other_type].map(|ty| self.catalog().spell(ty));
            let message = format!(
                "{own_name} is `{own_type}`, so it cannot refer to {other_name}, \
                    which is `{other_type}`"
            );
            let finding = self.finding(Mistake::TypeMismatch, range, message);
            self.report(finding.about(Topic::new(Class::Column, &own.name)));
        }
    }

    fn typed_column(&self, id: Id) -> Option<(Rc<Object>, Type)> {
        let column = self.object(id)?;
        let ty = self
            .db
            .column_type(self.catalog().get(column.parent)?, &column);
        Some((column, ty))
    }

    /// Whether the referred column's index can compare its values with those of the other type.
    fn can_refer(&self, own: &Type, referenced: &Type) -> bool {
        let own = self.db.base_type(own);
        let referenced = self.db.base_type(referenced);
        let indexed = match self.db.default_operator_class("btree", &referenced) {
            Some(class) if !class.input.starts_with("any") => Type::of_signature(class.input),
            _ => referenced.clone(),
        };
        let names = [&own, &indexed].map(|ty| ty.builtin_name().unwrap_or_default());
        !own.differs_from(&referenced)
            || FAMILIES
                .iter()
                .any(|family| names.iter().all(|name| family.contains(name)))
            || (indexed.element().is_none()
                && self.db.converts(&own, &indexed, CastContext::Implicit))
    }

    /// Checks the foreign keys that a column is an end of, after a change of its type.
    pub(super) fn recheck_keys(&mut self, column: Id, range: &Range) {
        let dependents = self
            .catalog()
            .dependents(column)
            .map(|(object, _)| object.clone());
        for object in dependents.collect::<Vec<_>>() {
            if let (Some(constraint), Some(key)) = (object.as_constraint(), object.as_foreign_key())
                && let KeyTarget::Bound { columns, .. } = &key.target
                && self.db.is_sure(&object)
            {
                self.check_key_types(&constraint.columns, columns, range);
            }
        }
    }

    /// The foreign keys that lead to a table.
    pub(in crate::analyze) fn keys_to(&self, table: &Object) -> Vec<Rc<Object>> {
        if self.is_sqlite() {
            return self.catalog().keys_naming(&table.name).cloned().collect();
        }
        let dependents = self
            .catalog()
            .dependents(table.id)
            .map(|(object, _)| object);
        dependents
            .filter(|object| object.as_foreign_key().is_some())
            .cloned()
            .collect()
    }
}
