//! PostgreSQL's types: their names, and the rules of its manual's chapter "Type Conversion".

mod conversion;
mod literals;
mod names;
mod overloads;
mod polymorphism;

use std::rc::Rc;

pub(super) use overloads::{Choice, Signature};
pub(super) use polymorphism::is_polymorphic;

use super::database::Database;
use crate::builtins::{self, Form};
use crate::catalog::{Class, Field, Id, Named, Object, Type, TypeForm};

// The categories of `pg_type` that the rules name.
const ARRAY: char = 'A';
const COMPOSITE: char = 'C';
const ENUM: char = 'E';
const RANGE: char = 'R';
const STRING: char = 'S';
const USER: char = 'U';
const UNKNOWN: char = 'X';

impl Database {
    fn builtin_form(&self, ty: &Type) -> Option<Form> {
        Some(builtins::ty(ty.builtin_name()?)?.form)
    }

    /// The object that defines a type which is no array.
    pub(super) fn type_object(&self, ty: &Type) -> Option<&Rc<Object>> {
        match ty {
            Type::Scalar(Named::Defined(id)) => self.catalog.get(*id),
            _ => None,
        }
    }

    fn defined_form(&self, ty: &Type) -> Option<&TypeForm> {
        self.type_object(ty)?.as_type()
    }

    /// The type under any domains.
    pub(super) fn base_type(&self, ty: &Type) -> Type {
        if let Some(TypeForm::Domain { base }) = self.defined_form(ty) {
            return self.base_type(base);
        }
        match self.builtin_form(ty) {
            Some(Form::Domain(base)) => Type::of_signature(base),
            _ if self.is_dropped(ty) => Type::Unknown,
            _ => ty.clone(),
        }
    }

    /// A column in doubt may outlive its type.
    fn is_dropped(&self, ty: &Type) -> bool {
        matches!(ty.named(), Some(Named::Defined(id)) if self.catalog.get(id).is_none())
    }

    pub(super) fn is_domain(&self, ty: &Type) -> bool {
        self.base_type(ty) != *ty
    }

    pub(super) fn is_enum(&self, ty: &Type) -> bool {
        matches!(self.defined_form(ty), Some(TypeForm::Enum))
    }

    /// Whether a type, or the one under its domains, is a table's row type or a composite type.
    pub(super) fn is_composite(&self, ty: &Type) -> bool {
        self.category(ty) == COMPOSITE
    }

    pub(super) fn is_pseudo_type(&self, ty: &Type) -> bool {
        match ty {
            Type::Array(element) => self.is_pseudo_type(&Type::Scalar(*element)),
            _ => self.builtin_form(ty) == Some(Form::Pseudo),
        }
    }

    pub(super) fn is_string(&self, ty: &Type) -> bool {
        self.category(ty) == STRING
    }

    pub(super) fn is_collatable(&self, ty: &Type) -> bool {
        match self.base_type(ty) {
            Type::Unknown | Type::Untyped => true,
            Type::Array(element) => self.is_collatable(&Type::Scalar(element)),
            base => match base.builtin_name().and_then(builtins::ty) {
                Some(builtin) => builtin.is_collatable,
                None => matches!(self.defined_form(&base), Some(TypeForm::Base)),
            },
        }
    }

    fn category(&self, ty: &Type) -> char {
        let base = self.base_type(ty);
        if let Some(builtin) = base.builtin_name().and_then(builtins::ty) {
            return builtin.category;
        }
        match (&base, self.defined_form(&base)) {
            (Type::Unknown | Type::Untyped, _) => UNKNOWN,
            (Type::Array(_), _) => ARRAY,
            (_, Some(TypeForm::Enum)) => ENUM,
            (_, Some(TypeForm::Range { .. } | TypeForm::Multirange { .. })) => RANGE,
            (_, Some(_)) => USER,
            (_, None) => COMPOSITE,
        }
    }

    fn is_preferred(&self, ty: &Type) -> bool {
        let builtin = ty.builtin_name().and_then(builtins::ty);
        builtin.is_some_and(|builtin| builtin.is_preferred)
    }

    /// The type of the elements of an array, or of one of the catalogs' vectors.
    pub(super) fn element_type(&self, ty: &Type) -> Option<Type> {
        match ty.builtin_name() {
            Some("oidvector") => Some(Type::builtin("oid")),
            Some("int2vector") => Some(Type::builtin("int2")),
            _ => ty.element(),
        }
    }

    /// The type of the bounds of a range.
    pub(super) fn subtype(&self, ty: &Type) -> Option<Type> {
        match (self.builtin_form(ty), self.defined_form(ty)) {
            (Some(Form::Range(subtype)), _) => Some(Type::of_signature(subtype)),
            (_, Some(TypeForm::Range { subtype })) => Some(subtype.clone()),
            _ => None,
        }
    }

    /// The type of the ranges in a multirange.
    pub(super) fn range_type(&self, ty: &Type) -> Option<Type> {
        match (self.builtin_form(ty), self.defined_form(ty)) {
            (Some(Form::Multirange(range)), _) => Some(Type::of_signature(range)),
            (_, Some(TypeForm::Multirange { range })) => Some(Type::defined(*range)),
            _ => None,
        }
    }

    /// The fields of a row, if its type is one of rows and they are known in full.
    pub(super) fn fields(&self, ty: &Type) -> Option<Rc<[Field]>> {
        let base = self.base_type(ty);
        if let Type::Record(fields) = base {
            return Some(fields);
        }
        if let Some(name) = base.builtin_name() {
            let columns = &builtins::relations(name).first()?.columns;
            let fields = columns.iter().map(|column| Field {
                name: column.name.into(),
                ty: Type::of_signature(column.ty),
            });
            return Some(fields.collect());
        }
        let table = self.row_table(&base)?;
        if !self.has_exact_columns(table) {
            return None;
        }
        let columns = self.catalog.members(table.id, Class::Column);
        let fields = columns.map(|column| Field {
            name: column.name.clone(),
            ty: self.column_type(table, column),
        });
        Some(fields.collect())
    }

    /// The relation whose rows have this type.
    pub(super) fn row_table(&self, ty: &Type) -> Option<&Rc<Object>> {
        let object = self.type_object(&self.base_type(ty))?;
        object.as_relation().map(|_| object)
    }

    /// Whether a table surely has the columns that the catalog lists, and no others.
    pub(super) fn has_exact_columns(&self, table: &Object) -> bool {
        let mut columns = self.catalog.members(table.id, Class::Column);
        !self.may_have_unlisted(table, Class::Column) && columns.all(|column| self.is_sure(column))
    }

    /// The object that a type's name depends on: its own, or its extension.
    pub(super) fn provider_of(&self, ty: &Type) -> Option<Id> {
        match ty.named()? {
            Named::Defined(id) => Some(id),
            Named::Builtin(name) => Some(self.extension(builtins::ty(name)?.origin.extension?)?.id),
        }
    }
}
