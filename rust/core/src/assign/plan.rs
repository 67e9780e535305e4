//! The solver's choices between its paths, and the constants that tune them.
//!
//! All paths are exact, so a wrong choice costs only time. No choice depends on the clock or on the
//! threads. Each constant names a workload of `scripts/bench` on which a change to it shows.

use super::costs::{Costs, Edge, List, ListRequest, Ties};
use super::paths::Paths;
use super::state::NO_ROW;
use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled};

/// Scanning a row of fewer columns costs no more than following a list (`medium`).
const LEAST_COLUMNS_TO_LIST: usize = 512;
/// From a sample's prices, searches are short but lists soon go stale, so rows must be longer for
/// lists to pay (`product` against `colours`).
const LEAST_COLUMNS_TO_LIST_SAMPLED: usize = 1536;
/// A smaller problem is solved from any start in less time than a sample takes (`product`).
const LEAST_ROWS_TO_SAMPLE: usize = 48;
/// The pairs of costs, or the rows, that are looked at to choose a start.
const PROBES: usize = 48;

/// What it takes to read some costs. This is all that the solver knows of where they come from.
#[derive(Clone, Copy)]
pub(crate) struct SolverRates {
    /// The nanoseconds to list one row.
    pub listing: f64,
    /// The nanoseconds to scan one whole row.
    pub scanning: f64,
    /// The length of a row's first list.
    pub length: usize,
    /// The mean length beyond which lists are not worth their memory.
    pub room: usize,
}

impl SolverRates {
    /// Those of a matrix in memory, with this many columns.
    pub fn of_table(columns: usize) -> Self {
        Self {
            listing: 1000.0 + 0.5 * columns as f64,
            scanning: 30.0 + 0.3 * columns as f64,
            length: 32,
            room: (columns / 8).max(96),
        }
    }

    /// Those of a sparse matrix with this many columns, and this many entries in a typical row.
    pub fn of_graph(columns: usize, entries: usize) -> Self {
        Self {
            listing: 100.0 + 3.0 * entries as f64,
            scanning: 200.0 + 0.4 * columns as f64 + entries as f64,
            length: 32,
            room: 96 + 4 * entries,
        }
    }

    /// Whether a whole row comes as quickly as a list of it.
    pub fn has_cheap_rows(&self) -> bool {
        self.scanning <= self.listing
    }
}

/// What a few random costs show of the ties among them all.
pub(super) struct TieSample {
    /// The value of most costs, if they have one and it is finite.
    pub plateau: Option<f64>,
    /// Whether nearly all costs have that value.
    pub is_sparse: bool,
    /// Whether many costs equal others in their row, or all but equal them (`kernel`).
    pub is_tied: bool,
}

/// A plateau counts only if it is under the cost of an `exit`.
pub(super) fn probe(context: Context, costs: &impl Costs, exit: f64) -> TieSample {
    let ((rows, columns), mut rng) = (costs.shape(), fastrand::Rng::with_seed(0));
    let mut pairs = [[0.0; 2]; PROBES];
    let pairs = &mut pairs[..PROBES.min(rows.div_ceil(4))];
    for pair in &mut *pairs {
        let (row, first) = (rng.usize(..rows), rng.usize(..columns));
        let second = (first + rng.usize(1..columns.max(2))) % columns;
        *pair = [first, second].map(|column| costs.entry(context, row, column));
    }
    // Boyer and Moore's vote, which a value with a majority always wins.
    let values = pairs.as_flattened();
    let (level, _) = values.iter().fold((0.0, 0), |(leader, lead), &value| match lead {
        0 => (value, 1),
        _ => (leader, lead + if value == leader { 1 } else { -1 }),
    });
    let others = values.iter().filter(|&&value| value != level).count();
    let has_majority = 2 * others < values.len();
    let is_plateau = context.choose(Stage::Plateau, has_majority) && level < exit;

    let finite = values.iter().filter(|value| value.is_finite());
    let (least, most) = finite.fold((f64::MAX, f64::MIN), |(a, b), &x| (a.min(x), b.max(x)));
    let tied = pairs.iter().filter(|[a, b]| (a - b).abs() <= 1e-9 * (most - least)).count();
    TieSample {
        plateau: is_plateau.then_some(level),
        is_sparse: is_plateau && 16 * others <= values.len(),
        is_tied: is_plateau || context.choose(Stage::Tied, 16 * tied > pairs.len()),
    }
}

/// Where the starting prices come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    /// Zero, or the columns' minima.
    Cold,
    Sampled,
}

