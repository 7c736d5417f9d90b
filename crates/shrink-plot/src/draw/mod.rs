//! What all figures are made of. Lengths are in CSS pixels, 96 to the inch, and y points down.

pub mod canvas;
pub mod colour;
mod crowd;
pub mod key;
pub mod lines;
pub mod numbers;
pub mod outline;
pub mod panel;
pub mod scale;
pub mod text;

/// A place, as x and y.
pub type Point = [f64; 2];
