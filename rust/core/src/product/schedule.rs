//! The order in which threads take the blocks of a sweep.
//!
//! The rows are cut into *strips*, and each strip is one thread's job. If nothing is kept for the
//! columns, that is all. Otherwise the columns are cut into *bands*, which the strips must take in
//! an order that does not depend on the threads:
//!
//! - In the listed order, each strip follows the one before it from band to band, as in a pipeline.
//! - In a spread order, there are as many bands as strips, and in each *wave* every strip takes a
//!   different band.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::reduction::{Kept, Order, Placement, Sweep};
use crate::error::{Error, Result};
use crate::kernel::simd::SINGLES;
use crate::runtime::context::{Context, Stage, lock, spans};
use crate::runtime::memory::collect;

/// How a sweep is cut into blocks.
#[derive(Clone)]
pub(super) struct Cuts {
    /// The most rows of a block, which must fill whole panels.
    pub height: usize,
    /// The most columns of a block, which must be a multiple of 48.
    pub width: usize,
    /// The stretch of the sweep's columns that is covered.
    pub columns: Range<usize>,
    /// Whether the components are in random order.
    pub is_shuffled: bool,
}

/// One block to compute.
pub(super) struct Job<'a, 'k, T> {
    /// Its places among the sweep's rows and columns.
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    pub at: Placement<'a>,
    kept_for_rows: &'a mut [T],
    band: Option<Turn<'a, 'k, T>>,
}

impl<T> Job<'_, '_, T> {
    /// Hands `take` what is kept for the block. That may have to wait for an earlier strip, so the
    /// block should be computed first.
    pub fn finish(self, context: Context, take: impl FnOnce(Kept<T>) -> Result<()>) -> Result<()> {
        let Some(turn) = self.band else { return take(Kept::for_rows(self.kept_for_rows)) };
        turn.wait(context)?;
        let band = turn.band;
        let places = self.columns.start - band.first..self.columns.end - band.first;
        take(Kept { rows: self.kept_for_rows, columns: &mut lock(&band.kept)[places] })?;
        band.strips_done.fetch_add(1, Ordering::Release);
        Ok(())
    }
}

/// What is kept for a stretch of the columns.
struct KeptColumns<'k, T> {
    first: usize,
    kept: Mutex<&'k mut [T]>,
    strips_done: AtomicUsize,
}

impl<'k, T> KeptColumns<'k, T> {
    /// Cuts `kept`, which starts at the column `first`, into bands of this `width`.
    fn cut(kept: &'k mut [T], first: usize, width: usize) -> Result<Vec<Self>> {
        collect(kept.chunks_mut(width).enumerate().map(|(at, kept)| Self {
            first: first + at * width,
            kept: Mutex::new(kept),
            strips_done: 0.into(),
        }))
    }
}

/// A strip's claim on a band.
struct Turn<'a, 'k, T> {
    band: &'a KeptColumns<'k, T>,
    /// The strips that must be done with the band first.
    after: usize,
    has_failed: &'a AtomicBool,
}

impl<T> Turn<'_, '_, T> {
    /// Strips start in order, so the one that this waits for is running, unless it has failed.
    fn wait(&self, context: Context) -> Result<()> {
        while self.band.strips_done.load(Ordering::Acquire) < self.after {
            if self.has_failed.load(Ordering::Relaxed) {
                // The call reports the earlier strip's error, and not this one.
                return Err(Error::Interrupted);
            }
            context.check()?;
            std::thread::yield_now();
        }
        Ok(())
    }
}

/// Tells the later strips not to wait, if a strip ends with an error or a panic.
struct Unfinished<'a>(&'a AtomicBool);

impl Unfinished<'_> {
    fn finish(self) {
        std::mem::forget(self);
    }
}

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Calls `compute` on every block of a sweep. Each thread has a scratch value of its own.
pub(super) fn for_each_block<T: Send, Scratch: Default>(
    context: Context,
    sweep: Sweep<T>,
    cuts: Cuts,
    compute: impl Fn(&mut Scratch, Job<T>) -> Result<()> + Sync,
) -> Result<()> {
    let (rows, columns) = (sweep.rows, sweep.columns);
    if rows.is_empty() || cuts.columns.is_empty() {
        return Ok(());
    }
    let share_per_pair = sweep.share / sweep.pairs();
    let kept = Kept {
        rows: sweep.kept.rows,
        columns: sweep.kept.columns.get_mut(cuts.columns.clone()).unwrap_or_default(),
    };
    let schedule = Schedule { context, rows, columns, cuts, share_per_pair };
    match sweep.order {
        Order::Listed => schedule.in_pipeline(kept, compute),
        Order::Mirrored => schedule.in_triangle(kept.rows, compute),
        Order::Spread => schedule.in_waves(kept, compute),
    }
}

