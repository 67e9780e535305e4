//! Searching long and sparse sets, whose products come one row of similarities at a time.
//!
//! A long set's product is stored, as it is smaller than the set. A sparse set's is computed row by
//! row, and skips most of the pairs that have no non-zero in common.

mod intervals;
mod rescore;
mod sparse;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use intervals::Intervals;
use num_complex::Complex64;

use super::collect::partners::Partners;
use super::rescore::Ranked;
use super::screen::quantise::Precision;
use super::{Query, plan};
use crate::error::Result;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, reserve};
use crate::sets::best::{Best, Compared, SMALL_GAP, Sign};
use crate::sets::long::pairs::compare_pairs;
use crate::sets::long::product::LongProduct;
use crate::sets::set::SetPair;
use crate::sets::sparse::product::{GROUP, SparseProduct};

/// Takes the partners of one component.
pub(crate) trait RowSink: Send {
    /// Whether it may want a partner that has this price, and this gap up to rounding. It must want
    /// none with a larger gap or a lower price if not, and none whose price is minus infinity.
    fn wants(&self, gap: f64, price: f64) -> bool;

    fn offer(&mut self, context: Context, partner: usize, pair: Compared) -> Result<()>;
}

/// What to scan.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    /// Whether the `components` are of the second set, and their partners of the first.
    pub is_flipped: bool,
    pub components: &'a [usize],
    /// One for each partner, padded to whole groups.
    pub prices: &'a [[f64; GROUP]],
    /// Whether each starts at a different partner, so that tied ones do not all take the same.
    /// Otherwise partners come in ascending order.
    pub spreads: bool,
}

/// `prices` by component of a set of `count`, with minus infinity for the others.
pub(crate) fn padded_prices(
    count: usize,
    prices: impl Iterator<Item = (usize, f64)>,
) -> Result<Vec<[f64; GROUP]>> {
    let mut padded = filled([f64::NEG_INFINITY; GROUP], count.div_ceil(GROUP))?;
    prices.for_each(|(at, price)| padded.as_flattened_mut()[at] = price);
    Ok(padded)
}

/// The product of two long or two sparse sets.
pub(crate) struct Product<'a> {
    sets: SetPair<'a>,
    pub precision: Option<Precision>,
    values: Values<'a>,
}

/// Some pairs in ascending order, and all about each.
type Close = (Vec<(usize, usize)>, Vec<Compared>);

enum Values<'a> {
    /// For each direction, once it is needed.
    Sparse(Box<[OnceLock<SparseProduct<'a>>; 2]>),
    /// With the pairs that are so close that the product has lost their digits.
    Exact(LongProduct, Close),
    /// Each pair is offered as the most similar that it could be.
    Screened(Intervals),
}

impl<'a> Product<'a> {
    /// Only real long sets can have a `precision`.
    pub fn new(context: Context, sets: SetPair<'a>, precision: Option<Precision>) -> Result<Self> {
        let values = match precision {
            _ if sets.rows.is_sparse() => Values::Sparse(Default::default()),
            Some(precision) => Values::Screened(Intervals::new(context, sets, precision)?),
            None => {
                let product = LongProduct::new(context.phase(0.0, 0.9), sets)?;
                let close = close_pairs(context.phase(0.9, 1.0), sets, &product)?;
                Values::Exact(product, close)
            }
        };
        Ok(Self { sets, precision, values })
    }

    /// Offers each of the `sinks` the partners of its row.
    pub fn scan(&self, context: Context, rows: Rows, sinks: &mut [impl RowSink]) -> Result<()> {
        let sets = if rows.is_flipped { self.sets.flipped() } else { self.sets };
        let turned = |own, partner| if rows.is_flipped { (partner, own) } else { (own, partner) };
        match &self.values {
            Values::Sparse(products) => {
                let slot = &products[usize::from(rows.is_flipped)];
                if slot.get().is_none() {
                    let _ = slot.set(SparseProduct::new(context, sets)?);
                }
                sparse::scan(context, slot.get().expect("it was just made"), rows, sinks)
            }
            Values::Exact(product, (pairs, close)) => {
                scan_stored(context, sets, rows, sinks, |own, partner| {
                    let (row, column) = turned(own, partner);
                    let pair = Compared::rough(product.correlation(row, column));
                    let pair = if pair.gap < SMALL_GAP {
                        close[pairs.partition_point(|&own| own < (row, column))]
                    } else {
                        pair
                    };
                    Compared {
                        correlation: if rows.is_flipped {
                            pair.correlation.conj()
                        } else {
                            pair.correlation
                        },
                        ..pair
                    }
                })
            }
            Values::Screened(intervals) => {
                scan_stored(context, sets, rows, sinks, |own, partner| {
                    let (centre, margin) = intervals.of(turned(own, partner));
                    let top = if sets.sign == Sign::Kept { centre } else { centre.abs() } + margin;
                    Compared::rough(Complex64::from(f64::from(top).min(1.0)))
                })
            }
        }
    }
}

fn close_pairs(context: Context, sets: SetPair, product: &LongProduct) -> Result<Close> {
    let mut pairs = Vec::new();
    for &row in &sets.rows.live {
        context.check()?;
        let is_close =
            |&&column: &&usize| Compared::rough(product.correlation(row, column)).gap < SMALL_GAP;
        for &column in sets.columns.live.iter().filter(is_close) {
            reserve(&mut pairs, 1)?;
            pairs.push((row, column));
        }
    }
    let compared = compare_pairs(context, sets, &pairs)?;
    Ok((pairs, compared))
}

fn scan_stored<S: RowSink>(
    context: Context,
    sets: SetPair,
    rows: Rows,
    sinks: &mut [S],
    compare: impl Fn(usize, usize) -> Compared + Sync,
) -> Result<()> {
    let prices = &rows.prices.as_flattened()[..sets.columns.count()];
    let context = context.for_work(3.0 * sinks.len() as f64 * prices.len() as f64);
    context.for_each(
        rows.components.chunks(16).zip(sinks.chunks_mut(16)),
        |(): &mut (), (components, sinks)| {
            for (&own, sink) in components.iter().zip(sinks) {
                let first = rows.first_partner(own, prices.len());
                for partner in (first..prices.len()).chain(0..first) {
                    let pair = compare(own, partner);
                    if sink.wants(1.0 - sets.sign.similarity(pair.correlation), prices[partner]) {
                        sink.offer(context, partner, pair)?;
                    }
                }
            }
            Ok(())
        },
    )
}

impl Rows<'_> {
    /// Where among `count` the scan of a `component` starts.
    fn first_partner(&self, component: usize, count: usize) -> usize {
        if self.spreads { fastrand::Rng::with_seed(component as u64).usize(..count) } else { 0 }
    }
}

