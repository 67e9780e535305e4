//! The runs of a consensus: checking them, reading them, and sharing them among threads.

use num_complex::Complex64;

use super::key::order_by_keys;
use super::model::{Field, Form};
use super::run::{Run, RunReader};
use super::{ConsensusOptions, Reference};
use crate::align::factor::Factor;
use crate::assign::Method;
use crate::error::{Error, Result};
use crate::input::{Components, Numbers, check_shapes};
use crate::matching::options::MatchOptions;
use crate::product::comparison::Preparer;
use crate::product::magnitude::Magnitude;
use crate::product::set::Zeros;
use crate::product::similarity::Sign;
use crate::reduce::cost::rule::longest;
use crate::runtime::context::Context;
use crate::runtime::memory::collect;

/// The caller's runs, once they have been checked, and what every step needs to know of them.
pub(super) struct Runs<'a> {
    pub each: Vec<Run<'a>>,
    pub reference: Option<Run<'a>>,
    pub options: &'a ConsensusOptions<'a>,
    /// The runs in an order that their contents set: those with the most components come first.
    pub order: Vec<usize>,
    pub form: Form,
    reader: RunReader,
    /// The largest magnitude of a component, if magnitudes count in a match.
    unit: Option<Magnitude>,
    /// About how long one core takes to compare one run with another.
    nanoseconds_each: f64,
}

impl<'a> Runs<'a> {
    /// Fails unless the `models` have a consensus whose numbers are of this `field`.
    pub fn read(
        context: Context,
        models: &'a [Components<'a>],
        options: &'a ConsensusOptions<'a>,
        field: Field,
    ) -> Result<Self> {
        check_runs(models, field)?;
        let reference = checked_reference(context, models, options, field)?;
        let needs_magnitudes = !options.matching.rule()?.ignores_magnitudes();
        let zeros = options.matching.criterion.zeros();
        let reader =
            RunReader::new(models.iter().chain(reference), field, zeros, needs_magnitudes)?;
        let nanoseconds_each = comparing_nanoseconds(&models[0]);
        let all = collect(0..models.len())?;
        let mut each = for_each_run(context, &all, nanoseconds_each, |context, at| {
            reader.read(context, &models[at]).map_err(|error| error.in_runs(0, at))
        })?;
        if each.iter().all(|run| run.live.is_empty()) {
            let message = "every component of every run is zero or constant";
            return Err(Error::InvalidArgument(message.into()));
        }
        let mut reference = reference.map(|model| reader.read(context, model)).transpose()?;

        let magnitudes = each
            .iter()
            .chain(&reference)
            .flat_map(|run| run.live.iter().map(|&at| run.magnitude(at)));
        let unit = needs_magnitudes.then(|| longest(magnitudes));
        for run in each.iter_mut().chain(&mut reference) {
            run.add_weights(reader.form, unit)?;
            // Points on one line have the same directions, and differ only in their magnitudes.
            if let Some(unit) = unit {
                run.key.sum += run.live.iter().map(|&at| run.magnitude(at).over(unit)).sum::<f64>();
            }
        }
        let (order, form) = (order_by_keys(&each)?, reader.form);
        Ok(Self { each, reference, options, order, form, reader, unit, nanoseconds_each })
    }

    pub fn count(&self) -> usize {
        self.each.len()
    }

    /// Reads another `model` with the shape of the runs, so that it can be compared with them.
    pub fn read_other<'m>(&self, context: Context, model: &'m Components<'m>) -> Result<Run<'m>> {
        let mut run = self.reader.read(context, model)?;
        run.add_weights(self.form, self.unit)?;
        Ok(run)
    }

    pub fn matching(&self) -> &'a MatchOptions<'a> {
        &self.options.matching
    }

    pub fn zeros(&self) -> Zeros {
        self.matching().criterion.zeros()
    }

    pub fn is_by_distance(&self) -> bool {
        self.matching().criterion.is_distance()
    }

    /// See [`run`](super::run) for what is plain.
    pub fn are_plain(&self) -> bool {
        self.reader.is_plain
    }

    pub fn are_matrices(&self) -> bool {
        self.reader.is_matrix
    }

    /// Whether columns are turned to agree in sign or phase. The modes of a CP model always are, in
    /// ways that leave each term as it is. Two modes that are both negated would otherwise cancel.
    pub fn are_turned(&self) -> bool {
        self.options.rotation.is_none() && !(self.are_matrices() && self.matching().keeps_signs())
    }

    /// Whether runs may be [moved](super::refine) one at a time. Those moves are optimal ones that go
    /// by the criterion alone, which the caller may not want.
    pub fn are_refined(&self) -> bool {
        let matching = self.matching();
        matching.method == Method::Optimal
            && matching.solver.is_none()
            && !matching.weight_penalty.applies()
    }

    /// Whether a component is like its negative.
    pub fn sign(&self) -> Sign {
        if self.matching().keeps_signs() { Sign::Kept } else { Sign::Ignored }
    }

    /// The unit in which distances between comparable models are measured, so that their squares
    /// are in range. Weights hold magnitudes in that unit already.
    pub fn distance_unit(&self) -> Magnitude {
        self.unit.filter(|_| self.are_plain()).unwrap_or(Magnitude::new(1.0, 0))
    }

    /// What a column of one comparable `part` is multiplied by, before it is averaged with others.
    /// It then has the `turns` of its modes and, unless distances count, a norm of one.
    pub fn factor(&self, run: &Run, part: usize, component: usize, turns: &[Complex64]) -> Factor {
        if part < self.form.modes {
            return match self.are_plain() && !self.is_by_distance() {
                true => Factor::new(turns[part], Magnitude::new(1.0, 0), run.magnitude(component)),
                false => Factor::turning(turns[part]),
            };
        }
        // The weight makes up for the turns, if the term's sign counts, and else loses its own.
        let weight = run.part(part).value(0, component);
        let phase = match self.sign() {
            Sign::Kept => turns.iter().product::<Complex64>().conj(),
            Sign::Ignored => Factor::undoing(weight),
        };
        let is_kept = self.is_by_distance() || !weight.norm().is_normal();
        Factor::turning(phase).over(if is_kept {
            Factor::ONE
        } else {
            Factor::of(weight.norm().into())
        })
    }

    /// The results of `work`, which takes about one comparison, on each of the `chosen` runs.
    pub fn map<Output: Send>(
        &self,
        context: Context,
        chosen: &[usize],
        work: impl Fn(Context, usize) -> Result<Output> + Sync,
    ) -> Result<Vec<Output>> {
        for_each_run(self.on_threads(context), chosen, self.nanoseconds_each, work)
    }

    /// The context for many matches at once. A caller's solver runs on the caller's thread.
    pub fn on_threads<'c>(&self, context: Context<'c>) -> Context<'c> {
        if self.matching().solver.is_some() { context.with_threads(1) } else { context }
    }
}

