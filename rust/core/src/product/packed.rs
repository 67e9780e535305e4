//! The `f64` product of components that are packed for the tile, block by block.

use std::ops::Range;

use super::reduction::{Order, PairBlock, Reduction, Sweep};
use super::schedule::{Cuts, Job, for_each_block, shuffled_if_spread};
use super::side::Side;
use crate::error::Result;
use crate::kernel::block::{Earlier, block_size, multiply_entries, multiply_into};
use crate::kernel::pack::{Packing, turn_odd_lanes};
use crate::kernel::prefetch::Upcoming;
use crate::kernel::simd::{Backend, DOUBLES, Doubles, dispatch};
use crate::kernel::tile::Panels;
use crate::runtime::context::{Context, Stage, spans};
use crate::runtime::memory::Buffer;
use crate::tuning::{
    self, BLOCK_PANELS, LEAST_NANOSECONDS_TO_SHARE, MOST_STRIP_ROWS, MOST_TILE_LENGTH,
    STRIP_VECTORS,
};

/// Components that can be written into panels, in which each has one lane.
pub(crate) trait Packable: Sync {
    fn is_complex(&self) -> bool;

    /// The real numbers in a column of each mode.
    fn mode_lengths(&self) -> &[usize];

    /// Fills a panel with each eight of these scaled columns of a `mode`.
    fn pack_lanes(
        &self,
        backend: Backend,
        mode: usize,
        lanes: &[[usize; DOUBLES]],
        panels: &mut [Doubles],
    );

    /// These `components` as one side of a product, if they have been packed already.
    fn already_packed(&self, _components: &[usize], _side: Side) -> Option<&Packed> {
        None
    }

    /// The real numbers in one component.
    fn whole_length(&self) -> usize {
        self.mode_lengths().iter().sum()
    }

    /// Fills one panel with the columns at the front of `components`. Spare lanes repeat the last.
    fn pack(
        &self,
        backend: Backend,
        mode: usize,
        components: &[usize],
        layout: Packing,
        panel: &mut [Doubles],
    ) {
        let last = components.len() - 1;
        let lanes = std::array::from_fn(|lane| components[(lane / layout.lanes()).min(last)]);
        self.pack_lanes(backend, mode, &[lanes], panel);
        if layout == Packing::ComplexRows {
            dispatch!(backend, |simd| turn_odd_lanes(simd, panel));
        }
    }
}

/// One side of a product. A panel holds the modes one after the other.
#[derive(Default)]
pub(crate) struct Packed {
    vectors: Buffer<Doubles>,
    /// The vectors in a panel.
    stride: usize,
    /// The lanes that each component takes.
    lanes: usize,
}

impl Packed {
    pub(super) fn new(
        context: Context,
        source: &dyn Packable,
        components: &[usize],
        side: Side,
    ) -> Result<Self> {
        let mut packed = Self::default();
        packed.fill(context, source, components, side)?;
        Ok(packed)
    }

    fn fill(
        &mut self,
        context: Context,
        source: &dyn Packable,
        components: &[usize],
        side: Side,
    ) -> Result<()> {
        let layouts = Packing::of_product(source.is_complex());
        let layout = if side == Side::Rows { layouts.0 } else { layouts.1 };
        let stride = source.whole_length();
        (self.stride, self.lanes) = (stride, layout.lanes());
        let vectors = self.vectors.reuse(layout.panels(components.len()) * stride)?;
        let context = context.for_work(4.0 * vectors.len() as f64);
        let (panels_per_job, per_panel) =
            (STRIP_VECTORS.div_ceil(stride), DOUBLES / layout.lanes());
        let jobs = vectors
            .chunks_mut(panels_per_job * stride)
            .zip(components.chunks(panels_per_job * per_panel));
        context.for_each(jobs, |(): &mut (), (vectors, components)| {
            for (mut panel, components) in
                vectors.chunks_mut(stride).zip(components.chunks(per_panel))
            {
                for (mode, &length) in source.mode_lengths().iter().enumerate() {
                    let steps = panel.split_off_mut(..length).expect("the lengths add up");
                    source.pack(context.backend, mode, components, layout, steps);
                }
            }
            Ok(())
        })
    }

    /// Some `steps` of the components at these `places`, which must start a panel.
    fn panels(&self, places: &Range<usize>, steps: &Range<usize>) -> Panels<'_, Doubles> {
        let first_panel = places.start * self.lanes / DOUBLES;
        Panels {
            vectors: &self.vectors[first_panel * self.stride + steps.start..],
            stride: self.stride,
            length: steps.len(),
            width: places.len() * self.lanes,
        }
    }
}

/// About how long one core takes to pack and multiply this many `rows` and `columns`, each of which
/// holds `length` real numbers.
pub(crate) fn product_nanoseconds(
    backend: Backend,
    length: usize,
    complex: bool,
    (rows, columns): (usize, usize),
) -> f64 {
    let entries = (rows << usize::from(complex)) as f64 * columns as f64;
    let packing = 0.4 * (rows + columns) as f64 * length as f64;
    packing + entries * (4 + length) as f64 / backend.rates().float64
}

