//! The one loop over the integer product. It hands each block to a collector, and each tile of a
//! block to that collector's sink.

use std::ops::Range;

use super::bound::{Form, Intervals, Terms, intervals, largest_sums};
use super::quantise::{Quantised, Window};
use crate::error::Result;
use crate::kernel::simd::{Backend, SINGLES, Simd};
use crate::kernel::tile::Sink;
use crate::runtime::context::Context;
use crate::runtime::memory::collect;
use crate::search::plan::blocks::BlockShape;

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

impl Scan<'_> {
    pub fn run<C: Collector>(self, context: Context, collector: &C) -> Result<()> {
        let shape = BlockShape::of(&self, collector.raises_after_blocks());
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

impl ScanBlock<'_> {
    /// Sends `sink` every tile.
    #[inline(always)]
    pub fn multiply<S: Simd>(&self, simd: S, sink: &mut impl TileSink) {
        self.rows.multiply(simd, self.columns, &mut Tiles { block: self, sink });
    }
}

/// Takes tiles while their sums are still in registers.
pub(crate) trait TileSink {
    fn take<S: Simd, const LANES: usize>(&mut self, tile: Tile<S, LANES>);
}

/// A few rows against one panel of 16 columns. At the edges of a block some are padding.
pub(crate) struct Tile<'a, S: Simd, const LANES: usize> {
    pub simd: S,
    /// The first row's place in the block.
    pub row: usize,
    /// The panel's place in the block.
    pub panel: usize,
    form: Form,
    /// The terms of the rows' panel, and the first row's lane in that.
    row_terms: (&'a Terms, usize),
    column_terms: &'a Terms,
    sums: [S::I32; LANES],
}

impl<S: Simd, const LANES: usize> Tile<'_, S, LANES> {
    #[inline(always)]
    pub fn rows(&self) -> usize {
        LANES / self.form.lanes()
    }

    /// The intervals of one of its rows with each column.
    #[inline(always)]
    pub fn intervals(&self, row: usize) -> Intervals<S::F32> {
        let (lane, (terms, first)) = (row * self.form.lanes(), self.row_terms);
        intervals(
            self.simd,
            self.form,
            (terms, first + lane),
            self.column_terms,
            &self.sums[lane..],
        )
    }

    /// See [`largest_sums`].
    #[inline(always)]
    pub fn largest_sums(&self) -> S::F32 {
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
                self.sink.take(Tile { simd, row, panel, form, row_terms, column_terms, sums })
            }};
        }
        // One arm each, so that the sink is compiled for a known form.
        match self.block.form {
            Form::RealPart => send!(Form::RealPart),
            Form::Absolute => send!(Form::Absolute),
            Form::Modulus => send!(Form::Modulus),
        }
    }
}
