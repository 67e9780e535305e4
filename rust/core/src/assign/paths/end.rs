//! The end of an augmenting path.

use crate::assign::costs::Edge;
use crate::assign::state::NO_ROW;

/// The best way found so far to end a path: at a free column, or by leaving a row unmatched.
#[derive(Clone, Copy)]
pub(super) struct End {
    pub length: f64,
    pub step: (usize, Edge),
}

impl End {
    pub const NONE: Self = Self { length: f64::INFINITY, step: (NO_ROW, Edge::NONE) };

    /// Considers leaving `row` unmatched. Its steps are `offset` longer than their reduced costs.
    #[inline]
    pub fn offer_exit(&mut self, row: usize, offset: f64, cost: f64) {
        if cost + offset < self.length {
            *self = Self { length: cost + offset, step: (row, Edge { cost, ..Edge::NONE }) };
        }
    }
}
