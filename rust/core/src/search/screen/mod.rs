//! The screen: it bounds every similarity with integer arithmetic, so that only a few pairs of
//! each component need to be computed in `f64`.
//!
//! `rotation` and `quantise` turn the components into small integers, `bound` turns their dot
//! products into intervals, and `scan` feeds those to a collector. `round` and `neighbors` put
//! these together, for best partners and for several.

pub(crate) mod bound;
mod neighbors;
pub(crate) mod pair;
pub(crate) mod quantise;
pub(crate) mod rotation;
pub(crate) mod round;
pub(crate) mod sample;
pub(crate) mod scan;
mod segments;
#[cfg(test)]
mod tests;

use super::plan::hint::Hint;
use super::plan::{self, Goal, ScreenPlan};
use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::sets::best::Bests;
use crate::sets::set::{SetPair, Subsets};

/// Writes into `bests` the exact best partners, among `all`, of as many `open` components as the
/// screen can prove cheaply. Returns the rest, in ascending order.
pub(crate) fn screen(
    context: Context,
    sets: SetPair,
    all: &Subsets,
    mut open: Subsets,
    goal: Goal,
    bests: &mut Bests,
) -> Result<Subsets> {
    let mut tried = None;
    while let Some(ScreenPlan { quantised, hint, starts_with_top_two }) =
        plan::screen(context, sets, all, &open, tried, goal)?
    {
        tried = Some(quantised.precision());
        context.note(quantised.precision().stage());
        if starts_with_top_two {
            quantised.top_two_round(context, bests)?;
            open.retain_open(bests);
            if !plan::lists_the_rest(context, &quantised, &open, goal)? {
                continue;
            }
        }
        if hint.prefix.is_some() {
            context.note(Stage::Prefix);
        }
        let misled = quantised.round(context, &open, hint, bests)?;
        if !misled.is_empty() {
            context.note(Stage::Retry);
            quantised.round(context, &misled, Hint::NONE, bests)?;
        }
        open.retain_open(bests);
        context.explain(format_args!(
            "left {} rows and {} columns open",
            open.rows.len(),
            open.columns.len()
        ));
    }
    Ok(open)
}
