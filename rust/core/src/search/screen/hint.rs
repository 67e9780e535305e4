//! What a sample suggests about all the other components.

use super::pair::QuantisedPair;
use crate::error::Result;
use crate::kernel::simd::SINGLES;
use crate::product::similarity::RANKABLE_GAP;
use crate::reduce::best::Best;
use crate::reduce::screened::candidates::{ListSize, cutoff_for};
use crate::reduce::screened::hits::Hits;
use crate::runtime::context::{Context, Stage, spans};
use crate::search::rescore::Outcome;
use crate::tuning::{PREFIX_MUST_BEAT, SAMPLE};

/// Starting cutoffs and a prefix length, estimated from 32 sampled components of each side. A
/// component whose best partner falls below its cutoff is searched again without them.
#[derive(Clone, Copy)]
pub(crate) struct Hint {
    /// For the rows and for the columns.
    pub cutoffs: [f32; 2],
    /// The cut at which the product stops.
    pub prefix: Option<usize>,
    /// Lists keep at least this many candidates, even if that is more than usual.
    pub least_capacity: usize,
}

impl Hint {
    pub const NONE: Self =
        Self { cutoffs: [f32::NEG_INFINITY; 2], prefix: None, least_capacity: 0 };

    /// The lists for a best partner among this many `others`.
    pub fn list_size(self, others: usize) -> ListSize {
        let usual = ListSize::new(1, others);
        ListSize { capacity: usual.capacity.max(self.least_capacity), ..usual }
    }

    /// The cheapest hint that the samples support. Each goes from its largest gap to its smallest.
    pub fn new(
        context: Context,
        quantised: &QuantisedPair,
        samples: &[Vec<Outcome<Best>>; 2],
    ) -> Result<Self> {
        let cutoffs = |outliers: usize| {
            samples.each_ref().map(|sample| {
                // A list of nothing but ties is trimmed to nothing, and so has no best.
                let sample = &sample[sample.partition_point(|outcome| !outcome.found.is_some())..];
                cutoff_for(beyond(sample.len(), |at| sample[at].found.gap, outliers))
            })
        };
        let mut cheapest = Self { cutoffs: cutoffs(0), ..Self::NONE };
        let (mut to_beat, mut shortest) = (PREFIX_MUST_BEAT, 0);
        // From the highest cutoffs on, as lower ones need at least as long a prefix.
        for outliers in [8, 4, 2, 0] {
            let cutoffs = cutoffs(outliers);
            let sampled = cutoffs.into_iter().zip(samples).filter(|(_, sample)| !sample.is_empty());
            let lowest = sampled.fold(0.0, |lowest, (cutoff, _)| cutoff.min(lowest));
            let Some(prefix) = shortest_prefix(context, quantised, shortest, lowest, 2)? else {
                break;
            };
            shortest = prefix;
            // Outliers on both sides need a second round, at the whole length.
            let share =
                quantised.rows.steps_to(Some(prefix)) as f64 / quantised.rows.steps_to(None) as f64;
            let cost = share + 2.0 * outliers as f64 / SAMPLE as f64;
            if cost < to_beat {
                (cheapest, to_beat) = (Self { cutoffs, prefix: Some(prefix), ..Self::NONE }, cost);
            }
        }
        Ok(cheapest)
    }
}

/// A little beyond the largest of `count` descending gaps, once `outliers` in 32 are set aside.
fn beyond(count: usize, gap: impl Fn(usize) -> f64, outliers: usize) -> f64 {
    let first = outliers * count / SAMPLE;
    if first < count {
        gap(first) + (gap(first) - gap(first.midpoint(count))) / 2.0
    } else {
        f64::INFINITY
    }
}

/// A gap that nearly all best partners are within, from the `gaps` of a sample; infinite if it is
/// too large for a prefix (`copy_32k`).
pub(crate) fn likely_largest_gap(mut gaps: Vec<f64>) -> f64 {
    gaps.sort_unstable_by(|a, b| b.total_cmp(a));
    let [all, most] = [0, 4].map(|outliers| beyond(gaps.len(), |at| gaps[at], outliers));
    // A second search of blocks is dear however few components need it, so this leaves more room.
    let limit = 1.5 * (if most < all / 2.0 { most } else { all }) + RANKABLE_GAP;
    if limit < 0.5 { limit } else { f64::INFINITY }
}

/// The first cut, from `first` on, at which a sampled row has on average at most `most` pairs whose
/// intervals reach `cutoff`.
pub(super) fn shortest_prefix(
    context: Context,
    quantised: &QuantisedPair,
    first: usize,
    cutoff: f32,
    most: usize,
) -> Result<Option<usize>> {
    if !context.choose(Stage::Prefix, true) {
        return Ok(None);
    }
    // The sample is at the front of the operand.
    let (rows, mut hits) = (quantised.rows.components.len().min(SAMPLE), Hits::default());
    'cuts: for prefix in first..quantised.rows.cuts.len() - 1 {
        let (scan, mut count) = (quantised.scan(Some(prefix)), 0);
        // In narrow bands, so that too short a prefix shows at once.
        for band in spans(quantised.columns.components.len(), 6 * SINGLES) {
            count += hits.find(
                context.backend,
                &scan.block(0..rows, band),
                |_| cutoff,
                |_| f32::INFINITY,
            )?;
            if count > most * rows {
                continue 'cuts;
            }
        }
        return Ok(Some(prefix));
    }
    Ok(None)
}
