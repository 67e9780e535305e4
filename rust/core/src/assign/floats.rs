//! The sizes and the order of costs as floating-point numbers.

/// Prices up to this many times a cost leave it 32 of its bits, which needs no refinement.
pub(crate) const HARMLESS_RATIO: f64 = (1 << 20) as f64;
/// Sums of costs up to this size cannot overflow.
pub(super) const LARGEST_COST: f64 = 1e295;

/// The power of two that brings costs of this `size` within [`LARGEST_COST`].
pub(super) fn shrinking(size: f64) -> f64 {
    if size > LARGEST_COST { 1.0 / (1u64 << 44) as f64 } else { 1.0 }
}

/// A cost that outweighs any change in the total of this many `rows`, whose other costs have at most
/// this `size`. Any higher one, even infinity, gives the same optimum.
pub(super) fn outweighing(rows: usize, size: f64) -> f64 {
    power_of_two_under(4.0 * (rows + 1) as f64 * size).max(f64::MIN_POSITIVE)
}

/// Steps that are powers of two keep integer costs exact.
pub(super) fn power_of_two_under(value: f64) -> f64 {
    f64::from_bits(value.to_bits() & 0x7ff << 52)
}

/// Bits that order as the numbers do.
#[inline]
pub(crate) fn ordered_bits(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }
}

#[inline]
pub(crate) fn from_ordered_bits(bits: u64) -> f64 {
    f64::from_bits(if bits >> 63 == 1 { bits ^ 1 << 63 } else { !bits })
}
