//! Best partners so close that a dot product cannot tell how close, or which is closest.

use std::array::from_fn;

use num_complex::Complex64;

use super::keys::{ByKey, reach};
use crate::context::{Context, Stage};
use crate::correlate::{Best, ROUNDING_GAP, SMALL_GAP, Sides, TELLING_GAP};
use crate::error::Result;
use crate::input::{Matrix, Number, with_view};
use crate::memory::collect;

/// Recomputes the small gaps of `rows` from distances, and looks among `columns` for a closer
/// partner wherever rounding could have hidden one. `known` is as in [`Sides::recall`].
pub(super) fn refine(
    context: Context,
    sides: Sides,
    (rows, columns): (&[usize], &[usize]),
    known: &[Best],
    bests: &mut [Best],
) -> Result<()> {
    let close = collect(rows.iter().copied().filter(|&row| bests[row].gap < SMALL_GAP))?;
    if close.is_empty() {
        return Ok(());
    }
    context.note(Stage::Close);
    let by_key = ByKey::new(sides.columns, columns)?;
    let refined = context.map(&close, 2.0 * sides.gap_nanoseconds(), |(): &mut (), &row| {
        let best = sides.recall(context.backend, (row, bests[row].partner), known);
        // Of the partners tied in the dot product this is the first, so it wins any real tie.
        let is_final = best.gap <= ROUNDING_GAP || best.gap >= TELLING_GAP;
        if is_final { Ok(best) } else { closest(context, sides, row, best, &by_key) }
    })?;
    close.into_iter().zip(refined).for_each(|(row, best)| bests[row] = best);
    Ok(())
}

/// Whether the first close row has so many possible partners that a screen is the quicker way.
pub(super) fn is_crowded(context: Context, sides: Sides, bests: &[Best]) -> bool {
    let Some(row) = bests.iter().position(|best| best.gap < TELLING_GAP) else { return false };
    let best = sides.candidate(context.backend, row, bests[row].partner);
    let is_near = |&&column: &&usize| {
        (sides.columns.key(column) - sides.rows.key(row)).abs() <= reach(best.distance())
    };
    best.gap > ROUNDING_GAP && sides.columns.live.iter().filter(is_near).count() > 16
}

/// Whether many columns start as if they were all parallel, by a glance at a few numbers.
pub(super) fn starts_parallel(a: Matrix, b: Matrix) -> bool {
    const ROWS: usize = 16;
    let start = |matrix: Matrix, column: usize| -> [Complex64; ROWS] {
        with_view!(matrix, |view| from_fn(|row| view[[row, column]].widen()))
    };
    let dot = |x: &[Complex64], y: &[Complex64]| -> Complex64 {
        x.iter().zip(y).map(|(x, y)| x.conj() * y).sum()
    };
    let is_parallel = |matrix: Matrix, quarter: usize| {
        let (x, y) = (start(a, 0), start(matrix, matrix.dim().1 * quarter / 4));
        dot(&x, &y).norm_sqr() > (1.0 - TELLING_GAP) * dot(&x, &x).re * dot(&y, &y).re
    };
    a.dim().0 >= ROWS
        && a.dim().1.min(b.dim().1) >= 32
        && (1..4).all(|quarter| is_parallel(a, quarter) && is_parallel(b, quarter))
}

fn closest(
    context: Context,
    sides: Sides,
    row: usize,
    mut best: Best,
    by_key: &ByKey,
) -> Result<Best> {
    let (key, first) = (sides.rows.key(row), best.partner);
    let (mut below, mut above) = by_key.around(key);
    // Each closer partner narrows the stretch of keys that is left.
    loop {
        let is_within =
            |&&(other, _): &&(f64, usize)| (other - key).abs() <= reach(best.distance());
        let next = [below.next(), above.next()].map(|line| line.filter(is_within));
        if next == [None, None] {
            return Ok(best);
        }
        context.check()?;
        for &(_, column) in next.into_iter().flatten().filter(|line| line.1 != first) {
            best.offer(sides.candidate(context.backend, row, column));
        }
    }
}
