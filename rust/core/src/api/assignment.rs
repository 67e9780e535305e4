//! Assignment on a matrix that the caller gives.

use ndarray::{ArrayView, ArrayView2, ArrayViewD, Axis, Dimension};

use super::cost::CostView;
use crate::assign::{
    Method, Table, solve, solve_integers, solve_matrix, solve_table, solve_tiny, sweep,
};
use crate::error::{Error, Place, Result};
use crate::input::batch_pair::{Items, for_each_range};
use crate::input::{Batch, Real, View};
use crate::kernel::simd::dispatch;
use crate::runtime::context::Context;
use crate::runtime::memory::{Buffer, collect, filled_table};

/// Whether the total is to be the least or the greatest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Goal {
    #[default]
    Minimize = 1,
    Maximize = -1,
}

impl Goal {
    /// What turns the given values into costs.
    pub(super) fn sign(self) -> f64 {
        f64::from(self as i8)
    }
}

/// What [`linear_sum_assignment`] solves for. A [`Goal`] converts into this.
///
/// ```
/// use corrindex::{AssignmentOptions, linear_sum_assignment};
///
/// let (cost, options) = (ndarray::array![[1.0, 2.0], [3.0, 9.0]], AssignmentOptions::default());
/// assert_eq!(linear_sum_assignment(&cost, options.with_limit(3.5))?, [(0, 0)]);
/// assert_eq!(linear_sum_assignment(&cost, options.with_limit(5.0))?, [(0, 1), (1, 0)]);
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct AssignmentOptions {
    /// The least total, by default, or the greatest.
    pub goal: Goal,
    /// Lets rows and columns stay unmatched. A pair is made only if it is strictly better than the
    /// limit, and the pairs have the best total of `cost - limit`.
    pub limit: Option<f64>,
}

impl AssignmentOptions {
    /// Sets [`goal`](Self::goal).
    #[must_use]
    pub fn with_goal(self, goal: Goal) -> Self {
        Self { goal, ..self }
    }

    /// Sets [`limit`](Self::limit).
    #[must_use]
    pub fn with_limit(self, limit: impl Into<Option<f64>>) -> Self {
        Self { limit: limit.into(), ..self }
    }
}

impl From<Goal> for AssignmentOptions {
    #[inline]
    fn from(goal: Goal) -> Self {
        Self { goal, limit: None }
    }
}

impl From<&Self> for AssignmentOptions {
    fn from(options: &Self) -> Self {
        *options
    }
}

/// Sums of integers under this are exact as floats.
pub(super) const EXACT_INTEGERS: u128 = 1 << 40;

/// The pairs `(row, column)` with the best total, in ascending order.
///
/// Without a [limit](AssignmentOptions::limit), there is one for each line of the shorter side. An
/// infinite cost, of the unwanted sign, forbids a pair. A row or column of one huge value, such as a
/// placeholder for NaN, does not disturb the others' pairs. Integers are solved exactly, even where
/// `f64` cannot hold them.
///
/// ```
/// use corrindex::{Goal, linear_sum_assignment};
///
/// let cost = ndarray::array![[4.0, 1.0, 3.0], [2.0, 0.0, f64::INFINITY]];
/// assert_eq!(linear_sum_assignment(&cost, Goal::Minimize)?, [(0, 1), (1, 0)]);
///
/// let gain = ndarray::array![[1, 2], [2, 1]] + (1i64 << 60);
/// assert_eq!(linear_sum_assignment(&gain, Goal::Maximize)?, [(0, 1), (1, 0)]);
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// [`Error::InvalidCost`] for a NaN or an infinity of the wanted sign, and [`Error::Infeasible`].
pub fn linear_sum_assignment<'a>(
    cost: impl Into<CostView<'a>>,
    options: impl Into<AssignmentOptions>,
) -> Result<Vec<(usize, usize)>> {
    Context::new()?.linear_sum_assignment(cost, options)
}

/// The pairs `(row, column)` that `method` picks for a large total similarity, in ascending order.
///
/// ```
/// use corrindex::{Method, assign};
///
/// let similarity = ndarray::array![[0.7, 0.6], [0.6, 0.1]];
/// assert_eq!(assign(&similarity, Method::Optimal)?, [(0, 1), (1, 0)]);
/// assert_eq!(assign(&similarity, Method::GreedyGlobal)?, [(0, 0), (1, 1)]);
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// If a value is not finite.
pub fn assign<'a>(
    similarity: impl Into<ArrayView2<'a, f64>>,
    method: Method,
) -> Result<Vec<(usize, usize)>> {
    Context::new()?.assign(similarity, method)
}

