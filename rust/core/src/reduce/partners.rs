//! The reduction that keeps several partners of each row: the best few, or all above a threshold.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};
use num_complex::Complex64;

use super::best::Best;
use super::partner_lists::{PartnerLists, StoredList};
use super::screened::candidates::cutoff_for;
use crate::error::Result;
use crate::kernel::simd::{DOUBLES, Floats, Simd, Vector, dispatch, set_bits};
use crate::product::multiply::Detail;
use crate::product::reduction::{Kept, Order, PairBlock, Reduction, Sweep};
use crate::product::side::Side;
use crate::product::similarity::{RANKABLE_GAP, ROUNDING_GAP, Sign, TIE};
use crate::product::{Product, Refiner};
use crate::runtime::context::Context;
use crate::runtime::memory::{Buffer, collect, reserve};
use crate::runtime::sort::{FEW, sort_by_small_key};

/// More than the product's error in a gap.
const ROUNDING: f64 = 1e-13;

/// Which partners are wanted.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "distributed", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Query {
    /// The most partners, which is at least one. It is `usize::MAX` for no limit.
    pub count: usize,
    /// One minus the least similarity. It is infinite for no limit.
    pub largest_gap: f64,
    /// Whether the rows and the columns are one set, in which no component is its own partner.
    pub is_one_set: bool,
}

impl Query {
    pub const BEST_PARTNER: Self = Self { count: 1, largest_gap: f64::INFINITY, is_one_set: false };

    pub fn has_threshold(&self) -> bool {
        self.largest_gap.is_finite()
    }

    /// Where the cutoffs of a scan start.
    pub fn cutoff(&self) -> f32 {
        cutoff_for(self.largest_gap)
    }

    /// The query of a `row` that may have a largest gap of its own among `limits`.
    pub fn within(self, limits: &[f64], row: usize) -> Self {
        let limit = limits.get(row).copied().unwrap_or(f64::INFINITY);
        Self { largest_gap: limit.min(self.largest_gap), ..self }
    }
}

/// One of a component's partners.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[cfg_attr(feature = "distributed", derive(serde::Serialize, serde::Deserialize))]
#[repr(C)]
pub(crate) struct Ranked {
    pub best: Best,
    pub correlation: Complex64,
}

/// Keeps the first `count` partners: the best first, and among tied ones the lowest index.
pub(crate) fn rank(partners: &mut Vec<Ranked>, count: usize) {
    if partners.len() <= FEW {
        // This leaves the exact sort almost nothing to do.
        sort_by_small_key(partners, |partner| (partner.best.gap as f32).to_bits());
    }
    partners.sort_unstable_by(|a, b| a.best.gap.total_cmp(&b.best.gap));
    let mut rest = &mut partners[..];
    while let Some(&Ranked { best: first, .. }) = rest.first() {
        let tied =
            rest.iter().take_while(|other| other.best.gap <= first.gap + first.tie()).count();
        let group = rest.split_off_mut(..tied.max(1)).expect("it is within the rest");
        if tied > 1 {
            group.sort_unstable_by_key(|partner| partner.best.partner);
        }
    }
    partners.truncate(count);
}

/// The partners that `query` asks for, of each of `rows` among the live columns. `rows` must ascend.
pub(crate) fn find_partners(
    context: Context,
    product: Product,
    rows: &[usize],
    query: Query,
) -> Result<PartnerLists> {
    let detail = if query.is_one_set { Detail::GapsOffDiagonal } else { Detail::Gaps };
    let (refiner, columns) = (product.refiner(context, detail)?, &product.columns.live);
    // Without a threshold, every list is sure to fill up, and so gets a row of a table.
    let width = if query.has_threshold() { 0 } else { query.count.min(columns.len()) };
    let mut table = Buffer::new(rows.len(), width)?;
    let mut table_rows = table.chunks_mut(width.max(1));
    let mut lists = collect(rows.iter().map(|_| PartnerList {
        found: Vec::new(),
        limit: query.largest_gap + ROUNDING,
        table_row: table_rows.next().unwrap_or_default(),
        final_length: None,
    }))?;
    let first_room = (2 * width).min(columns.len()).max(1);
    let reduction =
        Partners { query, sign: product.sign(), refiner, first_room, table: PhantomData };
    let sweep = Sweep {
        order: if query.is_one_set && rows == columns { Order::Mirrored } else { Order::Listed },
        share: rows.len() as f64 / product.rows.live.len() as f64,
        ..Sweep::new(rows, columns, Kept::for_rows(&mut lists))
    };
    product.reduce(context, &reduction, sweep)?;

    let nanoseconds = 20.0 * lists.iter().map(|list| list.found.len()).sum::<usize>() as f64;
    context.for_work(nanoseconds).for_each(lists.chunks_mut(64), |(): &mut (), lists| {
        lists.iter_mut().for_each(|list| reduction.finish(list));
        Ok(())
    })?;
    let lists = collect(lists.into_iter().enumerate().map(|(at, list)| match list.final_length {
        Some(length) if width > 0 => StoredList::InTable(at * width..at * width + length),
        _ => StoredList::Separate(list.found),
    }))?;
    Ok(PartnerLists { table, lists })
}

