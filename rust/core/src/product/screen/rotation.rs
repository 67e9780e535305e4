//! The coordinates in which columns are quantised. Both steps keep every dot product.
//!
//! 1. The direction that the columns share is split off, so that the integers describe only how
//!    the columns differ.
//! 2. The rest is rotated at random, so that no outlying coordinate sets a column's scale.

use std::array::from_fn;

use num_complex::Complex64;

use crate::error::Result;
use crate::kernel::pack::Packing;
use crate::kernel::simd::{
    Backend, DOUBLES, Doubles, Floats, Simd, Singles, Vector, dispatch, total,
};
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
        let reals = weights.map(|weights| weights.map(|weight| weight.re));
        let imaginaries = weights.map(|weights| weights.map(|weight| weight.im));
        dispatch!(backend, |simd| {
            let weighted = |weights: &[Doubles; 2], step: usize| -> Doubles {
                from_fn(|lane| {
                    samples[0][step][lane] * weights[0][lane]
                        + samples[1][step][lane] * weights[1][lane]
                })
            };
            for (step, coordinate) in self.direction.iter_mut().enumerate() {
                let mut terms = simd.doubles(weighted(&reals, step));
                if self.complex {
                    // Each weight is conjugated, and its imaginary part meets the other part.
                    let crossed = simd.doubles(weighted(&imaginaries, step ^ 1));
                    terms = if step % 2 == 0 { terms + crossed } else { terms - crossed };
                }
                *coordinate = total(terms.lanes());
            }
        });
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
        // Several chains of additions hide each other's latency.
        const CHAINS: usize = 8;
        let zero = simd.double(0.0);
        let (mut sums, mut crossed) = ([zero; CHAINS], zero);
        let ((groups, rest), (directions, rest_of_direction)) =
            (panel.as_chunks::<CHAINS>(), self.direction.as_chunks::<CHAINS>());
        for (steps, direction) in groups.iter().zip(directions) {
            for at in 0..CHAINS {
                sums[at] = simd.double(direction[at]).mul_add(simd.doubles(steps[at]), sums[at]);
            }
        }
        let mut sum = zero;
        for more in sums {
            sum = sum + more;
        }
        for (&step, &u) in rest.iter().zip(rest_of_direction) {
            sum = simd.double(u).mul_add(simd.doubles(step), sum);
        }
        if self.complex {
            for (&[x, y], &[u, v]) in panel.as_chunks().0.iter().zip(self.direction.as_chunks().0) {
                let (x, y) = (simd.doubles(x), simd.doubles(y));
                crossed = crossed + (simd.double(u) * y - simd.double(v) * x);
            }
        }
        let (re, im) = (sum.lanes(), crossed.lanes());
        from_fn(|lane| Complex64::new(re[lane], im[lane]))
    }

    /// Splits a panel of unit columns, which it may overwrite, and writes their rests into one `half`
    /// of the lanes of `rests`. Unless signs count, each column first gets the sign or phase that
    /// makes its `along` real and non-negative.
    #[inline(always)]
    pub fn split<S: Simd>(
        &self,
        simd: S,
        panel: &mut [Doubles],
        rests: &mut [Singles],
        half: usize,
    ) -> [Split; DOUBLES] {
        let projections = self.project(simd, panel);
        let along: Doubles = from_fn(|lane| self.sign.similarity(projections[lane]));
        // Below this the phase is inexact, and so small an `along` is lost in the slack anyway.
        let phase = |l: usize| (along[l].abs() > 1e-100).then(|| projections[l].conj() / along[l]);
        let phases = from_fn(|lane| phase(lane).unwrap_or(Complex64::ONE));
        let amounts = from_fn(|lane| along[lane].into());

        // Checking these once spares each write a check of its bounds.
        assert!(half < 2 && rests.len() >= panel.len());
        let mut narrow = |step: usize, _: &mut Doubles, rest: Doubles| {
            rests[step].as_chunks_mut::<DOUBLES>().0[half] = from_fn(|lane| rest[lane] as f32);
        };
        let mut norms = self.subtract(simd, panel, phases, amounts, &mut narrow);
        if norms.iter().any(|&norm| norm < 1e-6) {
            // Beside so small a rest, the rounding error of the long sum in `along` would matter. To
            // take that off too, the rests are needed in `f64`, and so are computed again.
            self.subtract(simd, panel, phases, amounts, |_, values, rest| *values = rest);
            let error = self.project(simd, panel);
            norms = self.subtract(simd, panel, [Complex64::ONE; DOUBLES], error, &mut narrow);
        }
        from_fn(|lane| Split { along: along[lane], rest: norms[lane] })
    }

    /// Multiplies each column by its phase, and takes off its `amount` of the shared direction. It
    /// calls `keep` with each step's number, its values and what is left of them, and returns the
    /// norms that are left.
    #[inline(always)]
    fn subtract<S: Simd>(
        &self,
        simd: S,
        panel: &mut [Doubles],
        phases: [Complex64; DOUBLES],
        amounts: [Complex64; DOUBLES],
        mut keep: impl FnMut(usize, &mut Doubles, Doubles),
    ) -> Doubles {
        let (cos, sin) = parts_of(simd, phases);
        let (p, q) = parts_of(simd, amounts);
        let mut squares = simd.double(0.0);
        if self.complex {
            let coordinates = panel.as_chunks_mut().0.iter_mut().zip(self.direction.as_chunks().0);
            for (at, ([re, im], &[u, v])) in coordinates.enumerate() {
                let (x, y) = (simd.doubles(*re), simd.doubles(*im));
                let (u, v) = (simd.double(u), simd.double(v));
                let (x, y) =
                    (x * cos - y * sin - (p * u - q * v), x * sin + y * cos - (p * v + q * u));
                keep(2 * at, re, x.lanes());
                keep(2 * at + 1, im, y.lanes());
                squares = squares + x.mul_add(x, y * y);
            }
        } else {
            // Two chains of additions hide the latency of each other.
            let (mut behind, minus_p) = (squares, simd.double(0.0) - p);
            for (at, (step, &u)) in panel.iter_mut().zip(&self.direction).enumerate() {
                let x = simd.doubles(*step).mul_add(cos, minus_p * simd.double(u));
                keep(at, step, x.lanes());
                (squares, behind) = (behind + x * x, squares);
            }
            squares = squares + behind;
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

/// The real parts and the imaginary parts.
#[inline(always)]
fn parts_of<S: Simd>(simd: S, values: [Complex64; DOUBLES]) -> (S::F64, S::F64) {
    (simd.doubles(from_fn(|lane| values[lane].re)), simd.doubles(from_fn(|lane| values[lane].im)))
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
