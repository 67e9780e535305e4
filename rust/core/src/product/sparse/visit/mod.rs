//! One component's visit to its partners, once its products with all of them have been summed. The
//! reduction sees only those that it wants and that reach the [`floor`], in their order.
//!
//! [`listed`] and [`scan`] find those partners, one for each [`Layout`] of the sums.
//!
//! A column's *shift* is the part of it that centring takes off, so two columns that share no row have
//! a correlation that follows from their shifts alone. A partner's *price* is its
//! [`Reduction::price`].

mod block;
pub(super) mod floor;
mod listed;
mod scaling;
mod scan;

use std::ops::Range;

use block::Block;
use floor::{NO_SIMILARITY, floor_of};
use listed::Candidate;
use num_complex::Complex64;
use scaling::Scaling;

use super::sums::{GROUP, Group, Layout, RowSums, lanes_where};
use super::sweep::{Partners, SideSweep};
use super::tree::ABSENT;
use crate::error::Result;
use crate::kernel::simd::{Doubles, Simd, set_bits};
use crate::product::reduction::{Kept, Reduction};
use crate::product::side::Side;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::Buffer;

/// A partner this far under the floor can neither tie with one that reaches it, nor overtake it
/// when their gaps are refined.
const FLOOR_SLACK: f64 = 1e-12;

/// A thread's working memory.
#[derive(Default)]
pub(super) struct VisitScratch {
    /// The unshifted similarity of each touched partner, or the largest one of each group.
    unshifted: Buffer<Doubles>,
    /// How early each touched partner comes, to choose among tied ones.
    precedences: Buffer<Doubles>,
    maxima: Vec<Doubles>,
    candidates: Vec<Candidate>,
    block: Block,
}

pub(super) struct Visit<'a, R: Reduction> {
    context: Context<'a>,
    sweep: &'a SideSweep<'a>,
    partners: &'a Partners,
    reduction: &'a R,
    component: usize,
    scaling: Scaling,
    floor: f64,
    kept: &'a mut R::Kept,
}

impl<'a, R: Reduction> Visit<'a, R> {
    #[inline(always)]
    pub fn new(
        context: Context<'a>,
        sweep: &'a SideSweep<'a>,
        partners: &'a Partners,
        reduction: &'a R,
        component: usize,
        kept: &'a mut R::Kept,
    ) -> Self {
        let scaling = Scaling::of(sweep.set, component, sweep.sign);
        Self { context, sweep, partners, reduction, component, scaling, floor: NO_SIMILARITY, kept }
    }

    pub fn run(mut self, sums: &RowSums, scratch: &mut VisitScratch) -> Result<()> {
        match sums.layout() {
            Layout::Listed => self.visit_listed(sums, scratch),
            Layout::Full => self.scan_groups(sums, scratch),
        }
    }

    /// All the groups, in the order in which this component meets them.
    #[inline(always)]
    fn stretches(&self) -> [Range<usize>; 2] {
        let groups = self.sweep.index.groups();
        let mut rng = fastrand::Rng::with_seed(self.component as u64);
        let first = if self.sweep.is_spread { rng.usize(..groups) } else { 0 };
        [first..groups, 0..first]
    }

    /// A test of whether a partner with some similarity and some price is to be offered now.
    #[inline(always)]
    fn wants(&self) -> impl Fn(f64, f64) -> bool {
        let wants = self.reduction.wants(self.sweep.side, self.component, self.kept);
        let least = self.floor - FLOOR_SLACK;
        move |similarity, price| {
            wants(1.0 - similarity, price) & (similarity >= least) & (price > ABSENT)
        }
    }

    /// Sets the floor from the `unshifted` similarities of different partners, if the reduction
    /// allows one.
    #[inline(always)]
    fn find_floor<S: Simd>(
        &mut self,
        simd: S,
        unshifted: &[Doubles],
        maxima: &mut Vec<Doubles>,
    ) -> Result<()> {
        let Some(count) = self.partners.most_kept else { return Ok(()) };
        let floor = floor_of(simd, unshifted, count, maxima)?;
        // A zero may be that of a spare lane, or of a dead component.
        if floor > 0.0 {
            self.context.note(Stage::Floor);
            self.floor = floor - self.scaling.most_changed(self.partners.tree.root());
        }
        Ok(())
    }

    /// Writes the wanted partners of a `group` into a `block`, and returns their number.
    #[inline(always)]
    fn choose_in_group(&self, group: usize, [re, im]: Group, block: &mut Block) -> usize {
        let (prices, scaling) = (&self.partners.prices[group], self.scaling);
        let [x, y] = &self.sweep.index.shifts;
        let (x, y) = (&x[group], y.get(group).unwrap_or(&[0.0; GROUP]));
        let correlation = |lane: usize| {
            scaling
                .correlation(Complex64::new(re[lane], im[lane]), Complex64::new(x[lane], y[lane]))
        };
        let mut similarities = [0.0; GROUP];
        for (lane, similarity) in similarities.iter_mut().enumerate() {
            *similarity = scaling.similarity(correlation(lane));
        }
        let wants = self.wants();
        let wanted = lanes_where(|lane| wants(similarities[lane], prices[lane]));
        for (place, lane) in set_bits(wanted).enumerate() {
            block.write(self.sweep, place, group * GROUP + lane, correlation(lane));
        }
        wanted.count_ones() as usize
    }

    /// Gives the reduction the first `count` partners of a `block`.
    fn hand_over(&mut self, block: &Block, count: usize) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        let kept = std::slice::from_mut(self.kept);
        let kept = match self.sweep.side {
            Side::Rows => Kept::for_rows(kept),
            Side::Columns => Kept { rows: &mut [], columns: kept },
        };
        let first_column = self.partners.first_places[block.partners[0] / GROUP];
        let component = [self.component];
        let pairs = block.pairs(self.sweep, &component, count, first_column);
        self.reduction.take(self.context, &pairs, kept)
    }
}
