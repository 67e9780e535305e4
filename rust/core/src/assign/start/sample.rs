//! Starting prices from a smaller problem: a quarter of the rows against a quarter of the columns.
//!
//! When one cloud of points must move onto another, all rows want the same few columns, and the
//! optimal prices are far from the columns' minima. But they hardly depend on how many points the
//! clouds have, so a sample finds them nearly.

use std::array::from_fn;

use crate::assign::costs::padded::Padded;
use crate::assign::costs::table::Table;
use crate::assign::costs::{Costs, Edge};
use crate::assign::paths::{Paths, Start};
use crate::assign::solution::Duals;
use crate::assign::state::{NO_ROW, State};
use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{Buffer, collect, filled, reserve};

/// One row, and one column, stands for this many.
const STRATUM: usize = 4;
/// The costs by which alike rows, or alike columns, are recognised.
const FEATURES: usize = 8;

pub(in crate::assign) struct Sample {
    /// The sampled rows of the whole problem.
    rows: Vec<usize>,
    /// Their costs in the sampled columns.
    values: Buffer<f64>,
}

impl Sample {
    pub fn draw(context: Context, costs: &impl Costs) -> Result<Self> {
        context.note(Stage::SampledPrices);
        let [rows, columns] = choose(context, costs)?;
        let mut values = Buffer::new(rows.len(), columns.len())?;
        let jobs = values.chunks_mut(columns.len()).zip(&rows);
        let context = context.for_work(0.5 * (rows.len() * costs.shape().1) as f64);
        context.for_each(jobs, |buffer, (out, &row): (&mut [f64], _)| {
            let row = costs.row(context, row, buffer)?;
            out.iter_mut().zip(&columns).for_each(|(out, &column)| *out = row.edge(column).cost);
            Ok(())
        })?;
        Ok(Self { rows, values })
    }

    pub fn table(&self, context: Context) -> Result<Table<'_>> {
        Table::of_copy(context, &self.values, self.rows.len())
    }

    /// The optimum of all the `costs`, from the sample's `duals`; `None` if those will not do.
    pub fn extend(
        self,
        context: Context,
        costs: &impl Costs,
        duals: Duals,
    ) -> Result<Option<State>> {
        let Some(prices) = self.prices(context.without_progress(), costs, duals)? else {
            return Ok(None);
        };
        let largest_at_start = largest_size(&prices);
        let state = State::new(costs.shape().0, prices)?;
        let mut state = Paths::solve(context.phase(0.0, 0.9), costs, state, Start::Sampled)?;
        let largest = largest_at_start.max(largest_size(&state.prices));
        if !state.fills_columns() {
            state = free_the_right_columns(context.phase(0.9, 1.0), costs, state)?;
        }
        // A sample may have needed far dearer pairs than the whole does. Its prices would then have
        // hidden the costs that matter in their rounding errors, even if they have since fallen.
        let total: f64 = state.choices.iter().map(|edge| edge.cost.abs()).sum();
        Ok((largest <= 4.0 * total).then_some(state))
    }

    /// For each column, the highest price at which no sampled row would rather have it. `None` if
    /// one is forbidden to them all.
    fn prices(
        self,
        context: Context,
        costs: &impl Costs,
        duals: Duals,
    ) -> Result<Option<Vec<f64>>> {
        let (rows, columns) = costs.shape();
        // The duals of a square can shift by any amount. This gives its dearest column the price zero.
        let shift = duals.columns.iter().copied().fold(f64::MIN, f64::max);
        // Where some columns stay free, no price is above zero.
        let highest = if rows < columns { 0.0 } else { f64::INFINITY };
        let (mut prices, mut buffer) = (filled(highest, columns)?, Vec::new());
        for (&row, dual) in self.rows.iter().zip(duals.rows) {
            context.check()?;
            costs.row(context, row, &mut buffer)?.lower(context.backend, &mut prices, dual + shift);
        }
        Ok(prices.iter().all(|price| price.is_finite()).then_some(prices))
    }
}

fn largest_size(prices: &[f64]) -> f64 {
    prices.iter().fold(0.0, |largest, price| largest.max(price.abs()))
}

/// The optimum of a rectangle leaves only columns of the highest price free, and that is zero. For
/// each other free column, this adds a row of zeros, whose path frees the right column instead.
fn free_the_right_columns(context: Context, costs: &impl Costs, mut state: State) -> Result<State> {
    let mut rows = state.prices.len();
    for (price, &owner) in state.prices.iter_mut().zip(&state.owners) {
        if owner == NO_ROW && *price == 0.0 {
            // It is rightly free. This price puts it out of every path's reach, until `unpad`.
            (*price, rows) = (f64::NEG_INFINITY, rows - 1);
        }
    }
    let padded = Padded::new(context, costs, rows)?;
    reserve(&mut state.choices, rows - costs.shape().0)?;
    state.choices.resize(rows, Edge::NONE);
    Ok(padded.unpad(Paths::solve(context, &padded, state, Start::Sampled)?))
}

/// The sampled rows and columns, both ascending.
fn choose(context: Context, costs: &impl Costs) -> Result<[Vec<usize>; 2]> {
    let ((rows, columns), mut rng) = (costs.shape(), fastrand::Rng::with_seed(0));
    let pivots: [(usize, usize); FEATURES] = from_fn(|_| (rng.usize(..rows), rng.usize(..columns)));
    let of_row = |row| (row, pivots.map(|(_, column)| costs.entry(context, row, column)));
    let of_column = |column| (column, pivots.map(|(row, _)| costs.entry(context, row, column)));
    let (mut rows, mut columns) =
        (collect((0..rows).map(of_row))?, collect((0..columns).map(of_column))?);
    let mut chosen = [Vec::new(), Vec::new()];
    for (items, chosen) in [&mut rows, &mut columns].into_iter().zip(&mut chosen) {
        reserve(chosen, items.len().div_ceil(STRATUM))?;
        stratify(items, &mut rng, chosen);
        chosen.sort_unstable();
    }
    Ok(chosen)
}

/// Splits `items` in halves, as a k-d tree does, and takes one from each leaf. A random sample
/// would be denser in some places by chance, and long paths would have to make up for that.
fn stratify(
    items: &mut [(usize, [f64; FEATURES])],
    rng: &mut fastrand::Rng,
    chosen: &mut Vec<usize>,
) {
    // Adding a constant to a row changes no assignment, so only differences of its costs count.
    let coordinate =
        |features: &[f64; FEATURES], axis: usize| features[axis] - features[(axis + 1) % FEATURES];
    let width = |axis: usize| {
        let values = items.iter().step_by(items.len().div_ceil(16));
        let values = values.map(|(_, features)| coordinate(features, axis));
        let (least, most) = values.fold((f64::MAX, f64::MIN), |(a, b), x| (a.min(x), b.max(x)));
        most - least
    };
    let widths: [f64; FEATURES] = from_fn(width);
    let axis = (0..FEATURES).max_by(|&a, &b| widths[a].total_cmp(&widths[b])).unwrap_or(0);
    let is_leaf = items.len() <= STRATUM;
    let middle = if is_leaf {
        (items.len() - rng.usize(..2)) / 2
    } else {
        (items.len() / 2).next_multiple_of(STRATUM)
    };
    items.select_nth_unstable_by(middle, |(_, a), (_, b)| {
        coordinate(a, axis).total_cmp(&coordinate(b, axis))
    });
    if is_leaf {
        return chosen.push(items[middle].0);
    }
    let (lower, upper) = items.split_at_mut(middle);
    stratify(lower, rng, chosen);
    stratify(upper, rng, chosen);
}
