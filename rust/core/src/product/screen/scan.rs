//! The one loop over the integer product. It hands each block to a collector, and each tile of a
//! block to that collector's sink.

use std::ops::Range;

use super::blocks::{BlockShape, ScanSize};
use super::bound::{BoundTerms, Form, Interval, intervals, largest_sums};
use super::quantise::Quantised;
use super::window::Window;
use crate::error::Result;
use crate::kernel::simd::{Backend, SINGLES, Simd};
use crate::kernel::tile::Sink;
use crate::runtime::context::Context;
use crate::runtime::memory::collect;

/// Keeps what a search needs of the pairs. Several threads give it blocks at once, in any order.
pub(crate) trait Collector: Sync {
    /// Working memory, of which each thread has its own.
    type Scratch: Default;

    /// Whether its cutoffs rise only after each block. The first blocks, which meet the lowest
    /// cutoffs, are then made small.
    fn raises_after_blocks(&self) -> bool {
        false
    }

    fn collect(
        &self,
        backend: Backend,
        block: &ScanBlock,
        scratch: &mut Self::Scratch,
    ) -> Result<()>;
}

/// A product to scan.
#[derive(Clone, Copy)]
pub(crate) struct Scan<'a> {
    pub form: Form,
    pub rows: &'a Quantised,
    pub columns: &'a Quantised,
    /// The cut at which the product stops, if not at the whole length.
    pub prefix: Option<usize>,
    /// Whether both operands are the same components, so that only half of the pairs are needed.
    pub is_triangle: bool,
    /// The share of a margin that an error is very unlikely to exceed. Cutoffs rise as if none did.
    /// If one does, a cutoff may rise too far, and its component stays open.
    pub likely_error: f32,
    /// The number of pairs in the whole call, by which progress is measured.
    pub all_pairs: f64,
}

impl<'a> Scan<'a> {
    /// Every pair, at the whole length.
    pub fn whole(form: Form, rows: &'a Quantised, columns: &'a Quantised) -> Self {
        let all_pairs = rows.components.len() as f64 * columns.components.len() as f64;
        Self { form, rows, columns, prefix: None, is_triangle: false, likely_error: 1.0, all_pairs }
    }

    pub fn size(&self) -> ScanSize {
        ScanSize {
            rows: self.rows.components.len(),
            columns: self.columns.components.len(),
            lanes: self.rows.lanes,
            steps: self.rows.steps_to(self.prefix),
        }
    }

    pub fn run<C: Collector>(self, context: Context, collector: &C) -> Result<()> {
        let mut shape = BlockShape::even(&self.size());
        if collector.raises_after_blocks() {
            // The rows' cutoffs follow the bands. Only in a triangle do the columns have any.
            shape = shape.with_narrow_first_bands();
            if self.is_triangle {
                shape = shape.with_low_first_strips();
            }
        }
        let (strips, bands) = (collect(shape.strips())?, collect(shape.bands())?);
        // Where only the rows have cutoffs, a band should see what all the bands before it found.
        let is_by_bands = collector.raises_after_blocks() && !self.is_triangle;
        let jobs = 0..strips.len() * bands.len();
        context.for_work(shape.nanoseconds).for_each(jobs, |scratch, at| {
            let (strip, band) = if !is_by_bands {
                (at / bands.len(), at % bands.len())
            } else {
                (at % strips.len(), at / strips.len())
            };
            let (strip, mut band) = (strips[strip].clone(), bands[band].clone());
            if self.is_triangle {
                band.start = band.start.max(strip.start / SINGLES * SINGLES);
            }
            if band.is_empty() {
                return Ok(());
            }
            let pairs = (strip.len() * band.len()) as f64;
            collector.collect(context.backend, &self.block(strip, band), scratch)?;
            context.advance(pairs / self.all_pairs)
        })
    }

    /// The block of these rows and columns, each of which must start a panel.
    pub fn block(&self, strip: Range<usize>, band: Range<usize>) -> ScanBlock<'_> {
        let rows = self.rows.window(strip.clone(), self.prefix);
        ScanBlock {
            form: self.form,
            rows,
            columns: self.columns.window(band.clone(), self.prefix),
            strip,
            band,
        }
    }
}

