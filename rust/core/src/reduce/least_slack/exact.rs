//! A pass over the `f64` product.

use std::array::from_fn;

use super::pass::Members;
use super::shortlist::Shortlist;
use crate::error::Result;
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector, dispatch, set_bits};
use crate::product::Refiner;
use crate::product::reduction::{Kept, PairBlock, Reduction};
use crate::product::side::Side;
use crate::product::similarity::{SMALL_GAP, Sign};
use crate::reduce::cost::objective::{GRAIN_SHIFT, Objective};
use crate::runtime::context::Context;

pub(super) struct ExactSlacks<'a> {
    objective: &'a Objective<'a>,
    members: Members,
    refiner: Refiner<'a>,
    /// A cost is at least its gap or this, whichever is less.
    most_from_gap: f64,
    /// A pair with a larger gap is surely forbidden.
    largest_gap: f64,
}

impl<'a> ExactSlacks<'a> {
    pub fn new(objective: &'a Objective, members: Members, refiner: Refiner<'a>) -> Self {
        let rule = objective.rule;
        // A penalty takes a negative similarity towards zero, and so lowers its gap towards one.
        let lowers_gaps = rule.weight_penalty && rule.sign == Sign::Kept;
        let most_from_gap = if rule.is_distance() {
            0.0
        } else if lowers_gaps {
            1.0
        } else {
            f64::INFINITY
        };
        let largest_gap = rule.largest_gap().filter(|_| !lowers_gaps && objective.follows_gap());
        let largest_gap = largest_gap.map_or(f64::INFINITY, |gap| gap + SMALL_GAP);
        Self { objective, members, refiner, most_from_gap, largest_gap }
    }

    /// Offers the pairs of one panel to the lists that may want them.
    #[inline(always)]
    fn take_panel<S: Simd>(
        &self,
        simd: S,
        context: Context,
        block: &PairBlock,
        panel: usize,
        lengths: [usize; 2],
        lists: Kept<Shortlist>,
    ) -> Result<()> {
        let objective = self.objective;
        let columns = objective.lanes(Side::Columns, block.panel_columns(panel));
        let lanes_in_use = (1 << block.panel_columns(panel).len()) - 1;
        let prices: Doubles =
            from_fn(|lane| self.members.get(Side::Columns, columns.components[lane]).dual);
        let bound_of = |list: Option<&Shortlist>| list.map_or(f64::NEG_INFINITY, |list| list.bound);
        let mut column_bounds: Doubles = from_fn(|lane| bound_of(lists.columns.get(lane)));
        let shift = simd.double(if objective.rule.is_distance() { 0.0 } else { GRAIN_SHIFT });
        for (place, &component) in block.at.rows.iter().enumerate() {
            let row = self.members.get(Side::Rows, component);
            let costs =
                (objective.rough_costs(simd, block, place, panel, &columns) + shift) - shift;
            let slacks = costs - simd.doubles(prices) - simd.double(row.dual);
            let bounds =
                simd.doubles(column_bounds).max(simd.double(bound_of(lists.rows.get(place))));
            let costs = costs.lanes();
            for lane in set_bits(!slacks.at_least(bounds) & lanes_in_use) {
                let (column, mut cost) = (columns.components[lane], costs[lane]);
                // The costs that the product cannot rank have counted as zero until now.
                if cost == 0.0 {
                    context.check()?;
                    let correlation = block.correlation(place, panel * DOUBLES + lane);
                    let exact = objective.refined_cost(
                        context,
                        self.refiner,
                        (component, column),
                        correlation,
                    )?;
                    cost = objective.rounded(exact);
                }
                let slack = cost - prices[lane] - row.dual;
                if let Some(list) = lists.rows.get_mut(place) {
                    list.offer(self.members.get(Side::Columns, column).index, slack, lengths[0])?;
                }
                if let Some(list) = lists.columns.get_mut(lane) {
                    list.offer(row.index, slack, lengths[1])?;
                    column_bounds[lane] = list.bound;
                }
            }
        }
        Ok(())
    }
}

impl Reduction for ExactSlacks<'_> {
    type Kept = Shortlist;

    fn take(&self, context: Context, block: &PairBlock, kept: Kept<Shortlist>) -> Result<()> {
        let (lengths, mut column_lists) =
            (self.members.lengths(block.at), kept.columns.chunks_mut(DOUBLES));
        dispatch!(context.backend, |simd| {
            for panel in 0..block.panels() {
                let lists = Kept {
                    rows: &mut *kept.rows,
                    columns: column_lists.next().unwrap_or_default(),
                };
                self.take_panel(simd, context, block, panel, lengths, lists)?;
            }
            Ok(())
        })
    }

    #[inline(always)]
    fn wants(&self, side: Side, component: usize, list: &Shortlist) -> impl Fn(f64, f64) -> bool {
        let (dual, bound) = (self.members.get(side, component).dual, list.bound);
        let Self { most_from_gap, largest_gap, .. } = *self;
        move |gap, price| {
            // It is rounded as costs are, so that a tie with the bound is not wanted.
            let cost = if gap < SMALL_GAP { 0.0 } else { (gap + GRAIN_SHIFT) - GRAIN_SHIFT };
            (cost.min(most_from_gap) - price - dual < bound) & (gap <= largest_gap)
        }
    }

    fn price(&self, side: Side, component: usize) -> f64 {
        self.members.get(side, component).dual
    }
}
