//! Sums over one pair of contiguous columns.

use std::array::from_fn;

use num_complex::Complex64;

use super::pack::widen;
use crate::input::Real;
use crate::kernel::simd::{Floats, Simd, Vector, padded, total};

/// Longer sums go in pieces of this length, which keeps their rounding error small.
pub(crate) const PIECE: usize = 8192;

/// `aᴴb`. Complex columns hold real and imaginary parts in turn.
#[inline(always)]
pub(crate) fn dot<S: Simd>(simd: S, a: &[impl Real], b: &[impl Real], complex: bool) -> Complex64 {
    if complex {
        let [re, im] = sum_terms(simd, a, b, &ComplexProduct);
        Complex64::new(re, im)
    } else {
        sum_terms(simd, a, b, &RealProduct)[0].into()
    }
}

/// What one pass over a column gives.
pub(crate) struct Projected {
    /// Its squared norm.
    pub squares: f64,
    /// Its product with the direction.
    pub along: Complex64,
}

/// Both `aᴴa` and `directionᴴa`.
#[inline(always)]
pub(crate) fn project<S: Simd>(
    simd: S,
    direction: &[f64],
    a: &[impl Real],
    complex: bool,
) -> Projected {
    if complex {
        let [squares, re, im] = sum_terms(simd, direction, a, &ComplexProjection);
        Projected { squares, along: Complex64::new(re, im) }
    } else {
        let [squares, along] = sum_terms(simd, direction, a, &RealProjection);
        Projected { squares, along: along.into() }
    }
}

/// What is left of a column `b` once a multiple of `a` is taken off.
pub(crate) struct Remainder {
    /// Its squared norm.
    pub squares: f64,
    /// Its product with `a`.
    pub along: Complex64,
}

/// The residual `b - factor a`.
#[inline(always)]
pub(crate) fn residual<S: Simd>(
    simd: S,
    a: &[impl Real],
    b: &[impl Real],
    factor: Complex64,
    complex: bool,
) -> Remainder {
    if complex {
        let [squares, re, im] = sum_terms(simd, a, b, &ComplexResidual(factor));
        Remainder { squares, along: Complex64::new(re, im) }
    } else {
        let [squares, along] = sum_terms(simd, a, b, &RealResidual(factor.re));
        Remainder { squares, along: along.into() }
    }
}

/// The norm of the difference between `a` and `b`, each times its power of two in `units`. It keeps
/// its digits however much the two have in common.
#[inline(always)]
pub(crate) fn distance<S: Simd>(simd: S, a: &[impl Real], b: &[impl Real], units: [f64; 2]) -> f64 {
    let [squares, sizes] = sum_terms(simd, a, b, &Difference { units, factor: 1.0 });
    if squares >= 1e-200 || sizes == 0.0 {
        return squares.sqrt();
    }
    // The squares have underflowed, so the differences are magnified first.
    let factor = 2f64.powi(600);
    let [squares, _] = sum_terms(simd, a, b, &Difference { units, factor });
    squares.sqrt() / factor
}

/// The terms of `N` sums.
trait Summands<const N: usize> {
    fn add<S: Simd>(&self, simd: S, a: S::F64, b: S::F64, sums: [S::F64; N]) -> [S::F64; N];
}

struct RealProduct;
struct ComplexProduct;
struct RealProjection;
struct ComplexProjection;
struct RealResidual(f64);
struct ComplexResidual(Complex64);

struct Difference {
    units: [f64; 2],
    factor: f64,
}

impl Summands<2> for Difference {
    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, a: S::F64, b: S::F64, sums: [S::F64; 2]) -> [S::F64; 2] {
        let difference = a * simd.double(self.units[0]) - b * simd.double(self.units[1]);
        let magnified = difference * simd.double(self.factor);
        [magnified.mul_add(magnified, sums[0]), sums[1] + difference.abs()]
    }
}

impl Summands<1> for RealProduct {
    #[inline(always)]
    fn add<S: Simd>(&self, _: S, a: S::F64, b: S::F64, [sum]: [S::F64; 1]) -> [S::F64; 1] {
        [a.mul_add(b, sum)]
    }
}

impl Summands<2> for ComplexProduct {
    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, a: S::F64, b: S::F64, [re, im]: [S::F64; 2]) -> [S::F64; 2] {
        [a.mul_add(b, re), times_i(simd, a).mul_add(b, im)]
    }
}

impl Summands<2> for RealProjection {
    #[inline(always)]
    fn add<S: Simd>(&self, _: S, a: S::F64, b: S::F64, sums: [S::F64; 2]) -> [S::F64; 2] {
        [b.mul_add(b, sums[0]), a.mul_add(b, sums[1])]
    }
}

impl Summands<3> for ComplexProjection {
    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, a: S::F64, b: S::F64, sums: [S::F64; 3]) -> [S::F64; 3] {
        [b.mul_add(b, sums[0]), a.mul_add(b, sums[1]), times_i(simd, a).mul_add(b, sums[2])]
    }
}

impl Summands<2> for RealResidual {
    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, a: S::F64, b: S::F64, sums: [S::F64; 2]) -> [S::F64; 2] {
        let r = a.mul_add(simd.double(-self.0), b);
        [r.mul_add(r, sums[0]), a.mul_add(r, sums[1])]
    }
}

impl Summands<3> for ComplexResidual {
    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, a: S::F64, b: S::F64, sums: [S::F64; 3]) -> [S::F64; 3] {
        let turned = times_i(simd, a);
        let r = turned.mul_add(simd.double(-self.0.im), a.mul_add(simd.double(-self.0.re), b));
        [r.mul_add(r, sums[0]), a.mul_add(r, sums[1]), turned.mul_add(r, sums[2])]
    }
}

#[inline(always)]
fn times_i<S: Simd>(simd: S, values: S::F64) -> S::F64 {
    let lanes = values.lanes();
    simd.doubles(from_fn(|at| lanes[at ^ 1])) * simd.doubles(from_fn(|at| [-1.0, 1.0][at % 2]))
}

#[inline(always)]
fn sum_terms<S: Simd, const N: usize>(
    simd: S,
    a: &[impl Real],
    b: &[impl Real],
    terms: &impl Summands<N>,
) -> [f64; N] {
    let zeros = [simd.double(0.0); N];
    let mut totals = zeros;
    for (a, b) in a.chunks(PIECE).zip(b.chunks(PIECE)) {
        let ((a, a_rest), (b, b_rest)) = (a.as_chunks(), b.as_chunks());
        // Two chains of additions hide the latency of each other.
        let (mut ahead, mut behind) = (zeros, zeros);
        for (a, b) in a.iter().zip(b) {
            let sums =
                terms.add(simd, simd.doubles(widen(simd, a)), simd.doubles(widen(simd, b)), behind);
            (ahead, behind) = (sums, ahead);
        }
        if !a_rest.is_empty() {
            let (a, b) = (simd.doubles(padded(a_rest, 0.0)), simd.doubles(padded(b_rest, 0.0)));
            behind = terms.add(simd, a, b, behind);
        }
        for at in 0..N {
            totals[at] = totals[at] + (ahead[at] + behind[at]);
        }
    }
    from_fn(|at| total(totals[at].lanes()))
}
