//! The visit of a component whose touched partners are listed. Its time follows their number.
//!
//! The few that may be wanted are the *candidates*. An untouched partner has the correlation `-s̄t`
//! of the two shifts, which is zero unless they are centred. The tree of bounds rules out whole
//! stretches of those at once, and usually all.

use num_complex::Complex64;

use super::block::Block;
use super::floor::{NO_SIMILARITY, floor_of};
use super::{Visit, VisitScratch};
use crate::error::Result;
use crate::kernel::simd::{DOUBLES, Doubles, Simd, Vector, dispatch, set_bits};
use crate::product::reduction::Reduction;
use crate::product::similarity::SMALL_GAP;
use crate::product::sparse::sums::{GROUP, RowSums, lanes_where};
use crate::runtime::context::Stage;
use crate::runtime::memory::{Buffer, reserve};
use crate::runtime::sort::sort_by_small_key;

#[derive(Clone, Copy)]
pub(super) struct Candidate {
    partner: u32,
    /// The place of its sum.
    place: u32,
}

impl<R: Reduction> Visit<'_, R> {
    pub(super) fn visit_listed(
        &mut self,
        sums: &RowSums,
        scratch: &mut VisitScratch,
    ) -> Result<()> {
        self.context.note(Stage::Touched);
        dispatch!(self.context.backend, |simd| self.find_candidates(simd, sums, scratch))?;
        let (candidates, block) = (&scratch.candidates[..], &mut scratch.block);
        for mut groups in self.stretches().into_iter().filter(|groups| !groups.is_empty()) {
            let mut rest = candidates;
            split_off_before(&mut rest, groups.start);
            while let Some(group) = self.first_wanted_for_shifts(groups.clone()) {
                self.offer_candidates(split_off_before(&mut rest, group), sums, block)?;
                // The group's own candidates go with it.
                let count = dispatch!(self.context.backend, |_simd| {
                    self.choose_in_group(group, sums.gather(group).each_ref(), block)
                });
                self.hand_over(block, count)?;
                groups.start = group + 1;
                split_off_before(&mut rest, groups.start);
            }
            self.offer_candidates(split_off_before(&mut rest, groups.end), sums, block)?;
        }
        Ok(())
    }

    /// The first of these `groups` in which an untouched partner may be wanted.
    #[inline(always)]
    fn first_wanted_for_shifts(&self, groups: std::ops::Range<usize>) -> Option<usize> {
        let (wants, scaling) = (self.wants(), self.scaling);
        self.partners.tree.first(groups, |bounds| wants(scaling.most_added(bounds), bounds.price))
    }

    /// Sets the floor, and leaves the candidates in the `scratch`, in ascending order.
    #[inline(always)]
    fn find_candidates<S: Simd>(
        &mut self,
        simd: S,
        sums: &RowSums,
        scratch: &mut VisitScratch,
    ) -> Result<()> {
        let VisitScratch { unshifted, precedences, maxima, candidates, .. } = scratch;
        let (touched, scaling, root) = (sums.touched(), self.scaling, self.partners.tree.root());
        let unshifted = room_for(unshifted, touched.len())?;
        for (group, panels) in unshifted.chunks_exact_mut(GROUP / DOUBLES).enumerate() {
            for (panel, out) in panels.iter_mut().enumerate() {
                *out = scaling.unshifted(simd, sums.group(group), panel).lanes();
            }
        }
        self.find_floor(simd, unshifted, maxima)?;
        if let Some((count, shifts)) =
            self.partners.most_kept.zip(self.partners.sorted_shifts.as_ref())
        {
            // Among this many partners, at least `count` are untouched.
            let enough = count.saturating_add(sums.count());
            self.floor = self.floor.max(shifts.floor(scaling.shift, enough));
        }
        let unshifted = unshifted.as_flattened();
        let last_tied =
            self.last_tied(simd, touched.as_flattened(), unshifted, precedences, maxima)?;

        candidates.clear();
        reserve(candidates, sums.count())?;
        let (wants, most_added, floor) = (self.wants(), scaling.most_added(root), self.floor);
        let groups = touched.iter().zip(unshifted.as_chunks::<GROUP>().0);
        for (first, (partners, unshifted)) in (0..).step_by(GROUP).zip(groups) {
            let wanted = lanes_where(|lane| {
                let wins_tie = (unshifted[lane] > floor) | (partners[lane] <= last_tied);
                wants(unshifted[lane] + most_added, root.price) & wins_tie
            });
            let lanes_in_use = u32::MAX >> (first + GROUP).saturating_sub(sums.count());
            for lane in set_bits(wanted & lanes_in_use) {
                candidates
                    .push(Candidate { partner: partners[lane], place: (first + lane) as u32 });
            }
        }
        sort_by_small_key(candidates, |candidate| candidate.partner);
        Ok(())
    }

    /// The last partner that can be kept without exceeding the floor, as enough earlier ones reach
    /// it. In data of zeros and ones, most of the `touched` may be tied there.
    #[inline(always)]
    fn last_tied<S: Simd>(
        &self,
        simd: S,
        touched: &[u32],
        unshifted: &[f64],
        precedences: &mut Buffer<Doubles>,
        maxima: &mut Vec<Doubles>,
    ) -> Result<u32> {
        let (floor, Some(count)) = (self.floor, self.partners.most_kept) else {
            return Ok(u32::MAX);
        };
        // Shifts may part what looks tied here, and so may the refined gaps of close pairs.
        let ties_are_final = !self.scaling.is_shifted() && floor > 0.0 && floor < 1.0 - SMALL_GAP;
        if !ties_are_final || unshifted.iter().filter(|&&other| other == floor).count() <= count {
            return Ok(u32::MAX);
        }
        self.context.note(Stage::FirstTied);
        let precedences = room_for(precedences, touched.len() / GROUP)?;
        let partners = touched.iter().zip(unshifted);
        for (out, (&partner, &similarity)) in
            precedences.as_flattened_mut().iter_mut().zip(partners)
        {
            *out = if similarity >= floor { -f64::from(partner) } else { NO_SIMILARITY };
        }
        // Without a floor among these, the conversion saturates, and no partner is left out.
        Ok(-floor_of(simd, precedences, count, maxima)? as u32)
    }

    fn offer_candidates(
        &mut self,
        candidates: &[Candidate],
        sums: &RowSums,
        block: &mut Block,
    ) -> Result<()> {
        for candidates in candidates.chunks(GROUP) {
            let count = self.choose_among(candidates, sums, block);
            self.hand_over(block, count)?;
        }
        Ok(())
    }

    /// Writes the wanted `candidates` into a `block`, and returns their number.
    #[inline(always)]
    fn choose_among(&self, candidates: &[Candidate], sums: &RowSums, block: &mut Block) -> usize {
        let (wants, scaling, mut count) = (self.wants(), self.scaling, 0);
        for candidate in candidates {
            // A partner's shift and price are seldom in cache, so they are read only if they count.
            let partner = candidate.partner as usize;
            let shift = if scaling.is_shifted() {
                self.sweep.index.shift(partner)
            } else {
                Complex64::ZERO
            };
            let correlation = scaling.correlation(sums.at(candidate.place as usize), shift);
            // Each is written, and overwritten unless it is wanted, which needs no branch.
            block.write(self.sweep, count, partner, correlation);
            let price = self.partners.price_of_touched(partner);
            count += usize::from(wants(scaling.similarity(correlation), price));
        }
        count
    }
}

/// The panels of this many `groups`. The `buffer` grows by doubling.
#[inline(always)]
fn room_for(buffer: &mut Buffer<Doubles>, groups: usize) -> Result<&mut [Doubles]> {
    let panels = groups * (GROUP / DOUBLES);
    Ok(&mut buffer.reuse(panels.next_power_of_two())?[..panels])
}

/// Takes from the sorted `candidates` those that come before a `group`.
#[inline(always)]
fn split_off_before<'a>(candidates: &mut &'a [Candidate], group: usize) -> &'a [Candidate] {
    let count = candidates.partition_point(|candidate| candidate.partner as usize / GROUP < group);
    candidates.split_off(..count).expect("it is within the candidates")
}
