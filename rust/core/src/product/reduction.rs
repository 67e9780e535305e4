//! The one interface between a product and whatever is kept of it.

use num_complex::Complex64;

use super::side::Side;
use super::similarity::Sign;
use crate::error::Result;
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd};
use crate::runtime::context::Context;

/// Keeps something for each row, and perhaps for each column, of a matrix of correlations that it
/// sees one block at a time.
///
/// Several threads give it blocks at once. But no two have the same component at a time, and each
/// component meets its partners in an order that does not depend on the threads.
///
/// For one total over all pairs, keep a part for each row, and add those up afterwards. To leave out
/// dead components, sweep each set's [`live`](super::set::Set::live) ones.
pub(crate) trait Reduction: Sync {
    /// What is kept for one component.
    type Kept: Send;

    /// Updates what is kept for the rows and the columns of `block`. It should choose its
    /// instruction set once here, and not for each pair.
    fn take(&self, context: Context, block: &PairBlock, kept: Kept<Self::Kept>) -> Result<()>;

    /// A test of whether a component may want a partner that has some gap, up to rounding, and some
    /// [price](Self::price). It lets a sparse product skip most pairs, so it must fail for any
    /// larger gap or lower price once it fails.
    fn wants(
        &self,
        _side: Side,
        _component: usize,
        _kept: &Self::Kept,
    ) -> impl Fn(f64, f64) -> bool {
        |_gap, _price| true
    }

    /// How much more a component is wanted as a partner than its gap alone would say.
    fn price(&self, _side: Side, _component: usize) -> f64 {
        0.0
    }

    /// A count, if a component has no use for a partner that this many others beat. One beats
    /// another if it is clearly more similar, or if it comes earlier and is no less similar. A sparse
    /// product then leaves out most of those.
    fn most_partners(&self) -> Option<usize> {
        None
    }

    /// A product may call this once a component has met all its partners, while what is `kept` is
    /// still in cache. Not every product does.
    fn finish(&self, _kept: &mut Self::Kept) {}
}

/// What is kept for some rows and some columns, in their order. A side for which nothing is kept is
/// empty.
pub(crate) struct Kept<'a, T> {
    pub rows: &'a mut [T],
    pub columns: &'a mut [T],
}

impl<'a, T> Kept<'a, T> {
    pub fn for_rows(rows: &'a mut [T]) -> Self {
        Self { rows, columns: &mut [] }
    }
}

/// The order in which a component meets its partners.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    /// As they are listed, so that the first of tied partners can win.
    Listed,
    /// As `Listed`, where the rows and the columns are the same components of one set. A product
    /// may then compute each pair only once, and offer it to the column as well as to the row.
    Mirrored,
    /// In an order that differs between components, so that tied ones do not all take the same.
    Spread,
}

/// The pairs that a reduction is to see, and what it keeps of them.
pub(crate) struct Sweep<'a, T> {
    /// Components, by their indices in their sets. Both lists ascend.
    pub rows: &'a [usize],
    pub columns: &'a [usize],
    pub kept: Kept<'a, T>,
    pub order: Order,
    /// The share of the context's progress that it makes.
    pub share: f64,
}

impl<'a, T> Sweep<'a, T> {
    /// A sweep in the listed order, which makes all of the context's progress.
    pub fn new(rows: &'a [usize], columns: &'a [usize], kept: Kept<'a, T>) -> Self {
        Self { rows, columns, kept, order: Order::Listed, share: 1.0 }
    }

    pub fn pairs(&self) -> f64 {
        self.rows.len() as f64 * self.columns.len() as f64
    }

    /// The same sweep, for a shorter while.
    pub(super) fn reborrow(&mut self) -> Sweep<'_, T> {
        Sweep { kept: Kept { rows: self.kept.rows, columns: self.kept.columns }, ..*self }
    }
}

/// Where a block lies in its sweep.
#[derive(Clone, Copy)]
pub(crate) struct Placement<'a> {
    /// Components, by their indices in their sets.
    pub rows: &'a [usize],
    pub columns: &'a [usize],
    /// The place of the first column among the sweep's, where the others follow it. It has no
    /// meaning if the order is [spread](Order::Spread), or the reduction does not
    /// [want](Reduction::wants) every pair.
    pub first_column: usize,
    /// If partners come in random order, the share of them that each row, and each column, has met
    /// by the end of this block. Otherwise both are one.
    pub met: [f64; 2],
}

/// The correlations of some rows with up to [`BLOCK_PANELS`](crate::tuning::BLOCK_PANELS) panels of
/// eight columns. The lanes past the last column hold no meaning.
pub(crate) struct PairBlock<'a> {
    pub at: Placement<'a>,
    pub complex: bool,
    /// Row by row. The imaginary parts of a complex row are a row of their own.
    pub(super) values: &'a [Doubles],
    /// The distance from one of those rows to the next.
    pub(super) stride: usize,
}

impl<'a> PairBlock<'a> {
    #[inline(always)]
    pub fn panels(&self) -> usize {
        self.at.columns.len().div_ceil(DOUBLES)
    }

    /// The components of one panel, of which the last may have fewer than eight.
    #[inline(always)]
    pub fn panel_columns(&self, panel: usize) -> &'a [usize] {
        let rest = &self.at.columns[panel * DOUBLES..];
        &rest[..rest.len().min(DOUBLES)]
    }

    /// The real parts of a row.
    #[inline(always)]
    pub fn real(&self, row: usize) -> &'a [Doubles] {
        &self.values[(row << usize::from(self.complex)) * self.stride..][..self.panels()]
    }

    /// The imaginary parts of a row of a complex block.
    #[inline(always)]
    pub fn imaginary(&self, row: usize) -> &'a [Doubles] {
        &self.values[(2 * row + 1) * self.stride..][..self.panels()]
    }

    /// The correlation at a row and a column of the block.
    #[inline(always)]
    pub fn correlation(&self, row: usize, column: usize) -> Complex64 {
        let imaginary = if self.complex { self.imaginary(row).as_flattened()[column] } else { 0.0 };
        Complex64::new(self.real(row).as_flattened()[column], imaginary)
    }

    /// The similarities of a row with one panel.
    #[inline(always)]
    pub fn similarities<S: Simd>(&self, simd: S, sign: Sign, row: usize, panel: usize) -> S::F64 {
        let real = simd.doubles(self.real(row)[panel]);
        match sign {
            Sign::Kept => real,
            Sign::Ignored if self.complex => {
                let imaginary = simd.doubles(self.imaginary(row)[panel]);
                (real * real + imaginary * imaginary).sqrt()
            }
            Sign::Ignored => real.abs(),
        }
    }
}
