//! The routines that a name may mean, and how each would take the arguments of a call.

use std::rc::Rc;

use crate::analyze::database::Database;
use crate::analyze::types::Signature;
use crate::ast::{Code, Mode, Qualified, Volatility};
use crate::builtins::{self, FunctionKind, Versions};
use crate::catalog::{Class, Field, Object, Routine, Type};

#[derive(Clone)]
pub(in crate::analyze) enum Callee {
    Builtin(&'static builtins::Function),
    Defined(Rc<Object>, Rc<Routine>),
}

/// How a call passes its arguments.
pub(super) struct Passing<'c> {
    /// The name before each argument's `=>`.
    pub names: Vec<Option<&'c str>>,
    /// The last is marked `VARIADIC`.
    pub is_variadic: bool,
    /// `CALL` passes the `OUT` parameters too.
    pub has_outputs: bool,
}

struct Slot<'r> {
    name: Option<&'r str>,
    ty: Type,
    has_default: bool,
    is_variadic: bool,
}

/// How a callee takes the arguments of a call.
struct Fit {
    /// The type that each argument would get.
    parameters: Vec<Type>,
    /// Some arguments fill a variadic parameter.
    is_spread: bool,
}

impl Callee {
    pub fn kind(&self) -> FunctionKind {
        match self {
            Callee::Builtin(function) => function.kind,
            Callee::Defined(_, routine) => routine.kind,
        }
    }

    pub fn returns_set(&self) -> bool {
        match self {
            Callee::Builtin(function) => function.returns_set,
            Callee::Defined(_, routine) => routine.returns_set,
        }
    }

    /// Whether a call surely keeps an expression from being immutable. The planner puts the body of
    /// a plain SQL function in the place of its call, and then only the body counts.
    pub fn is_mutable(&self) -> bool {
        match self {
            Callee::Builtin(function) => {
                function.volatility != Volatility::Immutable && !function.is_inlinable
            }
            Callee::Defined(object, routine) => {
                let code = routine.body.as_ref().map(|(body, _)| &body.code);
                let is_procedural = matches!(code, Some(Code::Procedural(_)));
                routine.volatility != Volatility::Immutable && is_procedural && !object.is_doubtful
            }
        }
    }

    /// The `OUT` parameters.
    pub fn outputs(&self) -> Vec<Field> {
        match self {
            Callee::Defined(_, routine) => routine.outputs(),
            Callee::Builtin(function) => {
                let outputs = function.outputs.iter();
                let fields = outputs.map(|(name, ty)| Field {
                    name: (*name).into(),
                    ty: Type::of_signature(ty),
                });
                fields.collect()
            }
        }
    }

    /// The type of the result, with its polymorphic types still in it.
    pub fn returns(&self) -> Type {
        let declared = match self {
            Callee::Builtin(function) => Type::of_signature(function.returns),
            Callee::Defined(_, routine) => routine.returns.clone(),
        };
        if !declared.is_record() {
            return declared;
        }
        match self.outputs() {
            outputs if outputs.is_empty() => declared,
            outputs => Type::Record(outputs.into()),
        }
    }

    pub fn input_types(&self) -> Vec<Type> {
        self.slots(false).into_iter().map(|slot| slot.ty).collect()
    }

    /// The types of the inputs, and of a procedure's outputs too.
    pub fn passed_types(&self) -> Vec<Type> {
        self.slots(true).into_iter().map(|slot| slot.ty).collect()
    }

    pub fn has_parameter(&self, name: &str) -> bool {
        self.slots(true).iter().any(|slot| slot.name == Some(name))
    }

