//! Where a matching gets its costs: from this process, or from workers that hold the components.
//!
//! Rows and columns are numbered among the live components here.

use crate::assign::{Edge, Minima};
use crate::error::Result;
use crate::product::multiply::Advice;
use crate::product::screen::precision::Precision;
use crate::reduce::best::{Best, Bests};
use crate::reduce::cost::matrix::CostMatrix;
use crate::reduce::cost::objective::Reported;
use crate::reduce::cost::rule::Rule;
use crate::reduce::least_slack::pass::{Pass, Shortlists};
use crate::runtime::context::Context;
use crate::runtime::memory::collect;

/// What a matching by passes needs.
pub(crate) trait Source: Sync {
    fn shape(&self) -> (usize, usize);

    fn advice(&self) -> Advice;

    /// The precisions in which these costs can be screened, and in which that saves time, coarsest
    /// first.
    fn screens(&self) -> &[Precision];

    /// Each row's and each column's cheapest partner, if those are quicker to find than lists are.
    fn minima(&self, context: Context) -> Result<Option<Minima>>;

    /// The finished lists of a pass.
    fn list(&self, context: Context, pass: &Pass) -> Result<Shortlists>;

    /// The exact costs of these pairs, which are quickest in the order of their rows.
    fn costs(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<f64>>;
}

/// What a whole call needs besides.
pub(crate) trait WholeSource: Source {
    /// The length of each row and each column, as a share of the longest. Costs must be distances.
    fn sizes(&self) -> Result<[Vec<f64>; 2]>;

    /// All the costs.
    fn matrix(&self, context: Context) -> Result<CostMatrix>;

    /// What the result says of these pairs.
    fn reported(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<Reported>>;
}

/// The minima of costs that ignore magnitudes, from the best partners of these live rows and columns.
pub(crate) fn minima_of(
    rule: Rule,
    bests: &Bests,
    [rows, columns]: [&[usize]; 2],
) -> Result<Minima> {
    let cheapest = |&row: &usize| {
        let Best { partner, gap } = bests.rows[row];
        if !bests.rows[row].is_some() || rule.largest_gap().is_some_and(|largest| gap > largest) {
            return Edge::NONE;
        }
        Edge { column: columns.partition_point(|&at| at < partner), cost: gap }
    };
    Ok(Minima {
        rows: collect(rows.iter().map(cheapest))?,
        columns: collect(columns.iter().map(|&column| bests.columns[column].gap))?,
    })
}
