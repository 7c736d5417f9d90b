//! Vector kernels that the finish and the CPU backend share. Each must be inlined into a `vectorized!` block.

pub use pulp::Simd;

/// Runs a block with `$simd` bound to the best instruction set of this processor.
///
/// A closure cannot be generic over the instruction set, so the block's inputs are listed with their types.
#[macro_export]
#[doc(hidden)]
macro_rules! vectorized {
    ($(<$generic:ident: $bound:path>)? |$simd:ident $(, $name:ident: $type:ty)*| -> $output:ty $body:block) => {{
        struct Block<'a $(, $generic: $bound)?>(::std::marker::PhantomData<&'a ()>, ($($type,)*));
        impl<'a $(, $generic: $bound)?> pulp::WithSimd for Block<'a $(, $generic)?> {
            type Output = $output;
            #[inline(always)]
            fn with_simd<S: pulp::Simd>(self, $simd: S) -> $output {
                let ($($name,)*) = self.1;
                $body
            }
        }
        pulp::Arch::new().dispatch(Block(::std::marker::PhantomData, ($($name,)*)))
    }};
}

/// Runs a closure marked `#[inline(always)]` with the best instruction set, for the compiler to vectorize its loops.
///
/// The bound matters: a closure of another kind is called through a shim that may be compiled without those features.
#[inline(always)]
pub fn widest<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

/// Asks for the cache line at the start of `value` ahead of its use.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch reads nothing.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(
            std::ptr::from_ref(value).cast(),
        );
    }
    let _ = value;
}

/// Below this length, adding up the lanes costs more than the lanes save.
const SHORT: usize = 8;

/// All dot products of M vectors with N others, over their first `length` elements.
#[inline(always)]
pub fn dots<S: Simd, const M: usize, const N: usize>(
    simd: S,
    left: [&[f64]; M],
    right: [&[f64]; N],
    length: usize,
) -> [[f64; N]; M] {
    let mut totals = [[0.0; N]; M];
    let vectors = if length < SHORT { 0 } else { length / S::F64_LANES };
    if vectors > 0 {
        let mut a: [&[S::f64s]; M] = [&[]; M];
        let mut b: [&[S::f64s]; N] = [&[]; N];
        for m in 0..M {
            a[m] = &S::as_simd_f64s(left[m]).0[..vectors];
        }
        for n in 0..N {
            b[n] = &S::as_simd_f64s(right[n]).0[..vectors];
        }
        let mut sums = [[simd.splat_f64s(0.0); N]; M];
        #[allow(clippy::needless_range_loop, reason = "one index serves all the slices")]
        for at in 0..vectors {
            for m in 0..M {
                for n in 0..N {
                    sums[m][n] = simd.mul_add_e_f64s(a[m][at], b[n][at], sums[m][n]);
                }
            }
        }
        for m in 0..M {
            for n in 0..N {
                totals[m][n] = simd.reduce_sum_f64s(sums[m][n]);
            }
        }
    }
    for at in vectors * S::F64_LANES..length {
        for m in 0..M {
            for n in 0..N {
                totals[m][n] += left[m][at] * right[n][at];
            }
        }
    }
    totals
}

/// The dot product of `a` with as much of `b`.
#[inline(always)]
pub fn dot<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    // Four independent sums hide the latency of the multiply-add.
    let step = 4 * S::F64_LANES;
    let whole = a.len() / step * step;
    let mut total = 0.0;
    if whole > 0 {
        let mut sums = [simd.splat_f64s(0.0); 4];
        let (a, b) = (S::as_simd_f64s(&a[..whole]).0, S::as_simd_f64s(&b[..whole]).0);
        for (a, b) in a.as_chunks::<4>().0.iter().zip(b.as_chunks::<4>().0) {
            for lane in 0..4 {
                sums[lane] = simd.mul_add_e_f64s(a[lane], b[lane], sums[lane]);
            }
        }
        let pairs = (simd.add_f64s(sums[0], sums[1]), simd.add_f64s(sums[2], sums[3]));
        total = simd.reduce_sum_f64s(simd.add_f64s(pairs.0, pairs.1));
    }
    total + dots(simd, [&a[whole..]], [&b[whole..]], a.len() - whole)[0][0]
}

/// `out += Σ factors[m] · sources[m]`.
#[inline(always)]
pub fn add_scaled<S: Simd, const M: usize>(
    simd: S,
    out: &mut [f64],
    factors: [f64; M],
    sources: [&[f64]; M],
) {
    let (vectors, rest) = S::as_mut_simd_f64s(out);
    let mut from: [&[S::f64s]; M] = [&[]; M];
    let mut by = [simd.splat_f64s(0.0); M];
    for m in 0..M {
        from[m] = &S::as_simd_f64s(sources[m]).0[..vectors.len()];
        by[m] = simd.splat_f64s(factors[m]);
    }
    for (at, out) in vectors.iter_mut().enumerate() {
        let mut sum = *out;
        for m in 0..M {
            sum = simd.mul_add_e_f64s(by[m], from[m][at], sum);
        }
        *out = sum;
    }
    for (at, out) in (vectors.len() * S::F64_LANES..).zip(rest) {
        for m in 0..M {
            *out += factors[m] * sources[m][at];
        }
    }
}

