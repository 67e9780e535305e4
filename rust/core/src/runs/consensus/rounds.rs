//! The steps of a round: matching every run with the common model, and averaging.

use std::cmp::Reverse;

use num_complex::Complex64;

use super::balance::Balance;
use super::parts::{Parts, aligned_parts, chosen_columns, matrix};
use super::{ConsensusOptions, prepared};
use crate::align::factor::Factor;
use crate::align::{Alignment, Takes};
use crate::error::Result;
use crate::input::{Components, Element};
use crate::matching::match_product;
use crate::matching::result::Match;
use crate::product::comparison::Comparison;
use crate::product::dense::set::DenseSet;
use crate::product::packed::product_nanoseconds;
use crate::product::set::{Reading, Zeros};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, reserve, try_collect};

/// For each run and each common component, the run's own.
type Sources = Vec<Vec<Option<usize>>>;

/// The results of `work` on each of `count` runs. One run takes one core about `nanoseconds`.
/// Threads share either the runs, or else the work on each.
pub(super) fn for_each_run<Output: Send>(
    context: Context,
    count: usize,
    nanoseconds: f64,
    work: impl Fn(Context, usize) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    let (outer, inner) = match context.is_filled_by(count) {
        true => (context, context.with_threads(1)),
        false => (context.with_threads(1), context),
    };
    outer.map(&collect(0..count)?, nanoseconds, |(): &mut (), &at| work(inner.for_item(false), at))
}

pub(super) struct Rounds<'a, T> {
    context: Context<'a>,
    options: &'a ConsensusOptions<'a>,
    form: &'a Components<'a>,
    /// Whether a skipped mode has lost its values, and with them each component's sign.
    has_flat_mode: bool,
    runs: &'a [Parts<T>],
    sets: Vec<DenseSet<'a>>,
}

impl<'a, T: Element> Rounds<'a, T> {
    /// The `runs` must have the parts of `form`, and a CP model must have weights.
    pub fn new(
        context: Context<'a>,
        options: &'a ConsensusOptions<'a>,
        (form, has_flat_mode): (&'a Components<'a>, bool),
        runs: &'a [Parts<T>],
    ) -> Result<Self> {
        let rounds = Self { context, options, form, has_flat_mode, runs, sets: Vec::new() };
        Ok(Self { sets: try_collect(runs.iter().map(|run| rounds.set_of(run)))?, ..rounds })
    }

