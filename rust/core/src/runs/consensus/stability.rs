//! How like each run's components are to those of the other runs.

use ndarray::Array2;
use num_complex::Complex64;

use crate::align::factor::Factor;
use crate::error::{Error, Result};
use crate::input::{Components, check_shapes, column_major};
use crate::product::directions::Directions;
use crate::product::set::{Reading, Zeros};
use crate::product::similarity::Sign;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled};

/// What becomes of the signs of aligned runs.
#[derive(Clone, Copy)]
pub(super) struct Signs<'a> {
    /// Whether they count in a similarity.
    pub sign: Sign,
    /// Whether a column is turned towards that of the mean before it is added to the others.
    pub may_flip: bool,
    /// For a run and a component, the phase that alignment has given it, which is not to count.
    pub gained: &'a (dyn Fn(usize, usize) -> Complex64 + Sync),
}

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
        let signs = Signs { sign: Sign::Ignored, may_flip: true, gained: &|_, _| Complex64::ONE };
        self.similarities(aligned, mean, signs)
    }

    /// The same, with any treatment of the `signs`.
    pub(super) fn similarities(
        self,
        aligned: &[Components],
        mean: &Components,
        signs: Signs,
    ) -> Result<Array2<f64>> {
        let directions = read_directions(self, aligned, mean)?;
        let each = aligned.len() as f64 * (100.0 + 2.0 * directions.sets[0].length() as f64);
        let correlations = self.map(&collect(0..mean.count())?, each, |(): &mut (), &at| {
            correlations_with_others(self, &directions, at, signs)
        })?;
        let mut similarities = column_major(0.0, (aligned.len(), mean.count()))?;
        for (of_component, correlations) in similarities.columns_mut().into_iter().zip(correlations)
        {
            for (similarity, correlation) in of_component.into_iter().zip(correlations) {
                // Adding zero takes the sign off a zero.
                *similarity = signs.sign.similarity(correlation).clamp(-1.0, 1.0) + 0.0;
            }
        }
        Ok(similarities)
    }
}

/// The directions of the `aligned` runs, and last those of the `mean`.
fn read_directions<'a>(
    context: Context,
    aligned: &[Components<'a>],
    mean: &Components<'a>,
) -> Result<Directions<'a>> {
    mean.check("the mean")?;
    for run in aligned {
        check_shapes(mean, run)?;
        if run.count() != mean.count() {
            return Err(Error::InvalidArgument("the runs are not aligned to the mean".into()));
        }
    }
    let complex = mean.is_complex() || aligned.iter().any(Components::is_complex);
    let reading = |name| Reading { name, complex, zeros: Zeros::Dead };
    let runs = aligned.iter().map(|run| (run, reading("a run")));
    Directions::new(context, &collect(runs.chain([(mean, reading("the mean"))]))?)
}

/// For each run, the correlation of one `component` with the sum of the other runs' unit ones.
fn correlations_with_others(
    context: Context,
    directions: &Directions,
    component: usize,
    signs: Signs,
) -> Result<Vec<Complex64>> {
    let (mean, runs) = directions.sets.split_last().expect("the mean has been read");
    let mut correlations = filled(Complex64::ONE, runs.len())?;
    let mut phases = collect((0..runs.len()).map(|run| (signs.gained)(run, component)))?;
    for mode in 0..mean.compared_modes() {
        context.check()?;
        let columns = directions.of_component(mode, component)?;
        // The mode that carries a model's magnitudes has kept each run's own sign.
        let turn_towards_mean = |run: usize| match signs.may_flip {
            true => Factor::undoing(columns.cosine(context.backend, runs.len(), run)),
            false => Complex64::ONE,
        };
        let turns = collect((0..runs.len()).map(turn_towards_mean))?;
        let (mut total, mut unit) =
            (filled(0.0, columns.length())?, filled(0.0, columns.length())?);
        for (run, &turn) in turns.iter().enumerate() {
            columns.write(run, turn, &mut unit);
            total.iter_mut().zip(&unit).for_each(|(total, value)| *total += value);
        }
        for (run, &turn) in turns.iter().enumerate() {
            columns.write(run, turn, &mut unit);
            phases[run] *= turn;
            correlations[run] *= correlation_with_rest(&unit, &total, runs.len(), mean.complex);
        }
    }
    // The modes were turned to agree. The sign that counts is a run's own, against the others'.
    let having = || (0..runs.len()).filter(|&run| !runs[run].is_origin(component));
    let total: Complex64 = having().map(|run| phases[run]).sum();
    for run in having() {
        correlations[run] *= phases[run] * Factor::undoing(total - phases[run]);
    }
    Ok(correlations)
}

/// The cosine between a `unit` column and `total - unit`, or 0 if either is zero. The `total` is
/// that of `count` such columns.
fn correlation_with_rest(unit: &[f64], total: &[f64], count: usize, complex: bool) -> Complex64 {
    let (mut product, mut squares) = (Complex64::ZERO, 0.0);
    let mut add = |value: Complex64, total: Complex64| {
        product += value.conj() * (total - value);
        squares += (total - value).norm_sqr();
    };
    if complex {
        let [unit, total]: [&[Complex64]; 2] = [unit, total].map(bytemuck::cast_slice);
        unit.iter().zip(total).for_each(|(&value, &total)| add(value, total));
    } else {
        unit.iter().zip(total).for_each(|(value, total)| add(value.into(), total.into()));
    }
    // Where the others cancel, what is left is rounding error, which points anywhere.
    let rounding = 16.0 * count as f64 * f64::EPSILON;
    if squares.sqrt() > rounding { product / squares.sqrt() } else { Complex64::ZERO }
}
