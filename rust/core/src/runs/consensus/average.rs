//! The mean or median of the aligned runs, in the form of their leader.
//!
//! Each mode of a CP model is averaged at the sizes and signs of the anchors, and whatever that takes
//! from a term goes to its weight. The weights are averaged apart. Otherwise the mean of two models
//! of one tensor would be another tensor, and the largest run would set the directions.

use std::ops::Range;

use num_complex::Complex64;

use super::Average;
use super::combine::{Combination, Contribution, Statistic, quantile_of};
use super::leader::{Anchor, Leader};
use super::model::WorkingMatrix;
use super::pairing::{Member, Pairing};
use super::sizes::{Size, Sizes};
use crate::align::factor::Factor;
use crate::error::Result;
use crate::input::{Components, Numbers};
use crate::product::comparison::Preparer;
use crate::product::magnitude::Magnitude;
use crate::product::set::Zeros;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, reserve, try_collect};

/// Which slots an average is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// In a CP model, a term that only other solutions have gets no weight.
    Result,
    /// Such a term keeps its weight, so that those solutions can be matched with it.
    Matching,
}

pub(super) struct Averager<'a> {
    pub leader: &'a Leader<'a>,
    pub sizes: &'a Sizes,
    pub pairing: &'a Pairing,
    pub anchors: &'a [Option<Anchor>],
}

/// The members that are averaged, run after run, and what each is multiplied by.
#[derive(Default)]
struct Balanced {
    /// Each run, with the places of its members.
    runs: Vec<(usize, Range<usize>)>,
    members: Vec<Member>,
    /// For each member, the factor of each mode and then, in a CP model, its new weight.
    factors: Vec<Factor>,
}

