//! Components in tight clusters, which crowd the screen until each cluster is screened alone.

use super::settle_densely;
use crate::context::{Context, Stage};
use crate::correlate::{Best, Bests, Lines, Sides, TELLING_GAP, dense_bests};
use crate::error::Result;
use crate::memory::{collect, filled, reserve};
use crate::screen::screen;

/// A cluster is every line within this distance of its pivot.
const RADIUS: f64 = 0.3;
/// A smaller cluster does not crowd the screen.
const LEAST_SIZE: usize = 32;
const MOST_PIVOTS: usize = 256;

/// Settles the `open` lines whose best partner is provably in their own cluster, and returns the
/// rest.
pub(super) fn settle(
    context: Context,
    sides: Sides,
    all: &Lines,
    open: Lines,
    bests: &mut Bests,
) -> Result<Lines> {
    let count = open.rows.len().min(all.columns.len());
    let is_possible = count >= LEAST_SIZE && sides.rows.modes.len() == 1;
    if open.rows.is_empty() || !context.choose(Stage::Clusters, is_possible) {
        return Ok(open);
    }
    // On less, the dense product is quicker, unless it cannot tell a cluster's members apart.
    let is_large =
        context.choose(Stage::Clusters, count >= 16 * LEAST_SIZE && sides.rows.depth() >= 64);
    let spread = if is_large { RADIUS / 2.0 } else { (2.0 * TELLING_GAP).sqrt() };
    let Some(pivots) = choose_pivots(context, sides, &open.rows, spread)? else { return Ok(open) };
    context.note(Stage::Clusters);
    let homes = Bests {
        rows: homes(context, Sides { columns: sides.rows, ..sides }, &all.rows, &pivots)?,
        columns: homes(context, sides.flipped(), &all.columns, &pivots)?,
    };
    let members = |lines: &[usize], homes: &[Best], pivot| {
        collect(lines.iter().copied().filter(|&line| homes[line].partner == pivot))
    };
    let within = |lines: &Lines, pivot| -> Result<Lines> {
        let rows = members(&lines.rows, &homes.rows, pivot)?;
        Ok(Lines { rows, columns: members(&lines.columns, &homes.columns, pivot)? })
    };
    for &pivot in &pivots {
        let (cluster, open) = (within(all, pivot)?, within(&open, pivot)?);
        if !cluster.rows.is_empty() && !cluster.columns.is_empty() {
            let open = screen(context, sides, (&cluster, open), true, bests)?;
            settle_densely(context, sides, &cluster, &open, bests)?;
        }
    }

    // By the triangle inequality, a closer partner would be in the cluster as well.
    let unsettled = |open: Vec<usize>, homes: &[Best], bests: &mut [Best]| {
        let is_open =
            |&line: &usize| homes[line].distance() + bests[line].distance() > 0.99 * RADIUS;
        let open = collect(open.into_iter().filter(is_open))?;
        open.iter().for_each(|&line| bests[line] = Best::NONE);
        Ok(open)
    };
    Ok(Lines {
        rows: unsettled(open.rows, &homes.rows, &mut bests.rows)?,
        columns: unsettled(open.columns, &homes.columns, &mut bests.columns)?,
    })
}

/// Rows so far apart that no line is in two clusters, or `None` if too few of a sample lie
/// within `spread` of one.
fn choose_pivots(
    context: Context,
    sides: Sides,
    rows: &[usize],
    spread: f64,
) -> Result<Option<Vec<usize>>> {
    let among_rows = Sides { columns: sides.rows, ..sides };
    let draws = (rows.len() / LEAST_SIZE).clamp(8, MOST_PIVOTS);
    let (mut rng, mut pivots, mut repeats) = (fastrand::Rng::with_seed(0), Vec::new(), 0);
    for _ in 0..draws {
        context.check()?;
        let row = rows[rng.usize(..rows.len())];
        let distance =
            |&pivot: &usize| among_rows.candidate(context.backend, row, pivot).distance();
        match pivots.iter().map(distance).find(|&distance| distance <= 2.01 * RADIUS) {
            Some(distance) => repeats += usize::from(distance < spread),
            None => {
                reserve(&mut pivots, 1)?;
                pivots.push(row);
            }
        }
    }
    pivots.sort_unstable();
    Ok(((pivots.len() > 1 || spread < RADIUS / 2.0) && repeats >= draws / 8).then_some(pivots))
}

/// By index in its set, each line's pivot and the gap to it, if it is in a cluster.
fn homes(context: Context, sides: Sides, lines: &[usize], pivots: &[usize]) -> Result<Vec<Best>> {
    let mut homes = filled(Best::NONE, sides.rows.count())?;
    for (&line, nearest) in lines.iter().zip(dense_bests(context, sides, lines, pivots)?.rows) {
        if nearest.distance() <= RADIUS {
            homes[line] = nearest;
        }
    }
    Ok(homes)
}
