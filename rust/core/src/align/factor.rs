//! What an aligned column is multiplied by.

use num_complex::Complex64;

use crate::product::magnitude::{Magnitude, times_power_of_two};

/// A multiplier that may be beyond the range of `f64`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Factor {
    pub fraction: Complex64,
    pub exponent: i32,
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

    /// Any finite number, however small.
    pub fn of(value: Complex64) -> Self {
        let largest = Magnitude::of_any(value.re.abs().max(value.im.abs()), 0);
        let fraction = Self { fraction: Complex64::ONE, exponent: -largest.exponent }.times(value);
        Self { fraction, exponent: largest.exponent }
    }

    /// This factor times a `number` that is far from the limits of `f64`.
    pub fn scaled(self, number: Complex64) -> Self {
        Self { fraction: self.fraction * number, ..self }
    }

    pub fn product(self, other: Self) -> Self {
        Self { fraction: self.fraction * other.fraction, exponent: self.exponent + other.exponent }
    }

    /// Its sign or phase, which is one for zero.
    pub fn phase(self) -> Complex64 {
        Self::undoing(self.fraction).conj()
    }

    pub fn over(self, other: Self) -> Self {
        Self { fraction: self.fraction / other.fraction, exponent: self.exponent - other.exponent }
    }

    /// Whether the factor is so far within the range of `f64` that one multiplication applies it.
    pub fn is_ordinary(self) -> bool {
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