/// A strip of rows against a band of columns, both by their places in the operands.
pub(crate) struct ScanBlock<'a> {
    form: Form,
    pub rows: Window<'a>,
    pub columns: Window<'a>,
    pub strip: Range<usize>,
    pub band: Range<usize>,
}

/// The intervals of a block of pairs.
pub(crate) trait Intervals {
    /// Sends `sink` every tile.
    fn send<S: Simd>(&self, simd: S, sink: &mut impl TileSink);
}

impl Intervals for ScanBlock<'_> {
    #[inline(always)]
    fn send<S: Simd>(&self, simd: S, sink: &mut impl TileSink) {
        self.rows.multiply(simd, self.columns, &mut Tiles { block: self, sink });
    }
}

/// Takes tiles while their sums are still in registers.
pub(crate) trait TileSink {
    fn take<S: Simd, const LANES: usize>(&mut self, simd: S, tile: impl Tile<S, LANES>);

    /// As [`Sink::finish_tile`]. It comes after at most [`WIDEST_TILE`](crate::kernel::tile::WIDEST_TILE) tiles.
    #[inline(always)]
    fn finish_tile<S: Simd>(&mut self, _: S) {}
}

/// Up to `LANES` rows against one panel of 16 columns. At the edges of a block some are padding.
pub(crate) trait Tile<S: Simd, const LANES: usize> {
    /// The first row's place in the block.
    fn row(&self) -> usize;

    /// The panel's place in the block.
    fn panel(&self) -> usize;

    fn rows(&self) -> usize;

    /// The intervals of one of its rows with each column.
    fn intervals(&self, row: usize) -> Interval<S::F32>;

    /// At least the [`largest_sums`], which can rule out the whole tile at little cost.
    fn largest_sums(&self) -> S::F32;
}

/// A tile whose intervals are computed from its integer sums as they are asked for.
struct TileOfSums<'a, S: Simd, const LANES: usize> {
    simd: S,
    row: usize,
    panel: usize,
    form: Form,
    /// The terms of the rows' panel, and the first row's lane in that.
    row_terms: (&'a BoundTerms, usize),
    column_terms: &'a BoundTerms,
    sums: [S::I32; LANES],
}

impl<S: Simd, const LANES: usize> Tile<S, LANES> for TileOfSums<'_, S, LANES> {
    #[inline(always)]
    fn row(&self) -> usize {
        self.row
    }

    #[inline(always)]
    fn panel(&self) -> usize {
        self.panel
    }

    #[inline(always)]
    fn rows(&self) -> usize {
        LANES / self.form.lanes()
    }

    #[inline(always)]
    fn intervals(&self, row: usize) -> Interval<S::F32> {
        let (lane, (terms, first)) = (row * self.form.lanes(), self.row_terms);
        let row_terms = (terms, first + lane);
        intervals(self.simd, self.form, row_terms, self.column_terms, &self.sums[lane..])
    }

    #[inline(always)]
    fn largest_sums(&self) -> S::F32 {
        largest_sums(self.simd, self.form, self.row_terms, &self.sums)
    }
}

/// Turns the kernel's bare sums into tiles.
struct Tiles<'a, T> {
    block: &'a ScanBlock<'a>,
    sink: &'a mut T,
}

impl<S: Simd, T: TileSink> Sink<S, S::I32> for Tiles<'_, T> {
    #[inline(always)]
    fn take<const LANES: usize>(
        &mut self,
        simd: S,
        lane: usize,
        panel: usize,
        sums: [S::I32; LANES],
    ) {
        let row_terms = (self.block.rows.terms(lane / SINGLES), lane % SINGLES / LANES * LANES);
        let column_terms = self.block.columns.terms(panel);
        macro_rules! send {
            ($form:expr) => {{
                let (form, row) = ($form, lane / $form.lanes());
                self.sink.take(
                    simd,
                    TileOfSums { simd, row, panel, form, row_terms, column_terms, sums },
                )
            }};
        }
        // One arm each, so that the sink is compiled for a known form.
        match self.block.form {
            Form::RealPart => send!(Form::RealPart),
            Form::Absolute => send!(Form::Absolute),
            Form::Modulus => send!(Form::Modulus),
        }
    }

    #[inline(always)]
    fn finish_tile(&mut self, simd: S) {
        self.sink.finish_tile(simd);
    }
}
