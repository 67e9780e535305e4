//! Looking at a few of the costs, to choose a start.

use crate::assign::costs::{Costs, Edge, List, ListRequest, Ties};
use crate::assign::paths::Paths;
use crate::assign::state::NO_ROW;
use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled};
use crate::tuning::{
    LEAST_COLUMNS_TO_PROBE_PRICES, LEAST_ROWS_TO_SAMPLE, LOOSE_SHARE_UNDER_EXIT, SOLVER_PROBES,
};

/// What a few random costs show of the ties among them all.
pub(in crate::assign) struct TieSample {
    /// The value of most costs, if they have one and it is finite.
    pub plateau: Option<f64>,
    /// Whether nearly all costs have that value, or are no better than the exit.
    pub is_sparse: bool,
    /// Whether many costs under the exit equal others in their row, or all but equal them (`kernel`).
    pub is_tied: bool,
    /// Whether so many costs are under the exit that it would seldom end a search early.
    pub is_exit_loose: bool,
}

/// Whether some sampled costs show a plateau.
pub(crate) struct Vote {
    /// The value of most of them, if there is one.
    pub level: f64,
    /// How many have another value.
    pub others: usize,
    pub has_majority: bool,
}

impl Vote {
    /// Boyer and Moore's vote, which a value with a majority always wins.
    pub fn among(values: &[f64]) -> Self {
        let (level, _) = values.iter().fold((0.0, 0), |(leader, lead), &value| match lead {
            0 => (value, 1),
            _ => (leader, lead + if value == leader { 1 } else { -1 }),
        });
        let others = values.iter().filter(|&&value| value != level).count();
        Self { level, others, has_majority: 2 * others < values.len() }
    }
}

/// A plateau counts only if it is under the cost of an `exit`.
pub(in crate::assign) fn sample_ties(context: Context, costs: &impl Costs, exit: f64) -> TieSample {
    let ((rows, columns), mut rng) = (costs.shape(), fastrand::Rng::with_seed(0));
    let mut pairs = [[0.0; 2]; SOLVER_PROBES];
    let pairs = &mut pairs[..SOLVER_PROBES.min(rows.div_ceil(4))];
    for pair in &mut *pairs {
        let (row, first) = (rng.usize(..rows), rng.usize(..columns));
        let second = (first + rng.usize(1..columns.max(2))) % columns;
        *pair = [first, second].map(|column| costs.entry(context, row, column));
    }
    let values = pairs.as_flattened();
    let Vote { level, others, has_majority } = Vote::among(values);
    let is_plateau = context.choose(Stage::Plateau, has_majority) && level < exit;

    let under_exit = values.iter().filter(|&&value| value < exit);
    let count = under_exit.clone().count();
    let (least, most) = under_exit.fold((f64::MAX, f64::MIN), |(a, b), &x| (a.min(x), b.max(x)));
    let is_tie = |&&[a, b]: &&[f64; 2]| a < exit && (a - b).abs() <= 1e-9 * (most - least);
    let tied = pairs.iter().filter(is_tie).count();
    let share_under_exit = count as f64 / values.len() as f64;
    let off_plateau = if is_plateau { others.min(count) } else { count };
    TieSample {
        plateau: is_plateau.then_some(level),
        is_sparse: 16 * off_plateau <= values.len(),
        is_tied: is_plateau || context.choose(Stage::Tied, 16 * tied > pairs.len()),
        is_exit_loose: context.choose(Stage::Capped, share_under_exit >= LOOSE_SHARE_UNDER_EXIT),
    }
}

/// Whether a sample can give starting prices for less than they save.
pub(in crate::assign) fn can_sample(context: Context, costs: &impl Costs) -> bool {
    let pays = costs.shape().0 >= LEAST_ROWS_TO_SAMPLE && costs.rates().has_cheap_rows();
    // A sample of one row would be no smaller than the whole.
    context.choose(Stage::SampledPrices, pays) && costs.shape().0 > 1
}

/// Whether nearly all rows want the same few columns, so that no cheap start will do (`shifted`).
/// Only `matched` rows could each take their first cheapest column.
pub(in crate::assign) fn is_crowded(
    context: Context,
    costs: &impl Costs,
    matched: usize,
) -> Result<bool> {
    let (rows, columns) = costs.shape();
    if !context.choose(Stage::Crowded, 8 * matched <= rows) || !can_sample(context, costs) {
        return Ok(false);
    }
    // Rows that have many cheapest columns need not all take the first (`few_values`).
    let prices = filled(0.0, columns)?;
    let lists = some_lists(context, costs, &prices, 1)?;
    let tied = lists.iter().filter(|list| list.least(&prices) >= list.bound).count();
    Ok(context.choose(Stage::Crowded, 2 * tied < lists.len()))
}

/// Whether a square starts from its columns' minima, these `prices`, rather than from zero, at which
/// `matched` rows got their cheapest columns. Minima that are outliers would send all rows to the
/// few columns that have none (`heavy_tails`).
pub(in crate::assign) fn prices_by_columns(
    context: Context,
    costs: &impl Costs,
    prices: &[f64],
    matched: usize,
) -> Result<bool> {
    if 2 * matched < prices.len() || prices.len() < LEAST_COLUMNS_TO_PROBE_PRICES {
        return Ok(true);
    }
    let lists = some_lists(context, costs, prices, 8)?;
    let mut columns =
        Vec::from_iter(lists.iter().flat_map(|list| &list.edges).map(|edge| edge.column));
    let listed = columns.len();
    columns.sort_unstable();
    columns.dedup();
    Ok(2 * columns.len() > listed)
}

/// The lists of a few evenly spaced rows.
fn some_lists(
    context: Context,
    costs: &impl Costs,
    prices: &[f64],
    length: usize,
) -> Result<Vec<List>> {
    let (rows, ceiling) = (costs.shape().0, f64::INFINITY);
    let requests =
        (0..rows).step_by(rows.div_ceil(16)).map(|row| ListRequest { row, length, ceiling });
    costs.list(context, &collect(requests)?, prices, Ties::Spread)
}

/// Whether, once searches have grown long, a sample gives a better start than an auction, which goes
/// on from the prices so far. A sampled row must stand for those that are left out, so rows that
/// compete for one column must mostly list the same others too (`plane` against `gpt2`).
pub(in crate::assign) fn restarts_from_sample<C: Costs>(
    context: Context,
    paths: &Paths<C>,
) -> bool {
    let Some(lists) = paths.lists.as_ref().map(|lists| &lists.lists) else {
        return can_sample(context, paths.costs);
    };
    let (mut shared, mut listed) = (0, 0);
    for (row, list) in lists.iter().enumerate().step_by(lists.len().div_ceil(SOLVER_PROBES)) {
        let edges = list.edges.iter().take(SOLVER_PROBES);
        let mut owners = edges.clone().map(|edge| paths.state.owners[edge.column]);
        if let Some(rival) = owners.find(|&owner| owner != row && owner != NO_ROW) {
            let is_shared =
                |edge: &&Edge| lists[rival].edges.iter().any(|listed| listed.column == edge.column);
            (shared, listed) =
                (shared + edges.clone().filter(is_shared).count(), listed + edges.len());
        }
    }
    context.choose(Stage::SampledPrices, 3 * shared > listed) && can_sample(context, paths.costs)
}
