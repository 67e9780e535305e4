//! Best partners that are wanted only if they are close enough, as when other blocks of a set have
//! been searched already.

use super::plan::{self, Goal};
use super::{search_open, search_sets};
use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::collect;
use crate::sets::best::Bests;
use crate::sets::set::{SetPair, Subsets};

/// The limit of a component that wants no partner.
pub(crate) const UNWANTED: f64 = f64::NEG_INFINITY;

/// The best partner of each component, if its gap is within the component's limit. For any other
/// component, either its best partner or some worse one or none.
pub(crate) fn search_within(context: Context, sets: SetPair, limits: [&[f64]; 2]) -> Result<Bests> {
    let mut bests = Bests::none(sets.rows.count(), sets.columns.count())?;
    if sets.pairs() == 0.0 {
        return Ok(bests);
    }
    let (rows, columns) = sets.live();
    let all = Subsets {
        rows: collect(rows.iter().copied())?,
        columns: collect(columns.iter().copied())?,
    };
    let mut open = all.try_clone()?;
    open.rows.retain(|&row| limits[0][row] != UNWANTED);
    open.columns.retain(|&column| limits[1][column] != UNWANTED);
    if let Some((quantised, prefix)) = plan::screen_within(context, sets, &all, &open, limits)? {
        if prefix.is_some() {
            context.note(Stage::Prefix);
        }
        open = quantised.round_within(context, limits, prefix, &mut bests)?;
    }
    if plan::searches_whole_again(&open, &all) {
        return search_sets(context, sets, Goal::Speed);
    } else if !open.is_empty() {
        search_open(context, sets, &all, open, Goal::Speed, &mut bests)?;
    }
    Ok(bests)
}
