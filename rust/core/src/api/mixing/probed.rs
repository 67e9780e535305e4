//! A linear system whose solution shows whether it can be trusted.
//!
//! An index of `A⁻¹ B` means nothing if `A` is singular to rounding. An SVD would tell, but takes
//! many times as long as a solve. So a few random columns, the *probes*, are solved for along with
//! `B`. Their solutions grow as `A` nears a singular matrix, and their residuals show an unstable
//! factorisation. This crate has no factorisation: the caller brings one, such as LAPACK's.

use ndarray::{ArrayD, ArrayViewD, IxDyn, LinalgScalar};

use super::stack::{Shape, check_now_and_then, copy_rows, matrices};
use crate::error::{Error, Result};
use crate::input::{Batch, Element, Number, with_view};
use crate::kernel::simd::dispatch;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, filled_table};

const PROBES: usize = 4;

/// The least that the probes are assumed to have of the direction that `A⁻¹` stretches most.
///
/// A probe is uniform in a cube, so its part along any direction is under `t` with a probability
/// of at most `2t`. All the probes are this short there for one matrix in 10¹⁴ at most.
const LEAST_OVERLAP: f64 = 1e-4;

/// Below this sum, squares that have underflowed could count.
const LEAST_SQUARES: f64 = 1e-280;

/// How [`Context::probed_system`] scales the columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnScale {
    /// To unit length. A column that is not finite, or whose squares are out of range, becomes
    /// zeros, so that its item gets no index.
    Unit,
    /// Not at all.
    AsGiven,
}

/// The system `left X = right`, or a stack of them, for the caller to solve.
///
/// ```
/// use corrindex::plumbing::{ColumnScale, ProbedSystem};
/// use corrindex::{Context, MixingIndex};
/// use ndarray::{array, s};
///
/// let (a, b) = (array![[2.0, 0.0], [0.0, 5.0]], array![[0.0, 3.0], [-1.0, 0.0]]);
/// let (a, b, context) = (a.into_dyn(), b.into_dyn(), Context::new()?);
/// let ProbedSystem::<f64> { left, right } = context.probed_system(&a, &b, ColumnScale::Unit)?;
/// // Here `left` is the identity, so there is nothing to solve.
/// let solution = right.clone();
/// let noise = context.solution_noise(left.view(), right.view(), solution.view(), 2)?;
/// let gains = solution.slice(s![.., ..2]).into_dyn();
/// assert_eq!(context.mixing_index_above(gains, MixingIndex::Amari, &noise)?, [Some(0.0)]);
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ProbedSystem<T> {
    /// The columns of `A`.
    pub left: ArrayD<T>,
    /// The columns of `B`, and then the probes, which are the same for every item and every call.
    pub right: ArrayD<T>,
}

impl Context<'_> {
    /// The system for `A⁻¹ B`, of two matrices or two stacks. See [`ProbedSystem`] for an example.
    ///
    /// `T` is `f64`, or `Complex64` if either side is complex.
    ///
    /// # Errors
    /// If the sides differ in any axis but the last, or `a` has no rows or no columns.
    #[doc(hidden)]
    pub fn probed_system<'a, T: Element>(
        self,
        a: impl Into<Batch<'a>>,
        b: impl Into<Batch<'a>>,
        scale: ColumnScale,
    ) -> Result<ProbedSystem<T>> {
        let (a, b) = (a.into(), b.into());
        let (of_a, of_b) = (Shape::of(a.shape())?, Shape::of(b.shape())?);
        if (of_a.stack, of_a.rows) != (of_b.stack, of_b.rows) || of_a.rows * of_a.columns == 0 {
            let message = format!("shapes {:?} and {:?} make no system", a.shape(), b.shape());
            return Err(Error::InvalidArgument(message));
        }
        let mut random = fastrand::Rng::with_seed(0x5EED);
        let mut probes = filled_table(T::zeroed(), of_a.rows, PROBES)?;
        probes.fill_with(|| T::narrow((2.0 * random.f64() - 1.0).into()));
        let left = self.scaled_copy(&a, scale, &[])?;
        Ok(ProbedSystem { left, right: self.scaled_copy(&b, scale, &probes)? })
    }

    /// A copy of each matrix, with an equal share of `appended` after each of its rows.
    fn scaled_copy<T: Element>(
        self,
        array: &Batch,
        scale: ColumnScale,
        appended: &[T],
    ) -> Result<ArrayD<T>> {
        let Shape { count, rows, columns, .. } = Shape::of(array.shape())?;
        let added = appended.len() / rows;
        let width = columns + added;
        let mut values = filled_table(T::zeroed(), count * rows, width)?;
        let mut norms = filled(0.0, columns)?;
        let items = matrices(array).zip(values.chunks_exact_mut(rows * width));
        for (item, (matrix, out)) in items.enumerate() {
            check_now_and_then(self, item)?;
            with_view!(matrix, |view| copy_rows(view, out, width, |x| T::narrow(x.widen())));
            if scale == ColumnScale::Unit {
                dispatch!(self.backend, |_simd| normalize(out, width, &mut norms));
            }
            for (row, out) in out.chunks_exact_mut(width).enumerate() {
                out[columns..].copy_from_slice(&appended[row * added..][..added]);
            }
        }
        let mut shape = IxDyn(array.shape());
        shape[array.shape().len() - 1] = width;
        ArrayD::from_shape_vec(shape, values)
            .map_err(|error| Error::InvalidArgument(error.to_string()))
    }

    /// For each item of a solved [`ProbedSystem`], a bound on the error of the solution's entries.
    ///
    /// It is infinite if `left` may be singular to rounding, or the solver was unstable. `left`
    /// must be square: a tall system is first reduced to `R X = Qᴴ right`, and `length` is the
    /// number of rows that it had. See [`ProbedSystem`] for an example.
    ///
    /// # Errors
    /// If the shapes are not those of a square system with probes and its solution.
    #[doc(hidden)]
    pub fn solution_noise<T: Element + LinalgScalar>(
        self,
        left: ArrayViewD<T>,
        right: ArrayViewD<T>,
        solution: ArrayViewD<T>,
        length: usize,
    ) -> Result<Vec<f64>> {
        let (of_left, of_right) = (Shape::of(left.shape())?, Shape::of(right.shape())?);
        let (size, width) = (of_left.columns, of_right.columns);
        let fits = of_left.stack == of_right.stack && right.shape() == solution.shape();
        if !fits || of_left.rows != size || of_right.rows != size || size == 0 || width < PROBES {
            return Err(Error::InvalidArgument("this is no square system with probes".into()));
        }
        let arrays = [&left, &right, &solution].map(|array| array.as_standard_layout());
        let [left, right, solution] =
            arrays.each_ref().map(|array| array.as_slice().expect("the layout is standard"));
        let mut solved_probes = filled([T::zero(); PROBES], size)?;
        let sides = right.chunks_exact(size * width).zip(solution.chunks_exact(size * width));
        collect(left.chunks_exact(size * size).zip(sides).map(|(left, (right, solution))| {
            for (solved, row) in solved_probes.iter_mut().zip(solution.chunks_exact(width)) {
                *solved = probes_of(row);
            }
            noise_of_item(left, right.chunks_exact(width).map(probes_of), &solved_probes, length)
        }))
    }
}

