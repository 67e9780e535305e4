//! What the samples suggest about all the other components.

use super::pair::QuantisedPair;
use super::sample::SAMPLE;
use super::scan::count_hits;
use crate::runtime::context::{Context, Stage};
use crate::search::collect::candidates::Outcome;

/// A bet that makes a round cheaper. The components for which it is wrong are found out.
#[derive(Clone, Copy)]
pub(crate) struct Hint {
    /// Where the cutoffs of the rows and of the columns start: no best partner is expected lower.
    pub cutoffs: [f32; 2],
    /// The cut at which the product stops.
    pub prefix: Option<usize>,
}

impl Hint {
    pub const NONE: Self = Self { cutoffs: [f32::NEG_INFINITY; 2], prefix: None };
}

/// The cheapest bet that the samples support. Each is ordered from its largest gap to its smallest.
pub(crate) fn hint(
    context: Context,
    quantised: &QuantisedPair,
    samples: &[Vec<Outcome>; 2],
) -> Hint {
    // A little under the lowest best similarity, once the lowest `outliers` are set aside.
    let cutoffs = |outliers: usize| {
        samples.each_ref().map(|sample| {
            // A candidate list of nothing but ties is trimmed to nothing, and so has no best.
            let sample = &sample[sample.partition_point(|outcome| !outcome.best.is_some())..];
            let kept = &sample[outliers * sample.len() / SAMPLE..];
            kept.first().map_or(f32::NEG_INFINITY, |lowest| {
                let spread = lowest.best.gap - kept[kept.len() / 2].best.gap;
                (-(lowest.best.gap + spread / 2.0) as f32).next_down()
            })
        })
    };
    let plain = Hint { cutoffs: cutoffs(0), prefix: None };
    if !context.choose(Stage::Prefix, true) {
        return plain;
    }
    let (rows, columns) = (&quantised.rows, &quantised.columns);
    let count = rows.components.len().min(SAMPLE);
    let (mut cheapest, mut to_beat, mut shortest) = (plain, 0.8, 0);
    // From the highest cutoffs on, as lower ones need at least as much length. A failure shows at once.
    for outliers in [8, 4, 2, 0] {
        let (cutoffs, most) = (cutoffs(outliers), 2 * count);
        let sampled = cutoffs.into_iter().zip(samples).filter(|(_, sample)| !sample.is_empty());
        let lowest = sampled.fold(0.0, |lowest, (cutoff, _)| cutoff.min(lowest));
        let prunes = |&prefix: &usize| {
            let test = (prefix, lowest);
            count_hits(context.backend, quantised.form(), (rows, count), columns, test, most)
                <= most
        };
        let Some(prefix) = (shortest..rows.cuts.len() - 1).find(prunes) else { break };
        shortest = prefix;
        // Outliers on both sides need a second round, at the whole length.
        let length = rows.steps_to(Some(prefix)) as f64 / rows.steps_to(None) as f64;
        let cost = length + 2.0 * outliers as f64 / SAMPLE as f64;
        if cost < to_beat {
            (cheapest, to_beat) = (Hint { cutoffs, prefix: Some(prefix) }, cost);
        }
    }
    cheapest
}
