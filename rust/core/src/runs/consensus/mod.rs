//! What many runs of one decomposition agree on.
//!
//! Start reading at `agreement`, which takes these steps:
//!
//! | Module              | Step                                                              |
//! |---------------------|-------------------------------------------------------------------|
//! | `runs`, `run`       | Check and measure the runs, and put them in an order of their own |
//! | `place`             | Match each with one model, which gives a `pairing`                |
//! | `centres`, `survey` | See how each component stands to those of the other runs          |
//! | `refine`            | Move runs, one at a time, until none gains by it                  |
//! | `groups`, `medoid`  | Find the commonest solution, and its most central run             |
//! | `leader`, `average` | Take that run's order, signs and norms, and average               |
//!
//! Every comparison is a product of one run with one model, and every sum is made by `combine`.
//! `rotated` rotates the runs in place of pairing their components.

mod agreement;
mod aligned;
mod apply;
mod average;
mod centres;
mod combine;
mod groups;
mod key;
mod leader;
mod medoid;
mod model;
mod options;
mod pairing;
mod place;
mod refine;
mod rivals;
mod rotated;
mod run;
mod runs;
mod sizes;
mod survey;
#[cfg(test)]
mod tests;

use agreement::Agreement;
pub use aligned::Interval;
use model::Field;
use ndarray::{Array2, ArrayViewMut2};
use num_complex::Complex64;
pub use options::{Average, ConsensusOptions, Reference};
use runs::{Runs, comparing_nanoseconds, for_each_run};
use sizes::Sizes;

use crate::align::Alignment;
use crate::error::{Error, Result};
use crate::input::batch_pair::{Items, for_each_range};
use crate::input::{Components, Element, Numbers, OwnedComponents, OwnedMatrix, Parts};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, try_collect};

/// What [`consensus`](crate::consensus) finds. `S` is the [type](crate::OwnedComponents) of the mean
/// and of each aligned run.
///
/// A sparse matrix or mode of a run stays sparse. That of the mean is sparse if it is so in every run
/// and in any reference.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Consensus<S = Array2<f64>> {
    /// The run of group 0 with the highest mean score against the others there or, given a
    /// reference, against the mean. Under a distance, the one with the least mean distance. Of more
    /// than 16 runs that agree poorly, it may be one that is only nearly as central.
    pub medoid: usize,
    /// The average of the aligned runs of group 0, in the form of the reference or else the
    /// medoid. A skipped mode whose length differs between runs has constant columns, which keep only
    /// its norms. The modes of a CP model and its magnitudes are averaged apart, so no run's scales
    /// turn a mode. A component that group 0 lacks is averaged over the runs that have it, and in a
    /// CP model has no weight.
    pub mean: S,
    /// Each run, in the order, signs and scales of the mean.
    pub aligned: Vec<S>,
    /// For each run and each component, which of the run's components it is, after any rotation.
    pub partners: Array2<Option<usize>>,
    /// For each component, which of the reference's it is, if any.
    pub in_reference: Vec<Option<usize>>,
    /// Under a rotation, the orthogonal matrix by which each run was multiplied. Otherwise empty.
    pub rotations: Vec<Array2<f64>>,
    /// For each run and each component, the sign or phase that makes its correlation with the mean
    /// positive. It is one where signs count, or the run lacks the component.
    pub phases: Array2<Complex64>,
    /// For each run and each component, its similarity to the mean of the other runs' unit
    /// components. That is 0 where the run lacks the component, or no other has it. Under a distance
    /// it is `1 - (d / D)²`, and at least -1, where `d` is the distance to the mean of the other
    /// runs, and `D` that from the mean of all runs to the nearest other component's.
    pub similarities: Array2<f64>,
    /// For each component, the mean of those over the runs.
    pub stability: Vec<f64>,
    /// For each component, the mean silhouette of its members among all the aligned components, by
    /// one minus the similarity, or by squared distance. It is 0 if there is only one of either.
    pub silhouette: Vec<f64>,
    /// For each component, the share of the runs that have it.
    pub support: Vec<f64>,
    /// For each run, which distinct solution it has found, from the commonest down.
    pub groups: Vec<usize>,
    /// Whether matching any run with the mean gives its pairs. A median, a threshold, a distance or
    /// a CP model can make the pairs go round in a circle, which ends the search.
    pub has_converged: bool,
    /// For each run, how it was aligned, after any rotation.
    alignments: Vec<Alignment>,
    /// For each run, the number of its components.
    ranks: Vec<usize>,
    /// The modes that were left out of the comparison.
    skipped_modes: Vec<usize>,
}