fn square<T: Element>(x: T) -> f64 {
    if T::PARTS == 1 { x.widen().re.powi(2) } else { x.widen().norm_sqr() }
}

fn squares<T: Element>(values: &[T]) -> f64 {
    values.iter().map(|&x| square(x)).sum()
}

/// Scales to unit length as many leading columns of a matrix as there is room for in `norms`.
#[inline(always)]
fn normalize<T: Element>(matrix: &mut [T], width: usize, norms: &mut [f64]) {
    norms.fill(0.0);
    for row in matrix.chunks_exact(width) {
        for (total, &x) in norms.iter_mut().zip(row) {
            *total += square(x);
        }
    }
    for (column, norm) in norms.iter_mut().enumerate() {
        if (LEAST_SQUARES..f64::INFINITY).contains(norm) {
            *norm = norm.sqrt();
        } else {
            *norm = 1.0;
            matrix[column..].iter_mut().step_by(width).for_each(|x| *x = T::zeroed());
        }
    }
    for row in matrix.chunks_exact_mut(width) {
        for (x, norm) in row.iter_mut().zip(&*norms) {
            *x = T::narrow(x.widen() / norm);
        }
    }
}

fn probes_of<T: Copy>(row: &[T]) -> [T; PROBES] {
    *row.last_chunk().expect("every row ends with the probes")
}

fn noise_of_item<T: Element + LinalgScalar>(
    left: &[T],
    probes: impl Iterator<Item = [T; PROBES]>,
    solved_probes: &[[T; PROBES]],
    length: usize,
) -> f64 {
    let size = solved_probes.len();
    let (mut left_squares, mut residual_squares) = (0.0, 0.0);
    for (row, mut residuals) in left.chunks_exact(size).zip(probes) {
        let mut row_squares = 0.0;
        for (&entry, solved) in row.iter().zip(solved_probes) {
            row_squares += square(entry);
            for (residual, &x) in residuals.iter_mut().zip(solved) {
                *residual = *residual - entry * x;
            }
        }
        left_squares += row_squares;
        residual_squares += squares(&residuals);
    }
    let (left_norm, solved_norm) =
        (left_squares.sqrt(), squares(solved_probes.as_flattened()).sqrt());
    // This bounds one over the least singular value, as `left_norm` bounds the largest.
    let inverse_norm = solved_norm / LEAST_OVERLAP;
    // LAPACK counts a singular value as zero if it is under `length` roundings of the largest.
    let has_full_rank = length as f64 * f64::EPSILON * left_norm * inverse_norm < 1.0;
    // Elimination is stable on all but a few matrices, whose entries double at each step.
    let stable_residual = 4.0 * (size as f64).sqrt() * f64::EPSILON * left_norm * solved_norm;
    if has_full_rank && residual_squares.sqrt() <= stable_residual {
        4.0 * (length as f64).sqrt() * f64::EPSILON * inverse_norm
    } else {
        f64::INFINITY
    }
}
