//! Which component goes with which.

use std::ops::Range;

use crate::assign::Method;
use crate::error::{Error, Result};
use crate::input::batch_pair::{BatchPair, Items, for_each_range};
use crate::input::{Batch, Components, Metric, check_shapes};
use crate::kernel::simd::Doubles;
use crate::matching::across::{match_across, suits_lanes};
use crate::matching::batch::{Item, Matches};
use crate::matching::match_product;
use crate::matching::options::MatchOptions;
use crate::matching::result::Match;
use crate::product::comparison::Comparison;
use crate::runtime::context::Context;
use crate::runtime::memory::Buffer;
use crate::tuning::batch_matches_in_lanes;

/// Pairs the components of two sets one to one. On large sets no `N × K` matrix of costs is stored,
/// except by [`Method::Auction`](crate::Method::Auction) and by a custom solver.
///
/// ```
/// use corrindex::{MatchOptions, match_components};
/// use ndarray::array;
///
/// let a = array![[1.0, 0.0], [0.0, 1.0]];
/// let b = array![[0.0, -2.0], [3.0, 0.0]];
/// let found = match_components(&a, &b, &MatchOptions::default())?;
/// assert_eq!((found.pairs[0].b, found.score), (1, 1.0));
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// Those of [`corr_index`](crate::corr_index), and if the threshold is NaN.
pub fn match_components<'a>(
    a: impl Into<Components<'a>>,
    b: impl Into<Components<'a>>,
    options: &MatchOptions,
) -> Result<Match> {
    Context::new()?.match_components(a, b, options)
}

/// Does what [`match_components`] does for each pair of matrices in two stacks of one shape.
///
/// ```
/// use corrindex::{MatchOptions, Metric, match_batch};
/// use ndarray::array;
///
/// let a = array![[[1.0, 0.0], [0.0, 1.0]], [[1.0, 0.0], [0.0, 1.0]]];
/// let b = array![[[2.0, 0.0], [0.0, 3.0]], [[0.0, 0.0], [4.0, 0.0]]];
/// let found = match_batch(&a, &b, Metric::Cosine, &MatchOptions::default())?;
/// assert_eq!(found.partners, array![[Some(0), Some(1)], [None, Some(0)]].into_dyn());
/// assert_eq!(found.scores, array![1.0, 0.5].into_dyn());
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// Those of [`match_components`], with the item named, and for [`Method::ColumnMax`].
pub fn match_batch<'a>(
    a: impl Into<Batch<'a>>,
    b: impl Into<Batch<'a>>,
    metric: Metric,
    options: &MatchOptions,
) -> Result<Matches> {
    Context::new()?.match_batch(a, b, metric, options)
}

impl Context<'_> {
    /// See [`match_components`].
    pub fn match_components<'a>(
        self,
        a: impl Into<Components<'a>>,
        b: impl Into<Components<'a>>,
        options: &MatchOptions,
    ) -> Result<Match> {
        let (a, b) = (a.into(), b.into());
        check_shapes(&a, &b)?;
        let comparison = Comparison::new(self, &a, &b, options.criterion.zeros())?;
        match_product(
            self.phase(0.02, 1.0),
            comparison.product(options.sign).require_live()?,
            options,
        )
    }

    /// See [`match_batch`].
    pub fn match_batch<'a>(
        self,
        a: impl Into<Batch<'a>>,
        b: impl Into<Batch<'a>>,
        metric: Metric,
        options: &MatchOptions,
    ) -> Result<Matches> {
        if options.method == Method::ColumnMax {
            let message = "a batch needs one-to-one pairs, which the column maximum does not give";
            return Err(Error::InvalidArgument(message.into()));
        }
        let pairs = BatchPair::new(a.into(), b.into(), metric)?;
        let mut found = Matches::blank(pairs.a.stack_shape(), pairs.widths)?;
        let mut items = found.items(pairs.widths)?;
        let setup = if takes_lanes(&pairs, options) { 0.0 } else { 2000.0 };
        let work =
            Items { count: pairs.count(), nanoseconds_each: setup + pairs.item_nanoseconds() };
        for_each_range(self, work, &mut items, |scratch, context, numbers, items| {
            match_items(context, &pairs, options, numbers, scratch, items)
        })?;
        Ok(found)
    }
}

fn takes_lanes(pairs: &BatchPair, options: &MatchOptions) -> bool {
    // Under Spearman's metric, ranking takes far longer than the setting up that lanes save.
    pairs.metric != Metric::Spearman
        && suits_lanes(options)
        && batch_matches_in_lanes(pairs.length, pairs.widths)
}

/// Fills the `items` that have these `numbers`: in lanes where that works, and else one by one.
fn match_items(
    context: Context,
    pairs: &BatchPair,
    options: &MatchOptions,
    numbers: Range<usize>,
    scratch: &mut Buffer<Doubles>,
    mut items: &mut [Item],
) -> Result<()> {
    let mut first = numbers.start;
    for (a, b) in pairs.a.runs(numbers.clone()).zip(pairs.b.runs(numbers)) {
        let run = items.split_off_mut(..a.shape()[0]).expect("the runs cover the items");
        if takes_lanes(pairs, options) {
            match_across(context, (a, b), pairs.metric, options, scratch, run)?;
        }
        for (at, item) in run.iter_mut().enumerate().filter(|(_, item)| !item.is_matched()) {
            let [a, b] = [a.item(at), b.item(at)]
                .map(|matrix| Components::from(matrix).with_metric(pairs.metric));
            let found = context.match_components(a, b, options);
            item.copy_from(&found.map_err(|error| pairs.a.blame(first + at, error))?);
        }
        first += run.len();
    }
    Ok(())
}
