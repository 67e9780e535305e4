//! The linear sum assignment problem: each row takes a column of its own, at the least total cost.
//!
//! It is solved by shortest augmenting paths, after R. Jonker and A. Volgenant, "A shortest
//! augmenting path algorithm for dense and sparse linear assignment problems", Computing 38 (1987).
//! Each column has a *price*, and a cost minus its column's price is a *reduced* cost. Every matched
//! row holds a column of its least reduced cost, which proves the final matching optimal. A search
//! keeps that true from any starting prices, but it is short only if those are nearly right.
//!
//! There are no more rows than columns. A row may take no column at a cost called the *exit*, which
//! is infinite if it must take one. The steps are in this file, in the order in which they run:
//!
//! ```text
//! 1. the matrix is tiny                  ->  solve it in registers                  tiny
//! 2. otherwise                           ->  check it, and find the rows' minima    costs
//! 3. many lines are dummies              ->  solve the others alone                 start/dummies
//! 4. the rows' cheapest columns differ   ->  they are the answer
//! 5. most costs have one value           ->  solve what lies under that plateau     start/plateau
//! 6. otherwise                           ->  choose prices, and search              start, paths
//!    (among many ties, prices of zero)                                              start/ties
//! 7. the searches grow long              ->  start again from better prices         start, auction
//! 8. huge costs hid the others           ->  subtract the duals, and solve again    refine
//! ```
//!
//! A *line* is a row or a column, and a *dummy* is a line of one value. The *duals* are the prices and
//! each row's least reduced cost. Searches that outlast their *patience*, an amount of work, are given
//! up. `context.phase` only says which part of the call's progress a step makes.
//!
//! Start reading at [`solve_matrix`], which calls `solve_table` and then `optimum`. Step 8 is defined
//! at the top of that, as every way out of it ends there. Sparse and integer costs enter later on.
//! From step 3 on, the costs are seen only through [`Costs`], so dense and sparse ones share the code.
//! The other methods come last. `across` serves a batch, and `resume` a matching by passes.
//!
//! A dense matrix is read where it lies, as a copy would double its memory. A Python caller's other
//! threads can then write to it after it has been checked. The answer may be anything, but no
//! solver may panic or run for ever. So a cost is checked again wherever it is kept, a loop that
//! relies on the costs to end has a bound of its own, and either fails with `Error::InputChanged`.

mod across;
mod auction;
mod costs;
mod floats;
mod greedy;
mod method;
mod paths;
mod refine;
mod resume;
mod solution;
mod start;
mod state;
#[cfg(test)]
mod tests;
mod tiny;

pub(crate) use across::Lanes;
pub(crate) use costs::feasible::{check_feasible, leftovers};
pub(crate) use costs::graph::Graph;
pub(crate) use costs::table::Table;
pub(crate) use costs::{Costs, Edge, Minima, Ties};
pub(crate) use floats::{HARMLESS_RATIO, from_ordered_bits, ordered_bits};
pub(crate) use greedy::{FreeColumns, solve as solve_greedily};
pub use method::Method;
use ndarray::ArrayView2;
pub(crate) use resume::highest::raise_prices;
pub(crate) use resume::resume;
pub(crate) use solution::{Duals, Solution};
pub(crate) use start::probe::Vote;
pub(crate) use state::State;
pub(crate) use tiny::solve_tiny;

use self::costs::capped::Capped;
use self::greedy::bands::Bands;
use self::greedy::listed::Listed;
use self::paths::{Paths, Start, patience};
use self::refine::{Refinement, Remainder};
use self::start::dummies::RealLines;
use self::start::plateau::{Leftovers, Plateau};
use self::start::probe::TieSample;
use self::start::sample::Sample;
use self::start::{columns, probe, restart, ties};
use crate::error::{Error, Result};
use crate::input::Real;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::collect;
use crate::tuning::PATIENCE_UNDER_LIMIT;

/// Steps 1 and 2. The pairs `(row, column)`, in ascending order, with the least total of `matrix`
/// times `sign`. It may have any shape. With a `limit`, only pairs that are better than it are made.
pub(crate) fn solve_matrix(
    context: Context,
    matrix: ArrayView2<impl Real>,
    sign: f64,
    limit: Option<f64>,
) -> Result<Vec<(usize, usize)>> {
    if let Some(pairs) = solve_tiny(context, matrix, sign, limit) {
        return Ok(pairs);
    }
    // A square in column order has the same optimum transposed, and its rows are then contiguous.
    let is_square_by_columns = matrix.is_square() && matrix.t().is_standard_layout();
    let transposed = Method::Optimal.transposes(matrix.dim()) || is_square_by_columns;
    let table = Table::new(context, matrix, sign, transposed)?;
    solve_table(context, &table, table.exit(limit))?.pairs(transposed)
}

/// Step 3.
pub(crate) fn solve_table(
    context: Context,
    table: &Table<impl Real>,
    exit: f64,
) -> Result<Solution> {
    if exit == f64::INFINITY
        && let Some(real_lines) = RealLines::of(context, table)?
    {
        let solution = solve_table(context, &real_lines.table(context)?, exit)?;
        return real_lines.with_dummies(context, table, solution);
    }
    solve_floats(context, table, exit, table.smallest())
}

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

