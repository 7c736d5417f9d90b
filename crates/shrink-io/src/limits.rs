//! The sizes past which input is refused.

/// The most columns in a table.
pub const MAX_COLUMNS: usize = 1_000_000;
/// The most features once categories are indicators, and the largest index in a svmlight file.
pub const MAX_FEATURES: usize = 10_000_000;
/// The most levels of a predictor, or classes of a target.
pub const MAX_LEVELS: usize = 100_000;
/// The most bytes in a cell of a column in use.
pub const MAX_CELL_BYTES: usize = 1 << 20;
/// The most bytes in a row of text.
pub const MAX_ROW_BYTES: usize = 1 << 27;
/// The most cells of sparse indicators that may be filled with their means.
pub const MAX_FILLED_CELLS: usize = 1 << 27;
