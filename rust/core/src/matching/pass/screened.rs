//! A pass in integers. The screen bounds each gap from below, and so each cost and each slack.

use super::waves::{Part, for_each_block};
use super::{Lists, Member, Pass};
use crate::error::Result;
use crate::kernel::simd::{Floats, SINGLES, Simd, Singles, Vector, dispatch};
use crate::matching::objective::Objective;
use crate::runtime::context::{Context, spans};
use crate::runtime::memory::reserve;
use crate::search::plan::blocks::{BlockShape, band_width, strip_height};
use crate::search::screen::scan::{Scan, Tile, TileSink};

/// Several times the relative rounding error of the few operations that make a slack.
const ROUNDING: f32 = 8.0 * f32::EPSILON;

/// Fills `lists`. The operands of `scan` are the rows and the columns of `pass`.
pub(super) fn list(
    context: Context,
    objective: &Objective,
    scan: Scan,
    pass: &Pass,
    [row_lists, column_lists]: &mut Lists,
) -> Result<()> {
    let context = context.for_work(BlockShape::of(&scan, false).nanoseconds);
    let (rows, columns) = (
        (strip_height(&scan), &mut row_lists[..]),
        (0..pass.sides[1].len(), &mut column_lists[..]),
    );
    for_each_block(context, pass, rows, columns, |sink: &mut Slacks, strip, band| {
        sink.bounding = Bounding::of(objective);
        for span in spans(band.members.len(), band_width(&scan)) {
            context.check()?;
            let lists = band.lists.get_mut(span.clone()).unwrap_or_default();
            let part = Part {
                start: band.start + span.start,
                members: &band.members[span],
                lists,
                ..band
            };
            sink.sides[0].load(&strip, |index| objective.size(0, index))?;
            sink.sides[1].load(&part, |index| objective.size(1, index))?;
            let places = |part: &Part| part.start..part.start + part.members.len();
            let block = scan.block(places(&strip), places(&part));
            let parts = [(strip.members, &mut *strip.lists), (part.members, part.lists)];
            let mut offers = Offers {
                slacks: sink,
                parts,
                lengths: [strip.length, band.length],
                status: Ok(()),
            };
            dispatch!(context.backend, |simd| block.multiply(simd, &mut offers));
            offers.status?;
        }
        Ok(())
    })
}

/// What a tile needs to know of a block's rows, or of its columns. Padding is in no list.
#[derive(Default)]
struct Side {
    /// Rounded up.
    duals: Vec<f32>,
    /// The bounds of the lists, rounded up.
    cutoffs: Vec<f32>,
    sizes: Vec<f32>,
}

impl Side {
    fn load(&mut self, part: &Part, size: impl Fn(usize) -> f64) -> Result<()> {
        let padded = part.members.len().next_multiple_of(SINGLES);
        let fill = |out: &mut Vec<f32>, values: &mut dyn Iterator<Item = f32>, padding| {
            out.clear();
            reserve(out, padded)?;
            out.extend(values);
            out.resize(padded, padding);
            Ok(())
        };
        let dual =
            |own: &Member| (own.dual as f32 * (1.0 + ROUNDING.copysign(own.dual as f32))).next_up();
        let mut cutoffs = part.lists.iter().map(|list| (list.bound as f32).next_up());
        let mut sizes = part.members.iter().map(|own| size(own.index) as f32);
        fill(&mut self.duals, &mut part.members.iter().map(dual), f32::NEG_INFINITY)?;
        fill(&mut self.cutoffs, &mut cutoffs, f32::NEG_INFINITY)?;
        fill(&mut self.sizes, &mut sizes, 1.0)
    }
}

/// [`Objective`]'s way from a gap to a cost, in `f32` and rounded down.
#[derive(Clone, Copy, Default)]
struct Bounding {
    is_penalised: bool,
    is_distance: bool,
    is_squared: bool,
    largest_gap: Option<f32>,
}

impl Bounding {
    fn of(objective: &Objective) -> Self {
        Self {
            is_penalised: objective.rule.weight_penalty,
            is_distance: objective.is_distance(),
            is_squared: objective.rule.squared,
            largest_gap: objective.rule.largest_gap().map(|gap| (gap as f32).next_up()),
        }
    }

