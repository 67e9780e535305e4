//! Making and editing an [`OwnedMatrix`] column by column, in the same way whether it is dense or
//! sparse. A sparse matrix becomes dense only where it takes in a dense column.

use std::cmp::Ordering;

use ndarray::{Array2, ArrayView1, ArrayViewMut1, Axis, ShapeBuilder, Zip};
use num_complex::Complex64;

use super::{Element, Numbers, OwnedCsc, OwnedMatrix, with_view};
use crate::error::Result;
use crate::runtime::memory::filled_table;
use crate::tuning::ROWS_TRANSPOSED_AT_ONCE;

/// One column of an [`OwnedMatrix`].
#[derive(Clone, Copy)]
pub(crate) struct Column<'a, T> {
    values: ArrayView1<'a, T>,
    /// The row of each value, unless every row has one.
    rows: Option<&'a [u32]>,
    /// The number of rows.
    pub length: usize,
}

impl<'a, T: Element> Column<'a, T> {
    /// The values that are stored. All the others are zero.
    pub fn stored(self) -> impl ExactSizeIterator<Item = Complex64> + Clone {
        self.values.into_iter().map(|value| value.widen())
    }

    /// The row and the value of each stored entry.
    pub fn entries(self) -> impl Iterator<Item = (usize, T)> {
        let row_of = move |place: usize| self.rows.map_or(place, |rows| rows[place] as usize);
        self.values.into_iter().enumerate().map(move |(place, &value)| (row_of(place), value))
    }

    /// The value in any `row`.
    pub fn value(self, row: usize) -> Complex64 {
        let place = self.rows.map_or(Ok(row), |rows| rows.binary_search(&(row as u32)));
        place.map_or(Complex64::ZERO, |place| self.values[place].widen())
    }

    /// Calls `update` on each slot of `out` for which this column stores a value.
    fn update(self, mut out: ArrayViewMut1<T>, update: impl Fn(&mut T, T)) {
        match self.rows {
            None => Zip::from(out).and(self.values).for_each(|slot, &value| update(slot, value)),
            Some(_) => self.entries().for_each(|(row, value)| update(&mut out[row], value)),
        }
    }
}

/// An array that lies column by column, so that a set can borrow it.
pub(crate) fn column_major<T: Clone>(value: T, shape: (usize, usize)) -> Result<Array2<T>> {
    let values = filled_table(value, shape.0, shape.1)?;
    Ok(Array2::from_shape_vec(shape.f(), values).expect("the sizes agree"))
}

/// Copies between arrays of which one may lie row by row, and the other column by column.
fn copy_in_bands<T: Element>(source: ndarray::ArrayView2<impl Element>, out: &mut Array2<T>) {
    let bands = source.axis_chunks_iter(Axis(0), ROWS_TRANSPOSED_AT_ONCE);
    for (band, mut out) in bands.zip(out.axis_chunks_iter_mut(Axis(0), ROWS_TRANSPOSED_AT_ONCE)) {
        out.zip_mut_with(&band, |slot, value| *slot = T::narrow(value.widen()));
    }
}

impl<T: Element> OwnedMatrix<T> {
    /// A copy of a matrix that is in memory.
    pub(crate) fn copy_of(numbers: Numbers) -> Result<Self> {
        let (rows, count) = numbers.dim();
        let Numbers::Sparse(matrix) = numbers else {
            let (source, mut copy) = (numbers.dense()?, column_major(T::zeroed(), (rows, count))?);
            with_view!(source, |view| copy_in_bands(view, &mut copy));
            return Ok(Self::Dense(copy));
        };
        let mut copy = OwnedCsc::with_room(rows, matrix.stored())?;
        for column in 0..count {
            let entries = matrix.entries(column, 0..rows);
            copy.push_column(entries.map(|(row, value)| (row, T::narrow(value))))?;
        }
        Ok(Self::Sparse(copy))
    }

    /// A matrix whose every row holds these `values`.
    pub(crate) fn with_constant_columns(rows: usize, values: &[f64]) -> Result<Self> {
        let mut array = column_major(T::zeroed(), (rows, values.len()))?;
        for (mut column, &value) in array.columns_mut().into_iter().zip(values) {
            column.fill(T::narrow(value.into()));
        }
        Ok(Self::Dense(array))
    }

    /// These `columns` side by side, each with this many `rows`.
    pub(crate) fn from_columns(rows: usize, columns: &[Column<T>]) -> Result<Self> {
        if columns.iter().any(|column| column.rows.is_none()) {
            return dense_columns(rows, columns.iter().copied()).map(Self::Dense);
        }
        let entries = columns.iter().map(|column| column.values.len()).sum();
        let mut matrix = OwnedCsc::with_room(rows, entries)?;
        columns.iter().try_for_each(|column| matrix.push_column(column.entries()))?;
        Ok(Self::Sparse(matrix))
    }

