//! Several partners of each row, from the whole `f64` product.

use std::ops::Range;
use std::sync::Mutex;

use crate::error::Result;
use crate::kernel::block::Block;
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, dispatch, set_bits};
use crate::runtime::context::{Context, Stage, lock};
use crate::runtime::memory::collect;
use crate::search::collect::partners::Partners;
use crate::search::rescore::Ranked;
use crate::search::{Query, plan};
use crate::sets::best::{Best, SMALL_GAP, Sign};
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
    let product = Product { sets, query, packed: Packed::columns(context, sets.columns, columns)? };
    let mut lists = collect(rows.iter().map(|_| Partners::new(query)))?;
    let work = product_nanoseconds(context.backend, sets.rows, rows.len(), columns.len());
    if query.is_one_set && rows == columns {
        product.triangle(context.for_work(work / 2.0), &mut lists)?;
    } else {
        product.rectangle(context.for_work(work), rows, &mut lists)?;
    }
    let work = 20.0 * lists.iter().map(|list| list.found.len()).sum::<usize>() as f64;
    context.for_work(work).for_each(lists.chunks_mut(64), |(): &mut (), lists| {
        lists.iter_mut().for_each(Partners::trim);
        Ok(())
    })?;
    collect(lists.into_iter().map(|list| list.found))
}

struct Product<'a> {
    sets: SetPair<'a>,
    query: Query,
    /// The live columns.
    packed: Packed,
}

impl Product<'_> {
    /// Each strip of `rows` passes over all the columns.
    fn rectangle(&self, context: Context, rows: &[usize], lists: &mut [Partners]) -> Result<()> {
        let height = strip_height(self.sets.rows, rows.len());
        let strips = rows.chunks(height).zip(lists.chunks_mut(height));
        context.for_each(strips, |strip: &mut Strip, (rows, lists)| {
            strip.load(context, self.sets.rows, rows)?;
            for panels in self.packed.blocks() {
                self.offer_block(context, strip, (rows, lists), (panels, &mut []))?;
            }
            context.advance((rows.len() * self.sets.columns.live.len()) as f64 / self.sets.pairs())
        })
    }

    /// Cuts one set into groups, and multiplies each pair of groups once. The pairs `(i, j)` with
    /// the same `i + j` run together: they share no group, and each group meets the others in
    /// ascending order, as [`Partners`] needs.
    fn triangle(&self, context: Context, lists: &mut [Partners]) -> Result<()> {
        context.note(Stage::Triangle);
        let live = &self.sets.columns.live;
        let side = plan::triangle_side(self.sets.rows, live.len());
        let groups = collect(live.chunks(side).zip(lists.chunks_mut(side).map(Mutex::new)))?;
        let share = 2.0 / (groups.len() * (groups.len() + 1)) as f64;
        for sum in 0..2 * groups.len() - 1 {
            let firsts = (sum + 1).saturating_sub(groups.len())..sum / 2 + 1;
            context.for_each(firsts, |strip: &mut Strip, i| {
                let (j, (rows, row_lists)) = (sum - i, &groups[i]);
                let first = j * side / DOUBLES;
                let panels = first..first + groups[j].0.len().div_ceil(DOUBLES);
                let mut other = (i < j).then(|| lock(&groups[j].1));
                let column_lists = other.as_deref_mut().map_or(&mut [][..], |lists| lists);
                strip.load(context, self.sets.rows, rows)?;
                let rows = (*rows, &mut **lock(row_lists));
                self.offer_block(context, strip, rows, (panels, column_lists))?;
                context.advance(share)
            })?;
        }
        Ok(())
    }

    /// Offers the pairs of the loaded `rows` with these `panels` of columns to the rows' lists, and
    /// to the columns' if there are any.
    fn offer_block(
        &self,
        context: Context,
        strip: &mut Strip,
        (rows, row_lists): (&[usize], &mut [Partners]),
        (panels, column_lists): (Range<usize>, &mut [Partners]),
    ) -> Result<()> {
        let (sets, complex) = (self.sets, self.packed.complex);
        let columns = sets.columns.live[panels.start * DOUBLES..].chunks(DOUBLES);
        let block = strip.correlate(context, &self.packed, panels)?;
        let mut column_lists = column_lists.chunks_mut(DOUBLES);
        dispatch!(context.backend, |simd| {
            for (panel, columns) in block.panels().zip(columns) {
                let column_lists = column_lists.next().unwrap_or_default();
                let mut limits = [f64::NEG_INFINITY; DOUBLES];
                limits.iter_mut().zip(&*column_lists).for_each(|(own, list)| *own = list.limit);
                for (at, (&row, list)) in rows.iter().zip(&mut *row_lists).enumerate() {
                    let gaps = gaps(simd, panel, at, complex, sets.sign);
                    let for_row = simd.double(list.limit).at_least(gaps);
                    let for_columns = simd.doubles(limits).at_least(gaps);
                    for lane in set_bits((for_row | for_columns) & ((1 << columns.len()) - 1)) {
                        let column = columns[lane];
                        if self.query.is_one_set && column == row {
                            continue;
                        }
                        let correlation = Block::entry(panel, at, lane, complex);
                        let mut gap = 1.0 - sets.sign.similarity(correlation);
                        if gap < SMALL_GAP {
                            gap = sets.gap(context.backend, row, column);
                        }
                        if for_row >> lane & 1 == 1 {
                            list.offer(Best { partner: column, gap }, correlation)?;
                        }
                        if for_columns >> lane & 1 == 1 {
                            let list = &mut column_lists[lane];
                            list.offer(Best { partner: row, gap }, correlation.conj())?;
                            limits[lane] = list.limit;
                        }
                    }
                }
            }
            Ok(())
        })
    }
}

/// The gaps of one row of a block's `panel`.
#[inline(always)]
fn gaps<S: Simd>(simd: S, panel: &[Doubles], row: usize, complex: bool, sign: Sign) -> S::F64 {
    let real = simd.doubles(panel[row << usize::from(complex)]);
    let similarities = match sign {
        Sign::Kept => real,
        Sign::Ignored if complex => {
            let imaginary = simd.doubles(panel[2 * row + 1]);
            (real * real + imaginary * imaginary).sqrt()
        }
        Sign::Ignored => real.abs(),
    };
    simd.double(1.0) - similarities
}
