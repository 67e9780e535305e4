//! What many runs of one decomposition agree on.
//!
//! [`Context::consensus_with`] is the place to start reading. It checks the `runs`, chooses their
//! `leader`, and has them agree in `rounds`. It then aligns each, and measures their `stability`.

mod balance;
mod leader;
mod options;
mod parts;
mod rounds;
mod runs;
mod stability;
#[cfg(test)]
mod tests;

use leader::Leader;
use ndarray::Array2;
pub use options::{ConsensusOptions, Reference, Scale};
use parts::{Parts, aligned_parts};
use rounds::Agreement;
use runs::{Runs, for_each_run};
use stability::Signs;

use crate::align::Alignment;
use crate::error::Result;
use crate::input::{Components, Element, OwnedMatrix};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, reserve};

/// What [`Context::consensus`] finds. A model is given as its *parts*: the matrix, or else the
/// factor matrices and then any weights, as one row.
///
/// A sparse part of a run stays sparse. A part of the mean is sparse if it is so in every run and in
/// any reference, and then has a value wherever one of the aligned runs has.
#[derive(Clone, Debug)]
pub struct Consensus<T> {
    /// The run with the highest mean score against the others or, given a reference, against the
    /// mean. Under a distance, the one with the least mean distance.
    pub medoid: usize,
    /// The mean of the aligned runs, with the parts of the reference or else the medoid. A skipped
    /// mode whose length differs between runs has constant columns, which keep only its norms. The
    /// modes of a CP model and its magnitudes are averaged apart, so no run's scales turn a mode.
    pub mean: Vec<OwnedMatrix<T>>,
    /// Each run's own parts, in the order, signs and scales of the mean.
    pub aligned: Vec<Vec<OwnedMatrix<T>>>,
    /// For each run, how it was aligned.
    pub alignments: Vec<Alignment>,
    /// For each run and each component, the [`Context::similarity_to_others`].
    pub similarities: Array2<f64>,
    /// For each component, the mean of those over the runs.
    pub stability: Vec<f64>,
}

impl Context<'_> {
    /// Puts many runs in one order, and averages them. Every run is aligned to one model, which
    /// starts as the medoid and is replaced by the mean until no pair changes.
    ///
    /// ```
    /// use ndarray::array;
    ///
    /// let runs = [array![[1.0, 0.0], [0.0, 1.0]], array![[0.0, -3.0], [2.0, 0.0]]];
    /// let found = corrindex::Context::new()?.consensus::<f64>(&runs.each_ref().map(Into::into))?;
    /// assert_eq!(found.mean[0].as_dense(), Some(&runs[0]));
    /// assert_eq!(found.stability, [1.0, 1.0]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`pairwise`](Self::pairwise); if there is no run, if only some are CP models, if
    /// one is streamed, or if one is complex and `T` is not.
    pub fn consensus<T: Element>(self, runs: &[Components]) -> Result<Consensus<T>> {
        self.consensus_with(runs, &ConsensusOptions::default())
    }

    /// [`consensus`](Self::consensus), with `options`.
    ///
    /// ```
    /// use corrindex::{ConsensusOptions, Context, Criterion, MatchOptions};
    /// use ndarray::array;
    ///
    /// let runs = [array![[2.0, 10.0]], array![[12.0, 4.0]]];
    /// let matching = MatchOptions { criterion: Criterion::SquaredDistance, ..Default::default() };
    /// let options = ConsensusOptions { matching, ..Default::default() };
    /// let found = Context::new()?.consensus_with::<f64>(&runs.each_ref().map(Into::into), &options)?;
    /// assert_eq!(found.mean[0].as_dense(), Some(&array![[3.0, 11.0]]));
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`consensus`](Self::consensus), and if the reference does not fit the runs.
    pub fn consensus_with<T: Element>(
        self,
        runs: &[Components],
        options: &ConsensusOptions,
    ) -> Result<Consensus<T>> {
        let context = self.without_progress();
        let runs = Runs::checked::<T>(context, runs, options)?;
        let leader = Leader::of::<T>(self.phase(0.0, 0.7), &runs)?;
        let agreement = Agreement::<T>::reach(self.phase(0.7, 1.0), &runs, &leader)?;
        let common = leader.model.with_parts(&agreement.common);
        let aligned = AlignedRuns::new(context, &runs, &common, &agreement)?;
        let similarities = aligned.similarities(context, &runs, &common, &agreement)?;
        Consensus::new(context, agreement, aligned, similarities)
    }
}

