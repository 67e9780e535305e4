//! Every component's best partner, by whichever exact path is quickest.
//!
//! Few columns are multiplied as they are. Otherwise duplicates are set aside, and each stage
//! settles the components that it can: magnified clumps, the integer screen, then a search within
//! each tight cluster, and last the dense product.

mod collect;
mod degenerate;
pub(crate) mod dense;
pub(crate) mod screen;
pub(crate) mod small;
#[cfg(test)]
mod tests;

use degenerate::duplicates::Duplicates;
use degenerate::{clusters, near_duplicates, near_zero};

use crate::error::Result;
use crate::input::{Components, Matrix, Metric, check_shapes};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::collect;
use crate::search::dense::dense_bests;
use crate::search::screen::{beats_direct, screen};
use crate::search::small::direct::fits_direct;
use crate::search::small::halves::Halves;
use crate::sets::best::{Best, Bests, SMALL_GAP, Sign};
use crate::sets::set::{Comparison, SetPair, Subsets};

/// Working memory that a caller can keep from one search to the next.
#[derive(Default)]
pub(crate) struct Searcher {
    direct: Halves,
    bests: Bests,
}

impl Searcher {
    /// Dead components, and those that face only dead ones, get [`Best::NONE`].
    pub fn search(
        &mut self,
        context: Context,
        a: &Components,
        b: &Components,
        sign: Sign,
    ) -> Result<&Bests> {
        check_shapes(a, b)?;
        match (a.as_matrix(), b.as_matrix()) {
            (Some(left), Some(right)) => {
                self.search_matrices(context, (left, right), a.metric, sign)
            }
            _ => {
                let sets = Comparison::new(context.phase(0.0, 0.03), a, b)?;
                self.bests = search_sets(context.phase(0.03, 1.0), sets.sets(sign))?;
                Ok(&self.bests)
            }
        }
    }

    /// [`search`](Self::search), for matrices whose shapes have been checked.
    pub fn search_matrices(
        &mut self,
        context: Context,
        (a, b): (Matrix, Matrix),
        metric: Metric,
        sign: Sign,
    ) -> Result<&Bests> {
        let Self { direct, bests } = self;
        let is_small = context
            .choose(Stage::Direct, fits_direct(a, b) && !beats_direct(context.backend, a, b));
        // Nearly equal columns need the later stages, which would make a first product a waste.
        let looks_crowded =
            is_small && metric == Metric::Cosine && near_zero::starts_parallel(a, b);
        let is_small = is_small && !looks_crowded;
        let mut is_found =
            is_small && metric == Metric::Cosine && direct.search(context, (a, b), sign, bests)?;
        if is_found && bests.rows.iter().all(|best| best.gap >= SMALL_GAP) {
            return Ok(bests);
        }
        let (a, b) =
            (Components::from(a).with_metric(metric), Components::from(b).with_metric(metric));
        let sets = Comparison::new(context.phase(0.0, 0.03), &a, &b)?;
        let context = context.phase(0.03, 1.0);
        if is_small && !is_found {
            let prepared = (sets.a.modes[0].as_matrix(), sets.b.modes[0].as_matrix());
            is_found = direct.search(context, prepared, sign, bests)?;
        }
        let sets = sets.sets(sign);
        if is_found && !near_zero::is_crowded(context, sets, &bests.rows) {
            refine_all(context.without_progress(), sets, bests)?;
        } else {
            *bests = search_in_stages(context, sets, is_found || looks_crowded)?;
        }
        Ok(bests)
    }
}

/// Makes the results of a product over all live components exact near zero too.
pub(crate) fn refine_all(context: Context, sets: SetPair, bests: &mut Bests) -> Result<()> {
    let (rows, columns) = (&sets.rows.live, &sets.columns.live);
    near_zero::refine(context, sets, (rows, columns), &[], &mut bests.rows)?;
    near_zero::refine(context, sets.flipped(), (columns, rows), &bests.rows, &mut bests.columns)
}

/// The best partners of two prepared sets.
pub(crate) fn search_sets(context: Context, sets: SetPair) -> Result<Bests> {
    search_in_stages(context, sets, false)
}

fn search_in_stages(context: Context, sets: SetPair, must_screen: bool) -> Result<Bests> {
    let mut bests = Bests::none(sets.rows.count(), sets.columns.count())?;
    if sets.rows.live.is_empty() || sets.columns.live.is_empty() {
        return Ok(bests);
    }
    let (row_duplicates, rows, rows_by_key) =
        Duplicates::find(context.without_progress(), sets.rows, sets.sign)?;
    let (column_duplicates, columns, columns_by_key) =
        Duplicates::find(context.without_progress(), sets.columns, sets.sign)?;
    let all = Subsets { rows, columns };

    near_duplicates::settle(
        context.without_progress(),
        sets,
        (&rows_by_key, &columns_by_key),
        &mut bests,
    )?;
    let mut open = all.try_clone()?;
    open.retain_open(&bests);
    let open = screen(context, sets, (&all, open), must_screen, &mut bests)?;
    let open = clusters::settle(context.without_progress(), sets, &all, open, &mut bests)?;
    settle_densely(context, sets, &all, &open, &mut bests)?;

    row_duplicates.share(&mut bests.rows);
    column_duplicates.share(&mut bests.columns);
    Ok(bests)
}

/// Writes the best partners of the `open` components, among `all`, into `bests`.
fn settle_densely(
    context: Context,
    sets: SetPair,
    all: &Subsets,
    open: &Subsets,
    bests: &mut Bests,
) -> Result<()> {
    let found = if open.share_of(all) >= 1.0 {
        let whole = dense_bests(context, sets, &all.rows, &all.columns)?;
        let pick = |open: &[usize], all: &[usize], found: &[Best]| {
            let mut open = open.iter().peekable();
            let picked =
                all.iter().zip(found).filter(|(component, _)| open.next_if_eq(component).is_some());
            collect(picked.map(|(_, &best)| best))
        };
        Bests {
            rows: pick(&open.rows, &all.rows, &whole.rows)?,
            columns: pick(&open.columns, &all.columns, &whole.columns)?,
        }
    } else {
        Bests {
            rows: dense_bests(context.phase(0.0, 0.5), sets, &open.rows, &all.columns)?.rows,
            columns: dense_bests(context.phase(0.5, 1.0), sets, &all.rows, &open.columns)?.columns,
        }
    };
    bests.record((&open.rows, &open.columns), found);
    let context = context.without_progress();
    near_zero::refine(context, sets, (&open.rows, &all.columns), &[], &mut bests.rows)?;
    near_zero::refine(
        context,
        sets.flipped(),
        (&open.columns, &all.rows),
        &bests.rows,
        &mut bests.columns,
    )
}
