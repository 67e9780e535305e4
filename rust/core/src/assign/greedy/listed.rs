//! The free columns of any [`Costs`]. A taken column is priced out of every later list and scan.

use super::FreeColumns;
use crate::assign::costs::{Costs, Edge, Ties};
use crate::assign::paths::lists::Lists;
use crate::assign::paths::{Start, starts_with_lists};
use crate::error::Result;
use crate::runtime::context::Context;
use crate::runtime::memory::filled;

const LIST_LENGTH: usize = 16;
const TAKEN: f64 = f64::NEG_INFINITY;

pub(in crate::assign) struct Listed<'a, C: Costs> {
    lists: Lists<'a, C>,
    prices: Vec<f64>,
    buffer: Vec<C::Value>,
}

impl<'a, C: Costs> Listed<'a, C> {
    pub fn new(context: Context, costs: &'a C) -> Result<Self> {
        let lists = Lists::new(context, costs, Ties::Lowest, LIST_LENGTH)?;
        Ok(Self { lists, prices: filled(0.0, costs.shape().1)?, buffer: Vec::new() })
    }

    /// The first cheapest free column of `row`, or `None` if its list cannot tell.
    fn cheapest_listed(&self, row: usize) -> Option<Edge> {
        let list = &self.lists.lists[row];
        let free = list.edges.iter().filter(|edge| self.prices[edge.column] != TAKEN);
        let best =
            free.fold(Edge::NONE, |best, &edge| if edge.cost < best.cost { edge } else { best });
        (best.cost <= list.bound).then_some(best)
    }
}

impl<C: Costs> FreeColumns for Listed<'_, C> {
    fn shape(&self) -> (usize, usize) {
        self.lists.costs.shape()
    }

    /// One row takes no longer alone than among others.
    fn is_ready(&self, _: usize) -> bool {
        true
    }

    fn batch_size(&mut self, _: usize) -> usize {
        1
    }

    fn prepare(&mut self, context: Context, rows: &[usize]) -> Result<()> {
        if starts_with_lists(context, self.lists.costs, Start::Cold) {
            rows.iter().for_each(|&row| self.lists.request(row));
            self.lists.renew(context, &self.prices)?;
        }
        Ok(())
    }

    /// Unless scanning the row is as quick, it is listed until its cheapest free column shows.
    fn cheapest(&mut self, context: Context, row: usize) -> Result<Edge> {
        if self.lists.rates.has_cheap_rows() && self.lists.lists[row].edges.is_empty() {
            let costs = self.lists.costs.row(context, row, &mut self.buffer)?;
            return Ok(costs.cheapest(context.backend, &self.prices));
        }
        loop {
            if let Some(edge) = self.cheapest_listed(row) {
                return Ok(edge);
            }
            self.lists.request(row);
            self.lists.renew(context.without_progress(), &self.prices)?;
        }
    }

    fn take(&mut self, column: usize) {
        self.prices[column] = TAKEN;
    }
}
