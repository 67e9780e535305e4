//! Iterative refinement, for an assignment in which a few huge costs hide all the others.
//!
//! Once a price is near 3.4e38, adding a cost of 37 to it changes nothing, so the solver's answer
//! is right only for the huge costs. But subtracting the duals from the costs does not change which
//! assignment is best, and it leaves small numbers wherever a pair could be in that assignment. So
//! the duals are subtracted without rounding, and the graph of those pairs is solved again. Each
//! round gains about 40 bits.

use std::iter::once;

use super::costs::graph::Graph;
use super::costs::{Costs, Edge, List, ListRequest, Ties};
use super::floats::{HARMLESS_RATIO, power_of_two_under};
use super::solution::{Duals, Solution};
use crate::error::{Error, Result};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled, reserve};

/// Duals are rounded to this share of the largest, so that sums of them are exact.
const GRID: f64 = 1.0 / (1u64 << 44) as f64;

/// Among more distinct huge values than this, a median decides what is ordinary.
const MOST_PLACEHOLDERS: usize = 8;

/// What rounding to `f64` took off the cost at a row and column.
pub(crate) type Remainder<'a> = &'a (dyn Fn(usize, usize) -> f64 + Sync);

/// Solves the graph of one round, with duals.
pub(super) type GraphSolver = fn(Context, &Graph) -> Result<Solution>;

/// Every integer under this size is an `f64`.
const LEAST_ROUNDED_INTEGER: f64 = (1u64 << 53) as f64;

/// How accurate a solution must be made.
#[derive(Clone, Copy)]
pub(super) enum Refinement<'a> {
    /// The first solution will do, and so it always has duals.
    None,
    /// The costs are floats, of which none but zero is smaller than `smallest`.
    Floats { smallest: f64 },
    /// The costs are integers, which the solver sees rounded.
    Integers { remainder: Remainder<'a> },
}

impl Refinement<'_> {
    /// Whether costs that the solver sees as this `value` are truly equal to it.
    pub fn is_exact(self, value: f64) -> bool {
        !matches!(self, Self::Integers { .. }) || value.abs() < LEAST_ROUNDED_INTEGER
    }

    /// The `rough` solution if it is accurate enough, and else a better one, which has no duals.
    pub fn apply(
        self,
        context: Context,
        costs: &impl Costs,
        exit: f64,
        rough: Solution,
        solve_graph: GraphSolver,
    ) -> Result<Solution> {
        let (typical, remainder): (f64, Remainder) = match self {
            Self::None => return Ok(rough),
            Self::Floats { smallest } => {
                // No rounding can have spoilt the choice of a row's cheapest column.
                let minima = costs.minima().rows.iter().map(|edge| edge.cost.min(exit));
                if minima.eq(rough.choices.iter().map(|edge| edge.cost))
                    || largest_number(&rough) <= HARMLESS_RATIO * smallest
                {
                    return Ok(rough);
                }
                let entry = |row, column| costs.entry(context, row, column);
                (typical_cost(costs.shape().1, entry, &rough.choices, smallest)?, &|_, _| 0.0)
            }
            // Refining leaves 32 bits of a typical cost. For one of 2²⁰, the errors are then far
            // below 1, the least difference between two totals.
            Self::Integers { remainder } => (2f64.powi(20), remainder),
        };
        if largest_number(&rough) <= HARMLESS_RATIO * typical {
            return Ok(rough);
        }
        context.note(Stage::Refined);
        let ceiling = if self.is_exact(exit) { exit } else { exit.next_up() };
        let problem = Problem { costs, remainder, exit, ceiling, typical, solve_graph };
        problem.choices(context.without_progress(), &rough).map(Solution::of)
    }
}

/// The size of the largest dual or chosen cost, which sets that of the solver's rounding errors.
fn largest_number(solution: &Solution) -> f64 {
    let duals = solution.duals.iter().flat_map(|duals| duals.rows.iter().chain(&duals.columns));
    let costs = solution.choices.iter().map(|edge| &edge.cost);
    duals.chain(costs).fold(0.0, |largest, value| largest.max(value.abs()))
}