    /// Zeros in the shape of this matrix, which are sparse if it is.
    pub(crate) fn zeros_like(&self) -> Result<Self> {
        let Self::Sparse(matrix) = self else {
            return column_major(T::zeroed(), self.shape()).map(Self::Dense);
        };
        let mut zeros = OwnedCsc::with_room(matrix.rows, 0)?;
        (0..self.width()).try_for_each(|_| zeros.push_column(std::iter::empty()))?;
        Ok(Self::Sparse(zeros))
    }

    /// The number of rows.
    pub(crate) fn height(&self) -> usize {
        self.shape().0
    }

    /// The number of columns.
    pub(crate) fn width(&self) -> usize {
        self.shape().1
    }

    pub(crate) fn column(&self, at: usize) -> Column<'_, T> {
        match self {
            Self::Dense(array) => {
                Column { values: array.column(at), rows: None, length: array.nrows() }
            }
            Self::Sparse(matrix) => {
                let span = matrix.starts[at]..matrix.starts[at + 1];
                let values = ArrayView1::from(&matrix.values[span.clone()]);
                Column { values, rows: Some(&matrix.indices[span]), length: matrix.rows }
            }
        }
    }

    pub(crate) fn columns(&self) -> impl ExactSizeIterator<Item = Column<'_, T>> {
        (0..self.width()).map(|at| self.column(at))
    }

    /// Replaces each value of a column by what `scaled` makes of it, which must leave zero as it is.
    pub(crate) fn scale_column(&mut self, at: usize, scaled: impl Fn(Complex64) -> Complex64) {
        let mut values = match self {
            Self::Dense(array) => array.column_mut(at),
            Self::Sparse(matrix) => {
                ArrayViewMut1::from(&mut matrix.values[matrix.starts[at]..matrix.starts[at + 1]])
            }
        };
        values.mapv_inplace(|value| T::narrow(scaled(value.widen())));
    }

    /// Adds a matrix of the same shape, each of whose columns is first divided by its divisor.
    pub(crate) fn add_divided(&mut self, terms: &Self, divisors: &[f64]) -> Result<()> {
        let add = |sum: T, term: T, at: usize| T::narrow(sum.widen() + term.widen() / divisors[at]);
        match (&mut *self, terms) {
            (Self::Dense(sums), _) => {
                for (at, sums) in sums.columns_mut().into_iter().enumerate() {
                    terms.column(at).update(sums, |sum, term| *sum = add(*sum, term, at));
                }
            }
            (Self::Sparse(_), Self::Dense(_)) => {
                *self = Self::Dense(dense_columns(self.height(), self.columns())?);
                self.add_divided(terms, divisors)?;
            }
            (Self::Sparse(old), Self::Sparse(new)) => {
                let mut sums = OwnedCsc::with_room(old.rows, old.values.len() + new.values.len())?;
                for at in 0..terms.width() {
                    let both = in_either(self.column(at), terms.column(at));
                    sums.push_column(both.map(|(row, [sum, term])| (row, add(sum, term, at))))?;
                }
                *self = Self::Sparse(sums);
            }
        }
        Ok(())
    }

    /// Has a dense matrix lie row by row, which is what callers expect of a result.
    pub(crate) fn make_row_major(&mut self) -> Result<()> {
        if let Self::Dense(array) = self {
            let values = filled_table(T::zeroed(), array.nrows(), array.ncols())?;
            let mut copy = Array2::from_shape_vec(array.dim(), values).expect("the sizes agree");
            copy_in_bands(array.view(), &mut copy);
            *array = copy;
        }
        Ok(())
    }
}

fn dense_columns<'a, T: Element>(
    rows: usize,
    columns: impl ExactSizeIterator<Item = Column<'a, T>>,
) -> Result<Array2<T>> {
    let mut array = column_major(T::zeroed(), (rows, columns.len()))?;
    for (out, column) in array.columns_mut().into_iter().zip(columns) {
        column.update(out, |slot, value| *slot = value);
    }
    Ok(array)
}

/// Each row in which either column stores a value, with the values of both.
fn in_either<T: Element>(
    first: Column<T>,
    second: Column<T>,
) -> impl Iterator<Item = (usize, [T; 2])> {
    let (mut first, mut second) = (first.entries().peekable(), second.entries().peekable());
    std::iter::from_fn(move || {
        let order = match (first.peek(), second.peek()) {
            (Some((left, _)), Some((right, _))) => left.cmp(right),
            (Some(_), None) => Ordering::Less,
            (None, _) => Ordering::Greater,
        };
        let entries = [first.next_if(|_| order.is_le()), second.next_if(|_| order.is_ge())];
        let (row, _) = entries[0].or(entries[1])?;
        Some((row, entries.map(|entry| entry.map_or(T::zeroed(), |(_, value)| value))))
    })
}
