//! Whether and how to screen, decided by screening a few lines first.

use super::costs::Costs;
use super::guess::{Guess, guess};
use super::operands::Operands;
use super::quantise::{MOST_DEPTH, Precision, Role};
use super::sample::{SAMPLE, sample_first};
use super::shortlist::Verdict;
use crate::context::{Context, Stage};
use crate::correlate::{Lines, Sides};
use crate::error::Result;

pub(super) struct Plan<'a> {
    pub operands: Operands<'a>,
    pub guess: Guess,
    /// Whether to start with the leaders, and keep shortlists only for the lines that they leave.
    pub has_leaders: bool,
}

/// The cheapest screen finer than `tried`, or `None` if the dense product is cheaper still.
pub(super) fn plan<'a>(
    context: Context,
    sides: Sides<'a>,
    (all, open): (&'a Lines, &Lines),
    tried: Option<Precision>,
    insist: bool,
) -> Result<Option<Plan<'a>>> {
    let is_possible = sides.rows.modes.len() == 1
        && sides.rows.depth() <= MOST_DEPTH
        && u32::try_from(sides.rows.count().max(sides.columns.count())).is_ok();
    if open.is_empty() || !is_possible {
        return Ok(None);
    }
    let costs = Costs { backend: context.backend, sides, all, open };
    let mut to_beat = if insist && tried.is_none() { f64::INFINITY } else { 0.9 * costs.dense() };
    let mut cheapest = None;
    // On few lines a pilot would cost more than the rare failure of the finer screen. Where
    // leaders fail, they cost only their product; shortlists of ties cost far more.
    let most_unpiloted = if costs.suits_leaders() { 32 * SAMPLE } else { 6 * SAMPLE };
    let is_large = all.rows.len().min(all.columns.len()) > most_unpiloted;
    for precision in [Precision::Int8, Precision::Int16] {
        let expected = costs.expected(precision);
        let is_promising = expected < to_beat && expected <= 1.1 * costs.expected(Precision::Int16);
        if Some(precision) <= tried || !context.choose(precision.stage(), is_promising) {
            continue;
        }
        let operands = Operands::new(context, sides, all, precision)?;
        if cheapest.is_none()
            && !context.choose(Stage::Pilot, precision == Precision::Int8 || is_large)
        {
            let has_leaders = context.choose(Stage::Leaders, costs.suits_leaders());
            return Ok(Some(Plan { operands, guess: Guess::NONE, has_leaders }));
        }
        let samples = samples(context, &operands, open)?;
        let cost = costs.as_sampled(precision, &samples);
        if context.choose(precision.stage(), cost < to_beat) {
            (to_beat, cheapest) = (cost, Some((operands, samples)));
        }
    }
    Ok(cheapest.map(|(operands, samples)| {
        let guess = guess(context, &operands, &samples);
        let is_alone = |verdict: &&Verdict| verdict.is_settled() && verdict.rescored == 1;
        let mostly_alone =
            |sample: &Vec<_>| 8 * sample.iter().filter(is_alone).count() >= 7 * sample.len();
        let pays =
            guess.head.is_none() && costs.suits_leaders() && samples.iter().all(mostly_alone);
        Plan { operands, guess, has_leaders: context.choose(Stage::Leaders, pays) }
    }))
}

/// Whether shortlists will settle the `open` lines sooner than the dense product.
pub(super) fn is_worth_listing(
    context: Context,
    operands: &Operands,
    open: &Lines,
) -> Result<bool> {
    if open.rows.len().max(open.columns.len()) <= 2 * SAMPLE {
        return Ok(true);
    }
    let costs = Costs { backend: context.backend, sides: operands.sides, all: operands.all, open };
    Ok(costs.as_sampled(operands.precision(), &samples(context, operands, open)?) < costs.dense())
}

fn samples(context: Context, operands: &Operands, open: &Lines) -> Result<[Vec<Verdict>; 2]> {
    Ok([
        sample(context, operands, Role::Rows, &open.rows)?,
        sample(context, operands, Role::Columns, &open.columns)?,
    ])
}

/// The verdicts on a few of the `open` lines, from the largest gap to the smallest.
fn sample(
    context: Context,
    operands: &Operands,
    role: Role,
    open: &[usize],
) -> Result<Vec<Verdict>> {
    let count = open.len().min(SAMPLE);
    let part = operands.subset(context, role, &sample_first(open)?[..count])?;
    let side = operands.sift_one(context, role, &part, count, Guess::NONE)?;
    let mut verdicts: Vec<_> =
        operands.verdicts(context, role, side, &[])?.into_iter().map(|(_, v)| v).collect();
    verdicts.sort_by(|a, b| b.best.gap.total_cmp(&a.best.gap));
    Ok(verdicts)
}
