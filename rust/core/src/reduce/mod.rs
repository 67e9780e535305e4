//! What is kept of a product. Each module here answers one question about it, whatever the storage.
//!
//! | Module         | Keeps                                                            |
//! |----------------|------------------------------------------------------------------|
//! | `everything`   | every correlation                                                |
//! | `maxima`       | each row's and each column's most similar partner                |
//! | `partners`     | each row's best few partners, or all above a threshold           |
//! | `cost::matrix` | every pair's cost in a matching                                  |
//! | `least_slack`  | each row's and each column's cheapest partners, given some duals |
//!
//! Those implement [`Reduction`](crate::product::reduction::Reduction). `screened` holds what the
//! search keeps of a screen's intervals, which are only candidates.

pub(crate) mod best;
pub(crate) mod cost;
pub(crate) mod everything;
pub(crate) mod least_slack;
pub(crate) mod maxima;
pub(crate) mod partner_lists;
pub(crate) mod partners;
pub(crate) mod screened;
