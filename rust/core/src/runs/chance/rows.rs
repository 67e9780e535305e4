//! The test that shuffles the rows of the second set.

use fastrand::Rng;

use super::Verdict;
use super::draws::Draws;
use super::total::{Total, with_rounding};
use crate::error::Result;
use crate::input::Components;
use crate::input::shuffled::shuffled;
use crate::matching::match_product;
use crate::matching::result::Match;
use crate::product::Product;
use crate::product::comparison::Comparison;
use crate::product::packed::product_nanoseconds;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, try_collect};
use crate::runtime::sum::sum_of;
use crate::tuning;

#[derive(Clone, Default)]
struct RowsDraw {
    score: f64,
    is_as_good: bool,
    least_cost: f64,
}

/// The `product` is that of `a` and `b` as they were given.
pub(super) fn test(
    context: Context,
    product: Product,
    [a, b]: [&Components; 2],
    observed: &Match,
    draws: &Draws,
) -> Result<Verdict> {
    let (matching, rule) = (draws.matching, draws.matching.rule()?);
    // In this unit, the squares of the distances that matter neither overflow nor vanish.
    let unit =
        observed.pairs.iter().filter_map(|pair| pair.distance).fold(f64::MIN_POSITIVE, f64::max);
    let costs_of = |found: &Match| {
        collect(found.pairs.iter().map(|pair| match pair.distance {
            Some(distance) => rule.squared_if_asked(distance / unit),
            None => pair.gap,
        }))
    };
    let total_of = |costs: &[f64]| Total { pairs: costs.len(), cost: sum_of(costs, &|&cost| cost) };
    let observed_costs = costs_of(observed)?;
    let observed_total = total_of(&observed_costs);

    let draw = |context: Context, rng: &mut Rng| {
        let modes = try_collect(b.parts("B").filter(|part| part.compared).map(|part| {
            let mut order = collect(0..part.matrix.dim().0)?;
            rng.shuffle(&mut order);
            shuffled(part.matrix, &order)
        }))?;
        let modes = try_collect(modes.iter().map(|mode| mode.numbers()))?;
        let model = b.with_compared(modes.into_iter());
        let comparison =
            Comparison::new(context.without_progress(), a, &model, matching.criterion.zeros())?;
        let found =
            match_product(context, comparison.product(matching.sign).require_live()?, matching)?;
        let costs = costs_of(&found)?;
        Ok(RowsDraw {
            score: found.score,
            is_as_good: total_of(&costs).is_as_good_as(observed_total, rule),
            least_cost: costs.into_iter().fold(f64::INFINITY, f64::min),
        })
    };
    let (length, complex) = (product.rows.length(), product.rows.complex);
    let nanoseconds = product_nanoseconds(context.backend, length, complex, product.shape());
    let outcomes = draws.make(context, tuning::rows_draw_nanoseconds(nanoseconds), draw)?;

    let as_good = outcomes.iter().filter(|drawn| drawn.is_as_good).count();
    let mut least_costs = collect(outcomes.iter().map(|drawn| drawn.least_cost))?;
    least_costs.sort_unstable_by(f64::total_cmp);
    let pair_p_value = |&cost: &f64| {
        draws.p_value(least_costs.partition_point(|&drawn| drawn <= with_rounding(cost, rule)))
    };
    Ok(Verdict {
        expected: sum_of(&outcomes, &|drawn| drawn.score) / outcomes.len() as f64,
        p_value: draws.p_value(as_good),
        pair_p_values: collect(observed_costs.iter().map(pair_p_value))?,
        least_p_value: 0.0,
    })
}
