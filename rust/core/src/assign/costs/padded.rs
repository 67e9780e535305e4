//! A rectangle with rows of zeros added, which take the spare columns. Prices may then start anywhere.

use bytemuck::Zeroable;

use super::{Costs, Edge, List, ListRequest, Minima, Row, SolverRates, Ties};
use crate::assign::state::{NO_ROW, State};
use crate::error::{Error, Result};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled};

pub(in crate::assign) struct Padded<'a, C: Costs> {
    costs: &'a C,
    /// With the added ones.
    rows: usize,
    zeros: Vec<C::Value>,
    minima: Minima,
}

impl<'a, C: Costs> Padded<'a, C> {
    pub fn new(context: Context, costs: &'a C, rows: usize) -> Result<Self> {
        context.note(Stage::Padded);
        let (given, added) = (costs.minima(), rows - costs.shape().0);
        let zero = std::iter::repeat_n(Edge { column: 0, cost: 0.0 }, added);
        let least = |&cost: &f64| if added > 0 { cost.min(0.0) } else { cost };
        let minima = Minima {
            rows: collect(given.rows.iter().copied().chain(zero))?,
            columns: collect(given.columns.iter().map(least))?,
        };
        Ok(Self { costs, rows, zeros: filled(Zeroable::zeroed(), costs.shape().1)?, minima })
    }

    /// Each column's least cost, not counting the added rows.
    pub fn starting_prices(&self) -> Result<Vec<f64>> {
        let minima = &self.costs.minima().columns;
        // A column that is far dearer than any in use must not set the size of all prices.
        let mut sorted = collect(minima.iter().copied())?;
        let ceiling = *sorted.select_nth_unstable_by(self.costs.shape().0 - 1, f64::total_cmp).1;
        if ceiling == f64::INFINITY {
            return Err(Error::Infeasible);
        }
        collect(minima.iter().map(|least| least.min(ceiling)))
    }

    /// Drops the added rows. Their columns have the highest price, which becomes zero.
    pub fn unpad(&self, mut state: State) -> State {
        let rows = self.costs.shape().0;
        let highest = state.prices.iter().copied().fold(f64::MIN, f64::max);
        // With no added row, the free columns were at zero all along.
        let shift = if rows < self.rows { highest } else { 0.0 };
        for (price, owner) in state.prices.iter_mut().zip(&mut state.owners) {
            (*price, *owner) = if *owner < rows { (*price - shift, *owner) } else { (0.0, NO_ROW) };
        }
        state.choices.truncate(rows);
        state
    }

    fn added_row(&self) -> Row<'_, C::Value> {
        Row { values: &self.zeros, factor: 1.0 }
    }
}

impl<C: Costs> Costs for Padded<'_, C> {
    type Value = C::Value;

    fn shape(&self) -> (usize, usize) {
        (self.rows, self.zeros.len())
    }

    fn rates(&self) -> SolverRates {
        self.costs.rates()
    }

    fn entry(&self, context: Context, row: usize, column: usize) -> f64 {
        if row < self.costs.shape().0 { self.costs.entry(context, row, column) } else { 0.0 }
    }

    fn minima(&self) -> &Minima {
        &self.minima
    }

    /// The requests must ascend.
    fn list(
        &self,
        context: Context,
        requests: &[ListRequest],
        prices: &[f64],
        ties: Ties,
    ) -> Result<Vec<List>> {
        let rows = self.costs.shape().0;
        let (given, added) =
            requests.split_at(requests.partition_point(|request| request.row < rows));
        let list = |scratch: &mut _, &request: &ListRequest| {
            let request = ListRequest { length: request.length + self.rows - rows, ..request };
            self.added_row().list(context.backend, request, (prices, ties), scratch)
        };
        let added = context.without_progress().map(added, 1000.0 + prices.len() as f64, list)?;
        collect(self.costs.list(context, given, prices, ties)?.into_iter().chain(added))
    }

    #[inline]
    fn row<'r>(
        &'r self,
        context: Context,
        row: usize,
        buffer: &'r mut Vec<C::Value>,
    ) -> Result<Row<'r, C::Value>> {
        if row < self.costs.shape().0 {
            self.costs.row(context, row, buffer)
        } else {
            Ok(self.added_row())
        }
    }
}
