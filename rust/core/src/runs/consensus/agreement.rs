//! The steps by which the runs come to agree, and what is known of them then.

use ndarray::aview1;
use num_complex::Complex64;

use super::average::{Averager, Purpose};
use super::groups::find_groups;
use super::leader::{Anchor, Leader};
use super::medoid::{closest_run, medoid};
use super::model::WorkingMatrix;
use super::pairing::{History, Pairing};
use super::place::place_runs;
use super::refine::{Refined, refine};
use super::run::Run;
use super::runs::{Runs, for_each_run};
use super::sizes::Sizes;
use super::survey::Survey;
use super::{Average, Consensus};
use crate::error::{Error, Result};
use crate::input::{Element, Parts, row_major};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, try_collect};

/// A share that is written with a few decimals must reach the count that it stands for.
const SUPPORT_SLACK: f64 = 1e-12;

/// Runs that have been refined need only a few rounds with their mean, unless they never settle.
const MOST_ROUNDS_AT_ONE_PACE: usize = 100;

pub(super) struct Agreement {
    pub pairing: Pairing,
    pub groups: Vec<usize>,
    /// Unless there is a reference, in which case it is found from the mean.
    pub medoid: Option<usize>,
    /// That of all the runs, unless the pairing has changed since.
    pub survey: Option<Survey>,
    /// Whether matching any run with the mean gives its slots.
    pub has_converged: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pace {
    AllAtOnce,
    OneAtATime,
}

impl Agreement {
    /// Matches each run with the `reference` alone.
    pub fn with_reference(context: Context, runs: &Runs, reference: &Run) -> Result<Self> {
        let mut pairing = place_runs(context, runs, reference, None)?;
        pairing.drop_empty_slots(runs)?;
        context.phase(0.4, 1.0).check()?;
        let survey = Survey::of_all(context, runs, &pairing)?;
        let groups = find_groups(context, runs, &survey)?;
        Ok(Self { pairing, groups, medoid: None, survey: Some(survey), has_converged: true })
    }

    /// Matches the runs with one of them, improves the pairs, and finds the commonest solution. Its
    /// runs then have the last word.
    pub fn among_runs(context: Context, runs: &Runs, sizes: &Sizes) -> Result<Self> {
        let quietly = context.without_progress();
        let mut pairing = place_runs(quietly, runs, &runs.each[runs.order[0]], None)?;
        pairing.drop_empty_slots(runs)?;
        context.phase(0.25, 1.0).check()?;
        let mut refined = refine(quietly, runs, &mut pairing, &runs.order)?;
        context.phase(0.6, 1.0).check()?;
        let groups = find_groups(quietly, runs, &refined.survey)?;
        let averaged = commonest(runs, &groups)?;
        let is_one_group = averaged.len() == runs.count();
        if !is_one_group {
            refined = refine(quietly, runs, &mut pairing, &averaged)?;
        }
        let Refined { survey, is_optimal } = refined;
        let medoid = Some(medoid(quietly, runs, &pairing, &survey, &averaged)?);
        context.phase(0.8, 1.0).check()?;

        let survey = is_one_group.then_some(survey);
        let has_converged = is_one_group && is_optimal && is_mean_along_centres(runs);
        let mut agreement = Self { pairing, groups, medoid, survey, has_converged };
        if !has_converged {
            agreement.settle(quietly, &Leader { runs, medoid, averaged: &averaged }, sizes)?;
        }
        Ok(agreement)
    }

