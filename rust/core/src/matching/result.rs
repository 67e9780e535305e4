//! What a matching finds.

use num_complex::Complex64;

use crate::input::Sides;
use crate::reduce::cost::rule::Criterion;

/// Two components that go together.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Pair {
    /// The index in the first set.
    pub a: usize,
    /// The index in the second set.
    pub b: usize,
    /// At most one.
    pub similarity: f64,
    /// One minus that, accurate near zero.
    pub gap: f64,
    /// With its sign or phase.
    pub correlation: Complex64,
    /// Their Euclidean distance, if pairs were chosen by distance.
    pub distance: Option<f64>,
}

/// The similarity of two components that have this `gap`. Rounding cannot take it below -1.
#[inline]
pub(crate) fn similarity_of(gap: f64) -> f64 {
    (1.0 - gap).max(-1.0)
}

/// What [`match_components`](crate::match_components) finds.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Match {
    /// In ascending order.
    pub pairs: Vec<Pair>,
    /// What the pairs were chosen for.
    pub criterion: Criterion,
    /// The total similarity over the larger count of live components.
    pub score: f64,
    /// The sum of the pairs' gaps.
    pub error: f64,
    /// The live components that are in no pair.
    pub unmatched: Sides<Vec<usize>>,
    /// The components that are zero.
    pub dead: Sides<Vec<usize>>,
    /// Those dead components of the second set that are not zero, but constant.
    pub constant: Vec<usize>,
    /// For the optimal method on similarities with no threshold, its proof: `a[i] + b[j]` is at
    /// least the similarity of `i` and `j`, all of them sum to the total, those of the larger
    /// set are not negative, and those of dead components are zero.
    pub duals: Option<Sides<Vec<f64>>>,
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
        self.pairs.len() as f64 / self.live_counts().b.max(1) as f64
    }

    /// The number of pairs over that of live components in the first set.
    ///
    /// ```
    /// let (a, b) = (ndarray::array![[1.0], [0.0]], ndarray::Array2::<f64>::eye(2));
    /// assert_eq!(corrindex::match_components(&a, &b, &Default::default())?.recall(), 1.0);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    pub fn recall(&self) -> f64 {
        self.pairs.len() as f64 / self.live_counts().a.max(1) as f64
    }

    /// The number of components in each set, dead ones included.
    ///
    /// ```
    /// let (a, b) = (ndarray::array![[1.0]], ndarray::array![[0.0, 2.0]]);
    /// let counts = corrindex::match_components(&a, &b, &Default::default())?.counts();
    /// assert_eq!((counts.a, counts.b), (1, 2));
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    pub fn counts(&self) -> Sides<usize> {
        let live = self.live_counts();
        Sides { a: live.a + self.dead.a.len(), b: live.b + self.dead.b.len() }
    }

    fn live_counts(&self) -> Sides<usize> {
        // Under the column maximum, a component of the first set can be in several pairs.
        let matched_in_first = self.pairs.chunk_by(|one, next| one.a == next.a).count();
        Sides {
            a: matched_in_first + self.unmatched.a.len(),
            b: self.pairs.len() + self.unmatched.b.len(),
        }
    }
}
