//! Components that are equal or nearly so, which a product of unit columns cannot rank.

pub(crate) mod clusters;
pub(crate) mod duplicates;
pub(crate) mod keys;
pub(crate) mod near_duplicates;
pub(crate) mod near_zero;

use crate::sets::best::Best;

/// Whether the `best` partner within `radius` of a pivot is the best of all, for a component at
/// this `distance` from the pivot. By the triangle inequality, a closer one would be within the
/// radius too. The spare hundredth covers rounding.
fn is_proved_within(radius: f64, distance: f64, best: Best) -> bool {
    distance + best.distance() <= 0.99 * radius
}
