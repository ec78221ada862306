//! The parameters and variables of the code at hand.

use std::rc::Rc;

use crate::analyze::activation::{Activation, Variable};
use crate::analyze::analyzer::{Analyzer, UNTYPED};
use crate::analyze::finding::Mistake;
use crate::analyze::value::{Shape, Value};
use crate::ast::{Conflict, Ident, Range};
use crate::catalog::{Object, Type};

/// A variable that a dotted name starts with.
pub(in crate::analyze) struct Found {
    pub(super) index: usize,
    /// How many parts of the name it takes. The others are fields.
    pub(super) parts: usize,
}

impl Analyzer<'_> {
    /// The code at hand. Commands are followed only inside one.
    pub(super) fn frame(&mut self) -> &mut Activation {
        self.activation.as_mut().expect("an activation")
    }

    pub(super) fn variable(&self, found: &Found) -> &Variable {
        &self.variables()[found.index]
    }

    fn variables(&self) -> &[Variable] {
        self.activation
            .as_ref()
            .map_or(&[], |frame| &frame.variables)
    }

    pub fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.variables().iter().map(|variable| &*variable.name)
    }

    /// What a name means that is both a column and a variable.
    pub fn name_conflict(&self) -> Conflict {
        match self.activation.as_ref().map(|frame| frame.conflict) {
            Some(Conflict::Error) if self.db.uncertainty.may_resolve_conflicts => {
                Conflict::UseVariable
            }
            conflict => conflict.unwrap_or(Conflict::UseColumn),
        }
    }

    pub fn find_variable(&self, parts: &[Ident]) -> Option<Found> {
        let (first, rest) = parts.split_first()?;
        for (index, variable) in self.variables().iter().enumerate().rev() {
            let may_have_fields = variable.ty.is_unknown() || self.is_row_like(&variable.ty);
            if *variable.name == *first.name && (rest.is_empty() || may_have_fields) {
                return Some(Found { index, parts: 1 });
            }
            if variable.qualifier.as_deref() == Some(&first.name)
                && rest
                    .first()
                    .is_some_and(|name| *variable.name == *name.name)
            {
                return Some(Found { index, parts: 2 });
            }
        }
        None
    }

    /// Whether a variable surely has the field that follows it in a name, if any does.
    pub fn has_fields(&self, found: &Found, parts: &[Ident]) -> bool {
        let Some(name) = parts.get(found.parts) else {
            return true;
        };
        let fields = self.db.fields(&self.variable(found).current_type());
        fields.is_some_and(|fields| fields.iter().any(|field| *field.name == *name.name))
    }

    pub fn variable_value(&mut self, found: &Found, parts: &[Ident], range: &Range) -> Value {
        let variable = self.variable(found);
        let mut value = Value {
            shape: variable_shape(),
            ..Value::new(variable.current_type(), range)
        };
        if variable.firing.is_some() {
            self.note_probe();
        }
        if value.ty.is_unknown() {
            self.skip(UNTYPED);
        }
        for name in &parts[found.parts..] {
            value = self.field(&value, name, range);
        }
        value
    }

    /// `$1`. Outside any routine it is one that a client binds.
    pub fn parameter(&mut self, number: Option<usize>, range: &Range) -> Value {
        let (Some(number), Some(frame)) = (number, &self.activation) else {
            return Value::unknown(range);
        };
        let declared = number
            .checked_sub(1)
            .and_then(|index| frame.parameters.get(index));
        let ty = declared.cloned().unwrap_or(Type::Unknown);
        if declared.is_none() && number > 0 && frame.body.is_some() {
            self.fail(
                Mistake::UnknownObject,
                range,
                format!("there is no parameter `${number}`"),
            );
        }
        Value {
            shape: variable_shape(),
            ..Value::new(ty, range)
        }
    }

    /// The type of `variable%TYPE`, if the name starts with a variable.
    pub fn declared_type(&self, parts: &[Ident]) -> Option<Type> {
        let found = self.find_variable(parts)?;
        Some(if parts.len() == found.parts {
            self.variable(&found).ty.clone()
        } else {
            Type::Unknown
        })
    }

    /// The table whose rows a trigger has under this name, by `REFERENCING`.
    pub fn transition_table(&self, name: &str) -> Option<Rc<Object>> {
        let (table, names) = self.activation.as_ref()?.transition.as_ref()?;
        let is_named = names.iter().any(|own| **own == *name);
        if is_named { self.object(*table) } else { None }
    }

    /// Notes that the code at hand has asked what the schema has.
    pub fn note_inspection(&mut self) {
        if let Some(frame) = &mut self.activation {
            frame.has_inspected = true;
        }
    }

    /// Notes a use of something from which a trigger could tell which table it serves.
    pub fn note_probe(&mut self) {
        if let Some(frame) = &mut self.activation
            && frame.transition.is_some()
        {
            frame.has_inspected |= frame.is_probing;
        }
    }
}

/// One variable can go by several names, so all have the same shape.
fn variable_shape() -> Shape {
    Shape::of("variable")
}
