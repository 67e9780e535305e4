//! Rows bidding for columns: a free row takes its cheapest column, and lowers that column's price
//! until its second choice is as good.

use std::collections::VecDeque;
use std::hint::select_unpredictable;

use crate::assign::costs::{Costs, Edge};
use crate::assign::paths::lists::Lists;
use crate::assign::state::{NO_ROW, State};
use crate::error::Result;
use crate::runtime::context::Context;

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
            match self.bid(lists, state, row) {
                Some(loser) => bidders.extend(loser),
                None => lists.request(row),
            }
        }
        Ok(false)
    }

    /// `None` if the row's list has run out; otherwise the row that must bid next, if any.
    #[inline]
    fn bid<C: Costs>(
        &self,
        lists: &Lists<C>,
        state: &mut State,
        row: usize,
    ) -> Option<Option<usize>> {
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
        if state.exit <= least.min(list.bound) && state.exit < f64::INFINITY {
            state.choices[row].cost = state.exit;
            return Some(None);
        } else if least > list.bound + self.epsilon / 2.0 {
            return None;
        }
        let second = second.min(list.bound).min(state.exit);
        let step = (second - least).min(self.largest_step) + self.epsilon;
        let price = state.prices.get(best.column).map(|price| price - step);
        // What cannot be won by a bid is left to the path search.
        match price {
            Some(price)
                if price < state.prices[best.column]
                    || (step >= 0.0 && state.owners[best.column] == NO_ROW) =>
            {
                state.prices[best.column] = price;
                Some(state.take(row, best))
            }
            _ => Some(None),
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
