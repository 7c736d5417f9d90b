//! Reads tables and encodes their columns for shrink.
