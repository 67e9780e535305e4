//! Several partners of each row, from the whole `f64` product.

use crate::error::Result;
use crate::kernel::block::Block;
use crate::kernel::simd::DOUBLES;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, reserve};
use crate::search::Query;
use crate::search::rescore::{Ranked, rank};
use crate::sets::best::{Best, RANKABLE_GAP, ROUNDING_GAP, SMALL_GAP, TIE};
use crate::sets::packed::{Packed, Strip, product_nanoseconds, strip_height};
use crate::sets::set::SetPair;

/// The partners that `query` asks for, of each of `rows` among the live columns.
pub(crate) fn dense_neighbors(
    context: Context,
    sets: SetPair,
    rows: &[usize],
    query: Query,
) -> Result<Vec<Vec<Ranked>>> {
    context.note(Stage::Dense);
    let columns = &sets.columns.live;
    let packed = Packed::columns(context, sets.columns, columns)?;
    let mut found = collect(rows.iter().map(|_| Vec::new()))?;
    let height = strip_height(sets.rows, rows.len());
    let work = product_nanoseconds(context.backend, sets.rows, rows.len(), columns.len());
    let strips = rows.chunks(height).zip(found.chunks_mut(height));
    context.for_work(work).for_each(strips, |strip: &mut Strip, (rows, found)| {
        strip.load(context, sets.rows, rows)?;
        let mut lists = collect(found.iter_mut().map(|partners| Partners::new(partners, query)))?;
        for panels in packed.blocks() {
            let first = panels.start * DOUBLES;
            let block = strip.correlate(context, &packed, panels)?;
            for (panel, columns) in block.panels().zip(columns[first..].chunks(DOUBLES)) {
                for (at, (&row, list)) in rows.iter().zip(&mut lists).enumerate() {
                    for (lane, &partner) in columns.iter().enumerate() {
                        let correlation = Block::entry(panel, at, lane, packed.complex);
                        let mut gap = 1.0 - sets.sign.similarity(correlation);
                        if gap > list.limit || query.is_one_set && partner == row {
                            continue;
                        } else if gap < SMALL_GAP {
                            gap = sets.gap(context.backend, row, partner);
                        }
                        list.offer(Ranked { best: Best { partner, gap }, correlation })?;
                    }
                }
            }
        }
        lists.iter_mut().for_each(|list| list.trim());
        context.advance((rows.len() * columns.len()) as f64 / sets.pairs())
    })?;
    Ok(found)
}

/// One row's partners so far. They arrive by ascending index, so a later one loses any tie.
struct Partners<'a> {
    found: &'a mut Vec<Ranked>,
    query: Query,
    /// A pair whose gap in the product is larger than this is not wanted.
    limit: f64,
}

impl<'a> Partners<'a> {
    fn new(found: &'a mut Vec<Ranked>, query: Query) -> Self {
        Self { found, query, limit: query.largest_gap + Self::ROUNDING }
    }

    /// More than the product's error in a gap.
    const ROUNDING: f64 = 1e-13;

    fn offer(&mut self, partner: Ranked) -> Result<()> {
        if partner.best.gap <= self.query.largest_gap {
            reserve(self.found, 1)?;
            self.found.push(partner);
            if self.found.len() / 2 > self.query.count {
                self.trim();
            }
        }
        Ok(())
    }

    fn trim(&mut self) {
        rank(self.found, self.query.count);
        if let Some(last) = self.found.get(self.query.count - 1) {
            self.limit = match last.best.gap {
                // Nothing beats a copy.
                ..=ROUNDING_GAP => f64::NEG_INFINITY,
                // The product cannot rank these, so each that may be closer is computed exactly.
                gap @ ..RANKABLE_GAP => gap + Self::ROUNDING,
                gap => gap - TIE / 2.0,
            };
        }
    }
}
