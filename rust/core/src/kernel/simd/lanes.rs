//! Small helpers on the lanes of a vector.

use super::Doubles;

/// The positions of the set bits of a comparison's mask, lowest first.
#[inline(always)]
pub(crate) fn set_bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The first `values`, then `filler`.
#[inline(always)]
pub(crate) fn padded(values: &[impl Copy + Into<f64>], filler: f64) -> Doubles {
    std::array::from_fn(|lane| values.get(lane).map_or(filler, |&x| x.into()))
}

#[inline(always)]
pub(crate) fn largest(lanes: Doubles) -> f64 {
    reduce(lanes, |x, y| if x > y { x } else { y })
}

#[inline(always)]
pub(crate) fn smallest(lanes: Doubles) -> f64 {
    reduce(lanes, |x, y| if x < y { x } else { y })
}

#[inline(always)]
pub(crate) fn total(lanes: Doubles) -> f64 {
    reduce(lanes, |x, y| x + y)
}

#[inline(always)]
fn reduce([a, b, c, d, e, f, g, h]: Doubles, pick: impl Fn(f64, f64) -> f64) -> f64 {
    pick(pick(pick(a, e), pick(c, g)), pick(pick(b, f), pick(d, h)))
}
