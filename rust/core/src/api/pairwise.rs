//! One measure over many pairs of runs, each of which is prepared once.

use ndarray::ArrayView2;

use super::Goal as Total;
use super::index::index_of;
use crate::assign::Method;
use crate::error::{Error, Result};
use crate::input::batch_pair::for_each_range;
use crate::input::{Components, check_shapes};
use crate::kernel::block::Block;
use crate::kernel::simd::DOUBLES;
use crate::matching::{Match, MatchOptions, match_sets};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{Buffer, filled, try_collect};
use crate::search::dense::Sweep;
use crate::search::plan::Goal;
use crate::search::{refine_all, search_sets};
use crate::sets::best::{Bests, Sign};
use crate::sets::packed::{Packed, Strip, product_nanoseconds};
use crate::sets::set::{Set, SetPair};
use crate::sets::storage::Storage;

/// Runs of up to this many live components are packed once, too.
const MOST_PACKED: usize = 128;

pub(crate) type OfMatch = fn(&Match) -> f64;

/// What [`Context::pairwise`] computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pairwise {
    /// [`corr_index`](crate::corr_index).
    CorrIndex,
    /// The [`score`](crate::Match::score) of the optimal matching.
    Score,
}

impl Context<'_> {
    /// The `measure` of each of `pairs`, which are indices into `runs`.
    ///
    /// ```
    /// use corrindex::{Context, Pairwise};
    /// use ndarray::array;
    ///
    /// let runs = [array![[1.0], [0.0]], array![[-2.0], [0.0]], array![[0.0], [1.0]]];
    /// let runs = runs.each_ref().map(Into::into);
    /// assert_eq!(Context::new()?.pairwise(&runs, &[(0, 1), (0, 2)], Pairwise::Score)?, [1.0, 0.0]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`corr_index`](crate::corr_index), within an [`Error::InRuns`].
    pub fn pairwise(
        self,
        runs: &[Components],
        pairs: &[(usize, usize)],
        measure: Pairwise,
    ) -> Result<Vec<f64>> {
        self.pairwise_with(runs, pairs, measure, &MatchOptions::default())
    }

    /// Like [`pairwise`](Self::pairwise). The score is that of a match with these `options`, and the
    /// index takes their sign.
    ///
    /// ```
    /// use corrindex::{Context, MatchOptions, Pairwise, Sign};
    ///
    /// let runs = [ndarray::array![[1.0]], ndarray::array![[-2.0]]];
    /// let (runs, signed) = (runs.each_ref().map(Into::into), MatchOptions { sign: Sign::Kept, ..Default::default() });
    /// assert_eq!(Context::new()?.pairwise_with(&runs, &[(0, 1)], Pairwise::Score, &signed)?, [-1.0]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`pairwise`](Self::pairwise).
    pub fn pairwise_with(
        self,
        runs: &[Components],
        pairs: &[(usize, usize)],
        measure: Pairwise,
        options: &MatchOptions,
    ) -> Result<Vec<f64>> {
        let of_match = (measure == Pairwise::Score).then_some((|found| found.score) as OfMatch);
        self.pair_values(runs, pairs, of_match, options)
    }

    /// What `of_match` makes of each pair's match, which must be its score unless the options ask
    /// for distances. Without it, the index.
    pub(crate) fn pair_values(
        self,
        runs: &[Components],
        pairs: &[(usize, usize)],
        of_match: Option<OfMatch>,
        options: &MatchOptions,
    ) -> Result<Vec<f64>> {
        let rule = options.rule()?;
        let is_plain = of_match.is_none()
            || rule.is_plain()
                && rule.threshold.is_none()
                && options.method == Method::Optimal
                && options.solver.is_none();
        let needs = (is_plain, rule.euclidean && of_match.is_some());
        if pairs.iter().any(|&(a, b)| a.max(b) >= runs.len()) {
            return Err(Error::InvalidArgument(format!(
                "a pair is not among the {} runs",
                runs.len()
            )));
        }
        let complex = runs.iter().any(Components::is_complex);
        let storage = Storage::of(self, runs.iter());
        let prepare = |(at, run): (usize, _)| {
            let prepared = check_shapes(&runs[0], run)
                .and_then(|()| Run::new(self.without_progress(), run, (storage, complex), needs));
            prepared.map_err(|error| error.in_runs(0, at))
        };
        let runs = try_collect(runs.iter().enumerate().map(prepare))?;
        let Some(widest) = runs.iter().map(|run| &run.set).max_by_key(|set| set.live.len()) else {
            return Ok(Vec::new());
        };
        let each = 1000.0
            + product_nanoseconds(self.backend, widest, widest.live.len(), widest.live.len());
        let mut values = filled(0.0, pairs.len())?;
        for_each_range(
            self,
            (pairs.len(), each),
            &mut values,
            |scratch, context, range, values| {
                for (&(a, b), value) in pairs[range].iter().zip(values) {
                    *value = compare(context, &runs, (a, b), (of_match, options), scratch)
                        .map_err(|error| error.in_runs(a, b))?;
                }
                Ok(())
            },
        )?;
        Ok(values)
    }
}

