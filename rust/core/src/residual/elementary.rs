//! The logarithm and the exponential of a vector, in the forms that the divergences need.

use std::f64::consts::{LN_2, LOG2_E};

use crate::kernel::simd::{DOUBLES, Floats, Simd, Vector};

const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
/// The last bits of this float count in ones, which turns a small integer into a float and back.
const COUNTER: f64 = (1u64 << FRACTION_BITS) as f64;

/// `ln(x / y)`, as `doublings * ln(2) + 2 * contrast + tail`.
///
/// For a close fit, the first-order part of the logarithm cancels in a divergence. Having that
/// part by itself lets it be cancelled on paper, so that no digit is lost.
pub(super) struct LogRatio<S: Simd> {
    /// How often `y` is doubled to give `near`, which is within a factor of 1.51 of `x`.
    doublings: S::F64,
    /// `(x - near) / (x + near)`, so that `ln(x / near)` is `2 atanh(contrast)`.
    pub contrast: S::F64,
    /// The series of `2 atanh(contrast)`, from its second term on.
    pub tail: S::F64,
}

impl<S: Simd> LogRatio<S> {
    /// The contrast is at most 0.21, so further terms of the series are lost in rounding.
    const TAIL_TERMS: usize = 11;

    #[inline(always)]
    pub fn of(simd: S, x: S::F64, y: S::F64) -> Self {
        // The bits of a positive float are nearly its logarithm, in units of 2⁻⁵² doublings.
        const HALF: u64 = 1 << (FRACTION_BITS - 1);
        // This keeps the number of doublings positive, as only AVX-512 shifts signed lanes.
        const BIAS: u64 = 2048;

        let (x_lanes, mut near, mut counted) = (x.lanes(), y.lanes(), [0.0; DOUBLES]);
        for lane in 0..DOUBLES {
            let apart = x_lanes[lane].to_bits().wrapping_sub(near[lane].to_bits());
            let biased = apart.wrapping_add(HALF + (BIAS << FRACTION_BITS)) >> FRACTION_BITS;
            let shift = biased.wrapping_sub(BIAS) << FRACTION_BITS;
            near[lane] = f64::from_bits(near[lane].to_bits().wrapping_add(shift));
            counted[lane] = f64::from_bits(COUNTER.to_bits() | biased);
        }
        let doublings = simd.doubles(counted) - simd.double(COUNTER + BIAS as f64);
        let near = simd.doubles(near);
        let contrast = (x - near) / (x + near);
        let square = contrast * contrast;
        let mut series = simd.double(2.0 / (2 * Self::TAIL_TERMS + 1) as f64);
        for term in (1..Self::TAIL_TERMS).rev() {
            series = series.mul_add(square, simd.double(2.0 / (2 * term + 1) as f64));
        }
        Self { doublings, contrast, tail: series * (square * contrast) }
    }

    #[inline(always)]
    pub fn value(&self, simd: S) -> S::F64 {
        let rest = self.contrast.mul_add(simd.double(2.0), self.tail);
        self.doublings.mul_add(simd.double(LN_2), rest)
    }

    /// `if_close` where `y` needed no doubling, and `otherwise` elsewhere.
    #[inline(always)]
    pub fn choose(&self, simd: S, if_close: S::F64, otherwise: S::F64) -> S::F64 {
        self.doublings.abs().if_less(simd.double(0.5), if_close, otherwise)
    }
}

/// `exp(t)`, as `power_of_two * (1 + rest)`.
pub(super) struct Exponential<S: Simd> {
    /// It is NaN where the result would be near the ends of the range.
    power_of_two: S::F64,
    rest: S::F64,
}

impl<S: Simd> Exponential<S> {
    /// The argument of the series is at most `ln(2) / 2`, so further terms are lost in rounding.
    const TERMS: usize = 13;
    const MOST_ARGUMENT: f64 = 660.0;

    #[inline(always)]
    pub fn of(simd: S, t: S::F64) -> Self {
        // The leading half of `ln(2)` has so few bits that its multiples are exact.
        const LEADING: f64 = f64::from_bits(LN_2.to_bits() >> 32 << 32);
        const TRAILING: f64 = (LN_2 - LEADING) + 2.319_046_813_846_299_6e-17;
        // Adding this rounds to a whole number, and leaves that as a float's exponent field.
        const SHIFT: f64 = COUNTER + (f64::MAX_EXP - 1) as f64;

        let counted = t.mul_add(simd.double(LOG2_E), simd.double(SHIFT));
        let doublings = counted - simd.double(SHIFT);
        let reduced = (t - doublings * simd.double(LEADING)) - doublings * simd.double(TRAILING);
        let mut powers = counted.lanes();
        for power in &mut powers {
            *power = f64::from_bits(power.to_bits() << FRACTION_BITS);
        }
        let coefficients = const { inverse_factorials::<16>() };
        let mut series = simd.double(coefficients[Self::TERMS]);
        for term in (1..Self::TERMS).rev() {
            series = series.mul_add(reduced, simd.double(coefficients[term]));
        }
        let (most, nan) = (simd.double(Self::MOST_ARGUMENT), simd.double(f64::NAN));
        Self {
            power_of_two: t.abs().if_less(most, simd.doubles(powers), nan),
            rest: series * reduced,
        }
    }

    #[inline(always)]
    pub fn value(&self) -> S::F64 {
        self.power_of_two.mul_add(self.rest, self.power_of_two)
    }

    /// `exp(t) - 1`, which keeps its digits near zero.
    #[inline(always)]
    pub fn less_one(&self, simd: S) -> S::F64 {
        self.power_of_two.mul_add(self.rest, self.power_of_two - simd.double(1.0))
    }
}

const fn inverse_factorials<const COUNT: usize>() -> [f64; COUNT] {
    let (mut values, mut at) = ([1.0; COUNT], 1);
    while at < COUNT {
        values[at] = values[at - 1] / at as f64;
        at += 1;
    }
    values
}
