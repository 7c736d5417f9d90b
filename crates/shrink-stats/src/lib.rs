//! Ridge inference, principal-component regression and subset selection for shrink.

pub mod pcr;
pub mod ridge;
mod spectrum;
pub mod subset;
