//! Costs of which most have one value, as when a tracker caps its distances.
//!
//! Let each row stay unmatched at that cost. This problem is sparse, as only the cheaper entries
//! matter, and its optimum is a lower bound. Pairing the leftover rows and columns on the plateau
//! reaches that bound.

use super::costs::{Costs, Edge};
use super::paths::Paths;
use super::plan::Start;
use super::state::State;
use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled};

/// A state that is optimal for `costs`. Rows stay free only if entries above `level` kept them
/// from the leftover columns.
pub(super) fn match_rows(context: Context, costs: &impl Costs, level: f64) -> Result<State> {
    context.note(Stage::Plateau);
    let mut state = State::unpriced(costs.shape(), level)?;
    state.take_minima(costs.minima(), |_| true);
    let mut state = Paths::solve(context, costs, state, Start::Cold)?;
    pair_leftovers(context, costs, level, &mut state.choices)?;
    for (row, edge) in state.choices.iter().enumerate().filter(|(_, edge)| edge.is_some()) {
        state.owners[edge.column] = row;
    }
    Ok(state)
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
