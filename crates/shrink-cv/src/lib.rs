//! Cross-validation for shrink, over any backend.
