//! Functions, procedures and aggregates, and the operators and casts that are made of them.

use std::rc::Rc;

use super::objects::{Located, are_alike};
use crate::analyze::analyzer::{Analyzer, UNCERTAIN, UNREAD};
use crate::analyze::changes::{Claim, Usage};
use crate::analyze::clause::Clause;
use crate::analyze::expr::Callee;
use crate::analyze::finding::Mistake;
use crate::analyze::lookup::Lookup;
use crate::analyze::types::is_polymorphic;
use crate::ast::{
    self, CastContext, Code, CreateAggregate, CreateCast, CreateOperator, CreateRoutine, Mode,
    Persistence, Qualified, Range, RoutineOptions, SettingValue, TypeName, TypeNameKind,
    Volatility,
};
use crate::builtins::FunctionKind;
use crate::catalog::{
    Cast, Class, Definition, Dependency, Field, Id, Object, Operator, Parameter, Routine, Type,
    TypeForm,
};

impl Analyzer<'_> {
    pub(super) fn create_routine(&mut self, statement: &CreateRoutine) -> Option<()> {
        let ((parameters, declared), mut usage) = self.define(|this| {
            let parameters = this.parameters(&statement.parameters);
            let declared = statement
                .returns
                .as_ref()
                .map(|written| this.result_type(written, &statement.body.code));
            (parameters, declared)
        });
        let has_table = parameters
            .iter()
            .any(|parameter| parameter.mode == Mode::Table);
        let mut routine = Routine {
            kind: match (statement.is_procedure, statement.options.is_window) {
                (true, _) => FunctionKind::Procedure,
                (_, true) => FunctionKind::Window,
                _ => FunctionKind::Plain,
            },
            parameters,
            returns: Type::Unknown,
            returns_set: has_table || statement.returns.as_ref().is_some_and(|ty| ty.is_set),
            volatility: Volatility::Volatile,
            is_strict: false,
            search_path: None,
            settings: Vec::new(),
            body: Some((statement.body.clone(), self.sql.clone())),
        };
        routine.returns = self.settle_result(&routine, declared, &statement.name.range());
        self.apply_options(&mut routine, &statement.options);
        let object = self.put_routine(&statement.name, routine, statement.replaces)?;
        if let Some(of_body) = self.validate_body(&object) {
            usage.effects.add(&of_body.effects);
            usage.is_incomplete |= of_body.is_incomplete;
        }
        self.bind(object.id, usage);
        Some(())
    }

    fn parameters(&mut self, written: &[ast::Parameter]) -> Vec<Parameter> {
        let mut parameters: Vec<Parameter> = Vec::new();
        for own in written {
            let parameter = Parameter {
                name: own.name.as_ref().map(|name| name.name.as_str().into()),
                mode: own.mode,
                ty: self.resolve_type(&own.ty),
                has_default: own.default.is_some(),
            };
            if let Some(default) = &own.default {
                let value = self.in_own_scope(Clause::Default, |this| this.infer(default));
                self.require(
                    &value,
                    &parameter.ty,
                    CastContext::Assignment,
                    "the parameter",
                );
            }
            if let Some(problem) = problem_with(&parameter, &parameters) {
                self.refuse(
                    own.name.as_ref().map_or(&own.ty.range, |name| &name.range),
                    problem,
                );
            }
            parameters.push(parameter);
        }
        parameters
    }

    /// A function in C may return a type that is still to be defined.
    fn result_type(&mut self, written: &TypeName, code: &Code) -> Type {
        if let (Code::Foreign(_), TypeNameKind::Named(name)) = (code, &written.kind)
            && matches!(self.db.find_type(name), Lookup::Missing)
        {
            self.create_named_type(name, TypeForm::Shell);
        }
        self.resolve_type(written)
    }

    /// The type of the result, by the `RETURNS` clause and the `OUT` parameters.
    fn settle_result(&mut self, routine: &Routine, declared: Option<Type>, range: &Range) -> Type {
        let implied = match &routine.outputs()[..] {
            [] if routine.kind == FunctionKind::Procedure => Some(Type::VOID),
            [] => None,
            [only] if routine.kind != FunctionKind::Procedure => Some(only.ty.clone()),
            _ => Some(Type::RECORD),
        };
        let ty = match (declared, implied) {
            (Some(declared), Some(implied)) if declared.differs_from(&implied) => {
                let message = format!(
                    "the `OUT` parameters make this function return `{}`",
                    self.catalog().spell(&implied)
                );
                self.refuse(range, message);
                implied
            }
            (Some(ty), _) | (_, Some(ty)) => ty,
            (None, None) => {
                self.refuse(range, "this function needs `RETURNS`");
                Type::Unknown
            }
        };
        let is_generic = |ty: &Type| ty.is_unknown() || is_polymorphic(ty);
        if is_polymorphic(&ty)
            && ty.builtin_name() != Some("any")
            && !routine.inputs().any(|input| is_generic(&input.ty))
        {
            self.refuse(range, "a polymorphic result needs a polymorphic parameter");
        }
        ty
    }

    fn apply_options(&mut self, routine: &mut Routine, options: &RoutineOptions) {
        routine.volatility = options.volatility.unwrap_or(routine.volatility);
        routine.is_strict = options.is_strict.unwrap_or(routine.is_strict);
        for setting in &options.settings {
            routine.settings.push(setting.name.clone());
            self.db.uncertainty.may_resolve_conflicts |=
                setting.name == "plpgsql.variable_conflict";
            if matches!(setting.name.as_str(), "search_path" | "all") {
                routine.search_path = match &setting.value {
                    SettingValue::List(path) => Some(path.clone()),
                    SettingValue::Current => Some(self.db.session.search_path.clone()),
                    SettingValue::Default => None,
                };
            }
        }
    }

    pub(super) fn set_routine_options(&mut self, object: &Object, options: &RoutineOptions) {
        let Some(mut routine) = object.as_routine().map(|routine| Routine::clone(routine)) else {
            return;
        };
        self.apply_options(&mut routine, options);
        self.edit(object.id, |object| {
            object.definition = Definition::Routine(Rc::new(routine))
        });
    }

    /// The routine in a schema that has this name and these inputs.
    pub(super) fn overload_in(
        &self,
        schema: Id,
        name: &str,
        inputs: &[Type],
    ) -> Option<Rc<Object>> {
        let mut overloads = self.catalog().overloads(schema, Class::Routine, name);
        let found = overloads.find(|object| {
            object
                .as_routine()
                .is_some_and(|own| are_alike(&own.input_types(), inputs))
        });
        found.cloned()
    }

    /// Makes a routine, or replaces the one with its inputs.
    fn put_routine(
        &mut self,
        name: &Qualified,
        routine: Routine,
        replaces: bool,
    ) -> Option<Rc<Object>> {
        let schema = self.home_of(name, Persistence::Permanent);
        let range = name.last.range.clone();
        let inputs = routine.input_types();
        let is_unsure = inputs.iter().any(Type::is_unknown) || self.is_home_unknown(name);
        let mut draft = self.draft(
            schema,
            &name.last.name,
            &range,
            Definition::Routine(Rc::new(routine)),
        );
        draft.is_doubtful = is_unsure;
        let Some(old) = self.overload_in(schema, &name.last.name, &inputs) else {
            return Some(self.create(draft));
        };
        if !replaces || is_unsure {
            if !is_unsure && self.displace(&old, &range, false) == Claim::Taken {
                return None;
            }
            self.db.catalog.remove(old.id);
            return Some(self.create(draft));
        }
        if let Some(problem) = self.change_of_signature(old.as_routine()?, draft.as_routine()?)
            && self.db.is_sure(&old)
        {
            let message = format!("replacing `{name}` cannot {problem}");
            let finding = self.finding(Mistake::InvalidDefinition, &range, message);
            self.report(
                finding
                    .related(old.span, "made here")
                    .help(format!("drop the {} first", old.noun())),
            );
        }
        self.db.catalog.release_all(old.id, Dependency::Normal);
        self.edit(old.id, |object| {
            *object = Object {
                id: old.id,
                ..draft
            }
        });
        self.object(old.id)
    }

    fn change_of_signature(&self, old: &Routine, new: &Routine) -> Option<String> {
        let is_same_field = |(one, other): (&Field, &Field)| {
            one.name == other.name && !one.ty.differs_from(&other.ty)
        };
        let [old_outputs, new_outputs] = [old, new].map(Routine::outputs);
        let has_same_row = old_outputs.len() == new_outputs.len()
            && old_outputs.iter().zip(&new_outputs).all(is_same_field);
        if old.kind != new.kind {
            return Some("change its kind".into());
        }
        if old.returns.differs_from(&new.returns)
            || old.returns_set != new.returns_set
            || (old.returns.is_record() && !has_same_row)
        {
            return Some("change what it returns".into());
        }
        for (before, after) in old.inputs().zip(new.inputs()) {
            if let Some(name) = &before.name
                && before.name != after.name
            {
                return Some(format!("rename its parameter `{name}`"));
            }
            if before.has_default && !after.has_default {
                return Some("take a default from a parameter".into());
            }
        }
        None
    }

    pub(super) fn create_aggregate(&mut self, statement: &CreateAggregate) -> Option<()> {
        // `(VARIADIC "any" ORDER BY VARIADIC "any")` is one parameter.
        let first_variadic = statement
            .parameters
            .iter()
            .position(|parameter| parameter.mode == Mode::Variadic);
        let written = match first_variadic {
            Some(last) if statement.is_ordered_set => &statement.parameters[..=last],
            _ => &statement.parameters,
        };
        let ((parameters, returns), usage) = self.define(|this| {
            let parameters = this.parameters(written);
            let state = statement
                .state
                .as_ref()
                .map_or(Type::Unknown, |state| this.resolve_type(state));
            let mut inputs = vec![state.clone()];
            inputs.extend(parameters.iter().map(|parameter| parameter.ty.clone()));
            if let Some(transition) = &statement.transition {
                this.support_function(transition, &inputs);
            }
            let returns = match &statement.finish {
                Some(finish) => this.support_function(finish, &inputs[..1]),
                None => state,
            };
            (parameters, returns)
        });
        let routine = Routine {
            kind: if statement.is_ordered_set {
                FunctionKind::OrderedSet
            } else {
                FunctionKind::Aggregate
            },
            parameters,
            returns,
            returns_set: false,
            volatility: Volatility::Immutable,
            is_strict: false,
            search_path: None,
            settings: Vec::new(),
            body: None,
        };
        let object = self.put_routine(&statement.name, routine, statement.replaces)?;
        self.bind(object.id, usage);
        Some(())
    }

    /// Finds the function that an aggregate or an operator names, and returns the type of its
    /// result if that is plain. Which arguments it gets depends on options, so only its name is
    /// required.
    pub(super) fn support_function(&mut self, name: &Qualified, inputs: &[Type]) -> Type {
        let callees: Vec<Callee> = self
            .db
            .callees(name)
            .into_iter()
            .map(|(callee, _)| callee)
            .collect();
        let exact = callees.iter().find(|callee| callee.input_types() == inputs);
        let callee = match (exact, &callees[..]) {
            (Some(callee), _) | (None, [callee]) => callee,
            (None, []) if !self.may_have_routine(name) => {
                self.report(self.missing_routine("function", name, None));
                return Type::Unknown;
            }
            _ => {
                self.skip(UNCERTAIN);
                return Type::Unknown;
            }
        };
        if let Callee::Defined(object, _) = callee {
            self.refer(&name.last.range, object);
        }
        match callee.returns() {
            ty if is_polymorphic(&ty) && exact.is_none() => Type::Unknown,
            ty => ty,
        }
    }

    pub(super) fn create_operator(&mut self, statement: &CreateOperator) -> Option<()> {
        let name = &statement.name;
        let (Some(function), Some(_)) = (&statement.function, &statement.right) else {
            self.skip(UNREAD);
            return None;
        };
        let (operator, usage) = self.define(|this| {
            let written = statement.left.iter().chain(&statement.right);
            let operands: Vec<Type> = written.map(|ty| this.resolve_type(ty)).collect();
            let returns = this.support_function(function, &operands);
            Operator { operands, returns }
        });
        let schema = self.home_of(name, Persistence::Permanent);
        let object = self.create(self.draft(
            schema,
            &name.last.name,
            &name.range(),
            Definition::Operator(operator),
        ));
        self.bind(object.id, usage);
        Some(())
    }

    pub(super) fn create_cast(&mut self, statement: &CreateCast, range: &Range) -> Option<()> {
        let (cast, usage): (Cast, Usage) = self.define(|this| {
            if let Some(Located::Object(function)) = statement
                .function
                .as_ref()
                .map(|function| this.locate(function, false))
            {
                this.verdict.effects.objects.insert(function.id);
            }
            Cast {
                source: this.resolve_type(&statement.source),
                target: this.resolve_type(&statement.target),
                context: statement.context,
            }
        });
        let object = self.create(self.draft(Id::DATABASE, "", range, Definition::Cast(cast)));
        self.bind(object.id, usage);
        Some(())
    }
}

