//! Correlations in `f64`: preparing columns, the register tile, and what consumes its sums.

mod across;
mod best;
mod block;
mod columns;
mod dense;
mod direct;
mod dot;
mod halves;
mod magnitude;
mod maxima;
mod metric;
mod pack;
mod packed;
mod prefetch;
mod reader;
mod set;
mod sparse;
mod store;
#[cfg(test)]
mod tests;
pub(crate) mod tile;

pub(crate) use across::{fits_across, indices_across};
pub use best::Sign;
pub(crate) use best::{Best, Bests, ROUNDING_GAP, SMALL_GAP, TELLING_GAP, TIE};
pub(crate) use columns::{Columns, column_major};
pub(crate) use dense::{Sweep, dense_bests, dense_nanoseconds};
pub(crate) use direct::fits_direct;
pub(crate) use halves::Halves;
pub(crate) use magnitude::{Magnitude, times_power_of_two};
pub(crate) use pack::{Layout, turn_odd_lanes};
pub(crate) use packed::{Packed, product_nanoseconds};
pub(crate) use set::{Comparison, Lines, Set, Sides};
pub(crate) use store::store_correlation;
