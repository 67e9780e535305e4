//! Whether and how to screen, decided by screening a few components first.

use super::costs::Costs;
use super::hint::{Hint, hint};
use super::pair::QuantisedPair;
use super::quantise::{MOST_LENGTH, Precision, Role};
use super::sample::{SAMPLE, sample_first};
use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::search::collect::candidates::Outcome;
use crate::sets::set::{SetPair, Subsets};

pub(crate) struct Plan<'a> {
    pub quantised: QuantisedPair<'a>,
    pub hint: Hint,
    /// Whether to start with the leaders, and keep candidate lists only for the components that they leave.
    pub has_leaders: bool,
}

/// The cheapest screen finer than `tried`, or `None` if the dense product is cheaper still.
pub(crate) fn plan<'a>(
    context: Context,
    sets: SetPair<'a>,
    (all, open): (&'a Subsets, &Subsets),
    tried: Option<Precision>,
    insist: bool,
) -> Result<Option<Plan<'a>>> {
    let is_possible = sets.rows.modes.len() == 1
        && sets.rows.length() <= MOST_LENGTH
        && u32::try_from(sets.rows.count().max(sets.columns.count())).is_ok();
    if open.is_empty() || !is_possible {
        return Ok(None);
    }
    let costs = Costs { backend: context.backend, sets, all, open };
    let mut to_beat = if insist && tried.is_none() { f64::INFINITY } else { 0.9 * costs.dense() };
    let mut cheapest = None;
    // On few components a pilot would cost more than the rare failure of the finer screen. Where
    // leaders fail, they cost only their product; candidate lists of ties cost far more.
    let most_unpiloted = if costs.suits_leaders() { 32 * SAMPLE } else { 6 * SAMPLE };
    let is_large = all.rows.len().min(all.columns.len()) > most_unpiloted;
    for precision in [Precision::Int8, Precision::Int16] {
        let expected = costs.expected(precision);
        let is_promising = expected < to_beat && expected <= 1.1 * costs.expected(Precision::Int16);
        if Some(precision) <= tried || !context.choose(precision.stage(), is_promising) {
            continue;
        }
        let quantised = QuantisedPair::new(context, sets, all, precision)?;
        if cheapest.is_none()
            && !context.choose(Stage::Sample, precision == Precision::Int8 || is_large)
        {
            let has_leaders = context.choose(Stage::TopTwo, costs.suits_leaders());
            return Ok(Some(Plan { quantised, hint: Hint::NONE, has_leaders }));
        }
        let samples = samples(context, &quantised, open)?;
        let cost = costs.as_sampled(precision, &samples);
        if context.choose(precision.stage(), cost < to_beat) {
            (to_beat, cheapest) = (cost, Some((quantised, samples)));
        }
    }
    Ok(cheapest.map(|(quantised, samples)| {
        let hint = hint(context, &quantised, &samples);
        let is_alone = |outcome: &&Outcome| outcome.is_settled() && outcome.rescored == 1;
        let mostly_alone =
            |sample: &Vec<_>| 8 * sample.iter().filter(is_alone).count() >= 7 * sample.len();
        let pays =
            hint.prefix.is_none() && costs.suits_leaders() && samples.iter().all(mostly_alone);
        Plan { quantised, hint, has_leaders: context.choose(Stage::TopTwo, pays) }
    }))
}

/// Whether candidate lists will settle the `open` components sooner than the dense product.
pub(crate) fn is_worth_listing(
    context: Context,
    quantised: &QuantisedPair,
    open: &Subsets,
) -> Result<bool> {
    if open.rows.len().max(open.columns.len()) <= 2 * SAMPLE {
        return Ok(true);
    }
    let costs = Costs { backend: context.backend, sets: quantised.sets, all: quantised.all, open };
    Ok(costs.as_sampled(quantised.precision(), &samples(context, quantised, open)?) < costs.dense())
}

fn samples(
    context: Context,
    quantised: &QuantisedPair,
    open: &Subsets,
) -> Result<[Vec<Outcome>; 2]> {
    Ok([
        sample(context, quantised, Role::Rows, &open.rows)?,
        sample(context, quantised, Role::Columns, &open.columns)?,
    ])
}

/// The outcomes on a few of the `open` components, from the largest gap to the smallest.
fn sample(
    context: Context,
    quantised: &QuantisedPair,
    role: Role,
    open: &[usize],
) -> Result<Vec<Outcome>> {
    let count = open.len().min(SAMPLE);
    let part = quantised.subset(context, role, &sample_first(open)?[..count])?;
    let side = quantised.scan_one(context, role, &part, count, Hint::NONE)?;
    let mut outcomes: Vec<_> =
        quantised.outcomes(context, role, side, &[])?.into_iter().map(|(_, v)| v).collect();
    outcomes.sort_by(|a, b| b.best.gap.total_cmp(&a.best.gap));
    Ok(outcomes)
}
