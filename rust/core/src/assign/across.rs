//! A stack of very small matrices, of which [`Subsets`] solves eight at once.
//!
//! A matrix is left to the single call unless its optimum is beyond doubt, so the two always agree.

use std::array::from_fn;

use ndarray::ArrayView3;

use super::costs::stored::{Order, Stored};
use super::costs::vectors::Vectors;
use super::floats::LARGEST_COST;
use super::subsets::{Optima, Subsets};
use crate::error::Result;
use crate::input::Real;
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector, dispatch};
use crate::runtime::context::{Context, Stage};
use crate::tuning::MOST_COLUMNS_SOLVED_IN_LANES as MOST;

/// An optimum is beyond doubt if every other total is higher by this share of the largest cost. The
/// rounding errors of any of the solvers are hundreds of times smaller.
const MARGIN: f64 = 1.0 / (1u64 << 34) as f64;

/// The costs of eight matrices. Their shorter sides are the *rows*.
pub(crate) struct Lanes {
    rows: usize,
    columns: usize,
    is_transposed: bool,
    subsets: Subsets,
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
            subsets: Subsets::new(rows, columns)?,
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
        let Optima { columns, leads } = self.subsets.solve(context.backend);
        for (pairs, columns) in pairs.chunks_mut(self.rows).zip(columns) {
            for (row, (pair, column)) in pairs.iter_mut().zip(columns.map(usize::from)).enumerate()
            {
                *pair = if self.is_transposed { (column, row) } else { (row, column) };
            }
        }
        if self.is_transposed {
            pairs.chunks_mut(self.rows).for_each(<[_]>::sort_unstable);
        }
        from_fn(|lane| leads[lane] > margins[lane])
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
        for row in 0..self.rows {
            for column in 0..self.columns {
                let costs = entries.as_flattened()[row * row_step + column * column_step];
                self.subsets.set_costs(row, column, costs);
                let sizes = simd.doubles(costs).abs();
                largest = largest.max(sizes.if_less(simd.double(LARGEST_COST), sizes, infinity));
            }
        }
        (largest * simd.double(MARGIN)).lanes()
    }
}
