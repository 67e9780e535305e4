//! One run, read so that its components can be compared with sums of others.
//!
//! A matrix under the cosine is *plain*: it is compared where it lies. Any other run gets a copy of
//! its compared modes, with unit columns that are centred or ranked as the metric asks.

use std::borrow::Cow;

use ndarray::{Array2, ArrayView2};
use num_complex::Complex64;

use super::key::{Key, probe_matrix, probes};
use super::model::{Field, Form, WorkingMatrix};
use crate::align::factor::Factor;
use crate::error::Result;
use crate::input::{Components, Element, Metric, Numbers, with_view};
use crate::product::comparison::{Comparison, Preparer};
use crate::product::magnitude::{Magnitude, times_power_of_two};
use crate::product::measure::SAFE_SQUARES;
use crate::product::set::{Set, Zeros};
use crate::product::similarity::Sign;
use crate::reduce::everything::write_correlations;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled, reserve, try_collect};
use crate::tuning::{LEAST_DENSITY_TO_EXPAND, MOST_VALUES_MEASURED_DIRECTLY};

pub(super) struct Run<'a> {
    pub given: &'a Components<'a>,
    /// The parts that are compared in place of the given ones, if any.
    copy: Vec<WorkingMatrix>,
    /// The components that take part.
    pub live: Vec<usize>,
    /// Each component's magnitude, and after those, if it is a CP model, its norm in each mode.
    sizes: Vec<Magnitude>,
    pub key: Key,
}

impl Run<'_> {
    pub fn count(&self) -> usize {
        self.given.count()
    }

    /// The weight of a `component` times the norms of all its modes. It is zero for a dead one.
    pub fn magnitude(&self, component: usize) -> Magnitude {
        self.sizes[component]
    }

    pub fn is_origin(&self, component: usize) -> bool {
        self.magnitude(component).fraction == 0.0
    }

    /// The given norm of a `component` in one compared `mode`.
    pub fn norm(&self, mode: usize, component: usize) -> Magnitude {
        let of_mode = self.sizes.get((mode + 1) * self.count() + component);
        of_mode.copied().unwrap_or(self.sizes[component])
    }

    /// One of the given modes, or after those any weights.
    pub fn given_part(&self, part: usize) -> Numbers<'_> {
        self.given.parts("").nth(part).expect("all runs have the same modes").matrix
    }

    /// The given weight of a `component`, which is one if there are none.
    pub fn weight(&self, component: usize) -> Complex64 {
        let weights = self.given.parts("").find(|part| part.is_weights());
        weights.map_or(Complex64::ONE, |weights| weights.matrix.value(0, component))
    }

    /// One of the parts that are compared.
    pub fn part(&self, part: usize) -> Numbers<'_> {
        match self.copy.get(part) {
            Some(matrix) => matrix.numbers(),
            None => self.given.as_matrix().expect("only a plain run has no copy"),
        }
    }

    /// The run in the `form` in which it is compared.
    pub fn comparable(&self, form: Form) -> Result<Cow<'_, Components<'_>>> {
        if self.copy.is_empty() {
            Ok(Cow::Borrowed(self.given))
        } else {
            form.components(&self.copy).map(Cow::Owned)
        }
    }

    /// Completes the copy with its weights. Each has its component's sign or phase and, if there is
    /// a `unit`, its magnitude in that unit.
    pub fn add_weights(&mut self, form: Form, unit: Option<Magnitude>) -> Result<()> {
        if !form.has_weights {
            return Ok(());
        }
        let mut weights = self.given.weight_values("B")?;
        for (at, weight) in weights.iter_mut().enumerate() {
            let size = match unit {
                _ if self.is_origin(at) => 0.0,
                Some(unit) => self.magnitude(at).over(unit),
                None => 1.0,
            };
            *weight = Factor::of(*weight).phase() * size;
        }
        reserve(&mut self.copy, 1)?;
        self.copy.push(form.field.repeated(1, &weights)?);
        Ok(())
    }
}

/// Reads runs that have one shape.
pub(super) struct RunReader {
    pub form: Form,
    pub is_matrix: bool,
    pub is_plain: bool,
    zeros: Zeros,
    /// For plain dense runs, the probes that give a [`Key`].
    probes: Option<Array2<f64>>,
}