    #[inline(always)]
    fn cost<S: Simd>(self, simd: S, gap: S::F32, row_size: f32, column_sizes: &Singles) -> S::F32 {
        let (zero, one, mut cost) = (simd.single(0.0), simd.single(1.0), gap);
        let (a, b) = (simd.single(row_size), simd.singles(*column_sizes));
        if self.is_penalised {
            let kept = a.min(b) / a.max(b);
            cost = kept.mul_add(gap, (simd.single(1.0 - ROUNDING) - kept).max(zero));
            cost = cost * (one - simd.single(ROUNDING));
        }
        let own = cost;
        if self.is_distance {
            let radial = ((a - b).abs() - a.max(b) * simd.single(ROUNDING)).max(zero);
            let square = radial.mul_add(radial, (a + a) * b * gap);
            cost = if self.is_squared { square * simd.single(0.5) } else { square.sqrt() };
            cost = cost * (one - simd.single(ROUNDING));
        }
        match self.largest_gap {
            Some(largest) => simd.single(largest).if_less(own, simd.single(f32::INFINITY), cost),
            None => cost,
        }
    }
}

/// A thread's working memory.
#[derive(Default)]
struct Slacks {
    bounding: Bounding,
    sides: [Side; 2],
}

/// Offers each pair of a block to the lists whose cutoffs it is under.
struct Offers<'a> {
    slacks: &'a mut Slacks,
    parts: [(&'a [Member], &'a mut [super::Shortlist]); 2],
    lengths: [usize; 2],
    status: Result<()>,
}

impl Offers<'_> {
    #[inline(always)]
    fn offer(&mut self, side: usize, (own, other): (usize, usize), slack: f32) {
        let partner = self.parts[1 - side].0[other].index;
        let list = &mut self.parts[side].1[own];
        if let Err(error) = list.offer(partner, slack.into(), self.lengths[side]) {
            self.status = Err(error);
        }
        self.slacks.sides[side].cutoffs[own] = list.bound as f32;
    }
}

impl TileSink for Offers<'_> {
    #[inline(always)]
    fn take<S: Simd, const LANES: usize>(&mut self, tile: Tile<S, LANES>) {
        let (simd, Slacks { bounding, sides: [rows, columns] }) = (tile.simd, &*self.slacks);
        let panel = |values: &[f32]| -> Singles { values.as_chunks().0[tile.panel] };
        let (prices, sizes) = (simd.singles(panel(&columns.duals)), panel(&columns.sizes));
        let cutoffs = simd.singles(panel(&columns.cutoffs));
        let own = tile.row..tile.row + tile.rows();
        let (duals, row_cutoffs, row_sizes) =
            (&rows.duals[own.clone()], &rows.cutoffs[own.clone()], &rows.sizes[own]);

        // For each side, one bit for each pair that is not wanted.
        let (mut slacks, mut unwanted) = ([[0.0; SINGLES]; LANES], [[u16::MAX; 8]; 2]);
        for at in 0..tile.rows() {
            let pairs = tile.intervals(at);
            let gap = (simd.single(0.0) - (pairs.centre + pairs.margin)).max(simd.single(0.0));
            let slack =
                bounding.cost(simd, gap, row_sizes[at], &sizes) - prices - simd.single(duals[at]);
            unwanted[0][at] = slack.at_least(simd.single(row_cutoffs[at])) as u16;
            unwanted[1][at] = slack.at_least(cutoffs) as u16;
            slacks[at] = slack.lanes();
        }
        for (side, unwanted) in unwanted.into_iter().enumerate() {
            let mut wanted = !bytemuck::cast::<_, u128>(unwanted);
            while wanted != 0 {
                let bit = wanted.trailing_zeros() as usize;
                wanted &= wanted - 1;
                let (at, lane) = (bit / SINGLES % LANES, bit % SINGLES);
                let (row, column) = (tile.row + at, tile.panel * SINGLES + lane);
                let pair = if side == 0 { (row, column) } else { (column, row) };
                self.offer(side, pair, slacks[at][lane]);
            }
        }
    }
}
