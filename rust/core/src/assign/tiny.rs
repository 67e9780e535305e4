//! The optimal assignment of a matrix whose rows fit in a few vectors.
//!
//! At this size the general solver spends most of its time setting up. Here a search's state
//! stays in registers, and only the result is allocated.

use std::array::from_fn;

use ndarray::ArrayView2;

use super::costs::Edge;
use super::refine::{HARMLESS_RATIO, typical_cost};
use super::table::{LARGEST_COST, outweighing};
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector, dispatch, largest, smallest};
use crate::runtime::context::{Context, Stage};

/// The most rows and columns.
const SIDE: usize = 64;
const UNMATCHED: usize = usize::MAX;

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
    match matrix.nrows().max(matrix.ncols()) {
        _ if !context.choose(Stage::Tiny, true) => None,
        ..=16 => solve::<2, 16>(context, matrix, sign),
        17..=32 => solve::<4, 32>(context, matrix, sign),
        33..=48 => solve::<6, 48>(context, matrix, sign),
        49..=SIDE => solve::<8, SIDE>(context, matrix, sign),
        _ => None,
    }
}

/// A row takes this many `VECTORS`, which hold `MOST` costs.
#[inline(never)]
fn solve<const VECTORS: usize, const MOST: usize>(
    context: Context,
    matrix: ArrayView2<f64>,
    sign: f64,
) -> Option<Vec<(usize, usize)>> {
    let (rows, columns) = matrix.dim();
    let transposed = rows > columns;
    let view = if transposed { matrix.reversed_axes() } else { matrix };
    let mut costs = [[[f64::INFINITY * sign; DOUBLES]; VECTORS]; MOST];
    for (line, row) in costs.iter_mut().zip(view.rows()) {
        let line = &mut line.as_flattened_mut()[..row.len()];
        match row.as_slice() {
            Some(values) => line.copy_from_slice(values),
            None => line.iter_mut().zip(row).for_each(|(cost, &value)| *cost = value),
        }
    }
    let costs = &mut costs[..view.nrows()];
    let mut matching = Matching::<VECTORS, MOST>::EMPTY;
    dispatch!(context.backend, |simd| {
        let (tiniest, highest) = apply_sign(simd, costs.as_flattened_mut(), sign)?;
        if highest > HARMLESS_RATIO * tiniest {
            lower_placeholders(simd, costs.as_flattened_mut(), highest, view.nrows());
        }
        for root in 0..costs.len() {
            matching.add(simd, costs, root)?;
        }
        matching.is_accurate(costs, view.ncols(), tiniest).then_some(())
    })?;
    context.note(Stage::Tiny);

    let partners = if transposed { &matching.owners } else { &matching.choices };
    let mut pairs = Vec::with_capacity(costs.len());
    pairs.extend((0..rows).map(|row| (row, partners[row])).filter(|pair| pair.1 != UNMATCHED));
    Some(pairs)
}

/// Returns the size of the smallest cost that is not zero, and the highest finite cost or zero;
/// `None` unless every cost is plus infinity, or small enough to sum.
#[inline(always)]
fn apply_sign<S: Simd>(simd: S, costs: &mut [Doubles], sign: f64) -> Option<(f64, f64)> {
    let (zero, infinity) = (simd.double(0.0), simd.double(f64::INFINITY));
    let (mut valid, mut least, mut highest) = (u32::MAX, infinity, zero);
    for lanes in costs {
        let cost = simd.doubles(*lanes) * simd.double(sign);
        let is_forbidden = cost.at_least(infinity);
        valid &= simd.double(LARGEST_COST).at_least(cost.abs()) | is_forbidden;
        least = least.min(zero.if_less(cost.abs(), cost.abs(), infinity));
        highest = highest.max(cost.if_less(infinity, cost, zero));
        *lanes = cost.lanes();
    }
    let is_valid = valid.trailing_ones() as usize >= DOUBLES;
    is_valid.then(|| (smallest(least.lanes()), largest(highest.lanes())))
}

/// Lowers the `highest` cost to one that still outweighs the others, and hides none of their digits.
#[inline(always)]
fn lower_placeholders<S: Simd>(simd: S, costs: &mut [Doubles], highest: f64, rows: usize) {
    let (zero, highest) = (simd.double(0.0), simd.double(highest));
    let mut others = zero;
    for &lanes in &*costs {
        others = others.max(simd.doubles(lanes).if_less(highest, simd.doubles(lanes).abs(), zero));
    }
    let enough = simd.double(outweighing(rows, largest(others.lanes())));
    for lanes in costs {
        let cost = simd.doubles(*lanes);
        *lanes = highest.if_less(cost, cost, cost.min(enough)).lanes();
    }
}

/// The cheapest assignment of the rows added so far.
struct Matching<const VECTORS: usize, const MOST: usize> {
    prices: [Doubles; VECTORS],
    /// For each column.
    owners: [usize; MOST],
    /// For each row.
    choices: [usize; MOST],
    /// One bit for each column that has an owner.
    taken: u64,
}

impl<const VECTORS: usize, const MOST: usize> Matching<VECTORS, MOST> {
    const EMPTY: Self = Self {
        prices: [[0.0; DOUBLES]; VECTORS],
        owners: [UNMATCHED; MOST],
        choices: [UNMATCHED; MOST],
        taken: 0,
    };

    /// Whether rounding has left enough digits of a typical cost, given the `tiniest` of all.
    #[inline(always)]
    fn is_accurate(&self, costs: &[[Doubles; VECTORS]], columns: usize, tiniest: f64) -> bool {
        let entry = |row: usize, column: usize| costs[row].as_flattened()[column];
        let edge =
            |row: usize| Edge { column: self.choices[row], cost: entry(row, self.choices[row]) };
        let chosen = (0..costs.len()).map(edge);
        let sizes = chosen
            .clone()
            .map(|edge| edge.cost.abs().max(-self.prices.as_flattened()[edge.column]));
        let size = sizes.fold(0.0, f64::max);
        let is_harmless = |cost: f64| size <= HARMLESS_RATIO * cost;
        is_harmless(tiniest)
            || typical_cost(columns, entry, &Vec::from_iter(chosen), tiniest).is_ok_and(is_harmless)
    }

    /// Matches `root` by its shortest augmenting path, if it has one.
    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, costs: &[[Doubles; VECTORS]], root: usize) -> Option<()> {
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
            let mut least = open[0].min(open[1]);
            for at in 1..VECTORS / 2 {
                least = least.min(open[2 * at].min(open[2 * at + 1]));
            }
            let nearest = smallest(least.lanes());
            if nearest == f64::INFINITY {
                return None;
            }
            let mut tied = 0;
            for (at, &open) in open.iter().enumerate() {
                tied |= u64::from(simd.double(nearest).at_least(open)) << (at * DOUBLES);
            }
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
        let sources: [Doubles; VECTORS] = from_fn(|at| sources[at].lanes());
        while column != UNMATCHED {
            let row = sources.as_flattened()[column] as usize;
            self.owners[column] = row;
            column = std::mem::replace(&mut self.choices[row], column);
        }
        Some(())
    }
}
