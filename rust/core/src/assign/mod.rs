//! The linear sum assignment problem: each row takes a column of its own, at the least total cost.
//!
//! It is solved by shortest augmenting paths, after R. Jonker and A. Volgenant, "A shortest
//! augmenting path algorithm for dense and sparse linear assignment problems", Computing 38 (1987).
//! Each column has a *price*, and a cost minus its column's price is a *reduced* cost. Every matched
//! row holds a column of its least reduced cost, which proves the final matching optimal. A search
//! keeps that true from any starting prices, but it is short only if those are nearly right.
//!
//! There are no more rows than columns. A row may take no column at a cost called the *exit*. That is
//! the caller's limit, or infinite if every row must take a column.
//!
//! The steps follow in this file, from [`solve_matrix`] on, in the order in which they run. Each
//! either finishes the problem or goes on to the next. Steps 3, 5 and 6 finish it by putting a smaller
//! or simpler problem through the later steps:
//!
//! ```text
//! 1. the matrix is tiny                  ->  solve it in registers                  tiny
//! 2. otherwise                           ->  check it, and find the rows' minima    costs
//! 3. many lines are dummies              ->  solve the others alone                 start/dummies
//! 4. the rows' cheapest columns differ   ->  they are the answer
//! 5. most costs have one value           ->  solve with that value as the exit      start/plateau
//! 6. there is an exit                    ->  search with it, or cap the costs       costs/capped
//! 7. every row must take a column        ->  choose prices, and search              start, paths
//! 8. the searches grow long              ->  start again from better prices         start, auction
//! 9. huge costs hid the others           ->  subtract the duals, and solve again    refine
//! ```
//!
//! A *line* is a row or a column, and a *dummy* is a line of one value. The *duals* are the prices and
//! each row's least reduced cost. Searches that outlast their *patience*, an amount of work, are given
//! up. `context.phase` only says which part of the call's progress a step makes.
//!
//! From step 4 on, the costs are seen only through [`Costs`], so sparse and integer costs join there,
//! by way of `entries`. That also has the other methods. `across` solves a batch of tiny matrices.
//! `resume` goes on from an earlier solution once more costs are known, for a matching that computes
//! only the costs it needs.
//!
//! A dense matrix is read where it lies, as a copy would double its memory. A Python caller's other
//! threads can then write to it after it has been checked. The answer may be anything, but no
//! solver may panic or run for ever. So a cost is checked again wherever it is kept, a loop that
//! relies on the costs to end has a bound of its own, and either fails with `Error::InputChanged`.

mod across;
mod auction;
mod costs;
mod entries;
mod floats;
mod greedy;
mod method;
mod paths;
mod refine;
mod resume;
mod solution;
mod start;
mod state;
mod subsets;
#[cfg(test)]
mod tests;
mod tiny;

pub(crate) use across::Lanes;
pub(crate) use costs::feasible::{check_feasible, leftovers};
pub(crate) use costs::graph::Graph;
pub(crate) use costs::table::Table;
pub(crate) use costs::{Costs, Edge, Minima, Ties};
pub(crate) use entries::{solve, solve_floats, solve_integers, sweep};
pub(crate) use floats::{HARMLESS_RATIO, from_ordered_bits, ordered_bits};
pub(crate) use greedy::{FreeColumns, solve as solve_greedily};
pub use method::Method;
use ndarray::ArrayView2;
pub(crate) use resume::highest::raise_prices;
pub(crate) use resume::resume;
pub(crate) use solution::{Duals, Solution};
pub(crate) use start::plateau::pair_leftovers;
pub(crate) use start::probe::Vote;
pub(crate) use state::State;
pub(crate) use subsets::{Optima, Subsets};
pub(crate) use tiny::solve_tiny;

use self::costs::capped::Capped;
use self::paths::{Paths, Start, patience};
use self::refine::Refinement;
use self::start::dummies::RealLines;
use self::start::plateau::{Leftovers, Plateau};
use self::start::probe::TieSample;
use self::start::sample::Sample;
use self::start::{columns, probe, restart, ties};
use crate::error::{Error, Result};
use crate::input::Real;
use crate::runtime::context::{Context, Stage};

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

/// Step 3. The solution's duals may be those of a lower exit.
pub(crate) fn solve_table(
    context: Context,
    table: &Table<impl Real>,
    exit: f64,
) -> Result<Solution> {
    if let Some(real_lines) = RealLines::of(context, table, exit)? {
        let real_table = real_lines.table(context)?;
        let real_exit = real_table.exit(exit.is_finite().then_some(exit));
        let solution = solve_table(context, &real_table, real_exit)?;
        return real_lines.with_dummies(context, table, exit, solution);
    }
    let exit = table.lowered_exit(context, exit)?;
    optimum(context, table, exit, Refinement::Floats { smallest: table.smallest() })
}

