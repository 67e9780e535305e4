//! What many runs of one decomposition agree on.

mod balance;
mod parts;
mod rounds;
mod stability;

use ndarray::Array2;
use parts::{aligned_parts, chosen_columns, fold_added_weights, in_form, row_major};
use rounds::{Rounds, for_each_run};

use crate::align::{Alignment, Takes};
use crate::error::{Error, Result};
use crate::input::{Components, Element, check_shapes};
use crate::matching::options::MatchOptions;
use crate::matching::result::Match;
use crate::product::comparison::Comparison;
use crate::product::dense::set::DenseSet;
use crate::product::set::Reading;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, reserve, try_collect};

const MOST_ROUNDS: i32 = 20;

/// How [`Context::consensus_with`] aligns and averages. The runs bring their own metric and skipped
/// modes.
#[derive(Clone, Default)]
pub struct ConsensusOptions<'a> {
    /// How a run is matched with the consensus. A component that is left unmatched, as under a
    /// threshold, starts a new one.
    pub matching: MatchOptions<'a>,
    /// Whether each run takes the norms of the consensus.
    pub scale: Scale,
    /// What sets the order and signs, in place of the medoid. Runs are then matched with it, and
    /// not with each other or their mean.
    pub reference: Option<Reference<'a>>,
}

impl ConsensusOptions<'_> {
    fn rescales(&self) -> bool {
        match self.scale {
            Scale::ByCriterion => !self.matching.criterion.is_distance(),
            Scale::Shared => true,
            Scale::Kept => false,
        }
    }
}

/// See [`ConsensusOptions::scale`], and [`Context::consensus_with`] for an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scale {
    /// [`Kept`](Self::Kept) under a distance, where magnitudes are what is compared, and otherwise
    /// [`Shared`](Self::Shared).
    #[default]
    ByCriterion,
    /// Each run takes the norms of the consensus.
    Shared,
    /// Each run keeps its magnitudes, and the mean is the plain one of the runs that have a
    /// component.
    Kept,
}

/// See [`ConsensusOptions::reference`].
#[derive(Clone, Debug)]
pub enum Reference<'a> {
    /// The run with this index.
    Run(usize),
    /// A model that is not itself averaged.
    Model(Components<'a>),
}