/// Hands `reduction` every block of the product of two sides.
pub(super) fn reduce<R: Reduction>(
    context: Context,
    sides: [&dyn Packable; 2],
    reduction: &R,
    sweep: Sweep<R::Kept>,
) -> Result<()> {
    context.note(Stage::Packed);
    let (length, complex) = (sides[0].whole_length(), sides[0].is_complex());
    let shape = (sweep.rows.len(), sweep.columns.len());
    let nanoseconds = product_nanoseconds(context.backend, length, complex, shape);
    let context = context.for_work(nanoseconds);
    let height = strip_height(length, complex, shape.0, nanoseconds);
    shuffled_if_spread(sweep, |mut sweep| {
        let kept_rows = sides[0].already_packed(sweep.rows, Side::Rows);
        let kept_columns = sides[1].already_packed(sweep.columns, Side::Columns);
        // A triangle cannot be cut into stretches of columns.
        let is_whole = kept_columns.is_some() || sweep.order == Order::Mirrored;
        let packed_width = if is_whole { shape.1.max(1) } else { tuning::packed_width(length) };
        let mut stretch_columns = Packed::default();
        for stretch in spans(shape.1, packed_width) {
            if kept_columns.is_none() {
                let components = &sweep.columns[stretch.clone()];
                stretch_columns.fill(context, sides[1], components, Side::Columns)?;
            }
            let multiplier = StripMultiplier {
                context,
                rows: sides[0],
                kept_rows,
                columns: kept_columns.unwrap_or(&stretch_columns),
                first_column: stretch.start,
            };
            let is_shuffled = sweep.order == Order::Spread;
            let cuts =
                Cuts { height, width: BLOCK_PANELS * DOUBLES, columns: stretch, is_shuffled };
            for_each_block(context, sweep.reborrow(), cuts, |scratch, job| {
                let block = multiplier.multiply(scratch, &job)?;
                job.finish(context, |kept| reduction.take(context, &block, kept))
            })?;
        }
        Ok(())
    })
}

/// The rows in a strip, out of `count`, for a product that takes this long. It fills whole panels of
/// either side, and does not depend on the threads.
fn strip_height(length: usize, complex: bool, count: usize, nanoseconds: f64) -> usize {
    let fitting_cache = STRIP_VECTORS / length.min(MOST_TILE_LENGTH) * DOUBLES;
    let sharing = if nanoseconds < LEAST_NANOSECONDS_TO_SHARE { count } else { count.div_ceil(8) };
    let most = fitting_cache.min(MOST_STRIP_ROWS) >> usize::from(complex);
    sharing.clamp(1, most).next_multiple_of(DOUBLES)
}

/// Multiplies strips of rows with one packed stretch of the columns.
struct StripMultiplier<'a> {
    context: Context<'a>,
    rows: &'a dyn Packable,
    /// All the rows, if they have been packed already.
    kept_rows: Option<&'a Packed>,
    columns: &'a Packed,
    /// The place of the first of `columns` in the sweep.
    first_column: usize,
}

/// A thread's working memory.
#[derive(Default)]
struct StripScratch {
    strip: Packed,
    /// The place of the first row that `strip` holds.
    loaded: Option<usize>,
    product: Buffer<Doubles>,
    /// The correlations of one mode after the first.
    factor: Buffer<Doubles>,
}

impl StripMultiplier<'_> {
    fn multiply<'s, 'j: 's, T>(
        &self,
        scratch: &'s mut StripScratch,
        job: &Job<'j, '_, T>,
    ) -> Result<PairBlock<'s>> {
        let (context, complex) = (self.context, self.rows.is_complex());
        let (rows, row_places) = match self.kept_rows {
            Some(all_rows) => (all_rows, job.rows.clone()),
            None => {
                if scratch.loaded.replace(job.rows.start) != Some(job.rows.start) {
                    scratch.strip.fill(
                        context.with_threads(1),
                        self.rows,
                        job.at.rows,
                        Side::Rows,
                    )?;
                }
                (&scratch.strip, 0..job.rows.len())
            }
        };
        let column_places =
            job.columns.start - self.first_column..job.columns.end - self.first_column;
        let row_lanes = job.rows.len() * rows.lanes;
        let (size, panels) =
            (block_size(row_lanes, job.columns.len()), job.columns.len().div_ceil(DOUBLES));
        let product = scratch.product.reuse(size)?;
        let mut mode_start = 0;
        for (mode, &length) in self.rows.mode_lengths().iter().enumerate() {
            let sums = if mode == 0 { &mut *product } else { scratch.factor.reuse(size)? };
            for part in spans(length, MOST_TILE_LENGTH) {
                if part.start > 0 {
                    context.check()?;
                }
                let steps = mode_start + part.start..mode_start + part.end;
                multiply_into(
                    context.backend,
                    rows.panels(&row_places, &steps),
                    self.columns.panels(&column_places, &steps),
                    sums,
                    Earlier::at_step(part.start),
                    &mut Upcoming::default(),
                );
            }
            if mode > 0 {
                let used = &mut product[..row_lanes * panels];
                multiply_entries(context.backend, used, &scratch.factor, panels, complex);
            }
            mode_start += length;
        }
        Ok(PairBlock { at: job.at, complex, values: product, stride: panels })
    }
}
