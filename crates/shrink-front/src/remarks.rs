//! What the user would not expect of a result.

use serde::{Deserialize, Serialize};
use shrink::{Device, Edge, Error, Model};

/// A note or a warning about a result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remark {
    /// Whether the result may be less exact than was asked for.
    pub warning: bool,
    /// One sentence, without a capital or a full stop.
    pub text: String,
}

#[derive(Default)]
pub(crate) struct Remarks(pub Vec<Remark>);

impl Remarks {
    pub fn note(&mut self, text: impl ToString) {
        self.0.push(Remark { warning: false, text: text.to_string() });
    }

    pub fn warn(&mut self, text: impl ToString) {
        self.0.push(Remark { warning: true, text: text.to_string() });
    }

    pub fn on_models<'a>(
        &mut self,
        models: impl IntoIterator<Item = &'a Model>,
        (converged, kkt): (bool, f64),
        device: &Device,
    ) {
        self.on_device(device);
        self.on_tolerance(converged, kkt);
        if let Some(model) = models.into_iter().find(|model| !model.is_unique()) {
            let least = model.alpha() == 0.0 && model.lambda() == 0.0;
            let which = if least { "the one of least norm" } else { "one of them" };
            let cause = "predictors that bear no penalty depend on each other to within rounding";
            self.note(format_args!("{cause}, so there are many solutions; this is {which}"));
        }
    }

    /// Tells why the work left the device that it started on, if it did.
    pub fn on_device(&mut self, device: &Device) {
        let cause = match &device.after {
            Some(Error::Device(cause)) => format!("the GPU failed ({cause})"),
            Some(Error::Stalled) => "this problem needs products in 64 bits".to_owned(),
            Some(failure) => failure.to_string(),
            None => return,
        };
        self.note(format_args!("{cause}, so the CPU did the work"));
    }

    pub fn on_tolerance(&mut self, converged: bool, kkt: f64) {
        if !converged {
            self.warn(format_args!("not every model reached the tolerance; the largest kkt is {kkt:.1e}"));
        }
    }

    pub fn on_edge(&mut self, edge: Option<Edge>, penalty: &str) {
        let (end, remedy) = match edge {
            Some(Edge::Smallest) => ("smallest", "less"),
            Some(Edge::Largest) => ("largest", "more"),
            None => return,
        };
        self.note(format_args!("the best {penalty} is the {end} tried; {remedy} shrinkage may do better"));
    }
}
