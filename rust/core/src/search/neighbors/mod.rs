//! Several partners for each component: the best few, or all above a threshold.

#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use super::by_rows;
use super::collect::candidates::cutoff_for;
use super::dense::neighbors::dense_neighbors;
use super::plan::{self, MOST_PAIRS_UNCHECKED, SAMPLE};
use super::rescore::Ranked;
use super::screen::quantise::Precision;
use super::screen::sample::sample_first;
use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, reserve};
use crate::sets::set::{SetPair, Subsets};

/// Which partners are wanted.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Query {
    /// At most this many; at least one, and `usize::MAX` for no limit.
    pub count: usize,
    /// One minus the least similarity; infinite for no limit.
    pub largest_gap: f64,
    /// Whether the rows and the columns are one set, in which no component is its own partner.
    pub is_one_set: bool,
}

impl Query {
    pub fn has_threshold(&self) -> bool {
        self.largest_gap.is_finite()
    }

    /// Where the cutoffs of a scan start.
    pub fn cutoff(&self) -> f32 {
        cutoff_for(self.largest_gap)
    }

    /// The query of a `row` that may have a largest gap of its own among `limits`.
    pub fn within(self, limits: &[f64], row: usize) -> Self {
        Self {
            largest_gap: limits.get(row).map_or(self.largest_gap, |own| own.min(self.largest_gap)),
            ..self
        }
    }
}

/// The partners of each row, by its index in its set, and the best first. `limits` is empty, or has
/// for each row a gap beyond which it needs no partner, though it may get some.
pub(crate) fn neighbors(
    context: Context,
    sets: SetPair,
    query: Query,
    limits: &[f64],
) -> Result<Vec<Vec<Ranked>>> {
    let mut found = collect((0..sets.rows.count()).map(|_| Vec::new()))?;
    let copy = |set: &[usize]| collect(set.iter().copied());
    let mut open = Subsets { rows: copy(&sets.rows.live)?, columns: copy(&sets.columns.live)? };
    if open.rows.is_empty() || open.columns.is_empty() {
        return Ok(found);
    }
    check_room(context, sets, query)?;
    if sets.rows.is_long() || sets.rows.is_sparse() {
        let partners = unscreened(context, sets, &open.rows, query)?;
        open.rows.iter().zip(partners).for_each(|(&row, partners)| found[row] = partners);
        return Ok(found);
    }
    // Sets are often sorted. In random order, cutoffs rise early wherever the best partners are.
    for side in [&mut open.rows, &mut open.columns] {
        fastrand::Rng::with_seed(0).shuffle(side);
    }
    for precision in [Precision::Int8, Precision::Int16] {
        let Some((quantised, prefix)) =
            plan::screen_for_neighbors(context, sets, &open, (query, limits), precision)?
        else {
            continue;
        };
        context.note(precision.stage());
        if prefix.is_some() {
            context.note(Stage::Prefix);
        }
        let outcomes = quantised.neighbors(context, &quantised.rows, (query, limits), prefix)?;
        let mut unproved = Vec::new();
        reserve(&mut unproved, outcomes.len())?;
        for (&row, outcome) in quantised.rows.components.iter().zip(outcomes) {
            if outcome.is_proved { found[row] = outcome.found } else { unproved.push(row) }
        }
        context.explain(format_args!("left {} rows open", unproved.len()));
        unproved.sort_unstable();
        open.rows = unproved;
    }
    if query.is_one_set && plan::multiplies_triangle(&open) {
        open.rows = copy(&sets.rows.live)?;
    }
    if !open.rows.is_empty() {
        let partners = dense_neighbors(context, sets, &open.rows, query)?;
        open.rows.iter().zip(partners).for_each(|(&row, partners)| found[row] = partners);
    }
    Ok(found)
}

/// The partners of these `rows`, without the screen of contiguous sets.
fn unscreened(
    context: Context,
    sets: SetPair,
    rows: &[usize],
    query: Query,
) -> Result<Vec<Vec<Ranked>>> {
    if sets.rows.is_long() || sets.rows.is_sparse() {
        return by_rows::neighbors(context, sets, query, [rows, &[]]).map(|[rows, _]| rows);
    }
    dense_neighbors(context, sets, rows, query)
}

/// Fails at once if the result is unlikely to fit. The system would grant its many small lists one
/// by one, and then kill the process.
fn check_room(context: Context, sets: SetPair, query: Query) -> Result<()> {
    /// The lists, the result, and a caller's copy of that.
    type PerPair = [Ranked; 4];
    let (rows, columns) = (&sets.rows.live, &sets.columns.live);
    let mut each = query.count.min(columns.len());
    if rows.len().saturating_mul(each) <= MOST_PAIRS_UNCHECKED {
        return Ok(());
    }
    if query.has_threshold() {
        let sample = &sample_first(rows)?[..rows.len().min(SAMPLE)];
        let partners = unscreened(context.without_progress(), sets, sample, query)?;
        each = partners.iter().map(Vec::len).sum::<usize>() / sample.len();
    }
    reserve(&mut Vec::<PerPair>::new(), rows.len().saturating_mul(each))
}