/// Whether paths are first sought over lists, rather than whole rows.
pub(super) fn starts_with_lists(context: Context, costs: &impl Costs, start: Start) -> bool {
    let (rows, columns) = costs.shape();
    let least =
        if start == Start::Cold { LEAST_COLUMNS_TO_LIST } else { LEAST_COLUMNS_TO_LIST_SAMPLED };
    context.choose(Stage::Lists, columns >= least && rows >= 32 || !costs.rates().has_cheap_rows())
}

/// Whether a sample can give starting prices for less than they save.
pub(super) fn can_sample(context: Context, costs: &impl Costs) -> bool {
    let pays = costs.shape().0 >= LEAST_ROWS_TO_SAMPLE && costs.rates().has_cheap_rows();
    // A sample of one row would be no smaller than the whole.
    context.choose(Stage::SampledPrices, pays) && costs.shape().0 > 1
}

/// Whether nearly all rows want the same few columns, so that no cheap start will do (`shifted`).
/// Only `matched` rows could each take their first cheapest column.
pub(super) fn is_crowded(context: Context, costs: &impl Costs, matched: usize) -> Result<bool> {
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
pub(super) fn prices_by_columns(
    context: Context,
    costs: &impl Costs,
    prices: &[f64],
    matched: usize,
) -> Result<bool> {
    if 2 * matched < prices.len() || prices.len() < LEAST_COLUMNS_TO_LIST {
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
pub(super) fn restarts_from_sample<C: Costs>(context: Context, paths: &Paths<C>) -> bool {
    let Some(lists) = paths.lists.as_ref().map(|lists| &lists.lists) else {
        return can_sample(context, paths.costs);
    };
    let (mut shared, mut listed) = (0, 0);
    for (row, list) in lists.iter().enumerate().step_by(lists.len().div_ceil(PROBES)) {
        let edges = list.edges.iter().take(PROBES);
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

/// The nanoseconds of searching after which a better start is sought. Searches that have cost as
/// much as listing every row, with many to go, will cost far more (`plane`).
pub(super) fn patience(costs: &impl Costs) -> f64 {
    costs.shape().0 as f64 * costs.rates().listing
}

/// Among ties, lists that do not finish almost at once are of little use (`tardiness`).
pub(super) fn patience_among_ties(costs: &impl Costs) -> f64 {
    patience(costs) / 4.0
}

/// With fewer free rows than this, going on is quicker than starting again.
pub(super) const LEAST_ROWS_TO_RESTART: usize = 21;

/// The nanoseconds that lists may lose against whole rows before they are given up. Renewed lists
/// often repay their cost in later searches (`reshaped`, `product`).
pub(super) fn list_allowance(costs: &impl Costs) -> f64 {
    2.0 * costs.shape().0 as f64 * costs.rates().scanning
}

/// About how long a search over lists takes, for the edges that it follows and those it queues.
pub(super) fn following_nanoseconds(edges: usize, queued: usize) -> f64 {
    2.0 * edges as f64 + 15.0 * queued as f64
}

/// Whether rows of zeros may make the costs square. The added rows all want the same columns, so a
/// search through them takes their number squared.
pub(super) fn can_pad(costs: &impl Costs) -> bool {
    let (rows, columns) = costs.shape();
    (1..=(rows / 4).min(1024)).contains(&(columns - rows))
}

/// Each auction on a graph ends with bids that are 64 times finer. After this many they would be
/// lost in the rounding of the prices.
pub(super) const MOST_AUCTIONS: u32 = 7;

/// The phases of those auctions that may run out of bids before the searches take over for good.
pub(super) const MOST_LONG_PHASES: usize = 16;

/// Whether to search for the `free` rows of a graph, rather than start with an auction (`gpt2`).
pub(super) fn searches_first(context: Context, free: usize, rows: usize) -> bool {
    !context.choose(Stage::Restart, 10 * free > rows)
}

/// Whether so few rows are `free` that they are first sought without lists (`cosine_4000`).
pub(super) fn few_rows_are_free(free: usize, rows: usize) -> bool {
    16 * free <= rows
}

/// Those searches go on while they scan this many rows each, and this many more in all.
pub(super) const SCANS_OF_SHORT_SEARCH: usize = 4;
pub(super) const SPARE_SCANS: usize = 32;

/// Gathering this many of the `rows` of a matrix that lies by columns takes about as long as
/// copying all of them (`detector_900x30`).
pub(super) fn most_rows_gathered(rows: usize) -> usize {
    6 + rows / 8
}

/// A tiny matrix with more columns than this, and more rows that lose their cheapest columns than
/// this, is worth a better start than prices of zero (`medium`).
pub(super) const MOST_COLUMNS_FROM_ANY_START: usize = 64;
pub(super) const MOST_FREE_ROWS_FROM_ZERO: usize = 24;
