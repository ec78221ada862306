//! All that planc knows of SQL. Nothing here knows of a suite or a case.
//!
//! | Module | Holds |
//! |---|---|
//! | [`text`] | Tokens, statements, splitting and quoting. |
//! | [`ast`] | planc's own tree of a statement. |
//! | [`parse`] | Each engine's grammar, which alone judges syntax, and its way to the tree. |
//! | [`builtins`] | The types, functions, operators and catalogs that an engine comes with. |
//! | [`catalog`] | The objects of a database, with their types and dependencies. |
//! | [`effects`] | What a statement reads, writes and leaves behind. |
//! | [`analyze`] | What a statement does to the catalog, and what is wrong with it. |
//! | [`schema`] | A schema as text, and the writer of its DDL. |
//! | [`fingerprint`] | The stored digest of a schema, and its own reader of statements. |
//! | [`introspect`] | A live database's schema, its differences from another, and their repair. |
//! | [`rows`] | Values that hurt a migration, and the rows that it has lost. |
//! | [`select`] | The part of a schema's statements that `--schema` keeps. |

pub mod analyze;
pub mod ast;
pub mod builtins;
pub mod catalog;
pub mod effects;
pub mod fingerprint;
pub mod introspect;
pub mod parse;
pub mod rows;
pub mod schema;
pub mod select;
pub mod text;
