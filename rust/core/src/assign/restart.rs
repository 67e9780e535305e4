//! Better prices to start again from, found by an auction over the lists.

use super::bidding::{Round, reduce_rows};
use super::costs::{Costs, List};
use super::lists::Lists;
use super::state::{State, power_of_two_under};
use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::collect;

/// Replaces the state by one with nearly optimal prices, from a few phases of an auction.
pub(super) fn by_auction<C: Costs>(
    context: Context,
    lists: &mut Lists<C>,
    state: &mut State,
) -> Result<()> {
    context.note(Stage::Restart);
    let (rows, largest_step) = (state.choices.len(), state.largest_step());
    let scale = spread(lists, state)?.min(largest_step);
    lists.discard_grown();
    let mut round = Round {
        epsilon: power_of_two_under(scale / 4.0),
        largest_step,
        most_bids: 200 * rows,
        most_lists: lists.made + 16 * rows,
        // The last rows take most of a phase's bids, and change the prices little.
        spare_rows: rows / 256,
    };
    for _ in 0..4 {
        state.release_all();
        if !round.run(context, lists, state)? {
            break;
        }
        round.epsilon /= 4.0;
    }
    state.release_all();
    reduce_rows(context, lists, state, largest_step)
}

/// How far apart a typical row's cheapest few columns are, which sets the scale of a useful bid.
pub(super) fn spread<C>(lists: &Lists<C>, state: &State) -> Result<f64> {
    let spread = |list: &List| {
        let most = list.edges.iter().map(|&edge| state.reduced(edge)).fold(f64::MIN, f64::max);
        most - list.least(&state.prices)
    };
    let mut spreads = collect(lists.lists.iter().filter(|list| list.edges.len() > 1).map(spread))?;
    spreads.sort_unstable_by(f64::total_cmp);
    Ok(spreads.get(spreads.len() / 2).copied().unwrap_or(f64::INFINITY))
}
