//! The greedy methods by passes. Lists serve until their columns are taken.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::effort::{Effort, GreedyBatch};
use super::source::Source;
use crate::assign::{Edge, Method, Ties, ordered_bits};
use crate::error::Result;
use crate::reduce::least_slack::pass::{Member, Pass};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, reserve, try_collect};

/// Each row's column, if it gets one. `source` must be oriented as [`Method::transposes`] says.
pub(super) fn solve(
    context: Context,
    source: &dyn Source,
    method: Method,
    effort: Effort,
) -> Result<Vec<Edge>> {
    let (rows, columns) = source.shape();
    if (method == Method::ColumnMax || effort.starts_with_minima)
        && let Some(minima) = source.minima(context.phase(0.0, 1.0))?
    {
        let mut is_wanted = filled(false, columns)?;
        let mut chosen = minima.rows.iter().filter(|edge| edge.is_some());
        if method == Method::ColumnMax
            || chosen.all(|edge| !std::mem::replace(&mut is_wanted[edge.column], true))
        {
            return Ok(minima.rows);
        }
    }
    let mut greedy = Greedy {
        source,
        effort,
        batch: GreedyBatch::new(rows, effort),
        lists: filled(RowChoices { edges: Vec::new(), bound: f64::NEG_INFINITY }, rows)?,
        is_taken: filled(false, columns)?,
    };
    match method {
        Method::GreedyGlobal => greedy.cheapest_first(context),
        Method::GreedyReverse => greedy.sweep(context, &collect((0..rows).rev())?, true),
        _ => greedy.sweep(context, &collect(0..rows)?, method != Method::ColumnMax),
    }
}

#[derive(Clone)]
struct RowChoices {
    /// The cheapest first, and of tied ones the lowest column.
    edges: Vec<Edge>,
    /// An edge that costs no more than this goes before every column that is not listed.
    bound: f64,
}

struct Greedy<'a> {
    source: &'a dyn Source,
    effort: Effort,
    batch: GreedyBatch,
    lists: Vec<RowChoices>,
    is_taken: Vec<bool>,
}

