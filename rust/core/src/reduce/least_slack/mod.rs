//! The reduction that keeps each component's partners of least slack.
//!
//! A *pass* is one sweep over some rows and columns of a matrix of costs that is never stored. Each
//! row and each column comes with a *dual*, and a pair's *slack* is its cost minus both. A pass gives
//! each a [`Shortlist`](shortlist::Shortlist) of partners, with a bound on the slack of all the
//! others. A screened pass knows only a lower bound on each slack, and lists that instead.

mod exact;
pub(crate) mod pass;
mod screened;
pub(crate) mod shortlist;

use exact::ExactSlacks;
use pass::{Member, Members, Pass, Shortlists};
use screened::ScreenedSlacks;

use super::cost::objective::Objective;
use crate::assign::Ties;
use crate::error::Result;
use crate::product::reduction::{Kept, Order, Sweep};
use crate::product::side::Side;
use crate::runtime::context::Context;
use crate::runtime::memory::collect;

/// The finished lists of a `pass`, whose precision must be one of the product's screens.
pub(crate) fn find_least_slacks(
    context: Context,
    objective: &Objective,
    pass: &Pass,
) -> Result<Shortlists> {
    let mut lists = pass.empty_lists()?;
    let wants_lists = |side: Side| pass.sides[side as usize].iter().any(Member::wants_list);
    if pass.pairs() == 0.0 || !Side::BOTH.into_iter().any(wants_lists) {
        return Ok(lists);
    }
    // A list without a ceiling is sure to fill up.
    for list in lists.iter_mut().flatten().filter(|list| list.bound == f64::INFINITY) {
        list.reserve(pass.length)?;
    }
    let components = |side: Side| {
        collect(pass.sides[side as usize].iter().map(|member| objective.live(side)[member.index]))
    };
    let (rows, columns) = (components(Side::Rows)?, components(Side::Columns)?);
    let members = Members::new(pass, [&rows, &columns])?;
    let [row_lists, column_lists] = &mut lists;
    let kept = Kept {
        rows: if wants_lists(Side::Rows) { row_lists } else { &mut [] },
        columns: if wants_lists(Side::Columns) { column_lists } else { &mut [] },
    };
    // An exact pass that is to list the lowest of tied partners must meet them first.
    let is_listed = pass.ties == Ties::Lowest && pass.precision.is_none();
    let order = if is_listed { Order::Listed } else { Order::Spread };
    let sweep = Sweep { order, ..Sweep::new(&rows, &columns, kept) };
    match pass.precision {
        Some(precision) => {
            let reduction = ScreenedSlacks { objective, members };
            objective.product.reduce_screened(context, precision, &reduction, sweep)?;
        }
        None => {
            let reduction = ExactSlacks::new(objective, members, objective.refiner(context)?);
            objective.product.reduce(context, &reduction, sweep)?;
        }
    }

    for side in &mut lists {
        let nanoseconds = 30.0 * side.iter().map(|list| list.iter().len()).sum::<usize>() as f64;
        context.for_work(nanoseconds).for_each(side.chunks_mut(64), |(): &mut (), lists| {
            lists.iter_mut().for_each(|list| list.finish(pass.length));
            Ok(())
        })?;
    }
    Ok(lists)
}