struct Run<'a> {
    set: Set<'a>,
    packed: Option<Packed>,
}

impl<'a> Run<'a> {
    fn new(
        context: Context,
        run: &Components<'a>,
        (storage, complex): (Storage, bool),
        (may_pack, by_distance): (bool, bool),
    ) -> Result<Self> {
        let set = Set::stored_as(storage, context, run, "B", complex)?.for_matching(by_distance)?;
        let is_packed = may_pack
            && storage == Storage::Contiguous
            && (1..=MOST_PACKED).contains(&set.live.len());
        let packed = is_packed.then(|| Packed::columns(context, &set, &set.live)).transpose()?;
        Ok(Self { set, packed })
    }
}

/// A thread's working memory.
#[derive(Default)]
struct Scratch {
    sweep: Sweep,
    strip: Strip,
    /// The run whose rows one of those holds.
    loaded: Option<usize>,
    similarities: Buffer<f64>,
}

fn compare(
    context: Context,
    runs: &[Run],
    (first, second): (usize, usize),
    (of_match, options): (Option<OfMatch>, &MatchOptions),
    scratch: &mut Scratch,
) -> Result<f64> {
    let (a, b) = (&runs[first].set, &runs[second].set);
    let sets = SetPair { rows: a, columns: b, sign: options.sign };
    if a.live.is_empty() && b.live.is_empty() {
        return Err(Error::AllDead);
    }
    let Some(columns) = runs[first].packed.as_ref().and(runs[second].packed.as_ref()) else {
        return match of_match {
            Some(read) => Ok(read(&match_sets(context, a, b, options)?)),
            None => Ok(index_of(&search_sets(context, sets, Goal::Speed)?)),
        };
    };
    context.note(Stage::PackedRuns);
    let is_new = scratch.loaded.replace(first) != Some(first);
    if of_match.is_some() {
        if is_new {
            scratch.strip.load(context, a, &a.live)?;
        }
        return packed_score(context, (a.live.len(), b.live.len()), (columns, sets.sign), scratch);
    }
    if is_new {
        scratch.sweep.load(context, a, &a.live)?;
    }
    let found = scratch.sweep.run(context, sets.sign, &a.live, (columns, &b.live))?;
    let mut bests = Bests::none(a.count(), b.count())?;
    bests.record((&a.live, &b.live), found);
    refine_all(context, sets, &mut bests)?;
    Ok(index_of(&bests))
}

/// The score of the loaded rows with packed `columns`. A total needs no pair's small gap.
fn packed_score(
    context: Context,
    (n, k): (usize, usize),
    (columns, sign): (&Packed, Sign),
    Scratch { strip, similarities, .. }: &mut Scratch,
) -> Result<f64> {
    let (block, values) =
        (strip.correlate(context, columns, 0..k.div_ceil(DOUBLES))?, similarities.reuse(n * k)?);
    for (first, panel) in (0..k).step_by(DOUBLES).zip(block.panels()) {
        for (row, values) in values.chunks_exact_mut(k).enumerate() {
            for (lane, value) in values[first..].iter_mut().take(DOUBLES).enumerate() {
                *value = sign.similarity(Block::entry(panel, row, lane, columns.complex));
            }
        }
    }
    let values = ArrayView2::from_shape((n, k), values).expect("the sizes agree");
    let pairs = context.linear_sum_assignment(values, Total::Maximize)?;
    Ok(pairs.into_iter().map(|pair| values[pair].clamp(-1.0, 1.0)).sum::<f64>() / n.max(k) as f64)
}
