//! The ways in which a caller can hold a matrix.

use std::fmt::Debug;
use std::ops::Range;

use num_complex::Complex64;

use super::{CscMatrix, Element, Matrix, Number, OwnedMatrix, with_view};
use crate::error::{Error, Result};

/// A matrix that is not in memory, but can be read band by band. A call reads it from top to
/// bottom a few times, and stores the `N × K` correlations.
///
/// ```
/// use std::ops::Range;
/// use corrindex::{Components, Result, RowSource, corr_index};
///
/// #[derive(Debug)]
/// struct Ramps;
///
/// impl RowSource for Ramps {
///     fn shape(&self) -> (usize, usize) {
///         (10_000, 2)
///     }
///
///     fn read(&self, rows: Range<usize>, out: &mut [f64]) -> Result<()> {
///         rows.zip(out.chunks_mut(2)).for_each(|(row, out)| out.copy_from_slice(&[row as f64, 1.0]));
///         Ok(())
///     }
/// }
///
/// assert!(corr_index(Components::streamed(&Ramps), Components::streamed(&Ramps))? < 1e-28);
/// # Ok::<(), corrindex::Error>(())
/// ```
pub trait RowSource: Debug + Sync {
    /// The numbers of rows and of columns.
    fn shape(&self) -> (usize, usize);

    /// Whether each value is a real part followed by an imaginary one.
    fn is_complex(&self) -> bool {
        false
    }

    /// Writes these `rows` into `out`, one after the other.
    ///
    /// # Errors
    /// Any error ends the call that asked.
    fn read(&self, rows: Range<usize>, out: &mut [f64]) -> Result<()>;
}

/// One mode of a [CP model](super::Components::cp). Anything that converts into a [`Matrix`] converts
/// into this, and so do a [`CscMatrix`] and a reference to an [`OwnedMatrix`].
///
/// ```
/// use corrindex::{Components, CscMatrix, FactorMatrix, corr_index};
/// use ndarray::array;
///
/// let (values, dense) = (array![2.0], array![[1.0], [3.0]]);
/// let sparse = CscMatrix::new(100, &[0, 1], &[7], &values)?;
/// let model = Components::cp([FactorMatrix::from(sparse), FactorMatrix::from(&dense)]);
/// assert!(corr_index(model.clone(), model)? < 1e-30);
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct FactorMatrix<'a>(pub(super) Numbers<'a>);

impl<'a, M: Into<Matrix<'a>>> From<M> for FactorMatrix<'a> {
    fn from(matrix: M) -> Self {
        Self(Numbers::Dense(matrix.into()))
    }
}

impl<'a> From<CscMatrix<'a>> for FactorMatrix<'a> {
    fn from(matrix: CscMatrix<'a>) -> Self {
        Self(Numbers::Sparse(matrix))
    }
}

impl<'a, T: Element> From<&'a OwnedMatrix<T>> for FactorMatrix<'a> {
    fn from(matrix: &'a OwnedMatrix<T>) -> Self {
        Self(matrix.numbers())
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Numbers<'a> {
    Dense(Matrix<'a>),
    Sparse(CscMatrix<'a>),
    Streamed(&'a dyn RowSource),
}

impl<'a> Numbers<'a> {
    pub fn dim(&self) -> (usize, usize) {
        match self {
            Self::Dense(matrix) => matrix.dim(),
            Self::Sparse(matrix) => matrix.dim(),
            Self::Streamed(source) => source.shape(),
        }
    }

    pub fn is_complex(&self) -> bool {
        match self {
            Self::Dense(matrix) => matrix.is_complex(),
            Self::Sparse(matrix) => matrix.is_complex(),
            Self::Streamed(source) => source.is_complex(),
        }
    }

    pub fn is_sparse(&self) -> bool {
        matches!(self, Self::Sparse(_))
    }

    /// Calls `visit` with the row and the value of each stored entry of a `column`. The matrix must
    /// be in memory.
    pub fn for_each_entry(&self, column: usize, mut visit: impl FnMut(usize, Complex64)) {
        match self {
            Self::Dense(matrix) => with_view!(matrix, |view| {
                let values = view.column(column).into_iter().enumerate();
                values.for_each(|(row, value)| visit(row, value.widen()));
            }),
            Self::Sparse(matrix) => matrix.for_each_entry(column, 0..matrix.dim().0, visit),
            Self::Streamed(_) => unreachable!("the caller has refused streamed matrices"),
        }
    }

    /// One value of a matrix that is in memory.
    pub fn value(&self, row: usize, column: usize) -> Complex64 {
        match self {
            Self::Dense(matrix) => with_view!(matrix, |view| view[[row, column]].widen()),
            Self::Sparse(matrix) => matrix.entries(column, row..row + 1).map(|entry| entry.1).sum(),
            Self::Streamed(_) => unreachable!("the caller has refused streamed matrices"),
        }
    }

    pub fn dense(self) -> Result<Matrix<'a>> {
        match self {
            Self::Dense(matrix) => Ok(matrix),
            _ => Err(Error::InvalidArgument("this call needs matrices that are in memory".into())),
        }
    }
}
