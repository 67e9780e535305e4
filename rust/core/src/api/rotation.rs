//! Lining up one matrix with another by a rotation.

use ndarray::{Array2, ArrayViewMut2};

use crate::align::Alignment;
use crate::align::options::{Rotation, Scale};
use crate::align::rotation::{check_rotatable, procrustes, rotated};
use crate::error::{Error, Result};
use crate::input::batch_pair::{BatchPair, Items, for_each_range};
use crate::input::{Batch, Element, Matrix, Metric};
use crate::matching::options::MatchOptions;
use crate::product::similarity::Sign;
use crate::runtime::context::Context;
use crate::runtime::memory::collect;

/// The orthogonal matrix `Q` for which `b Q` is nearest to `a`, in the Frobenius norm.
///
/// ```
/// use ndarray::array;
///
/// let (a, b) = (array![[5.0, 0.0], [0.0, 5.0]], array![[3.0, -4.0], [4.0, 3.0]]);
/// let rotation = corrindex::orthogonal_procrustes(&a, &b)?;
/// assert!((b.dot(&rotation) - a).iter().all(|error: &f64| error.abs() < 1e-14));
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// Unless both are real and finite, and have one shape.
pub fn orthogonal_procrustes<'a>(
    a: impl Into<Matrix<'a>>,
    b: impl Into<Matrix<'a>>,
) -> Result<Array2<f64>> {
    Context::new()?.orthogonal_procrustes(a, b)
}

impl Context<'_> {
    /// See [`orthogonal_procrustes`].
    pub fn orthogonal_procrustes<'a>(
        self,
        a: impl Into<Matrix<'a>>,
        b: impl Into<Matrix<'a>>,
    ) -> Result<Array2<f64>> {
        let (a, b) = (a.into(), b.into());
        check_rotatable(a, b)?;
        procrustes(self, a, b)
    }

    /// Writes `b` into `out` once it is rotated onto `a`. Under [`Scale::Shared`], each column then gets the
    /// norm of the one that it faces. Any rows of `b` beyond those of `a` are rotated too, but are
    /// not compared.
    ///
    /// ```
    /// let a = ndarray::array![[1.0, 0.0], [0.0, 2.0]];
    /// let mut out = ndarray::Array2::<f64>::zeros((2, 2));
    /// corrindex::Context::new()?.rotate(&a, &(-4.0 * &a), corrindex::Scale::Shared, out.view_mut())?;
    /// assert_eq!(out, a);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`orthogonal_procrustes`](Self::orthogonal_procrustes), and if `out` does not fit.
    #[doc(hidden)]
    pub fn rotate<'a, T: Element>(
        self,
        a: impl Into<Matrix<'a>>,
        b: impl Into<Matrix<'a>>,
        scale: Scale,
        out: ArrayViewMut2<T>,
    ) -> Result<()> {
        let (a, b): (Matrix, Matrix) = (a.into(), b.into());
        let rotation = self.orthogonal_procrustes(a, b.first_rows(a.dim().0))?;
        let turned = rotated(self, b, rotation.view())?;
        let options = MatchOptions { sign: Sign::Kept, ..Default::default() };
        let compared = Matrix::from(&turned).first_rows(a.dim().0);
        let alignment = if scale.rescales(&options, Some(Rotation::Orthogonal)) {
            self.alignment_in_order(a, compared, &options, Scale::Shared, 0)?
        } else {
            let sources = collect((0..turned.ncols()).map(Some))?;
            Alignment::reordering(sources, &compared.into())?
        };
        alignment.apply(self, 0, &turned, out)
    }

    /// [Rotates](Self::rotate) each matrix of `b` onto its matrix of `a`. `out` takes the results in
    /// turn, row by row.
    ///
    /// ```
    /// let a = ndarray::array![[[1.0, 0.0], [0.0, 2.0]]];
    /// let (b, mut out) = (-3.0 * &a, [0.0; 4]);
    /// corrindex::Context::new()?.rotate_batch(&a, &b, corrindex::Scale::Kept, &mut out)?;
    /// assert_eq!(out, [3.0, 0.0, 0.0, 6.0]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`orthogonal_procrustes`](Self::orthogonal_procrustes), and if `out` does not fit.
    #[doc(hidden)]
    pub fn rotate_batch<'a, T: Element>(
        self,
        a: impl Into<Batch<'a>>,
        b: impl Into<Batch<'a>>,
        scale: Scale,
        out: &mut [T],
    ) -> Result<()> {
        let (a, whole): (Batch, Batch) = (a.into(), b.into());
        let ((_, (compared_rows, _)), (_, shape)) = (a.split_shape()?, whole.split_shape()?);
        let pairs = BatchPair::new(a, whole.clone().first_rows(compared_rows), Metric::Cosine)?;
        if Some(out.len()) != pairs.count().checked_mul(shape.0 * shape.1) {
            return Err(Error::InvalidArgument("the result does not fit the stack".into()));
        }
        let each = 3.0 * pairs.item_nanoseconds() + 5.0 * (shape.1 as f64 + 5.0).powi(3);
        for_each_range(
            self,
            Items { count: pairs.count(), nanoseconds_each: each },
            out,
            |(): &mut (), context, items, out| {
                let matrices = pairs.a.items(items.clone()).zip(whole.items(items.clone()));
                let shares = out.chunks_mut(shape.0 * shape.1);
                items.zip(matrices).zip(shares).try_for_each(|((item, (a, b)), out)| {
                    let out = ArrayViewMut2::from_shape(shape, out).expect("checked above");
                    context.rotate(a, b, scale, out).map_err(|error| whole.blame(item, error))
                })
            },
        )
    }
}
