//! planc's own tree of a statement, the same for both engines.
//!
//! The tree keeps what bears on names, types and effects, and nothing of the spelling: `TABLE t`
//! and `SELECT * FROM t` give the same tree. It is never printed, since the user's SQL always runs
//! as written. Each `range` is in bytes of the statement, inside a routine's body too.
//!
//! Whatever a parser cannot express here becomes an `Unread` node, never a missing one, so the
//! analyser always knows when it has not seen everything.

mod definition;
mod expr;
mod program;
mod query;
mod statement;
mod table;

pub use crate::text::{Ident, Qualified};
pub use definition::*;
pub use expr::*;
pub use program::*;
pub use query::*;
pub use statement::*;
pub use table::*;

/// Some bytes of a statement.
pub type Range = std::ops::Range<usize>;
