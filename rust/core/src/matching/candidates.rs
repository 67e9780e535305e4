//! The pairs whose exact costs are known so far.

use super::source::Source;
use crate::assign::{Edge, Graph, leftovers};
use crate::error::Result;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, reserve};

pub(super) struct Candidates {
    /// Ascending within each row. Forbidden pairs are kept, so that they are not computed again.
    rows: Vec<Vec<Edge>>,
    columns: usize,
}

impl Candidates {
    pub fn new((rows, columns): (usize, usize)) -> Result<Self> {
        Ok(Self { rows: filled(Vec::new(), rows)?, columns })
    }

    /// It must be a candidate.
    pub fn edge(&self, row: usize, column: usize) -> Edge {
        self.rows[row][self.rows[row].partition_point(|edge| edge.column < column)]
    }

    pub fn graph(&self) -> Result<Graph> {
        Graph::of_rows(self.rows.iter().map(Vec::as_slice), self.columns)
    }

    /// Computes and keeps those of `pairs` that are new.
    pub fn add(
        &mut self,
        context: Context,
        source: &dyn Source,
        pairs: impl Iterator<Item = (usize, usize)> + Clone,
    ) -> Result<()> {
        let new = self.new_among(context, pairs)?;
        self.compute(context, source, &new).map(drop)
    }

    /// Those of `pairs` that are no candidates yet, in ascending order and each once.
    pub fn new_among(
        &self,
        context: Context,
        pairs: impl Iterator<Item = (usize, usize)> + Clone,
    ) -> Result<Vec<(usize, usize)>> {
        let mut ends = filled(0, self.rows.len() + 1)?;
        pairs.clone().for_each(|(row, _)| ends[row + 1] += 1);
        (0..self.rows.len()).for_each(|row| ends[row + 1] += ends[row]);
        let mut columns = filled(0, ends[self.rows.len()])?;
        for (row, column) in pairs {
            columns[ends[row]] = column;
            ends[row] += 1;
        }
        let (mut new, mut start) = (Vec::new(), 0);
        reserve(&mut new, columns.len())?;
        for (row, (known, &end)) in self.rows.iter().zip(&ends).enumerate() {
            if row.is_multiple_of(1024) {
                context.check()?;
            }
            let wanted = &mut columns[std::mem::replace(&mut start, end)..end];
            wanted.sort_unstable();
            let is_new =
                |column: &usize| known.binary_search_by_key(column, |edge| edge.column).is_err();
            let distinct = wanted.chunk_by(|a, b| a == b).map(|same| same[0]);
            new.extend(distinct.filter(is_new).map(|column| (row, column)));
        }
        Ok(new)
    }

    /// Makes candidates of the pairs that [`new_among`](Self::new_among) gave, and returns their costs.
    pub fn compute(
        &mut self,
        context: Context,
        source: &dyn Source,
        new: &[(usize, usize)],
    ) -> Result<Vec<f64>> {
        context.explain(format_args!("computing {} more costs", new.len()));
        let costs = source.costs(context, new)?;
        let mut rest = costs.iter();
        for of_row in new.chunk_by(|a, b| a.0 == b.0) {
            let known = &mut self.rows[of_row[0].0];
            let was_empty = known.is_empty();
            let edges =
                of_row.iter().zip(&mut rest).map(|(&(_, column), &cost)| Edge { column, cost });
            // A new vector has just the room that it needs, where extending would double it.
            *known = collect(known.iter().copied().chain(edges))?;
            if !was_empty {
                known.sort_by_key(|edge| edge.column);
            }
        }
        Ok(costs)
    }

    /// The graph, after adding as many pairs as it takes for every row to have a column of its own.
    pub fn complete_graph(&mut self, context: Context, source: &dyn Source) -> Result<Graph> {
        let graph = self.graph()?;
        let [rows, columns] = leftovers(context, &graph)?;
        if rows.is_empty() {
            return Ok(graph);
        }
        drop(graph);
        self.add(context, source, rows.iter().copied().zip(columns.iter().copied()))?;
        self.graph()
    }
}
