//! What many runs of one decomposition agree on.

use ndarray::{Array2, ArrayView2};
use num_complex::Complex64;

use super::align::Factor;
use super::{Alignment, MatchOptions};
use crate::api::Pairwise;
use crate::error::{Error, Result};
use crate::input::{Components, Element, Matrix, check_shapes, with_view};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, filled_table, reserve, try_collect};
use crate::sets::set::Set;

const MOST_ROUNDS: i32 = 20;

/// What [`Context::consensus`] finds. A model is given as its *parts*: the matrix, or else the
/// factor matrices and then any weights, as one row.
#[derive(Clone, Debug)]
pub struct Consensus<T> {
    /// The run with the highest mean score against the others.
    pub medoid: usize,
    /// The mean of the aligned runs, with the parts of the medoid.
    pub mean: Vec<Array2<T>>,
    /// Each run's own parts, in the order, signs and scales of the mean.
    pub aligned: Vec<Vec<Array2<T>>>,
    /// For each run, how it was aligned.
    pub alignments: Vec<Alignment>,
    /// For each component, the mean over the runs of [`Context::similarity_to_others`].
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
    /// assert_eq!((&found.mean[0], found.stability), (&runs[0], vec![1.0, 1.0]));
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`pairwise`](Self::pairwise); if there is no run, if only some are CP models, if
    /// one skips a mode, or if one is complex and `T` is not.
    pub fn consensus<T: Element>(self, runs: &[Components]) -> Result<Consensus<T>> {
        let medoid = self.phase(0.0, 0.5).medoid(runs)?;
        check_forms::<T>(runs)?;
        let (context, form) = (self.without_progress(), &runs[medoid]);
        let alike = try_collect(runs.iter().map(|run| in_form::<T>(run, form)))?;
        let mut common = context.first_model(&alike, medoid, form)?;
        let mut mean = Vec::new();
        let mut alignments = Vec::<Alignment>::new();
        for round in 1..=MOST_ROUNDS {
            let context = self.phase(1.0 - 0.5f32.powi(round), 1.0).without_progress();
            let runs = collect(alike.iter().map(|run| form.with_parts(run)))?;
            let before = alignments;
            alignments = context.align_all(&form.with_parts(&common), &runs)?;
            mean = context.mean(&common, &runs, &alignments, form)?;
            // Where the runs cancel exactly, the component that they were aligned to stays.
            for at in live(&mean) {
                let parts = common.iter_mut().zip(&mean);
                parts.for_each(|(old, new)| old.column_mut(at).assign(&new.column(at)));
            }
            if before.iter().map(Alignment::sources).eq(alignments.iter().map(Alignment::sources)) {
                break;
            }
        }

        let alignments = context.align_all(&form.with_parts(&common), runs)?;
        let apply = |(run, alignment)| context.aligned_parts(run, alignment);
        let aligned = try_collect(runs.iter().zip(&alignments).map(apply))?;
        let models = collect(runs.iter().zip(&aligned).map(|(run, parts)| run.with_parts(parts)))?;
        let each = context.similarity_to_others(&models, &form.with_parts(&mean))?;
        let stability =
            collect(each.columns().into_iter().map(|own| own.sum() / own.len() as f64))?;
        Ok(Consensus { medoid, mean, aligned, alignments, stability })
    }

    /// For each of the `aligned` runs and each component, its similarity to the mean of the other
    /// runs' unit components. That is 0 where the run lacks the component, or no other has it.
    /// `mean` settles the signs.
    ///
    /// ```
    /// let runs = [ndarray::array![[1.0], [0.0]], ndarray::array![[3.0], [4.0]]];
    /// let runs = runs.each_ref().map(corrindex::Components::from);
    /// let each = corrindex::Context::new()?.similarity_to_others(&runs, &runs[0])?;
    /// assert!(each.iter().all(|similarity| (similarity - 0.6).abs() < 1e-15));
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a value is not finite, or a run's shape is not that of `mean`.
    pub fn similarity_to_others(
        self,
        aligned: &[Components],
        mean: &Components,
    ) -> Result<Array2<f64>> {
        let complex = mean.is_complex() || aligned.iter().any(Components::is_complex);
        let reference = Set::new(self, mean, "the mean", complex)?;
        let runs = try_collect(aligned.iter().map(|run| {
            check_shapes(mean, run)?;
            if run.count() != mean.count() {
                return Err(Error::InvalidArgument("the runs are not aligned to the mean".into()));
            }
            Set::new(self, run, "a run", complex)
        }))?;
        let mut each = matrix(1.0, (runs.len(), mean.count()))?;
        for (mode, common) in reference.modes.iter().enumerate() {
            let (mut total, mut own) = (filled(0.0, common.length)?, filled(0.0, common.length)?);
            for at in 0..mean.count() {
                self.check()?;
                // The mode that carries a model's magnitudes has kept each run's own sign.
                let write_unit = |run: &Set, out: &mut [f64]| {
                    let cosine = common.cosine(self.backend, at, &run.modes[mode], at);
                    let phase =
                        if run.is_origin(at) { Complex64::ZERO } else { Factor::undoing(cosine) };
                    run.modes[mode].write_unit(at, phase, out);
                };
                total.fill(0.0);
                for run in &runs {
                    write_unit(run, &mut own);
                    total.iter_mut().zip(&own).for_each(|(total, own)| *total += own);
                }
                for (run, similarity) in runs.iter().zip(each.column_mut(at)) {
                    write_unit(run, &mut own);
                    *similarity *= similarity_to_rest(&own, &total, complex);
                }
            }
        }
        Ok(each)
    }

    fn medoid(self, runs: &[Components]) -> Result<usize> {
        let mut pairs = Vec::new();
        reserve(&mut pairs, runs.len().saturating_mul(runs.len()) / 2)?;
        pairs.extend((0..runs.len()).flat_map(|a| (a + 1..runs.len()).map(move |b| (a, b))));
        let mut totals = filled(0.0, runs.len())?;
        for (&(a, b), score) in pairs.iter().zip(self.pairwise(runs, &pairs, Pairwise::Score)?) {
            totals[a] += score;
            totals[b] += score;
        }
        let best =
            (0..runs.len()).reduce(|best, at| if totals[at] > totals[best] { at } else { best });
        best.ok_or_else(|| Error::InvalidArgument("there are no runs".into()))
    }

    /// The medoid's live components, and then any others of the run that has the most.
    fn first_model<T: Element>(
        self,
        runs: &[Parts<T>],
        medoid: usize,
        form: &Components,
    ) -> Result<Parts<T>> {
        let widest = runs.iter().rev().max_by_key(|run| live(run).count()).expect("there is a run");
        if live(widest).next().is_none() {
            return Err(Error::InvalidArgument("every component of every run is zero".into()));
        }
        let own = &runs[medoid];
        let (a, b) = (form.with_parts(own), form.with_parts(widest));
        let [_, others] = self.match_components(a, b, &MatchOptions::default())?.unmatched;
        let chosen = live(own).map(|at| (own, at)).chain(others.iter().map(|&at| (widest, at)));
        let chosen = collect(chosen)?;
        try_collect((0..own.len()).map(|part| {
            let mut out = matrix(T::zeroed(), (own[part].nrows(), chosen.len()))?;
            let columns = out.columns_mut().into_iter().zip(&chosen);
            columns.for_each(|(mut out, &(run, at))| out.assign(&run[part].column(at)));
            Ok(out)
        }))
    }

    fn align_all(self, common: &Components, runs: &[Components]) -> Result<Vec<Alignment>> {
        let align = |run: &Components| {
            self.alignment(common.clone(), run.clone(), &MatchOptions::default(), true)
        };
        try_collect(runs.iter().map(align))
    }

    fn aligned_parts<T: Element>(
        self,
        run: &Components,
        alignment: &Alignment,
    ) -> Result<Parts<T>> {
        try_collect(run.parts("").enumerate().map(|(at, part)| {
            let mut out = matrix(T::zeroed(), (part.matrix.dim().0, alignment.width()))?;
            alignment.apply(self, at, part.matrix.dense()?, out.view_mut())?;
            Ok(out)
        }))
    }

    /// The mean of the runs, once they are aligned to `common`.
    fn mean<T: Element>(
        self,
        common: &Parts<T>,
        runs: &[Components],
        alignments: &[Alignment],
        form: &Components,
    ) -> Result<Parts<T>> {
        let mut mean = try_collect(common.iter().map(|part| matrix(T::zeroed(), part.dim())))?;
        for (run, alignment) in runs.iter().zip(alignments) {
            for (sums, part) in mean.iter_mut().zip(self.aligned_parts::<T>(run, alignment)?) {
                let share = |value: T| value.widen() / runs.len() as f64;
                sums.zip_mut_with(&part, |sum, &value| {
                    *sum = T::narrow(sum.widen() + share(value))
                });
            }
        }
        // Alignment gave the runs the norms of `common`, which averaging shrinks. Only the part of
        // a CP model that carries its magnitudes keeps its plain mean.
        let restored = mean.len() - usize::from(form.as_matrix().is_none());
        for (new, old) in mean.iter_mut().zip(common).take(restored) {
            let factors = {
                let measure =
                    |part| Set::new(self, &Components::from(part), "the mean", T::PARTS == 2);
                let (new, old) = (measure(&*new)?, measure(old)?);
                let factor = |&at: &usize| {
                    (at, Factor::new(Complex64::ONE, old.magnitude(at), new.magnitude(at)))
                };
                collect(new.live.iter().map(factor))?
            };
            for (at, factor) in factors {
                new.column_mut(at).mapv_inplace(|value| T::narrow(factor.times(value.widen())));
            }
        }
        Ok(mean)
    }
}

