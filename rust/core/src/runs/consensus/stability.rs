//! How like each run's components are to those of the other runs.

use ndarray::Array2;
use num_complex::Complex64;

use super::parts::matrix;
use crate::align::factor::Factor;
use crate::error::{Error, Result};
use crate::input::{Components, check_shapes};
use crate::product::dense::pair::DensePair;
use crate::product::dense::set::DenseSet;
use crate::product::packed::Packable;
use crate::product::set::{Reading, Zeros};
use crate::product::similarity::Sign;
use crate::runtime::context::Context;
use crate::runtime::memory::{filled, try_collect};

impl Context<'_> {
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
        self.similarities((aligned, |_, _| Complex64::ONE), mean, (Sign::Ignored, false))
    }

    /// The same under any `sign`. If the runs `keep_signs`, they are averaged as they are. Alignment
    /// has multiplied each run's component by its `phase`, which is not to count.
    pub(super) fn similarities(
        self,
        (aligned, phase): (&[Components], impl Fn(usize, usize) -> Complex64),
        mean: &Components,
        (sign, keep_signs): (Sign, bool),
    ) -> Result<Array2<f64>> {
        let complex = mean.is_complex() || aligned.iter().any(Components::is_complex);
        let reading = |name| Reading { name, complex, zeros: Zeros::Dead };
        let reference = DenseSet::new(self, mean, reading("the mean"))?;
        let runs = try_collect(aligned.iter().map(|run| {
            check_shapes(mean, run)?;
            if run.count() != mean.count() {
                return Err(Error::InvalidArgument("the runs are not aligned to the mean".into()));
            }
            DenseSet::new(self, run, reading("a run"))
        }))?;
        let mut each = matrix(Complex64::ONE, (runs.len(), mean.count()))?;
        let mut phases = matrix(Complex64::ONE, each.dim())?;
        phases.indexed_iter_mut().for_each(|((run, at), out)| *out = phase(run, at));
        for (mode, &length) in reference.mode_lengths().iter().enumerate() {
            let (mut total, mut own) = (filled(0.0, length)?, filled(0.0, length)?);
            for at in 0..mean.count() {
                self.check()?;
                // The mode that carries a model's magnitudes has kept each run's own sign.
                let write_unit = |run: &DenseSet, out: &mut [f64]| {
                    let sets = DensePair { rows: &reference, columns: run, sign };
                    let cosine = sets.cosine(self.backend, mode, (at, at));
                    let phase = if keep_signs { Complex64::ONE } else { Factor::undoing(cosine) };
                    run.write_unit(mode, at, phase * f64::from(!run.is_origin(at)), out);
                    phase
                };
                total.fill(0.0);
                for run in &runs {
                    write_unit(run, &mut own);
                    total.iter_mut().zip(&own).for_each(|(total, own)| *total += own);
                }
                for (number, run) in runs.iter().enumerate() {
                    phases[[number, at]] *= write_unit(run, &mut own);
                    each[[number, at]] *= correlation_with_rest(&own, &total, runs.len(), complex);
                }
            }
        }
        // The modes were turned to agree. The sign that counts is a run's own, against the others'.
        for (at, phases) in phases.columns().into_iter().enumerate() {
            let having = || (0..runs.len()).filter(|&run| !runs[run].is_origin(at));
            let total: Complex64 = having().map(|run| phases[run]).sum();
            for run in having() {
                each[[run, at]] *= phases[run] * Factor::undoing(total - phases[run]);
            }
        }
        let mut similarities = matrix(0.0, each.dim())?;
        // Adding zero takes the sign off a zero.
        similarities
            .zip_mut_with(&each, |out, &own| *out = sign.similarity(own).clamp(-1.0, 1.0) + 0.0);
        Ok(similarities)
    }
}

/// The cosine between the unit column `own` and `total - own`, or 0 if either is zero. The
/// `total` is that of `count` such columns.
fn correlation_with_rest(own: &[f64], total: &[f64], count: usize, complex: bool) -> Complex64 {
    let (mut product, mut squares) = (Complex64::ZERO, 0.0);
    let width = 1 + usize::from(complex);
    let number = |parts: &[f64]| Complex64::new(parts[0], parts.get(1).copied().unwrap_or(0.0));
    for (own, total) in own.chunks(width).map(number).zip(total.chunks(width).map(number)) {
        product += own.conj() * (total - own);
        squares += (total - own).norm_sqr();
    }
    // Where the others cancel, what is left is rounding error, which points anywhere.
    let rounding = 16.0 * count as f64 * f64::EPSILON;
    if squares.sqrt() > rounding { product / squares.sqrt() } else { Complex64::ZERO }
}
