//! The auction as a method of its own, for stored, finite costs. Its total is nearly the least.

use ndarray::ArrayView2;

use super::bidding::Round;
use super::schedule::{Auction, SCALING};
use crate::assign::costs::table::Table;
use crate::assign::costs::{Costs, Edge, Ties};
use crate::assign::paths::lists::Lists;
use crate::assign::state::{NO_ROW, State};
use crate::error::Result;
use crate::runtime::context::Context;
use crate::runtime::memory::{Buffer, filled};

/// The last phase's ε, as a share of the costs' range. The total is within `n ε` of the least.
const LAST_EPSILON: f64 = 9e-7;
const PHASES: i32 = 9;

/// There must be no more rows than columns.
pub(in crate::assign) fn solve(
    context: Context,
    costs: &impl Costs,
    exit: f64,
) -> Result<Vec<Edge>> {
    let (rows, columns) = costs.shape();
    let scaled = unit_range(context.without_progress(), costs, exit)?;
    let view = ArrayView2::from_shape((rows, columns), &scaled).expect("the sizes agree");
    let table = Table::of_copy(context, &scaled, rows)?;
    let new_lists = || Lists::new(context, &table, Ties::Spread, 16);
    let mut lists = new_lists()?;
    let mut state = State::new(rows, filled(0.0, columns)?)?;
    let round = Round {
        epsilon: LAST_EPSILON * SCALING.powi(PHASES - 1),
        largest_step: 1.0,
        most_bids: usize::MAX,
        most_lists: usize::MAX,
        spare_rows: 0,
    };
    let mut auction = Auction { round, overruns_left: 1, coarsest: 0.0 };
    for phase in 1..=PHASES {
        let epsilon = auction.round.epsilon;
        auction.run_phase(context.without_progress(), &mut lists, &mut state)?;
        if rows < columns {
            // This raises prices, which voids the lists' bounds.
            sell_off(context.without_progress(), view, &mut state, epsilon)?;
            lists = new_lists()?;
        }
        context.report(phase as usize, PHASES as usize)?;
    }
    let mut buffer = Vec::new();
    for (row, choice) in state.choices.iter_mut().enumerate() {
        let edge = costs.row(context.without_progress(), row, &mut buffer)?.edge(choice.column);
        *choice = if edge.cost <= exit { edge } else { Edge::NONE };
    }
    Ok(state.choices)
}

/// The costs scaled to lie in `[0, 1]`, so that no ε is lost in rounding. Pairs dearer than staying
/// unmatched are lowered to that.
fn unit_range(context: Context, costs: &impl Costs, exit: f64) -> Result<Buffer<f64>> {
    let (rows, columns) = costs.shape();
    let (mut scaled, mut buffer) = (Buffer::new(rows, columns)?, Vec::new());
    let (mut least, mut most) = (f64::INFINITY, f64::NEG_INFINITY);
    for (at, out) in scaled.chunks_mut(columns).enumerate() {
        context.check()?;
        let row = costs.row(context, at, &mut buffer)?;
        for (column, out) in out.iter_mut().enumerate() {
            *out = row.edge(column).cost.min(exit);
            (least, most) = (least.min(*out), most.max(*out));
        }
    }
    let range = if most > least { most - least } else { 1.0 };
    for row in scaled.chunks_mut(columns) {
        context.check()?;
        row.iter_mut().for_each(|cost| *cost = (*cost - least) / range);
    }
    Ok(scaled)
}

/// The reverse auction that a rectangle needs: a column that was bid down in an early phase and
/// is now free raises its price until a row takes it, or it is as dear as every matched one.
fn sell_off(
    context: Context,
    costs: ArrayView2<f64>,
    state: &mut State,
    epsilon: f64,
) -> Result<()> {
    let ceiling =
        state.choices.iter().map(|edge| state.prices[edge.column]).fold(f64::MIN, f64::max);
    for first in 0..costs.ncols() {
        let mut column = first;
        while state.owners[column] == NO_ROW && state.prices[column] < ceiling {
            context.check()?;
            // Each row would switch to this column at any price above its limit.
            let (mut keenest, mut least, mut second) = (0, f64::INFINITY, f64::INFINITY);
            for (row, (cost, &choice)) in
                costs.column(column).iter().zip(&state.choices).enumerate()
            {
                let limit = cost - state.reduced(choice);
                if limit < least {
                    (keenest, least, second) = (row, limit, least);
                } else {
                    second = second.min(limit);
                }
            }
            if least + epsilon >= ceiling {
                state.prices[column] = ceiling;
            } else {
                state.prices[column] = ceiling.min(second + epsilon);
                let left = state.choices[keenest].column;
                state.owners[left] = NO_ROW;
                state.take(keenest, Edge { column, cost: costs[[keenest, column]] });
                column = left;
            }
        }
    }
    Ok(())
}
