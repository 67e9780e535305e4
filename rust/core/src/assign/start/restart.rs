//! Better prices to start again from, found by a few phases of an auction.

use crate::assign::auction::bidding::Round;
use crate::assign::auction::schedule::{Auction, SCALING, spread};
use crate::assign::costs::Costs;
use crate::assign::costs::padded::Padded;
use crate::assign::floats::power_of_two_under;
use crate::assign::paths::{Paths, Start};
use crate::assign::state::State;
use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::tuning::{self, PHASES_OF_RESTART};

/// Matches the free rows of `paths`, from an auction's prices where that is possible.
pub(in crate::assign) fn finish<C: Costs>(context: Context, mut paths: Paths<C>) -> Result<State> {
    let (costs, quiet) = (paths.costs, context.without_progress());
    let (rows, columns) = costs.shape();
    if paths.state.fills_columns() {
        reprice(quiet, &mut paths)?;
    } else if paths.lists.is_some() && tuning::padding_pays(rows, columns) {
        // An auction can leave a column free at a low price, which only a square can put right.
        drop(paths);
        let padded = Padded::new(context, costs, columns)?;
        let state = State::new(columns, padded.starting_prices()?)?;
        let mut paths = Paths::start(quiet, &padded, state, Start::Cold)?;
        reprice(quiet, &mut paths)?;
        return Ok(padded.unpad(paths.finish(context)?));
    }
    paths.finish(context)
}

/// Replaces the state by one with nearly optimal prices, if there are lists to bid over.
fn reprice<C: Costs>(context: Context, paths: &mut Paths<C>) -> Result<()> {
    let Paths { lists: Some(lists), state, .. } = paths else { return Ok(()) };
    context.note(Stage::Restart);
    let (rows, largest_step) = (state.choices.len(), state.largest_step());
    let scale = spread(lists, state)?.min(largest_step);
    lists.discard_grown();
    let round = Round {
        epsilon: power_of_two_under(scale / SCALING),
        largest_step,
        most_bids: 200 * rows,
        most_lists: lists.made + 16 * rows,
        spare_rows: tuning::rows_left_by_auction(rows),
    };
    let finest = round.epsilon / SCALING.powi(PHASES_OF_RESTART);
    Auction { round, overruns_left: 1, coarsest: 0.0 }.run(context, lists, state, finest)
}
