//! The slots in which the members of one run would add most to the norms of the totals.

use crate::api::Goal;
use crate::error::Result;
use crate::input::row_major;
use crate::product::similarity::THRESHOLD_SLACK;
use crate::runs::consensus::runs::Runs;
use crate::runs::consensus::survey::gain;
use crate::runtime::context::Context;

/// A move must gain more than rounding could.
const LEAST_GAIN: f64 = 1e-12;

/// The slots, once one run has been taken out of them.
pub(super) struct Others<'a> {
    /// The number of members in each, and the norm of their total.
    pub counts: &'a [usize],
    pub norms: &'a [f64],
}

impl Others<'_> {
    /// Gives each of the `pairs`, of a slot and one of the run's components, its best slot.
    /// `similarity` gives that of any such pair.
    pub fn improve(
        &self,
        context: Context,
        runs: &Runs,
        pairs: &mut [(usize, usize)],
        similarity: impl Fn(usize, usize) -> f64,
    ) -> Result<()> {
        let threshold = runs.matching().threshold;
        let least_similarity = threshold.map_or(f64::NEG_INFINITY, |least| least - THRESHOLD_SLACK);
        // Minus infinity forbids a pair.
        let mut gains = row_major(f64::NEG_INFINITY, (self.counts.len(), pairs.len()))?;
        let rows = gains.as_slice_mut().expect("it lies row by row").chunks_mut(pairs.len().max(1));
        for (slot, gains) in rows.enumerate() {
            if self.counts[slot] == 0 {
                // A slot that only uncounted runs have, or that has been left, is no place to move
                // to. Under a threshold, a component that stays alone adds no similarity.
                if pairs.iter().any(|&(present, _)| present == slot) {
                    gains.fill(if threshold.is_some() { 0.0 } else { 1.0 });
                }
                continue;
            }
            for (entry, &(present, component)) in gains.iter_mut().zip(&*pairs) {
                let similarity = similarity(slot, component);
                if similarity >= least_similarity || slot == present {
                    *entry = gain(similarity, self.norms[slot]);
                }
            }
        }
        let best = context.linear_sum_assignment(gains.view(), Goal::Maximize)?;
        let best_total: f64 = best.iter().map(|&pair| gains[pair]).sum();
        let present = pairs.iter().enumerate().map(|(member, &(slot, _))| gains[(slot, member)]);
        if best_total > present.sum::<f64>() + LEAST_GAIN {
            best.iter().for_each(|&(slot, member)| pairs[member].0 = slot);
        }
        Ok(())
    }
}
