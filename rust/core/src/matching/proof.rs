//! What is known of the pairs that are not candidates.

use super::allowances::Allowances;
use crate::assign::{Graph, State, raise_prices};
use crate::error::Result;
use crate::reduce::least_slack::pass::Member;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, reserve};

/// No cost is higher. It stands in for the infinite bound of a list that has every allowed partner.
const HIGHEST_COST: f64 = 2.0;

/// Every pair that is not a candidate costs at least its row's limit plus its column's. So an
/// optimum of the candidates whose duals are all within their limits is an optimum of all pairs.
pub(super) struct Limits {
    rows: Vec<f64>,
    pub columns: Vec<f64>,
}

impl Limits {
    /// From the `bounds` of the rows' and the columns' lists of costs. A pair in neither list costs
    /// at least both bounds, and so any weighted mean of them. This takes the mean that proves the
    /// most of `state`.
    pub fn of_bounds(bounds: &[Vec<f64>; 2], state: &State) -> Result<Self> {
        let weighted = |weight: f64| -> Result<_> {
            let side = |side: usize, weight: f64| {
                collect(bounds[side].iter().map(|bound| weight * bound.clamp(0.0, HIGHEST_COST)))
            };
            let mut limits = Self { rows: side(0, weight)?, columns: side(1, 1.0 - weight)? };
            Ok((limits.shift_for(state)?, limits))
        };
        let (rows_only, both) = (weighted(1.0)?, weighted(0.5)?);
        Ok(if rows_only.0 <= both.0 { rows_only.1 } else { both.1 })
    }

    /// Moves one amount from all the columns' limits to all the rows', so that the duals of `state`
    /// exceed the fewest. Returns the share of the rows, plus that of the columns, that still do.
    fn shift_for(&mut self, state: &State) -> Result<f64> {
        // A row needs a shift of at least its excess, and a column allows one of at most its room.
        let rows = self.rows.iter().enumerate().map(|(row, limit)| state.dual(row) - limit);
        let columns = self.columns.iter().zip(&state.prices).map(|(limit, price)| limit - price);
        let (mut needed, mut allowed) = (collect(rows)?, collect(columns)?);
        needed.sort_unstable_by(f64::total_cmp);
        allowed.sort_unstable_by(f64::total_cmp);
        let unproved = |shift: f64| {
            let rows = needed.len() - needed.partition_point(|&need| need <= shift);
            let columns = allowed.partition_point(|&room| room < shift);
            (rows as f64 / needed.len() as f64 + columns as f64 / allowed.len() as f64, shift)
        };
        let choices =
            allowed.iter().step_by(allowed.len().div_ceil(256)).map(|&room| unproved(room));
        let (share, shift) = choices.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are columns");
        self.rows.iter_mut().for_each(|limit| *limit += shift);
        self.columns.iter_mut().for_each(|limit| *limit -= shift);
        Ok(share)
    }

    /// Of the duals that prove `state` the optimum of `graph`, takes some that exceed few limits.
    pub fn fit(&mut self, context: Context, graph: &Graph, state: &mut State) -> Result<()> {
        self.shift_for(state)?;
        raise_prices(context, graph, state, &self.columns)
    }

    /// Proves nothing any more.
    pub fn forget(&mut self) {
        self.rows.fill(f64::NEG_INFINITY);
    }

    pub fn proves_row(&self, allowances: Allowances, state: &State, row: usize) -> bool {
        state.dual(row) <= self.rows[row] + allowances.tolerance(state, row)
    }

    /// The rows and the columns of two passes that look at every pair which `state` might need:
    /// the unproved rows with all columns, and the other rows with the unproved columns. Unless
    /// both are empty, each of their rows must then be [`renew`](Self::renew)ed.
    pub fn unproved(
        &mut self,
        allowances: Allowances,
        state: &State,
    ) -> Result<[[Vec<Member>; 2]; 2]> {
        let (mut open, mut proved) = (Vec::new(), Vec::new());
        for row in 0..self.rows.len() {
            let member = Member::listed(row, state.dual(row));
            let (rows, member) = match self.proves_row(allowances, state, row) {
                true => (&mut proved, Member { ceiling: self.rows[row] - member.dual, ..member }),
                false => (&mut open, member),
            };
            reserve(rows, 1)?;
            rows.push(member);
        }
        let columns =
            state.prices.iter().enumerate().map(|(at, &price)| Member::unlisted(at, price));
        // A price that was raised to its limit may have been rounded past it.
        let is_over = |column: &Member| {
            column.dual > self.columns[column.index] + 4.0 * f64::EPSILON * column.dual.abs()
        };
        let over = collect(columns.clone().filter(is_over))?;
        self.columns.copy_from_slice(&state.prices);
        Ok([[open, collect(columns)?], [proved, over]])
    }

    /// Takes a row's limit from the `bound` of its new list, all of whose partners must become candidates.
    pub fn renew(&mut self, row: &Member, bound: f64) {
        self.rows[row.index] = row.dual + bound.min(HIGHEST_COST);
    }
}
