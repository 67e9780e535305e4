//! Best partners so close that a dot product cannot tell how close, or which is closest.

use super::keys::{ByKey, reach};
use crate::error::Result;
use crate::product::dense::pair::DensePair;
use crate::product::similarity::{RANKABLE_GAP, ROUNDING_GAP, SMALL_GAP};
use crate::reduce::best::{Best, Bests};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::collect;
use crate::tuning::{MOST_PAIR_BY_PAIR, UNRANKED_SAMPLE};

/// Looking for an interrupt takes as long as comparing a short pair, so it is not done for each.
const STEPS_BETWEEN_CHECKS: usize = 64;

/// Some rows and some columns.
type Sides<'a> = (&'a [usize], &'a [usize]);

/// Recomputes the small gaps of the `open` components from distances, and looks among `all` for a
/// closer partner wherever rounding could have hidden one.
pub(crate) fn refine(
    context: Context,
    sets: DensePair,
    all: Sides,
    open: Sides,
    bests: &mut Bests,
) -> Result<()> {
    refine_rows(context, sets, (open.0, all.1), &[], &mut bests.rows)?;
    refine_rows(context, sets.flipped(), (open.1, all.0), &bests.rows, &mut bests.columns)
}

/// [`refine`], for one side. `known` is as in [`Best::recall`].
fn refine_rows(
    context: Context,
    sets: DensePair,
    (rows, columns): Sides,
    known: &[Best],
    bests: &mut [Best],
) -> Result<()> {
    let close = collect(rows.iter().copied().filter(|&row| bests[row].gap < SMALL_GAP))?;
    if close.is_empty() {
        return Ok(());
    }
    context.note(Stage::NearZero);
    let by_key = ByKey::new(sets.columns, columns)?;
    let refined = context.map(&close, 2.0 * sets.gap_nanoseconds(), |(): &mut (), &row| {
        let best = Best::recall(context.backend, sets, (row, bests[row].partner), known);
        if is_final(best) { Ok(best) } else { closest(context, sets, row, best, &by_key) }
    })?;
    close.into_iter().zip(refined).for_each(|(row, best)| bests[row] = best);
    Ok(())
}

/// Whether the product's choice stands. Of the partners that it cannot tell apart it takes the
/// first, which wins any real tie.
fn is_final(best: Best) -> bool {
    best.gap <= ROUNDING_GAP || best.gap >= RANKABLE_GAP
}

/// Whether [`refine`] would compare so many pairs that a screen is the quicker way to rank them.
pub(crate) fn needs_resolution(
    context: Context,
    sets: DensePair,
    all: Sides,
    open: Sides,
    bests: &Bests,
) -> bool {
    let comparisons = |sets: DensePair, (rows, columns): Sides, bests: &[Best]| {
        let close = || rows.iter().copied().filter(|&row| bests[row].gap < RANKABLE_GAP);
        let step = close().count().div_ceil(UNRANKED_SAMPLE).max(1);
        let of_row = |row: usize| {
            let best = Best::candidate(context.backend, sets, row, bests[row].partner);
            let is_near = |&&column: &&usize| {
                (sets.columns.key(column) - sets.rows.key(row)).abs() <= reach(best.distance())
            };
            if is_final(best) { 0 } else { columns.iter().filter(is_near).count() }
        };
        step * close().step_by(step).map(of_row).sum::<usize>()
    };
    let comparisons = comparisons(sets, (open.0, all.1), &bests.rows)
        + comparisons(sets.flipped(), (open.1, all.0), &bests.columns);
    let is_needed =
        sets.can_screen() && comparisons > (all.0.len() + all.1.len()) * MOST_PAIR_BY_PAIR;
    if is_needed {
        context.note(Stage::Resolution);
    }
    is_needed
}

fn closest(
    context: Context,
    sets: DensePair,
    row: usize,
    mut best: Best,
    by_key: &ByKey,
) -> Result<Best> {
    let (key, first) = (sets.rows.key(row), best.partner);
    let (mut below, mut above) = by_key.around(key);
    // Each closer partner narrows the stretch of keys that is left.
    for step in 1usize.. {
        let is_within =
            |&&(other, _): &&(f64, usize)| (other - key).abs() <= reach(best.distance());
        let next = [below.next(), above.next()].map(|component| component.filter(is_within));
        if next == [None, None] {
            break;
        }
        if step.is_multiple_of(STEPS_BETWEEN_CHECKS) {
            context.check()?;
        }
        for &(_, column) in next.into_iter().flatten().filter(|component| component.1 != first) {
            best.offer(Best::candidate(context.backend, sets, row, column));
        }
    }
    Ok(best)
}
