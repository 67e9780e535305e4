//! The runs of a consensus: checking them, reading them, and sharing them among threads.

use super::ConsensusOptions;
use crate::align::Takes;
use crate::error::{Error, Result};
use crate::input::{Components, Element, check_shapes};
use crate::product::comparison::{PreparedSet, Preparer};
use crate::runtime::context::Context;
use crate::runtime::memory::collect;

/// The caller's runs, once they have been checked, and what every step needs to know of them.
pub(super) struct Runs<'a> {
    pub models: &'a [Components<'a>],
    pub options: &'a ConsensusOptions<'a>,
    /// For each run, how many of its components take part.
    pub live_counts: Vec<usize>,
    preparer: Preparer,
}

impl<'a> Runs<'a> {
    /// Fails unless the `models` have a consensus whose numbers are of type `T`.
    pub fn checked<T: Element>(
        context: Context,
        models: &'a [Components<'a>],
        options: &'a ConsensusOptions<'a>,
    ) -> Result<Self> {
        options.matching.check_one_to_one()?;
        let first =
            models.first().ok_or_else(|| Error::InvalidArgument("there are no runs".into()))?;
        for (at, run) in models.iter().enumerate() {
            let checked = check_shapes(first, run).and_then(|()| check_form::<T>(run, first));
            checked.map_err(|error| error.in_runs(0, at))?;
        }
        let zeros = options.matching.criterion.zeros();
        let preparer = Preparer::for_sets(context, models, zeros).with_complex(T::PARTS == 2);
        let live_counts =
            for_each_run(context, models.len(), reading_nanoseconds(first), |context, at| {
                let set = preparer.prepare(context, &models[at], "B");
                set.map(|set| set.live.len()).map_err(|error| error.in_runs(0, at))
            })?;
        if live_counts.iter().all(|&count| count == 0) {
            let message = "every component of every run is zero or constant";
            return Err(Error::InvalidArgument(message.into()));
        }
        Ok(Self { models, options, live_counts, preparer })
    }

    pub fn count(&self) -> usize {
        self.models.len()
    }

    /// Reads a `model` so that it can be compared with any other that was read here. Errors call it
    /// by its `name`.
    pub fn prepare<'m>(
        &self,
        context: Context,
        model: &Components<'m>,
        name: &'static str,
    ) -> Result<PreparedSet<'m>> {
        self.preparer.prepare(context, model, name)
    }

    /// What a run's component takes from the consensus. The modes of a CP model are always flipped,
    /// in ways that leave each term as it is. Two modes that are both negated would otherwise cancel
    /// in the mean.
    pub fn takes(&self) -> Takes {
        let is_matrix = self.models[0].as_matrix().is_some();
        let keeps_signs = self.options.matching.keeps_signs() && is_matrix;
        Takes { sign: !keeps_signs, norm: self.options.rescales() }
    }
}

/// About how long one core takes to read or copy a `model`.
pub(super) fn reading_nanoseconds(model: &Components) -> f64 {
    let rows: f64 = model.parts("").map(|part| part.matrix.dim().0 as f64).sum();
    500.0 + rows * model.count() as f64
}

/// Fails unless `model` can be averaged with the `first` run, in numbers of type `T`.
pub(super) fn check_form<T: Element>(model: &Components, first: &Components) -> Result<()> {
    let fault = if model.as_matrix().is_some() != first.as_matrix().is_some() {
        "the runs and any reference must be all matrices or all CP models"
    } else if T::PARTS == 1 && model.parts("").any(|part| part.matrix.is_complex()) {
        "a run is complex, so the consensus needs a complex type"
    } else {
        return Ok(());
    };
    Err(Error::InvalidArgument(fault.into()))
}

/// The results of `work` on each of `count` runs. One run takes one core about `nanoseconds`.
pub(super) fn for_each_run<Output: Send>(
    context: Context,
    count: usize,
    nanoseconds: f64,
    work: impl Fn(Context, usize) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    let Threads { among_runs, within_run } = Threads::for_runs(context, count);
    among_runs.map(&collect(0..count)?, nanoseconds, |(): &mut (), &at| work(within_run, at))
}

/// Like [`for_each_run`], but `fold` takes each result in turn, so that few are kept at a time.
pub(super) fn fold_runs<Output: Send>(
    context: Context,
    count: usize,
    nanoseconds: f64,
    work: impl Fn(Context, usize) -> Result<Output> + Sync,
    mut fold: impl FnMut(Output) -> Result<()> + Send,
) -> Result<()> {
    let Threads { among_runs, within_run } = Threads::for_runs(context, count);
    let mut status = Ok(());
    among_runs.for_work(count as f64 * nanoseconds).fold_in_order(
        0..count,
        |(): &mut (), at| work(within_run, at),
        |output| {
            if status.is_ok() {
                status = fold(output);
            }
        },
    )?;
    status
}

/// Threads share either the runs, or else the work on each.
struct Threads<'a> {
    among_runs: Context<'a>,
    within_run: Context<'a>,
}

impl<'a> Threads<'a> {
    fn for_runs(context: Context<'a>, count: usize) -> Self {
        let (alone, within_run) = (context.with_threads(1), context.for_item(false));
        match context.is_filled_by(count) {
            true => Self { among_runs: context, within_run: within_run.with_threads(1) },
            false => Self { among_runs: alone, within_run },
        }
    }
}
