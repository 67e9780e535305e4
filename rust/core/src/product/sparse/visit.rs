//! One component's visit to its partners, once its products with all of them have been summed. The
//! reduction sees only those that it wants and that reach the [floor](super::floor), in their order.
//!
//! If the touched sums are listed, the *candidates* come from that list. Any other partner has the
//! correlation `-s̄t` of the two shifts, which is zero unless they are centred, and the
//! [tree](super::tree) rules out whole stretches of those at once. So the time follows the products.
//!
//! Without a list, every group is scanned, and most are ruled out by their largest sum.

use std::ops::Range;

use num_complex::Complex64;

use super::floor::{NO_SIMILARITY, floor_of};
use super::sums::{GROUP, RowSums};
use super::sweep::{Partners, SideSweep};
use super::tree::{ABSENT, Bounds};
use crate::error::Result;
use crate::kernel::simd::{DOUBLES, Doubles, dispatch, set_bits};
use crate::product::reduction::{Kept, PairBlock, Placement, Reduction};
use crate::product::side::Side;
use crate::product::similarity::Sign;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::Buffer;

/// A partner this far under the floor can neither tie with one that reaches it, nor overtake it
/// when their gaps are refined.
const FLOOR_SLACK: f64 = 1e-12;

/// A thread's working memory.
#[derive(Default)]
pub(super) struct VisitScratch {
    /// Of each touched partner, or the largest unshifted one of each group.
    similarities: Buffer<Doubles>,
    maxima: Vec<Doubles>,
    candidates: Buffer<Candidate>,
    block: Block,
}

/// A touched partner in the high bits, so that candidates sort by it. The low bits hold its place in
/// the list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
struct Candidate(u64);

impl Candidate {
    #[inline(always)]
    fn new(partner: u32, place: usize) -> Self {
        Self(u64::from(partner) << 32 | place as u64)
    }

    #[inline(always)]
    fn partner(self) -> usize {
        (self.0 >> 32) as usize
    }

    #[inline(always)]
    fn place(self) -> usize {
        self.0 as u32 as usize
    }
}

/// Up to a group's number of partners, on their way to the reduction.
struct Block {
    partners: [usize; GROUP],
    /// Laid out as a [`PairBlock`] of one row, or of one column.
    correlations: [Doubles; 2 * GROUP],
}

impl Default for Block {
    fn default() -> Self {
        Self { partners: [0; GROUP], correlations: [[0.0; DOUBLES]; 2 * GROUP] }
    }
}

/// How a component's sums become correlations and similarities.
#[derive(Clone, Copy)]
struct Scaling {
    scale: f64,
    shift: Complex64,
    /// The shift as [`Bounds`] take it: its modulus, if it is complex.
    real_shift: f64,
    complex: bool,
    sign: Sign,
}

impl Scaling {
    #[inline(always)]
    fn correlation(self, sum: Complex64, partner_shift: Complex64) -> Complex64 {
        if self.complex {
            sum * self.scale - self.shift.conj() * partner_shift
        } else {
            (sum.re * self.scale - self.shift.re * partner_shift.re).into()
        }
    }

    /// This is as in a [`PairBlock`], and has no branch that would keep a loop from vectors.
    #[inline(always)]
    fn similarity(self, correlation: Complex64) -> f64 {
        match self.sign {
            Sign::Kept => correlation.re,
            Sign::Ignored if self.complex => correlation.norm_sqr().sqrt(),
            Sign::Ignored => correlation.re.abs(),
        }
    }

    /// The most that the shifts add to the similarity of a partner within these `bounds`.
    #[inline(always)]
    fn most_added(self, bounds: Bounds) -> f64 {
        match self.sign {
            Sign::Kept => {
                (-self.real_shift * bounds.least_shift).max(-self.real_shift * bounds.largest_shift)
            }
            Sign::Ignored => self.most_changed(bounds),
        }
    }

    /// The most that they change it by, either way.
    #[inline(always)]
    fn most_changed(self, bounds: Bounds) -> f64 {
        self.real_shift.abs() * bounds.largest_shift.max(-bounds.least_shift)
    }
}

