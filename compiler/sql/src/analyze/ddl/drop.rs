//! `DROP`.

use std::rc::Rc;

use super::objects::Located;
use crate::analyze::analyzer::{Analyzer, UNCERTAIN};
use crate::analyze::doubt::Doubt;
use crate::analyze::finding::Mistake;
use crate::ast::{DropObjects, ObjectKind, ObjectName, Range};
use crate::builtins::{self, FunctionKind};
use crate::catalog::{Class, Object, RelationKind};
use crate::effects::Risk;

impl Analyzer<'_> {
    pub(super) fn drop(&mut self, statement: &DropObjects, range: &Range) -> Option<()> {
        let is_of_server = |written: &ObjectName| {
            matches!(written.kind, ObjectKind::Shared("database" | "tablespace"))
        };
        if statement.is_concurrent || statement.objects.iter().any(is_of_server) {
            self.require_autocommit(range);
        }
        // All are looked up first, since dropping one may take another with it.
        let mut targets = Vec::new();
        for written in &statement.objects {
            match self.locate(written, statement.if_exists) {
                Located::Object(object) if self.can_drop(&object, written) => {
                    targets.push((object, written.name.range()))
                }
                Located::Object(object) => self.mark_doubtful(object.id),
                Located::Absent => {}
                Located::Outside => self.drop_outside(written, statement),
                Located::Lost => self.doubt_namesakes(written),
            }
        }
        for (object, range) in &targets {
            if object.relation_kind() == Some(RelationKind::Table) {
                self.risk(object, Risk::Drops);
                self.check_idle_pragma(object, range);
            }
            // What an unknown extension or a schema held is not known, nor what needed that.
            let is_known = match object.class() {
                Class::Extension => builtins::extension(&object.name).is_some(),
                Class::Other(_) => false,
                _ => true,
            };
            if statement.cascades && !is_known {
                self.doubt(&Doubt::removing());
            }
            if statement.cascades && object.class() == Class::Routine {
                self.doubt_unlisted_users(object);
            }
        }
        self.drop_objects(&targets, statement.cascades);
        Some(())
    }

    /// Notes what a `CASCADE` may take along with a routine, though the catalog has no edge for it.
    fn doubt_unlisted_users(&mut self, routine: &Object) {
        self.db.uncertainty.routine_cascaded = self.catalog().next_id();
        let serves_cast = self
            .catalog()
            .dependents(routine.id)
            .any(|(object, _)| object.class() == Class::Cast);
        // Whatever uses the cast calls the routine.
        if serves_cast {
            self.doubt(&Doubt::removing());
        }
    }

    fn can_drop(&mut self, object: &Rc<Object>, written: &ObjectName) -> bool {
        let range = written.name.range();
        let is_aggregate = object.as_routine().is_some_and(|own| {
            matches!(own.kind, FunctionKind::Aggregate | FunctionKind::OrderedSet)
        });
        if written.kind == ObjectKind::Function && is_aggregate {
            self.wrong_kind(object, &range, "function");
            return false;
        }
        if !self.check_kind(object, written) {
            return false;
        }
        let Some(owner) = self.catalog().owner(object.id).cloned() else {
            return true;
        };
        if !self.db.is_sure(&owner) {
            self.mark_doubtful(owner.id);
            return false;
        }
        let whole = self.catalog().describe(&owner);
        let message = format!(
            "`{}` is a part of {whole}, so it cannot be dropped by itself",
            object.name
        );
        let finding = self.finding(Mistake::DependentObject, &range, message);
        self.report(
            finding
                .related(owner.span, "made here")
                .help(format!("drop the {} instead", owner.noun())),
        );
        false
    }

    fn drop_outside(&mut self, written: &ObjectName, statement: &DropObjects) {
        match written.kind {
            ObjectKind::Shared(_) => {}
            ObjectKind::Other(_) if statement.cascades => self.doubt(&Doubt::removing()),
            ObjectKind::Other(_) if statement.if_exists => {}
            // Only the engine's own are surely needed: `ALTER EXTENSION` can set the others free.
            _ => self.skip(UNCERTAIN),
        }
    }

    /// An object that could not be told from its namesakes may be any of them.
    fn doubt_namesakes(&mut self, written: &ObjectName) {
        let is_error = self.verdict.gap.is_none() && !self.verdict.findings.is_empty();
        if is_error || written.owner.is_some() {
            return;
        }
        let namesakes = self
            .catalog()
            .namesakes(written.kind.class(), &written.name.last.name);
        let ids: Vec<_> = namesakes.map(|object| object.id).collect();
        for object in self.catalog().removal(&ids).objects {
            self.mark_doubtful(object.id);
        }
    }
}
