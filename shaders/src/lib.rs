//! The WGSL sources of shrink's GPU backend.
//!
//! Each kernel is written once, for `f32` and `f64`. WGSL cannot ask for a loop to be unrolled, so a line that
//! holds a counter such as `$i` is repeated for each of the counter's values.

/// The coefficients that one step of [`Kernel::Descent`] visits.
pub const BLOCK: usize = 16;

/// How [`Kernel::Product`] divides its result among invocations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    /// Invocations along each side of a workgroup: 8 or 16.
    pub threads: usize,
    /// Cells along each side of an invocation's registers: 4 or 8.
    pub cells: usize,
    /// Lines of the operands that pass through workgroup memory at a time: 4, 8 or 16.
    pub slab: usize,
}

impl Tile {
    /// The cells along each side of a workgroup's share of the result.
    pub fn side(self) -> usize {
        self.threads * self.cells
    }

    /// Whether the kernel can be built with numbers of `bytes` bytes, in so much workgroup `memory`.
    pub fn fits(self, bytes: usize, memory: usize) -> bool {
        matches!(self, Self { threads: 8 | 16, cells: 4 | 8, slab: 4 | 8 | 16 })
            && self.fetches(bytes) > 0
            && 4 * self.slab * self.side() * bytes <= memory
    }

    /// The vectors of each operand that an invocation fetches for a slab.
    fn fetches(self, bytes: usize) -> usize {
        self.cells * self.slab * bytes / (16 * self.threads)
    }
}

/// A compute shader, whose entry point is `main`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    /// A batch of products AᵀB.
    Product {
        /// The shape of the work.
        tile: Tile,
        /// Whether rows are chosen and weighted through a list.
        picked: bool,
    },
    /// Coordinate descent, one workgroup per problem.
    Descent,
    /// Arithmetic alone, for timing.
    Probe,
}

impl Kernel {
    /// The WGSL text for numbers of `bytes` bytes: `f64` for 8, and otherwise `f32`.
    pub fn source(self, bytes: usize) -> String {
        let (enable, real, epsilon, lanes) = match bytes {
            8 => ("enable wgpu_f64;\n", "f64", f64::EPSILON, 2),
            _ => ("", "f32", f32::EPSILON.into(), 4),
        };
        let mut counters = vec![("$c", lanes), ("$m", 4)];
        let (constants, body) = match self {
            Self::Product { tile, picked } => {
                let (Tile { threads, slab, .. }, packs) = (tile, tile.cells / lanes);
                counters.extend([("$i", packs), ("$j", packs), ("$k", slab), ("$f", tile.fetches(bytes))]);
                let constants = format!(
                    "const THREADS = {threads}u; const PACKS = {packs}u; const SLAB = {slab}u; \
                     const PICKED = {picked};"
                );
                (constants, include_str!("product.wgsl"))
            }
            Self::Descent => (format!("const BLOCK = {BLOCK}u;"), include_str!("descent.wgsl")),
            Self::Probe => (String::new(), include_str!("probe.wgsl")),
        };
        let body: String = body.split_inclusive('\n').map(|line| unroll(line, &counters)).collect();
        format!(
            "{enable}alias real = {real}; alias pack = vec{lanes}<real>;\n\
             const LANES = {lanes}u; const EPSILON: real = {epsilon:e};\n{constants}\n{}{body}",
            include_str!("common.wgsl")
        )
    }
}

fn unroll(line: &str, counters: &[(&str, usize)]) -> String {
    counters.iter().filter(|(name, _)| line.contains(name)).fold(line.to_owned(), |text, &(name, count)| {
        (0..count).map(|value| text.replace(name, &value.to_string())).collect()
    })
}
