//! How a search uses the screen, so that only a few pairs of each component are computed in `f64`.
//!
//! `pair` quantises both sides. `round` and `neighbors` scan them and rescore the candidates, for
//! best partners and for several. `choice` decides whether and how to screen, from a `trial` on a
//! sample, the times in `estimates` and the starting cutoffs in `hint`.

pub(super) mod choice;
mod estimates;
pub(crate) mod hint;
mod neighbors;
mod pair;
mod round;
#[cfg(test)]
mod tests;
mod trial;

use choice::{Purpose, ScreenPlan};
use hint::Hint;

use super::subsets::Subsets;
use crate::error::Result;
use crate::product::dense::pair::DensePair;
use crate::reduce::best::Bests;
use crate::runtime::context::{Context, Stage};

/// Writes into `bests` the exact best partners, among `all`, of as many `open` components as the
/// screen can prove cheaply. Returns the rest, in ascending order.
pub(super) fn screen(
    context: Context,
    sets: DensePair,
    all: &Subsets,
    mut open: Subsets,
    purpose: Purpose,
    bests: &mut Bests,
) -> Result<Subsets> {
    let mut tried = None;
    while let Some(ScreenPlan { quantised, hint, starts_with_top_two }) =
        choice::screen_for_best_partners(context, sets, all, &open, tried, purpose)?
    {
        tried = Some(quantised.precision());
        context.note(quantised.precision().stage());
        if starts_with_top_two {
            quantised.top_two_round(context, bests)?;
            open.retain_open(bests);
            if !choice::lists_the_rest(context, &quantised, &open, purpose)? {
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
        if let Some(least_capacity) = choice::longer_lists(context, all, &open) {
            context.note(Stage::LongerLists);
            quantised.round(context, &open, Hint { least_capacity, ..Hint::NONE }, bests)?;
            open.retain_open(bests);
        }
        context.explain(format_args!(
            "left {} rows and {} columns open",
            open.rows.len(),
            open.columns.len()
        ));
    }
    Ok(open)
}
