//! Development chores: tests, backend equivalence and benchmarks.
fn main() {}