impl Averager<'_> {
    /// The parts of the average.
    pub fn average(&self, context: Context, purpose: Purpose) -> Result<Vec<WorkingMatrix>> {
        let (runs, modes) = (self.leader.runs, self.sizes.modes.len());
        let in_solution = self.pairing.counts(self.leader.averaged)?;
        let mut is_averaged = filled(false, runs.count())?;
        self.leader.averaged.iter().for_each(|&at| is_averaged[at] = true);
        // A slot that the commonest solution lacks is averaged over the runs that have it.
        let mut balanced = Balanced::default();
        for &at in &runs.order {
            let is_taken = |member: &Member| is_averaged[at] || in_solution[member.slot] == 0;
            self.balance(at, self.pairing.of_runs[at].members().filter(is_taken), &mut balanced)?;
        }
        let mut counts = filled(0, self.pairing.width)?;
        balanced.members.iter().for_each(|member| counts[member.slot] += 1);

        let leader = self.leader.run(self.leader.medoid).given;
        let mut weights = match runs.are_matrices() {
            true => Vec::new(),
            false => self.weights(&balanced, &counts)?,
        };
        for (weight, &count) in weights.iter_mut().zip(&in_solution) {
            // Where runs are scaled, a term that some of them lack is weakened in proportion.
            let share = match purpose {
                Purpose::Matching if count == 0 => 1.0,
                _ if runs.options.rescales() => count as f64 / self.leader.averaged.len() as f64,
                _ => count.min(1) as f64,
            };
            *weight = weight.scaled(share.into());
        }
        let mut parts = try_collect((0..modes).map(|part| {
            let holds_weights = leader.leftover_part() == Some(part);
            self.mode(context, part, &balanced, &counts, holds_weights.then_some(&weights))
        }))?;
        if leader.is_weighted() {
            let values = collect(weights.iter().map(|weight| weight.times(Complex64::ONE)))?;
            reserve(&mut parts, 1)?;
            parts.push(runs.form.field.repeated(1, &values)?);
        }
        Ok(parts)
    }

    /// The number of factors that each member has.
    fn stride(&self) -> usize {
        self.sizes.modes.len() + usize::from(!self.leader.runs.are_matrices())
    }

    /// Adds these `members` of run `at` to `all`.
    fn balance(
        &self,
        at: usize,
        members: impl Iterator<Item = Member>,
        all: &mut Balanced,
    ) -> Result<()> {
        let (run, first, stride) = (&self.leader.runs.each[at], all.members.len(), self.stride());
        reserve(&mut all.runs, 1)?;
        reserve(&mut all.members, run.count())?;
        reserve(&mut all.factors, run.count() * stride)?;
        all.members.extend(members);
        all.factors.resize(all.members.len() * stride, Factor::ONE);
        all.runs.push((at, first..all.members.len()));
        let factors = all.factors[first * stride..].chunks_mut(stride);
        for (&member, factors) in all.members[first..].iter().zip(factors) {
            let (of_modes, weight) = factors.split_at_mut(self.sizes.modes.len());
            // The origin has no size or sign to change, and as a CP term it has no weight.
            let Some(anchor) =
                self.anchors[member.slot].filter(|_| !run.is_origin(member.component))
            else {
                weight.fill(Factor::turning(Complex64::ZERO));
                continue;
            };
            for (part, factor) in of_modes.iter_mut().enumerate() {
                *factor = self.factor(at, member, anchor, part);
            }
            if let [weight] = weight {
                let given = Factor::of(run.weight(member.component));
                *weight = of_modes.iter().fold(given, |weight, &factor| weight.over(factor));
                self.settle_sign(anchor, of_modes, weight);
            }
        }
        Ok(())
    }

    /// What gives one mode of a `member` of run `at` the sign and any size of its `anchor`.
    fn factor(&self, at: usize, member: Member, anchor: Anchor, part: usize) -> Factor {
        let (mode, component) = (self.sizes.modes[part], member.component);
        let (run, anchor_run) = (self.leader.run(Some(at)), self.leader.run(anchor.run));
        let phase = match mode.compared {
            Some(mode) => self.pairing.of_runs[at].turns(component)[mode],
            None if mode.is_flat => Complex64::ONE,
            None => {
                let size = self.sizes.of(anchor_run, anchor.run, part, anchor.component);
                let to_unit = Factor::new(Complex64::ONE, Magnitude::new(1.0, 0), size);
                let (target, mut product) = (anchor_run.given_part(part), Complex64::ZERO);
                run.given_part(part).for_each_entry(component, |row, value| {
                    product += to_unit.times(target.value(row, anchor.component)).conj() * value;
                });
                Factor::undoing(product)
            }
        };
        if mode.size.is_none() {
            return Factor::turning(phase);
        }
        let wanted = self.sizes.of(anchor_run, anchor.run, part, anchor.component);
        let present = self.sizes.of(run, Some(at), part, component);
        if wanted.fraction == 0.0 || present.fraction == 0.0 {
            return Factor::turning(phase);
        }
        Factor::new(phase, wanted, present)
    }

    /// Gives a term's `weight` the sign of its anchor's, so that the weights do not cancel.
    ///
    /// Where signs count, the term must keep its own. The last skipped mode then takes it, as runs
    /// on different subjects disagree on that mode's sign anyway. With no skipped mode the weight
    /// keeps it, and a flat mode has lost it already.
    fn settle_sign(&self, anchor: Anchor, of_modes: &mut [Factor], weight: &mut Factor) {
        let modes = &self.sizes.modes;
        let wanted = Factor::of(self.leader.run(anchor.run).weight(anchor.component)).phase();
        let change = wanted * weight.phase().conj();
        if self.leader.runs.matching().keeps_signs() && !modes.iter().any(|mode| mode.is_flat) {
            let Some(last) = modes.iter().rposition(|mode| mode.compared.is_none()) else { return };
            of_modes[last] = of_modes[last].scaled(change.conj());
        }
        *weight = weight.scaled(change);
    }

    /// The average weight of each slot's members.
    fn weights(&self, balanced: &Balanced, counts: &[usize]) -> Result<Vec<Factor>> {
        let mut of_slots = try_collect(counts.iter().map(|&count| {
            let mut weights = Vec::new();
            reserve(&mut weights, count).map(|()| weights)
        }))?;
        for (member, factors) in balanced.members.iter().zip(balanced.factors.chunks(self.stride()))
        {
            of_slots[member.slot].push(factors[self.stride() - 1]);
        }
        try_collect(of_slots.iter().map(|weights: &Vec<Factor>| {
            let non_zero = weights.iter().filter(|weight| weight.fraction != Complex64::ZERO);
            let exponent = non_zero.map(|weight| weight.exponent).max().unwrap_or(0);
            let unit = Factor { fraction: Complex64::ONE, exponent };
            let values = weights.iter().map(|weight| weight.over(unit).times(Complex64::ONE));
            Ok(unit.scaled(match self.leader.runs.options.average {
                Average::Mean => values.sum::<Complex64>() / weights.len().max(1) as f64,
                Average::Median => quantile_of(values, 0, 0.5, &mut Vec::new())?,
            }))
        }))
    }

    /// The average of one mode, times any `weights`.
    fn mode(
        &self,
        context: Context,
        part: usize,
        balanced: &Balanced,
        counts: &[usize],
        weights: Option<&Vec<Factor>>,
    ) -> Result<WorkingMatrix> {
        let (runs, width) = (self.leader.runs, self.pairing.width);
        let weight = |slot: usize| weights.map_or(Factor::ONE, |weights| weights[slot]);
        if self.sizes.modes[part].is_flat {
            let rows = self.leader.run(self.leader.medoid).given_part(part).dim().0;
            let root = Magnitude::new((rows as f64).sqrt(), 0);
            let levels = self.anchor_norms(part)?.into_iter().enumerate().map(|(slot, norm)| {
                Factor::new(Complex64::ONE, norm, root).product(weight(slot)).times(Complex64::ONE)
            });
            return runs.form.field.repeated(rows, &collect(levels)?);
        }

        let statistic = match runs.options.average {
            Average::Mean => Statistic::Sum,
            Average::Median => Statistic::Quantile(0.5),
        };
        let shares = collect(counts.iter().map(|&count| match statistic {
            Statistic::Sum => 1.0 / count as f64,
            Statistic::Quantile(_) => 1.0,
        }))?;
        let (mut combination, stride) = (Combination::new(statistic, width), self.stride());
        for (at, places) in &balanced.runs {
            let contributions = places.clone().map(|place| {
                let Member { component, slot } = balanced.members[place];
                let factor = balanced.factors[place * stride + part].scaled(shares[slot].into());
                Contribution { source: component, target: slot, factor }
            });
            combination.add(runs.each[*at].given_part(part), contributions)?;
        }
        combination.is_sparse &= runs.reference.iter().all(|run| run.given_part(part).is_sparse());
        let average = runs.form.field.compute(context, &combination)?;
        if !runs.options.rescales() && weights.is_none() {
            return Ok(average);
        }

        let mut factors = collect((0..width).map(weight))?;
        if runs.options.rescales() {
            // Averaging shrinks the columns, which get the norms of their anchors back.
            let norms = norms_of(context, average.numbers(), "the mean")?
                .into_iter()
                .zip(self.anchor_norms(part)?);
            for (factor, (present, wanted)) in factors.iter_mut().zip(norms) {
                if present.fraction > 0.0 && wanted.fraction > 0.0 {
                    *factor = factor.product(Factor::new(Complex64::ONE, wanted, present));
                }
            }
        }
        let scaled = Combination::sum_from(average.numbers(), width, |slot| factors[slot])?;
        runs.form.field.compute(context, &scaled)
    }

    /// The norm of each slot's anchor in one mode, or zero if it has none.
    fn anchor_norms(&self, part: usize) -> Result<Vec<Magnitude>> {
        let mode = self.sizes.modes[part];
        collect(self.anchors.iter().map(|anchor| {
            let Some(Anchor { run: at, component }) = *anchor else { return Magnitude::ZERO };
            let run = self.leader.run(at);
            match mode.compared {
                Some(mode) => run.norm(mode, component),
                None => {
                    debug_assert!(mode.size == Some(Size::Norm), "only then are norms asked for");
                    self.sizes.of(run, at, part, component)
                }
            }
        }))
    }
}

/// The norm of each column of a `matrix`, which errors call by its `name`.
pub(super) fn norms_of(
    context: Context,
    matrix: Numbers,
    name: &'static str,
) -> Result<Vec<Magnitude>> {
    let models = [Components::of_modes(vec![matrix], None)];
    let preparer = Preparer::for_sets(context, &models, Zeros::Dead);
    let set = preparer.prepare(context, &models[0], name)?;
    collect((0..set.count()).map(|at| set.magnitude(at)))
}
