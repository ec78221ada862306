//! Finds the object that a statement is about, by its kind and its name.

use std::rc::Rc;

use crate::analyze::analyzer::{Analyzer, UNCERTAIN};
use crate::analyze::expr::Callee;
use crate::analyze::finding::Mistake;
use crate::analyze::journal::Topic;
use crate::analyze::lookup::Lookup;
use crate::ast::{Mode, ObjectKind, ObjectName, Parameter, Qualified, Range, Utility, Verb};
use crate::builtins::{self, FunctionKind};
use crate::catalog::{Class, Definition, Id, Object, RelationKind, Type, TypeForm};

/// The kinds of which the engine or the operating system has objects that planc does not list.
const KINDS_WITH_BUILTINS: &[&str] = &[
    "access method",
    "collation",
    "conversion",
    "foreign data wrapper",
    "language",
    "operator class",
    "operator family",
    "text search configuration",
    "text search dictionary",
    "text search parser",
    "text search template",
];

/// The kinds whose names belong to the database, and not to a schema.
const KINDS_WITHOUT_SCHEMA: &[&str] = &[
    "access method",
    "event trigger",
    "foreign data wrapper",
    "language",
    "publication",
    "server",
    "subscription",
];

pub(super) enum Located {
    Object(Rc<Object>),
    /// It is built in, or belongs to the server.
    Outside,
    /// The catalog lacks it, and the statement allows for that.
    Absent,
    /// A mistake has been reported, or a gap noted.
    Lost,
}

impl From<Option<Rc<Object>>> for Located {
    fn from(found: Option<Rc<Object>>) -> Self {
        found.map_or(Located::Lost, Located::Object)
    }
}

impl ObjectKind {
    pub(super) fn noun(self) -> &'static str {
        match self {
            ObjectKind::Table | ObjectKind::Relation => "table",
            ObjectKind::View => "view",
            ObjectKind::MaterializedView => "materialized view",
            ObjectKind::ForeignTable => "foreign table",
            ObjectKind::Sequence => "sequence",
            ObjectKind::Index => "index",
            ObjectKind::Domain => "domain",
            ObjectKind::Procedure => "procedure",
            ObjectKind::Aggregate => "aggregate",
            ObjectKind::Routine => "routine",
            ObjectKind::Other(noun) | ObjectKind::Shared(noun) => noun,
            other => other.class().noun(),
        }
    }

    pub(super) fn class(self) -> Class {
        use ObjectKind::*;
        match self {
            Table | View | MaterializedView | ForeignTable | Sequence | Index | Relation => {
                Class::Relation
            }
            Column => Class::Column,
            Constraint | DomainConstraint => Class::Constraint,
            Trigger => Class::Trigger,
            Policy => Class::Policy,
            Rule => Class::Rule,
            Type | Domain => Class::Type,
            Function | Procedure | Aggregate | Routine => Class::Routine,
            Operator => Class::Operator,
            Cast => Class::Cast,
            Schema => Class::Schema,
            Extension => Class::Extension,
            Other(noun) | Shared(noun) => Class::Other(noun),
        }
    }

    pub(super) fn has_schema(self) -> bool {
        !matches!(self, ObjectKind::Other(noun) if KINDS_WITHOUT_SCHEMA.contains(&noun))
    }
}

