//! Writing an aligned sparse matrix.

use super::Alignment;
use crate::error::Result;
use crate::input::{CscMatrix, Element, OwnedCsc};
use crate::runtime::context::Context;

impl Alignment {
    /// Like [`apply`](Self::apply), for a sparse `matrix`. The result has [`width`](Self::width)
    /// columns and stores no zeros, and takes time and memory in step with the non-zeros.
    ///
    /// ```
    /// use corrindex::{Context, CscMatrix, Scale, corr_index};
    /// use ndarray::array;
    ///
    /// let (of_a, of_b) = (array![1.0, 2.0], array![-6.0, 5.0]);
    /// let a = CscMatrix::new(1_000_000, &[0, 1, 2], &[3, 70], &of_a)?;
    /// let b = CscMatrix::new(1_000_000, &[0, 1, 2], &[70, 3], &of_b)?;
    /// let context = Context::new()?;
    /// let alignment = context.alignment(a, b, &Default::default(), Scale::Kept)?;
    /// let aligned = alignment.apply_sparse::<f64>(context, 0, b)?;
    /// assert_eq!(aligned.shape(), (1_000_000, 2));
    /// assert_eq!(aligned.starts(), [0, 1, 2]);
    /// assert_eq!(aligned.indices(), [3, 70]);
    /// assert_eq!(aligned.values(), [5.0, 6.0]);
    /// assert_eq!(corr_index(a, aligned.view())?, 0.0);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`apply`](Self::apply).
    pub fn apply_sparse<T: Element>(
        &self,
        context: Context,
        part: usize,
        matrix: CscMatrix,
    ) -> Result<OwnedCsc<T>> {
        let (rows, columns) = matrix.dim();
        let factors = self.factors_for(part, columns)?;
        let entries_of = |source: usize| matrix.entries(source, 0..rows);
        self.check_underflow::<T, _>(part, factors, |source| {
            entries_of(source).map(|(_, value)| value)
        })?;
        let (context, mut aligned) =
            (context.without_progress(), OwnedCsc::<T>::with_room(rows, matrix.stored())?);
        for (at, (&source, &factor)) in self.sources.iter().zip(factors).enumerate() {
            context.check()?;
            let first = aligned.values().len();
            let entries = source.into_iter().flat_map(entries_of);
            aligned
                .push_column(entries.map(|(row, value)| (row, T::narrow(factor.times(value)))))?;
            if aligned.values()[first..].iter().any(|value| !value.widen().is_finite()) {
                return Err(self.out_of_range(at, "large"));
            }
        }
        Ok(aligned)
    }
}
