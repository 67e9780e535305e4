//! The correlation matrix.

use std::ops::Range;

use ndarray::{Array2, ArrayD};
use num_complex::Complex64;

use crate::error::{Error, Result};
use crate::input::batch_pair::{BatchPair, Items, for_each_range};
use crate::input::{Batch, Components, Element, Metric, check_result_type, check_shapes};
use crate::kernel::simd::{DOUBLES, Doubles, Vector, dispatch};
use crate::product::across::LaneProduct;
use crate::product::comparison::Comparison;
use crate::product::set::Zeros;
use crate::product::similarity::Sign;
use crate::reduce::everything::write_correlations;
use crate::runtime::context::{Context, Stage, spans};
use crate::runtime::memory::{Buffer, filled, filled_table};
use crate::tuning::{batch_multiplies_in_lanes, batch_takes_lanes};

/// The `N × K` matrix `AᴴB` of the unit components, with zeros for components that are zero.
///
/// It is computed in `f64` and rounded to `T`.
///
/// ```
/// use ndarray::array;
///
/// let c = corrindex::correlation::<f64>(&array![[2.0], [0.0]], &array![[-1.0, 0.0], [0.0, 5.0]])?;
/// assert_eq!(c, array![[-1.0, 0.0]]);
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// Those of [`corr_index`](crate::corr_index), and if an input is complex but `T` is not.
pub fn correlation<'a, T: Element>(
    a: impl Into<Components<'a>>,
    b: impl Into<Components<'a>>,
) -> Result<Array2<T>> {
    Context::new()?.correlation(a, b)
}

/// The [`correlation`] of each pair of matrices in two stacks of one shape.
///
/// ```
/// use corrindex::{Metric, correlation_batch};
///
/// let stack = ndarray::Array3::<f64>::ones((3, 4, 2));
/// let c = correlation_batch::<f32>(&stack, &stack, Metric::Cosine)?;
/// assert_eq!(c, ndarray::ArrayD::<f32>::ones(vec![3, 2, 2]));
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// Those of [`correlation`], with the item named.
pub fn correlation_batch<'a, T: Element>(
    a: impl Into<Batch<'a>>,
    b: impl Into<Batch<'a>>,
    metric: Metric,
) -> Result<ArrayD<T>> {
    Context::new()?.correlation_batch(a, b, metric)
}

impl Context<'_> {
    /// See [`correlation`].
    pub fn correlation<'a, T: Element>(
        self,
        a: impl Into<Components<'a>>,
        b: impl Into<Components<'a>>,
    ) -> Result<Array2<T>> {
        let (a, b) = (a.into(), b.into());
        check_shapes(&a, &b)?;
        let shape = (a.count(), b.count());
        let mut entries = filled_table(T::zeroed(), shape.0, shape.1)?;
        self.correlation_into(a, b, &mut entries)?;
        Ok(Array2::from_shape_vec(shape, entries).expect("the length is the shape's"))
    }

    /// See [`correlation_batch`].
    pub fn correlation_batch<'a, T: Element>(
        self,
        a: impl Into<Batch<'a>>,
        b: impl Into<Batch<'a>>,
        metric: Metric,
    ) -> Result<ArrayD<T>> {
        let pairs = BatchPair::new(a.into(), b.into(), metric)?;
        let (a, b) = (pairs.a.clone(), pairs.b.clone());
        pairs.stack_of(pairs.widths, |out| self.correlation_batch_into(a, b, metric, out))
    }

    /// Writes the [`correlation`] into `out`, row by row.
    ///
    /// ```
    /// let (a, mut out) = (ndarray::Array2::<f64>::eye(2), [0f32; 4]);
    /// corrindex::Context::new()?.correlation_into(&a, &a, &mut out)?;
    /// assert_eq!(out, [1.0, 0.0, 0.0, 1.0]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    #[doc(hidden)]
    pub fn correlation_into<'a, T: Element>(
        self,
        a: impl Into<Components<'a>>,
        b: impl Into<Components<'a>>,
        out: &mut [T],
    ) -> Result<()> {
        let (a, b) = (a.into(), b.into());
        check_shapes(&a, &b)?;
        check_length(out.len(), &[a.count(), b.count()])?;
        check_result_type::<T>(a.is_complex() || b.is_complex())?;
        let comparison = Comparison::new(self, &a, &b, Zeros::Dead)?;
        write_correlations(self, comparison.product(Sign::Kept).require_live()?, out, entry)
    }

    /// Writes the [`correlation`] of each pair of matrices in two stacks into `out`, in turn.
    ///
    /// ```
    /// let (stack, mut out) = (ndarray::Array3::<f64>::ones((3, 4, 1)), [0f64; 3]);
    /// corrindex::Context::new()?.correlation_batch_into(&stack, &stack, Default::default(), &mut out)?;
    /// assert_eq!(out, [1.0; 3]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    #[doc(hidden)]
    pub fn correlation_batch_into<'a, T: Element>(
        self,
        a: impl Into<Batch<'a>>,
        b: impl Into<Batch<'a>>,
        metric: Metric,
        out: &mut [T],
    ) -> Result<()> {
        let pairs = BatchPair::new(a.into(), b.into(), metric)?;
        check_length(out.len(), &[pairs.count(), pairs.widths.0, pairs.widths.1])?;
        let takes_lanes = metric == Metric::Cosine
            && batch_takes_lanes(pairs.length, pairs.widths)
            && batch_multiplies_in_lanes(pairs.length)
            && !pairs.a.is_complex()
            && !pairs.b.is_complex();
        if !takes_lanes {
            return pairs.for_each_item(self, out, |context, [a, b], out| {
                context.correlation_into(a, b, out)
            });
        }
        let work = Items { count: pairs.count(), nanoseconds_each: pairs.item_nanoseconds() };
        for_each_range(self, work, out, |scratch, context, items, out| {
            correlations_across(context, &pairs, items, scratch, out)
        })
    }
}