/// Runs `sweep`, with both sides in a seeded random order if its order is spread. Sets are often
/// sorted, and a component would then meet its best partners all at once, and perhaps late.
pub(super) fn shuffled_if_spread<T>(
    mut sweep: Sweep<T>,
    run: impl FnOnce(Sweep<T>) -> Result<()>,
) -> Result<()> {
    if sweep.order != Order::Spread {
        return run(sweep);
    }
    let (row_shuffle, column_shuffle) =
        (Shuffle::new(sweep.rows.len(), 0)?, Shuffle::new(sweep.columns.len(), 1)?);
    let mut rows = collect(sweep.rows.iter().copied())?;
    let mut columns = collect(sweep.columns.iter().copied())?;
    row_shuffle.apply(&mut rows);
    row_shuffle.apply(sweep.kept.rows);
    column_shuffle.apply(&mut columns);
    column_shuffle.apply(sweep.kept.columns);
    run(Sweep { rows: &rows, columns: &columns, ..sweep.reborrow() })?;
    row_shuffle.undo(sweep.kept.rows);
    column_shuffle.undo(sweep.kept.columns);
    Ok(())
}

/// The swaps of a Fisher-Yates shuffle. They leave an empty slice as it is.
struct Shuffle(Vec<usize>);

impl Shuffle {
    fn new(count: usize, seed: u64) -> Result<Self> {
        let mut rng = fastrand::Rng::with_seed(seed);
        collect((0..count).map(|at| rng.usize(..=at))).map(Self)
    }

    fn apply<T>(&self, items: &mut [T]) {
        (0..items.len()).for_each(|at| items.swap(at, self.0[at]));
    }

    fn undo<T>(&self, items: &mut [T]) {
        (0..items.len()).rev().for_each(|at| items.swap(at, self.0[at]));
    }
}

struct Schedule<'a> {
    context: Context<'a>,
    rows: &'a [usize],
    columns: &'a [usize],
    cuts: Cuts,
    share_per_pair: f64,
}

/// Some rows, and what is kept for them.
struct Strip<'a, T> {
    number: usize,
    rows: Range<usize>,
    kept: &'a mut [T],
}

