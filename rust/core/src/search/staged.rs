//! The best partners of many contiguous columns. Each step proves some, and leaves the rest open.
//!
//! ```text
//! 1. duplicates and near duplicates         degenerate
//! 2. the 7-bit or the 8-bit screen          screen
//! 3. the 16-bit screen                      screen
//! 4. a screen of each tight cluster         degenerate
//! 5. the f64 product of what is still open  exact
//! 6. gaps near zero, from distances         degenerate
//! ```
//!
//! Steps 2 to 4 run only where they save time ([`Purpose::Speed`]), and never for CP models. If step 6
//! would have to compare many pairs, the open components first go through the steps once more, and
//! are screened whatever it costs ([`Purpose::Resolution`]).

use super::degenerate::duplicates::Duplicates;
use super::degenerate::{clusters, near_duplicates, near_zero};
use super::exact::multiply_open;
use super::screen::choice::Purpose;
use super::screen::screen;
use super::subsets::Subsets;
use crate::error::Result;
use crate::product::dense::pair::DensePair;
use crate::reduce::best::{Best, Bests};
use crate::runtime::context::Context;

/// The best partner of every component, by its index in its set.
pub(super) fn search(context: Context, sets: DensePair, purpose: Purpose) -> Result<Bests> {
    let mut bests = Bests::none(sets.rows.count(), sets.columns.count())?;
    if sets.pairs() == 0.0 {
        return Ok(bests);
    }
    let rows = Duplicates::find(context, sets.rows, sets.sign)?;
    let columns = Duplicates::find(context, sets.columns, sets.sign)?;
    let search_magnified =
        |context: Context, group: DensePair| search(context, group, Purpose::Resolution);
    near_duplicates::search(
        context,
        sets,
        [&rows.by_key, &columns.by_key],
        &search_magnified,
        &mut bests,
    )?;

    let all = Subsets::copy_of((&rows.distinct, &columns.distinct))?;
    let mut open = all.try_clone()?;
    open.retain_open(&bests);
    search_open(context, sets, &all, open, purpose, &mut bests)?;

    rows.share(&mut bests.rows);
    columns.share(&mut bests.columns);
    Ok(bests)
}

/// Steps 2 to 6, which write the best partners of the `open` components, among `all`, into `bests`.
pub(super) fn search_open(
    context: Context,
    sets: DensePair,
    all: &Subsets,
    open: Subsets,
    purpose: Purpose,
    bests: &mut Bests,
) -> Result<()> {
    let open = screen(context, sets, all, open, purpose, bests)?;
    let open = clusters::search(context, sets, all, open, purpose, bests)?;
    multiply_open(context, sets, all, &open, bests)?;
    if purpose == Purpose::Speed
        && near_zero::needs_resolution(context, sets, all.as_slices(), open.as_slices(), bests)
    {
        open.rows.iter().for_each(|&row| bests.rows[row] = Best::NONE);
        open.columns.iter().for_each(|&column| bests.columns[column] = Best::NONE);
        return search_open(context, sets, all, open, Purpose::Resolution, bests);
    }
    near_zero::refine(context, sets, all.as_slices(), open.as_slices(), bests)
}

/// Step 6 alone, for `bests` that the product of all live components has found.
pub(super) fn finish(context: Context, sets: DensePair, mut bests: Bests) -> Result<Bests> {
    if near_zero::needs_resolution(context, sets, sets.live(), sets.live(), &bests) {
        return search(context, sets, Purpose::Resolution);
    }
    near_zero::refine(context, sets, sets.live(), sets.live(), &mut bests)?;
    Ok(bests)
}
