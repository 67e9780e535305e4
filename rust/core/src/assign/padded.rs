//! A nearly square problem as a square one, which can be priced and restarted freely.

use super::costs::{Costs, List, Minima, Request, Ties};
use super::row::Row;
use super::{Duals, Solution};
use crate::error::{Error, Result};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled};

/// The costs, with rows of zeros added to take the spare columns.
pub(super) struct Padded<'a, C> {
    costs: &'a C,
    zeros: Vec<f64>,
}

impl<'a, C: Costs> Padded<'a, C> {
    /// The added rows all list the same columns, so a search through them takes their number
    /// squared.
    pub fn is_worthwhile(costs: &C) -> bool {
        let (rows, columns) = costs.shape();
        (1..=(rows / 4).min(1024)).contains(&(columns - rows))
            && costs.unmatched_cost() == f64::INFINITY
    }

    pub fn new(costs: &'a C) -> Result<Self> {
        Ok(Self { costs, zeros: filled(0.0, costs.shape().1)? })
    }

    /// Drops the added rows. Their columns have the highest price, which becomes zero.
    pub fn unpad(&self, mut solution: Solution) -> Solution {
        let rows = self.costs.shape().0;
        if let Some(Duals { rows: of_rows, columns }) = &mut solution.duals {
            let highest = columns.iter().copied().fold(f64::MIN, f64::max);
            of_rows.truncate(rows);
            of_rows.iter_mut().for_each(|dual| *dual += highest);
            columns.iter_mut().for_each(|dual| *dual -= highest);
            solution.choices[rows..].iter().for_each(|spare| columns[spare.column] = 0.0);
        }
        solution.choices.truncate(rows);
        solution
    }

    fn added_row(&self) -> Row<'_> {
        Row { values: &self.zeros, factor: 1.0 }
    }
}

impl<C: Costs> Costs for Padded<'_, C> {
    const IS_STORED: bool = C::IS_STORED;

    fn shape(&self) -> (usize, usize) {
        (self.zeros.len(), self.zeros.len())
    }

    fn unmatched_cost(&self) -> f64 {
        f64::INFINITY
    }

    fn minima(&self, _: Context) -> Result<Option<&Minima>> {
        Ok(None)
    }

    fn typical_costs(&self, context: Context) -> Result<Vec<f64>> {
        let Some(minima) = self.costs.minima(context)? else {
            return self.costs.typical_costs(context);
        };
        // A column that is far dearer than any in use must not set the size of all prices.
        let mut sorted = collect(minima.columns.iter().copied())?;
        let ceiling = *sorted.select_nth_unstable_by(self.costs.shape().0 - 1, f64::total_cmp).1;
        if ceiling == f64::INFINITY {
            return Err(Error::Infeasible);
        }
        collect(minima.columns.iter().map(|least| least.min(ceiling)))
    }

    /// The requests must ascend.
    fn list(
        &self,
        context: Context,
        requests: &[Request],
        prices: &[f64],
        ties: Ties,
    ) -> Result<Vec<List>> {
        let rows = self.costs.shape().0;
        let (own, added) =
            requests.split_at(requests.partition_point(|request| request.row < rows));
        let list = |scratch: &mut _, &Request { row, length }: &Request| {
            let request = Request { row, length: length + prices.len() - rows };
            self.added_row().list(context.backend, request, (prices, ties), scratch)
        };
        let added = context.without_progress().map(added, 1000.0 + prices.len() as f64, list)?;
        collect(self.costs.list(context, own, prices, ties)?.into_iter().chain(added))
    }

    #[inline]
    fn row<'r>(
        &'r self,
        context: Context,
        row: usize,
        buffer: &'r mut Vec<f64>,
    ) -> Result<Row<'r>> {
        if row < self.costs.shape().0 {
            self.costs.row(context, row, buffer)
        } else {
            Ok(self.added_row())
        }
    }
}
