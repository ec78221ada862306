//! Syntax. [`grammar`] asks an engine's own parser whether a statement is well formed, and
//! [`evidence`] compares the two engines' answers to tell which one some SQL was written for.

pub mod evidence;
pub mod grammar;
pub mod postgres;
pub mod sqlite;
