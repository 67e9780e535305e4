//! Components that are equal or nearly so, which a product of unit columns cannot rank.

pub(crate) mod clusters;
pub(crate) mod duplicates;
pub(crate) mod keys;
pub(crate) mod near_duplicates;
pub(crate) mod near_zero;
mod pivot;
