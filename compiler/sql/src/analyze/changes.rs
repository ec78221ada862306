//! Makes, changes and drops objects. In code that only perhaps runs, each of these leaves the
//! object in doubt instead.

use std::rc::Rc;

use planc_syntax::source::Span;

use super::analyzer::{Analyzer, Reach};
use super::doubt::Doubt;
use super::finding::Mistake;
use super::journal::{Change, Event, Topic};
use crate::ast::{Ident, Range};
use crate::catalog::{Class, Column, Definition, Dependency, Id, Object, Relation, Type};
use crate::effects::Effects;

/// Whether a name can be given to a new object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Claim {
    Free,
    /// An object surely has the name, and stays.
    Taken,
    /// An object may have the name and stay, so either definition may be the one that counts.
    Contested,
}

/// What an expression or a query that an object keeps was found to use.
#[derive(Default)]
pub(super) struct Usage {
    pub effects: Effects,
    /// Some name in it was not resolved, so the object may have dependencies that are not known.
    pub is_incomplete: bool,
    /// The first thing in it that is not immutable.
    pub mutable: Option<(Range, String)>,
}

impl Analyzer<'_> {
    pub fn is_tentative(&self) -> bool {
        self.reach != Reach::Surely
    }

    /// An object that is not in the catalog yet, and that has its name at `range`.
    pub fn draft(&self, parent: Id, name: &str, range: &Range, definition: Definition) -> Object {
        Object::new(parent, name, Some(self.span(range)), definition)
    }

    pub fn create(&mut self, mut object: Object) -> Rc<Object> {
        object.is_doubtful |= self.is_tentative();
        self.note_change();
        let object = self.db.catalog.add(object);
        if let Some(span) = object.span {
            self.note_event(&object, Change::Added, span);
        }
        object
    }

    /// Makes way for a new object, and reports a name that is surely taken unless it `may_exist`.
    pub fn claim(&mut self, parent: Id, class: Class, name: &Ident, may_exist: bool) -> Claim {
        let Some(holder) = self.catalog().find(parent, class, &name.name).cloned() else {
            return Claim::Free;
        };
        self.displace(&holder, &name.range, may_exist)
    }

    /// Like [`Self::claim`], for an object that is known to stand in the way.
    pub fn displace(&mut self, holder: &Rc<Object>, range: &Range, may_exist: bool) -> Claim {
        let is_implicit = holder
            .as_index()
            .is_some_and(|index| index.is_name_implicit);
        let is_sure = self.db.is_sure(holder)
            && !self.db.session.is_path_unknown
            && !(is_implicit && self.db.uncertainty.has_generated_names);
        if is_sure {
            if !may_exist {
                self.report_duplicate(holder, range);
            }
            return Claim::Taken;
        }
        let is_contested = may_exist || self.is_tentative() || self.may_be_caught;
        self.discard(holder.id, is_contested);
        if is_contested {
            Claim::Contested
        } else {
            Claim::Free
        }
    }

    /// Forgets an object that may not exist. What needs it may exist all the same.
    fn discard(&mut self, id: Id, may_stay: bool) {
        let removal = self.catalog().removal(&[id]);
        for object in &removal.objects {
            if object.id == id || object.parent == id {
                self.db.catalog.remove(object.id);
            } else {
                self.db.catalog.edit(object.id, |object| {
                    object.is_doubtful = true;
                    object.is_open |= may_stay && object.class() == Class::Relation;
                    if let Definition::Column(column) = &mut object.definition {
                        column.ty = Type::Unknown;
                    }
                });
            }
        }
        self.note_change();
    }

    pub fn report_duplicate(&mut self, holder: &Object, range: &Range) {
        let mistake = match holder.class() {
            Class::Schema => Mistake::DuplicateSchema,
            Class::Relation => Mistake::DuplicateTable,
            Class::Column => Mistake::DuplicateColumn,
            Class::Routine => Mistake::DuplicateRoutine,
            _ => Mistake::DuplicateObject,
        };
        let message = format!("{} `{}` already exists", holder.noun(), holder.name);
        let finding = self.finding(mistake, range, message);
        self.report(finding.related(holder.span, "made here"));
    }

    pub fn edit(&mut self, id: Id, change: impl FnOnce(&mut Object)) {
        let is_tentative = self.is_tentative();
        self.note_change();
        self.db.catalog.edit(id, |object| {
            change(object);
            object.is_doubtful |= is_tentative;
        });
    }

    pub fn edit_relation(&mut self, id: Id, change: impl FnOnce(&mut Relation)) {
        self.edit(id, |object| {
            if let Definition::Relation(relation) = &mut object.definition {
                change(relation);
            }
        });
    }

    pub fn edit_column(&mut self, id: Id, change: impl FnOnce(&mut Column)) {
        self.edit(id, |object| {
            if let Definition::Column(column) = &mut object.definition {
                change(column);
            }
        });
    }

    pub fn mark_doubtful(&mut self, id: Id) {
        self.edit(id, |object| object.is_doubtful = true);
    }

    /// Gives an object a name that is free. `old` is where the statement spells its old name.
    pub fn rename(&mut self, object: &Object, old: &Range, new: &Ident) {
        let span = self.span(&new.range);
        let name: Rc<str> = new.name.as_str().into();
        self.note_event(object, Change::RenamedTo(name.clone()), self.span(old));
        self.edit(object.id, |object| {
            object.name = name;
            object.span = Some(span);
            if let Definition::Index(index) = &mut object.definition {
                index.is_name_implicit = false;
            }
        });
        if self.is_tentative() {
            self.doubt_old_name(object);
        }
        if let Some(renamed) = self.object(object.id) {
            self.note_event(&renamed, Change::Added, span);
        }
    }

    /// Notes that an object which was perhaps renamed or moved may still be where it was.
    pub fn doubt_old_name(&mut self, object: &Object) {
        let mut doubt = Doubt::naming(&object.name);
        if let Some(parent) = self.catalog().get(object.parent)
            && parent.class() != Class::Schema
        {
            doubt.words.insert(parent.name.to_string());
        }
        self.doubt(&doubt);
    }

    /// Drops objects with all that depends on them, and reports what stands in the way unless the
    /// statement `cascades`. Each comes with the range at which the statement names it.
    pub fn drop_objects(&mut self, targets: &[(Rc<Object>, Range)], cascades: bool) {
        let Some((_, first_range)) = targets.first() else {
            return;
        };
        let ids: Vec<Id> = targets.iter().map(|(object, _)| object.id).collect();
        let removal = self.catalog().removal(&ids);
        let is_sure = |object: &Object| self.db.is_sure(object) && !self.db.session.is_path_unknown;
        let obstacle = removal.obstacles.iter().find(|(dependent, needed)| {
            is_sure(dependent) && is_sure(needed) && dependent.id != needed.parent
        });
        let are_targets_sure = targets.iter().all(|(object, _)| is_sure(object));
        if let Some((dependent, needed)) = obstacle
            && !cascades
        {
            self.report_obstacle(targets, dependent, needed);
        }
        // A statement with a mistake says nothing of the objects that stand in its way.
        let stays_in_doubt = !cascades || !are_targets_sure;
        let spared: Vec<Id> = removal.obstacles.iter().map(|(own, _)| own.id).collect();
        let spared = if stays_in_doubt && !spared.is_empty() {
            self.catalog().removal(&spared).objects
        } else {
            Vec::new()
        };
        for object in &removal.objects {
            let named = targets.iter().find(|(target, _)| target.id == object.id);
            let range = named.map_or(first_range, |(_, range)| range);
            self.note_event(object, Change::Dropped, self.span(range));
            let key = (object.class(), object.name.clone());
            if named.is_some() {
                self.db.session.taken_along.remove(&key);
            } else if object.class() != Class::Column && !object.name.is_empty() {
                let label = match targets {
                    [(only, _)] => format!("it went with {}", self.catalog().describe(only)),
                    _ => "it went with one of these".to_owned(),
                };
                let place = self.span(range);
                self.db.session.taken_along.insert(key, (place, label));
            }
        }
        for object in &removal.objects {
            self.doubt_counterparts(object);
        }
        for object in &removal.objects {
            let is_spared =
                !ids.contains(&object.id) && spared.iter().any(|other| other.id == object.id);
            if is_spared {
                self.mark_doubtful(object.id);
            } else {
                self.remove(object.id);
            }
        }
    }

    /// An index or a constraint of a partitioned table takes with it those of the partitions that
    /// it has taken for its own, and it is not known which those are.
    fn doubt_counterparts(&mut self, dropped: &Object) {
        let table = match &dropped.definition {
            Definition::Index(index) => index.table,
            Definition::Constraint(_) => dropped.parent,
            _ => return,
        };
        let catalog = self.catalog();
        if !catalog
            .get(table)
            .is_some_and(|table| table.is_partitioned())
        {
            return;
        }
        let mut counterparts = Vec::new();
        for partition in catalog.family(table).split_off(1) {
            counterparts.extend(catalog.indexes(partition).map(|(index, _)| index.id));
            counterparts.extend(catalog.constraints(partition).map(|(own, _)| own.id));
        }
        for id in counterparts {
            self.mark_doubtful(id);
        }
    }

    /// Removes one object, whatever needs it.
    pub fn remove(&mut self, id: Id) {
        if self.is_tentative() {
            self.mark_doubtful(id);
        } else {
            self.note_change();
            self.db.catalog.remove(id);
        }
    }

    fn report_obstacle(
        &mut self,
        targets: &[(Rc<Object>, Range)],
        dependent: &Object,
        needed: &Object,
    ) {
        let is_blocked = |object: &Object| object.id == needed.id || object.id == needed.parent;
        let blocked = targets.iter().find(|(object, _)| is_blocked(object));
        let (target, range) = blocked.unwrap_or(&targets[0]);
        let name = &self.sql[range.clone()];
        let finding = if dependent.as_foreign_key().is_some() && target.as_relation().is_some() {
            let table = self.catalog().name_of(dependent.parent);
            let message = format!(
                "`{}` cannot be dropped while `{table}` refers to it",
                target.name
            );
            self.finding(Mistake::DependentObject, range, message)
                .related(dependent.span, "this foreign key")
        } else {
            let other = self.catalog().describe(dependent);
            let message = format!(
                "{} `{name}` cannot be dropped while {other} needs it",
                target.noun()
            );
            self.finding(Mistake::DependentObject, range, message.replace('"', ""))
                .related(dependent.span, format!("this {}", dependent.noun()))
                .help("drop that first, or say `CASCADE` to drop it too")
        };
        self.report(finding);
    }

    /// Follows an expression or a query that an object will keep, and returns what it uses. The
    /// variables of a routine mean nothing there.
    pub fn define<T>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> (T, Usage) {
        let outer_effects = std::mem::take(&mut self.verdict.effects);
        let outer_mutable = self.mutable.take();
        let activation = self.activation.take();
        let problems = (self.gap_count, self.verdict.findings.len());
        let result = self.unevaluated(follow);
        self.activation = activation;
        let usage = Usage {
            effects: std::mem::replace(&mut self.verdict.effects, outer_effects),
            is_incomplete: problems != (self.gap_count, self.verdict.findings.len()),
            mutable: std::mem::replace(&mut self.mutable, outer_mutable),
        };
        self.verdict.effects.is_partial |= usage.effects.is_partial;
        (result, usage)
    }

    /// Makes an object depend on all that its definition uses.
    pub fn bind(&mut self, id: Id, usage: Usage) {
        for needed in &usage.effects.objects {
            self.db.catalog.depend(id, *needed, Dependency::Normal);
        }
        self.db.catalog.edit(id, |object| {
            // A `CASCADE` could take it along unseen.
            object.is_doubtful |= usage.is_incomplete;
            object.effects = Some(Rc::new(usage.effects));
        });
    }

    pub fn depend(&mut self, dependent: Id, needed: Id, dependency: Dependency) {
        self.db.catalog.depend(dependent, needed, dependency);
    }

    /// Records an event for the journal.
    pub fn note_event(&mut self, object: &Object, change: Change, span: Span) {
        if object.class() != Class::Default {
            let topic = self.topic_of(object);
            self.verdict.events.push(Event {
                topic,
                change,
                span,
            });
        }
    }

    pub fn topic_of(&self, object: &Object) -> Topic {
        let parent = self.catalog().get(object.parent);
        let owner = parent.filter(|parent| parent.class() != Class::Schema);
        Topic {
            class: object.class(),
            owner: owner.map(|owner| owner.name.clone()),
            name: object.name.clone(),
        }
    }
}