/// The partners that `query` asks for, of these live rows and of these live columns.
pub(crate) fn neighbors(
    context: Context,
    sets: SetPair,
    query: Query,
    wanted: [&[usize]; 2],
) -> Result<[Vec<Vec<Ranked>>; 2]> {
    let mut context = context.phase(0.1, 1.0);
    for precision in
        plan::long_precisions(context, sets).into_iter().filter(|_| sets.rows.is_long())
    {
        let intervals = Intervals::new(context.phase(0.0, 0.7), sets, precision)?;
        context = context.phase(0.7, 1.0);
        let most = plan::most_long_candidates(sets, precision);
        if let Some(found) = rescore::neighbors(context, sets, &intervals, (query, most), wanted)? {
            return Ok(found);
        }
    }
    let mut product = Product::new(context, sets, None)?;
    let share = if wanted[1].is_empty() { 1.0 } else { 0.5 };
    let mut side = |side: usize| {
        let others = [sets.columns, sets.rows][side];
        let prices = padded_prices(others.count(), others.live.iter().map(|&at| (at, 0.0)))?;
        let sink = |&own: &usize| Neighbors {
            partners: Partners::new(query),
            sign: sets.sign,
            itself: query.is_one_set.then_some(own),
        };
        let mut sinks = collect(wanted[side].iter().map(sink))?;
        let rows = Rows {
            is_flipped: side == 1,
            components: wanted[side],
            prices: &prices,
            spreads: false,
        };
        if !sinks.is_empty() {
            let context = context.phase(side as f32 * share, (side + 1) as f32 * share);
            product.scan(context, rows, &mut sinks)?;
        }
        if let Values::Sparse(directions) = &mut product.values {
            // So that only one takes memory at a time.
            directions[side].take();
        }
        sinks.iter_mut().for_each(|sink| sink.partners.trim());
        collect(sinks.into_iter().map(|sink| sink.partners.found))
    };
    Ok([side(0)?, side(1)?])
}

struct Neighbors {
    partners: Partners,
    sign: Sign,
    /// The component, if it is not to be its own partner.
    itself: Option<usize>,
}

impl RowSink for Neighbors {
    #[inline(always)]
    fn wants(&self, gap: f64, price: f64) -> bool {
        gap - price < self.partners.limit
    }

    fn offer(&mut self, _: Context, partner: usize, pair: Compared) -> Result<()> {
        if self.itself == Some(partner) {
            return Ok(());
        }
        self.partners.offer(Best { partner, gap: pair.gap_under(self.sign) }, pair.correlation)
    }
}
