//! What a solver may ask about its costs, and the matrices that answer: a dense `table`, a sparse
//! `graph`, and either of them `padded` with rows of zeros or `capped` at a limit.

pub(super) mod capped;
mod copy;
mod edges;
pub(super) mod feasible;
pub(super) mod graph;
pub(super) mod padded;
mod rates;
mod row;
pub(super) mod stored;
mod survey;
pub(super) mod table;
pub(super) mod vectors;

pub(crate) use edges::{Edge, List, ListRequest, Minima, Preference, Ties};
pub(crate) use rates::SolverRates;
pub(crate) use row::Row;

use crate::error::Result;
use crate::input::Real;
use crate::runtime::context::Context;

/// A matrix of costs. An infinite one forbids a pair; none is NaN or so large that sums overflow.
pub(crate) trait Costs: Sync {
    /// The type in which a row is stored. All arithmetic is in `f64`.
    type Value: Real;

    fn shape(&self) -> (usize, usize);

    fn rates(&self) -> SolverRates;

    fn entry(&self, context: Context, row: usize, column: usize) -> f64;

    fn minima(&self) -> &Minima;

    /// A column whose price is minus infinity is in no list.
    fn list(
        &self,
        context: Context,
        requests: &[ListRequest],
        prices: &[f64],
        ties: Ties,
    ) -> Result<Vec<List>> {
        self.expect_reads(context, requests.len())?;
        let list = |(scratch, buffer): &mut (_, _), &request: &ListRequest| {
            let row = self.row(context, request.row, buffer)?;
            row.list(context.backend, request, (prices, ties), scratch)
        };
        context.map(requests, self.rates().listing, list)
    }

    /// One whole row, computed into `buffer` if it is not stored.
    fn row<'a>(
        &'a self,
        context: Context,
        row: usize,
        buffer: &'a mut Vec<Self::Value>,
    ) -> Result<Row<'a, Self::Value>>;

    /// Says that about this many rows will be read, so that they can be made quick to read.
    fn expect_reads(&self, _: Context, _rows: usize) -> Result<()> {
        Ok(())
    }

    /// The value at which higher costs were cut off, if they were.
    fn cap(&self) -> f64 {
        f64::INFINITY
    }

    /// A cost that could replace every one of this `level` without changing the optimum. It is lower
    /// only if that level is the highest, and so huge that it would hide the others in rounding.
    fn lowered(&self, _: Context, level: f64) -> Result<f64> {
        Ok(level)
    }
}
