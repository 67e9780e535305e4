//! A consensus by rotation: generalised Procrustes analysis (Gower, 1975).
//!
//! Each run is rotated onto the mean, and the mean is taken again, until it stays as it is. The
//! rotated runs are then described like any others whose components have been paired.

use ndarray::Array2;

use super::agreement::{Agreement, commonest};
use super::average::norms_of;
use super::combine::{Combination, Statistic};
use super::groups::find_groups;
use super::medoid::highest;
use super::model::Field;
use super::pairing::Pairing;
use super::runs::{
    Runs, blame_reference, check_runs, checked_reference, comparing_nanoseconds, for_each_run,
};
use super::sizes::Sizes;
use super::survey::Survey;
use super::{Consensus, ConsensusOptions, Reference};
use crate::align::factor::Factor;
use crate::align::rotation::{check_rotatable, dense_matrix, procrustes, rotated};
use crate::error::Result;
use crate::input::{Components, Element, Matrix, Numbers, OwnedMatrix, Parts};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, try_collect};

/// The mean has settled once no entry changes by more than this share of the largest.
const SETTLED_CHANGE: f64 = 1e-11;
/// Runs that have much in common settle within ten rounds, and pure noise within a few hundred.
const MOST_ROUNDS: usize = 10_000;

pub(super) fn rotated_consensus<T: Element>(
    context: Context,
    models: &[Components],
    options: &ConsensusOptions,
) -> Result<Consensus<Parts<T>>> {
    let (quietly, field) = (context.without_progress(), Field::of::<T>());
    check_runs(models, field)?;
    let rotator = Rotator::new(quietly, models)?;
    let reference =
        checked_reference(quietly, models, options, field)?.map(dense_matrix).transpose()?;
    if let Some(reference) = reference {
        check_rotatable(rotator.matrices[0], reference).map_err(blame_reference)?;
    }
    // A reference that is a run must stay the given one, while the runs are replaced.
    let reference_model =
        reference.map(|matrix| Components::from(matrix).with_metric(models[0].metric));
    let options = ConsensusOptions {
        matching: options.matching,
        reference: reference_model.map(Reference::Model),
        // Every run has every component, even if it is rotated to zero.
        min_support: 0.0,
        ..*options
    };

    let mut fit = match reference {
        Some(reference) => rotator.onto(quietly, reference)?,
        None => rotator.onto_mean(quietly, &rotator.order)?,
    };
    context.phase(0.6, 1.0).check()?;
    let (groups, averaged) = fit.with_runs(quietly, models, &options, field, |runs| {
        let survey = Survey::of_all(quietly, runs, &Pairing::in_order(runs)?)?;
        let groups = find_groups(quietly, runs, &survey)?;
        commonest(runs, &groups).map(|averaged| (groups, averaged))
    })?;
    if reference.is_none() && averaged.len() < models.len() {
        fit = rotator.onto_mean(quietly, &averaged)?;
    }
    context.phase(0.8, 1.0).check()?;

    let mut found = fit.with_runs(quietly, models, &options, field, |runs| {
        let (pairing, has_converged) = (Pairing::in_order(runs)?, fit.has_converged);
        let agreement =
            Agreement { pairing, groups, medoid: fit.medoid, survey: None, has_converged };
        let mut found = agreement.summarise(quietly, runs, &Sizes::measure(quietly, runs)?)?;
        let rotated = collect(runs.each.iter().map(|run| run.given.clone()))?;
        found.aligned = found.aligned_parts(quietly, &rotated)?;
        Ok(found)
    })?;
    found.rotations = fit.rotations;
    Ok(found)
}

/// The runs, once each has been rotated.
struct Fit {
    rotations: Vec<Array2<f64>>,
    matrices: Vec<Array2<f64>>,
    /// The run that has stayed as it was, unless all were rotated onto a reference.
    medoid: Option<usize>,
    has_converged: bool,
}

impl Fit {
    /// What `work` makes of the rotated runs, which stand for the given `models`.
    fn with_runs<Output>(
        &self,
        context: Context,
        models: &[Components],
        options: &ConsensusOptions,
        field: Field,
        work: impl FnOnce(&Runs) -> Result<Output>,
    ) -> Result<Output> {
        let metric = models[0].metric;
        let rotated =
            self.matrices.iter().map(|matrix| Components::from(matrix).with_metric(metric));
        work(&Runs::read(context, &collect(rotated)?, options, field)?)
    }

