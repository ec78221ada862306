//! The state of one run of a body: its parameters, its variables, and how far it has got.

use std::rc::Rc;
use std::sync::Arc;

use super::analyzer::Reach;
use crate::ast::{Body, Conflict};
use crate::catalog::{Id, Routine, Type};

/// One run of a routine, a `DO` block or a prepared statement.
pub(super) struct Activation {
    /// Innermost last.
    pub variables: Vec<Variable>,
    /// The types of `$1`, `$2`, ….
    pub parameters: Vec<Type>,
    pub conflict: Conflict,
    pub routine: Option<Rc<Routine>>,
    pub body: Option<Arc<Body>>,
    /// The strings that the call passes, from which dynamic SQL may be put together.
    pub arguments: Vec<Rc<str>>,
    /// The table whose trigger this is, and the names after the trigger's `REFERENCING`.
    pub transition: Option<(Id, Vec<Rc<str>>)>,
    /// The blocks and loops around the command at hand, innermost last.
    pub enclosing: Vec<Enclosure>,
    /// Only what PostgreSQL checks when it compiles the code is checked.
    pub is_compiling: bool,
    /// The code has asked what the schema has, so its branches may be meant for other schemas.
    pub has_inspected: bool,
    /// The expression at hand is a condition, or goes into a variable that one may test.
    pub is_probing: bool,
    /// How sure it is that the command at hand is reached, past the `RETURN`s and the `EXIT`s so
    /// far.
    pub past_returns: Reach,
    pub past_exits: Reach,
}

impl Activation {
    /// One with numbered parameters and nothing else.
    pub fn of_prepared(parameters: &[Type]) -> Activation {
        Activation {
            variables: Vec::new(),
            parameters: parameters.to_vec(),
            conflict: Conflict::UseColumn,
            routine: None,
            body: None,
            arguments: Vec::new(),
            transition: None,
            enclosing: Vec::new(),
            is_compiling: false,
            has_inspected: false,
            is_probing: false,
            past_returns: Reach::Surely,
            past_exits: Reach::Surely,
        }
    }
}

/// A block or a loop.
pub(super) struct Enclosure {
    pub label: Option<Rc<str>>,
    pub is_loop: bool,
}

#[derive(Clone)]
pub(super) struct Variable {
    pub name: Rc<str>,
    /// The label of its block, or the name of its routine.
    pub qualifier: Option<Rc<str>>,
    pub ty: Type,
    /// The type of the row that a `record` holds, or that a cursor gives, once that is known.
    pub held: Option<Type>,
    pub is_constant: bool,
    /// It tells which table or event a trigger has fired for, with its value if that is known.
    pub firing: Option<Option<Rc<str>>>,
}

impl Variable {
    pub fn new(name: &str, ty: Type) -> Variable {
        Variable {
            name: name.into(),
            qualifier: None,
            ty,
            held: None,
            is_constant: false,
            firing: None,
        }
    }

    /// The type of its value.
    pub fn current_type(&self) -> Type {
        match &self.held {
            Some(held) if self.ty.is_record() => held.clone(),
            _ => self.ty.clone(),
        }
    }
}
