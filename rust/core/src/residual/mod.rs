//! The size of `X - W @ H`, for which the product is never stored.
//!
//! [`tiles`] multiplies the factors a block at a time, and serves all input. Where the data or the
//! weights are sparse, [`stored`] visits only their entries, and [`absent`] finds from the factors
//! alone what the model adds where the data are zero.

mod absent;
mod elementary;
mod measure;
mod stored;
mod stretch;
#[cfg(test)]
mod tests;
mod tiles;
mod twofold;

pub use measure::Residual;
pub(crate) use measure::{Entry, Position, Total};
pub(crate) use tiles::distance_between;

use crate::error::Result;
use crate::input::{DataMatrix, Factorization, with_view};
use crate::runtime::context::{Context, Stage};
use crate::tuning::{LEAST_RESIDUAL_ROW_LENGTH, stored_entries_beat_tiles};

/// Data and a model of them. Their shapes agree, the factors are finite, and the weights are real.
#[derive(Clone, Copy)]
pub(crate) struct Fit<'a> {
    pub data: DataMatrix<'a>,
    pub model: Factorization<'a>,
    pub weights: Option<DataMatrix<'a>>,
    pub measure: Residual,
    /// Whether all the matrices are the transposes of the caller's.
    pub is_transposed: bool,
}

impl Fit<'_> {
    /// The size of the residual, by the quickest way that keeps its digits.
    pub fn size(self, context: Context) -> Result<f64> {
        let fit = if self.is_read_by_rows() { self } else { self.transposed() };
        match fit.size_from_stored_entries(context)? {
            Some(size) => Ok(size),
            None => tiles::size(context, fit),
        }
    }

    /// The size, if the weights or the data are sparse and the measure lets their zeros be skipped.
    fn size_from_stored_entries(self, context: Context) -> Result<Option<f64>> {
        let DataMatrix::ByRows(pattern) = self.weights.unwrap_or(self.data) else {
            return Ok(None);
        };
        let (rows, columns) = self.data.dim();
        let pays = stored_entries_beat_tiles(pattern.stored(), rows, columns, self.model.rank());
        let is_real = !self.data.is_complex() && !self.model.is_complex();
        if !is_real || !context.choose(Stage::StoredEntries, pays) {
            return Ok(None);
        }
        context.note(Stage::StoredEntries);
        let entries = stored::StoredEntries::new(context, self, pattern)?;
        if self.weights.is_some() {
            Ok(Some(entries.measure(context)?.size))
        } else {
            absent::size_with_absent_entries(context, &entries)
        }
    }

    /// Whether it is quicker to go along the rows than down the columns.
    fn is_read_by_rows(&self) -> bool {
        let sparse_weights =
            self.weights.filter(|weights| !matches!(weights, DataMatrix::Dense(_)));
        match sparse_weights.unwrap_or(self.data) {
            DataMatrix::ByRows(_) => true,
            DataMatrix::ByColumns(_) => false,
            DataMatrix::Dense(matrix) => {
                let (rows, columns) = matrix.dim();
                if rows.min(columns) < LEAST_RESIDUAL_ROW_LENGTH {
                    return columns >= rows;
                }
                with_view!(matrix, |view| view.strides()[1].abs() <= view.strides()[0].abs())
            }
        }
    }

    fn transposed(self) -> Self {
        Self {
            data: self.data.transposed(),
            model: self.model.transposed(),
            weights: self.weights.map(DataMatrix::transposed),
            measure: self.measure,
            is_transposed: !self.is_transposed,
        }
    }

    /// Where an entry is, as the caller counts.
    fn position(&self, row: usize, column: usize) -> Position {
        if self.is_transposed {
            Position { row: column, column: row }
        } else {
            Position { row, column }
        }
    }
}