pub(super) struct Visit<'a, R: Reduction> {
    context: Context<'a>,
    sweep: &'a SideSweep<'a>,
    partners: &'a Partners,
    reduction: &'a R,
    component: usize,
    scaling: Scaling,
    /// A partner with a larger gap is under the floor.
    largest_gap: f64,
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
        let (shift, complex) = (sweep.set.shift(component), sweep.set.complex);
        let scaling = Scaling {
            scale: sweep.set.measures(0)[component].scale,
            shift,
            real_shift: if complex { shift.norm() } else { shift.re },
            complex,
            sign: sweep.sign,
        };
        let largest_gap = f64::MAX;
        Self { context, sweep, partners, reduction, component, scaling, largest_gap, kept }
    }

    pub fn run(mut self, sums: &mut RowSums, scratch: &mut VisitScratch) -> Result<()> {
        if sums.is_listed() {
            self.context.note(Stage::Touched);
            self.visit_listed(sums, scratch)
        } else {
            self.context.check()?;
            self.scan_groups(sums, scratch)
        }
    }

    /// All the groups, in the order in which this component meets them.
    #[inline(always)]
    fn stretches(&self) -> [Range<usize>; 2] {
        let groups = self.partners.prices.len();
        let mut rng = fastrand::Rng::with_seed(self.component as u64);
        let first = if self.sweep.is_spread { rng.usize(..groups) } else { 0 };
        [first..groups, 0..first]
    }

    /// A test of whether a partner with some similarity and some price is to be offered now.
    #[inline(always)]
    fn wants(&self) -> impl Fn(f64, f64) -> bool {
        let wants = self.reduction.wants(self.sweep.side, self.component, self.kept);
        let largest_gap = self.largest_gap;
        move |similarity, price| {
            let gap = 1.0 - similarity;
            wants(gap, price) & (gap <= largest_gap) & (price > ABSENT)
        }
    }

    /// A test of whether a partner within some bounds may be wanted for its shift alone.
    #[inline(always)]
    fn wants_untouched(&self) -> impl Fn(Bounds) -> bool {
        let (wants, scaling) = (self.wants(), self.scaling);
        move |bounds| wants(scaling.most_added(bounds), bounds.price)
    }

    #[inline(always)]
    fn set_floor(&mut self, floor: f64) {
        if floor > NO_SIMILARITY {
            self.context.note(Stage::Floor);
            self.largest_gap = 1.0 - floor + FLOOR_SLACK;
        }
    }

    fn visit_listed(&mut self, sums: &mut RowSums, scratch: &mut VisitScratch) -> Result<()> {
        sums.take_touched()?;
        let count = self.choose_candidates(sums, scratch)?;
        let (candidates, block) = (&mut scratch.candidates[..count], &mut scratch.block);
        candidates.sort_unstable();
        if self.wants_untouched()(self.partners.tree.root()) {
            sums.put_back();
        }
        for mut groups in self.stretches().into_iter().filter(|groups| !groups.is_empty()) {
            let mut rest = &candidates[..];
            split_off_before(&mut rest, groups.start);
            loop {
                let found = self.partners.tree.first(groups.clone(), self.wants_untouched());
                let earlier = split_off_before(&mut rest, found.unwrap_or(groups.end));
                self.offer_candidates(earlier, sums, block)?;
                let Some(group) = found else { break };
                // The group's own candidates go with it.
                self.offer_group(group, sums, block)?;
                groups.start = group + 1;
                split_off_before(&mut rest, groups.start);
            }
        }
        Ok(())
    }

    /// Sets the floor, puts the touched partners that may be wanted among the `scratch`'s
    /// candidates, and returns their number. A partner whose sum is zero counts as untouched.
    fn choose_candidates(&mut self, sums: &RowSums, scratch: &mut VisitScratch) -> Result<usize> {
        let (touched, taken, scaling) = (sums.touched(), sums.taken(), self.scaling);
        let similarities = padded_panels(&mut scratch.similarities, touched.len())?;
        let candidates = scratch.candidates.reuse(touched.len().next_power_of_two())?;
        dispatch!(self.context.backend, |simd| {
            let is_shifted = scaling.real_shift != 0.0;
            let pairs = touched.iter().zip(taken);
            for (out, (&partner, &sum)) in similarities.as_flattened_mut().iter_mut().zip(pairs) {
                let shift = if is_shifted {
                    self.sweep.partner_shift(partner as usize)
                } else {
                    Complex64::ZERO
                };
                let similarity = scaling.similarity(scaling.correlation(sum, shift));
                *out = if (sum.re == 0.0) & (sum.im == 0.0) { NO_SIMILARITY } else { similarity };
            }
            if let Some(count) = self.partners.most_kept {
                let of_touched = floor_of(simd, similarities, count, &mut scratch.maxima)?;
                // Among this many partners, at least `count` are untouched.
                let enough = count.saturating_add(touched.len());
                let shifts = self.partners.sorted_shifts.as_ref();
                let of_untouched =
                    shifts.map_or(NO_SIMILARITY, |shifts| shifts.floor(scaling.shift, enough));
                self.set_floor(of_touched.max(of_untouched));
            }
            let (wants, highest_price) = (self.wants(), self.partners.tree.root().price);
            let mut count = 0;
            for (place, (&partner, &similarity)) in
                touched.iter().zip(similarities.as_flattened()).enumerate()
            {
                // Each is written, and overwritten unless it is wanted, which needs no branch.
                candidates[count] = Candidate::new(partner, place);
                count += usize::from(wants(similarity, highest_price));
            }
            Ok(count)
        })
    }

    fn offer_candidates(
        &mut self,
        candidates: &[Candidate],
        sums: &RowSums,
        block: &mut Block,
    ) -> Result<()> {
        let (prices, scaling) = (self.partners.prices.as_flattened(), self.scaling);
        for candidates in candidates.chunks(GROUP) {
            let (wants, mut count) = (self.wants(), 0);
            for candidate in candidates {
                let partner = candidate.partner();
                let shift = if scaling.real_shift != 0.0 {
                    self.sweep.partner_shift(partner)
                } else {
                    Complex64::ZERO
                };
                let correlation = scaling.correlation(sums.taken()[candidate.place()], shift);
                self.write(block, count, partner, correlation);
                count += usize::from(wants(scaling.similarity(correlation), prices[partner]));
            }
            drop(wants);
            self.hand_over(block, count)?;
        }
        Ok(())
    }

    fn scan_groups(&mut self, sums: &RowSums, scratch: &mut VisitScratch) -> Result<()> {
        let (groups, tree, scaling) =
            (self.partners.prices.len(), &self.partners.tree, self.scaling);
        let unshifted = padded_panels(&mut scratch.similarities, groups)?;
        dispatch!(self.context.backend, |simd| {
            for (group, out) in unshifted.as_flattened_mut()[..groups].iter_mut().enumerate() {
                *out = sums.largest_unshifted(simd, group, scaling.scale, scaling.sign);
            }
            if let Some(count) = self.partners.most_kept {
                let floor = floor_of(simd, unshifted, count, &mut scratch.maxima)?;
                // A group's zero need not be that of any partner.
                if floor > 0.0 {
                    self.set_floor(floor - scaling.most_changed(tree.root()));
                }
            }
            Ok::<_, crate::Error>(())
        })?;
        let (unshifted, leaves) = (unshifted.as_flattened(), tree.leaves());
        for mut groups in self.stretches() {
            loop {
                let wants = self.wants();
                let found = groups.find(move |&group| {
                    wants(unshifted[group] + scaling.most_added(leaves[group]), leaves[group].price)
                });
                let Some(group) = found else { break };
                self.offer_group(group, sums, &mut scratch.block)?;
            }
        }
        Ok(())
    }

    fn offer_group(&mut self, group: usize, sums: &RowSums, block: &mut Block) -> Result<()> {
        let ([re, im], [x, y]) = (sums.group(group), &self.sweep.index.shifts[group]);
        let (prices, scaling) = (&self.partners.prices[group], self.scaling);
        let count = dispatch!(self.context.backend, |_simd| {
            let correlation = |lane: usize| {
                scaling.correlation(
                    Complex64::new(re[lane], im[lane]),
                    Complex64::new(x[lane], y[lane]),
                )
            };
            let mut similarities = [0.0; GROUP];
            for (lane, similarity) in similarities.iter_mut().enumerate() {
                *similarity = scaling.similarity(correlation(lane));
            }
            let (wants, mut wanted) = (self.wants(), 0u32);
            for lane in 0..GROUP {
                wanted |= u32::from(wants(similarities[lane], prices[lane])) << lane;
            }
            for (place, lane) in set_bits(wanted).enumerate() {
                self.write(block, place, group * GROUP + lane, correlation(lane));
            }
            wanted.count_ones() as usize
        });
        self.hand_over(block, count)
    }

    /// Puts a partner in some `place` of a `block`.
    #[inline(always)]
    fn write(&self, block: &mut Block, place: usize, partner: usize, correlation: Complex64) {
        block.partners[place] = partner;
        let values = &mut block.correlations;
        if self.sweep.side == Side::Rows {
            let values = values.as_flattened_mut();
            (values[place], values[GROUP + place]) = (correlation.re, correlation.im);
        } else if self.scaling.complex {
            // The partner is the row here, so the correlation is the conjugate.
            (values[2 * place][0], values[2 * place + 1][0]) = (correlation.re, -correlation.im);
        } else {
            values[place][0] = correlation.re;
        }
    }

    /// Gives the reduction the first `count` partners of a `block`.
    fn hand_over(&mut self, block: &Block, count: usize) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        let (component, partners) = (&[self.component][..], &block.partners[..count]);
        let kept = std::slice::from_mut(self.kept);
        let (rows, columns, stride, kept) = match self.sweep.side {
            Side::Rows => (component, partners, GROUP / DOUBLES, Kept::for_rows(kept)),
            Side::Columns => (partners, component, 1, Kept { rows: &mut [], columns: kept }),
        };
        let first_column = self.partners.first_places[partners[0] / GROUP];
        let at = Placement { rows, columns, first_column, met: [1.0; 2] };
        let (complex, values) = (self.scaling.complex, &block.correlations[..]);
        self.reduction.take(self.context, &PairBlock { at, complex, values, stride }, kept)
    }
}

/// Room for `count` similarities in whole panels, whose spare lanes stand for no partner.
#[inline(always)]
fn padded_panels(buffer: &mut Buffer<Doubles>, count: usize) -> Result<&mut [Doubles]> {
    let panels = count.div_ceil(DOUBLES);
    let panels = &mut buffer.reuse(panels.next_power_of_two())?[..panels];
    if let Some(last) = panels.last_mut() {
        *last = [NO_SIMILARITY; DOUBLES];
    }
    Ok(panels)
}

/// Takes from the sorted `candidates` those that come before a `group`.
#[inline(always)]
fn split_off_before<'a>(candidates: &mut &'a [Candidate], group: usize) -> &'a [Candidate] {
    let count = candidates.partition_point(|candidate| candidate.partner() < group * GROUP);
    candidates.split_off(..count).expect("it is within the candidates")
}
