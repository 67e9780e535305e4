//! The greedy methods. A taken column is priced out of every later list.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::costs::{Costs, Edge, List, Ties};
use super::list_search::ordered_bits;
use super::lists::Lists;
use super::plan::{self, Start};
use crate::error::Result;
use crate::runtime::context::Context;
use crate::runtime::memory::{filled, try_collect};

const LIST_LENGTH: usize = 16;
const TAKEN: f64 = f64::NEG_INFINITY;

/// The first cheapest free column, or `None` if the list cannot tell.
fn cheapest(list: &List, prices: &[f64]) -> Option<Edge> {
    let free = list.edges.iter().filter(|edge| prices[edge.column] != TAKEN);
    let best = free.fold(Edge::NONE, |best, &edge| if edge.cost < best.cost { edge } else { best });
    (best.cost <= list.bound).then_some(best)
}

/// The first cheapest free column of `row`. Unless scanning the row is as quick, it is listed until
/// that shows.
fn choose<C: Costs>(
    context: Context,
    lists: &mut Lists<C>,
    prices: &[f64],
    row: usize,
) -> Result<Edge> {
    if lists.rates.has_cheap_rows() && lists.lists[row].edges.is_empty() {
        return Ok(lists
            .costs
            .row(context, row, &mut Vec::new())?
            .cheapest(context.backend, prices));
    }
    loop {
        if let Some(edge) = cheapest(&lists.lists[row], prices) {
            return Ok(edge);
        }
        lists.request(row);
        lists.renew(context.without_progress(), prices)?;
    }
}

/// The rows in this order, each taking its cheapest free column.
pub(super) fn sweep<C: Costs>(context: Context, costs: &C, order: &[usize]) -> Result<Vec<Edge>> {
    let mut lists = Lists::new(context, costs, Ties::Lowest, LIST_LENGTH)?;
    let mut prices = filled(0.0, costs.shape().1)?;
    let (mut choices, mut free_columns) = (filled(Edge::NONE, order.len())?, prices.len());
    for (at, &row) in order.iter().enumerate() {
        context.report(at, order.len())?;
        choices[row] = choose(context, &mut lists, &prices, row)?;
        if choices[row].is_some() {
            (prices[choices[row].column], free_columns) = (TAKEN, free_columns - 1);
        }
        if free_columns == 0 {
            break;
        }
    }
    Ok(choices)
}

/// The cheapest remaining pair first; on a tie, that of the first row and then column.
pub(super) fn cheapest_first<C: Costs>(context: Context, costs: &C) -> Result<Vec<Edge>> {
    let (rows, columns) = costs.shape();
    let mut lists = Lists::new(context, costs, Ties::Lowest, LIST_LENGTH)?;
    let (mut prices, mut choices) = (filled(0.0, columns)?, filled(Edge::NONE, rows)?);
    if plan::starts_with_lists(context, costs, Start::Cold) {
        (0..rows).for_each(|row| lists.request(row));
        lists.renew(context.phase(0.0, 0.7), &prices)?;
    }

    // Each row is queued at a cost that its cheapest free column cannot be under.
    let mut queue = BinaryHeap::from(try_collect((0..rows).map(|row| {
        let edge = choose(context, &mut lists, &prices, row)?;
        Ok(Reverse((ordered_bits(edge.cost), row)))
    }))?);
    let (context, mut matched) = (context.phase(0.7, 1.0), 0);
    while matched < columns
        && let Some(Reverse((key, row))) = queue.pop()
    {
        context.report(matched, rows.min(columns))?;
        let edge = choose(context, &mut lists, &prices, row)?;
        if edge.is_some() && ordered_bits(edge.cost) <= key {
            (choices[row], prices[edge.column], matched) = (edge, TAKEN, matched + 1);
        } else if edge.is_some() {
            queue.push(Reverse((ordered_bits(edge.cost), row)));
        }
    }
    Ok(choices)
}
