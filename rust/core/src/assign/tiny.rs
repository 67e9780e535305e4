//! The optimal assignment of a matrix whose rows fit in a few vectors.
//!
//! At this size the general solver spends most of its time setting up. Here one read of the matrix
//! gives each row its cheapest column, which is often the answer. For the rows that lose theirs, the
//! costs are copied, and a search's state stays in registers.

use std::array::from_fn;
use std::hint::select_unpredictable;

use ndarray::ArrayView2;

use super::costs::Edge;
use super::costs::stored::{Cheapest, Order, Stored, forbid_from};
use super::floats::{HARMLESS_RATIO, LARGEST_COST, outweighing};
use super::refine::typical_cost;
use crate::input::Real;
use crate::kernel::simd::{
    Backend, DOUBLES, Doubles, Floats, Simd, Vector, dispatch, largest, smallest,
};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::Buffer;
use crate::tuning::{MOST_COLUMNS_FROM_ANY_START, MOST_FREE_ROWS_FROM_ZERO};

/// The most rows and columns.
const SIDE: usize = 128;
const UNMATCHED: u8 = u8::MAX;
/// A copy of up to this many vectors is made on the stack.
const VECTORS_ON_STACK: usize = 32;

/// Each window of [`SIDE`] values is plus infinity in one place, and minus infinity elsewhere.
static SPIKE: [f64; 2 * SIDE] = {
    let mut values = [f64::NEG_INFINITY; 2 * SIDE];
    values[SIDE] = f64::INFINITY;
    values
};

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
        matching.match_free_rows(context.backend, costs, exit)?;
    }
    context.note(Stage::Tiny);

    let partners = if transposed { &matching.owners } else { &matching.choices };
    // Every row is written, and kept only if it has a partner, as no branch on that is predictable.
    let (mut pairs, mut count) = (vec![(0, 0); costs.rows + 1], 0);
    for (row, &partner) in partners[..rows].iter().enumerate() {
        pairs[count] = (row, usize::from(partner));
        count += usize::from(partner != UNMATCHED);
    }
    pairs.truncate(count);
    Some(pairs)
}

/// The pairs so far, and the rows that still need a search.
struct Matching {
    /// For each column.
    owners: [u8; SIDE],
    /// For each row.
    choices: [u8; SIDE],
    free_rows: [u8; SIDE],
    free_count: usize,
}

impl Matching {
    const EMPTY: Self = Self {
        owners: [UNMATCHED; SIDE],
        choices: [UNMATCHED; SIDE],
        free_rows: [0; SIDE],
        free_count: 0,
    };

    /// Gives each row its cheapest column, if that is free and cheaper than the `exit`.
    fn take_minima<T: Real>(
        &mut self,
        backend: Backend,
        costs: Stored<T>,
        exit: Option<f64>,
    ) -> Option<()> {
        let (mut valid, ceiling) = (u32::MAX, exit.unwrap_or(f64::INFINITY));
        let mut settled_rows = 0;
        dispatch!(backend, |simd| {
            let mut check = std::convert::identity(
                #[inline(always)]
                |_, eight| valid &= Floats::at_least(eight, simd.double(f64::MIN)),
            );
            match costs.order {
                Order::ByRows => {
                    for row in 0..costs.rows {
                        let edge = costs.scan_row(simd, row, &mut check);
                        settled_rows += self.offer(row, edge, ceiling);
                    }
                }
                Order::ByColumns => {
                    for first in (0..costs.rows).step_by(DOUBLES) {
                        let mut cheapest = Cheapest::new(simd);
                        costs.scan_columns(
                            simd,
                            first,
                            0..costs.columns,
                            &mut cheapest,
                            &mut check,
                        );
                        for row in first..costs.rows.min(first + DOUBLES) {
                            settled_rows += self.offer(row, cheapest.of_lane(row - first), ceiling);
                        }
                    }
                }
            }
        });
        let is_feasible = exit.is_some() || settled_rows == costs.rows;
        (is_feasible && valid.trailing_ones() as usize >= DOUBLES).then_some(())
    }

