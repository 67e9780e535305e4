//! Costs of which most have one value, as when a tracker caps its distances.
//!
//! Let each row stay unmatched at that cost. This problem is sparse, as only the cheaper entries
//! matter, and its optimum is a lower bound. Pairing the leftover rows and columns on the plateau
//! reaches that bound.

use crate::assign::costs::{Costs, Edge};
use crate::assign::paths::{Paths, Start};
use crate::assign::solution::Solution;
use crate::assign::state::State;
use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled};

#[derive(Clone, Copy)]
pub(in crate::assign) struct Plateau {
    /// The value of most costs.
    pub level: f64,
    /// What a row pays to stay unmatched: the level, or [a lower cost](Costs::lowered) that has the
    /// same effect.
    pub exit: f64,
}

/// What is known once the leftover rows have been offered the leftover columns.
pub(in crate::assign) enum Leftovers {
    /// Each found a column, so this is the optimum.
    Paired(Solution),
    /// Entries above the plateau kept some of them free. Searches can go on from this state.
    Blocked(State),
    /// Likewise, but there are no prices to go on from.
    Unpriced,
}

impl Plateau {
    /// The optimum where rows may stay unmatched.
    pub fn solve_under(self, context: Context, costs: &impl Costs) -> Result<State> {
        context.note(Stage::Plateau);
        let mut state = State::unpriced(costs.shape(), self.exit)?;
        state.take_minima(costs.minima(), |_| true);
        Paths::solve(context, costs, state, Start::Cold)
    }

    /// Puts the rows that are unmatched in the optimum `under` the plateau on it.
    pub fn complete(
        self,
        context: Context,
        costs: &impl Costs,
        under: Solution,
    ) -> Result<Leftovers> {
        let Solution { mut choices, duals } = under;
        // Such a row's dual is the exit, so it proves nothing about a pair that costs more.
        let duals = duals.filter(|_| self.exit == self.level || choices.iter().all(Edge::is_some));
        if pair_leftovers(context, costs, self.level, &mut choices)? {
            return Ok(Leftovers::Paired(Solution { choices, duals }));
        }
        let Some(duals) = duals else { return Ok(Leftovers::Unpriced) };
        let mut state = State::new(choices.len(), duals.columns)?;
        for (row, edge) in choices.into_iter().enumerate().filter(|(_, edge)| edge.is_some()) {
            state.take(row, edge);
        }
        Ok(Leftovers::Blocked(state))
    }
}

/// Gives each row without a column the first free one that costs it at most `level`. Returns whether
/// every row found one.
pub(super) fn pair_leftovers(
    context: Context,
    costs: &impl Costs,
    level: f64,
    choices: &mut [Edge],
) -> Result<bool> {
    let mut is_free = filled(true, costs.shape().1)?;
    choices.iter().filter(|edge| edge.is_some()).for_each(|edge| is_free[edge.column] = false);
    let mut free = collect((0..is_free.len()).rev().filter(|&column| is_free[column]))?;
    for (row, choice) in choices.iter_mut().enumerate().filter(|(_, edge)| !edge.is_some()) {
        context.check()?;
        let edge = |column| Edge { column, cost: costs.entry(context, row, column) };
        let mut offers = free.iter().map(|&column| edge(column)).enumerate().rev();
        *choice = Edge::NONE;
        if let Some((at, found)) =
            offers.find(|(_, edge)| edge.cost <= level && edge.cost.is_finite())
        {
            free.remove(at);
            *choice = found;
        }
    }
    Ok(choices.iter().all(Edge::is_some))
}
