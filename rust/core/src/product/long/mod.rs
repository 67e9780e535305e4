//! The product of long columns. It is the sum of the products of their bands of rows, and is stored,
//! as it is smaller than a copy of the columns would be.

mod close;
mod columns;
pub(crate) mod intervals;
mod measure;
mod mixed;
mod pairs;
pub(super) mod set;

use std::sync::{Mutex, OnceLock};

use close::CloseTable;
use columns::ScaledBand;
use intervals::{BandScreen, StoredIntervals};
use mixed::MixedProduct;
use set::LongSet;

use super::centring::Centre;
use super::magnitude::Magnitude;
use super::multiply::{
    Advice, ClosePairs, Detail, Held, Multiply, PassesPay, Viewpoint, get_or_make,
};
use super::packed;
use super::reduction::{Order, Reduction, Sweep};
use super::screen::precision::Precision;
use super::screen::reduction::ScreenedReduction;
use super::set::Set;
use super::similarity::{Compared, Sign};
use super::stored::{StoredProduct, reduce_entries};
use crate::error::Result;
use crate::runtime::context::{Context, lock};
use crate::runtime::memory::collect;
use crate::tuning::LEAST_COMPONENTS_FOR_PASSES;

pub(super) struct LongProduct<'a> {
    sets: [Held<'a, LongSet<'a>>; 2],
    stored: OnceLock<StoredProduct>,
    /// The close pairs of the stored product: without their distances, and with them.
    close: [OnceLock<CloseTable>; 2],
    /// The latest screen.
    intervals: Mutex<Option<StoredIntervals>>,
}

impl<'a> LongProduct<'a> {
    /// The product may be `stored` already.
    pub fn new(sets: [Held<'a, LongSet<'a>>; 2], stored: Option<StoredProduct>) -> Self {
        let stored = stored.map_or_else(OnceLock::new, OnceLock::from);
        Self { sets, stored, close: Default::default(), intervals: Mutex::new(None) }
    }

    /// The screen of these sets, unless the exact product is known, or is the only one.
    pub fn screen(&self, view: Viewpoint) -> Option<BandScreen<'_>> {
        let sets = view.order(self.long_sets());
        let can_screen = |set: &&LongSet| !set.band_norms.is_empty() && !set.complex;
        (self.stored.get().is_none() && sets.iter().all(can_screen)).then_some(BandScreen { sets })
    }

    fn long_sets(&self) -> [&LongSet<'a>; 2] {
        [&self.sets[0], &self.sets[1]]
    }

    fn stored(&self, context: Context) -> Result<&StoredProduct> {
        get_or_make(&self.stored, || {
            // A screen that has failed is not needed again.
            self.release();
            let [first, second] = self.sets();
            StoredProduct::sum_of_terms(
                (first.count(), second.count()),
                first.complex,
                |add, sweep| self.reduce_terms(context, AS_GIVEN, add, sweep),
            )
        })
    }

    /// Any table of close pairs that has been made.
    fn close_table(&self) -> Option<&CloseTable> {
        self.close.iter().rev().find_map(OnceLock::get)
    }
}

/// The first set against the second, for the work in which signs play no part.
const AS_GIVEN: Viewpoint = Viewpoint { sign: Sign::Ignored, is_flipped: false };

