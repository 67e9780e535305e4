//! Improving a pairing, one run at a time.
//!
//! The aim is the largest sum, over the slots, of the norm of their unit members' total. A run is
//! taken out of the totals, given the slots in which it adds most to that sum, and put back. So no
//! run is matched with a mean that contains it, where it would tend to stay as it is.
//!
//! For matrices every move raises the sum, so the search ends, and each run's slots are then its
//! best match with the centres. The [survey](super::survey) proves of most runs that they will not
//! move, and only the others are taken out.

use ndarray::Array2;

use super::centres::Centres;
use super::pairing::{History, Pairing, Placement};
use super::runs::Runs;
use super::survey::Survey;
use crate::api::Goal;
use crate::assign::Method;
use crate::error::Result;
use crate::input::row_major;
use crate::matching::match_product;
use crate::product::Product;
use crate::product::comparison::Comparison;
use crate::product::similarity::THRESHOLD_SLACK;
use crate::reduce::everything::write_correlations;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled};
use crate::tuning::MOST_STORED_GAINS;

/// A move must gain more than rounding could.
const LEAST_GAIN: f64 = 1e-12;

/// Where the search has ended.
pub(super) struct Refined {
    /// That of the runs that took part.
    pub survey: Survey,
    /// Whether each of them is known to have its best match with the centres.
    pub is_optimal: bool,
}

/// Moves the `counted` runs until none of them gains by it.
pub(super) fn refine(
    context: Context,
    runs: &Runs,
    pairing: &mut Pairing,
    counted: &[usize],
) -> Result<Refined> {
    let matching = runs.matching();
    // The moves are optimal ones that go by the criterion alone, which the caller may not want.
    let may_move =
        matching.method == Method::Optimal && matching.solver.is_none() && !matching.weight_penalty;
    let mut history = History::default();
    let mut is_in_vain = !may_move;
    loop {
        let mut centres = Centres::of(context, runs, pairing, counted)?;
        let survey = Survey::of(context, runs, pairing, &centres, counted)?;
        let doubtful = counted.iter().zip(&survey.of_runs).filter(|(_, run)| run.may_move);
        let doubtful = collect(doubtful.map(|(&at, _)| at))?;
        let mut has_moved = false;
        while !is_in_vain && sweep(context, runs, pairing, &mut centres, &doubtful)? {
            has_moved = true;
            is_in_vain = history.is_going_in_circles(pairing);
        }
        if !has_moved {
            let is_exact = doubtful.iter().all(|&at| stores_gains(runs, pairing.width, at));
            return Ok(Refined { survey, is_optimal: !is_in_vain && is_exact });
        }
        pairing.drop_empty_slots(runs)?;
    }
}

/// Gives each of the `chosen` runs its best slots in turn. Returns whether any has moved.
fn sweep(
    context: Context,
    runs: &Runs,
    pairing: &mut Pairing,
    centres: &mut Centres,
    chosen: &[usize],
) -> Result<bool> {
    let mut has_moved = false;
    for &at in chosen {
        context.note(Stage::LeftOut);
        let (context, run, present) =
            (context.for_item(false), &runs.each[at], &pairing.of_runs[at]);
        let others = centres.without(context, runs, run, present)?;
        let best = best_placement(context, runs, &others, at, present)?;
        if !best.is_like(present) {
            *centres = others.with(context, runs, run, &best)?;
            pairing.of_runs[at] = best;
            has_moved = true;
        }
    }
    Ok(has_moved)
}

/// Whether a run is placed by its exact gains, and not by a match with the others' centres.
fn stores_gains(runs: &Runs, width: usize, at: usize) -> bool {
    !runs.is_by_distance() && width.saturating_mul(runs.each[at].count()) <= MOST_STORED_GAINS
}

/// The best slots for run `at` among the centres of the `others`. Ties leave it in its `present` ones.
fn best_placement(
    context: Context,
    runs: &Runs,
    others: &Centres,
    at: usize,
    present: &Placement,
) -> Result<Placement> {
    let (slots, run) = (others.components(runs)?, runs.each[at].comparable(runs.form)?);
    let comparison = Comparison::new(context, &slots, &run, runs.zeros())?;
    let product = comparison.product(runs.matching().sign);
    let present_pairs = collect(present.members().map(|member| (member.slot, member.component)))?;
    // A slot that only uncounted runs have, or that has been left, is no place to move to.
    let mut is_open = collect(others.counts.iter().map(|&count| count > 0))?;
    present_pairs.iter().for_each(|&(slot, _)| is_open[slot] = true);

    let better_pairs = if stores_gains(runs, is_open.len(), at) {
        let gains = gains(context, runs, product, others, &present_pairs, &is_open)?;
        let pairs = context.linear_sum_assignment(gains.view(), Goal::Maximize)?;
        let total: f64 = pairs.iter().map(|&pair| gains[pair]).sum();
        let present_total: f64 = present_pairs
            .iter()
            .enumerate()
            .map(|(member, &(slot, _))| gains[(slot, member)])
            .sum();
        let pairs = pairs.iter().map(|&(slot, member)| (slot, present_pairs[member].1));
        (total > present_total + LEAST_GAIN).then(|| collect(pairs))
    } else {
        let found = match_product(context, product, runs.matching())?;
        let is_allowed = found.pairs.len() == present_pairs.len()
            && found.pairs.iter().all(|pair| is_open[pair.a]);
        is_allowed.then(|| collect(found.pairs.iter().map(|pair| (pair.a, pair.b))))
    };
    let pairs = better_pairs.transpose()?.unwrap_or(present_pairs);
    let mut best = Placement::of_pairs(context, runs, product, &pairs)?;
    // Where the others cancel, nothing says how to turn.
    for &(_, component) in pairs.iter().filter(|(slot, _)| product.rows.is_origin(*slot)) {
        best.turns_mut(component).copy_from_slice(present.turns(component));
    }
    Ok(best)
}

/// For each slot and each member of a run, by how much it would lengthen the slot's total. That is
/// minus infinity where it may not go.
fn gains(
    context: Context,
    runs: &Runs,
    product: Product,
    others: &Centres,
    present_pairs: &[(usize, usize)],
    is_open: &[bool],
) -> Result<Array2<f64>> {
    let (sign, count) = (product.sign(), product.columns.count());
    let mut similarities = filled(0.0, is_open.len() * count)?;
    write_correlations(context, product, &mut similarities, |z| sign.similarity(z))?;
    let threshold = runs.matching().threshold;
    let least_similarity = threshold.map_or(f64::NEG_INFINITY, |least| least - THRESHOLD_SLACK);

    let mut gains = row_major(f64::NEG_INFINITY, (is_open.len(), present_pairs.len()))?;
    let rows = gains.as_slice_mut().expect("it lies row by row").chunks_mut(present_pairs.len());
    for (slot, gains) in rows.enumerate().filter(|&(slot, _)| is_open[slot]) {
        if others.counts[slot] == 0 {
            // Under a threshold, a component that stays alone adds no similarity.
            gains.fill(if threshold.is_some() { 0.0 } else { 1.0 });
            continue;
        }
        let total = others.counts[slot] as f64 * others.length(product.rows, slot);
        for (gain, &(present_slot, component)) in gains.iter_mut().zip(present_pairs) {
            let similarity = similarities[slot * count + component];
            if similarity >= least_similarity || slot == present_slot {
                // This is the new norm less the old one, without the cancellation.
                let growth = 2.0 * total * similarity + 1.0;
                *gain =
                    growth / ((total * total + growth).max(0.0).sqrt() + total).max(f64::EPSILON);
            }
        }
    }
    Ok(gains)
}
