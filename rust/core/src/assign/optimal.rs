//! The optimal assignment, after Jonker and Volgenant, "A shortest augmenting path algorithm for
//! dense and sparse linear assignment problems" (Computing 38, 1987).
//!
//! Paths are sought over short candidate lists. If the searches grow long, an auction finds
//! better prices to start from; if the lists grow long, whole rows are scanned instead.

use super::bidding::{Round, power_of_two_under};
use super::costs::{Costs, Edge, Minima, Ties};
use super::lists::Lists;
use super::sparse::Search;
use super::state::{NO_ROW, State};
use super::{Solution, dense};
use crate::context::{Context, Stage};
use crate::error::{Error, Result};
use crate::memory::{collect, filled};

/// Scanning a row of fewer columns costs no more than following a list.
const LEAST_COLUMNS_TO_LIST: usize = 384;

/// `rows[i] + columns[j]` is at most the cost of `(i, j)`, and all of them sum to the total.
pub(crate) struct Duals {
    pub rows: Vec<f64>,
    pub columns: Vec<f64>,
}

fn tune(name: &str, default: f64) -> f64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// There must be no more rows than columns.
pub(super) fn solve<C: Costs>(context: Context, costs: &C) -> Result<Solution> {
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
            take_minima(&mut state, minima, f64::INFINITY, |edge| edge.cost <= minima.columns[edge.column]);
        }
    }
    let context = context.phase(first_share, 1.0);
    if matched < rows {
        let is_listed = context.choose(Stage::Lists, !C::IS_STORED || columns >= LEAST_COLUMNS_TO_LIST && rows >= 32);
        if !is_listed || !match_by_lists(context, costs, &mut state, fills_columns)? {
            dense::match_all(context, costs, &mut state)?;
        }
    }
    let dual = |&edge: &Edge| if edge.is_some() { state.reduced(edge) } else { edge.cost };
    let of_rows = collect(state.choices.iter().map(dual))?;
    Ok(Solution { choices: state.choices, duals: Some(Duals { rows: of_rows, columns: state.prices }) })
}

/// Gives each row its cheapest column, if that is free and `is_tight`. Returns how many are done.
fn take_minima(state: &mut State, minima: &Minima, exit: f64, is_tight: impl Fn(Edge) -> bool) -> usize {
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

/// Returns `false`, with some rows still free, if lists do not help.
fn match_by_lists<C: Costs>(context: Context, costs: &C, state: &mut State, fills_columns: bool) -> Result<bool> {
    context.note(Stage::Lists);
    let rows = costs.shape().0;
    let length = tune("K", if C::IS_STORED { 16.0 } else { 48.0 }) as usize;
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
    reduce_rows(context.aside(), &mut lists, state)?;

    let mut search = Search::new(costs.shape())?;
    let mut may_restart = fills_columns;
    let mut free = state.free_rows()?;
    let at_first = free.len();
    while !free.is_empty() {
        let mut is_slow = false;
        for (at, &root) in free.iter().enumerate() {
            let left = free.len() - at;
            context.report(if C::IS_STORED { at_first.saturating_sub(left) } else { at_first.saturating_sub(free.len()) }, at_first)?;
            lists.grow_if_newer_than(usize::from(!C::IS_STORED));
            let work = search.work + lists.made * costs.shape().1 / 8;
            let budget = tune("B", 1.0) as usize * rows * (300 + costs.shape().1 / 4);
            is_slow = lists.size > lists.most_size() || may_restart && context.choose(Stage::WarmStart, work > budget && left > tune("L", 20.0) as usize);
            if is_slow {
                break;
            }
            search.run(context, &mut lists, state, root)?;
        }
        if std::env::var("V").is_ok() { eprintln!("free {} -> {} work {} made {} size {} waiting {} slow {is_slow}", free.len(), state.free_rows()?.len(), search.work, lists.made, lists.size, lists.waiting()); }
        if is_slow && !may_restart {
            return Ok(false);
        } else if is_slow {
            may_restart = false;
            warm_start(context.aside(), &mut lists, state)?;
        } else {
            lists.renew(context.aside(), &state.prices)?;
        }
        free = state.free_rows()?;
    }
    Ok(true)
}

/// The size of a typical cost in the assignment. Prices must stay within a modest multiple of it.
fn typical_cost(state: &State) -> f64 {
    let taken = state.choices.iter().filter(|edge| edge.is_some());
    let (count, total) = taken.fold((0, 0.0), |(count, total), edge| (count + 1, total + edge.cost.abs()));
    power_of_two_under(total / f64::from(count.max(1)))
}

/// Matches most rows by bids that keep the state optimal, far more cheaply than by searches.
fn reduce_rows<C: Costs>(context: Context, lists: &mut Lists<C>, state: &mut State) -> Result<()> {
    reduce_rows_by(context, lists, state, typical_cost(state))
}

fn reduce_rows_by<C: Costs>(context: Context, lists: &mut Lists<C>, state: &mut State, cost: f64) -> Result<()> {
    let most_bids = tune("R", 8.0) as usize * state.choices.len();
    let round = Round { epsilon: 0.0, largest_step: 16.0 * cost, most_bids, most_lists: 0, spare_rows: 0 };
    round.run(context, lists, state)?;
    lists.renew(context, &state.prices).map(drop)
}

/// Replaces the state by one with nearly optimal prices, from a few phases of an auction.
fn warm_start<C: Costs>(context: Context, lists: &mut Lists<C>, state: &mut State) -> Result<()> {
    context.note(Stage::WarmStart);
    let (rows, cost) = (state.choices.len(), typical_cost(state));
    // How far apart a row's cheapest few columns are sets the scale of a useful bid.
    let spread = |list: &super::List| {
        let reduced = list.edges.iter().map(|&edge| state.reduced(edge));
        reduced.clone().fold(f64::MIN, f64::max) - reduced.fold(f64::MAX, f64::min)
    };
    let mut spreads = collect(lists.lists.iter().filter(|list| list.edges.len() > 1).map(spread))?;
    spreads.sort_unstable_by(f64::total_cmp);
    let scale = spreads.get(spreads.len() / 2).map_or(cost, |spread| spread.min(16.0 * cost));
    let mut epsilon = power_of_two_under(scale / tune("E", 8.0));
    lists.start_afresh();
    let most_lists = lists.made + tune("ML", 16.0) as usize * rows;
    for _ in 0..tune("P", 4.0) as usize {
        state.release_all();
        let spare_rows = rows / tune("S", 256.0) as usize;
        let round = Round { epsilon, largest_step: 16.0 * cost, most_bids: 200 * rows, most_lists, spare_rows };
        let ok = round.run(context, lists, state)?;
        if std::env::var("V").is_ok() { eprintln!("eps {epsilon} made {} {ok}", lists.made); }
        if !ok {
            break;
        }
        epsilon /= tune("F", 4.0);
    }
    state.release_all();
    reduce_rows_by(context, lists, state, cost)
}
