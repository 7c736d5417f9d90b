//! The penalty on one coefficient, and all that the solvers need to know of it.

use crate::simd::length;

/// Keeps a penalty's weight small enough that the product of two stays finite.
pub(crate) const HEAVIEST: f64 = 1e150;

/// The weights of the two penalties. Every convention for λ and α is a conversion to this pair.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Strength {
    /// The weight of |β|.
    pub l1: f64,
    /// The weight of β²/2.
    pub l2: f64,
}

/// The largest of some violations, and the largest of them over its unit. Any NaN makes both infinite.
#[inline(always)]
pub(crate) fn largest_violations(each: impl Iterator<Item = (f64, f64)>) -> (f64, f64) {
    each.fold((0.0, 0.0), |(plain, scaled): (f64, f64), (size, unit)| match size {
        _ if size <= plain && size <= scaled * unit => (plain, scaled),
        _ if size.is_nan() => (f64::INFINITY, f64::INFINITY),
        _ => (plain.max(size), scaled.max(size / unit)),
    })
}

/// The penalty l1 · lasso · |β| + l2 · ridge · β²/2, for lower ≤ β ≤ upper.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term {
    /// This coefficient's share of l1.
    pub lasso: f64,
    /// This coefficient's share of l2.
    pub ridge: f64,
    /// The least value allowed, which may be −∞.
    pub lower: f64,
    /// The greatest value allowed, which may be ∞.
    pub upper: f64,
}

impl Term {
    /// The plain elastic net, without bounds.
    pub const PLAIN: Self = Self { lasso: 1.0, ridge: 1.0, lower: f64::NEG_INFINITY, upper: f64::INFINITY };

    /// One step of coordinate descent: the best β with the others fixed, given `gradient` = c − Gβ.
    ///
    /// ```text
    /// β ← clamp(soft(gradient + β, l1 · lasso) / (1 + l2 · ridge))
    /// ```
    #[inline(always)]
    pub fn minimise(&self, beta: f64, gradient: f64, strength: Strength) -> f64 {
        let (target, threshold) = (gradient + beta, strength.l1 * self.lasso);
        let soft = target - target.min(threshold).max(-threshold);
        (soft / (1.0 + strength.l2 * self.ridge)).max(self.lower).min(self.upper)
    }

    /// How fast the objective falls as β moves: positive upwards, negative downwards, and 0 at an optimum.
    ///
    /// Its magnitude is this coefficient's violation of the optimality conditions.
    #[inline(always)]
    pub(crate) fn pull(&self, beta: f64, gradient: f64, strength: Strength) -> f64 {
        let (smooth, threshold) = (gradient - strength.l2 * self.ridge * beta, strength.l1 * self.lasso);
        let up = if beta >= 0.0 { smooth - threshold } else { smooth + threshold };
        let down = if beta > 0.0 { smooth - threshold } else { smooth + threshold };
        if up > 0.0 && beta < self.upper {
            up
        } else if down < 0.0 && beta > self.lower {
            down
        } else {
            0.0
        }
    }

    /// The violation of the optimality conditions by a block of coefficients that is penalised by its length.
    pub(crate) fn block_pull(
        &self,
        beta: impl Iterator<Item = f64> + Clone,
        gradient: impl Iterator<Item = f64>,
        strength: Strength,
    ) -> f64 {
        match length(beta.clone()) {
            _ if self.is_absent() => 0.0,
            0.0 => (length(gradient) - strength.l1 * self.lasso).max(0.0),
            size => length(
                gradient.zip(beta).map(|(g, beta)| g - self.slope(size, 1.0, strength) * (beta / size)),
            ),
        }
    }

    /// The same term for a coefficient that is `scale` times as large.
    #[inline]
    pub(crate) fn scaled(self, scale: f64) -> Self {
        let (lasso, ridge) =
            ((self.lasso / scale).min(HEAVIEST), (self.ridge / (scale * scale)).min(HEAVIEST));
        Self { lasso, ridge, lower: self.lower * scale, upper: self.upper * scale }
    }

    /// The slope of the penalty at β, on the `side` (±1) of zero.
    #[inline(always)]
    pub(crate) fn slope(&self, beta: f64, side: f64, strength: Strength) -> f64 {
        strength.l1 * self.lasso * side + strength.l2 * self.ridge * beta
    }

    /// The interval on the `side` (±1) of zero within which the penalty is smooth.
    #[inline(always)]
    pub(crate) fn segment(&self, side: f64, strength: Strength) -> (f64, f64) {
        if strength.l1 * self.lasso == 0.0 {
            (self.lower, self.upper)
        } else if side > 0.0 {
            (self.lower.max(0.0), self.upper)
        } else {
            (self.lower, self.upper.min(0.0))
        }
    }

    /// The allowed value nearest to zero.
    pub(crate) fn rest(&self) -> f64 {
        0f64.max(self.lower).min(self.upper)
    }

    /// Whether the coefficient can only be zero.
    pub(crate) fn is_absent(&self) -> bool {
        self.lower == 0.0 && self.upper == 0.0
    }

    /// The same term, with the coefficient unable to leave its rest.
    pub(crate) fn pinned(self) -> Self {
        Self { lower: self.rest(), upper: self.rest(), ..self }
    }
}
