//! Assignment: each row takes a column of its own, at the least total cost.
//!
//! The solvers see costs only through [`Costs`], so a dense matrix and a sparse one share them.
//! [`optimal`] is the place to start reading.
//!
//! A dense matrix is read where it lies, as a copy would double its memory. A Python caller's other
//! threads can then write to it after it has been checked. The answer may be anything, but no
//! solver may panic or run for ever. So a cost is checked again wherever it is kept, a loop that
//! relies on the costs to end has a bound of its own, and either fails with `Error::InputChanged`.

mod auction;
mod bidding;
mod costs;
mod feasible;
mod graph;
mod greedy;
mod highest;
mod list_search;
mod lists;
mod optimal;
mod padded;
mod paths;
mod placeholders;
mod plan;
mod plateau;
mod refine;
mod restart;
mod resume;
mod row;
mod row_search;
mod sample;
mod scaling;
mod state;
mod stored;
mod survey;
mod sweep;
mod table;
#[cfg(test)]
mod tests;
mod ties;
mod tiny;

pub(crate) use costs::{Costs, Edge, Minima, Ties};
pub(crate) use feasible::leftovers;
pub(crate) use graph::Graph;
pub(crate) use highest::raise_prices;
pub(crate) use list_search::{from_ordered_bits, ordered_bits};
pub(crate) use optimal::Duals;
pub(crate) use placeholders::solve_table;
pub(crate) use refine::{HARMLESS_RATIO, solve_floats, solve_integers};
pub(crate) use resume::resume;
pub(crate) use state::State;
pub(crate) use sweep::sweep;
pub(crate) use table::Table;
pub(crate) use tiny::solve_tiny;

use crate::error::Result;
use crate::runtime::context::Context;
use crate::runtime::memory::collect;

/// A way to pair rows with columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// The best total, by Jonker and Volgenant's shortest augmenting paths.
    #[default]
    Optimal,
    /// Columns from left to right, each taking its best free row.
    Greedy,
    /// Columns from right to left, each taking its best free row.
    GreedyReverse,
    /// The best remaining pair first.
    GreedyGlobal,
    /// Each column takes its best row, so rows may repeat.
    ColumnMax,
    /// Bertsekas's auction: within `1e-6 n (max - min)` of the best total.
    Auction,
}

impl Method {
    /// How many pairs it picks in a matrix of this shape with no forbidden pair.
    ///
    /// ```
    /// assert_eq!(corrindex::Method::Optimal.pair_count((2, 5)), 2);
    /// assert_eq!(corrindex::Method::ColumnMax.pair_count((2, 5)), 5);
    /// ```
    pub fn pair_count(self, (rows, columns): (usize, usize)) -> usize {
        if self == Self::ColumnMax && rows > 0 { columns } else { rows.min(columns) }
    }

    /// Whether to solve the transpose of a matrix of this shape: the solvers' rows choose.
    pub(crate) fn transposes(self, (rows, columns): (usize, usize)) -> bool {
        match self {
            Self::Optimal | Self::Auction => rows > columns,
            Self::Greedy | Self::GreedyReverse | Self::ColumnMax => true,
            Self::GreedyGlobal => false,
        }
    }
}

/// Each row's column, if it has one, and for the optimal method the proof.
pub(crate) struct Solution {
    pub choices: Vec<Edge>,
    pub duals: Option<Duals>,
    /// If the duals would also prove the optimum where rows may stay unmatched at some cost, and
    /// the pairs of that cost were made only afterwards, that cost.
    plateau: Option<f64>,
}

impl Solution {
    pub fn of(choices: Vec<Edge>) -> Self {
        Self { choices, duals: None, plateau: None }
    }

    /// `(row, column)` in ascending order, for the matrix or, if it was `transposed`, for the
    /// original.
    pub fn pairs(&self, transposed: bool) -> Result<Vec<(usize, usize)>> {
        let taken = self.choices.iter().enumerate().filter(|(_, edge)| edge.is_some());
        let orient = |(row, edge): (usize, &Edge)| {
            if transposed { (edge.column, row) } else { (row, edge.column) }
        };
        let mut pairs = collect(taken.map(orient))?;
        if transposed {
            pairs.sort_unstable();
        }
        Ok(pairs)
    }
}

/// `costs` must be oriented as [`Method::transposes`] says. A row pays `exit` to take no column, and
/// does so on a tie. If that is infinite, it must take one.
pub(crate) fn solve(
    context: Context,
    costs: &impl Costs,
    method: Method,
    exit: f64,
) -> Result<Solution> {
    let rows = costs.shape().0;
    let choices = match method {
        Method::Optimal => return optimal::solve(context, costs, exit),
        _ if rows == 0 || costs.shape().1 == 0 => Vec::new(),
        Method::Greedy => greedy::sweep(context, costs, &collect(0..rows)?)?,
        Method::GreedyReverse => greedy::sweep(context, costs, &collect((0..rows).rev())?)?,
        Method::GreedyGlobal => greedy::cheapest_first(context, costs)?,
        Method::ColumnMax => collect(costs.minima().rows.iter().copied())?,
        Method::Auction => auction::solve(context, costs, exit)?,
    };
    Ok(Solution::of(choices))
}
