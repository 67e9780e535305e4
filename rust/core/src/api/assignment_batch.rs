//! Assignment on many matrices at once.

use ndarray::{ArrayView3, Axis};

use super::assignment::{AssignmentOptions, Goal, check_limit};
use super::cost::{CostBatch, CostView};
use crate::assign::Lanes;
use crate::error::{Error, Result};
use crate::input::Real;
use crate::input::batch_pair::{Items, for_each_range};
use crate::kernel::simd::DOUBLES;
use crate::runtime::context::Context;
use crate::runtime::memory::{filled, filled_table};
use crate::tuning::assignment_nanoseconds;

/// [`linear_sum_assignment`](crate::linear_sum_assignment) for each of many matrices, on all threads.
///
/// Very small matrices of floats are solved several times as quickly if they are one array.
///
/// ```
/// use corrindex::{Goal, linear_sum_assignment_batch};
/// use ndarray::array;
///
/// let list = [array![[2.0, 1.0], [1.0, 2.0]], array![[5.0, 3.0]]];
/// let pairs = linear_sum_assignment_batch(&list, Goal::Minimize)?;
/// assert_eq!(pairs, [vec![(0, 1), (1, 0)], vec![(0, 1)]]);
///
/// let stack = array![[[0.0f32, 1.0]], [[1.0, 0.0]]];
/// assert_eq!(linear_sum_assignment_batch(&stack, Goal::Minimize)?, [[(0, 0)], [(0, 1)]]);
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// [`Error::InBatch`], with the error of the first matrix that has one.
pub fn linear_sum_assignment_batch(
    matrices: impl CostBatch,
    options: impl Into<AssignmentOptions>,
) -> Result<Vec<Vec<(usize, usize)>>> {
    Context::new()?.linear_sum_assignment_batch(matrices, options)
}

impl Context<'_> {
    /// See [`linear_sum_assignment_batch`].
    pub fn linear_sum_assignment_batch(
        self,
        matrices: impl CostBatch,
        options: impl Into<AssignmentOptions>,
    ) -> Result<Vec<Vec<(usize, usize)>>> {
        matrices.solve(self, options.into())
    }

    /// [`linear_sum_assignment_batch`] for a list of views, which is not copied.
    #[doc(hidden)]
    pub fn listed_assignment(
        self,
        matrices: &[CostView],
        goal: Goal,
        limit: Option<f64>,
    ) -> Result<Vec<Vec<(usize, usize)>>> {
        check_limit(limit)?;
        let entries =
            matrices.iter().map(CostView::dim).map(|(rows, columns)| rows as f64 * columns as f64);
        let mean_entries = entries.sum::<f64>() / matrices.len() as f64;
        let work =
            Items { count: matrices.len(), nanoseconds_each: assignment_nanoseconds(mean_entries) };
        let mut all_pairs = filled(Vec::new(), matrices.len())?;
        for_each_range(self, work, &mut all_pairs, |(): &mut (), context, items, out| {
            for (item, pairs) in items.zip(out) {
                let solved = context.for_item(item == 0).solve_view(matrices[item], goal, limit);
                *pairs = solved.map_err(|error| in_item(item, error))?;
            }
            // The pairs of tiny matrices are allocated in a way that cannot report failure.
            context.check_memory()
        })?;
        Ok(all_pairs)
    }

    /// The pairs that [`Context::linear_sum_assignment`] finds for each matrix of a `stack` of `f32` or `f64`,
    /// in turn. Every matrix has as many as its shorter side. On very small matrices this is several
    /// times as quick as [`Context::listed_assignment`].
    ///
    /// ```
    /// let stack = ndarray::array![[[0.0f32, 1.0]], [[1.0, 0.0]]];
    /// let pairs = corrindex::Context::new()?.stacked_assignment(stack.view(), corrindex::Goal::Minimize)?;
    /// assert_eq!(pairs, [(0, 0), (0, 1)]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    #[doc(hidden)]
    pub fn stacked_assignment<T: Real>(
        self,
        stack: ArrayView3<T>,
        goal: Goal,
    ) -> Result<Vec<(usize, usize)>> {
        let (count, rows, columns) = stack.dim();
        let each = rows.min(columns);
        let mut pairs = filled_table((0, 0), count, each)?;
        let work =
            Items { count, nanoseconds_each: assignment_nanoseconds(rows as f64 * columns as f64) };
        for_each_range(
            self,
            work,
            &mut pairs,
            |lanes: &mut Option<Lanes>, context, items, out| {
                if lanes.is_none() {
                    *lanes = Lanes::new((rows, columns))?;
                }
                for (first, out) in items.step_by(DOUBLES).zip(out.chunks_mut(DOUBLES * each)) {
                    let group = stack.slice_axis(Axis(0), (first..first + out.len() / each).into());
                    let is_solved = match lanes {
                        Some(lanes) if group.dim().0 == DOUBLES => {
                            lanes.solve(context, group, goal.sign(), out)
                        }
                        _ => [false; DOUBLES],
                    };
                    for (at, out) in
                        out.chunks_mut(each).enumerate().filter(|(at, _)| !is_solved[*at])
                    {
                        let (item, matrix) = (first + at, group.index_axis(Axis(0), at));
                        let solved = context.for_item(item == 0).solve_floats(matrix, goal, None);
                        out.copy_from_slice(&solved.map_err(|error| in_item(item, error))?);
                    }
                }
                Ok(())
            },
        )?;
        Ok(pairs)
    }
}

fn in_item(item: usize, error: Error) -> Error {
    error.within(|source| Error::InBatch { index: vec![item], source })
}
