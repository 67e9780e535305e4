//! Costs of which only some are stored. All the absent ones have one value.

use super::{Costs, Edge, List, ListRequest, Minima, Row, SolverRates, Ties};
use crate::assign::floats::shrinking;
use crate::error::Result;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, reserve};

pub(crate) struct Graph {
    /// Where each row's entries start, and where the last row's end.
    starts: Vec<usize>,
    /// Ascending within each row.
    columns: Vec<usize>,
    costs: Vec<f64>,
    width: usize,
    /// The cost of a pair that has no entry: zero, or infinite if it is forbidden.
    absent: f64,
    minima: Minima,
}

impl Graph {
    /// The graph of these `(row, column, cost)` entries, which must lie within `shape`. Those of one
    /// pair are added up.
    pub fn new(
        context: Context,
        (height, width): (usize, usize),
        entries: impl Iterator<Item = (usize, usize, f64)> + Clone,
        absent: f64,
    ) -> Result<Self> {
        let mut ends = filled(0, height.saturating_add(1))?;
        entries.clone().for_each(|(row, ..)| ends[row + 1] += 1);
        (0..height).for_each(|row| ends[row + 1] += ends[row]);
        let mut edges = filled(Edge::NONE, ends[height])?;
        for (row, column, cost) in entries {
            edges[ends[row]] = Edge { column, cost };
            ends[row] += 1;
        }
        let sizes = edges.iter().map(|edge| edge.cost.abs()).filter(|size| size.is_finite());
        let scale = shrinking(sizes.fold(0.0, f64::max));

        let (mut graph, mut start) = (Self::with_room((height, width), edges.len(), absent)?, 0);
        for &end in &ends[..height] {
            context.check()?;
            let row = &mut edges[std::mem::replace(&mut start, end)..end];
            row.sort_by_key(|edge| edge.column);
            graph.push_row(row.chunk_by(|a, b| a.column == b.column).map(|same| Edge {
                column: same[0].column,
                cost: same.iter().map(|edge| edge.cost * scale).sum(),
            }));
        }
        graph.with_minima()
    }

    /// The graph of these rows, whose columns must ascend. Absent pairs are forbidden.
    pub fn of_rows<'a>(
        rows: impl ExactSizeIterator<Item = &'a [Edge]> + Clone,
        width: usize,
    ) -> Result<Self> {
        let entries = rows.clone().map(<[_]>::len).sum();
        let mut graph = Self::with_room((rows.len(), width), entries, f64::INFINITY)?;
        rows.for_each(|edges| graph.push_row(edges.iter().copied()));
        graph.with_minima()
    }

    pub fn transposed(&self, context: Context) -> Result<Self> {
        let (height, width) = self.shape();
        let flip = |row| self.edges(row).map(move |edge| (edge.column, row, edge.cost));
        Self::new(context, (width, height), (0..height).flat_map(flip), self.absent)
    }

    fn with_room((height, width): (usize, usize), entries: usize, absent: f64) -> Result<Self> {
        let (mut starts, mut columns, mut costs) = (vec![0], Vec::new(), Vec::new());
        reserve(&mut starts, height)?;
        reserve(&mut columns, entries)?;
        reserve(&mut costs, entries)?;
        let minima = Minima { rows: Vec::new(), columns: Vec::new() };
        Ok(Self { starts, columns, costs, width, absent, minima })
    }

    fn push_row(&mut self, edges: impl Iterator<Item = Edge>) {
        for edge in edges.filter(|edge| edge.cost != self.absent) {
            self.columns.push(edge.column);
            self.costs.push(edge.cost);
        }
        self.starts.push(self.columns.len());
    }

    fn with_minima(mut self) -> Result<Self> {
        let (height, width) = self.shape();
        let mut rows = filled(Edge::NONE, height)?;
        let (mut columns, mut counts) = (filled(f64::INFINITY, width)?, filled(0, width)?);
        for (row, cheapest) in rows.iter_mut().enumerate() {
            let stored = self.neighbors(row);
            let first_absent =
                stored.iter().zip(0..).take_while(|&(&column, at)| column == at).count();
            if first_absent < width && self.absent < f64::INFINITY {
                *cheapest = Edge { column: first_absent, cost: self.absent };
            }
            for edge in self.edges(row) {
                *cheapest = if edge.cost < cheapest.cost { edge } else { *cheapest };
                columns[edge.column] = edge.cost.min(columns[edge.column]);
                counts[edge.column] += 1;
            }
        }
        for (least, _) in columns.iter_mut().zip(counts).filter(|(_, count)| *count < height) {
            *least = least.min(self.absent);
        }
        self.minima = Minima { rows, columns };
        Ok(self)
    }

    /// The size of the smallest cost that is not zero.
    pub fn smallest(&self) -> f64 {
        self.costs
            .iter()
            .map(|cost| cost.abs())
            .filter(|&size| size > 0.0)
            .fold(f64::INFINITY, f64::min)
    }

    /// The size of the largest cost.
    pub fn largest(&self) -> f64 {
        self.costs.iter().fold(0.0, |largest, cost| cost.abs().max(largest))
    }

    /// Whether a pair without an entry is forbidden.
    pub fn forbids_absent(&self) -> bool {
        self.absent == f64::INFINITY
    }

    /// The columns in which `row` has an entry.
    #[inline]
    pub fn neighbors(&self, row: usize) -> &[usize] {
        &self.columns[self.starts[row]..self.starts[row + 1]]
    }

    #[inline]
    pub fn edges(&self, row: usize) -> impl Iterator<Item = Edge> + Clone {
        let entries = self.neighbors(row).iter().zip(&self.costs[self.starts[row]..]);
        entries.map(|(&column, &cost)| Edge { column, cost })
    }
}