/// The caller's runs, in the order, signs and scales of the common model.
struct AlignedRuns<T> {
    alignments: Vec<Alignment>,
    parts: Vec<Parts<T>>,
}

impl<T: Element> AlignedRuns<T> {
    fn new(
        context: Context,
        runs: &Runs,
        common: &Components,
        agreement: &Agreement<T>,
    ) -> Result<Self> {
        let target = runs.prepare(context, common, "the mean")?;
        let align = |context: Context, at: usize| {
            let run = &runs.models[at];
            let set = runs.prepare(context, run, "B")?;
            let comparison = target.compare_chosen_pairs(&set);
            let product = comparison.product(runs.options.matching.sign);
            let sources = collect(agreement.sources[at].iter().copied())?;
            let alignment = Alignment::new(context, product, sources, run, runs.takes())?;
            aligned_parts(context, run, &alignment).map(|parts| (alignment, parts))
        };
        let mut aligned = Self { alignments: Vec::new(), parts: Vec::new() };
        reserve(&mut aligned.alignments, runs.count())?;
        reserve(&mut aligned.parts, runs.count())?;
        let each = 3000.0 + 5.0 * target.length() as f64 * target.count() as f64;
        for (alignment, parts) in for_each_run(context, runs.count(), each, align)? {
            aligned.alignments.push(alignment);
            aligned.parts.push(parts);
        }
        Ok(aligned)
    }

    /// See [`Consensus::similarities`].
    fn similarities(
        &self,
        context: Context,
        runs: &Runs,
        common: &Components,
        agreement: &Agreement<T>,
    ) -> Result<Array2<f64>> {
        let models = runs.models.iter().zip(&self.parts);
        let models = collect(models.map(|(run, parts)| run.with_parts(parts)))?;
        let signs = Signs {
            sign: runs.options.matching.sign,
            may_flip: runs.takes().sign,
            gained: &|run, at| self.alignments[run].gained_phase(&runs.models[run], at),
        };
        let mut similarities = context.similarities(&models, common, signs)?;
        // The origin has no direction, but runs that all have a component there agree on it.
        for (mut of_run, sources) in similarities.rows_mut().into_iter().zip(&agreement.sources) {
            let shared = agreement.at_origin.iter().filter(|&&at| sources[at].is_some());
            shared.for_each(|&at| of_run[at] = 1.0);
        }
        Ok(similarities)
    }
}

impl<T: Element> Consensus<T> {
    fn new(
        context: Context,
        Agreement { medoid, mut mean, .. }: Agreement<T>,
        AlignedRuns { alignments, parts: mut aligned }: AlignedRuns<T>,
        similarities: Array2<f64>,
    ) -> Result<Self> {
        let cells: f64 = mean.iter().map(|part| part.height() as f64 * part.width() as f64).sum();
        let context = context.for_work(cells * aligned.len() as f64);
        let models = collect(aligned.iter_mut().chain([&mut mean]))?;
        context.for_each(models.into_iter(), |(): &mut (), parts| {
            parts.iter_mut().try_for_each(OwnedMatrix::make_row_major)
        })?;
        let of_components = similarities.columns().into_iter();
        let stability = collect(of_components.map(|of_runs| of_runs.sum() / of_runs.len() as f64))?;
        Ok(Self { medoid, mean, aligned, alignments, similarities, stability })
    }
}
