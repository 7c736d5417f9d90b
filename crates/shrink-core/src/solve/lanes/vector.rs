//! One value for each of the problems that advance together.

use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Sub};

use crate::simd::Simd;

/// The number of problems, whose values fill a cache line.
pub(crate) const WIDTH: usize = 16;

/// The values of [`Lanes`]: a whole [`Line`], or four for the last few problems.
pub(super) trait Cells: AsRef<[f32]> + AsMut<[f32]> + Copy + Default + Send + Sync + 'static {
    const WIDTH: usize = size_of::<Self>() / size_of::<f32>();
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Line([f32; WIDTH]);

impl Cells for Line {}
impl Cells for [f32; 4] {}

impl AsRef<[f32]> for Line {
    #[inline(always)]
    fn as_ref(&self) -> &[f32] {
        &self.0
    }
}

impl AsMut<[f32]> for Line {
    #[inline(always)]
    fn as_mut(&mut self) -> &mut [f32] {
        &mut self.0
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Lanes<C>(C);

impl<C: Cells> Index<usize> for Lanes<C> {
    type Output = f32;

    #[inline(always)]
    fn index(&self, lane: usize) -> &f32 {
        &self.0.as_ref()[lane]
    }
}

impl<C: Cells> IndexMut<usize> for Lanes<C> {
    #[inline(always)]
    fn index_mut(&mut self, lane: usize) -> &mut f32 {
        &mut self.0.as_mut()[lane]
    }
}

impl<C: Cells> Lanes<C> {
    #[inline(always)]
    pub fn each(of_lane: impl Fn(usize) -> f32) -> Self {
        let mut lanes = Self::default();
        for lane in 0..C::WIDTH {
            lanes[lane] = of_lane(lane);
        }
        lanes
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Self::each(|l| if self[l] > other[l] { self[l] } else { other[l] })
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        Self::each(|l| if self[l] < other[l] { self[l] } else { other[l] })
    }

    #[inline(always)]
    pub fn is_zero(&self) -> bool {
        self.0.as_ref().iter().fold(0, |bits, value| bits | value.to_bits() << 1) == 0
    }

    /// self += factor · other, as the fused instruction that plain arithmetic never becomes.
    #[inline(always)]
    pub fn add_scaled<S: Simd>(&mut self, simd: S, factor: f32, other: &Self) {
        let ((sums, last_sums), (others, last)) =
            (S::as_mut_simd_f32s(self.0.as_mut()), S::as_simd_f32s(other.0.as_ref()));
        for (sum, &other) in sums.iter_mut().zip(others) {
            *sum = simd.mul_add_e_f32s(simd.splat_f32s(factor), other, *sum);
        }
        // Only registers wider than the lanes leave any, and all of those can fuse.
        for (sum, &other) in last_sums.iter_mut().zip(last) {
            *sum = factor.mul_add(other, *sum);
        }
    }
}

impl<C: Cells> Add for Lanes<C> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::each(|l| self[l] + other[l])
    }
}

impl<C: Cells> AddAssign for Lanes<C> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<C: Cells> Sub for Lanes<C> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self::each(|l| self[l] - other[l])
    }
}

impl<C: Cells> Mul for Lanes<C> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self::each(|l| self[l] * other[l])
    }
}

impl<C: Cells> Mul<f32> for Lanes<C> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: f32) -> Self {
        Self::each(|l| self[l] * factor)
    }
}
