//! Norms and weights, whose products can be beyond the range of `f64`.

/// `fraction` times two to the power `exponent`, with `fraction` in `[1, 2)` or else zero.
#[derive(Clone, Copy, Default)]
#[cfg_attr(feature = "distributed", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Magnitude {
    pub fraction: f64,
    pub exponent: i32,
}

impl Magnitude {
    pub const ZERO: Self = Self { fraction: 0.0, exponent: 0 };

    /// `value`, a normal positive number, times two to the power `exponent`.
    pub fn new(value: f64, exponent: i32) -> Self {
        let shift = (value.to_bits() >> 52) as i32 - 1023;
        Self { fraction: times_power_of_two(value, -shift), exponent: exponent + shift }
    }

    /// Like [`new`](Self::new), for a `value` that may be zero or subnormal.
    pub fn of_any(value: f64, exponent: i32) -> Self {
        if value == 0.0 {
            Self::ZERO
        } else if value < f64::MIN_POSITIVE {
            Self::new(times_power_of_two(value, 64), exponent - 64)
        } else {
            Self::new(value, exponent)
        }
    }

    /// The nearest `f64`, which may be zero or infinite.
    pub fn value(self) -> f64 {
        times_power_of_two(self.fraction, self.exponent)
    }

    pub fn times(self, other: Self) -> Self {
        Self::new(self.fraction * other.fraction, self.exponent + other.exponent)
    }

    #[inline]
    pub fn over(self, other: Self) -> f64 {
        times_power_of_two(self.fraction / other.fraction, self.exponent - other.exponent)
    }
}

/// In two steps, as the power itself may be out of range.
#[inline]
pub(crate) fn times_power_of_two(value: f64, exponent: i32) -> f64 {
    let power = |exponent: i32| f64::from_bits(((exponent.clamp(-1022, 1023) + 1023) as u64) << 52);
    value * power(exponent / 2) * power(exponent - exponent / 2)
}
