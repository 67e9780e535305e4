//! The rounds in which the runs come to agree. Each matches every run with the common model, and
//! averages them.

use std::cmp::Reverse;

use num_complex::Complex64;

use super::balance::Balance;
use super::leader::{Leader, closeness, highest};
use super::parts::{Form, Parts, aligned_parts, chosen_columns, fold_added_weights};
use super::runs::{Runs, fold_runs, for_each_run, reading_nanoseconds};
use crate::align::Alignment;
use crate::align::factor::Factor;
use crate::error::Result;
use crate::input::{Components, Element, OwnedMatrix};
use crate::matching::match_product;
use crate::matching::result::Match;
use crate::product::comparison::{PreparedSet, Preparer};
use crate::product::packed::product_nanoseconds;
use crate::product::set::Zeros;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, reserve, try_collect};
use crate::tuning::MOST_CONSENSUS_ROUNDS;

/// For each run and each common component, which of the run's components that is.
type Sources = Vec<Vec<Option<usize>>>;

/// Where the rounds have ended. Both models have the parts of the leader.
pub(super) struct Agreement<T> {
    /// What the runs are to be aligned to.
    pub common: Parts<T>,
    pub mean: Parts<T>,
    pub sources: Sources,
    pub medoid: usize,
    /// The components that several runs have, all at the origin. Only a distance matches those.
    pub at_origin: Vec<usize>,
}

impl<T: Element> Agreement<T> {
    /// A medoid is replaced by the mean until no pair changes. A reference needs only one round.
    pub fn reach(context: Context, runs: &Runs, leader: &Leader) -> Result<Self> {
        let form = Form::new(leader.model, runs.models)?;
        let (quietly, each) = (context.without_progress(), reading_nanoseconds(leader.model));
        let copies = for_each_run(quietly, runs.count(), each, |_, at| {
            form.parts_of::<T>(&runs.models[at])
        })?;
        let start = form.parts_of::<T>(leader.model)?;
        let template = leader.model.with_parts(&start);
        let rounds = Rounds::new(quietly, runs, &form, &template, &copies)?;

        let mut common = chosen_columns(&[(&start, &leader.kept)])?;
        let mut sources = rounds.pair_up(&mut common)?;
        let mut mean = rounds.mean(&common, &sources)?;
        if leader.medoid.is_some() {
            for round in 1..MOST_CONSENSUS_ROUNDS {
                context.phase(1.0 - 1.0 / round as f32, 1.0).check()?;
                rounds.adopt(&mut common, &mean)?;
                let before = std::mem::replace(&mut sources, rounds.pair_up(&mut common)?);
                prune(&mut common, &mut sources)?;
                mean = rounds.mean(&common, &sources)?;
                if before == sources {
                    break;
                }
            }
            if runs.options.rescales() {
                rounds.adopt(&mut common, &mean)?;
            }
        }

        let medoid = leader.medoid.map_or_else(|| rounds.closest_run(&mean), Ok)?;
        let at_origin = rounds.agree_at_origin(&sources)?;
        fold_added_weights(leader.model, &mut common);
        fold_added_weights(leader.model, &mut mean);
        Ok(Self { common, mean, sources, medoid, at_origin })
    }
}

/// The steps of a round.
struct Rounds<'a, T> {
    context: Context<'a>,
    runs: &'a Runs<'a>,
    form: &'a Form,
    /// A model in that form, which says what each part is.
    template: &'a Components<'a>,
    /// The runs in that form.
    copies: &'a [Parts<T>],
    /// The same, ready to be compared.
    sets: Vec<PreparedSet<'a>>,
}

impl<'a, T: Element> Rounds<'a, T> {
    fn new(
        context: Context<'a>,
        runs: &'a Runs<'a>,
        form: &'a Form,
        template: &'a Components<'a>,
        copies: &'a [Parts<T>],
    ) -> Result<Self> {
        let prepare = |context: Context, at: usize| {
            runs.prepare(context, &template.with_parts(&copies[at]), "a run")
        };
        let sets = for_each_run(context, copies.len(), reading_nanoseconds(template), prepare)?;
        Ok(Self { context, runs, form, template, copies, sets })
    }

