//! Rows bidding for columns: a free row takes its cheapest column, and lowers that column's price
//! until its second choice is as good.

use std::collections::VecDeque;
use std::hint::select_unpredictable;

use crate::assign::costs::{Costs, Edge, Preference};
use crate::assign::paths::lists::Lists;
use crate::assign::state::{NO_ROW, State};
use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::tuning::{ROW_BIDS_PER_FREE_ROW, bids_are_stuck};

/// The rules of one round of bidding.
#[derive(Clone, Copy)]
pub(in crate::assign) struct Round {
    /// Lowers a price by this much more. At zero the state stays optimal, which makes this Jonker
    /// and Volgenant's augmenting row reduction; otherwise it is a phase of an auction.
    pub epsilon: f64,
    /// The most that one bid adds to `epsilon`. A huge second choice would otherwise leave a huge
    /// price, in which small costs are lost.
    pub largest_step: f64,
    /// Near ties can keep rows outbidding each other for ever.
    pub most_bids: usize,
    /// The most lists that may have been made, in all.
    pub most_lists: usize,
    /// Stops with this many rows still free.
    pub spare_rows: usize,
}

/// What came of a row's turn to bid.
enum Bid {
    /// It took a free column, or the exit.
    Settled,
    Displaced {
        loser: usize,
    },
    /// It can lower no price, as in a tie, and is left to the path search.
    Stuck,
    ListRanOut,
}

impl Round {
    /// Returns whether it ended within its limits.
    pub fn run<C: Costs>(
        &self,
        context: Context,
        lists: &mut Lists<C>,
        state: &mut State,
    ) -> Result<bool> {
        let mut bidders = VecDeque::from(state.free_rows()?);
        lists.cancel_requests();
        for bids in 0..self.most_bids {
            if bids % 1024 == 0 {
                context.check()?;
            }
            if bidders.len() + lists.waiting() <= self.spare_rows {
                return Ok(true);
            }
            if bidders.is_empty() {
                if lists.made + lists.waiting() > self.most_lists {
                    break;
                }
                bidders
                    .extend(lists.renew(context, &state.prices)?.iter().map(|request| request.row));
            }
            let row = bidders.pop_front().expect("some row is free");
            if let Some(&soon) = bidders.get(2) {
                lists.prefetch(soon);
            }
            match self.bid_from_list(lists, state, row) {
                Bid::Settled | Bid::Stuck => {}
                Bid::Displaced { loser } => bidders.push_back(loser),
                Bid::ListRanOut => lists.request(row),
            }
        }
        Ok(false)
    }

    #[inline]
    fn bid_from_list<C: Costs>(&self, lists: &Lists<C>, state: &mut State, row: usize) -> Bid {
        let list = &lists.lists[row];
        // No branch here, as none could be predicted.
        let (mut place, mut least, mut second) = (usize::MAX, f64::INFINITY, f64::INFINITY);
        for (at, &edge) in list.edges.iter().enumerate() {
            let reduced = state.reduced(edge);
            let higher = if reduced < least { least } else { reduced };
            place = select_unpredictable(reduced < least, at, place);
            least = if reduced < least { reduced } else { least };
            second = if higher < second { higher } else { second };
        }
        let mut best = list.edges.get(place).copied().unwrap_or(Edge::NONE);
        if least == second && best.is_some() {
            let wins_tie = |edge: &&Edge| {
                state.reduced(**edge) == least && state.owners[edge.column] == NO_ROW
            };
            best = *list.edges[place..].iter().find(wins_tie).unwrap_or(&best);
        }
        let takes_exit = state.exit <= least.min(list.bound) && state.exit < f64::INFINITY;
        if !takes_exit && least > list.bound + self.epsilon / 2.0 {
            return Bid::ListRanOut;
        }
        self.bid(state, row, Preference { best, least, second: second.min(list.bound) })
    }

    #[inline(always)]
    fn bid(&self, state: &mut State, row: usize, preference: Preference) -> Bid {
        let Preference { best, least, second } = preference;
        if state.exit <= least.min(second) && state.exit < f64::INFINITY {
            state.choices[row].cost = state.exit;
            return Bid::Settled;
        }
        let Some(&old_price) = state.prices.get(best.column) else { return Bid::Stuck };
        let step = (second.min(state.exit) - least).min(self.largest_step) + self.epsilon;
        let price = old_price - step;
        if price < old_price || (step >= 0.0 && state.is_free(best.column)) {
            state.prices[best.column] = price;
            state.take(row, best).map_or(Bid::Settled, |loser| Bid::Displaced { loser })
        } else {
            Bid::Stuck
        }
    }
}

/// Matches most rows by bids that keep the state optimal, far more cheaply than by searches.
pub(in crate::assign) fn reduce_rows<C: Costs>(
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
        spare_rows: 0,
    };
    round.run(context, lists, state)?;
    lists.renew(context, &state.prices).map(drop)
}

/// Like [`reduce_rows`], where rows are too short or too few to list.
pub(in crate::assign) fn reduce_whole_rows(
    context: Context,
    costs: &impl Costs,
    state: &mut State,
) -> Result<()> {
    context.note(Stage::RowBids);
    let (mut bidders, mut buffer) = (VecDeque::from(state.free_rows()?), Vec::new());
    let round = Round {
        epsilon: 0.0,
        largest_step: state.largest_step(),
        most_bids: ROW_BIDS_PER_FREE_ROW * bidders.len(),
        most_lists: 0,
        spare_rows: 0,
    };
    let mut stuck = 0;
    for bids in 0..round.most_bids {
        let Some(row) = bidders.pop_front() else { break };
        if bids % 256 == 0 {
            context.check()?;
        }
        let preference =
            costs.row(context, row, &mut buffer)?.preference(context.backend, &state.prices);
        match round.bid(state, row, preference) {
            Bid::Settled => {}
            Bid::Displaced { loser } => bidders.push_back(loser),
            Bid::Stuck | Bid::ListRanOut => stuck += 1,
        }
        if bids_are_stuck(stuck, bids) {
            break;
        }
    }
    Ok(())
}