impl Analyzer<'_> {
    /// Finds an object. If it `may_be_missing`, neither that nor a doubt about it counts.
    pub(super) fn locate(&mut self, written: &ObjectName, may_be_missing: bool) -> Located {
        if !may_be_missing {
            return self.locate_required(written);
        }
        let known = self.verdict.findings.len();
        let gap = self.verdict.gap;
        let located = self.locate_required(written);
        let is_ambiguous = self.verdict.findings[known..]
            .iter()
            .any(|finding| finding.mistake == Some(Mistake::AmbiguousRoutine));
        if !matches!(located, Located::Lost) || is_ambiguous {
            return located;
        }
        self.verdict.findings.truncate(known);
        let is_uncertain = self.verdict.gap != gap || self.is_tentative() || gap.is_some();
        self.verdict.gap = gap;
        if is_uncertain && self.may_be_there(written) {
            Located::Lost
        } else {
            Located::Absent
        }
    }

    /// Whether an object that was not found may exist all the same.
    fn may_be_there(&mut self, written: &ObjectName) -> bool {
        self.quietly(|this| {
            this.locate_required(written);
            this.verdict.gap.is_some()
        })
    }

    fn locate_required(&mut self, written: &ObjectName) -> Located {
        let name = &written.name;
        let kind = written.kind;
        match (kind.class(), &written.owner) {
            _ if matches!(kind, ObjectKind::Shared(_)) => Located::Outside,
            (Class::Relation, _) if self.db.builtin_relation(name).is_some() => Located::Outside,
            (Class::Relation, _) => self.in_schema(Class::Relation, kind.noun(), name).into(),
            (Class::Type, _) => self.locate_type(name),
            (Class::Routine, _) => self.locate_routine(written),
            (Class::Operator | Class::Cast, _) => self.locate_by_types(written),
            (Class::Schema, _) => self.schema(&name.last).into(),
            (class, Some(owner)) => self.locate_member(class, owner, written),
            (class, None) => self.locate_other(class, written),
        }
    }

    fn locate_member(&mut self, class: Class, owner: &Qualified, written: &ObjectName) -> Located {
        let owner = match written.kind {
            ObjectKind::DomainConstraint => self.locate_type(owner),
            _ if self.db.builtin_relation(owner).is_some() => Located::Outside,
            _ => self.relation(owner).into(),
        };
        match owner {
            Located::Object(owner) => self.member(&owner, class, &written.name.last).into(),
            other => other,
        }
    }

    fn locate_type(&mut self, name: &Qualified) -> Located {
        match self.named_type(name) {
            Type::Unknown => Located::Lost,
            Type::Array(_) => {
                self.skip(UNCERTAIN);
                Located::Lost
            }
            ty => self
                .db
                .type_object(&ty)
                .cloned()
                .map_or(Located::Outside, Located::Object),
        }
    }

    fn locate_other(&mut self, class: Class, written: &ObjectName) -> Located {
        let name = &written.name;
        let has_schema = written.kind.has_schema() && class != Class::Extension;
        let found = match self.catalog().find(Id::DATABASE, class, &name.last.name) {
            Some(object) => Lookup::Found(object.clone()),
            None if has_schema => self.db.find(class, name),
            None => self.db.absent(class, name, &[Id::DATABASE]),
        };
        let noun = written.kind.noun();
        match found {
            Lookup::Found(object) => return Located::Object(object),
            _ if KINDS_WITH_BUILTINS.contains(&noun) => return Located::Outside,
            // Statistics may have a name that the engine chose.
            Lookup::Missing if !name.last.name.ends_with("_stat") && !name.last.name.is_empty() => {
                let mut finding = self.missing(class, noun, name);
                if !has_schema {
                    finding = self.suggest(
                        finding,
                        &name.last.name,
                        self.db.names_in(&[Id::DATABASE], class),
                    );
                }
                self.report(finding);
            }
            _ => self.skip(UNCERTAIN),
        }
        Located::Lost
    }

    /// The types in a signature, with those of `OUT` parameters or without.
    fn signature_types(&mut self, parameters: &[Parameter]) -> (Vec<Type>, Vec<Type>) {
        let mut inputs = Vec::new();
        let mut all = Vec::new();
        let mut has_variadic = false;
        for parameter in parameters {
            // An aggregate's `(VARIADIC "any" ORDER BY VARIADIC "any")` is one parameter.
            if parameter.mode == Mode::Variadic && std::mem::replace(&mut has_variadic, true) {
                continue;
            }
            let ty = self.resolve_type(&parameter.ty);
            if parameter.mode.is_input() {
                inputs.push(ty.clone());
            }
            all.push(ty);
        }
        (inputs, all)
    }

    fn locate_routine(&mut self, written: &ObjectName) -> Located {
        let name = &written.name;
        let known = self.verdict.findings.len();
        let signature = written
            .parameters
            .as_ref()
            .map(|parameters| self.signature_types(parameters));
        if self.verdict.findings.len() > known {
            return Located::Lost;
        }
        let mut callees = self.db.callees(name);
        callees.retain(|(callee, _)| match (&signature, callee) {
            (_, Callee::Builtin(function)) if !self.db.has_builtin(function.origin) => false,
            (Some((inputs, all)), _) => {
                let passed = callee.passed_types();
                are_alike(inputs, &callee.input_types()) || are_alike(all, &passed)
            }
            (None, _) => is_routine_of_kind(callee.kind(), written.kind),
        });
        callees.sort_by_key(|(_, rank)| *rank);
        let Some((first, _)) = callees.first() else {
            if self.may_have_routine(name) {
                self.skip(UNCERTAIN);
            } else {
                let inputs = signature.as_ref().map(|(inputs, _)| &inputs[..]);
                self.report(self.missing_routine(written.kind.noun(), name, inputs));
            }
            return Located::Lost;
        };
        let types = first.input_types();
        let rivals: Vec<&Callee> = callees
            .iter()
            .map(|(callee, _)| callee)
            .filter(|other| other.input_types() != types)
            .collect();
        if !rivals.is_empty() {
            let is_sure = |callee: &Callee| match callee {
                Callee::Defined(object, _) => self.db.is_sure(object),
                Callee::Builtin(function) => function.origin.versions.includes(self.db.versions()),
            };
            if signature.is_none() && is_sure(first) && rivals.into_iter().any(is_sure) {
                let finding = self.finding(
                    Mistake::AmbiguousRoutine,
                    &name.range(),
                    format!("several functions are named `{name}`"),
                );
                self.report(finding.help("list the types of its arguments"));
            } else {
                self.skip(UNCERTAIN);
            }
            return Located::Lost;
        }
        match first {
            Callee::Builtin(_) => Located::Outside,
            Callee::Defined(object, _) => {
                self.refer(&name.last.range, object);
                Located::Object(object.clone())
            }
        }
    }

    /// An operator or a cast.
    fn locate_by_types(&mut self, written: &ObjectName) -> Located {
        let name = &written.name;
        let known = self.verdict.findings.len();
        let (types, _) = self.signature_types(written.parameters.as_deref().unwrap_or_default());
        if self.verdict.findings.len() > known {
            return Located::Lost;
        }
        let class = written.kind.class();
        let parents = if class == Class::Cast {
            vec![Id::DATABASE]
        } else {
            self.db.path(name)
        };
        let mut candidates = parents
            .iter()
            .flat_map(|parent| self.catalog().overloads(*parent, class, &name.last.name));
        let found = candidates.find(|object| match &object.definition {
            Definition::Operator(operator) => are_alike(&operator.operands, &types),
            Definition::Cast(cast) => {
                are_alike(&[cast.source.clone(), cast.target.clone()], &types)
            }
            _ => false,
        });
        if let Some(object) = found {
            return Located::Object(object.clone());
        }
        drop(candidates);
        let is_builtin = match &types[..] {
            [source, target] if class == Class::Cast => {
                self.db.builtin_cast(source, target).is_some()
            }
            _ => builtins::operators(&name.last.name).iter().any(|operator| {
                let declared: Vec<Type> = operator
                    .left
                    .into_iter()
                    .chain([operator.right])
                    .map(Type::of_signature)
                    .collect();
                are_alike(&declared, &types)
            }),
        };
        if is_builtin {
            return Located::Outside;
        }
        // An operator that names a commutator or a negator makes a shell of it.
        let may_be_shell = class == Class::Operator
            && self
                .catalog()
                .objects()
                .any(|object| object.class() == class);
        if may_be_shell
            || self.db.uncertainty.has_unlisted(class)
            || types.iter().any(Type::is_unknown)
        {
            self.skip(UNCERTAIN);
        } else {
            let message = format!(
                "there is no such {} for `{}`",
                class.noun(),
                self.catalog().spell_all(&types)
            );
            let finding = self.finding(Mistake::UnknownObject, &name.range(), message);
            self.report(finding.about(Topic::new(class, &name.last.name)));
        }
        Located::Lost
    }

    /// Whether an object is of the kind that a statement says. If not, that is reported.
    pub(super) fn check_kind(&mut self, object: &Object, written: &ObjectName) -> bool {
        let relation = object.relation_kind();
        let is_right = match written.kind {
            ObjectKind::Table => matches!(
                relation,
                Some(RelationKind::Table | RelationKind::VirtualTable)
            ),
            ObjectKind::View => relation == Some(RelationKind::View),
            ObjectKind::MaterializedView => relation == Some(RelationKind::MaterializedView),
            ObjectKind::ForeignTable => relation == Some(RelationKind::ForeignTable),
            ObjectKind::Sequence => relation == Some(RelationKind::Sequence),
            ObjectKind::Index => object.as_index().is_some(),
            ObjectKind::Type => relation.is_none_or(|kind| kind == RelationKind::Composite),
            ObjectKind::Domain => matches!(object.as_type(), Some(TypeForm::Domain { .. })),
            kind => object
                .as_routine()
                .is_none_or(|routine| is_routine_of_kind(routine.kind, kind)),
        };
        if !is_right {
            self.wrong_kind(object, &written.name.range(), written.kind.noun());
        }
        is_right
    }

    /// A statement that only names some objects.
    pub fn utility(&mut self, utility: &Utility, range: &Range) {
        if utility.needs_autocommit {
            self.require_autocommit(range);
        }
        let shown = utility.shown_setting.clone();
        self.verdict.effects.read_settings.extend(shown);
        match utility.verb {
            Verb::Comment | Verb::Grant | Verb::Configure => {
                self.verdict.changes_schema = true;
                self.verdict.effects.changes_state = true;
            }
            Verb::Maintain | Verb::Refresh | Verb::Session => {
                self.verdict.effects.changes_state = true
            }
            Verb::Lock | Verb::Transient => {}
        }
        // SQLite's take a schema, a table, an index or a collation alike.
        let may_be_missing = self.is_sqlite();
        for written in &utility.objects {
            let Located::Object(object) = self.locate(written, may_be_missing) else {
                continue;
            };
            for column in &written.columns {
                let is_hidden =
                    utility.verb == Verb::Grant && self.system_column(&column.name).is_some();
                if !is_hidden {
                    self.member(&object, Class::Column, column);
                }
            }
            // The others take more kinds than they say.
            if matches!(utility.verb, Verb::Comment | Verb::Refresh)
                && written.kind != ObjectKind::Type
            {
                self.check_kind(&object, written);
            }
        }
    }
}

fn is_routine_of_kind(kind: FunctionKind, written: ObjectKind) -> bool {
    match written {
        ObjectKind::Function => kind != FunctionKind::Procedure,
        ObjectKind::Procedure => kind == FunctionKind::Procedure,
        ObjectKind::Aggregate => matches!(kind, FunctionKind::Aggregate | FunctionKind::OrderedSet),
        _ => true,
    }
}

/// Whether two lists of types may be the same.
pub(super) fn are_alike(one: &[Type], other: &[Type]) -> bool {
    one.len() == other.len()
        && one
            .iter()
            .zip(other)
            .all(|(one, other)| !one.differs_from(other))
}
