//! Moving small real matrices, whose totals stay in the first-level cache.
//!
//! Very noisy runs are each tried dozens of times. Setting up a product would then take longer than
//! multiplying, so this keeps the unit columns and the totals as plain vectors.

use num_complex::Complex64;

use super::Totals;
use super::gains::Others;
use crate::error::Result;
use crate::input::Metric;
use crate::kernel::dot::dot;
use crate::kernel::simd::{DOUBLES, dispatch};
use crate::runs::consensus::centres::{CANCELLED_LENGTH, Centres};
use crate::runs::consensus::model::Field;
use crate::runs::consensus::pairing::{Member, Placement};
use crate::runs::consensus::runs::Runs;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled, filled_table};
use crate::tuning::MOST_VALUES_IN_SMALL_TOTALS;

/// Every matrix here lies column by column, and zeros pad each column to whole vectors.
pub(super) struct SmallTotals {
    length: usize,
    counts: Vec<usize>,
    totals: Vec<f64>,
    /// Room for the totals without one run.
    others: Vec<f64>,
    /// The unit columns of each run that may move.
    units: Vec<Vec<f64>>,
}

impl SmallTotals {
    /// The totals of these `centres`, in which the `doubtful` runs may move, if they are small.
    pub fn of(
        context: Context,
        runs: &Runs,
        centres: &Centres,
        doubtful: &[usize],
    ) -> Result<Option<Self>> {
        let (form, matrix) = (runs.form, centres.parts[0].numbers());
        let is_suitable = form.field == Field::Real
            && form.metric == Metric::Cosine
            && !form.has_weights
            && !runs.is_by_distance();
        let (length, width) = (matrix.dim().0.next_multiple_of(DOUBLES), matrix.dim().1);
        let is_small = length.max(width).saturating_mul(width) <= MOST_VALUES_IN_SMALL_TOTALS;
        if doubtful.is_empty() || !is_suitable || !context.choose(Stage::SmallTotals, is_small) {
            return Ok(None);
        }
        context.note(Stage::SmallTotals);
        let mut totals = filled_table(0.0, width, length)?;
        for (slot, total) in totals.chunks_mut(length).enumerate() {
            let count = centres.counts[slot] as f64;
            matrix.for_each_entry(slot, |row, value| total[row] = value.re * count);
        }
        let mut units = filled(Vec::new(), runs.count())?;
        for &at in doubtful {
            let run = &runs.each[at];
            units[at] = filled_table(0.0, run.count(), length)?;
            for &component in &run.live {
                let factor = runs.factor(run, 0, component, &[Complex64::ONE]);
                let unit = &mut units[at][component * length..];
                run.part(0)
                    .for_each_entry(component, |row, value| unit[row] = factor.times(value).re);
            }
        }
        let (counts, others) =
            (collect(centres.counts.iter().copied())?, filled(0.0, totals.len())?);
        Ok(Some(Self { length, counts, totals, others, units }))
    }

    /// Adds the members of run `at` to the `others` if `direction` is 1, and takes them out for -1.
    fn shift(&mut self, at: usize, placement: &Placement, direction: f64) {
        for Member { component, slot } in placement.members() {
            let factor = direction * placement.turns(component)[0].re;
            let unit = &self.units[at][component * self.length..][..self.length];
            let total = &mut self.others[slot * self.length..][..self.length];
            total.iter_mut().zip(unit).for_each(|(total, value)| *total += factor * value);
        }
    }
}

impl Totals for SmallTotals {
    fn move_run(
        &mut self,
        context: Context,
        runs: &Runs,
        at: usize,
        present: &Placement,
    ) -> Result<Option<Placement>> {
        self.others.copy_from_slice(&self.totals);
        self.shift(at, present, -1.0);
        present.members().for_each(|member| self.counts[member.slot] -= 1);

        let (length, count, units) = (self.length, present.slots.len(), &self.units[at]);
        let (counts, others) = (&self.counts, &self.others);
        let mut norms = filled(0.0, counts.len())?;
        let mut cosines = filled_table(0.0, counts.len(), count)?;
        dispatch!(context.backend, |simd| for slot in 0..counts.len() {
            let total = &others[slot * length..][..length];
            let norm = dot(simd, total, total, false).re.sqrt();
            if counts[slot] > 0 && norm > CANCELLED_LENGTH * counts[slot] as f64 {
                norms[slot] = norm;
                for component in 0..count {
                    let unit = &units[component * length..][..length];
                    cosines[slot * count + component] = dot(simd, total, unit, false).re / norm;
                }
            }
        });
        let (sign, mut pairs) = (runs.sign(), present.pairs()?);
        let cosine = |slot: usize, component: usize| cosines[slot * count + component];
        let similarity = |slot, component| sign.similarity(cosine(slot, component).into());
        Others { counts, norms: &norms }.improve(context, runs, &mut pairs, similarity)?;

        let mut best = present.clone();
        for (slot, component) in pairs {
            best.slots[component] = Some(slot);
            self.counts[slot] += 1;
            let turn = &mut best.turns_mut(component)[0];
            if runs.are_turned() && turn.re * cosine(slot, component) < -CANCELLED_LENGTH {
                *turn = -*turn;
            }
        }
        if best.is_like(present) {
            return Ok(None);
        }
        self.shift(at, &best, 1.0);
        std::mem::swap(&mut self.totals, &mut self.others);
        Ok(Some(best))
    }
}
