//! What a pair of components costs a matching.

pub(crate) mod lower_bound;
pub(crate) mod matrix;
pub(crate) mod objective;
pub(crate) mod rule;
