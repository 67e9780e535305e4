//! A pass over a screen. It bounds each gap from below, and so each cost and each slack.

use std::ops::Range;

use super::pass::Members;
use super::shortlist::Shortlist;
use crate::error::Result;
use crate::kernel::simd::{Floats, SINGLES, Simd, Singles, Vector, dispatch};
use crate::kernel::tile::{TALLEST_TILE, WIDEST_TILE};
use crate::product::reduction::Kept;
use crate::product::screen::reduction::{IntervalBlock, ScreenedReduction};
use crate::product::screen::scan::{Intervals, Tile, TileSink};
use crate::product::side::Side;
use crate::reduce::cost::lower_bound::{LowerBound, ROUNDING};
use crate::reduce::cost::objective::Objective;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled};

pub(super) struct ScreenedSlacks<'a> {
    pub objective: &'a Objective<'a>,
    pub members: Members,
}

impl ScreenedReduction for ScreenedSlacks<'_> {
    type Kept = Shortlist;

    fn take(
        &self,
        context: Context,
        block: &IntervalBlock<impl Intervals>,
        kept: Kept<Shortlist>,
    ) -> Result<()> {
        let lengths = self.members.lengths(block.at);
        let mut offers = Offers {
            lower_bound: LowerBound::of(self.objective.rule),
            sides: [
                self.block_side(Side::Rows, block.at.rows, kept.rows, lengths[0])?,
                self.block_side(Side::Columns, block.at.columns, kept.columns, lengths[1])?,
            ],
            taken: Default::default(),
            count: 0,
            status: Ok(()),
        };
        dispatch!(context.backend, |simd| block.send(simd, &mut offers));
        offers.status
    }
}

impl ScreenedSlacks<'_> {
    fn block_side<'a>(
        &self,
        side: Side,
        components: &[usize],
        lists: &'a mut [Shortlist],
        length: usize,
    ) -> Result<BlockSide<'a>> {
        let padded = components.len().next_multiple_of(SINGLES);
        let mut block_side = BlockSide {
            indices: collect(components.iter().map(|&at| self.members.get(side, at).index))?,
            duals: filled(f32::NEG_INFINITY, padded)?,
            cutoffs: filled(f32::NEG_INFINITY, padded)?,
            sizes: filled(1.0, padded)?,
            lists,
            length,
        };
        for (place, &component) in components.iter().enumerate() {
            let dual = self.members.get(side, component).dual as f32;
            block_side.duals[place] = (dual * (1.0 + ROUNDING.copysign(dual))).next_up();
            block_side.sizes[place] = self.objective.size(side, component) as f32;
        }
        for (cutoff, list) in block_side.cutoffs.iter_mut().zip(&*block_side.lists) {
            *cutoff = (list.bound as f32).next_up();
        }
        Ok(block_side)
    }
}

/// A block's rows, or its columns. The numbers are padded to whole panels, so that no list wants a
/// pair with the padding.
struct BlockSide<'a> {
    /// Each one's number among the live components.
    indices: Vec<usize>,
    /// These are rounded up.
    duals: Vec<f32>,
    /// The bounds of the lists, rounded up.
    cutoffs: Vec<f32>,
    sizes: Vec<f32>,
    lists: &'a mut [Shortlist],
    /// How many partners the lists keep.
    length: usize,
}

/// Offers each pair of a block to the lists whose cutoffs it is under.
struct Offers<'a> {
    lower_bound: LowerBound,
    sides: [BlockSide<'a>; 2],
    /// The first `count` are the parts of the present tile. Offering them at once would call other
    /// functions while sums are in registers, and the compiler would then keep the sums in memory.
    taken: [TakenTile; WIDEST_TILE],
    count: usize,
    status: Result<()>,
}

/// Some rows against one panel.
#[derive(Default)]
#[repr(align(64))]
struct TakenTile {
    /// For each row, the tops of its intervals at first, and then its slacks.
    values: [Singles; TALLEST_TILE],
    rows: Range<usize>,
    panel: usize,
}

