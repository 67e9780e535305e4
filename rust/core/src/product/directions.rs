//! The unit columns of a set, whose products are its correlations.
//!
//! A product compares two components. This is for a caller that must add many up.

use ndarray::{Array2, ShapeBuilder};
use num_complex::Complex64;

use super::dense::columns::Contiguous;
use super::reader::Reader;
use super::sparse::read::read_non_zeros;
use crate::error::Result;
use crate::input::{Element, Metric, OwnedCsc, OwnedMatrix, Part};
use crate::runtime::context::Context;
use crate::runtime::memory::filled_table;

/// The columns of a `part` at unit length, once the `metric` has centred or ranked them. A dead
/// column is zeros.
pub(crate) fn unit_columns<T: Element<Real = f64>>(
    context: Context,
    part: &Part,
    metric: Metric,
) -> Result<OwnedMatrix<T>> {
    let (columns, measures) = Contiguous::read(context, part, T::PARTS == 2, metric)?;
    let (rows, count) = part.matrix.dim();
    let mut values = filled_table(T::zeroed(), rows, count)?;
    for (at, out) in values.chunks_mut(rows).enumerate() {
        columns.write_column(at, measures[at].scale.into(), bytemuck::cast_slice_mut(out));
    }
    let array = Array2::from_shape_vec((rows, count).f(), values).expect("the sizes agree");
    Ok(OwnedMatrix::Dense(array))
}

/// Like [`unit_columns`], but zeros stay zeros. So unless the `metric` is the cosine, the columns
/// are still to be centred, and have unit length once they are.
pub(crate) fn sparse_unit_columns<T: Element>(
    context: Context,
    part: &Part,
    metric: Metric,
) -> Result<OwnedMatrix<T>> {
    let reader = Reader::new(context, part, T::PARTS == 2, metric)?;
    let (columns, measures) = read_non_zeros(&reader, part.matrix, metric)?;
    let mut matrix = OwnedCsc::with_room(part.matrix.dim().0, 0)?;
    for (at, measure) in measures.iter().enumerate() {
        let (rows, values) = columns.stored(at);
        let unit = |parts: &[f64]| {
            let value = Complex64::new(parts[0], parts.get(1).copied().unwrap_or(0.0));
            T::narrow(value * measure.scale)
        };
        let rows = rows.iter().map(|&row| row as usize);
        matrix.push_column(rows.zip(values.chunks(T::PARTS).map(unit)))?;
    }
    Ok(OwnedMatrix::Sparse(matrix))
}
