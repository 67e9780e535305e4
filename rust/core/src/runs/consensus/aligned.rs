//! What can be asked of runs that are aligned already.

use ndarray::ArrayView2;
use num_complex::Complex64;

use super::Consensus;
use super::average::norms_of;
use super::combine::{Combination, Contribution, Statistic};
use super::model::Field;
use super::runs::{check_form, check_runs};
use crate::align::factor::Factor;
use crate::error::{Error, Result};
use crate::input::{Components, Element, Numbers, OwnedComponents, Parts, check_shapes};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, reserve, try_collect};

/// What [`Consensus::interval`] finds. Both ends have the form of the mean.
#[derive(Clone, Debug, PartialEq)]
pub struct Interval<S> {
    /// The lower end, entry by entry.
    pub low: S,
    /// The upper end, entry by entry.
    pub high: S,
}

impl<S: OwnedComponents> Consensus<S> {
    /// The range that holds this share of the aligned runs, with equal tails, for each entry of the
    /// mean. It counts the runs of any group that have the component. Real and imaginary parts each
    /// have their own.
    ///
    /// ```
    /// use corrindex::{Consensus, ConsensusOptions, Scale, consensus};
    /// use ndarray::array;
    ///
    /// let runs = [array![[1.0]], array![[-2.0]], array![[6.0]]];
    /// let found: Consensus = consensus(&runs, &ConsensusOptions::default().with_scale(Scale::Kept))?;
    /// let middle = found.interval(0.5)?;
    /// assert_eq!((middle.low, middle.high), (array![[1.5]], array![[4.0]]));
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless the `level` is from 0 to 1.
    pub fn interval(&self, level: f64) -> Result<Interval<S>> {
        if !(0.0..=1.0).contains(&level) {
            let message = format!("the level is a share of the runs, from 0 to 1, not {level}");
            return Err(Error::InvalidArgument(message));
        }
        let as_compared =
            |set| self.skipped_modes.iter().copied().fold(S::components(set), Components::skipping);
        let (mean, aligned) =
            (as_compared(&self.mean), collect(self.aligned.iter().map(as_compared))?);
        let is_present = self.partners.map(Option::is_some);
        let quantile = |share| {
            let parts =
                Context::new()?.aligned_quantile(&aligned, &mean, is_present.view(), share)?;
            S::from_parts(parts, mean.mode_count())
        };
        Ok(Interval { low: quantile((1.0 - level) / 2.0)?, high: quantile((1.0 + level) / 2.0)? })
    }
}

impl Context<'_> {
    /// The quantile at this `share` of each entry of the `aligned` runs, with the parts of `mean`.
    /// A run counts for a component where its row of `is_present` says so.
    ///
    /// A run with weights, beside a mean with none, has them multiplied into the mode that stands in
    /// for them. The reverse takes them out. A skipped mode whose length differs is that of `mean`.
    ///
    /// ```
    /// use ndarray::{Array2, array};
    ///
    /// let runs = [array![[1.0]], array![[2.0]], array![[6.0]]];
    /// let (runs, all) = (runs.each_ref().map(Into::into), Array2::from_elem((3, 1), true));
    /// let upper = corrindex::Context::new()?.aligned_quantile(&runs, &runs[0], all.view(), 0.75)?;
    /// assert_eq!(upper[0].as_dense(), Some(&array![[4.0]]));
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless the shapes agree, every value is finite, and the `share` is from 0 to 1.
    #[doc(hidden)]
    pub fn aligned_quantile<T: Element>(
        self,
        aligned: &[Components],
        mean: &Components,
        is_present: ArrayView2<bool>,
        share: f64,
    ) -> Result<Parts<T>> {
        let (field, width) = (Field::of::<T>(), mean.count());
        check_aligned(aligned, mean)?;
        check_runs(aligned, field)?;
        check_form(mean, &aligned[0], field)?;
        if is_present.dim() != (aligned.len(), width) || !(0.0..=1.0).contains(&share) {
            let message =
                "a quantile needs a share from 0 to 1, and a flag for each aligned component";
            return Err(Error::InvalidArgument(message.into()));
        }
        let ones = field.repeated(1, &filled(Complex64::ONE, width)?)?;
        let recast =
            try_collect(aligned.iter().map(|run| Recast::new(self, run, mean, ones.numbers())))?;
        try_collect(mean.parts("").enumerate().map(|(part, of_mean)| {
            if recast.iter().any(|run| run.parts[part].dim() != of_mean.matrix.dim()) {
                return Combination::copy_of(of_mean.matrix)?.compute(self);
            }
            let mut quantile = Combination::new(Statistic::Quantile(share), width);
            for (run, has) in recast.iter().zip(is_present.rows()) {
                let in_place =
                    |at| Contribution { source: at, target: at, factor: run.factor(part, at) };
                quantile.add(run.parts[part], (0..width).filter(|&at| has[at]).map(in_place))?;
            }
            quantile.is_sparse &= of_mean.matrix.is_sparse();
            field.compute(self, &quantile)?.to_result(self)
        }))
    }
}

