//! The greedy methods, in which a row takes its cheapest free column and keeps it.
//!
//! They are written once, over [`FreeColumns`]. That is answered from the solver's costs in `listed`,
//! from a caller's similarities in `bands`, and by passes in `matching`.

pub(super) mod bands;
pub(super) mod listed;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::costs::Edge;
use super::floats::ordered_bits;
use super::method::Method;
use crate::error::Result;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, try_collect};

/// A report of progress takes as long as a short row does, so one is made for this many rows.
const ROWS_PER_REPORT: usize = 16;

/// Tells each row its cheapest column among those that are still free.
pub(crate) trait FreeColumns {
    fn shape(&self) -> (usize, usize);

    /// Whether [`cheapest`](Self::cheapest) can answer for `row` without its being prepared.
    fn is_ready(&self, row: usize) -> bool;

    /// How many rows to prepare at once, now that this many are `done`.
    fn batch_size(&mut self, done: usize) -> usize;

    /// Makes these rows ready, at least until the next column is taken.
    fn prepare(&mut self, context: Context, rows: &[usize]) -> Result<()>;

    /// The first cheapest free column of a row that is ready, if it has any.
    fn cheapest(&mut self, context: Context, row: usize) -> Result<Edge>;

    fn take(&mut self, column: usize);
}

/// Each row's column under a greedy `method`, if it gets one. The rows must be those that choose, as
/// [`Method::transposes`] says.
pub(crate) fn solve(
    context: Context,
    free: &mut impl FreeColumns,
    method: Method,
) -> Result<Vec<Edge>> {
    match method {
        Method::GreedyGlobal => cheapest_first(context, free),
        _ => sweep(context, free, method),
    }
}

/// The rows in turn, each choosing its cheapest free column.
fn sweep(context: Context, free: &mut impl FreeColumns, method: Method) -> Result<Vec<Edge>> {
    let (rows, mut columns_left) = free.shape();
    let mut order = collect(0..rows)?;
    if method == Method::GreedyReverse {
        order.reverse();
    }
    let total = method.pair_count((columns_left, rows));
    let share = |done: usize| (done as f32 / total as f32).min(1.0);
    let mut choices = filled(Edge::NONE, rows)?;
    for (done, &row) in order.iter().enumerate() {
        if columns_left == 0 {
            break;
        }
        if done.is_multiple_of(ROWS_PER_REPORT) {
            context.report(done.min(total), total)?;
        }
        if !free.is_ready(row) {
            let end = rows.min(done + free.batch_size(done).clamp(1, 2 * columns_left));
            free.prepare(context.phase(share(done), share(end)), &order[done..end])?;
        }
        choices[row] = free.cheapest(context, row)?;
        if choices[row].is_some() && method != Method::ColumnMax {
            free.take(choices[row].column);
            columns_left -= 1;
        }
    }
    Ok(choices)
}

/// The cheapest remaining pair first; on a tie, that of the first row and then column.
fn cheapest_first(context: Context, free: &mut impl FreeColumns) -> Result<Vec<Edge>> {
    let (rows, columns) = free.shape();
    free.prepare(context.phase(0.0, 0.7), &collect(0..rows)?)?;
    // Each row is queued at a cost that its cheapest free column cannot be under.
    let queued = |row| Ok(Reverse((ordered_bits(free.cheapest(context, row)?.cost), row)));
    let mut queue = BinaryHeap::from(try_collect((0..rows).map(queued))?);
    let (context, mut choices, mut matched) =
        (context.phase(0.7, 1.0), filled(Edge::NONE, rows)?, 0);
    while matched < columns
        && let Some(Reverse((key, row))) = queue.pop()
    {
        context.report(matched, rows.min(columns))?;
        if !free.is_ready(row) {
            let mut others = collect(queue.iter().map(|queued| queued.0))?;
            let size = free.batch_size(matched);
            if others.len() > size {
                others.select_nth_unstable(size);
            }
            let upcoming = others.iter().take(size).map(|&(_, row)| row);
            free.prepare(context.without_progress(), &collect(upcoming.chain([row]))?)?;
        }
        let edge = free.cheapest(context, row)?;
        if edge.is_some() && ordered_bits(edge.cost) <= key {
            free.take(edge.column);
            (choices[row], matched) = (edge, matched + 1);
        } else if edge.is_some() {
            queue.push(Reverse((ordered_bits(edge.cost), row)));
        }
    }
    Ok(choices)
}
