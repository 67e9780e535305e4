//! Starting prices from a smaller problem: a quarter of the rows against a quarter of the columns.
//!
//! When one cloud of points must move onto another, all rows want the same few columns, and the
//! optimal prices are far from the columns' minima. But they hardly depend on how many points the
//! clouds have, so a sample finds them nearly.

use std::array::from_fn;

use ndarray::ArrayView2;

use super::costs::Costs;
use super::optimal;
use super::table::Table;
use crate::error::{Error, Result};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{Buffer, collect, filled, reserve};

/// One row, and one column, stands for this many.
const STRATUM: usize = 4;
/// The costs by which alike rows, or alike columns, are recognised.
const FEATURES: usize = 8;

/// `None` if forbidden pairs leave the sample without an assignment.
pub(super) fn prices(context: Context, costs: &impl Costs) -> Result<Option<Vec<f64>>> {
    context.note(Stage::SampledPrices);
    let [rows, columns] = choose(context, costs)?;
    let (shape, size) = ((rows.len(), columns.len()), costs.shape().1);
    let mut values = Buffer::<f64>::new(shape.0, shape.1)?;
    let jobs = values.chunks_mut(shape.1).zip(&rows);
    context.for_work(0.5 * (shape.0 * size) as f64).for_each(jobs, |buffer, (out, &row)| {
        let row = costs.row(context, row, buffer)?;
        out.iter_mut().zip(&columns).for_each(|(out, &column)| *out = row.edge(column).cost);
        Ok(())
    })?;
    let view = ArrayView2::from_shape(shape, &values).expect("the sizes agree");
    let duals = match optimal::solve(context, &Table::of_copy(context, view)?, f64::INFINITY) {
        Err(Error::Infeasible) => return Ok(None),
        solution => solution?.duals.expect("the optimal method gives duals"),
    };
    // The duals of a square can shift by any amount. This gives its dearest column the price zero.
    let shift = duals.columns.iter().copied().fold(f64::MIN, f64::max);

    // Each column gets the highest price at which no sampled row would rather have it. Where some
    // columns stay free, that is at most zero.
    let highest = if costs.shape().0 < size { 0.0 } else { f64::INFINITY };
    let (mut prices, mut buffer) = (filled(highest, size)?, Vec::new());
    for (&row, dual) in rows.iter().zip(duals.rows) {
        context.check()?;
        costs.row(context, row, &mut buffer)?.lower(context.backend, &mut prices, dual + shift);
    }
    Ok(prices.iter().all(|price| price.is_finite()).then_some(prices))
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
