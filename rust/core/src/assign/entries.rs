//! The ways into the solver for callers that bring no plain matrix of floats, or want another method.

use ndarray::ArrayView2;

use super::costs::Costs;
use super::greedy::bands::Bands;
use super::greedy::listed::Listed;
use super::method::Method;
use super::refine::{Refinement, Remainder};
use super::solution::Solution;
use super::{auction, greedy, optimum};
use crate::error::Result;
use crate::runtime::context::Context;
use crate::runtime::memory::collect;

/// The optimum of floating-point costs, of which none but zero is smaller than `smallest`. It has no
/// duals if huge costs hid the others.
pub(crate) fn solve_floats(
    context: Context,
    costs: &impl Costs,
    exit: f64,
    smallest: f64,
) -> Result<Solution> {
    optimum(context, costs, exit, Refinement::Floats { smallest })
}

/// The optimum of integers, which `costs` holds rounded.
pub(crate) fn solve_integers(
    context: Context,
    costs: &impl Costs,
    exit: f64,
    remainder: Remainder,
) -> Result<Solution> {
    optimum(context, costs, exit, Refinement::Integers { remainder })
}

/// Pairs the rows by any `method`, with no refining. `costs` must be oriented as
/// [`Method::transposes`] says. A row takes the `exit` on a tie.
pub(crate) fn solve(
    context: Context,
    costs: &impl Costs,
    method: Method,
    exit: f64,
) -> Result<Solution> {
    let (rows, columns) = costs.shape();
    let choices = match method {
        Method::Optimal => return optimum(context, costs, exit, Refinement::None),
        _ if rows == 0 || columns == 0 => Vec::new(),
        Method::Greedy | Method::GreedyReverse | Method::GreedyGlobal => {
            greedy::solve(context, &mut Listed::new(context, costs)?, method)?
        }
        Method::ColumnMax => collect(costs.minima().rows.iter().copied())?,
        Method::Auction => auction::approximate::solve(context, costs, exit)?,
    };
    Ok(Solution::of(choices))
}

/// The pairs of [`Method::Greedy`] or [`Method::GreedyReverse`] for a finite `similarity`, in
/// ascending order. It needs no table, as it reads only the rows that are still free.
pub(crate) fn sweep(
    context: Context,
    similarity: ArrayView2<f64>,
    method: Method,
) -> Result<Vec<(usize, usize)>> {
    let choices = greedy::solve(context, &mut Bands::new(similarity)?, method)?;
    Solution::of(choices).pairs(method.transposes(similarity.dim()))
}