    /// Gives `row` the column of this `edge`, or notes that it is taken. Returns one if the edge is
    /// under the `ceiling`, and else does nothing.
    #[inline(always)]
    fn offer(&mut self, row: usize, edge: Edge, ceiling: f64) -> usize {
        let (column, is_wanted) = (edge.column % SIDE, edge.cost < ceiling);
        let owner = self.owners[column];
        let wins = is_wanted & (owner == UNMATCHED);
        self.owners[column] = select_unpredictable(wins, row as u8, owner);
        self.choices[row] = select_unpredictable(wins, column as u8, UNMATCHED);
        self.free_rows[self.free_count] = row as u8;
        self.free_count += usize::from(is_wanted & !wins);
        usize::from(is_wanted)
    }

    fn match_free_rows<T: Real>(
        &mut self,
        backend: Backend,
        costs: Stored<T>,
        exit: Option<f64>,
    ) -> Option<()> {
        if costs.columns > MOST_COLUMNS_FROM_ANY_START && self.free_count > MOST_FREE_ROWS_FROM_ZERO
        {
            return None;
        }
        // A pair that costs as much as the exit is as good as none, so it can stand for that.
        let cap = exit.unwrap_or(f64::INFINITY);
        match costs.columns.div_ceil(DOUBLES) {
            1 => self.search_copy::<1, T>(backend, costs, cap),
            2 => self.search_copy::<2, T>(backend, costs, cap),
            3..=4 => self.search_copy::<4, T>(backend, costs, cap),
            5..=6 => self.search_copy::<6, T>(backend, costs, cap),
            7..=8 => self.search_copy::<8, T>(backend, costs, cap),
            9..=13 => self.search_copy::<13, T>(backend, costs, cap),
            _ => self.search_copy::<16, T>(backend, costs, cap),
        }?;
        if exit.is_some() {
            for (row, column) in self.choices[..costs.rows].iter_mut().enumerate() {
                if *column != UNMATCHED && costs.entry(row, usize::from(*column)) >= cap {
                    self.owners[usize::from(*column)] = UNMATCHED;
                    *column = UNMATCHED;
                }
            }
        }
        Some(())
    }

    /// Matches the free rows in a copy of the costs, of which a row takes this many `VECTORS`.
    fn search_copy<const VECTORS: usize, T: Real>(
        &mut self,
        backend: Backend,
        costs: Stored<T>,
        cap: f64,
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
        self.search::<VECTORS>(backend, copy.as_chunks().0, costs.columns, tiniest)
    }

    /// Fails if a row has no path, or if rounding has left too few digits of a typical cost, given
    /// the `tiniest` of all.
    #[inline(never)]
    fn search<const VECTORS: usize>(
        &mut self,
        backend: Backend,
        costs: &[[Doubles; VECTORS]],
        columns: usize,
        tiniest: f64,
    ) -> Option<()> {
        let mut prices = [[0.0; DOUBLES]; VECTORS];
        let mut taken = 0;
        for (column, &owner) in self.owners[..VECTORS * DOUBLES].iter().enumerate() {
            taken |= u128::from(owner != UNMATCHED) << column;
        }
        dispatch!(backend, |simd| {
            for at in 0..self.free_count {
                let root = usize::from(self.free_rows[at]);
                taken |= 1 << self.augment(simd, costs, &mut prices, taken, root)?;
            }
            Some(())
        })?;

        let entry = |row: usize, column: usize| costs[row].as_flattened()[column];
        let chosen =
            self.choices[..costs.len()].iter().enumerate().map(|(row, &column)| match column {
                UNMATCHED => Edge::NONE,
                _ => Edge { column: column.into(), cost: entry(row, column.into()) },
            });
        let mut size = 0.0;
        for Edge { column, cost } in chosen.clone().filter(Edge::is_some) {
            for number in [cost.abs(), -prices.as_flattened()[column]] {
                size = if number > size { number } else { size };
            }
        }
        let is_harmless = |cost: f64| size <= HARMLESS_RATIO * cost;
        let is_accurate = is_harmless(tiniest)
            || typical_cost(columns, entry, &Vec::from_iter(chosen), tiniest)
                .is_ok_and(is_harmless);
        is_accurate.then_some(())
    }

