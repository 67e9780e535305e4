//! Numbers of about 32 digits, each held as the sum of two floats (Dekker, 1971).

use std::array::from_fn;
use std::ops::{Add, Sub};

use crate::kernel::simd::{DOUBLES, Doubles, Simd, Vector};

/// A number, or a vector of them. `low` holds what `high` has lost to rounding.
#[derive(Clone, Copy, Default)]
pub(super) struct Twofold<T = f64> {
    pub high: T,
    pub low: T,
}

impl<T: Copy + Add<Output = T> + Sub<Output = T>> Twofold<T> {
    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        let sum = self.high + other.high;
        let taken = sum - self.high;
        let lost = (self.high - (sum - taken)) + (other.high - taken) + (self.low + other.low);
        let high = sum + lost;
        Self { high, low: lost - (high - sum) }
    }
}

impl Twofold {
    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        let high = self.high * other.high;
        let lost = self.high.mul_add(other.high, -high);
        Self { high, low: lost + (self.high * other.low + self.low * other.high) }
    }

    /// The difference, rounded to one float.
    pub fn less(self, other: Self) -> f64 {
        self.plus(Self { high: -other.high, low: -other.low }).high
    }
}

#[inline(always)]
pub(super) fn zeros<S: Simd>(simd: S) -> Twofold<S::F64> {
    Twofold { high: simd.double(0.0), low: simd.double(0.0) }
}

/// The exact product of each pair of lanes.
#[inline(always)]
pub(super) fn products<S: Simd>(simd: S, left: S::F64, right: S::F64) -> Twofold<S::F64> {
    let high = left * right;
    let (left, right, mut lost) = (left.lanes(), right.lanes(), high.lanes());
    // The `mul_add` of a vector would round twice on the portable back end.
    for lane in 0..DOUBLES {
        lost[lane] = left[lane].mul_add(right[lane], -lost[lane]);
    }
    Twofold { high, low: simd.doubles(lost) }
}

#[inline(always)]
pub(super) fn lanes_of(vector: Twofold<impl Vector<Lanes = Doubles>>) -> [Twofold; DOUBLES] {
    let (high, low) = (vector.high.lanes(), vector.low.lanes());
    from_fn(|lane| Twofold { high: high[lane], low: low[lane] })
}
