//! Eight very small matrices of one shape at once, with one in each vector lane.
//!
//! A search among a few columns spends its time waiting, for one step after another and for branches
//! that cannot be predicted. Here a table over all subsets of the columns holds the least total for
//! which the first few rows can take each subset, and filling it depends on no cost. A matrix is
//! left to the single call unless its optimum is beyond doubt, so the two always agree.

use std::array::from_fn;
use std::hint::select_unpredictable;

use ndarray::ArrayView3;

use super::costs::stored::{Order, Stored};
use super::costs::vectors::{Vectors, whole_number};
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

/// The subsets of the most columns. Indices are taken modulo this, and modulo the next constant,
/// which is quicker than checking them.
const SUBSETS: usize = 1 << MOST;
const ROW_LENGTH: usize = MOST.next_power_of_two();

/// The costs of eight matrices. Their shorter sides are the *rows*.
pub(crate) struct Lanes {
    rows: usize,
    columns: usize,
    is_transposed: bool,
    costs: [[Doubles; ROW_LENGTH]; MOST],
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
        Ok(Some(Self {
            rows,
            columns,
            is_transposed: shape.0 > shape.1,
            costs: [[[0.0; DOUBLES]; ROW_LENGTH]; MOST],
            totals: Buffer::new(SUBSETS, 1)?,
        }))
    }

    /// Writes the pairs with the least total of each of `eight` matrices times `sign` to its share of
    /// `pairs`, in ascending order. Returns which matrices it has solved: not those with a cost that
    /// is huge or not finite, or with another assignment that is about as good.
    pub fn solve(
        &mut self,
        context: Context,
        eight: ArrayView3<impl Real>,
        sign: f64,
        pairs: &mut [(usize, usize)],
    ) -> [bool; DOUBLES] {
        context.note(Stage::Across);
        let eight = eight.as_standard_layout();
        let values = eight.as_slice().expect("it is in standard layout");
        let columns = self.rows * self.columns;
        let matrices =
            Stored { values, factor: sign, rows: DOUBLES, columns, order: Order::ByRows };
        let margins = dispatch!(context.backend, |simd| self.load(simd, matrices));
        let mut trace = dispatch!(context.backend, |simd| self.fill_totals(simd));
        // Another assignment must leave the optimum's subsets at some row, where it loses that lead.
        for row in (0..self.rows).rev() {
            for lane in 0..DOUBLES {
                let column = self.step_back(&mut trace, row, lane);
                pairs[lane * self.rows + row] =
                    if self.is_transposed { (column, row) } else { (row, column) };
            }
        }
        if self.is_transposed {
            pairs.chunks_mut(self.rows).for_each(<[_]>::sort_unstable);
        }
        from_fn(|lane| trace.leads[lane] > margins[lane])
    }

    /// Puts each of the `matrices`, which is given as one line, in its lane. Returns the lead that
    /// each optimum needs, which is infinite if a cost cannot be summed.
    #[inline(always)]
    fn load<S: Simd>(&mut self, simd: S, matrices: Stored<impl Real>) -> Doubles {
        let (vectors, mut entries) = (
            Vectors::new(simd, matrices),
            [[[0.0; DOUBLES]; DOUBLES]; (MOST * MOST).div_ceil(DOUBLES)],
        );
        for (first, eight) in (0..matrices.columns).step_by(DOUBLES).zip(&mut entries) {
            *eight = vectors.square(0, first);
        }
        let (row_step, column_step) =
            if self.is_transposed { (1, self.rows) } else { (self.columns, 1) };
        let (mut largest, infinity) = (simd.double(0.0), simd.double(f64::INFINITY));
        for (row, costs) in self.costs[..self.rows].iter_mut().enumerate() {
            for (column, costs) in costs[..self.columns].iter_mut().enumerate() {
                *costs = entries.as_flattened()[row * row_step + column * column_step];
                let sizes = simd.doubles(*costs).abs();
                largest = largest.max(sizes.if_less(simd.double(LARGEST_COST), sizes, infinity));
            }
        }
        (largest * simd.double(MARGIN)).lanes()
    }

    /// Fills the table, and returns the best of the subsets that serve every row.
    #[inline(always)]
    fn fill_totals<S: Simd>(&mut self, simd: S) -> Trace {
        let (rows, infinity) = (self.rows, simd.double(f64::INFINITY));
        let (mut least, mut second, mut best) =
            (infinity, infinity, simd.double(f64::from((1u32 << rows) - 1)));
        let totals = &mut self.totals[..SUBSETS];
        totals[0] = [0.0; DOUBLES];
        for (row, costs) in self.costs[..rows].iter().enumerate() {
            let mut subset: usize = (2 << row) - 1;
            while subset < 1 << self.columns {
                let (mut total, mut untried) = (infinity, subset);
                for _ in 0..row + 1 {
                    let column = untried.trailing_zeros() as usize;
                    let before = simd.doubles(totals[(subset ^ (1 << column)) % SUBSETS]);
                    total = total.min(before + simd.doubles(costs[column % ROW_LENGTH]));
                    untried &= untried - 1;
                }
                totals[subset % SUBSETS] = total.lanes();
                if row + 1 == rows {
                    best = total.if_less(least, simd.double(subset as f64), best);
                    (least, second) = (least.min(total), second.min(least.max(total)));
                }
                subset = next_of_same_size(subset);
            }
        }
        let best = best.lanes();
        Trace { subsets: from_fn(|lane| whole_number(best[lane])), leads: (second - least).lanes() }
    }

    /// The column of the last `row` in a `lane`'s subset, which it then takes out of the subset.
    #[inline(always)]
    fn step_back(&self, trace: &mut Trace, row: usize, lane: usize) -> usize {
        let (subset, totals) = (trace.subsets[lane], &self.totals[..SUBSETS]);
        let (mut least, mut second) = (f64::INFINITY, f64::INFINITY);
        let (mut best, mut untried) = (subset.trailing_zeros() as usize, subset);
        for _ in 0..row + 1 {
            let column = untried.trailing_zeros() as usize;
            untried &= untried - 1;
            let before = totals[(subset ^ (1 << column)) % SUBSETS][lane];
            let total = before + self.costs[row][column % ROW_LENGTH][lane];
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

/// The next higher number with as many bits set, by Gosper's method.
#[inline(always)]
fn next_of_same_size(subset: usize) -> usize {
    let lowest = subset.trailing_zeros();
    let carried = subset + (1 << lowest);
    carried | (carried ^ subset) >> (lowest + 2)
}
