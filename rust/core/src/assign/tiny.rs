//! The optimal assignment of a matrix whose rows fit in two vectors.
//!
//! At this size the general solver spends most of its time setting up. Here a search's state
//! stays in registers, and only the result is allocated.

use std::array::from_fn;

use ndarray::ArrayView2;

use super::refine::HARMLESS_RATIO;
use super::table::LARGEST_COST;
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector, dispatch, smallest};
use crate::runtime::context::{Context, Stage};

const VECTORS: usize = 2;
const SIDE: usize = VECTORS * DOUBLES;
const UNMATCHED: usize = usize::MAX;

type Line = [Doubles; VECTORS];

/// Each window of [`SIDE`] values is plus infinity in one place, and minus infinity elsewhere.
static SPIKE: [f64; 2 * SIDE] = {
    let mut values = [f64::NEG_INFINITY; 2 * SIDE];
    values[SIDE] = f64::INFINITY;
    values
};

/// The pairs with the least total of `matrix` times `sign`, in ascending order. `None` leaves the
/// matrix to the general solver: it is too large, a cost is huge or invalid, it is infeasible, or
/// the result may need refining.
pub(crate) fn solve_tiny(
    context: Context,
    matrix: ArrayView2<f64>,
    sign: f64,
) -> Option<Vec<(usize, usize)>> {
    let (rows, columns) = matrix.dim();
    if rows.max(columns) > SIDE || !context.choose(Stage::Tiny, true) {
        return None;
    }
    let transposed = rows > columns;
    let view = if transposed { matrix.reversed_axes() } else { matrix };
    let mut costs = [[[f64::INFINITY * sign; DOUBLES]; VECTORS]; SIDE];
    for (line, row) in costs.iter_mut().zip(view.rows()) {
        let line = &mut line.as_flattened_mut()[..row.len()];
        match row.as_slice() {
            Some(values) => line.copy_from_slice(values),
            None => line.iter_mut().zip(row).for_each(|(cost, &value)| *cost = value),
        }
    }
    let costs = &mut costs[..view.nrows()];
    let mut matching = Matching::EMPTY;
    dispatch!(context.backend, |simd| {
        let smallest = apply_sign(simd, costs, sign)?;
        for root in 0..costs.len() {
            matching.add(simd, costs, root)?;
        }
        matching.is_within(costs, HARMLESS_RATIO * smallest).then_some(())
    })?;
    context.note(Stage::Tiny);

    let partners = if transposed { &matching.owners } else { &matching.choices };
    let mut pairs = Vec::with_capacity(costs.len());
    pairs.extend((0..rows).map(|row| (row, partners[row])).filter(|pair| pair.1 != UNMATCHED));
    Some(pairs)
}

/// Returns the size of the smallest cost that is not zero; `None` unless every cost is plus
/// infinity, or small enough to sum.
#[inline(always)]
fn apply_sign<S: Simd>(simd: S, costs: &mut [Line], sign: f64) -> Option<f64> {
    let (zero, infinity) = (simd.double(0.0), simd.double(f64::INFINITY));
    let (mut valid, mut least) = (u32::MAX, infinity);
    for lanes in costs.as_flattened_mut() {
        let cost = simd.doubles(*lanes) * simd.double(sign);
        let is_forbidden = cost.at_least(infinity);
        valid &= simd.double(LARGEST_COST).at_least(cost.abs()) | is_forbidden;
        least = least.min(zero.if_less(cost.abs(), cost.abs(), infinity));
        *lanes = cost.lanes();
    }
    (valid.trailing_ones() as usize >= DOUBLES).then_some(smallest(least.lanes()))
}

/// The cheapest assignment of the rows added so far.
struct Matching {
    prices: Line,
    /// For each column.
    owners: [usize; SIDE],
    /// For each row.
    choices: [usize; SIDE],
    /// One bit for each column that has an owner.
    taken: u32,
}

impl Matching {
    const EMPTY: Self = Self {
        prices: [[0.0; DOUBLES]; VECTORS],
        owners: [UNMATCHED; SIDE],
        choices: [UNMATCHED; SIDE],
        taken: 0,
    };

    /// Whether no chosen cost, and no price of a chosen column, is larger than `limit`.
    #[inline(always)]
    fn is_within(&self, costs: &[Line], limit: f64) -> bool {
        let prices = self.prices.as_flattened();
        let chosen = costs.iter().zip(self.choices);
        chosen.fold(true, |all, (row, at)| {
            all & (row.as_flattened()[at].abs() <= limit) & (-prices[at] <= limit)
        })
    }

    /// Matches `root` by its shortest augmenting path, if it has one.
    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, costs: &[Line], root: usize) -> Option<()> {
        let mut distances = [simd.double(f64::INFINITY); VECTORS];
        let mut sources = [simd.double(0.0); VECTORS];
        // Plus infinity for a closed column, so that a maximum puts it out of reach.
        let mut closed = [simd.double(f64::NEG_INFINITY); VECTORS];
        let (mut row, mut offset) = (root, 0.0);
        let (mut column, length) = loop {
            let mut open = closed;
            for at in 0..VECTORS {
                let reduced = simd.doubles(costs[row][at]) - simd.doubles(self.prices[at]);
                let through = (reduced + simd.double(offset)).max(closed[at]);
                sources[at] = through.if_less(distances[at], simd.double(row as f64), sources[at]);
                distances[at] = distances[at].min(through);
                open[at] = distances[at].max(closed[at]);
            }
            let nearest = smallest(open[0].min(open[1]).lanes());
            if nearest == f64::INFINITY {
                return None;
            }
            let least = simd.double(nearest);
            let tied = least.at_least(open[0]) | least.at_least(open[1]) << DOUBLES;
            // A free column wins a tie, so that a constant matrix gives the identity.
            if tied & !self.taken != 0 {
                break ((tied & !self.taken).trailing_zeros() as usize, nearest);
            }
            let column = tied.trailing_zeros() as usize;
            let spike = SPIKE[SIDE - column..][..SIDE].as_chunks().0;
            for at in 0..VECTORS {
                closed[at] = closed[at].max(simd.doubles(spike[at]));
            }
            row = self.owners[column];
            let reduced = costs[row].as_flattened()[column] - self.prices.as_flattened()[column];
            offset = nearest - reduced;
        };

        for (prices, distances) in self.prices.iter_mut().zip(distances) {
            let shortfall = (simd.double(length) - distances).max(simd.double(0.0));
            *prices = (simd.doubles(*prices) - shortfall).lanes();
        }
        self.taken |= 1 << column;
        let sources: Line = from_fn(|at| sources[at].lanes());
        while column != UNMATCHED {
            let row = sources.as_flattened()[column] as usize;
            self.owners[column] = row;
            column = std::mem::replace(&mut self.choices[row], column);
        }
        Some(())
    }
}
