//! A component's *floor* is a similarity that as many of its partners reach as it can keep. Those
//! that are clearly below it need not be sorted, nor shown to the reduction.

use num_complex::Complex64;

use crate::error::Result;
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector, largest};
use crate::product::similarity::Sign;
use crate::runtime::memory::{collect, reserve};
use crate::tuning::MOST_PANELS_TO_RANK_BY_COUNTING;

/// The similarity that stands for no partner, and the floor that leaves none out.
pub(super) const NO_SIMILARITY: f64 = f64::NEG_INFINITY;

/// A value that `count` of the `similarities` reach, and usually few more. `maxima` is working
/// memory.
///
/// The similarities are dealt into about twice `count` lanes, and the floor is chosen among the
/// lanes' maxima. Unlike a heap, that has no branch that depends on the values.
#[inline(always)]
pub(super) fn floor_of<S: Simd>(
    simd: S,
    similarities: &[Doubles],
    count: usize,
    maxima: &mut Vec<Doubles>,
) -> Result<f64> {
    if similarities.len() * DOUBLES < count {
        return Ok(NO_SIMILARITY);
    }
    let panels = (2 * count).div_ceil(DOUBLES).min(similarities.len());
    maxima.clear();
    reserve(maxima, panels)?;
    for first in 0..panels {
        let (mut highest, mut at) = (simd.double(NO_SIMILARITY), first);
        while let Some(&panel) = similarities.get(at) {
            highest = highest.max(simd.doubles(panel));
            at += panels;
        }
        maxima.push(highest.lanes());
    }
    if panels > MOST_PANELS_TO_RANK_BY_COUNTING {
        let maxima = maxima.as_flattened_mut();
        return Ok(*maxima.select_nth_unstable_by(count - 1, |a, b| b.total_cmp(a)).1);
    }
    let mut floors = simd.double(NO_SIMILARITY);
    for &panel in maxima.iter() {
        // The lower maxima are counted in four parts, as each addition would otherwise
        // wait for the one before.
        let (panel, zero, one) = (simd.doubles(panel), simd.double(0.0), simd.double(1.0));
        let mut under = [zero; 4];
        for others in maxima.as_flattened().as_chunks::<4>().0 {
            for (under, &other) in under.iter_mut().zip(others) {
                *under = simd.double(other).if_less(panel, *under + one, *under);
            }
        }
        let under = (under[0] + under[1]) + (under[2] + under[3]);
        let reached_by = simd.double((panels * DOUBLES) as f64) - under;
        floors = reached_by.if_less(simd.double(count as f64), floors, floors.max(panel));
    }
    Ok(largest(floors.lanes()))
}

/// The partners' shifts in ascending order, or their moduli if signs are ignored. They give a floor
/// to a centred component that shares a row with too few partners.
pub(in crate::product::sparse) struct SortedShifts {
    shifts: Vec<f64>,
    sign: Sign,
}

impl SortedShifts {
    /// `shifts` must be real if signs are kept.
    pub fn new(shifts: impl Iterator<Item = Complex64>, sign: Sign) -> Result<Self> {
        let mut shifts = collect(shifts.map(|shift| sign.similarity(shift)))?;
        shifts.sort_unstable_by(f64::total_cmp);
        Ok(Self { shifts, sign })
    }

    /// The similarity that `count` partners would reach with a component that has this `shift`, if
    /// none shared a row with it.
    #[inline]
    pub fn floor(&self, shift: Complex64, count: usize) -> f64 {
        let Some(from_top) = self.shifts.len().checked_sub(count) else { return NO_SIMILARITY };
        match self.sign {
            Sign::Ignored => self.sign.similarity(shift) * self.shifts[from_top],
            Sign::Kept if shift.re < 0.0 => -shift.re * self.shifts[from_top],
            Sign::Kept => -shift.re * self.shifts[count - 1],
        }
    }
}