/// One component's partners so far. They arrive by ascending index, so a later one loses any tie.
struct PartnerList<'t> {
    found: Vec<Ranked>,
    /// A pair whose gap in the product is larger than this is not wanted.
    limit: f64,
    /// Where the partners go once they are ranked, unless it is empty.
    table_row: &'t mut [Ranked],
    /// Their number by then.
    final_length: Option<usize>,
}

impl PartnerList<'_> {
    #[inline(always)]
    fn offer(&mut self, reduction: &Partners, partner: Ranked) -> Result<()> {
        let Query { count, largest_gap, .. } = reduction.query;
        if partner.best.gap > largest_gap {
            return Ok(());
        }
        let room = if self.found.is_empty() { reduction.first_room } else { 1 };
        reserve(&mut self.found, room)?;
        self.found.push(partner);
        if self.found.len() == count || self.found.len() / 2 >= count {
            self.tighten(count);
        }
        Ok(())
    }

    /// Keeps the best `count` partners, and from now on wants only those that beat one of them.
    fn tighten(&mut self, count: usize) {
        if self.found.len() > count {
            rank(&mut self.found, count);
        }
        let gaps = self.found.iter().map(|partner| partner.best.gap);
        self.limit = match gaps.fold(f64::MIN, |worst, gap| if gap > worst { gap } else { worst }) {
            // Nothing beats a copy.
            ..=ROUNDING_GAP => f64::NEG_INFINITY,
            // The product cannot rank these, so each that may be closer is computed exactly.
            gap @ ..RANKABLE_GAP => gap + ROUNDING,
            gap => gap - TIE / 2.0,
        };
    }
}

struct Partners<'a, 't> {
    query: Query,
    sign: Sign,
    refiner: Refiner<'a>,
    /// The room that a list takes for its first partner.
    first_room: usize,
    table: PhantomData<&'t ()>,
}

impl<'t> Reduction for Partners<'_, 't> {
    type Kept = PartnerList<'t>;

    fn take(&self, context: Context, block: &PairBlock, kept: Kept<Self::Kept>) -> Result<()> {
        let mut column_lists = kept.columns.chunks_mut(DOUBLES);
        dispatch!(context.backend, |simd| {
            for panel in 0..block.panels() {
                let columns = column_lists.next().unwrap_or_default();
                self.take_panel(
                    simd,
                    context,
                    block,
                    panel,
                    Kept { rows: &mut *kept.rows, columns },
                )?;
            }
            Ok(())
        })
    }

    fn wants(&self, _: Side, _: usize, list: &Self::Kept) -> impl Fn(f64, f64) -> bool {
        let limit = list.limit;
        move |gap, _price| gap < limit
    }

    fn finish(&self, list: &mut Self::Kept) {
        if list.final_length.is_some() {
            return;
        }
        rank(&mut list.found, self.query.count);
        list.final_length = Some(list.found.len());
        if !list.table_row.is_empty() {
            // The next list can then have this one's memory, which is in cache.
            let found = std::mem::take(&mut list.found);
            list.table_row[..found.len()].copy_from_slice(&found);
        }
    }

    fn most_partners(&self) -> Option<usize> {
        // In one set, the component itself takes a place.
        let count = self.query.count.saturating_add(usize::from(self.query.is_one_set));
        (count < usize::MAX).then_some(count)
    }
}

impl Partners<'_, '_> {
    #[inline(always)]
    fn take_panel<S: Simd>(
        &self,
        simd: S,
        context: Context,
        block: &PairBlock,
        panel: usize,
        lists: Kept<PartnerList>,
    ) -> Result<()> {
        let columns = block.panel_columns(panel);
        let limit_of =
            |list: Option<&PartnerList>| list.map_or(f64::NEG_INFINITY, |list| list.limit);
        let mut column_limits = [f64::NEG_INFINITY; DOUBLES];
        column_limits.iter_mut().zip(&*lists.columns).for_each(|(out, list)| *out = list.limit);
        for (place, &row) in block.at.rows.iter().enumerate() {
            let gaps = simd.double(1.0) - block.similarities(simd, self.sign, place, panel);
            let for_row = simd.double(limit_of(lists.rows.get(place))).at_least(gaps);
            let for_columns = simd.doubles(column_limits).at_least(gaps);
            let gaps = gaps.lanes();
            for lane in set_bits((for_row | for_columns) & ((1 << columns.len()) - 1)) {
                let column = columns[lane];
                if self.query.is_one_set && column == row {
                    continue;
                }
                let correlation = block.correlation(place, panel * DOUBLES + lane);
                let compared = self.refiner.compared(context.backend, (row, column), correlation);
                let gap = compared.gap_under(self.sign);
                let is_within_limit = |list: &&mut PartnerList| gaps[lane] <= list.limit;
                if let Some(list) = lists.rows.get_mut(place).filter(is_within_limit) {
                    list.offer(self, Ranked { best: Best { partner: column, gap }, correlation })?;
                }
                if let Some(list) = lists.columns.get_mut(lane).filter(is_within_limit) {
                    let correlation = correlation.conj();
                    list.offer(self, Ranked { best: Best { partner: row, gap }, correlation })?;
                    column_limits[lane] = list.limit;
                }
            }
        }
        Ok(())
    }
}
