//! The usual start of a square: Jonker and Volgenant's column reduction.

use crate::assign::costs::Costs;
use crate::assign::state::State;
use crate::error::{Error, Result};

/// Prices each column at its least cost, which evens out columns that every row wants.
pub(in crate::assign) fn reduce(costs: &impl Costs) -> Result<State> {
    let minima = costs.minima();
    if minima.columns.contains(&f64::INFINITY) {
        return Err(Error::Infeasible);
    }
    let mut state = State::unpriced(costs.shape(), f64::INFINITY)?;
    state.prices.copy_from_slice(&minima.columns);
    state.take_minima(minima, |edge| edge.cost <= minima.columns[edge.column]);
    Ok(state)
}
