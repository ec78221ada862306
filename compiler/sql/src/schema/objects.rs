//! The objects of one database, and their names.

use std::fmt;
use std::rc::Rc;

use imbl::{OrdMap, Vector};
use planc_syntax::source::Span;

use super::Table;
use crate::text::quote_name;

/// The structure of one whole database: its tables, types and routines, but not its rows. What SQL
/// calls a schema, as in `CREATE SCHEMA`, is a [`Namespace`] here.
///
/// A `Schema` is plain data, and is filled in one of two ways:
///
/// - The fingerprint's [`Model`](crate::fingerprint::Model) applies statements to one. Names are
///   then folded as the engine folds them, and the SQL in it is
///   [normalized](crate::text::Cursor::normalized). This is the form that a fingerprint hashes.
/// - The reader of a declarative schema fills the one in a [`Blueprint`](super::Blueprint), which
///   writes the statements that create it. The SQL in the model is then ready to run.
///
/// Tables and enums are taken apart into fields, though types and expressions stay SQL text. Of
/// other objects only the definition is kept, and a statement that fits nowhere goes to `rest`.
/// Each object keeps the span that declared it, for diagnostics to point at.
///
/// Cloning is cheap, because the clones share whatever neither has changed.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub namespaces: OrdMap<String, Namespace>,
    pub enums: OrdMap<Name, Enum>,
    /// Tables, views and sequences.
    pub tables: OrdMap<Name, Rc<Table>>,
    /// Routines, extensions and types other than enums. The key is the kind of object, such as
    /// `"function"`, its name, and a routine's [`signature`](super::signature).
    pub objects: OrdMap<(&'static str, Name, String), Definition>,
    /// The statements that the model does not hold, such as grants, normalized and in order.
    pub rest: Vector<String>,
}

/// An object of which the model keeps only the normalized SQL.
#[derive(Clone, Debug)]
pub struct Definition {
    pub span: Span,
    pub sql: String,
}

/// The name of an object, without quotes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    /// The SQL schema that holds the object, if that must be said.
    pub namespace: Option<String>,
    pub name: String,
}

/// The name as SQL, with each part in quotes.
impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(namespace) = &self.namespace {
            write!(f, "{}.", quote_name(namespace))?;
        }
        f.write_str(&quote_name(&self.name))
    }
}

/// What SQL calls a schema.
#[derive(Clone, Debug)]
pub struct Namespace {
    pub name: String,
    pub span: Span,
    pub comment: Option<String>,
}

/// PostgreSQL's `CREATE TYPE … AS ENUM`.
#[derive(Clone, Debug)]
pub struct Enum {
    pub name: Name,
    pub span: Span,
    pub values: Vec<String>,
    pub comment: Option<String>,
}
