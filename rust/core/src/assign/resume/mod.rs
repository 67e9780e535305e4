//! For a matching by passes: going on from an earlier solution, after the graph has gained edges.

pub(super) mod highest;

use super::auction::bidding::Round;
use super::auction::schedule::{Auction, SCALING, spread};
use super::costs::graph::Graph;
use super::costs::{Costs, Edge};
use super::floats::power_of_two_under;
use super::paths::{Paths, Start, patience};
use super::state::{NO_ROW, State};
use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::collect;
use crate::tuning::{self, MOST_AUCTIONS, MOST_OVERRUNS};

/// The optimum of `graph`, from a `state` in which each matched row has a cheapest column. Free
/// columns may have any price, though none above zero unless all columns must be matched.
pub(crate) fn resume(context: Context, graph: &Graph, state: State) -> Result<State> {
    let mut paths = Paths::start(context.phase(0.0, 0.2), graph, state, Start::Cold)?;
    let free = paths.state.free_rows()?.len();
    let is_done = !context
        .choose(Stage::Restart, tuning::auction_goes_first(free, graph.shape().0))
        && paths.search(context.phase(0.2, 0.3), Some(2.0 * patience(graph)))?;
    let state =
        if is_done { paths.state } else { finish_by_auctions(context.phase(0.3, 1.0), paths)? };
    let is_underpriced = |(&owner, &price): (&usize, &f64)| owner == NO_ROW && price < 0.0;
    if state.owners.iter().zip(&state.prices).any(is_underpriced) {
        return raise_free_columns(context.without_progress(), graph, state);
    }
    Ok(state)
}

/// Matches the free rows of `paths`. An auction's prices are only nearly right, so the searches
/// start again from them, and if they are still long, the auction goes on with finer bids.
fn finish_by_auctions(mut context: Context, mut paths: Paths<Graph>) -> Result<State> {
    let (graph, rows) = (paths.costs, paths.costs.shape().0);
    let Some(lists) = &paths.lists else { return paths.finish(context) };
    context.note(Stage::Restart);
    let largest_step = paths.state.largest_step();
    let round = Round {
        epsilon: power_of_two_under(spread(lists, &paths.state)?.min(largest_step) / 16.0),
        largest_step,
        most_bids: 16 * rows,
        most_lists: usize::MAX,
        spare_rows: tuning::rows_left_by_auction(rows),
    };
    let mut auction =
        Auction { round, overruns_left: MOST_OVERRUNS, coarsest: graph.largest() / 8.0 };
    let mut finest = round.epsilon / SCALING;
    for attempt in 0..MOST_AUCTIONS {
        let Paths { lists: Some(lists), state, .. } = &mut paths else { break };
        finest /= SCALING.powi(3);
        auction.run(context, lists, state, finest)?;
        // By now the prices have come most of their way, and coarser bids would only spoil them.
        auction.coarsest = 0.0;
        let patience = f64::from(16 << attempt) * patience(graph);
        if auction.is_given_up() || paths.search(context.phase(0.3, 0.5), Some(patience))? {
            break;
        }
        context = context.phase(0.5, 1.0);
    }
    paths.finish(context)
}

/// A column may stay free only at the price zero. Seen from the columns, that is a problem in which
/// each may stay unmatched at no cost, and the rows' duals are the prices.
fn raise_free_columns(context: Context, graph: &Graph, mut state: State) -> Result<State> {
    context.note(Stage::FromColumns);
    let duals = collect((0..state.choices.len()).map(|row| state.dual(row)))?;
    let mut mirror = State { exit: 0.0, ..State::new(state.prices.len(), duals)? };
    for (column, &row) in state.owners.iter().enumerate() {
        if row != NO_ROW {
            mirror.take(column, Edge { column: row, cost: state.choices[row].cost });
        } else if state.prices[column] == 0.0 {
            mirror.choices[column].cost = 0.0;
        }
    }
    let mirror = Paths::solve(context, &graph.transposed(context)?, mirror, Start::Cold)?;
    for (column, &Edge { column: row, cost }) in mirror.choices.iter().enumerate() {
        (state.prices[column], state.owners[column]) = (mirror.dual(column).min(0.0), row);
        if row != NO_ROW {
            state.choices[row] = Edge { column, cost };
        }
    }
    Ok(state)
}
