//! The screen of long columns. A pair's interval is the sum of its bands' intervals, each weighted
//! by the shares of the two columns' norms that lie in its band.

use std::array::from_fn;

use super::columns::ScaledBand;
use super::pairs::compare_pairs;
use super::set::LongSet;
use crate::error::Result;
use crate::kernel::simd::{Floats, SINGLES, Simd, Singles, Vector, dispatch};
use crate::product::multiply::Viewpoint;
use crate::product::reduction::{Placement, Sweep};
use crate::product::screen::blocks::BlockShape;
use crate::product::screen::bound::{Form, Interval};
use crate::product::screen::precision::Precision;
use crate::product::screen::quantise::Quantised;
use crate::product::screen::reduction::{IntervalBlock, ScreenedReduction};
use crate::product::screen::rotation::Rotation;
use crate::product::screen::scan::{Intervals, Scan, Tile, TileSink};
use crate::product::side::Side;
use crate::product::similarity::{Compared, Sign};
use crate::product::stored::for_each_stored_block;
use crate::runtime::context::{Context, spans};
use crate::runtime::memory::{Buffer, collect};
use crate::tuning;

/// The rows and the panels of a block, which is one job and one stretch of memory.
const HEIGHT: usize = 128;
const PANELS: usize = 24;
/// The rows of a tile.
const TILE_ROWS: usize = 8;

/// A band with less of a column's norm adds nothing, and may hold only the rounding of its mean.
const LEAST_SHARE: f64 = 1e-18;

/// Two real sets whose intervals can be computed for all pairs at once.
#[derive(Clone, Copy)]
pub(crate) struct BandScreen<'a> {
    /// The rows and the columns.
    pub(super) sets: [&'a LongSet<'a>; 2],
}

impl BandScreen<'_> {
    /// The precisions in which screening saves time, coarsest first.
    pub fn precisions(&self, context: Context) -> Vec<Precision> {
        let (rates, fewer) =
            (context.backend.rates(), self.sets[0].count().min(self.sets[1].count()));
        let is_chosen = |&precision: &Precision| {
            let rate = precision.rate(context.backend, self.sets[0].length());
            let pays = tuning::screening_bands_pays(fewer, rates.float64, rate);
            context.choose(precision.stage(), pays)
        };
        // Each candidate costs a read of two long columns, and 7 bits would leave twice as many.
        [Precision::Int8, Precision::Int16].into_iter().filter(is_chosen).collect()
    }

    /// The intervals of all pairs, from one read.
    pub fn intervals(&self, context: Context, precision: Precision) -> Result<StoredIntervals> {
        context.note(precision.stage());
        let [rows, columns] = self.sets;
        let panels = columns.count().div_ceil(SINGLES).next_multiple_of(PANELS);
        let mut cells = Buffer::new(rows.count().next_multiple_of(HEIGHT), panels)?;
        let clear = |(): &mut (), block: &mut [_]| {
            block.fill([[0.0; SINGLES]; 2]);
            Ok(())
        };
        context.for_each(cells.chunks_mut(HEIGHT * PANELS), clear)?;
        let bands = rows.columns.spans().len();
        for band in 0..bands {
            let context =
                context.phase(band as f32 / bands as f32, (band + 1) as f32 / bands as f32);
            self.add_band(context, band, precision, &mut cells)?;
        }
        let rounding = (bands + 16) as f32 * 2.0 * f32::EPSILON;
        Ok(StoredIntervals { precision, cells, panels, rounding })
    }

    /// All about each of `pairs`, from one more read. The `intervals` show which cannot be close.
    pub fn compare(
        &self,
        context: Context,
        pairs: &[(usize, usize)],
        intervals: &StoredIntervals,
    ) -> Result<Vec<Compared>> {
        compare_pairs(context, self.sets, pairs, |pair| intervals.top(Sign::Ignored, pair).into())
    }

    fn add_band(
        &self,
        context: Context,
        band: usize,
        precision: Precision,
        cells: &mut [[Singles; 2]],
    ) -> Result<()> {
        let weights = [BandWeights::of(self.sets[0], band)?, BandWeights::of(self.sets[1], band)?];
        if weights.iter().any(|weights| weights.live.is_empty()) {
            return Ok(());
        }
        let span = self.sets[0].columns.spans().nth(band).expect("the band exists");
        let scaled = |side: usize| -> Result<_> {
            Ok(ScaledBand {
                band: self.sets[side].columns.band(span.clone())?,
                scales: &weights[side].scales,
            })
        };
        let sides = [scaled(0)?, scaled(1)?];
        // Bands can be added up only with their signs.
        let samples = [&weights[0].live[..], &weights[1].live[..]];
        let rotation = Rotation::new(context.backend, [&sides[0], &sides[1]], samples, Sign::Kept)?;
        let quantise = |side: Side| {
            let all = collect(0..self.sets[side as usize].count())?;
            Quantised::new(context, &rotation, &sides[side as usize], &all, precision, side, &[])
        };
        let (rows, columns) = (quantise(Side::Rows)?, quantise(Side::Columns)?);
        let scan = Scan::whole(Form::RealPart, &rows, &columns);

        let strips = collect(spans(rows.components.len(), HEIGHT))?;
        let stretches = collect(spans(columns.components.len(), PANELS * SINGLES))?;
        let context = context.for_work(BlockShape::even(&scan.size()).nanoseconds);
        context.for_each(
            cells.chunks_mut(HEIGHT * PANELS).enumerate(),
            |(): &mut (), (at, cells)| {
                let (strip, stretch) =
                    (&strips[at / stretches.len()], &stretches[at % stretches.len()]);
                let mut sink = AddWeighted {
                    cells,
                    row_shares: &weights[0].shares.as_flattened()[strip.start..],
                    column_shares: &weights[1].shares[stretch.start / SINGLES..],
                };
                let block = scan.block(strip.clone(), stretch.clone());
                dispatch!(context.backend, |simd| block.send(simd, &mut sink));
                context.advance((strip.len() * stretch.len()) as f64 / scan.all_pairs)
            },
        )
    }
}

