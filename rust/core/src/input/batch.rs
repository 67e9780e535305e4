//! Many matrices of one shape.

use std::ops::Range;

use ndarray::{ArrayBase, ArrayView, ArrayView3, Axis, Data, Ix3, Ix4, Ix5, Ix6, IxDyn, Slice};

use super::{Element, Matrix, View, with_view};
use crate::error::{Error, Result};

/// A stack of matrices, of shape `(..., M, N)`. A view of three axes or more converts into this,
/// and so does a reference to such an array.
///
/// ```
/// let stack = ndarray::Array3::<f64>::ones((10, 4, 2));
/// let batch: corrindex::Batch = (&stack).into();
/// assert_eq!(batch.shape(), [10, 4, 2]);
/// ```
pub type Batch<'a> = View<'a, IxDyn>;

macro_rules! batch_from_fixed_axes {
    ($($axes:ty),*) => {$(
        impl<'a, T: Element> From<ArrayView<'a, T, $axes>> for Batch<'a> {
            fn from(stack: ArrayView<'a, T, $axes>) -> Self {
                stack.into_dyn().into()
            }
        }

        impl<'a, S: Data<Elem: Element>> From<&'a ArrayBase<S, $axes>> for Batch<'a> {
            fn from(stack: &'a ArrayBase<S, $axes>) -> Self {
                stack.view().into_dyn().into()
            }
        }
    )*};
}
batch_from_fixed_axes!(Ix3, Ix4, Ix5, Ix6);

impl<'a> Batch<'a> {
    /// The shape of the stack, and that of each matrix.
    pub(crate) fn split_shape(&self) -> Result<(&[usize], (usize, usize))> {
        match self.shape() {
            [stack @ .., rows, columns] if !stack.is_empty() => Ok((stack, (*rows, *columns))),
            shape => Err(Error::InvalidArgument(format!(
                "a batch needs at least three dimensions, but this has shape {shape:?}"
            ))),
        }
    }

    pub(crate) fn stack_shape(&self) -> &[usize] {
        &self.shape()[..self.shape().len() - 2]
    }

    /// The position in the stack of the item with this row-major number.
    fn position(&self, mut item: usize) -> Vec<usize> {
        let mut position = self.stack_shape().to_vec();
        for length in position.iter_mut().rev() {
            (*length, item) = (item % *length, item / *length);
        }
        position
    }

    /// Names the item in an error that came from it.
    pub(crate) fn blame(&self, item: usize, error: Error) -> Error {
        error.within(|source| Error::InBatch { index: self.position(item), source })
    }

    /// The numbered items, as runs along the stack's last axis.
    pub(crate) fn runs(&self, mut items: Range<usize>) -> impl Iterator<Item = View<'a, Ix3>> {
        std::iter::from_fn(move || {
            let position = (!items.is_empty()).then(|| self.position(items.start))?;
            let run: View<Ix3> = with_view!(self, |view| run(view, &position, items.len()).into());
            items.start += run.shape()[0];
            Some(run)
        })
    }

    /// The numbered items, one by one.
    pub(crate) fn items(&self, items: Range<usize>) -> impl Iterator<Item = Matrix<'a>> {
        self.runs(items).flat_map(|run| (0..run.shape()[0]).map(move |at| run.item(at)))
    }
}

impl<'a> View<'a, Ix3> {
    pub(crate) fn item(self, at: usize) -> Matrix<'a> {
        with_view!(self, |view| view.index_axis_move(Axis(0), at).into())
    }
}

fn run<'a, T>(
    stack: &ArrayView<'a, T, IxDyn>,
    position: &[usize],
    most: usize,
) -> ArrayView3<'a, T> {
    let (&first, outer) = position.split_last().expect("a stack has an axis");
    let run = outer.iter().fold(stack.clone(), |view, &at| view.index_axis_move(Axis(0), at));
    let run = run.into_dimensionality::<Ix3>().expect("three axes are left");
    let end = run.len_of(Axis(0)).min(first + most);
    run.slice_axis_move(Axis(0), Slice::from(first..end))
}
