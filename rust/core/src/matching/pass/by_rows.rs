//! A pass over the product of long or sparse sets.

use super::{Lists, Member, Pass, Shortlist};
use crate::assign::Ties;
use crate::error::Result;
use crate::matching::objective::{GRAIN_SHIFT, Objective};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled};
use crate::search::by_rows::{Product, RowSink, Rows, padded_prices};
use crate::sets::best::{Compared, SMALL_GAP, Sign};

/// The finished lists of a pass.
pub(super) fn list(
    context: Context,
    objective: &Objective,
    product: &Product,
    pass: &Pass,
) -> Result<Lists> {
    let (mut lists, sets) = (pass.empty_lists()?, [objective.sets.rows, objective.sets.columns]);
    let share = if pass.sides[1].iter().any(Member::wants_list) { 0.5 } else { 1.0 };
    for (side, lists) in lists.iter_mut().enumerate() {
        let (members, others, other_set) =
            (&pass.sides[side], &pass.sides[1 - side], sets[1 - side]);
        let components = collect(
            members.iter().filter(|own| own.wants_list()).map(|own| sets[side].live[own.index]),
        )?;
        if components.is_empty() {
            continue;
        }
        let mut partners = filled(Member::unlisted(0, 0.0), other_set.count())?;
        others.iter().for_each(|own| partners[other_set.live[own.index]] = *own);
        let prices = others.iter().map(|own| (other_set.live[own.index], own.dual));
        let prices = padded_prices(other_set.count(), prices)?;
        let shared = Shared::new(objective, product, pass, side, &partners);
        let listed = members.iter().zip(lists).filter(|(own, _)| own.wants_list());
        let mut sinks = collect(listed.map(|(&member, list)| Sink { shared, member, list }))?;
        let spreads = pass.ties == Ties::Spread;
        let rows =
            Rows { is_flipped: side == 1, components: &components, prices: &prices, spreads };
        product.scan(
            context.phase(side as f32 * 0.5, side as f32 * 0.5 + share),
            rows,
            &mut sinks,
        )?;
        sinks.into_iter().for_each(|sink| sink.list.finish(pass.length));
    }
    Ok(lists)
}

/// What all the lists of one side have in common.
#[derive(Clone, Copy)]
struct Shared<'a> {
    objective: &'a Objective<'a>,
    is_flipped: bool,
    is_screened: bool,
    length: usize,
    /// The other side, by the indices in its set.
    partners: &'a [Member],
    /// A cost is at least its gap or this, whichever is less.
    most_from_gap: f64,
    /// A pair with a larger gap is forbidden.
    largest_gap: f64,
}

impl<'a> Shared<'a> {
    fn new(
        objective: &'a Objective,
        product: &Product,
        pass: &Pass,
        side: usize,
        partners: &'a [Member],
    ) -> Self {
        let rule = objective.rule;
        // A penalty takes a negative similarity towards zero.
        let is_raised = rule.weight_penalty && rule.sign == Sign::Kept;
        let largest_gap = rule.largest_gap().filter(|_| !is_raised && objective.follows_gap());
        Self {
            objective,
            is_flipped: side == 1,
            is_screened: product.precision.is_some(),
            length: pass.length,
            partners,
            most_from_gap: if rule.euclidean {
                0.0
            } else if is_raised {
                1.0
            } else {
                f64::INFINITY
            },
            largest_gap: largest_gap.map_or(f64::INFINITY, |gap| gap + SMALL_GAP),
        }
    }
}

struct Sink<'a> {
    shared: Shared<'a>,
    member: Member,
    list: &'a mut Shortlist,
}

impl RowSink for Sink<'_> {
    #[inline(always)]
    fn wants(&self, gap: f64, price: f64) -> bool {
        // Rounded as costs are, so that a tie with the bound is not wanted.
        let cost = if gap < SMALL_GAP { 0.0 } else { (gap + GRAIN_SHIFT) - GRAIN_SHIFT };
        let slack = cost.min(self.shared.most_from_gap) - price - self.member.dual;
        (slack < self.list.bound) & (gap <= self.shared.largest_gap)
    }

    fn offer(&mut self, context: Context, partner: usize, compared: Compared) -> Result<()> {
        let (Shared { objective, length, .. }, other) =
            (self.shared, self.shared.partners[partner]);
        let own = self.member.index;
        let pair = if self.shared.is_flipped { (other.index, own) } else { (own, other.index) };
        let cost = match self.shared.is_screened {
            true => objective.cost_of_correlation(pair, compared.correlation),
            false => objective.rounded(objective.cost_of(context, pair, compared)?),
        };
        self.list.offer(other.index, cost - other.dual - self.member.dual, length)
    }
}
