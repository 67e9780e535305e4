//! The products of eight small real pairs of matrices at once, one pair in each lane.
//!
//! A single call on such a pair spends most of its time setting up.

use std::array::from_fn;

use ndarray::{ArrayView3, Ix3};

use super::measure::SAFE_SQUARES;
use crate::error::Result;
use crate::input::{Real, View};
use crate::kernel::pack::pack_columns;
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector};
use crate::runtime::memory::Buffer;

/// Two real stacks, and room for one group of eight of their items.
pub(crate) struct LaneProduct<'a, 's> {
    sides: [LaneSet<'a, 's>; 2],
}

/// The matrices of one side of a group.
struct LaneSet<'a, 's> {
    stack: View<'a, Ix3>,
    /// Row by row.
    values: &'s mut [Doubles],
    norms: &'s mut [Doubles],
    /// One over each norm.
    scales: &'s mut [Doubles],
}

impl<'a, 's> LaneProduct<'a, 's> {
    /// `None` if a stack is complex.
    pub fn new(
        (a, b): (View<'a, Ix3>, View<'a, Ix3>),
        scratch: &'s mut Buffer<Doubles>,
    ) -> Result<Option<Self>> {
        if a.is_complex() || b.is_complex() {
            return Ok(None);
        }
        let (length, n, k) = (a.shape()[1], a.shape()[2], b.shape()[2]);
        let (for_a, for_b) = scratch.reuse((length + 2) * (n + k))?.split_at_mut((length + 2) * n);
        Ok(Some(Self { sides: [LaneSet::new(a, for_a), LaneSet::new(b, for_b)] }))
    }

    /// Calls `take` with each pair of components and their correlations, in the items from `first` on.
    /// Spare lanes repeat the last item. Wherever
    /// [`batch_multiplies_in_lanes`](crate::tuning::batch_multiplies_in_lanes) holds, the roundings
    /// are those of a single call.
    ///
    /// It returns one bit for each lane that can be trusted. Any other has a column that is dead, not
    /// finite or out of range.
    #[inline(always)]
    pub fn correlate<S: Simd>(
        &mut self,
        simd: S,
        first: usize,
        mut take: impl FnMut(usize, usize, S::F64),
    ) -> u32 {
        let [a, b] = &mut self.sides;
        let is_in_range = a.read(simd, first) & b.read(simd, first);
        for (i, &row_scale) in a.scales.iter().enumerate() {
            for (j, &column_scale) in b.scales.iter().enumerate() {
                let scale = simd.doubles(row_scale) * simd.doubles(column_scale);
                take(i, j, a.dot(simd, i, b, j) * scale);
            }
        }
        is_in_range
    }

    /// Those of the first set's components and of the second's, in the latest group.
    pub fn norms(&self) -> [&[Doubles]; 2] {
        [self.sides[0].norms, self.sides[1].norms]
    }
}

impl<'a, 's> LaneSet<'a, 's> {
    fn new(stack: View<'a, Ix3>, room: &'s mut [Doubles]) -> Self {
        let width = stack.shape()[2];
        let (norms, room) = room.split_at_mut(width);
        let (scales, values) = room.split_at_mut(width);
        Self { stack, values, norms, scales }
    }

    /// Reads and measures the items from `first` on. Returns one bit for each lane whose norms are
    /// all in range.
    #[inline(always)]
    fn read<S: Simd>(&mut self, simd: S, first: usize) -> u32 {
        match self.stack {
            View::F32(stack) => copy_items(simd, stack, first, self.values),
            View::F64(stack) => copy_items(simd, stack, first, self.values),
            View::C32(_) | View::C64(_) => unreachable!("complex stacks were turned away"),
        }
        let mut is_in_range = u32::MAX;
        for column in 0..self.norms.len() {
            let squares = self.squares(simd, column);
            is_in_range &= squares.at_least(simd.double(SAFE_SQUARES.start));
            is_in_range &= !squares.at_least(simd.double(SAFE_SQUARES.end));
            self.norms[column] = squares.sqrt().lanes();
            self.scales[column] = (simd.double(1.0) / squares.sqrt()).lanes();
        }
        is_in_range
    }

    /// The squared norm of a `column`, added up in the order in which a single call adds it.
    #[inline(always)]
    fn squares<S: Simd>(&self, simd: S, column: usize) -> S::F64 {
        let width = self.norms.len();
        let (mut sums, mut at) = ([simd.double(0.0); 4], column);
        while let Some(four_rows) = self.values.get(at..=at + 3 * width) {
            for (row, sum) in sums.iter_mut().enumerate() {
                let value = simd.doubles(four_rows[row * width]);
                *sum = value.mul_add(value, *sum);
            }
            at += 4 * width;
        }
        while let Some(&value) = self.values.get(at) {
            sums[0] = simd.doubles(value).mul_add(simd.doubles(value), sums[0]);
            at += width;
        }
        (sums[0] + sums[1]) + (sums[2] + sums[3])
    }

    /// One `column` times a column of the `other` side.
    #[inline(always)]
    fn dot<S: Simd>(&self, simd: S, column: usize, other: &Self, other_column: usize) -> S::F64 {
        let (mut sum, mut i, mut j) = (simd.double(0.0), column, other_column);
        while let (Some(&x), Some(&y)) = (self.values.get(i), other.values.get(j)) {
            sum = simd.doubles(x).mul_add(simd.doubles(y), sum);
            (i, j) = (i + self.norms.len(), j + other.norms.len());
        }
        sum
    }
}

#[inline(always)]
fn copy_items<S: Simd>(
    simd: S,
    stack: ArrayView3<impl Real>,
    first: usize,
    values: &mut [Doubles],
) {
    let (count, _, width) = stack.dim();
    let items: [usize; DOUBLES] = from_fn(|lane| (first + lane).min(count - 1));
    if let Some(all) = stack.to_slice() {
        pack_columns(simd, items.map(|item| &all[item * values.len()..]), [1.0; DOUBLES], values);
    } else {
        for (row, values) in values.chunks_exact_mut(width).enumerate() {
            for (column, lanes) in values.iter_mut().enumerate() {
                *lanes = items.map(|item| stack[[item, row, column]].into());
            }
        }
    }
}
