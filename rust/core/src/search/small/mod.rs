//! Products that are small enough to be computed straight from the caller's matrices.

pub(crate) mod across;
pub(crate) mod direct;
pub(crate) mod halves;
