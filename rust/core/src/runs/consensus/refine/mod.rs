//! Improving a pairing, one run at a time.
//!
//! The aim is the largest sum, over the slots, of the norm of their unit members' total. A run is
//! taken out of the totals, given the slots in which it adds most to that sum, and put back. So no
//! run is matched with a mean that contains it, where it would tend to stay as it is.
//!
//! For matrices every move raises the sum, so the search ends, and each run's slots are then its
//! best match with the centres. The [survey](super::survey) proves of most runs that they will not
//! move, and only the others are taken out.

mod by_product;
mod gains;
mod small;

use by_product::stores_gains;
use small::SmallTotals;

use super::centres::Centres;
use super::model::Field;
use super::pairing::{History, Pairing, Placement};
use super::runs::Runs;
use super::survey::Survey;
use crate::error::Result;
use crate::product::comparison::Comparison;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled};
use crate::tuning::MOST_ROUNDS_OF_TURNING;

/// Very noisy runs settle in a few dozen sweeps. A search that is cut short is not taken as optimal,
/// so the runs are then matched with their mean.
const MOST_SWEEPS: usize = 500;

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
        history: History::new(MOST_SWEEPS),
        is_in_vain: !runs.are_refined(),
        moves: 0,
        tried_after: filled(None, runs.count())?,
    };
    loop {
        let centres = Centres::of(context, runs, pairing, counted)?;
        let survey = Survey::of(context, runs, pairing, &centres, counted)?;
        let doubtful = counted.iter().zip(&survey.of_runs).filter(|(_, run)| run.may_move);
        let doubtful = collect(doubtful.map(|(&at, _)| at))?;
        let has_moved = match SmallTotals::of(context, runs, &centres, &doubtful)? {
            Some(totals) => search.sweep(context, pairing, totals, &doubtful)?,
            None => search.sweep(context, pairing, centres, &doubtful)?,
        };
        if !has_moved {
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

/// The totals of the slots, in a form from which one run can be taken out.
trait Totals {
    /// Takes run `at` out of its `present` place. If there is a better one, it is put there, and that
    /// is returned. Ties leave it where it is.
    fn move_run(
        &mut self,
        context: Context,
        runs: &Runs,
        at: usize,
        present: &Placement,
    ) -> Result<Option<Placement>>;
}

struct Search<'a> {
    runs: &'a Runs<'a>,
    history: History,
    is_in_vain: bool,
    /// How many moves have been made.
    moves: usize,
    /// For each run, how many had been when it was last tried.
    tried_after: Vec<Option<usize>>,
}

impl Search<'_> {
    /// Gives each of the `chosen` runs its best slots in turn, until none moves. Returns whether any
    /// has moved.
    fn sweep(
        &mut self,
        context: Context,
        pairing: &mut Pairing,
        mut totals: impl Totals,
        chosen: &[usize],
    ) -> Result<bool> {
        let moves_at_start = self.moves;
        while !self.is_in_vain {
            let moves_before = self.moves;
            for &at in chosen {
                if self.tried_after[at] == Some(self.moves) {
                    continue;
                }
                context.note(Stage::LeftOut);
                context.check()?;
                let present = &mut pairing.of_runs[at];
                if let Some(better) =
                    totals.move_run(context.for_item(false), self.runs, at, present)?
                {
                    *present = better;
                    self.moves += 1;
                }
                self.tried_after[at] = Some(self.moves);
            }
            if self.moves == moves_before {
                break;
            }
            self.is_in_vain = self.history.is_going_in_circles(pairing);
        }
        Ok(self.moves > moves_at_start)
    }
}
