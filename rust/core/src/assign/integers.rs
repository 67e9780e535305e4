//! Integer costs as floats with the same best assignment.

use ndarray::{Array2, ArrayView2};

use crate::context::Context;
use crate::error::Result;
use crate::memory::{filled, reserve};

/// `matrix` times `sign`, less the least cost of every line that must be matched. Large integers
/// that lie close together then stay apart as floats.
pub(crate) fn shift_integers<T: Copy + Into<i128>>(
    context: Context,
    matrix: ArrayView2<T>,
    sign: i128,
) -> Result<Array2<f64>> {
    let (rows, columns) = matrix.dim();
    if matrix.is_empty() {
        return Ok(Array2::zeros((rows, columns)));
    } else if rows > columns {
        return shift_integers(context, matrix.reversed_axes(), sign).map(Array2::reversed_axes);
    }
    let mut shifted = Vec::new();
    reserve(&mut shifted, matrix.len())?;
    let cost = |&value: &T| if sign < 0 { -value.into() } else { value.into() };
    let mut of_rows = filled(0, rows)?;
    let mut of_columns = filled(if rows == columns { i128::MAX } else { 0 }, columns)?;
    for (row, least) in matrix.rows().into_iter().zip(&mut of_rows) {
        context.check()?;
        *least = row.iter().map(cost).min().expect("there is a column");
        row.iter().zip(&mut of_columns).for_each(|(x, own)| *own = (cost(x) - *least).min(*own));
    }
    for (row, least) in matrix.rows().into_iter().zip(of_rows) {
        context.check()?;
        shifted.extend(
            row.iter().zip(&of_columns).map(|(x, shift)| (cost(x) - least - shift) as u64 as f64),
        );
    }
    Ok(Array2::from_shape_vec((rows, columns), shifted).expect("the sizes agree"))
}
