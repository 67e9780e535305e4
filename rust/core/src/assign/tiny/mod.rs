//! The optimal assignment of a matrix whose rows fit in a few vectors.
//!
//! At this size the general solver spends most of its time setting up. Here one read of the matrix
//! gives each row its cheapest column, which is often the answer. For the rows that lose theirs, the
//! costs are copied. Bids match most of them, and the state of a search for the others stays in
//! registers.

mod bids;
mod copy;
mod matching;
mod search;

use ndarray::ArrayView2;

use self::copy::copy_costs;
use self::matching::{Matching, SIDE, UNMATCHED};
use super::costs::stored::Stored;
use crate::input::Real;
use crate::kernel::simd::{Backend, DOUBLES, Doubles};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::Buffer;
use crate::tuning::tiny_needs_better_start;

/// A copy of up to this many vectors is made on the stack.
const VECTORS_ON_STACK: usize = 32;

/// The pairs with the least total of `matrix` times `sign`, in ascending order. With a `limit`, only
/// pairs that are better than it are made.
///
/// `None` leaves the matrix to the general solver: it is too large, a cost is huge or invalid, it is
/// infeasible, or the result may need refining.
pub(crate) fn solve_tiny<T: Real>(
    context: Context,
    matrix: ArrayView2<T>,
    sign: f64,
    limit: Option<f64>,
) -> Option<Vec<(usize, usize)>> {
    let (rows, columns) = matrix.dim();
    let fits = rows.max(columns) <= SIDE && rows.min(columns) > 0;
    if !fits || !context.choose(Stage::Tiny, true) {
        return None;
    }
    let transposed = rows > columns;
    let view = if transposed { matrix.reversed_axes() } else { matrix };
    let Some(costs) = Stored::of(view, sign) else {
        return solve_tiny(context, matrix.as_standard_layout().view(), sign, limit);
    };
    let mut matching = Matching::EMPTY;
    let exit = limit.map(|limit| limit * sign);
    matching.take_minima(context.backend, costs, exit)?;
    if matching.free_count > 0 {
        match_free_rows(context.backend, costs, exit, &mut matching)?;
    }
    context.note(Stage::Tiny);

    let partners = if transposed { &matching.owners } else { &matching.choices };
    // Every row is written, and kept only if it has a partner, as no branch on that is predictable.
    let (mut pairs, mut count) = (vec![(rows, columns); costs.rows + 1], 0);
    for (row, &partner) in partners[..rows].iter().enumerate() {
        pairs[count] = (row, usize::from(partner));
        count += usize::from(partner != UNMATCHED);
    }
    pairs.truncate(count);
    Some(pairs)
}

fn match_free_rows<T: Real>(
    backend: Backend,
    costs: Stored<T>,
    exit: Option<f64>,
    matching: &mut Matching,
) -> Option<()> {
    if tiny_needs_better_start(matching.free_count, (costs.rows, costs.columns)) {
        return None;
    }
    // A pair that costs as much as the exit is as good as none, so it can stand for that.
    let cap = exit.unwrap_or(f64::INFINITY);
    match costs.columns.div_ceil(DOUBLES) {
        1 => search_copy::<1, T>(backend, costs, cap, matching),
        2 => search_copy::<2, T>(backend, costs, cap, matching),
        3..=4 => search_copy::<4, T>(backend, costs, cap, matching),
        5..=6 => search_copy::<6, T>(backend, costs, cap, matching),
        7..=8 => search_copy::<8, T>(backend, costs, cap, matching),
        9..=12 => search_copy::<12, T>(backend, costs, cap, matching),
        _ => search_copy::<16, T>(backend, costs, cap, matching),
    }?;
    if exit.is_some() {
        for (row, column) in matching.choices[..costs.rows].iter_mut().enumerate() {
            if *column != UNMATCHED && costs.entry(row, usize::from(*column)) >= cap {
                matching.owners[usize::from(*column)] = UNMATCHED;
                *column = UNMATCHED;
            }
        }
    }
    Some(())
}

/// Matches the free rows in a copy of the costs, of which a row takes this many `VECTORS`.
fn search_copy<const VECTORS: usize, T: Real>(
    backend: Backend,
    costs: Stored<T>,
    cap: f64,
    matching: &mut Matching,
) -> Option<()> {
    let (mut on_stack, mut on_heap);
    let count = costs.rows * VECTORS;
    let copy: &mut [Doubles] = if count <= VECTORS_ON_STACK {
        on_stack = [[0.0; DOUBLES]; VECTORS_ON_STACK];
        &mut on_stack[..count]
    } else {
        on_heap = Buffer::new(count, 1).ok()?;
        &mut on_heap
    };
    let tiniest = copy_costs(backend, costs, cap, copy, VECTORS)?;
    search::match_rows::<VECTORS>(
        backend,
        copy.as_chunks().0,
        costs.columns,
        cap,
        tiniest,
        matching,
    )
}
