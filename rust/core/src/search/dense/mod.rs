//! Best partners from the whole `f64` product, which is never stored.

pub(crate) mod maxima;
pub(crate) mod neighbors;

use super::dense::maxima::Maxima;
use crate::error::Result;
use crate::kernel::simd::dispatch;
use crate::runtime::context::{Context, Stage};
use crate::sets::best::{Best, Bests, Sign, TIE};
use crate::sets::packed::{Packed, Strip, product_nanoseconds, strip_height};
use crate::sets::set::{Set, SetPair};

/// The best partner of each of `rows` among `columns`, and the reverse. Both lists ascend.
/// The gaps are right only to rounding: small ones have lost their digits.
pub(crate) fn dense_bests(
    context: Context,
    sets: SetPair,
    rows: &[usize],
    columns: &[usize],
) -> Result<Bests> {
    if rows.is_empty() || columns.is_empty() {
        return Bests::none(rows.len(), columns.len());
    }
    let shape = (rows.len(), columns.len());
    // Only the columns are packed whole, so they should be the smaller side.
    if shape.0 < shape.1 {
        return dense_bests(context, sets.flipped(), columns, rows).map(Bests::flipped);
    }
    context.note(Stage::Dense);
    let packed = Packed::columns(context, sets.columns, columns)?;
    let search_strip = |sweep: &mut Sweep, rows: &[usize]| {
        sweep.load(context, sets.rows, rows)?;
        context.advance((rows.len() * columns.len()) as f64 / sets.pairs())?;
        sweep.run(context, sets.sign, rows, (&packed, columns))
    };

    let mut bests = Bests::none(rows.len(), columns.len())?;
    let mut next_rows = bests.rows.iter_mut();
    let merge = |strip: Bests| {
        strip.rows.into_iter().zip(&mut next_rows).for_each(|(best, slot)| *slot = best);
        for (best, other) in bests.columns.iter_mut().zip(strip.columns) {
            best.offer_within(other, TIE);
        }
    };
    let height = strip_height(sets.rows, rows.len());
    let context =
        context.for_work(product_nanoseconds(context.backend, sets.rows, shape.0, shape.1));
    context.fold_in_order(rows.chunks(height), search_strip, merge)?;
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
        let among =
            |components: &[usize], best: Best| Best { partner: components[best.partner], ..best };
        let mut found = Bests::none(rows.len(), columns.len())?;
        dispatch!(context.backend, |simd| for (at, best) in found.rows.iter_mut().enumerate() {
            *best = among(columns, maxima.of_row(simd, at));
        });
        for (at, best) in found.columns.iter_mut().enumerate() {
            *best = among(rows, maxima.of_column(at));
        }
        Ok(found)
    }
}
