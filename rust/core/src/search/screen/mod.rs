//! Best partners without the `f64` product: bound every similarity with integer arithmetic, and
//! compute exactly only those that could be the largest of their row or column.

pub(crate) mod blocks;
pub(crate) mod bound;
pub(crate) mod costs;
pub(crate) mod floors;
pub(crate) mod hint;
pub(crate) mod pair;
pub(crate) mod pilot;
pub(crate) mod quantise;
pub(crate) mod rotation;
pub(crate) mod round;
pub(crate) mod sample;
pub(crate) mod scan;
#[cfg(test)]
mod tests;

pub(crate) use costs::beats_direct;
pub(crate) use floors::Floors;
use hint::Hint;
use pair::QuantisedPair;
use pilot::{Plan, is_worth_listing, plan};

use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::sets::best::Bests;
use crate::sets::set::{SetPair, Subsets};

/// Writes into `bests` the exact best partners, among `all`, of as many `open` components as a screen
/// can settle cheaply. Returns the rest, in ascending order. With `insist`, it does not matter
/// that the dense product would be quicker.
pub(crate) fn screen(
    context: Context,
    sets: SetPair,
    (all, mut open): (&Subsets, Subsets),
    insist: bool,
    bests: &mut Bests,
) -> Result<Subsets> {
    let mut tried = None;
    while let Some(Plan { quantised, hint, has_leaders }) =
        plan(context.without_progress(), sets, (all, &open), tried, insist)?
    {
        tried = Some(quantised.precision());
        context.note(quantised.precision().stage());
        let share = if has_leaders { 0.9 } else { 0.0 };
        if has_leaders {
            quantised.settle_leaders(context.phase(0.0, share), bests)?;
            open.retain_open(bests);
            if open.is_empty()
                || !insist && !is_worth_listing(context.without_progress(), &quantised, &open)?
            {
                continue;
            }
        }
        settle_candidate_lists(context.phase(share, 1.0), &quantised, &open, hint, bests)?;
        open.retain_open(bests);
    }
    Ok(open)
}

fn settle_candidate_lists(
    context: Context,
    quantised: &QuantisedPair,
    open: &Subsets,
    hint: Hint,
    bests: &mut Bests,
) -> Result<()> {
    if hint.prefix.is_some() {
        context.note(Stage::Prefix);
    }
    let hinted_wrong = quantised.round(context.phase(0.0, 0.9), open, hint, bests)?;
    if !hinted_wrong.is_empty() {
        context.note(Stage::Retry);
        quantised.round(context.phase(0.9, 1.0), &hinted_wrong, Hint::NONE, bests)?;
    }
    Ok(())
}