/// Fails unless there are `models`, and they can be averaged in numbers of this `field`.
pub(super) fn check_runs(models: &[Components], field: Field) -> Result<()> {
    let first = models.first().ok_or_else(|| Error::InvalidArgument("there are no runs".into()))?;
    models.iter().enumerate().try_for_each(|(at, run)| {
        let checked = check_shapes(first, run).and_then(|()| check_form(run, first, field));
        checked.map_err(|error| error.in_runs(0, at))
    })
}

/// The model that the `options` give as a reference, if any.
pub(super) fn checked_reference<'a>(
    context: Context,
    models: &'a [Components<'a>],
    options: &'a ConsensusOptions<'a>,
    field: Field,
) -> Result<Option<&'a Components<'a>>> {
    match &options.reference {
        None => Ok(None),
        Some(Reference::Run(at)) => models.get(*at).map(Some).ok_or_else(|| {
            let count = models.len();
            Error::InvalidArgument(format!("the reference is run {at}, but there are {count} runs"))
        }),
        Some(Reference::Model(model)) => {
            check_shapes(&models[0], model).map_err(blame_reference)?;
            check_form(model, &models[0], field)?;
            // Reading it checks its values, under its own name.
            let preparer = Preparer::for_sets(context, std::slice::from_ref(model), Zeros::Dead);
            preparer.prepare(context, model, "the reference").map(|_| Some(model))
        }
    }
}

/// Says that an `error` about two sets is about the reference.
pub(super) fn blame_reference(error: Error) -> Error {
    error.within(|source| {
        Error::InvalidArgument(format!("with run 0 as A and the reference as B: {source}"))
    })
}

/// Fails unless `model` can be averaged with the `first` run, in numbers of this `field`.
pub(super) fn check_form(model: &Components, first: &Components, field: Field) -> Result<()> {
    let parts = || model.parts("").map(|part| part.matrix);
    let fault = if model.as_matrix().is_some() != first.as_matrix().is_some() {
        "the runs and any reference must be all matrices or all CP models"
    } else if field == Field::Real && parts().any(|matrix| matrix.is_complex()) {
        "a run is complex, so the consensus needs a complex type"
    } else if parts().any(|matrix| matches!(matrix, Numbers::Streamed(_))) {
        "this call needs matrices that are in memory"
    } else {
        return Ok(());
    };
    Err(Error::InvalidArgument(fault.into()))
}

/// About how long one core takes to compare a `model` with one like it.
pub(super) fn comparing_nanoseconds(model: &Components) -> f64 {
    let values = model.parts("").map(|part| match part.matrix {
        Numbers::Sparse(matrix) => 20.0 * matrix.stored() as f64,
        matrix => matrix.dim().0 as f64 * matrix.dim().1 as f64,
    });
    1000.0 + values.sum::<f64>() * (0.5 + model.count() as f64 / 40.0)
}

/// The results of `work` on each of the `chosen` runs, one of which takes a core about `nanoseconds`.
/// Threads share either the runs, or else the work on each.
pub(super) fn for_each_run<Output: Send>(
    context: Context,
    chosen: &[usize],
    nanoseconds: f64,
    work: impl Fn(Context, usize) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    let (among_runs, within_run) = match context.is_filled_by(chosen.len()) {
        true => (context, context.for_item(false).with_threads(1)),
        false => (context.with_threads(1), context.for_item(false)),
    };
    among_runs.map(chosen, nanoseconds, |(): &mut (), &at| work(within_run, at))
}
