//! A schema as text, whichever language described it, and the writer of its DDL.
//!
//! Start from [`Schema`] and [`Table`]. A [`Reader`] builds the parts of a table from SQL, and a
//! [`Blueprint`] turns a schema back into the statements that create it.

mod blueprint;
mod ddl;
mod edit;
mod naming;
mod objects;
mod order;
mod read;
mod table;
pub(crate) mod types;

pub use blueprint::{Blueprint, Declaration, Phase};
pub use ddl::{clause, index_statements};
pub use objects::{Definition, Enum, Name, Namespace, Schema};
pub use order::{Need, order};
pub use read::{Mentions, Reader};
pub use table::{
    Certainty, Column, ColumnValue, Constraint, ConstraintKind, ForeignKey, Index, IndexName, Key,
    KeyPart, Operand, Table, TableKind, TableOptions,
};
pub use types::signature;
