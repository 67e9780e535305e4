//! One measure over many pairs of runs, each of which is prepared once.

use ndarray::ArrayView2;

use super::Goal;
use super::index::index_of;
use crate::assign::Method;
use crate::error::{Error, Result};
use crate::input::Components;
use crate::input::batch_pair::{Items, for_each_range};
use crate::matching::match_product;
use crate::matching::options::MatchOptions;
use crate::matching::result::Match;
use crate::product::Product;
use crate::product::comparison::PreparedSets;
use crate::product::packed::product_nanoseconds;
use crate::product::set::Zeros;
use crate::reduce::everything::write_correlations;
use crate::runtime::context::Context;
use crate::runtime::memory::{Buffer, filled};
use crate::search::best_partners;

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
        match measure {
            Pairwise::CorrIndex => {
                self.pair_values(runs, pairs, Zeros::Dead, |context, product| {
                    Ok(index_of(&best_partners(context, product.with_sign(options.sign))?))
                })
            }
            Pairwise::Score => self.match_values(runs, pairs, options, |found| found.score),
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
