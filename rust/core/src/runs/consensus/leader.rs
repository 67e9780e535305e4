//! The model whose order, signs, norms and form the consensus takes: the reference, or the medoid.

use std::cmp::Reverse;

use num_complex::Complex64;

use super::pairing::{Member, Pairing};
use super::run::Run;
use super::runs::Runs;
use crate::align::Alignment;
use crate::align::factor::Factor;
use crate::error::Result;
use crate::product::magnitude::Magnitude;
use crate::runtime::memory::{collect, filled};

/// Which runs lead, and which are averaged.
pub(super) struct Leader<'a> {
    pub runs: &'a Runs<'a>,
    /// The medoid, unless there is a reference.
    pub medoid: Option<usize>,
    /// The runs of the commonest solution.
    pub averaged: &'a [usize],
}

/// The component from which a slot takes its signs and norms: that of the leader, or else the first
/// member that is not zero.
#[derive(Clone, Copy)]
pub(super) struct Anchor {
    /// `None` stands for the reference.
    pub run: Option<usize>,
    pub component: usize,
}

impl<'a> Leader<'a> {
    /// A run by its number, or else the reference.
    pub fn run(&self, at: Option<usize>) -> &'a Run<'a> {
        at.map_or_else(|| self.runs.reference.as_ref().expect("it leads"), |at| &self.runs.each[at])
    }

    /// Puts the slots in the leader's order. Those that it lacks follow, the commonest first.
    pub fn sort_slots(&self, pairing: &mut Pairing) -> Result<()> {
        let mut places = filled(usize::MAX, pairing.width)?;
        match self.medoid {
            Some(medoid) => {
                let members = pairing.of_runs[medoid].members();
                members.for_each(|member| places[member.slot] = member.component);
            }
            None => (0..self.run(None).count()).for_each(|slot| places[slot] = slot),
        }
        let counts = pairing.counts(&self.runs.order)?;
        let mut slots = collect(0..pairing.width)?;
        slots.sort_by_key(|&slot| (places[slot], Reverse(counts[slot])));
        pairing.keep(&slots)
    }

    /// Finds each slot's anchor, and turns its members together so that the anchor is as it was given.
    pub fn anchor(&self, pairing: &mut Pairing) -> Result<Vec<Option<Anchor>>> {
        let (runs, modes) = (self.runs, self.runs.form.modes);
        let mut anchors = filled(None, pairing.width)?;
        if let Some(reference) = &runs.reference {
            for component in (0..reference.count()).filter(|&at| !reference.is_origin(at)) {
                anchors[component] = Some(Anchor { run: None, component });
            }
        }
        let mut corrections = filled(Complex64::ONE, pairing.width * modes)?;
        for &at in self.medoid.iter().chain(self.averaged).chain(&runs.order) {
            let placement = &pairing.of_runs[at];
            for Member { component, slot } in placement.members() {
                if anchors[slot].is_none() && !runs.each[at].is_origin(component) {
                    anchors[slot] = Some(Anchor { run: Some(at), component });
                    corrections[slot * modes..][..modes]
                        .copy_from_slice(placement.turns(component));
                }
            }
        }
        for placement in &mut pairing.of_runs {
            for component in 0..placement.slots.len() {
                let Some(slot) = placement.slots[component] else { continue };
                let turns = placement.turns_mut(component).iter_mut();
                turns.zip(&corrections[slot * modes..]).for_each(|(turn, by)| *turn *= by.conj());
            }
        }
        Ok(anchors)
    }

    /// How to give run `at` the order, signs and any norms of the consensus.
    pub fn alignment(
        &self,
        pairing: &Pairing,
        anchors: &[Option<Anchor>],
        at: usize,
    ) -> Result<Alignment> {
        let (run, placement) = (&self.runs.each[at], &pairing.of_runs[at]);
        let mut sources = filled(None, pairing.width)?;
        placement.members().for_each(|member| sources[member.slot] = Some(member.component));
        let mut alignment = Alignment::reordering(sources, run.given)?;
        let compared = run.given.parts("").enumerate().filter(|(_, part)| part.compared);
        for (mode, (part, _)) in compared.enumerate() {
            // The origin has no norm to give, and none to change.
            for Member { component, slot } in placement.members() {
                let Some(anchor) = anchors[slot].filter(|_| !run.is_origin(component)) else {
                    continue;
                };
                let present = run.norm(mode, component);
                let wanted: Magnitude = match self.runs.options.rescales() {
                    true => self.run(anchor.run).norm(mode, anchor.component),
                    false => present,
                };
                let turn = placement.turns(component)[mode];
                alignment.multiply(part, slot, Factor::new(turn, wanted, present));
            }
        }
        Ok(alignment)
    }

    /// The sign or phase that makes the correlation of a `member` of run `at` with the consensus
    /// positive. It is one where signs count.
    pub fn phase(&self, pairing: &Pairing, anchor: Anchor, at: usize, member: Member) -> Complex64 {
        let (runs, modes) = (self.runs, self.runs.form.modes);
        if runs.matching().keeps_signs() {
            return Complex64::ONE;
        }
        let of_modes: Complex64 = pairing.of_runs[at].turns(member.component).iter().product();
        if !runs.form.has_weights {
            return of_modes;
        }
        let weight = runs.each[at].part(modes).value(0, member.component);
        let wanted = self.run(anchor.run).part(modes).value(0, anchor.component);
        of_modes * Factor::undoing(weight) * Factor::undoing(wanted).conj()
    }
}
