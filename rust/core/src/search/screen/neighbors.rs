//! Several partners of each row, from one scan.

use super::pair::QuantisedPair;
use super::quantise::Quantised;
use super::scan::Scan;
use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::collect;
use crate::search::collect::above_cutoff::AboveCutoff;
use crate::search::collect::candidates::{CandidateLists, Limits};
use crate::search::rescore::{self, Outcome, Ranked};
use crate::search::{Query, plan};

impl QuantisedPair<'_> {
    /// Scans `rows`, which are this pair's own or a subset of them, against all the columns. Returns
    /// each one's outcome, in their order.
    pub fn neighbors(
        &self,
        context: Context,
        rows: &Quantised,
        query: Query,
        prefix: Option<usize>,
    ) -> Result<Vec<Outcome<Vec<Ranked>>>> {
        let is_triangle = query.is_one_set && rows.components == self.columns.components;
        context.note(if is_triangle { Stage::Triangle } else { Stage::Candidates });
        let pairs = self.sets.pairs() / if is_triangle { 2.0 } else { 1.0 };
        let scan = Scan { rows, is_triangle, all_pairs: pairs, ..self.scan(prefix) };
        // Outside a triangle, a component meets itself and lists that pair too.
        let wanted = query.count.saturating_add((query.is_one_set && !is_triangle).into());
        let limits = plan::limits(wanted, self.columns.components.len());
        let limits = Limits { trust: plan::trust(self, prefix), ..limits };
        let lists = CandidateLists::new(rows.components.iter().map(|_| query.cutoff()), limits)?;
        let columns = is_triangle.then_some(&lists);
        scan.run(context, &AboveCutoff { scan, rows: Some(&lists), columns })?;

        let each =
            (1 + lists.listed() / rows.components.len()) as f64 * self.sets.gap_nanoseconds();
        let places = collect(rows.components.iter().copied().enumerate())?;
        context.map(&places, each, |(): &mut (), &(place, row)| {
            let mut found = lists.take(place);
            found.list.retain(|candidate| !query.is_one_set || candidate.partner as usize != row);
            rescore::neighbors(context.backend, self.sets, row, (&found.list, found.cutoff), query)
        })
    }
}
