//! An array view whose element type is known only at run time.

use ndarray::{ArrayBase, ArrayView, Data, Dimension, Ix2, ViewRepr};
use num_complex::{Complex32, Complex64};

use super::Element;

/// `ArrayView`, spelled so that it is covariant in `'a`.
type Typed<'a, T, D> = ArrayBase<ViewRepr<&'a T>, D, T>;

/// A view of any [`Element`] type and layout. Made with `into()` from an array or a view.
///
/// ```
/// let a = ndarray::Array2::<f32>::eye(3);
/// let matrix: corrindex::Matrix = a.t().into();
/// assert_eq!(matrix.shape(), [3, 3]);
/// ```
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each variant is named after its element type")]
pub enum View<'a, D: Dimension> {
    F32(Typed<'a, f32, D>),
    F64(Typed<'a, f64, D>),
    C32(Typed<'a, Complex32, D>),
    C64(Typed<'a, Complex64, D>),
}

/// A matrix whose columns are components.
pub type Matrix<'a> = View<'a, Ix2>;

impl<D: Dimension + Copy> Copy for View<'_, D> {}

/// Evaluates `$body` with `$view` bound to the typed view.
macro_rules! with_view {
    ($erased:expr, |$view:ident| $body:expr) => {
        match $erased {
            $crate::input::View::F32($view) => $body,
            $crate::input::View::F64($view) => $body,
            $crate::input::View::C32($view) => $body,
            $crate::input::View::C64($view) => $body,
        }
    };
}
pub(crate) use with_view;

impl<D: Dimension> View<'_, D> {
    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        with_view!(self, |view| view.shape())
    }

    /// At most the first `count` rows of a matrix, or of each matrix in a stack.
    pub(crate) fn first_rows(self, count: usize) -> Self {
        let axis = self.shape().len() - 2;
        let rows = ndarray::Slice::from(..count.min(self.shape()[axis]));
        with_view!(self, |view| view.slice_axis_move(ndarray::Axis(axis), rows).into())
    }

    pub(crate) fn is_complex(&self) -> bool {
        matches!(self, Self::C32(_) | Self::C64(_))
    }
}

impl Matrix<'_> {
    pub(crate) fn transposed(self) -> Self {
        with_view!(self, |view| view.reversed_axes().into())
    }

    pub(crate) fn dim(&self) -> (usize, usize) {
        with_view!(self, |view| view.dim())
    }
}

impl<'a, T: Element, D: Dimension> From<ArrayView<'a, T, D>> for View<'a, D> {
    fn from(view: ArrayView<'a, T, D>) -> Self {
        T::erase(view)
    }
}

impl<'a, S: Data<Elem: Element>, D: Dimension> From<&'a ArrayBase<S, D>> for View<'a, D> {
    fn from(array: &'a ArrayBase<S, D>) -> Self {
        array.view().into()
    }
}