impl Schedule<'_> {
    fn strips<'k, T: Send>(
        &self,
        height: usize,
        kept: &'k mut [T],
    ) -> impl ExactSizeIterator<Item = Strip<'k, T>> + Send + use<'k, T> {
        let mut pieces = kept.chunks_mut(height);
        spans(self.rows.len(), height).enumerate().map(move |(number, rows)| Strip {
            number,
            rows,
            kept: pieces.next().unwrap_or_default(),
        })
    }

    /// The stretches of at most `width` columns that make up `columns`.
    fn stretches(columns: Range<usize>, width: usize) -> impl Iterator<Item = Range<usize>> {
        spans(columns.len(), width)
            .map(move |span| columns.start + span.start..columns.start + span.end)
    }

    fn job<'j, 'k, T>(
        &'j self,
        strip: &'j mut Strip<T>,
        columns: Range<usize>,
        band: Option<Turn<'j, 'k, T>>,
    ) -> Job<'j, 'k, T> {
        let at = Placement {
            rows: &self.rows[strip.rows.clone()],
            columns: &self.columns[columns.clone()],
            first_column: columns.start,
            met: [1.0; 2],
        };
        Job { rows: strip.rows.clone(), columns, at, kept_for_rows: strip.kept, band }
    }

    fn advance(&self, rows: usize, columns: usize) -> Result<()> {
        self.context.advance(rows as f64 * columns as f64 * self.share_per_pair)
    }

    fn in_pipeline<T: Send, Scratch: Default>(
        &self,
        kept: Kept<T>,
        compute: impl Fn(&mut Scratch, Job<T>) -> Result<()> + Sync,
    ) -> Result<()> {
        let Cuts { height, width, ref columns, .. } = self.cuts;
        let has_failed = &AtomicBool::new(false);
        if self.rows.len() <= height && columns.len() <= width {
            // A tiny call would spend much of its time in setting up the loops below.
            let band = KeptColumns {
                first: columns.start,
                kept: kept.columns.into(),
                strips_done: 0.into(),
            };
            let keeps_columns = !lock(&band.kept).is_empty();
            let turn = keeps_columns.then_some(Turn { band: &band, after: 0, has_failed });
            let mut strip = Strip { number: 0, rows: 0..self.rows.len(), kept: kept.rows };
            return compute(&mut Scratch::default(), self.job(&mut strip, columns.clone(), turn));
        }
        let bands = KeptColumns::cut(kept.columns, columns.start, width)?;
        self.context.for_each(self.strips(height, kept.rows), |scratch, mut strip| {
            let unfinished = Unfinished(has_failed);
            for (at, stretch) in Self::stretches(columns.clone(), width).enumerate() {
                let turn = bands.get(at).map(|band| Turn { band, after: strip.number, has_failed });
                compute(scratch, self.job(&mut strip, stretch.clone(), turn))?;
                self.advance(strip.rows.len(), stretch.len())?;
            }
            unfinished.finish();
            Ok(())
        })
    }

    /// A pipeline over the upper triangle, in which the strips are also the bands. A component
    /// meets its lower partners as a column, and then the others as a row.
    fn in_triangle<T: Send, Scratch: Default>(
        &self,
        kept: &mut [T],
        compute: impl Fn(&mut Scratch, Job<T>) -> Result<()> + Sync,
    ) -> Result<()> {
        self.context.note(Stage::Triangle);
        let (count, side) = (self.rows.len(), self.cuts.height.min(self.cuts.width));
        let (bands, has_failed) = (KeptColumns::cut(kept, 0, side)?, &AtomicBool::new(false));
        self.context.for_each(spans(count, side).enumerate(), |scratch, (number, rows)| {
            let unfinished = Unfinished(has_failed);
            let turn = |band| Turn { band, after: number, has_failed };
            turn(&bands[number]).wait(self.context)?;
            let mut kept = lock(&bands[number].kept);
            let mut strip = Strip { number, rows: rows.clone(), kept: &mut kept };
            for (at, stretch) in Self::stretches(rows.start..count, side).enumerate() {
                // On the diagonal, the block holds each pair twice, and only the rows take them.
                let turn = (at > 0).then(|| turn(&bands[number + at]));
                compute(scratch, self.job(&mut strip, stretch.clone(), turn))?;
                self.advance(2 * rows.len(), stretch.len())?;
            }
            unfinished.finish();
            Ok(())
        })
    }

    fn in_waves<T: Send, Scratch: Default>(
        &self,
        kept: Kept<T>,
        compute: impl Fn(&mut Scratch, Job<T>) -> Result<()> + Sync,
    ) -> Result<()> {
        let Cuts { ref columns, is_shuffled, .. } = self.cuts;
        let wanted_strips = self.rows.len().div_ceil(self.cuts.height).next_multiple_of(8);
        let height = self.rows.len().div_ceil(wanted_strips).next_multiple_of(SINGLES);
        let count = self.rows.len().div_ceil(height);
        let band_width = columns.len().div_ceil(count).next_multiple_of(3 * SINGLES);
        let bands = KeptColumns::cut(kept.columns, columns.start, band_width)?;
        let has_failed = &AtomicBool::new(false);
        // Where nothing is kept for the columns, one wave can take all the bands.
        let steps_per_wave = if bands.is_empty() { count } else { 1 };
        for first_step in (0..count).step_by(steps_per_wave) {
            self.context.for_each(self.strips(height, kept.rows), |scratch, mut strip| {
                for step in first_step..first_step + steps_per_wave {
                    let band = (strip.number + step) % count;
                    let start = columns.end.min(columns.start + band * band_width);
                    let band_columns = start..columns.end.min(start + band_width);
                    let columns_met = columns.start + (step + 1) * band_width;
                    let met = [
                        columns_met as f64 / self.columns.len() as f64,
                        (step + 1) as f64 / count as f64,
                    ];
                    for stretch in Self::stretches(band_columns, self.cuts.width) {
                        let turn = bands.get(band).map(|band| Turn { band, after: 0, has_failed });
                        let mut job = self.job(&mut strip, stretch.clone(), turn);
                        if is_shuffled {
                            job.at.met = met;
                        }
                        compute(scratch, job)?;
                        self.advance(strip.rows.len(), stretch.len())?;
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}
