//! One matrix or a stack of them, handled alike.

use ndarray::{ArrayView2, Ix2};

use crate::error::{Error, Result};
use crate::input::{Batch, Element, Matrix, with_view};
use crate::runtime::context::Context;

/// The shape `(..., rows, columns)`.
#[derive(Clone, Copy)]
pub(super) struct Shape<'a> {
    /// The leading axes, of which one matrix has none.
    pub stack: &'a [usize],
    /// The number of matrices.
    pub count: usize,
    pub rows: usize,
    pub columns: usize,
}

impl<'a> Shape<'a> {
    pub fn of(shape: &'a [usize]) -> Result<Self> {
        let [stack @ .., rows, columns] = shape else {
            return Err(Error::InvalidArgument(format!("a matrix cannot have shape {shape:?}")));
        };
        Ok(Self { stack, count: stack.iter().product(), rows: *rows, columns: *columns })
    }
}

/// The matrices of an array with two axes or more, in row-major order.
pub(super) fn matrices<'a>(array: &Batch<'a>) -> impl Iterator<Item = Matrix<'a>> {
    let only: Option<Matrix> =
        with_view!(array, |view| view.clone().into_dimensionality::<Ix2>().ok().map(Into::into));
    let stacked = if only.is_some() { 0 } else { array.stack_shape().iter().product() };
    only.into_iter().chain(array.items(0..stacked))
}

/// Writes each row of `matrix`, converted, to the start of a row of `out`, which is `width` wide.
#[inline(always)]
pub(in crate::api) fn copy_rows<T: Element, Out>(
    matrix: ArrayView2<T>,
    out: &mut [Out],
    width: usize,
    convert: impl Fn(T) -> Out,
) {
    for (row, out) in matrix.outer_iter().zip(out.chunks_exact_mut(width)) {
        // Only the loop over a slice is compiled to vector instructions.
        if let Some(row) = row.as_slice() {
            for (out, &x) in out.iter_mut().zip(row) {
                *out = convert(x);
            }
        } else {
            out.iter_mut().zip(row).for_each(|(out, &x)| *out = convert(x));
        }
    }
}

/// Fails if the call is to stop. Asking at every step would take longer than a tiny step does.
#[inline(always)]
pub(in crate::api) fn check_now_and_then(context: Context, step: usize) -> Result<()> {
    if step % 32 == 31 { context.check() } else { Ok(()) }
}
