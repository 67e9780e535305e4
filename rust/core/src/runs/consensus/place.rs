//! Matching every run with one model, which gains a slot for each component that finds no partner.

use super::combine::{Combination, Contribution};
use super::model::WorkingMatrix;
use super::pairing::{Pairing, Placement};
use super::run::Run;
use super::runs::Runs;
use crate::align::factor::Factor;
use crate::api::Goal;
use crate::error::Result;
use crate::input::{Components, Numbers, row_major};
use crate::matching::match_product;
use crate::product::comparison::Comparison;
use crate::reduce::everything::write_correlations;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, try_collect};

/// The pairing in which each run is matched with the `model`. Some slots may be left empty.
///
/// If that is a mean, the pairing from which it was made is given as `before`. Members that have
/// cancelled each other there leave nothing to be matched with, and so keep their slot.
pub(super) fn place_runs(
    context: Context,
    runs: &Runs,
    model: &Run,
    before: Option<&Pairing>,
) -> Result<Pairing> {
    let mut slots = Slots { runs, model, before, grown: Vec::new(), width: model.count() };
    let mut of_runs = slots.place_all(context)?;
    // A run that came before a new slot may fit it better than the one that it took.
    if slots.width > model.count() {
        of_runs = slots.place_all(context)?;
    }
    Ok(Pairing { width: slots.width, of_runs })
}

/// A model, and the components that have been added to it.
struct Slots<'a> {
    runs: &'a Runs<'a>,
    model: &'a Run<'a>,
    before: Option<&'a Pairing>,
    /// The parts of the whole, once it has more than the model.
    grown: Vec<WorkingMatrix>,
    width: usize,
}

impl Slots<'_> {
    fn place_all(&mut self, context: Context) -> Result<Vec<Placement>> {
        let (runs, first_width) = (self.runs, self.width);
        let slots = self.components()?;
        let all = collect(0..runs.count())?;
        let mut of_runs = runs.map(context, &all, |context, at| self.place(context, &slots, at))?;
        for &at in &runs.order {
            let run = &runs.each[at];
            let unplaced = |placement: &Placement| {
                collect(run.live.iter().copied().filter(|&live| placement.slots[live].is_none()))
            };
            if of_runs[at].members().count() == run.live.len() {
                continue;
            }
            if self.width > first_width {
                of_runs[at] = self.place(context, &self.components()?, at)?;
            }
            let new = unplaced(&of_runs[at])?;
            for (slot, &component) in (self.width..).zip(&new) {
                of_runs[at].slots[component] = Some(slot);
            }
            if !new.is_empty() {
                self.grow(context, run, &new)?;
            }
        }
        Ok(of_runs)
    }

    fn part(&self, part: usize) -> Numbers<'_> {
        self.grown.get(part).map_or_else(|| self.model.part(part), WorkingMatrix::numbers)
    }

    fn components(&self) -> Result<Components<'_>> {
        match self.grown.is_empty() {
            true => Ok(self.model.comparable(self.runs.form)?.into_owned()),
            false => self.runs.form.components(&self.grown),
        }
    }

    /// Matches one run with the `slots`.
    fn place(&self, context: Context, slots: &Components, at: usize) -> Result<Placement> {
        let (runs, matching) = (self.runs, self.runs.matching());
        let run = runs.each[at].comparable(runs.form)?;
        let comparison = Comparison::new(context, slots, &run, runs.zeros())?;
        let product = comparison.product(matching.sign);
        // The search improves on this placement, so it needs no pair's last digits, and no proof.
        let is_a_start = self.before.is_none() && runs.reference.is_none() && runs.are_refined();
        let has_no_dead = product.shape() == (product.rows.count(), product.columns.count());
        if is_a_start && has_no_dead && matching.rule()?.is_gap() && product.is_cheap(context) {
            let mut similarities = row_major(0.0, product.shape())?;
            let out = similarities.as_slice_mut().expect("it lies row by row");
            write_correlations(context, product, out, |z| matching.sign.similarity(z))?;
            let pairs = context.linear_sum_assignment(similarities.view(), Goal::Maximize)?;
            return Placement::of_pairs(context, runs, product, &pairs);
        }
        let found = match_product(context, product, matching)?;
        let pairs = collect(found.pairs.iter().map(|pair| (pair.a, pair.b)))?;
        let mut placement = Placement::of_pairs(context, runs, product, &pairs)?;
        if let Some(before) = self.before.map(|pairing| &pairing.of_runs[at]) {
            let has_cancelled = |slot: usize| found.dead.a.binary_search(&slot).is_ok();
            for member in before.members().filter(|member| has_cancelled(member.slot)) {
                placement.slots[member.component].get_or_insert(member.slot);
            }
        }
        Ok(placement)
    }

    /// Adds a slot for each of the `new` components of a `run`.
    fn grow(&mut self, context: Context, run: &Run, new: &[usize]) -> Result<()> {
        let (form, width) = (self.runs.form, self.width + new.len());
        self.grown = try_collect((0..form.parts()).map(|part| {
            let mut whole = Combination::sum_from(self.part(part), width, |_| Factor::ONE)?;
            let added = |(target, &source)| Contribution { source, target, factor: Factor::ONE };
            whole.add(run.part(part), (self.width..).zip(new).map(added))?;
            form.field.compute(context, &whole)
        }))?;
        self.width = width;
        Ok(())
    }
}