impl Context<'_> {
    /// [`consensus`](crate::consensus), with each set given as its parts, whatever its form.
    #[doc(hidden)]
    pub fn consensus_in_parts<T: Element>(
        self,
        runs: &[Components],
        options: &ConsensusOptions,
    ) -> Result<Consensus<Parts<T>>> {
        let mut found = self.phase(0.0, 0.9).consensus_unaligned(runs, options)?;
        if found.aligned.is_empty() {
            found.aligned = found.aligned_parts(self.without_progress(), runs)?;
        }
        Ok(found)
    }

    /// [`consensus_in_parts`](Self::consensus_in_parts), but [`aligned`](Consensus::aligned) is left empty,
    /// unless the runs were rotated. That saves a copy of the runs, and lets
    /// [`write_aligned`](Consensus::write_aligned) put them in the caller's own memory.
    ///
    /// ```
    /// let runs = [ndarray::array![[1.0], [2.0]], ndarray::array![[-2.0], [-4.0]]];
    /// let (runs, context) = (runs.each_ref().map(Into::into), corrindex::Context::new()?);
    /// let (found, mut stack) = (context.consensus_unaligned(&runs, &Default::default())?, [0.0; 4]);
    /// found.write_aligned(context, &runs, &mut stack)?;
    /// assert_eq!(stack, [1.0, 2.0, 1.0, 2.0]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`consensus_in_parts`](Self::consensus_in_parts).
    #[doc(hidden)]
    pub fn consensus_unaligned<T: Element>(
        self,
        runs: &[Components],
        options: &ConsensusOptions,
    ) -> Result<Consensus<Parts<T>>> {
        options.check()?;
        if options.rotation.is_some() {
            return rotated::rotated_consensus(self, runs, options);
        }
        let quietly = self.without_progress();
        let runs = Runs::read(quietly, runs, options, Field::of::<T>())?;
        let sizes = Sizes::measure(quietly, &runs)?;
        let agreement = match &runs.reference {
            Some(reference) => Agreement::with_reference(self.phase(0.1, 0.9), &runs, reference)?,
            None => Agreement::among_runs(self.phase(0.1, 0.9), &runs, &sizes)?,
        };
        self.phase(0.9, 1.0).check()?;
        agreement.summarise(quietly, &runs, &sizes)
    }
}

impl<T: Element> Consensus<Parts<T>> {
    /// The same consensus, with each set made into an `S`. The runs have this many `modes`.
    pub(crate) fn into_sets<S: OwnedComponents<Element = T>>(
        self,
        modes: usize,
    ) -> Result<Consensus<S>> {
        Ok(Consensus {
            medoid: self.medoid,
            mean: S::from_parts(self.mean, modes)?,
            aligned: try_collect(
                self.aligned.into_iter().map(|parts| S::from_parts(parts, modes)),
            )?,
            partners: self.partners,
            in_reference: self.in_reference,
            rotations: self.rotations,
            phases: self.phases,
            similarities: self.similarities,
            stability: self.stability,
            silhouette: self.silhouette,
            support: self.support,
            groups: self.groups,
            has_converged: self.has_converged,
            alignments: self.alignments,
            ranks: self.ranks,
            skipped_modes: self.skipped_modes,
        })
    }

    /// Writes the aligned `runs` into `out` in turn, row by row. They must be the dense matrices of
    /// which this is the consensus. See [`Context::consensus_unaligned`] for an example.
    ///
    /// # Errors
    /// If the runs or `out` do not fit, or an aligned value is too large for `T`.
    #[doc(hidden)]
    pub fn write_aligned(
        &self,
        context: Context,
        runs: &[Components],
        out: &mut [T],
    ) -> Result<()> {
        let misfit =
            || Error::InvalidArgument("the runs or the result do not fit the consensus".into());
        let (rows, width) = self.mean.first().ok_or_else(misfit)?.shape();
        if runs.len() != self.alignments.len() || out.len() != runs.len() * rows * width {
            return Err(misfit());
        }
        let work =
            Items { count: runs.len(), nanoseconds_each: 300.0 + 2.0 * rows as f64 * width as f64 };
        for_each_range(context, work, out, |(): &mut (), context, items, out| {
            items.zip(out.chunks_mut(rows * width)).try_for_each(|(at, out)| {
                let mut out = ArrayViewMut2::from_shape((rows, width), out).expect("checked above");
                // Rotated runs have been aligned already.
                if let Some([OwnedMatrix::Dense(aligned)]) = self.aligned.get(at).map(Vec::as_slice)
                {
                    out.assign(aligned);
                    return Ok(());
                }
                let Some(Numbers::Dense(run)) = runs[at].as_matrix() else { return Err(misfit()) };
                self.alignments[at].apply(context, 0, run, out)
            })
        })
    }

    /// The aligned parts of each of the `runs`.
    fn aligned_parts(&self, context: Context, runs: &[Components]) -> Result<Vec<Parts<T>>> {
        let (all, each) = (collect(0..runs.len())?, comparing_nanoseconds(&runs[0]));
        for_each_run(context, &all, each, |context, at| {
            self.alignments[at].aligned_parts(context, &runs[at])
        })
    }
}