    /// The mean of the `chosen` runs.
    fn mean(&self, context: Context, chosen: &[usize]) -> Result<Array2<f64>> {
        let share = Factor::turning((1.0 / chosen.len() as f64).into());
        let mut sum = Combination::new(Statistic::Sum, self.matrices[0].ncols());
        for &at in chosen {
            sum.add_whole(Numbers::Dense((&self.matrices[at]).into()), |_| share)?;
        }
        match sum.compute(context)? {
            OwnedMatrix::Dense(mean) => Ok(mean),
            OwnedMatrix::Sparse(_) => unreachable!("the terms are dense"),
        }
    }
}

struct Rotator<'a> {
    matrices: Vec<Matrix<'a>>,
    /// The runs from the largest down, which is an order that no rotation or shuffle changes.
    order: Vec<usize>,
    nanoseconds_each: f64,
}

impl<'a> Rotator<'a> {
    fn new(context: Context, models: &[Components<'a>]) -> Result<Self> {
        let matrices = try_collect(models.iter().map(dense_matrix))?;
        let count = matrices[0].dim().1 as f64;
        let nanoseconds_each =
            3.0 * comparing_nanoseconds(&models[0]) + 5.0 * (count + 5.0).powi(3);
        let mut order = collect(0..models.len())?;
        let sizes = for_each_run(context, &order, nanoseconds_each, |context, at| {
            let norms = check_rotatable(matrices[0], matrices[at])
                .and_then(|()| norms_of(context, Numbers::Dense(matrices[at]), "B"))
                .map_err(|error| error.in_runs(0, at))?;
            Ok(norms.iter().map(|norm| norm.value()).fold(0.0, f64::hypot))
        })?;
        order.sort_by(|&a, &b| f64::total_cmp(&sizes[b], &sizes[a]));
        Ok(Self { matrices, order, nanoseconds_each })
    }

    /// Rotates each run onto one `target`.
    fn onto(&self, context: Context, target: Matrix) -> Result<Fit> {
        let all = collect(0..self.matrices.len())?;
        let rotations = for_each_run(context, &all, self.nanoseconds_each, |context, at| {
            procrustes(context, target, self.matrices[at])
        })?;
        self.rotated_by(context, rotations)
    }

    fn rotated_by(&self, context: Context, rotations: Vec<Array2<f64>>) -> Result<Fit> {
        let all = collect(0..self.matrices.len())?;
        let matrices = for_each_run(context, &all, self.nanoseconds_each, |context, at| {
            rotated(context, self.matrices[at], rotations[at].view())
        })?;
        Ok(Fit { rotations, matrices, medoid: None, has_converged: true })
    }

    /// Rotates each run onto the mean of the `chosen` ones. That leaves one rotation of the whole
    /// open, which is such that the run nearest to the mean stays as it is.
    fn onto_mean(&self, context: Context, chosen: &[usize]) -> Result<Fit> {
        let mut fit = self.onto(context, self.matrices[chosen[0]])?;
        let (mut mean, mut has_converged) = (fit.mean(context, chosen)?, false);
        for _ in 0..MOST_ROUNDS {
            drop(fit);
            fit = self.onto(context, (&mean).into())?;
            let before = std::mem::replace(&mut mean, fit.mean(context, chosen)?);
            let change = largest_size(mean.iter().zip(&before).map(|(new, old)| new - old));
            has_converged = change <= SETTLED_CHANGE * largest_size(mean.iter().copied());
            if has_converged {
                break;
            }
        }

        let unit = largest_size(mean.iter().copied()).max(f64::MIN_POSITIVE);
        let closeness = collect(chosen.iter().map(|&at| {
            let errors = fit.matrices[at].iter().zip(&mean).map(|(x, mean)| x / unit - mean / unit);
            // Adding one makes a tie of differences that are only rounding.
            (at, -1.0 - errors.map(|error| error * error).sum::<f64>())
        }))?;
        let medoid = highest(closeness.iter().copied());
        let Fit { rotations, .. } = fit;
        let back = rotations[medoid].t();
        let mut turned = collect(rotations.iter().map(|rotation| rotation.dot(&back)))?;
        turned[medoid] = Array2::eye(back.nrows());
        Ok(Fit { medoid: Some(medoid), has_converged, ..self.rotated_by(context, turned)? })
    }
}

fn largest_size(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, |largest, value| value.abs().max(largest))
}
