//! Reads statements into the [`Schema`](crate::schema::Schema) that a fingerprint hashes.
//!
//! This module defines a stored format, so it is frozen. Where it misreads a statement, or keeps as
//! text one that it could take apart, it must go on doing so. It judges nothing: a wrong statement
//! has a fingerprint too. Start from [`Model`].
//!
//! | Module | Holds |
//! |---|---|
//! | `model`, `columns`, `lookup` | What is known of the database, and how a name is found in it. |
//! | `statement` | What becomes of one statement: it is applied, kept as text, or passed over. |
//! | `ddl` | The statements that define objects. |
//! | `query` | The columns and the tables of a view's query. |
//! | `session`, `settings` | Transactions, the role and the search path. |
//! | `effects`, `uncertainty`, `unseen` | Code that is not followed, and the doubt it leaves. |
//!
//! Doubt is part of the format. `DROP TABLE IF EXISTS t` of a table that the model lacks leaves no
//! trace, unless a `DO` block may have made `t`: then the statement is kept as text.

mod columns;
mod ddl;
mod effects;
mod lookup;
mod model;
mod query;
mod session;
mod settings;
mod statement;
mod uncertainty;
mod unseen;

pub use model::{Model, Settings};
pub use statement::Outcome;