/// How much of each column of a set lies in one band.
struct BandWeights {
    /// The share of each column's norm, padded to whole panels.
    shares: Vec<Singles>,
    /// One over each column's norm in the band, or zero if it has none to speak of.
    scales: Vec<f64>,
    /// The columns that have a scale.
    live: Vec<usize>,
}

impl BandWeights {
    fn of(set: &LongSet, band: usize) -> Result<Self> {
        let norms = &set.band_norms[band * set.count()..][..set.count()];
        let share = |at: usize| norms.get(at).map_or(0.0, |norm| norm * set.measures(0)[at].scale);
        let scale = |at: usize| if share(at) >= LEAST_SHARE { norms[at].recip() } else { 0.0 };
        let panel = |first: usize| from_fn(|lane| share(first + lane) as f32);
        Ok(Self {
            shares: collect((0..set.count()).step_by(SINGLES).map(panel))?,
            scales: collect((0..set.count()).map(scale))?,
            live: collect((0..set.count()).filter(|&at| scale(at) > 0.0))?,
        })
    }
}

/// Adds a band's intervals to those of the bands before it.
struct AddWeighted<'a> {
    cells: &'a mut [[Singles; 2]],
    row_shares: &'a [f32],
    column_shares: &'a [Singles],
}

impl TileSink for AddWeighted<'_> {
    #[inline(always)]
    fn take<S: Simd, const LANES: usize>(&mut self, simd: S, tile: impl Tile<S, LANES>) {
        let cells = &mut self.cells[tile.panel() * HEIGHT + tile.row()..][..LANES];
        let row_shares = &self.row_shares[tile.row()..][..LANES];
        let column_shares = simd.singles(self.column_shares[tile.panel()]);
        for at in 0..tile.rows() {
            let (pairs, weights) =
                (tile.intervals(at), column_shares * simd.single(row_shares[at]));
            let [centres, margins] = &mut cells[at];
            *centres =
                (pairs.centre + simd.single(1.0)).mul_add(weights, simd.singles(*centres)).lanes();
            *margins = pairs.margin.mul_add(weights, simd.singles(*margins)).lanes();
        }
    }
}

/// For every pair, an interval that holds its correlation.
pub(crate) struct StoredIntervals {
    pub(super) precision: Precision,
    /// Centres and margins: strip by strip, then panel by panel, then row by row.
    cells: Buffer<[Singles; 2]>,
    /// The panels of a strip, padding included.
    panels: usize,
    /// This exceeds the error of adding up the bands in `f32`, and the width of a tie.
    rounding: f32,
}

