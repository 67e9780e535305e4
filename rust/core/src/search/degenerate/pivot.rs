//! Groups of components around one of their members, the pivot.

use crate::reduce::best::Best;

/// Whether the `best` partner within `radius` of a pivot is the best of all, for a component at
/// this `distance` from the pivot. By the triangle inequality, a closer one would be within the
/// radius too. The spare hundredth covers rounding.
pub(super) fn is_proved_within(radius: f64, distance: f64, best: Best) -> bool {
    distance + best.distance() <= 0.99 * radius
}
