//! The ways in which a caller can hold a matrix.

use std::fmt::Debug;
use std::ops::Range;

use super::{CscMatrix, Matrix};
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

    pub fn dense(self) -> Result<Matrix<'a>> {
        match self {
            Self::Dense(matrix) => Ok(matrix),
            _ => Err(Error::InvalidArgument("this call needs dense matrices in memory".into())),
        }
    }
}
