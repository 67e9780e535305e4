//! Several partners of each row, from one scan.

use super::pair::QuantisedPair;
use crate::error::Result;
use crate::product::screen::quantise::Quantised;
use crate::product::screen::scan::Scan;
use crate::reduce::partners::{Query, Ranked};
use crate::reduce::screened::above_cutoff::AboveCutoff;
use crate::reduce::screened::candidates::{CandidateLists, ListSize};
use crate::runtime::context::{Context, Stage};
use crate::search::rescore::{self, Outcome};

impl QuantisedPair<'_> {
    /// Scans `rows`, which are this pair's own or a subset of them, against all the columns.
    /// Returns each one's outcome, in their order.
    pub fn neighbors(
        &self,
        context: Context,
        rows: &Quantised,
        query: Query,
        limits: &[f64],
        prefix: Option<usize>,
    ) -> Result<Vec<Outcome<Vec<Ranked>>>> {
        let is_triangle = query.is_one_set && rows.components == self.columns.components;
        context.note(if is_triangle { Stage::Triangle } else { Stage::Candidates });
        let pairs = self.sets.pairs() / if is_triangle { 2.0 } else { 1.0 };
        let scan = Scan { rows, is_triangle, all_pairs: pairs, ..self.scan(prefix) };
        // Outside a triangle, a component meets itself and lists that pair too.
        let wanted = query.count.saturating_add((query.is_one_set && !is_triangle).into());
        let wanted = if wanted < self.columns.components.len() { wanted } else { usize::MAX };
        let size = ListSize::new(wanted, self.columns.components.len());
        let lists = CandidateLists::new(
            rows.components.iter().map(|&row| query.within(limits, row).cutoff()),
            size,
        )?;
        let columns = is_triangle.then_some(&lists);
        scan.run(context, &AboveCutoff { scan, rows: Some(&lists), columns })?;

        let prefetch = |place: usize, first| {
            rescore::prefetch_pair(self.sets, rows.components[place], first, &[]);
        };
        lists.finish(context, self.sets.gap_nanoseconds(), prefetch, |place, candidates| {
            rescore::neighbors(
                context.backend,
                self.sets,
                rows.components[place],
                candidates,
                query.within(limits, rows.components[place]),
            )
        })
    }
}
