//! Enums, composite types, ranges and domains.

use std::rc::Rc;

use super::constraints::Stem;
use crate::analyze::analyzer::{Analyzer, UNREAD};
use crate::analyze::changes::Claim;
use crate::analyze::clause::Clause;
use crate::analyze::finding::Mistake;
use crate::analyze::source::Source;
use crate::ast::{
    self, Action, ColumnDefinition, ConstraintKind as Written, CreateType, Ident, Label, Mode,
    NewRelation, Persistence, Qualified, Range, TypeDefinition, Volatility,
};
use crate::builtins::FunctionKind;
use crate::catalog::{
    Cast, Class, ConstraintKind, Definition, Dependency, Field, Id, Object, Parameter, Relation,
    RelationKind, Routine, Type, TypeForm,
};
use crate::text::MAX_NAME_BYTES;

impl Analyzer<'_> {
    pub(super) fn create_type(&mut self, statement: &CreateType) -> Option<()> {
        let name = &statement.name;
        match &statement.definition {
            TypeDefinition::Composite(fields) => return self.create_composite(name, fields),
            TypeDefinition::Shell => {
                self.create_named_type(name, TypeForm::Shell)?;
            }
            TypeDefinition::Base => {
                // It goes with its functions, which are not kept.
                let ty = self.create_named_type(name, TypeForm::Base)?;
                self.mark_doubtful(ty.id);
            }
            TypeDefinition::Enum(labels) => {
                let ty = self.create_named_type(name, TypeForm::Enum)?;
                for label in labels {
                    self.add_label(&ty, label, false);
                }
            }
            TypeDefinition::Range {
                subtype,
                multirange,
            } => {
                let subtype = self.resolve_type(subtype);
                self.create_range(name, subtype, multirange.as_ref())?;
            }
            TypeDefinition::Domain {
                base,
                defaults,
                constraints,
            } => {
                let ty = self.resolve_type(base);
                self.check_column_type(&name.last.name, &ty, &base.range);
                let domain = self.create_named_type(name, TypeForm::Domain { base: ty.clone() })?;
                self.depend_on_type(domain.id, &ty);
                if let [_, second, ..] = &defaults[..] {
                    self.refuse(&second.range, "a domain has at most one default");
                }
                for default in defaults {
                    self.set_default(domain.id, default);
                }
                for constraint in constraints {
                    self.add_domain_constraint(&domain, constraint);
                }
            }
        }
        Some(())
    }

    pub(super) fn create_named_type(
        &mut self,
        name: &Qualified,
        form: TypeForm,
    ) -> Option<Rc<Object>> {
        let schema = self.home_of(name, Persistence::Permanent);
        let holder = self
            .db
            .defined_type(schema, &name.last.name)
            .and_then(|id| self.object(id));
        let claim = match holder {
            Some(shell)
                if matches!(shell.as_type(), Some(TypeForm::Shell))
                    && !matches!(form, TypeForm::Shell) =>
            {
                self.edit(shell.id, |shell| shell.definition = Definition::Type(form));
                return self.object(shell.id);
            }
            Some(holder) => self.displace(&holder, &name.range(), false),
            None if self.is_tentative() && self.db.uncertainty.spells(&name.last.name) => {
                Claim::Contested
            }
            None => Claim::Free,
        };
        if claim == Claim::Taken {
            return None;
        }
        let mut draft = self.draft(
            schema,
            &name.last.name,
            &name.range(),
            Definition::Type(form),
        );
        draft.is_doubtful = self.is_home_unknown(name);
        draft.is_open = claim == Claim::Contested;
        Some(self.create(draft))
    }

    fn create_composite(&mut self, name: &Qualified, fields: &[ColumnDefinition]) -> Option<()> {
        let new = NewRelation {
            name: name.clone(),
            persistence: Persistence::Permanent,
            if_not_exists: false,
            drops_on_commit: false,
        };
        let relation = Relation::new(RelationKind::Composite, Persistence::Permanent);
        self.create_relation(&new, relation, |this, ty| {
            for field in fields {
                this.declare_column(ty, field, &[]);
            }
            Some(())
        })
    }

    /// A range comes with a multirange, and each with functions of its name that make values.
    fn create_range(
        &mut self,
        name: &Qualified,
        subtype: Type,
        multirange: Option<&Qualified>,
    ) -> Option<()> {
        let range = self.create_named_type(
            name,
            TypeForm::Range {
                subtype: subtype.clone(),
            },
        )?;
        self.depend_on_type(range.id, &subtype);
        self.add_constructor(&range, &[subtype.clone(), subtype.clone()], Mode::In);
        self.add_constructor(&range, &[subtype.clone(), subtype, Type::TEXT], Mode::In);
        if self.db.is_before(14) {
            return Some(());
        }
        let mut chosen = name.clone();
        chosen.last.name = match name.last.name.contains("range") {
            true => name.last.name.replacen("range", "multirange", 1),
            false => {
                const SUFFIX: &str = "_multirange";
                let stem = &name.last.name;
                let end = stem.floor_char_boundary(MAX_NAME_BYTES - SUFFIX.len());
                format!("{}{SUFFIX}", &stem[..end])
            }
        };
        let form = TypeForm::Multirange { range: range.id };
        let multirange = self.create_named_type(multirange.unwrap_or(&chosen), form)?;
        self.depend(multirange.id, range.id, Dependency::Internal);
        self.add_constructor(&multirange, &[], Mode::In);
        self.add_constructor(
            &multirange,
            &[Type::defined(range.id).array()],
            Mode::Variadic,
        );
        let cast = Definition::Cast(Cast {
            source: Type::defined(range.id),
            target: Type::defined(multirange.id),
            context: ast::CastContext::Explicit,
        });
        let cast = self.create(Object::new(Id::DATABASE, "", range.span, cast));
        self.depend(cast.id, multirange.id, Dependency::Internal);
        Some(())
    }

    fn add_constructor(&mut self, ty: &Object, inputs: &[Type], mode: Mode) {
        let parameters = inputs.iter().map(|ty| Parameter {
            name: None,
            mode,
            ty: ty.clone(),
            has_default: false,
        });
        let routine = Routine {
            kind: FunctionKind::Plain,
            parameters: parameters.collect(),
            returns: Type::defined(ty.id),
            returns_set: false,
            volatility: Volatility::Immutable,
            is_strict: false,
            search_path: None,
            settings: Vec::new(),
            body: None,
        };
        let function = self.create(Object::new(
            ty.parent,
            &ty.name,
            ty.span,
            Definition::Routine(Rc::new(routine)),
        ));
        self.depend(function.id, ty.id, Dependency::Internal);
    }

    /// Returns the value if it is surely new.
    fn add_label(&mut self, ty: &Object, label: &Label, may_exist: bool) -> Option<Id> {
        if label.text.len() > MAX_NAME_BYTES {
            self.refuse(&label.range, "a value of an enum has at most 63 bytes");
        }
        let may_be_unlisted = self.db.may_have_member(ty, Class::Label, &label.text);
        let claim = self.claim(ty.id, Class::Label, &ident_of(label), may_exist);
        if claim == Claim::Taken {
            return None;
        }
        let made = self.create(self.draft(ty.id, &label.text, &label.range, Definition::Label));
        let is_new = claim == Claim::Free && !(may_exist && may_be_unlisted) && !made.is_doubtful;
        is_new.then_some(made.id)
    }

    fn label(&mut self, ty: &Object, label: &Label) -> Option<Rc<Object>> {
        self.member(ty, Class::Label, &ident_of(label))
    }

    pub(super) fn alter_type(
        &mut self,
        ty: &Rc<Object>,
        action: &Action,
        range: &Range,
    ) -> Option<()> {
        let is_enum = matches!(ty.as_type(), Some(TypeForm::Enum));
        match action {
            Action::AddValue { .. } | Action::RenameValue(..) if !is_enum => {
                self.wrong_kind(ty, range, "enum")
            }
            Action::AddValue {
                value,
                if_not_exists,
                neighbour,
                ..
            } => {
                let added = self.add_label(ty, value, *if_not_exists);
                if let (Some(neighbour), Some(_)) = (neighbour, added) {
                    self.label(ty, neighbour);
                }
                // PostgreSQL 17 allows its use at once if the type is as new as the value.
                if !self.db.is_new(ty) || self.db.is_before(17) {
                    self.db.session.new_labels.extend(added);
                }
            }
            Action::RenameValue(old, new) => {
                let label = self.label(ty, old)?;
                return self.rename_label(&label, &old.range, &ident_of(new));
            }
            Action::SetDefault(Some(default)) => self.set_default(ty.id, default),
            Action::SetDefault(None) => self.drop_default(ty.id),
            // PostgreSQL 17 keeps it as a constraint, under a name of its choice.
            Action::SetNotNull(_) => self.edit(ty.id, |domain| domain.is_open = true),
            Action::AddConstraint(constraint) => self.add_domain_constraint(ty, constraint),
            Action::DropConstraint {
                name,
                if_exists,
                cascades,
            } => self.drop_constraint(ty, name, *if_exists, *cascades),
            Action::RenameConstraint(old, new) => {
                return self.rename_constraint(ty, old, new, false);
            }
            Action::ValidateConstraint(name) => {
                self.member(ty, Class::Constraint, name);
            }
            Action::AddColumn { .. }
            | Action::DropColumn { .. }
            | Action::AlterColumn(..)
            | Action::RenameColumn(..) => {
                self.wrong_kind(ty, range, "composite type");
            }
            _ => {
                self.skip(UNREAD);
                return None;
            }
        }
        Some(())
    }

    fn add_domain_constraint(&mut self, domain: &Object, written: &ast::Constraint) {
        let condition = match &written.kind {
            Written::Check(condition) if !written.is_deferrable && !written.is_no_inherit => {
                condition
            }
            Written::NotNull(_) => return self.edit(domain.id, |domain| domain.is_open = true),
            _ => {
                return self.fail(
                    Mistake::InvalidDefinition,
                    &written.range,
                    "a domain cannot have this constraint",
                );
            }
        };
        let Some(TypeForm::Domain { base }) = domain.as_type() else {
            return;
        };
        let value = Field {
            name: "value".into(),
            ty: base.clone(),
        };
        let (_, usage) = self.define(|this| {
            this.in_own_scope(Clause::Check, |this| {
                this.add_source(Source::of_fields(&domain.name, &[value]));
                this.condition(condition, "`CHECK`");
            })
        });
        let stem = Stem {
            columns: "",
            suffix: "check",
        };
        if let Some(constraint) =
            self.create_constraint(domain, ConstraintKind::Check, &[], written, &stem)
        {
            self.bind(constraint.id, usage);
        }
    }
}

fn ident_of(label: &Label) -> Ident {
    Ident {
        name: label.text.clone(),
        is_quoted: true,
        range: label.range.clone(),
    }
}
