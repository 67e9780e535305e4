//! The coordinates in which columns are quantised. Both steps keep every dot product.
//!
//! 1. The direction that the columns share is split off, so that the integers describe only how
//!    the columns differ.
//! 2. The rest is rotated at random, so that no outlying coordinate sets a column's scale.

use std::array::from_fn;

use num_complex::Complex64;

use crate::error::Result;
use crate::kernel::pack::Packing;
use crate::kernel::simd::{Backend, DOUBLES, Doubles, Floats, Simd, Singles, Vector, dispatch};
use crate::product::packed::Packable;
use crate::product::similarity::Sign;
use crate::runtime::memory::{collect, filled};

/// The longest Hadamard transform; a panel of this length stays in the first-level cache.
const LONGEST_TRANSFORM: usize = 512;

pub(crate) struct Rotation {
    /// A unit vector.
    direction: Vec<f64>,
    /// Random signs for each transform in turn, scaled to make it orthogonal.
    signs: Vec<f32>,
    transform: usize,
    /// Whether coordinates pair up as complex numbers. The real part of a complex dot product
    /// is a real dot product, so a signed search does not need them to.
    pub complex: bool,
    pub sign: Sign,
}

/// A unit column is `along` times the shared direction plus an orthogonal rest of norm `rest`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Split {
    pub along: f64,
    pub rest: f64,
}

impl Rotation {
    /// Takes the shared direction from the first few of the `components` of both `sides`.
    pub fn new(
        backend: Backend,
        sides: [&dyn Packable; 2],
        components: [&[usize]; 2],
        sign: Sign,
    ) -> Result<Self> {
        let complex = sides[0].is_complex() && sign == Sign::Ignored;
        let length = sides[0].whole_length();
        let coordinates = length >> usize::from(complex);
        let transform = LONGEST_TRANSFORM.min(1 << coordinates.ilog2());
        let (mut rng, size) = (fastrand::Rng::with_seed(0), (transform as f32).sqrt().recip());
        let signs =
            (0..coordinates.next_multiple_of(transform)).map(|_| [size, -size][rng.usize(..2)]);

        let mut samples = filled([0.0; DOUBLES], 2 * length)?;
        let (left, right) = samples.split_at_mut(length);
        sides[0].pack(backend, 0, components[0], Packing::Real, left);
        sides[1].pack(backend, 0, components[1], Packing::Real, right);
        let direction = collect(left.iter().map(|step| step[0]))?;
        let mut rotation = Self { direction, signs: collect(signs)?, transform, complex, sign };
        for _ in 0..2 {
            rotation.turn_towards(backend, [left, right]);
        }
        Ok(rotation)
    }

    /// One step of the power iteration for the samples' principal direction.
    fn turn_towards(&mut self, backend: Backend, samples: [&[Doubles]; 2]) {
        let weights = samples.map(|panel| dispatch!(backend, |simd| self.project(simd, panel)));
        let parts = self.parts();
        for (at, coordinate) in self.direction.chunks_exact_mut(parts).enumerate() {
            let mut sum = Complex64::ZERO;
            for (panel, weights) in samples.iter().zip(&weights) {
                let (re, im) =
                    (panel[at * parts], panel.get(at * parts + 1).filter(|_| parts == 2));
                let values =
                    (0..DOUBLES).map(|l| Complex64::new(re[l], im.map_or(0.0, |im| im[l])));
                sum += values.zip(weights).map(|(x, weight)| x * weight.conj()).sum::<Complex64>();
            }
            coordinate.copy_from_slice(&[sum.re, sum.im][..parts]);
        }
        let norm = self.direction.iter().map(|x| x * x).sum::<f64>().sqrt();
        self.direction.iter_mut().for_each(|x| *x /= norm);
    }

    pub fn length(&self) -> usize {
        self.direction.len()
    }

    /// Real numbers in a coordinate, and lanes for a row.
    #[inline(always)]
    pub fn parts(&self) -> usize {
        1 + usize::from(self.complex)
    }

    #[inline(always)]
    fn project<S: Simd>(&self, simd: S, panel: &[Doubles]) -> [Complex64; DOUBLES] {
        let zero = simd.double(0.0);
        let (mut even, mut odd, mut crossed) = (zero, zero, zero);
        let ((pairs, last), (directions, last_direction)) =
            (panel.as_chunks(), self.direction.as_chunks());
        for (&[x, y], &[u, v]) in pairs.iter().zip(directions) {
            let (x, y, u, v) = (simd.doubles(x), simd.doubles(y), simd.double(u), simd.double(v));
            (even, odd) = (u.mul_add(x, even), v.mul_add(y, odd));
            if self.complex {
                crossed = crossed + (u * y - v * x);
            }
        }
        if let ([x], [u]) = (last, last_direction) {
            even = simd.double(*u).mul_add(simd.doubles(*x), even);
        }
        let (re, im) = ((even + odd).lanes(), crossed.lanes());
        from_fn(|lane| Complex64::new(re[lane], im[lane]))
    }

