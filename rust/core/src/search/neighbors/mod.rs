//! Several partners for each component: the best few, or all above a threshold.

#[cfg(test)]
mod tests;

use super::intervals;
use super::screen::choice::{Screening, screen_for_neighbors};
use super::subsets::Subsets;
use crate::error::Result;
use crate::product::dense::pair::DensePair;
use crate::product::screen::precision::Precision;
use crate::product::screen::sample::sample_first;
use crate::product::{Product, Shortcut};
use crate::reduce::partner_lists::PartnerLists;
use crate::reduce::partners::{Query, Ranked, find_partners};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, reserve};
use crate::tuning::{MOST_PAIRS_UNCHECKED, SAMPLE};

/// The partners of each row, by its index in its set, and the best first. `limits` is empty, or has
/// for each row a gap beyond which it needs no partner, though it may get some.
pub(crate) fn neighbors(
    context: Context,
    product: Product,
    query: Query,
    limits: &[f64],
) -> Result<PartnerLists> {
    let mut found = collect((0..product.rows.count()).map(|_| Vec::new()))?;
    if product.rows.live.is_empty() || product.columns.live.is_empty() {
        return PartnerLists::of(found);
    }
    check_room(context, product, query)?;
    let mut open = collect(product.rows.live.iter().copied())?;
    let shortcut =
        if product.is_cheap(context) { Shortcut::None } else { product.shortcut(context)? };
    match shortcut {
        Shortcut::Subsets(sets) => open = screen_rows(context, sets, query, limits, &mut found)?,
        Shortcut::Intervals(screen) => {
            if let Some([partners, _]) =
                intervals::search(context, product, screen, query, [&open, &[]])?
            {
                open.drain(..).zip(partners).for_each(|(row, partners)| found[row] = partners);
            }
        }
        Shortcut::None => {}
    }
    // The product of a whole set with itself takes each pair only once, which may be less work.
    if query.is_one_set && 2 * open.len() > product.rows.live.len() {
        open = collect(product.rows.live.iter().copied())?;
    }
    if open.is_empty() {
        return PartnerLists::of(found);
    }
    find_partners(context, product, &open, query)?.placed_among(found, &open)
}

/// Fills `found` for the rows whose partners a screen can prove, and returns the others in ascending
/// order.
fn screen_rows(
    context: Context,
    sets: DensePair,
    query: Query,
    limits: &[f64],
    found: &mut [Vec<Ranked>],
) -> Result<Vec<usize>> {
    let mut open = Subsets::copy_of(sets.live())?;
    // Sets are often sorted. In random order, cutoffs rise early wherever the best partners are.
    for side in [&mut open.rows, &mut open.columns] {
        fastrand::Rng::with_seed(0).shuffle(side);
    }
    for precision in Precision::COARSEST_FIRST {
        let Some(Screening { quantised, prefix }) =
            screen_for_neighbors(context, sets, &open, query, limits, precision)?
        else {
            continue;
        };
        context.note(precision.stage());
        if prefix.is_some() {
            context.note(Stage::Prefix);
        }
        let outcomes = quantised.neighbors(context, &quantised.rows, query, limits, prefix)?;
        let mut unproved = Vec::new();
        reserve(&mut unproved, outcomes.len())?;
        for (&row, outcome) in quantised.rows.components.iter().zip(outcomes) {
            if outcome.is_proved { found[row] = outcome.found } else { unproved.push(row) }
        }
        context.explain(format_args!("left {} rows open", unproved.len()));
        unproved.sort_unstable();
        open.rows = unproved;
    }
    open.rows.sort_unstable();
    Ok(open.rows)
}

/// Fails at once if the result is unlikely to fit. The system would grant its many small lists one
/// by one, and then kill the process.
fn check_room(context: Context, product: Product, query: Query) -> Result<()> {
    /// The lists, the result, and a caller's copy of that.
    type PerPair = [Ranked; 4];
    let (rows, columns) = (&product.rows.live, &product.columns.live);
    let mut each = query.count.min(columns.len());
    if rows.len().saturating_mul(each) <= MOST_PAIRS_UNCHECKED {
        return Ok(());
    }
    if query.has_threshold() {
        let sample = &mut sample_first(rows)?[..rows.len().min(SAMPLE)];
        sample.sort_unstable();
        let partners = find_partners(context.without_progress(), product, sample, query)?;
        each = partners.iter().map(<[Ranked]>::len).sum::<usize>() / sample.len();
    }
    reserve(&mut Vec::<PerPair>::new(), rows.len().saturating_mul(each))
}
