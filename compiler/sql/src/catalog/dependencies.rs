//! What needs what, and so what a drop takes with it.

use std::collections::HashSet;
use std::rc::Rc;

use super::{Catalog, Class, Id, Object};

/// What becomes of an object when one that it needs is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dependency {
    /// It stops the drop, unless that says `CASCADE`: a view on its table.
    Normal,
    /// It goes too: an index on its table.
    Automatic,
    /// It goes too, and cannot be dropped by itself: a primary key's index.
    Internal,
}

/// What dropping some objects amounts to.
#[derive(Default)]
pub struct Removal {
    /// All that goes, with `CASCADE`.
    pub objects: Vec<Rc<Object>>,
    /// Each object that goes only with `CASCADE`, and the one that it needs.
    pub obstacles: Vec<(Rc<Object>, Rc<Object>)>,
}

impl Catalog {
    /// Adds an edge. Of two between the same objects the stronger counts.
    pub fn depend(&mut self, dependent: Id, needed: Id, dependency: Dependency) {
        if dependent == needed || self.get(dependent).is_none() || self.get(needed).is_none() {
            return;
        }
        let known = self.dependents.get(&(needed, dependent));
        if known.is_none_or(|known| *known < dependency) {
            self.dependents.insert((needed, dependent), dependency);
            self.needs.insert((dependent, needed));
        }
    }

    pub fn release(&mut self, dependent: Id, needed: Id) {
        self.dependents.remove(&(needed, dependent));
        self.needs.remove(&(dependent, needed));
    }

    /// Removes the edges of one kind from an object, whose definition is about to be replaced.
    pub fn release_all(&mut self, dependent: Id, dependency: Dependency) {
        let needed: Vec<Id> = self
            .needs(dependent)
            .filter(|(_, how)| *how == dependency)
            .map(|(object, _)| object.id)
            .collect();
        for id in needed {
            self.release(dependent, id);
        }
    }

    pub(super) fn remove_edges(&mut self, id: Id) {
        let range = (id, Id::DATABASE)..=(id, Id::LAST);
        let mut edges: Vec<(Id, Id)> = self.needs.range(range.clone()).copied().collect();
        for ((needed, dependent), _) in self.dependents.range(range) {
            edges.push((*dependent, *needed));
        }
        for (dependent, needed) in edges {
            self.release(dependent, needed);
        }
    }

    /// The objects that need this one, oldest first.
    pub fn dependents(
        &self,
        needed: Id,
    ) -> impl DoubleEndedIterator<Item = (&Rc<Object>, Dependency)> {
        self.dependents
            .range((needed, Id::DATABASE)..=(needed, Id::LAST))
            .filter_map(|((_, dependent), how)| Some((self.get(*dependent)?, *how)))
    }

    /// The objects that this one needs.
    pub fn needs(&self, dependent: Id) -> impl Iterator<Item = (&Rc<Object>, Dependency)> {
        self.needs
            .range((dependent, Id::DATABASE)..=(dependent, Id::LAST))
            .filter_map(move |(_, needed)| {
                let how = self.dependents.get(&(*needed, dependent))?;
                Some((self.get(*needed)?, *how))
            })
    }

    /// The object that this one is an internal part of.
    pub fn owner(&self, part: Id) -> Option<&Rc<Object>> {
        let mut needs = self.needs(part);
        let (owner, _) = needs.find(|(_, how)| *how == Dependency::Internal)?;
        Some(owner)
    }

    /// What goes if `targets` are dropped.
    pub fn removal(&self, targets: &[Id]) -> Removal {
        let mut removal = Removal::default();
        let mut seen = HashSet::new();
        let mut pending: Vec<Id> = targets.iter().rev().copied().collect();
        let mut blocked = Vec::new();
        // What goes of itself is no obstacle, so all of that is found first.
        self.sweep(&mut pending, &mut seen, &mut blocked, &mut removal);
        for (dependent, needed) in &blocked {
            if !seen.contains(&dependent.id) {
                removal.obstacles.push((dependent.clone(), needed.clone()));
            }
        }
        while !blocked.is_empty() {
            pending.extend(blocked.drain(..).map(|(dependent, _)| dependent.id));
            self.sweep(&mut pending, &mut seen, &mut blocked, &mut removal);
        }
        removal
    }

    /// Adds the pending objects to `removal`, with all that goes with them without `CASCADE`.
    fn sweep(
        &self,
        pending: &mut Vec<Id>,
        seen: &mut HashSet<Id>,
        blocked: &mut Vec<(Rc<Object>, Rc<Object>)>,
        removal: &mut Removal,
    ) {
        while let Some(id) = pending.pop() {
            let Some(object) = self.get(id) else {
                continue;
            };
            if !seen.insert(id) {
                continue;
            }
            removal.objects.push(object.clone());
            if let Some(owner) = self.owner(id) {
                blocked.push((owner.clone(), object.clone()));
            }
            for member in self.all_members(id) {
                if object.class() == Class::Schema {
                    blocked.push((member.clone(), object.clone()));
                } else {
                    pending.push(member.id);
                }
            }
            for (dependent, how) in self.dependents(id) {
                if how == Dependency::Normal {
                    blocked.push((dependent.clone(), object.clone()));
                } else {
                    pending.push(dependent.id);
                }
            }
        }
    }
}
