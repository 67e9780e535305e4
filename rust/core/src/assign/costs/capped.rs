//! Costs with none above a limit. A pair at the limit is as good as no pair, so matching every row
//! of these solves the problem in which rows may stay unmatched, and can do so from any start.

use super::vectors::widened;
use super::{Costs, Edge, Minima, Row, SolverRates};
use crate::assign::state::State;
use crate::error::Result;
use crate::input::Real;
use crate::kernel::simd::{Floats, Simd, Vector, dispatch};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, reserve};

pub(in crate::assign) struct Capped<'a, T> {
    /// This is not generic, so that the solver is compiled for fewer kinds of costs.
    costs: &'a dyn Costs<Value = T>,
    cap: f64,
    minima: Minima,
}

impl<'a, T: Real> Capped<'a, T> {
    pub fn new(context: Context, costs: &'a dyn Costs<Value = T>, cap: f64) -> Result<Self> {
        context.note(Stage::Capped);
        let capped =
            |&edge: &Edge| if edge.cost < cap { edge } else { Edge { column: 0, cost: cap } };
        let minima = Minima {
            rows: collect(costs.minima().rows.iter().map(capped))?,
            columns: collect(costs.minima().columns.iter().map(|least| least.min(cap)))?,
        };
        Ok(Self { costs, cap, minima })
    }

    /// The optimum in which rows may stay unmatched, from the optimal `state` of the capped costs.
    pub fn uncap(&self, mut state: State) -> State {
        // Once the highest price is zero, no row pays more than the cap. A row that is at the cap
        // then has a column of the price zero, which can therefore stay free.
        let highest = state.prices.iter().copied().fold(f64::MIN, f64::max);
        state.prices.iter_mut().for_each(|price| *price -= highest);
        for row in 0..state.choices.len() {
            let edge = state.choices[row];
            if edge.is_some() && edge.cost >= self.cap {
                state.release(row);
                (state.prices[edge.column], state.choices[row].cost) = (0.0, self.cap);
            }
        }
        State { exit: self.cap, ..state }
    }
}

impl<T: Real> Costs for Capped<'_, T> {
    type Value = f64;

    fn shape(&self) -> (usize, usize) {
        self.costs.shape()
    }

    fn rates(&self) -> SolverRates {
        self.costs.rates()
    }

    fn entry(&self, context: Context, row: usize, column: usize) -> f64 {
        self.costs.entry(context, row, column).min(self.cap)
    }

    fn minima(&self) -> &Minima {
        &self.minima
    }

    fn cap(&self) -> f64 {
        self.cap
    }

    fn expect_reads(&self, context: Context, rows: usize) -> Result<()> {
        self.costs.expect_reads(context, rows)
    }

    fn row<'r>(
        &'r self,
        context: Context,
        row: usize,
        buffer: &'r mut Vec<f64>,
    ) -> Result<Row<'r>> {
        let (mut gathered, cap) = (Vec::new(), self.cap);
        let Row { values, factor } = self.costs.row(context, row, &mut gathered)?;
        reserve(buffer, values.len().saturating_sub(buffer.len()))?;
        buffer.resize(values.len(), 0.0);
        dispatch!(context.backend, |simd| {
            let (factors, caps) = (simd.double(factor), simd.double(cap));
            let ((whole, rest), (out, rest_out)) = (values.as_chunks(), buffer.as_chunks_mut());
            for (out, values) in out.iter_mut().zip(whole) {
                *out = (simd.doubles(widened(values)) * factors).min(caps).lanes();
            }
            for (out, &value) in rest_out.iter_mut().zip(rest) {
                *out = cap.min(value.into() * factor);
            }
        });
        Ok(Row { values: buffer, factor: 1.0 })
    }
}
