//! Cheap ways to get near the optimum by bidding, before paths are sought.

use super::bidding::Round;
use super::costs::{Costs, List};
use super::lists::Lists;
use super::state::State;
use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::collect;

/// The most that one bid lowers a price: a modest multiple of a typical cost in the assignment,
/// so that the prices' rounding errors stay below those of the total.
pub(super) fn largest_step(state: &State) -> f64 {
    let taken = state.choices.iter().filter(|edge| edge.is_some());
    let total: f64 = taken.clone().map(|edge| edge.cost.abs()).sum();
    power_of_two_under(16.0 * total / taken.count().max(1) as f64)
}

/// Steps that are powers of two keep integer costs exact.
pub(super) fn power_of_two_under(value: f64) -> f64 {
    f64::from_bits(value.to_bits() & 0x7ff << 52)
}

/// Matches most rows by bids that keep the state optimal, far more cheaply than by searches.
pub(super) fn reduce_rows<C: Costs>(
    context: Context,
    lists: &mut Lists<C>,
    state: &mut State,
    largest_step: f64,
) -> Result<()> {
    let rows = state.choices.len();
    let round = Round {
        epsilon: 0.0,
        largest_step,
        most_bids: 8 * rows,
        most_lists: lists.made + rows,
        // The last few rows would each need a batch of their own.
        spare_rows: if C::IS_STORED { 0 } else { 16 },
    };
    round.run(context, lists, state)?;
    lists.renew(context, &state.prices).map(drop)
}

/// Replaces the state by one with nearly optimal prices, from a few phases of an auction.
pub(super) fn restart<C: Costs>(
    context: Context,
    lists: &mut Lists<C>,
    state: &mut State,
) -> Result<()> {
    context.note(Stage::WarmStart);
    let (rows, largest_step) = (state.choices.len(), largest_step(state));
    // How far apart a row's cheapest few columns are sets the scale of a useful bid.
    let spread = |list: &List| {
        let most = list.edges.iter().map(|&edge| state.reduced(edge)).fold(f64::MIN, f64::max);
        most - list.least(&state.prices)
    };
    let mut spreads = collect(lists.lists.iter().filter(|list| list.edges.len() > 1).map(spread))?;
    spreads.sort_unstable_by(f64::total_cmp);
    let scale = spreads.get(spreads.len() / 2).map_or(largest_step, |s| s.min(largest_step));
    lists.discard_grown();
    let mut round = Round {
        epsilon: power_of_two_under(scale / 4.0),
        largest_step,
        most_bids: 200 * rows,
        most_lists: lists.made + 16 * rows,
        // The last rows take most of a phase's bids, and change the prices little.
        spare_rows: rows / if C::IS_STORED { 256 } else { 64 },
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