    /// Replaces a panel of unit columns by their rests. Unless signs count, each column first
    /// gets the sign or phase that makes its `along` real and non-negative.
    #[inline(always)]
    pub fn split<S: Simd>(&self, simd: S, panel: &mut [Doubles]) -> [Split; DOUBLES] {
        let projections = self.project(simd, panel);
        let along = projections.map(|projection| self.sign.similarity(projection));
        // Below this the phase is inexact, and so small an `along` is lost in the slack anyway.
        let phase = |l: usize| (along[l].abs() > 1e-100).then(|| projections[l].conj() / along[l]);
        let phases = from_fn(|lane| phase(lane).unwrap_or(Complex64::ONE));
        let mut rest = self.subtract(simd, panel, phases, along.map(Complex64::from));
        if rest.iter().any(|&rest| rest < 1e-6) {
            // Beside so small a rest, the rounding error of the long sum in `along` would matter.
            let error = self.project(simd, panel);
            rest = self.subtract(simd, panel, [Complex64::ONE; DOUBLES], error);
        }
        from_fn(|lane| Split { along: along[lane], rest: rest[lane] })
    }

    /// Multiplies each column by its phase, takes off its `amount` of the shared direction, and
    /// returns the norms that are left.
    #[inline(always)]
    fn subtract<S: Simd>(
        &self,
        simd: S,
        panel: &mut [Doubles],
        phases: [Complex64; DOUBLES],
        amounts: [Complex64; DOUBLES],
    ) -> Doubles {
        let (cos, sin) = (simd.doubles(phases.map(|z| z.re)), simd.doubles(phases.map(|z| z.im)));
        let (p, q) = (simd.doubles(amounts.map(|z| z.re)), simd.doubles(amounts.map(|z| z.im)));
        let mut squares = simd.double(0.0);
        if self.complex {
            let directions = self.direction.as_chunks().0;
            for ([re, im], &[u, v]) in panel.as_chunks_mut().0.iter_mut().zip(directions) {
                let (x, y) = (simd.doubles(*re), simd.doubles(*im));
                let (u, v) = (simd.double(u), simd.double(v));
                let (x, y) =
                    (x * cos - y * sin - (p * u - q * v), x * sin + y * cos - (p * v + q * u));
                (*re, *im, squares) = (x.lanes(), y.lanes(), squares + x.mul_add(x, y * y));
            }
        } else {
            for (step, &u) in panel.iter_mut().zip(&self.direction) {
                let x = simd.doubles(*step) * cos - p * simd.double(u);
                (*step, squares) = (x.lanes(), squares + x * x);
            }
        }
        squares.sqrt().lanes()
    }

    /// Applies randomly signed Hadamard transforms along the length, the first to its far end. If
    /// they do not tile the length, that one overlaps its neighbour.
    #[inline(always)]
    pub fn rotate<S: Simd>(&self, simd: S, panel: &mut [Singles]) {
        let (parts, length) = (self.parts(), self.transform * self.parts());
        for (at, signs) in self.signs.chunks_exact(self.transform).enumerate().rev() {
            let block = &mut panel[(at * length).min(self.length() - length)..][..length];
            for (step, values) in block.iter_mut().enumerate() {
                *values = (simd.singles(*values) * simd.single(signs[step >> (parts - 1)])).lanes();
            }
            let mut span = parts;
            while span < length {
                span *= match length / span {
                    2 => butterflies::<S, 2>(simd, block, span),
                    4 | 16 => butterflies::<S, 4>(simd, block, span),
                    _ => butterflies::<S, 8>(simd, block, span),
                };
            }
        }
    }
}

/// The Hadamard transform of each `RADIX` steps that lie `span` apart. Returns `RADIX`.
#[inline(always)]
fn butterflies<S: Simd, const RADIX: usize>(simd: S, block: &mut [Singles], span: usize) -> usize {
    for group in block.chunks_exact_mut(RADIX * span) {
        for first in 0..span {
            let mut x = [simd.single(0.0); RADIX];
            for at in 0..RADIX {
                x[at] = simd.singles(group[first + at * span]);
            }
            for bit in [1, 2, 4] {
                for at in 0..RADIX {
                    if bit < RADIX && at & bit == 0 {
                        (x[at], x[at | bit]) = (x[at] + x[at | bit], x[at] - x[at | bit]);
                    }
                }
            }
            for at in 0..RADIX {
                group[first + at * span] = x[at].lanes();
            }
        }
    }
    RADIX
}
