//! The optimal assignment, by Jonker and Volgenant's shortest augmenting paths.
//!
//! Each column has a *price*, and a cost minus its column's price is a *reduced* cost. Every
//! matched row holds a column of its least reduced cost, which proves the final matching optimal.
//! The searches in `paths` keep that true from any starting prices, but they are short only if
//! those are nearly right. This module chooses the start:
//!
//! ```text
//! the rows' cheapest columns all differ  ->  done
//! most costs have one value              ->  the sparse problem under that plateau
//! many ties, or rows may stay unmatched  ->  prices of zero
//! all rows want the same few columns     ->  the prices of a sample
//! anything else                          ->  each column's least cost, or zero in a rectangle
//!     and if the searches grow long      ->  the prices of a sample, or of an auction
//! ```

use super::costs::{Costs, Edge};
use super::padded::Padded;
use super::paths::Paths;
use super::plan::Start;
use super::state::{NO_ROW, State};
use super::{Solution, plan, plateau, restart, sample, ties};
use crate::error::{Error, Result};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::reserve;

/// `rows[i] + columns[j]` is at most the cost of `(i, j)`, and all of them sum to the total.
pub(crate) struct Duals {
    pub rows: Vec<f64>,
    pub columns: Vec<f64>,
}

/// There must be no more rows than columns. A row pays `exit` to take no column.
pub(super) fn solve(context: Context, costs: &impl Costs, exit: f64) -> Result<Solution> {
    let solution = from_best_start(context, costs, exit)?;
    // Refining relies on both of these, and only costs that have changed can break either.
    let is_complete = exit < f64::INFINITY || solution.choices.iter().all(Edge::is_some);
    let mut duals = solution.duals.iter().flat_map(|duals| duals.rows.iter().chain(&duals.columns));
    if is_complete && duals.all(|dual| dual.is_finite()) {
        Ok(solution)
    } else {
        Err(Error::InputChanged)
    }
}

fn from_best_start(context: Context, costs: &impl Costs, exit: f64) -> Result<Solution> {
    let mut state = State::unpriced(costs.shape(), exit)?;
    let minima = costs.minima();
    let matched = state.take_minima(minima, |_| true);
    if matched == costs.shape().0 {
        return state.into_solution();
    }
    let probe = plan::probe(context, costs, exit);
    if let Some(level) = probe.plateau {
        state = State { exit, ..plateau::match_rows(context, costs, level)? };
        if !state.choices.contains(&Edge::NONE) {
            return Ok(Solution { plateau: Some(level), ..state.into_solution()? });
        }
    }
    if exit < f64::INFINITY {
        // Any column may stay free, and those that do must have the price zero.
        return Paths::solve(context, costs, state, Start::Cold)?.into_solution();
    } else if probe.is_tied {
        return ties::match_rows(context, costs, state)?.into_solution();
    }
    let is_crowded = plan::is_crowded(context, costs, matched)?;
    if is_crowded {
        context.note(Stage::Crowded);
        if let Some(solution) = from_sample(context, costs)? {
            return Ok(solution);
        }
    }
    if state.fills_columns() {
        let reduced = by_columns(costs)?;
        if plan::prices_by_columns(context, costs, &reduced.prices, matched)? {
            state = reduced;
        }
    }
    let mut paths = Paths::start(context.phase(0.0, 0.3), costs, state, Start::Cold)?;
    if paths.search(context.phase(0.3, 0.5), Some(plan::patience(costs)))? {
        return paths.state.into_solution();
    }
    let context = context.phase(0.5, 1.0);
    if !is_crowded
        && plan::restarts_from_sample(context, &paths)
        && let Some(solution) = from_sample(context, costs)?
    {
        return Ok(solution);
    }
    from_auction(context, paths)
}

/// Goes on from an auction's prices, where that is possible.
fn from_auction<C: Costs>(context: Context, mut paths: Paths<C>) -> Result<Solution> {
    let (costs, quiet) = (paths.costs, context.without_progress());
    let Some(lists) = &mut paths.lists else { return paths.finish(context)?.into_solution() };
    if paths.state.fills_columns() {
        restart::by_auction(quiet, lists, &mut paths.state)?;
    } else if plan::can_pad(costs) {
        // An auction can leave a column free at a low price, which only a square can put right.
        drop(paths);
        let padded = Padded::new(context, costs, costs.shape().1)?;
        let state = State::new(costs.shape().1, padded.starting_prices()?)?;
        let mut paths = Paths::start(quiet, &padded, state, Start::Cold)?;
        if let Some(lists) = &mut paths.lists {
            restart::by_auction(quiet, lists, &mut paths.state)?;
        }
        return padded.unpad(paths.finish(context)?).into_solution();
    }
    paths.finish(context)?.into_solution()
}

/// Prices each column at its least cost, which evens out columns that every row wants.
fn by_columns(costs: &impl Costs) -> Result<State> {
    let minima = costs.minima();
    if minima.columns.contains(&f64::INFINITY) {
        return Err(Error::Infeasible);
    }
    let mut state = State::unpriced(costs.shape(), f64::INFINITY)?;
    state.prices.copy_from_slice(&minima.columns);
    state.take_minima(minima, |edge| edge.cost <= minima.columns[edge.column]);
    Ok(state)
}

/// Solves from the prices of a sample, unless it has none that will do.
fn from_sample(context: Context, costs: &impl Costs) -> Result<Option<Solution>> {
    let Some(prices) = sample::prices(context.without_progress(), costs)? else { return Ok(None) };
    let mut state = Paths::solve(
        context.phase(0.0, 0.9),
        costs,
        State::new(costs.shape().0, prices)?,
        Start::Sampled,
    )?;
    let largest = state.prices.iter().fold(0.0, |largest: f64, price| largest.max(price.abs()));
    if !state.fills_columns() {
        state = free_the_right_columns(context.phase(0.9, 1.0), costs, state)?;
    }
    // A sample may have needed far dearer pairs than the whole does. Its prices would then have
    // hidden the costs that matter in their rounding errors.
    let total: f64 = state.choices.iter().map(|edge| edge.cost.abs()).sum();
    (largest <= 4.0 * total).then(|| state.into_solution()).transpose()
}

/// The optimum of a rectangle leaves only columns of the highest price free, and that is zero. For
/// each other free column, this adds a row of zeros, whose path frees the right column instead.
fn free_the_right_columns(context: Context, costs: &impl Costs, mut state: State) -> Result<State> {
    let mut rows = state.prices.len();
    for (price, &owner) in state.prices.iter_mut().zip(&state.owners) {
        if owner == NO_ROW && *price == 0.0 {
            // It is rightly free. This price puts it out of every path's reach, until `unpad`.
            (*price, rows) = (f64::NEG_INFINITY, rows - 1);
        }
    }
    let padded = Padded::new(context, costs, rows)?;
    reserve(&mut state.choices, rows - costs.shape().0)?;
    state.choices.resize(rows, Edge::NONE);
    Ok(padded.unpad(Paths::solve(context, &padded, state, Start::Sampled)?))
}