/// The size of an ordinary cost: the median of the distinct chosen ones, without any placeholders.
/// The `smallest` cost of all counts as one more, in case every ordinary row has chosen a zero.
pub(super) fn typical_cost(
    columns: usize,
    entry: impl Fn(usize, usize) -> f64,
    choices: &[Edge],
    smallest: f64,
) -> Result<f64> {
    let is_telling = |(_, edge): &(usize, &Edge)| edge.is_some() && edge.cost != 0.0;
    let mut chosen = collect(choices.iter().enumerate().filter(is_telling))?;
    chosen.sort_unstable_by(|a, b| a.1.cost.abs().total_cmp(&b.1.cost.abs()));
    chosen.dedup_by_key(|(_, edge)| edge.cost.abs());
    // A value that fills most of its row or its column is a placeholder. Up to 64 evenly spaced
    // entries stand for such a line.
    let varies = |count: usize, differs: &dyn Fn(usize) -> bool| {
        let places = (0..count).step_by(count.div_ceil(64));
        let quarter = places.len() / 4;
        places.filter(|&at| differs(at)).nth(quarter).is_some()
    };
    chosen.retain(|&(row, edge)| {
        varies(columns, &|at| entry(row, at) != edge.cost)
            && varies(choices.len(), &|at| entry(at, edge.column) != edge.cost)
    });
    let mut sizes = collect(once(smallest).chain(chosen.iter().map(|(_, edge)| edge.cost.abs())))?;
    // A few values that are far above all the rest are placeholders too.
    let mut few = sizes.len().saturating_sub(MOST_PLACEHOLDERS).max(1)..sizes.len();
    if let Some(first) = few.find(|&at| sizes[at] > HARMLESS_RATIO * sizes[at - 1]) {
        sizes.truncate(first);
    }
    Ok(sizes[(sizes.len() - 1) / 2])
}

struct Problem<'a, C> {
    costs: &'a C,
    remainder: Remainder<'a>,
    /// If this is finite, each row gets a further column of its own, which stands for taking none.
    exit: f64,
    /// No pair that costs this much can be better than taking none.
    ceiling: f64,
    /// The rounding errors must become small beside this.
    typical: f64,
    solve_graph: GraphSolver,
}

impl<C: Costs> Problem<'_, C> {
    /// Solves again and again, from a `rough` solution.
    fn choices(&self, context: Context, rough: &Solution) -> Result<Vec<Edge>> {
        let (rows, real_columns) = self.costs.shape();
        let columns = real_columns + if self.exit.is_finite() { rows } else { 0 };
        let place = |(row, edge): (usize, &Edge)| {
            if edge.is_some() && edge.cost < self.exit { edge.column } else { real_columns + row }
        };
        let mut chosen = collect(rough.choices.iter().enumerate().map(place))?;
        let (mut largest, mut subtracted) = (largest_number(rough), Vec::new());
        let mut last_round: Option<(Graph, Solution)> = None;
        while largest > HARMLESS_RATIO * self.typical {
            let solution = last_round.as_ref().map_or(rough, |(_, solution)| solution);
            let duals = solution.duals.as_ref().expect("the optimal method gives duals");
            reserve(&mut subtracted, 2)?;
            subtracted.push(on_grid(duals, largest, columns)?);

            // A pair that is `excess` dearer than its row's best is in no optimal assignment. That
            // is known only once the near pairs are listed, so the first `slack` is a generous guess:
            // each row's excess is a few steps of the grid. If it proves too small, it is widened.
            let mut slack = (64.0 * rows as f64 * GRID * largest).max(f64::MIN_POSITIVE);
            let (mut lists, excess) = loop {
                let mut lists = match &last_round {
                    Some((graph, _)) => near_pairs(context, graph, duals, slack),
                    None if self.exit.is_finite() => self.pairs_and_exits(context),
                    None => near_pairs(context, self.costs, duals, slack),
                }?;
                self.subtract(context, &subtracted, &mut lists)?;
                match excess(&lists, &chosen) {
                    // No slack is wider, and so a chosen pair has lost its finite cost.
                    excess if excess.is_nan() || excess.min(slack) == f64::INFINITY => {
                        return Err(Error::InputChanged);
                    }
                    excess if 2.0 * excess <= slack => break (lists, excess),
                    excess => slack = 4.0 * excess,
                }
            };
            if excess <= HARMLESS_RATIO * self.typical * f64::EPSILON {
                break;
            }

            let prices = &subtracted.last().expect("it was just added").columns;
            let rebates = narrow(&mut lists, prices, excess)?;
            subtracted.push(Duals { rows: filled(0.0, rows)?, columns: rebates });

            let graph = Graph::of_rows(lists.iter().map(|list| &list.edges[..]), columns)?;
            drop(lists);
            let solution = (self.solve_graph)(context, &graph)?;
            chosen = collect(solution.choices.iter().map(|edge| edge.column))?;
            let before = std::mem::replace(&mut largest, largest_number(&solution));
            if largest >= before {
                // Only subnormal numbers stop shrinking, and sums of those are exact.
                break;
            }
            last_round = Some((graph, solution));
        }
        collect(chosen.into_iter().enumerate().map(|(row, column)| {
            let cost = (column < real_columns).then(|| self.costs.entry(context, row, column));
            let beats_exit = |&cost: &f64| cost - self.exit + (self.remainder)(row, column) < 0.0;
            cost.filter(beats_exit).map_or(Edge::NONE, |cost| Edge { column, cost })
        }))
    }

    /// Each row's pairs under the ceiling, by ascending column, and its further column.
    fn pairs_and_exits(&self, context: Context) -> Result<Vec<List>> {
        let ((rows, columns), ceiling) = (self.costs.shape(), self.ceiling);
        let requests = collect((0..rows).map(|row| ListRequest { row, length: columns, ceiling }))?;
        let mut lists =
            self.costs.list(context, &requests, &filled(0.0, columns)?, Ties::Lowest)?;
        for (List { edges, .. }, column) in lists.iter_mut().zip(columns..) {
            reserve(edges, 1)?;
            edges.push(Edge { column, cost: self.exit });
        }
        Ok(lists)
    }

    /// Gives each listed pair its cost minus all the duals. A result that is small is rounded only
    /// once.
    fn subtract(&self, context: Context, duals: &[Duals], lists: &mut [List]) -> Result<()> {
        let pairs: usize = lists.iter().map(|list| list.edges.len()).sum();
        let context = context.for_work((2 * pairs * (1 + duals.len())) as f64);
        context.for_each(lists.chunks_mut(32).enumerate(), |(): &mut (), (group, lists)| {
            for (row, list) in (32 * group..).zip(lists) {
                for Edge { column, cost } in &mut list.edges {
                    let (mut sum, mut error) = match *column < self.costs.shape().1 {
                        true => (
                            self.costs.entry(context, row, *column),
                            (self.remainder)(row, *column),
                        ),
                        false => (self.exit, 0.0),
                    };
                    for Duals { rows, columns } in duals {
                        let (rounded, lost) = two_sum(sum, -(rows[row] + columns[*column]));
                        // Once the large terms have cancelled, what they hid must lead the sum again.
                        (sum, error) = two_sum(rounded, error + lost);
                    }
                    *cost = sum + error;
                    if !cost.is_finite() {
                        return Err(Error::InputChanged);
                    }
                }
            }
            Ok(())
        })
    }
}

