//! A matrix of data, dense or sparse, that is read entry by entry.

use std::ops::Range;

use ndarray::{Axis, Slice};
use num_complex::Complex64;

use super::{CscMatrix, Matrix, Number, View, with_view};

/// The data that a [`Factorization`](super::Factorization) is measured against, or their weights.
/// Anything that converts into a [`Matrix`] converts into this, and so does a [`CscMatrix`].
///
/// ```
/// use corrindex::{CscMatrix, DataMatrix};
///
/// let values = ndarray::array![2.0, -1.0];
/// let transpose = CscMatrix::new(3, &[0, 1, 2], &[2, 0], &values)?;
/// assert_eq!(DataMatrix::ByRows(transpose).dim(), (2, 3));
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub enum DataMatrix<'a> {
    /// A matrix of any layout.
    Dense(Matrix<'a>),
    /// A sparse matrix, as SciPy's `csc_array` has it.
    ByColumns(CscMatrix<'a>),
    /// The transpose of this sparse matrix, which is how SciPy's `csr_array` has it.
    ByRows(CscMatrix<'a>),
}

impl<'a, M: Into<Matrix<'a>>> From<M> for DataMatrix<'a> {
    fn from(matrix: M) -> Self {
        Self::Dense(matrix.into())
    }
}

impl<'a> From<CscMatrix<'a>> for DataMatrix<'a> {
    fn from(matrix: CscMatrix<'a>) -> Self {
        Self::ByColumns(matrix)
    }
}

impl<'a> DataMatrix<'a> {
    /// The numbers of rows and of columns.
    pub fn dim(&self) -> (usize, usize) {
        match self {
            Self::Dense(matrix) => matrix.dim(),
            Self::ByColumns(matrix) => matrix.dim(),
            Self::ByRows(transpose) => (transpose.dim().1, transpose.dim().0),
        }
    }

    pub(crate) fn is_complex(&self) -> bool {
        match self {
            Self::Dense(matrix) => matrix.is_complex(),
            Self::ByColumns(matrix) | Self::ByRows(matrix) => matrix.is_complex(),
        }
    }

    pub(crate) fn transposed(self) -> Self {
        match self {
            Self::Dense(matrix) => Self::Dense(matrix.transposed()),
            Self::ByColumns(matrix) => Self::ByRows(matrix),
            Self::ByRows(transpose) => Self::ByColumns(transpose),
        }
    }

    pub(crate) fn value(&self, row: usize, column: usize) -> Complex64 {
        let stored = match self {
            Self::Dense(matrix) => return with_view!(matrix, |view| view[[row, column]].widen()),
            Self::ByColumns(matrix) => matrix.entries(column, row..row + 1).next(),
            Self::ByRows(transpose) => transpose.entries(row, column..column + 1).next(),
        };
        stored.map_or(Complex64::ZERO, |(_, value)| value)
    }

    /// The real parts of these `columns` of a `row`. They are copied to `scratch` only if need be.
    pub(crate) fn real_row<'s>(
        self,
        row: usize,
        columns: Range<usize>,
        scratch: &'s mut Vec<f64>,
    ) -> &'s [f64]
    where
        'a: 's,
    {
        if let Self::Dense(View::F64(view)) = self
            && let Some(values) = view.index_axis_move(Axis(0), row).to_slice()
        {
            return &values[columns];
        }
        scratch.clear();
        match self {
            Self::Dense(matrix) => with_view!(matrix, |view| {
                let whole = view.row(row);
                let values = whole.slice_axis(Axis(0), Slice::from(columns));
                match values.to_slice() {
                    Some(values) => scratch.extend(values.iter().map(|value| value.widen().re)),
                    None => scratch.extend((0..values.len()).map(|at| values[at].widen().re)),
                }
            }),
            Self::ByRows(transpose) => {
                scratch.resize(columns.len(), 0.0);
                for (column, value) in transpose.entries(row, columns.clone()) {
                    scratch[column - columns.start] = value.re;
                }
            }
            Self::ByColumns(_) => scratch.extend(columns.map(|column| self.value(row, column).re)),
        }
        scratch
    }
}
