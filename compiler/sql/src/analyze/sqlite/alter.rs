//! What SQLite's `ALTER TABLE` refuses, and how it rewrites the rest of the schema.

use std::rc::Rc;
use std::sync::Arc;

use planc_syntax::text::MappedText;

use crate::analyze::analyzer::{Analyzer, Reach};
use crate::analyze::finding::Mistake;
use crate::ast::{
    ColumnDefinition, ColumnValue, ConstraintKind as Written, Expr, ExprKind, Ident, Literal, Range,
};
use crate::catalog::{
    Class, ConstraintKind, Definition, Id, KeyTarget, Object, StoredSql, TriggerCode,
};
use crate::text::{Engine, quote_name};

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

    /// SQLite drops no column that anything else in its table's definition uses, nor an indexed one.
    pub fn drop_sqlite_column(&mut self, table: &Object, column: &Rc<Object>, range: &Range) {
        // A constraint that is written with the column goes with it, unless it is a key.
        let is_written_with_it = |object: &Object| {
            object.as_constraint().is_some_and(|own| {
                own.is_inline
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
            let message = format!(
                "SQLite cannot drop `{}` while {} uses it",
                column.name,
                crate::analyze::analyzer::with_article(obstacle.noun())
            );
            let finding = self.finding(Mistake::DependentObject, range, message);
            self.report(finding.related(obstacle.span, format!("this {}", obstacle.noun())));
        } else if self.catalog().members(table.id, Class::Column).count() == 1
            && self.db.has_exact_columns(table)
        {
            self.refuse(range, "SQLite cannot drop a table's last column");
        }
        let before = self.db.clone();
        let known = self.verdict.findings.len();
        self.drop_objects(&[(column.clone(), range.clone())], true);
        self.check_stored_sql(range);
        // SQLite keeps a column that a view or a trigger needs, so those are not to be blamed again.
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
            let target = KeyTarget::Named {
                table: new.name.as_str().into(),
                renamed_at: Some(self.span(&new.range)),
            };
            for key in self.keys_to(table) {
                self.edit(key.id, |object| {
                    if let Definition::Constraint(constraint) = &mut object.definition
                        && let ConstraintKind::ForeignKey(key) = &mut constraint.kind
                    {
                        key.target = target.clone();
                    }
                });
            }
        }
        self.rename(table, old, new);
        Some(())
    }

    /// Rewrites each view and trigger that uses a table or a column, for its new name. SQLite reads
    /// them all to do so, and gives up at one that is broken.
    pub fn respell(&mut self, renamed: Id, new: &Ident, site: &Range) {
        self.check_stored_sql(site);
        let spelling = quote_name(&new.name);
        let mut rewritten = Vec::new();
        for object in self.stored_objects() {
            let (Some(stored), mut ranges) = (object.stored_sql(), self.uses_in(&object, renamed))
            else {
                continue;
            };
            ranges.sort_by_key(|range| range.start);
            ranges.dedup();
            if !ranges.is_empty() {
                rewritten.push((object.id, rewrite(&stored.sql, &ranges, &spelling)));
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

    /// Reports the views and triggers that are broken, as errors of the statement at hand.
    fn check_stored_sql(&mut self, site: &Range) {
        if self.db.session.has_legacy_rename {
            return;
        }
        let known = self.verdict.findings.len();
        let effects = self.verdict.effects.clone();
        self.follow_stored_sql(Reach::Surely, Some(site));
        self.verdict.effects = effects;
        // SQLite resolves their queries, and leaves the rest for when they run.
        let mut findings = self.verdict.findings.split_off(known);
        findings.retain(|finding| {
            matches!(
                finding.mistake,
                Some(Mistake::UnknownTable | Mistake::UnknownColumn)
            ) && !finding.is_about_target
        });
        if let Some(mut first) = findings.into_iter().next() {
            first.diagnostic.label = Some("SQLite reads every view and trigger here".into());
            self.verdict.findings.push(first);
        }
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

/// Puts `spelling` in the place of each of the ranges, which are in order.
fn rewrite(sql: &MappedText, ranges: &[Range], spelling: &str) -> StoredSql {
    let mut text = sql.slice(0..0);
    let mut done = 0;
    for range in ranges {
        text.push(&sql.slice(done..range.start));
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
