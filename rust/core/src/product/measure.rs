//! What one read finds out about a column.

use std::ops::Range;

use super::magnitude::{Magnitude, times_power_of_two};

/// Squared norms for which no product of two columns overflows or loses digits.
pub(crate) const SAFE_SQUARES: Range<f64> = 1e-200..1e200;

/// Norms of the caller's columns that can be kept without an exponent.
pub(crate) const SAFE_NORMS: Range<f64> = 1e-290..1e290;

/// What is known of one column.
#[derive(Clone, Copy, Default)]
#[cfg_attr(feature = "distributed", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Measure {
    /// One over the norm of the stored column; zero if it is dead.
    pub scale: f64,
    /// The caller's column has this norm, times two to the power `exponent`.
    pub norm: f64,
    pub exponent: i32,
    /// The size of the unit column's projection on a fixed vector of norm at most one. Keys
    /// differ by no more than the distance between two columns, whatever their signs or phases.
    /// Only contiguous columns have one.
    pub key: f64,
}

impl Measure {
    /// The norm of the caller's column, which must not be zero.
    pub fn magnitude(&self) -> Magnitude {
        Magnitude::new(self.norm, self.exponent)
    }
}

/// What brings two stored columns to one unit, so that they can be subtracted without rounding.
pub(super) struct CommonUnit {
    /// The power of two by which each column is multiplied.
    pub factors: [f64; 2],
    /// The unit is two to this power.
    pub exponent: i32,
}

impl CommonUnit {
    pub fn of(columns: [&Measure; 2]) -> Self {
        // A column of zeros suits any unit.
        let exponents = columns.map(|column| (column.norm > 0.0).then_some(column.exponent));
        let exponent = exponents[0].max(exponents[1]).unwrap_or(0);
        let factor = |column_exponent: Option<i32>| {
            column_exponent.map_or(0.0, |stored| times_power_of_two(1.0, stored - exponent))
        };
        Self { factors: exponents.map(factor), exponent }
    }
}