    fn prepare<'p>(&self, parts: &'p Parts<T>) -> Result<PreparedSet<'p>> {
        self.runs.prepare(self.context, &self.template.with_parts(parts), "the mean")
    }

    /// The match of a `model` with one `run`.
    fn match_run(&self, context: Context, model: &PreparedSet, run: usize) -> Result<Match> {
        let matching = &self.runs.options.matching;
        let comparison = model.compare(context, &self.sets[run])?;
        match_product(context, comparison.product(matching.sign), matching)
    }

    /// The match of `model` with each run.
    fn match_all(&self, model: &Parts<T>) -> Result<Vec<Match>> {
        let set = self.prepare(model)?.for_many_products(self.context)?;
        let shape = (set.count(), set.count());
        let each =
            5000.0 + product_nanoseconds(self.context.backend, set.length(), set.complex, shape);
        let of_run = |context: Context, at: usize| self.match_run(context, &set, at);
        match self.runs.options.matching.solver {
            // A caller's solver runs on the caller's thread.
            Some(_) => try_collect((0..self.sets.len()).map(|at| of_run(self.context, at))),
            None => for_each_run(self.context, self.sets.len(), each, of_run),
        }
    }

    fn closest_run(&self, model: &Parts<T>) -> Result<usize> {
        let values = collect(self.match_all(model)?.iter().map(closeness))?;
        Ok(highest(0..values.len(), &values))
    }

    /// Matches every run with `common`, which gains the components that find no partner.
    fn pair_up(&self, common: &mut Parts<T>) -> Result<Sources> {
        let width = common[0].width();
        let sources = self.match_and_grow(common)?;
        // A run that came before a new component may fit it better than the partner that it took.
        if common[0].width() > width { self.match_and_grow(common) } else { Ok(sources) }
    }

    fn match_and_grow(&self, common: &mut Parts<T>) -> Result<Sources> {
        let first_width = common[0].width();
        let mut found = self.match_all(common)?;
        let mut order = collect(0..found.len())?;
        order.sort_by_key(|&run| Reverse(self.sets[run].live.len()));
        let mut sources = filled(Vec::new(), found.len())?;
        for run in order {
            let width = common[0].width();
            if width > first_width && !found[run].unmatched[1].is_empty() {
                found[run] = self.match_run(self.context, &self.prepare(common)?, run)?;
            }
            let Match { pairs, unmatched: [_, new], .. } = &found[run];
            sources[run] =
                collect(std::iter::repeat_n(None, width).chain(new.iter().copied().map(Some)))?;
            pairs.iter().for_each(|pair| sources[run][pair.a] = Some(pair.b));
            if !new.is_empty() {
                let all = collect(0..width)?;
                *common = chosen_columns(&[(common, &all), (&self.copies[run], new)])?;
            }
        }
        for of_run in &mut sources {
            reserve(of_run, common[0].width() - of_run.len())?;
            of_run.resize(common[0].width(), None);
        }
        Ok(sources)
    }

    /// Makes the `mean` the `common` model.
    fn adopt(&self, common: &mut Parts<T>, mean: &Parts<T>) -> Result<()> {
        // Where the runs cancel exactly, the component that they were aligned to stays.
        let mean_set = self.prepare(mean)?;
        for (at, part) in self.template.parts("").enumerate() {
            // The mean of a skipped mode may be small. Runs that took its size would shrink it
            // further in each round.
            if part.compared || Some(at) == self.template.leftover_part() {
                let mut columns = collect(common[at].columns())?;
                mean_set.live.iter().for_each(|&live| columns[live] = mean[at].column(live));
                common[at] = OwnedMatrix::from_columns(mean[at].height(), &columns)?;
            }
        }
        Ok(())
    }

    /// The mean of the runs, once they are aligned to `common`.
    fn mean(&self, common: &Parts<T>, sources: &Sources) -> Result<Parts<T>> {
        let (context, takes) = (self.context, self.runs.takes());
        let target = self.prepare(common)?;
        let runs_averaged = |at: usize| {
            sources.iter().filter(|of_run| takes.norm || of_run[at].is_some()).count().max(1) as f64
        };
        let counts = collect((0..target.count()).map(runs_averaged))?;
        let balance = Balance::new(self.template, common, self.runs.options, self.form)?;
        let align = |context: Context, at: usize| {
            let model = self.template.with_parts(&self.copies[at]);
            let comparison = target.compare_chosen_pairs(&self.sets[at]);
            let product = comparison.product(Default::default());
            let sources = collect(sources[at].iter().copied())?;
            let alignment = Alignment::new(context, product, sources, &model, takes)?;
            let mut parts = aligned_parts::<T>(context, &model, &alignment)?;
            balance.apply(&mut parts);
            Ok(parts)
        };
        let mut mean = try_collect(common.iter().map(OwnedMatrix::zeros_like))?;
        let add = |parts: Parts<T>| {
            mean.iter_mut().zip(&parts).try_for_each(|(sums, part)| sums.add_divided(part, &counts))
        };
        let each = 3.0 * reading_nanoseconds(self.template);
        fold_runs(context, self.copies.len(), each, align, add)?;
        // Alignment gave the runs the norms of `common`, which averaging shrinks. Only the weights
        // of a CP model keep their plain mean.
        for (at, (part, wanted)) in mean.iter_mut().zip(common).enumerate() {
            if takes.norm && Some(at) != self.template.leftover_part() {
                restore_norms(context, part, wanted)?;
            }
        }
        Ok(mean)
    }

    /// See [`Agreement::at_origin`].
    fn agree_at_origin(&self, sources: &Sources) -> Result<Vec<usize>> {
        collect((0..sources[0].len()).filter(|&at| {
            let runs = self.sets.iter().zip(sources);
            let mut having = runs.filter_map(|(run, sources)| Some((run, sources[at]?)));
            having.clone().count() > 1 && having.all(|(run, source)| run.is_origin(source))
        }))
    }
}

