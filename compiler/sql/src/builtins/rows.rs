//! The layout of each data file. Fields are read in the order in which `builtins.py` writes them.

use std::str::Split;

use super::{
    Cast, Condition, Extension, Form, Function, FunctionKind, Operator, OperatorClass, Origin,
    Relation, RelationColumn, Type, Versions,
};
use crate::ast::{CastContext, Volatility};

pub(super) trait Row: Sized {
    fn read(fields: &mut Fields) -> Option<Self>;
}

/// Parses lines of the data. It is part of the program, and a test reads all of it.
pub(super) fn parse<T: Row>(lines: &'static str) -> Box<[T]> {
    let mut rows = Vec::new();
    for line in lines.lines() {
        let mut fields = Fields(line.split('\t'));
        match T::read(&mut fields) {
            Some(row) if fields.text().is_none() => rows.push(row),
            _ => panic!("a row of the built-in data is malformed: {line}"),
        }
    }
    rows.into_boxed_slice()
}

/// The unread fields of a line. Each method takes one, and gives `None` if it is absent or
/// malformed.
pub(super) struct Fields(Split<'static, char>);

impl Fields {
    fn text(&mut self) -> Option<&'static str> {
        self.0.next()
    }

    fn flag(&mut self) -> Option<bool> {
        match self.text()? {
            "t" => Some(true),
            "f" => Some(false),
            _ => None,
        }
    }

    fn list(&mut self) -> Option<Vec<&'static str>> {
        match self.text()? {
            "" => Some(Vec::new()),
            items => Some(items.split(',').collect()),
        }
    }

    fn versions(&mut self) -> Option<Versions> {
        Versions::parse(self.text()?)
    }

    /// An object's versions end its line, and its `extension` follows its name.
    fn origin(&mut self, extension: &'static str) -> Option<Origin> {
        Some(Origin {
            versions: self.versions()?,
            extension: non_empty(extension),
        })
    }

    fn volatility(&mut self) -> Option<Volatility> {
        match self.text()? {
            "i" => Some(Volatility::Immutable),
            "s" => Some(Volatility::Stable),
            "v" => Some(Volatility::Volatile),
            _ => None,
        }
    }
}

fn non_empty(field: &'static str) -> Option<&'static str> {
    if field.is_empty() { None } else { Some(field) }
}

impl Row for Type {
    fn read(fields: &mut Fields) -> Option<Self> {
        let name = fields.text()?;
        let extension = fields.text()?;
        Some(Type {
            name,
            category: fields.text()?.parse().ok()?,
            is_preferred: fields.flag()?,
            form: form(fields.text()?, fields.text()?)?,
            has_array: fields.flag()?,
            is_collatable: fields.flag()?,
            takes_modifiers: fields.flag()?,
            element: non_empty(fields.text()?),
            has_immutable_input: fields.flag()?,
            has_immutable_output: fields.flag()?,
            origin: fields.origin(extension)?,
        })
    }
}

fn form(typtype: &str, underlying: &'static str) -> Option<Form> {
    match typtype {
        "b" => Some(Form::Base),
        "p" => Some(Form::Pseudo),
        "c" => Some(Form::Composite),
        "d" => non_empty(underlying).map(Form::Domain),
        "r" => non_empty(underlying).map(Form::Range),
        "m" => non_empty(underlying).map(Form::Multirange),
        _ => None,
    }
}

impl Row for Function {
    fn read(fields: &mut Fields) -> Option<Self> {
        let name = fields.text()?;
        let extension = fields.text()?;
        Some(Function {
            name,
            parameters: fields.list()?,
            names: fields.list()?,
            kind: function_kind(fields.text()?)?,
            defaults: fields.text()?.parse().ok()?,
            is_variadic: fields.flag()?,
            returns: fields.text()?,
            returns_set: fields.flag()?,
            outputs: fields
                .list()?
                .into_iter()
                .map(output)
                .collect::<Option<_>>()?,
            volatility: fields.volatility()?,
            is_inlinable: fields.flag()?,
            origin: fields.origin(extension)?,
        })
    }
}

fn function_kind(letter: &str) -> Option<FunctionKind> {
    match letter {
        "f" => Some(FunctionKind::Plain),
        "a" => Some(FunctionKind::Aggregate),
        "o" => Some(FunctionKind::OrderedSet),
        "w" => Some(FunctionKind::Window),
        "p" => Some(FunctionKind::Procedure),
        _ => None,
    }
}

fn output(item: &'static str) -> Option<(&'static str, &'static str)> {
    item.split_once(':')
}

impl Row for Operator {
    fn read(fields: &mut Fields) -> Option<Self> {
        let name = fields.text()?;
        let extension = fields.text()?;
        Some(Operator {
            name,
            left: non_empty(fields.text()?),
            right: fields.text()?,
            returns: fields.text()?,
            volatility: fields.volatility()?,
            is_inlinable: fields.flag()?,
            origin: fields.origin(extension)?,
        })
    }
}

impl Row for Cast {
    fn read(fields: &mut Fields) -> Option<Self> {
        let source = fields.text()?;
        let extension = fields.text()?;
        Some(Cast {
            source,
            target: fields.text()?,
            context: cast_context(fields.text()?)?,
            is_binary: fields.flag()?,
            volatility: fields.volatility()?,
            origin: fields.origin(extension)?,
        })
    }
}

fn cast_context(letter: &str) -> Option<CastContext> {
    match letter {
        "i" => Some(CastContext::Implicit),
        "a" => Some(CastContext::Assignment),
        "e" => Some(CastContext::Explicit),
        _ => None,
    }
}

impl Row for OperatorClass {
    fn read(fields: &mut Fields) -> Option<Self> {
        let name = fields.text()?;
        let extension = fields.text()?;
        Some(OperatorClass {
            name,
            method: fields.text()?,
            input: fields.text()?,
            is_default: fields.flag()?,
            origin: fields.origin(extension)?,
        })
    }
}

impl Row for Relation {
    fn read(fields: &mut Fields) -> Option<Self> {
        let name = fields.text()?;
        let extension = fields.text()?;
        let schema = fields.text()?;
        let relkind = fields.text()?;
        Some(Relation {
            name,
            schema,
            is_view: relkind == "v",
            is_type: relkind == "c",
            columns: fields
                .list()?
                .into_iter()
                .map(column)
                .collect::<Option<_>>()?,
            origin: fields.origin(extension)?,
        })
    }
}

fn column(item: &'static str) -> Option<RelationColumn> {
    let mut parts = Fields(item.split(':'));
    Some(RelationColumn {
        name: parts.text()?,
        ty: parts.text()?,
        versions: parts.versions()?,
    })
}

impl Row for Extension {
    fn read(fields: &mut Fields) -> Option<Self> {
        Some(Extension {
            name: fields.text()?,
            requires: fields.list()?,
            schema: non_empty(fields.text()?),
            is_open: fields.flag()?,
            versions: fields.versions()?,
        })
    }
}

impl Row for Condition {
    fn read(fields: &mut Fields) -> Option<Self> {
        let _name = fields.text()?;
        Some(Condition {
            state: fields.text()?,
        })
    }
}
