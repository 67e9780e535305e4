//! *Dummy* rows or columns of one value, which users add to make a matrix square.
//!
//! A dummy costs the same whatever its partner, so the other lines are solved alone, and the dummies
//! take what is left. Left in, they would make the searches long, and huge ones would need refining.
//! A line with no cost under the exit is a dummy too, as each of its pairs is as good as none.

use super::plateau::pair_stored_leftovers;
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
    pub fn of(context: Context, costs: &impl Costs, exit: f64) -> Result<Option<Self>> {
        let (rows, columns) = costs.shape();
        // In a rectangle a dummy column may stay free, so its cost matters.
        let candidates =
            [Lines::Rows].into_iter().chain((rows == columns).then_some(Lines::Columns));
        for lines in candidates {
            let Some(kept) = without_dummies(context, costs, exit, lines)? else { continue };
            context.note(Stage::Dummies);
            let mut values = Buffer::new(kept.len(), columns)?;
            let mut buffer = Vec::new();
            for (&line, out) in kept.iter().zip(values.chunks_mut(columns)) {
                context.check()?;
                match lines {
                    Lines::Rows => {
                        costs.row(context, line, &mut buffer)?.copy_to(context.backend, out)
                    }
                    Lines::Columns => {
                        for (row, cost) in out.iter_mut().enumerate() {
                            *cost = costs.entry(context, row, line);
                        }
                    }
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
        exit: f64,
        real: Solution,
    ) -> Result<Solution> {
        let mut choices = filled(Edge::NONE, costs.shape().0)?;
        for (&line, edge) in self.kept.iter().zip(real.choices) {
            if edge.is_some() {
                let (row, column) = self.lines.place(line, edge.column);
                choices[row] = Edge { column, ..edge };
            }
        }
        pair_stored_leftovers(context, costs, exit.next_down(), &mut choices)?;
        Ok(Solution::of(choices))
    }
}

/// Those of the `lines` that are no dummies, if so many are that a copy pays. They may be columns
/// only in a square.
fn without_dummies(
    context: Context,
    costs: &impl Costs,
    exit: f64,
    lines: Lines,
) -> Result<Option<Vec<usize>>> {
    let ((count, length), minima) = (costs.shape(), costs.minima());
    let least = |line: usize| match lines {
        Lines::Rows => minima.rows[line].cost,
        Lines::Columns => minima.columns[line],
    };
    let is_useless = |line: usize| least(line) >= exit && exit < f64::INFINITY;
    let is_flat = |line: usize, at: usize| {
        let (row, column) = lines.place(line, at);
        least(line).is_finite() && costs.entry(context, row, column) == least(line)
    };
    let is_enough =
        |dummies: usize| context.choose(Stage::Dummies, 8 * dummies >= count) && dummies > 0;
    // Two entries rule out nearly every other line.
    let may_be_dummy =
        |line: usize| is_useless(line) || is_flat(line, 0) && is_flat(line, length - 1);
    if !is_enough((0..count).filter(|&line| may_be_dummy(line)).count()) {
        return Ok(None);
    }
    // Solving what lies under a wide plateau takes less time than a copy would (`box_overlap`).
    if !context.choose(Stage::Dummies, !sample_ties(context, costs, exit).is_sparse) {
        return Ok(None);
    }
    costs.expect_reads(context, count)?;
    let (mut kept, mut buffer, zeros) = (Vec::new(), Vec::new(), filled(0.0, length)?);
    reserve(&mut kept, count)?;
    for line in 0..count {
        context.check()?;
        let is_dummy = match lines {
            _ if is_useless(line) => true,
            _ if !may_be_dummy(line) => false,
            Lines::Rows => {
                let row = costs.row(context, line, &mut buffer)?;
                row.count_within(context.backend, &zeros, least(line)) as usize == length
            }
            Lines::Columns => (0..length).all(|at| is_flat(line, at)),
        };
        if !is_dummy {
            kept.push(line);
        }
    }
    Ok((is_enough(count - kept.len()) && !kept.is_empty()).then_some(kept))
}