    /// Matches every run with the mean, and averages again, until no pair changes.
    ///
    /// Runs that all move at once can keep swapping places. They are then moved one at a time.
    fn settle(&mut self, context: Context, leader: &Leader, sizes: &Sizes) -> Result<()> {
        context.note(Stage::MatchedWithMean);
        for pace in [Pace::AllAtOnce, Pace::OneAtATime] {
            let mut history = History::new(MOST_ROUNDS_AT_ONE_PACE);
            while !history.is_going_in_circles(&self.pairing) {
                if !self.move_towards_mean(context, leader, sizes, pace)? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// One round of [`settle`](Self::settle). Returns whether any run has moved or turned.
    fn move_towards_mean(
        &mut self,
        context: Context,
        leader: &Leader,
        sizes: &Sizes,
        pace: Pace,
    ) -> Result<bool> {
        let (runs, anchors) = (leader.runs, leader.anchor(&mut self.pairing)?);
        let averager = Averager { leader, sizes, pairing: &self.pairing, anchors: &anchors };
        let mean = averager.average(context, Purpose::Matching)?;
        let mut next = with_mean(context, leader, &mean, |mean| {
            place_runs(context, runs, mean, Some(&self.pairing))
        })?;
        leader.anchor(&mut next)?;
        let (old, new) = (&self.pairing.of_runs, &next.of_runs);
        let first_to_move = runs.order.iter().copied().find(|&at| new[at].slots != old[at].slots);
        let has_changed = new.iter().zip(old).any(|(new, old)| !new.is_like(old));
        self.has_converged = first_to_move.is_none();
        if has_changed {
            self.survey = None;
        }
        match first_to_move {
            Some(at) if pace == Pace::OneAtATime => {
                self.pairing.of_runs[at] = next.of_runs.swap_remove(at);
                self.pairing.width = next.width;
            }
            _ => self.pairing = next,
        }
        self.pairing.drop_empty_slots(runs)?;
        Ok(has_changed)
    }

    /// The consensus, with no aligned runs yet.
    pub fn summarise<T: Element>(
        self,
        context: Context,
        runs: &Runs,
        sizes: &Sizes,
    ) -> Result<Consensus<Parts<T>>> {
        let Self { mut pairing, groups, medoid, mut survey, has_converged } = self;
        let averaged = commonest(runs, &groups)?;
        let leader = Leader { runs, medoid, averaged: &averaged };
        // Rotated runs are in their order already.
        if runs.options.rotation.is_none() {
            leader.sort_slots(&mut pairing)?;
        }
        let mut anchors = leader.anchor(&mut pairing)?;
        let kept = supported_slots(runs, &pairing)?;
        if kept.len() < pairing.width {
            pairing.keep(&kept)?;
            anchors = collect(kept.iter().map(|&slot| anchors[slot]))?;
            survey = None;
        }
        let survey = survey.map_or_else(|| Survey::of_all(context, runs, &pairing), Ok)?;

        let averager = Averager { leader: &leader, sizes, pairing: &pairing, anchors: &anchors };
        let mean = averager.average(context, Purpose::Result)?;
        let parts = try_collect(mean.iter().map(|part| part.to_result(context)))?;
        let medoid = match medoid {
            Some(medoid) => medoid,
            None => with_mean(context, &leader, &mean, |mean| {
                closest_run(context, runs, mean, &averaged)
            })?,
        };
        let of_reference = runs.reference.as_ref().map_or(0, Run::count);
        let alignment = |_: Context, at| leader.alignment(&pairing, &anchors, at);
        let tables = Tables::new(&leader, &pairing, &anchors, &survey)?;
        let nanoseconds_each = 100.0 + 30.0 * pairing.width as f64;
        let alignments =
            for_each_run(context, &collect(0..runs.count())?, nanoseconds_each, alignment)?;
        let mut partners = row_major(None, (runs.count(), pairing.width))?;
        for (mut row, alignment) in partners.rows_mut().into_iter().zip(&alignments) {
            row.assign(&aview1(alignment.sources()));
        }
        Ok(Consensus {
            medoid,
            mean: parts,
            aligned: Vec::new(),
            partners,
            alignments,
            ranks: collect(runs.each.iter().map(Run::count))?,
            skipped_modes: runs.each[0].given.skipped_modes().to_vec(),
            in_reference: collect(kept.iter().map(|&slot| (slot < of_reference).then_some(slot)))?,
            rotations: Vec::new(),
            phases: tables.phases,
            similarities: tables.similarities,
            stability: tables.stability,
            silhouette: tables.silhouette,
            support: tables.support,
            groups,
            has_converged,
        })
    }
}

/// The runs of group 0, in the order in which runs are taken.
pub(super) fn commonest(runs: &Runs, groups: &[usize]) -> Result<Vec<usize>> {
    collect(runs.order.iter().copied().filter(|&at| groups[at] == 0))
}

/// Whether the mean differs from the centres only in its norms, so that both give the same matches.
fn is_mean_along_centres(runs: &Runs) -> bool {
    runs.are_plain()
        && runs.options.rescales()
        && runs.options.average == Average::Mean
        && runs.matching().rule().is_ok_and(|rule| rule.is_gap())
}

/// What `work` makes of a `mean`, once that has been read like a run.
fn with_mean<Output>(
    context: Context,
    leader: &Leader,
    mean: &[WorkingMatrix],
    work: impl FnOnce(&Run) -> Result<Output>,
) -> Result<Output> {
    let parts = collect(mean.iter().map(WorkingMatrix::numbers))?;
    let model = leader.run(leader.medoid).given.with_parts(parts)?;
    let read = leader.runs.read_other(context, &model).map_err(|error| match error {
        Error::NotFinite { .. } => WorkingMatrix::too_large(),
        _ => error,
    })?;
    work(&read)
}

/// The slots that enough runs have.
fn supported_slots(runs: &Runs, pairing: &Pairing) -> Result<Vec<usize>> {
    let (counts, least) = (pairing.counts(&runs.order)?, runs.options.min_support);
    let support = |count: usize| count as f64 / runs.count() as f64;
    let kept =
        collect((0..pairing.width).filter(|&slot| support(counts[slot]) >= least - SUPPORT_SLACK))?;
    if kept.is_empty() {
        let most = counts.iter().copied().max().unwrap_or(0);
        return Err(Error::InvalidArgument(format!(
            "min_support={least} leaves no component: the commonest is in {most} of {} runs",
            runs.count()
        )));
    }
    Ok(kept)
}

/// The fields of a [`Consensus`] that have a value for each slot.
struct Tables {
    phases: ndarray::Array2<Complex64>,
    similarities: ndarray::Array2<f64>,
    stability: Vec<f64>,
    silhouette: Vec<f64>,
    support: Vec<f64>,
}

impl Tables {
    fn new(
        leader: &Leader,
        pairing: &Pairing,
        anchors: &[Option<Anchor>],
        survey: &Survey,
    ) -> Result<Self> {
        let runs = leader.runs;
        let (shape, counts) = ((runs.count(), pairing.width), pairing.counts(&runs.order)?);
        let (mut phases, mut similarities) =
            (row_major(Complex64::ONE, shape)?, row_major(0.0, shape)?);
        let zeros = || collect(counts.iter().map(|_| 0.0));
        let (mut stability, mut silhouette) = (zeros()?, zeros()?);
        for (&at, of_run) in runs.order.iter().zip(&survey.of_runs) {
            for (member, standing) in pairing.of_runs[at].members().zip(&of_run.members) {
                similarities[(at, member.slot)] = standing.similarity;
                stability[member.slot] += standing.similarity;
                silhouette[member.slot] += standing.silhouette;
                if let Some(anchor) = anchors[member.slot] {
                    phases[(at, member.slot)] = leader.phase(pairing, anchor, at, member);
                }
            }
        }
        stability.iter_mut().for_each(|total| *total /= runs.count() as f64);
        silhouette
            .iter_mut()
            .zip(&counts)
            .for_each(|(total, &count)| *total /= count.max(1) as f64);
        let support = collect(counts.iter().map(|&count| count as f64 / runs.count() as f64))?;
        Ok(Self { phases, similarities, stability, silhouette, support })
    }
}
