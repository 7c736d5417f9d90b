//! The inner loop of reading text: where cells end, and ordinary decimals, many bytes at a time.
//!
//! Both read past the bytes in question, into the padding that follows a piece.

const ONES: u64 = 0x0101_0101_0101_0101;
const POWERS: [u64; 17] = {
    let (mut powers, mut k) = ([1; 17], 1);
    while k < powers.len() {
        powers[k] = 10 * powers[k - 1];
        k += 1;
    }
    powers
};
/// For each k from 1, ⌊2^s / 10^k⌋ and the s for which that takes exactly 64 bits.
const RECIPROCALS: [(u64, u32); 25] = {
    let (mut table, mut k) = ([(0, 0); 25], 1);
    while k < table.len() as u32 {
        let bits = 64 + 5u128.pow(k).ilog2();
        table[k as usize] = (((1 << bits) / 5u128.pow(k)) as u64, bits + k);
        k += 1;
    }
    table
};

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
/// 24 digits after, correctly rounded. Also says whether the mark is there. `None` leaves the cell to a general parser.
#[inline(always)]
pub(super) fn decimal(text: &[u8], length: usize, mark: u8) -> Option<(f64, bool)> {
    let text: &[u8; 48] = text.first_chunk()?;
    let digits = |at: usize| word(text, at) ^ (0x30 * ONES);
    let sign = usize::from(text[0] == b'-');
    let signed = |value: f64| f64::from_bits(value.to_bits() | (sign as u64) << 63);
    let whole = (above_nine(digits(sign)).trailing_zeros() / 8) as usize;
    if !(1..8).contains(&whole) {
        return None;
    }
    let (integer, stop) = (join(first(digits(sign), whole)), sign + whole);
    if stop == length {
        return Some((signed(integer as i64 as f64), false));
    }
    let places = length.wrapping_sub(stop + 1);
    if text[stop] != mark {
        return None;
    }
    let value = match places {
        1..=8 => {
            // The digits and the power of ten are both exact in an `f64`, so their quotient is correctly rounded.
            let tail = digits(stop + 1) << (64 - 8 * places);
            let number = integer * POWERS[places] + join(tail);
            (above_nine(tail) == 0).then(|| number as i64 as f64 / POWERS[places] as i64 as f64)
        }
        9..=24 => {
            // Eight digits, then those that the last eight leave over, and then up to eight.
            let (rest, last) = (places - 8, (places - 8).min(8));
            let parts =
                [digits(stop + 1), first(digits(stop + 9), rest - last), first(digits(length - last), last)];
            if above_nine(parts[0]) | above_nine(parts[1]) | above_nine(parts[2]) != 0 {
                return None;
            }
            let number = (integer * POWERS[8] + join(parts[0])).checked_mul(POWERS[rest])?;
            quotient(number.checked_add(join(parts[1]) * POWERS[8] + join(parts[2]))?, places)
        }
        _ => None,
    };
    Some((signed(value?), true))
}

/// The first `count` of eight digits, behind zeros.
#[inline(always)]
fn first(digits: u64, count: usize) -> u64 {
    digits << (32 - 4 * count) << (32 - 4 * count)
}

/// `number` / 10^`places`, unless that is 0 or too near halfway between two doubles to round from 64 bits.
#[inline(always)]
fn quotient(number: u64, places: usize) -> Option<f64> {
    let ((reciprocal, scale), shift) = (RECIPROCALS[places], number.checked_ilog2().map(|top| 63 - top)?);
    // The reciprocal and the product are both rounded down, so the truth lies less than 2 above this.
    let product = ((u128::from(number << shift) * u128::from(reciprocal)) >> 64) as u64;
    let spare = 10 + (product >> 63) as u32;
    let (below, half) = (product & ((1 << spare) - 1), 1u64 << (spare - 1));
    let mantissa = (product >> spare) + u64::from(below > half);
    // The mantissa's leading bit adds 1 to the exponent, or 2 if the rounding carried.
    let exponent = 1023 + 51 + 64 + spare - shift - scale;
    (half.wrapping_sub(below) > 2).then(|| f64::from_bits((u64::from(exponent) << 52) + mantissa))
}
