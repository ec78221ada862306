//! What is known of the value of an expression, and of the columns of a query.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use crate::ast::Range;
use crate::catalog::{Field, Type};

/// What is known of an expression's value.
#[derive(Clone, Debug)]
pub(super) struct Value {
    pub ty: Type,
    pub range: Range,
    pub shape: Shape,
    /// The text of a string literal, which is read once the value has a type.
    pub text: Option<Rc<str>>,
    /// It is the constant `NULL`.
    pub is_null: bool,
}

/// The same for any two expressions that PostgreSQL takes for equal, as it must to match a result
/// with an item of `GROUP BY`. Some that differ have the same shape too, which hides errors and
/// never makes one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Shape(u64);

impl Shape {
    pub fn of(parts: impl Hash) -> Shape {
        let mut hasher = DefaultHasher::new();
        parts.hash(&mut hasher);
        Shape(hasher.finish())
    }
}

impl Value {
    pub fn new(ty: Type, range: &Range) -> Value {
        Value {
            ty,
            range: range.clone(),
            shape: Shape::default(),
            text: None,
            is_null: false,
        }
    }

    pub fn unknown(range: &Range) -> Value {
        Value::new(Type::Unknown, range)
    }

    /// The value of `construct` applied to some operands.
    pub fn of<'v>(
        ty: Type,
        range: &Range,
        construct: &str,
        operands: impl IntoIterator<Item = &'v Value>,
    ) -> Value {
        let shapes: Vec<Shape> = operands.into_iter().map(|value| value.shape).collect();
        Value {
            shape: Shape::of((construct, shapes)),
            ..Value::new(ty, range)
        }
    }
}

/// The columns that a query gives.
#[derive(Clone, Debug)]
pub(super) struct Outputs {
    pub columns: Vec<Output>,
    /// These are all the columns, in their order. Otherwise only their names count.
    pub is_exact: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Output {
    /// `None` if the engine chooses a name that the analyser cannot tell.
    pub name: Option<Rc<str>>,
    pub value: Value,
}

impl Outputs {
    pub fn exact(columns: Vec<Output>) -> Outputs {
        Outputs {
            columns,
            is_exact: true,
        }
    }

    pub fn unknown() -> Outputs {
        Outputs {
            columns: Vec::new(),
            is_exact: false,
        }
    }

    /// The values in their order, if that is known.
    pub fn values(self) -> Option<Vec<Value>> {
        let values = self.columns.into_iter().map(|output| output.value);
        self.is_exact.then(|| values.collect())
    }

    /// The type of a whole row.
    pub fn row_type(&self) -> Type {
        let fields = self.columns.iter().map(|output| {
            Some(Field {
                name: output.name.clone()?,
                ty: output.value.ty.clone().settled(),
            })
        });
        match fields.collect() {
            Some(fields) if self.is_exact => Type::Record(fields),
            _ => Type::RECORD,
        }
    }
}