    /// Matches `root` by its shortest augmenting path, if it has one, and returns the column that
    /// is no longer free. `taken` has a bit for each column that has an owner.
    #[inline(always)]
    fn augment<S: Simd, const VECTORS: usize>(
        &mut self,
        simd: S,
        costs: &[[Doubles; VECTORS]],
        prices: &mut [Doubles; VECTORS],
        taken: u128,
        root: usize,
    ) -> Option<usize> {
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
            let mut tied = 0;
            for (at, &open) in open.iter().enumerate() {
                tied |= u128::from(simd.double(nearest).at_least(open)) << (at * DOUBLES);
            }
            // A free column wins a tie, so that a constant matrix gives the identity.
            if tied & !taken != 0 {
                break ((tied & !taken).trailing_zeros() as usize, nearest);
            }
            let column = tied.trailing_zeros() as usize;
            let spike = SPIKE[SIDE - column..][..SIDE].as_chunks().0;
            for at in 0..VECTORS {
                closed[at] = closed[at].max(simd.doubles(spike[at]));
            }
            row = usize::from(self.owners[column]);
            let reduced = costs[row].as_flattened()[column] - prices.as_flattened()[column];
            offset = nearest - reduced;
        };

        for (prices, distances) in prices.iter_mut().zip(distances) {
            let shortfall = (simd.double(length) - distances).max(simd.double(0.0));
            *prices = (simd.doubles(*prices) - shortfall).lanes();
        }
        let sources: [Doubles; VECTORS] = from_fn(|at| sources[at].lanes());
        let mut column = end as u8;
        while column != UNMATCHED {
            let row = sources.as_flattened()[usize::from(column)] as u8;
            self.owners[usize::from(column)] = row;
            column = std::mem::replace(&mut self.choices[usize::from(row)], column);
        }
        Some(end)
    }
}

/// Writes the costs to `copy`, with this many `vectors` for a row, and none above the `cap`. Spare
/// columns are forbidden. Returns the size of the smallest cost that is not zero; `None` unless every
/// cost is plus infinity, or small enough to sum.
#[inline(never)]
fn copy_costs<T: Real>(
    backend: Backend,
    costs: Stored<T>,
    cap: f64,
    copy: &mut [Doubles],
    vectors: usize,
) -> Option<f64> {
    dispatch!(backend, |simd| {
        let (zero, infinity) = (simd.double(0.0), simd.double(f64::INFINITY));
        let (mut valid, mut least, mut highest) = (u32::MAX, infinity, zero);
        let mut write = std::convert::identity(
            #[inline(always)]
            |row: usize, at: usize, values: Doubles| {
                let capped =
                    (simd.doubles(values) * simd.double(costs.factor)).min(simd.double(cap));
                let cost = forbid_from(simd, costs.columns.saturating_sub(at * DOUBLES), capped);
                valid &= simd.double(LARGEST_COST).at_least(cost.abs()) | cost.at_least(infinity);
                least = least.min(zero.if_less(cost.abs(), cost.abs(), infinity));
                highest = highest.max(cost.if_less(infinity, cost, zero));
                copy[row * vectors + at] = cost.lanes();
            },
        );
        for at in 0..vectors {
            if costs.order == Order::ByRows {
                for row in 0..costs.rows {
                    write(row, at, costs.eight(row, at * DOUBLES));
                }
                continue;
            }
            for first in (0..costs.rows).step_by(DOUBLES) {
                let square = costs.square(simd, first, at * DOUBLES);
                for (row, values) in (first..costs.rows).zip(square) {
                    write(row, at, values);
                }
            }
        }
        let (tiniest, highest) = (smallest(least.lanes()), largest(highest.lanes()));
        if highest > HARMLESS_RATIO * tiniest {
            lower_placeholders(simd, copy, highest, costs.rows);
        }
        (valid.trailing_ones() as usize >= DOUBLES).then_some(tiniest)
    })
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
