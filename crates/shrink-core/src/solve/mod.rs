//! The solver at one strength.

pub(crate) mod columns;
pub(crate) mod penalty;
