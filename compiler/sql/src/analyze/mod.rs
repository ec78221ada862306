//! Follows one statement at a time on the model of a database.
//!
//! [`analyse`] resolves a statement's names and types against a [`Database`], applies the statement
//! to it, and returns a [`Verdict`]. It reports only what the engine would refuse. What it cannot
//! know makes the statement unchecked.
//!
//! | Module | Holds |
//! |---|---|
//! | `analyzer`, `statement` | The state while a statement is followed, and the first dispatch. |
//! | `database`, `session`, `settings` | What is known of the database and of the connection. |
//! | `lookup`, `missing` | How a name is found, and the errors for one that is not. |
//! | `changes` | Making, changing and dropping objects, for sure or perhaps. |
//! | `doubt`, `uncertainty` | What code that cannot be followed may do, and may have done. |
//! | `finding`, `journal` | The kinds of mistake, and the migration that explains one. |
//! | `value`, `source`, `scope`, `clause` | What is known of expressions and queries. |
//! | `activation`, `runs` | The state of a body that runs, and what is remembered of past runs. |
//! | `types` | PostgreSQL's rules of conversion and of choosing among overloads. |
//! | `expr`, `query`, `ddl` | Expressions; statements about rows; statements about objects. |
//! | `body` | Routines, triggers and `DO` blocks, which are followed where they run. |
//! | `reached` | The stored code that a statement sets off, followed for its effects alone. |
//! | `sqlite` | The views, triggers and foreign keys that SQLite keeps as text. |

mod activation;
mod analyzer;
mod body;
mod changes;
mod clause;
mod database;
mod ddl;
mod doubt;
mod expr;
mod finding;
mod journal;
mod lookup;
mod missing;
mod query;
mod reached;
mod runs;
mod scope;
mod session;
mod settings;
mod source;
mod sqlite;
mod statement;
mod types;
mod uncertainty;
mod value;

pub use analyzer::{Gap, Reference, Verdict};
pub use database::{Database, Settings};
pub use doubt::Doubt;
pub use finding::{Finding, Mistake};
pub use journal::{Event, Journal, Revision, Topic};
pub use reached::trace;
pub use statement::{analyse, analyse_tentatively, judge_stored_code};
