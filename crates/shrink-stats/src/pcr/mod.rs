//! pcr.
