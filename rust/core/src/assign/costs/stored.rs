//! A contiguous matrix of `f32` or `f64`, which is read where it lies, eight values at a time.
//!
//! Every `f32` is an `f64`, so widening it on the way to a register changes no cost.

use std::array::from_fn;
use std::ops::Range;

use ndarray::ArrayView2;

use super::edges::Edge;
use crate::input::Real;
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector, padded, smallest};

const LANE_NUMBERS: Doubles = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];

/// Which *lines* of a matrix are contiguous.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::assign) enum Order {
    ByRows,
    ByColumns,
}

/// The costs are `values` times `factor`, a power of two of either sign.
#[derive(Clone, Copy)]
pub(in crate::assign) struct Stored<'a, T> {
    pub values: &'a [T],
    pub factor: f64,
    pub rows: usize,
    pub columns: usize,
    pub order: Order,
}

impl<'a, T: Real> Stored<'a, T> {
    /// `None` if the matrix is contiguous in neither order.
    #[inline]
    pub fn of(matrix: ArrayView2<'a, T>, factor: f64) -> Option<Self> {
        let (rows, columns) = matrix.dim();
        let (values, order) = match matrix.to_slice() {
            Some(values) => (values, Order::ByRows),
            None => (matrix.reversed_axes().to_slice()?, Order::ByColumns),
        };
        Some(Self { values, factor, rows, columns, order })
    }

    #[inline(always)]
    pub fn line_length(&self) -> usize {
        match self.order {
            Order::ByRows => self.columns,
            Order::ByColumns => self.rows,
        }
    }

    #[inline(always)]
    pub fn entry(&self, row: usize, column: usize) -> f64 {
        let at = match self.order {
            Order::ByRows => row * self.columns + column,
            Order::ByColumns => column * self.rows + row,
        };
        self.values[at].into() * self.factor
    }

    /// Eight values of a `line`, from its `first`. Lanes past the line's end hold other values of
    /// the matrix, as reading on is quicker than stopping.
    #[inline(always)]
    pub fn eight(&self, line: usize, first: usize) -> Doubles {
        let rest = self.values.get(line * self.line_length() + first..).unwrap_or_default();
        match rest.first_chunk() {
            Some(values) => widened(values),
            None => padded(rest, self.values[0].into()),
        }
    }

    /// The values of eight rows in eight columns, row by row, for a matrix that lies by columns.
    #[inline(always)]
    pub fn square<S: Simd>(&self, simd: S, row: usize, column: usize) -> [Doubles; DOUBLES] {
        let mut lines = [[0.0; DOUBLES]; DOUBLES];
        for (at, line) in lines.iter_mut().enumerate() {
            *line = self.eight((column + at).min(self.columns - 1), row);
        }
        simd.transpose(lines)
    }

    /// The first cheapest column of a `row`, for a matrix that lies by rows. `visit` sees each
    /// vector of costs, with its place in the row.
    #[inline(always)]
    pub fn scan_row<S: Simd>(
        &self,
        simd: S,
        row: usize,
        mut visit: impl FnMut(usize, S::F64),
    ) -> Edge {
        let (whole, rest) = self.values[row * self.columns..][..self.columns].as_chunks();
        let (factor, mut columns) = (simd.double(self.factor), simd.doubles(LANE_NUMBERS));
        let mut cheapest = Cheapest::new(simd);
        for (at, values) in whole.iter().enumerate() {
            let costs = simd.doubles(widened(values)) * factor;
            visit(at, costs);
            cheapest.offer(costs, columns);
            columns = columns + simd.double(DOUBLES as f64);
        }
        if !rest.is_empty() {
            let costs = simd.doubles(self.eight(row, whole.len() * DOUBLES)) * factor;
            visit(whole.len(), costs);
            cheapest.offer(forbid_from(simd, rest.len(), costs), columns);
        }
        cheapest.of_all_lanes(simd)
    }

    /// Offers these `columns` to the eight rows from `first_row`, for a matrix that lies by columns.
    /// `visit` sees each vector of costs, with its column.
    #[inline(always)]
    pub fn scan_columns<S: Simd>(
        &self,
        simd: S,
        first_row: usize,
        columns: Range<usize>,
        cheapest: &mut Cheapest<S>,
        mut visit: impl FnMut(usize, S::F64),
    ) {
        let mut number = simd.double(columns.start as f64);
        for column in columns {
            let costs = simd.doubles(self.eight(column, first_row)) * simd.double(self.factor);
            visit(column, costs);
            cheapest.offer(costs, number);
            number = number + simd.double(1.0);
        }
    }
}

#[inline(always)]
pub(in crate::assign) fn widened<T: Real>(values: &[T; DOUBLES]) -> Doubles {
    from_fn(
        #[inline(always)]
        |lane| values[lane].into(),
    )
}

/// The `costs`, with infinity in every lane from the `first` on.
#[inline(always)]
pub(in crate::assign) fn forbid_from<S: Simd>(simd: S, first: usize, costs: S::F64) -> S::F64 {
    let first = simd.double(first as f64);
    simd.doubles(LANE_NUMBERS).if_less(first, costs, simd.double(f64::INFINITY))
}

/// The least cost so far in each lane, and the first column that had it.
#[derive(Clone, Copy)]
pub(in crate::assign) struct Cheapest<S: Simd> {
    costs: S::F64,
    /// Floats, so that vectors can select them.
    columns: S::F64,
}

impl<S: Simd> Cheapest<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self { costs: simd.double(f64::INFINITY), columns: simd.double(0.0) }
    }

    #[inline(always)]
    fn offer(&mut self, costs: S::F64, columns: S::F64) {
        self.columns = costs.if_less(self.costs, columns, self.columns);
        self.costs = costs.min(self.costs);
    }

    #[inline(always)]
    fn of_all_lanes(&self, simd: S) -> Edge {
        let (cost, infinity) = (smallest(self.costs.lanes()), simd.double(f64::INFINITY));
        let tied = simd.double(cost).if_less(self.costs, infinity, self.columns);
        edge(smallest(tied.lanes()), cost)
    }

    #[inline(always)]
    pub fn of_lane(&self, lane: usize) -> Edge {
        edge(self.columns.lanes()[lane], self.costs.lanes()[lane])
    }
}

#[inline(always)]
fn edge(column: f64, cost: f64) -> Edge {
    // Adding 2^52 leaves a whole number in the lowest bits, in a third of the time that `as` takes.
    const SHIFT: f64 = (1u64 << 52) as f64;
    let column = ((column + SHIFT).to_bits() - SHIFT.to_bits()) as usize;
    if cost < f64::INFINITY { Edge { column, cost } } else { Edge::NONE }
}
