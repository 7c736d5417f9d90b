//! The shrink program: exact ridge, lasso and elastic net from the command line.
fn main() {}
