//! The exact solver for one strength of the penalty. It knows neither λ nor the data's units.
//!
//! ```text
//! minimise  ½ βᵀGβ − cᵀβ + Σ_j (l1 · lasso_j · |β_j| + l2 · ridge_j · β_j²/2)   for lower ≤ β ≤ upper
//! ```

pub(crate) mod blocks;
pub(crate) mod columns;
pub(crate) mod curvature;
mod factor;
pub(crate) mod lanes;
pub(crate) mod newton;
pub(crate) mod penalty;
pub(crate) mod solver;
mod step;
mod triangular;
pub(crate) mod weighted;
