//! Moving a run of any kind, by its product with the centres of the others.

use super::Totals;
use super::gains::Others;
use crate::error::Result;
use crate::matching::match_product;
use crate::product::Product;
use crate::product::comparison::Comparison;
use crate::reduce::everything::write_correlations;
use crate::runs::consensus::centres::Centres;
use crate::runs::consensus::pairing::Placement;
use crate::runs::consensus::runs::Runs;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled_table};
use crate::tuning::MOST_STORED_GAINS;

/// Whether a run is placed by its exact gains, and not by a match with the others' centres.
pub(super) fn stores_gains(runs: &Runs, width: usize, at: usize) -> bool {
    !runs.is_by_distance() && width.saturating_mul(runs.each[at].count()) <= MOST_STORED_GAINS
}

impl Totals for Centres {
    fn move_run(
        &mut self,
        context: Context,
        runs: &Runs,
        at: usize,
        present: &Placement,
    ) -> Result<Option<Placement>> {
        let run = &runs.each[at];
        let others = self.without(context, runs, run, present)?;
        let (slots, comparable) = (others.components(runs)?, run.comparable(runs.form)?);
        let comparison = Comparison::new(context, &slots, &comparable, runs.zeros())?;
        let product = comparison.product(runs.matching().sign);
        let pairs = if stores_gains(runs, others.counts.len(), at) {
            pairs_by_gains(context, runs, product, &others, present)?
        } else {
            pairs_by_matching(context, runs, product, &others, present)?
        };
        let best = present.moved_to(context, runs, product, &pairs)?;
        if best.is_like(present) {
            return Ok(None);
        }
        *self = others.with(context, runs, run, &best)?;
        Ok(Some(best))
    }
}

fn pairs_by_gains(
    context: Context,
    runs: &Runs,
    product: Product,
    others: &Centres,
    present: &Placement,
) -> Result<Vec<(usize, usize)>> {
    let (sign, count, counts) = (product.sign(), product.columns.count(), &others.counts);
    let mut similarities = filled_table(0.0, counts.len(), count)?;
    write_correlations(context, product, &mut similarities, |z| sign.similarity(z))?;
    let norm = |slot: usize| counts[slot] as f64 * others.length(product.rows, slot);
    let (norms, mut pairs) = (collect((0..counts.len()).map(norm))?, present.pairs()?);
    let similarity = |slot: usize, component: usize| similarities[slot * count + component];
    Others { counts, norms: &norms }.improve(context, runs, &mut pairs, similarity)?;
    Ok(pairs)
}

/// The pairs of a match, unless that leaves a member out, or puts one where no other run has any.
fn pairs_by_matching(
    context: Context,
    runs: &Runs,
    product: Product,
    others: &Centres,
    present: &Placement,
) -> Result<Vec<(usize, usize)>> {
    let mut is_open = collect(others.counts.iter().map(|&count| count > 0))?;
    present.members().for_each(|member| is_open[member.slot] = true);
    let found = match_product(context, product, runs.matching())?.pairs;
    if found.len() == present.members().count() && found.iter().all(|pair| is_open[pair.a]) {
        collect(found.iter().map(|pair| (pair.a, pair.b)))
    } else {
        present.pairs()
    }
}
