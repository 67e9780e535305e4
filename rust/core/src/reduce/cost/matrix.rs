//! The reduction that writes out every cost.

use std::marker::PhantomData;

use ndarray::ArrayView2;

use super::objective::{Objective, PanelColumns};
use crate::error::Result;
use crate::kernel::simd::{DOUBLES, Floats, Simd, Vector, dispatch};
use crate::product::Refiner;
use crate::product::reduction::{Kept, PairBlock, Reduction, Sweep};
use crate::product::side::Side;
use crate::runtime::context::Context;
use crate::runtime::memory::{Buffer, collect};
use crate::tuning::BLOCK_PANELS;

/// The exact cost of every pair of live components.
pub(crate) struct CostMatrix {
    /// Row by row.
    pub values: Buffer<f64>,
    shape: (usize, usize),
}

impl CostMatrix {
    /// Both sets must have a live component.
    pub fn of(context: Context, objective: &Objective) -> Result<Self> {
        let (rows, columns) = (objective.live(Side::Rows), objective.live(Side::Columns));
        let mut matrix = Self::unfilled((rows.len(), columns.len()))?;
        let reduction =
            AllCosts { objective, refiner: objective.refiner(context)?, row: PhantomData };
        let mut out_rows = collect(matrix.values.chunks_mut(columns.len()))?;
        let sweep = Sweep::new(rows, columns, Kept::for_rows(&mut out_rows));
        objective.product.reduce(context, &reduction, sweep)?;
        Ok(matrix)
    }

    /// A matrix of arbitrary values, for the caller to fill.
    pub fn unfilled(shape: (usize, usize)) -> Result<Self> {
        Ok(Self { values: Buffer::new(shape.0, shape.1)?, shape })
    }

    pub fn view(&self) -> ArrayView2<'_, f64> {
        ArrayView2::from_shape(self.shape, &self.values).expect("the sizes agree")
    }
}

struct AllCosts<'a, 'r> {
    objective: &'a Objective<'a>,
    refiner: Refiner<'a>,
    row: PhantomData<&'r ()>,
}

impl<'r> Reduction for AllCosts<'_, 'r> {
    type Kept = &'r mut [f64];

    fn take(&self, context: Context, block: &PairBlock, kept: Kept<Self::Kept>) -> Result<()> {
        let mut columns = [PanelColumns::default(); BLOCK_PANELS];
        let columns = &mut columns[..block.panels()];
        for (panel, lanes) in columns.iter_mut().enumerate() {
            *lanes = self.objective.lanes(Side::Columns, block.panel_columns(panel));
        }
        dispatch!(context.backend, |simd| {
            for (place, out) in kept.rows.iter_mut().enumerate() {
                let out = &mut out[block.at.first_column..][..block.at.columns.len()];
                let mut may_have_zeros = 0;
                for (panel, (out, columns)) in out.chunks_mut(DOUBLES).zip(&*columns).enumerate() {
                    let costs = self.objective.rough_costs(simd, block, place, panel, columns);
                    may_have_zeros |= simd.double(0.0).at_least(costs) & ((1 << out.len()) - 1);
                    match out.first_chunk_mut() {
                        Some(whole_panel) => *whole_panel = costs.lanes(),
                        None => {
                            out.iter_mut().zip(costs.lanes()).for_each(|(out, cost)| *out = cost)
                        }
                    }
                }
                if may_have_zeros != 0 {
                    self.refine_row(context, block, place, out)?;
                }
            }
            Ok(())
        })
    }
}

impl AllCosts<'_, '_> {
    /// Computes those `costs` of a row that the product could not rank.
    fn refine_row(
        &self,
        context: Context,
        block: &PairBlock,
        place: usize,
        costs: &mut [f64],
    ) -> Result<()> {
        context.check()?;
        for (at, cost) in costs.iter_mut().enumerate().filter(|(_, cost)| **cost == 0.0) {
            let (pair, correlation) =
                ((block.at.rows[place], block.at.columns[at]), block.correlation(place, at));
            *cost = self.objective.refined_cost(context, self.refiner, pair, correlation)?;
        }
        Ok(())
    }
}