impl Multiply for LongProduct<'_> {
    fn sets(&self) -> [&Set; 2] {
        [&self.sets[0], &self.sets[1]]
    }

    fn reduce<R: Reduction>(
        &self,
        context: Context,
        view: Viewpoint,
        reduction: &R,
        sweep: Sweep<R::Kept>,
    ) -> Result<()> {
        let multiplying = if self.stored.get().is_none() { 0.9 } else { 0.0 };
        let stored = self.stored(context.phase(0.0, multiplying))?;
        stored.reduce(context.phase(multiplying, 1.0), view.is_flipped, reduction, sweep)
    }

    fn reduce_terms<R: Reduction>(
        &self,
        context: Context,
        view: Viewpoint,
        reduction: &R,
        mut sweep: Sweep<R::Kept>,
    ) -> Result<()> {
        let [rows, columns] = view.order(self.long_sets());
        if let Some(mixed) = MixedProduct::of(context.phase(0.0, 0.95), [rows, columns])? {
            let correlation = |row, column| mixed.correlation(row, column).into();
            return reduce_entries(context.phase(0.95, 1.0), false, correlation, reduction, sweep);
        }
        let (row_scales, column_scales) = (rows.scales()?, columns.scales()?);
        let bands = rows.columns.spans();
        let share = sweep.share / bands.len() as f64;
        for band in bands {
            let sides = [
                ScaledBand { band: rows.columns.band(band.clone())?, scales: &row_scales },
                ScaledBand { band: columns.columns.band(band)?, scales: &column_scales },
            ];
            let term = Sweep { share, order: Order::Listed, ..sweep.reborrow() };
            packed::reduce(context, [&sides[0], &sides[1]], reduction, term)?;
        }
        Ok(())
    }

    fn compare(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<Compared>> {
        let Some(stored) = self.stored.get() else {
            return pairs::compare_pairs(context, self.long_sets(), pairs, |_| 1.0);
        };
        if let Some(table) = self.close_table() {
            let refined = |&pair| table.refined(context.backend, pair, stored.correlation(pair));
            return collect(pairs.iter().map(refined));
        }
        let mut compared =
            collect(pairs.iter().map(|&pair| Compared::rough(stored.correlation(pair))))?;
        let close = collect((0..pairs.len()).filter(|&at| compared[at].is_close()))?;
        let close_pairs = collect(close.iter().map(|&at| pairs[at]))?;
        let refined = pairs::compare_pairs(context, self.long_sets(), &close_pairs, |_| 1.0)?;
        close.into_iter().zip(refined).for_each(|(at, pair)| compared[at] = pair);
        Ok(compared)
    }

    fn distances(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<Magnitude>> {
        let known = |&pair| self.close_table()?.distance(context.backend, pair);
        if pairs.iter().all(|pair| known(pair).is_some()) {
            return collect(pairs.iter().filter_map(known));
        }
        pairs::distances(context, self.long_sets(), pairs)
    }

    fn close_pairs(&self, context: Context, detail: Detail) -> Result<Option<&dyn ClosePairs>> {
        let stored = self.stored(context.phase(0.0, 0.9))?;
        if detail == Detail::GapsOffDiagonal && !stored.has_close_pair(context.backend, detail)? {
            return Ok(None);
        }
        let has_distances = detail == Detail::GapsAndDistances;
        let table = get_or_make(&self.close[usize::from(has_distances)], || {
            CloseTable::new(context.phase(0.9, 1.0), self.long_sets(), stored, detail)
        })?;
        Ok((!table.is_empty()).then_some(table))
    }

    fn centres(&self) -> Option<[&[Centre]; 2]> {
        Some(self.long_sets().map(|set| &set.columns.centres[..]))
    }

    fn is_cheap(&self, _: Context) -> bool {
        self.stored.get().is_some()
    }

    fn screens(&self, context: Context) -> Vec<Precision> {
        // Each round of a matching reads the columns again, which streamed ones are too slow for.
        let is_streamed = self.long_sets().iter().any(|set| set.columns.is_streamed());
        let screen = self.screen(AS_GIVEN).filter(|_| !is_streamed);
        screen.map_or(Vec::new(), |screen| screen.precisions(context))
    }

    fn reduce_screened<R: ScreenedReduction>(
        &self,
        context: Context,
        view: Viewpoint,
        precision: Precision,
        reduction: &R,
        sweep: Sweep<R::Kept>,
    ) -> Result<()> {
        let latest = &mut *lock(&self.intervals);
        latest.take_if(|intervals| intervals.precision != precision);
        let intervals = match latest {
            Some(intervals) => intervals,
            None => {
                latest.insert(BandScreen { sets: self.long_sets() }.intervals(context, precision)?)
            }
        };
        intervals.reduce(context, view, reduction, sweep)
    }

    fn advice(&self, screenable: bool) -> Advice {
        // The product is stored either way, but a screen is quicker to compute if it is large.
        let is_large = self.sets().iter().all(|set| set.live.len() >= LEAST_COMPONENTS_FOR_PASSES);
        let passes = if screenable && is_large { PassesPay::Always } else { PassesPay::Never };
        Advice { passes, is_computed_once: true }
    }

    fn release(&self) {
        *lock(&self.intervals) = None;
    }
}
