//! Costs that stand for "no pair", which are taken out of a matrix before it is solved.
//!
//! Users add *dummy* rows or columns of one value to make a matrix square, and give one huge cost to
//! all the pairs that are out of reach. Left in, either would make the prices huge, and the result
//! would need refining.

use ndarray::ArrayView2;

use super::costs::{Costs, Edge};
use super::table::{Table, outweighing};
use super::{HARMLESS_RATIO, Solution, plan, plateau, solve_floats};
use crate::error::Result;
use crate::input::Real;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{Buffer, filled, reserve};

/// The optimal assignment of all the rows of `table`.
pub(crate) fn solve_table(context: Context, table: &Table<impl Real>) -> Result<Solution> {
    let (rows, columns) = table.shape();
    let probe = plan::probe(context, table, f64::INFINITY);
    let solve = || {
        if let Some(level) = probe.plateau
            && let Some(solution) = with_lower_plateau(context, table, level)?
        {
            return Ok(solution);
        }
        solve_floats(context, table, f64::INFINITY, table.smallest())
    };
    if probe.is_sparse {
        // Solving what lies under the plateau takes less time than a copy would (`box_overlap`).
        return solve();
    }
    let minima = table.minima();
    let entry = |row, column| table.entry(context, row, column);
    let mut kept = without_dummies(context, rows, columns, |row| minima.rows[row].cost, entry)?;
    // In a rectangle a dummy column may stay free, so its cost matters.
    let by_columns = kept.is_none() && rows == columns;
    if by_columns {
        let least = |column| minima.columns[column];
        kept = without_dummies(context, columns, rows, least, |column, row| entry(row, column))?;
    }
    let Some(kept) = kept else { return solve() };
    // A dummy costs the same whatever its partner, so the dummies take what the others leave.
    context.note(Stage::Dummies);
    let place = |at: usize, other| if by_columns { (other, kept[at]) } else { (kept[at], other) };
    let mut values = Buffer::<f64>::new(kept.len(), columns)?;
    for (at, line) in values.chunks_mut(columns).enumerate() {
        context.check()?;
        for (other, cost) in line.iter_mut().enumerate() {
            let (row, column) = place(at, other);
            *cost = entry(row, column);
        }
    }
    let view = ArrayView2::from_shape((kept.len(), columns), &values).expect("the sizes agree");
    let rest = solve_table(context, &Table::of_copy(context, view)?)?;

    let mut choices = filled(Edge::NONE, rows)?;
    for (at, edge) in rest.choices.into_iter().enumerate() {
        let (row, column) = place(at, edge.column);
        choices[row] = Edge { column, ..edge };
    }
    plateau::pair_leftovers(context, table, f64::INFINITY, &mut choices)?;
    Ok(Solution::of(choices))
}

/// If the plateau at `level` is huge, solves by letting rows stay unmatched at a far lower cost.
fn with_lower_plateau(
    context: Context,
    table: &Table<impl Real>,
    level: f64,
) -> Result<Option<Solution>> {
    if level < table.largest() || level <= HARMLESS_RATIO * table.smallest() {
        return Ok(None);
    }
    let exit = outweighing(table.shape().0, table.largest_under(context, level)?).min(level);
    context.note(Stage::Plateau);
    let mut choices = solve_floats(context, table, exit, table.smallest())?.choices;
    let is_complete = plateau::pair_leftovers(context, table, level, &mut choices)?;
    Ok(is_complete.then(|| Solution::of(choices)))
}

/// Those of `count` lines of this `length` that are no dummies, if so many are that a copy pays.
fn without_dummies(
    context: Context,
    count: usize,
    length: usize,
    least: impl Fn(usize) -> f64,
    entry: impl Fn(usize, usize) -> f64,
) -> Result<Option<Vec<usize>>> {
    let is_flat =
        |line: usize, at: usize| entry(line, at) == least(line) && least(line).is_finite();
    let is_enough =
        |dummies: usize| context.choose(Stage::Dummies, 8 * dummies >= count) && dummies > 0;
    // Two entries rule out nearly every other line.
    let may_be_dummy = |&line: &usize| is_flat(line, 0) && is_flat(line, length - 1);
    if !is_enough((0..count).filter(may_be_dummy).count()) {
        return Ok(None);
    }
    let mut kept = Vec::new();
    reserve(&mut kept, count)?;
    for line in 0..count {
        context.check()?;
        kept.extend((!(0..length).all(|at| is_flat(line, at))).then_some(line));
    }
    Ok((is_enough(count - kept.len()) && !kept.is_empty()).then_some(kept))
}
