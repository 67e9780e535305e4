//! The greedy methods by passes. Lists serve until their columns are taken.

use super::effort::{Effort, GreedyBatch};
use super::source::Source;
use crate::assign::{Edge, FreeColumns, Method, Ties, ordered_bits, solve_greedily};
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
    let mut lists = ListedByPasses {
        source,
        effort,
        batch: GreedyBatch::new(rows, effort),
        lists: filled(RowChoices { edges: Vec::new(), bound: f64::NEG_INFINITY }, rows)?,
        is_taken: filled(false, columns)?,
    };
    solve_greedily(context, &mut lists, method)
}

#[derive(Clone)]
struct RowChoices {
    /// The cheapest first, and of tied ones the lowest column.
    edges: Vec<Edge>,
    /// An edge that costs no more than this goes before every column that is not listed.
    bound: f64,
}

struct ListedByPasses<'a> {
    source: &'a dyn Source,
    effort: Effort,
    batch: GreedyBatch,
    lists: Vec<RowChoices>,
    is_taken: Vec<bool>,
}

impl FreeColumns for ListedByPasses<'_> {
    fn shape(&self) -> (usize, usize) {
        self.source.shape()
    }

    fn is_ready(&self, row: usize) -> bool {
        self.cheapest_listed(row).is_some()
    }

    fn batch_size(&mut self, done: usize) -> usize {
        self.batch.next_size(done)
    }

    /// Lists those of `rows` whose lists cannot tell their cheapest columns, so that they can.
    fn prepare(&mut self, context: Context, rows: &[usize]) -> Result<()> {
        let mut rows = collect(rows.iter().copied())?;
        rows.sort_unstable();
        let (precision, length) = (self.effort.precision, self.batch.length);
        // Among near ties, bounds may not show which column is the cheapest. Exact costs always do.
        for (attempt, (precision, length)) in
            [(precision, length), (precision, 8 * length), (None, length)].into_iter().enumerate()
        {
            let listed = rows.len();
            rows.retain(|&row| !self.is_ready(row));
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

    fn cheapest(&mut self, _: Context, row: usize) -> Result<Edge> {
        Ok(self.cheapest_listed(row).expect("the row is ready"))
    }

    fn take(&mut self, column: usize) {
        self.is_taken[column] = true;
    }
}

impl ListedByPasses<'_> {
    /// The first cheapest free column of `row`, or `None` if its list cannot tell.
    fn cheapest_listed(&self, row: usize) -> Option<Edge> {
        let RowChoices { edges, bound } = &self.lists[row];
        let best = edges.iter().find(|edge| !self.is_taken[edge.column]).unwrap_or(&Edge::NONE);
        (best.cost <= *bound).then_some(*best)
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
