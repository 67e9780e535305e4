//! The number in one cell, in the notations that people and programs write.

use lexical_parse_float::format::STANDARD;
use lexical_parse_float::{FromLexicalWithOptions, Options};
use pyo3::prelude::*;

/// Besides the mark that is not the decimal one, these set thousands apart.
const GROUPING: [char; 5] = [' ', '\'', '\u{2019}', '\u{a0}', '\u{202f}'];

const WITH_POINT: Options = Options::new();
const WITH_COMMA: Options = Options::builder().decimal_point(b',').build_strict();

/// The finite real number in `cell`, correctly rounded, or else NaN.
#[pyfunction]
pub fn parse_number(cell: &str, decimal_comma: bool) -> f64 {
    parse_bytes(cell.as_bytes(), decimal_comma)
}

/// [`parse_number`] for UTF-8 that may have spaces around it.
#[inline]
pub fn parse_bytes(cell: &[u8], decimal_comma: bool) -> f64 {
    let notation = if decimal_comma { &WITH_COMMA } else { &WITH_POINT };
    let plain = f64::from_lexical_with_options::<STANDARD>(cell.trim_ascii(), notation).ok();
    let value = plain.or_else(|| parse_unusual(cell, decimal_comma));
    value.filter(|value| value.is_finite()).unwrap_or(f64::NAN)
}

/// A number with marks between its thousands, a typeset minus sign or Fortran's exponent.
#[cold]
fn parse_unusual(cell: &[u8], decimal_comma: bool) -> Option<f64> {
    let (decimal, other) = if decimal_comma { (',', '.') } else { ('.', ',') };
    let cell = str::from_utf8(cell).ok()?.trim();
    let plain = match cell.split_once('D') {
        Some((mantissa, exponent)) if is_fortran_exponent(exponent) => {
            in_plain_notation(mantissa, decimal, other)? + "e" + exponent
        }
        _ => in_plain_notation(cell, decimal, other)?,
    };
    plain.parse().ok()
}

/// Fortran writes a sign and two or three digits after the D, which a name such as 3D7 lacks.
fn is_fortran_exponent(exponent: &str) -> bool {
    exponent.strip_prefix(['+', '-']).is_some_and(|digits| (2..=3).contains(&digits.len()))
}

/// `cell` with a decimal point, no marks between thousands and an ASCII minus sign. `None` if such
/// marks are not where they belong.
fn in_plain_notation(cell: &str, decimal: char, other: char) -> Option<String> {
    let is_mark = |letter: char| letter == other || GROUPING.contains(&letter);
    let unsigned = cell.trim_start_matches(['+', '-', '\u{2212}']);
    let (whole, rest) =
        unsigned.split_at(unsigned.find([decimal, 'e', 'E']).unwrap_or(unsigned.len()));
    if whole.contains(is_mark) {
        let mut groups = whole.split(is_mark);
        let first = groups.next()?;
        let is_grouped = (1..=3).contains(&first.len()) && !first.starts_with('0');
        (is_grouped && groups.all(|group| group.len() == 3)).then_some(())?;
    }
    (!rest.contains(is_mark)).then_some(())?;
    let mut plain = String::with_capacity(cell.len());
    plain.extend(cell.chars().filter(|&letter| !is_mark(letter)).map(|letter| match letter {
        '\u{2212}' => '-',
        _ if letter == decimal => '.',
        _ => letter,
    }));
    Some(plain)
}
