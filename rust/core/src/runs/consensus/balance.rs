//! The signs and scales that alignment leaves open, and that would spoil a mean.

use num_complex::Complex64;

use super::ConsensusOptions;
use super::parts::{Form, Parts};
use crate::align::factor::Factor;
use crate::error::Result;
use crate::input::{Column, Components, Element, Metric};
use crate::runtime::memory::{collect, try_collect};

/// What a column is to have in common with that of the consensus.
#[derive(Clone, Copy)]
enum Size {
    Norm,
    /// The norm about the column's mean. A run with a large offset would otherwise count for little.
    Spread,
    /// The sum of absolute values, so that columns which all sum to 1 stay as they are.
    Sum,
}

impl Size {
    fn of<T: Element>(self, column: Column<T>) -> f64 {
        let length = column.length as f64;
        let values = column.stored().map(|value| value / length);
        let zeros = (column.length - values.len()) as f64;
        let norm_about = |centre: Complex64| {
            // Relative to the largest, as squares could overflow.
            let moved = values.clone().map(|value| value - centre);
            let moved_zero = if zeros > 0.0 { centre } else { Complex64::ZERO };
            let sizes = moved.clone().chain([moved_zero]).map(|value| value.l1_norm());
            let largest = sizes.fold(f64::MIN_POSITIVE, f64::max);
            let square = |value: Complex64| (value / largest).norm_sqr();
            largest * (moved.map(square).sum::<f64>() + zeros * square(moved_zero)).sqrt()
        };
        match self {
            Self::Norm => norm_about(Complex64::ZERO),
            Self::Spread => norm_about(values.clone().sum::<Complex64>() / length),
            Self::Sum => values.map(Complex64::norm).sum(),
        }
    }
}

/// A part that alignment has not scaled as a mean needs.
struct Resized {
    part: usize,
    size: Size,
    /// The size of each of its columns in the common model.
    wanted: Vec<f64>,
}

/// Moves sign and scale between the parts of an aligned run. Without that, the mean of two CP models
/// of one tensor would be another tensor.
pub(super) struct Balance<'a, T> {
    common: &'a Parts<T>,
    resized: Vec<Resized>,
    skipped: Vec<usize>,
    /// The weights of a CP model, which make up for what its modes gain.
    weights: Option<usize>,
    /// Whether a component is unlike its negative.
    signs_count: bool,
    /// Whether a skipped mode was replaced by constant columns, as its length differs between runs.
    /// Each term's sign is then lost.
    has_flat_mode: bool,
}

impl<'a, T: Element> Balance<'a, T> {
    pub fn new(
        template: &Components,
        common: &'a Parts<T>,
        options: &ConsensusOptions,
        form: &Form,
    ) -> Result<Self> {
        let (weights, parts) = (template.leftover_part(), || template.parts("").enumerate());
        let resized = try_collect(parts().filter_map(|(at, part)| {
            let size = match (options.rescales(), part.compared) {
                _ if Some(at) == weights => None,
                (false, _) => weights.map(|_| Size::Sum),
                (true, false) => Some(Size::Norm),
                (true, true) => (template.metric != Metric::Cosine).then_some(Size::Spread),
            }?;
            let wanted = collect(common[at].columns().map(|column| size.of(column)));
            Some(wanted.map(|wanted| Resized { part: at, size, wanted }))
        }))?;
        let modes = parts().take(common.len() - usize::from(template.is_weighted()));
        let skipped = collect(modes.filter(|(_, part)| !part.compared).map(|(at, _)| at))?;
        let signs_count = options.matching.keeps_signs();
        let has_flat_mode = form.has_flat_mode();
        Ok(Self { common, resized, skipped, weights, signs_count, has_flat_mode })
    }

    pub fn apply(&self, parts: &mut Parts<T>) {
        for at in 0..self.common[0].width() {
            for &Resized { part, size, ref wanted } in &self.resized {
                let factor = wanted[at] / size.of(parts[part].column(at));
                if factor.is_normal() {
                    multiply(parts, at, factor.into(), part, self.weights);
                }
            }
            self.turn(parts, at);
        }
    }

    /// Gives the skipped modes and the weight of component `at` the signs of the consensus, so that
    /// they do not cancel in the mean. Alignment has done so for the compared modes.
    fn turn(&self, parts: &mut Parts<T>, at: usize) {
        // Where signs count, the term must keep its own, so one part takes what the others gain.
        // That is the last skipped mode, if there is one, as runs on different subjects disagree on
        // its sign anyway. A flat mode has lost that sign already.
        let keeps_term = self.signs_count && !self.has_flat_mode;
        let sign_holder = self.skipped.last().copied().or(self.weights).filter(|_| keeps_term);
        for part in self.skipped.iter().copied().chain(self.weights) {
            if Some(part) != sign_holder {
                let phase = phase_towards(self.common[part].column(at), parts[part].column(at));
                multiply(parts, at, phase, part, sign_holder);
            }
        }
    }
}

/// Multiplies column `at` of `part` by `factor`, and divides that of any `other` part by it.
fn multiply<T: Element>(
    parts: &mut Parts<T>,
    at: usize,
    factor: Complex64,
    part: usize,
    other: Option<usize>,
) {
    parts[part].scale_column(at, |value| value * factor);
    if let Some(other) = other {
        // The square of the factor could overflow, so this is no complex division.
        let (size, phase) = (factor.norm(), Factor::undoing(factor));
        parts[other].scale_column(at, |value| value * phase / size);
    }
}

/// The sign or phase that turns `column` towards `target`.
fn phase_towards<T: Element>(target: Column<T>, column: Column<T>) -> Complex64 {
    let largest = target.stored().fold(f64::MIN_POSITIVE, |most, value| value.norm().max(most));
    let term = |(row, value): (usize, T)| target.value(row).conj() / largest * value.widen();
    Factor::undoing(column.entries().map(term).sum())
}
