//! What the targets share: awkward numbers and problems, and checks of results.

use std::fmt::{Debug, Display};

use arbitrary::{Result, Unstructured};
use shrink::prelude::*;
use shrink::{Chunk, Stream};

const EXTREMES: [f64; 12] =
    [f64::NAN, f64::INFINITY, f64::MAX, 1e300, 1e160, 1e100, 1e16, 1e-16, 1e-100, 1e-160, 1e-300, 5e-324];

/// Usually a small multiple of 1/4, so that ties are common; sometimes an extreme, or any bits.
pub fn number(u: &mut Unstructured) -> Result<f64> {
    Ok(match u.arbitrary::<u8>()? {
        255 => u.arbitrary()?,
        254 => -*u.choose(&EXTREMES)?,
        253 => *u.choose(&EXTREMES)?,
        byte @ 200.. => f64::from(200 - i16::from(byte)) / 4.0,
        byte => f64::from(byte % 40) / 4.0,
    })
}

/// So many of [`number`].
pub fn numbers(u: &mut Unstructured, count: usize) -> Result<Vec<f64>> {
    (0..count).map(|_| number(u)).collect()
}

/// Usually up to `most`, and sometimes far more than any machine can hold.
pub fn count(u: &mut Unstructured, most: usize) -> Result<usize> {
    Ok(match u.arbitrary::<u8>()? {
        255 => usize::MAX,
        254 => 1 << 40,
        byte => usize::from(byte) % (most + 1),
    })
}

/// True for one byte in eight, and false once the bytes run out.
pub fn seldom(u: &mut Unstructured) -> Result<bool> {
    Ok(u.arbitrary::<u8>()? % 8 == 7)
}

/// Panics if any number in `result` is NaN.
pub fn has_no_nan(result: &impl Debug) {
    let text = format!("{result:?}");
    assert!(!text.contains("NaN"), "{text}");
}

/// Panics if a message could drive a terminal.
pub fn is_printable(message: &impl Display) {
    let text = message.to_string();
    assert!(!text.is_empty() && !text.contains(char::is_control), "{text:?}");
}

/// The same rows twice, as a stream of two chunks.
pub struct Twice<'a>(pub Chunk<'a>);

impl Stream for Twice<'_> {
    fn predictors(&self) -> usize {
        self.0.problem.x().columns()
    }

    fn replay(&self, visit: &mut (dyn FnMut(Chunk) -> shrink::Result<()> + Send)) -> shrink::Result<()> {
        visit(self.0).and_then(|()| visit(self.0))
    }
}

/// One of the families.
pub fn family(u: &mut Unstructured) -> Result<Family> {
    u.choose(&[Family::Gaussian, Family::Binomial, Family::Poisson, Family::Multinomial]).copied()
}
