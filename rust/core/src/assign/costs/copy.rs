//! Copies of a matrix whose rows are not contiguous.

use std::array::from_fn;

use ndarray::{ArrayView2, ArrayViewMut2, Axis, Slice};

use super::stored::Stored;
use super::vectors::Vectors;
use crate::error::Result;
use crate::input::Real;
use crate::kernel::simd::{DOUBLES, Doubles, dispatch};
use crate::runtime::context::{Context, spans};
use crate::runtime::memory::Buffer;

/// The values, row by row, of a matrix that lies by columns.
pub(super) fn copy_by_rows<T: Real>(context: Context, matrix: Stored<T>) -> Result<Buffer<T>> {
    /// The rows that a thread takes at a time: a few cache lines of each column.
    const BAND: usize = 4 * DOUBLES;
    let Stored { rows, columns, .. } = matrix;
    let mut values = Buffer::new(rows, columns)?;
    let bands = values.chunks_mut(BAND * columns).zip(spans(rows, BAND));
    let context = context.for_work(0.4 * matrix.values.len() as f64);
    context.for_each(bands, |(): &mut (), (out, band)| {
        dispatch!(context.backend, |simd| {
            let vectors = Vectors::new(simd, Stored { factor: 1.0, ..matrix });
            for column in (0..columns).step_by(DOUBLES) {
                for row in band.clone().step_by(DOUBLES) {
                    for (at, eight) in vectors.square(column, row).iter().enumerate() {
                        if row + at < band.end {
                            let start = (row + at - band.start) * columns;
                            write_narrowed(eight, &mut out[start + column..start + columns]);
                        }
                    }
                }
            }
        });
        Ok(())
    })?;
    Ok(values)
}

/// Writes as many of `eight` widened values as fit in `out`.
#[inline(always)]
fn write_narrowed<T: Real>(eight: &Doubles, out: &mut [T]) {
    let eight: [T; DOUBLES] = from_fn(|lane| T::narrow(eight[lane].into()));
    match out.first_chunk_mut() {
        Some(out) => *out = eight,
        None => out.copy_from_slice(&eight[..out.len()]),
    }
}

/// The values, row by row, of a matrix with any strides.
pub(super) fn copy_scattered<T: Real>(context: Context, view: ArrayView2<T>) -> Result<Buffer<T>> {
    // Small enough that both the rows read and the rows written stay in cache.
    const SIDE: usize = 32;
    let mut values = Buffer::new(view.nrows(), view.ncols())?;
    let mut out = ArrayViewMut2::from_shape(view.dim(), &mut values).expect("the sizes agree");
    let bands = out.axis_chunks_iter_mut(Axis(0), SIDE).zip(view.axis_chunks_iter(Axis(0), SIDE));
    context.for_each(bands, |(): &mut (), (mut out, band)| {
        for columns in spans(band.ncols(), SIDE).map(Slice::from) {
            out.slice_axis_mut(Axis(1), columns).assign(&band.slice_axis(Axis(1), columns));
        }
        Ok(())
    })?;
    Ok(values)
}