/// Drops the pairs that are too dear for an assignment within `excess` of the best, and returns
/// what it then takes off each column's costs.
///
/// Subtracting a column's price changes no optimum only if that column is sure to be matched. In a
/// rectangle, the optimum has it matched wherever its price is well below zero. So each such column
/// gets its price back as a rebate, but no more than outweighs `excess`, to keep the numbers small.
fn narrow(lists: &mut [List], prices: &[f64], excess: f64) -> Result<Vec<f64>> {
    // A power of two that is at least twice the excess.
    let cap = power_of_two_under(4.0 * excess).max(f64::MIN_POSITIVE);
    let is_rectangle = lists.len() < prices.len();
    let rebates =
        collect(prices.iter().map(|&price| if is_rectangle { cap.min(-price) } else { 0.0 }))?;
    for List { edges, .. } in lists {
        let most = least(edges) + cap;
        edges.retain(|edge| edge.cost <= most);
        edges.iter_mut().for_each(|edge| edge.cost -= rebates[edge.column]);
    }
    Ok(rebates)
}

/// Each row's pairs whose costs are within `slack` of their duals, by ascending column.
fn near_pairs(
    context: Context,
    costs: &impl Costs,
    duals: &Duals,
    slack: f64,
) -> Result<Vec<List>> {
    let highest = duals.columns.iter().copied().fold(0.0, f64::max);
    let prices = collect(duals.columns.iter().map(|price| price - highest))?;
    let request = |(row, dual): (usize, &f64)| ListRequest {
        row,
        length: prices.len(),
        ceiling: dual + highest + slack,
    };
    costs.list(
        context,
        &collect(duals.rows.iter().enumerate().map(request))?,
        &prices,
        Ties::Lowest,
    )
}

/// The duals as multiples of one power of two, with zeros for any further columns.
fn on_grid(duals: &Duals, largest: f64, columns: usize) -> Result<Duals> {
    let step = (power_of_two_under(largest) * GRID).max(f64::from_bits(1));
    let round = |dual: &f64| (dual / step).round() * step;
    Ok(Duals {
        rows: collect(duals.rows.iter().map(round))?,
        columns: collect((0..columns).map(|at| duals.columns.get(at).map_or(0.0, round)))?,
    })
}

/// Knuth's error-free addition: the rounded sum, and what the rounding took off.
#[inline(always)]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let part_of_b = sum - a;
    (sum, (a - (sum - part_of_b)) + (b - part_of_b))
}

/// A bound on how far the total of the `chosen` columns is above the least one.
fn excess(lists: &[List], chosen: &[usize]) -> f64 {
    let of_row = |(List { edges, .. }, &column): (&List, &usize)| {
        let Ok(at) = edges.binary_search_by_key(&column, |edge| edge.column) else {
            return f64::INFINITY;
        };
        let (chosen, least) = (edges[at].cost, least(edges));
        chosen - least + f64::EPSILON * (chosen.abs() + least.abs())
    };
    lists.iter().zip(chosen).map(of_row).sum()
}

fn least(edges: &[Edge]) -> f64 {
    edges.iter().map(|edge| edge.cost).fold(f64::INFINITY, f64::min)
}
