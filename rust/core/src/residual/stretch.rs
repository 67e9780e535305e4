//! The size of a stretch of real entries, a vector at a time.
//!
//! These formulas hold only for ordinary values. For any other they give a NaN or an infinity, and
//! the stretch is then measured entry by entry, which also finds the cause of an error.

use super::measure::{Entry, Position, Residual};
use crate::error::Result;
use crate::kernel::simd::{Backend, DOUBLES, Floats, Simd, Vector, dispatch, padded};

/// A smaller sum of squares may have lost some of them to underflow.
const LEAST_TRUSTED_SQUARES: f64 = 1e-200;
/// Between this and its inverse, a value can be doubled or halved by changing its exponent.
const LEAST_ORDINARY: f64 = 1e-290;

/// Some entries of the data, with as many of the model and of any weights.
#[derive(Clone, Copy)]
pub(super) struct Stretch<'a> {
    pub data: &'a [f64],
    pub model: &'a [f64],
    pub weights: Option<&'a [f64]>,
}

impl Stretch<'_> {
    /// The size of the residual. `position` tells where each entry is, for an error.
    pub fn size(
        self,
        backend: Backend,
        measure: Residual,
        position: impl Fn(usize) -> Position,
    ) -> Result<f64> {
        if let Some(size) = self.ordinary_size(backend, measure) {
            return Ok(size);
        }
        measure.size_of((0..self.data.len()).map(|at| Entry {
            data: self.data[at].into(),
            model: self.model[at].into(),
            weight: self.weights.map_or(1.0, |weights| weights[at]),
            position: position(at),
        }))
    }

    fn ordinary_size(self, backend: Backend, measure: Residual) -> Option<f64> {
        let sum = dispatch!(backend, |simd| match measure {
            Residual::Frobenius => self.sum::<_, Squared>(simd),
            Residual::L1 => self.sum::<_, Absolute>(simd),
            Residual::Beta(2.0) => self.sum::<_, HalfSquared>(simd),
            Residual::Beta(1.0) => self.sum::<_, KullbackLeibler>(simd),
            Residual::Beta(0.0) => self.sum::<_, ItakuraSaito>(simd),
            Residual::Beta(_) => f64::NAN,
        });
        if !sum.is_finite() {
            None
        } else if measure == Residual::Frobenius {
            (sum >= LEAST_TRUSTED_SQUARES || self.data == self.model).then(|| sum.sqrt())
        } else {
            Some(sum)
        }
    }

    #[inline(always)]
    fn sum<S: Simd, T: Term>(self, simd: S) -> f64 {
        let (data, data_rest) = self.data.as_chunks::<DOUBLES>();
        let (model, model_rest) = self.model.as_chunks::<DOUBLES>();
        // Where the data equal the model, every term is zero.
        let last_x = simd.doubles(padded(data_rest, 1.0));
        let last_y = simd.doubles(padded(model_rest, 1.0));
        let mut sum;
        if let Some(weights) = self.weights {
            let (weights, weights_rest) = weights.as_chunks::<DOUBLES>();
            sum = T::unless_hidden(simd, last_x, last_y, simd.doubles(padded(weights_rest, 1.0)));
            for ((&x, &y), &weight) in data.iter().zip(model).zip(weights) {
                let (x, y, weight) = (simd.doubles(x), simd.doubles(y), simd.doubles(weight));
                sum = sum + T::unless_hidden(simd, x, y, weight);
            }
        } else {
            sum = T::of(simd, last_x, last_y);
            for (&x, &y) in data.iter().zip(model) {
                sum = sum + T::of(simd, simd.doubles(x), simd.doubles(y));
            }
        }
        sum.lanes().iter().sum()
    }
}

/// What an entry adds to a sum, if the data have `x` there and the model has `y`.
trait Term {
    fn of<S: Simd>(simd: S, x: S::F64, y: S::F64) -> S::F64;

    /// A divergence's term is multiplied by its weight, which must be positive.
    #[inline(always)]
    fn weighted<S: Simd>(simd: S, x: S::F64, y: S::F64, weight: S::F64) -> S::F64 {
        simd.double(0.0).if_less(weight, weight * Self::of(simd, x, y), simd.double(f64::NAN))
    }

    /// A weight of zero hides its term, and one that is a NaN takes its place.
    #[inline(always)]
    fn unless_hidden<S: Simd>(simd: S, x: S::F64, y: S::F64, weight: S::F64) -> S::F64 {
        simd.double(0.0).if_less(weight.abs(), Self::weighted(simd, x, y, weight), weight)
    }
}

struct Squared;
struct Absolute;
struct HalfSquared;
struct KullbackLeibler;
struct ItakuraSaito;

impl Term for Squared {
    #[inline(always)]
    fn of<S: Simd>(_: S, x: S::F64, y: S::F64) -> S::F64 {
        (x - y) * (x - y)
    }