impl Offers<'_> {
    /// Offers the list at a `place` on one side the partner at a place on the other.
    #[inline(always)]
    fn offer(&mut self, side: Side, place: usize, partner_place: usize, slack: f32) {
        // A slack that is NaN passes every test, even with the padding or with no list.
        let Some(&partner) = self.sides[side.other() as usize].indices.get(partner_place) else {
            return;
        };
        let BlockSide { lists, cutoffs, length, .. } = &mut self.sides[side as usize];
        let Some(list) = lists.get_mut(place) else { return };
        if let Err(error) = list.offer(partner, slack.into(), *length) {
            self.status = Err(error);
        }
        cutoffs[place] = list.bound as f32;
    }

    /// Offers the wanted pairs of the part that was `taken` with this number.
    #[inline(always)]
    fn offer_tile<S: Simd>(&mut self, simd: S, taken: usize) {
        let ([rows, columns], tile) = (&self.sides, &mut self.taken[taken]);
        let (first_row, first_column) = (tile.rows.start, tile.panel * SINGLES);
        let panel = |values: &[f32]| -> Singles { values.as_chunks().0[tile.panel] };
        let prices = simd.singles(panel(&columns.duals));
        let column_sizes = simd.singles(panel(&columns.sizes));
        let column_cutoffs = simd.singles(panel(&columns.cutoffs));
        let [duals, row_cutoffs, row_sizes] = [
            &rows.duals[tile.rows.clone()],
            &rows.cutoffs[tile.rows.clone()],
            &rows.sizes[tile.rows.clone()],
        ];

        // For each side, there is one bit for each pair that is not wanted.
        let mut unwanted = [[u16::MAX; TALLEST_TILE]; 2];
        let mut unwanted_by_all = u16::MAX;
        for (at, values) in tile.values[..duals.len()].iter_mut().enumerate() {
            let gaps = (simd.single(0.0) - simd.singles(*values)).max(simd.single(0.0));
            let costs =
                self.lower_bound.costs(simd, gaps, simd.single(row_sizes[at]), column_sizes);
            let slack = costs - prices - simd.single(duals[at]);
            unwanted[0][at] = slack.at_least(simd.single(row_cutoffs[at])) as u16;
            unwanted[1][at] = slack.at_least(column_cutoffs) as u16;
            unwanted_by_all &= unwanted[0][at] & unwanted[1][at];
            *values = slack.lanes();
        }
        // This spares most tiles the wait for the small masks to be read back as large ones.
        if unwanted_by_all == u16::MAX {
            return;
        }
        for side in Side::BOTH {
            let mut wanted = !bytemuck::cast::<_, u128>(unwanted[side as usize]);
            while wanted != 0 {
                let bit = wanted.trailing_zeros() as usize;
                wanted &= wanted - 1;
                let (at, lane) = (bit / SINGLES, bit % SINGLES);
                let (row, column) = (first_row + at, first_column + lane);
                let (place, partner_place) =
                    if side == Side::Rows { (row, column) } else { (column, row) };
                self.offer(side, place, partner_place, self.taken[taken].values[at][lane]);
            }
        }
    }
}

impl TileSink for Offers<'_> {
    #[inline(always)]
    fn take<S: Simd, const LANES: usize>(&mut self, simd: S, tile: impl Tile<S, LANES>) {
        let mut tops = [simd.single(0.0); LANES];
        for (at, top) in tops[..tile.rows()].iter_mut().enumerate() {
            let pairs = tile.intervals(at);
            *top = pairs.centre + pairs.margin;
        }
        let taken = &mut self.taken[self.count];
        for (values, top) in taken.values.iter_mut().zip(tops) {
            *values = top.lanes();
        }
        (taken.rows, taken.panel) = (tile.row()..tile.row() + tile.rows(), tile.panel());
        self.count += 1;
    }

    #[inline(always)]
    fn finish_tile<S: Simd>(&mut self, simd: S) {
        for taken in 0..std::mem::take(&mut self.count) {
            self.offer_tile(simd, taken);
        }
    }
}
