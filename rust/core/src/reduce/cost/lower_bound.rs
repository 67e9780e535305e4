//! The least that a pair can cost, given only the least that its gap can be.
//!
//! This follows [`Objective`](super::objective::Objective) step by step, in `f32` and rounding down.

use super::rule::{Criterion, Rule};
use crate::kernel::simd::{Floats, Simd};

/// Several times the relative rounding error of the few operations that make a slack.
pub(crate) const ROUNDING: f32 = 8.0 * f32::EPSILON;

#[derive(Clone, Copy)]
pub(crate) struct LowerBound {
    is_penalised: bool,
    criterion: Criterion,
    largest_gap: Option<f32>,
}

impl LowerBound {
    pub fn of(rule: Rule) -> Self {
        Self {
            is_penalised: rule.weight_penalty,
            criterion: rule.criterion,
            largest_gap: rule.largest_gap().map(|gap| (gap as f32).next_up()),
        }
    }

    /// For pairs that have at least these `gaps`, and whose components have the sizes `a` and `b`.
    #[inline(always)]
    pub fn costs<S: Simd>(self, simd: S, gaps: S::F32, a: S::F32, b: S::F32) -> S::F32 {
        let (zero, rounded_down) = (simd.single(0.0), simd.single(1.0 - ROUNDING));
        let mut reported_gaps = gaps;
        if self.is_penalised {
            let kept = a.min(b) / a.max(b);
            reported_gaps = kept.mul_add(gaps, (rounded_down - kept).max(zero)) * rounded_down;
        }
        let mut costs = reported_gaps;
        if self.criterion.is_distance() {
            let radial = ((a - b).abs() - a.max(b) * simd.single(ROUNDING)).max(zero);
            let squares = radial.mul_add(radial, (a + a) * b * gaps);
            let is_squared = self.criterion == Criterion::SquaredDistance;
            costs =
                if is_squared { squares * simd.single(0.5) } else { squares.sqrt() } * rounded_down;
        }
        match self.largest_gap {
            Some(largest) => {
                simd.single(largest).if_less(reported_gaps, simd.single(f32::INFINITY), costs)
            }
            None => costs,
        }
    }
}
