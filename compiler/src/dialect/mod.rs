//! One module for each tool's files.

pub mod atlas;
pub mod databases;
pub mod ptah;
pub mod ubx;
