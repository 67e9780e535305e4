//! What a matching must know of its costs without seeing a component.

use serde::{Deserialize, Serialize};

use crate::assign::{Edge, HARMLESS_RATIO, Minima, State};
use crate::error::Result;
use crate::runtime::memory::{collect, try_collect};
use crate::sets::best::{Best, Bests, RANKABLE_GAP, ROUNDING_GAP, Sign, THRESHOLD_SLACK};
use crate::sets::magnitude::Magnitude;

/// Below this share of the longest point, a distance made from lengths and a cosine has lost
/// digits.
pub(super) const SMALL_DISTANCE: f64 = 1e-3;

/// Those of the [`MatchOptions`](super::MatchOptions) that set a pair's cost.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Rule {
    /// That of the similarities which are reported and held to the threshold.
    pub sign: Sign,
    pub euclidean: bool,
    /// Whether a cost is half the square of a distance. Like any other, it is then at most 2.
    pub squared: bool,
    pub threshold: Option<f64>,
    pub weight_penalty: bool,
}

impl Rule {
    /// Whether a cost is its gap, unless the threshold forbids it.
    pub fn is_plain(&self) -> bool {
        !self.euclidean && !self.weight_penalty
    }

    /// The cost of a pair, from what it would be if distances were not squared.
    #[inline(always)]
    pub fn raised(&self, cost: f64) -> f64 {
        if self.squared { cost * cost / 2.0 } else { cost }
    }

    /// The largest gap that the threshold allows.
    #[inline(always)]
    pub fn largest_gap(&self) -> Option<f64> {
        self.threshold.map(|threshold| 1.0 - threshold + THRESHOLD_SLACK)
    }

    /// The minima of plain costs, from the best partners of these live rows and columns.
    pub fn minima(&self, bests: &Bests, [rows, columns]: [&[usize]; 2]) -> Result<Minima> {
        let edge = |&row: &usize| match bests.rows[row] {
            Best { gap, .. } if self.largest_gap().is_some_and(|largest| gap > largest) => {
                Edge::NONE
            }
            Best { partner, gap } => {
                Edge { column: columns.partition_point(|&at| at < partner), cost: gap }
            }
        };
        let least = collect(columns.iter().map(|&column| bests.columns[column].gap))?;
        Ok(Minima { rows: collect(rows.iter().map(edge))?, columns: least })
    }
}

/// The largest of `magnitudes`, unless all are zero.
pub(crate) fn longest(magnitudes: impl Iterator<Item = Magnitude>) -> Option<Magnitude> {
    magnitudes.filter(|own| own.fraction > 0.0).reduce(|a, b| if b.over(a) > 1.0 { b } else { a })
}

/// Whether a few points lie so far out that they could hide the rest, given the `sizes` of all as
/// shares of the longest.
pub(crate) fn has_outliers(sizes: impl Iterator<Item = f64>) -> Result<bool> {
    let mut sizes = try_collect(sizes.filter(|&size| size > 0.0).map(Ok))?;
    let Some(last) = sizes.len().checked_sub(1) else { return Ok(false) };
    Ok(HARMLESS_RATIO * *sizes.select_nth_unstable_by(last / 2, f64::total_cmp).1 < 1.0)
}

/// What a solver must know of the costs, apart from their values.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    /// What a row pays to stay unmatched; infinite if it may not.
    pub exit: f64,
    pub is_distance: bool,
    is_squared: bool,
}

impl Terms {
    /// With a threshold a row may stay unmatched, which adds no similarity. For distances that
    /// is dearer than any set of pairs, so that as many of the `rows` as possible are matched.
    pub fn new(rule: Rule, rows: usize) -> Self {
        let exit = match rule.threshold {
            None => f64::INFINITY,
            Some(_) if rule.euclidean => 2.0 * (rows + 1) as f64,
            // A pair of similarity zero is allowed, and is better than none.
            Some(threshold) if threshold <= THRESHOLD_SLACK => 1f64.next_up(),
            Some(_) => 1.0,
        };
        Self { exit, is_distance: rule.euclidean, is_squared: rule.squared }
    }

    /// The slack that rounding alone can take from the pairs of a `row` that is done. The smallest
    /// costs are computed to all their digits.
    pub fn tolerance(&self, state: &State, row: usize) -> f64 {
        let (dual, cost) = (state.dual(row), state.choices[row].cost);
        let size = dual.abs() + (cost - dual).abs();
        let (small, noise) = if self.is_squared {
            (SMALL_DISTANCE * SMALL_DISTANCE / 2.0, 1e-15)
        } else if self.is_distance {
            (SMALL_DISTANCE, 4e-16 / size.min(1.0))
        } else {
            (RANKABLE_GAP, THRESHOLD_SLACK)
        };
        let least = if self.is_distance { 0.0 } else { ROUNDING_GAP };
        8.0 * f64::EPSILON * size + if size >= small { noise } else { least }
    }
}
