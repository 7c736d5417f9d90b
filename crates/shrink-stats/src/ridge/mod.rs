//! ridge.
