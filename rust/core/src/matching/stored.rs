//! Costs computed into memory.

use ndarray::{ArrayView2, ArrayViewMut2, Axis};
use num_complex::Complex64;

use super::objective::Objective;
use crate::error::Result;
use crate::kernel::simd::dispatch;
use crate::runtime::context::{Context, spans};
use crate::runtime::memory::{Buffer, reserve};
use crate::sets::best::Sign;
use crate::sets::store::store_correlation;

fn fill_costs(context: Context, objective: &Objective, mut out: ArrayViewMut2<f64>) -> Result<()> {
    let sets = objective.sets;
    let (a, b) = ((sets.rows, &sets.rows.live[..]), (sets.columns, &sets.columns.live[..]));
    if objective.is_gap() && !sets.rows.complex {
        // The commonest case, simple enough to be vectorised.
        let flip = if sets.sign == Sign::Kept { 1.0 } else { -1.0 };
        store_correlation(context, a, b, out.view_mut(), |_, _, c: Complex64, _| {
            1.0 - c.re.max(flip * c.re)
        })
    } else {
        store_correlation(context, a, b, out.view_mut(), |i, j, c, _| {
            objective.cost_of_correlation((i, j), c)
        })
    }?;
    // Dot products cannot rank nearly equal columns.
    let small = objective.least_rankable_cost();
    if sets.rows.is_long() {
        let mut pairs = Vec::new();
        for (pair, _) in out.indexed_iter().filter(|own| *own.1 < small) {
            reserve(&mut pairs, 1)?;
            pairs.push(pair);
        }
        let costs = objective.exact_costs(context.without_progress(), &pairs)?;
        pairs.into_iter().zip(costs).for_each(|(pair, cost)| out[pair] = cost);
        return Ok(());
    }
    let height = (1usize << 14).div_ceil(out.ncols());
    let context = context.without_progress().for_work(0.5 * out.len() as f64);
    let bands = spans(out.nrows(), height).zip(out.axis_chunks_iter_mut(Axis(0), height));
    context.for_each(bands, |(): &mut (), (rows, mut band)| {
        for (row, costs) in rows.zip(band.rows_mut()) {
            let costs = costs.into_slice().expect("rows are contiguous");
            // Without an early exit, this test is vectorised.
            if !dispatch!(context.backend, |_simd| costs
                .iter()
                .fold(false, |any, &cost| any | (cost < small)))
            {
                continue;
            }
            for (column, cost) in costs.iter_mut().enumerate().filter(|(_, cost)| **cost < small) {
                context.check()?;
                *cost = objective.exact_cost(context, (row, column))?;
            }
        }
        Ok(())
    })
}

/// The whole matrix of costs.
pub(crate) struct StoredCosts {
    values: Buffer<f64>,
    shape: (usize, usize),
}

impl StoredCosts {
    pub fn new(context: Context, objective: &Objective) -> Result<Self> {
        Self::filled_by(objective.shape(), |out| fill_costs(context, objective, out))
    }

    pub fn filled_by(
        shape: (usize, usize),
        fill: impl FnOnce(ArrayViewMut2<f64>) -> Result<()>,
    ) -> Result<Self> {
        let mut values = Buffer::new(shape.0, shape.1)?;
        fill(ArrayViewMut2::from_shape(shape, &mut values).expect("the sizes agree"))?;
        Ok(Self { values, shape })
    }

    pub fn view(&self) -> ArrayView2<'_, f64> {
        ArrayView2::from_shape(self.shape, &self.values).expect("the sizes agree")
    }
}
