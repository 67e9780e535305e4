//! A sparse matrix, by columns.

use std::ops::Range;

use ndarray::Ix1;
use num_complex::Complex64;

use super::{Number, View, with_view};
use crate::error::{Error, Result};

/// A matrix in compressed sparse column form, as SciPy's `csc_array` has it. It converts into
/// [`Components`](super::Components).
///
/// ```
/// use corrindex::{CscMatrix, corr_index};
/// use ndarray::array;
///
/// let values = array![2.0, -1.0];
/// let sparse = CscMatrix::new(3, &[0, 1, 2], &[2, 0], &values)?;
/// assert_eq!(corr_index(sparse, &array![[1.0, 0.0], [0.0, 0.0], [0.0, 1.0]])?, 0.0);
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct CscMatrix<'a> {
    pub(super) rows: usize,
    pub(super) starts: &'a [usize],
    pub(super) indices: &'a [u32],
    pub(super) values: View<'a, Ix1>,
}

impl<'a> CscMatrix<'a> {
    /// Column `j` has the `values` from `starts[j]` to `starts[j + 1]`, in the rows that `indices`
    /// gives for them.
    ///
    /// # Errors
    /// Unless the rows ascend within each column, and everything is within bounds. There can be at
    /// most `u32::MAX` rows, and as many columns.
    pub fn new(
        rows: usize,
        starts: &'a [usize],
        indices: &'a [u32],
        values: impl Into<View<'a, Ix1>>,
    ) -> Result<Self> {
        let values = values.into();
        let is_valid = |span: &[usize]| {
            indices.get(span[0]..span[1]).is_some_and(|used_rows| {
                // A fold that never stops early is compiled to vector instructions.
                let neighbors = used_rows.iter().zip(used_rows.get(1..).unwrap_or_default());
                neighbors.fold(true, |do_ascend, (a, b)| do_ascend & (a < b))
                    && used_rows.last().is_none_or(|&at| (at as usize) < rows)
            })
        };
        let fault = if u32::try_from(rows.max(starts.len())).is_err() {
            "a sparse matrix must have fewer than 2³² rows and columns"
        } else if starts.is_empty() || values.shape() != [indices.len()] {
            "a sparse matrix needs a row for each value, and a start for each column and one more"
        } else if !starts.windows(2).all(is_valid) {
            "the rows of a sparse column must ascend, and lie within the matrix"
        } else {
            return Ok(Self { rows, starts, indices, values });
        };
        Err(Error::InvalidArgument(fault.into()))
    }

    pub(crate) fn dim(&self) -> (usize, usize) {
        (self.rows, self.starts.len() - 1)
    }

    pub(crate) fn is_complex(&self) -> bool {
        self.values.is_complex()
    }

    /// The number of stored values.
    pub(crate) fn stored(&self) -> usize {
        self.indices.len()
    }

    /// Where the values of each column start, and where those of the last one end.
    pub(crate) fn starts(&self) -> &'a [usize] {
        self.starts
    }

    /// The row of each stored value.
    pub(crate) fn indices(&self) -> &'a [u32] {
        self.indices
    }

    /// The stored values, column by column.
    pub(crate) fn values(&self) -> View<'a, Ix1> {
        self.values
    }

    /// Calls `visit` with each of the [`entries`](Self::entries), which is quicker than iterating.
    #[inline]
    pub(crate) fn for_each_entry(
        &self,
        column: usize,
        rows: Range<usize>,
        mut visit: impl FnMut(usize, Complex64),
    ) {
        let places = self.places(column, rows);
        with_view!(&self.values, |view| {
            places.for_each(|at| visit(self.indices[at] as usize, view[at].widen()));
        });
    }

    /// Where the entries of a `column` that lie in these `rows` are stored.
    fn places(&self, column: usize, rows: Range<usize>) -> Range<usize> {
        let first = self.starts[column];
        let used_rows = &self.indices[first..self.starts[column + 1]];
        let place = |row: usize| first + used_rows.partition_point(|&at| (at as usize) < row);
        place(rows.start)..place(rows.end)
    }

    /// The row and the value of each entry of a `column` that lies in these `rows`.
    pub(crate) fn entries(
        &self,
        column: usize,
        rows: Range<usize>,
    ) -> impl ExactSizeIterator<Item = (usize, Complex64)> + use<'a> {
        let Self { indices, values, .. } = *self;
        self.places(column, rows)
            .map(move |at| (indices[at] as usize, with_view!(&values, |view| view[at].widen())))
    }
}
