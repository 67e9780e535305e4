//! One measure over many pairs of runs, each of which is prepared once.

use ndarray::{Array2, ArrayView2};

use super::Goal;
use super::index::index_of;
use crate::assign::Method;
use crate::error::{Error, Result};
use crate::input::batch_pair::{Items, for_each_range};
use crate::input::{Components, listed, row_major};
use crate::matching::match_product;
use crate::matching::options::MatchOptions;
use crate::matching::result::Match;
use crate::product::Product;
use crate::product::comparison::PreparedSets;
use crate::product::packed::product_nanoseconds;
use crate::product::set::Zeros;
use crate::reduce::everything::write_correlations;
use crate::runtime::context::Context;
use crate::runtime::memory::{Buffer, collect, filled};
use crate::search::best_partners;

/// What [`pairwise`] computes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pairwise {
    /// [`corr_index`](crate::corr_index).
    #[default]
    CorrIndex,
    /// The [`score`](crate::Match::score) of the match.
    Score,
}

/// How [`pairwise`] compares two runs. The runs bring their own metric and skipped modes.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct PairwiseOptions<'a> {
    /// What is computed.
    pub measure: Pairwise,
    /// The score is that of a match with these options. The index takes only their sign.
    pub matching: MatchOptions<'a>,
}

impl<'a> PairwiseOptions<'a> {
    /// Sets [`measure`](Self::measure).
    #[must_use]
    pub fn with_measure(self, measure: Pairwise) -> Self {
        Self { measure, ..self }
    }

    /// Sets [`matching`](Self::matching).
    #[must_use]
    pub fn with_matching(self, matching: MatchOptions<'a>) -> Self {
        Self { matching, ..self }
    }
}

/// Compares every run with every other. Each is prepared only once, and they may differ in rank.
///
/// The table is symmetric: of two runs, the earlier is the first set. The diagonal is not computed,
/// but is 0 for the index and 1 for the score.
///
/// ```
/// use corrindex::{Pairwise, PairwiseOptions, pairwise};
/// use ndarray::array;
///
/// let runs = [array![[1.0], [0.0]], array![[-2.0], [0.0]], array![[0.0], [1.0]]];
/// let scores = pairwise(&runs, &PairwiseOptions::default().with_measure(Pairwise::Score))?;
/// assert_eq!(scores, array![[1.0, 1.0, 0.0], [1.0, 1.0, 0.0], [0.0, 0.0, 1.0]]);
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// Those of [`match_components`](crate::match_components), within an [`Error::InRuns`], and for the
/// index under a distance.
pub fn pairwise<'a>(
    runs: impl IntoIterator<Item = impl Into<Components<'a>>>,
    options: &PairwiseOptions,
) -> Result<Array2<f64>> {
    Context::new()?.pairwise(runs, options)
}

impl Context<'_> {
    /// See [`pairwise`].
    pub fn pairwise<'a>(
        self,
        runs: impl IntoIterator<Item = impl Into<Components<'a>>>,
        options: &PairwiseOptions,
    ) -> Result<Array2<f64>> {
        let runs = listed(runs)?;
        let diagonal = match options.measure {
            Pairwise::CorrIndex => 0.0,
            Pairwise::Score => 1.0,
        };
        let mut table = row_major(diagonal, (runs.len(), runs.len()))?;
        let pairs = collect(table.indexed_iter().map(|(pair, _)| pair).filter(|(a, b)| a < b))?;
        for (&(a, b), value) in pairs.iter().zip(self.measure_pairs(&runs, &pairs, options)?) {
            table[[a, b]] = value;
            table[[b, a]] = value;
        }
        Ok(table)
    }

    /// The entries of [`pairwise`] for some `pairs`, which are indices into `runs`.
    #[doc(hidden)]
    pub fn measure_pairs(
        self,
        runs: &[Components],
        pairs: &[(usize, usize)],
        PairwiseOptions { measure, matching }: &PairwiseOptions,
    ) -> Result<Vec<f64>> {
        match measure {
            Pairwise::CorrIndex if matching.criterion.is_distance() => Err(Error::InvalidArgument(
                "a distance only chooses pairs, so it needs Pairwise::Score".into(),
            )),
            Pairwise::CorrIndex => {
                self.pair_values(runs, pairs, Zeros::Dead, |context, product| {
                    Ok(index_of(&best_partners(context, product.with_sign(matching.sign))?))
                })
            }
            Pairwise::Score => self.match_values(runs, pairs, matching, |found| found.score),
        }
    }

    /// What `value` makes of each pair's match. That must be its score, unless the `options` ask for
    /// distances.
    pub(crate) fn match_values(
        self,
        runs: &[Components],
        pairs: &[(usize, usize)],
        options: &MatchOptions,
        value: fn(&Match) -> f64,
    ) -> Result<Vec<f64>> {
        let is_best_total = options.rule()?.is_gap()
            && options.method == Method::Optimal
            && options.solver.is_none();
        self.pair_values(runs, pairs, options.criterion.zeros(), |context, product| {
            let product = product.with_sign(options.sign);
            let has_no_dead = product.shape() == (product.rows.count(), product.columns.count());
            if is_best_total && has_no_dead && product.is_cheap(context) {
                best_total_score(context, product)
            } else {
                Ok(value(&match_product(context, product, options)?))
            }
        })
    }

    /// What `measure` makes of the product of each of `pairs`.
    fn pair_values(
        self,
        runs: &[Components],
        pairs: &[(usize, usize)],
        zeros: Zeros,
        measure: impl Fn(Context, Product) -> Result<f64> + Sync,
    ) -> Result<Vec<f64>> {
        if pairs.iter().any(|&(a, b)| a.max(b) >= runs.len()) {
            let message = format!("a pair is not among the {} runs", runs.len());
            return Err(Error::InvalidArgument(message));
        }
        let prepared = PreparedSets::runs(self, runs, zeros)?;
        let Some(widest) = prepared.sets().max_by_key(|set| set.live.len()) else {
            return Ok(Vec::new());
        };
        let shape = (widest.live.len(), widest.live.len());
        let nanoseconds_each =
            1000.0 + product_nanoseconds(self.backend, widest.length(), widest.complex, shape);
        let measure_pair = |context: Context, (a, b): (usize, usize)| {
            let comparison = prepared.compare(context, a, b)?;
            measure(context, comparison.product(Default::default()).require_live()?)
        };
        let mut values = filled(0.0, pairs.len())?;
        for_each_range(
            self,
            Items { count: pairs.len(), nanoseconds_each },
            &mut values,
            |(): &mut (), context, range, values| {
                for (&pair, value) in pairs[range].iter().zip(values) {
                    *value = measure_pair(context, pair)
                        .map_err(|error| error.in_runs(pair.0, pair.1))?;
                }
                Ok(())
            },
        )?;
        Ok(values)
    }
}

/// The score of the optimal matching of a small product with no dead component. It is quicker than a
/// whole [`Match`], as a total needs no pair's small gap, and no proof.
fn best_total_score(context: Context, product: Product) -> Result<f64> {
    let (shape, sign) = (product.shape(), product.sign());
    let mut similarities = Buffer::new(shape.0, shape.1)?;
    write_correlations(context, product, &mut similarities, |correlation| {
        sign.similarity(correlation)
    })?;
    let similarities = ArrayView2::from_shape(shape, &similarities).expect("the sizes agree");
    let pairs = context.linear_sum_assignment(similarities, Goal::Maximize)?;
    let total: f64 = pairs.into_iter().map(|pair| similarities[pair].clamp(-1.0, 1.0)).sum();
    Ok(total / shape.0.max(shape.1) as f64)
}