/// Steps 4 to 9.
fn optimum(
    context: Context,
    costs: &impl Costs,
    exit: f64,
    refinement: Refinement,
) -> Result<Solution> {
    // Step 4: each row takes its cheapest column, unless another has it already.
    let mut state = State::unpriced(costs.shape(), exit)?;
    let matched = state.take_minima(costs.minima(), |_| true);
    let free_rows = costs.shape().0 - matched;
    if free_rows == 0 {
        return refined(context, costs, state, refinement);
    }
    // A search reads at least its own row and a rival's.
    costs.expect_reads(context, 2 * free_rows)?;

    // Step 5. Large integers may look like a plateau only because they were rounded.
    let ties = probe::sample_ties(context, costs, exit);
    if let Some(level) = ties.plateau.filter(|&level| refinement.is_exact(level)) {
        match by_plateau(context, costs, level, refinement)? {
            Leftovers::Paired(solution) => return Ok(solution),
            Leftovers::Blocked(partial) => state = State { exit, ..partial },
            Leftovers::Unpriced => {}
        }
    }

    // Steps 6 to 8, and then step 9.
    let state = if exit < f64::INFINITY {
        match_or_exit(context, costs, state, &ties, matched)?
    } else {
        match_all_rows(context, costs, state, &ties, matched)?
    };
    refined(context, costs, state, refinement)
}

/// Step 5. Most costs have one `level`, so a row can nearly always get a column for that much, and
/// it hardly matters which. Only the cheaper pairs need solving, with the level as the exit. The rows
/// that take the exit are then given the columns that are left.
fn by_plateau(
    context: Context,
    costs: &impl Costs,
    level: f64,
    refinement: Refinement,
) -> Result<Leftovers> {
    context.note(Stage::Plateau);
    let exit = match refinement {
        Refinement::Floats { .. } => costs.lowered(context, level)?,
        Refinement::None | Refinement::Integers { .. } => level,
    };
    let mut state = State::unpriced(costs.shape(), exit)?;
    let matched = state.take_minima(costs.minima(), |_| true);
    let ties = probe::sample_ties(context, costs, exit);
    let state = match_or_exit(context, costs, state, &ties, matched)?;
    let under = refined(context, costs, state, refinement)?;
    Plateau { level, exit }.complete(context, costs, under)
}

/// Step 6. In `state`, this many rows are `matched` with their cheapest columns or have taken the exit.
fn match_or_exit(
    context: Context,
    costs: &impl Costs,
    state: State,
    ties: &TieSample,
    matched: usize,
) -> Result<State> {
    // An exit ends searches early. But any column may then stay free, so prices must start at zero.
    if !probe::can_sample(context, costs) {
        return Paths::solve(context, costs, state, Start::Cold);
    }
    let (exit, mut needs_sample) = (state.exit, false);
    if !ties.is_exit_loose && !probe::is_crowded(context, costs, matched)? {
        let mut paths = Paths::start(context.phase(0.0, 0.3), costs, state, Start::Cold)?;
        if paths.search_while_quick(context.phase(0.3, 0.5))? {
            return Ok(paths.state);
        }
        needs_sample = probe::restarts_from_sample(context, &paths);
    }

    // Capped costs have the same optimum, and every row takes a column, so any start will do.
    let (context, capped) = (context.phase(0.5, 1.0), Capped::new(context, costs, exit)?);
    if needs_sample && let Some(state) = from_sample(context, &capped)? {
        return Ok(capped.uncap(state));
    }
    let mut state = State::unpriced(costs.shape(), f64::INFINITY)?;
    let matched = state.take_minima(capped.minima(), |_| true);
    Ok(capped.uncap(match_all_rows(context, &capped, state, ties, matched)?))
}

/// Steps 7 and 8. In `state`, this many rows are `matched` with their cheapest columns.
fn match_all_rows(
    context: Context,
    costs: &impl Costs,
    mut state: State,
    ties: &TieSample,
    matched: usize,
) -> Result<State> {
    if ties.is_tied {
        return ties::match_rows(context, costs, state);
    }
    // Step 7: the prices of a sample if all rows want the same few columns. Else each column's least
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

    // Step 8: the prices of a sample, or of an auction.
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
    let duals = match optimum(quiet, &sample.table(quiet)?, costs.cap(), Refinement::None) {
        // Forbidden pairs can leave a sample without an assignment, although the whole has one.
        Err(Error::Infeasible) => return Ok(None),
        solution => solution?.duals.expect("it was not refined"),
    };
    sample.extend(context, costs, duals)
}

/// Step 9. Every row of `state` must be done.
fn refined(
    context: Context,
    costs: &impl Costs,
    state: State,
    refinement: Refinement,
) -> Result<Solution> {
    let exit = state.exit;
    let rough = state.into_solution()?.checked(exit)?;
    refinement.apply(context, costs, exit, rough, |context, graph| {
        optimum(context, graph, f64::INFINITY, Refinement::None)
    })
}
