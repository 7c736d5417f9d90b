//! What lies between the two products of an iteration: the change in the links, and each row's curvature H.
//!
//! A vector has the rows of one output after another, and after each output's rows an entry for e.

use super::frame::Model;
use super::vector::{Cells, Lanes};
use crate::simd::widest;

pub(super) struct Rows<C> {
    ones: Vec<f32>,
    /// As in a [`Model`].
    spreads: Vec<Lanes<C>>,
}

impl<C: Cells> Rows<C> {
    pub fn new(ones: &[f64], models: &[Model]) -> Self {
        // Smaller values would only slow the processor down.
        let spread = |cell: usize| {
            Lanes::each(|l| models.get(l).map_or(0.0, |model| model.spreads[cell].max(1e-15) as f32))
        };
        let spreads = (0..models[0].spreads.len()).map(spread).collect();
        Self { ones: ones.iter().map(|&one| one as f32).collect(), spreads }
    }

    /// The entries that one output has in a vector.
    pub fn height(&self) -> usize {
        self.ones.len() + 1
    }

    /// The diagonal of H for one output, and eᵀ · that · e. `None` where H is the identity.
    pub fn variances(&self, output: usize) -> Option<(Vec<Lanes<C>>, Lanes<C>)> {
        let mut variances = self.spreads.chunks(self.ones.len()).nth(output)?.to_vec();
        if self.spreads.len() > self.ones.len() {
            variances
                .iter_mut()
                .for_each(|mean| *mean = *mean * (Lanes::each(|_| 1.0 + f32::EPSILON) - *mean));
        }
        let of_ones =
            variances.iter().zip(&self.ones).fold(Lanes::default(), |sum, (&h, one)| sum + h * (one * one));
        Some((variances, of_ones))
    }

    /// Spreads the share of e over the `links`, sets `image` to H · links with its product with e, and gives
    /// linksᵀ · image. For classes, H = diag(μ) − μμᵀ on each row.
    pub fn weigh(&self, links: &mut [Lanes<C>], image: &mut [Lanes<C>]) -> Lanes<C> {
        let (n, zero) = (self.ones.len(), Lanes::<C>::default());
        widest(
            #[inline(always)]
            || {
                let mut centres = vec![zero; if self.spreads.len() > n { n } else { 0 }];
                for (output, links) in links.chunks_mut(n + 1).enumerate() {
                    let of_ones = std::mem::take(&mut links[n]);
                    if !of_ones.is_zero() {
                        for (link, &one) in links.iter_mut().zip(&self.ones) {
                            *link += of_ones * one;
                        }
                    }
                    for (row, centre) in centres.iter_mut().enumerate() {
                        *centre += self.spreads[output * n + row] * links[row];
                    }
                }
                let mut curvature = zero;
                for (output, (links, image)) in links.chunks(n + 1).zip(image.chunks_mut(n + 1)).enumerate() {
                    let mut of_ones = zero;
                    for (row, ((&link, image), &one)) in
                        links.iter().zip(&mut *image).zip(&self.ones).enumerate()
                    {
                        let link = if centres.is_empty() { link } else { link - centres[row] };
                        *image = if self.spreads.is_empty() {
                            link
                        } else {
                            self.spreads[output * n + row] * link
                        };
                        curvature += *image * link;
                        of_ones += *image * one;
                    }
                    image[n] = of_ones;
                }
                curvature
            },
        )
    }
}
