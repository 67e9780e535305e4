//! Eight very small matrices of one shape at once, with one in each vector lane.
//!
//! A search among a few columns spends its time waiting, for one step after another and for branches
//! that cannot be predicted. Here a table over all subsets of the columns holds the least total for
//! which the first few rows can take each subset, and filling it depends on no cost. A matrix is
//! left to the single call unless its optimum is beyond doubt, so the two always agree.

use std::array::from_fn;
use std::hint::select_unpredictable;

use ndarray::ArrayView2;

use super::costs::vectors::whole_number;
use super::floats::LARGEST_COST;
use crate::error::Result;
use crate::input::Real;
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector, dispatch};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::Buffer;
use crate::tuning::MOST_COLUMNS_SOLVED_IN_LANES as MOST;

/// An optimum is beyond doubt if every other total is higher by this share of the largest cost. The
/// rounding errors of any of the solvers are hundreds of times smaller.
const MARGIN: f64 = 1.0 / (1u64 << 34) as f64;

/// The costs of eight matrices. Their shorter sides are the *rows*.
pub(crate) struct Lanes {
    /// The shape that the caller gave.
    shape: (usize, usize),
    costs: [[Doubles; MOST]; MOST],
    /// Indexed by one bit for each column.
    totals: Buffer<Doubles>,
}

/// For each lane, the columns that the rows so far take, and by how much that beats any other way.
struct Trace {
    subsets: [usize; DOUBLES],
    leads: Doubles,
}

impl Lanes {
    /// `None` unless matrices of this `shape` suit lanes.
    pub fn new(shape: (usize, usize)) -> Result<Option<Self>> {
        let (rows, columns) = (shape.0.min(shape.1), shape.0.max(shape.1));
        if rows == 0 || columns > MOST {
            return Ok(None);
        }
        let totals = Buffer::new(1 << columns, 1)?;
        Ok(Some(Self { shape, costs: [[[0.0; DOUBLES]; MOST]; MOST], totals }))
    }

    fn is_transposed(&self) -> bool {
        self.shape.0 > self.shape.1
    }

    fn rows(&self) -> usize {
        self.shape.0.min(self.shape.1)
    }

    /// Puts `matrix` times `sign` in a `lane`. It must have the shape of all of them.
    pub fn load(&mut self, lane: usize, matrix: ArrayView2<impl Real>, sign: f64) {
        let matrix = if self.is_transposed() { matrix.reversed_axes() } else { matrix };
        for (row, costs) in self.costs[..matrix.nrows()].iter_mut().enumerate() {
            for (column, costs) in costs[..matrix.ncols()].iter_mut().enumerate() {
                costs[lane % DOUBLES] = matrix[[row, column]].into() * sign;
            }
        }
    }

    /// Appends to each lane's `pairs` those of its optimum, in ascending order. They stay empty if a
    /// cost is huge or not finite, or if another assignment is about as good.
    pub fn solve(&mut self, context: Context, pairs: &mut [Vec<(usize, usize)>; DOUBLES]) {
        context.note(Stage::Across);
        let (margins, mut trace) =
            dispatch!(context.backend, |simd| (self.margins(simd), self.fill_totals(simd)));
        // Another assignment must leave the optimum's subsets at some row, where it loses that lead.
        let mut choices = [[0; MOST]; DOUBLES];
        for row in (0..self.rows()).rev() {
            for (lane, choices) in choices.iter_mut().enumerate() {
                choices[row] = self.step_back(&mut trace, row, lane);
            }
        }
        for (lane, pairs) in pairs.iter_mut().enumerate() {
            if trace.leads[lane] > margins[lane] {
                pairs.reserve_exact(self.rows());
                let chosen = choices[lane][..self.rows()].iter().copied().enumerate();
                if self.is_transposed() {
                    pairs.extend(chosen.map(|(row, column)| (column, row)));
                    pairs.sort_unstable();
                } else {
                    pairs.extend(chosen);
                }
            }
        }
    }

    /// The lead that each lane's optimum needs. It is infinite if a cost cannot be summed.
    #[inline(always)]
    fn margins<S: Simd>(&self, simd: S) -> Doubles {
        let (mut largest, infinity) = (simd.double(0.0), simd.double(f64::INFINITY));
        for &costs in self.costs[..self.rows()].as_flattened() {
            let sizes = simd.doubles(costs).abs();
            largest = largest.max(sizes.if_less(simd.double(LARGEST_COST), sizes, infinity));
        }
        (largest * simd.double(MARGIN)).lanes()
    }

    /// Fills the table, and returns the best of the subsets that serve every row.
    #[inline(always)]
    fn fill_totals<S: Simd>(&mut self, simd: S) -> Trace {
        let (rows, infinity) = (self.rows(), simd.double(f64::INFINITY));
        let (mut least, mut second, mut best) =
            (infinity, infinity, simd.double(f64::from((1u32 << rows) - 1)));
        let totals = &mut *self.totals;
        totals[0] = [0.0; DOUBLES];
        for subset in 1..totals.len() {
            let row = subset.count_ones() as usize - 1;
            if row >= rows {
                continue;
            }
            let (mut total, mut untried) = (infinity, subset);
            while untried != 0 {
                let column = untried.trailing_zeros() as usize;
                untried &= untried - 1;
                let before = simd.doubles(totals[subset ^ (1 << column)]);
                total = total.min(before + simd.doubles(self.costs[row][column]));
            }
            totals[subset] = total.lanes();
            if row + 1 == rows {
                best = total.if_less(least, simd.double(subset as f64), best);
                (least, second) = (least.min(total), second.min(least.max(total)));
            }
        }
        let best = best.lanes();
        Trace { subsets: from_fn(|lane| whole_number(best[lane])), leads: (second - least).lanes() }
    }

    /// The column of the last `row` in a `lane`'s subset, which it then takes out of the subset.
    #[inline(always)]
    fn step_back(&self, trace: &mut Trace, row: usize, lane: usize) -> usize {
        let (subset, totals) = (trace.subsets[lane], &*self.totals);
        let (mut least, mut second) = (f64::INFINITY, f64::INFINITY);
        let (mut best, mut untried) = (subset.trailing_zeros() as usize, subset);
        for _ in 0..=row {
            let column = untried.trailing_zeros() as usize;
            untried &= untried - 1;
            let total = totals[subset ^ (1 << column)][lane] + self.costs[row][column][lane];
            let higher = if total < least { least } else { total };
            best = select_unpredictable(total < least, column, best);
            least = if total < least { total } else { least };
            second = if higher < second { higher } else { second };
        }
        let (lead, so_far) = (second - least, trace.leads[lane]);
        trace.leads[lane] = if lead < so_far { lead } else { so_far };
        trace.subsets[lane] ^= 1 << best;
        best
    }
}
