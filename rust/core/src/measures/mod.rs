//! The public measures. Each is a method of [`Context`](crate::Context), and the commonest are
//! also plain functions.

mod assignment;
mod batch;
mod correlation;
mod index;
mod mixing;
mod nearest;
mod pairwise;
mod residual;

pub use assignment::{Goal, assign, linear_sum_assignment};
pub(crate) use batch::{BatchPair, for_each_range};
pub use correlation::correlation;
pub use index::{corr_index, corr_index_from_correlation};
pub use mixing::MixingIndex;
pub use nearest::{Nearest, Partner, nearest};
pub use pairwise::Pairwise;
pub use residual::Residual;

/// The sum of `term` over `items`, by halves, so that its rounding error stays small.
pub(crate) fn sum_of<T>(items: &[T], term: &impl Fn(&T) -> f64) -> f64 {
    if items.len() <= 64 {
        return items.iter().fold(0.0, |sum, item| sum + term(item));
    }
    let (left, right) = items.split_at(items.len() / 2);
    sum_of(left, term) + sum_of(right, term)
}
