//! The reduction that keeps the most similar partner of every row and every column.

use std::array::from_fn;

use super::best::{Best, Bests};
use crate::error::{Error, Result};
use crate::kernel::simd::{DOUBLES, Floats, Simd, Vector, dispatch, largest};
use crate::product::reduction::{Kept, PairBlock, Reduction, Sweep};
use crate::product::similarity::{Sign, TIE};
use crate::runtime::context::Context;

/// Lower than any similarity.
const NO_SIMILARITY: f64 = -2.0;

/// The best partner of each of `rows` among `columns`, and the reverse, in the order of those lists.
/// `reduce` must run the sweep that it is given. The gaps are right only to rounding, so the small
/// ones have lost their digits.
pub(crate) fn find_maxima(
    sign: Sign,
    rows: &[usize],
    columns: &[usize],
    reduce: impl FnOnce(&Maxima, Sweep<Best>) -> Result<()>,
) -> Result<Bests> {
    let mut bests = Bests::none(rows.len(), columns.len())?;
    if rows.is_empty() || columns.is_empty() {
        return Ok(bests);
    }
    let kept = Kept { rows: &mut bests.rows, columns: &mut bests.columns };
    reduce(&Maxima { sign }, Sweep::new(rows, columns, kept))?;
    // Only a NaN leaves a component without a partner, and there was none when it was measured.
    let has_all = bests.rows.iter().chain(&bests.columns).all(Best::is_some);
    if has_all { Ok(bests) } else { Err(Error::InputChanged) }
}

/// Of the partners that are tied with the best of a block, it takes the first. A later block takes
/// over only if it wins by more than a [`TIE`].
pub(crate) struct Maxima {
    sign: Sign,
}

impl Reduction for Maxima {
    type Kept = Best;

    fn take(&self, context: Context, block: &PairBlock, kept: Kept<Best>) -> Result<()> {
        dispatch!(context.backend, |simd| {
            for (row, best) in kept.rows.iter_mut().enumerate() {
                self.update_row(simd, block, row, best);
            }
            for (panel, bests) in kept.columns.chunks_mut(DOUBLES).enumerate() {
                self.update_columns(simd, block, panel, bests);
            }
        });
        Ok(())
    }
}

impl Maxima {
    #[inline(always)]
    fn update_row<S: Simd>(&self, simd: S, block: &PairBlock, row: usize, best: &mut Best) {
        let last = block.panels() - 1;
        let lanes_in_use = simd.double(block.panel_columns(last).len() as f64);
        let mut highest = simd.doubles(from_fn(|lane| lane as f64)).if_less(
            lanes_in_use,
            block.similarities(simd, self.sign, row, last),
            simd.double(NO_SIMILARITY),
        );
        for panel in 0..last {
            highest = highest.max(block.similarities(simd, self.sign, row, panel));
        }
        let highest = largest(highest.lanes());
        if 1.0 - highest >= best.gap - TIE {
            return;
        }
        // This loop has no early exit, which the CPU would mispredict.
        let (tied, mut first) = (simd.double(highest - TIE), usize::MAX);
        for panel in (0..=last).rev() {
            let mask = block.similarities(simd, self.sign, row, panel).at_least(tied);
            let place = panel * DOUBLES + mask.trailing_zeros() as usize;
            first = if mask != 0 { place } else { first };
        }
        if let Some(&partner) = block.at.columns.get(first) {
            *best =
                Best { partner, gap: 1.0 - self.sign.similarity(block.correlation(row, first)) };
        }
    }

    #[inline(always)]
    fn update_columns<S: Simd>(
        &self,
        simd: S,
        block: &PairBlock,
        panel: usize,
        bests: &mut [Best],
    ) {
        let rows = block.at.rows;
        let mut highest = simd.double(NO_SIMILARITY);
        for row in 0..rows.len() {
            highest = highest.max(block.similarities(simd, self.sign, row, panel));
        }
        let gaps = (simd.double(1.0) - highest).lanes();
        let wins = |lane: usize, best: &Best| gaps[lane] < best.gap - TIE;
        if !bests.iter().enumerate().any(|(lane, best)| wins(lane, best)) {
            return;
        }
        // A place is a float here, so that vectors can select it.
        let (tied, mut firsts) = (highest - simd.double(TIE), simd.double(f64::INFINITY));
        let mut place = simd.double(0.0);
        for row in 0..rows.len() {
            let similarities = block.similarities(simd, self.sign, row, panel);
            firsts = firsts.min(similarities.if_less(tied, simd.double(f64::INFINITY), place));
            place = place + simd.double(1.0);
        }
        for ((lane, best), first) in bests.iter_mut().enumerate().zip(firsts.lanes()) {
            if let Some(&partner) = rows.get(first as usize).filter(|_| wins(lane, best)) {
                let correlation = block.correlation(first as usize, panel * DOUBLES + lane);
                *best = Best { partner, gap: 1.0 - self.sign.similarity(correlation) };
            }
        }
    }
}
