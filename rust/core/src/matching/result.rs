//! What a matching finds.

use num_complex::Complex64;

/// Two components that go together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair {
    /// The index in the first set.
    pub a: usize,
    /// The index in the second set.
    pub b: usize,
    /// One minus their similarity, accurate near zero.
    pub gap: f64,
}

impl Pair {
    /// At most one.
    pub fn similarity(&self) -> f64 {
        (1.0 - self.gap).max(-1.0)
    }
}

/// What [`match_components`](crate::match_components) finds. Each array of two is for the first set, then the second.
#[derive(Clone, Debug, PartialEq)]
pub struct Match {
    /// In ascending order.
    pub pairs: Vec<Pair>,
    /// Each pair's correlation, with its sign or phase.
    pub correlations: Vec<Complex64>,
    /// Each pair's Euclidean distance, if pairs were chosen by distance.
    pub distances: Option<Vec<f64>>,
    /// The total similarity over the larger count of live components.
    pub score: f64,
    /// The sum of the pairs' gaps.
    pub error: f64,
    /// The live components that are in no pair.
    pub unmatched: [Vec<usize>; 2],
    /// The components that are zero.
    pub dead: [Vec<usize>; 2],
    /// Those dead components of the second set that are not zero, but constant.
    pub constant: Vec<usize>,
    /// For the optimal method on similarities with no threshold, its proof: `u[i] + v[j]` is at
    /// least the similarity of `i` and `j`, all of them sum to the total, those of the larger
    /// set are not negative, and those of dead components are zero.
    pub duals: Option<[Vec<f64>; 2]>,
}
