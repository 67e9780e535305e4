//! The screen: a product in small integers, which gives an interval that holds each similarity.
//!
//! `rotation` and `quantise` turn the components into integers of some `precision`. `window` multiplies
//! those, with the help of `winograd` or `segments` on some CPUs. `bound` turns the dot products into
//! intervals, and `scan` hands those over tile by tile.

pub(crate) mod blocks;
pub(crate) mod bound;
pub(crate) mod precision;
pub(crate) mod quantise;
pub(crate) mod reduction;
pub(crate) mod rotation;
pub(crate) mod sample;
pub(crate) mod scan;
mod segments;
pub(crate) mod window;
mod winograd;
