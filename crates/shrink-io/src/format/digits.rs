//! The inner loop of reading text: where cells end, and short decimals, many bytes at a time.
//!
//! Both read past the bytes in question, into the padding that follows a piece.

const ONES: u64 = 0x0101_0101_0101_0101;
const POWERS: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// The positions of delimiters and line ends, found 64 bytes at a time.
pub(super) struct Ends<'a> {
    text: &'a [u8],
    delimiter: u8,
    base: usize,
    /// A bit for each position from `base` that has yet to be given.
    mask: u64,
}

impl<'a> Ends<'a> {
    #[inline(always)]
    pub fn new(text: &'a [u8], delimiter: u8, base: usize) -> Self {
        Self { text, delimiter, base, mask: find(text, base, delimiter) }
    }

    /// There must be one more, as there is in any row that has begun.
    #[inline(always)]
    pub fn next(&mut self) -> usize {
        while self.mask == 0 {
            self.base += 64;
            self.mask = find(self.text, self.base, self.delimiter);
        }
        let end = self.base + self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        end
    }
}

#[inline(never)]
fn find(text: &[u8], at: usize, delimiter: u8) -> u64 {
    let window: &[u8; 64] = text[at..].first_chunk().expect("a piece is padded");
    let mut found = [0; 64];
    for (found, &byte) in found.iter_mut().zip(window) {
        *found = u8::from((byte == delimiter) | (byte == b'\n'));
    }
    // The product gathers the low bits of eight bytes in the top byte.
    let eight = |k: usize| word(&found, 8 * k).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    (0..8).fold(0, |mask, k| mask | eight(k) << (8 * k))
}

#[inline(always)]
fn word(text: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(text[at..at + 8].try_into().expect("eight bytes"))
}

/// The top bit of the first byte that is above 9, and perhaps of later ones.
#[inline(always)]
fn above_nine(digits: u64) -> u64 {
    (digits.wrapping_add(0x76 * ONES) | digits) & (0x80 * ONES)
}

/// The number that eight digits spell, the first being in the low byte.
#[inline(always)]
fn join(digits: u64) -> u64 {
    let pairs = digits.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// Reads the first `length` bytes of `text` as up to 7 digits, with perhaps a minus before them and `mark` and up to
/// 8 digits after. Also says whether the mark is there.
///
/// The digits and the power of ten are both exact in an `f64`, so their quotient is correctly rounded.
#[inline(always)]
pub(super) fn short_decimal(text: &[u8], length: usize, mark: u8) -> Option<(f64, bool)> {
    let text: &[u8; 24] = text.first_chunk()?;
    let sign = usize::from(text[0] == b'-');
    let signed = |value: f64| f64::from_bits(value.to_bits() | (sign as u64) << 63);
    let head = word(text, sign) ^ (0x30 * ONES);
    let whole = (above_nine(head).trailing_zeros() / 8) as usize;
    if !(1..8).contains(&whole) {
        return None;
    }
    let (integer, stop) = (join(head << (64 - 8 * whole)), sign + whole);
    if stop == length {
        return Some((signed(integer as i64 as f64), false));
    }
    let places = length.wrapping_sub(stop + 1);
    if !(1..=8).contains(&places) || text[stop] != mark {
        return None;
    }
    let tail = (word(text, stop + 1) ^ (0x30 * ONES)) << (64 - 8 * places);
    let digits = (integer * POWERS[places] + join(tail)) as i64;
    (above_nine(tail) == 0).then(|| (signed(digits as f64 / POWERS[places] as i64 as f64), true))
}
