//! Best partners without the `f64` product: bound every similarity with integer arithmetic, and
//! compute exactly only those that could be the largest of their row or column.

mod bound;
mod floors;
mod frame;
mod pilot;
mod quantise;
mod round;
mod shortlist;
mod sift;
#[cfg(test)]
mod tests;

pub(crate) use floors::Floors;
use pilot::{Plan, plan};
use round::{Guess, Operands};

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
    while let Some(Plan { operands, guess }) =
        plan(context.aside(), sides, (all, &open), tried, insist)?
    {
        tried = Some(operands.precision());
        open = settle(context, &operands, open, guess, bests)?;
    }
    Ok(open)
}

fn settle(
    context: Context,
    operands: &Operands,
    mut open: Lines,
    guess: Guess,
    bests: &mut Bests,
) -> Result<Lines> {
    context.note(operands.precision().stage());
    if guess.head.is_some() {
        context.note(Stage::Head);
    }
    let guessed_wrong = operands.round(context.phase(0.0, 0.9), &open, guess, bests)?;
    if !guessed_wrong.is_empty() {
        context.note(Stage::Retry);
        operands.round(context.phase(0.9, 1.0), &guessed_wrong, Guess::NONE, bests)?;
    }
    open.rows.retain(|&row| !bests.rows[row].is_some());
    open.columns.retain(|&column| !bests.columns[column].is_some());
    Ok(open)
}
