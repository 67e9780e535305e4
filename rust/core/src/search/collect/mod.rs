//! What a scan keeps of the pairs that it sees.

pub(crate) mod above_cutoff;
pub(crate) mod candidates;
pub(crate) mod partners;
pub(crate) mod top_two;