/// What [`Context::consensus`] finds. A model is given as its *parts*: the matrix, or else the
/// factor matrices and then any weights, as one row.
#[derive(Clone, Debug)]
pub struct Consensus<T> {
    /// The run with the highest mean score against the others or, given a reference, against the
    /// mean. Under a distance, the one with the least mean distance.
    pub medoid: usize,
    /// The mean of the aligned runs, with the parts of the reference or else the medoid. A skipped
    /// mode whose length differs between runs has constant columns, which keep only its norms. The
    /// modes of a CP model and its magnitudes are averaged apart, so no run's scales turn a mode.
    pub mean: Vec<Array2<T>>,
    /// Each run's own parts, in the order, signs and scales of the mean.
    pub aligned: Vec<Vec<Array2<T>>>,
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
    /// assert_eq!((&found.mean[0], found.stability), (&runs[0], vec![1.0, 1.0]));
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`pairwise`](Self::pairwise); if there is no run, if only some are CP models, if
    /// one is not dense, or if one is complex and `T` is not.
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
    /// assert_eq!(found.mean[0], array![[3.0, 11.0]]);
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
        let (context, matching) = (self.without_progress(), &options.matching);
        matching.check_one_to_one()?;
        check_runs::<T>(context, runs, matching)?;
        let (medoid, form) = match &options.reference {
            None => self.phase(0.0, 0.7).medoid(runs, matching).map(|at| (Some(at), &runs[at]))?,
            Some(Reference::Model(model)) => (None, model),
            Some(Reference::Run(at)) => {
                let message =
                    || format!("the reference is run {at}, but there are {} runs", runs.len());
                (None, runs.get(*at).ok_or_else(|| Error::InvalidArgument(message()))?)
            }
        };
        check_shapes(&runs[0], form).map_err(|error| {
            error.within(|source| {
                Error::InvalidArgument(format!("with run 0 as A and the reference as B: {source}"))
            })
        })?;
        check_form::<T>(form, &runs[0])?;
        let own = prepared::<T>(context, form, "the reference", matching)?;
        let lengths = try_collect(form.parts("").map(|part| Ok(part.matrix.dim().0)))?;
        let is_flat = collect(form.parts("").enumerate().map(|(at, part)| {
            !part.compared
                && runs.iter().any(|run| {
                    run.parts("").nth(at).is_some_and(|own| own.matrix.dim().0 != lengths[at])
                })
        }))?;
        let alike = try_collect(runs.iter().map(|run| in_form::<T>(run, form, &is_flat)))?;
        let start = in_form::<T>(form, form, &is_flat)?;
        let weighted_form = form.with_parts(&start);
        let has_flat_mode = is_flat.contains(&true);
        let rounds = Rounds::new(context, options, (&weighted_form, has_flat_mode), &alike)?;

        // A reference keeps the places of its dead components too.
        let kept = if medoid.is_some() {
            collect(own.live.iter().copied())?
        } else {
            collect(0..form.count())?
        };
        let mut common = chosen_columns(&[(&start, &kept)])?;
        let mut sources = rounds.pair_up(&mut common)?;
        let mut mean = rounds.mean(&common, &sources)?;
        for round in (1..MOST_ROUNDS).filter(|_| medoid.is_some()) {
            self.phase(1.0 - 0.3 / round as f32, 1.0).check()?;
            rounds.adopt(&mut common, &mean)?;
            let before = std::mem::replace(&mut sources, rounds.pair_up(&mut common)?);
            rounds.prune(&mut common, &mut sources)?;
            mean = rounds.mean(&common, &sources)?;
            if before == sources {
                break;
            }
        }
        if medoid.is_some() && options.rescales() {
            rounds.adopt(&mut common, &mean)?;
        }

        let medoid = match medoid {
            Some(medoid) => medoid,
            None => highest(&collect(rounds.match_all(&mean)?.iter().map(closeness))?),
        };
        let keeps_signs = rounds.keeps_signs();
        let at_origin = rounds.agree_at_origin(&sources)?;
        // These hold a copy of every run. Freeing them first leaves room for the aligned runs.
        drop(rounds);
        drop(alike);
        fold_added_weights(form, &mut common);
        fold_added_weights(form, &mut mean);
        let common_model = form.with_parts(&common);
        let target = prepared::<T>(context, &common_model, "the mean", matching)?;

        let (mut alignments, mut aligned) = (Vec::new(), Vec::new());
        reserve(&mut alignments, runs.len())?;
        reserve(&mut aligned, runs.len())?;
        let each = 3000.0 + 5.0 * (target.length() * target.count()) as f64;
        for (alignment, parts) in for_each_run(context, runs.len(), each, |context, at| {
            let (run, sources) = (&runs[at], collect(sources[at].iter().copied())?);
            let set = prepared::<T>(context, run, "B", matching)?;
            let takes = Takes { sign: !keeps_signs, norm: options.rescales() };
            let comparison = Comparison::of_dense(&target, &set);
            let alignment =
                Alignment::new(context, comparison.product(matching.sign), sources, run, takes)?;
            aligned_parts::<T>(context, run, &alignment).map(|parts| (alignment, parts))
        })? {
            alignments.push(alignment);
            aligned.push(parts);
        }
        let models = collect(runs.iter().zip(&aligned).map(|(run, parts)| run.with_parts(parts)))?;
        let mut similarities = context.similarities(
            (&models, |run, at| alignments[run].gained_phase(&runs[run], at)),
            &common_model,
            (matching.sign, keeps_signs),
        )?;
        for (mut own, sources) in similarities.rows_mut().into_iter().zip(&sources) {
            at_origin.iter().filter(|&&at| sources[at].is_some()).for_each(|&at| own[at] = 1.0);
        }
        let stability =
            collect(similarities.columns().into_iter().map(|own| own.sum() / own.len() as f64))?;
        for part in aligned.iter_mut().flatten().chain(&mut mean) {
            *part = row_major(part)?;
        }
        Ok(Consensus { medoid, mean, aligned, alignments, similarities, stability })
    }

    fn medoid(self, runs: &[Components], options: &MatchOptions) -> Result<usize> {
        let mut pairs = Vec::new();
        reserve(&mut pairs, runs.len().saturating_mul(runs.len()) / 2)?;
        pairs.extend((0..runs.len()).flat_map(|a| (a + 1..runs.len()).map(move |b| (a, b))));
        let mut totals = filled(0.0, runs.len())?;
        for (&(a, b), value) in
            pairs.iter().zip(self.match_values(runs, &pairs, options, closeness)?)
        {
            totals[a] += value;
            totals[b] += value;
        }
        Ok(highest(&totals))
    }
}

/// The score or, under a distance, minus the mean distance.
fn closeness(found: &Match) -> f64 {
    match &found.distances {
        Some(distances) if !distances.is_empty() => {
            -distances.iter().sum::<f64>() / distances.len() as f64
        }
        Some(_) => f64::NEG_INFINITY,
        None => found.score,
    }
}

/// The place of the highest value, and of equal ones the first.
fn highest(values: &[f64]) -> usize {
    (0..values.len()).fold(0, |best, at| if values[at] > values[best] { at } else { best })
}

fn prepared<'a, T: Element>(
    context: Context,
    model: &Components<'a>,
    name: &'static str,
    options: &MatchOptions,
) -> Result<DenseSet<'a>> {
    DenseSet::new(
        context,
        model,
        Reading { name, complex: T::PARTS == 2, zeros: options.criterion.zeros() },
    )
}

fn check_runs<T: Element>(
    context: Context,
    runs: &[Components],
    options: &MatchOptions,
) -> Result<()> {
    let first = runs.first().ok_or_else(|| Error::InvalidArgument("there are no runs".into()))?;
    let live = |context: Context, run| {
        check_shapes(first, run)?;
        check_form::<T>(run, first)?;
        Ok(prepared::<T>(context, run, "B", options)?.live.len())
    };
    let size: usize = first.parts("").map(|part| part.matrix.dim().0 * first.count()).sum();
    let counts = for_each_run(context, runs.len(), 500.0 + size as f64, |context, at| {
        live(context, &runs[at]).map_err(|error: Error| error.in_runs(0, at))
    })?;
    if counts.iter().all(|&count| count == 0) {
        return Err(Error::InvalidArgument(
            "every component of every run is zero or constant".into(),
        ));
    }
    Ok(())
}

fn check_form<T: Element>(run: &Components, first: &Components) -> Result<()> {
    let fault = if run.as_matrix().is_some() != first.as_matrix().is_some() {
        "the runs and any reference must be all matrices or all CP models"
    } else if T::PARTS == 1 && run.parts("").any(|part| part.matrix.is_complex()) {
        "a run is complex, so the consensus needs a complex type"
    } else {
        return Ok(());
    };
    Err(Error::InvalidArgument(fault.into()))
}
