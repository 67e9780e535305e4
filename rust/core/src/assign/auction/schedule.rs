//! The one schedule of all auctions, known as ε-scaling: each phase frees every row, keeps the prices,
//! and bids more finely than the last.

use super::bidding::{Round, reduce_rows};
use crate::assign::costs::{Costs, List};
use crate::assign::paths::lists::Lists;
use crate::assign::state::State;
use crate::error::Result;
use crate::runtime::context::Context;
use crate::runtime::memory::collect;

/// Each phase's ε is this many times the next one's.
pub(in crate::assign) const SCALING: f64 = 4.0;

pub(in crate::assign) struct Auction {
    /// The rules of the next phase.
    pub round: Round,
    /// How often a phase may yet run out of bids, before the auction is given up.
    pub overruns_left: usize,
    /// A phase that runs out of bids goes on with coarser ones, if its ε is under this.
    pub coarsest: f64,
}

impl Auction {
    /// Runs phases until ε is down to the `finest`, then frees every row and matches most of them
    /// again by exact bids. The state is then one from which searches can go on.
    pub fn run<C: Costs>(
        &mut self,
        context: Context,
        lists: &mut Lists<C>,
        state: &mut State,
        finest: f64,
    ) -> Result<()> {
        while self.round.epsilon > finest && !self.is_given_up() {
            self.run_phase(context, lists, state)?;
        }
        state.release_all();
        reduce_rows(context, lists, state, self.round.largest_step)
    }

    pub fn run_phase<C: Costs>(
        &mut self,
        context: Context,
        lists: &mut Lists<C>,
        state: &mut State,
    ) -> Result<()> {
        state.release_all();
        while !self.is_given_up() && !self.round.run(context, lists, state)? {
            // The prices have much further to go than a bid takes them.
            if self.round.epsilon < self.coarsest {
                self.round.epsilon *= 2.0 * SCALING;
            }
            self.overruns_left -= 1;
        }
        self.round.epsilon /= SCALING;
        Ok(())
    }

    pub fn is_given_up(&self) -> bool {
        self.overruns_left == 0
    }
}

/// How far apart a typical row's cheapest few columns are, which sets the scale of a useful bid.
pub(in crate::assign) fn spread<C>(lists: &Lists<C>, state: &State) -> Result<f64> {
    let spread = |list: &List| {
        let most = list.edges.iter().map(|&edge| state.reduced(edge)).fold(f64::MIN, f64::max);
        most - list.least(&state.prices)
    };
    let mut spreads = collect(lists.lists.iter().filter(|list| list.edges.len() > 1).map(spread))?;
    spreads.sort_unstable_by(f64::total_cmp);
    Ok(spreads.get(spreads.len() / 2).copied().unwrap_or(f64::INFINITY))
}
