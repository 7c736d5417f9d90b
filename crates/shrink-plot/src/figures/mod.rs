//! A file for each kind of result, with the constructors of [`Figure`](crate::Figure) that show it.

mod bootstrap;
mod choices;
mod curves;
mod density;
mod map;
mod paths;
mod residuals;
mod ridge;
mod shrinkage;

pub use self::paths::Along;
pub use self::residuals::Residuals;
pub use self::ridge::trace_ks;
