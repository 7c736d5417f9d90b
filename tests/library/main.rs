//! Tests of the library through its public API, against calculations that share no code with it.

#![cfg(feature = "cpu")]

mod bootstrap;
mod exactness;
mod families;
mod kernels;
mod large;
mod likelihood;
mod oracle;
mod problems;
mod refusals;
mod routes;
mod streams;
mod validation;
mod variants;
