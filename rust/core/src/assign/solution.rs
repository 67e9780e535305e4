//! What a solver returns.

use super::costs::Edge;
use crate::error::{Error, Result};
use crate::runtime::memory::collect;

/// `rows[i] + columns[j]` is at most the cost of `(i, j)`, and all of them sum to the total.
pub(crate) struct Duals {
    pub rows: Vec<f64>,
    pub columns: Vec<f64>,
}

/// Each row's column, if it has one, and for the optimal method the proof.
pub(crate) struct Solution {
    pub choices: Vec<Edge>,
    pub duals: Option<Duals>,
}

impl Solution {
    pub fn of(choices: Vec<Edge>) -> Self {
        Self { choices, duals: None }
    }

    /// Fails unless the duals are finite, and every row has a column or may take the `exit`.
    /// Refining relies on both of these, and only costs that have changed can break either.
    pub(super) fn checked(self, exit: f64) -> Result<Self> {
        let is_complete = exit < f64::INFINITY || self.choices.iter().all(Edge::is_some);
        let mut duals = self.duals.iter().flat_map(|duals| duals.rows.iter().chain(&duals.columns));
        if is_complete && duals.all(|dual| dual.is_finite()) {
            Ok(self)
        } else {
            Err(Error::InputChanged)
        }
    }

    /// `(row, column)` in ascending order, for the matrix or, if it was `transposed`, for the
    /// original.
    pub fn pairs(&self, transposed: bool) -> Result<Vec<(usize, usize)>> {
        let taken = self.choices.iter().enumerate().filter(|(_, edge)| edge.is_some());
        let orient = |(row, edge): (usize, &Edge)| {
            if transposed { (edge.column, row) } else { (row, edge.column) }
        };
        let mut pairs = collect(taken.map(orient))?;
        if transposed {
            pairs.sort_unstable();
        }
        Ok(pairs)
    }
}
