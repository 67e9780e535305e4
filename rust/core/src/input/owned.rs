//! Matrices that own their numbers, as results do.

use ndarray::{Array2, ArrayView1};

use super::{CscMatrix, Element, Numbers};
use crate::error::Result;
use crate::runtime::memory::{filled_table, reserve};

/// An array full of one `value`, which lies row by row as callers expect of a result.
pub(crate) fn row_major<T: Clone>(value: T, shape: (usize, usize)) -> Result<Array2<T>> {
    let values = filled_table(value, shape.0, shape.1)?;
    Ok(Array2::from_shape_vec(shape, values).expect("the sizes agree"))
}

/// Like [`row_major`], but it lies column by column, so that a set can borrow it.
pub(crate) fn column_major<T: Clone>(value: T, (rows, count): (usize, usize)) -> Result<Array2<T>> {
    row_major(value, (count, rows)).map(Array2::reversed_axes)
}

/// A result that is sparse if the input was, and otherwise dense. A reference to it converts into
/// [`Components`](super::Components).
///
/// ```
/// use corrindex::{Consensus, ConsensusOptions, CscMatrix, OwnedMatrix, consensus};
/// use ndarray::array;
///
/// let values = array![2.0];
/// let run = CscMatrix::new(1_000_000, &[0, 1], &[7], &values)?;
/// let found: Consensus<OwnedMatrix<f64>> = consensus([run, run], &ConsensusOptions::default())?;
/// let OwnedMatrix::Sparse(mean) = &found.mean else { panic!("the runs are sparse") };
/// assert_eq!((mean.indices(), mean.values()), (&[7][..], &[2.0][..]));
/// assert_eq!(corrindex::corr_index(&found.mean, run)?, 0.0);
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub enum OwnedMatrix<T> {
    /// Every value is stored.
    Dense(Array2<T>),
    /// Only the non-zeros are stored.
    Sparse(OwnedCsc<T>),
}

impl<T: Element> OwnedMatrix<T> {
    /// The numbers of rows and of columns.
    ///
    /// ```
    /// assert_eq!(corrindex::OwnedMatrix::Dense(ndarray::array![[1.0, 2.0]]).shape(), (1, 2));
    /// ```
    pub fn shape(&self) -> (usize, usize) {
        match self {
            Self::Dense(array) => array.dim(),
            Self::Sparse(matrix) => matrix.shape(),
        }
    }

    /// The array, if the matrix is dense.
    ///
    /// ```
    /// let array = ndarray::array![[1.0, 2.0]];
    /// assert_eq!(corrindex::OwnedMatrix::Dense(array.clone()).as_dense(), Some(&array));
    /// ```
    pub fn as_dense(&self) -> Option<&Array2<T>> {
        match self {
            Self::Dense(array) => Some(array),
            Self::Sparse(_) => None,
        }
    }

    /// Like [`as_dense`](Self::as_dense), but it gives up the array.
    pub fn into_dense(self) -> Option<Array2<T>> {
        match self {
            Self::Dense(array) => Some(array),
            Self::Sparse(_) => None,
        }
    }

    pub(crate) fn numbers(&self) -> Numbers<'_> {
        match self {
            Self::Dense(array) => Numbers::Dense(array.into()),
            Self::Sparse(matrix) => Numbers::Sparse(matrix.view()),
        }
    }
}

/// A [`CscMatrix`] that owns its arrays. A reference to it converts into
/// [`Components`](super::Components).
///
/// ```
/// use corrindex::{AlignOptions, CscMatrix, OwnedCsc, align, corr_index};
/// use ndarray::array;
///
/// let (of_a, of_b) = (array![1.0, 2.0], array![-8.0, 4.0]);
/// let a = CscMatrix::new(1_000_000, &[0, 1, 2], &[3, 70], &of_a)?;
/// let b = CscMatrix::new(1_000_000, &[0, 1, 2], &[70, 3], &of_b)?;
/// let aligned: OwnedCsc<f64> = align(a, b, &AlignOptions::default())?;
/// assert_eq!(aligned.shape(), (1_000_000, 2));
/// assert_eq!(aligned.starts(), [0, 1, 2]);
/// assert_eq!(aligned.indices(), [3, 70]);
/// assert_eq!(aligned.values(), [1.0, 2.0]);
/// assert_eq!(corr_index(a, aligned.view())?, 0.0);
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct OwnedCsc<T> {
    pub(super) rows: usize,
    pub(super) starts: Vec<usize>,
    pub(super) indices: Vec<u32>,
    pub(super) values: Vec<T>,
}

impl<T: Element> OwnedCsc<T> {
    /// A matrix that has no column yet, and room for this many `entries`.
    pub(crate) fn with_room(rows: usize, entries: usize) -> Result<Self> {
        let mut matrix = Self { rows, starts: vec![0], indices: Vec::new(), values: Vec::new() };
        reserve(&mut matrix.indices, entries)?;
        reserve(&mut matrix.values, entries)?;
        Ok(matrix)
    }

    /// Adds a column with these `entries`, whose rows must ascend. Zeros are left out.
    pub(crate) fn push_column(&mut self, entries: impl Iterator<Item = (usize, T)>) -> Result<()> {
        for (row, value) in entries.filter(|(_, value)| value.widen() != Default::default()) {
            reserve(&mut self.indices, 1)?;
            reserve(&mut self.values, 1)?;
            self.indices.push(row as u32);
            self.values.push(value);
        }
        reserve(&mut self.starts, 1)?;
        self.starts.push(self.indices.len());
        Ok(())
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.starts.len() - 1)
    }

    /// Where each column starts among the values, and then where the last one ends.
    pub fn starts(&self) -> &[usize] {
        &self.starts
    }

    /// The row of each value. They ascend within a column.
    pub fn indices(&self) -> &[u32] {
        &self.indices
    }

    /// The stored values, column by column.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// The same matrix, as the input of another call.
    pub fn view(&self) -> CscMatrix<'_> {
        let values = ArrayView1::from(&self.values).into();
        CscMatrix { rows: self.rows, starts: &self.starts, indices: &self.indices, values }
    }
}
