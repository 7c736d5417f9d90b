//! The GPU backend of shrink: WGSL kernels through wgpu.
