//! Shortest augmenting paths whose distances and prices stay in registers.

use std::array::from_fn;

use super::bids::run_bids;
use super::matching::{Matching, SIDE, UNMATCHED};
use crate::assign::costs::Edge;
use crate::assign::costs::vectors::whole_number;
use crate::assign::floats::HARMLESS_RATIO;
use crate::assign::refine::typical_cost;
use crate::kernel::simd::{Backend, DOUBLES, Doubles, Floats, Simd, Vector, dispatch, smallest};

/// Each window of [`SIDE`] values is plus infinity in one place, and minus infinity elsewhere.
static SPIKE: [f64; 2 * SIDE] = {
    let mut values = [f64::NEG_INFINITY; 2 * SIDE];
    values[SIDE] = f64::INFINITY;
    values
};

/// Matches the free rows. Fails if one has no path, or if the result may need refining. The `tiniest`
/// cost is the smallest that is not zero, and none is above the `cap`.
#[inline(never)]
pub(super) fn match_rows<const VECTORS: usize>(
    backend: Backend,
    costs: &[[Doubles; VECTORS]],
    columns: usize,
    cap: f64,
    tiniest: f64,
    matching: &mut Matching,
) -> Option<()> {
    dispatch!(backend, |simd| {
        let (mut prices, rows) = ([[0.0; DOUBLES]; VECTORS], costs.len());
        for &column in &matching.choices[..rows] {
            matching.taken |= 1u128.unbounded_shl(column.into());
        }
        run_bids(simd, costs, columns, cap, &mut prices, matching)?;
        for at in 0..matching.free_count {
            let root = usize::from(matching.free[at]);
            augment(matching, simd, costs, &mut prices, root)?;
        }
        is_accurate(matching, costs, prices, columns, tiniest).then_some(())
    })
}

/// Matches `root` by its shortest augmenting path, if it has one.
#[inline(always)]
fn augment<S: Simd, const VECTORS: usize>(
    matching: &mut Matching,
    simd: S,
    costs: &[[Doubles; VECTORS]],
    prices: &mut [Doubles; VECTORS],
    root: usize,
) -> Option<()> {
    let taken = matching.taken;
    let mut distances = [simd.double(f64::INFINITY); VECTORS];
    let mut sources = [simd.double(0.0); VECTORS];
    // Plus infinity for a closed column, so that a maximum puts it out of reach.
    let mut closed = [simd.double(f64::NEG_INFINITY); VECTORS];
    let (mut row, mut offset) = (root, 0.0);
    let (end, length) = loop {
        let mut open = closed;
        for at in 0..VECTORS {
            let reduced = simd.doubles(costs[row][at]) - simd.doubles(prices[at]);
            let through = (reduced + simd.double(offset)).max(closed[at]);
            sources[at] = through.if_less(distances[at], simd.double(row as f64), sources[at]);
            distances[at] = distances[at].min(through);
            open[at] = distances[at].max(closed[at]);
        }
        let mut least = open[VECTORS - 1];
        for at in 0..VECTORS / 2 {
            least = least.min(open[2 * at].min(open[2 * at + 1]));
        }
        let nearest = smallest(least.lanes());
        if nearest == f64::INFINITY {
            return None;
        }
        let tied = columns_within(simd, &open, nearest);
        // A free column wins a tie, so that a constant matrix gives the identity.
        if tied & !taken != 0 {
            break ((tied & !taken).trailing_zeros() as usize, nearest);
        }
        let column = tied.trailing_zeros() as usize;
        let spike = SPIKE[SIDE - column..][..SIDE].as_chunks().0;
        for at in 0..VECTORS {
            closed[at] = closed[at].max(simd.doubles(spike[at]));
        }
        row = usize::from(matching.owners[column]);
        let reduced = costs[row].as_flattened()[column] - prices.as_flattened()[column];
        if reduced == f64::INFINITY {
            // The row chose this column before the copy was made, and its cost has changed since.
            return None;
        }
        offset = nearest - reduced;
    };

    for (prices, distances) in prices.iter_mut().zip(distances) {
        let shortfall = (simd.double(length) - distances).max(simd.double(0.0));
        *prices = (simd.doubles(*prices) - shortfall).lanes();
    }
    let sources: [Doubles; VECTORS] = from_fn(|at| sources[at].lanes());
    let mut column = end as u8;
    while column != UNMATCHED {
        let row = whole_number(sources.as_flattened()[usize::from(column)]) as u8;
        matching.owners[usize::from(column)] = row;
        column = std::mem::replace(&mut matching.choices[usize::from(row)], column);
    }
    matching.taken |= 1 << end;
    Some(())
}

/// One bit for each of the `values` that is at most `most`.
#[inline(always)]
pub(super) fn columns_within<S: Simd>(simd: S, values: &[S::F64], most: f64) -> u128 {
    // Shifting each mask to its place instead would compile to vector code that is far slower.
    let mut bits = 0;
    for &values in values.iter().rev() {
        bits = bits << DOUBLES | u128::from(simd.double(most).at_least(values));
    }
    bits
}

/// Whether rounding has left enough digits of a typical cost.
#[inline(always)]
fn is_accurate<const VECTORS: usize>(
    matching: &Matching,
    costs: &[[Doubles; VECTORS]],
    prices: [Doubles; VECTORS],
    columns: usize,
    tiniest: f64,
) -> bool {
    let entry = |row: usize, column: usize| costs[row].as_flattened()[column];
    let chosen =
        matching.choices[..costs.len()].iter().enumerate().map(|(row, &column)| match column {
            UNMATCHED => Edge::NONE,
            _ => Edge { column: column.into(), cost: entry(row, column.into()) },
        });
    let mut size = 0.0;
    for Edge { column, cost } in chosen.clone().filter(Edge::is_some) {
        for number in [cost.abs(), prices.as_flattened()[column].abs()] {
            size = if number > size { number } else { size };
        }
    }
    let is_harmless = |cost: f64| size <= HARMLESS_RATIO * cost;
    is_harmless(tiniest)
        || typical_cost(columns, entry, &Vec::from_iter(chosen), tiniest).is_ok_and(is_harmless)
}
