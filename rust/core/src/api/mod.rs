//! The public jobs. Each is a plain function, and a method of [`Context`](crate::Context).

mod align;
mod alignment;
mod assignment;
mod assignment_batch;
mod chance;
mod chunks;
mod consensus;
mod correlation;
mod cost;
mod degeneracy;
mod factor_match;
mod factorization;
mod index;
mod matching;
pub(crate) mod mixing;
mod nearest;
mod neighbors;
mod pairwise;
mod residual;
mod rotation;
mod sparse;
#[cfg(test)]
mod tests;
mod track;

pub use align::{align, align_batch};
pub use assignment::{AssignmentOptions, Goal, assign, assign_batch, linear_sum_assignment};
pub use assignment_batch::linear_sum_assignment_batch;
pub use chance::chance;
pub use chunks::{ChunkedCorrelation, Correlations};
pub use consensus::consensus;
pub use correlation::{correlation, correlation_batch};
pub use cost::{Cost, CostBatch, CostView};
pub use degeneracy::degeneracy;
pub use factor_match::{FactorMatch, FactorMatchOptions, factor_match};
pub use factorization::{FactorizationErrors, factorization_errors};
#[cfg(feature = "distributed")]
pub(crate) use index::index_of;
pub use index::{corr_index, corr_index_batch, corr_index_from_correlation};
pub use matching::{match_batch, match_components};
pub use mixing::{MixingIndex, mixing_index, mixing_index_batch};
pub use nearest::{Nearest, Partner, nearest};
pub use neighbors::{Direction, Neighbor, NeighborOptions, neighbors, neighbors_within};
pub use pairwise::{Pairwise, PairwiseOptions, pairwise};
pub use residual::{ResidualOptions, residual_error};
pub use rotation::orthogonal_procrustes;
pub use sparse::{Absent, Sparse, sparse_assignment};
pub use track::track;
