//! Numbers as a printed figure shows them: with a true minus sign, and 10⁻⁶ for 1e-6.

/// The digits of an exponent, and its minus sign.
pub const RAISED: [char; 11] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹', '⁻'];

/// Three significant digits, without trailing zeros.
pub fn brief(value: f64) -> String {
    if (1e3..1e6).contains(&value.abs()) {
        return fixed(value, 0);
    }
    let (mantissa, exponent) = scientific(value, 2);
    if (-4..3).contains(&exponent) {
        let rounded: f64 = format!("{mantissa}e{exponent}").parse().unwrap_or(value);
        return signed(&(rounded + 0.0).to_string());
    }
    times_power(&mantissa, exponent)
}

/// The labels of ticks that are multiples of 10^`place`, all in one notation.
pub fn alike(values: &[f64], place: i32) -> Vec<String> {
    let largest = values.iter().fold(0.0, |largest: f64, value| largest.max(value.abs()));
    let (_, magnitude) = scientific(largest, 15);
    let digits = (magnitude - place).max(0);
    // A power of ten saves nothing where most of the digits matter.
    let plain = (-3..6).contains(&magnitude) || (digits > 2 && (-6..12).contains(&magnitude));
    let label = |&value: &f64| match value {
        0.0 if !plain => "0".to_owned(),
        _ if plain => fixed(value, (-place).max(0) as usize),
        _ => {
            let (mantissa, exponent) = scientific(value, digits as usize);
            times_power(&mantissa, exponent)
        }
    };
    values.iter().map(label).collect()
}

/// 10^`exponent`.
pub fn power(exponent: i32) -> String {
    let raise = |sign: char| RAISED[sign.to_digit(10).unwrap_or(10) as usize];
    "10".chars().chain(exponent.to_string().chars().map(raise)).collect()
}

/// A count with its thousands apart.
pub fn count(count: usize) -> String {
    if count < 1000 {
        count.to_string()
    } else {
        format!("{},{:03}", self::count(count / 1000), count % 1000)
    }
}

/// "1 row" or "2 rows".
pub fn counted(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

fn fixed(value: f64, decimals: usize) -> String {
    signed(&format!("{:.decimals$}", value + 0.0))
}

fn signed(text: &str) -> String {
    text.replace('-', "−")
}

fn scientific(value: f64, decimals: usize) -> (String, i32) {
    let text = format!("{value:.decimals$e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let mantissa = if decimals > 0 { mantissa.trim_end_matches('0').trim_end_matches('.') } else { mantissa };
    (mantissa.to_owned(), exponent.parse().unwrap_or(0))
}

fn times_power(mantissa: &str, exponent: i32) -> String {
    format!("{}×{}", signed(mantissa), power(exponent))
}
