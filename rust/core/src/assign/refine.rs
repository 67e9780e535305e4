//! Iterative refinement, for an assignment in which a few huge costs hide all the others.
//!
//! Once a price is near 3.4e38, adding a cost of 37 to it changes nothing, so the solver's answer
//! is right only for the huge costs. But subtracting the duals from the costs does not change which
//! assignment is best, and it leaves small numbers wherever a pair could be in that assignment. So
//! the duals are subtracted without rounding, and the problem is solved again. Each round gains
//! about 40 bits.

use ndarray::ArrayView2;

use super::costs::{Costs, Edge};
use super::table::Table;
use super::warm_start::power_of_two_under;
use super::{Duals, Solution, optimal};
use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{Buffer, collect, filled, reserve};

/// Prices up to this many times a cost leave it 32 of its bits, which needs no refinement.
pub(crate) const HARMLESS_RATIO: f64 = (1 << 20) as f64;
/// Duals are rounded to this share of the largest, so that sums of them are exact.
const GRID: f64 = 1.0 / (1u64 << 44) as f64;

/// The optimal assignment of floating-point costs. It has no duals if it had to be refined.
pub(crate) fn solve_floats(context: Context, table: &Table) -> Result<Solution> {
    let solution = super::solve(context, table, super::Method::Optimal)?;
    if largest_number(&solution) <= HARMLESS_RATIO * table.smallest()
        || table.are_row_minima(&solution.choices)
    {
        return Ok(solution);
    }
    let typical = typical_cost(table, &solution.choices)?;
    refine(context.without_progress(), table, &|_, _| 0.0, typical, solution)
}

/// The optimal assignment of integer costs. `table` holds them rounded to `f64`, and `remainder`
/// gives what the rounding took off the cost at a row and column.
pub(crate) fn solve_integers(
    context: Context,
    table: &Table,
    remainder: &(dyn Fn(usize, usize) -> f64 + Sync),
) -> Result<Solution> {
    let solution = super::solve(context, table, super::Method::Optimal)?;
    // With 32 bits of this, the errors are far below 1, the least difference between two totals.
    refine(context.without_progress(), table, remainder, HARMLESS_RATIO, solution)
}

/// The size of the largest dual or chosen cost, which sets that of the solver's rounding errors.
fn largest_number(solution: &Solution) -> f64 {
    let duals = solution.duals.iter().flat_map(|duals| duals.rows.iter().chain(&duals.columns));
    let costs = solution.choices.iter().map(|edge| &edge.cost);
    duals.chain(costs).fold(0.0, |largest, value| largest.max(value.abs()))
}

/// The median size of the distinct chosen costs. A placeholder for NaN thus counts only once,
/// however many rows have it, and not at all if it fills most of a row or a column.
fn typical_cost(table: &Table, choices: &[Edge]) -> Result<f64> {
    let is_telling = |(_, edge): &(usize, &Edge)| edge.is_some() && edge.cost != 0.0;
    let mut chosen = collect(choices.iter().enumerate().filter(is_telling))?;
    chosen.sort_unstable_by(|a, b| a.1.cost.abs().total_cmp(&b.1.cost.abs()));
    chosen.dedup_by_key(|(_, edge)| edge.cost.abs());
    let (rows, columns) = table.shape();
    chosen.retain(|&(row, edge)| {
        let differs = |row, column| table.stored_row(row).edge(column).cost != edge.cost;
        (0..columns).filter(|&at| differs(row, at)).nth(columns / 4).is_some()
            && (0..rows).filter(|&at| differs(at, edge.column)).nth(rows / 4).is_some()
    });
    // The smallest cost of all counts as one more, in case every ordinary row has chosen a zero.
    let middle = (chosen.len() / 2).checked_sub(1);
    Ok(middle.map_or(table.smallest(), |at| chosen[at].1.cost.abs()))
}

