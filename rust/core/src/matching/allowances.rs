//! What a solver must know of the costs, apart from their values.

use crate::assign::State;
use crate::product::similarity::{RANKABLE_GAP, ROUNDING_GAP, THRESHOLD_SLACK};
use crate::reduce::cost::rule::{Criterion, Rule, SMALL_DISTANCE};

#[derive(Clone, Copy)]
pub(super) struct Allowances<'a> {
    /// What a row pays to stay unmatched. It is infinite if it may not.
    pub exit: f64,
    criterion: Criterion,
    /// Under a distance, each row's length as a share of the longest point.
    row_sizes: &'a [f64],
}

impl<'a> Allowances<'a> {
    /// Under a distance, no point that can be matched has more than the `largest_size`.
    pub fn new(rule: Rule, row_sizes: &'a [f64], largest_size: f64) -> Self {
        let exit = cost_of_no_partner(rule, row_sizes.len(), largest_size);
        Self { exit, criterion: rule.criterion, row_sizes }
    }

    /// The slack that rounding alone can take from the pairs of a `row` that is done.
    pub fn tolerance(&self, state: &State, row: usize) -> f64 {
        let (dual, cost) = (state.dual(row), state.choices[row].cost);
        let scale = dual.abs() + (cost - dual).abs();
        8.0 * f64::EPSILON * scale + self.noise_in_costs(row, scale)
    }

    /// The error in those costs of a `row` that are about as large as `scale`. The smallest costs are
    /// computed to all their digits.
    fn noise_in_costs(&self, row: usize, scale: f64) -> f64 {
        if self.criterion == Criterion::Similarity {
            return if scale >= RANKABLE_GAP { THRESHOLD_SLACK } else { ROUNDING_GAP };
        }
        // The error in a cosine counts only for partners that are about as long as the row.
        let size = self.row_sizes[row];
        let (least_rough, partner_size) = (SMALL_DISTANCE * size, (2.0 * size).min(1.0));
        match self.criterion {
            Criterion::Distance if scale > least_rough && size > 0.0 => {
                4e-16 * partner_size * (partner_size / scale).max(1.0)
            }
            Criterion::SquaredDistance if scale > least_rough * least_rough / 2.0 => {
                1e-15 * partner_size * partner_size
            }
            _ => 0.0,
        }
    }
}

/// What each of this many `rows` pays to stay unmatched, which is infinite if it may not. Under a
/// distance, no point that can be matched has more than the `largest_size`.
pub(super) fn cost_of_no_partner(rule: Rule, rows: usize, largest_size: f64) -> f64 {
    match rule.threshold {
        None => f64::INFINITY,
        // This is dearer than any set of pairs, so as many rows as possible are matched.
        Some(_) if rule.is_distance() => {
            let dearest_pair = rule.squared_if_asked(2.0 * largest_size).max(f64::MIN_POSITIVE);
            dearest_pair * (rows + 1) as f64
        }
        // A pair of similarity zero is allowed, and is better than none.
        Some(threshold) if threshold <= THRESHOLD_SLACK => 1f64.next_up(),
        // A row that stays unmatched adds no similarity.
        Some(_) => 1.0,
    }
}
