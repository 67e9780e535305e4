//! The test that shuffles the similarities among the pairs.
//!
//! Smoothness, or rows that are large in every component, makes all the pairs of two sets similar.
//! A shuffle keeps that, and loses only which pairs are the most similar. What is shuffled is each
//! pair's cost, so distances, thresholds and penalties need no rules of their own.

use fastrand::Rng;
use ndarray::ArrayView2;

use super::Verdict;
use super::draws::Draws;
use super::total::{Total, with_rounding};
use crate::assign::Method;
use crate::error::Result;
use crate::matching::choose::choose_in_matrix;
use crate::matching::result::{Match, Pair};
use crate::product::Product;
use crate::reduce::cost::matrix::CostMatrix;
use crate::reduce::cost::objective::Objective;
use crate::reduce::cost::rule::Rule;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled};
use crate::runtime::sum::sum_of;

/// About how long it takes to shuffle one cost and to solve for it.
const NANOSECONDS_PER_COST: f64 = 15.0;
/// The costs that are handled between two checks for an interrupt.
const BETWEEN_CHECKS: usize = 1 << 16;

#[derive(Clone, Default)]
struct SimilaritiesDraw {
    score: f64,
    is_as_good: bool,
}

pub(super) fn test(
    context: Context,
    product: Product,
    observed: &Match,
    draws: &Draws,
) -> Result<Verdict> {
    let (matching, counts) = (draws.matching, product.shape());
    if counts.0 == 0 || counts.1 == 0 {
        let pair_p_values = Vec::new();
        return Ok(Verdict { expected: 0.0, p_value: 1.0, pair_p_values, least_p_value: 1.0 });
    }
    let transposed = matching.method.transposes(counts);
    let (oriented, rule) = (if transposed { product.flipped() } else { product }, matching.rule()?);
    let objective = Objective::new(oriented, rule, None)?;
    let stored = CostMatrix::of(context.without_progress(), &objective)?;
    let costs = stored.view();

    let place_in_costs = |pair: &Pair| {
        let i = product.rows.live.partition_point(|&live| live < pair.a);
        let j = product.columns.live.partition_point(|&live| live < pair.b);
        if transposed { (j, i) } else { (i, j) }
    };
    let matched = collect(observed.pairs.iter().map(place_in_costs))?;
    let total_of = |pairs: &[(usize, usize)]| Total {
        pairs: pairs.len(),
        cost: sum_of(pairs, &|&pair| costs[pair]),
    };
    let observed_total = total_of(&matched);

    let in_order = costs.to_slice().expect("stored costs are contiguous");
    let draw = |context: Context, rng: &mut Rng| {
        let origins = random_order(context, rng, in_order.len())?;
        let mut shuffled = filled(0.0, in_order.len())?;
        let pieces = shuffled.chunks_mut(BETWEEN_CHECKS).zip(origins.chunks(BETWEEN_CHECKS));
        for (piece, origins) in pieces {
            context.check()?;
            piece.iter_mut().zip(origins).for_each(|(cost, &origin)| *cost = in_order[origin]);
        }
        let shuffled = ArrayView2::from_shape(costs.dim(), &shuffled).expect("the sizes agree");
        let chosen = choose_in_matrix(context, shuffled, matching)?.pairs;

        let width = costs.ncols();
        let origins = chosen.iter().map(|&(row, column)| origins[row * width + column]);
        let mut pairs = collect(origins.map(|origin| (origin / width, origin % width)))?;
        pairs.sort_unstable();
        let total = total_of(&pairs);
        let total_gap = if rule.is_distance() {
            let in_sets = |&(row, column): &(usize, usize)| {
                (oriented.rows.live[row], oriented.columns.live[column])
            };
            let reported = objective
                .reported(context.without_progress(), &collect(pairs.iter().map(in_sets))?)?;
            sum_of(&reported, &|pair| pair.gap)
        } else {
            total.cost
        };
        Ok(SimilaritiesDraw {
            score: (total.pairs as f64 - total_gap) / counts.0.max(counts.1) as f64,
            is_as_good: total.is_as_good_as(observed_total, rule),
        })
    };
    let outcomes = draws.make(context, 5000.0 + NANOSECONDS_PER_COST * costs.len() as f64, draw)?;

    let least_p_value = least_p_value(costs.dim(), matching.method);
    let as_good = outcomes.iter().filter(|drawn| drawn.is_as_good).count();
    let p_value = draws.p_value(as_good).max(least_p_value);
    let shares = shares_as_close(context, costs, &matched, rule)?;
    Ok(Verdict {
        expected: sum_of(&outcomes, &|drawn| drawn.score) / outcomes.len() as f64,
        p_value,
        pair_p_values: collect(shares.into_iter().map(|share| share.max(p_value)))?,
        least_p_value,
    })
}

/// The numbers under `count`, by Fisher and Yates's shuffle. Unlike that of `Rng`, it can be
/// interrupted.
fn random_order(context: Context, rng: &mut Rng, count: usize) -> Result<Vec<usize>> {
    let mut order = collect(0..count)?;
    for at in 1..count {
        if at.is_multiple_of(BETWEEN_CHECKS) {
            context.check()?;
        }
        order.swap(at, rng.usize(..=at));
    }
    Ok(order)
}

/// The chance that a shuffle puts the lowest costs where they can all be matched, which no observed
/// match can beat. With few draws, luck alone could otherwise give a lower p-value.
fn least_p_value((rows, columns): (usize, usize), method: Method) -> f64 {
    let may_share_columns = method == Method::ColumnMax;
    let pairs = if may_share_columns { rows } else { rows.min(columns) };
    let chance_to_fit = |placed: usize| {
        let open_columns = if may_share_columns { columns } else { columns - placed };
        ((rows - placed) * open_columns) as f64 / (rows * columns - placed) as f64
    };
    (0..pairs).map(chance_to_fit).product()
}

/// For each `matched` pair, the share of the unmatched pairs that cost no more.
fn shares_as_close(
    context: Context,
    costs: ArrayView2<f64>,
    matched: &[(usize, usize)],
    rule: Rule,
) -> Result<Vec<f64>> {
    let limit_of = |&pair: &(usize, usize)| with_rounding(costs[pair], rule);
    let mut limits = collect(matched.iter().map(limit_of))?;
    limits.sort_unstable_by(f64::total_cmp);
    let first_limit_reaching = |cost: f64| limits.partition_point(|&limit| limit < cost);

    // Each cost is counted at the first limit that reaches it. A running sum then adds it to the
    // higher limits too.
    let mut counts = filled(0usize, limits.len() + 1)?;
    for row in costs.rows() {
        context.check()?;
        row.iter().for_each(|&cost| counts[first_limit_reaching(cost)] += 1);
    }
    for &pair in matched {
        counts[first_limit_reaching(costs[pair])] -= 1;
    }
    for at in 1..counts.len() {
        counts[at] += counts[at - 1];
    }
    let unmatched = (costs.len() - matched.len()).max(1) as f64;
    collect(
        matched.iter().map(|pair| counts[first_limit_reaching(limit_of(pair))] as f64 / unmatched),
    )
}
