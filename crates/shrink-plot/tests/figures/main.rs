//! What each figure shows, read back from its SVG.

mod bootstrap;
mod files;
mod hard;
mod paths;
mod reader;
mod residuals;
mod ridge;
mod study;
mod validation;
