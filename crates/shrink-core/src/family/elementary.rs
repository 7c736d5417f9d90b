//! exp and ln without branches or calls, so that loops over rows become vector code. Both are good to 2 ulp.

use std::f64::consts::{LOG2_E, SQRT_2};

/// ln 2 in two parts, the first so short that its product with any exponent is exact.
const LN_2: [f64; 2] = [0.693_145_751_953_125, 1.428_606_820_309_417_3e-6];

/// Adding this rounds to a whole number, which then stands in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

/// Σ terms[i] · xⁱ by Estrin's scheme, whose chains are short.
#[inline(always)]
fn polynomial(terms: &[f64; 12], x: f64) -> f64 {
    let square = x * x;
    let four = |i: usize| (terms[i] + terms[i + 1] * x) + (terms[i + 2] + terms[i + 3] * x) * square;
    four(0) + (four(4) + four(8) * (square * square)) * (square * square)
}

/// eˣ = 2ᵏ · eʳ with |r| ≤ ½ ln 2, by the Taylor series of eʳ. It stays above 1e-304, and is ∞ from x = 709.5.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    const TERMS: [f64; 12] = {
        let (mut terms, mut i) = ([0.5; 12], 1);
        while i < terms.len() {
            terms[i] = terms[i - 1] / (i + 2) as f64;
            i += 1;
        }
        terms
    };
    let x = if x < -700.0 { -700.0 } else { x };
    let x = if x > 709.5 { 709.5 } else { x };
    let rounded = x * LOG2_E + ROUNDER;
    let k = rounded - ROUNDER;
    let r = x - k * LN_2[0] - k * LN_2[1];
    let series = polynomial(&TERMS, r);
    (1.0 + (r + r * r * series)) * f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52)
}

/// ln(1 + x) for x ≥ 0. With 1 + x = 2ᵏ · m and m near 1, ln m = 2 artanh((m − 1)/(m + 1)).
#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    const TERMS: [f64; 12] = {
        let (mut terms, mut i) = ([0.0; 12], 0);
        while i < terms.len() {
            terms[i] = 1.0 / (2 * i + 3) as f64;
            i += 1;
        }
        terms
    };
    let exponent = ((1.0 + x) * SQRT_2).to_bits() >> 52;
    let k = f64::from_bits(ROUNDER.to_bits() + exponent) - (ROUNDER + 1023.0);
    let power = f64::from_bits(exponent << 52);
    let z = (x + (1.0 - power)) / (x + (1.0 + power));
    let square = z * z;
    let series = polynomial(&TERMS, square);
    k * LN_2[0] + (2.0 * z + (2.0 * z * square * series + k * LN_2[1]))
}

#[cfg(test)]
mod tests {
    #[test]
    fn both_agree_with_the_standard_library() {
        for step in -70_000..=70_900 {
            let x = f64::from(step) / 100.0 + 1e-3 * f64::from(step).sin().abs();
            assert!((super::exp(x) / x.exp() - 1.0).abs() <= 2.0 * f64::EPSILON, "exp {x}");
            let x = (x / 20.0).exp();
            assert!((super::ln_1p(x) / x.ln_1p() - 1.0).abs() <= 2.0 * f64::EPSILON, "ln_1p {x}");
        }
        assert_eq!((super::exp(0.0), super::exp(1e300), super::ln_1p(0.0)), (1.0, f64::INFINITY, 0.0));
    }
}
