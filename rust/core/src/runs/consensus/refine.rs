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
use super::model::Field;
use super::pairing::{History, Pairing, Placement};
use super::runs::Runs;
use super::survey::{Survey, gain};
use crate::api::Goal;
use crate::error::Result;
use crate::input::row_major;
use crate::matching::match_product;
use crate::product::Product;
use crate::product::comparison::Comparison;
use crate::product::similarity::THRESHOLD_SLACK;
use crate::reduce::everything::write_correlations;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled};
use crate::tuning::{MOST_ROUNDS_OF_TURNING, MOST_STORED_GAINS, RUNS_PER_CLOSE_CALL};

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
    if runs.form.field == Field::Complex && runs.are_turned() {
        turn_together(context, runs, pairing, counted)?;
    }
    let mut search = Search {
        runs,
        history: History::default(),
        is_in_vain: !runs.are_refined(),
        moves: 0,
        tried_after: filled(None, runs.count())?,
        margins: filled(0.0, runs.count())?,
    };
    loop {
        let mut centres = Centres::of(context, runs, pairing, counted)?;
        let survey = Survey::of(context, runs, pairing, &centres, counted)?;
        let doubtful = counted.iter().zip(&survey.of_runs).filter(|(_, run)| run.may_move);
        let doubtful = collect(doubtful.map(|(&at, _)| at))?;
        let moves_before = search.moves;
        while search.sweep(context, pairing, &mut centres, &doubtful)? {
            // Most later moves are among the runs that came nearest to moving.
            let mut close_calls = collect(doubtful.iter().copied())?;
            close_calls.sort_by(|&a, &b| search.margins[a].total_cmp(&search.margins[b]));
            close_calls.truncate(doubtful.len() / RUNS_PER_CLOSE_CALL);
            while search.sweep(context, pairing, &mut centres, &close_calls)? {}
        }
        if search.moves == moves_before {
            let is_exact = doubtful.iter().all(|&at| stores_gains(runs, pairing.width, at));
            return Ok(Refined { survey, is_optimal: !search.is_in_vain && is_exact });
        }
        pairing.drop_empty_slots(runs)?;
    }
}

/// Turns all the `counted` runs towards their centres, a few times over. Complex turns only approach
/// their limit, and this gets them near it on all threads.
fn turn_together(
    context: Context,
    runs: &Runs,
    pairing: &mut Pairing,
    counted: &[usize],
) -> Result<()> {
    for _ in 0..MOST_ROUNDS_OF_TURNING {
        let centres = Centres::of(context, runs, pairing, counted)?;
        let slots = centres.components(runs)?;
        let turned = runs.map(context, counted, |context, at| {
            let run = runs.each[at].comparable(runs.form)?;
            let comparison = Comparison::new(context, &slots, &run, runs.zeros())?;
            let present = &pairing.of_runs[at];
            present.moved_to(context, runs, comparison.product(runs.sign()), &present.pairs()?)
        })?;
        let mut has_turned = false;
        for (&at, placement) in counted.iter().zip(turned) {
            has_turned |= !placement.is_like(&pairing.of_runs[at]);
            pairing.of_runs[at] = placement;
        }
        if !has_turned {
            break;
        }
    }
    Ok(())
}

struct Search<'a> {
    runs: &'a Runs<'a>,
    history: History,
    is_in_vain: bool,
    /// How many moves have been made.
    moves: usize,
    /// For each run, how many had been when it was last tried.
    tried_after: Vec<Option<usize>>,
    /// For each run, its [margin](Choice::margin) then.
    margins: Vec<f64>,
}

