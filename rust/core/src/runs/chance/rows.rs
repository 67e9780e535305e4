//! The test that shuffles the rows of the second set.

use fastrand::Rng;

use super::draws::Draws;
use super::{ROUNDING, Verdict};
use crate::error::Result;
use crate::input::Components;
use crate::input::shuffled::shuffled;
use crate::matching::match_product;
use crate::matching::result::{Match, Pair};
use crate::product::Product;
use crate::product::comparison::Comparison;
use crate::product::packed::product_nanoseconds;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, try_collect};
use crate::runtime::sum::sum_of;

#[derive(Clone, Default)]
struct Outcome {
    score: f64,
    highest_similarity: f64,
}

/// The `product` is that of `a` and `b` as they were given.
pub(super) fn test(
    context: Context,
    product: Product,
    [a, b]: [&Components; 2],
    observed: &Match,
    draws: &Draws,
) -> Result<Verdict> {
    let matching = draws.matching;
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
        let similarities = found.pairs.iter().map(Pair::similarity);
        let highest_similarity = similarities.fold(f64::NEG_INFINITY, f64::max);
        Ok(Outcome { score: found.score, highest_similarity })
    };
    let (length, complex) = (product.rows.length(), product.rows.complex);
    let nanoseconds = product_nanoseconds(context.backend, length, complex, product.shape());
    let outcomes = draws.make(context, 5000.0 + 4.0 * nanoseconds, draw)?;

    let as_high = outcomes.iter().filter(|drawn| drawn.score >= observed.score - ROUNDING);
    let mut highest = collect(outcomes.iter().map(|drawn| drawn.highest_similarity))?;
    highest.sort_unstable_by(f64::total_cmp);
    let pair_p_value = |pair: &Pair| {
        let lower = highest.partition_point(|&drawn| drawn < pair.similarity() - ROUNDING);
        draws.p_value(highest.len() - lower)
    };
    Ok(Verdict {
        expected: sum_of(&outcomes, &|drawn| drawn.score) / outcomes.len() as f64,
        p_value: draws.p_value(as_high.count()),
        pair_p_values: collect(observed.pairs.iter().map(pair_p_value))?,
        least_p_value: 0.0,
    })
}