/// The pairs that [`assign`] finds for each matrix of a stack, in turn. Every matrix has
/// [`Method::pair_count`] of them.
///
/// ```
/// let stack = ndarray::array![[[0.0, 1.0]], [[1.0, 0.0]]];
/// let pairs = corrindex::assign_batch(&stack, corrindex::Method::Optimal)?;
/// assert_eq!(pairs, [(0, 1), (0, 0)]);
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// Those of [`assign`], with the item named, and if the stack has fewer than three axes.
pub fn assign_batch<'a, D: Dimension>(
    stack: impl Into<ArrayView<'a, f64, D>>,
    method: Method,
) -> Result<Vec<(usize, usize)>> {
    Context::new()?.assign_batch(stack, method)
}

impl Context<'_> {
    /// See [`linear_sum_assignment`].
    pub fn linear_sum_assignment<'c>(
        self,
        cost: impl Into<CostView<'c>>,
        options: impl Into<AssignmentOptions>,
    ) -> Result<Vec<(usize, usize)>> {
        let AssignmentOptions { goal, limit } = options.into();
        self.solve_view(cost.into(), goal, limit)
    }

    pub(super) fn solve_view(
        self,
        cost: CostView,
        goal: Goal,
        limit: Option<f64>,
    ) -> Result<Vec<(usize, usize)>> {
        check_limit(limit)?;
        match cost {
            CostView::F32(cost) => self.solve_floats(cost, goal, limit),
            CostView::F64(cost) => self.solve_floats(cost, goal, limit),
            CostView::I32(cost) => self.solve_integers(cost, goal, limit),
            CostView::U32(cost) => self.solve_integers(cost, goal, limit),
            CostView::I64(cost) => self.solve_integers(cost, goal, limit),
            CostView::U64(cost) => self.solve_integers(cost, goal, limit),
        }
    }

    pub(super) fn solve_floats(
        self,
        cost: ArrayView2<impl Real>,
        goal: Goal,
        limit: Option<f64>,
    ) -> Result<Vec<(usize, usize)>> {
        if cost.is_empty() {
            return Ok(Vec::new());
        }
        let pairs = solve_matrix(self, cost, goal.sign(), limit)?;
        if limit.is_some() { Ok(pairs) } else { all_pairs(pairs, Method::Optimal, cost.dim()) }
    }

    fn solve_integers<T: Copy + Into<i128>>(
        self,
        cost: ArrayView2<T>,
        goal: Goal,
        limit: Option<f64>,
    ) -> Result<Vec<(usize, usize)>> {
        let transposed = Method::Optimal.transposes(cost.dim());
        let cost = if transposed { cost.reversed_axes() } else { cost };
        let (mut rounded, mut largest) = (Buffer::<f64>::new(cost.nrows(), cost.ncols())?, 0);
        for (row, out) in cost.rows().into_iter().zip(rounded.chunks_mut(cost.ncols().max(1))) {
            self.check()?;
            for (&value, out) in row.iter().zip(out) {
                let value: i128 = value.into();
                // Converting from 64 bits is one instruction, and from 128 a call.
                *out = i64::try_from(value).map_or_else(|_| value as f64, |value| value as f64);
                largest = largest.max(value.unsigned_abs());
            }
        }
        let rounded = ArrayView2::from_shape(cost.dim(), &rounded).expect("the sizes agree");
        if largest < EXACT_INTEGERS {
            let cost = if transposed { rounded.reversed_axes() } else { rounded };
            return self.solve_floats(cost, goal, limit);
        }
        let sign = goal.sign();
        let lost =
            cost.iter().zip(rounded).map(|(&value, &near)| (value.into() - near as i128) as f32);
        let lost = collect(lost)?;
        let remainder = |row, column| sign * f64::from(lost[row * rounded.ncols() + column]);
        let table = Table::new(self, rounded, sign, false)?;
        solve_integers(self, &table, table.exit(limit), &remainder)?.pairs(transposed)
    }

    /// See [`assign`].
    pub fn assign<'a>(
        self,
        similarity: impl Into<ArrayView2<'a, f64>>,
        method: Method,
    ) -> Result<Vec<(usize, usize)>> {
        self.assign_view(similarity.into(), method)
    }

    /// This is not generic, so that a caller's crate need not compile the solver again.
    fn assign_view(
        self,
        similarity: ArrayView2<f64>,
        method: Method,
    ) -> Result<Vec<(usize, usize)>> {
        let place = Place::Argument("S");
        if similarity.is_empty() {
            return Ok(Vec::new());
        }
        if method == Method::Optimal
            && let Some(pairs) = solve_tiny(self, similarity, -1.0, None)
            && similarity.iter().all(|value| value.is_finite())
        {
            return Ok(pairs);
        }
        if matches!(method, Method::Greedy | Method::GreedyReverse) {
            check_finite(self, similarity, place)?;
            return all_pairs(sweep(self, similarity, method)?, method, similarity.dim());
        }
        let transposed = method.transposes(similarity.dim());
        let table = Table::new(self, similarity, -1.0, transposed);
        if table
            .as_ref()
            .map_or_else(|error| matches!(error, Error::InvalidCost { .. }), Table::forbids_pairs)
        {
            check_finite(self, similarity, place)?;
        }
        let table = table?;
        let solution = match method {
            Method::Optimal => solve_table(self, &table, f64::INFINITY),
            _ => solve(self, &table, method, f64::INFINITY),
        }?;
        all_pairs(solution.pairs(transposed)?, method, similarity.dim())
    }

    /// See [`assign_batch`].
    pub fn assign_batch<'a, D: Dimension>(
        self,
        stack: impl Into<ArrayView<'a, f64, D>>,
        method: Method,
    ) -> Result<Vec<(usize, usize)>> {
        self.assign_stack(stack.into().into_dyn(), method)
    }

    fn assign_stack(self, stack: ArrayViewD<f64>, method: Method) -> Result<Vec<(usize, usize)>> {
        let batch = Batch::from(stack);
        let (stack, shape) = batch.split_shape()?;
        if shape.0 == 0 || shape.1 == 0 {
            return Ok(Vec::new());
        }
        let (count, each) = (stack.iter().product(), method.pair_count(shape));
        let mut pairs = filled_table((0, 0), count, each)?;
        let work = Items { count, nanoseconds_each: 500.0 + 4.0 * shape.0 as f64 * shape.1 as f64 };
        for_each_range(self, work, &mut pairs, |(): &mut (), context, items, out| {
            for ((item, matrix), out) in
                items.clone().zip(batch.items(items)).zip(out.chunks_mut(each))
            {
                let View::F64(matrix) = matrix else { unreachable!("the stack is of `f64`") };
                out.copy_from_slice(
                    &context.assign(matrix, method).map_err(|error| batch.blame(item, error))?,
                );
            }
            Ok(())
        })?;
        Ok(pairs)
    }
}

