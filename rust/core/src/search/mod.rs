//! The search: each component's most similar partners in the other set, found exactly.
//!
//! The first set's components are *rows* and the second's are *columns*, as in the `N × K` matrix
//! of similarities, which is never stored. A pair's *gap* is one minus its similarity. A component
//! is *dead* if it is zero, and else *live*. It is *open* until its best partner has been proved.
//! A set is *prepared* once its values have been checked and its norms measured.
//!
//! Every screen keeps one contract. It lists a few *candidates* for a component, with a *cutoff*
//! that all the other partners are under, and computes the candidates in `f64`. If the best of them
//! reaches the cutoff, it is proved. Otherwise the component stays open for the next step. The
//! `f64` product leaves no pair out, so it always gives an answer.
//!
//! ```text
//! two small matrices             anything else
//!   |                              |
//!   |                            1. duplicates and near duplicates          degenerate
//!   |                            2. the 8-bit screen                        screen
//!   |                            3. the 16-bit screen                       screen
//!   |                            4. a screen of each tight cluster          degenerate
//! the f64 product, in place      5. the f64 product of what is still open   small, dense
//!   |                              |
//!   +------------------------------+
//!   |
//! 6. gaps near zero, from distances                                         degenerate
//! ```
//!
//! Steps 2 to 4 run only where they save time ([`Goal::Speed`]), and never for CP models. If step 6
//! would have to compare many pairs, the open components first go through the steps once more, and
//! are screened whatever it costs ([`Goal::Resolution`]).
//!
//! [`plan`] makes those choices. [`collect`](mod@collect) holds what a scan keeps of each tile of
//! the screen, and [`rescore`] computes the candidates. [`neighbors()`] uses the same screen and
//! product to find several partners of each row. A batch of tiny matrices skips all this, and goes
//! to [`small::across`]. Long and sparse sets go to [`by_rows`].

pub(crate) mod by_rows;
mod collect;
mod degenerate;
pub(crate) mod dense;
mod neighbors;
pub(crate) mod plan;
pub(crate) mod rescore;
pub(crate) mod screen;
pub(crate) mod small;
#[cfg(test)]
mod tests;
mod within;

use degenerate::duplicates::Duplicates;
use degenerate::{clusters, near_duplicates, near_zero};
use dense::dense_bests;
pub(crate) use neighbors::{Query, neighbors};
use plan::Goal;
use screen::screen;
use small::halves::Halves;
pub(crate) use within::{UNWANTED, search_within};

use crate::error::Result;
use crate::input::{Components, Matrix, Metric, Numbers, check_shapes};
use crate::runtime::context::Context;
use crate::runtime::memory::collect;
use crate::sets::best::{Best, Bests, SMALL_GAP, Sign};
use crate::sets::set::{Comparison, SetPair, Subsets};

/// Working memory that a caller can keep from one search to the next.
#[derive(Default)]
pub(crate) struct Searcher {
    small: Halves,
    bests: Bests,
}

impl Searcher {
    /// The best partner of every component, in both directions. Dead components, and those that
    /// face only dead ones, get [`Best::NONE`].
    pub fn search(
        &mut self,
        context: Context,
        a: &Components,
        b: &Components,
        sign: Sign,
    ) -> Result<&Bests> {
        check_shapes(a, b)?;
        if let (Some(Numbers::Dense(left)), Some(Numbers::Dense(right))) =
            (a.as_matrix(), b.as_matrix())
        {
            return self.search_matrices(context, (left, right), a.metric, sign);
        }
        self.bests = search_sets(context, Comparison::new(context, a, b)?.sets(sign), Goal::Speed)?;
        Ok(&self.bests)
    }

