//! `anyelement`, `anycompatible` and their families.

use crate::analyze::database::Database;
use crate::ast::CastContext;
use crate::catalog::Type;

/// Whether a parameter of this type takes values of more than one.
pub(in crate::analyze) fn is_polymorphic(ty: &Type) -> bool {
    ty.builtin_name()
        .is_some_and(|name| name.starts_with("any"))
}

/// What the polymorphic types stand for in one call. `None` is not told by any argument.
#[derive(Default)]
pub(in crate::analyze) struct Bindings {
    exact: Family,
    compatible: Family,
}

#[derive(Default)]
struct Family {
    element: Option<Type>,
    /// One of the catalogs' vectors, which stands for the array.
    vector: Option<Type>,
    range: Option<Type>,
    multirange: Option<Type>,
}

impl Database {
    /// What each polymorphic parameter stands for, or `None` if the arguments disagree.
    pub(in crate::analyze) fn bind_polymorphs(
        &self,
        arguments: &[Type],
        parameters: &[Type],
    ) -> Option<Bindings> {
        let mut bindings = Bindings::default();
        let mut exact = Vec::new();
        let mut compatible = Vec::new();
        for (argument, parameter) in arguments.iter().zip(parameters) {
            let Some(shape) = parameter
                .builtin_name()
                .and_then(|name| name.strip_prefix("any"))
            else {
                continue;
            };
            if shape.is_empty() || *argument == Type::Untyped {
                continue;
            }
            match shape.strip_prefix("compatible") {
                Some(shape) => {
                    compatible.push(self.element_of(argument, shape, &mut bindings.compatible)?)
                }
                None => exact.push(self.element_of(argument, shape, &mut bindings.exact)?),
            }
        }
        if exact
            .iter()
            .any(|one| exact.iter().any(|other| one.differs_from(other)))
        {
            return None;
        }
        bindings.exact.element = exact
            .iter()
            .find(|ty| !ty.is_unknown())
            .or(exact.first())
            .cloned();
        // `anycompatiblearray` is always a true array.
        bindings.compatible.vector = None;
        if !compatible.is_empty() {
            let common = self.common_type(compatible.iter()).ok()?;
            let fits = |ty: &Type| self.converts(ty, &common, CastContext::Implicit);
            bindings.compatible.element = compatible.iter().all(fits).then_some(common);
            bindings.compatible.element.as_ref()?;
        }
        self.meets_conditions(&bindings, parameters)
            .then_some(bindings)
    }

    /// The element type that an argument implies, for a parameter such as `anyarray`, whose `shape`
    /// is `array`. `None` if the argument has another shape.
    fn element_of(&self, argument: &Type, shape: &str, family: &mut Family) -> Option<Type> {
        let base = self.base_type(argument);
        if base.is_unknown() || is_polymorphic(&base) {
            return Some(Type::Unknown);
        }
        match shape {
            "array" => {
                if base.element().is_none() {
                    family.vector = Some(base.clone());
                }
                self.element_type(&base)
            }
            "range" => {
                family.range = Some(base.clone());
                self.subtype(&base)
            }
            "multirange" => {
                let range = self.range_type(&base)?;
                family.multirange = Some(base);
                family.range = Some(range.clone());
                self.subtype(&range)
            }
            _ => Some(argument.clone()),
        }
    }

    fn meets_conditions(&self, bindings: &Bindings, parameters: &[Type]) -> bool {
        let is_array = |family: &Family| {
            let element = family.element.as_ref();
            element.is_some_and(|ty| self.element_type(&self.base_type(ty)).is_some())
        };
        let element = bindings.exact.element.as_ref();
        parameters
            .iter()
            .all(|parameter| match parameter.builtin_name() {
                Some("anynonarray") => !is_array(&bindings.exact),
                Some("anycompatiblenonarray") => !is_array(&bindings.compatible),
                Some("anyenum") => element.is_some_and(|ty| ty.is_unknown() || self.is_enum(ty)),
                _ => true,
            })
    }
}

impl Bindings {
    /// The type that a parameter or a result has in this call.
    pub fn apply(&self, ty: &Type) -> Type {
        if let Type::Record(fields) = ty {
            let mut fields = fields.to_vec();
            for field in &mut fields {
                field.ty = self.apply(&field.ty);
            }
            return Type::Record(fields.into());
        }
        let Some(shape) = ty.builtin_name().and_then(|name| name.strip_prefix("any")) else {
            return ty.clone();
        };
        let (shape, family, fallback) = match shape.strip_prefix("compatible") {
            Some(shape) => (shape, &self.compatible, Type::TEXT),
            None if shape.is_empty() => return Type::Unknown,
            None => (shape, &self.exact, Type::Unknown),
        };
        let element = family.element.clone().unwrap_or(fallback);
        match shape {
            "array" => family.vector.clone().unwrap_or(element.array()),
            "range" => family.range.clone().unwrap_or(Type::Unknown),
            "multirange" => family.multirange.clone().unwrap_or(Type::Unknown),
            _ => element,
        }
    }

    /// Keeps `anycompatible` from falling back to `text`, where a parameter's default may tell it.
    pub fn leave_open(&mut self) {
        self.compatible.element.get_or_insert(Type::Unknown);
    }

    /// Whether a call has an `anyelement` or its like, and only untyped arguments for them.
    pub fn is_undetermined(&self, parameters: &[Type]) -> bool {
        let is_exact = |ty: &Type| {
            let name = ty.builtin_name().unwrap_or_default();
            is_polymorphic(ty) && name != "any" && !name.starts_with("anycompatible")
        };
        self.exact.element.is_none() && parameters.iter().any(is_exact)
    }
}
