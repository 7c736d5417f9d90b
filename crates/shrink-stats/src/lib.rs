//! Ridge inference, principal-component regression, subset selection and the comparison of methods for shrink.

pub mod compare;
pub mod pcr;
pub mod ridge;
mod spectrum;
pub mod subset;