/// Drops the components of `common` that no run has.
fn prune<T: Element>(common: &mut Parts<T>, sources: &mut Sources) -> Result<()> {
    let is_used = |&at: &usize| sources.iter().any(|of_run| of_run[at].is_some());
    let kept = collect((0..common[0].width()).filter(is_used))?;
    if kept.len() < common[0].width() {
        *common = chosen_columns(&[(common, &kept)])?;
        for of_run in sources {
            *of_run = collect(kept.iter().map(|&at| of_run[at]))?;
        }
    }
    Ok(())
}

/// Gives each column of `mean` the norm of that of `wanted`, unless either is zero.
fn restore_norms<T: Element>(
    context: Context,
    mean: &mut OwnedMatrix<T>,
    wanted: &OwnedMatrix<T>,
) -> Result<()> {
    let factors = {
        let matrices = [Components::from(&*mean), Components::from(wanted)];
        let preparer = Preparer::for_sets(context, &matrices, Zeros::Dead);
        let present = preparer.prepare(context, &matrices[0], "the mean")?;
        let wanted = preparer.prepare(context, &matrices[1], "the mean")?;
        let factor = |&at: &usize| {
            (at, Factor::new(Complex64::ONE, wanted.magnitude(at), present.magnitude(at)))
        };
        collect(present.live.iter().filter(|&&at| !wanted.is_origin(at)).map(factor))?
    };
    for (at, factor) in factors {
        mean.scale_column(at, |value| factor.times(value));
    }
    Ok(())
}
