//! The size of a stretch of real entries, a vector at a time.
//!
//! These formulas hold only for ordinary values. For any other they give a NaN or an infinity, and
//! the stretch is then measured entry by entry, which also finds the cause of an error.

use super::elementary::{Exponential, LogRatio};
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

    /// The size of the residual, unless some entry needs more care.
    pub fn ordinary_size(self, backend: Backend, measure: Residual) -> Option<f64> {
        let sum = dispatch!(backend, |simd| match measure {
            Residual::Frobenius => self.sum(simd, Squared),
            Residual::L1 => self.sum(simd, Absolute),
            Residual::Beta(2.0) => self.sum(simd, HalfSquared),
            Residual::Beta(1.0) => self.sum(simd, KullbackLeibler),
            Residual::Beta(0.0) => self.sum(simd, ItakuraSaito),
            Residual::Beta(beta) => self.sum(simd, BetaDivergence { beta }),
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
    fn sum<S: Simd>(self, simd: S, term: impl Term) -> f64 {
        let (data, data_rest) = self.data.as_chunks::<DOUBLES>();
        let (model, model_rest) = self.model.as_chunks::<DOUBLES>();
        // Where the data equal the model, every term is zero.
        let last_x = simd.doubles(padded(data_rest, 1.0));
        let last_y = simd.doubles(padded(model_rest, 1.0));
        let mut sum;
        if let Some(weights) = self.weights {
            let (weights, weights_rest) = weights.as_chunks::<DOUBLES>();
            sum = term.unless_hidden(simd, last_x, last_y, simd.doubles(padded(weights_rest, 1.0)));
            for ((&x, &y), &weight) in data.iter().zip(model).zip(weights) {
                let (x, y, weight) = (simd.doubles(x), simd.doubles(y), simd.doubles(weight));
                sum = sum + term.unless_hidden(simd, x, y, weight);
            }
        } else {
            sum = term.of(simd, last_x, last_y);
            for (&x, &y) in data.iter().zip(model) {
                sum = sum + term.of(simd, simd.doubles(x), simd.doubles(y));
            }
        }
        sum.lanes().iter().sum()
    }
}

/// What an entry adds to a sum, if the data have `x` there and the model has `y`.
trait Term {
    fn of<S: Simd>(&self, simd: S, x: S::F64, y: S::F64) -> S::F64;

    /// A divergence's term is multiplied by its weight, which must be positive.
    #[inline(always)]
    fn weighted<S: Simd>(&self, simd: S, x: S::F64, y: S::F64, weight: S::F64) -> S::F64 {
        simd.double(0.0).if_less(weight, weight * self.of(simd, x, y), simd.double(f64::NAN))
    }

    /// A weight of zero hides its term, and one that is a NaN takes its place.
    #[inline(always)]
    fn unless_hidden<S: Simd>(&self, simd: S, x: S::F64, y: S::F64, weight: S::F64) -> S::F64 {
        simd.double(0.0).if_less(weight.abs(), self.weighted(simd, x, y, weight), weight)
    }
}

struct Squared;
struct Absolute;
struct HalfSquared;
struct KullbackLeibler;
struct ItakuraSaito;
/// For any beta but 0 and 1.
struct BetaDivergence {
    beta: f64,
}

impl Term for Squared {
    #[inline(always)]
    fn of<S: Simd>(&self, _: S, x: S::F64, y: S::F64) -> S::F64 {
        (x - y) * (x - y)
    }

    #[inline(always)]
    fn weighted<S: Simd>(&self, _: S, x: S::F64, y: S::F64, weight: S::F64) -> S::F64 {
        let difference = weight * (x - y);
        difference * difference
    }
}

impl Term for Absolute {
    #[inline(always)]
    fn of<S: Simd>(&self, _: S, x: S::F64, y: S::F64) -> S::F64 {
        (x - y).abs()
    }

    #[inline(always)]
    fn weighted<S: Simd>(&self, _: S, x: S::F64, y: S::F64, weight: S::F64) -> S::F64 {
        (weight * (x - y)).abs()
    }
}

impl Term for HalfSquared {
    #[inline(always)]
    fn of<S: Simd>(&self, simd: S, x: S::F64, y: S::F64) -> S::F64 {
        (x - y) * (x - y) * simd.double(0.5)
    }

    /// The weight comes first, as a large one can keep a square from underflowing.
    #[inline(always)]
    fn weighted<S: Simd>(&self, simd: S, x: S::F64, y: S::F64, weight: S::F64) -> S::F64 {
        let term = weight * (x - y) * (x - y) * simd.double(0.5);
        simd.double(0.0).if_less(weight, term, simd.double(f64::NAN))
    }
}

impl Term for KullbackLeibler {
    /// `x ln(x / y) - x + y`, which is `y` where `x` is zero.
    #[inline(always)]
    fn of<S: Simd>(&self, simd: S, x: S::F64, y: S::F64) -> S::F64 {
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
    fn of<S: Simd>(&self, simd: S, x: S::F64, y: S::F64) -> S::F64 {
        let (log, change) = (LogRatio::of(simd, x, y), (x - y) / y);
        let if_close = change * log.contrast - log.tail;
        if_ordinary(simd, x, y, log.choose(simd, if_close, change - log.value(simd)))
    }
}

impl Term for BetaDivergence {
    /// `(x^β + (β - 1) y^β - β x y^(β - 1)) / (β (β - 1))`, which is `y^β / β` where `x` is zero.
    #[inline(always)]
    fn of<S: Simd>(&self, simd: S, x: S::F64, y: S::F64) -> S::F64 {
        let (beta, zero, one) = (self.beta, simd.double(0.0), simd.double(1.0));
        // As for single entries, the formula is arranged around the nearer of 0 and 1.
        let offset = if beta < 0.5 { beta } else { beta - 1.0 };
        let log_ratio = LogRatio::of(simd, x, y).value(simd);
        let growth = Exponential::<S>::of(simd, simd.double(offset) * log_ratio).less_one(simd)
            * simd.double(offset.recip());
        let log_model = LogRatio::of(simd, y, one).value(simd);
        let power = Exponential::<S>::of(simd, simd.double(offset) * log_model).value();
        let (term, model_to_beta) = if beta < 0.5 {
            (power * (growth - (x - y) / y) * simd.double((beta - 1.0).recip()), power)
        } else {
            (power * (x * growth - (x - y)) * simd.double(beta.recip()), power * y)
        };
        // Rounding can take the term of a close fit below zero. Multiplying by zero mends that, and
        // still turns an overflow into a NaN.
        let term = term.if_less(zero, zero * term, term);
        let share_if_absent = if beta > 0.0 { beta.recip() } else { f64::NAN };
        // Adding `x` passes on a NaN.
        let if_absent = if_ordinary(simd, y, y, model_to_beta * simd.double(share_if_absent) + x);
        zero.if_less(x.abs(), if_ordinary(simd, x, y, term), if_absent)
    }
}

/// The `term` where `x` and `y` are positive and far from the ends of the range, and else a NaN.
#[inline(always)]
fn if_ordinary<S: Simd>(simd: S, x: S::F64, y: S::F64, term: S::F64) -> S::F64 {
    let (least, most) = (simd.double(LEAST_ORDINARY), simd.double(1.0 / LEAST_ORDINARY));
    let nan = simd.double(f64::NAN);
    least.if_less(x.min(y), (x + y).if_less(most, term, nan), nan)
}