    fn slots(&self, has_outputs: bool) -> Vec<Slot<'_>> {
        match self {
            Callee::Builtin(function) => {
                let count = function.parameters.len();
                let slots = function.parameters.iter().enumerate().map(|(at, ty)| Slot {
                    name: function.names.get(at).copied(),
                    ty: Type::of_signature(ty),
                    has_default: at + function.defaults >= count,
                    is_variadic: function.is_variadic && at + 1 == count,
                });
                slots.collect()
            }
            Callee::Defined(_, routine) => {
                let passed = routine.parameters.iter().filter(|parameter| {
                    parameter.mode.is_input()
                        || (has_outputs && routine.kind == FunctionKind::Procedure)
                });
                let slots = passed.map(|parameter| Slot {
                    name: parameter.name.as_deref(),
                    ty: parameter.ty.clone(),
                    has_default: parameter.has_default,
                    is_variadic: parameter.mode == Mode::Variadic,
                });
                slots.collect()
            }
        }
    }

    /// `None` if the number or the names of the arguments do not fit.
    fn take(&self, passing: &Passing<'_>) -> Option<Fit> {
        let slots = self.slots(passing.has_outputs);
        let count = passing.names.len();
        if let Some((last, fixed)) = slots.split_last()
            && last.is_variadic
            && !passing.is_variadic
            && count >= slots.len()
            && passing.names.iter().all(Option::is_none)
        {
            let mut types: Vec<Type> = fixed.iter().map(|slot| slot.ty.clone()).collect();
            types.resize(count, variadic_element(&last.ty));
            return Some(Fit {
                parameters: types,
                is_spread: true,
            });
        }
        let mut is_filled = vec![false; slots.len()];
        let mut types = Vec::new();
        for (position, name) in passing.names.iter().enumerate() {
            let at = match name {
                Some(_) => slots.iter().position(|slot| slot.name == *name)?,
                None => position,
            };
            if std::mem::replace(is_filled.get_mut(at)?, true) {
                return None;
            }
            types.push(slots[at].ty.clone());
        }
        let mut pairs = slots.iter().zip(is_filled);
        let is_complete = pairs.all(|(slot, is_filled)| is_filled || slot.has_default);
        is_complete.then_some(Fit {
            parameters: types,
            is_spread: false,
        })
    }
}

fn variadic_element(ty: &Type) -> Type {
    match ty.builtin_name() {
        Some("anyarray") => Type::builtin("anyelement"),
        Some("anycompatiblearray") => Type::builtin("anycompatible"),
        Some("int2vector") => Type::builtin("int2"),
        Some("oidvector") => Type::builtin("oid"),
        _ => ty.element().unwrap_or_else(|| ty.clone()),
    }
}

impl Database {
    /// Every routine of a name along the path, of whichever version, with its place on the path.
    pub(in crate::analyze) fn callees(&self, written: &Qualified) -> Vec<(Callee, usize)> {
        let name = written.last.name.as_str();
        let path = self.path(written);
        let mut callees = Vec::new();
        for builtin in builtins::functions(name) {
            if let Some(rank) = self.rank_of(builtin.origin, &path) {
                // An extension may offer a function that the engine has gained since.
                let rank = 2 * rank + usize::from(builtin.origin.extension.is_some());
                callees.push((Callee::Builtin(builtin), rank));
            }
        }
        for (rank, schema) in path.iter().enumerate() {
            // Temporary routines are found only by their full name.
            if *schema == self.temporary_schema && written.qualifier.is_none() {
                continue;
            }
            for object in self.catalog.overloads(*schema, Class::Routine, name) {
                if let Some(routine) = object.as_routine() {
                    callees.push((Callee::Defined(object.clone(), routine.clone()), 2 * rank));
                }
            }
        }
        callees
    }

    pub(super) fn signatures(
        &self,
        written: &Qualified,
        passing: &Passing<'_>,
    ) -> Vec<Signature<Callee>> {
        let mut signatures = Vec::new();
        for (callee, rank) in self.callees(written) {
            let Some(fit) = callee.take(passing) else {
                continue;
            };
            signatures.push(Signature {
                parameters: fit.parameters,
                // In one schema, a plain routine hides a variadic one.
                rank: 2 * rank + usize::from(fit.is_spread),
                versions: match &callee {
                    Callee::Builtin(function) => function.origin.versions,
                    Callee::Defined(..) => Versions::ALL,
                },
                target: callee,
            });
        }
        signatures
    }
}
