//! CorrIndex.

use std::ops::Range;

use ndarray::{ArrayD, ArrayView2, Axis};

use super::mixing::moduli::{modulus, raise_peaks};
use super::mixing::stack::{check_now_and_then, copy_rows};
use crate::error::{Error, Place, Result};
use crate::input::batch_pair::{BatchPair, Items, for_each_range};
use crate::input::{Batch, Components, Element, Matrix, Metric, Sides, check_shapes, with_view};
use crate::kernel::simd::{Doubles, dispatch};
use crate::product::comparison::Comparison;
use crate::product::similarity::Sign;
use crate::reduce::best::{Best, Bests};
use crate::runtime::context::Context;
use crate::runtime::memory::{Buffer, collect, filled};
use crate::runtime::sum::sum_of;
use crate::search::across::indices_across;
use crate::search::best_partners;
use crate::tuning::batch_takes_lanes;

/// How far two sets of components are from being the same, up to order, scale and sign.
///
/// With `C` the correlations of `a`'s `N` components with `b`'s `K`, this is the mean of
/// `1 - max |C|` over the `N` rows and `K` columns of `C`. It lies in `[0, 1]`, and a small value
/// keeps its relative accuracy. Components that are zero are left out. `C` is never stored.
///
/// ```
/// use ndarray::array;
///
/// let a = array![[1.0, 0.0], [0.0, 1.0]];
/// assert_eq!(corrindex::corr_index(&a, &array![[0.0, 2.0], [-3.0, 0.0]])?, 0.0);
/// assert_eq!(corrindex::corr_index(&a, &array![[1.0, 1.0], [0.0, 0.0]])?, 0.25);
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// If the shapes do not fit, a value is not finite, every component is zero, or memory runs out.
pub fn corr_index<'a>(a: impl Into<Components<'a>>, b: impl Into<Components<'a>>) -> Result<f64> {
    Context::new()?.corr_index(a, b)
}

/// The index of a given correlation matrix: the mean of `|max |C| - 1|` over its rows and columns.
///
/// ```
/// let c = ndarray::array![[0.8, 0.3, 0.1], [0.85, 0.9, 0.5], [0.5, 0.2, 0.7]];
/// assert!((corrindex::corr_index_from_correlation(&c)? - 0.1916667).abs() < 1e-7);
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// If the matrix is empty or a value is not finite.
pub fn corr_index_from_correlation<'a>(correlation: impl Into<Matrix<'a>>) -> Result<f64> {
    Context::new()?.corr_index_from_correlation(correlation)
}

/// The [`corr_index`] of each pair of matrices in two stacks of the same shape.
///
/// ```
/// use corrindex::{Metric, corr_index_batch};
///
/// let stack = ndarray::Array3::<f64>::ones((5, 4, 2));
/// let indices = corr_index_batch(&stack, &stack, Metric::Cosine)?;
/// assert_eq!(indices, ndarray::ArrayD::<f64>::zeros(vec![5]));
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// Those of [`corr_index`], with the item named.
pub fn corr_index_batch<'a>(
    a: impl Into<Batch<'a>>,
    b: impl Into<Batch<'a>>,
    metric: Metric,
) -> Result<ArrayD<f64>> {
    Context::new()?.corr_index_batch(a, b, metric)
}

