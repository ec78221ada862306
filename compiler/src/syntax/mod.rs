//! From text to trees and statements. Nothing here knows what a test is.

pub mod dbml;
pub mod hcl;
pub mod sql;
pub mod toml;
pub mod yaml;
