//! Costs of which most have one value, as when a tracker caps its distances.
//!
//! Let each row stay unmatched at that cost. This problem is sparse, as only the cheaper entries
//! matter, and its optimum is a lower bound. Pairing the leftover rows and columns on the plateau
//! reaches that bound. A matching by passes pairs its leftovers here too.

use crate::assign::costs::{Costs, Edge};
use crate::assign::solution::Solution;
use crate::assign::state::State;
use crate::error::Result;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled};
use crate::tuning::OFFERS_ON_PLATEAU;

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
        pair_stored_leftovers(context, costs, self.level, &mut choices)?;
        Ok(match duals {
            _ if choices.iter().all(Edge::is_some) => {
                Leftovers::Paired(Solution { choices, duals })
            }
            Some(duals) => Leftovers::Blocked(State::of_choices(&choices, duals.columns)?),
            None => Leftovers::Unpriced,
        })
    }
}

/// Offers the free ones of this many `columns` to the rows without one, in order, and then a few
/// more times with the columns moved along. `costs_on_plateau` gives the costs of some pairs
/// `(row, column)`, with `None` for those above the plateau, which are not made.
pub(crate) fn pair_leftovers(
    choices: &mut [Edge],
    columns: usize,
    mut costs_on_plateau: impl FnMut(&[(usize, usize)]) -> Result<Vec<Option<f64>>>,
) -> Result<()> {
    let mut is_free = filled(true, columns)?;
    choices.iter().filter(|edge| edge.is_some()).for_each(|edge| is_free[edge.column] = false);
    for offer in 0..OFFERS_ON_PLATEAU {
        let free_rows = collect((0..choices.len()).filter(|&row| !choices[row].is_some()))?;
        if free_rows.is_empty() {
            break;
        }
        let mut free_columns = collect((0..columns).filter(|&column| is_free[column]))?;
        let shift = offer * free_columns.len() / OFFERS_ON_PLATEAU;
        free_columns.rotate_left(shift);
        let pairs = collect(free_rows.into_iter().zip(free_columns))?;
        for (&(row, column), cost) in pairs.iter().zip(costs_on_plateau(&pairs)?) {
            if let Some(cost) = cost {
                (choices[row], is_free[column]) = (Edge { column, cost }, false);
            }
        }
    }
    Ok(())
}

/// [`pair_leftovers`] for `costs` that can be looked up, and a plateau at this `level`.
pub(super) fn pair_stored_leftovers(
    context: Context,
    costs: &impl Costs,
    level: f64,
    choices: &mut [Edge],
) -> Result<()> {
    pair_leftovers(choices, costs.shape().1, |pairs| {
        let entries = pairs.iter().map(|&(row, column)| costs.entry(context, row, column));
        collect(entries.map(|cost| (cost <= level && cost.is_finite()).then_some(cost)))
    })
}
