//! What the samples suggest about all the other lines.

use super::operands::Operands;
use super::sample::SAMPLE;
use super::shortlist::Verdict;
use super::sift::count_hits;
use crate::context::{Context, Stage};

/// A bet that makes a round cheaper. The lines for which it is wrong are found out.
#[derive(Clone, Copy)]
pub(super) struct Guess {
    /// Where the bars of the rows and of the columns start: no best partner is expected lower.
    pub bars: [f32; 2],
    /// The cut at which the product stops.
    pub head: Option<usize>,
}

impl Guess {
    pub const NONE: Self = Self { bars: [f32::NEG_INFINITY; 2], head: None };
}

/// The cheapest bet that the samples support. Each is ordered from its largest gap to its smallest.
pub(super) fn guess(context: Context, operands: &Operands, samples: &[Vec<Verdict>; 2]) -> Guess {
    // A little under the lowest best similarity, once the lowest `outliers` are set aside.
    let bars = |outliers: usize| {
        samples.each_ref().map(|sample| {
            // A shortlist of nothing but ties is trimmed to nothing, and so has no best.
            let sample = &sample[sample.partition_point(|verdict| !verdict.best.is_some())..];
            let kept = &sample[outliers * sample.len() / SAMPLE..];
            kept.first().map_or(f32::NEG_INFINITY, |lowest| {
                let spread = lowest.best.gap - kept[kept.len() / 2].best.gap;
                (-(lowest.best.gap + spread / 2.0) as f32).next_down()
            })
        })
    };
    let plain = Guess { bars: bars(0), head: None };
    if !context.choose(Stage::Head, true) {
        return plain;
    }
    let (rows, columns) = (&operands.rows, &operands.columns);
    let count = rows.lines.len().min(SAMPLE);
    let (mut cheapest, mut to_beat, mut shortest) = (plain, 0.8, 0);
    // From the highest bars on, as lower ones need at least as much depth. A failure shows at once.
    for outliers in [8, 4, 2, 0] {
        let (bars, most) = (bars(outliers), 2 * count);
        let sampled = bars.into_iter().zip(samples).filter(|(_, sample)| !sample.is_empty());
        let lowest = sampled.fold(0.0, |lowest, (bar, _)| bar.min(lowest));
        let prunes = |&head: &usize| {
            let test = (head, lowest);
            count_hits(context.backend, operands.form(), (rows, count), columns, test, most) <= most
        };
        let Some(head) = (shortest..rows.cuts.len() - 1).find(prunes) else { break };
        shortest = head;
        // Outliers on both sides need a second round, at the whole depth.
        let depth = rows.steps_to(Some(head)) as f64 / rows.steps_to(None) as f64;
        let cost = depth + 2.0 * outliers as f64 / SAMPLE as f64;
        if cost < to_beat {
            (cheapest, to_beat) = (Guess { bars, head: Some(head) }, cost);
        }
    }
    cheapest
}
