//! Best partners without the `f64` product: bound every similarity with integer arithmetic, and
//! compute exactly only those that could be the largest of their row or column.

mod blocks;
mod bound;
mod costs;
mod floors;
mod frame;
mod guess;
mod leaders;
mod operands;
mod pilot;
mod quantise;
mod round;
mod sample;
mod shortlist;
mod sift;
#[cfg(test)]
mod tests;

pub(crate) use costs::beats_direct;
pub(crate) use floors::Floors;
use guess::Guess;
use operands::Operands;
use pilot::{Plan, is_worth_listing, plan};

use crate::context::{Context, Stage};
use crate::correlate::{Bests, Lines, Sides};
use crate::error::Result;

/// Writes into `bests` the exact best partners, among `all`, of as many `open` lines as a screen
/// can settle cheaply. Returns the rest, in ascending order. With `insist`, it does not matter
/// that the dense product would be quicker.
pub(crate) fn screen(
    context: Context,
    sides: Sides,
    (all, mut open): (&Lines, Lines),
    insist: bool,
    bests: &mut Bests,
) -> Result<Lines> {
    let mut tried = None;
    while let Some(Plan { operands, guess, has_leaders }) =
        plan(context.aside(), sides, (all, &open), tried, insist)?
    {
        tried = Some(operands.precision());
        context.note(operands.precision().stage());
        let share = if has_leaders { 0.9 } else { 0.0 };
        if has_leaders {
            operands.settle_leaders(context.phase(0.0, share), bests)?;
            open.retain_open(bests);
            if open.is_empty() || !insist && !is_worth_listing(context.aside(), &operands, &open)? {
                continue;
            }
        }
        settle_shortlists(context.phase(share, 1.0), &operands, &open, guess, bests)?;
        open.retain_open(bests);
    }
    Ok(open)
}

fn settle_shortlists(
    context: Context,
    operands: &Operands,
    open: &Lines,
    guess: Guess,
    bests: &mut Bests,
) -> Result<()> {
    if guess.head.is_some() {
        context.note(Stage::Head);
    }
    let guessed_wrong = operands.round(context.phase(0.0, 0.9), open, guess, bests)?;
    if !guessed_wrong.is_empty() {
        context.note(Stage::Retry);
        operands.round(context.phase(0.9, 1.0), &guessed_wrong, Guess::NONE, bests)?;
    }
    Ok(())
}
