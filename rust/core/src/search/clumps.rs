//! Many components that differ only in their last few digits.
//!
//! Rounding hides their differences from any product. But magnifying a clump about one of its
//! members multiplies all distances by one factor, so the best partners stay the same.

use num_complex::Complex64;

use super::keys::ByKey;
use super::search_in_stages;
use crate::context::{Context, Stage};
use crate::correlate::{Best, Bests, Comparison, Sides, Sign, column_major};
use crate::error::Result;
use crate::input::Components;
use crate::memory::{Buffer, collect, filled};

/// A clump is every line within this distance of its pivot.
const RADIUS: f64 = 1e-10;
/// What a clump's radius becomes: wide enough for the screen, and too flat for the sphere's
/// curvature to break a tie.
const MAGNIFIED_RADIUS: f64 = 1e-6;
/// Fewer columns are quickly compared pair by pair.
const LEAST_SIZE: usize = 12;
/// Tried for each run of close keys, which may hold a clump and its negative, or none.
const MOST_PIVOTS: usize = 4;

/// Writes into `bests` the best partners of the lines that are in clumps.
pub(super) fn settle(
    context: Context,
    sides: Sides,
    (rows, columns): (&ByKey, &ByKey),
    bests: &mut Bests,
) -> Result<()> {
    if sides.rows.modes.len() > 1 {
        return Ok(());
    }
    let among_columns = Sides { rows: sides.columns, ..sides };
    for run in columns.runs(RADIUS / 10.0).filter(|run| run.len() >= LEAST_SIZE) {
        let mut is_tried = filled(false, run.len())?;
        for _ in 0..MOST_PIVOTS {
            let Some(at) = is_tried.iter().position(|&is_tried| !is_tried) else { break };
            let (key, pivot) = run[at];
            let columns = Members::find(context, among_columns, pivot, columns.near(key, RADIUS))?;
            for (is_tried, (_, line)) in is_tried.iter_mut().zip(run) {
                *is_tried |= columns.lines.binary_search(line).is_ok();
            }
            if columns.lines.len() >= LEAST_SIZE {
                let rows = Members::find(context, sides, pivot, rows.near(key, RADIUS))?;
                settle_clump(context, sides, pivot, (rows, columns), bests)?;
            }
        }
    }
    Ok(())
}

/// The lines of one side that are in a clump, in ascending order.
struct Members {
    lines: Vec<usize>,
    /// From the pivot.
    distances: Vec<f64>,
}

impl Members {
    fn find(context: Context, sides: Sides, pivot: usize, rows: &[(f64, usize)]) -> Result<Self> {
        let mut members =
            context.map(rows, 2.0 * sides.gap_nanoseconds(), |(): &mut (), &(_, row)| {
                Ok((row, sides.candidate(context.backend, row, pivot).distance()))
            })?;
        members.retain(|&(_, distance)| distance <= RADIUS);
        members.sort_unstable_by_key(|&(row, _)| row);
        Ok(Self {
            lines: collect(members.iter().map(|member| member.0))?,
            distances: collect(members.iter().map(|member| member.1))?,
        })
    }

    /// The unit columns, each moved `factor` times as far from the pivot.
    fn magnified(
        &self,
        context: Context,
        sides: Sides,
        pivot: usize,
        factor: f64,
    ) -> Result<Buffer<f64>> {
        let (own, depth) = (&sides.rows.modes[0], sides.rows.depth());
        let mut centre = filled(0.0, depth)?;
        sides.columns.modes[0].write_unit(pivot, Complex64::ONE, &mut centre);
        let mut values = Buffer::new(depth, self.lines.len())?;
        let context = context.for_work(2.0 * values.len() as f64);
        let groups = values.chunks_mut(16 * depth).zip(self.lines.chunks(16));
        context.for_each(groups, |(): &mut (), (values, lines)| {
            for (column, &line) in values.chunks_mut(depth).zip(lines) {
                let turn = sides.correlation(context.backend, line, pivot);
                let phase =
                    if sides.sign == Sign::Kept { Complex64::ONE } else { turn / turn.norm() };
                own.write_unit(line, phase, column);
                column.iter_mut().zip(&centre).for_each(|(x, c)| *x = c + factor * (*x - c));
            }
            Ok(())
        })?;
        Ok(values)
    }

    /// Takes the partners that were `found` among `others`, by their places there.
    fn record(
        &self,
        context: Context,
        sides: Sides,
        (found, others): (&[Best], &Self),
        bests: &mut [Best],
    ) -> Result<()> {
        let pairs = collect(self.lines.iter().zip(found))?;
        let exact = context.map(
            &pairs,
            2.0 * sides.gap_nanoseconds(),
            |(): &mut (), &(&line, found)| {
                Ok(sides.candidate(context.backend, line, others.lines[found.partner]))
            },
        )?;
        for ((&line, distance), best) in self.lines.iter().zip(&self.distances).zip(exact) {
            // By the triangle inequality, a closer partner would be in the clump as well.
            if distance + best.distance() <= 0.99 * RADIUS {
                bests[line] = best;
            }
        }
        Ok(())
    }
}

fn settle_clump(
    context: Context,
    sides: Sides,
    pivot: usize,
    (rows, columns): (Members, Members),
    bests: &mut Bests,
) -> Result<()> {
    if rows.lines.is_empty() {
        return Ok(());
    }
    context.note(Stage::Clumps);
    let radius = rows.distances.iter().chain(&columns.distances).fold(1e-15, |a, &b| b.max(a));
    let (factor, among_columns) =
        (MAGNIFIED_RADIUS / radius, Sides { rows: sides.columns, ..sides });
    let values = [
        rows.magnified(context, sides, pivot, factor)?,
        columns.magnified(context, among_columns, pivot, factor)?,
    ];
    let [a, b] = values.each_ref().map(|values| {
        Components::from(column_major(values, sides.rows.depth(), sides.rows.complex))
    });
    let found =
        search_in_stages(context, Comparison::new(context, &a, &b)?.sides(sides.sign), true)?;
    rows.record(context, sides, (&found.rows, &columns), &mut bests.rows)?;
    columns.record(context, sides.flipped(), (&found.columns, &rows), &mut bests.columns)
}
