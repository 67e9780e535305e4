//! A block of sums in memory, for products that take more than one pass of the tile.

use num_complex::Complex64;

use super::prefetch::Upcoming;
use super::tile::{Float64, Panels, Sink, multiply};
use crate::error::Result;
use crate::kernel::simd::{Backend, DOUBLES, Doubles, Floats, Simd, Vector, dispatch};
use crate::runtime::memory::Buffer;

/// Sums, stored panel by panel. In a complex block, rows `2 i` and `2 i + 1` are the two parts
/// of row `i`.
#[derive(Default)]
pub(crate) struct Block {
    sums: Buffer<Doubles>,
    rows: usize,
    /// `rows`, rounded up to whole tiles.
    height: usize,
    panels: usize,
}

impl Block {
    /// Becomes zeros, with room for this many lanes of rows and of columns.
    pub fn reset(&mut self, rows: usize, columns: usize) -> Result<()> {
        (self.rows, self.height) = (rows, rows.next_multiple_of(DOUBLES));
        self.panels = columns.div_ceil(DOUBLES);
        self.sums.reuse(self.height * self.panels)?.fill([0.0; DOUBLES]);
        Ok(())
    }

    /// Takes a step of `upcoming` for each tile's worth of a panel.
    pub fn add_product(
        &mut self,
        backend: Backend,
        (rows, columns): (Panels<Doubles>, Panels<Doubles>),
        upcoming: &mut Upcoming,
    ) {
        let mut sink = Add { height: self.height, sums: &mut self.sums, upcoming };
        dispatch!(backend, |simd| multiply(simd, &Float64, rows, columns, &mut sink));
    }

    /// Every sum, padding included.
    pub fn sums(&mut self) -> &mut [Doubles] {
        &mut self.sums[..self.height * self.panels]
    }

    /// The rows of each panel, padding included.
    #[inline(always)]
    pub fn panels(&self) -> impl Iterator<Item = &[Doubles]> {
        self.sums.chunks_exact(self.height).take(self.panels)
    }

    /// The entry in one lane of one of the [`panels`](Self::panels).
    #[inline(always)]
    pub fn entry(panel: &[Doubles], row: usize, lane: usize, complex: bool) -> Complex64 {
        if complex {
            Complex64::new(panel[2 * row][lane], panel[2 * row + 1][lane])
        } else {
            panel[row][lane].into()
        }
    }

    /// Multiplies by `other`, entry by entry.
    pub fn multiply_by(&mut self, backend: Backend, other: &mut Self, complex: bool) {
        let pairs = self.sums().as_chunks_mut().0.iter_mut().zip(other.sums().as_chunks().0);
        dispatch!(backend, |simd| for ([first, second], &[c, d]) in pairs {
            let (a, b) = (simd.doubles(*first), simd.doubles(*second));
            let (c, d) = (simd.doubles(c), simd.doubles(d));
            let (x, y) =
                if complex { (a * c - b * d, a.mul_add(d, b * c)) } else { (a * c, b * d) };
            (*first, *second) = (x.lanes(), y.lanes());
        });
    }

    /// Sends the sums to `sink`, as the tile would have.
    #[inline(always)]
    pub fn replay<S: Simd>(&self, simd: S, sink: &mut impl Sink<S, S::F64>) {
        for (panel, rows) in self.panels().enumerate() {
            let computed = &rows.as_chunks().0[..self.rows.div_ceil(4)];
            for (at, &[a, b, c, d]) in computed.iter().enumerate() {
                let sums = [simd.doubles(a), simd.doubles(b), simd.doubles(c), simd.doubles(d)];
                sink.take(simd, 4 * at, panel, sums);
            }
        }
    }
}

/// Adding the stored sums last keeps the rounding error of a long sum small.
struct Add<'a, 'u> {
    sums: &'a mut [Doubles],
    height: usize,
    upcoming: &'a mut Upcoming<'u>,
}

impl<S: Simd> Sink<S, S::F64> for Add<'_, '_> {
    #[inline(always)]
    fn take<const ROWS: usize>(&mut self, simd: S, row: usize, panel: usize, sums: [S::F64; ROWS]) {
        let stored = &mut self.sums[panel * self.height + row..][..ROWS];
        for at in 0..ROWS {
            stored[at] = (simd.doubles(stored[at]) + sums[at]).lanes();
        }
        self.upcoming.step();
    }
}
