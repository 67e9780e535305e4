//! Going on from an earlier solution, after the graph has gained edges.

use super::costs::{Costs, Edge};
use super::graph::Graph;
use super::paths::Paths;
use super::plan::{self, Start};
use super::scaling;
use super::state::{NO_ROW, State};
use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::collect;

/// The optimum of `graph`, from a `state` in which each matched row has a cheapest column. Free
/// columns may have any price, though none above zero unless all columns must be matched.
pub(crate) fn resume(context: Context, graph: &Graph, state: State) -> Result<State> {
    let mut paths = Paths::start(context.phase(0.0, 0.2), graph, state, Start::Cold)?;
    let free = paths.state.free_rows()?.len();
    let is_done = plan::searches_first(context, free, graph.shape().0)
        && paths.search(context.phase(0.2, 0.3), Some(2.0 * plan::patience(graph)))?;
    let state =
        if is_done { paths.state } else { scaling::finish(context.phase(0.3, 1.0), paths)? };
    let is_underpriced = |(&owner, &price): (&usize, &f64)| owner == NO_ROW && price < 0.0;
    if state.owners.iter().zip(&state.prices).any(is_underpriced) {
        return raise_free_columns(context.without_progress(), graph, state);
    }
    Ok(state)
}

/// A column may stay free only at the price zero. Seen from the columns, that is a problem in which
/// each may stay unmatched at no cost, and the rows' duals are the prices.
fn raise_free_columns(context: Context, graph: &Graph, mut state: State) -> Result<State> {
    context.note(Stage::FromColumns);
    let duals = collect((0..state.choices.len()).map(|row| state.dual(row)))?;
    let mut mirror = State { exit: 0.0, ..State::new(state.prices.len(), duals)? };
    for (column, &row) in state.owners.iter().enumerate() {
        if row != NO_ROW {
            mirror.take(column, Edge { column: row, cost: state.choices[row].cost });
        } else if state.prices[column] == 0.0 {
            mirror.choices[column].cost = 0.0;
        }
    }
    let mirror = Paths::solve(context, &graph.transposed(context)?, mirror, Start::Cold)?;
    for (column, &Edge { column: row, cost }) in mirror.choices.iter().enumerate() {
        (state.prices[column], state.owners[column]) = (mirror.dual(column).min(0.0), row);
        if row != NO_ROW {
            state.choices[row] = Edge { column, cost };
        }
    }
    Ok(state)
}
