//! Bertsekas's auction, in which rows bid for columns. The optimal method uses it to match most rows
//! cheaply and to find nearly right prices. Alone, it is the `approximate` method.

pub(super) mod approximate;
pub(super) mod bidding;
pub(super) mod schedule;