impl Greedy<'_> {
    /// The first cheapest free column of `row`, or `None` if its list cannot tell.
    fn cheapest(&self, row: usize) -> Option<Edge> {
        let RowChoices { edges, bound } = &self.lists[row];
        let best = edges.iter().find(|edge| !self.is_taken[edge.column]).unwrap_or(&Edge::NONE);
        (best.cost <= *bound).then_some(*best)
    }

    /// The rows in this order, each choosing its cheapest column, which it `takes` from the rest.
    fn sweep(&mut self, context: Context, order: &[usize], takes: bool) -> Result<Vec<Edge>> {
        let (mut choices, mut free) = (filled(Edge::NONE, order.len())?, self.is_taken.len());
        let total = if takes { order.len().min(free) } else { order.len() };
        for (done, &row) in order.iter().enumerate() {
            if self.cheapest(row).is_none() {
                let end = order.len().min(done + self.batch.next_size(done).min(2 * free).max(1));
                let phase = context.phase(share(done, total), share(end, total));
                self.renew(phase, order[done..end].iter().copied())?;
            }
            choices[row] = self.cheapest(row).expect("it was just listed");
            if takes && choices[row].is_some() {
                (self.is_taken[choices[row].column], free) = (true, free - 1);
            }
            if free == 0 {
                break;
            }
        }
        Ok(choices)
    }

    /// The cheapest remaining pair first; on a tie, that of the first row and then column.
    fn cheapest_first(&mut self, context: Context) -> Result<Vec<Edge>> {
        let (rows, columns) = self.source.shape();
        self.renew(context.phase(0.0, 0.7), 0..rows)?;
        // Each row is queued at a cost that its cheapest free column cannot be under.
        let key = |row: usize| ordered_bits(self.cheapest(row).expect("it was just listed").cost);
        let mut queue = BinaryHeap::from(collect((0..rows).map(|row| Reverse((key(row), row))))?);
        let (context, mut choices, mut matched) =
            (context.phase(0.7, 1.0), filled(Edge::NONE, rows)?, 0);
        while matched < columns
            && let Some(Reverse((key, row))) = queue.pop()
        {
            context.report(matched, rows.min(columns))?;
            if self.cheapest(row).is_none() {
                let mut others = collect(queue.iter().map(|queued| queued.0))?;
                let size = self.batch.next_size(matched);
                if others.len() > size {
                    others.select_nth_unstable(size);
                }
                let upcoming = others.iter().take(size).map(|&(_, row)| row);
                self.renew(context.without_progress(), upcoming.chain([row]))?;
            }
            let edge = self.cheapest(row).expect("it was just listed");
            if edge.is_some() && ordered_bits(edge.cost) <= key {
                (choices[row], self.is_taken[edge.column], matched) = (edge, true, matched + 1);
            } else if edge.is_some() {
                queue.push(Reverse((ordered_bits(edge.cost), row)));
            }
        }
        Ok(choices)
    }

    /// Lists those of `rows` whose lists cannot tell their cheapest columns, so that they can.
    fn renew(&mut self, context: Context, rows: impl Iterator<Item = usize>) -> Result<()> {
        let mut rows = collect(rows)?;
        rows.sort_unstable();
        let (precision, length) = (self.effort.precision, self.batch.length);
        // Among near ties, bounds may not show which column is the cheapest. Exact costs always do.
        for (attempt, (precision, length)) in
            [(precision, length), (precision, 8 * length), (None, length)].into_iter().enumerate()
        {
            let listed = rows.len();
            rows.retain(|&row| self.cheapest(row).is_none());
            if attempt == 1 && 2 * rows.len() > listed {
                self.effort.precision = None;
            } else if !rows.is_empty() {
                let free = (0..self.is_taken.len()).filter(|&column| !self.is_taken[column]);
                let sides = [
                    collect(rows.iter().map(|&row| Member::listed(row, 0.0)))?,
                    collect(free.map(|column| Member::unlisted(column, 0.0)))?,
                ];
                self.list(context, &Pass { sides, length, precision, ties: Ties::Lowest })?;
            }
        }
        Ok(())
    }

    fn list(&mut self, context: Context, pass: &Pass) -> Result<()> {
        let [lists, _] = self.source.list(context.phase(0.0, 0.85), pass)?;
        let rows = || pass.sides[0].iter().map(|row| row.index).zip(&lists);
        let mut pairs = Vec::new();
        reserve(&mut pairs, lists.iter().map(|list| list.iter().len()).sum())?;
        pairs.extend(
            rows().flat_map(|(row, list)| list.iter().map(move |(column, _)| (row, column))),
        );
        // Without duals, the slacks of a pass in `f64` are the costs themselves.
        let costs = match pass.precision {
            Some(_) => self.source.costs(context.phase(0.85, 1.0), &pairs)?,
            None => {
                try_collect(lists.iter().flat_map(|list| list.iter().map(|(_, cost)| Ok(cost))))?
            }
        };
        let mut edges = pairs.iter().zip(costs).map(|(&(_, column), cost)| Edge { column, cost });
        for (row, list) in rows() {
            let mut edges = collect(edges.by_ref().take(list.iter().len()))?;
            edges.retain(|edge| edge.cost < f64::INFINITY);
            edges.sort_unstable_by_key(|edge| (ordered_bits(edge.cost), edge.column));
            // Only exact costs show which of several tied columns is the lowest.
            let is_final = pass.precision.is_none() || list.bound == f64::INFINITY;
            let bound = if is_final { list.bound } else { list.bound.next_down() };
            self.lists[row] = RowChoices { edges, bound };
        }
        Ok(())
    }
}

fn share(done: usize, total: usize) -> f32 {
    (done as f32 / total as f32).min(1.0)
}
