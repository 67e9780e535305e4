//! What a model adds to the residual where sparse data are zero.
//!
//! There, a term is the model's value or its square. Over all entries, the sum of those needs only
//! the factors: `Σ y = Σₖ (Σ Wₖ)(Σ Hₖ)` and `Σ y² = Σₖₗ (WᵀW)ₖₗ (HHᵀ)ₖₗ`. The share of the stored
//! entries is then taken off. In a close fit the two nearly cancel, so both are computed again in
//! twice the precision. That leaves about the error which rounding `W @ H` itself would give.

use std::ops::Range;

use super::Residual;
use super::stored::{FactorPanels, Power, StoredEntries};
use super::twofold::{self, Twofold};
use crate::error::Result;
use crate::kernel::block::{Earlier, block_size, multiply_into};
use crate::kernel::prefetch::Upcoming;
use crate::kernel::simd::{DOUBLES, Floats, Simd, Vector, dispatch, largest, smallest};
use crate::kernel::tile::Panels;
use crate::runtime::context::{Context, Stage, spans};
use crate::runtime::memory::{filled, filled_table, reserve};
use crate::tuning::{FACTOR_ROWS_PER_JOB, RESIDUAL_STEPS_AT_ONCE};

/// If a result is at least this share of the sums that cancel in it, it has lost under two digits.
const LEAST_SHARE_LEFT: f64 = 1.0 / 64.0;
/// If no value of a factor is larger than this, no sum overflows.
const MOST_FACTOR_VALUE: f64 = 1e50;
/// Beside a sum over all entries of at least this, whatever has underflowed is negligible.
const LEAST_MODEL_SUM: f64 = 1e-100;

/// The size of the whole residual, unless the measure or the factors need each entry of the model.
pub(super) fn size_with_absent_entries(
    context: Context,
    entries: &StoredEntries,
) -> Result<Option<f64>> {
    let measure = entries.fit.measure;
    let range = range_of_values(context, entries);
    let power = match measure {
        Residual::Frobenius | Residual::Beta(2.0) => Power::Second,
        // With a negative value in a factor, any entry of the model may be negative.
        Residual::L1 | Residual::Beta(1.0) if range.start >= 0.0 => Power::First,
        _ => return Ok(None),
    };
    if range.end.max(-range.start) > MOST_FACTOR_VALUE {
        return Ok(None);
    }
    let whole = ModelSum::of(context, entries, power)?;
    if whole.scale < LEAST_MODEL_SUM {
        return Ok(None);
    }

    let stored = entries.measure(context)?;
    let (stored_share, stored_terms) = match measure {
        Residual::Frobenius => (stored.model_squares, stored.size * stored.size),
        Residual::Beta(2.0) => (stored.model_squares, 2.0 * stored.size),
        _ => (stored.model_values, stored.size),
    };
    let mut absent = whole.value - stored_share;
    if stored_terms + absent < LEAST_SHARE_LEFT * whole.scale {
        context.note(Stage::TwofoldSums);
        let whole = precise_model_sum(context, entries, power)?;
        absent = whole.less(entries.precise_model_sum(context, power)?);
    }
    let absent = absent.max(0.0);
    Ok(Some(match measure {
        Residual::Frobenius => stored.size.hypot(absent.sqrt()),
        Residual::Beta(2.0) => stored.size + absent / 2.0,
        _ => stored.size + absent,
    }))
}

/// From the least to the greatest of zero and the values of both factors.
fn range_of_values(context: Context, entries: &StoredEntries) -> Range<f64> {
    dispatch!(context.backend, |simd| {
        let (mut least, mut most) = (simd.double(0.0), simd.double(0.0));
        for factor in [&entries.w, &entries.h] {
            for &values in factor.vectors.iter() {
                (least, most) = (least.min(simd.doubles(values)), most.max(simd.doubles(values)));
            }
        }
        smallest(least.lanes())..largest(most.lanes())
    })
}

/// The sum of a power of all the model's values.
struct ModelSum {
    value: f64,
    /// The size of the terms, to which the rounding error is proportional. It is larger than the
    /// value if components cancel each other.
    scale: f64,
}

