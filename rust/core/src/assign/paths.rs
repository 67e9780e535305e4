//! Matches the free rows one by one, over lists for as long as that is quicker than whole rows.

use super::bidding::reduce_rows;
use super::costs::{Costs, Edge, Ties};
use super::list_search::ListSearch;
use super::lists::Lists;
use super::plan::{self, LEAST_ROWS_TO_RESTART, Start};
use super::row_search::RowSearch;
use super::state::State;
use crate::error::Result;
use crate::runtime::context::{Context, Stage};

pub(super) struct Paths<'a, C> {
    pub costs: &'a C,
    pub state: State,
    pub lists: Option<Lists<'a, C>>,
}

impl<'a, C: Costs> Paths<'a, C> {
    /// Lists the rows, if that pays, and matches most of them by bids.
    pub fn start(context: Context, costs: &'a C, mut state: State, start: Start) -> Result<Self> {
        if !plan::starts_with_lists(context, costs, start)
            || finish_by_short_searches(context, costs, &mut state)?
        {
            return Ok(Self { costs, state, lists: None });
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
        Ok(Self { costs, state, lists: Some(lists) })
    }

    /// The optimal state that follows from this one.
    pub fn solve(context: Context, costs: &'a C, state: State, start: Start) -> Result<State> {
        Self::start(context.phase(0.0, 0.3), costs, state, start)?.finish(context.phase(0.3, 1.0))
    }

    pub fn finish(mut self, context: Context) -> Result<State> {
        self.search(context, None).map(|_| self.state)
    }

    /// Returns whether every row is done. It stops early only if the searches take more than
    /// `patience` nanoseconds, by their own estimate.
    pub fn search(&mut self, context: Context, patience: Option<f64>) -> Result<bool> {
        let Self { costs, state, lists } = self;
        let (free, rates) = (state.free_rows()?, costs.rates());
        let is_long = |spent: f64, done: usize| {
            patience.is_some_and(|patience| {
                let is_long = spent > patience && free.len() - done >= LEAST_ROWS_TO_RESTART;
                context.choose(Stage::Restart, is_long)
            })
        };
        let (mut done, mut spent) = (0, 0.0);
        if let Some(lists) = lists {
            let mut search = ListSearch::new(costs.shape())?;
            let allowance = plan::list_allowance(*costs);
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
    let are_few = plan::few_rows_are_free(free.len(), state.choices.len());
    if !context.choose(Stage::ShortSearches, are_few && costs.rates().has_cheap_rows()) {
        return Ok(false);
    }
    context.note(Stage::ShortSearches);
    let (mut search, mut scans_left) = (RowSearch::new(context, state)?, plan::SPARE_SCANS);
    for root in free {
        context.check()?;
        scans_left += plan::SCANS_OF_SHORT_SEARCH;
        let Some(scans) = search.run(context, costs, state, root, scans_left)? else {
            return Ok(false);
        };
        scans_left -= scans;
    }
    Ok(true)
}