impl Context<'_> {
    /// See [`corr_index`].
    pub fn corr_index<'a>(
        self,
        a: impl Into<Components<'a>>,
        b: impl Into<Components<'a>>,
    ) -> Result<f64> {
        Ok(index_of(&find_bests(self, &a.into(), &b.into(), Sign::Ignored)?))
    }

    /// See [`corr_index_batch`].
    pub fn corr_index_batch<'a>(
        self,
        a: impl Into<Batch<'a>>,
        b: impl Into<Batch<'a>>,
        metric: Metric,
    ) -> Result<ArrayD<f64>> {
        let pairs = BatchPair::new(a.into(), b.into(), metric)?;
        let mut indices = filled(f64::NAN, pairs.count())?;
        let work = Items { count: pairs.count(), nanoseconds_each: pairs.item_nanoseconds() };
        for_each_range(self, work, &mut indices, |scratch, context, items, indices| {
            fill_indices(context, &pairs, items, scratch, indices)
        })?;
        Ok(ArrayD::from_shape_vec(pairs.a.stack_shape(), indices).expect("one index for each item"))
    }

    /// See [`corr_index_from_correlation`].
    pub fn corr_index_from_correlation<'a>(
        self,
        correlation: impl Into<Matrix<'a>>,
    ) -> Result<f64> {
        self.corr_index_without_dead(correlation, Sides::default())
    }

    /// [`corr_index_from_correlation`] without the `dead` rows and columns, which must be zero. It
    /// is 1 if nothing is left, as it is for [`corr_index`] when one set is all dead.
    ///
    /// ```
    /// let correlation = ndarray::array![[1.0, 0.0], [0.0, 0.0]];
    /// let context = corrindex::Context::new()?;
    /// let dead = corrindex::Sides { a: &[1][..], b: &[1] };
    /// assert_eq!(context.corr_index_without_dead(&correlation, dead)?, 0.0);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`corr_index_from_correlation`], and if a dead row or column is out of range.
    #[doc(hidden)]
    pub fn corr_index_without_dead<'a>(
        self,
        correlation: impl Into<Matrix<'a>>,
        dead: Sides<&[usize]>,
    ) -> Result<f64> {
        let correlation = correlation.into();
        let maxima = with_view!(correlation, |view| line_maxima(self, view))?;
        let mut is_live = filled(true, maxima.len())?;
        let (rows, columns) = is_live.split_at_mut(correlation.dim().0);
        for (is_live, dead) in [rows, columns].into_iter().zip([dead.a, dead.b]) {
            for &line in dead {
                let out_of_range =
                    || Error::InvalidArgument(format!("dead component {line} is out of range"));
                *is_live.get_mut(line).ok_or_else(out_of_range)? = false;
            }
        }
        let live = collect((0..maxima.len()).filter(|&line| is_live[line]))?;
        if live.is_empty() {
            return Ok(1.0);
        }
        Ok(sum_of(&live, &|&line| (maxima[line] - 1.0).abs() / live.len() as f64))
    }
}

fn fill_indices(
    context: Context,
    pairs: &BatchPair,
    items: Range<usize>,
    scratch: &mut Buffer<Doubles>,
    mut indices: &mut [f64],
) -> Result<()> {
    let mut first = items.start;
    for (a, b) in pairs.a.runs(items.clone()).zip(pairs.b.runs(items)) {
        let run = indices.split_off_mut(..a.shape()[0]).expect("the runs cover the items");
        if pairs.metric == Metric::Cosine && batch_takes_lanes(pairs.length, pairs.widths) {
            indices_across(context, (a, b), scratch, run)?;
        }
        for (at, index) in run.iter_mut().enumerate().filter(|(_, index)| index.is_nan()) {
            let [a, b] = [a.item(at), b.item(at)]
                .map(|item| Components::from(item).with_metric(pairs.metric));
            let bests = find_bests(context, &a, &b, Sign::Ignored);
            *index = index_of(&bests.map_err(|error| pairs.a.blame(first + at, error))?);
        }
        first += run.len();
    }
    Ok(())
}

/// The best partner of every component of both sets.
pub(super) fn find_bests(
    context: Context,
    a: &Components,
    b: &Components,
    sign: Sign,
) -> Result<Bests> {
    check_shapes(a, b)?;
    let comparison = Comparison::for_best_partners(context, a, b)?;
    best_partners(context, comparison.product(sign).require_live()?)
}

pub(crate) fn index_of(bests: &Bests) -> f64 {
    let count = |side: &[Best]| side.iter().filter(|best| best.is_some()).count();
    let total = |side| sum_of(side, &|best: &Best| if best.is_some() { best.gap } else { 0.0 });
    match count(&bests.rows) + count(&bests.columns) {
        0 => 1.0,
        live => (total(&bests.rows) + total(&bests.columns)) / live as f64,
    }
}

/// The largest modulus in each row, and then in each column.
fn line_maxima<T: Element>(context: Context, view: ArrayView2<T>) -> Result<Vec<f64>> {
    let place = Place::Argument("C");
    if view.is_empty() {
        return Err(Error::Empty { place, shape: view.dim() });
    }
    let is_by_rows = view.strides()[0].abs() >= view.strides()[1].abs();
    let mut maxima = filled(0.0, view.nrows().saturating_add(view.ncols()))?;
    let (of_rows, of_columns) = maxima.split_at_mut(view.nrows());
    let (lines, of_lines, across) =
        if is_by_rows { (view, of_rows, of_columns) } else { (view.t(), of_columns, of_rows) };
    let mut moduli = filled(0.0, across.len())?;
    dispatch!(context.backend, |_simd| {
        for (at, largest) in of_lines.iter_mut().enumerate() {
            check_now_and_then(context, at)?;
            copy_rows(lines.row(at).insert_axis(Axis(0)), &mut moduli, across.len(), modulus);
            *largest = raise_peaks(&moduli, across).map_err(|within| {
                let (row, column) = if is_by_rows { (at, within) } else { (within, at) };
                Error::NotFinite { place, row, column }
            })?;
        }
        Ok(())
    })?;
    Ok(maxima)
}
