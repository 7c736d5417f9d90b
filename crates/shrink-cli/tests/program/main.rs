//! The program, run as a user runs it.

mod bootstrap;
mod compare;
mod devices;
mod manners;
mod options;
mod predict;
mod products;
mod reading;
mod reference;
mod ridge_and_pcr;
mod run;
mod subset;
mod tutorials;
