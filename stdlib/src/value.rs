//! HCL values. They are immutable, and cheap to clone.

use std::collections::BTreeMap;
use std::sync::Arc;

use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::{Number, Type};

pub type Entries = BTreeMap<String, Value>;

/// Equality converts nothing, so a list never equals a tuple. The order is that of a set.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    Bool(bool),
    Number(Number),
    /// Always in Unicode normal form C.
    String(Arc<str>),
    Sequence(SequenceKind, Arc<[Value]>),
    Mapping(MappingKind, Arc<Entries>),
    Capsule(Capsule),
    /// Not known while compiling. Whatever is computed from it is unknown too.
    Unknown,
    Null,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SequenceKind {
    Tuple,
    /// Every element has the same type.
    List,
    /// A list that is sorted and has no repeats.
    Set,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MappingKind {
    Object,
    /// Every element has the same type.
    Map,
}

/// Text that expressions can pass around but not look into, such as the result of `sql(…)`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Capsule {
    /// What it is, in words for a message.
    pub kind: &'static str,
    pub text: Arc<str>,
}

impl Capsule {
    pub const SQL: &str = "raw SQL";
}

impl Value {
    pub fn tuple(items: impl IntoIterator<Item = impl Into<Value>>) -> Value {
        Value::Sequence(SequenceKind::Tuple, items.into_iter().map(Into::into).collect())
    }

    pub fn list(items: impl IntoIterator<Item = impl Into<Value>>) -> Value {
        Value::Sequence(SequenceKind::List, items.into_iter().map(Into::into).collect())
    }

    pub fn set(items: impl IntoIterator<Item = Value>) -> Value {
        let mut items: Vec<Value> = items.into_iter().collect();
        items.sort();
        items.dedup();
        Value::Sequence(SequenceKind::Set, items.into())
    }

    pub fn object(entries: impl IntoIterator<Item = (impl Into<String>, Value)>) -> Value {
        let entries = entries.into_iter().map(|(key, value)| (key.into(), value));
        Value::Mapping(MappingKind::Object, Arc::new(entries.collect()))
    }

    pub fn map(entries: impl IntoIterator<Item = (String, Value)>) -> Value {
        Value::Mapping(MappingKind::Map, Arc::new(entries.into_iter().collect()))
    }

    pub fn capsule(kind: &'static str, text: &str) -> Value {
        Value::Capsule(Capsule { kind, text: text.into() })
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn items(&self) -> Option<&[Value]> {
        match self {
            Value::Sequence(_, items) => Some(items),
            _ => None,
        }
    }

    pub fn entries(&self) -> Option<&Entries> {
        match self {
            Value::Mapping(_, entries) => Some(entries),
            _ => None,
        }
    }

    /// The values directly inside a collection; nothing for any other value.
    pub fn children(&self) -> impl Iterator<Item = &Value> {
        let entries = self.entries().into_iter().flat_map(Entries::values);
        self.items().into_iter().flatten().chain(entries)
    }

    /// The keys and values that `for` and `for_each` visit. In a set, each value is its own key.
    pub fn pairs(&self) -> Option<Vec<(Value, Value)>> {
        Some(match self {
            Value::Sequence(SequenceKind::Set, items) => {
                items.iter().map(|item| (item.clone(), item.clone())).collect()
            }
            Value::Sequence(_, items) => {
                items.iter().enumerate().map(|(at, item)| (at.into(), item.clone())).collect()
            }
            Value::Mapping(_, entries) => {
                entries.iter().map(|(key, value)| (key.as_str().into(), value.clone())).collect()
            }
            _ => return None,
        })
    }

    /// `self[key]`.
    pub fn index(&self, key: &Value) -> Result<Value, String> {
        match (self, key) {
            (Value::Unknown, _) | (_, Value::Unknown) => Ok(Value::Unknown),
            (Value::Sequence(SequenceKind::Set, _), _) => {
                Err("a set has no order, so it cannot be indexed".into())
            }
            (Value::Sequence(_, items), _) => {
                let number = crate::convert::to_number(key)?;
                let item = number.to_i64().and_then(|at| items.get(usize::try_from(at).ok()?));
                item.cloned()
                    .ok_or_else(|| format!("there is no index {number} among {} elements", items.len()))
            }
            (Value::Mapping(_, entries), _) => {
                let key = crate::convert::to_text(key)?;
                entries.get(&*key).cloned().ok_or_else(|| format!("there is no key {key:?}"))
            }
            _ => Err(format!("{} cannot be indexed", self.describe())),
        }
    }

    pub fn is_wholly_known(&self) -> bool {
        !matches!(self, Value::Unknown) && self.children().all(Value::is_wholly_known)
    }

    pub fn ty(&self) -> Type {
        let members = || self.children().map(Value::ty).collect::<Vec<_>>();
        let element = || Type::unify(&members()).unwrap_or(Type::Any);
        match self {
            Value::Null | Value::Unknown => Type::Any,
            Value::Bool(_) => Type::Bool,
            Value::Number(_) => Type::Number,
            Value::String(_) => Type::String,
            Value::Capsule(capsule) => Type::Capsule(capsule.kind),
            Value::Sequence(SequenceKind::Tuple, _) => Type::Tuple(members()),
            Value::Sequence(SequenceKind::List, _) => Type::list(element()),
            Value::Sequence(SequenceKind::Set, _) => Type::set(element()),
            Value::Mapping(MappingKind::Map, _) => Type::map(element()),
            Value::Mapping(MappingKind::Object, entries) => {
                Type::Object(entries.keys().cloned().zip(members()).collect())
            }
        }
    }

    /// What kind of value this is, in words for a message.
    pub fn describe(&self) -> String {
        match self {
            Value::Null => "null".into(),
            Value::Unknown => "a value that is not known yet".into(),
            _ => self.ty().to_string(),
        }
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Value::Bool(value)
    }
}

impl From<Number> for Value {
    fn from(value: Number) -> Self {
        Value::Number(value)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Value::Number(value.into())
    }
}

impl From<usize> for Value {
    fn from(value: usize) -> Self {
        (value as i64).into()
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        if text.is_ascii() || is_nfc(text) {
            Value::String(text.into())
        } else {
            Value::String(text.nfc().collect::<String>().into())
        }
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<&Value> for Value {
    fn from(value: &Value) -> Self {
        value.clone()
    }
}
