//! Matches the free rows one by one, over lists for as long as that is quicker than whole rows.

mod end;
mod list_search;
pub(super) mod lists;
mod row_search;

use self::list_search::ListSearch;
use self::lists::Lists;
use self::row_search::RowSearch;
use super::auction::bidding::{reduce_rows, reduce_whole_rows};
use super::costs::{Costs, Edge, Ties};
use super::state::State;
use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::tuning::{
    self, LEAST_ROWS_TO_RESTART, SCANS_OF_SHORT_SEARCH, SPARE_SCANS, SPELLS_OF_RESTART,
};

/// Where the starting prices come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    /// Zero, or the columns' minima.
    Cold,
    Sampled,
}

/// Whether paths are first sought over lists, rather than whole rows.
pub(super) fn starts_with_lists(context: Context, costs: &impl Costs, start: Start) -> bool {
    let (rows, columns) = costs.shape();
    let least_columns = match start {
        Start::Cold => tuning::LEAST_COLUMNS_TO_LIST,
        Start::Sampled => tuning::LEAST_COLUMNS_TO_LIST_SAMPLED,
    };
    let is_large = columns >= least_columns && rows >= tuning::LEAST_ROWS_TO_LIST;
    context.choose(Stage::Lists, is_large || !costs.rates().has_cheap_rows())
}

/// The nanoseconds of searching after which a better start is sought. Searches that have cost as
/// much as listing every row, with many to go, will cost far more (`plane`).
pub(super) fn patience(costs: &impl Costs) -> f64 {
    costs.shape().0 as f64 * costs.rates().listing
}

pub(super) struct Paths<'a, C> {
    pub costs: &'a C,
    pub state: State,
    pub lists: Option<Lists<'a, C>>,
    pub start: Start,
}

impl<'a, C: Costs> Paths<'a, C> {
    /// Lists the rows, if that pays, and matches most of them by bids. A sample's prices leave so many
    /// near ties that bids over whole rows would gain nothing.
    pub fn start(context: Context, costs: &'a C, mut state: State, start: Start) -> Result<Self> {
        if !starts_with_lists(context, costs, start) {
            if context.choose(Stage::RowBids, start == Start::Cold) {
                reduce_whole_rows(context, costs, &mut state)?;
            }
            return Ok(Self { costs, state, lists: None, start });
        }
        if finish_by_short_searches(context, costs, &mut state)? {
            return Ok(Self { costs, state, lists: None, start });
        }
        context.note(Stage::Lists);
        let rates = costs.rates();
        let mut lists = Lists::new(context, costs, Ties::Spread, rates.length)?.under(state.exit);
        // In a square that must be filled, searches come to nearly every row.
        let lists_all = state.fills_columns();
        for (row, &choice) in state.choices.iter().enumerate() {
            if choice.is_some() {
                lists.lists[row].bound = state.reduced(choice);
            }
            if choice == Edge::NONE || lists_all {
                lists.request(row);
            }
        }
        lists.renew(context, &state.prices)?;
        let largest_step = state.largest_step();
        reduce_rows(context.without_progress(), &mut lists, &mut state, largest_step)?;
        Ok(Self { costs, state, lists: Some(lists), start })
    }

    /// The optimal state that follows from this one.
    pub fn solve(context: Context, costs: &'a C, state: State, start: Start) -> Result<State> {
        Self::start(context.phase(0.0, 0.3), costs, state, start)?.finish(context.phase(0.3, 1.0))
    }

    pub fn finish(mut self, context: Context) -> Result<State> {
        self.search(context, None).map(|_| self.state)
    }

    /// Searches in spells of one [`patience`], for as long as the rest seem quicker to finish than to
    /// start again. Returns whether every row is done.
    pub fn search_while_quick(&mut self, mut context: Context) -> Result<bool> {
        let mut free = self.state.free_rows()?.len();
        while !self.search(context.phase(0.0, 0.5), Some(patience(self.costs)))? {
            let left = self.state.free_rows()?.len();
            if left > SPELLS_OF_RESTART * (free - left) {
                return Ok(false);
            }
            (free, context) = (left, context.phase(0.5, 1.0));
        }
        Ok(true)
    }

    /// Returns whether every row is done. It stops early only if the searches take more than
    /// `patience` nanoseconds, by their own estimate.
    pub fn search(&mut self, context: Context, patience: Option<f64>) -> Result<bool> {
        let Self { costs, state, lists, start } = self;
        let (mut free, rates) = (state.free_rows()?, costs.rates());
        if *start == Start::Sampled {
            // Where the rows are sorted, each would push all the earlier ones along (`hilbert`).
            fastrand::Rng::with_seed(0).shuffle(&mut free);
        }
        let is_long = |spent: f64, done: usize| {
            patience.is_some_and(|patience| {
                let is_long = spent > patience && free.len() - done >= LEAST_ROWS_TO_RESTART;
                context.choose(Stage::Restart, is_long)
            })
        };
        let (mut done, mut spent) = (0, 0.0);
        if let Some(lists) = lists {
            let mut search = ListSearch::new(costs.shape())?;
            let allowance = tuning::list_allowance(costs.shape().0, rates.scanning);
            let mut credit = allowance;
            while done < free.len() && credit > 0.0 {
                context.report(done, free.len())?;
                if is_long(spent, done) {
                    return Ok(false);
                }
                let made = lists.made;
                if !search.run(context, lists, state, free[done])? {
                    // The lists have outgrown their room. A restart may keep them short.
                    if patience.is_some() && !rates.has_cheap_rows() {
                        return Ok(false);
                    }
                    break;
                }
                let taken = (lists.made - made) as f64 * rates.listing + search.nanoseconds();
                credit = allowance.min(credit + search.scans() as f64 * rates.scanning - taken);
                (done, spent) = (done + 1, spent + taken);
            }
        }
        if done < free.len() {
            let mut search = RowSearch::new(context, state)?;
            for (done, &root) in free.iter().enumerate().skip(done) {
                context.report(done, free.len())?;
                if is_long(spent, done) {
                    return Ok(false);
                }
                let scans = search.run(context, *costs, state, root, usize::MAX)?;
                spent += scans.expect("it has no limit") as f64 * rates.scanning;
            }
        }
        Ok(true)
    }
}

/// If few rows are free, matches them over whole rows for as long as their searches are short, as
/// listing would read far more of the costs. Returns whether every row is done.
fn finish_by_short_searches(
    context: Context,
    costs: &impl Costs,
    state: &mut State,
) -> Result<bool> {
    let free = state.free_rows()?;
    let are_few = tuning::few_rows_are_free(free.len(), state.choices.len());
    if !context.choose(Stage::ShortSearches, are_few && costs.rates().has_cheap_rows()) {
        return Ok(false);
    }
    context.note(Stage::ShortSearches);
    let (mut search, mut scans_left) = (RowSearch::new(context, state)?, SPARE_SCANS);
    for root in free {
        context.check()?;
        scans_left += SCANS_OF_SHORT_SEARCH;
        let Some(scans) = search.run(context, costs, state, root, scans_left)? else {
            return Ok(false);
        };
        scans_left -= scans;
    }
    Ok(true)
}