pub(super) fn check_limit(limit: Option<f64>) -> Result<()> {
    if limit.is_some_and(f64::is_nan) {
        return Err(Error::InvalidArgument("the cost limit must not be NaN".into()));
    }
    Ok(())
}

/// Fails unless there are as many `pairs` as callers rely on. One can be missing only if its cost
/// changed after it was checked.
fn all_pairs(
    pairs: Vec<(usize, usize)>,
    method: Method,
    shape: (usize, usize),
) -> Result<Vec<(usize, usize)>> {
    if pairs.len() == method.pair_count(shape) { Ok(pairs) } else { Err(Error::InputChanged) }
}

fn check_finite(context: Context, matrix: ArrayView2<f64>, place: Place) -> Result<()> {
    let by_memory = if matrix.t().is_standard_layout() { matrix.t() } else { matrix.view() };
    let bands = by_memory.axis_chunks_iter(Axis(0), (1usize << 16).div_ceil(by_memory.ncols()));
    let context = context.for_work(0.3 * matrix.len() as f64);
    context.for_each(bands, |(): &mut (), band| {
        if dispatch!(context.backend, |_simd| band.fold(true, |all, x| all & x.is_finite())) {
            return Ok(());
        }
        let first = matrix.indexed_iter().find(|(_, value)| !value.is_finite());
        first.map_or(Ok(()), |((row, column), _)| Err(Error::NotFinite { place, row, column }))
    })
}
