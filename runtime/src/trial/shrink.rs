//! Looks among the rows: for those that a guard lets through, and for the fewest that do harm.

use std::collections::BTreeSet;

use super::Trial;
use super::attempt::{Ending, Finding, Terms};
use super::rows::{RowId, with_ancestors};
use crate::event::Failure;

/// How many deployments may be spent on finding the rows that a guard lets through.
const MAX_GUARDED_ATTEMPTS: usize = 32;

/// How many rows, apart from their ancestors, a witness is narrowed down to at most.
const MAX_CULPRITS: usize = 5;

impl Trial<'_> {
    /// Deploys on all the rows, or on as many as the migration's own guard lets through.
    pub fn attempt_past_guard(
        &self,
        foreign_keys: Option<bool>,
    ) -> Result<(Vec<RowId>, Ending), Failure> {
        let terms = Terms {
            foreign_keys,
            sought: None,
        };
        let mut admitted = Vec::new();
        let mut last = Ending::Guarded;
        let mut pending = vec![&self.filled.legal[..]];
        for _ in 0..MAX_GUARDED_ATTEMPTS {
            let Some(batch) = pending.pop() else { break };
            let rows = [&admitted, batch].concat();
            match self.attempt(&self.with_ancestors(&rows), terms)? {
                Ending::Guarded if batch.len() > 1 => {
                    let (first, second) = batch.split_at(batch.len() / 2);
                    pending.extend([second, first]);
                }
                Ending::Guarded => {}
                harmed @ Ending::Harmed(_) => return Ok((rows, harmed)),
                passed => {
                    admitted = rows;
                    last = passed;
                }
            }
        }
        Ok((admitted, last))
    }

    /// The same finding on fewer of the `rows`. Each round finds, by bisection, the first row with
    /// which those before it do the harm, and goes on among those.
    pub fn shrink(
        &self,
        rows: &[RowId],
        mut finding: Finding,
        foreign_keys: Option<bool>,
    ) -> Result<Finding, Failure> {
        let mut culprits = Vec::new();
        let mut candidates = rows;
        while !candidates.is_empty() && culprits.len() < MAX_CULPRITS {
            if let Some(smaller) = self.reproduce(&culprits, &finding, foreign_keys)? {
                return Ok(smaller);
            }
            let mut harmless = 0;
            let mut harmful = candidates.len();
            while harmful - harmless > 1 {
                let middle = harmless.midpoint(harmful);
                let chosen = [&culprits, &candidates[..middle]].concat();
                match self.reproduce(&chosen, &finding, foreign_keys)? {
                    Some(smaller) => {
                        finding = smaller;
                        harmful = middle;
                    }
                    None => harmless = middle,
                }
            }
            culprits.push(candidates[harmless]);
            candidates = &candidates[..harmless];
        }
        Ok(finding)
    }

    /// The finding that these rows give, if it is of the same fault.
    pub fn reproduce(
        &self,
        rows: &[RowId],
        known: &Finding,
        foreign_keys: Option<bool>,
    ) -> Result<Option<Finding>, Failure> {
        let terms = Terms {
            foreign_keys,
            sought: Some(known.hazard),
        };
        Ok(match self.attempt(&self.with_ancestors(rows), terms)? {
            Ending::Harmed(found)
                if found.hazard == known.hazard && found.subject == known.subject =>
            {
                Some(found)
            }
            _ => None,
        })
    }

    fn with_ancestors(&self, rows: &[RowId]) -> BTreeSet<RowId> {
        with_ancestors(&self.filled.rows, rows.iter().copied())
    }
}
