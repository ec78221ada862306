//! `MERGE`.

use crate::analyze::analyzer::{Analyzer, Reach};
use crate::analyze::clause::Clause;
use crate::analyze::finding::Mistake;
use crate::analyze::source::Source;
use crate::analyze::value::Outputs;
use crate::ast::{Event, Merge, MergeAction, MergeArm, MergeMatch};

impl Analyzer<'_> {
    pub(super) fn merge(&mut self, merge: &Merge) -> Outputs {
        let target = self.destination(&merge.destination, Event::Update);
        self.in_own_scope(Clause::On, |this| {
            this.perhaps(|this| {
                this.add_source(target.clone());
                this.seeing_from(1, |this| this.from(std::slice::from_ref(&merge.source)));
                this.condition(&merge.condition, "`ON`");
                for (index, arm) in merge.arms.iter().enumerate() {
                    let mut earlier = merge.arms[..index].iter();
                    if earlier.any(|other| other.when == arm.when && other.condition.is_none()) {
                        let message = "an earlier `WHEN` with no condition takes all of these rows";
                        this.fail(Mistake::InvalidQuery, &arm.range, message);
                    }
                    this.merge_arm(merge, arm, &target);
                }
                // `RETURNING *` gives the source's columns first.
                this.scope().sources.rotate_left(1);
                this.returning(&merge.destination, &target)
            })
        })
    }

    /// An arm sees only the tables of which it has a row.
    fn merge_arm(&mut self, merge: &Merge, arm: &MergeArm, target: &Source) {
        let all = self.scope().sources.clone();
        match arm.when {
            MergeMatch::Matched => {}
            MergeMatch::SourceOnly => self.scope().first_visible = 1,
            MergeMatch::TargetOnly => self.scope().sources.truncate(1),
        }
        if let Some(condition) = &arm.condition {
            self.in_clause(Clause::Where, |this| this.condition(condition, "`WHEN`"));
        }
        let has_row = arm.when != MergeMatch::SourceOnly;
        if !matches!(arm.action, MergeAction::Nothing)
            && has_row == matches!(arm.action, MergeAction::Insert(_))
        {
            let message = "`INSERT` is for rows that the target lacks, \
                and `UPDATE` and `DELETE` for those that it has";
            self.fail(Mistake::Syntax, &arm.range, message);
        }
        let write = match &arm.action {
            MergeAction::Insert(rows) => {
                self.add_rows(rows, target, false, &arm.range);
                Some((Event::Insert, Vec::new()))
            }
            MergeAction::Update(assignments) => {
                Some((Event::Update, self.assignments(assignments, target)))
            }
            MergeAction::Delete => Some((Event::Delete, Vec::new())),
            MergeAction::Nothing => None,
        };
        if let Some((event, columns)) = write {
            self.note_write(&merge.destination, target, event, columns, Reach::Perhaps);
        }
        let scope = self.scope();
        scope.sources = all;
        scope.first_visible = 0;
    }
}
