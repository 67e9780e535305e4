//! Indices of how far a matrix is from a scaled permutation.

pub(super) mod moduli;
mod probed;
pub(super) mod stack;

use ndarray::{ArrayD, ArrayView2};

use self::moduli::Moduli;
pub use self::probed::{ColumnScale, ProbedSystem};
use super::Goal;
use crate::error::{Error, Result};
use crate::input::{Batch, Matrix};
use crate::runtime::context::Context;
use crate::runtime::memory::filled;

/// What [`mixing_index`] computes.
///
/// Here `P = |S|`, and "both ways" is the sum over rows plus the same sum over columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MixingIndex {
    /// Both ways of `sum(P) / max(P) - 1`.
    Amari,
    /// Both ways of `sum(P²) / max(P²) - 1`.
    MoreauMacchi,
    /// Both ways of `(sum(P) - 1)² + |sum(P²) - 1|`.
    Comon,
    /// `sqrt((N - t) / (N - 1))`, where `t` is the best assignment's total in `P²` once its rows
    /// are scaled to sum to one.
    MinimumDistance,
}

/// How far `s` is from a scaled permutation, by the index of Amari or one like it.
///
/// `s` is `pinv(A) B`, or an unmixing matrix times the mixing matrix.
///
/// ```
/// use corrindex::MixingIndex;
///
/// let s = ndarray::array![[1.0, 0.5], [0.0, 1.0]];
/// assert_eq!(corrindex::mixing_index(&s, MixingIndex::Amari)?, 1.0);
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// If `s` is empty, is not finite or has a zero row or column, or if the minimum distance
/// index is asked of a rectangle.
pub fn mixing_index<'a>(s: impl Into<Matrix<'a>>, index: MixingIndex) -> Result<f64> {
    Context::new()?.mixing_index(s, index)
}

/// The [`mixing_index`] of each matrix of a stack.
///
/// ```
/// use corrindex::MixingIndex;
///
/// let s = ndarray::array![[[1.0, 0.5], [0.0, 1.0]], [[0.0, 2.0], [3.0, 0.0]]];
/// let indices = corrindex::mixing_index_batch(&s, MixingIndex::Amari)?;
/// assert_eq!(indices, ndarray::array![1.0, 0.0].into_dyn());
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// If `s` has fewer than three axes, or for the first item that `mixing_index` would refuse.
pub fn mixing_index_batch<'a>(s: impl Into<Batch<'a>>, index: MixingIndex) -> Result<ArrayD<f64>> {
    Context::new()?.mixing_index_batch(s, index)
}

impl Context<'_> {
    /// See [`mixing_index`].
    pub fn mixing_index<'a>(self, s: impl Into<Matrix<'a>>, index: MixingIndex) -> Result<f64> {
        self.checked_index(s.into(), index, &mut Moduli::default())
    }

    /// See [`mixing_index_batch`].
    pub fn mixing_index_batch<'a>(
        self,
        s: impl Into<Batch<'a>>,
        index: MixingIndex,
    ) -> Result<ArrayD<f64>> {
        let s = s.into();
        let (shape, _) = s.split_shape()?;
        let mut indices = filled(0.0, shape.iter().product())?;
        let mut moduli = Moduli::default();
        for (item, matrix) in s.items(0..indices.len()).enumerate() {
            self.check()?;
            let found = self.checked_index(matrix, index, &mut moduli);
            indices[item] = found.map_err(|error| s.blame(item, error))?;
        }
        Ok(ArrayD::from_shape_vec(shape, indices).expect("one index for each item"))
    }

    /// The index of one matrix, or of each of a stack, where it is sure to mean something.
    ///
    /// `noise` bounds the error of an entry, for each item in turn. An item gives `None` unless
    /// each row and column has an entry above that, and [`mixing_index`](Self::mixing_index)
    /// accepts it.
    ///
    /// ```
    /// use corrindex::{Context, MixingIndex};
    ///
    /// let s = ndarray::array![[1.0, 0.0], [0.0, 1e-9]].into_dyn();
    /// let above = |noise| Context::new()?.mixing_index_above(&s, MixingIndex::Amari, &[noise]);
    /// assert_eq!((above(1e-12)?, above(1e-6)?), (vec![Some(0.0)], vec![None]));
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `s` has fewer than two axes, or `noise` has not one value for each item.
    #[doc(hidden)]
    pub fn mixing_index_above<'a>(
        self,
        s: impl Into<Batch<'a>>,
        index: MixingIndex,
        noise: &[f64],
    ) -> Result<Vec<Option<f64>>> {
        let s = s.into();
        if stack::Shape::of(s.shape())?.count != noise.len() {
            return Err(Error::InvalidArgument("there must be one noise for each item".into()));
        }
        let mut indices = filled(None, noise.len())?;
        let mut moduli = Moduli::default();
        for (item, matrix) in stack::matrices(&s).enumerate() {
            stack::check_now_and_then(self, item)?;
            match moduli.read(self, matrix) {
                Err(Error::Empty { .. } | Error::NotFinite { .. }) => continue,
                other => other?,
            }
            let has_index = index != MixingIndex::MinimumDistance || moduli.is_square();
            if has_index && moduli.least_peak() > noise[item] {
                indices[item] = Some(self.index_of_moduli(&mut moduli, index)?);
            }
        }
        Ok(indices)
    }

    fn checked_index(self, s: Matrix, index: MixingIndex, moduli: &mut Moduli) -> Result<f64> {
        moduli.read(self, s)?;
        if moduli.least_peak() == 0.0 {
            let message = "S has a zero row or column, so this index means nothing; use corr_index";
            return Err(Error::InvalidArgument(message.into()));
        }
        self.index_of_moduli(moduli, index)
    }

    fn index_of_moduli(self, moduli: &mut Moduli, index: MixingIndex) -> Result<f64> {
        match index {
            MixingIndex::Amari => moduli.beside_peaks(self, |share| share),
            MixingIndex::MoreauMacchi => moduli.beside_peaks(self, |share| share * share),
            MixingIndex::Comon => moduli.comon(self),
            MixingIndex::MinimumDistance => self.minimum_distance(moduli),
        }
    }

    fn minimum_distance(self, moduli: &mut Moduli) -> Result<f64> {
        let (rows, columns) = moduli.shape();
        if !moduli.is_square() {
            let message =
                format!("this index needs a square S, not {:?}; use corr_index", (rows, columns));
            return Err(Error::InvalidArgument(message));
        }
        let shares = moduli.shares_of_squares();
        let table = ArrayView2::from_shape((rows, columns), &*shares).expect("the sizes agree");
        // Summing what the assignment leaves out keeps the digits of a small index.
        for (row, column) in self.linear_sum_assignment(table, Goal::Maximize)? {
            shares[row * columns + column] = 0.0;
        }
        Ok((moduli::sum(shares, |share| share) / (rows - 1).max(1) as f64).sqrt())
    }
}
