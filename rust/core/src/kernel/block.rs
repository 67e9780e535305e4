//! Sums in memory, for products that take more than one run of the tile.

use super::prefetch::Upcoming;
use super::tile::{Float64, Panels, Sink, multiply};
use crate::kernel::simd::{Backend, DOUBLES, Doubles, Floats, Simd, Vector, dispatch};

/// What becomes of the sums that a block holds already.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Earlier {
    Replaced,
    AddedTo,
}

impl Earlier {
    /// For the part of a long sum that starts at this `step`.
    pub fn at_step(step: usize) -> Self {
        if step == 0 { Self::Replaced } else { Self::AddedTo }
    }
}

/// The vectors in a block for this many lanes of rows and of columns. It lies row by row, and both
/// sides are padded to whole tiles.
pub(crate) fn block_size(row_lanes: usize, column_lanes: usize) -> usize {
    row_lanes.next_multiple_of(DOUBLES) * column_lanes.div_ceil(DOUBLES)
}

/// Puts the product of `rows` and `columns` into `sums`, which must have the [`block_size`]. It
/// takes a step of `upcoming` for each panel of each tile.
pub(crate) fn multiply_into(
    backend: Backend,
    rows: Panels<Doubles>,
    columns: Panels<Doubles>,
    sums: &mut [Doubles],
    earlier: Earlier,
    upcoming: &mut Upcoming,
) {
    let mut sink = IntoBlock { sums, panels: columns.width.div_ceil(DOUBLES), earlier, upcoming };
    dispatch!(backend, |simd| multiply(simd, &Float64, rows, columns, &mut sink));
}

/// Multiplies one block by another, entry by entry. In a `complex` block, the real parts of a row
/// are followed by its imaginary parts, each in this many `panels`.
pub(crate) fn multiply_entries(
    backend: Backend,
    block: &mut [Doubles],
    factors: &[Doubles],
    panels: usize,
    complex: bool,
) {
    dispatch!(backend, |simd| if complex {
        let rows = block.chunks_exact_mut(2 * panels).zip(factors.chunks_exact(2 * panels));
        for (row, factors) in rows {
            for at in 0..panels {
                let (a, b) = (simd.doubles(row[at]), simd.doubles(row[panels + at]));
                let (c, d) = (simd.doubles(factors[at]), simd.doubles(factors[panels + at]));
                row[at] = (a * c - b * d).lanes();
                row[panels + at] = a.mul_add(d, b * c).lanes();
            }
        }
    } else {
        for (entries, &factors) in block.iter_mut().zip(factors) {
            *entries = (simd.doubles(*entries) * simd.doubles(factors)).lanes();
        }
    });
}

struct IntoBlock<'a, 'u> {
    sums: &'a mut [Doubles],
    panels: usize,
    earlier: Earlier,
    upcoming: &'a mut Upcoming<'u>,
}

impl<S: Simd> Sink<S, S::F64> for IntoBlock<'_, '_> {
    #[inline(always)]
    fn take<const ROWS: usize>(&mut self, simd: S, row: usize, panel: usize, sums: [S::F64; ROWS]) {
        let stored = &mut self.sums[row * self.panels + panel..];
        if self.earlier == Earlier::Replaced {
            for at in 0..ROWS {
                stored[at * self.panels] = sums[at].lanes();
            }
        } else {
            // Adding the stored sums last keeps the rounding error of a long sum small.
            for at in 0..ROWS {
                let slot = &mut stored[at * self.panels];
                *slot = (simd.doubles(*slot) + sums[at]).lanes();
            }
        }
        self.upcoming.step();
    }
}
