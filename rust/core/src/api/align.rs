//! Lining up one set with another.

use ndarray::ArrayD;

use crate::align::Alignment;
use crate::align::options::AlignOptions;
use crate::align::rotation::{check_rotatable, dense_matrix};
use crate::error::Result;
use crate::input::batch_pair::BatchPair;
use crate::input::{
    Batch, Components, Element, Metric, OwnedComponents, OwnedMatrix, check_holds,
    check_result_type, check_shapes, row_major,
};
use crate::runtime::context::Context;

/// The second set in the order, signs and scales of the first.
///
/// Each component of `a` faces its partner, or zeros if it has none, and the unmatched components of
/// `b` follow. A sparse matrix stays sparse. A CP model keeps representing the same tensor: what its
/// modes gain is taken out of its weights or, if it has none, out of its last skipped mode, or else
/// its last mode.
///
/// ```
/// use corrindex::{AlignOptions, align};
/// use ndarray::{Array2, array};
///
/// let (a, b) = (array![[1.0, 0.0], [0.0, 1.0]], array![[0.0, -2.0], [4.0, 0.0]]);
/// let aligned: Array2<f64> = align(&a, &b, &AlignOptions::default())?;
/// assert_eq!(aligned, a);
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// Those of [`match_components`](crate::match_components) or, under a rotation, of
/// [`orthogonal_procrustes`](crate::orthogonal_procrustes). Also for
/// [`ColumnMax`](crate::Method::ColumnMax), if `b` is streamed, or if `S` cannot
/// [hold](OwnedComponents) the result.
pub fn align<'a, S: OwnedComponents>(
    a: impl Into<Components<'a>>,
    b: impl Into<Components<'a>>,
    options: &AlignOptions,
) -> Result<S> {
    Context::new()?.align(a, b, options)
}

/// [`align`] for each pair of matrices in two stacks of one shape. Zeros pad every item to the same
/// width.
///
/// ```
/// use corrindex::{AlignOptions, Metric, align_batch};
/// use ndarray::{ArrayD, array};
///
/// let (a, b) = (array![[[1.0], [2.0]], [[3.0], [0.0]]], array![[[-2.0], [-4.0]], [[6.0], [0.0]]]);
/// let aligned: ArrayD<f64> = align_batch(&a, &b, Metric::Cosine, &AlignOptions::default())?;
/// assert_eq!(aligned, a.into_dyn());
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// Those of [`align`], with the item named.
pub fn align_batch<'a, T: Element>(
    a: impl Into<Batch<'a>>,
    b: impl Into<Batch<'a>>,
    metric: Metric,
    options: &AlignOptions,
) -> Result<ArrayD<T>> {
    Context::new()?.align_batch(a, b, metric, options)
}

impl Context<'_> {
    /// See [`align`].
    pub fn align<'a, S: OwnedComponents>(
        self,
        a: impl Into<Components<'a>>,
        b: impl Into<Components<'a>>,
        options: &AlignOptions,
    ) -> Result<S> {
        let (a, b) = (a.into(), b.into());
        check_shapes(&a, &b)?;
        check_holds::<S>(&b)?;
        let parts = if options.rotation.is_some() {
            vec![self.rotated_matrix(&a, &b, options)?]
        } else {
            check_result_type::<S::Element>(a.is_complex() || b.has_complex_part())?;
            self.alignment(&a, &b, &options.matching, options.scale)?.aligned_parts(self, &b)?
        };
        S::from_parts(parts, b.mode_count())
    }

    fn rotated_matrix<T: Element>(
        self,
        a: &Components,
        b: &Components,
        options: &AlignOptions,
    ) -> Result<OwnedMatrix<T>> {
        options.check_for_rotation(a.metric)?;
        let (a, b) = (dense_matrix(a)?, dense_matrix(b)?);
        check_rotatable(a, b)?;
        let mut rotated = row_major(T::zeroed(), b.dim())?;
        self.rotate(a, b, options.scale, rotated.view_mut())?;
        Ok(OwnedMatrix::Dense(rotated))
    }

    /// See [`align_batch`].
    pub fn align_batch<'a, T: Element>(
        self,
        a: impl Into<Batch<'a>>,
        b: impl Into<Batch<'a>>,
        metric: Metric,
        options: &AlignOptions,
    ) -> Result<ArrayD<T>> {
        let pairs = BatchPair::new(a.into(), b.into(), metric)?;
        let (a, b) = (pairs.a.clone(), pairs.b.clone());
        if options.rotation.is_some() {
            options.check_for_rotation(metric)?;
            return pairs.stack_of((pairs.length, pairs.widths.1), |out| {
                self.rotate_batch(a, b, options.scale, out)
            });
        }
        check_result_type::<T>(a.is_complex() || b.is_complex())?;
        let alignments =
            self.alignment_batch(a, b.clone(), metric, &options.matching, options.scale)?;
        let width = alignments.iter().map(Alignment::width).max().unwrap_or(pairs.widths.0);
        pairs.stack_of((pairs.length, width), |out| self.apply_batch(&alignments, b, out))
    }
}