fn check_aligned(aligned: &[Components], mean: &Components) -> Result<()> {
    mean.check("the mean")?;
    for run in aligned {
        check_shapes(mean, run)?;
        if run.count() != mean.count() {
            return Err(Error::InvalidArgument("the runs are not aligned to the mean".into()));
        }
    }
    Ok(())
}

/// A run that has weights if and only if the mean has, and shares its magnitudes as the mean does.
struct Recast<'a> {
    parts: Vec<Numbers<'a>>,
    /// If the run had to be changed, the mode that gives or takes the weights, and what each of its
    /// columns is multiplied by. Any new weights make up for that.
    change: Option<(usize, Vec<Factor>)>,
}

/// The last skipped mode of a `run` with weights, and the factors that give its columns the norms of
/// the mean's, and the weights the signs of the mean's. Aligning leaves both as they were.
fn skipped_mode_like_mean(
    context: Context,
    run: &Components,
    mean: &Components,
) -> Result<Option<(usize, Vec<Factor>)>> {
    let mode = run.without_weights().leftover_part().expect("it is a CP model");
    let [of_run, of_mean] =
        [run, mean].map(|model| model.parts("").nth(mode).expect("they have the same modes"));
    if of_run.compared {
        return Ok(None);
    }
    let norms = norms_of(context, of_mean.matrix, "the mean")?.into_iter().zip(norms_of(
        context,
        of_run.matrix,
        "a run",
    )?);
    let weights = mean.weight_values("the mean")?.into_iter().zip(run.weight_values("a run")?);
    let factors = norms.zip(weights).map(|((wanted, present), (wanted_weight, weight))| {
        if wanted.fraction == 0.0 || present.fraction == 0.0 {
            return Factor::ONE;
        }
        let phase = Factor::undoing(wanted_weight) * Factor::undoing(weight).conj();
        Factor::new(phase, wanted, present)
    });
    Ok(Some((mode, collect(factors)?)))
}

impl<'a> Recast<'a> {
    fn new(
        context: Context,
        run: &Components<'a>,
        mean: &Components,
        ones: Numbers<'a>,
    ) -> Result<Self> {
        let mut parts = collect(run.parts("").map(|part| part.matrix))?;
        let change = match (run.is_weighted(), mean.is_weighted()) {
            (true, false) => {
                let weights = collect(run.weight_values("a run")?.into_iter().map(Factor::of))?;
                mean.leftover_part().map(|mode| (mode, weights))
            }
            (false, true) => {
                let mode = run.leftover_part().expect("both are CP models");
                let of_mean = mean.parts("").nth(mode).expect("they have the same modes").matrix;
                let wanted = norms_of(context, of_mean, "the mean")?;
                let norms = wanted.into_iter().zip(norms_of(context, parts[mode], "a run")?);
                let factors = collect(norms.map(|(wanted, present)| {
                    match wanted.fraction > 0.0 && present.fraction > 0.0 {
                        true => Factor::new(Complex64::ONE, wanted, present),
                        false => Factor::ONE,
                    }
                }))?;
                reserve(&mut parts, 1)?;
                parts.push(ones);
                Some((mode, factors))
            }
            (true, true) => skipped_mode_like_mean(context, run, mean)?,
            (false, false) => None,
        };
        Ok(Self { parts, change })
    }

    /// What column `at` of a `part` is multiplied by.
    fn factor(&self, part: usize, at: usize) -> Factor {
        match &self.change {
            Some((mode, factors)) if part == *mode => factors[at],
            Some((_, factors)) if part == self.parts.len() - 1 => Factor::ONE.over(factors[at]),
            _ => Factor::ONE,
        }
    }
}
