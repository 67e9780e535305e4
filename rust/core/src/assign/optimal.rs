//! The optimal assignment, by Jonker and Volgenant's shortest augmenting paths.
//!
//! Paths are sought over short candidate lists. If the searches grow long, an auction finds
//! better prices to start from; if the lists grow long, whole rows are scanned instead.

use super::costs::{Costs, Edge, Minima, Ties};
use super::lists::Lists;
use super::padded::Padded;
use super::sparse::ListSearch;
use super::state::{NO_ROW, State};
use super::{Solution, dense, warm_start};
use crate::error::{Error, Result};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled};

/// Scanning a row of fewer columns costs no more than following a list.
const LEAST_COLUMNS_TO_LIST: usize = 384;

/// `rows[i] + columns[j]` is at most the cost of `(i, j)`, and all of them sum to the total.
pub(crate) struct Duals {
    pub rows: Vec<f64>,
    pub columns: Vec<f64>,
}

/// There must be no more rows than columns.
pub(super) fn solve(context: Context, costs: &impl Costs) -> Result<Solution> {
    if let Some(solution) = attempt(context, costs)? {
        return Ok(solution);
    }
    context.note(Stage::Padded);
    let padded = Padded::new(costs)?;
    Ok(padded.unpad(attempt(context, &padded)?.expect("a square needs no padding")))
}

/// `None` if the searches grow long, and the costs should be made square.
fn attempt<C: Costs>(context: Context, costs: &C) -> Result<Option<Solution>> {
    let (rows, columns) = costs.shape();
    let fills_columns = rows == columns && costs.unmatched_cost() == f64::INFINITY;
    let mut state = State::new(rows, filled(0.0, columns)?)?;
    let first_share = if C::IS_STORED { 0.0 } else { 0.3 };
    let mut matched = 0;
    if let Some(minima) = costs.minima(context.phase(0.0, first_share))? {
        matched = take_minima(&mut state, minima, costs.unmatched_cost(), |_| true);
        if matched < rows && fills_columns {
            if minima.columns.contains(&f64::INFINITY) {
                return Err(Error::Infeasible);
            }
            // Pricing each column at its least cost evens out columns that every row wants.
            state.release_all();
            state.prices.copy_from_slice(&minima.columns);
            take_minima(&mut state, minima, f64::INFINITY, |edge| {
                edge.cost <= minima.columns[edge.column]
            });
        }
    } else if fills_columns {
        state.prices = costs.typical_costs(context.without_progress())?;
    }
    let context = context.phase(first_share, 1.0);
    if matched < rows {
        let is_listed = context
            .choose(Stage::Lists, !C::IS_STORED || columns >= LEAST_COLUMNS_TO_LIST && rows >= 32);
        let outcome = if is_listed {
            match_by_lists(context, costs, &mut state, fills_columns)?
        } else {
            Outcome::NeedsScans
        };
        match outcome {
            Outcome::Done => {}
            Outcome::NeedsPadding => return Ok(None),
            Outcome::NeedsScans => dense::match_all(context, costs, &mut state)?,
        }
    }
    let dual = |&edge: &Edge| if edge.is_some() { state.reduced(edge) } else { edge.cost };
    let duals = Duals { rows: collect(state.choices.iter().map(dual))?, columns: state.prices };
    Ok(Some(Solution { choices: state.choices, duals: Some(duals) }))
}

/// Gives each row its cheapest column, if that is free and `is_tight`. Returns how many are done.
fn take_minima(
    state: &mut State,
    minima: &Minima,
    exit: f64,
    is_tight: impl Fn(Edge) -> bool,
) -> usize {
    let mut done = 0;
    for (row, &edge) in minima.rows.iter().enumerate() {
        if exit < edge.cost {
            state.choices[row].cost = exit;
        } else if edge.is_some() && state.owners[edge.column] == NO_ROW && is_tight(edge) {
            state.take(row, edge);
        } else {
            continue;
        }
        done += 1;
    }
    done
}

enum Outcome {
    Done,
    NeedsPadding,
    NeedsScans,
}

fn match_by_lists<C: Costs>(
    context: Context,
    costs: &C,
    state: &mut State,
    fills_columns: bool,
) -> Result<Outcome> {
    context.note(Stage::Lists);
    let (rows, columns) = costs.shape();
    let length = if C::IS_STORED { 32 } else { 64 };
    let mut lists = Lists::new(context, costs, Ties::Spread, length)?;
    for (row, &choice) in state.choices.iter().enumerate() {
        if choice.is_some() {
            lists.lists[row].bound = state.reduced(choice);
        }
        // Where listing is dear, a matched row waits until a search comes to it.
        if choice == Edge::NONE || C::IS_STORED && fills_columns {
            lists.request(row);
        }
    }
    lists.renew(context.phase(0.0, 0.3), &state.prices)?;
    let context = context.phase(0.3, 1.0);
    warm_start::reduce_rows(
        context.without_progress(),
        &mut lists,
        state,
        warm_start::largest_step(state),
    )?;

    // Searches that have cost as much as listing every row, with many to go, will cost far more.
    let is_long = |effort: &Effort, left: usize| {
        let budget = rows as f64 * listing_nanoseconds(costs);
        context.choose(Stage::WarmStart, effort.nanoseconds > budget && left > 20)
    };
    // An auction can leave a column free at a low price, which only a square can put right.
    let may_restart = fills_columns || Padded::is_worthwhile(costs);
    if may_restart {
        if search_all(context.phase(0.0, 0.5), &mut lists, state, is_long)? {
            return Ok(Outcome::Done);
        } else if !fills_columns {
            return Ok(Outcome::NeedsPadding);
        }
        warm_start::restart(context.without_progress(), &mut lists, state)?;
    }
    // Costs such as `i * j` send every search through most of each list, and beyond.
    let is_wasteful = |effort: &Effort, _| {
        C::IS_STORED && effort.nanoseconds > 0.3 * columns as f64 * (effort.scans + 8 * rows) as f64
    };
    let context = context.phase(if may_restart { 0.5 } else { 0.0 }, 1.0);
    let is_done = search_all(context, &mut lists, state, is_wasteful)?;
    Ok(if is_done { Outcome::Done } else { Outcome::NeedsScans })
}

/// What the searches have taken so far.
struct Effort {
    /// An estimate, from the edges followed and the lists made.
    nanoseconds: f64,
    /// The rows that a dense search would have scanned.
    scans: usize,
}

fn listing_nanoseconds<C: Costs>(costs: &C) -> f64 {
    1000.0 + costs.shape().1 as f64 * if C::IS_STORED { 0.5 } else { 4.0 }
}

/// Matches the free rows. Returns `false` as soon as the lists outgrow their room, or `gives_up`
/// says so, given the effort and the rows left.
fn search_all<C: Costs>(
    context: Context,
    lists: &mut Lists<C>,
    state: &mut State,
    gives_up: impl Fn(&Effort, usize) -> bool,
) -> Result<bool> {
    let mut search = ListSearch::new(lists.costs.shape())?;
    let (free, made) = (state.free_rows()?, lists.made);
    for (done, &root) in free.iter().enumerate() {
        context.report(done, free.len())?;
        let listing = (lists.made - made) as f64 * listing_nanoseconds(lists.costs);
        let effort =
            Effort { nanoseconds: listing + 4.0 * search.edges as f64, scans: search.scans };
        if gives_up(&effort, free.len() - done) || !search.run(context, lists, state, root)? {
            return Ok(false);
        }
    }
    Ok(true)
}
