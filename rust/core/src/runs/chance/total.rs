//! Whether a drawn matching is as good as the observed one.

use super::ROUNDING;
use crate::reduce::cost::rule::Rule;

/// Distances that differ by less than this share are equal. They can be tiny beside the unit of
/// the costs, so no fixed difference would do.
const DISTANCE_ROUNDING: f64 = 1e-9;

/// What some pairs add up to.
#[derive(Clone, Copy)]
pub(super) struct Total {
    pub pairs: usize,
    pub cost: f64,
}

impl Total {
    /// By what the matching seeks: the largest total similarity or, under a distance, the most pairs
    /// and then the least total.
    pub fn is_as_good_as(self, other: Self, rule: Rule) -> bool {
        if rule.is_distance() {
            return self.pairs > other.pairs
                || self.pairs == other.pairs && self.cost <= with_rounding(other.cost, rule);
        }
        let similarity = |total: Self| total.pairs as f64 - total.cost;
        similarity(self) >= similarity(other) - ROUNDING * other.pairs as f64
    }
}

/// The highest cost that counts as equal to this one.
pub(super) fn with_rounding(cost: f64, rule: Rule) -> f64 {
    if rule.is_distance() { cost * (1.0 + DISTANCE_ROUNDING) } else { cost + ROUNDING }
}