impl RunReader {
    /// For these `models`, whose magnitudes count in a match if it `needs_magnitudes`.
    pub fn new<'m>(
        mut models: impl Iterator<Item = &'m Components<'m>> + Clone,
        field: Field,
        zeros: Zeros,
        needs_magnitudes: bool,
    ) -> Result<Self> {
        let parts = || models.clone().flat_map(|model| model.parts(""));
        let has_sparse = parts().any(|part| part.compared && stays_sparse(part.matrix));
        let has_dense = parts().any(|part| !part.matrix.is_sparse());
        let first = models.next().expect("there is a run");
        let is_matrix = first.as_matrix().is_some();
        let is_plain = is_matrix && first.metric == Metric::Cosine;
        let is_uncentred = has_sparse && first.metric != Metric::Cosine;
        let form = Form {
            field,
            modes: first.parts("").filter(|part| part.compared).count(),
            has_weights: !is_matrix || needs_magnitudes && !is_plain,
            metric: if is_uncentred { Metric::Pearson } else { Metric::Cosine },
        };
        let rows = first.as_matrix().filter(|_| is_plain && has_dense).map(|matrix| matrix.dim().0);
        Ok(Self { form, is_matrix, is_plain, zeros, probes: rows.map(probe_matrix).transpose()? })
    }

    /// Checks and measures a model, which errors call "B". Its weights are yet to be added.
    pub fn read<'a>(&self, context: Context, given: &'a Components<'a>) -> Result<Run<'a>> {
        if let (Some(probes), Some(Numbers::Dense(matrix))) = (&self.probes, given.as_matrix()) {
            let is_tiny = probes.nrows() * given.count() <= MOST_VALUES_MEASURED_DIRECTLY;
            if context.choose(Stage::TinyRuns, is_tiny)
                && let Some(run) = with_view!(matrix, |view| read_directly(probes, given, view))?
            {
                context.note(Stage::TinyRuns);
                return Ok(run);
            }
            return self.read_in_place(context, &probes.into(), given);
        }
        let preparer = Preparer::for_sets(context, std::slice::from_ref(given), self.zeros);
        let mut run = measured(given, &*preparer.prepare(context, given, "B")?)?;
        let field = self.form.field;
        let modes = given.parts("B").filter(|part| part.compared);
        let modes = modes.filter(|part| !self.is_plain || !stays_sparse(part.matrix));
        run.copy = try_collect(modes.map(|part| match self.is_plain {
            true => field.expanded(context, part.matrix),
            false => field.unit_columns(context, &part, given.metric, stays_sparse(part.matrix)),
        }))?;
        for (mode, part) in given.parts("B").filter(|part| part.compared).enumerate() {
            for at in 0..run.count() {
                if !run.is_origin(at) {
                    run.key += key_of_column(part.matrix, at, run.norm(mode, at));
                }
            }
        }
        Ok(run)
    }

    /// One product with the `probes` checks a plain dense run, measures it, and gives its key.
    fn read_in_place<'a>(
        &self,
        context: Context,
        probes: &Components,
        given: &'a Components<'a>,
    ) -> Result<Run<'a>> {
        let comparison = Comparison::new(context, probes, given, self.zeros)?;
        let product = comparison.product(Sign::Ignored);
        let mut cosines = filled(0.0, 2 * given.count())?;
        write_correlations(context, product, &mut cosines, |z| Sign::Ignored.similarity(z))?;
        let [sum, tie_break] = [0, 1].map(|probe| {
            let total: f64 = cosines[probe * given.count()..][..given.count()].iter().sum();
            total * product.rows.magnitude(probe).value()
        });
        Ok(Run { key: Key { sum, tie_break }, ..measured(given, product.columns)? })
    }
}

/// The key of column `at` of a `matrix`, which has this `norm`.
fn key_of_column(matrix: Numbers, at: usize, norm: Magnitude) -> Key {
    // In this unit no sum overflows.
    let exponent = norm.exponent.max(f64::MIN_EXP);
    let (unit, mut products) = (times_power_of_two(1.0, -exponent), [Complex64::ZERO; 2]);
    matrix.for_each_entry(at, |row, value| {
        products.iter_mut().zip(probes(row)).for_each(|(sum, probe)| *sum += value * unit * probe);
    });
    Key::of_column(products, times_power_of_two(norm.fraction, norm.exponent - exponent))
}

/// Like [`RunReader::read_in_place`], for the `matrix` of a tiny run. It gives `None` if a column is
/// zero, not finite, or too large or small to square.
fn read_directly<'a>(
    probes: &Array2<f64>,
    given: &'a Components<'a>,
    matrix: ArrayView2<impl Element>,
) -> Result<Option<Run<'a>>> {
    let (mut sizes, mut key) = (filled(Magnitude::ZERO, matrix.ncols())?, Key::default());
    for (at, size) in sizes.iter_mut().enumerate() {
        let (mut squares, mut products) = (0.0, [Complex64::ZERO; 2]);
        for row in 0..matrix.nrows() {
            let value = matrix[[row, at]].widen();
            squares += value.norm_sqr();
            products = [0, 1].map(|probe| products[probe] + value * probes[[row, probe]]);
        }
        if !SAFE_SQUARES.contains(&squares) {
            return Ok(None);
        }
        *size = Magnitude::new(squares.sqrt(), 0);
        key += Key::of_column(products, squares.sqrt());
    }
    Ok(Some(Run { given, copy: Vec::new(), live: collect(0..matrix.ncols())?, sizes, key }))
}

/// A run with no copy and no key, from the `set` that describes it.
fn measured<'a>(given: &'a Components<'a>, set: &Set) -> Result<Run<'a>> {
    let mut sizes = collect((0..set.count()).map(|at| set.magnitude(at)))?;
    if given.as_matrix().is_none() {
        reserve(&mut sizes, set.compared_modes() * set.count())?;
        let measures = (0..set.compared_modes()).flat_map(|mode| set.measures(mode));
        sizes.extend(measures.map(|measure| Magnitude::of_any(measure.norm, measure.exponent)));
    }
    let live = collect(set.live.iter().copied())?;
    Ok(Run { given, copy: Vec::new(), live, sizes, key: Key::default() })
}

/// Whether a `matrix` has so few values that it is quicker to work on as a sparse one.
fn stays_sparse(matrix: Numbers) -> bool {
    let cells = matrix.dim().0 as f64 * matrix.dim().1 as f64;
    matches!(matrix, Numbers::Sparse(matrix) if (matrix.stored() as f64) < LEAST_DENSITY_TO_EXPAND * cells)
}
