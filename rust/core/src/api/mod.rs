//! The public measures. Each is a method of [`Context`](crate::Context), and the commonest are
//! also plain functions.

mod align;
mod assignment;
mod chunks;
mod correlation;
mod degeneracy;
mod factor_match;
mod factorization;
mod index;
mod matching;
mod mixing;
mod nearest;
mod neighbors;
mod pairwise;
mod residual;
mod rotation;
mod sparse;

pub use assignment::{Goal, assign, linear_sum_assignment};
pub use chunks::{ChunkedCorrelation, Correlations};
pub use correlation::correlation;
pub use factor_match::{FactorMatch, FactorMatchOptions};
pub use factorization::FactorizationErrors;
pub(crate) use index::index_of;
pub use index::{corr_index, corr_index_from_correlation};
pub use matching::match_components;
pub use mixing::{ColumnScale, MixingIndex, ProbedSystem};
pub use nearest::{Nearest, Partner, nearest};
pub use neighbors::{Neighbor, NeighborOptions, neighbors};
pub use pairwise::Pairwise;
pub use sparse::{Absent, Sparse, sparse_assignment};
