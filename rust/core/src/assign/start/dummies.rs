//! *Dummy* rows or columns of one value, which users add to make a matrix square.
//!
//! A dummy costs the same whatever its partner, so the other lines are solved alone, and the dummies
//! take what is left. Left in, they would make the searches long, and huge ones would need refining.

use super::plateau::pair_leftovers;
use super::probe::sample_ties;
use crate::assign::costs::table::Table;
use crate::assign::costs::{Costs, Edge};
use crate::assign::solution::Solution;
use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{Buffer, filled, reserve};

#[derive(Clone, Copy)]
enum Lines {
    Rows,
    Columns,
}

impl Lines {
    /// The row and the column of an entry `at` some place along a `line`.
    fn place(self, line: usize, at: usize) -> (usize, usize) {
        match self {
            Self::Rows => (line, at),
            Self::Columns => (at, line),
        }
    }
}

/// A copy of the lines that are no dummies, each as a row.
pub(in crate::assign) struct RealLines {
    lines: Lines,
    kept: Vec<usize>,
    values: Buffer<f64>,
}

impl RealLines {
    /// `None` unless so many lines are dummies that a copy pays.
    pub fn of(context: Context, costs: &impl Costs) -> Result<Option<Self>> {
        let (rows, columns) = costs.shape();
        // In a rectangle a dummy column may stay free, so its cost matters.
        let candidates =
            [Lines::Rows].into_iter().chain((rows == columns).then_some(Lines::Columns));
        for lines in candidates {
            let Some(kept) = without_dummies(context, costs, lines)? else { continue };
            context.note(Stage::Dummies);
            let mut values = Buffer::new(kept.len(), columns)?;
            for (&line, out) in kept.iter().zip(values.chunks_mut(columns)) {
                context.check()?;
                for (at, cost) in out.iter_mut().enumerate() {
                    let (row, column) = lines.place(line, at);
                    *cost = costs.entry(context, row, column);
                }
            }
            return Ok(Some(Self { lines, kept, values }));
        }
        Ok(None)
    }

    pub fn table(&self, context: Context) -> Result<Table<'_>> {
        Table::of_copy(context, &self.values, self.kept.len())
    }

    /// The optimum of all the `costs`, from that of the real lines.
    pub fn with_dummies(
        &self,
        context: Context,
        costs: &impl Costs,
        real: Solution,
    ) -> Result<Solution> {
        let mut choices = filled(Edge::NONE, costs.shape().0)?;
        for (&line, edge) in self.kept.iter().zip(real.choices) {
            if edge.is_some() {
                let (row, column) = self.lines.place(line, edge.column);
                choices[row] = Edge { column, ..edge };
            }
        }
        pair_leftovers(context, costs, f64::INFINITY, &mut choices)?;
        Ok(Solution::of(choices))
    }
}

/// Those of the `lines` that are no dummies, if so many are that a copy pays. They may be columns
/// only in a square.
fn without_dummies(
    context: Context,
    costs: &impl Costs,
    lines: Lines,
) -> Result<Option<Vec<usize>>> {
    let ((count, length), minima) = (costs.shape(), costs.minima());
    let is_flat = |line: usize, at: usize| {
        let least = match lines {
            Lines::Rows => minima.rows[line].cost,
            Lines::Columns => minima.columns[line],
        };
        let (row, column) = lines.place(line, at);
        least.is_finite() && costs.entry(context, row, column) == least
    };
    let is_enough =
        |dummies: usize| context.choose(Stage::Dummies, 8 * dummies >= count) && dummies > 0;
    // Two entries rule out nearly every other line.
    let may_be_dummy = |&line: &usize| is_flat(line, 0) && is_flat(line, length - 1);
    if !is_enough((0..count).filter(may_be_dummy).count()) {
        return Ok(None);
    }
    // Solving what lies under a wide plateau takes less time than a copy would (`box_overlap`).
    if sample_ties(context, costs, f64::INFINITY).is_sparse {
        return Ok(None);
    }
    costs.expect_reads(context, count)?;
    let mut kept = Vec::new();
    reserve(&mut kept, count)?;
    for line in 0..count {
        context.check()?;
        kept.extend((!(0..length).all(|at| is_flat(line, at))).then_some(line));
    }
    Ok((is_enough(count - kept.len()) && !kept.is_empty()).then_some(kept))
}