/// Rounding can carry a correlation just past one, where an arc cosine would be NaN.
fn entry<T: Element>(correlation: Complex64) -> T {
    T::narrow(Complex64::new(correlation.re.clamp(-1.0, 1.0), correlation.im))
}

/// Writes the correlations of some real `items`, eight at a time. One that needs more care gets a
/// call of its own.
fn correlations_across<T: Element>(
    context: Context,
    pairs: &BatchPair,
    items: Range<usize>,
    scratch: &mut Buffer<Doubles>,
    out: &mut [T],
) -> Result<()> {
    context.note(Stage::Across);
    let (n, k) = pairs.widths;
    let mut correlations = filled([0.0; DOUBLES], n * k)?;
    let mut outputs = items.clone().zip(out.chunks_mut(n * k));
    for (a, b) in pairs.a.runs(items.clone()).zip(pairs.b.runs(items)) {
        let mut product = LaneProduct::new((a, b), scratch)?.expect("the stacks are real");
        for group in spans(a.shape()[0], DOUBLES) {
            let is_in_range = dispatch!(context.backend, |simd| {
                product.correlate(simd, group.start, |i, j, correlation| {
                    correlations[i * k + j] = correlation.lanes();
                })
            });
            for ((lane, at), (item, out)) in group.enumerate().zip(&mut outputs) {
                if is_in_range >> lane & 1 == 1 {
                    for (out, lanes) in out.iter_mut().zip(&correlations) {
                        *out = entry(lanes[lane].into());
                    }
                } else {
                    let written = context.correlation_into(a.item(at), b.item(at), out);
                    written.map_err(|error| pairs.a.blame(item, error))?;
                }
            }
        }
    }
    Ok(())
}

fn check_length(length: usize, shape: &[usize]) -> Result<()> {
    if shape.iter().try_fold(1usize, |count, &axis| count.checked_mul(axis)) == Some(length) {
        return Ok(());
    }
    Err(Error::InvalidArgument(format!(
        "a result of shape {shape:?} does not fill {length} entries"
    )))
}

#[cfg(test)]
mod tests {
    use ndarray::{Array4, s};
    use proptest::prelude::*;

    use super::*;
    use crate::kernel::simd::Backend;
    use crate::testing::{Probe, seeded};

    proptest! {
        #![proptest_config(seeded(60))]

        #[test]
        fn the_lanes_give_every_bit_of_a_single_call(
            seed: u64,
            (length, widths) in prop_oneof![
                (1..40usize, (1..11usize, 1..11usize)),
                (120..=128usize, (1..5usize, 1..5usize)),
            ],
            count in 3..20usize,
        ) {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut a = Array4::from_shape_simple_fn((2, count, length, widths.0), || rng.f64() - 0.5);
            let mut b = Array4::from_shape_simple_fn((2, count, length, widths.1), || rng.f32() - 0.5);
            // Two items that need more care than the lanes give.
            a.slice_mut(s![1, 2, .., 0]).mapv_inplace(|x| x * 1e200);
            b.slice_mut(s![0, 1, .., 0]).fill(0.0);
            for backend in Backend::available() {
                for a in [a.view(), a.slice(s![.., ..;-1, .., ..])] {
                    let probe = Probe::default();
                    let context = probe.context(backend);
                    let found = context.correlation_batch::<f64>(a, &b, Metric::Cosine).unwrap();
                    prop_assert!(probe.ran(Stage::Across));
                    for (i, j) in ndarray::indices((2, count)) {
                        let item = s![i, j, .., ..];
                        let single = context.correlation::<f64>(a.slice(item), b.slice(item));
                        prop_assert_eq!(found.slice(item), single.unwrap());
                    }
                }
            }
        }
    }

    #[test]
    fn the_lanes_name_the_item_that_is_not_finite() {
        let mut a = Array4::<f64>::ones((2, 11, 4, 2));
        a[[1, 9, 3, 0]] = f64::NAN;
        let error = correlation_batch::<f64>(&a, &a, Metric::Cosine).unwrap_err();
        let same = crate::corr_index_batch(&a, &a, Metric::Cosine).unwrap_err();
        assert_eq!(error.to_string(), same.to_string());
    }
}
