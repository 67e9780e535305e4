//! An auction in ever finer phases, for a graph on which searches have grown long.

use super::bidding::{Round, reduce_rows};
use super::costs::Costs;
use super::graph::Graph;
use super::paths::Paths;
use super::plan::{self, MOST_AUCTIONS, MOST_LONG_PHASES};
use super::restart::spread;
use super::state::{State, power_of_two_under};
use crate::error::Result;
use crate::runtime::context::{Context, Stage};

/// Matches the free rows of `paths`. An auction's prices are only nearly right, so the searches
/// start again from them, and if they are still long, the auction goes on with finer bids.
pub(super) fn finish(mut context: Context, mut paths: Paths<Graph>) -> Result<State> {
    let (graph, rows) = (paths.costs, paths.costs.shape().0);
    let Some(lists) = &paths.lists else { return paths.finish(context) };
    context.note(Stage::Restart);
    let largest_step = paths.state.largest_step();
    let mut round = Round {
        epsilon: power_of_two_under(spread(lists, &paths.state)?.min(largest_step) / 16.0),
        largest_step,
        most_bids: 16 * rows,
        most_lists: usize::MAX,
        spare_rows: rows / 256,
    };
    let (coarsest, mut long_phases) = (graph.largest() / 8.0, 0);
    let mut finest = round.epsilon / 4.0;
    for auction in 0..MOST_AUCTIONS {
        let Paths { lists: Some(lists), state, .. } = &mut paths else { break };
        finest /= 64.0;
        while round.epsilon > finest && long_phases < MOST_LONG_PHASES {
            state.release_all();
            while !round.run(context, lists, state)? && long_phases < MOST_LONG_PHASES {
                // The prices have much further to go than a bid takes them.
                if auction == 0 && round.epsilon < coarsest {
                    round.epsilon *= 8.0;
                }
                long_phases += 1;
            }
            round.epsilon /= 4.0;
        }
        state.release_all();
        reduce_rows(context, lists, state, largest_step)?;
        let patience = f64::from(16 << auction) * plan::patience(graph);
        if long_phases >= MOST_LONG_PHASES
            || paths.search(context.phase(0.3, 0.5), Some(patience))?
        {
            break;
        }
        context = context.phase(0.5, 1.0);
    }
    paths.finish(context)
}
