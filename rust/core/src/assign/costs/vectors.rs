//! Reading a stored matrix where it lies, eight costs at a time.
//!
//! Every `f32` is an `f64`, so widening it on the way to a register changes no cost.

use std::array::from_fn;

use super::edges::Edge;
use super::stored::Stored;
use crate::input::Real;
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector, smallest};

pub(super) const LANE_NUMBERS: Doubles = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];

/// A vector that starts near the end of a line goes on into the next, as that is quicker than
/// stopping. So its spare lanes hold other costs of the same matrix.
pub(in crate::assign) struct Vectors<'a, S: Simd, T> {
    simd: S,
    values: &'a [T],
    line_length: usize,
    factor: S::F64,
    /// The last eight values, and the first one eight times, for vectors that pass the matrix's end.
    tail: [T; 2 * DOUBLES],
}

impl<'a, S: Simd, T: Real> Vectors<'a, S, T> {
    /// The matrix must not be empty.
    #[inline(always)]
    pub fn new(simd: S, matrix: Stored<'a, T>) -> Self {
        let (values, mut tail) = (matrix.values, [matrix.values[0]; 2 * DOUBLES]);
        match values.last_chunk::<DOUBLES>() {
            Some(last) => tail[..DOUBLES].copy_from_slice(last),
            None => tail[DOUBLES - values.len()..DOUBLES].copy_from_slice(values),
        }
        let (line_length, factor) = (matrix.line_length(), simd.double(matrix.factor));
        Self { simd, values, line_length, factor, tail }
    }

    /// Eight costs of a `line`, from its `first`.
    #[inline(always)]
    pub fn eight(&self, line: usize, first: usize) -> S::F64 {
        let start = line * self.line_length + first;
        // Choosing the place, and loading only afterwards, leaves one instruction for the load.
        let values = match self.values.get(start..start + DOUBLES) {
            Some(values) => values,
            None => self.past_the_end(start),
        };
        self.simd.doubles(widened(values.try_into().expect("there are eight"))) * self.factor
    }

    #[cold]
    #[inline(always)]
    fn past_the_end(&self, start: usize) -> &[T] {
        &self.tail[(start + DOUBLES - self.values.len()).min(DOUBLES)..][..DOUBLES]
    }

    /// The transpose of eight lines from `first_line`, each from its `first` cost.
    #[inline(always)]
    pub fn square(&self, first_line: usize, first: usize) -> [Doubles; DOUBLES] {
        let mut lines = [[0.0; DOUBLES]; DOUBLES];
        for (at, line) in lines.iter_mut().enumerate() {
            *line = self.eight(first_line + at, first).lanes();
        }
        self.simd.transpose(lines)
    }

    /// The first cheapest column of a `row`, for a matrix that lies by rows. `visit` sees each
    /// vector of costs, with its place in the row.
    #[inline(always)]
    pub fn scan_row(&self, row: usize, mut visit: impl FnMut(usize, S::F64)) -> Edge {
        let (whole, rest) = self.values[row * self.line_length..][..self.line_length].as_chunks();
        let simd = self.simd;
        let (mut cheapest, mut columns) = (Cheapest::new(simd), simd.doubles(LANE_NUMBERS));
        for (at, values) in whole.iter().enumerate() {
            let costs = simd.doubles(widened(values)) * self.factor;
            visit(at, costs);
            cheapest.offer(costs, columns);
            columns = columns + simd.double(DOUBLES as f64);
        }
        if !rest.is_empty() {
            let costs = self.eight(row, whole.len() * DOUBLES);
            visit(whole.len(), costs);
            cheapest.offer(costs.max(floor_from(simd, rest.len())), columns);
        }
        cheapest.of_all_lanes(simd)
    }
}

#[inline(always)]
pub(in crate::assign) fn widened<T: Real>(values: &[T; DOUBLES]) -> Doubles {
    from_fn(
        #[inline(always)]
        |lane| values[lane].into(),
    )
}

/// Plus infinity in every lane from the `first` on, and minus infinity before it. The maximum with
/// this forbids the spare lanes of a vector.
#[inline(always)]
pub(in crate::assign) fn floor_from<S: Simd>(simd: S, first: usize) -> S::F64 {
    let first = simd.double(f64::from(first.min(DOUBLES) as u8));
    let (low, high) = (simd.double(f64::NEG_INFINITY), simd.double(f64::INFINITY));
    simd.doubles(LANE_NUMBERS).if_less(first, low, high)
}

/// The least cost so far in each lane, and the first column that had it.
#[derive(Clone, Copy)]
pub(in crate::assign) struct Cheapest<S: Simd> {
    pub costs: S::F64,
    /// Floats, so that vectors can select them.
    columns: S::F64,
}

impl<S: Simd> Cheapest<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self { costs: simd.double(f64::INFINITY), columns: simd.double(0.0) }
    }

    #[inline(always)]
    pub fn offer(&mut self, costs: S::F64, columns: S::F64) {
        self.columns = costs.if_less(self.costs, columns, self.columns);
        self.costs = costs.min(self.costs);
    }

    #[inline(always)]
    pub fn of_all_lanes(&self, simd: S) -> Edge {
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
    if cost < f64::INFINITY { Edge { column: whole_number(column), cost } } else { Edge::NONE }
}

/// A row's or column's number, from the float that a vector held it as.
#[inline(always)]
pub(in crate::assign) fn whole_number(value: f64) -> usize {
    // Adding 2⁵² leaves it in the lowest bits, without the checks of range that `as` makes.
    const SHIFT: f64 = (1u64 << 52) as f64;
    ((value + SHIFT).to_bits() - SHIFT.to_bits()) as usize
}
