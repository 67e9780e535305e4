//! The run that is closest to the others.
//!
//! The survey ranks the runs by the pairs of the consensus, which takes no match between two of
//! them. Where those may not be the best pairs of two runs, the first few are matched with all the
//! others, unless there are so many that any of those few would do.

use super::pairing::Pairing;
use super::run::Run;
use super::runs::Runs;
use super::survey::Survey;
use crate::error::Result;
use crate::matching::match_product;
use crate::matching::result::Match;
use crate::product::comparison::Comparison;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled, try_collect};

/// How many runs are matched with all the others.
const CANDIDATES: usize = 16;
/// Beyond this many runs, the pairs of the consensus decide alone.
const MOST_RUNS_TO_MATCH: usize = 100;
/// Values that differ by less than this share are tied.
const TIED_SHARE: f64 = 1e-12;

/// The medoid of the `counted` runs, whose `survey` this is.
pub(super) fn medoid(
    context: Context,
    runs: &Runs,
    pairing: &Pairing,
    survey: &Survey,
    counted: &[usize],
) -> Result<usize> {
    // A run whose components are all dead would give the consensus no order.
    let places = (0..counted.len()).filter(|&place| !runs.each[counted[place]].live.is_empty());
    let mut places = collect(places)?;
    let centrality = |place: usize| survey.of_runs[place].centrality;
    let most_central = highest(places.iter().map(|&place| (counted[place], centrality(place))));
    if counted.len() > MOST_RUNS_TO_MATCH || has_best_pairs(runs, pairing, survey) {
        return Ok(most_central);
    }

    context.note(Stage::MedoidCandidates);
    places.sort_by(|&a, &b| centrality(b).total_cmp(&centrality(a)));
    let ranked = collect(places.iter().map(|&place| counted[place]))?;
    // If the best pairs of the most central run are those of the consensus, the ranking is trusted.
    if ranked.len() > CANDIDATES && has_full_matrices(runs, pairing, survey) {
        let first = &runs.each[ranked[0]];
        let total: f64 = closeness_to(context, runs, first, &ranked[1..])?.iter().sum();
        if (total - centrality(places[0])).abs() <= TIED_SHARE * total.abs() {
            return Ok(most_central);
        }
    }
    let candidates = CANDIDATES.min(ranked.len());
    let pairs = collect((0..candidates).flat_map(|a| (a + 1..ranked.len()).map(move |b| (a, b))))?;
    let models = ranked.iter().map(|&at| Ok(runs.each[at].comparable(runs.form)?.into_owned()));
    let models = try_collect(models)?;
    let values =
        runs.on_threads(context).match_values(&models, &pairs, runs.matching(), closeness)?;
    let mut totals = filled(0.0, ranked.len())?;
    for (&(a, b), value) in pairs.iter().zip(values) {
        totals[a] += value;
        totals[b] += value;
    }
    Ok(highest(ranked.iter().copied().zip(totals).take(candidates)))
}

/// Which of the `counted` runs is closest to a `model`.
pub(super) fn closest_run(
    context: Context,
    runs: &Runs,
    model: &Run,
    counted: &[usize],
) -> Result<usize> {
    Ok(highest(counted.iter().copied().zip(closeness_to(context, runs, model, counted)?)))
}

/// The [`closeness`] of a `model` to each of the `chosen` runs.
fn closeness_to(context: Context, runs: &Runs, model: &Run, chosen: &[usize]) -> Result<Vec<f64>> {
    let (model, matching) = (model.comparable(runs.form)?, runs.matching());
    runs.map(context, chosen, |context, at| {
        let run = runs.each[at].comparable(runs.form)?;
        let comparison = Comparison::new(context, &model, &run, runs.zeros())?;
        Ok(closeness(&match_product(context, comparison.product(matching.sign), matching)?))
    })
}

/// Whether the best match of any two runs has the pairs of the consensus, and no others.
fn has_best_pairs(runs: &Runs, pairing: &Pairing, survey: &Survey) -> bool {
    let nearest_rival = survey.of_runs.iter().map(|run| run.nearest_rival).fold(-1.0, f64::max);
    let angle = |cosine: f64| cosine.clamp(-1.0, 1.0).acos();
    // Two members of one slot are at most two radii apart. A member of another slot is at least
    // its angle from this centre away, less one radius.
    let radius = angle(1.0 - survey.widest_gap());
    has_full_matrices(runs, pairing, survey) && 3.0 * radius < angle(nearest_rival.max(0.0))
}

/// Whether a run's centrality is its total score against the others, in the pairs of the consensus.
fn has_full_matrices(runs: &Runs, pairing: &Pairing, survey: &Survey) -> bool {
    runs.are_matrices()
        && runs.matching().rule().is_ok_and(|rule| rule.is_gap())
        && survey.of_runs.iter().all(|run| run.members.len() == pairing.width)
}

/// The score or, under a distance, minus the mean distance.
fn closeness(found: &Match) -> f64 {
    if !found.criterion.is_distance() {
        return found.score;
    }
    if found.pairs.is_empty() {
        return f64::NEG_INFINITY;
    }
    -found.pairs.iter().filter_map(|pair| pair.distance).sum::<f64>() / found.pairs.len() as f64
}

/// Which run has the highest value, and of tied ones the first.
pub(super) fn highest(values: impl Iterator<Item = (usize, f64)> + Clone) -> usize {
    let best = values.clone().map(|(_, value)| value).fold(f64::NEG_INFINITY, f64::max);
    let tied = values.filter(|&(_, value)| value >= best - TIED_SHARE * best.abs());
    tied.map(|(run, _)| run).min().unwrap_or(0)
}