/// out[i] = vector(i) · `other`, four vectors at a time.
#[inline(always)]
pub(crate) fn dot_each<'a, S: Simd>(
    simd: S,
    vector: impl Fn(usize) -> &'a [f64],
    other: &[f64],
    out: &mut [f64],
) {
    let (fours, rest) = out.as_chunks_mut::<4>();
    for (i, out) in (0..).step_by(4).zip(&mut *fours) {
        [*out] = dots(simd, [other], [vector(i), vector(i + 1), vector(i + 2), vector(i + 3)], other.len());
    }
    for (i, out) in (4 * fours.len()..).zip(rest) {
        *out = dot(simd, other, vector(i));
    }
}

/// left(i) · right(c) as a list for each c, given how many each side has.
///
/// Three of one side meet up to four of the other at a time, so that each value loaded serves several products.
#[inline(always)]
pub fn dot_block<'a, S: Simd>(
    simd: S,
    (count, left): (usize, impl Fn(usize) -> &'a [f64]),
    (others, right): (usize, impl Fn(usize) -> &'a [f64]),
) -> Vec<Vec<f64>> {
    #[inline(always)]
    fn tile<S: Simd, const M: usize>(
        simd: S,
        left: [&[f64]; 3],
        right: [&[f64]; M],
        out: &mut [Vec<f64>],
        top: usize,
    ) {
        for (out, products) in out.iter_mut().zip(dots(simd, right, left, left[0].len())) {
            out[top..top + 3].copy_from_slice(&products);
        }
    }
    let mut out = vec![vec![0.0; count.next_multiple_of(3)]; others];
    if let [only] = &mut out[..] {
        dot_each(simd, &left, right(0), &mut only[..count]);
    }
    let step = if matches!(others, 5 | 6 | 9) { 3 } else { 4 };
    for i in (0..if others > 1 { count } else { 0 }).step_by(3) {
        // A tile that overhangs the end repeats the last vector, and its extra results are dropped.
        let three = [left(i), left((i + 1).min(count - 1)), left((i + 2).min(count - 1))];
        for (out, c) in out.chunks_mut(step).zip((0..).step_by(step)) {
            match out.len() {
                1 => tile(simd, three, [right(c)], out, i),
                2 => tile(simd, three, [right(c), right(c + 1)], out, i),
                3 => tile(simd, three, [right(c), right(c + 1), right(c + 2)], out, i),
                _ => tile(simd, three, [right(c), right(c + 1), right(c + 2), right(c + 3)], out, i),
            }
        }
    }
    out.iter_mut().for_each(|out| out.truncate(count));
    out
}

/// out += Σ factors[i] · vector(i), four vectors at a time.
#[inline(always)]
pub(crate) fn add_each<'a, S: Simd>(
    simd: S,
    vector: impl Fn(usize) -> &'a [f64],
    factors: &[f64],
    out: &mut [f64],
) {
    let (fours, rest) = factors.as_chunks::<4>();
    for (i, &factors) in (0..).step_by(4).zip(fours) {
        add_scaled(simd, out, factors, [vector(i), vector(i + 1), vector(i + 2), vector(i + 3)]);
    }
    for (i, &factor) in (4 * fours.len()..).zip(rest) {
        add_scaled(simd, out, [factor], [vector(i)]);
    }
}

/// a · b, for callers that are not vectorized themselves.
pub(crate) fn inner(a: &[f64], b: &[f64]) -> f64 {
    crate::vectorized!(|simd, a: &'a [f64], b: &'a [f64]| -> f64 { dot(simd, a, b) })
}

/// The Euclidean length.
#[inline]
pub(crate) fn length(values: impl Iterator<Item = f64>) -> f64 {
    values.map(|value| value * value).sum::<f64>().sqrt()
}

/// The largest magnitude, or 0 for no values.
#[inline]
pub(crate) fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |most, value| if value.abs() > most { value.abs() } else { most })
}

/// Values that start on a cache line, so that no vector load straddles two.
#[derive(Debug, Default)]
pub struct Aligned {
    cells: Vec<f64>,
    used: std::ops::Range<usize>,
}

impl Aligned {
    /// So many zeros.
    pub fn zeros(length: usize) -> Self {
        let mut aligned = Self { cells: vec![0.0; length + 8], used: 0..0 };
        aligned.room(length);
        aligned
    }

    /// Makes room for `length` values, which hold whatever was there before.
    pub fn room(&mut self, length: usize) -> &mut [f64] {
        if self.cells.len() < length + 8 {
            let spare = if self.cells.is_empty() { 8 } else { 8 + length / 8 };
            self.cells = crate::linalg::zeros(length + spare, 1).data.into();
        }
        let skip = self.cells.as_ptr().align_offset(64).min(8);
        self.used = skip..skip + length;
        &mut self.cells[self.used.clone()]
    }
}

impl From<&[f64]> for Aligned {
    fn from(values: &[f64]) -> Self {
        let mut cells: Vec<f64> = Vec::with_capacity(values.len() + 8);
        let skip = cells.as_ptr().align_offset(64).min(8);
        cells.resize(skip, 0.0);
        cells.extend_from_slice(values);
        Self { used: skip..cells.len(), cells }
    }
}

impl std::ops::DerefMut for Aligned {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.cells[self.used.clone()]
    }
}

impl std::ops::Deref for Aligned {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        &self.cells[self.used.clone()]
    }
}
