//! subset.
