//! What SQLite's `ALTER TABLE` refuses, and how it rewrites the rest of the schema.

use std::rc::Rc;
use std::sync::Arc;

use planc_syntax::text::MappedText;

use crate::analyze::analyzer::{Analyzer, Reach, with_article};
use crate::analyze::database::Database;
use crate::analyze::finding::{Finding, Mistake};
use crate::ast::{
    ColumnDefinition, ColumnValue, ConstraintKind as Written, Expr, ExprKind, Ident, Literal, Range,
};
use crate::catalog::{
    Class, ConstraintKind, Definition, Generation, Id, KeyTarget, Object, StoredSql, TriggerCode,
};
use crate::text::{Engine, quote_name};

const QUOTES: [char; 4] = ['"', '\'', '`', '['];

impl Analyzer<'_> {
    /// `ADD COLUMN` never rewrites the table. Most of what follows from that shows only on a table
    /// that has rows, and is a warning.
    pub fn check_sqlite_addition(&mut self, table: &Object, column: &ColumnDefinition) {
        let range = &column.name.range;
        if table.as_relation().is_some_and(|table| table.is_strict) {
            self.give_strict_type(table.id, column);
        }
        let has = |is_wanted: fn(&Written) -> bool| {
            column.constraints.iter().any(|own| is_wanted(&own.kind))
        };
        if has(|kind| matches!(kind, Written::PrimaryKey(_) | Written::Unique(_))) {
            let finding = self.finding(
                Mistake::InvalidDefinition,
                range,
                "SQLite cannot add a column that is a key",
            );
            return self.report(finding.help("add the column, and then a unique index"));
        }
        let is_not_null = has(|kind| matches!(kind, Written::NotNull(_)));
        let problem = match column.values.last() {
            Some(ColumnValue::Generated {
                is_stored: true, ..
            }) => "a `STORED` column",
            Some(ColumnValue::Default(default)) if !is_constant(default) => {
                "a column whose default is not a constant"
            }
            Some(ColumnValue::Default(Expr {
                kind: ExprKind::Literal(Literal::Null),
                ..
            }))
            | None
                if is_not_null =>
            {
                "a `NOT NULL` column with no default"
            }
            _ => return,
        };
        let mut finding = self.finding(
            Mistake::InvalidDefinition,
            range,
            format!("SQLite cannot add {problem} to a table that has rows"),
        );
        finding.diagnostic = finding.diagnostic.into_warning();
        if !self.db.is_new(table) {
            self.report(finding);
        }
    }

    /// SQLite drops no column that anything else in its table's definition uses, nor an indexed
    /// one.
    pub fn drop_sqlite_column(&mut self, table: &Object, column: &Rc<Object>, range: &Range) {
        // A constraint that is written with the column goes with it, unless it is a key.
        let is_written_with_it = |object: &Object| {
            object.as_constraint().is_some_and(|own| {
                own.is_inline
                    && own.written_with.is_none_or(|home| home == column.id)
                    && !matches!(
                        own.kind,
                        ConstraintKind::PrimaryKey | ConstraintKind::Unique
                    )
            })
        };
        let mut dependents = self
            .catalog()
            .dependents(column.id)
            .map(|(object, _)| object);
        let obstacle = dependents
            .find(|object| !is_written_with_it(object) && self.db.is_sure(object))
            .cloned();
        drop(dependents);
        if let Some(obstacle) = obstacle {
            let noun = match obstacle.as_constraint().map(|own| &own.kind) {
                Some(ConstraintKind::PrimaryKey) => "primary key",
                Some(ConstraintKind::Unique) => "unique constraint",
                Some(ConstraintKind::Check) => "check",
                Some(ConstraintKind::ForeignKey(_)) => "foreign key",
                _ => obstacle.noun(),
            };
            let message = format!(
                "SQLite cannot drop `{}` while {} uses it",
                column.name,
                with_article(noun)
            );
            let finding = self.finding(Mistake::DependentObject, range, message);
            self.report(finding.related(obstacle.span, format!("this {noun}")));
        } else if self.catalog().members(table.id, Class::Column).count() == 1
            && self.db.has_exact_columns(table)
        {
            self.refuse(range, "SQLite cannot drop a table's last column");
        }
        let before = self.db.clone();
        let known = self.verdict.findings.len();
        self.drop_objects(&[(column.clone(), range.clone())], true);
        self.check_loss(&before, &column.name, range);
        // SQLite keeps a column that a view or a trigger needs, so those are not to be blamed
        // again.
        if self.verdict.findings.len() > known {
            *self.db = before;
            self.mark_doubtful(column.id);
        }
    }

    pub fn rename_sqlite_table(
        &mut self,
        table: &Rc<Object>,
        old: &Range,
        new: &Ident,
    ) -> Option<()> {
        let is_legacy = self.db.session.has_legacy_rename;
        if !is_legacy {
            self.respell(table.id, new, old);
        }
        if !is_legacy || self.enforces_foreign_keys() {
            let span = self.span(&new.range);
            self.edit_keys_to(table, |target| {
                if let KeyTarget::Named {
                    table, renamed_at, ..
                } = target
                {
                    *table = new.name.as_str().into();
                    *renamed_at = Some(span);
                }
            });
        }
        // A full-text table has a hidden column of its own name.
        if let Some(column) = self.catalog().find(table.id, Class::Column, &table.name)
            && column
                .as_column()
                .is_some_and(|own| own.generation == Generation::Hidden)
        {
            self.edit(column.id, |column| column.name = new.name.as_str().into());
        }
        self.rename(table, old, new);
        Some(())
    }

    /// SQLite follows a column's new name only where a view or a trigger reads it from its table.
    /// If that leaves one broken, it refuses.
    pub fn rename_sqlite_column(
        &mut self,
        table: &Object,
        column: &Object,
        old: &Range,
        new: &Ident,
    ) -> Option<()> {
        let before = self.db.clone();
        let known = self.verdict.findings.len();
        self.respell(column.id, new, old);
        self.edit_keys_to(table, |target| {
            if let KeyTarget::Named { columns, .. } = target
                && let Some(name) = columns.iter_mut().find(|name| **name == column.name)
            {
                *name = new.name.as_str().into();
            }
        });
        self.rename(column, old, new);
        if self.verdict.findings.len() > known {
            return Some(());
        }
        self.check_loss(&before, &column.name, old);
        if self.verdict.findings.len() > known {
            *self.db = before;
            return None;
        }
        Some(())
    }

    fn edit_keys_to(&mut self, table: &Object, change: impl Fn(&mut KeyTarget)) {
        for key in self.keys_to(table) {
            self.edit(key.id, |object| {
                if let Definition::Constraint(constraint) = &mut object.definition
                    && let ConstraintKind::ForeignKey(key) = &mut constraint.kind
                {
                    change(&mut key.target);
                }
            });
        }
    }

    /// Rewrites each view and trigger that uses a table or a column, for its new name. SQLite reads
    /// them all to do so, and gives up at one that is broken.
    fn respell(&mut self, renamed: Id, new: &Ident, site: &Range) {
        let broken = self.first_broken(site);
        self.verdict.findings.extend(broken);
        let written = self.sql[new.range.clone()].to_owned();
        let mut rewritten = Vec::new();
        let old_name = self.catalog().name_of(renamed);
        let users: Vec<Rc<Object>> = self
            .catalog()
            .stored_objects_spelling(old_name)
            .cloned()
            .collect();
        for object in users {
            let (Some(stored), mut ranges) = (object.stored_sql(), self.uses_in(&object, renamed))
            else {
                continue;
            };
            ranges.sort_by_key(|range| range.start);
            ranges.dedup();
            if !ranges.is_empty() {
                rewritten.push((object.id, rewrite(&stored.sql, &ranges, new, &written)));
            }
        }
        for (id, stored) in rewritten {
            self.edit(id, |object| match &mut object.definition {
                Definition::Relation(view) => view.text = Some(stored),
                Definition::Trigger(trigger) => trigger.code = TriggerCode::Text(stored),
                _ => {}
            });
        }
    }

    /// Reports a view or a trigger that needs a column by the name which it had `before`. Double
    /// quotes make that name no string here, unless it was one already.
    fn check_loss(&mut self, before: &Database, name: &Rc<str>, site: &Range) {
        let Some(finding) = self.first_broken_without(name, site) else {
            return;
        };
        let after = std::mem::replace(self.db, before.clone());
        let was_broken = self.first_broken_without(name, site).is_some();
        *self.db = after;
        let finding = if was_broken {
            self.first_broken(site)
        } else {
            Some(finding)
        };
        self.verdict.findings.extend(finding);
    }

    /// Like [`Self::first_broken`], if `"name"` cannot be a string.
    fn first_broken_without(&mut self, name: &Rc<str>, site: &Range) -> Option<Finding> {
        // What is remembered of each view holds for only one way of reading the name.
        self.db.touch();
        self.lost_name = Some(name.clone());
        let finding = self.first_broken(site);
        self.lost_name = None;
        self.db.touch();
        finding
    }

    /// The first view or trigger that is broken, as an error of the statement at hand.
    fn first_broken(&mut self, site: &Range) -> Option<Finding> {
        if self.db.session.has_legacy_rename {
            return None;
        }
        let known = self.verdict.findings.len();
        let effects = self.verdict.effects.clone();
        let mut suspects: Vec<Rc<Object>> = self
            .catalog()
            .unverified_stored_objects()
            .cloned()
            .collect();
        if let Some(name) = &self.lost_name {
            suspects.extend(self.catalog().stored_objects_spelling(name).cloned());
        }
        self.follow_stored_sql(suspects, Reach::Surely, Some(site));
        self.verdict.effects = effects;
        // SQLite resolves their queries, and leaves the rest for when they run.
        let findings = self.verdict.findings.split_off(known);
        if findings.is_empty() {
            self.db.catalog.mark_stored_objects_verified();
        }
        let mut first = findings.into_iter().find(|finding| {
            matches!(
                finding.mistake,
                Some(Mistake::UnknownTable | Mistake::UnknownColumn)
            ) && !finding.is_about_target
        })?;
        first.diagnostic.label = Some("SQLite reads every view and trigger here".into());
        Some(first.help("drop the view or the trigger first, and make it again afterwards"))
    }
}

fn is_constant(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Literal(_) | ExprKind::Name(_) => true,
        ExprKind::Cast(inner, _) => is_constant(inner),
        ExprKind::Operation {
            left: None, right, ..
        } => is_constant(right),
        _ => false,
    }
}

/// Puts a name in the place of each of the ranges, which are in order. It gets double quotes if
/// either it or the old name is `written` with any.
fn rewrite(sql: &MappedText, ranges: &[Range], name: &Ident, written: &str) -> StoredSql {
    let quoted = quote_name(&name.name);
    let mut text = sql.slice(0..0);
    let mut done = 0;
    for range in ranges {
        text.push(&sql.slice(done..range.start));
        let is_bare = !written.starts_with(QUOTES) && !sql[range.clone()].starts_with(QUOTES);
        let spelling = if is_bare { written } else { &quoted };
        text.push(&MappedText::computed(spelling, sql.span_of(range.clone())));
        done = range.end;
    }
    if done < sql.len() {
        text.push(&sql.slice(done..sql.len()));
    }
    StoredSql {
        tree: Arc::new(crate::parse::parse(&text, Engine::Sqlite)),
        sql: Rc::new(text),
    }
}
