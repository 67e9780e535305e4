//! Best partners so close that a dot product cannot tell how close, or which is closest.

use std::array::from_fn;

use num_complex::Complex64;

use super::keys::{ByKey, reach};
use crate::error::Result;
use crate::input::{Matrix, Number, with_view};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::collect;
use crate::sets::best::{Best, RANKABLE_GAP, ROUNDING_GAP, SMALL_GAP};
use crate::sets::set::SetPair;

/// Recomputes the small gaps of `rows` from distances, and looks among `columns` for a closer
/// partner wherever rounding could have hidden one. `known` is as in [`SetPair::recall`].
pub(crate) fn refine(
    context: Context,
    sets: SetPair,
    (rows, columns): (&[usize], &[usize]),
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
        let best = sets.recall(context.backend, (row, bests[row].partner), known);
        // Of the partners tied in the dot product this is the first, so it wins any real tie.
        let is_final = best.gap <= ROUNDING_GAP || best.gap >= RANKABLE_GAP;
        if is_final { Ok(best) } else { closest(context, sets, row, best, &by_key) }
    })?;
    close.into_iter().zip(refined).for_each(|(row, best)| bests[row] = best);
    Ok(())
}

/// Whether the first close row has so many possible partners that a screen is the quicker way.
pub(crate) fn is_crowded(context: Context, sets: SetPair, bests: &[Best]) -> bool {
    let Some(row) = bests.iter().position(|best| best.gap < RANKABLE_GAP) else { return false };
    let best = sets.candidate(context.backend, row, bests[row].partner);
    let is_near = |&&column: &&usize| {
        (sets.columns.key(column) - sets.rows.key(row)).abs() <= reach(best.distance())
    };
    best.gap > ROUNDING_GAP && sets.columns.live.iter().filter(is_near).count() > 16
}

/// Whether many columns start as if they were all parallel, by a glance at a few numbers.
pub(crate) fn starts_parallel(a: Matrix, b: Matrix) -> bool {
    const ROWS: usize = 16;
    let start = |matrix: Matrix, column: usize| -> [Complex64; ROWS] {
        with_view!(matrix, |view| from_fn(|row| view[[row, column]].widen()))
    };
    let dot = |x: &[Complex64], y: &[Complex64]| -> Complex64 {
        x.iter().zip(y).map(|(x, y)| x.conj() * y).sum()
    };
    let is_parallel = |matrix: Matrix, quarter: usize| {
        let (x, y) = (start(a, 0), start(matrix, matrix.dim().1 * quarter / 4));
        dot(&x, &y).norm_sqr() > (1.0 - RANKABLE_GAP) * dot(&x, &x).re * dot(&y, &y).re
    };
    a.dim().0 >= ROWS
        && a.dim().1.min(b.dim().1) >= 32
        && (1..4).all(|quarter| is_parallel(a, quarter) && is_parallel(b, quarter))
}

fn closest(
    context: Context,
    sets: SetPair,
    row: usize,
    mut best: Best,
    by_key: &ByKey,
) -> Result<Best> {
    let (key, first) = (sets.rows.key(row), best.partner);
    let (mut below, mut above) = by_key.around(key);
    // Each closer partner narrows the stretch of keys that is left.
    loop {
        let is_within =
            |&&(other, _): &&(f64, usize)| (other - key).abs() <= reach(best.distance());
        let next = [below.next(), above.next()].map(|component| component.filter(is_within));
        if next == [None, None] {
            return Ok(best);
        }
        context.check()?;
        for &(_, column) in next.into_iter().flatten().filter(|component| component.1 != first) {
            best.offer(sets.candidate(context.backend, row, column));
        }
    }
}
