//! The distributions of a response.

use serde::{Deserialize, Serialize};

/// The distribution of the response, which sets the loss and the link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    /// Numbers, fitted by least squares.
    #[default]
    Gaussian,
    /// Two classes, as 0 and 1, with a logit link. A proportion between them counts as so much of each.
    Binomial,
    /// Counts or rates of 0 or more, with a log link.
    Poisson,
    /// Classes numbered from 0, with an output for each and a softmax link.
    Multinomial,
}

impl Family {
    /// Whether the response is a class.
    pub fn has_classes(self) -> bool {
        matches!(self, Self::Binomial | Self::Multinomial)
    }

    /// Turns links into means or probabilities. A row's `outputs` lie side by side.
    pub fn to_mean(self, links: &mut [f64], outputs: usize) {
        match self {
            Self::Gaussian => {}
            Self::Binomial => links.iter_mut().for_each(|link| *link = 1.0 / (1.0 + (-*link).exp())),
            Self::Poisson => links.iter_mut().for_each(|link| *link = link.exp()),
            Self::Multinomial => {
                for links in links.chunks_mut(outputs.max(1)) {
                    let top = links.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                    links.iter_mut().for_each(|link| *link = (*link - top).exp());
                    let total: f64 = links.iter().sum();
                    links.iter_mut().for_each(|link| *link /= total);
                }
            }
        }
    }

    /// Each row's most likely class, from its links. Ties go to the first class.
    pub fn classes(self, links: &[f64], outputs: usize) -> Vec<usize> {
        let class = |links: &[f64]| match self {
            Self::Binomial => usize::from(links[0] > 0.0),
            _ => {
                (1..links.len()).fold(0, |best, class| if links[class] > links[best] { class } else { best })
            }
        };
        links.chunks(outputs.max(1)).map(class).collect()
    }
}

impl std::fmt::Display for Family {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}