/// What is wrong with a parameter, given those before it.
fn problem_with(parameter: &Parameter, earlier: &[Parameter]) -> Option<&'static str> {
    let mode = parameter.mode;
    let is_namesake = |other: &Parameter| {
        let shares_side = (mode.is_input() && other.mode.is_input())
            || (mode.is_output() && other.mode.is_output());
        parameter.name.is_some() && other.name == parameter.name && shares_side
    };
    let ty = &parameter.ty;
    let is_spreadable = ty.is_unknown()
        || ty.element().is_some()
        || is_polymorphic(ty)
        || ty
            .builtin_name()
            .is_none_or(|name| name.ends_with("vector"));
    if earlier.iter().any(is_namesake) {
        Some("two parameters have this name")
    } else if mode.is_input() && earlier.iter().any(|other| other.mode == Mode::Variadic) {
        Some("the `VARIADIC` parameter must be the last input")
    } else if mode == Mode::Variadic && !is_spreadable {
        Some("a `VARIADIC` parameter must be an array")
    } else if mode.is_input()
        && !parameter.has_default
        && earlier.iter().any(|other| other.has_default)
    {
        Some("an input after one with a default needs a default too")
    } else if !mode.is_input() && parameter.has_default {
        Some("only an input can have a default")
    } else {
        None
    }
}
