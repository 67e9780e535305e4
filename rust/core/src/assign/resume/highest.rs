//! Of the many prices that prove one optimum, the highest.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::assign::costs::graph::Graph;
use crate::assign::floats::{from_ordered_bits, ordered_bits};
use crate::assign::state::{NO_ROW, State};
use crate::error::Result;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, reserve};

/// Raises each price of an optimal `state` as far towards its ceiling as leaves that optimal, which
/// gives every row its least dual.
///
/// A column can rise by no more than the slack of any row's edge to it, plus what that row's own
/// column rises by. These are shortest paths, which Dijkstra's method finds.
pub(crate) fn raise_prices(
    context: Context,
    graph: &Graph,
    state: &mut State,
    ceilings: &[f64],
) -> Result<()> {
    let highest = if state.fills_columns() { f64::INFINITY } else { 0.0 };
    let largest = state.largest_step();
    let room = |(ceiling, price): (&f64, &f64)| (ceiling.min(highest) - price).clamp(0.0, largest);
    let mut rises = collect(ceilings.iter().zip(&state.prices).map(room))?;
    let mut lowered = Vec::new();
    let relax = |row: usize, rise: f64, rises: &mut [f64], lowered: &mut Vec<_>| {
        let dual = state.dual(row);
        for edge in graph.edges(row) {
            let most = rise + (state.reduced(edge) - dual).max(0.0);
            if most < rises[edge.column] {
                rises[edge.column] = most;
                reserve(lowered, 1)?;
                lowered.push(Reverse((ordered_bits(most), edge.column)));
            }
        }
        Ok(())
    };
    for row in (0..state.choices.len()).filter(|&row| !state.choices[row].is_some()) {
        relax(row, 0.0, &mut rises, &mut lowered)?;
    }
    let first =
        rises.iter().enumerate().map(|(column, &rise)| Reverse((ordered_bits(rise), column)));
    let mut queue = BinaryHeap::from(collect(first)?);
    lowered.clear();
    while let Some(Reverse((bits, column))) = queue.pop() {
        let (rise, row) = (from_ordered_bits(bits), state.owners[column]);
        if rise == rises[column] && row != NO_ROW {
            if row.is_multiple_of(1024) {
                context.check()?;
            }
            relax(row, rise, &mut rises, &mut lowered)?;
            queue.extend(lowered.drain(..));
        }
    }
    state
        .prices
        .iter_mut()
        .zip(rises)
        .for_each(|(price, rise)| *price = (*price + rise).min(highest));
    Ok(())
}
