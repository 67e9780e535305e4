//! Copies of a matrix with its rows in another order.

use ndarray::{Array2, ArrayView2, ShapeBuilder};
use num_complex::Complex64;

use super::{CscMatrix, Element, Numbers, OwnedCsc, with_view};
use crate::error::Result;
use crate::runtime::memory::{collect, filled, reserve};

/// A matrix that owns its numbers.
pub(crate) trait OwnedNumbers {
    fn numbers(&self) -> Result<Numbers<'_>>;
}

impl<T: Element> OwnedNumbers for Array2<T> {
    fn numbers(&self) -> Result<Numbers<'_>> {
        Ok(Numbers::Dense(self.into()))
    }
}

impl<T: Element> OwnedNumbers for OwnedCsc<T> {
    fn numbers(&self) -> Result<Numbers<'_>> {
        Ok(Numbers::Sparse(self.view()))
    }
}

/// The matrix whose row `i` is row `order[i]` of `numbers`.
pub(crate) fn shuffled(numbers: Numbers, order: &[usize]) -> Result<Box<dyn OwnedNumbers>> {
    match numbers {
        Numbers::Sparse(matrix) if matrix.is_complex() => sparse::<Complex64>(matrix, order),
        Numbers::Sparse(matrix) => sparse::<f64>(matrix, order),
        _ => with_view!(numbers.dense()?, |view| dense(view, order)),
    }
}

fn dense<T: Element>(view: ArrayView2<T>, order: &[usize]) -> Result<Box<dyn OwnedNumbers>> {
    let (mut values, is_by_columns) =
        (Vec::new(), view.strides()[0].abs() < view.strides()[1].abs());
    reserve(&mut values, view.len())?;
    if is_by_columns {
        view.columns()
            .into_iter()
            .for_each(|column| values.extend(order.iter().map(|&row| column[row])));
    } else {
        for row in order.iter().map(|&row| view.row(row)) {
            match row.as_slice() {
                Some(contiguous) => values.extend_from_slice(contiguous),
                None => values.extend(row),
            }
        }
    }
    Ok(Box::new(
        Array2::from_shape_vec(view.dim().set_f(is_by_columns), values).expect("the sizes agree"),
    ))
}

fn sparse<T: Element>(matrix: CscMatrix, order: &[usize]) -> Result<Box<dyn OwnedNumbers>> {
    let ((rows, count), mut entries) = (matrix.dim(), Vec::new());
    let (mut places, mut starts) = (filled(0, rows)?, filled(0, count + 1)?);
    order.iter().zip(0..).for_each(|(&row, place)| places[row] = place);
    reserve(&mut entries, matrix.stored())?;
    for column in 0..count {
        entries.extend(
            matrix.entries(column, 0..rows).map(|(row, value)| (places[row], T::narrow(value))),
        );
        entries[starts[column]..].sort_unstable_by_key(|entry| entry.0);
        starts[column + 1] = entries.len();
    }
    let (indices, values) = (
        collect(entries.iter().map(|&(row, _)| row))?,
        collect(entries.iter().map(|&(_, value)| value))?,
    );
    Ok(Box::new(OwnedCsc { rows, starts, indices, values }))
}