impl ModelSum {
    fn of(context: Context, entries: &StoredEntries, power: Power) -> Result<Self> {
        if power == Power::First {
            let value = precise_model_sum(context, entries, power)?.high;
            return Ok(Self { value, scale: value });
        }
        let (w, h) = (gram_matrix(context, &entries.w)?, gram_matrix(context, &entries.h)?);
        let (rank, width) = (entries.w.rank, entries.w.rank.next_multiple_of(DOUBLES));
        let (mut value, mut scale) = (Twofold::default(), 0.0);
        for first in 0..rank {
            for second in 0..rank {
                let at = first * width + second;
                let norms =
                    |gram: &[f64]| (gram[first * (width + 1)] * gram[second * (width + 1)]).sqrt();
                value = value.plus(Twofold { high: w[at] * h[at], low: 0.0 });
                scale += (norms(&w) * h[at].abs() + norms(&h) * w[at].abs()) / 2.0;
            }
        }
        Ok(Self { value: value.high, scale })
    }
}

/// The products of a factor's components with each other, in rows that are padded to whole vectors.
fn gram_matrix(context: Context, factor: &FactorPanels) -> Result<Vec<f64>> {
    let FactorPanels { length, rank, .. } = *factor;
    let size = block_size(rank, rank);
    let multiply = |(): &mut (), rows: Range<usize>| {
        let mut sums = filled([0.0; DOUBLES], size)?;
        for steps in spans(rows.len(), RESIDUAL_STEPS_AT_ONCE) {
            context.check()?;
            let vectors = &factor.vectors[rows.start + steps.start..];
            let panels = Panels { vectors, stride: length, length: steps.len(), width: rank };
            let upcoming = &mut Upcoming::default();
            multiply_into(context.backend, panels, panels, &mut sums, Earlier::AddedTo, upcoming);
        }
        Ok(sums)
    };
    let mut gram = filled_table(0.0, size, DOUBLES)?;
    let work = length as f64 * gram.len() as f64 / context.backend.rates().float64;
    context.for_work(work).fold_in_order(spans(length, FACTOR_ROWS_PER_JOB), multiply, |sums| {
        gram.iter_mut().zip(sums.as_flattened()).for_each(|(total, sum)| *total += sum);
    })?;
    Ok(gram)
}

/// The sum of a `power` of all the model's values, in twice the precision.
fn precise_model_sum(context: Context, entries: &StoredEntries, power: Power) -> Result<Twofold> {
    let w = precise_moments(context, &entries.w, power)?;
    let h = precise_moments(context, &entries.h, power)?;
    Ok(w.iter().zip(h).fold(Twofold::default(), |sum, (w, h)| sum.plus(w.times(h))))
}

/// The sum of each component of a factor or, for the second power, of each product of two.
fn precise_moments(context: Context, factor: &FactorPanels, power: Power) -> Result<Vec<Twofold>> {
    let lines = if power == Power::First { 1 } else { factor.rank };
    let width = factor.rank.next_multiple_of(DOUBLES);
    let moments_of = |(): &mut (), rows: Range<usize>| {
        let mut moments = Vec::new();
        reserve(&mut moments, lines * width)?;
        for line in 0..lines {
            context.check()?;
            let multipliers = &factor.vectors[line / DOUBLES * factor.length..][rows.clone()];
            dispatch!(context.backend, |simd| for panel in factor.panels() {
                let mut sums = twofold::zeros(simd);
                for (&values, multipliers) in panel[rows.clone()].iter().zip(multipliers) {
                    let by = if power == Power::First { 1.0 } else { multipliers[line % DOUBLES] };
                    sums =
                        sums.plus(twofold::products(simd, simd.doubles(values), simd.double(by)));
                }
                moments.extend(twofold::lanes_of(sums));
            });
        }
        Ok(moments)
    };
    let mut totals = filled_table(Twofold::default(), lines, width)?;
    let jobs = spans(factor.length, FACTOR_ROWS_PER_JOB);
    let work = factor.length as f64 * totals.len() as f64 / 2.0;
    context.for_work(work).fold_in_order(jobs, moments_of, |moments| {
        totals.iter_mut().zip(moments).for_each(|(total, moment)| *total = total.plus(moment));
    })?;
    Ok(totals)
}
