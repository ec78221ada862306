//! The types of values.

use std::rc::Rc;

use super::{Catalog, Id};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    /// The analyser cannot tell, or has reported a mistake. It fits everywhere, in silence. On
    /// SQLite every value has this type.
    Unknown,
    /// A string literal or a `NULL`, which takes its type from where it stands.
    Untyped,
    Scalar(Named),
    /// An array of any number of dimensions.
    Array(Named),
    /// A row that has no named type, but known fields.
    Record(Rc<[Field]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Named {
    /// A type of PostgreSQL or of a known extension, by its name in `pg_type`.
    Builtin(&'static str),
    /// A type in the catalog, or a relation as the type of its rows.
    Defined(Id),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: Rc<str>,
    pub ty: Type,
}

/// How users write the types whose names in `pg_type` are other ones.
const SPELLINGS: &[(&str, &str)] = &[
    ("bool", "boolean"),
    ("bpchar", "char"),
    ("char", "\"char\""),
    ("float4", "real"),
    ("float8", "double precision"),
    ("int2", "smallint"),
    ("int4", "integer"),
    ("int8", "bigint"),
];

impl Type {
    pub const BOOLEAN: Type = Type::builtin("bool");
    pub const INTEGER: Type = Type::builtin("int4");
    pub const BIGINT: Type = Type::builtin("int8");
    pub const NUMERIC: Type = Type::builtin("numeric");
    pub const TEXT: Type = Type::builtin("text");
    /// A row whose fields are not known.
    pub const RECORD: Type = Type::builtin("record");
    pub const VOID: Type = Type::builtin("void");
    pub const TRIGGER: Type = Type::builtin("trigger");

    pub const fn builtin(name: &'static str) -> Type {
        Type::Scalar(Named::Builtin(name))
    }

    pub fn defined(id: Id) -> Type {
        Type::Scalar(Named::Defined(id))
    }

    /// A type as the signatures of built-ins write it: `int4` or `int4[]`.
    pub fn of_signature(written: &'static str) -> Type {
        match written.strip_suffix("[]") {
            Some(element) => Type::Array(Named::Builtin(element)),
            None if written == "unknown" => Type::Untyped,
            None => Type::builtin(written),
        }
    }

    pub fn is_unknown(&self) -> bool {
        *self == Type::Unknown
    }

    /// The name of a built-in type that is no array.
    pub fn builtin_name(&self) -> Option<&'static str> {
        match self {
            Type::Scalar(Named::Builtin(name)) => Some(name),
            Type::Record(_) => Some("record"),
            _ => None,
        }
    }

    /// The type itself, or that of its elements.
    pub fn named(&self) -> Option<Named> {
        match self {
            Type::Scalar(named) | Type::Array(named) => Some(*named),
            _ => None,
        }
    }

    /// An array of this type. That of an array is the same type.
    pub fn array(&self) -> Type {
        match self {
            Type::Unknown => Type::Unknown,
            Type::Untyped => Type::Array(Named::Builtin("text")),
            Type::Scalar(named) | Type::Array(named) => Type::Array(*named),
            Type::Record(_) => Type::Array(Named::Builtin("record")),
        }
    }

    /// The type of an array's elements.
    pub fn element(&self) -> Option<Type> {
        match self {
            Type::Array(named) => Some(Type::Scalar(*named)),
            _ => None,
        }
    }

    /// The type that a value has once nothing more can give it one.
    pub fn settled(self) -> Type {
        match self {
            Type::Untyped => Type::TEXT,
            other => other,
        }
    }

    /// Whether PostgreSQL takes two types for the same. All records are.
    pub fn is_same(&self, other: &Type) -> bool {
        self == other || (self.is_record() && other.is_record())
    }

    pub fn is_record(&self) -> bool {
        self.builtin_name() == Some("record")
    }

    /// Whether two types are both known, and not the same.
    pub fn differs_from(&self, other: &Type) -> bool {
        !self.is_unknown() && !other.is_unknown() && !self.is_same(other)
    }
}

impl Catalog {
    /// A type as a message writes it.
    pub fn spell(&self, ty: &Type) -> String {
        match ty {
            Type::Unknown | Type::Untyped => "unknown".to_owned(),
            Type::Scalar(named) => self.spell_named(*named).to_owned(),
            Type::Array(named) => format!("{}[]", self.spell_named(*named)),
            Type::Record(_) => "record".to_owned(),
        }
    }

    /// Types with commas between them.
    pub fn spell_all<'t>(&self, types: impl IntoIterator<Item = &'t Type>) -> String {
        let spelt: Vec<String> = types.into_iter().map(|ty| self.spell(ty)).collect();
        spelt.join(", ")
    }

    fn spell_named(&self, named: Named) -> &str {
        match named {
            Named::Defined(id) => self.name_of(id),
            Named::Builtin(name) => match SPELLINGS.iter().find(|(own, _)| *own == name) {
                Some((_, spelling)) => spelling,
                None => name,
            },
        }
    }
}
