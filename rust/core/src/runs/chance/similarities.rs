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
use crate::product::side::Side;
use crate::reduce::cost::matrix::CostMatrix;
use crate::reduce::cost::objective::Objective;
use crate::reduce::cost::rule::Rule;
use crate::runtime::context::{Context, spans};
use crate::runtime::memory::{Buffer, collect, filled};
use crate::runtime::sum::sum_of;
use crate::tuning;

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
    let observed_total = total_of(costs, &matched);

    let in_order = costs.to_slice().expect("stored costs are contiguous");
    let draw = |context: Context, rng: &mut Rng| {
        let mut shuffled = Buffer::new(in_order.len(), 1)?;
        shuffled.copy_from_slice(in_order);
        shuffle(context, rng.clone(), &mut shuffled)?;
        let shuffled = ArrayView2::from_shape(costs.dim(), &shuffled).expect("the sizes agree");
        let chosen = choose_in_matrix(context, shuffled, matching)?.pairs;
        let total = total_of(shuffled, &chosen);
        let total_gap = if rule.is_distance() {
            total_gap_before_shuffle(context, &objective, rng.clone(), &chosen)?
        } else {
            total.cost
        };
        Ok(SimilaritiesDraw {
            score: (total.pairs as f64 - total_gap) / counts.0.max(counts.1) as f64,
            is_as_good: total.is_as_good_as(observed_total, rule),
        })
    };
    let outcomes = draws.make(context, tuning::similarities_draw_nanoseconds(costs.len()), draw)?;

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

fn total_of(costs: ArrayView2<f64>, pairs: &[(usize, usize)]) -> Total {
    Total { pairs: pairs.len(), cost: sum_of(pairs, &|&pair| costs[pair]) }
}

/// Fisher and Yates's shuffle. Unlike that of `Rng`, it can be interrupted.
fn shuffle<T>(context: Context, mut rng: Rng, items: &mut [T]) -> Result<()> {
    for span in spans(items.len(), BETWEEN_CHECKS) {
        context.check()?;
        span.for_each(|at| items.swap(at, rng.usize(..=at)));
    }
    Ok(())
}

/// The total gap of the pairs whose costs `rng` has shuffled to the `chosen` places. A distance does
/// not tell its pair's gap, so the same shuffle is made again to find the pairs.
fn total_gap_before_shuffle(
    context: Context,
    objective: &Objective,
    rng: Rng,
    chosen: &[(usize, usize)],
) -> Result<f64> {
    let (rows, columns) = (objective.live(Side::Rows), objective.live(Side::Columns));
    let width = columns.len();
    let mut origins = collect(0..rows.len() * width)?;
    shuffle(context, rng, &mut origins)?;
    let origins = chosen.iter().map(|&(row, column)| origins[row * width + column]);
    let mut pairs = collect(origins.map(|origin| (rows[origin / width], columns[origin % width])))?;
    pairs.sort_unstable();
    let reported = objective.reported(context.without_progress(), &pairs)?;
    Ok(sum_of(&reported, &|pair| pair.gap))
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
