//! Best partners that are wanted only if they are close enough, as when other blocks of a set have
//! been searched already.

use super::screen::choice::{Purpose, Screening, screen_within};
use super::staged::{search, search_open};
use super::subsets::Subsets;
use crate::error::Result;
use crate::product::dense::pair::DensePair;
use crate::reduce::best::Bests;
use crate::runtime::context::{Context, Stage};

/// The limit of a component that wants no partner.
pub(crate) const UNWANTED: f64 = f64::NEG_INFINITY;

/// The best partner of each component, if its gap is within the component's limit. For any other
/// component, either its best partner or some worse one or none.
pub(crate) fn search_within(
    context: Context,
    sets: DensePair,
    limits: [&[f64]; 2],
) -> Result<Bests> {
    let mut bests = Bests::none(sets.rows.count(), sets.columns.count())?;
    if sets.pairs() == 0.0 {
        return Ok(bests);
    }
    let all = Subsets::copy_of(sets.live())?;
    let mut open = all.try_clone()?;
    open.rows.retain(|&row| limits[0][row] != UNWANTED);
    open.columns.retain(|&column| limits[1][column] != UNWANTED);
    if let Some(Screening { quantised, prefix }) =
        screen_within(context, sets, &all, &open, limits)?
    {
        if prefix.is_some() {
            context.note(Stage::Prefix);
        }
        open = quantised.round_within(context, limits, prefix, &mut bests)?;
    }
    // With so many still open, a new search of all is better, as it sets duplicates aside.
    if open.share_of(&all) > 0.5 {
        return search(context, sets, Purpose::Speed);
    } else if !open.is_empty() {
        search_open(context, sets, &all, open, Purpose::Speed, &mut bests)?;
    }
    Ok(bests)
}