type Parts<T> = Vec<Array2<T>>;

fn check_forms<T: Element>(runs: &[Components]) -> Result<()> {
    let parts = || runs.iter().flat_map(|run| run.parts(""));
    let fault = if runs.iter().any(|run| run.as_matrix().is_some() != runs[0].as_matrix().is_some())
    {
        "the runs must be all matrices or all CP models"
    } else if runs.iter().any(Components::skips_modes) {
        "a consensus is of whole models, so no mode can be skipped"
    } else if T::PARTS == 1 && parts().any(|part| part.matrix.is_complex()) {
        "a run is complex, so the consensus needs a complex type"
    } else {
        return Ok(());
    };
    Err(Error::InvalidArgument(fault.into()))
}

/// The parts of `run`, with weights exactly if `form` has them.
fn in_form<T: Element>(run: &Components, form: &Components) -> Result<Parts<T>> {
    fn copy<T: Element>(view: ArrayView2<impl Element>) -> Result<Array2<T>> {
        let values = collect(view.iter().map(|value| T::narrow(value.widen())))?;
        Ok(Array2::from_shape_vec(view.dim(), values).expect("the sizes agree"))
    }
    let copy = |matrix: Matrix| with_view!(matrix, |view| copy(view));
    let ones = (form.is_weighted() && !run.is_weighted())
        .then(|| matrix(T::narrow(Complex64::ONE), (1, run.count())));
    let mut parts = try_collect(run.parts("").map(|part| copy(part.matrix.dense()?)).chain(ones))?;
    if run.is_weighted() && !form.is_weighted() {
        let weights: Array2<T> = parts.pop().expect("there are weights");
        let last = parts.last_mut().expect("there is a mode");
        last.zip_mut_with(&weights, |value, weight| {
            *value = T::narrow(value.widen() * weight.widen())
        });
    }
    Ok(parts)
}

