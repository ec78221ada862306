//! What an item of `FROM` offers to the expressions of its query.

use std::collections::HashSet;
use std::rc::Rc;

use super::value::{Outputs, Shape};
use crate::catalog::{Field, Object, Type};

#[derive(Clone)]
pub(super) struct Source {
    /// What qualifies its columns.
    pub alias: Option<Rc<str>>,
    /// What messages call it. Empty for the columns that a join merges.
    pub title: Rc<str>,
    pub columns: Vec<SourceColumn>,
    /// The table or view, if it is one of the catalog.
    pub table: Option<Rc<Object>>,
    /// These are all the columns, in their order.
    pub is_exact: bool,
    /// It may have columns of any other name.
    pub is_open: bool,
    /// The type of a whole row, if that is not just a record of the columns.
    pub ty: Option<Type>,
    /// Only a qualified name reaches its columns.
    pub needs_qualifier: bool,
    /// It has the engine's hidden columns, such as `ctid` or `rowid`.
    pub has_system_columns: bool,
}

#[derive(Clone)]
pub(super) struct SourceColumn {
    pub name: Rc<str>,
    pub ty: Type,
    /// Set when the source joins a scope, unless a join has merged the column with another.
    pub shape: Option<Shape>,
    pub object: Option<Rc<Object>>,
    /// It may not exist.
    pub is_doubtful: bool,
    /// `*` leaves it out.
    pub is_hidden: bool,
    /// A join has merged it with another, so only a qualified name reaches it.
    pub is_merged: bool,
}

impl SourceColumn {
    pub fn new(name: Rc<str>, ty: Type) -> SourceColumn {
        SourceColumn {
            name,
            ty,
            shape: None,
            object: None,
            is_doubtful: false,
            is_hidden: false,
            is_merged: false,
        }
    }
}

impl Source {
    pub fn new(name: Option<&str>, columns: Vec<SourceColumn>) -> Source {
        Source {
            alias: name.map(Rc::from),
            title: name.unwrap_or("(SELECT …)").into(),
            columns,
            table: None,
            is_exact: true,
            is_open: false,
            ty: None,
            needs_qualifier: false,
            has_system_columns: false,
        }
    }

    /// A source of which nothing is known.
    pub fn unknown(name: Option<&str>) -> Source {
        Source {
            is_exact: false,
            is_open: true,
            ty: Some(Type::Unknown),
            ..Source::new(name, Vec::new())
        }
    }

    pub fn of_outputs(name: Option<&str>, outputs: Outputs) -> Source {
        let mut source = Source::new(name, Vec::new());
        source.is_exact = outputs.is_exact;
        source.is_open = !outputs.is_exact;
        for output in outputs.columns {
            source.is_open |= output.name.is_none();
            let name = output.name.unwrap_or_default();
            source.columns.push(SourceColumn {
                is_doubtful: !outputs.is_exact,
                ..SourceColumn::new(name, output.value.ty.settled())
            });
        }
        source
    }

    pub fn of_fields(name: &str, fields: &[Field]) -> Source {
        let columns = fields
            .iter()
            .map(|field| SourceColumn::new(field.name.clone(), field.ty.clone()));
        Source::new(Some(name), columns.collect())
    }

    /// The same source under another name.
    pub fn named(mut self, alias: &str) -> Source {
        self.alias = Some(alias.into());
        self
    }

    /// The same source under another name, without which its columns cannot be reached.
    pub fn qualified_as(self, alias: &str) -> Source {
        Source {
            needs_qualifier: true,
            ..self.named(alias)
        }
    }

    /// SQLite calls a query's second `id` `id:1`.
    pub fn number_repeated_columns(&mut self) {
        let mut taken = HashSet::new();
        let mut number = 0;
        for column in &mut self.columns {
            let written = column.name.clone();
            while !written.is_empty() && !taken.insert(column.name.clone()) {
                number += 1;
                column.name = format!("{written}:{number}").into();
            }
        }
    }

    pub fn is_without_rowid(&self) -> bool {
        let table = self.table.as_ref().and_then(|table| table.as_relation());
        table.is_some_and(|table| table.is_without_rowid)
    }

    pub fn row_type(&self) -> Type {
        if let Some(ty) = &self.ty {
            return ty.clone();
        }
        if self.is_open {
            return Type::RECORD;
        }
        let fields = self.columns.iter().map(|column| Field {
            name: column.name.clone(),
            ty: column.ty.clone(),
        });
        Type::Record(fields.collect())
    }
}
