//! Best partners from the whole `f64` product, which is never stored.

use super::best::{Best, Bests, Sign, TIE};
use super::maxima::Maxima;
use super::packed::{Packed, Strip, product_nanoseconds, strip_height};
use super::set::{Set, Sides};
use crate::context::{Context, Stage};
use crate::error::Result;
use crate::memory::collect;
use crate::simd::dispatch;

/// The best partner of each of `rows` among `columns`, and the reverse. Both lists ascend.
/// The gaps are right only to rounding: small ones have lost their digits.
pub(crate) fn dense_bests(
    context: Context,
    sides: Sides,
    rows: &[usize],
    columns: &[usize],
) -> Result<Bests> {
    if rows.is_empty() || columns.is_empty() {
        return Bests::none(rows.len(), columns.len());
    }
    // Only the column side is packed whole, so it should be the smaller.
    if rows.len() < columns.len() {
        return dense_bests(context, sides.flipped(), columns, rows).map(Bests::flipped);
    }
    context.note(Stage::Dense);
    let packed = Packed::columns(context.aside(), sides.columns, columns)?;
    let search_strip = |sweep: &mut Sweep, rows: &[usize]| {
        sweep.load(context, sides.rows, rows)?;
        sweep.run(context, sides.sign, rows, (&packed, columns))
    };

    let mut bests = Bests::none(rows.len(), columns.len())?;
    let mut next_rows = bests.rows.iter_mut();
    let merge = |strip: Bests| {
        strip.rows.into_iter().zip(&mut next_rows).for_each(|(best, slot)| *slot = best);
        for (best, other) in bests.columns.iter_mut().zip(strip.columns) {
            best.offer_within(other, TIE);
        }
    };
    let strips = rows.chunks(strip_height(sides.rows, rows.len()));
    let work = product_nanoseconds(context.backend, sides.rows, rows.len(), columns.len());
    context.for_work(work).fold_in_order(strips, search_strip, merge)?;
    Ok(bests)
}

/// One strip of rows, and its maxima as it passes over packed columns.
#[derive(Default)]
pub(crate) struct Sweep {
    strip: Strip,
    maxima: Maxima,
}

impl Sweep {
    pub fn load(&mut self, context: Context, set: &Set, rows: &[usize]) -> Result<()> {
        self.strip.load(context, set, rows)
    }

    /// The best partners of the loaded `rows` and of the packed `columns`, in their order.
    pub fn run(
        &mut self,
        context: Context,
        sign: Sign,
        rows: &[usize],
        (packed, columns): (&Packed, &[usize]),
    ) -> Result<Bests> {
        let Self { strip, maxima } = self;
        maxima.reset((rows.len(), columns.len()), sign, packed.complex)?;
        for panels in packed.blocks() {
            maxima.first_panel = panels.start;
            dispatch!(context.backend, |simd| strip.feed(simd, context, packed, panels, maxima))?;
        }
        let among = |lines: &[usize], best: Best| Best { partner: lines[best.partner], ..best };
        Ok(Bests {
            rows: collect((0..rows.len()).map(|at| among(columns, maxima.of_row(at))))?,
            columns: collect((0..columns.len()).map(|at| among(rows, maxima.of_column(at))))?,
        })
    }
}