/// Solves again until the rounding errors are small beside a `typical` cost.
fn refine(
    context: Context,
    table: &Table,
    remainder: &(dyn Fn(usize, usize) -> f64 + Sync),
    typical: f64,
    mut solution: Solution,
) -> Result<Solution> {
    let mut largest = largest_number(&solution);
    if largest <= HARMLESS_RATIO * typical {
        return Ok(solution);
    }
    context.note(Stage::Refined);
    let (rows, real_columns) = table.shape();
    // Where rows may stay unmatched, each gets a further column that stands for doing so.
    let columns = real_columns + if table.unmatched_cost().is_finite() { rows } else { 0 };
    let unmatched = solution.choices.iter_mut().filter(|edge| !edge.is_some());
    unmatched.zip(real_columns..).for_each(|(edge, column)| edge.column = column);

    let mut reduced = Buffer::new(rows, columns)?;
    let mut subtracted = Vec::new();
    while largest > HARMLESS_RATIO * typical {
        let duals = solution.duals.take().expect("the optimal method gives duals");
        reserve(&mut subtracted, 2)?;
        subtracted.push(on_grid(&duals, largest, columns)?);
        subtract(context, table, remainder, &subtracted, &mut reduced)?;
        let excess = excess(&reduced, &solution.choices);
        if excess <= HARMLESS_RATIO * typical * f64::EPSILON {
            break;
        }

        // A pair that is this much dearer than its row's best is in no optimal assignment.
        let cap = power_of_two_under(4.0 * excess).max(f64::MIN_POSITIVE);
        // In a rectangle, a column's dual is also what it costs to leave that column free. This
        // part of it goes back into the costs: the cap is enough to keep the column in use.
        let prices = subtracted.last().expect("it was just added").columns.iter();
        let rebates = collect(prices.map(|&v| if rows < columns { cap.min(-v) } else { 0.0 }))?;
        for row in reduced.chunks_mut(columns) {
            context.check()?;
            let most = least(row) + cap;
            row.iter_mut().zip(&rebates).for_each(|(cost, less)| *cost = cost.min(most) - less);
        }
        subtracted.push(Duals { rows: filled(0.0, rows)?, columns: rebates });

        let view = ArrayView2::from_shape((rows, columns), &reduced).expect("the sizes agree");
        solution = optimal::solve(context, &Table::new(context, view, 1.0, false)?)?;
        let before = std::mem::replace(&mut largest, largest_number(&solution));
        if largest >= before {
            // Only subnormal numbers stop shrinking, and sums of those are exact.
            break;
        }
    }
    let original = |(row, edge): (usize, &Edge)| match edge.column {
        column if column < real_columns => table.stored_row(row).edge(column),
        _ => Edge::NONE,
    };
    Ok(Solution {
        choices: collect(solution.choices.iter().enumerate().map(original))?,
        duals: None,
    })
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

/// Fills `out` with the costs minus all the duals. A result that is small is rounded only once.
fn subtract(
    context: Context,
    table: &Table,
    remainder: &(dyn Fn(usize, usize) -> f64 + Sync),
    duals: &[Duals],
    out: &mut [f64],
) -> Result<()> {
    let columns = duals[0].columns.len();
    let context = context.for_work((out.len() * (1 + duals.len())) as f64);
    context.for_each(
        out.chunks_mut(columns).enumerate(),
        |errors: &mut Buffer<f64>, (row, sums)| {
            let (costs, errors) = (table.stored_row(row), errors.reuse(columns)?);
            sums.fill(table.unmatched_cost());
            errors.fill(0.0);
            for column in 0..costs.values.len() {
                (sums[column], errors[column]) = (costs.edge(column).cost, remainder(row, column));
            }
            for Duals { rows, columns } in duals {
                for ((sum, error), price) in sums.iter_mut().zip(&mut *errors).zip(columns) {
                    let (rounded, lost) = two_sum(*sum, -(rows[row] + price));
                    // Once the large terms have cancelled, what they hid must lead the sum again.
                    (*sum, *error) = two_sum(rounded, *error + lost);
                }
            }
            for (sum, error) in sums.iter_mut().zip(errors) {
                // The sums have made a NaN of a forbidden pair's infinity.
                *sum = if sum.is_nan() { f64::INFINITY } else { *sum + *error };
            }
            Ok(())
        },
    )
}

/// Knuth's error-free addition: the rounded sum, and what the rounding took off.
#[inline(always)]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let part_of_b = sum - a;
    (sum, (a - (sum - part_of_b)) + (b - part_of_b))
}

/// A bound on how far the total of `choices` is above the least one.
fn excess(reduced: &[f64], choices: &[Edge]) -> f64 {
    let rows = reduced.chunks(reduced.len() / choices.len()).zip(choices);
    let of_row = |(row, edge): (&[f64], &Edge)| {
        let (chosen, least) = (row[edge.column], least(row));
        chosen - least + f64::EPSILON * (chosen.abs() + least.abs())
    };
    rows.map(of_row).sum()
}

fn least(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::INFINITY, f64::min)
}