/// Steps 4 to 8.
fn optimum(
    context: Context,
    costs: &impl Costs,
    exit: f64,
    refinement: Refinement,
) -> Result<Solution> {
    let refined = |state: State| {
        let exit = state.exit;
        let rough = state.into_solution()?.checked(exit)?;
        refinement.apply(context, costs, exit, rough, |context, graph| {
            optimum(context, graph, f64::INFINITY, Refinement::None)
        })
    };

    // Step 4: each row takes its cheapest column, unless another has it already.
    let mut state = State::unpriced(costs.shape(), exit)?;
    let matched = state.take_minima(costs.minima(), |_| true);
    let free_rows = costs.shape().0 - matched;
    if free_rows == 0 {
        return refined(state);
    }
    // A search reads at least its own row and a rival's.
    costs.expect_reads(context, 2 * free_rows)?;

    // Step 5. Large integers may look like a plateau only because they were rounded.
    let tie_sample = probe::sample_ties(context, costs, exit);
    if let Some(level) = tie_sample.plateau.filter(|&level| refinement.is_exact(level)) {
        let plateau = match refinement {
            Refinement::Floats { .. } => Plateau { level, exit: costs.lowered(context, level)? },
            _ => Plateau { level, exit: level },
        };
        let under = refined(plateau.solve_under(context, costs)?)?;
        match plateau.complete(context, costs, under)? {
            Leftovers::Paired(solution) => return Ok(solution),
            Leftovers::Blocked(partial) => state = State { exit, ..partial },
            Leftovers::Unpriced => {}
        }
    }

    // Steps 6 and 7, then step 8.
    refined(if exit < f64::INFINITY {
        match_or_exit(context, costs, state, &tie_sample, matched)?
    } else {
        match_all_rows(context, costs, state, &tie_sample, matched)?
    })
}

/// Steps 6 and 7, where rows may stay unmatched. In `state`, this many rows are `matched` with their
/// cheapest columns or have taken the exit.
fn match_or_exit(
    context: Context,
    costs: &impl Costs,
    state: State,
    tie_sample: &TieSample,
    matched: usize,
) -> Result<State> {
    // Step 6: any column may stay free, and those that do must have the price zero.
    let (exit, can_restart) = (state.exit, probe::can_sample(context, costs));
    if !probe::is_crowded(context, costs, matched)? {
        // A limit that changes little leaves the searches as long as they are without one.
        let factor = if tie_sample.is_limit_loose { 1.0 } else { PATIENCE_UNDER_LIMIT };
        let mut paths = Paths::start(context.phase(0.0, 0.3), costs, state, Start::Cold)?;
        let patience = can_restart.then(|| factor * patience(costs));
        if paths.search(context.phase(0.3, 0.5), patience)? {
            return Ok(paths.state);
        }
    }

    // Step 7: other prices need a problem in which every row is matched.
    let capped = Capped::new(context, costs, exit)?;
    let mut state = State::unpriced(costs.shape(), f64::INFINITY)?;
    let matched = state.take_minima(capped.minima(), |_| true);
    Ok(capped.uncap(match_all_rows(context.phase(0.5, 1.0), &capped, state, tie_sample, matched)?))
}

/// Steps 6 and 7, where every row must take a column. In `state`, this many rows are `matched` with
/// their cheapest columns.
fn match_all_rows(
    context: Context,
    costs: &impl Costs,
    mut state: State,
    tie_sample: &TieSample,
    matched: usize,
) -> Result<State> {
    if tie_sample.is_tied {
        return ties::match_rows(context, costs, state);
    }
    // Step 6: the prices of a sample if all rows want the same few columns. Else each column's least
    // cost, or zero in a rectangle.
    let is_crowded = probe::is_crowded(context, costs, matched)?;
    if is_crowded {
        context.note(Stage::Crowded);
        if let Some(state) = from_sample(context, costs)? {
            return Ok(state);
        }
    }
    if state.fills_columns() {
        let reduced = columns::reduce(costs)?;
        if probe::prices_by_columns(context, costs, &reduced.prices, matched)? {
            state = reduced;
        }
    }
    let mut paths = Paths::start(context.phase(0.0, 0.3), costs, state, Start::Cold)?;
    if paths.search(context.phase(0.3, 0.5), Some(patience(costs)))? {
        return Ok(paths.state);
    }

    // Step 7: the prices of a sample, or of an auction.
    let context = context.phase(0.5, 1.0);
    if !is_crowded
        && probe::restarts_from_sample(context, &paths)
        && let Some(state) = from_sample(context, costs)?
    {
        return Ok(state);
    }
    restart::finish(context, paths)
}

/// Solves a sample of the `costs`, and then all of them from its prices, unless those will not do.
fn from_sample(context: Context, costs: &impl Costs) -> Result<Option<State>> {
    let quiet = context.without_progress();
    let sample = Sample::draw(quiet, costs)?;
    let duals = match optimum(quiet, &sample.table(quiet)?, f64::INFINITY, Refinement::None) {
        // Forbidden pairs can leave a sample without an assignment, although the whole has one.
        Err(Error::Infeasible) => return Ok(None),
        solution => solution?.duals.expect("it was not refined"),
    };
    sample.extend(context, costs, duals)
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
