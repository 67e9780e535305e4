//! Every component's best partner, by whichever exact path is quickest.
//!
//! Few columns are multiplied as they are. Otherwise duplicates are set aside, and each stage
//! settles the lines that it can: the integer screen, then a search within each tight cluster,
//! and last the dense product.

mod close;
mod clusters;
#[cfg(test)]
mod tests;
mod twins;

use twins::Twins;

use crate::context::{Context, Stage};
use crate::correlate::{
    Best, Bests, Comparison, Direct, Lines, SMALL_GAP, Sides, Sign, dense_bests, fits_direct,
};
use crate::error::Result;
use crate::input::{Components, Matrix, check_shapes};
use crate::memory::collect;
use crate::screen::screen;

/// Working memory that a caller can keep from one search to the next.
#[derive(Default)]
pub(crate) struct Searcher {
    direct: Direct,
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
        if let (Some(a), Some(b)) = (a.as_matrix(), b.as_matrix()) {
            return self.search_matrices(context, a, b, sign);
        }
        self.bests = search_sets(context, a, b, sign)?;
        Ok(&self.bests)
    }

    /// [`search`](Self::search), for matrices whose shapes have been checked.
    pub fn search_matrices(
        &mut self,
        context: Context,
        a: Matrix,
        b: Matrix,
        sign: Sign,
    ) -> Result<&Bests> {
        let Self { direct, bests } = self;
        if !context.choose(Stage::Direct, fits_direct(a, b))
            || !direct.search(context, (a, b), sign, bests)?
        {
            *bests = search_sets(context, &a.into(), &b.into(), sign)?;
        } else if bests.rows.iter().any(|best| best.gap < SMALL_GAP) {
            let sets = Comparison::new(context.aside(), &a.into(), &b.into())?;
            let (sides, rows, columns) = (sets.sides(sign), &sets.a.live, &sets.b.live);
            close::refine(context.aside(), sides, (rows, columns), &mut bests.rows)?;
            close::refine(context.aside(), sides.flipped(), (columns, rows), &mut bests.columns)?;
        }
        Ok(bests)
    }
}

fn search_sets(context: Context, a: &Components, b: &Components, sign: Sign) -> Result<Bests> {
    let sets = Comparison::new(context.phase(0.0, 0.03), a, b)?;
    search_sides(context.phase(0.03, 1.0), sets.sides(sign))
}

/// The best partners of two prepared sets.
pub(crate) fn search_sides(context: Context, sides: Sides) -> Result<Bests> {
    let mut bests = Bests::none(sides.rows.count(), sides.columns.count())?;
    if sides.rows.live.is_empty() || sides.columns.live.is_empty() {
        return Ok(bests);
    }
    let (row_twins, rows) = Twins::find(context.aside(), sides.rows, sides.sign)?;
    let (column_twins, columns) = Twins::find(context.aside(), sides.columns, sides.sign)?;
    let all = Lines { rows, columns };

    let open = screen(context, sides, (&all, all.try_clone()?), false, &mut bests)?;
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
            collect(open.iter().map(|line| found[all.partition_point(|other| other < line)]))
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
    open.rows.iter().zip(found.rows).for_each(|(&line, best)| bests.rows[line] = best);
    open.columns.iter().zip(found.columns).for_each(|(&line, best)| bests.columns[line] = best);
    let context = context.aside();
    close::refine(context, sides, (&open.rows, &all.columns), &mut bests.rows)?;
    close::refine(context, sides.flipped(), (&open.columns, &all.rows), &mut bests.columns)
}
