//! How each member stands to its own slot and to the others, from products with the centres.
//!
//! A mean cosine with many unit vectors is the product with their mean, and a mean squared distance
//! follows from their mean and variance. So a silhouette needs no table of all pairs of members.

mod by_distance;
mod by_similarity;

use super::centres::Centres;
use super::pairing::Pairing;
use super::runs::Runs;
use crate::error::Result;
use crate::runtime::context::Context;

/// A *gap* is one minus a similarity. Under a distance, it is a squared distance in units of that
/// between neighboring centres.
pub(super) struct Survey {
    /// For each run that was counted, in their order.
    pub of_runs: Vec<RunSurvey>,
    /// Under a distance, the squared distance that makes a gap of one.
    pub squared_spacing: f64,
}

pub(super) struct RunSurvey {
    /// For each member, in the order of the components.
    pub members: Vec<Standing>,
    /// The higher this is, the closer is the run to all the others, in the pairs of the consensus.
    pub centrality: f64,
    /// The largest gap between a member and its centre.
    pub widest_gap: f64,
    /// The highest similarity of a member to another slot's centre. It is one under a distance.
    pub nearest_rival: f64,
    /// Whether taking the run out of the centres could show a better place for it.
    pub may_move: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Standing {
    /// See [`Consensus::similarities`](super::Consensus::similarities).
    pub similarity: f64,
    pub silhouette: f64,
}

impl Survey {
    /// That of the `counted` runs, whose `centres` these are.
    pub fn of(
        context: Context,
        runs: &Runs,
        pairing: &Pairing,
        centres: &Centres,
        counted: &[usize],
    ) -> Result<Self> {
        if runs.is_by_distance() {
            by_distance::survey(context, runs, pairing, centres, counted)
        } else {
            by_similarity::survey(context, runs, pairing, centres, counted)
        }
    }

    /// Like [`of`](Self::of), for all the runs.
    pub fn of_all(context: Context, runs: &Runs, pairing: &Pairing) -> Result<Self> {
        let centres = Centres::of(context, runs, pairing, &runs.order)?;
        Self::of(context, runs, pairing, &centres, &runs.order)
    }

    /// The largest gap between any member and its centre.
    pub fn widest_gap(&self) -> f64 {
        self.of_runs.iter().map(|run| run.widest_gap).fold(0.0, f64::max)
    }
}

/// Rousseeuw's silhouette, from the mean dissimilarity `within` a member's slot and that to the
/// `nearest` other slot. It is zero if there is no other slot, or both are no more than `noise`.
fn silhouette(within: f64, nearest: f64, noise: f64) -> f64 {
    let (within, nearest) = (within.max(0.0), nearest.max(0.0));
    let larger = within.max(nearest);
    if nearest.is_finite() && larger > noise { (nearest - within) / larger } else { 0.0 }
}

/// By how much a unit vector lengthens a total of this `norm`, to which it has this `similarity`.
/// That rises with the similarity, and falls with the norm.
pub(super) fn gain(similarity: f64, norm: f64) -> f64 {
    // This is the new norm less the old one, without the cancellation.
    let growth = 2.0 * norm * similarity + 1.0;
    growth / ((norm * norm + growth).max(0.0).sqrt() + norm).max(f64::EPSILON)
}