impl Search<'_> {
    /// Gives each of the `chosen` runs its best slots in turn. Returns whether any has moved.
    fn sweep(
        &mut self,
        context: Context,
        pairing: &mut Pairing,
        centres: &mut Centres,
        chosen: &[usize],
    ) -> Result<bool> {
        let (runs, moves_before) = (self.runs, self.moves);
        for &at in chosen {
            if self.is_in_vain || self.tried_after[at] == Some(self.moves) {
                continue;
            }
            context.note(Stage::LeftOut);
            let (context, run) = (context.for_item(false), &runs.each[at]);
            let others = centres.without(context, runs, run, &pairing.of_runs[at])?;
            let Choice { placement, margin } =
                choose(context, runs, &others, at, &pairing.of_runs[at])?;
            if !placement.is_like(&pairing.of_runs[at]) {
                *centres = others.with(context, runs, run, &placement)?;
                pairing.of_runs[at] = placement;
                self.moves += 1;
            }
            (self.tried_after[at], self.margins[at]) = (Some(self.moves), margin);
        }
        let has_moved = self.moves > moves_before;
        self.is_in_vain |= has_moved && self.history.is_going_in_circles(pairing);
        Ok(has_moved)
    }
}

/// The best place for a run.
struct Choice {
    placement: Placement,
    /// The least that it would lose by swapping two members, if that is known. It only says which
    /// runs are worth trying again soon.
    margin: f64,
}

/// Whether a run is placed by its exact gains, and not by a match with the others' centres.
fn stores_gains(runs: &Runs, width: usize, at: usize) -> bool {
    !runs.is_by_distance() && width.saturating_mul(runs.each[at].count()) <= MOST_STORED_GAINS
}

/// The best slots for run `at` among the centres of the `others`. Ties leave it in its `present` ones.
fn choose(
    context: Context,
    runs: &Runs,
    others: &Centres,
    at: usize,
    present: &Placement,
) -> Result<Choice> {
    let (slots, run) = (others.components(runs)?, runs.each[at].comparable(runs.form)?);
    let comparison = Comparison::new(context, &slots, &run, runs.zeros())?;
    let product = comparison.product(runs.matching().sign);
    let (mut pairs, mut margin) = (present.pairs()?, 0.0);
    // A slot that only uncounted runs have, or that has been left, is no place to move to.
    let mut is_open = collect(others.counts.iter().map(|&count| count > 0))?;
    pairs.iter().for_each(|&(slot, _)| is_open[slot] = true);

    if stores_gains(runs, is_open.len(), at) {
        let gains = gains(context, runs, product, others, &pairs, &is_open)?;
        let best = context.linear_sum_assignment(gains.view(), Goal::Maximize)?;
        let best_total: f64 = best.iter().map(|&pair| gains[pair]).sum();
        let total: f64 =
            pairs.iter().enumerate().map(|(member, &(slot, _))| gains[(slot, member)]).sum();
        if best_total > total + LEAST_GAIN {
            best.iter().for_each(|&(slot, member)| pairs[member].0 = slot);
        }
        margin = least_loss_of_a_swap(&gains, &best);
    } else {
        let found = match_product(context, product, runs.matching())?;
        if found.pairs.len() == pairs.len() && found.pairs.iter().all(|pair| is_open[pair.a]) {
            pairs = collect(found.pairs.iter().map(|pair| (pair.a, pair.b)))?;
        }
    }
    Ok(Choice { placement: present.moved_to(context, runs, product, &pairs)?, margin })
}

fn least_loss_of_a_swap(gains: &Array2<f64>, pairs: &[(usize, usize)]) -> f64 {
    let mut least = f64::INFINITY;
    for (at, &(slot, member)) in pairs.iter().enumerate() {
        for &(other_slot, other) in &pairs[..at] {
            let kept = gains[(slot, member)] + gains[(other_slot, other)];
            least = least.min(kept - gains[(slot, other)] - gains[(other_slot, member)]);
        }
    }
    least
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
        for (entry, &(present_slot, component)) in gains.iter_mut().zip(present_pairs) {
            let similarity = similarities[slot * count + component];
            if similarity >= least_similarity || slot == present_slot {
                *entry = gain(similarity, total);
            }
        }
    }
    Ok(gains)
}