    /// [`search`](Self::search), for matrices whose shapes have been checked.
    pub fn search_matrices(
        &mut self,
        context: Context,
        (a, b): (Matrix, Matrix),
        metric: Metric,
        sign: Sign,
    ) -> Result<&Bests> {
        let Self { small, bests } = self;
        let is_small = plan::multiplies_in_place(context, a, b);
        // The product in place gives up on numbers whose squares leave the range of `f64`.
        let mut is_found =
            is_small && metric == Metric::Cosine && small.search(context, (a, b), sign, bests)?;
        if is_found && bests.rows.iter().all(|best| best.gap >= SMALL_GAP) {
            return Ok(bests);
        }
        let [a, b] = [a, b].map(|matrix| Components::from(matrix).with_metric(metric));
        let sets = Comparison::new(context, &a, &b)?;
        if sets.a.is_long() || sets.a.is_sparse() {
            is_found = false;
        } else if is_small && !is_found {
            let prepared = (sets.a.modes[0].as_matrix(), sets.b.modes[0].as_matrix());
            is_found = small.search(context, prepared, sign, bests)?;
        }
        let sets = sets.sets(sign);
        if !is_found {
            *bests = search_sets(context, sets, Goal::Speed)?;
        } else if near_zero::needs_resolution(context, sets, sets.live(), sets.live(), bests) {
            *bests = search_sets(context, sets, Goal::Resolution)?;
        } else {
            refine_all(context, sets, bests)?;
        }
        Ok(bests)
    }
}

/// Makes the results of a product over all live components exact near zero too.
pub(crate) fn refine_all(context: Context, sets: SetPair, bests: &mut Bests) -> Result<()> {
    near_zero::refine(context, sets, sets.live(), sets.live(), bests)
}

/// The best partners of two prepared sets.
pub(crate) fn search_sets(context: Context, sets: SetPair, goal: Goal) -> Result<Bests> {
    let mut bests = Bests::none(sets.rows.count(), sets.columns.count())?;
    if sets.rows.live.is_empty() || sets.columns.live.is_empty() {
        return Ok(bests);
    } else if sets.rows.is_long() || sets.rows.is_sparse() {
        let query = Query { count: 1, largest_gap: f64::INFINITY, is_one_set: false };
        let found =
            by_rows::neighbors(context, sets, query, [&sets.rows.live, &sets.columns.live])?;
        let [rows, columns] = found.map(|side| collect(side.iter().map(|own| own[0].best)));
        bests.record(sets.live(), Bests { rows: rows?, columns: columns? });
        return Ok(bests);
    }
    let (row_duplicates, rows, rows_by_key) = Duplicates::find(context, sets.rows, sets.sign)?;
    let (column_duplicates, columns, columns_by_key) =
        Duplicates::find(context, sets.columns, sets.sign)?;
    let all = Subsets { rows, columns };
    near_duplicates::search(context, sets, (&rows_by_key, &columns_by_key), &mut bests)?;

    let mut open = all.try_clone()?;
    open.retain_open(&bests);
    search_open(context, sets, &all, open, goal, &mut bests)?;

    row_duplicates.share(&mut bests.rows);
    column_duplicates.share(&mut bests.columns);
    Ok(bests)
}

/// Writes the best partners of the `open` components, among `all`, into `bests`.
fn search_open(
    context: Context,
    sets: SetPair,
    all: &Subsets,
    open: Subsets,
    goal: Goal,
    bests: &mut Bests,
) -> Result<()> {
    let open = screen(context, sets, all, open, goal, bests)?;
    let open = clusters::search(context, sets, all, open, goal, bests)?;
    multiply(context, sets, all, &open, bests)?;
    if goal == Goal::Speed
        && near_zero::needs_resolution(context, sets, all.as_slices(), open.as_slices(), bests)
    {
        open.rows.iter().for_each(|&row| bests.rows[row] = Best::NONE);
        open.columns.iter().for_each(|&column| bests.columns[column] = Best::NONE);
        return search_open(context, sets, all, open, Goal::Resolution, bests);
    }
    near_zero::refine(context, sets, all.as_slices(), open.as_slices(), bests)
}

/// Writes into `bests` what the `f64` product finds for the `open` components, among `all`.
fn multiply(
    context: Context,
    sets: SetPair,
    all: &Subsets,
    open: &Subsets,
    bests: &mut Bests,
) -> Result<()> {
    let found = if plan::multiplies_whole(open, all) {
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
            rows: dense_bests(context, sets, &open.rows, &all.columns)?.rows,
            columns: dense_bests(context, sets, &all.rows, &open.columns)?.columns,
        }
    };
    bests.record(open.as_slices(), found);
    Ok(())
}
