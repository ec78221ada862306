//! Partition keys, and the bounds of partitions.

use std::cmp::Ordering;
use std::rc::Rc;

use crate::analyze::analyzer::{Analyzer, counted};
use crate::analyze::clause::Clause;
use crate::analyze::finding::Mistake;
use crate::analyze::value::Value;
use crate::ast::{
    BoundKind, CastContext, Expr, ExprKind, Literal, PartitionBound, PartitionKey, Qualified, Range,
};
use crate::catalog::{Bound, Datum, Generation, Id, Object, Partitioning, Strategy, Type};

/// With more partitions, a new bound is compared only with the latest, so that the time stays
/// linear.
const MAX_COMPARED_BOUNDS: usize = 200;

impl Analyzer<'_> {
    pub(super) fn partition_by(&mut self, table: &Object, key: &PartitionKey, inherits: bool) {
        let range = &key.strategy.range;
        let (strategy, method) = match key.strategy.name.to_lowercase().as_str() {
            "range" => (Strategy::Range, "btree"),
            "list" => (Strategy::List, "btree"),
            "hash" => (Strategy::Hash, "hash"),
            _ => {
                return self.fail(
                    Mistake::Syntax,
                    range,
                    "a table is partitioned by `RANGE`, `LIST` or `HASH`",
                );
            }
        };
        if inherits {
            self.refuse(range, "a partitioned table cannot inherit");
        }
        if strategy == Strategy::List && key.parts.len() > 1 {
            self.refuse(range, "`LIST` takes one column");
        }
        let (parts, usage) = self.define(|this| {
            let mut parts = Vec::new();
            for part in &key.parts {
                let (column, ty) = this.key_part(table, part, Clause::PartitionKey);
                this.check_column_type("of the key", &ty, &part.value.range);
                this.operator_class(method, part, &ty);
                parts.push((column, ty));
            }
            parts
        });
        self.require_immutable(&usage, "a partition key");
        let used = usage
            .effects
            .objects
            .iter()
            .filter_map(|id| self.object(*id));
        let columns: Vec<Rc<Object>> = used.filter(|object| object.parent == table.id).collect();
        let is_computed = |object: &Rc<Object>| {
            object
                .as_column()
                .is_some_and(|own| own.generation == Generation::Computed)
        };
        if columns.iter().any(is_computed) || !usage.effects.internals.is_empty() {
            self.refuse(
                range,
                "a partition key cannot use a generated or a hidden column",
            );
        }
        let partitioning = Partitioning {
            strategy,
            parts,
            columns: columns.iter().map(|column| column.id).collect(),
        };
        self.edit_relation(table.id, |table| table.partitioning = Some(partitioning));
        // So the table goes with a column of its key.
        self.bind(table.id, usage);
    }

    pub(super) fn partition_parent(&self, table: &Object) -> Option<Rc<Object>> {
        let relation = table
            .as_relation()
            .filter(|relation| relation.is_partition())?;
        self.object(*relation.parents.first()?)
    }

    pub(super) fn check_not_in_partition_key(
        &mut self,
        table: &Object,
        column: &Object,
        changed: &str,
        range: &Range,
    ) {
        let is_in_key = |column: &Rc<Object>| {
            let key = self
                .catalog()
                .relation(column.parent)
                .and_then(|table| table.partitioning.as_ref());
            key.is_some_and(|key| key.columns.contains(&column.id))
        };
        if let Some(found) = self
            .column_family(table.id, &column.name)
            .into_iter()
            .find(is_in_key)
        {
            let message = format!(
                "`{}` is in a partition key, so it cannot be {changed}",
                column.name
            );
            self.refuse_given(&found, range, message);
        }
    }

    /// A unique key of a partitioned table is enforced in each partition alone.
    pub(super) fn check_covers_partition_key(
        &mut self,
        table: &Object,
        parts: &[Option<Id>],
        range: &Range,
    ) {
        let Some(key) = self
            .catalog()
            .relation(table.id)
            .and_then(|table| table.partitioning.as_ref())
        else {
            return;
        };
        if key
            .parts
            .iter()
            .any(|(column, _)| column.is_none() || !parts.contains(column))
        {
            let message = format!(
                "a unique key of `{}` must hold all the columns that it is partitioned by",
                table.name
            );
            self.refuse_given(table, range, message);
        }
    }

    pub(super) fn attach_partition(
        &mut self,
        parent: &Rc<Object>,
        name: &Qualified,
        bound: &PartitionBound,
    ) -> Option<()> {
        let range = name.range();
        let child = self.relation(name)?;
        let Some(relation) = child
            .as_relation()
            .filter(|relation| relation.kind.is_table())
        else {
            self.wrong_kind(&child, &range, "table");
            return Some(());
        };
        let has_heirs =
            relation.partitioning.is_none() && self.catalog().children(child.id).next().is_some();
        if !relation.parents.is_empty() || has_heirs || relation.of_type.is_some() {
            let message = format!(
                "`{}` is a partition already, or has a parent, a child or a type",
                child.name
            );
            self.refuse_given(&child, &range, message);
        }
        self.give_bound(&child, parent, bound);
        self.adopt(&child, parent, true, &range);
        Some(())
    }

    pub(super) fn give_bound(&mut self, child: &Object, parent: &Object, written: &PartitionBound) {
        let key = parent
            .as_relation()
            .and_then(|parent| parent.partitioning.as_ref());
        let bound = key.and_then(|key| self.read_bound(key, written));
        if let Some(bound) = &bound {
            self.check_no_overlap(child, parent, bound, &written.range);
        }
        let bound = bound.unwrap_or(Bound::List(Vec::new()));
        self.edit_relation(child.id, |child| child.bound = Some(bound));
    }

    fn read_bound(&mut self, key: &Partitioning, written: &PartitionBound) -> Option<Bound> {
        let range = &written.range;
        let bound = match (&written.kind, key.strategy) {
            (BoundKind::Default, Strategy::Range | Strategy::List) => Bound::Default,
            (BoundKind::List(values), Strategy::List) => {
                let (_, ty) = key.parts.first()?;
                Bound::List(values.iter().map(|value| self.datum(value, ty)).collect())
            }
            (BoundKind::Range { from, to }, Strategy::Range) => {
                let from = self.range_end(key, from, range)?;
                let to = self.range_end(key, to, range)?;
                if compare(&from, &to).is_some_and(Ordering::is_ge) {
                    self.refuse(range, "this range is empty");
                }
                Bound::Range { from, to }
            }
            (&BoundKind::Hash { modulus, remainder }, Strategy::Hash) if remainder < modulus => {
                Bound::Hash { modulus, remainder }
            }
            _ => {
                self.refuse(
                    range,
                    "this bound does not fit the way in which the table is partitioned",
                );
                return None;
            }
        };
        Some(bound)
    }

    fn range_end(
        &mut self,
        key: &Partitioning,
        values: &[Expr],
        range: &Range,
    ) -> Option<Vec<Datum>> {
        if values.len() != key.parts.len() {
            let message = format!(
                "each end of this range needs {}",
                counted(key.parts.len(), "value")
            );
            self.fail(Mistake::ValueCount, range, message);
            return None;
        }
        let mut end: Vec<Datum> = Vec::new();
        for (value, (_, ty)) in values.iter().zip(&key.parts) {
            let datum = match &value.kind {
                ExprKind::Name(parts) if parts.len() == 1 && parts[0].name == "minvalue" => {
                    Datum::Minimum
                }
                ExprKind::Name(parts) if parts.len() == 1 && parts[0].name == "maxvalue" => {
                    Datum::Maximum
                }
                _ => self.datum(value, ty),
            };
            let follows_infinity = matches!(end.last(), Some(Datum::Minimum | Datum::Maximum));
            if datum == Datum::Null || (follows_infinity && end.last() != Some(&datum)) {
                self.refuse(
                    &value.range,
                    "a range cannot have `NULL`, or anything else after `MINVALUE` or `MAXVALUE`",
                );
            }
            end.push(datum);
        }
        Some(end)
    }

    fn datum(&mut self, expr: &Expr, ty: &Type) -> Datum {
        let (value, _) = self.define(|this| {
            this.in_own_scope(Clause::PartitionBound, |this| {
                let value: Value = this.infer(expr);
                this.require(&value, ty, CastContext::Assignment, "the partition key");
                value
            })
        });
        let text = match &expr.kind {
            _ if value.is_null => return Datum::Null,
            ExprKind::Literal(Literal::Integer(text) | Literal::String(text)) => text,
            _ => return Datum::Unknown,
        };
        let is_date = text.len() == "2000-01-01".len()
            && text.match_indices('-').map(|(at, _)| at).eq([4, 7]);
        let ordinal = match self.db.base_type(ty).builtin_name() {
            Some("int2" | "int4" | "int8") => text.parse().ok(),
            Some("date" | "timestamp") if is_date => text.replace('-', "").parse().ok(),
            Some("text" | "varchar" | "bpchar") if value.text.is_some() => {
                return Datum::Text(text.clone());
            }
            _ => None,
        };
        ordinal.map_or(Datum::Unknown, Datum::Ordinal)
    }

    fn check_no_overlap(&mut self, child: &Object, parent: &Object, bound: &Bound, range: &Range) {
        let siblings = self
            .catalog()
            .children(parent.id)
            .rev()
            .take(MAX_COMPARED_BOUNDS);
        let overlaps_it = |sibling: &&Rc<Object>| {
            let other = sibling
                .as_relation()
                .and_then(|sibling| sibling.bound.as_ref());
            sibling.id != child.id
                && other.is_some_and(|other| overlap(bound, other))
                && self.db.is_sure(sibling)
        };
        let sibling = siblings.filter(overlaps_it).last().cloned();
        if let Some(sibling) = sibling {
            let message = format!(
                "this bound conflicts with that of the partition `{}`",
                sibling.name
            );
            let finding = self.finding(Mistake::InvalidDefinition, range, message);
            self.report(finding.related(sibling.span, "made here"));
        }
    }
}

