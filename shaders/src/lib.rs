//! The WGSL sources of shrink's GPU backend.
