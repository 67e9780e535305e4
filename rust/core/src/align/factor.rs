//! What an aligned column is multiplied by.

use num_complex::Complex64;

use crate::product::magnitude::{Magnitude, times_power_of_two};

/// A multiplier that may be beyond the range of `f64`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Factor {
    pub(super) fraction: Complex64,
    pub(super) exponent: i32,
}

impl Factor {
    pub const ONE: Self = Self::turning(Complex64::ONE);

    pub const fn turning(phase: Complex64) -> Self {
        Self { fraction: phase, exponent: 0 }
    }

    /// The sign or phase that makes a component's `cosine` with its partner positive.
    pub fn undoing(cosine: Complex64) -> Complex64 {
        // Most cosines are real, and `norm` is slow.
        let size = if cosine.im == 0.0 { cosine.re.abs() } else { cosine.norm() };
        if size > 0.0 { cosine.conj() / size } else { Complex64::ONE }
    }

    /// What turns a column by `phase`, and takes it from its `present` norm to the `wanted` one.
    pub fn new(phase: Complex64, wanted: Magnitude, present: Magnitude) -> Self {
        Self {
            fraction: phase * (wanted.fraction / present.fraction),
            exponent: wanted.exponent - present.exponent,
        }
    }

    pub(super) fn over(self, other: Self) -> Self {
        Self { fraction: self.fraction / other.fraction, exponent: self.exponent - other.exponent }
    }

    /// Whether the factor is so far within the range of `f64` that one multiplication applies it.
    pub(super) fn is_ordinary(self) -> bool {
        self.exponent.abs() < 500
    }

    pub fn times(self, value: Complex64) -> Complex64 {
        // Growing first saves the digits of a subnormal value; shrinking last, those of the result.
        let shift = |z: Complex64, by| {
            Complex64::new(times_power_of_two(z.re, by), times_power_of_two(z.im, by))
        };
        let first = self.exponent / 2;
        shift(shift(value, first) * self.fraction, self.exponent - first)
    }
}
