//! Sets of components that have been checked and measured, and their correlations in `f64`.

mod band;
pub(crate) mod best;
pub(crate) mod columns;
pub(crate) mod long;
pub(crate) mod magnitude;
pub(crate) mod metric;
mod numbers;
pub(crate) mod packed;
pub(crate) mod reader;
pub(crate) mod set;
pub(crate) mod sparse;
pub(crate) mod storage;
pub(crate) mod store;
#[cfg(test)]
mod tests;