    #[inline(always)]
    fn weighted<S: Simd>(_: S, x: S::F64, y: S::F64, weight: S::F64) -> S::F64 {
        let difference = weight * (x - y);
        difference * difference
    }
}

impl Term for Absolute {
    #[inline(always)]
    fn of<S: Simd>(_: S, x: S::F64, y: S::F64) -> S::F64 {
        (x - y).abs()
    }

    #[inline(always)]
    fn weighted<S: Simd>(_: S, x: S::F64, y: S::F64, weight: S::F64) -> S::F64 {
        (weight * (x - y)).abs()
    }
}

impl Term for HalfSquared {
    #[inline(always)]
    fn of<S: Simd>(simd: S, x: S::F64, y: S::F64) -> S::F64 {
        (x - y) * (x - y) * simd.double(0.5)
    }

    /// The weight comes first, as a large one can keep a square from underflowing.
    #[inline(always)]
    fn weighted<S: Simd>(simd: S, x: S::F64, y: S::F64, weight: S::F64) -> S::F64 {
        let term = weight * (x - y) * (x - y) * simd.double(0.5);
        simd.double(0.0).if_less(weight, term, simd.double(f64::NAN))
    }
}

impl Term for KullbackLeibler {
    /// `x ln(x / y) - x + y`, which is `y` where `x` is zero.
    #[inline(always)]
    fn of<S: Simd>(simd: S, x: S::F64, y: S::F64) -> S::F64 {
        let log = LogRatio::of(simd, x, y);
        let if_close = log.contrast.mul_add(x - y, x * log.tail);
        let term = log.choose(simd, if_close, x * log.value(simd) - (x - y));
        let zero = simd.double(0.0);
        // Adding `x` passes on a NaN.
        let if_absent = y.if_less(zero, simd.double(f64::NAN), x + y);
        zero.if_less(x.abs(), if_ordinary(simd, x, y, term), if_absent)
    }
}

impl Term for ItakuraSaito {
    /// `x / y - ln(x / y) - 1`.
    #[inline(always)]
    fn of<S: Simd>(simd: S, x: S::F64, y: S::F64) -> S::F64 {
        let (log, change) = (LogRatio::of(simd, x, y), (x - y) / y);
        let if_close = change * log.contrast - log.tail;
        if_ordinary(simd, x, y, log.choose(simd, if_close, change - log.value(simd)))
    }
}

/// The `term` where `x` and `y` are positive and far from the ends of the range, and else a NaN.
#[inline(always)]
fn if_ordinary<S: Simd>(simd: S, x: S::F64, y: S::F64, term: S::F64) -> S::F64 {
    let (least, most) = (simd.double(LEAST_ORDINARY), simd.double(1.0 / LEAST_ORDINARY));
    let nan = simd.double(f64::NAN);
    least.if_less(x.min(y), (x + y).if_less(most, term, nan), nan)
}

/// `ln(x / y)`, as `doublings * ln(2) + 2 * contrast + tail`.
///
/// For a close fit, the first-order part of the logarithm cancels in a divergence. Having that
/// part by itself lets it be cancelled on paper, so that no digit is lost.
struct LogRatio<S: Simd> {
    /// How often `y` is doubled to give `near`, which is within a factor of 1.51 of `x`.
    doublings: S::F64,
    /// `(x - near) / (x + near)`, so that `ln(x / near)` is `2 atanh(contrast)`.
    contrast: S::F64,
    /// The series of `2 atanh(contrast)`, from its second term on.
    tail: S::F64,
}

impl<S: Simd> LogRatio<S> {
    /// The contrast is at most 0.21, so further terms of the series are lost in rounding.
    const TAIL_TERMS: usize = 11;

    #[inline(always)]
    fn of(simd: S, x: S::F64, y: S::F64) -> Self {
        // The bits of a positive float are nearly its logarithm, in units of 2⁻⁵² doublings.
        const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
        const HALF: u64 = 1 << (FRACTION_BITS - 1);
        // This keeps the number of doublings positive, as only AVX-512 shifts signed lanes.
        const BIAS: u64 = 2048;
        // The last bits of this float count in ones, which turns a small integer into a float.
        const COUNTER: f64 = (1u64 << FRACTION_BITS) as f64;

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
    fn value(&self, simd: S) -> S::F64 {
        let rest = self.contrast.mul_add(simd.double(2.0), self.tail);
        self.doublings.mul_add(simd.double(std::f64::consts::LN_2), rest)
    }

    /// `if_close` where `y` needed no doubling, and `otherwise` elsewhere.
    #[inline(always)]
    fn choose(&self, simd: S, if_close: S::F64, otherwise: S::F64) -> S::F64 {
        self.doublings.abs().if_less(simd.double(0.5), if_close, otherwise)
    }
}