    pub fn set_of<'p>(&self, parts: &'p Parts<T>) -> Result<DenseSet<'p>> {
        prepared::<T>(
            self.context,
            &self.form.with_parts(parts),
            "the mean",
            &self.options.matching,
        )
    }

    /// The match of a `model` with one `run`.
    fn match_run(&self, context: Context, model: &DenseSet, run: usize) -> Result<Match> {
        let (comparison, matching) =
            (Comparison::of_dense(model, &self.sets[run]), &self.options.matching);
        match_product(context, comparison.product(matching.sign), matching)
    }

    /// The modes of a CP model are always flipped, in ways that leave each term as it is. Two
    /// modes that are both negated would otherwise cancel in the mean.
    pub fn keeps_signs(&self) -> bool {
        self.options.matching.keeps_signs() && self.form.as_matrix().is_some()
    }

    /// Matches every run with `common`, which gains the components that find no partner.
    pub fn pair_up(&self, common: &mut Parts<T>) -> Result<Sources> {
        let width = common[0].ncols();
        let sources = self.match_and_grow(common)?;
        // A run that came before a new component may fit it better than the partner that it took.
        if common[0].ncols() > width { self.match_and_grow(common) } else { Ok(sources) }
    }

    /// The match of `model` with each run.
    pub fn match_all(&self, model: &Parts<T>) -> Result<Vec<Match>> {
        let (matching, set) = (&self.options.matching, self.set_of(model)?);
        let each = 5000.0
            + product_nanoseconds(
                self.context.backend,
                set.length(),
                set.complex,
                (set.count(), set.count()),
            );
        let of_run = |context: Context, at: usize| self.match_run(context, &set, at);
        match matching.solver {
            // A caller's solver runs on the caller's thread.
            Some(_) => try_collect((0..self.sets.len()).map(|at| of_run(self.context, at))),
            None => for_each_run(self.context, self.sets.len(), each, of_run),
        }
    }

    /// The components that several runs have, all at the origin. Only a distance matches those.
    pub fn agree_at_origin(&self, sources: &Sources) -> Result<Vec<usize>> {
        collect((0..sources[0].len()).filter(|&at| {
            let having =
                || self.sets.iter().zip(sources).filter_map(|(run, own)| Some((run, own[at]?)));
            having().all(|(run, own)| run.is_origin(own)) && having().count() > 1
        }))
    }

    fn match_and_grow(&self, common: &mut Parts<T>) -> Result<Sources> {
        let width = common[0].ncols();
        let mut found = self.match_all(common)?;
        let mut order = collect(0..found.len())?;
        order.sort_by_key(|&run| Reverse(self.sets[run].live.len()));
        let mut sources = filled(Vec::new(), found.len())?;
        for run in order {
            if common[0].ncols() > width && !found[run].unmatched[1].is_empty() {
                found[run] = self.match_run(self.context, &self.set_of(common)?, run)?;
            }
            let Match { pairs, unmatched: [_, new], .. } = &found[run];
            sources[run] = collect(
                std::iter::repeat_n(None, common[0].ncols()).chain(new.iter().copied().map(Some)),
            )?;
            pairs.iter().for_each(|pair| sources[run][pair.a] = Some(pair.b));
            if !new.is_empty() {
                *common = chosen_columns(&[
                    (common, &collect(0..common[0].ncols())?),
                    (&self.runs[run], new),
                ])?;
            }
        }
        for own in &mut sources {
            reserve(own, common[0].ncols() - own.len())?;
            own.resize(common[0].ncols(), None);
        }
        Ok(sources)
    }

    /// Makes the `mean` the `common` model.
    pub fn adopt(&self, common: &mut Parts<T>, mean: &Parts<T>) -> Result<()> {
        // Where the runs cancel exactly, the component that they were aligned to stays.
        let mean_set = self.set_of(mean)?;
        for (at, (part, (old, new))) in
            self.form.parts("").zip(common.iter_mut().zip(mean)).enumerate()
        {
            // The mean of a skipped mode may be small. Runs that took its size would shrink it
            // further in each round.
            if part.compared || Some(at) == self.form.leftover_part() {
                mean_set.live.iter().for_each(|&own| old.column_mut(own).assign(&new.column(own)));
            }
        }
        Ok(())
    }

    /// Drops the components of `common` that no run has.
    pub fn prune(&self, common: &mut Parts<T>, sources: &mut Sources) -> Result<()> {
        let is_used = |&at: &usize| sources.iter().any(|own| own[at].is_some());
        let kept = collect((0..common[0].ncols()).filter(is_used))?;
        if kept.len() < common[0].ncols() {
            *common = chosen_columns(&[(common, &kept)])?;
            *sources =
                try_collect(sources.iter().map(|own| collect(kept.iter().map(|&at| own[at]))))?;
        }
        Ok(())
    }

    /// The mean of the runs, once they are aligned to `common`.
    pub fn mean(&self, common: &Parts<T>, sources: &Sources) -> Result<Parts<T>> {
        let (context, scale, complex) = (self.context, self.options.rescales(), T::PARTS == 2);
        let target = self.set_of(common)?;
        let count = |at: usize| {
            sources.iter().filter(|own| scale || own[at].is_some()).count().max(1) as f64
        };
        let counts = collect((0..target.count()).map(count))?;
        let balance = Balance::new(self.form, common, self.options, self.has_flat_mode)?;
        let mut mean = try_collect(common.iter().map(|part| matrix(T::zeroed(), part.dim())))?;
        for ((run, set), sources) in self.runs.iter().zip(&self.sets).zip(sources) {
            let (model, sources) = (self.form.with_parts(run), collect(sources.iter().copied())?);
            let (comparison, takes) = (
                Comparison::of_dense(&target, set),
                Takes { sign: !self.keeps_signs(), norm: scale },
            );
            let alignment = Alignment::new(
                context,
                comparison.product(Default::default()),
                sources,
                &model,
                takes,
            )?;
            let mut parts = aligned_parts::<T>(context, &model, &alignment)?;
            balance.apply(&mut parts);
            for (sums, part) in mean.iter_mut().zip(parts) {
                ndarray::Zip::from(sums).and(&part).and_broadcast(&counts).for_each(
                    |sum, value, count| {
                        *sum = T::narrow(sum.widen() + value.widen() / count);
                    },
                );
            }
        }
        // Alignment gave the runs the norms of `common`, which averaging shrinks. Only the weights
        // of a CP model keep their plain mean.
        let is_restored = |part: usize| scale && Some(part) != self.form.leftover_part();
        for (_, (new, old)) in
            mean.iter_mut().zip(common).enumerate().filter(|own| is_restored(own.0))
        {
            let factors = {
                let reading = Reading { name: "the mean", complex, zeros: Zeros::Dead };
                let measure = |part| DenseSet::new(context, &Components::from(part), reading);
                let (new, old) = (measure(&*new)?, measure(old)?);
                let factor = |&at: &usize| {
                    (at, Factor::new(Complex64::ONE, old.magnitude(at), new.magnitude(at)))
                };
                collect(new.live.iter().filter(|&&at| !old.is_origin(at)).map(factor))?
            };
            for (at, factor) in factors {
                new.column_mut(at).mapv_inplace(|value| T::narrow(factor.times(value.widen())));
            }
        }
        Ok(mean)
    }
}
