//! Costs computed into memory.

use ndarray::{ArrayView2, ArrayViewMut2};
use num_complex::Complex64;

use super::objective::Objective;
use crate::context::Context;
use crate::correlate::{Sign, TELLING_GAP, store_correlation};
use crate::error::Result;
use crate::memory::{Buffer, collect, filled};

/// Fills each row of `out` with the costs of one of `rows`.
pub(super) fn fill_costs(
    context: Context,
    objective: &Objective,
    rows: &[usize],
    out: ArrayViewMut2<f64>,
) -> Result<()> {
    let sides = objective.sides;
    let lines = collect(rows.iter().map(|&row| sides.rows.live[row]))?;
    let (a, b) = ((sides.rows, &lines[..]), (sides.columns, &sides.columns.live[..]));
    if objective.is_gap() && !sides.rows.complex {
        // The commonest case, simple enough to be vectorised.
        let flip = if sides.sign == Sign::Kept { 1.0 } else { -1.0 };
        store_correlation(context, a, b, out, |_, _, c: Complex64| 1.0 - c.re.max(flip * c.re))
    } else {
        store_correlation(context, a, b, out, |i, j, c| {
            objective.cost_of_correlation((rows[i], j), c)
        })
    }
}

/// The whole matrix of costs.
pub(super) struct StoredCosts {
    values: Buffer<f64>,
    shape: (usize, usize),
}

impl StoredCosts {
    pub fn new(context: Context, objective: &Objective) -> Result<Self> {
        let shape = objective.shape();
        let mut values = Buffer::zeroed(shape.0, shape.1)?;
        let out = ArrayViewMut2::from_shape(shape, &mut values).expect("the sizes agree");
        fill_costs(context, objective, &collect(0..shape.0)?, out)?;

        // Dot products cannot rank nearly equal columns. Where those are very many, their costs
        // stay right to rounding only, rather than multiply the work.
        let small = if objective.is_distance() { 1e-3 } else { TELLING_GAP };
        let count = values.iter().filter(|&&cost| cost < small).count();
        if count > 0 && count <= 64 * (shape.0 + shape.1) {
            let mut close = filled(0, count)?;
            let places = values.iter().enumerate().filter(|(_, cost)| **cost < small);
            close.iter_mut().zip(places).for_each(|(slot, (at, _))| *slot = at);
            let exact = |(): &mut (), at: &usize| {
                Ok(objective.exact_cost(context.backend, (at / shape.1, at % shape.1)))
            };
            let costs = context.aside().map(&close, objective.sides.gap_nanoseconds(), exact)?;
            close.into_iter().zip(costs).for_each(|(at, cost)| values[at] = cost);
        }
        Ok(Self { values, shape })
    }

    pub fn view(&self) -> ArrayView2<'_, f64> {
        ArrayView2::from_shape(self.shape, &self.values).expect("the sizes agree")
    }
}
