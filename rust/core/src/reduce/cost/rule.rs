//! What a matching must know of its costs without seeing a component.

use crate::product::magnitude::Magnitude;
use crate::product::set::Zeros;
use crate::product::similarity::{Sign, THRESHOLD_SLACK};

/// Below this share of the longer of two points, a distance that is made from their lengths and
/// their cosine has lost digits. Such a pair is always close.
pub(crate) const SMALL_DISTANCE: f64 = 1e-3;

/// What the pairs of a match are chosen for.
///
/// Distances are between the unscaled components. A zero component is then not dead: its similarity
/// is 1 to another such, and 0 to the rest.
///
/// ```
/// use corrindex::{Criterion, MatchOptions, match_components};
/// use ndarray::array;
///
/// let options = MatchOptions::default().with_criterion(Criterion::SquaredDistance);
/// let found = match_components(&array![[1.0, 8.0]], &array![[6.0, 2.0]], &options)?;
/// assert_eq!((found.pairs[0].b, found.pairs[0].distance), (1, Some(1.0)));
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "distributed", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Criterion {
    /// The largest total similarity.
    #[default]
    Similarity,
    /// The least total Euclidean distance.
    Distance,
    /// The least total of the squared Euclidean distances.
    SquaredDistance,
}

impl Criterion {
    /// What a component that is zero counts as.
    pub(crate) fn zeros(self) -> Zeros {
        if self.is_distance() { Zeros::Points } else { Zeros::Dead }
    }

    #[inline(always)]
    pub(crate) fn is_distance(self) -> bool {
        self != Self::Similarity
    }
}

/// Those of the [`MatchOptions`](crate::MatchOptions) that set a pair's cost.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "distributed", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Rule {
    /// The sign of the similarities that are reported and held to the threshold.
    pub sign: Sign,
    pub criterion: Criterion,
    pub threshold: Option<f64>,
    pub weight_penalty: bool,
}

impl Rule {
    #[inline(always)]
    pub fn is_distance(&self) -> bool {
        self.criterion.is_distance()
    }

    /// Whether a cost is its gap, unless the threshold forbids it.
    #[inline(always)]
    pub fn ignores_magnitudes(&self) -> bool {
        !self.is_distance() && !self.weight_penalty
    }

    /// Whether every cost is its gap.
    #[inline(always)]
    pub fn is_gap(&self) -> bool {
        self.ignores_magnitudes() && self.threshold.is_none()
    }

    /// The cost of a pair, from what it would be if distances were not squared. A square is halved,
    /// so that it is at most 2 like any other cost.
    pub fn squared_if_asked(&self, cost: f64) -> f64 {
        if self.criterion == Criterion::SquaredDistance { cost * cost / 2.0 } else { cost }
    }

    /// The largest gap that the threshold allows.
    #[inline(always)]
    pub fn largest_gap(&self) -> Option<f64> {
        self.threshold.map(|threshold| 1.0 - threshold + THRESHOLD_SLACK)
    }
}

/// The unit in which distances are costs: the largest of `magnitudes`, or one if all are zero.
pub(crate) fn longest(magnitudes: impl Iterator<Item = Magnitude>) -> Magnitude {
    let non_zero = magnitudes.filter(|magnitude| magnitude.fraction > 0.0);
    let longer = |a: Magnitude, b: Magnitude| if b.over(a) > 1.0 { b } else { a };
    non_zero.reduce(longer).unwrap_or(Magnitude::new(1.0, 0))
}
