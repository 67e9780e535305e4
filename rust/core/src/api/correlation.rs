//! The correlation matrix.

use ndarray::{Array2, ArrayD};
use num_complex::Complex64;

use crate::error::{Error, Result};
use crate::input::batch_pair::BatchPair;
use crate::input::{Batch, Components, Element, Metric, check_result_type, check_shapes};
use crate::product::comparison::Comparison;
use crate::product::set::Zeros;
use crate::product::similarity::Sign;
use crate::reduce::everything::write_correlations;
use crate::runtime::context::Context;
use crate::runtime::memory::filled_table;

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
        // Rounding can carry a correlation just past one, where an arc cosine would be NaN.
        let entry = |c: Complex64| T::narrow(Complex64::new(c.re.clamp(-1.0, 1.0), c.im));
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
        pairs.for_each_item(self, out, |context, [a, b], out| context.correlation_into(a, b, out))
    }
}

fn check_length(length: usize, shape: &[usize]) -> Result<()> {
    if shape.iter().try_fold(1usize, |count, &axis| count.checked_mul(axis)) == Some(length) {
        return Ok(());
    }
    Err(Error::InvalidArgument(format!(
        "a result of shape {shape:?} does not fill {length} entries"
    )))
}