impl StoredIntervals {
    #[inline(always)]
    fn place(&self, (row, column): (usize, usize)) -> usize {
        (row / HEIGHT * self.panels + column / SINGLES) * HEIGHT + row % HEIGHT
    }

    /// The highest that a pair's similarity can be.
    #[inline(always)]
    fn top(&self, sign: Sign, pair: (usize, usize)) -> f32 {
        let ([centres, margins], lane) = (&self.cells[self.place(pair)], pair.1 % SINGLES);
        let centre = if sign == Sign::Kept { centres[lane] } else { centres[lane].abs() };
        centre + (margins[lane] + self.rounding)
    }

    /// The intervals of the correlations of a `partner` with sixteen components of a `side`, from a
    /// multiple of sixteen on.
    #[inline(always)]
    pub fn of_group(&self, side: Side, first: usize, partner: usize) -> Interval<Singles> {
        let [centre, margin]: [Singles; 2] = match side {
            Side::Rows => {
                let cells = &self.cells[self.place((first, partner))..][..SINGLES];
                [0, 1].map(|at| from_fn(|lane| cells[lane][at][partner % SINGLES]))
            }
            Side::Columns => self.cells[self.place((partner, first))],
        };
        Interval { centre, margin: margin.map(|margin| margin + self.rounding) }
    }

    /// Hands `reduction` the intervals of every block.
    pub(super) fn reduce<R: ScreenedReduction>(
        &self,
        context: Context,
        view: Viewpoint,
        reduction: &R,
        sweep: Sweep<R::Kept>,
    ) -> Result<()> {
        let context = context.for_work(2.0 * sweep.pairs());
        for_each_stored_block(context, sweep, |memory: &mut Buffer<Singles>, job| {
            let block = IntervalBlock { at: job.at, intervals: self.gather(view, job.at, memory)? };
            job.finish(context, |kept| reduction.take(context, &block, kept))
        })
    }

    fn gather<'m>(
        &self,
        view: Viewpoint,
        at: Placement,
        memory: &'m mut Buffer<Singles>,
    ) -> Result<Tops<'m>> {
        let height = at.rows.len().next_multiple_of(TILE_ROWS);
        let tops = memory.reuse(height * at.columns.len().div_ceil(SINGLES))?;
        // Padding is as unlike as a pair can be.
        tops.fill([-1.0; SINGLES]);
        for (columns, panel) in at.columns.chunks(SINGLES).zip(tops.chunks_exact_mut(height)) {
            for (&row, lanes) in at.rows.iter().zip(panel) {
                for (&column, top) in columns.iter().zip(lanes) {
                    *top = self.top(view.sign, view.pair((row, column)));
                }
            }
        }
        Ok(Tops { tops, height })
    }
}

/// The tops of a block's intervals, panel by panel. A reduction gets each as an interval of no width.
struct Tops<'a> {
    tops: &'a [Singles],
    height: usize,
}

impl Intervals for Tops<'_> {
    #[inline(always)]
    fn send<S: Simd>(&self, simd: S, sink: &mut impl TileSink) {
        for (panel, tops) in self.tops.chunks_exact(self.height).enumerate() {
            for (at, tops) in tops.as_chunks().0.iter().enumerate() {
                sink.take(simd, TileOfTops { simd, row: at * TILE_ROWS, panel, tops });
                sink.finish_tile(simd);
            }
        }
    }
}

struct TileOfTops<'a, S> {
    simd: S,
    row: usize,
    panel: usize,
    tops: &'a [Singles; TILE_ROWS],
}

impl<S: Simd> Tile<S, TILE_ROWS> for TileOfTops<'_, S> {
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
        TILE_ROWS
    }

    #[inline(always)]
    fn intervals(&self, row: usize) -> Interval<S::F32> {
        let centre = self.simd.singles(self.tops[row]) - self.simd.single(1.0);
        Interval { centre, margin: self.simd.single(0.0) }
    }

    #[inline(always)]
    fn largest_sums(&self) -> S::F32 {
        self.simd.single(f32::INFINITY)
    }
}