impl Costs for Graph {
    type Value = f64;

    fn shape(&self) -> (usize, usize) {
        (self.starts.len() - 1, self.width)
    }

    fn rates(&self) -> SolverRates {
        SolverRates::of_graph(self.width, self.costs.len() / self.shape().0.max(1))
    }

    fn entry(&self, _: Context, row: usize, column: usize) -> f64 {
        let found = self.neighbors(row).binary_search(&column);
        found.map_or(self.absent, |at| self.costs[self.starts[row] + at])
    }

    fn minima(&self) -> &Minima {
        &self.minima
    }

    fn list(
        &self,
        context: Context,
        requests: &[ListRequest],
        prices: &[f64],
        ties: Ties,
    ) -> Result<Vec<List>> {
        let list = |(scratch, buffer): &mut (_, Vec<f64>), &request: &ListRequest| {
            let (columns, ListRequest { row, length, ceiling }) =
                (self.neighbors(request.row), request);
            if self.absent < ceiling {
                let row = self.row(context, row, buffer)?;
                return row.list(context.backend, request, (prices, ties), scratch);
            } else if columns.len() <= 2 * length {
                let wanted =
                    self.edges(row).filter(|edge| edge.cost - prices[edge.column] < ceiling);
                return Ok(List { edges: collect(wanted)?, bound: ceiling });
            }
            let values = &self.costs[self.starts[row]..][..columns.len()];
            let prices = collect(columns.iter().map(|&column| prices[column]))?;
            let mut list = Row { values, factor: 1.0 }.list(
                context.backend,
                request,
                (&prices, ties),
                scratch,
            )?;
            list.edges.iter_mut().for_each(|edge| edge.column = columns[edge.column]);
            Ok(list)
        };
        context.map(requests, self.rates().listing, list)
    }

    fn row<'r>(&'r self, _: Context, row: usize, buffer: &'r mut Vec<f64>) -> Result<Row<'r>> {
        buffer.clear();
        reserve(buffer, self.width)?;
        buffer.resize(self.width, self.absent);
        self.edges(row).for_each(|edge| buffer[edge.column] = edge.cost);
        Ok(Row { values: buffer, factor: 1.0 })
    }
}
