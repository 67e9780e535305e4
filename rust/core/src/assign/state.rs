//! A partial assignment, and the prices that prove it the cheapest for its rows.

use super::costs::{Edge, Minima};
use super::floats::power_of_two_under;
use super::solution::{Duals, Solution};
use crate::error::{Error, Result};
use crate::runtime::memory::{collect, filled};

pub(super) const NO_ROW: usize = usize::MAX;

/// Every matched row has a column of the least reduced cost. Unless all columns will be matched,
/// free columns keep the highest price, zero.
pub(crate) struct State {
    pub prices: Vec<f64>,
    /// For each column.
    pub owners: Vec<usize>,
    /// For each row.
    pub choices: Vec<Edge>,
    /// What a row pays to take no column; infinite if it must take one.
    pub exit: f64,
}

impl State {
    pub fn new(rows: usize, prices: Vec<f64>) -> Result<Self> {
        Ok(Self {
            owners: filled(NO_ROW, prices.len())?,
            choices: filled(Edge::NONE, rows)?,
            prices,
            exit: f64::INFINITY,
        })
    }

    /// With prices of zero.
    pub fn unpriced((rows, columns): (usize, usize), exit: f64) -> Result<Self> {
        Ok(Self { exit, ..Self::new(rows, filled(0.0, columns)?)? })
    }

    /// With those of the `choices` that have a column. The other rows are free.
    pub fn of_choices(choices: &[Edge], prices: Vec<f64>) -> Result<Self> {
        let mut state = Self::new(choices.len(), prices)?;
        for (row, &edge) in choices.iter().enumerate().filter(|(_, edge)| edge.is_some()) {
            state.take(row, edge);
        }
        Ok(state)
    }

    /// Whether every column must be matched.
    pub fn fills_columns(&self) -> bool {
        self.choices.len() == self.prices.len() && self.exit == f64::INFINITY
    }

    /// Gives each row its cheapest column, if that is free and `is_tight`. Returns how many are done.
    pub fn take_minima(&mut self, minima: &Minima, is_tight: impl Fn(Edge) -> bool) -> usize {
        let mut done = 0;
        for (row, &edge) in minima.rows.iter().enumerate() {
            if self.exit <= edge.cost && self.exit < f64::INFINITY {
                self.choices[row].cost = self.exit;
            } else if edge.is_some() && self.owners[edge.column] == NO_ROW && is_tight(edge) {
                self.take(row, edge);
            } else {
                continue;
            }
            done += 1;
        }
        done
    }

    /// The most that one bid may lower a price: a modest multiple of a typical cost in the
    /// assignment, so that the prices' rounding errors stay below those of the total.
    pub fn largest_step(&self) -> f64 {
        let taken = self.choices.iter().filter(|edge| edge.is_some());
        let total: f64 = taken.clone().map(|edge| edge.cost.abs()).sum();
        power_of_two_under(16.0 * total / taken.count().max(1) as f64)
    }

    /// Every row must be done.
    pub fn into_solution(mut self) -> Result<Solution> {
        // Rounding can make a path prefer a pair that is no better than taking none.
        for edge in self.choices.iter_mut().filter(|edge| edge.cost >= self.exit) {
            *edge = Edge { cost: self.exit, ..Edge::NONE };
        }
        let rows = collect((0..self.choices.len()).map(|row| self.dual(row)))?;
        let duals = Duals { rows, columns: self.prices };
        Ok(Solution { duals: Some(duals), ..Solution::of(self.choices) })
    }

    pub fn free_rows(&self) -> Result<Vec<usize>> {
        collect((0..self.choices.len()).filter(|&row| self.choices[row] == Edge::NONE))
    }

    /// What a row that is done pays: the reduced cost of its column, or else the exit.
    #[inline]
    pub fn dual(&self, row: usize) -> f64 {
        let edge = self.choices[row];
        if edge.is_some() { self.reduced(edge) } else { edge.cost }
    }

    pub fn is_free(&self, column: usize) -> bool {
        self.owners[column] == NO_ROW
    }

    /// Frees a row, and keeps the price of its column.
    pub fn release(&mut self, row: usize) {
        let edge = std::mem::replace(&mut self.choices[row], Edge::NONE);
        if edge.is_some() {
            self.owners[edge.column] = NO_ROW;
        }
    }

    /// Frees every row, and keeps the prices.
    pub fn release_all(&mut self) {
        self.owners.fill(NO_ROW);
        self.choices.fill(Edge::NONE);
    }

    #[inline]
    pub fn reduced(&self, edge: Edge) -> f64 {
        edge.cost - self.prices[edge.column]
    }

    /// Gives a free row a column, and returns the row that lost it.
    #[inline]
    pub fn take(&mut self, row: usize, edge: Edge) -> Option<usize> {
        self.choices[row] = edge;
        let loser = std::mem::replace(&mut self.owners[edge.column], row);
        (loser != NO_ROW).then(|| {
            self.choices[loser] = Edge::NONE;
            loser
        })
    }

    /// Lowers the prices of the `closed` columns, given with their distances, so that every path
    /// of the search is tight up to `length`.
    pub fn reprice(&mut self, closed: &[(usize, f64)], length: f64) {
        for &(column, distance) in closed {
            self.prices[column] -= (length - distance).max(0.0);
        }
    }

    /// Shifts every row of a path one column along, back from the path's last step. A last edge
    /// without a column leaves its row unmatched. `step_to` gives the step that reached a column.
    pub fn augment(
        &mut self,
        (mut row, mut edge): (usize, Edge),
        mut step_to: impl FnMut(usize) -> Result<(usize, Edge)>,
    ) -> Result<()> {
        // A path comes to no row twice, unless the costs changed while it was sought.
        for _ in 0..self.choices.len() {
            if edge.is_some() {
                self.owners[edge.column] = row;
            }
            let left = std::mem::replace(&mut self.choices[row], edge);
            if !left.is_some() {
                return Ok(());
            }
            (row, edge) = step_to(left.column)?;
        }
        Err(Error::InputChanged)
    }
}
