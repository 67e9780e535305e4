//! Which components of the runs go together.
//!
//! Each component of the consensus is a *slot*. The runs' components in it are its *members*, and
//! each has a *turn* in every compared mode: the sign or phase that makes it agree with the others.

use std::collections::HashSet;

use num_complex::Complex64;

use super::runs::Runs;
use crate::align::factor::Factor;
use crate::error::Result;
use crate::product::Product;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, filled_table, try_collect};

/// Complex turns only approach their limit. Turning has ended once it would gain less than this.
pub(super) const NEGLIGIBLE_TURN_GAIN: f64 = 1e-10;

#[derive(Clone, Copy)]
pub(super) struct Member {
    /// Its index in its run.
    pub component: usize,
    pub slot: usize,
}

/// Where the components of one run are.
#[derive(Clone)]
pub(super) struct Placement {
    /// For each component, its slot. A dead one has none.
    pub slots: Vec<Option<usize>>,
    /// For each component, its turn in each mode.
    turns: Vec<Complex64>,
}

impl Placement {
    /// For a run of `count` components, none of which has a slot.
    pub fn empty(count: usize, modes: usize) -> Result<Self> {
        Ok(Self { slots: filled(None, count)?, turns: filled_table(Complex64::ONE, count, modes)? })
    }

    /// From `pairs` of a `product`, whose rows are the slots and whose columns are a run. Each
    /// member is turned towards its slot.
    pub fn of_pairs(
        context: Context,
        runs: &Runs,
        product: Product,
        pairs: &[(usize, usize)],
    ) -> Result<Self> {
        let modes = runs.form.modes;
        let mut placement = Self::empty(product.columns.count(), modes)?;
        pairs.iter().for_each(|&(slot, component)| placement.slots[component] = Some(slot));
        for mode in (0..modes).filter(|_| runs.are_turned()) {
            let cosines = product.mode_correlations(context, mode, pairs)?;
            for (&(_, component), cosine) in pairs.iter().zip(cosines) {
                placement.turns[component * modes + mode] = Factor::undoing(cosine);
            }
        }
        Ok(placement)
    }

    /// Like [`of_pairs`](Self::of_pairs), for a run that has been here. Where the members of a slot
    /// cancel, nothing says how to turn, so a member keeps its turns.
    pub fn moved_to(
        &self,
        context: Context,
        runs: &Runs,
        product: Product,
        pairs: &[(usize, usize)],
    ) -> Result<Self> {
        let mut moved = Self::of_pairs(context, runs, product, pairs)?;
        for &(_, component) in pairs.iter().filter(|(slot, _)| product.rows.is_origin(*slot)) {
            moved.turns_mut(component).copy_from_slice(self.turns(component));
        }
        Ok(moved)
    }

    /// The slot and the component of each member.
    pub fn pairs(&self) -> Result<Vec<(usize, usize)>> {
        collect(self.members().map(|member| (member.slot, member.component)))
    }

    pub fn members(&self) -> impl Iterator<Item = Member> + Clone {
        let slots = self.slots.iter().enumerate();
        slots.filter_map(|(component, &slot)| Some(Member { component, slot: slot? }))
    }

    /// The turn of a `component` in each mode.
    pub fn turns(&self, component: usize) -> &[Complex64] {
        let modes = self.turns.len() / self.slots.len();
        &self.turns[component * modes..][..modes]
    }

    pub fn turns_mut(&mut self, component: usize) -> &mut [Complex64] {
        let modes = self.turns.len() / self.slots.len();
        &mut self.turns[component * modes..][..modes]
    }

    /// Whether the `other` has the same slots, and turns that hardly differ.
    pub fn is_like(&self, other: &Self) -> bool {
        let is_near = |(a, b): (&Complex64, &Complex64)| (a - b).norm_sqr() < NEGLIGIBLE_TURN_GAIN;
        self.slots == other.slots
            && self.members().all(|Member { component, .. }| {
                self.turns(component).iter().zip(other.turns(component)).all(is_near)
            })
    }
}

/// Where the components of all the runs are.
pub(super) struct Pairing {
    /// The number of slots.
    pub width: usize,
    pub of_runs: Vec<Placement>,
}

impl Pairing {
    /// For runs that have one width and are aligned already.
    pub fn in_order(runs: &Runs) -> Result<Self> {
        let of_runs = try_collect(runs.each.iter().map(|run| {
            let mut placement = Placement::empty(run.count(), runs.form.modes)?;
            run.live.iter().for_each(|&at| placement.slots[at] = Some(at));
            Ok(placement)
        }))?;
        Ok(Self { width: runs.each[0].count(), of_runs })
    }

    /// For each slot, how many of the `counted` runs have a member there.
    pub fn counts(&self, counted: &[usize]) -> Result<Vec<usize>> {
        let mut counts = filled(0, self.width)?;
        for &run in counted {
            self.of_runs[run].members().for_each(|member| counts[member.slot] += 1);
        }
        Ok(counts)
    }

    /// Keeps only the `kept` slots, in that order.
    pub fn keep(&mut self, kept: &[usize]) -> Result<()> {
        let mut new_slots = filled(None, self.width)?;
        kept.iter().enumerate().for_each(|(new, &old)| new_slots[old] = Some(new));
        for slot in self.of_runs.iter_mut().flat_map(|placement| &mut placement.slots) {
            *slot = slot.and_then(|old| new_slots[old]);
        }
        self.width = kept.len();
        Ok(())
    }

    /// Drops the slots that have no member, apart from those of a reference.
    pub fn drop_empty_slots(&mut self, runs: &Runs) -> Result<()> {
        let fixed = runs.reference.as_ref().map_or(0, |reference| reference.count());
        let counts = self.counts(&runs.order)?;
        let kept = collect((0..self.width).filter(|&slot| slot < fixed || counts[slot] > 0))?;
        if kept.len() < self.width { self.keep(&kept) } else { Ok(()) }
    }
}

/// Ends a search that has come back to slots and signs that it has had. Only under the cosine or Pearson's
/// correlation of matrices does every move raise one objective, which rules that out.
pub(super) struct History {
    seen: HashSet<u64>,
    latest: Option<u64>,
    rounds_left: usize,
}

impl History {
    /// For a search that may take this many rounds. One that wanders need never come back.
    pub fn new(most_rounds: usize) -> Self {
        Self { seen: HashSet::new(), latest: None, rounds_left: most_rounds }
    }

    /// Notes the `pairing` after a round, and says whether more rounds would be in vain.
    pub fn is_going_in_circles(&mut self, pairing: &Pairing) -> bool {
        // This is the FNV-1a hash, on whole words.
        let mut hash: u64 = 0xcbf2_9ce4_8422_2325;
        for placement in &pairing.of_runs {
            let slots = placement.slots.iter().map(|slot| slot.unwrap_or(usize::MAX) as u64);
            let signs = placement.turns.iter().map(|turn| u64::from(turn.re < 0.0));
            for word in slots.chain(signs) {
                hash = (hash ^ word).wrapping_mul(0x0100_0000_01b3);
            }
        }
        // A round that only turns complex members a little leaves the hash as it was.
        let has_moved = self.latest.replace(hash) != Some(hash);
        self.rounds_left = self.rounds_left.saturating_sub(1);
        has_moved && !self.seen.insert(hash) || self.rounds_left == 0
    }
}
