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

impl Match {
    /// The number of pairs over that of live components in the second set.
    ///
    /// ```
    /// let (a, b) = (ndarray::array![[1.0], [0.0]], ndarray::Array2::<f64>::eye(2));
    /// assert_eq!(corrindex::match_components(&a, &b, &Default::default())?.precision(), 0.5);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    pub fn precision(&self) -> f64 {
        self.pairs.len() as f64 / self.live_counts()[1].max(1) as f64
    }

    /// The number of pairs over that of live components in the first set.
    ///
    /// ```
    /// let (a, b) = (ndarray::array![[1.0], [0.0]], ndarray::Array2::<f64>::eye(2));
    /// assert_eq!(corrindex::match_components(&a, &b, &Default::default())?.recall(), 1.0);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    pub fn recall(&self) -> f64 {
        self.pairs.len() as f64 / self.live_counts()[0].max(1) as f64
    }

    /// The number of components in each set, dead ones included.
    ///
    /// ```
    /// let (a, b) = (ndarray::array![[1.0]], ndarray::array![[0.0, 2.0]]);
    /// assert_eq!(corrindex::match_components(&a, &b, &Default::default())?.counts(), [1, 2]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    pub fn counts(&self) -> [usize; 2] {
        let live = self.live_counts();
        [live[0] + self.dead[0].len(), live[1] + self.dead[1].len()]
    }

    fn live_counts(&self) -> [usize; 2] {
        // Under the column maximum, a component of the first set can be in several pairs.
        let matched_in_first = self.pairs.chunk_by(|one, next| one.a == next.a).count();
        [matched_in_first + self.unmatched[0].len(), self.pairs.len() + self.unmatched[1].len()]
    }
}
