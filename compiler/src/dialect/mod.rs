//! One module for each tool whose files planc reads. A dialect ends at the IR.

pub mod atlas;
pub mod ubx;
