//! The optima of eight very small matrices of one shape at once, with one in each vector lane.
//!
//! A search among a few columns spends its time waiting, for one step after another and for branches
//! that cannot be predicted. Here a table over all subsets of the columns holds the least total for
//! which the first few rows can take each subset, and filling it depends on no cost.

use std::array::from_fn;
use std::hint::select_unpredictable;

use super::costs::vectors::whole_number;
use crate::error::Result;
use crate::kernel::simd::{Backend, DOUBLES, Doubles, Floats, Simd, Vector, dispatch};
use crate::runtime::memory::Buffer;
use crate::tuning::MOST_COLUMNS_SOLVED_IN_LANES as MOST;

/// The subsets that differ only in this many first columns form a *block*, which is filled in
/// registers.
const BLOCK_COLUMNS: usize = 3;
const BLOCK: usize = 1 << BLOCK_COLUMNS;

/// Subsets and columns are taken modulo these, which is quicker than checking them.
const MOST_SUBSETS: usize = 1 << MOST;
const ROOM: usize = (MOST + BLOCK_COLUMNS + 1).next_power_of_two();

/// Eight matrices, with no more rows than columns.
pub(crate) struct Subsets {
    rows: usize,
    columns: usize,
    /// `ROOM` vectors for each column, by the size of the subset that a row completes: one more than
    /// its number. The spare ones are infinite.
    costs: Buffer<Doubles>,
    /// Indexed by one bit for each column.
    totals: Buffer<Doubles>,
}

/// The best assignment of each lane.
pub(crate) struct Optima {
    /// For each lane, the column of each row.
    pub columns: [[u8; MOST]; DOUBLES],
    /// By how much every other assignment's total is higher.
    pub leads: Doubles,
}

impl Subsets {
    /// There must be at least one row, and at most [`MOST`] columns.
    pub fn new(rows: usize, columns: usize) -> Result<Self> {
        let (mut costs, totals) = (Buffer::new(ROOM, ROOM)?, Buffer::new(MOST_SUBSETS, 1)?);
        costs[..ROOM * columns.max(BLOCK_COLUMNS)].fill([f64::INFINITY; DOUBLES]);
        Ok(Self { rows, columns, costs, totals })
    }

    #[inline(always)]
    pub fn set_costs(&mut self, row: usize, column: usize, costs: Doubles) {
        self.costs[column * ROOM + row + 1] = costs;
    }

    /// A lane with a cost that is not finite gets columns that are in range, but mean nothing.
    pub fn solve(&mut self, backend: Backend) -> Optima {
        dispatch!(backend, |simd| {
            self.fill_totals(simd);
            let (mut subsets, mut leads) = self.best_subsets(simd);
            let mut columns = [[0; MOST]; DOUBLES];
            // Another assignment must leave the optimum's subsets at some row, and loses that lead.
            for row in (0..self.rows).rev() {
                for lane in 0..DOUBLES {
                    let (column, lead) = self.last_column(subsets[lane], row + 1, lane);
                    columns[lane][row] = column as u8;
                    subsets[lane] ^= 1 << column;
                    leads[lane] = if lead < leads[lane] { lead } else { leads[lane] };
                }
            }
            Optima { columns, leads }
        })
    }

    #[inline(always)]
    fn fill_totals<S: Simd>(&mut self, simd: S) {
        let costs = self.costs.as_chunks::<ROOM>().0;
        let blocks = self.totals.as_chunks_mut::<BLOCK>().0;
        // A block's number has one bit for each of the later columns that its subsets hold.
        for block in 0..1usize << self.columns.saturating_sub(BLOCK_COLUMNS) {
            let size = block.count_ones() as usize;
            if size > self.rows {
                continue;
            }
            let mut totals = [simd.double(f64::INFINITY); BLOCK];
            if block == 0 {
                totals[0] = simd.double(0.0);
            }
            // The last row takes one of the later columns, after a subset of an earlier block.
            let mut untried = block;
            while untried != 0 {
                let bit = untried.trailing_zeros() as usize;
                untried &= untried - 1;
                let before = &blocks[block ^ (1 << bit)];
                let costs = &costs[BLOCK_COLUMNS + bit][size..][..=BLOCK_COLUMNS];
                for subset in 0..BLOCK {
                    let cost = simd.doubles(costs[subset.count_ones() as usize]);
                    totals[subset] = totals[subset].min(simd.doubles(before[subset]) + cost);
                }
            }
            // Or it takes one of the first columns, after a subset of this block.
            for subset in 0..BLOCK {
                for column in 0..BLOCK_COLUMNS {
                    if subset >> column & 1 == 1 {
                        let cost = costs[column][(size + subset.count_ones() as usize) % ROOM];
                        let total = totals[subset ^ (1 << column)] + simd.doubles(cost);
                        totals[subset] = totals[subset].min(total);
                    }
                }
                blocks[block][subset] = totals[subset].lanes();
            }
        }
    }

    /// For each lane, the best of the subsets that serve every row, and its lead over the others.
    #[inline(always)]
    fn best_subsets<S: Simd>(&self, simd: S) -> ([usize; DOUBLES], Doubles) {
        let mut subset: usize = (1 << self.rows) - 1;
        let (mut least, mut second) = (simd.double(f64::INFINITY), simd.double(f64::INFINITY));
        let mut best = simd.double(subset as f64);
        while subset < 1 << self.columns {
            let total = simd.doubles(self.totals[subset]);
            best = total.if_less(least, simd.double(subset as f64), best);
            (least, second) = (least.min(total), second.min(least.max(total)));
            subset = next_of_same_size(subset);
        }
        let best = best.lanes();
        (from_fn(|lane| whole_number(best[lane])), (second - least).lanes())
    }

    /// The column that the last row takes in a `lane`'s `subset` of this `size`, and its lead over
    /// the others.
    #[inline(always)]
    fn last_column(&self, subset: usize, size: usize, lane: usize) -> (usize, f64) {
        let (totals, costs) = (&self.totals[..MOST_SUBSETS], &self.costs[..ROOM * ROOM]);
        let (mut least, mut second) = (f64::INFINITY, f64::INFINITY);
        let (mut best, mut untried) = (subset.trailing_zeros() as usize, subset);
        for _ in 0..size {
            let column = untried.trailing_zeros() as usize;
            untried &= untried - 1;
            let before = totals[(subset ^ (1 << column)) % MOST_SUBSETS][lane];
            let total = before + costs[(column * ROOM + size) % (ROOM * ROOM)][lane];
            let higher = if total < least { least } else { total };
            best = select_unpredictable(total < least, column, best);
            least = if total < least { total } else { least };
            second = if higher < second { higher } else { second };
        }
        (best, second - least)
    }
}

/// The next higher number with as many bits set, by Gosper's method.
#[inline(always)]
fn next_of_same_size(subset: usize) -> usize {
    let lowest = subset.trailing_zeros();
    let carried = subset + (1 << lowest);
    carried | (carried ^ subset) >> (lowest + 2)
}
