//! The sizes at which the columns of different runs are averaged.

use num_complex::Complex64;

use super::run::Run;
use super::runs::Runs;
use crate::error::Result;
use crate::input::{Metric, Numbers};
use crate::product::magnitude::{Magnitude, times_power_of_two};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, reserve, try_collect};

/// What a column is to have in common with its slot's anchor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Size {
    Norm,
    /// The norm about the column's mean. A run with a large offset would otherwise count for little.
    Spread,
    /// The sum of absolute values, so that columns which all sum to 1 stay as they are.
    Sum,
}

impl Size {
    /// That of each column of a `matrix`.
    pub fn of_columns(self, matrix: Numbers) -> Result<Vec<Magnitude>> {
        let ((rows, count), mut values) = (matrix.dim(), Vec::new());
        let most_stored = |at: usize| match matrix {
            Numbers::Sparse(matrix) => matrix.entries(at, 0..rows).len(),
            _ => rows,
        };
        try_collect((0..count).map(|at| {
            values.clear();
            reserve(&mut values, most_stored(at))?;
            matrix.for_each_entry(at, |_, value| values.push(value));
            Ok(self.of(&mut values, rows))
        }))
    }

    /// That of a column of this many `rows`, all of which are zero but for some `values`.
    fn of(self, values: &mut [Complex64], rows: usize) -> Magnitude {
        // In this unit no sum overflows, and only a negligible square underflows.
        let largest = values.iter().fold(0.0, |most, z| z.re.abs().max(z.im.abs()).max(most));
        let exponent = Magnitude::of_any(largest, 0).exponent.max(f64::MIN_EXP);
        let unit = times_power_of_two(1.0, -exponent);
        values.iter_mut().for_each(|value| *value *= unit);
        let norm_about = |centre: Complex64| {
            let squares: f64 = values.iter().map(|value| (value - centre).norm_sqr()).sum();
            (squares + (rows - values.len()) as f64 * centre.norm_sqr()).sqrt()
        };
        let size = match self {
            Self::Norm => norm_about(Complex64::ZERO),
            Self::Spread => norm_about(values.iter().sum::<Complex64>() / rows as f64),
            Self::Sum => values.iter().map(|value| value.norm_sqr().sqrt()).sum(),
        };
        Magnitude::of_any(size, exponent)
    }
}

/// One mode of the runs, as it is averaged.
#[derive(Clone, Copy)]
pub(super) struct Mode {
    /// Its number among the compared modes, unless it is skipped.
    pub compared: Option<usize>,
    /// Whether it is skipped and differs in length between runs. Its average keeps only its norms.
    pub is_flat: bool,
    /// Unless runs are averaged at their own sizes.
    pub size: Option<Size>,
}

/// The modes of the runs, and the size of every column that is resized before it is averaged.
pub(super) struct Sizes {
    pub modes: Vec<Mode>,
    /// For each run and then any reference, the sizes of each mode in turn. They are left out for
    /// plain runs, whose norms are known.
    of_runs: Vec<Vec<Magnitude>>,
}

impl Sizes {
    pub fn measure(context: Context, runs: &Runs) -> Result<Self> {
        let first = runs.each[0].given;
        let mut compared_modes = 0..;
        let parts = first.parts("").enumerate().filter(|(_, part)| !part.is_weights());
        let modes = collect(parts.map(|(at, part)| {
            let differs = |run: &Run| run.given_part(at).dim().0 != part.matrix.dim().0;
            let is_flat = !part.compared && runs.each.iter().chain(&runs.reference).any(differs);
            let size = match runs.options.rescales() {
                false if runs.are_matrices() => None,
                false if !is_flat => Some(Size::Sum),
                true if part.compared && first.metric != Metric::Cosine => Some(Size::Spread),
                _ => Some(Size::Norm),
            };
            Mode { compared: part.compared.then(|| compared_modes.next()).flatten(), is_flat, size }
        }))?;
        if runs.are_plain() || modes[0].size.is_none() {
            return Ok(Self { modes, of_runs: Vec::new() });
        }
        let all = collect(0..runs.count() + usize::from(runs.reference.is_some()))?;
        let of_runs = runs.map(context, &all, |_, at| {
            let run = runs.each.get(at).or(runs.reference.as_ref()).expect("it was counted");
            let mut sizes = filled(Magnitude::ZERO, modes.len() * run.count())?;
            for (part, (mode, sizes)) in modes.iter().zip(sizes.chunks_mut(run.count())).enumerate()
            {
                let size = mode.size.expect("all modes are resized, or none");
                sizes.copy_from_slice(&size.of_columns(run.given_part(part))?);
            }
            Ok(sizes)
        })?;
        Ok(Self { modes, of_runs })
    }

    /// The size of a `component` in one mode of a `run`, which is number `at` or else the reference.
    pub fn of(&self, run: &Run, at: Option<usize>, part: usize, component: usize) -> Magnitude {
        match at.map_or(self.of_runs.last(), |at| self.of_runs.get(at)) {
            Some(sizes) => sizes[part * run.count() + component],
            None => run.magnitude(component),
        }
    }
}
