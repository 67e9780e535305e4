//! Every component's best partner, by whichever exact path is quickest.
//!
//! Few columns are multiplied as they are. Otherwise duplicates are set aside, and each stage
//! settles the lines that it can: magnified clumps, the integer screen, then a search within
//! each tight cluster, and last the dense product.

mod close;
mod clumps;
mod clusters;
mod keys;
#[cfg(test)]
mod tests;
mod twins;

use twins::Twins;

use crate::context::{Context, Stage};
use crate::correlate::{
    Best, Bests, Comparison, Halves, Lines, SMALL_GAP, Sides, Sign, dense_bests, fits_direct,
};
use crate::error::Result;
use crate::input::{Components, Matrix, Metric, check_shapes};
use crate::memory::collect;
use crate::screen::{beats_direct, screen};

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
                self.bests = search_sides(context.phase(0.03, 1.0), sets.sides(sign))?;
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
        let looks_crowded = is_small && metric == Metric::Cosine && close::starts_parallel(a, b);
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
        let sides = sets.sides(sign);
        if is_found && !close::is_crowded(context, sides, &bests.rows) {
            refine_all(context.aside(), sides, bests)?;
        } else {
            *bests = search_in_stages(context, sides, is_found || looks_crowded)?;
        }
        Ok(bests)
    }
}

/// Makes the results of a product over all live lines exact near zero too.
pub(crate) fn refine_all(context: Context, sides: Sides, bests: &mut Bests) -> Result<()> {
    let (rows, columns) = (&sides.rows.live, &sides.columns.live);
    close::refine(context, sides, (rows, columns), &[], &mut bests.rows)?;
    close::refine(context, sides.flipped(), (columns, rows), &bests.rows, &mut bests.columns)
}

/// The best partners of two prepared sets.
pub(crate) fn search_sides(context: Context, sides: Sides) -> Result<Bests> {
    search_in_stages(context, sides, false)
}

fn search_in_stages(context: Context, sides: Sides, must_screen: bool) -> Result<Bests> {
    let mut bests = Bests::none(sides.rows.count(), sides.columns.count())?;
    if sides.rows.live.is_empty() || sides.columns.live.is_empty() {
        return Ok(bests);
    }
    let (row_twins, rows, rows_by_key) = Twins::find(context.aside(), sides.rows, sides.sign)?;
    let (column_twins, columns, columns_by_key) =
        Twins::find(context.aside(), sides.columns, sides.sign)?;
    let all = Lines { rows, columns };

    clumps::settle(context.aside(), sides, (&rows_by_key, &columns_by_key), &mut bests)?;
    let mut open = all.try_clone()?;
    open.retain_open(&bests);
    let open = screen(context, sides, (&all, open), must_screen, &mut bests)?;
    let open = clusters::settle(context.aside(), sides, &all, open, &mut bests)?;
    settle_densely(context, sides, &all, &open, &mut bests)?;

    row_twins.share(&mut bests.rows);
    column_twins.share(&mut bests.columns);
    Ok(bests)
}

/// Writes the best partners of the `open` lines, among `all`, into `bests`.
fn settle_densely(
    context: Context,
    sides: Sides,
    all: &Lines,
    open: &Lines,
    bests: &mut Bests,
) -> Result<()> {
    let found = if open.share_of(all) >= 1.0 {
        let whole = dense_bests(context, sides, &all.rows, &all.columns)?;
        let pick = |open: &[usize], all: &[usize], found: &[Best]| {
            let mut open = open.iter().peekable();
            let picked = all.iter().zip(found).filter(|(line, _)| open.next_if_eq(line).is_some());
            collect(picked.map(|(_, &best)| best))
        };
        Bests {
            rows: pick(&open.rows, &all.rows, &whole.rows)?,
            columns: pick(&open.columns, &all.columns, &whole.columns)?,
        }
    } else {
        Bests {
            rows: dense_bests(context.phase(0.0, 0.5), sides, &open.rows, &all.columns)?.rows,
            columns: dense_bests(context.phase(0.5, 1.0), sides, &all.rows, &open.columns)?.columns,
        }
    };
    bests.record((&open.rows, &open.columns), found);
    let context = context.aside();
    close::refine(context, sides, (&open.rows, &all.columns), &[], &mut bests.rows)?;
    close::refine(
        context,
        sides.flipped(),
        (&open.columns, &all.rows),
        &bests.rows,
        &mut bests.columns,
    )
}
