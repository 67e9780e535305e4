//! The reduction that keeps the most similar partner of every row and every column.

use std::array::from_fn;

use super::best::{Best, Bests};
use crate::error::{Error, Result};
use crate::kernel::simd::{DOUBLES, Floats, Simd, Vector, dispatch, largest, smallest};
use crate::product::reduction::{Kept, PairBlock, Reduction, Sweep};
use crate::product::similarity::{Sign, TIE};
use crate::runtime::context::Context;
use crate::tuning::BLOCK_PANELS;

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
            let mut of_columns = [simd.double(NO_SIMILARITY); BLOCK_PANELS];
            let of_columns = &mut of_columns[..block.panels()];
            for row in 0..block.at.rows.len() {
                let highest = self.highest_in_row(simd, block, row, of_columns);
                if let Some(best) = kept.rows.get_mut(row) {
                    self.update_row(simd, block, row, highest, best);
                }
            }
            for (panel, bests) in kept.columns.chunks_mut(DOUBLES).enumerate() {
                self.update_columns(simd, block, panel, of_columns[panel], bests);
            }
        });
        Ok(())
    }
}

/// Whether a partner with this similarity takes over from the `best` so far.
#[inline(always)]
fn wins(similarity: f64, best: &Best) -> bool {
    1.0 - similarity < best.gap - TIE
}

/// The numbers from 0 to 7. Places are floats here, so that vectors can select them.
#[inline(always)]
fn lane_places<S: Simd>(simd: S) -> S::F64 {
    simd.doubles(from_fn(|lane| lane as f64))
}

impl Maxima {
    /// The highest similarity in a row. On the way, it raises the highest `of_columns`.
    #[inline(always)]
    fn highest_in_row<S: Simd>(
        &self,
        simd: S,
        block: &PairBlock,
        row: usize,
        of_columns: &mut [S::F64],
    ) -> f64 {
        let (last, lowest) = (block.panels() - 1, simd.double(NO_SIMILARITY));
        let lanes_in_use = simd.double(block.panel_columns(last).len() as f64);
        let similarities = block.similarities(simd, self.sign, row, last);
        let mut highest = lane_places(simd).if_less(lanes_in_use, similarities, lowest);
        of_columns[last] = of_columns[last].max(highest);
        for (panel, of_panel) in of_columns[..last].iter_mut().enumerate() {
            let similarities = block.similarities(simd, self.sign, row, panel);
            highest = highest.max(similarities);
            *of_panel = of_panel.max(similarities);
        }
        largest(highest.lanes())
    }

    #[inline(always)]
    fn update_row<S: Simd>(
        &self,
        simd: S,
        block: &PairBlock,
        row: usize,
        highest: f64,
        best: &mut Best,
    ) {
        if !wins(highest, best) {
            return;
        }
        // Going backwards leaves the first tied place in each lane, with no branch to mispredict.
        let (tied, mut firsts) = (simd.double(highest - TIE), simd.double(f64::INFINITY));
        let mut places = lane_places(simd) + simd.double((block.panels() * DOUBLES) as f64);
        for panel in (0..block.panels()).rev() {
            places = places - simd.double(DOUBLES as f64);
            firsts = block.similarities(simd, self.sign, row, panel).if_less(tied, firsts, places);
        }
        let first = smallest(firsts.lanes()) as usize;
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
        highest: S::F64,
        bests: &mut [Best],
    ) {
        let (rows, of_lanes) = (block.at.rows, highest.lanes());
        if !bests.iter().zip(of_lanes).any(|(best, highest)| wins(highest, best)) {
            return;
        }
        let (tied, mut firsts) = (highest - simd.double(TIE), simd.double(f64::INFINITY));
        let mut place = simd.double(rows.len() as f64);
        for row in (0..rows.len()).rev() {
            place = place - simd.double(1.0);
            firsts = block.similarities(simd, self.sign, row, panel).if_less(tied, firsts, place);
        }
        for (lane, (best, first)) in bests.iter_mut().zip(firsts.lanes()).enumerate() {
            let first = first as usize;
            if let Some(&partner) = rows.get(first).filter(|_| wins(of_lanes[lane], best)) {
                let correlation = block.correlation(first, panel * DOUBLES + lane);
                *best = Best { partner, gap: 1.0 - self.sign.similarity(correlation) };
            }
        }
    }
}