/// Whether two partitions surely cannot stand side by side.
fn overlap(one: &Bound, other: &Bound) -> bool {
    match (one, other) {
        (Bound::Default, Bound::Default) => true,
        (Bound::List(one), Bound::List(other)) => one
            .iter()
            .any(|value| *value != Datum::Unknown && other.contains(value)),
        (
            Bound::Range { from, to },
            Bound::Range {
                from: other_from,
                to: other_to,
            },
        ) => {
            compare(from, other_to) == Some(Ordering::Less)
                && compare(other_from, to) == Some(Ordering::Less)
        }
        (
            Bound::Hash { modulus, remainder },
            Bound::Hash {
                modulus: other_modulus,
                remainder: other_remainder,
            },
        ) => {
            // Each modulus must be a factor of the next larger one.
            let smaller = *modulus.min(other_modulus);
            modulus.max(other_modulus) % smaller != 0
                || remainder % smaller == other_remainder % smaller
        }
        _ => false,
    }
}

/// The order of two ends of ranges, if it can be told. That of texts depends on the collation.
fn compare(one: &[Datum], other: &[Datum]) -> Option<Ordering> {
    for pair in one.iter().zip(other) {
        let order = match pair {
            (Datum::Minimum, Datum::Minimum) | (Datum::Maximum, Datum::Maximum) => {
                return Some(Ordering::Equal);
            }
            (Datum::Minimum, _) | (_, Datum::Maximum) => Ordering::Less,
            (Datum::Maximum, _) | (_, Datum::Minimum) => Ordering::Greater,
            (Datum::Ordinal(one), Datum::Ordinal(other)) => one.cmp(other),
            (Datum::Text(one), Datum::Text(other)) if one == other => Ordering::Equal,
            _ => return None,
        };
        if order.is_ne() {
            return Some(order);
        }
    }
    Some(Ordering::Equal)
}
