//! The centre of each slot: the mean of its turned members, at unit length unless distances count.
//!
//! The centre of CP terms is the term that has the mean of each mode, and the mean weight. One
//! product with the centres tells how a run stands to all the others, which keeps the time of a
//! consensus in step with the number of runs.

use super::combine::{Combination, Contribution, Statistic};
use super::model::WorkingMatrix;
use super::pairing::{Member, Pairing, Placement};
use super::run::Run;
use super::runs::Runs;
use crate::align::factor::Factor;
use crate::error::Result;
use crate::input::Components;
use crate::product::set::Set;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, try_collect};

pub(super) struct Centres {
    pub parts: Vec<WorkingMatrix>,
    /// The number of members in each slot.
    pub counts: Vec<usize>,
}

impl Centres {
    /// Those of the `counted` runs.
    pub fn of(context: Context, runs: &Runs, pairing: &Pairing, counted: &[usize]) -> Result<Self> {
        let counts = pairing.counts(counted)?;
        let shares = collect(counts.iter().map(|&count| 1.0 / count as f64))?;
        let parts = try_collect((0..runs.form.parts()).map(|part| {
            let mut sum = Combination::new(Statistic::Sum, pairing.width);
            for &at in counted {
                add_run(&mut sum, runs, &runs.each[at], &pairing.of_runs[at], part, &shares)?;
            }
            runs.form.field.compute(context, &sum)
        }))?;
        Ok(Self { parts, counts })
    }

    pub fn components(&self, runs: &Runs) -> Result<Components<'_>> {
        runs.form.components(&self.parts)
    }

    /// The centres of the other runs. A slot that then has no member keeps the centre that it had.
    pub fn without(
        &self,
        context: Context,
        runs: &Runs,
        run: &Run,
        placement: &Placement,
    ) -> Result<Self> {
        let mut counts = collect(self.counts.iter().copied())?;
        placement.members().for_each(|member| counts[member.slot] -= 1);
        self.changed(context, runs, run, placement, counts)
    }

    /// The centres once a `run` has joined them.
    pub fn with(
        &self,
        context: Context,
        runs: &Runs,
        run: &Run,
        placement: &Placement,
    ) -> Result<Self> {
        let mut counts = collect(self.counts.iter().copied())?;
        placement.members().for_each(|member| counts[member.slot] += 1);
        self.changed(context, runs, run, placement, counts)
    }

    /// The centres once the members of a `run` have come or gone, which has left these `counts`.
    fn changed(
        &self,
        context: Context,
        runs: &Runs,
        run: &Run,
        placement: &Placement,
        counts: Vec<usize>,
    ) -> Result<Self> {
        let mut shares = filled(0.0, counts.len())?;
        for Member { slot, .. } in placement.members().filter(|member| counts[member.slot] > 0) {
            shares[slot] = (counts[slot] as f64 - self.counts[slot] as f64) / counts[slot] as f64;
        }
        let parts = try_collect(self.parts.iter().enumerate().map(|(part, matrix)| {
            let of_centre = |slot: usize| Factor::turning((1.0 - shares[slot]).into());
            let mut sum = Combination::sum_from(matrix.numbers(), counts.len(), of_centre)?;
            add_run(&mut sum, runs, run, placement, part, &shares)?;
            runs.form.field.compute(context, &sum)
        }))?;
        Ok(Self { parts, counts })
    }

    /// The length of the centre of unit members in one compared `mode`, where a `set` describes the
    /// centres. It is one if they all agree, and zero if they cancel.
    pub fn length_in_mode(&self, set: &Set, mode: usize, slot: usize) -> f64 {
        let measure = set.measures(mode)[slot];
        let length =
            if measure.scale > 0.0 && measure.exponent == 0 { measure.scale.recip() } else { 0.0 };
        if length > CANCELLED_LENGTH { length } else { 0.0 }
    }

    /// The same, over all the parts.
    pub fn length(&self, set: &Set, slot: usize) -> f64 {
        let modes = set.compared_modes();
        let of_modes: f64 = (0..modes).map(|mode| self.length_in_mode(set, mode, slot)).product();
        match self.parts.get(modes).map(|weights| weights.numbers().value(0, slot).norm()) {
            Some(weight) if weight > CANCELLED_LENGTH => of_modes * weight,
            Some(_) => 0.0,
            None => of_modes,
        }
    }
}

/// Where unit members cancel, what is left is rounding error, which points anywhere.
pub(super) const CANCELLED_LENGTH: f64 = 64.0 * f64::EPSILON;

/// Adds one `part` of a `run` to a `sum`, in which each member has its slot's share.
fn add_run<'r>(
    sum: &mut Combination<'r>,
    runs: &Runs,
    run: &'r Run,
    placement: &Placement,
    part: usize,
    shares: &[f64],
) -> Result<()> {
    let contributions = placement.members().map(|Member { component, slot }| {
        let factor = runs.factor(run, part, component, placement.turns(component));
        Contribution { source: component, target: slot, factor: factor.scaled(shares[slot].into()) }
    });
    sum.add(run.part(part), contributions)
}
