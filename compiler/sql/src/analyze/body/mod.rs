//! Code that is kept in the database, or handed to it as a block.
//!
//! PostgreSQL looks up the names in a routine only when a line runs. So a body is followed wherever
//! a statement calls or fires it, against the catalog as it then is, and once more at the end of a
//! history. When it is made, only what the engine itself checks then is checked.

mod blocks;
mod commands;
mod conditions;
mod results;
mod routines;
mod runs;
mod triggers;
mod variables;