/// The components of which no part is zero.
fn live<T: Element>(parts: &[Array2<T>]) -> impl Iterator<Item = usize> {
    let is_used =
        |part: &Array2<T>, at| part.column(at).iter().any(|x| x.widen() != Complex64::ZERO);
    (0..parts[0].ncols()).filter(move |&at| parts.iter().all(|part| is_used(part, at)))
}

/// The absolute cosine between the unit column `own` and `total - own`, or 0 if either is zero.
fn similarity_to_rest(own: &[f64], total: &[f64], complex: bool) -> f64 {
    let (mut product, mut squares) = (Complex64::ZERO, 0.0);
    let width = 1 + usize::from(complex);
    let number = |parts: &[f64]| Complex64::new(parts[0], parts.get(1).copied().unwrap_or(0.0));
    for (own, total) in own.chunks(width).map(number).zip(total.chunks(width).map(number)) {
        product += own.conj() * (total - own);
        squares += (total - own).norm_sqr();
    }
    if squares > 0.0 { (product.norm() / squares.sqrt()).min(1.0) } else { 0.0 }
}

fn matrix<T: Clone>(value: T, shape: (usize, usize)) -> Result<Array2<T>> {
    Ok(Array2::from_shape_vec(shape, filled_table(value, shape.0, shape.1)?)
        .expect("the sizes agree"))
}
