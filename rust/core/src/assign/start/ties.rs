//! Costs with many ties, as in a schedule where every early slot is free of charge.
//!
//! The prices start at zero. A search ends at the first free column among those tied, and any other
//! start would break the ties.

use crate::assign::costs::Costs;
use crate::assign::paths::{Paths, Start, patience};
use crate::assign::state::State;
use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::filled;
use crate::tuning::PATIENCE_AMONG_TIES;

/// Matches the free rows of `state`, whose prices must be zero or come from a plateau.
pub(in crate::assign) fn match_rows(
    context: Context,
    costs: &impl Costs,
    state: State,
) -> Result<State> {
    context.note(Stage::Tied);
    let mut paths = Paths::start(context.phase(0.0, 0.2), costs, state, Start::Cold)?;
    if !costs.rates().has_cheap_rows() {
        return paths.finish(context.phase(0.2, 1.0));
    } else if paths.search(context.phase(0.2, 0.3), Some(PATIENCE_AMONG_TIES * patience(costs)))? {
        return Ok(paths.state);
    }
    drop(paths);
    fewest_choices_first(context.phase(0.3, 1.0), costs)
}

/// Starts again. The rows with the fewest cheapest columns choose first, as the others can make do
/// with what is left. Paths for the rest are then sought over whole rows, which show at once whether
/// a free column is among those tied.
fn fewest_choices_first(context: Context, costs: &impl Costs) -> Result<State> {
    context.note(Stage::FewestChoicesFirst);
    let mut state = State::unpriced(costs.shape(), f64::INFINITY)?;
    let ties = |buffer: &mut Vec<_>, &at: &usize| {
        let row = costs.row(context, at, buffer)?;
        let least = row.cheapest(context.backend, &state.prices).cost;
        Ok((row.count_within(context.backend, &state.prices, least), at, least))
    };
    let mut order = context.map(&state.free_rows()?, costs.rates().scanning, ties)?;
    order.sort_unstable_by_key(|&(count, row, _)| (count, row));

    // A price of minus infinity hides a column that is taken.
    let (mut hiding, mut buffer) = (filled(0.0, costs.shape().1)?, Vec::new());
    for (_, row, least) in order {
        context.check()?;
        let edge =
            costs.row(context, row, &mut buffer)?.first_within(context.backend, &hiding, least);
        if edge.is_some() {
            state.take(row, edge);
            hiding[edge.column] = f64::NEG_INFINITY;
        }
    }
    Paths { costs, state, lists: None, start: Start::Cold }.finish(context)
}
