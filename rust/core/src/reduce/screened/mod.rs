//! What a search keeps of the intervals that a scan sees.

pub(crate) mod above_cutoff;
pub(crate) mod candidates;
pub(crate) mod hits;
pub(crate) mod top_two;
